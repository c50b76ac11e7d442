"""The packer: it converts a register to a buffer's format, and writes it into a page."""

import numpy as np

from komorebi_lite.card.chip.races import WHOLE_PAGE, Access, origin_of
from komorebi_lite.card.compute_unit.configuration import ReduceDim
from komorebi_lite.card.compute_unit.registers import WAIT, Register, Tile
from komorebi_lite.card.compute_unit.unit import ComputeUnit, Part
from komorebi_lite.card.compute_unit.unpacker import Unpacker
from komorebi_lite.card.trace import tile_step
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.packing import pack
from komorebi_lite.numerics.tiles import TILE, from_pages

_KEPT_BY_REDUCTION: dict[ReduceDim, tuple[int | slice, int | slice]] = {
    ReduceDim.REDUCE_ROW: np.s_[:, 0],
    ReduceDim.REDUCE_COL: np.s_[0, :],
    ReduceDim.REDUCE_SCALAR: np.s_[0, 0],
}


class Packer(Part):
    def __init__(self, unit: ComputeUnit, unpacker: Unpacker) -> None:
        super().__init__(unit)
        self._unpacker = unpacker
        self._precise = bool(unit.settings["bfp8_pack_precise"])

    def pack(self, register: int, out: int, index: int, out_of_order: bool) -> None:
        cpu = self._cpu
        self._registers.require_after(WAIT, "pack_tile")
        if type(register) is int and register >= self._registers.count:
            self._refuse_a_buffer(register)
        ring = self._core.buffer(cpu, out)
        source = self._registers.source(register)
        if out_of_order:
            slot = ring.back_slot(cpu, cpu.whole(index, "a page's index"))
        else:
            slot = ring.back_slot(cpu, ring.packed)
            ring.packed += 1
        self._configuration.require_format("pack", ring)
        page, access = self._unpacker.page(ring, slot), Access(cpu, "pack")
        access.origin, access.content = source.origin, (ring.format, "tile")
        if self._configuration.pack_adds:
            access.origin |= origin_of(self._unpacker.writes_of_tile(ring, slot, access, "adds to"))
        ring.write(access, ((slot, WHOLE_PAGE),))
        page[:] = self._packed(source, page, ring.format)
        self._pipeline.pack(len(page), tile_step(((ring.index, slot),), (register,)))

    def _refuse_a_buffer(self, register: int) -> None:
        if ring := self._core.buffers.get(register):
            raise self._cpu.fault(
                "no-register",
                f"register {register} does not exist, but that is the number of {ring.label}.",
                advice="The register comes first: pack_tile(register, buffer).",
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
