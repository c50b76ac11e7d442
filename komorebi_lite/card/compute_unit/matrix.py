"""The matrix unit's calls. Each takes tiles from buffers and leaves its result in a register.

`i` and `j` count tiles from the fronts of the two buffers.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from komorebi_lite.card import costs
from komorebi_lite.card.compute_unit.configuration import BroadcastType, PoolType, ReduceDim
from komorebi_lite.card.compute_unit.registers import ACQUIRE, Tile
from komorebi_lite.card.compute_unit.unit import ComputeBase, Operand, joined, tile_step
from komorebi_lite.card.trace import TileStep
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.matrix_unit import elementwise, reduce
from komorebi_lite.numerics.packing import unpack
from komorebi_lite.numerics.page_sums import add_pages
from komorebi_lite.numerics.tiles import FACE, TILE

_COPY, _MATMUL, _TRANSPOSE = (frozenset({name}) for name in ("copy", "matmul", "transpose"))
_MATMUL_INITS = {
    "matmul_tiles": ("matmul_init", "matmul_block_init"),
    "matmul_block": ("matmul_block_init", "matmul_init"),
}
_BROADCASTS = {
    BroadcastType.ROW: ("rows", np.s_[:1, :], "row 0"),
    BroadcastType.COL: ("cols", np.s_[:, :1], "column 0"),
    BroadcastType.SCALAR: ("scalar", np.s_[:1, :1], "first number"),
}


@cache
def _elementwise_names(op: str, kind: BroadcastType | None) -> tuple[str, str, frozenset[str]]:
    """The call, its init, and what its result has come through."""
    if kind is None:
        return f"{op}_tiles", f"{op}_init", frozenset({op})
    word = _BROADCASTS[kind][0]
    return f"{op}_tiles_bcast_{word}", f"{op}_bcast_{word}_init", frozenset({op, "broadcast"})


def _broadcast_calls(op: str, kind: BroadcastType) -> tuple[Callable[..., None], ...]:
    (name, init_name, _), part = _elementwise_names(op, kind), _BROADCASTS[kind][2]

    def init(self: "MatrixCalls", first: int, second: int) -> None:
        self._init("matrix", init_name, (first, second), False)

    def call(self: "MatrixCalls", first: int, second: int, i: int, j: int, register: int) -> None:
        self._elementwise(op, first, second, i, j, register, kind)

    init.__doc__ = f"Set the matrix unit up for `{name}`."
    call.__doc__ = f"`{op}_tiles`, with the second tile's {part} repeated to fill a tile."
    return init, call


def _any_broadcast_call(op: str) -> Callable[..., None]:
    def call(
        self: "MatrixCalls",
        first: int,
        second: int,
        i: int,
        j: int,
        register: int,
        *,
        broadcast: BroadcastType,
    ) -> None:
        self._elementwise(op, first, second, i, j, register, BroadcastType(broadcast))

    call.__doc__ = f"`{op}_tiles`, with a part of the second tile repeated to fill a tile."
    return call


class MatrixCalls(ComputeBase):
    def add_init(self, first: int, second: int, acc_to_dest: bool = False) -> None:
        """Set up for `add_tiles`. With `acc_to_dest`, each sum is added to its register."""
        self._init("matrix", "add_init", (first, second), acc_to_dest)

    def sub_init(self, first: int, second: int, acc_to_dest: bool = False) -> None:
        """Set up for `sub_tiles`. With `acc_to_dest`, each difference is added to its register."""
        self._init("matrix", "sub_init", (first, second), acc_to_dest)

    def mul_init(self, first: int, second: int, acc_to_dest: bool = True) -> None:
        """Set up for `mul_tiles`, which always adds to its register."""
        self._init("matrix", "mul_init", (first, second), acc_to_dest)

    def add_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register = first[i] + second[j]"""
        self._elementwise("add", first, second, i, j, register)

    def sub_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register = first[i] - second[j]"""
        self._elementwise("sub", first, second, i, j, register)

    def mul_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register += first[i] * second[j], number by number"""
        self._elementwise("mul", first, second, i, j, register)

    add_bcast_rows_init, add_tiles_bcast_rows = _broadcast_calls("add", BroadcastType.ROW)
    add_bcast_cols_init, add_tiles_bcast_cols = _broadcast_calls("add", BroadcastType.COL)
    add_bcast_scalar_init, add_tiles_bcast_scalar = _broadcast_calls("add", BroadcastType.SCALAR)
    sub_bcast_rows_init, sub_tiles_bcast_rows = _broadcast_calls("sub", BroadcastType.ROW)
    sub_bcast_cols_init, sub_tiles_bcast_cols = _broadcast_calls("sub", BroadcastType.COL)
    sub_bcast_scalar_init, sub_tiles_bcast_scalar = _broadcast_calls("sub", BroadcastType.SCALAR)
    mul_bcast_rows_init, mul_tiles_bcast_rows = _broadcast_calls("mul", BroadcastType.ROW)
    mul_bcast_cols_init, mul_tiles_bcast_cols = _broadcast_calls("mul", BroadcastType.COL)
    mul_bcast_scalar_init, mul_tiles_bcast_scalar = _broadcast_calls("mul", BroadcastType.SCALAR)
    add_tiles_bcast = _any_broadcast_call("add")
    sub_tiles_bcast = _any_broadcast_call("sub")
    mul_tiles_bcast = _any_broadcast_call("mul")

    def matmul_init(self, left: int, right: int, transpose: int = 0) -> None:
        """Set up for `matmul_tiles`. With `transpose`, each right tile is transposed first."""
        self._init("matrix", "matmul_init", (left, right), bool(transpose), 1, 1)
        self._configuration.require_reverse()

    def matmul_tiles(self, left: int, right: int, i: int, j: int, register: int) -> None:
        """register += left[i] @ right[j]"""
        self._enter()
        transposed, _, _ = self._begin_matmul("matmul_tiles", None, 1, 1)
        a, b = self._operand("srcb", left, i), self._operand("srca", right, j)
        self._add_product(a, b, register, transposed)
        step = tile_step((a.page, b.page), (int(register),))
        self._finish_matmul("matmul_tiles", 1, max(len(a.raw), len(b.raw)), step)

    def matmul_block_init(
        self, left: int, right: int, transpose: int = 0, ct: int = 1, rt: int = 1, kt: int = 1
    ) -> None:
        """Set up for `matmul_block` on results of `rt` rows and `ct` columns of tiles."""
        sizes = [self._enter().whole(size, "a block's size in tiles") for size in (ct, rt, kt)]
        self._init("matrix", "matmul_block_init", (left, right), bool(transpose), *sizes[:2])
        self._configuration.require_reverse()

    def matmul_block(
        self,
        left: int,
        right: int,
        i: int,
        j: int,
        register: int,
        transpose: int,
        ct: int,
        rt: int,
        kt: int,
    ) -> None:
        """One step of K for a block, unpacking each tile once.

        For r < rt and c < ct: register + r*ct + c gains left[i + r*kt] @ right[j + c].
        """
        self._enter()
        transposed, ct, rt = self._begin_matmul("matmul_block", bool(transpose), ct, rt)
        lefts = [self._operand("srcb", left, i + row * kt) for row in range(rt)]
        rights = [self._operand("srca", right, j + column) for column in range(ct)]
        for offset, (a, b) in enumerate(product(lefts, rights)):
            self._add_product(a, b, register + offset, transposed)
        pages = tuple([operand.page for operand in lefts + rights])
        step = tile_step(pages, tuple(range(register, register + rt * ct)))
        unpack_bytes = max(rt * len(lefts[0].raw), ct * len(rights[0].raw))
        self._finish_matmul("matmul_block", rt * ct, unpack_bytes, step)

    def copy_init(self, buffer: int) -> None:
        """Set up for `copy_tile`."""
        self._init("matrix", "copy_init", (buffer,))

    def copy_tile(self, buffer: int, i: int, register: int) -> None:
        """register = buffer[i]"""
        self._begin_operation("matrix", "copy_tile", "copy_init")
        operand = self._operand("srca", buffer, i, positional=False)
        if operand.format == "float32" and self._machine.program.compute["unpack_to_dest_mode"]:
            raise Unsupported(
                "the emulator has no unpack_to_dest_mode: without it, a float32 tile reaches a "
                "register with at most 11 significant bits"
            )
        tile = unpack(operand.raw, operand.format, self._registers.wide)[0]
        self._finish("copy_tile", _COPY, tile, register, costs.COPY, operand)

    def transpose_init(self, buffer: int) -> None:
        """Set up for `transpose_tile`."""
        self._init("matrix", "transpose_init", (buffer,))

    def transpose_tile(self, buffer: int, i: int, register: int) -> None:
        """register = buffer[i], with rows and columns exchanged"""
        self._begin_operation("matrix", "transpose_tile", "transpose_init")
        operand = self._operand("srca", buffer, i)
        tile = unpack(operand.raw, operand.format, self._registers.wide)[0].T.copy()
        self._finish("transpose_tile", _TRANSPOSE, tile, register, costs.TRANSPOSE, operand)

    def reduce_init(
        self, buffer: int, scaler: int, out: int, *, pool: PoolType, dim: ReduceDim
    ) -> None:
        """Set up for `reduce_tile`. Until `reduce_uninit`, all but the result packs as zero."""
        self._init("matrix", self._reduce_init_name(pool, dim), (buffer, scaler, out))
        self._configuration.reducing = dim

    def reduce_tile(
        self,
        buffer: int,
        scaler: int,
        i: int,
        j: int,
        register: int,
        *,
        pool: PoolType,
        dim: ReduceDim,
    ) -> None:
        """Sum buffer[i], or take its maximum, along `dim`, times the number that fills scaler[j].

        A second call on the same register combines with the first.
        """
        self._begin_operation("matrix", "reduce_tile", self._reduce_init_name(pool, dim))
        operands = self._operand("srca", buffer, i), self._operand("srcb", scaler, j)
        values, scale = map(self._values, operands)
        if len(np.unique(scale[::FACE])) > 1:
            raise self._cpu.fault(
                "scaler",
                "the scaler tile does not hold one number all along rows 0 and 16.",
                "each number is scaled by its own entry in the first row of a face, silently.",
                "Fill the whole scaler tile: with 1 for a sum or a maximum, and with 1 / n for an "
                "average. The tile to be reduced comes first, then the scaler.",
            )
        target, along = self._registers.target(register), dim.name.removeprefix("REDUCE_")
        tile = reduce(pool.name, along, values, scale, target.addend, self._registers.wide)
        through = target.origin | {"reduce"}
        self._finish("reduce_tile", through, tile, register, costs.REDUCE, *operands)

    def reduce_uninit(self) -> None:
        """End a reduction, so that whole tiles are packed again."""
        self._reconfigure("reduce_uninit")
        self._configuration.reducing = None
        self._configuration.set_up("matrix", "reduce_uninit")

    def _reduce_init_name(self, pool: Any, dim: Any) -> str:
        if not (isinstance(pool, PoolType) and isinstance(dim, ReduceDim)):
            raise self._enter().fault("argument", "pool is a km.PoolType and dim a km.ReduceDim.")
        return f"reduce_init(pool={pool.name}, dim={dim.name})"

    def _elementwise(
        self,
        op: str,
        first: int,
        second: int,
        i: int,
        j: int,
        register: int,
        broadcast: BroadcastType | None = None,
    ) -> None:
        call, init, through = _elementwise_names(op, broadcast)
        (accumulate,) = self._begin_operation("matrix", call, init)
        a = self._operand("srca", first, i, broadcast is not None)
        b = self._operand("srcb", second, j, broadcast is not None)
        wide, accumulate = self._registers.wide, accumulate or op == "mul"
        result: Tile | bytes | None = None
        if a.format == b.format == "bfloat16" and not (wide or accumulate or broadcast):
            result = add_pages(a.raw, b.raw, op == "sub")
        if result is None:
            values, earlier = self._values(b), None
            if broadcast:
                values = np.broadcast_to(values[_BROADCASTS[broadcast][1]], (TILE, TILE)).copy()
            if accumulate:
                target = self._registers.target(register)
                earlier, through = target.addend, through | target.origin
            result = elementwise(op, self._values(a), values, earlier, self._phases, wide)
        cycles = costs.ELEMENTWISE_PHASE * (self._phases if op == "mul" else 1)
        self._finish(call, through, result, register, cycles, a, b)

    def _finish(
        self,
        call: str,
        through: frozenset[str],
        result: Tile | bytes,
        register: int,
        cycles: int,
        a: Operand,
        b: Operand | None = None,
    ) -> None:
        target = self._registers.target(register)
        target.hold(result)
        pages, b = ((a.page, b.page), b) if b else ((a.page,), a)
        target.origin = joined(through, a.origin, b.origin)
        step = tile_step(pages, (register,))
        self._pipeline.operate(call, "matrix", max(len(a.raw), len(b.raw)), cycles, step)

    def _begin_matmul(self, call: str, transpose: bool | None, ct: int, rt: int) -> tuple[int, ...]:
        """The init's transpose, ct and rt, which the call must agree with."""
        options = self._configuration.require("matrix", call, _MATMUL_INITS[call]).options
        self._registers.require_after(ACQUIRE, call)
        transposed, columns, rows = options
        if ct != columns or rt != rows or transpose not in (None, transposed) or not (ct and rt):
            raise self._cpu.fault(
                "no-init",
                f"{call} multiplies a block of {rt} x {ct} tiles"
                f"{', transposed' if transpose else ''}, but the unit was set up for "
                f"{rows} x {columns}{', transposed' if transposed else ''}.",
                "the unit steps through the tiles as it was set up to: expect wrong numbers.",
                "Give the init the same transpose, ct (columns) and rt (rows), each at least 1.",
                also=[("last init", self._configuration.setups["matrix"].site)],
            )
        return options

    def _add_product(self, a: Operand, b: Operand, register: int, transposed: int) -> None:
        self._require_floats(a)
        self._require_floats(b)
        target = self._registers.target(register)
        target.add_product(a.raw, b.raw, (a.format, b.format, transposed))
        target.origin = joined(_MATMUL, target.origin, a.origin, b.origin)

    def _finish_matmul(self, call: str, products: int, unpack_bytes: int, step: TileStep) -> None:
        self._counters["tile_products", self._cpu.core, None] += products
        cycles = products * costs.MATMUL_PHASE * self._phases
        self._pipeline.operate(call, "matrix", unpack_bytes, cycles, step, by_faces=False)
