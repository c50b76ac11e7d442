"""Commands on their way from the host to the cores, and reports on their way back."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from komorebi_lite.card import costs
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import ACTORS, HOST, Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.trace import Event
from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.ordering import Knowledge, Stamp

COMMAND_WORDS = 10


class Command:
    """What every kernel of a group is told: a handler's number and up to ten words."""

    a0: int
    a1: int
    a2: int
    a3: int
    a4: int
    a5: int
    a6: int
    a7: int
    a8: int
    a9: int

    def __init__(
        self, handler: int, first: int, count: int, args: tuple[int, ...], sequence: int
    ) -> None:
        self.handler = handler
        self.first = first
        self.count = count
        self.args = args
        self.sequence = sequence
        padded = args + (0,) * (COMMAND_WORDS - len(args))
        vars(self).update({f"a{index}": word for index, word in enumerate(padded)})

    def __repr__(self) -> str:
        group = (self.first, self.count)
        return f"<command: handler {self.handler}, group {group}, args {self.args}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> None:
            raise AttributeError(
                f"a command has no {name!r}: it has handler, first, count, args, and a0 to a9"
            )


@dataclass(eq=False)
class Job:
    """A command's progress."""

    command: Command
    exclusive: bool
    wants_result: bool
    submitted_at: int
    stamp: Stamp
    """What is ordered before the command."""
    slot: int = 0
    launched_at: int = 0
    results: dict[int, int] = field(default_factory=dict)
    """The word that each core's writer set."""
    bodies_left: dict[int, int] = field(default_factory=dict)
    """For each core that has not reported, how many of its kernels are not yet through."""
    bodies_done: dict[int, list[tuple[int, Stamp]]] = field(default_factory=dict)
    reported: Knowledge = field(default_factory=lambda: Knowledge(HOST, ACTORS))
    last_report_at: int = 0
    event: Event | None = None

    @property
    def handle(self) -> int:
        return self.command.sequence

    @property
    def cores(self) -> range:
        return range(self.command.first, self.command.first + self.command.count)

    def overlaps(self, other: "Job") -> bool:
        return self.cores.start < other.cores.stop and other.cores.start < self.cores.stop


class Dispatcher:
    """Launches commands in order, at most `depth` at a time."""

    def __init__(
        self, machine: Machine, start_kernels: Callable[[Core, "Dispatcher"], None]
    ) -> None:
        self.machine = machine
        self.queued: deque[Job] = deque()
        self.in_flight: list[Job] = []
        self._start_kernels = start_kernels
        self._awaited = Knowledge(HOST, ACTORS)
        self._finished_on: dict[int, Knowledge] = {}

    def submit(self, job: Job) -> None:
        self.queued.append(job)
        self.machine.engine.at(job.submitted_at, self._launch_ready)

    def report(self, job: Job, writer: Cpu) -> None:
        """A core's three kernels are through with a command."""
        del job.bodies_left[writer.core]
        job.reported.learn(writer.knowledge.publish())
        job.last_report_at = max(job.last_report_at, writer.now)
        if not job.bodies_left:
            end = job.last_report_at + costs.COMMAND_REPORT
            if len(job.cores) > 1:
                end += costs.GROUP_GATHER + costs.GROUP_GATHER_PER_CORE * len(job.cores)
            self.machine.engine.at(end, lambda: self._finish(job, end))

    def _launch_ready(self) -> None:
        engine = self.machine.engine
        while self.queued and len(self.in_flight) < self.machine.program.depth:
            job = self.queued[0]
            blocked = job.exclusive and any(job.overlaps(other) for other in self.in_flight)
            if blocked or job.submitted_at > engine.now:
                return
            self._launch(self.queued.popleft())
            engine.pause()

    def _launch(self, job: Job) -> None:
        taken = {other.slot for other in self.in_flight}
        job.slot = next(slot for slot in range(len(taken) + 1) if slot not in taken)
        job.launched_at = self.machine.engine.now
        self.in_flight.append(job)
        if job.exclusive:
            for number in self._finished_on.keys() & set(job.cores):
                self._awaited.learn(self._finished_on[number].known)
        self._awaited.learn(job.stamp)
        job.stamp = self._awaited.known.copy()
        for number in job.cores:
            core = self.machine.core(number)
            if not core.cpus:
                self._start_kernels(core, self)
            job.bodies_left[number] = len(core.cpus)
            for cpu in core.cpus.values():
                cpu.inbox.append(job)
                if cpu.waiting_for and cpu.waiting_for.call == "next":
                    cpu.wake(job.launched_at + costs.COMMAND_DELIVERY)

    def _finish(self, job: Job, end: int) -> None:
        trace = self.machine.trace
        result = job.results.get(job.command.first, 0) if job.wants_result else None
        if job.wants_result and job.results and job.command.first not in job.results:
            self.machine.note(
                f"A result was set on {folded('core', job.results)}, but the host gets only the "
                f"word of the group's first core, {job.command.first}, which set none: it reads 0."
            )
        group = (job.command.first, job.command.count)
        job.event = Event(job.handle, result, group, job.launched_at, end, trace)
        trace.events.append(job.event)
        self.in_flight.remove(job)
        for number in job.cores:
            if number not in self._finished_on:
                self._finished_on[number] = Knowledge(HOST, ACTORS)
            self._finished_on[number].learn(job.reported.known)
        if self.machine.program.depth == 1:
            self._awaited.learn(job.reported.known)
        self.machine.engine.pause()
        self._launch_ready()
