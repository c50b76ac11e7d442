"""The compute calls that every operation shares: start-up, registers, unpacking and packing."""

from functools import cache, lru_cache

import numpy as np

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.races import NO_ORIGIN, WHOLE_PAGE, Access, origin_of
from komorebi_lite.card.compute_unit.configuration import Configuration, ReduceDim, SrcOrder
from komorebi_lite.card.compute_unit.pipeline import Pipeline
from komorebi_lite.card.compute_unit.registers import (
    ACQUIRE,
    COMMIT,
    RELEASE,
    WAIT,
    Register,
    Registers,
    Tile,
)
from komorebi_lite.card.host.command_loop import Dispatcher
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.trace import TileStep
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.matrix_unit import FIDELITIES
from komorebi_lite.numerics.packing import pack, unpack
from komorebi_lite.numerics.tiles import TILE, from_pages

_KEPT_BY_REDUCTION: dict[ReduceDim, tuple[int | slice, int | slice]] = {
    ReduceDim.REDUCE_ROW: np.s_[:, 0],
    ReduceDim.REDUCE_COL: np.s_[0, :],
    ReduceDim.REDUCE_SCALAR: np.s_[0, 0],
}

# A kernel repeats a few steps many times over, and its trace keeps every one.
tile_step = lru_cache(maxsize=4096)(TileStep)


@cache
def joined(*origins: frozenset[str]) -> frozenset[str]:
    """All that a result came through."""
    return NO_ORIGIN.union(*origins)


class Operand:
    """A tile as the unpacker finds it in a buffer."""

    __slots__ = ("format", "origin", "page", "raw")

    def __init__(
        self, raw: bytes, format: str, page: tuple[int, int], origin: frozenset[str]
    ) -> None:
        self.raw = raw
        self.format = format
        self.page = page
        self.origin = origin


class ComputeBase(Kernel):
    def __init__(self, cpu: Cpu, core: Core, dispatcher: Dispatcher) -> None:
        super().__init__(cpu, core, dispatcher)
        settings = self._machine.program.compute
        full_sync = bool(settings["dst_full_sync_en"])
        self._phases = FIDELITIES[settings["math_fidelity"]]
        self._precise = bool(settings["bfp8_pack_precise"])
        self._registers = Registers(
            cpu, self._phases, bool(settings["fp32_dest_acc_en"]), full_sync
        )
        self._pipeline = Pipeline(cpu, full_sync)
        self._pay_for_buffer_call = self._pipeline.buffer_call
        self._configuration = Configuration(cpu)

    def wait_front(self, buffer: int, pages: int, times: int = 1) -> bool:
        """`cb_wait_front` with `times` the run's time limit."""
        return self._timed("cb_wait_front", buffer, pages, times)

    def reserve_back(self, buffer: int, pages: int) -> bool:
        """`cb_reserve_back` with the run's time limit."""
        return self._timed("cb_reserve_back", buffer, pages)

    def compute_kernel_hw_startup(
        self, first: int, second: int, out: int | None = None, *, order: SrcOrder = SrcOrder.Regular
    ) -> None:
        """Once, before all else: set the formats from the input buffers and the output buffer.

        With one input, give just that and the output.
        """
        if out is None:
            second, out = first, second
        inputs = [self._buffer(first), self._buffer(second)]
        if not isinstance(order, SrcOrder):
            raise self._cpu.fault("argument", f"order must be a km.SrcOrder, not {order!r}.")
        self._configuration.start(order)
        if order is SrcOrder.Reverse:
            inputs.reverse()
        for port, ring in zip(("srca", "srcb", "pack"), [*inputs, self._buffer(out)], strict=True):
            self._configuration.set_format(port, ring)
        # A card's narrow registers then hold float16, which has more digits than bfloat16.
        self._registers.wide |= inputs[0].format == "float16"
        self._pipeline.configure("compute_kernel_hw_startup")

    def reconfig_data_format(self, srca: int, srcb: int) -> None:
        """Set both unpackers for these buffers' formats. A matmul's source A is its right tile."""
        self._reconfigure("reconfig_data_format", srca=srca, srcb=srcb)

    def reconfig_data_format_srca(self, buffer: int) -> None:
        """Set the unpacker of source A for this buffer's format."""
        self._reconfigure("reconfig_data_format_srca", srca=buffer)

    def reconfig_data_format_srcb(self, buffer: int) -> None:
        """Set the unpacker of source B for this buffer's format."""
        self._reconfigure("reconfig_data_format_srcb", srcb=buffer)

    def pack_reconfig_data_format(self, out: int) -> None:
        """Set the packer for this buffer's format."""
        self._reconfigure("pack_reconfig_data_format", pack=out)

    def pack_reconfig_l1_acc(self, on: int) -> None:
        """While on, `pack_tile` adds to the tile that is already in the page."""
        self._reconfigure("pack_reconfig_l1_acc")
        self._configuration.pack_adds = bool(on)

    def tile_regs_acquire(self) -> None:
        """Take the destination registers for arithmetic. They all hold zeros."""
        self._enter()
        self._configuration.require_started(ACQUIRE)
        self._registers.step(ACQUIRE)
        self._pipeline.acquire()

    def tile_regs_commit(self) -> None:
        """The arithmetic is done: offer the registers to the packer."""
        self._enter()
        self._registers.step(COMMIT)
        self._pipeline.commit()

    def tile_regs_wait(self) -> None:
        """Take the registers for packing."""
        self._enter()
        self._registers.step(WAIT)
        self._pipeline.wait()

    def tile_regs_release(self) -> None:
        """The packing is done: clear the registers and give them back."""
        self._enter()
        self._registers.step(RELEASE)
        self._pipeline.release()

    def pack_tile(
        self, register: int, out: int, index: int = 0, *, out_of_order_output: bool = False
    ) -> None:
        """Convert a register to the buffer's format, into the next of its reserved pages.

        With `out_of_order_output`, into the reserved page `index` instead.
        """
        cpu = self._enter()
        self._registers.require_after(WAIT, "pack_tile")
        ring = self._core.buffer(cpu, out)
        source = self._registers.source(register)
        if out_of_order_output:
            slot = ring.back_slot(cpu, cpu.whole(index, "a page's index"))
        else:
            slot = ring.back_slot(cpu, ring.packed)
            ring.packed += 1
        self._configuration.require_format("pack", ring)
        page, access = self._page(ring, slot), Access(cpu, "pack")
        access.origin, access.content = source.origin, (ring.format, "tile")
        if self._configuration.pack_adds:
            access.origin |= origin_of(self._writes_of_tile(ring, slot, access, "adds to"))
        ring.write(access, ((slot, WHOLE_PAGE),))
        page[:] = self._packed(source, page, ring.format)
        self._pipeline.pack(len(page), tile_step(((ring.index, slot),), (register,)))

    def _end_kernel(self) -> None:
        if complaint := self._registers.unfinished_round():
            self._machine.note(complaint)

    def _reconfigure(self, call: str, **buffers: int) -> None:
        cpu = self._enter()
        self._configuration.require_started(call)
        for port, index in buffers.items():
            self._configuration.set_format(port, self._core.buffer(cpu, index))
        self._pipeline.configure(call)

    def _init(self, unit: str, init: str, buffers: tuple[int, ...] = (), *options: int) -> None:
        cpu = self._enter()
        for index in buffers:
            self._core.buffer(cpu, index)
        self._configuration.set_up(unit, init, *options)
        self._pipeline.configure(init.partition("(")[0])

    def _begin_operation(self, unit: str, call: str, init: str) -> tuple[int, ...]:
        """Check that the unit and the registers are ready, and give the init's options."""
        self._enter()
        options = self._configuration.require(unit, call, (init,)).options
        self._registers.require_after(ACQUIRE, call)
        return options

    def _operand(self, port: str, buffer: int, tile: int, positional: bool = True) -> Operand:
        """Fetch a tile. `positional` says that the operation cares where each number is."""
        cpu = self._cpu
        ring = self._core.buffer(cpu, buffer)
        slot = ring.front_slot(cpu, cpu.whole(tile, "a tile's index"))
        self._configuration.require_format(port, ring)
        page = self._page(ring, slot)
        writes = self._writes_of_tile(ring, slot, Access(cpu, "unpack"), "unpacks")
        for write in writes:
            if write.content and write.content != (ring.format, "tile"):
                self._require_usable(ring, write, positional)
        return Operand(bytes(page), ring.format, (ring.index, slot), origin_of(writes))

    def _values(self, operand: Operand) -> Tile:
        self._require_floats(operand)
        return unpack(operand.raw, operand.format, self._registers.wide)[0]

    def _require_floats(self, operand: Operand) -> None:
        if not FORMATS[operand.format].is_float:
            raise Unsupported(
                f"the emulator has no arithmetic on {operand.format} tiles: it can copy and move "
                "them, and computes in bfloat16, float32, float16 and block floats"
            )

    def _packed(self, source: Register, page: memoryview, format: str) -> bytes:
        """What the packer makes of a register, for this page."""
        dimension, adds = self._configuration.reducing, self._configuration.pack_adds
        if source.page and format == "bfloat16" and not (dimension or adds):
            return source.page
        tile = source.tile
        if dimension:
            kept = _KEPT_BY_REDUCTION[dimension]
            tile, whole = np.zeros_like(tile), tile
            tile[kept] = whole[kept]
        if adds:
            with np.errstate(all="ignore"):
                tile = tile + self._in_l1(page, format)
        if FORMATS[format].is_float != (tile.dtype.kind == "f") and tile.any():
            raise Unsupported("the emulator cannot pack floats as integers, or integers as floats")
        return pack(tile, format, self._registers.wide or adds, self._precise)

    def _in_l1(self, page: memoryview, format: str) -> Tile:
        """A page's values with every bit, which the unpacker would not keep of float32."""
        raw = np.frombuffer(bytes(page), np.uint8)[np.newaxis]
        return from_pages(raw, (TILE, TILE), format, "tile")

    def _page(self, ring: CircularBuffer, slot: int) -> memoryview:
        size = FORMATS[ring.format].tile_bytes
        if size > ring.page_bytes:
            raise self._cpu.fault(
                "overrun",
                f"a {ring.format} tile is {size:,} bytes, but a page of {ring.label} is only "
                f"{ring.page_bytes:,}.",
                "the tile silently runs on into the next page or buffer.",
                "Are the buffer's format and page_bytes right?",
            )
        start = ring.base + slot * ring.page_bytes
        return self._core.l1[start : start + size]

    def _writes_of_tile(
        self, ring: CircularBuffer, slot: int, access: Access, verb: str
    ) -> list[Access]:
        writes = ring.read(access, ((slot, WHOLE_PAGE),))
        if not writes:
            producer = ring.producer.actor if ring.producer else "producer"
            advice = (
                f"The {producer} kernel must fill every page that it pushes, each at its own "
                "address."
            )
            if self._machine.program.semaphores:
                advice += " If another core fills it, wait for that core's signal before the push."
            raise self._cpu.fault(
                "unwritten",
                f"{verb} page {slot} of {ring.label}, but nothing has been written there.",
                "it computes with whatever was left in L1.",
                advice,
            )
        return writes

    def _require_usable(self, ring: CircularBuffer, write: Access, positional: bool) -> None:
        # Integers in a buffer of floats are taken for bytes that the host has laid out itself.
        held, layout = write.content or (ring.format, "tile")
        if held != ring.format and FORMATS[held].is_float:
            what = f"{ring.label} is declared as {ring.format}, but was filled with {held}."
            advice = "A transfer converts nothing. Give the tensor and the buffer the same format."
        elif held == ring.format and layout == "row" and positional:
            what = f"{ring.label} was filled with rows of a tensor, and compute needs tiles."
            advice = 'Make the tensor with layout="tile".'
        else:
            return
        raise self._cpu.fault(
            "format",
            what,
            "the bytes are silently misread.",
            advice,
            also=[(f"{write.cpu.actor}'s {write.kind}", write.site)],
        )
