"""One mover's reads, or its writes, of one tensor in DRAM: where each lies, and their counts."""

from functools import lru_cache
from typing import Final

from komorebi_lite.card import grid
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.chip.races import WHOLE_PAGE, Pieces
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.card.trace import Place

# A trace names the same pages of DRAM again and again.
_place: Final = lru_cache(maxsize=8192)(Place)


class DramTraffic:
    def __init__(self, cpu: Cpu, machine: Machine, tensor: Tensor, way: str) -> None:
        self.region = machine.dram_region(tensor)
        self._cpu, self._tensor, trace = cpu, tensor, machine.trace
        self._stored: memoryview = tensor._dram
        self._stride: int = tensor.aligned_page_bytes
        self._transfers = trace.tally(f"dram_{way}s", cpu.core, tensor.address)
        self._bytes = trace.tally(f"dram_{way}_bytes", cpu.core, tensor.address)
        self._banks = [trace.tally("bank_bytes", cpu.core, bank) for bank in range(grid.BANKS)]

    def bytes_at(self, page: int, offset: int, size: int) -> memoryview:
        start = page * self._stride + offset
        return self._stored[start : start + size]

    def move(self, page: int, offset: int, size: int) -> tuple[Pieces, Place]:
        tensor, page_bytes = self._tensor, self.region.page_bytes
        if offset + size > self._stride:
            raise self._cpu.fault(
                "overrun",
                f"{size:,} bytes from byte {offset:,} of page {page} run past the end of the page: "
                f"a page of {tensor.label} is {page_bytes:,} bytes.",
                f"the next page is in another bank, so this silently reaches page {page + 8}.",
                "Move each page with a call of its own: the emulator never moves two at once.",
            )
        bank = page % len(self._banks)
        self._transfers.amount += 1
        self._bytes.amount += size
        self._banks[bank].amount += size
        if offset or size < page_bytes:
            length = max(0, min(size, page_bytes - offset))
            pieces = self.region.pieces(page * page_bytes + offset, length)
        else:
            pieces = [(page, WHOLE_PAGE)]
        return pieces, _place("dram", bank, self.region.holder, page)
