"""Compute's calls on circular buffers. Unpack sees to their fronts, and pack to their backs."""

from functools import partial

from komorebi_lite.card.chip.buffer_calls import BufferCalls
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Given
from komorebi_lite.card.compute_unit.unit import ComputeUnit


class ComputeBufferCalls(BufferCalls):
    def __init__(self, unit: ComputeUnit) -> None:
        super().__init__(unit.cpu, unit.core)
        self._backlog = unit.backlog
        self._pipeline = unit.pipeline

    def reserve_back(self, buffer: Given, pages: Given) -> None:
        ring, count = self._core.buffer(self._cpu, buffer), self._count(pages)
        ready = partial(ring.has_room, count) if ring.consumer is self._cpu else None
        self._backlog.pack(self._reserve, ring, count, ready=ready)

    def push_back(self, buffer: Given, pages: Given) -> None:
        self._backlog.pack(self._push, self._core.buffer(self._cpu, buffer), self._count(pages))

    def wait_front(self, buffer: Given, pages: Given) -> None:
        cpu, backlog = self._cpu, self._backlog
        ring, count = self._core.buffer(cpu, buffer), self._count(pages)
        if backlog.waits or (not ring.has_full(count) and self._is_own(ring)):
            wait = partial(self._wait, ring, count)
            backlog.waits.append((cpu.site, partial(ring.has_full, count), wait))
        else:
            self._wait(ring, count)

    def pop_front(self, buffer: Given, pages: Given) -> None:
        ring, count = self._core.buffer(self._cpu, buffer), self._count(pages)
        if self._backlog.waits:
            self._backlog.resume_unpacker()
        self._pop(ring, count)
        if self._backlog.packs:
            self._backlog.resume_packer()

    def _is_own(self, ring: CircularBuffer) -> bool:
        # The first reserve of a buffer of its own may itself be held up.
        return ring.producer is self._cpu or any(ring in it[3] for it in self._backlog.packs)

    def _pay(self, call: str, index: int, pages: int, ready_at: int | None) -> int:
        return self._pipeline.buffer_call(call, index, pages, ready_at or 0)
