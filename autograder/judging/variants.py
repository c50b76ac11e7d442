"""Other answers to an exercise, which test its check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Variant:
    exercise: str
    edits: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """Replacements in the solution's text, made everywhere and all at once."""
    code: str = field(default="", kw_only=True)
    """Code to run after the solution, to define its names anew."""

    def applied_to(self, cells: list[str]) -> list[str]:
        for old in self.edits:
            if not any(old in cell for cell in cells):
                raise ValueError(f"{self.exercise}: the solution does not hold {old!r}")
        if self.edits:
            pattern = re.compile("|".join(map(re.escape, self.edits)))
            cells = [pattern.sub(lambda found: self.edits[found[0]], cell) for cell in cells]
        return [*cells, self.code]


@dataclass(frozen=True)
class Wrong(Variant):
    """A mistake that learners make, and words that the check's message must hold."""

    says: str


@dataclass(frozen=True)
class Right(Variant):
    """Another sensible answer, which must pass."""
