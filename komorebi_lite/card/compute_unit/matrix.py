"""The matrix unit. Each operation takes tiles from buffers and leaves its result in a register."""

from functools import cache
from itertools import product
from typing import Any, Final

import numpy as np

from komorebi_lite.card import costs
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.chip.races import NO_ORIGIN
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.card.compute_unit.configuration import BroadcastType, PoolType, ReduceDim
from komorebi_lite.card.compute_unit.registers import Tile
from komorebi_lite.card.compute_unit.unit import ComputeUnit, Part
from komorebi_lite.card.compute_unit.unpacker import Operand, Unpacker
from komorebi_lite.card.trace import TileStep, tile_step
from komorebi_lite.engine.faults import KernelFault, Unsupported
from komorebi_lite.engine.sites import quote
from komorebi_lite.numerics.machine_code import add_pages
from komorebi_lite.numerics.matrix_unit import elementwise, reduce
from komorebi_lite.numerics.tiles import FACE, TILE

_COPY, _MATMUL, _TRANSPOSE = (frozenset({name}) for name in ("copy", "matmul", "transpose"))
_MATMUL_INITS: Final[dict[str, list[str]]] = {
    "matmul_tiles": ["matmul_init", "matmul_block_init"],
    "matmul_block": ["matmul_block_init", "matmul_init"],
}
BROADCASTS = {
    BroadcastType.ROW: ("rows", np.s_[:1, :], "row 0"),
    BroadcastType.COL: ("cols", np.s_[:, :1], "column 0"),
    BroadcastType.SCALAR: ("scalar", np.s_[:1, :1], "first number"),
}


@cache
def elementwise_names(op: str, kind: BroadcastType | None) -> tuple[str, str, frozenset[str]]:
    """The call, its init, and what its result has come through."""
    if kind is None:
        return f"{op}_tiles", f"{op}_init", frozenset({op})
    word = BROADCASTS[kind][0]
    return f"{op}_tiles_bcast_{word}", f"{op}_bcast_{word}_init", frozenset({op, "broadcast"})


@cache
def _joined(*origins: frozenset[str]) -> frozenset[str]:
    """All that a result came through."""
    return NO_ORIGIN.union(*origins)


class MatrixUnit(Part):
    def __init__(self, unit: ComputeUnit, unpacker: Unpacker) -> None:
        super().__init__(unit)
        self._unpacker = unpacker
        self._products = unit.cpu.engine.trace.tally("tile_products", unit.cpu.core)

    def multiply_tiles(
        self, left: Given, right: Given, i: Given, j: Given, register: Given
    ) -> None:
        transposed, _, _ = self._begin_matmul("matmul_tiles", None, 1, 1, 1)
        a, b = self._unpacker.operand("srcb", left, i), self._unpacker.operand("srca", right, j)
        self._add_product(a, b, register, transposed)
        step = tile_step((a.page, b.page), (int(register),))
        self._finish_matmul("matmul_tiles", 1, max(len(a.raw), len(b.raw)), step)

    def multiply_block(
        self,
        left: Given,
        right: Given,
        i: Given,
        j: Given,
        register: Given,
        transpose: Given,
        ct: Given,
        rt: Given,
        kt: Given,
    ) -> None:
        transposed, ct, rt = self._begin_matmul("matmul_block", bool(transpose), ct, rt, kt)
        try:
            lefts = [self._unpacker.operand("srcb", left, i + row * kt) for row in range(rt)]
        except KernelFault as fault:
            raise _with_tiles_taken(fault, "i", i, "rt", rt, kt) from None
        try:
            rights = [self._unpacker.operand("srca", right, j + column) for column in range(ct)]
        except KernelFault as fault:
            raise _with_tiles_taken(fault, "j", j, "ct", ct, 1) from None
        for offset, (a, b) in enumerate(product(lefts, rights)):
            self._add_product(a, b, register + offset, transposed)
        pages = tuple([operand.page for operand in lefts + rights])
        step = tile_step(pages, tuple(range(register, register + rt * ct)))
        unpack_bytes = max(rt * len(lefts[0].raw), ct * len(rights[0].raw))
        self._finish_matmul("matmul_block", rt * ct, unpack_bytes, step)

    def copy(self, buffer: Given, i: Given, register: Given) -> None:
        faces, within_faces = self._unit.begin("matrix", "copy_tile", ["copy_init"])
        operand = self._unpacker.operand("srca", buffer, i, bool(faces or within_faces), moved=True)
        tile = self._unpacker.moved(operand)
        if faces:
            tile = tile.reshape(2, FACE, 2, FACE).swapaxes(0, 2).reshape(TILE, TILE)
        if within_faces:
            tile = tile.reshape(2, FACE, 2, FACE).swapaxes(1, 3).reshape(TILE, TILE)
        self._finish("copy_tile", _COPY, tile, register, costs.COPY, operand)

    def bring(self, call: str, operand: Operand, register: int) -> None:
        """The copy inside a tilize or an untilize."""
        self._finish(call, _COPY, self._unpacker.moved(operand), register, costs.COPY, operand)

    def transpose(self, buffer: Given, i: Given, register: Given) -> None:
        self._unit.begin("matrix", "transpose_tile", ["transpose_init"])
        operand = self._unpacker.operand("srca", buffer, i, moved=True)
        tile = self._unpacker.moved(operand).T.copy()
        self._finish("transpose_tile", _TRANSPOSE, tile, register, costs.TRANSPOSE, operand)

    def begin_reduction(
        self, buffer: Given, scaler: Given, out: Given, *, pool: Given, dim: Given
    ) -> None:
        self._unit.set_up("matrix", self._reduce_init_name(pool, dim), (buffer, scaler, out))
        self._set_reducing(dim)

    def reduce(
        self,
        buffer: Given,
        scaler: Given,
        i: Given,
        j: Given,
        register: Given,
        *,
        pool: Given,
        dim: Given,
    ) -> None:
        self._unit.begin("matrix", "reduce_tile", [self._reduce_init_name(pool, dim)])
        is_row_sum = dim is ReduceDim.REDUCE_ROW and pool is not PoolType.MAX
        ports = ("srcb", "srca") if is_row_sum else ("srca", "srcb")
        a, b = (
            self._unpacker.operand(ports[0], buffer, i),
            self._unpacker.operand(ports[1], scaler, j),
        )
        values, scale = self._unpacker.values(a), self._unpacker.values(b)
        if len(np.unique(scale[::FACE])) > 1:
            self._notice_uneven(scale[::FACE], dim)
        target, along = self._registers.target(register), dim.name.removeprefix("REDUCE_")
        tile = reduce(pool.name, along, values, scale, target.addend, self._registers.wide)
        through = target.origin | {"reduce"}
        self._finish("reduce_tile", through, tile, register, costs.REDUCE, a, b, target.unwritten)

    def end_reduction(self) -> None:
        self._unit.reconfigure("reduce_uninit")
        self._set_reducing(None)
        self._configuration.set_up("matrix", "reduce_uninit")

    def _set_reducing(self, dim: ReduceDim | None) -> None:
        self._configuration.reducing = dim
        self._unit.backlog.pack(setattr, self._configuration, "pack_mask", dim)

    def _notice_uneven(self, rows: Tile, dim: ReduceDim) -> None:
        advice = (
            "Fill the whole scaler tile with one number. The tile to be reduced comes first, then "
            "the scaler."
        )
        if dim is ReduceDim.REDUCE_SCALAR:
            raise Unsupported(f"the emulator has no REDUCE_SCALAR with an uneven scaler. {advice}")
        # Zeros that leave out the same columns of every row, or the reverse, mask a ragged edge.
        one, other = rows if dim is ReduceDim.REDUCE_ROW else (rows[:, :FACE], rows[:, FACE:])
        if len(np.unique(rows[rows != 0])) > 1 or (one != other).any():
            self._unit.warn(
                "The scaler tile does not hold one number all along rows 0 and 16, so each number "
                f"is scaled by its own entry. {advice}\n{quote(self._cpu.site)}"
            )

    def _reduce_init_name(self, pool: Any, dim: Any) -> str:
        if not (isinstance(pool, PoolType) and isinstance(dim, ReduceDim)):
            raise self._cpu.fault("argument", "pool is a km.PoolType and dim a km.ReduceDim.")
        return f"reduce_init(pool={pool.name}, dim={dim.name})"

    def elementwise(
        self,
        op: str,
        first: Given,
        second: Given,
        i: Given,
        j: Given,
        register: Given,
        broadcast: BroadcastType | None = None,
    ) -> None:
        call, init, through = elementwise_names(op, broadcast)
        (accumulate,) = self._unit.begin("matrix", call, [init])
        a = self._unpacker.operand("srca", first, i, broadcast is not None)
        b = self._unpacker.operand("srcb", second, j, broadcast is not None)
        wide, accumulate = self._registers.wide, accumulate or op == "mul"
        result: Tile | bytes | None = None
        unwritten = None
        if a.format == b.format == "bfloat16" and not (wide or accumulate or broadcast):
            result = add_pages(a.raw, b.raw, op == "sub")
        if result is None:
            values, earlier = self._unpacker.values(b), None
            if broadcast:
                values = np.broadcast_to(values[BROADCASTS[broadcast][1]], (TILE, TILE)).copy()
            if accumulate:
                target = self._registers.target(register)
                earlier, through = target.addend, through | target.origin
                unwritten = target.unwritten
            result = elementwise(
                op, self._unpacker.values(a), values, earlier, self._unit.phases, wide
            )
        cycles = costs.ELEMENTWISE_PHASE * (self._unit.phases if op == "mul" else 1)
        self._finish(call, through, result, register, cycles, a, b, unwritten)

    def _finish(
        self,
        call: str,
        through: frozenset[str],
        result: Tile | bytes,
        register: Given,
        cycles: int,
        a: Operand,
        b: Operand | None = None,
        unwritten: Unwritten | None = None,
    ) -> None:
        target = self._registers.target(register)
        target.hold(result)
        pages, b = ((a.page, b.page), b) if b else ((a.page,), a)
        target.origin = _joined(through, a.origin, b.origin)
        target.unwritten = unwritten or a.unwritten or b.unwritten
        step = tile_step(pages, (register,))
        self._pipeline.operate(call, "matrix", max(len(a.raw), len(b.raw)), cycles, step)

    def _begin_matmul(
        self, call: str, transpose: bool | None, ct: Given, rt: Given, kt: Given
    ) -> tuple[int, ...]:
        """The call's transpose, ct and rt, which must agree with the init's."""
        options = self._unit.begin("matrix", call, _MATMUL_INITS[call])
        transposed, columns, rows, stride = options
        # tt-metal's matmul narrows a row's last block with no new init.
        fits = rt == rows and (ct == columns or (call == "matmul_block" and ct in range(columns)))
        if not (fits and ct and rt) or transpose not in (None, transposed):
            raise self._cpu.fault(
                "no-init",
                f"{call} multiplies a block of {rt} x {ct} tiles"
                f"{', transposed' if transpose else ''}, but the unit was set up for "
                f"{rows} x {columns}{', transposed' if transposed else ''}.",
                "the unit steps through the tiles as it was set up to: expect wrong numbers.",
                "Give the init the same transpose, ct (columns) and rt (rows), each at least 1.",
                also=[("last init", self._configuration.setups["matrix"].site)],
            )
        # tt-metal's llk_unpack_AB_matmul.h takes kt from the call only if ct is at least rt.
        if rows > ct and kt != stride:
            raise self._cpu.fault(
                "no-init",
                f"{call} is given kt = {kt}, but the unit was set up with kt = {stride}.",
                "a block with more rows than columns uses the init's kt: expect wrong numbers.",
                "Give the init the same kt, and call it again whenever kt changes.",
                also=[("last init", self._configuration.setups["matrix"].site)],
            )
        return transposed, int(ct), rows

    def _add_product(self, a: Operand, b: Operand, register: Given, transposed: Given) -> None:
        self._unpacker.require_floats(a)
        self._unpacker.require_floats(b)
        target = self._registers.target(register)
        target.add_product(a.raw, b.raw, (a.format, b.format, transposed))
        target.origin = _joined(_MATMUL, target.origin, a.origin, b.origin)
        target.unwritten = target.unwritten or a.unwritten or b.unwritten

    def _finish_matmul(self, call: str, products: int, unpack_bytes: int, step: TileStep) -> None:
        self._products.amount += products
        cycles = products * costs.MATMUL_PHASE * self._unit.phases
        self._pipeline.operate(call, "matrix", unpack_bytes, cycles, step, by_faces=False)


def _with_tiles_taken(
    fault: KernelFault, index: str, first: Given, size: str, count: int, step: Given
) -> KernelFault:
    if fault.rule == "not-waited":
        tiles = ", ".join(str(first + it * step) for it in range(count))
        stride = f", kt = {step} apart: kt is the number of pages in a row of the block in L1"
        fault.add_note(
            f"This call takes tiles {tiles} of that buffer: {size} = {count} of them, from "
            f"{index} = {first}{stride * (index == 'i' and count > 1)}. Either the wait is missing "
            f"or asks for too few pages, or the call reaches too far. `{index}` counts from the "
            "front of the buffer, so from the start of the present block or slice, and not of the "
            "whole matrix."
        )
    return fault
