"""The unpacker: it brings a tile from a buffer's page to the matrix unit."""

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.chip.races import WHOLE_PAGE, Access, origin_of
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.card.compute_unit.registers import Tile
from komorebi_lite.card.compute_unit.unit import ComputeUnit, Part
from komorebi_lite.card.program import unpacked_to_dest
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.packing import exactly, unpack


class Operand:
    """A tile as the unpacker finds it in a buffer."""

    def __init__(
        self, raw: bytes, format: str, page: tuple[int, int], origin: frozenset[str]
    ) -> None:
        self.raw = raw
        self.format = format
        self.page = page
        self.origin = origin
        self.unwritten: Unwritten | None = None


class Unpacker(Part):
    def __init__(self, unit: ComputeUnit) -> None:
        super().__init__(unit)
        self._to_dest = unpacked_to_dest(unit.settings["unpack_to_dest_mode"])

    def operand(
        self, port: str, buffer: Given, tile: Given, positional: bool = True, moved: bool = False
    ) -> Operand:
        """Fetch a tile.

        `positional` says that the operation cares where each number is, and `moved` that it does
        no arithmetic.
        """
        cpu = self._cpu
        ring = self._core.buffer(cpu, buffer)
        slot = ring.front_slot(cpu, cpu.whole(tile, "a tile's index"))
        self._configuration.require_format(port, ring)
        page = self.page(ring, slot)
        if slot in ring.packed_slots:
            raise cpu.fault(
                "race",
                f"unpacks page {slot} of {ring.label}, which it has packed into and not pushed.",
                "the unpacker does not wait for the packer, and may get the old tile or the new.",
                "After an update in place, pop, reserve and push the pages, then wait for them.",
            )
        if self._to_dest and not moved:
            self._require_for_arithmetic(ring)
        writes = ring.read(Access(cpu, "unpack"), [(slot, WHOLE_PAGE)])
        operand = Operand(bytes(page), ring.format, (ring.index, slot), origin_of(writes))
        if not writes or slot in ring.spoiled:
            operand.unwritten = ring.unwritten(cpu, slot, "unpacks")
            return operand
        for write in writes:
            if write.content and write.content != (ring.format, "tile"):
                self.require_usable(ring, write, positional)
            elif write.content and cpu.engine.trace.oddities:
                self._require_on_its_page(ring, write)
        return operand

    def _require_on_its_page(self, ring: CircularBuffer, write: Access) -> None:
        oddities = self._cpu.engine.trace.oddities
        is_whole = all(
            mask == WHOLE_PAGE for it in ring.writes.values() for mask, by in it if by is write
        )
        if write.site in oddities and not is_whole:
            raise self._cpu.fault(
                "format",
                f"unpacks a page of {ring.label} that holds only a part of a tile.",
                "the bytes are silently misread.",
                oddities[write.site],
                also=[(f"{write.cpu.actor}'s {write.kind}", write.site)],
            )

    def moved(self, operand: Operand) -> Tile:
        """The tile as a copy or a transpose brings it to a register."""
        marked, wide = self._to_dest, self._registers.wide
        if not isinstance(marked, bool):
            marked = operand.page[0] in marked
        if marked and wide and operand.format == "float32":
            return exactly(operand.raw, "float32")
        tile: Tile = unpack(operand.raw, operand.format, wide)[0]
        return tile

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

    def _require_for_arithmetic(self, ring: CircularBuffer) -> None:
        marked = isinstance(self._to_dest, frozenset) and ring.index in self._to_dest
        if marked and ring.format == "float32" and self._registers.wide:
            raise self._cpu.fault(
                "format",
                f"computes with {ring.label}, whose unpack_to_dest_mode is UnpackToDestFp32.",
                "such a buffer can be copied to a register, but the matrix unit cannot read it.",
                f"Compute from a second buffer on the same memory, with shares={ring.index}.",
            )

    def require_usable(self, ring: CircularBuffer, write: Access, positional: bool) -> None:
        # Integers in a buffer of floats are taken for bytes that the host has laid out itself.
        held, layout = write.content or (ring.format, "tile")
        if held != ring.format and FORMATS[held].is_float:
            what = f"{ring.label} is declared as {ring.format}, but was filled with {held}."
            advice = "A transfer converts nothing. Give the tensor and the buffer the same format."
        elif held == ring.format and layout == "row" and positional:
            what = f"{ring.label} was filled with rows of a tensor, and compute needs tiles."
            advice = 'Make the tensor with layout="tile", or turn the rows with tilize_block.'
        else:
            return
        raise self._cpu.fault(
            "format",
            what,
            "the bytes are silently misread.",
            advice,
            also=[(f"{write.cpu.actor}'s {write.kind}", write.site)],
        )
