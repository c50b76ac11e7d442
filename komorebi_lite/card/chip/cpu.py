"""A kernel's CPU: a task that knows what is ordered before it and what it has in flight."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

from komorebi_lite.card import costs
from komorebi_lite.card.commands import Command
from komorebi_lite.card.grid import ACTORS, ROLES
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import Site, caller


class Wait(NamedTuple):
    """Why a CPU is blocked."""

    call: str
    subject: Any = None
    amount: int = 0


def to_a_number(value: Any) -> str:
    """How to get a whole number, for the values that are often given in place of one."""
    if isinstance(value, float):
        return "Divide with //, not /."
    if callable(value):
        return "That is a function. Call it, with parentheses, to get its value."
    if hasattr(value, "__getitem__") and not isinstance(value, str):
        return "That is a sequence of numbers. Take one of them, as in `[0]`."
    return "Is a `return` missing in the function that gave it?" if value is None else ""


class TimedWait(NamedTuple):
    where: str
    """Komorebi's word for it, in a timeout's text."""
    expires: float


class GaveUp(NamedTuple):
    reason: str
    """`limit`, `stop`, `bad_item` or `bad_broadcast`."""
    where: str
    why: str
    wait: Wait
    site: Site | None


class Cpu(Task):
    """One of a core's three kernels."""

    def __init__(self, engine: Engine, core: int, role: str, body: Callable[[], object]) -> None:
        super().__init__(engine, core, role, body)
        self.knowledge = Knowledge(core * len(ROLES) + ROLES.index(role), ACTORS)
        self.locate: Callable[[], Site | None] = caller
        """Finds the line of the present call. A kernel in another language brings its own."""
        self.command: Command | None = None
        """The command whose body is running."""
        self.polled: dict[int, int] = {}
        """Semaphore words read by pointer since the last fence, as the CPU's cache holds them."""
        self.in_flight = 0
        """How many accesses of its transfers no barrier has yet completed."""
        self.also_awaits: list[Any] = []
        """Other buffers, any of which can end its present wait."""
        self.timed_wait: TimedWait | None = None
        self.gave_up: GaveUp | None = None

    def give_up(self, reason: str, where: str, why: str = "", wait: Wait | None = None) -> None:
        """From now on it finishes no command. Its first reason is the one that counts."""
        self.gave_up = self.gave_up or GaveUp(reason, where, why, wait or Wait(where), self.site)

    def halt(self) -> NoReturn:
        """Stay for good at the call in which it gave up."""
        assert self.gave_up
        self.site = self.gave_up.site
        while True:
            self.block(self.gave_up.wait)

    def buffer_call(self, call: str, index: int, pages: int, ready_at: int | None) -> int:
        """Pay for one of the four buffer calls, and give the time at which it takes effect.

        The two that wait give the time from which their pages were ready. They are fences too.
        """
        if ready_at is not None:
            self.polled.clear()
            if ready_at > self.now:
                self.wait_until(ready_at, call, index)
        self.work(costs.BUFFER_CALL, call, index, pages)
        return self.now

    def name_for(self, other: "Cpu") -> str:
        """This kernel's name in a message about another's."""
        return self.actor if other.core == self.core else f"core {self.core}'s {self.actor}"

    def fault(
        self,
        rule: str,
        what: str,
        hardware: str = "",
        advice: str = "",
        also: Iterable[tuple[str, Site | None]] = (),
    ) -> KernelFault:
        """The error for a rule that the present call breaks."""
        return KernelFault(
            f"Core {self.core}, {self.actor}: {what}",
            rule=rule,
            lines=[(self.actor, self.site), *((label, site) for label, site in also if site)],
            hardware=hardware and f"On a card {hardware}",
            advice=advice,
        )

    def whole(self, value: Any, what: str) -> int:
        """A call's argument as an int, refusing what a C++ `uint32_t` could not hold."""
        if type(value) is not int:
            try:
                value = operator.index(value)
            except TypeError:
                raise self.fault(
                    "argument",
                    f"{what} must be a whole number, not {value!r}.",
                    advice=to_a_number(value),
                ) from None
        if value < 0:
            raise self.fault(
                "argument",
                f"{what} is {value}, below zero.",
                "it would wrap round to a number near four billion.",
            )
        return value
