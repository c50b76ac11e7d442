"""The packer: it converts a register to a buffer's format, and writes it into a page."""

import numpy as np

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.chip.races import WHOLE_PAGE, Access, origin_of
from komorebi_lite.card.compute_unit.configuration import ReduceDim
from komorebi_lite.card.compute_unit.registers import Register
from komorebi_lite.card.compute_unit.unit import ComputeUnit, Part
from komorebi_lite.card.compute_unit.unpacker import Unpacker
from komorebi_lite.card.trace import tile_step
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.engine.sites import quote
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.packing import exactly, pack

_KEPT_BY_REDUCTION: dict[ReduceDim, tuple[int | slice, int | slice]] = {
    ReduceDim.REDUCE_ROW: np.s_[:, 0],
    ReduceDim.REDUCE_COL: np.s_[0, :],
    ReduceDim.REDUCE_SCALAR: np.s_[0, 0],
}
_CONSTANT = frozenset({"vector", "vector_fill"})
_FIRST_PACK = "Call pack_reconfig_l1_acc(0) before the first pack of each sum."
_INDEX_COUNTS = (
    "pack_tile uses its index only with out_of_order_output=True (pack_tile<true> in C++)."
)


class Packer(Part):
    def __init__(self, unit: ComputeUnit, unpacker: Unpacker, starts_empty: bool) -> None:
        super().__init__(unit)
        self._starts_empty = starts_empty
        self._unpacker = unpacker
        self._precise = bool(unit.settings["bfp8_pack_precise"])

    def pack(self, register: Given, out: Given, index: Given, out_of_order: Given) -> None:
        cpu = self._cpu
        round, adds = self._registers.packing("pack_tile"), self._configuration.pack_adds
        if type(register) is int and register >= self._registers.count:
            self._refuse_a_buffer(register)
        if self._configuration.packs_rows:
            raise cpu.fault(
                "no-uninit",
                "packs a tile, but the packer is still set up to untilize.",
                "the tile is silently written as rows, over other pages too.",
                "Call pack_untilize_uninit(out) after the last block.",
                also=[("untilize set up", self._configuration.packs_rows[1])],
            )
        ring = self._core.buffer(cpu, out)
        source = self._registers.source(register, round)
        if out_of_order:
            slot = ring.back_slot(cpu, cpu.whole(index, "a page's index"))
        else:
            if index:
                self._notice_ignored(ring, index)
            if self._starts_empty and not ring.reserve_site and ring.pushed < ring.pages:
                self._take_unused_page(ring)
            slot = ring.back_slot(cpu, ring.packed, f"{_INDEX_COUNTS} " if adds or index else "")
            ring.packed += 1
        self._configuration.require_format("pack", ring)
        page, access = self._unpacker.page(ring, slot), Access(cpu, "pack")
        access.origin, access.content = source.origin, (ring.format, "tile")
        unwritten = source.unwritten
        if adds:
            access.origin |= origin_of(self._addends(ring, slot, access))
            unwritten = ring.spoiled.get(slot, unwritten)
        elif slot in ring.packed_slots or ring.consumer is cpu:
            self._notice_lost(ring, slot, access)
        ring.write(access, [(slot, WHOLE_PAGE)])
        ring.packed_slots.add(slot)
        if unwritten:
            ring.spoil(slot, unwritten)
        page[:] = self.converted(source, page, ring.format)
        self._pipeline.pack(len(page), tile_step(((ring.index, slot),), (register,)))

    def _take_unused_page(self, ring: CircularBuffer) -> None:
        """After tt-metal's launch a buffer is empty, so its first pages need no reserve."""
        if ring.producer in (None, self._cpu) and ring.pushed + ring.packed < ring.pages:
            ring.reserve(self._cpu, ring.packed + 1)
            ring.reserve_site, ring.reserves = None, 0

    def _addends(self, ring: CircularBuffer, slot: int, access: Access) -> list[Access]:
        """The writes that made the tile to which this pack adds."""
        if not ring.is_full(slot) and (read := _last_read(ring, slot)):
            self._unit.warn(
                f"Compute adds to a page of {ring.label} that has already been "
                f"{'unpacked' if read.kind == 'unpack' else 'sent'} and popped, so the new sum "
                f"includes the old one. {_FIRST_PACK}\n{quote(self._cpu.site)}"
            )
        if writes := ring.read(access, [(slot, WHOLE_PAGE)]):
            return writes
        raise self._cpu.fault(
            "unwritten",
            f"adds to page {slot} of {ring.label}, but nothing has been written there.",
            "it adds to whatever was left in L1.",
            f"{_FIRST_PACK} To add to the same page again, give its index. {_INDEX_COUNTS}",
        )

    def _notice_ignored(self, ring: CircularBuffer, index: Given) -> None:
        # Many kernels give the index of the page that comes next anyway.
        next_anyway = (ring.packed, ring.pushed + ring.packed - ring.reserved_from)
        if index not in next_anyway and index in range(ring.reserved - ring.pushed):
            self._unit.warn(
                f"Compute gives a page's index, but the tile goes to the next page of {ring.label}"
                f". {_INDEX_COUNTS}\n{quote(self._cpu.site)}"
            )

    def _notice_lost(self, ring: CircularBuffer, slot: int, access: Access) -> None:
        if slot not in ring.writes or slot in ring.spoiled or _last_read(ring, slot):
            return
        # A constant is often a background, of which some tiles are then replaced.
        earlier = ring.writes[slot][-1][1]
        is_meant = earlier.origin <= _CONSTANT
        # A kernel may pop a tile that it did not need. One of the same make is a lost partial sum.
        is_meant |= slot not in ring.packed_slots and earlier.origin != access.origin
        if earlier.kind == "pack" and not is_meant:
            self._unit.warn(
                f"Compute packs over a tile of {ring.label} that nothing has read, so that tile is "
                "lost. Give each tile its own page, or add them with pack_reconfig_l1_acc(1)."
                f"\n{quote(self._cpu.site)}\nThe lost tile was packed at {quote(earlier.site)}"
            )

    def _refuse_a_buffer(self, register: int) -> None:
        if ring := self._core.buffers.get(register):
            raise self._cpu.fault(
                "no-register",
                f"register {register} does not exist, but that is the number of {ring.label}.",
                advice="The register comes first: pack_tile(register, buffer).",
            )

    def converted(self, source: Register, page: memoryview, format: str) -> bytes:
        """What the packer makes of a register, for this page."""
        dimension, adds = self._configuration.pack_mask, self._configuration.pack_adds
        relu = self._configuration.pack_relu
        if source.page and format == "bfloat16" and not (dimension or adds or relu):
            return source.page
        tile = np.maximum(source.tile, 0) if relu else source.tile
        if dimension:
            kept = _KEPT_BY_REDUCTION[dimension]
            tile, whole = np.zeros_like(tile), tile
            tile[kept] = whole[kept]
        if adds:
            with np.errstate(all="ignore"):
                tile = tile + exactly(bytes(page), format)
        if FORMATS[format].is_float != (tile.dtype.kind == "f") and tile.any():
            raise Unsupported("the emulator cannot pack floats as integers, or integers as floats")
        return pack(tile, format, self._registers.wide or adds, self._precise)


def _last_read(ring: CircularBuffer, slot: int) -> Access | None:
    """A use of the page since it was last written."""
    partial = [read for _, read in ring.partial_reads.get(slot, {}).values()]
    reads = [*ring.whole_reads[slot].values(), *partial]
    return next((read for read in reads if read.kind != "pack"), None)
