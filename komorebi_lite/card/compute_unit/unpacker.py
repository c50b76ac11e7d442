"""The unpacker: it brings a tile from a buffer's page to the matrix unit."""

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.races import WHOLE_PAGE, Access, origin_of
from komorebi_lite.card.compute_unit.registers import Tile
from komorebi_lite.card.compute_unit.unit import Part
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.packing import unpack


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


class Unpacker(Part):
    def operand(self, port: str, buffer: int, tile: int, positional: bool = True) -> Operand:
        """Fetch a tile. `positional` says that the operation cares where each number is."""
        cpu = self._cpu
        ring = self._core.buffer(cpu, buffer)
        slot = ring.front_slot(cpu, cpu.whole(tile, "a tile's index"))
        self._configuration.require_format(port, ring)
        page = self.page(ring, slot)
        writes = self.writes_of_tile(ring, slot, Access(cpu, "unpack"), "unpacks")
        for write in writes:
            if write.content and write.content != (ring.format, "tile"):
                self._require_usable(ring, write, positional)
        return Operand(bytes(page), ring.format, (ring.index, slot), origin_of(writes))

    def values(self, operand: Operand) -> Tile:
        self.require_floats(operand)
        return unpack(operand.raw, operand.format, self._registers.wide)[0]

    def require_floats(self, operand: Operand) -> None:
        if not FORMATS[operand.format].is_float:
            raise Unsupported(
                f"the emulator has no arithmetic on {operand.format} tiles: it can copy and move "
                "them, and computes in bfloat16, float32, float16 and block floats"
            )

    def page(self, ring: CircularBuffer, slot: int) -> memoryview:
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

    def writes_of_tile(
        self, ring: CircularBuffer, slot: int, access: Access, verb: str
    ) -> list[Access]:
        writes = ring.read(access, ((slot, WHOLE_PAGE),))
        if not writes:
            producer = ring.producer.actor if ring.producer else "producer"
            advice = (
                f"The {producer} kernel must fill every page that it pushes, each at its own "
                "address."
            )
            if self._core.program.semaphores:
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
