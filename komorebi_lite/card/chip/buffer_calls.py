"""A mover's calls on circular buffers: their arguments, their order and their cost."""

from komorebi_lite.card import costs
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Given


class BufferCalls:
    def __init__(self, cpu: Cpu, core: Core) -> None:
        self._cpu = cpu
        self._core = core

    def reserve_back(self, buffer: Given, pages: Given) -> None:
        self._reserve(self._core.buffer(self._cpu, buffer), self._count(pages))

    def push_back(self, buffer: Given, pages: Given) -> None:
        self._push(self._core.buffer(self._cpu, buffer), self._count(pages))

    def wait_front(self, buffer: Given, pages: Given) -> None:
        self._wait(self._core.buffer(self._cpu, buffer), self._count(pages))

    def pop_front(self, buffer: Given, pages: Given) -> None:
        self._pop(self._core.buffer(self._cpu, buffer), self._count(pages))

    def write_pointer(self, buffer: Given) -> int:
        ring = self._core.buffer(self._cpu, buffer)
        if ring.producer is not self._cpu:
            ring.scratch_users.add(self._cpu)
        return ring.write_pointer(self._cpu)

    def would_not_wait(self, call: str, buffer: Given, pages: Given) -> bool:
        cpu = self._cpu
        ring, count = self._core.buffer(cpu, buffer), self._count(pages)
        cpu.work(costs.BUFFER_CALL, "cb_pages", ring.index, count)
        cpu.sync()
        ready_at = ring.ready_at(cpu, call, count)
        return ready_at is not None and ready_at <= cpu.now

    def _count(self, pages: Given) -> int:
        return self._cpu.whole(pages, "a number of pages")

    def _reserve(self, ring: CircularBuffer, pages: int) -> None:
        self._pay("cb_reserve_back", ring.index, pages, ring.reserve(self._cpu, pages))

    def _push(self, ring: CircularBuffer, pages: int) -> None:
        ring.push(self._cpu, pages, self._pay("cb_push_back", ring.index, pages, None))

    def _wait(self, ring: CircularBuffer, pages: int) -> None:
        self._pay("cb_wait_front", ring.index, pages, ring.wait(self._cpu, pages))

    def _pop(self, ring: CircularBuffer, pages: int) -> None:
        ring.pop(self._cpu, pages, self._pay("cb_pop_front", ring.index, pages, None))

    def _pay(self, call: str, index: int, pages: int, ready_at: int | None) -> int:
        """Pay for a call, and give the time at which it takes effect.

        The two that wait give the time from which their pages were ready. They are fences too.
        """
        cpu = self._cpu
        if ready_at is not None:
            cpu.polled.clear()
            cpu.wait_until(ready_at, call, index)
        cpu.work(costs.BUFFER_CALL, call, index, pages)
        return cpu.now
