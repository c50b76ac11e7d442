"""A loaded program, as the host sees it: submit commands, wait for them, stop."""

import operator
import threading
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar, overload

from komorebi_lite.card import costs, grid
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.commands import COMMAND_WORDS, Command
from komorebi_lite.card.grid import ACTORS, HOST
from komorebi_lite.card.host import stalls
from komorebi_lite.card.host.command_loop import CommandLoop, EntryPoints, Job
from komorebi_lite.card.host.one_shot import OneShot
from komorebi_lite.card.program import HANDLER_NUMBERS, WORDS, Program
from komorebi_lite.card.tensor import Memory, Tensor
from komorebi_lite.card.trace import CardTrace, Event
from komorebi_lite.engine.faults import (
    CommandTimeout,
    KernelFault,
    KernelWarning,
    KomorebiError,
    WaitTimeout,
    counted,
    folded,
)
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.sites import learner_frames, quote, sites_of, source

_T = TypeVar("_T")
_CYCLES_PER_SECOND = grid.CYCLES_PER_MICROSECOND * 1_000_000

# A greenlet can be unwound only on its own thread, and the collector may run on any.
_abandoned: dict[int, list[Machine]] = defaultdict(list)


class Status(NamedTuple):
    """What `stop` returns."""

    commands: int
    notes: list[str]


class Run:
    """Card time moves only inside `wait` and `stop`, and every timeout is in card seconds."""

    def __init__(
        self,
        memory: Memory,
        program: Program,
        entry_points: EntryPoints,
        deadline: float,
        wait: float,
    ) -> None:
        for machine in _abandoned.pop(threading.get_ident(), []):
            machine.engine.close()
        self.program = program
        self.cycles = 0
        """The host's clock since the load: card time, and what submitting and waiting cost."""
        self._deadline_cycles = float(deadline) * _CYCLES_PER_SECOND
        self._machine = Machine(
            memory, program, float(wait) * _CYCLES_PER_SECOND, self._deadline_cycles
        )
        driver: type[OneShot | CommandLoop] = OneShot if program.runs_once else CommandLoop
        self._loop = driver(self._machine, entry_points)
        self._host = Knowledge(HOST, ACTORS)
        self._jobs: dict[int, Job] = {}
        self._notes_given = 0
        memory.buffers_end = grid.L1_DATA_START + program.l1_bytes
        # No kernel refers to this object, so a run that is forgotten is found and unwound.
        self._end = weakref.finalize(self, _unload, self._machine, threading.get_ident())
        self._end.atexit = False

    def __repr__(self) -> str:
        state = "stopped" if self.stopped else f"{len(self._jobs):,} to await"
        done = counted(len(self.trace.events), "command")
        return f"<run of {self.program.name!r}: {done} done, {state}>"

    @property
    def trace(self) -> CardTrace:
        """What has happened so far. It outlives the run."""
        return self._machine.trace

    @property
    def stopped(self) -> bool:
        return not self._end.alive

    @property
    def microseconds(self) -> float:
        """The host's clock since the load."""
        return self.cycles / grid.CYCLES_PER_MICROSECOND

    def submit(
        self,
        handler: str | int,
        group: tuple[int, int] | None = None,
        args: Iterable[Any] = (),
        exclusive: bool = False,
        result: bool = False,
    ) -> int:
        """Queue a command for `group` = (first core, count), and give its handle at once."""
        __tracebackhide__ = True
        self._require_live()
        number, (first, count) = self._handler_number(handler), _checked_group(group)
        command = Command(number, first, count, _checked_words(args), len(self.trace.commands) + 1)
        return self._submit(command, range(first, first + count), exclusive, result)

    @overload
    def wait(self, handles: int, timeout: float = ...) -> Event: ...
    @overload
    def wait(self, handles: Iterable[int], timeout: float = ...) -> list[Event]: ...

    def wait(self, handles: int | Iterable[int], timeout: float = 10.0) -> Event | list[Event]:
        """Wait for one command or for a list of them, and give their events in that order."""
        __tracebackhide__ = True
        self._require_live()
        if not isinstance(handles, Iterable):
            return self.wait([handles], timeout)[0]
        jobs = list(map(self._job, handles))
        self._await(jobs, timeout)
        self._give_notes()
        return [job.event for job in jobs if job.event]

    def stop(self, timeout: float = 10.0) -> Status:
        """Let the commands finish, and end the kernels. Stopping twice is harmless."""
        __tracebackhide__ = True
        if not self.stopped:
            self._await(list(self._jobs.values()), timeout)
            self._on_card(self._end_kernels)
            # tt-metal's buffers start afresh at each launch.
            if not self.program.runs_once:
                _note_leftover_pages(self._machine)
            self._end()
            self._give_notes()
        return Status(len(self.trace.events), list(self.trace.notes))

    def abandon(self) -> None:
        """End the run now, with whatever is unfinished."""
        self._end()

    def note_host_read(self, tensor: Tensor) -> None:
        """Remember that the host has copied a tensor, which pending commands may yet write."""
        if any(job.event is None for job in self._jobs.values()):
            self._machine.read_early[tensor.address] = len(self.trace.commands)

    def _submit(
        self, command: Command, cores: Sequence[int], exclusive: bool = False, result: bool = False
    ) -> int:
        self.trace.commands.append(command)
        self.cycles += costs.HOST_SUBMIT
        job = Job(command, exclusive, result, self.cycles, self._host.known.copy(), cores)
        self._jobs[job.handle] = job
        self._loop.submit(job)
        return job.handle

    def _require_live(self) -> None:
        if self.stopped:
            error = KomorebiError("the run is stopped")
            how = "an error" if self.trace.failure else "stop(), or the end of its `with` block,"
            error.add_note(
                f"This run of {self.program.name!r} was ended by {how} before this call. "
                "`run = session.load(program)` starts a new one."
            )
            raise error

    def _handler_number(self, handler: str | int) -> int:
        if isinstance(handler, str):
            if handler not in self.program.handlers:
                raise KeyError(f"{self.program.name} has no handler {handler!r}")
            return self.program.handlers[handler]
        if (number := operator.index(handler)) and number not in HANDLER_NUMBERS:
            raise ValueError(f"handler {number}: not NOP and not in 1..KM_HANDLER_USER_MAX")
        return number

    def _job(self, handle: int) -> Job:
        if handle not in self._jobs:
            raise KeyError(f"no command {handle!r} to wait for: each handle is awaited once")
        return self._jobs[handle]

    def _await(self, jobs: Sequence[Job], timeout: float) -> None:
        __tracebackhide__ = True
        limit = self.cycles + float(timeout) * _CYCLES_PER_SECOND
        if not self._on_card(lambda: self._advance(jobs, limit)):
            self.cycles = int(limit)
            pending = [job.handle for job in jobs if job.event is None]
            error = WaitTimeout(f"{folded('command', pending)} not done after {timeout} s", pending)
            if not self._machine.engine.queue:
                error.add_note("\n" + stalls.explain(self._machine, self._loop.in_flight[0]))
            raise error
        for job in jobs:
            self._jobs.pop(job.handle, None)
            self._host.learn(job.reported.known)
        if jobs:
            done_at = max(job.event.end for job in jobs if job.event)
            self.cycles = max(self.cycles, done_at) + costs.HOST_WAIT

    def _advance(self, jobs: Sequence[Job], limit: float) -> bool:
        """Run the card until the commands are done (True) or the host's limit (False)."""
        in_flight = self._loop.in_flight
        for job in jobs:
            while job.event is None:
                due = in_flight[0].launched_at + self._deadline_cycles if in_flight else limit
                if not self._machine.engine.run(min(due, limit)):
                    if in_flight and due <= limit:
                        raise stalls.timeout(self._machine, in_flight[0])
                    return False
        return True

    def _end_kernels(self) -> None:
        machine = self._machine
        self._loop.stop()
        machine.engine.run(machine.engine.now + self._deadline_cycles)
        for task in machine.engine.tasks:
            if not task.finished:
                raise KernelFault(
                    f"Core {task.core}, {task.actor}: does not end after its loop over commands.",
                    rule="command-loop",
                    lines=[(task.actor, task.site)],
                    hardware="On a card stop() times out.",
                )

    def _on_card(self, action: Callable[[], _T]) -> _T:
        """An error inside the card ends the run, and reaches the host with the learner's frames."""
        __tracebackhide__ = True
        try:
            return action()
        except BaseException as error:
            machine, frames = self._machine, learner_frames(error.__traceback__)
            cpu = machine.engine.running
            if isinstance(cpu, Cpu) and not isinstance(error, KernelFault):
                error.add_note(_whereabouts(error, cpu))
            stalls.record_stuck(machine)
            self.trace.failure = "\n".join(getattr(error, "__notes__", [str(error)])).strip()
            if isinstance(error, KomorebiError):
                error.trace = self.trace
                for note in self.trace.notes[self._notes_given :]:
                    error.add_note(f"Before that: {note}")
            if isinstance(error, CommandTimeout):
                machine.timed_waits.stop()
            self._end()
            error.__traceback__ = frames
            raise
        finally:
            self.trace.printout.show()

    def _give_notes(self) -> None:
        fresh, self._notes_given = self.trace.notes[self._notes_given :], len(self.trace.notes)
        for note in fresh:
            warnings.warn_explicit(note, KernelWarning, self.program.name, 0)


def _whereabouts(error: BaseException, cpu: Cpu) -> str:
    """The note for one of Python's own exceptions in a kernel."""
    site = [cpu.site, *sites_of(error.__traceback__)][-1]
    verb = "Interrupted" if isinstance(error, KeyboardInterrupt) else "Raised"
    note = f"{verb} in the {cpu.actor} kernel of core {cpu.core}, {quote(site)}"
    if (
        cpu.command
        and site
        and isinstance(error, ValueError | IndexError)
        and ".args" in source(site)
    ):
        words = cpu.command.args
        note += f"\nThe host gave this command {counted(len(words), 'word')}: {words}."
    return note


def _unload(machine: Machine, thread: int) -> None:
    machine.memory.buffers_end = None
    if threading.get_ident() == thread:
        machine.engine.close()
    else:
        _abandoned[thread].append(machine)


def _note_leftover_pages(machine: Machine) -> None:
    by_buffer: dict[int, dict[int, CircularBuffer]] = defaultdict(dict)
    for number, core in machine.cores.items():
        for index, ring in core.buffers.items():
            by_buffer[index][number] = ring
    for rings in by_buffer.values():
        if left := [number for number, ring in rings.items() if ring.full_pages]:
            first = rings[left[0]]
            machine.note(
                f"The run stopped with {counted(first.full_pages, 'page')} left in "
                f"{first.label} on {folded('core', left)}: pushed and "
                "never popped. Another command would have taken that data for its own."
                + (f"\nLast waited on at {quote(first.wait_site)}" if first.waits else "")
            )


def _checked_group(group: tuple[int, int] | None) -> tuple[int, int]:
    if group is None:
        return 0, grid.CORES
    if not isinstance(group, Sequence) or len(group) != 2:
        raise ValueError(f"group {group!r}: a group is (first core, count)")
    first, count = map(operator.index, group)
    if first < 0 or count < 1 or first + count > grid.CORES:
        error = ValueError(f"group {(first, count)} is not inside {grid.CORES} cores")
        error.add_note(
            f"A group is (first core, count), and this count is {count}. One core is ({first}, 1)."
            if count < 1
            else f"A group is (first core, count), so this is cores {first} to {first + count - 1}."
        )
        raise error
    return first, count


def _checked_words(args: Iterable[Any]) -> tuple[int, ...]:
    if not isinstance(args, Iterable):
        raise ValueError(f"args is a list of words, as in args=[{args}]")
    args = list(args)
    if len(args) > COMMAND_WORDS:
        raise ValueError(f"{len(args)} arguments; a command has {COMMAND_WORDS}")
    if any(isinstance(word, Tensor) for word in args):
        raise ValueError("arguments are 32-bit unsigned words: pass tensor.address, not the tensor")
    if not all(-1 < word < WORDS.stop for word in args):
        raise ValueError("arguments are 32-bit unsigned words")
    return tuple(map(int, args))
