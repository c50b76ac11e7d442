"""IBShare: what two vector cores must agree on to use one copy of an operand."""

from typing import NamedTuple

from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Knowledge, Stamp
from komorebi_lite.engine.scheduler import Task
from komorebi_lite.engine.sites import Site


class Request(NamedTuple):
    """One vector core's side of a shared product."""

    actor: str
    site: Site | None
    terms: dict[str, str]
    """What must be the same on both sides, by its name. A dummy call has nothing."""


class Meeting:
    """Shared products go in pairs: each vector core's nth waits for the other's."""

    def __init__(self) -> None:
        self._waiting: tuple[Task, Request] | None = None
        self._stamps: dict[int, Stamp] = {}
        self.kinds: set[str] = set()
        """The share flags of the launch's Matmul objects so far."""

    def join(self, task: Task, knowledge: Knowledge) -> None:
        """Meet, and learn all that the other vector core's program has done."""
        self._stamps[knowledge.index] = knowledge.publish()
        self.meet(task, {})
        for stamp in self._stamps.values():
            knowledge.learn(stamp)

    def meet(self, task: Task, terms: dict[str, str]) -> None:
        task.sync()
        request = Request(task.actor, task.site, terms)
        if self._waiting is None:
            self._waiting = task, request
            task.block("the other vector core")
            task.wait_until(task.engine.now, "the other vector core")
            return
        (first, theirs), self._waiting = self._waiting, None
        for name, value in terms.items():
            if theirs.terms.get(name, value) != value:
                raise KernelFault(
                    f"To share, both vector cores must give the same {name}.",
                    rule="share-mismatch",
                    lines=[(f"{r.actor} gave {r.terms[name]}", r.site) for r in (theirs, request)],
                    hardware="The shared copy is known by its address in GM, not by its numbers.",
                    advice="Share only what both cores use whole.",
                )
        first.wake(task.now)
        task.sync()


def unmatched(task: Task) -> KernelFault:
    """The fault of a vector core whose partner never came."""
    return KernelFault(
        f"{task.actor.capitalize()} waits for ever for {task.waiting_for}.",
        rule="share-unmatched",
        lines=[("waiting at", task.site)],
        hardware="With a shared operand both vector cores must ask for equally many products.",
        advice="Have a core with nothing to do call iterate_all(fake=True).",
    )
