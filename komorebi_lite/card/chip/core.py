"""One core during a run: what lies where in its L1."""

import bisect

from komorebi_lite.card import grid
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.card.chip.races import Pieces, Region
from komorebi_lite.card.chip.semaphores import Semaphore
from komorebi_lite.card.chip.shared_buffers import SharedBuffer
from komorebi_lite.card.program import CoreProgram, by_memory
from komorebi_lite.card.tensor import Memory
from komorebi_lite.card.trace import Place
from komorebi_lite.engine.faults import KernelFault, counted

_RUNTIME_LABELS = {address: label for label, address in grid.RUNTIME_WORDS.items()}


class TransferEnd:
    """Where some bytes lie, the bytes themselves, and their name in the trace."""

    def __init__(self, region: Region, pieces: Pieces, held: memoryview, place: Place) -> None:
        self.region, self.pieces, self.held = region, pieces, held
        self.places: tuple[Place, ...] = (place,)


class Core:
    def __init__(self, number: int, program: CoreProgram, memory: Memory) -> None:
        self.number = number
        self.program = program
        self.l1 = memory.l1(number)
        self.cpus: dict[str, Cpu] = {}
        """Empty until a command reaches the core."""
        self.buffers: dict[int, CircularBuffer] = {}
        largest: list[Region] = []
        for group in by_memory(program.buffers):
            base = program.addresses[group[0].index]
            if len(group) == 1:
                self.buffers[group[0].index] = CircularBuffer(group[0], number, base)
            else:
                sharers = [SharedBuffer(buffer, number, base) for buffer in group]
                for ring in sharers:
                    self.buffers[ring.index], ring.sharers = ring, sharers
            largest.append(self.buffers[group[0].index])
        self.semaphores: dict[int, Semaphore] = {}
        self._regions: list[Region] = []
        for index, initial in enumerate(program.semaphores):
            address = grid.SEMAPHORE_START + index * grid.SEMAPHORE_STRIDE
            label, word = f"semaphore {index}", self.l1[address : address + 4]
            word[:] = int(initial).to_bytes(4, "little")
            self.semaphores[address] = Semaphore(label, number, word, declared=True)
            self._regions.append(Region(label, "semaphore", address, address, 4, 1, number))
        self._regions += largest
        self._bases = [region.base for region in self._regions]
        self._whole_pages: dict[int, TransferEnd] = {}
        self._memory = memory
        self._tensors_seen = 0

    def buffer(self, cpu: Cpu, index: Given) -> CircularBuffer:
        try:
            return self.buffers[index]
        except (KeyError, TypeError):
            known = ", ".join(
                str(n) if b.label == f"buffer {n}" else f"{n} ({b.label.removeprefix('buffer ')})"
                for n, b in self.buffers.items()
            )
            raise cpu.fault(
                "no-buffer",
                f"there is no buffer {index!r}; the program has {known or 'none'}.",
                "an undeclared buffer has no pages, so the kernel hangs.",
                "Check the order of the call's arguments, and the program's list of buffers.",
            ) from None

    def touch(self, cpu: Cpu, address: int, size: int, writing: bool) -> tuple[Region, Pieces]:
        """Where these bytes lie, if they are this CPU's to touch."""
        region = self.region(cpu, address, size)
        pieces = region.pieces(address, size)
        try:
            region.admit(cpu, pieces, writing, size)
        except KernelFault as fault:
            raise self._straddle(cpu, address + size - 1) or fault from None
        return region, pieces

    def transfer_end(self, cpu: Cpu, address: int, size: int, writing: bool) -> TransferEnd:
        """`touch` for a transfer. Those go to the same few pages again and again."""
        end = self._whole_pages.get(address)
        if end is None or size != end.region.page_bytes:
            region = self.region(cpu, address, size)
            pieces = region.pieces(address, size)
            place = Place(region.memory, self.number, region.holder, pieces[0][0])
            end = TransferEnd(region, pieces, self.l1[address : address + size], place)
            if size == region.page_bytes and not isinstance(region, SharedBuffer):
                self._whole_pages[address] = end
        try:
            end.region.admit(cpu, end.pieces, writing, size)
        except KernelFault as fault:
            raise self._straddle(cpu, address + size - 1) or fault from None
        return end

    def region(self, cpu: Cpu, address: int, size: int) -> Region:
        """The one buffer, tensor or semaphore that holds all of these bytes."""
        if self._tensors_seen < len(self._memory.l1_tensors):
            self._add_new_tensors()
        index = bisect.bisect_right(self._bases, address) - 1
        if index < 0 or address >= self._regions[index].end:
            raise self._straddle(cpu, address) or self._stray(cpu, address, index)
        region = self._regions[index]
        if isinstance(region, SharedBuffer):
            region = region.meant_by(cpu, address)
        if size == region.page_bytes and (address - region.base) % size and cpu.site:
            cpu.engine.trace.oddities.setdefault(cpu.site, _off_its_page(region, address))
        if address + size > region.end:
            raise self._straddle(cpu, address + size - 1) or cpu.fault(
                "overrun",
                f"{size:,} bytes from byte {address - region.base:,} of {region.label} run past "
                f"its end: it has {region.pages:,} x {region.page_bytes:,} bytes.",
                "this silently reaches into whatever comes next in L1.",
                "Are the format and page_bytes the same as the data's? A block does not wrap "
                "round the end of a buffer.",
            )
        return region

    def semaphore(self, cpu: Cpu, address: int) -> Semaphore:
        """Any aligned word of a buffer or tensor can serve, as well as the declared ones."""
        if address not in self.semaphores and address in _RUNTIME_LABELS:
            word = memoryview(bytearray(4))
            self.semaphores[address] = Semaphore(_RUNTIME_LABELS[address], self.number, word, True)
        if address not in self.semaphores:
            region = self.region(cpu, address, 4)
            if address % 4:
                raise cpu.fault("alignment", f"a semaphore at {address:#x} is not on a whole word.")
            label = f"the word at byte {address - region.base} of {region.label}"
            word = self.l1[address : address + 4]
            self.semaphores[address] = Semaphore(label, self.number, word, declared=False)
        return self.semaphores[address]

    def _add_new_tensors(self) -> None:
        for tensor in self._memory.l1_tensors[self._tensors_seen :]:
            address, size = tensor.address, tensor.aligned_page_bytes
            pages = tensor.l1_bytes // size
            self._regions.append(
                Region(tensor.label, "tensor", address, address, size, pages, self.number)
            )
        self._tensors_seen = len(self._memory.l1_tensors)
        self._regions.sort(key=lambda region: region.base)
        self._bases = [region.base for region in self._regions]

    def _straddle(self, cpu: Cpu, address: int) -> KernelFault | None:
        """The better explanation of a bad address, if a block that crosses a ring's end made it."""
        faults = (ring.straddled_by(cpu, address) for ring in self.buffers.values())
        return next(filter(None, faults), None)

    def _stray(self, cpu: Cpu, address: int, below: int) -> KernelFault:
        """`below` is the index of the last region before the address, or -1."""
        where = "L1" if cpu.core == self.number else f"core {self.number}'s L1"
        advice = (
            "An L1 address comes from get_write_ptr, get_read_ptr or get_semaphore. A buffer's "
            "or semaphore's number is not its address, and nor is a DRAM tensor's."
        )
        last = self._regions[below] if below >= 0 else None
        if last and last.memory == "buffer" and address < 2 * last.end - last.base:
            advice = (
                f"It is just past the end of {last.label}, which has {last.pages:,} x "
                f"{last.page_bytes:,} bytes. So what is added to the buffer's pointer is too "
                "large. Look at the offset: it counts bytes, from 0 again after each reserve or "
                "wait. Take the pointer again each time too, since an address does not wrap round."
            )
        return cpu.fault(
            "stray-address",
            f"address {address:#x} is in no buffer, tensor or semaphore of {where}.",
            "this touches firmware, code or nothing at all, and may need a reset.",
            advice,
        )


def _off_its_page(region: Region, address: int) -> str:
    page, offset = divmod(address - region.base, region.page_bytes)
    return (
        f"This moves a whole page, but its L1 address is {counted(offset, 'byte')} into page "
        f"{page} of {region.label}. Addresses count bytes, and those pages are "
        f"{region.page_bytes:,} bytes apart (get_tile_size gives that). So the step that is added "
        "to the pointer is wrong."
    )
