"""What a check found. It is saved in the check cell's output, where progress and marks are read."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

VERDICT_TYPE = "application/vnd.komorebi.verdict+json"
VERDICT_FORMAT = 1
PASSED, FAILED, NOT_ATTEMPTED = "passed", "failed", "not attempted"


@dataclass(frozen=True)
class Case:
    name: str
    passed: bool
    message: str = ""
    cause: str = ""

    def __str__(self) -> str:
        found, last = without_cards_line(self.message)
        gap = "\n" if "\n" in found else " "
        return f"{self.name}: {found}{gap}{self.cause}".strip() + last


def without_cards_line(message: str) -> tuple[str, str]:
    """A timeout's message ends with the card's own line, which belongs after the cause."""
    found, heading, line = message.partition("\n\nThe card's own line is:")
    return found, heading + line


@dataclass(frozen=True)
class Cost:
    """What one case spent, and what it was allowed, if there is a limit."""

    case: str
    unit: str
    spent: float
    limit: float | None = None


@dataclass(frozen=True)
class Verdict:
    exercise: str
    status: str
    hidden: bool
    proof: str
    """Shows which seed was used, without giving it away."""
    cases: tuple[Case, ...]
    costs: tuple[Cost, ...]
    cells: tuple[str, ...] = ()
    """In a notebook, the digests of the check's cell and of those that its answers came from."""

    def __str__(self) -> str:
        failures = [str(case) for case in self.cases if not case.passed]
        return "\n".join([f"{self.exercise}: {self.status}", *failures[:1]])

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        lists = {name: list(fields[name]) for name in ("cases", "costs", "cells")}
        return {"format": VERDICT_FORMAT, **fields, **lists}


def proof_of(exercise: str, seed: int) -> str:
    return hashlib.sha256(f"{exercise}:{seed}".encode()).hexdigest()[:32]


def verdicts_in(cell: Mapping[str, Any]) -> list[Verdict]:
    """The verdicts saved in a cell's output. A damaged one is no verdict."""
    verdicts = []
    for output in cell.get("outputs", []):
        try:
            saved = output["data"][VERDICT_TYPE]
            cases = tuple(Case(**case) for case in saved["cases"])
            costs = tuple(Cost(**cost) for cost in saved["costs"])
            head = {name: saved[name] for name in ("exercise", "status", "hidden", "proof")}
            cells = tuple(map(str, saved.get("cells", ())))
            verdicts.append(Verdict(**head, cases=cases, costs=costs, cells=cells))
        except (KeyError, TypeError):
            continue
    return verdicts
