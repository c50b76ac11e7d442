"""The instructor's master of a lesson, and how a handed-in notebook is known to belong to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import nbformat

from autograder.classroom import ClassroomError
from autograder.classroom.folder import CourseFolder
from autograder.matching.saved import Saved
from autograder.notebooks import WRITTEN_PROMPT, role_of
from autograder.stubs import stub_of

CHECK_CALL = re.compile(r"""^check\(\s*["']([\w-]+)["']""", re.MULTILINE)
_HIDDEN_TESTS = re.compile(r"\n.*BEGIN HIDDEN TESTS(?s:.*?)END HIDDEN TESTS.*")


@dataclass(frozen=True)
class MasterCell:
    node: Any
    role: str
    grade_id: str
    released: str
    """Its text as students received it."""

    @property
    def name(self) -> str:
        return self.grade_id or self.node.id


class Master:
    def __init__(self, folder: CourseFolder, name: str) -> None:
        self.name = name
        file = folder.notebook("source", name)
        try:
            self.notebook = nbformat.read(file, 4)
        except ValueError as error:
            raise ClassroomError(f"The master {file} is damaged: {error}") from None
        self.cells = [_master_cell(node) for node in self.notebook.cells]
        self.title = self.cells[0].released.partition("\n")[0].removeprefix("# ")
        self.version = self.notebook.metadata.get("komorebi", {}).get("version", "")
        self.released = {cell.released for cell in self.cells}
        self._graded = {c.grade_id for c in self.cells if c.role in ("answer", "check", "written")}

    def likeness(self, handed: Saved) -> int:
        """How many signs of this lesson a notebook shows. Its cells outweigh its metadata."""
        names = {name for cell in handed.cells for name in (cell.grade_id, cell.id)}
        names |= {name for cell in handed.cells for name in CHECK_CALL.findall(cell.text)}
        titled = any(cell.text == self.cells[0].released for cell in handed.cells)
        return len(names & self._graded) + titled + (handed.lesson == self.name)


def lesson_of(handed: Saved, masters: Iterable[Master]) -> Master | None:
    best = max(masters, key=lambda master: master.likeness(handed), default=None)
    return best if best and best.likeness(handed) else None


def _master_cell(node: Any) -> MasterCell:
    marks = node.metadata.get("nbgrader", {})
    role = role_of(node) or _role_from_nbgrader(node, marks)
    released = {
        "answer": stub_of(node.source),
        "check": _HIDDEN_TESTS.sub("", node.source),
        "written": WRITTEN_PROMPT,
    }
    return MasterCell(
        node, role, marks.get("grade_id", ""), released.get(role, node.source).rstrip()
    )


def _role_from_nbgrader(node: Any, marks: Any) -> str:
    """For a cell that the instructor added with nbgrader's own toolbar."""
    if marks.get("solution"):
        return "written" if marks.get("grade") else "answer"
    if node.cell_type != "code":
        return "text"
    return "check" if marks.get("grade") else "setup" if marks.get("locked") else "demo"
