"""A vector core: it runs the kernel, and has a buffer (UB) and three pipes of its own."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from komorebi_lite.cube.cube_core import CubeCore
from komorebi_lite.cube.hardware import CAPACITY
from komorebi_lite.cube.matmul import Matmul
from komorebi_lite.cube.memory import Actor, Storage, Tensor, expect_in, fault, read, write
from komorebi_lite.cube.parts import ACTORS, Parts
from komorebi_lite.cube.sharing import Meeting
from komorebi_lite.cube.tiling import Tiling
from komorebi_lite.engine.faults import KernelFault, ProgramError
from komorebi_lite.engine.ordering import Stamp
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import caller


class VectorCore:
    """A kernel's first argument. A copy or a sum is only queued: flags order one after another."""

    def __init__(
        self,
        engine: Engine,
        index: int,
        count: int,
        cube: CubeCore,
        meeting: Meeting,
        kernel: Callable[["VectorCore"], object],
    ) -> None:
        self.index = index
        self.count = count
        self._parts = Parts(engine, index, cube, meeting, lambda: self._run(kernel))
        self._counters = engine.trace.counters
        self._matmul: Matmul | None = None
        self._flags: dict[str, deque[tuple[int, Stamp]]] = defaultdict(deque)

    def matmul(self, tiling: Tiling, share: str | None = None, template: str = "norm") -> Matmul:
        """A Matmul object. `share` is "a", "b" or "ab" for IBShare; `template` may be "mdl"."""
        self._expect_ended("before making another")
        share = str(share or "").lower()
        if share and self.count != 2:
            raise ProgramError("Sharing takes two vector cores, and this launch has one.")
        kinds = self._parts.meeting.kinds
        kinds.add(share)
        if "ab" in kinds and len(kinds) > 1:
            raise ProgramError("If one Matmul of a launch shares both A and B, all of them must.")
        self._matmul = Matmul(self._parts, tiling, share, template)
        # Lets the other vector core claim its room too, before either has begun.
        self._parts.task.sync()
        return self._matmul

    def alloc_tensor(self, name: str, shape: tuple[int, int], dtype: DTypeLike = "f4") -> Tensor:
        """Room in UB, for the rest of the kernel."""
        rows, columns = shape
        self._counters["ub_bytes", self.index, None] += rows * columns * np.dtype(dtype).itemsize
        if (used := self._counters["ub_bytes", self.index, None]) > CAPACITY["UB"]:
            raise fault(
                f"UB holds {CAPACITY['UB']:,} bytes, and with {name} it would need {used:,}.",
                "capacity",
                advice="Work on a part at a time, and reuse the tensors.",
            )
        return Tensor(Storage(name, "UB", np.zeros(shape, dtype), np.zeros(shape, bool)))

    def data_copy(self, target: Tensor, source: Tensor) -> None:
        """Queue a copy: from GM to UB on pipe MTE2, or from UB to GM on MTE3."""
        inward = isinstance(source, Tensor) and source.space == "GM"
        expect_in("GM" if inward else "UB", source, "The source of this copy")
        expect_in("UB" if inward else "GM", target, "The target of this copy")
        name = source.name if inward else target.name
        self._queue("MTE2" if inward else "MTE3", name, np.asarray, target, source)

    def add(self, target: Tensor, left: Tensor, right: Tensor) -> None:
        """Queue `target = left + right` on the vector pipe, V. All three lie in UB."""
        for tensor in (target, left, right):
            expect_in("UB", tensor, "Each operand of add")
        self._queue("V", target.name, np.add, target, left, right)

    def set_flag(self, event: str) -> None:
        """For an event such as "MTE2_V": have the first pipe signal once its queue is done."""
        source, _ = self._ends(event)
        stamp = self._issue_to(source).knowledge.publish()
        self._flags[event].append((max(self._clock(source).now, self._parts.task.now), stamp))

    def wait_flag(self, event: str) -> None:
        """Hold the event's second pipe until that signal. Pipe S is the kernel itself."""
        _, target = self._ends(event)
        if not self._flags[event]:
            raise fault(f'No set_flag("{event}") answers this wait.', "flag", "A chip would hang.")
        self._counters["flags", self.index, event] += 1
        time, stamp = self._flags[event].popleft()
        self._parts.actors[target].knowledge.learn(stamp)
        clock = self._clock(target)
        clock.site, clock.now = caller(), max(clock.now, self._parts.task.now)
        clock.wait_until(time, "wait_flag", event)

    def _queue(
        self, pipe: str, name: str, operation: Callable[..., Any], target: Tensor, *sources: Tensor
    ) -> None:
        for source in sources:
            if (source.shape, source.dtype) != (target.shape, target.dtype):
                raise fault(
                    f"{source} is {source.shape} of {source.dtype}, but {target} is "
                    f"{target.shape} of {target.dtype}.",
                    "operand",
                )
        actor = self._issue_to(pipe)
        write(target, operation(*(read(source, actor) for source in sources)), actor)
        route, now = f"{sources[0].space} to {target.space}", self._parts.task.now
        self._parts.pipes[pipe].move(route, target.nbytes, now, name, self.index)

    def _issue_to(self, pipe: str) -> Actor:
        actors = self._parts.actors
        actors[pipe].knowledge.learn(actors["S"].knowledge.publish())
        return actors[pipe]

    def _clock(self, pipe: str) -> Task:
        return self._parts.task if pipe == "S" else self._parts.pipes[pipe].clock

    def _ends(self, event: str) -> tuple[str, str]:
        source, _, target = str(event).partition("_")
        if source == target or not {source, target} <= set(ACTORS):
            raise fault(f'An event joins two of {ACTORS}, as in "MTE2_V": not {event!r}.', "flag")
        return source, target

    def _run(self, kernel: Callable[["VectorCore"], object]) -> None:
        kernel(self)
        self._expect_ended("before the kernel returns")

    def _expect_ended(self, when: str) -> None:
        if self._matmul and not self._matmul.ended:
            raise KernelFault(
                f"Vector core {self.index} must call end() on its Matmul {when}.",
                rule="order",
                lines=[("made at", self._matmul.site)],
            )
