"""What each edition of a lesson has held, so that an old cell is not taken for work."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HANDED_OUT = "handed_out.json"


def digest(text: str) -> str:
    """Editors differ in line endings, and in the space that they leave at a cell's end."""
    plain = text.replace("\r\n", "\n").rstrip()
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class HandedOut:
    versions: frozenset[str] = frozenset()
    exercises: frozenset[str] = frozenset()
    """Every id that has had points, so that none is used again for something else."""
    cells: Mapping[str, str] = field(default_factory=dict)
    """The role of each text that students have received, by its digest."""
    solutions: frozenset[str] = frozenset()
    """The digests of answers and written answers as an instructor's master has held them."""
    later: frozenset[str] = frozenset()
    """The ids and digests that the first edition lacked: its instructors did not delete those."""

    @classmethod
    def read(cls, file: Path) -> "HandedOut":
        if not file.exists():
            return cls()
        saved = json.loads(file.read_bytes())
        sets = {name: frozenset(saved[name]) for name in ("versions", "exercises", "solutions")}
        return cls(**sets, cells=saved["cells"], later=frozenset(saved.get("later", ())))

    def __or__(self, other: "HandedOut") -> "HandedOut":
        return HandedOut(
            self.versions | other.versions,
            self.exercises | other.exercises,
            {**self.cells, **other.cells},
            self.solutions | other.solutions,
            self.later | (other._all() - self._all() if self.versions else other.later),
        )

    def _all(self) -> frozenset[str]:
        return self.exercises | self.solutions | frozenset(self.cells)

    def as_text(self) -> str:
        saved: dict[str, Any] = {name: sorted(values) for name, values in vars(self).items()}
        if not self.later:
            del saved["later"]
        saved["cells"] = dict(sorted(self.cells.items()))
        return "{\n" + ",\n".join(f' "{k}": {json.dumps(v)}' for k, v in saved.items()) + "\n}\n"
