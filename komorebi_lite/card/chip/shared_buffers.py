"""Buffers that lie on one memory. Each has its own ring, and all see every access to the bytes."""

from collections.abc import Iterator

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.races import WHOLE_PAGE, Access, Pieces, Region
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.engine.faults import KernelFault


class SharedBuffer(CircularBuffer):
    sharers: list["SharedBuffer"]
    """All the buffers on this memory, the largest first."""

    def meant_by(self, cpu: Cpu, address: int) -> "SharedBuffer":
        """An address names no buffer, so take the one in which the CPU has most right to it."""

        def right(ring: SharedBuffer) -> tuple[bool, ...]:
            slot = (address - ring.base) // ring.page_bytes
            filling = ring.is_reserved(slot) and (cpu is ring.producer or cpu.core != ring.core)
            holds = filling or (cpu is ring.consumer and ring.is_waited(slot))
            is_user = cpu in (ring.producer, ring.consumer) or cpu in ring.scratch_users
            return address < ring.end, holds, is_user

        return max(self.sharers, key=right)

    def read(self, access: Access, pieces: Pieces) -> list[Access]:
        sources = super().read(access, pieces)
        for ring, theirs in self._elsewhere(pieces):
            Region.read(ring, access, theirs)
        return sources

    def write(self, access: Access, pieces: Pieces, unchanged: bool = False) -> None:
        cpu, elsewhere = access.cpu, list(self._elsewhere(pieces))
        for ring, theirs in elsewhere:
            for slot, _ in theirs:
                if ring.is_full(slot) and not (cpu is ring.consumer and ring.is_waited(slot)):
                    raise self._overwrites(cpu, ring, slot)
        for ring, theirs in [(self, pieces), *elsewhere]:
            CircularBuffer.write(ring, access, theirs, unchanged)
            # Several smaller pages can replace a whole one between them.
            inside = (1 << ring.page_bytes) - 1
            for slot, _ in theirs:
                ring.writes[slot] = [it for it in ring.writes[slot] if it[0] & inside]

    def spoil(self, slot: int, cause: Unwritten) -> None:
        super().spoil(slot, cause)
        for ring, theirs in self._elsewhere([(slot, WHOLE_PAGE)]):
            ring.spoiled.update((page, cause) for page, _ in theirs)

    def _advice_on_order(self, cpu: Cpu, earlier: Access, wrote: bool, verb: str) -> str:
        if earlier.cpu.core != cpu.core:
            return super()._advice_on_order(cpu, earlier, wrote, verb)
        return self._advice_on_sharing()

    def _advice_on_sharing(self) -> str:
        return (
            f"One memory holds {' and '.join(ring.label for ring in self.sharers)}. Before you "
            "write through one, call cb_reserve_back on the other, for all the pages in that place."
        )

    def _overwrites(self, cpu: Cpu, ring: "SharedBuffer", slot: int) -> KernelFault:
        return cpu.fault(
            "race",
            f"writes to {self.label}, over page {slot} of {ring.label}, which has been pushed and "
            "not yet popped.",
            "this is a race: the consumer may silently get the new bytes.",
            self._advice_on_sharing(),
            also=[("that page reserved", ring.reserve_site)],
        )

    def _elsewhere(self, pieces: Pieces) -> Iterator[tuple["SharedBuffer", Pieces]]:
        """The same unbroken run of bytes, as pieces of each other buffer."""
        (first, low), (last, high) = pieces[0], pieces[-1]
        start = self.base + first * self.page_bytes + (low & -low).bit_length() - 1
        end = self.base + last * self.page_bytes
        end += self.page_bytes if high == WHOLE_PAGE else high.bit_length()
        for ring in self.sharers:
            if ring is not self and start < ring.end:
                yield ring, ring.pieces(start, min(end, ring.end) - start)
