"""What Komorebi's library needs of a kernel beyond its calls: timed waits, and giving up."""

from collections.abc import Mapping
from typing import Any

from komorebi_lite.card import grid
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.roles.movers import Mover
from komorebi_lite.engine.faults import KernelFault


class Runtime:
    """Making one begins a call of the library's, named `call`, which only a `role` may make."""

    def __init__(self, kernel: Any, call: str, role: type[Kernel] = Mover) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError(f"{call} takes the kernel's own `core` first, not {kernel!r}")
        self._kernel, self._cpu = kernel, kernel._enter()
        if not isinstance(kernel, role):
            owner = "reader and the writer" if role is Mover else role.__name__.lower()
            raise self.fault("no-such-call", f"calls {call}, which belongs to the {owner}.")

    @property
    def noc(self) -> int:
        assert isinstance(self._kernel, Mover)
        return self._kernel._noc.noc

    def buffer(self, index: int) -> CircularBuffer:
        return self._kernel._buffer(index)

    def land_by_slot(self, core: int, index: int) -> CircularBuffer:
        """A core's buffer, whose slots other cores fill whoever holds the pages."""
        core = self._cpu.whole(core, "a core number")
        ring = self._kernel._machine.core(core).buffer(self._cpu, index)
        ring.lands_by_slot = True
        return ring

    def reserve(self, buffer: int, pages: int, where: str = "data") -> bool:
        return self._kernel._timed(where, lambda: self._kernel.cb_reserve_back(buffer, pages))

    def wait_front(self, buffer: int, pages: int, times: int = 1) -> bool:
        return self._kernel._timed("data", lambda: self._kernel.cb_wait_front(buffer, pages), times)

    def wait_for_word(self, word: str, value: int, where: str) -> bool:
        """Until one of `grid.RUNTIME_WORDS` holds at least the value."""
        mover = self._kernel
        assert isinstance(mover, Mover)
        address = grid.RUNTIME_WORDS[word]
        return mover._timed(where, lambda: mover.noc_semaphore_wait_min(address, value))

    def wait_for_any(self, wanted: Mapping[tuple[str, int], int]) -> bool:
        """Until one of these buffer calls, each with its buffer and its pages, would not wait."""
        ends = [
            (self.buffer(index), call, self._cpu.whole(pages, "a number of pages"))
            for (call, index), pages in wanted.items()
        ]
        return self._kernel._timed("data", lambda: CircularBuffer.await_any(self._cpu, ends))

    def give_up(self, reason: str, where: str, why: str) -> bool:
        """Refuse what the library cannot do. As on a card, the command then times out."""
        self._cpu.give_up(reason, where, why)
        return False

    def fault(self, rule: str, what: str, hardware: str = "", advice: str = "") -> KernelFault:
        return self._cpu.fault(rule, what, hardware, advice)
