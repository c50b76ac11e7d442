"""A run's spans as they are made: kept as plain fields up to a cap, and counted when asked for."""

from typing import Any, Final

from komorebi_lite.engine.sites import Site

Totals = dict[tuple[str, str, Any], list[int]]
"""[times, cycles] by (state, call, subject of a wait)."""

FIELDS: Final = 9


class SpanLog:
    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.made = 0
        self.fields: list[Any] = []
        """The fields of the spans kept, end to end, in the order of `Span`'s."""
        self.totals: dict[tuple[int, str], Totals] = {}
        """By (core, actor). They are complete after `count_kept`."""
        self._counted = 0

    def add(
        self,
        start: int,
        end: int,
        core: int,
        actor: str,
        state: str,
        call: str,
        site: Site | None,
        subject: Any,
        amount: int,
    ) -> None:
        self.made += 1
        if self.made <= self.cap:
            self.fields.extend((start, end, core, actor, state, call, site, subject, amount))
        else:
            self.count_kept()
            self._count(end - start, core, actor, state, call, subject)

    def count_kept(self) -> None:
        fields = self.fields
        for at in range(self._counted, len(fields), FIELDS):
            start, end, core, actor, state, call, _, subject, _ = fields[at : at + FIELDS]
            self._count(end - start, core, actor, state, call, subject)
        self._counted = len(fields)

    def _count(
        self, cycles: int, core: int, actor: str, state: str, call: str, subject: Any
    ) -> None:
        totals, key = self.totals[core, actor], (state, call, subject if state == "wait" else None)
        total = totals.get(key)
        if total is None:
            totals[key] = [1, cycles]
        else:
            total[0] += 1
            total[1] += cycles
