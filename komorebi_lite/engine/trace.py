"""The one record of a run. Counters, pictures, budgets and messages all read it."""

from collections import defaultdict
from typing import Any, NamedTuple

from komorebi_lite.engine.sites import Site
from komorebi_lite.engine.spans import FIELDS, SpanLog, Totals
from komorebi_lite.engine.tally import Tally

SPAN_CAP = 500_000
"""Spans kept, about 100 MB of them. Later ones are dropped; counts and totals stay exact."""


class Span(NamedTuple):
    """One stretch of one actor's time. A call takes effect at its `end`."""

    start: int
    end: int
    core: int
    actor: str
    state: str
    """`work` and `wait` share out an actor's time. A `transfer` runs beside its issuer.
    `stuck` is a wait that never ended."""
    call: str
    site: Site | None
    subject: Any
    """What the call was about, such as a buffer's index."""
    amount: int


Counters = dict[tuple[str, int, Any], int]
"""Amounts by (name, core, subject)."""


class Trace:
    """Spans up to a cap, and exact totals of everything."""

    def __init__(self, cap: int = SPAN_CAP) -> None:
        self.cap = cap
        self._counters: Counters = defaultdict(int)
        self._tallies: dict[tuple[str, int, Any], Tally] = defaultdict(Tally)
        self.log = SpanLog(cap)
        self._spans: list[Span] = []
        self.oddities: dict[Site, str] = {}
        """By line, something legal that is the likeliest cause if the run goes wrong."""

    @property
    def counters(self) -> Counters:
        for key, tally in self._tallies.items():
            if tally.amount:
                self._counters[key] += tally.amount
                tally.amount = 0
        return self._counters

    def tally(self, name: str, core: int, subject: Any = None) -> Tally:
        """A quick way to add to one of the counters."""
        return self._tallies[name, core, subject]

    @property
    def spans(self) -> list[Span]:
        """Every span kept. Each actor's are in the order of its calls."""
        unread = iter(self.log.fields[len(self._spans) * FIELDS :])
        self._spans += map(Span._make, zip(*[unread] * FIELDS, strict=True))
        return self._spans

    @property
    def totals(self) -> dict[tuple[int, str], Totals]:
        """By (core, actor)."""
        self.log.count_kept()
        return self.log.totals

    @property
    def dropped(self) -> int:
        """How many spans came after the cap."""
        return max(0, self.log.made - self.cap)

    def count(self, name: str, core: int | None = None, subject: Any = None) -> int:
        """A counter's total, on one core or on all, about one subject or about any."""
        return sum(
            amount
            for (its_name, its_core, its_subject), amount in self.counters.items()
            if its_name == name and core in (None, its_core) and subject in (None, its_subject)
        )

    def calls(self, call: str, core: int | None = None, actor: str | None = None) -> int:
        """How many times a call was made."""
        return sum(times for times, _ in self._matching("work", call, core, actor))

    def cycles(
        self,
        state: str,
        call: str | None = None,
        core: int | None = None,
        actor: str | None = None,
    ) -> int:
        """Cycles spent in a state (`work` or `wait`), summed over whatever is not named."""
        return sum(cycles for _, cycles in self._matching(state, call, core, actor))

    def _matching(
        self, state: str, call: str | None, core: int | None, actor: str | None
    ) -> list[list[int]]:
        return [
            total
            for (its_core, its_actor), totals in self.totals.items()
            if core in (None, its_core) and actor in (None, its_actor)
            for (its_state, its_call, _), total in totals.items()
            if its_state == state and call in (None, its_call)
        ]
