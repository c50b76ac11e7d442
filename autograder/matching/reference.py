"""A lesson's notebook as it should be, and how a saved one is known to belong to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from autograder.lessons.handed_out import HandedOut, digest
from autograder.lessons.notebooks import WRITTEN_PROMPT, role_of
from autograder.lessons.stubs import stub_of
from autograder.matching.saved import Saved

ANSWERS = ("answer", "written")
"""The roles of the cells that a student fills in."""
_HIDDEN_TESTS = re.compile(r"\n.*BEGIN HIDDEN TESTS(?s:.*?)END HIDDEN TESTS.*")


@dataclass(frozen=True)
class ReferenceCell:
    node: Any
    role: str
    grade_id: str
    released: str
    """Its text as students receive it."""

    @property
    def name(self) -> str:
        return self.grade_id or self.node.id

    @property
    def has_lasting_name(self) -> bool:
        """Names such as `demo-3` count cells, so another edition may give one to another cell."""
        return not re.fullmatch(r"(text|demo|setup)-\d+", self.name)


class Reference:
    """Made from a master or from a student's fresh notebook."""

    def __init__(self, name: str, notebook: Any, handed_out: HandedOut | None = None) -> None:
        self.name, self.notebook = name, notebook
        self.cells = [_reference_cell(node) for node in notebook.cells]
        self.title = self.cells[0].released.partition("\n")[0].removeprefix("# ")
        self.version = notebook.metadata.get("komorebi", {}).get("version", "")
        self.released = {cell.released for cell in self.cells}
        self.points = {
            cell.name: cell.node.metadata.nbgrader.get("points", 0)
            for cell in self.cells
            if cell.role in ("check", "written")
        }
        self.handed_out = (handed_out or HandedOut()) | HandedOut(
            frozenset([self.version]),
            frozenset(self.points),
            {digest(cell.released): cell.role for cell in self.cells},
            frozenset(
                digest(cell.node.source)
                for cell in self.cells
                if cell.role in ANSWERS and cell.node.source.rstrip() != cell.released
            ),
        )
        """What this edition and the earlier ones hold."""
        exercises = self.handed_out.exercises
        self._graded = exercises | {f"{name}-answer" for name in exercises}
        self._graded |= {cell.name for cell in self.cells if cell.role == "answer"}

    def likeness(self, saved: Saved) -> int:
        """How many signs of this lesson a notebook shows. Its cells outweigh its metadata."""
        titled = any(cell.text == self.cells[0].released for cell in saved.cells)
        return len(saved.names & self._graded) + titled + (saved.lesson == self.name)

    def answers_to(self, exercise: str) -> list[int]:
        """The answer cells that a check judges: the last run of them above it."""
        found: list[int] = []
        for index in reversed(range([cell.name for cell in self.cells].index(exercise))):
            if self.cells[index].role == "answer":
                found.insert(0, index)
            elif self.cells[index].role == "check" and found:
                break
        return found


Kind = TypeVar("Kind", bound=Reference)


def lesson_of(saved: Saved, references: Iterable[Kind]) -> Kind | None:
    best = max(references, key=lambda reference: reference.likeness(saved), default=None)
    return best if best and best.likeness(saved) else None


def _reference_cell(node: Any) -> ReferenceCell:
    marks = node.metadata.get("nbgrader", {})
    role = role_of(node) or _role_from_nbgrader(node, marks)
    released = {
        "answer": stub_of(node.source),
        "check": _HIDDEN_TESTS.sub("", node.source),
        "written": WRITTEN_PROMPT,
    }
    return ReferenceCell(
        node, role, marks.get("grade_id", ""), released.get(role, node.source).rstrip()
    )


def _role_from_nbgrader(node: Any, marks: Any) -> str:
    """For a cell that the instructor added with nbgrader's own toolbar."""
    if marks.get("solution"):
        return "written" if marks.get("grade") else "answer"
    if node.cell_type != "code":
        return "text"
    return "check" if marks.get("grade") else "setup" if marks.get("locked") else "demo"
