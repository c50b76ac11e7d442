"""One student's folder for one assignment: what is in it, and the record of its grading."""

import sys
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nbformat

from autograder.classroom.editions import Editions
from autograder.classroom.folder import CourseFolder, digest_of, files_in, record_of
from autograder.classroom.grading.graded_notebook import graded_notebook
from autograder.classroom.grading.run_checks import Marked, mark
from autograder.classroom.grading.unjudged import Unjudged
from autograder.classroom.helpers import (
    ALL_HELPERS_BYTES,
    LARGEST_HELPER_BYTES,
    clashes,
    may_be_helper,
)
from autograder.classroom.notes import LOOK, REPAIRED, Note
from autograder.classroom.rebuild import Cell, answers_given, rebuild
from autograder.judging.verdict import FAILED, NOT_ATTEMPTED, PASSED
from autograder.matching.reference import Reference
from autograder.matching.saved import LARGEST_FILE_BYTES, Saved, read_saved
from autograder.sandbox.client import Files, Outcome, Sandbox


@dataclass(frozen=True)
class Result:
    notebook: str
    scores: dict[str, float | None]
    """For what the notebook asked. None awaits a mark by hand."""
    standing: set[str]
    """The exercises that keep the marks they have."""
    unanswered: set[str]
    record: dict[str, Any]
    """What feedback and the report are made from."""


@dataclass(frozen=True)
class Submission:
    folder: CourseFolder
    editions: Editions
    student: str
    by_hand: Collection[str] = ()
    judges: Collection[str] = ()
    """The exercises that the installed lesson can check."""

    @property
    def master(self) -> Reference:
        return self.editions.master

    def asked(self) -> Reference:
        return self.editions.asked_of(self._notebook()[0], self.by_hand)

    def place(self, step: str) -> Path:
        return self.folder.place(step, self.master.name, self.student)

    def digest(self) -> str:
        return digest_of(self.place("submitted"))

    def grade(self, sandbox: Sandbox) -> Result:
        handed, notes = self._notebook()
        master = self.editions.asked_of(handed, self.by_hand)
        cells, repairs = rebuild(master, handed)
        earlier = record_of(self.folder, master.name, self.student)
        graded = self.folder.notebook("autograded", master.name, self.student)
        is_unchanged = earlier.get("submitted") == self.digest()
        unjudged = Unjudged(master, cells, self.judges, graded, is_unchanged)
        source = self.folder.place("source", self.master.name)
        given = {
            file.relative_to(source).as_posix(): file.read_bytes()
            for file in files_in(source)
            if file.suffix != ".ipynb"
        }
        helpers, shadows = self._helpers(given)
        marked = mark(sandbox, master.name, unjudged.cells, handed, Files(helpers, given))
        notes += (repairs if handed.cells else []) + shadows + marked.notes
        answers = [cell for cell in cells if cell.role in ("answer", "missing", "written")]
        unanswered = {cell.name for cell in answers if not cell.is_own_work}
        scores: dict[str, float | None] = {it.name: None for it in master.cells if it.grade_id}
        for cell in cells:
            if cell.role == "check" or cell.name in unanswered:
                scores[cell.name] = master.points[cell.name] if cell.name in marked.passed else 0
        accounts = {it: told for it, told in _accounts(cells, marked) if it not in unjudged.names}
        accounts |= {
            it: told for it, told in earlier.get("exercises", {}).items() if it in unjudged.standing
        }
        marked.outcomes.update(unjudged.outcomes)
        notes += unjudged.notes
        if master.version != self.master.version or master.points != self.master.points:
            said = f"Marked on an earlier edition, out of {sum(master.points.values()):g}."
            notes.append(Note(REPAIRED, said))
        return Result(
            nbformat.v4.writes(graded_notebook(master, unjudged.cells, marked)),
            scores | dict.fromkeys(unjudged.to_mark),
            unjudged.standing,
            unanswered,
            {"asked": list(scores), "exercises": accounts, "notes": notes},
        )

    def _notebook(self) -> tuple[Saved, list[Note]]:
        """The lesson's notebook under any name; of several, the fullest, and then the newest."""
        expected, found, notes = f"{self.master.name}.ipynb", {}, []
        for file in files_in(self.place("submitted")):
            if ".ipynb" not in file.name.lower():
                continue
            if file.stat().st_size > LARGEST_FILE_BYTES:
                notes.append(Note(LOOK, f"{file.name} is too large to be read."))
                continue
            handed = read_saved(file.read_bytes())
            if self.master.likeness(handed) or (file.name == expected and handed.cells):
                found[file] = handed
        if not found:
            return read_saved(b""), [*notes, Note(LOOK, "No notebook of this lesson was found.")]
        best = max(
            found, key=lambda it: (answers_given(self.master, found[it]), it.stat().st_mtime)
        )
        if len(found) > 1:
            notes.append(Note(LOOK, f"Of {len(found)} notebooks, {best.name} was graded."))
        elif best.name != expected:
            notes.append(Note(REPAIRED, f"{best.name} was graded as {expected}."))
        if not self.master.likeness(found[best]):
            notes.append(Note(LOOK, f"{best.name} does not look like this lesson."))
        return found[best], notes

    def _helpers(self, given: Collection[str]) -> tuple[dict[str, bytes], list[Note]]:
        """The files that came with the notebook, which its answers may import or read."""
        place, helpers, notes = self.place("submitted"), {}, []
        room = ALL_HELPERS_BYTES
        for file in sorted(files_in(place), key=lambda file: file.stat().st_size):
            name, size = file.relative_to(place).as_posix(), file.stat().st_size
            if not may_be_helper(name) or clashes(name, given):
                continue
            module = name.removesuffix("/__init__.py").removesuffix(".py")
            is_module = module != name and module.isidentifier()
            if is_module and (module in sys.modules or find_spec(module)):
                notes.append(Note(LOOK, f"{name} was left out: it would hide a real module."))
            elif size > min(room, LARGEST_HELPER_BYTES):
                notes.append(Note(LOOK, f"{name} was left out: it is too large for a helper."))
            else:
                helpers[name] = file.read_bytes()
                room -= size
        return helpers, notes


def _accounts(cells: list[Cell], marked: Marked) -> Iterator[tuple[str, dict[str, Any]]]:
    """How each check went, in the light of the cells between it and the exercise before."""
    is_tried, blame, after_check = False, "", False
    for at, cell in enumerate(cells):
        outcome = marked.outcomes.get(at, Outcome())
        if cell.role in ("answer", "missing", "added"):
            if after_check and cell.role != "added":
                is_tried, blame, after_check = False, "", False
            is_tried |= cell.is_own_work or cell.role == "missing"
            if cell.role == "missing":
                blame = "The answer's cell is missing from your notebook."
            elif cell.role == "answer":
                blame = blame or _trouble(outcome)
        elif cell.role == "check":
            after_check = True
            status, failures = PASSED, []
            if cell.name not in marked.passed:
                # An untouched repair exercise fails, but its bug is not the student's mistake.
                is_own = is_tried or cell.name in marked.reordered
                failures = _failures(outcome, blame) if is_own else []
                status = FAILED if failures else NOT_ATTEMPTED
            yield cell.name, {"status": status, "failures": failures}


def _failures(outcome: Outcome, blame: str) -> list[dict[str, Any]]:
    """`blame` is what went wrong in the answer's own cell."""
    last = outcome.verdicts[-1] if outcome.verdicts and not outcome.fatal else None
    if last and last.status == FAILED:
        return [{**asdict(it), "hidden": bool(last.hidden)} for it in last.cases if not it.passed]
    said = blame or _trouble(outcome)
    failure = {"name": "no case ran to its end", "message": said, "cause": "", "hidden": False}
    return [failure] if said else []


def _trouble(outcome: Outcome) -> str:
    if outcome.fatal:
        return f"Your answer {outcome.fatal}."
    return outcome.error
