"""Running a kernel once for each work-item."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.engine.faults import (
    KernelFault,
    KomorebiError,
    ProgramError,
    Unsupported,
    counted,
)
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import Site, caller, learner_frames, quote, source
from komorebi_lite.engine.trace import Trace
from komorebi_lite.workgroups.items import Item, NdItem
from komorebi_lite.workgroups.memory import Accessor
from komorebi_lite.workgroups.shapes import MOST_LOCAL_BYTES, Index, LocalAccessor, NdRange, Range
from komorebi_lite.workgroups.turns import Turns

TRACED_STEPS = 10_000
"""Accesses and barriers kept as spans, for pictures. Counts and checks cover all the rest too."""


@dataclass(frozen=True, repr=False)
class Launch:
    """What a finished launch did."""

    shape: Range
    trace: Trace
    reads: Mapping[str, NDArray[np.int64]]
    """By array, how often each element was read. Local arrays are summed over the groups."""
    writes: Mapping[str, NDArray[np.int64]]
    faults: Mapping[str, KernelFault]
    """The first fault of each kind, if `stop_at_fault` was off."""

    @property
    def global_reads(self) -> int:
        return self.trace.count("global_reads")

    @property
    def global_writes(self) -> int:
        return self.trace.count("global_writes")

    @property
    def local_reads(self) -> int:
        return self.trace.count("local_reads")

    @property
    def local_writes(self) -> int:
        return self.trace.count("local_writes")

    def __repr__(self) -> str:
        return (
            f"global memory: {counted(self.global_reads, 'read')}, "
            f"{counted(self.global_writes, 'write')}; local memory: "
            f"{counted(self.local_reads, 'read')}, {counted(self.local_writes, 'write')}"
        )


def parallel_for(
    shape: Range, kernel: Callable[..., object], /, *, stop_at_fault: bool = True, **arguments: Any
) -> Launch:
    """Run `kernel(item, **arguments)` for every work-item.

    A NumPy array arrives as global memory, and is updated once the launch has finished. A
    `local_accessor` arrives as the group's local memory, and anything else as it is. With
    `stop_at_fault` off, stray and unwritten reads give NaN, and stray writes are lost.
    """
    if not isinstance(shape, Range):
        raise ProgramError(f"parallel_for takes a range or an nd_range first, not {shape!r}.")
    trace = Trace(TRACED_STEPS)
    turns = Turns(trace, stop_at_fault)
    arrays = {name: v for name, v in arguments.items() if isinstance(v, np.ndarray)}
    requests = {name: v for name, v in arguments.items() if isinstance(v, LocalAccessor)}
    _check_local_memory(shape, requests)
    shapes = {name: each.shape for name, each in (arrays | requests).items()}
    reads, writes = ({n: np.zeros(s, np.int64) for n, s in shapes.items()} for _ in range(2))

    shared = {name: Accessor(name, array, turns, local=False) for name, array in arrays.items()}
    blanks = {name: np.empty(each.shape, each.dtype) for name, each in requests.items()}
    for number, group in enumerate(_ids(shape.groups)):
        own = {name: Accessor(name, blank, turns, local=True) for name, blank in blanks.items()}
        _Group(shape, group, number, turns).run(partial(kernel, **arguments | shared | own))
        for name, accessor in own.items():
            accessor.tally(reads[name], writes[name])
    for name, accessor in shared.items():
        accessor.tally(reads[name], writes[name])

    for one, other in itertools.permutations(arrays, 2):
        if writes[one].any() and np.shares_memory(arrays[one], arrays[other]):
            raise Unsupported(f"{one} is written, and overlaps {other}. Pass the array only once.")
    for accessor in shared.values():
        accessor.copy_back()
    for name in shapes:
        space = "global" if name in arrays else "local"
        trace.counters[f"{space}_reads", 0, name] = int(reads[name].sum())
        trace.counters[f"{space}_writes", 0, name] = int(writes[name].sum())
    return Launch(shape, trace, reads, writes, turns.faults)


def item_name(global_id: Index) -> str:
    """What messages and the trace call a work-item."""
    return f"item {_spelt(global_id)}"


def _spelt(index: Index) -> str:
    return str(index if len(index) > 1 else index[0])


def _ids(sizes: Index) -> Iterator[Index]:
    return itertools.product(*map(range, sizes))


def _check_local_memory(shape: Range, requests: Mapping[str, LocalAccessor]) -> None:
    if requests and not isinstance(shape, NdRange):
        raise ProgramError(
            f"{next(iter(requests))} is local memory, and a range launch has no groups to own it. "
            "Launch with nd_range(global_size, local_size).\nSYCL throws errc::kernel_argument."
        )
    if (size := sum(each.nbytes for each in requests.values())) > MOST_LOCAL_BYTES:
        raise ProgramError(f"A group has {MOST_LOCAL_BYTES:,} bytes of local memory, not {size:,}.")


class _Group:
    """One work-group, whose items are tasks of an engine of its own."""

    def __init__(self, shape: Range, group: Index, number: int, turns: Turns) -> None:
        self.shape = shape
        self.group = group
        self.number = number
        self.turns = turns
        self.engine = Engine(turns.trace)

    def run(self, kernel: Callable[[Any], object]) -> None:
        for local_id in _ids(self.shape.local_size):
            member = NdItem(self.shape, self.group, local_id, self._barrier)
            global_id = tuple(map(member.get_global_id, range(len(local_id))))
            item = member if isinstance(self.shape, NdRange) else Item(self.shape, global_id)
            Task(self.engine, self.number, item_name(global_id), partial(self._start, kernel, item))
        self.turns.begin_group()
        try:
            while self._phase():
                self.turns.begin_phase()
        except KomorebiError as error:
            error.trace = self.turns.trace
            raise
        except Exception as error:
            self.turns.end_phase()
            error.add_note(f"It happened in {self.turns.task.actor}.")
            raise error.with_traceback(learner_frames(error.__traceback__)) from error.__cause__
        finally:
            self.engine.close()

    def _start(self, kernel: Callable[[Any], object], item: Item | NdItem) -> None:
        assert self.engine.running
        self.turns.begin_turn(self.engine.running)
        kernel(item)

    def _barrier(self) -> None:
        task = self.turns.task
        task.site = caller()
        task.block("barrier")
        self.turns.begin_turn(task)

    def _phase(self) -> bool:
        """Run every item up to its next barrier. False if all have returned instead."""
        self.engine.run()
        tasks = self.engine.tasks
        waiting = [task for task in tasks if not task.finished]
        if waiting and (len(waiting) < len(tasks) or len({task.site for task in waiting}) > 1):
            self.turns.report(self._divergence(), None)
        self.turns.end_phase()
        release = max(task.now for task in tasks)
        for task in waiting:
            if self.turns.tracing:
                task.wait_until(release, "barrier")
                task.work(1, "barrier")
            task.wake(release)
        self.turns.trace.counters["barriers", self.number, None] += bool(waiting)
        return bool(waiting)

    def _divergence(self) -> KernelFault:
        places: dict[Site | None, list[str]] = defaultdict(list)
        for task in self.engine.tasks:
            places[None if task.finished else task.site].append(task.actor)
        total = len(self.engine.tasks)
        return KernelFault(
            f"The items of group {_spelt(self.group)} do not all reach the same barrier.",
            rule="divergent-barrier",
            lines=[
                (f"{len(names)} of {total} {'wait' if at else 'returned'}, first {names[0]}", at)
                for at, names in places.items()
            ],
            hardware="Some GPUs hang here, and others carry on without the missing items.",
            advice=_advice_on_divergence(places),
        )


def _advice_on_divergence(places: Collection[Site | None]) -> str:
    rule = "Every item must reach every barrier, even one that has nothing to do."
    if None not in places:
        return f"{rule} These wait at different lines, so take the barrier out of the branches."
    for file, line in filter(None, places):
        above = [(file, it) for it in range(line - 1, 0, -1)]
        for site in itertools.takewhile(lambda it: not source(it).startswith("def "), above):
            if re.search(r"(^|: )(return|continue|break)\b", source(site)):
                return (
                    f"{rule} So no item may leave before one. Remove this, and put only the "
                    f"accesses that such an item must not make under an `if`:\n  {quote(site)}"
                )
    return (
        f"{rule} So a barrier may not be under an `if` that only some items pass, and a loop "
        "that holds one must make the same number of turns in every item."
    )
