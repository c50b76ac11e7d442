"""IBShare: what two vector cores must agree on to use one copy of an operand."""

from typing import NamedTuple

from komorebi_lite.engine.faults import KernelFault, counted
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

    @property
    def is_waiting_idly(self) -> bool:
        """Whether a dummy call is waiting for its partner."""
        return self._waiting is not None and not self._waiting[1].terms and "ab" not in self.kinds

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


def unmatched(task: Task, meeting: Meeting) -> KernelFault:
    """The fault of a vector core whose partner never came."""
    count = task.engine.trace.count
    products = [count("products", core) for core in (0, 1)]
    waiter = int(task.actor[-1])
    products[waiter] += not meeting.is_waiting_idly
    told = "; ".join(
        f"vector core {core} has asked for {counted(products[core], 'product')} and made "
        f"{counted(count('dummy calls', core), 'dummy call')}"
        for core in (0, 1)
    )
    advice = (
        f"This request has no partner. Vector core {1 - waiter} must call iterate_all(fake=True), "
        "once for each product that it lacks."
    )
    if "" in meeting.kinds:
        advice = "One Matmul was made without `share`. Both vector cores must give the same flag."
    elif meeting.is_waiting_idly:
        advice = (
            "This dummy call is one too many. Only the core with fewer products makes one, and "
            "with equal numbers neither does."
        )
    return KernelFault(
        f"{task.actor.capitalize()} waits for ever for {task.waiting_for}.",
        rule="share-unmatched",
        lines=[("waiting at", task.site)],
        hardware="With a shared operand both vector cores must ask for equally many products.",
        advice=f"So far {told}. {advice}",
    )
