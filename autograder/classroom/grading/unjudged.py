"""The checks of an older notebook for which the installed course has no judge any more."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from autograder.classroom.editions import is_own_test
from autograder.classroom.notes import LOOK, Note
from autograder.classroom.rebuild import Cell
from autograder.matching.reference import Reference
from autograder.matching.saved import read_saved
from autograder.sandbox.client import Outcome


class Unjudged:
    """An answer that was marked before keeps its mark. A new one waits for a person."""

    def __init__(
        self,
        master: Reference,
        cells: list[Cell],
        judges: Collection[str],
        graded: Path,
        is_unchanged: bool,
    ) -> None:
        checks = [it for it in master.cells if it.role == "check" and not is_own_test(it)]
        self.names = {cell.name for cell in checks if cell.name not in judges}
        self.cells = [replace(it, role="unjudged") if it.name in self.names else it for it in cells]
        """The rebuilt notebook, in which these checks will not run."""
        self.standing: set[str] = set()
        self.to_mark: set[str] = set()
        self.outcomes: dict[int, Outcome] = {}
        self.notes: list[Note] = []
        earlier = read_saved(graded.read_bytes()).cells if self.names and graded.exists() else []
        before = {cell.grade_id: cell.text for cell in earlier}
        was_work = {cell.text for cell in earlier if cell.is_code}
        for at, cell in enumerate(cells):
            if cell.name not in self.names:
                continue
            answers = {master.cells[index].name for index in master.answers_to(cell.name)}
            first = next((n for n, it in enumerate(cells) if it.name in answers), at)
            work = [it for it in cells[first:at] if it.is_own_work and it.role != "remark"]
            is_same = bool(work) and all(it.text in was_work for it in work)
            said = f"The course no longer has a check for {cell.name}."
            if cell.name in before and (is_unchanged or is_same):
                self.standing.add(cell.name)
                said += " Its earlier mark stands."
            elif work or any(it.role == "missing" for it in cells[first:at]):
                self.to_mark.add(cell.name)
                said += " Mark it by hand."
                self.notes.append(Note(LOOK, said))
            self.outcomes[at] = Outcome(text=said)
