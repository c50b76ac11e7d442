"""Komorebi's launch: kernels stay loaded, take commands from the host, and report each as done."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from komorebi_lite.card import costs
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.commands import Command
from komorebi_lite.card.grid import ACTORS, HOST, ROLES
from komorebi_lite.card.program import CoreProgram
from komorebi_lite.card.roles.movers import Writer
from komorebi_lite.card.roles.running import KernelFunction, start_kernel
from komorebi_lite.card.trace import CardTrace, Event
from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.ordering import Knowledge, Stamp

EntryPoints = Callable[[CoreProgram], Mapping[str, KernelFunction]]
"""From what a core runs to its kernels as functions, by role."""


@dataclass(eq=False)
class Job:
    """A command's progress."""

    command: Command
    exclusive: bool
    wants_result: bool
    submitted_at: int
    stamp: Stamp
    """What is ordered before the command."""
    cores: Sequence[int]
    """In rising order."""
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

    def overlaps(self, other: "Job") -> bool:
        return self.cores[0] <= other.cores[-1] and other.cores[0] <= self.cores[-1]

    @property
    def end(self) -> int:
        """When the host has the report, once every core has made its own."""
        gather = costs.GROUP_GATHER + costs.GROUP_GATHER_PER_CORE * len(self.cores)
        return self.last_report_at + costs.COMMAND_REPORT + gather * (len(self.cores) > 1)

    def conclude(self, trace: CardTrace, result: int | None) -> None:
        group = (self.command.first, self.command.count)
        self.event = Event(self.handle, result, group, self.launched_at, self.end, trace)
        trace.events.append(self.event)


class CommandLoop:
    """Launches commands in order, at most `depth` at a time. It is its kernels' `Launch`."""

    def __init__(self, machine: Machine, entry_points: EntryPoints) -> None:
        self.machine = machine
        self.queued: deque[Job] = deque()
        self.in_flight: list[Job] = []
        self._entry_points = entry_points
        self._inboxes: dict[Cpu, deque[Job]] = defaultdict(deque)
        """Each CPU's commands, with the one that it is working on first."""
        self._is_stopping = False
        self._awaited = Knowledge(HOST, ACTORS)
        self._finished_on: dict[int, Knowledge] = {}

    def submit(self, job: Job) -> None:
        self.queued.append(job)
        self.machine.engine.at(job.submitted_at, self._launch_ready)

    def stop(self) -> None:
        """Let each kernel's loop end."""
        self._is_stopping = True
        for cpu in self._inboxes:
            if cpu.waiting_for and cpu.waiting_for.call == "next":
                cpu.wake(cpu.now)

    def commands(self, cpu: Cpu, finish: Callable[[], None]) -> Iterator[Command]:
        site, inbox = cpu.site, self._inboxes[cpu]
        if cpu.command is not None:
            raise cpu.fault(
                "command-loop",
                "asks for commands again before it has finished the one that it has.",
                advice="A kernel has one `for command in core.commands():` loop, and no `break`.",
            )
        while True:
            while not inbox:
                if self._is_stopping:
                    return
                cpu.block(Wait("next"))
            job = inbox[0]
            cpu.command = job.command
            cpu.knowledge.learn(job.stamp)
            cpu.polled.clear()
            cpu.wait_until(job.launched_at + costs.COMMAND_DELIVERY, "next")
            cpu.work(costs.COMMAND_FETCH, "command", None, job.handle)
            yield job.command
            if cpu.gave_up:
                cpu.halt()
            cpu.site = site
            finish()
            cpu.sync()
            self._gather(job, cpu) if cpu.actor == "writer" else self._tell_writer(job, cpu)
            inbox.popleft()
            cpu.command = None

    def set_result(self, cpu: Cpu, word: int) -> None:
        if cpu.command is None:
            raise cpu.fault(
                "result",
                "sets a result outside the loop over commands.",
                advice="Call core.result inside `for command in core.commands():`.",
            )
        self._inboxes[cpu][0].results[cpu.core] = word

    def _start_kernels(self, core: Core) -> None:
        # The writer reports for the core, so one that is left out still has that much to do.
        functions = {"writer": _report_only, **self._entry_points(core.program)}
        for role in ROLES:
            if role in functions:
                start_kernel(functions[role], role, core, self.machine, self)

    def _tell_writer(self, job: Job, cpu: Cpu) -> None:
        job.bodies_left[cpu.core] -= 1
        job.bodies_done.setdefault(cpu.core, []).append((cpu.now, cpu.knowledge.publish()))
        writer = self.machine.cores[cpu.core].cpus["writer"]
        if writer.waiting_for and writer.waiting_for.call == "cdone":
            writer.wake(cpu.now)

    def _gather(self, job: Job, writer: Cpu) -> None:
        while job.bodies_left[writer.core] > 1:
            writer.block(Wait("cdone"))
        for time, stamp in job.bodies_done.pop(writer.core, ()):
            writer.knowledge.learn(stamp)
            writer.wait_until(time, "cdone")
        self._report(job, writer)

    def _report(self, job: Job, writer: Cpu) -> None:
        """A core's three kernels are through with a command."""
        del job.bodies_left[writer.core]
        job.reported.learn(writer.knowledge.publish())
        job.last_report_at = max(job.last_report_at, writer.now)
        if not job.bodies_left:
            self.machine.engine.at(job.end, lambda: self._finish(job))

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
                self._start_kernels(core)
            job.bodies_left[number] = len(core.cpus)
            for cpu in core.cpus.values():
                self._inboxes[cpu].append(job)
                if cpu.waiting_for and cpu.waiting_for.call == "next":
                    cpu.wake(job.launched_at + costs.COMMAND_DELIVERY)

    def _finish(self, job: Job) -> None:
        trace = self.machine.trace
        result = job.results.get(job.command.first, 0) if job.wants_result else None
        if job.wants_result and job.results and job.command.first not in job.results:
            self.machine.note(
                f"A result was set on {folded('core', job.results)}, but the host gets only the "
                f"word of the group's first core, {job.command.first}, which set none: it reads 0."
            )
        if job.wants_result and job.command.first not in job.results:
            trace.unanswered.add(job.handle)
        job.conclude(trace, result)
        self.in_flight.remove(job)
        for number in job.cores:
            if number not in self._finished_on:
                self._finished_on[number] = Knowledge(HOST, ACTORS)
            self._finished_on[number].learn(job.reported.known)
        if self.machine.program.depth == 1:
            self._awaited.learn(job.reported.known)
        self.machine.engine.pause()
        self._launch_ready()


def _report_only(core: Writer) -> None:
    for _ in core.commands():
        pass
