"""Komorebi's timed waits, which give False at the run's limit or when the run is stopped."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from komorebi_lite.card.chip.cpu import Cpu, TimedWait
from komorebi_lite.engine.scheduler import Engine

# A kernel that takes no notice of False could ask for ever, and take no card time to do it.
_MOST_REFUSALS = 1000
_CYCLES_TO_WIND_UP = 100_000


class _GiveUp(BaseException):
    """Thrown into a blocked kernel, to end its wait."""


class TimedWaits:
    def __init__(self, engine: Engine, limit: float, deadline: float) -> None:
        self._engine, self._limit, self._deadline = engine, limit, deadline
        self._watched: set[Cpu] = set()
        self._refusals: Counter[Cpu] = Counter()

    def wait(self, cpu: Cpu, where: str, wait: Callable[[], None], times: int) -> bool:
        """Make a call that may block, allowing it `times` the limit."""
        if cpu.gave_up:
            self._refusals[cpu] += 1
            return self._refusals[cpu] > _MOST_REFUSALS and cpu.halt()
        patience = self._limit * times
        cpu.timed_wait = timed = TimedWait(where, cpu.now + patience)
        # Usually the command's deadline comes first, and then nothing need be scheduled.
        if patience < self._deadline and cpu not in self._watched:
            self._watched.add(cpu)
            self._look_at(cpu, timed.expires)
        with suppress(_GiveUp):
            wait()
        cpu.timed_wait = None
        if cpu.now > timed.expires:
            cpu.give_up("limit", where)
        return not cpu.gave_up

    def stop(self) -> None:
        """End every timed wait, as a card does at a deadline, and let the kernels see it."""
        waiting = [it for it in self._engine.tasks if isinstance(it, Cpu) and it.waiting_for]
        self._engine.queue.clear()
        # The timeout is the error to report, whatever a kernel does next.
        with suppress(Exception):
            for cpu in waiting:
                self._interrupt(cpu, "stop")
            self._engine.run(self._engine.now + _CYCLES_TO_WIND_UP)

    def _look_at(self, cpu: Cpu, time: float) -> None:
        self._engine.at(math.ceil(time), partial(self._look, cpu))

    def _look(self, cpu: Cpu) -> None:
        timed = cpu.timed_wait
        if timed and self._engine.now < timed.expires < math.inf:
            self._look_at(cpu, timed.expires)
            return
        self._watched.remove(cpu)
        if timed and cpu.waiting_for:
            cpu.wait_until(self._engine.now, cpu.waiting_for.call)
            self._interrupt(cpu, "limit")

    def _interrupt(self, cpu: Cpu, reason: str) -> None:
        if cpu.timed_wait and cpu.waiting_for:
            cpu.give_up(reason, cpu.timed_wait.where, wait=cpu.waiting_for)
            cpu.interrupt(_GiveUp())
