"""Tasks with virtual clocks, and the scheduler that takes turns among them.

A task is a greenlet. It runs ahead on its own clock until it blocks, or until it calls `sync`
before touching something that others share. The scheduler always resumes what is earliest;
things due in the same cycle go in the order in which they were scheduled. Nothing here reads a
real clock, so a program gives the same trace on every machine.
"""

import gc
import heapq
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from greenlet import getcurrent, greenlet

from komorebi_lite.engine.sites import Site
from komorebi_lite.engine.trace import Trace

# A run makes small objects by the hundred thousand and keeps them in its trace. At its usual
# threshold of a few hundred, the collector would spend an eighth of the time looking at them.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_NEVER = 2**60


class Engine:
    """A queue of things due at known times."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.now = 0
        self.horizon = _NEVER
        self.tasks: list[Task] = []
        self.running: Task | None = None
        """The task now running; after an exception, the one that raised it."""
        self.queue: list[tuple[int, int, Callable[[], None]]] = []
        self._tickets = 0
        self._paused = False
        self.hub = getcurrent()
        """The greenlet that runs the queue, to which a task switches when it must wait."""

    def at(self, time: int, action: Callable[[], None]) -> None:
        """Do something at a later time."""
        self._tickets += 1
        heapq.heappush(self.queue, (time, self._tickets, action))

    def run(self, horizon: float = math.inf) -> bool:
        """Do all that is due up to the horizon. True if `pause` cut that short.

        An empty queue afterwards, with tasks unfinished, is a deadlock.
        """
        self.horizon, self._paused = int(min(horizon, _NEVER)), False
        if self.hub is not getcurrent():
            self.hub = getcurrent()
            for task in self.tasks:
                task.answer_to(self.hub)
        queue, thresholds = self.queue, gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            while queue and queue[0][0] <= self.horizon and not self._paused:
                time, _, action = heapq.heappop(queue)
                if time > self.now:
                    self.now = time
                action()
        finally:
            gc.set_threshold(*thresholds)
        return self._paused

    def pause(self) -> None:
        """Make `run` return after the present action."""
        self._paused = True

    def close(self) -> None:
        """Unwind every task: the garbage collector cannot free a suspended greenlet."""
        self.hub = getcurrent()
        for task in self.tasks:
            task.kill()
        self.queue.clear()


class Task:
    """One sequential program, with its own clock."""

    def __init__(self, engine: Engine, core: int, actor: str, body: Callable[[], object]) -> None:
        self.engine = engine
        self.core = core
        self.actor = actor
        self.now = 0
        self.site: Site | None = None
        """The learner's line that made the present call."""
        self.waiting_for: Any = None
        """While blocked, the reason given to `block`."""
        self._greenlet = greenlet(body, engine.hub)
        self._log = engine.trace.log
        self._log.totals.setdefault((core, actor), defaultdict(lambda: [0, 0]))
        engine.tasks.append(self)
        self._go_on: Callable[[], None] = self._resume
        engine.at(0, self._go_on)

    @property
    def finished(self) -> bool:
        return bool(self._greenlet.dead)

    @property
    def frame(self) -> FrameType | None:
        """Where it is suspended."""
        return self._greenlet.gr_frame

    def work(self, cycles: int, call: str, subject: Any = None, amount: int = 0) -> None:
        """Spend cycles on a call."""
        self.work_until(self.now + cycles, call, subject, amount)

    def work_until(self, end: int, call: str, subject: Any = None, amount: int = 0) -> int:
        """Record a call that takes effect at `end`, which a pipelined unit may put before now.

        Gives the clock afterwards.
        """
        self.note(min(self.now, end), end, "work", call, subject, amount)
        self.now = max(self.now, end)
        if end > self.engine.horizon:
            self.sync()
        return self.now

    def wait_until(self, end: int, call: str, subject: Any = None) -> None:
        """Stand idle until `end`, if that is still to come."""
        if end > self.now:
            self.note(self.now, end, "wait", call, subject)
            self.now = end

    def note(
        self, start: int, end: int, state: str, call: str, subject: Any = None, amount: int = 0
    ) -> None:
        """Record a span without moving the clock."""
        self._log.add(start, end, self.core, self.actor, state, call, self.site, subject, amount)

    def sync(self) -> None:
        """Let everything earlier than this task's clock happen first."""
        engine = self.engine
        if (engine.queue and engine.queue[0][0] <= self.now) or self.now > engine.horizon:
            engine.at(self.now, self._go_on)
            engine.hub.switch()

    def block(self, reason: Any) -> None:
        """Stop until another calls `wake`. The caller then checks its condition again."""
        self.waiting_for = reason
        self.engine.hub.switch()

    def wake(self, time: int) -> None:
        """Let a blocked task go on."""
        if self.waiting_for is not None:
            self.waiting_for = None
            self.engine.at(time, self._go_on)

    def interrupt(self, error: BaseException) -> None:
        """Raise an error in a blocked task, now."""
        self.waiting_for, self.engine.running = None, self
        self._greenlet.throw(error)
        self.engine.running = None

    def answer_to(self, other: greenlet) -> None:
        """Say where control, or an exception, goes when this task ends."""
        if not self.finished:
            self._greenlet.parent = other

    def kill(self) -> None:
        if not self.finished:
            self.answer_to(getcurrent())
            # A `finally` in the learner's kernel may call a machine that is no longer there.
            with suppress(Exception):
                self._greenlet.throw()

    def _resume(self) -> None:
        self.engine.running = self
        self._greenlet.switch()
        self.engine.running = None
