"""What one saved notebook holds: which lesson it is, its answers, and the passes that stand."""

import json
import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path

import nbformat

from autograder.hand_in import BEFORE_UPDATE
from autograder.judging.dependence import ANY_NAME, statements_in
from autograder.judging.verdict import Verdict
from autograder.lessons.handed_out import HandedOut, digest
from autograder.lessons.stubs import has_gap
from autograder.matching.match import match
from autograder.matching.reference import ANSWERS, Reference, lesson_of
from autograder.matching.saved import LARGEST_FILE_BYTES, SavedCell, read_saved
from course import COURSE, NOTEBOOKS, START_PAGE, START_PAGE_EDITIONS

_STRAY_CHARACTERS = 5
"""A stub that has only gained so few is not yet an answer, unless it has passed."""


class Work:
    def __init__(self, content: bytes) -> None:
        self.content, self.saved = content, read_saved(content)
        reference = lesson_of(self.saved, references().values())
        self.match = match(reference, self.saved) if reference else None
        self.lesson = reference.name if reference else ""

    @cached_property
    def is_damaged(self) -> bool:
        """Whether Jupyter refuses it. It reads strict JSON, in UTF-8 with no byte order mark."""
        try:
            return not {"cells", "metadata", "nbformat"} <= json.loads(self.content.decode()).keys()
        except (ValueError, AttributeError, RecursionError):
            return True

    @property
    def is_untouched(self) -> bool:
        """A lesson with nothing of the student's in it. Running its cells is not work to keep."""
        found = self.match
        if not found or self.saved.damaged:
            return False
        return all(found.is_given(cell) or not cell.text for cell in self.saved.cells)

    @cached_property
    def passed(self) -> frozenset[str]:
        """The exercises whose saved pass still stands."""
        return frozenset(
            verdict.exercise
            for cell in self.saved.cells
            for verdict in cell.passes
            if self.stands(verdict, cell)
        )

    @property
    def worth(self) -> tuple[int, ...]:
        """Orders two copies of a lesson."""
        if not (found := self.match):
            return (0, 0, 0, not self.is_damaged)
        passing = {index for it in self.passed for index in found.reference.answers_to(it)}
        places = [at for at, origin in enumerate(found.reference.cells) if origin.role in ANSWERS]
        answers = sum(
            index in passing
            or any(_is_an_answer(it, found.reference.cells[index].released) for it in work)
            for index in places
            for work in [found.work_at(index)]
        )
        is_begun = any(map(found.work_at, places))
        return (answers, len(self.passed), is_begun, not self.is_damaged)

    def stands(self, verdict: Verdict, shown_by: SavedCell) -> bool:
        """Whether the notebook still holds the answers that passed."""
        found = self.match
        if not found or verdict.exercise not in list(found.reference.points):
            return False
        if verdict.cells:
            held = {digest(cell.text) for cell in self.saved.cells if cell.is_code}
            return all(it in held or it in found.reference.handed_out.cells for it in verdict.cells)
        return self._may_stand(verdict.exercise, shown_by)

    def answer_to(self, exercise: str) -> list[str]:
        """The student's cells for an exercise: its answer cells, and others that a pass used."""
        found = self.match
        if not found or exercise not in found.reference.points:
            return []
        places = found.reference.answers_to(exercise)
        answers = [cell for index in places for cell in found.work_at(index)[:1]]
        verdicts = [it for cell in self.saved.cells for it in cell.passes]
        used = {cell for it in verdicts if it.exercise == exercise for cell in it.cells}
        return [
            cell.text
            for cell in self.saved.cells
            if cell in answers or (digest(cell.text) in used and not found.is_given(cell))
        ]

    def _may_stand(self, exercise: str, check: SavedCell) -> bool:
        """Version 0.1.0 saved no cells with a verdict, so it stands unless the notebook says no."""
        assert self.match
        answers = [
            cell
            for index in self.match.reference.answers_to(exercise)
            for cell in self.match.work_at(index)[:1]
        ]
        if answers:
            return not any(has_gap(it.text) or _ran_after(it, check) for it in answers)
        wanted = {name for it in statements_in(check.text) or () for name in it.uses} - {"check"}
        own = [it for it in self.saved.cells if it.is_code and not self.match.is_given(it)]
        return any(_may_define(cell, wanted) for cell in own)


def work_in(content: bytes) -> Work:
    return Work(content)


@cache
def references() -> dict[str, Reference]:
    """The installed notebooks by name, the start page first."""
    editions = {name: lesson.handed_out for name, lesson in COURSE.lessons.items()}
    editions[START_PAGE] = HandedOut.read(START_PAGE_EDITIONS)
    return {
        file.stem: Reference(
            file.stem, nbformat.v4.reads(file.read_text(encoding="utf-8")), editions.get(file.stem)
        )
        for file in sorted(NOTEBOOKS.glob("*.ipynb"))
    }


def notebooks_in(folder: Path) -> Iterator[Path]:
    """At any depth, but not Jupyter's checkpoints, an environment's, or what `update` put by."""
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and name != BEFORE_UPDATE
            if not os.path.lexists(Path(place, name, "pyvenv.cfg"))
        )
        for file in (Path(place, name) for name in sorted(names)):
            is_notebook = file.suffix.lower() == ".ipynb" and not file.name.startswith("._")
            if is_notebook and file.is_file() and file.stat().st_size <= LARGEST_FILE_BYTES:
                yield file


def _is_an_answer(cell: SavedCell, stub: str) -> bool:
    before, after = ("".join(text.split()) for text in (stub, cell.text))
    if has_gap(cell.text) or before == after:
        return False
    if not 0 < len(after) - len(before) <= _STRAY_CHARACTERS:
        return True
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return any(kind not in ("equal", "insert") for kind, *_ in changes)


def _ran_after(cell: SavedCell, other: SavedCell) -> bool:
    first, second = (it.node.get("execution_count") for it in (other, cell))
    return isinstance(first, int) and isinstance(second, int) and second > first


def _may_define(cell: SavedCell, names: set[str]) -> bool:
    """Nothing can be ruled out of a cell that is half edited."""
    statements = statements_in(cell.text)
    return statements is None or any(it.defines & {*names, ANY_NAME} for it in statements)
