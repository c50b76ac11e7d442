"""A kernel's CPU: a task that knows what is ordered before it and what it has in flight."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

from komorebi_lite.card.commands import Command
from komorebi_lite.card.grid import ACTORS, ROLES
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import Locator, Site

Given = Any
"""An argument as the kernel gave it, which may be anything until it has been checked."""

_OF_ADDRESSES = ("alignment", "not-reserved", "not-waited", "overrun", "race", "straddle")
_WRONG_POINTER = (
    "This kernel fills that buffer, so its page is at get_write_ptr. It called get_read_ptr, which "
    "is for the consumer: for a producer it stays at page 0."
)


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

    def __init__(
        self, engine: Engine, core: int, role: str, body: Callable[[], object], locator: Locator
    ) -> None:
        super().__init__(engine, core, role, body)
        self.knowledge = Knowledge(core * len(ROLES) + ROLES.index(role), ACTORS, len(ROLES))
        self._locator = locator
        self.line_in_cpp: Callable[[], Site | None] | None = None
        """Finds the line of the present call, while the kernel is not one in Python."""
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
        self.wrong_pointer: Site | None = None
        """Where it asked for the front of a buffer that it fills, when that was not the back."""

    def enter(self) -> "Cpu":
        """Begin a call: note the line that made it."""
        self.site = self._locator.locate() if self.line_in_cpp is None else self.line_in_cpp()
        if self.engine.running is not self:
            raise self.fault(
                "foreign-call",
                "was called from outside its own kernel.",
                advice="Each kernel can use only the object that it was handed, while it runs.",
            )
        return self

    def give_up(self, reason: str, where: str, why: str = "", wait: Wait | None = None) -> None:
        """From now on it finishes no command. Its first reason is the one that counts."""
        self.gave_up = self.gave_up or GaveUp(reason, where, why, wait or Wait(where), self.site)

    def halt(self) -> NoReturn:
        """Stay for good at the call in which it gave up."""
        assert self.gave_up
        self.site = self.gave_up.site
        while True:
            self.block(self.gave_up.wait)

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
        if self.site in self.engine.trace.oddities and rule in _OF_ADDRESSES:
            advice = self.engine.trace.oddities[self.site]
        elif self.wrong_pointer and rule in _OF_ADDRESSES:
            advice, also = _WRONG_POINTER, [*also, ("the pointer", self.wrong_pointer)]
        return KernelFault(
            f"Core {self.core}, {self.actor}: {what}",
            rule=rule,
            lines=[(self.actor, self.site), *((label, site) for label, site in also if site)],
            hardware=hardware and f"On a card {hardware}",
            advice=advice,
        )

    def whole(self, value: Given, what: str) -> int:
        """A call's argument as an int, refusing what a C++ `uint32_t` could not hold."""
        try:
            number: int = value if type(value) is int else operator.index(value)
        except TypeError:
            raise self.fault(
                "argument",
                f"{what} must be a whole number, not {value!r}.",
                advice=to_a_number(value),
            ) from None
        if number < 0:
            raise self.fault(
                "argument",
                f"{what} is {number}, below zero.",
                "it would wrap round to a number near four billion.",
                "Nothing on the card counts from the back, as a Python list does: count from 0.",
            )
        return number
