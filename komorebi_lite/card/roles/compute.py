"""The compute kernel's calls. `i` and `j` count tiles from the fronts of the two buffers."""

from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.compute_unit.buffer_calls import ComputeBufferCalls
from komorebi_lite.card.compute_unit.configuration import (
    BroadcastType,
    PoolType,
    ReduceDim,
    SrcOrder,
)
from komorebi_lite.card.compute_unit.matrix import MatrixUnit
from komorebi_lite.card.compute_unit.packer import Packer
from komorebi_lite.card.compute_unit.registers import ACQUIRE
from komorebi_lite.card.compute_unit.tilizer import Tilizer
from komorebi_lite.card.compute_unit.unit import ComputeUnit
from komorebi_lite.card.compute_unit.unpacker import Unpacker
from komorebi_lite.card.compute_unit.vector import VectorUnit
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.roles.families import (
    any_broadcast_call,
    binary_calls,
    broadcast_calls,
    scalar_call,
    unary_calls,
)
from komorebi_lite.card.roles.launch import Launch


class Compute(Kernel):
    """The kernel that does arithmetic on tiles. It sees buffers and registers, never the NoC."""

    def __init__(self, cpu: Cpu, core: Core, machine: Machine, launch: Launch) -> None:
        super().__init__(cpu, core, machine, launch)
        self._unit = unit = ComputeUnit(cpu, core, machine.note)
        self._registers = unit.registers
        self._configuration, self._backlog = unit.configuration, unit.backlog
        unpacker = Unpacker(unit)
        self._matrix, self._vector = MatrixUnit(unit, unpacker), VectorUnit(unit)
        self._packer = Packer(unit, unpacker, starts_empty=machine.program.runs_once)
        self._tilizer = Tilizer(unit, unpacker, self._matrix, self._packer)
        self._buffer_calls = ComputeBufferCalls(unit)

    def wait_front(self, buffer: int, pages: int, times: int = 1) -> bool:
        """`cb_wait_front` with `times` the run's time limit."""
        return self._timed("data", lambda: self.cb_wait_front(buffer, pages), times)

    def reserve_back(self, buffer: int, pages: int) -> bool:
        """`cb_reserve_back` with the run's time limit."""
        return self._timed("data", lambda: self.cb_reserve_back(buffer, pages))

    def compute_kernel_hw_startup(
        self, first: int, second: int, out: int | None = None, *, order: SrcOrder = SrcOrder.Regular
    ) -> None:
        """Once, before all else: set the formats from the input buffers and the output buffer.

        With one input, give just that and the output.
        """
        if out is None:
            second, out = first, second
        self._enter()
        self._unit.start(first, second, out, order)

    def binary_op_init_common(self, first: int, second: int, out: int) -> None:
        """tt-metal's older start-up call. Called later, it sets all three formats again."""
        self._enter()
        self._unit.start_or_reconfigure(first, second, out)

    def reconfig_data_format(self, srca: int, srcb: int) -> None:
        """Set both unpackers for these buffers' formats. A matmul's source A is its right tile."""
        self._enter()
        self._unit.reconfigure("reconfig_data_format", srca=srca, srcb=srcb)

    def reconfig_data_format_srca(self, buffer: int) -> None:
        """Set the unpacker of source A for this buffer's format."""
        self._enter()
        self._unit.reconfigure("reconfig_data_format_srca", srca=buffer)

    def reconfig_data_format_srcb(self, buffer: int) -> None:
        """Set the unpacker of source B for this buffer's format."""
        self._enter()
        self._unit.reconfigure("reconfig_data_format_srcb", srcb=buffer)

    def pack_reconfig_data_format(self, out: int) -> None:
        """Set the packer for this buffer's format."""
        self._enter()
        self._backlog.pack(lambda: self._unit.reconfigure("pack_reconfig_data_format", pack=out))

    def pack_reconfig_l1_acc(self, on: int) -> None:
        """While on, `pack_tile` adds to the tile that is already in the page."""
        self._enter()
        self._unit.reconfigure("pack_reconfig_l1_acc")
        self._backlog.pack(setattr, self._configuration, "pack_adds", bool(on))

    def pack_relu_config(self, on: int) -> None:
        """While on, a negative number is packed as zero."""
        self._enter()
        self._unit.reconfigure("pack_relu_config")
        self._backlog.pack(setattr, self._configuration, "pack_relu", bool(on))

    def tile_regs_acquire(self) -> None:
        """Take the destination registers for arithmetic. The matrix unit finds zeros in them."""
        self._enter()
        self._configuration.require_started(ACQUIRE)
        self._unit.acquire()

    def tile_regs_commit(self) -> None:
        """The arithmetic is done: offer the registers to the packer."""
        self._enter()
        self._unit.commit()

    def tile_regs_wait(self) -> None:
        """Take the registers for packing."""
        self._enter()
        self._unit.wait()

    def tile_regs_release(self) -> None:
        """The packing is done: clear the registers and give them back."""
        self._enter()
        self._unit.release()

    def pack_tile(
        self, register: int, out: int, index: int = 0, *, out_of_order_output: bool = False
    ) -> None:
        """Convert a register to the buffer's format, into the next of its reserved pages.

        With `out_of_order_output`, into the reserved page `index` instead.
        """
        self._enter()
        self._backlog.pack(self._packer.pack, register, out, index, out_of_order_output)

    def add_init(self, first: int, second: int, acc_to_dest: bool = False) -> None:
        """Set up for `add_tiles`. With `acc_to_dest`, each sum is added to its register."""
        self._enter()
        self._unit.set_up("matrix", "add_init", (first, second), acc_to_dest)

    def sub_init(self, first: int, second: int, acc_to_dest: bool = False) -> None:
        """Set up for `sub_tiles`. With `acc_to_dest`, each difference is added to its register."""
        self._enter()
        self._unit.set_up("matrix", "sub_init", (first, second), acc_to_dest)

    def mul_init(self, first: int, second: int, acc_to_dest: bool = True) -> None:
        """Set up for `mul_tiles`, which always adds to its register."""
        self._enter()
        self._unit.set_up("matrix", "mul_init", (first, second), acc_to_dest)

    def add_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register = first[i] + second[j]"""
        self._enter()
        self._matrix.elementwise("add", first, second, i, j, register)

    def sub_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register = first[i] - second[j]"""
        self._enter()
        self._matrix.elementwise("sub", first, second, i, j, register)

    def mul_tiles(self, first: int, second: int, i: int, j: int, register: int) -> None:
        """register += first[i] * second[j], number by number"""
        self._enter()
        self._matrix.elementwise("mul", first, second, i, j, register)

    add_bcast_rows_init, add_tiles_bcast_rows = broadcast_calls("add", BroadcastType.ROW)
    add_bcast_cols_init, add_tiles_bcast_cols = broadcast_calls("add", BroadcastType.COL)
    add_bcast_scalar_init, add_tiles_bcast_scalar = broadcast_calls("add", BroadcastType.SCALAR)
    sub_bcast_rows_init, sub_tiles_bcast_rows = broadcast_calls("sub", BroadcastType.ROW)
    sub_bcast_cols_init, sub_tiles_bcast_cols = broadcast_calls("sub", BroadcastType.COL)
    sub_bcast_scalar_init, sub_tiles_bcast_scalar = broadcast_calls("sub", BroadcastType.SCALAR)
    mul_bcast_rows_init, mul_tiles_bcast_rows = broadcast_calls("mul", BroadcastType.ROW)
    mul_bcast_cols_init, mul_tiles_bcast_cols = broadcast_calls("mul", BroadcastType.COL)
    mul_bcast_scalar_init, mul_tiles_bcast_scalar = broadcast_calls("mul", BroadcastType.SCALAR)
    add_tiles_bcast = any_broadcast_call("add")
    sub_tiles_bcast = any_broadcast_call("sub")
    mul_tiles_bcast = any_broadcast_call("mul")

    def matmul_init(self, left: int, right: int, transpose: int = 0) -> None:
        """Set up for `matmul_tiles`. With `transpose`, each right tile is transposed first."""
        self._enter()
        self._configuration.require_reverse()
        self._unit.set_up("matrix", "matmul_init", (left, right), bool(transpose), 1, 1, 1)

    def matmul_tiles(self, left: int, right: int, i: int, j: int, register: int) -> None:
        """register += left[i] @ right[j]"""
        self._enter()
        self._matrix.multiply_tiles(left, right, i, j, register)

    def matmul_block_init(
        self, left: int, right: int, transpose: int = 0, ct: int = 1, rt: int = 1, kt: int = 1
    ) -> None:
        """Set up for `matmul_block` on results of `rt` rows and `ct` columns of tiles."""
        cpu = self._enter()
        sizes = [cpu.whole(size, "a block's size in tiles") for size in (ct, rt, kt)]
        self._configuration.require_reverse()
        self._unit.set_up("matrix", "matmul_block_init", (left, right), bool(transpose), *sizes)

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
        self._matrix.multiply_block(left, right, i, j, register, transpose, ct, rt, kt)

    def copy_init(self, buffer: int, transpose: int = 0, within_faces: int = 0) -> None:
        """Set up for `copy_tile`. It can transpose the four faces' places, and each face."""
        self._enter()
        self._unit.set_up("matrix", "copy_init", (buffer,), transpose, within_faces)

    def copy_tile(self, buffer: int, i: int, register: int) -> None:
        """register = buffer[i]"""
        self._enter()
        self._matrix.copy(buffer, i, register)

    def transpose_init(self, buffer: int) -> None:
        """Set up for `transpose_tile`."""
        self._enter()
        self._unit.set_up("matrix", "transpose_init", (buffer,))

    def transpose_tile(self, buffer: int, i: int, register: int) -> None:
        """register = buffer[i], with rows and columns exchanged"""
        self._enter()
        self._matrix.transpose(buffer, i, register)

    def reduce_init(
        self, buffer: int, scaler: int, out: int, *, pool: PoolType, dim: ReduceDim
    ) -> None:
        """Set up for `reduce_tile`. Until `reduce_uninit`, all but the result packs as zero."""
        self._enter()
        self._matrix.begin_reduction(buffer, scaler, out, pool=pool, dim=dim)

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

        REDUCE_SCALAR applies that number twice, and MAX only its exponent.
        A second call on the same register combines with the first.
        """
        self._enter()
        self._matrix.reduce(buffer, scaler, i, j, register, pool=pool, dim=dim)

    def reduce_uninit(self) -> None:
        """End a reduction, so that whole tiles are packed again."""
        self._enter()
        self._matrix.end_reduction()

    def tilize_init(self, rows: int, block: int, out: int) -> None:
        """Set up for `tilize_block`, until `tilize_uninit`. The rows are `block` tiles long."""
        self._enter()
        self._tilizer.begin_tilize(rows, block, out)

    def tilize_block(self, rows: int, block: int, out: int, i: int = 0, index: int = 0) -> None:
        """Turn 32 rows into `block` tiles, from reserved page `index` on, in rounds of its own."""
        self._enter()
        self._tilizer.tilize(rows, block, out, i, index)

    def tilize_uninit(self, rows: int, out: int) -> None:
        """Make the unpacker read tiles again."""
        self._enter()
        self._tilizer.end_tilize(rows, out)

    def pack_untilize_init(
        self, tiles: int, out: int, *, block_ct: int = 8, full_ct: int | None = None
    ) -> None:
        """Set up to write rows of `full_ct` tiles, `block_ct` at a time, until the uninit."""
        self._enter()
        self._tilizer.begin_untilize(tiles, out, block_ct, full_ct or block_ct)

    def pack_untilize_block(
        self,
        tiles: int,
        rows: int,
        out: int,
        column: int = 0,
        *,
        block_ct: int = 8,
        full_ct: int | None = None,
    ) -> None:
        """Turn the front `block_ct` tiles into block number `column` of 32 rows. `rows` is 1."""
        self._enter()
        self._tilizer.untilize(tiles, rows, out, column, block_ct, full_ct or block_ct)

    def pack_untilize_dest_init(
        self, out: int, *, block_ct: int = 8, full_ct: int | None = None
    ) -> None:
        """Set up the packer alone, for `pack_untilize_dest`."""
        self._enter()
        self._tilizer.begin_untilize(None, out, block_ct, full_ct or block_ct)

    def pack_untilize_dest(
        self,
        out: int,
        rows: int = 1,
        column: int = 0,
        *,
        block_ct: int = 8,
        full_ct: int | None = None,
    ) -> None:
        """In place of `pack_tile`: pack `rows` x `block_ct` registers as rows."""
        self._enter()
        self._backlog.pack(self._tilizer.scatter, out, rows, column, block_ct, full_ct or block_ct)

    def pack_untilize_uninit(self, out: int) -> None:
        """Make the packer write tiles again."""
        self._enter()
        self._tilizer.end_untilize(out)

    exp_tile_init, exp_tile = unary_calls("exp", "e to the x")
    recip_tile_init, recip_tile = unary_calls("recip", "1 / x")
    relu_tile_init, relu_tile = unary_calls("relu", "max(x, 0)")
    gelu_tile_init, gelu_tile = unary_calls("gelu", "GELU(x)")
    sqrt_tile_init, sqrt_tile = unary_calls("sqrt", "its square root")
    rsqrt_tile_init, rsqrt_tile = unary_calls("rsqrt", "1 / its square root")
    negative_tile_init, negative_tile = unary_calls("negative", "-x")
    sigmoid_tile_init, sigmoid_tile = unary_calls("sigmoid", "1 / (1 + exp(-x))")
    silu_tile_init, silu_tile = unary_calls("silu", "x / (1 + exp(-x))")
    tanh_tile_init, tanh_tile = unary_calls("tanh", "tanh(x)")
    log_tile_init, log_tile = unary_calls("log", "its natural logarithm")
    square_tile_init, square_tile = unary_calls("square", "x * x")
    abs_tile_init, abs_tile = unary_calls("abs", "its magnitude")

    add_binary_tile_init, add_binary_tile = binary_calls("add", "add_binary_tile", "first + second")
    sub_binary_tile_init, sub_binary_tile = binary_calls("sub", "sub_binary_tile", "first - second")
    mul_binary_tile_init, mul_binary_tile = binary_calls("mul", "mul_binary_tile", "first * second")
    div_binary_tile_init, div_binary_tile = binary_calls("div", "div_binary_tile", "first / second")
    binary_max_tile_init, binary_max_tile = binary_calls("max", "binary_max_tile", "the larger")

    add_unary_tile = scalar_call("add", "+")
    sub_unary_tile = scalar_call("sub", "-")
    mul_unary_tile = scalar_call("mul", "*")
    div_unary_tile = scalar_call("div", "/")

    def binop_with_scalar_tile_init(self) -> None:
        """Set the vector unit up for the four `_unary_tile` calls."""
        self._enter()
        self._unit.set_up("vector", "binop_with_scalar_tile_init")

    def fill_tile_init(self) -> None:
        """Set the vector unit up for `fill_tile`."""
        self._enter()
        self._unit.set_up("vector", "fill_tile_init")

    def fill_tile(self, register: int, value: float) -> None:
        """Set every number in the register to the value."""
        self._enter()
        self._vector.fill(register, value)

    def _finish_command(self) -> None:
        self._backlog.finish()

    def _end_kernel(self) -> None:
        self._backlog.finish()
        if complaint := self._registers.unfinished_round():
            self._machine.note(complaint)
