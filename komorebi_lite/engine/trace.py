"""The one record of a run. Counters, pictures, budgets and messages all read it."""

from collections import defaultdict
from typing import Any, NamedTuple

from komorebi_lite.engine.sites import Site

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


_FIELDS = len(Span._fields)
_BATCH = 4096

Totals = dict[tuple[str, str, Any], list[int]]
"""[times, cycles] by (state, call, subject of a wait)."""
Counters = dict[tuple[str, int, Any], int]
"""Amounts by (name, core, subject)."""


class Trace:
    """Spans up to a cap, and exact totals of everything."""

    def __init__(self, cap: int = SPAN_CAP) -> None:
        self.cap = cap
        self._counters: Counters = defaultdict(int)
        self.fields: list[Any] = []
        """The newest spans' fields, end to end. They become objects and totals when asked for."""
        self.limit = cap * _FIELDS
        """With more fields than this, call `settle`."""
        self._settled = 0
        self._spans: list[Span] = []
        self._totals: dict[tuple[int, str], Totals] = {}

    @property
    def counters(self) -> Counters:
        return self._counters

    @property
    def spans(self) -> list[Span]:
        """Every span kept. Each actor's are in the order of its calls."""
        self.settle()
        return self._spans

    @property
    def totals(self) -> dict[tuple[int, str], Totals]:
        """By (core, actor)."""
        self.settle()
        return self._totals

    @property
    def dropped(self) -> int:
        """How many spans came after the cap."""
        return max(0, self._settled + len(self.fields) // _FIELDS - self.cap)

    def enrol(self, core: int, actor: str) -> None:
        self._totals.setdefault((core, actor), defaultdict(lambda: [0, 0]))

    def settle(self) -> None:
        """Count the newest spans into the totals, and keep those that there is room for."""
        fresh = list(map(Span, *[iter(self.fields)] * _FIELDS))
        self.fields.clear()
        for start, end, core, actor, state, call, _, subject, _ in fresh:
            total = self._totals[core, actor][state, call, subject if state == "wait" else None]
            total[0] += 1
            total[1] += end - start
        self._settled += len(fresh)
        self._spans += fresh[: self.cap - len(self._spans)]
        self.limit = max(self.cap - len(self._spans), _BATCH) * _FIELDS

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
