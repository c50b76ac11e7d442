"""A submission, made anew from the master's cells and the student's answers and additions."""

from dataclasses import dataclass

from autograder.classroom.notes import LOOK, REPAIRED, Note
from autograder.classroom.written import stray_answer
from autograder.matching.match import Match, match
from autograder.matching.reference import ANSWERS, Reference, ReferenceCell
from autograder.matching.saved import Saved, SavedCell


@dataclass(frozen=True)
class Cell:
    role: str
    """A master's role, or `added`, `remark` (added text) or `missing` (a deleted answer)."""
    text: str
    name: str
    origin: ReferenceCell | None = None

    @property
    def is_own_work(self) -> bool:
        if self.origin is None:
            return True
        return self.role in (*ANSWERS, "demo") and self.text != self.origin.released


def rebuild(master: Reference, saved: Saved) -> tuple[list[Cell], list[Note]]:
    """The master's cells in the master's order, with the student's own between them."""
    found, cells = match(master, saved), []
    for index in range(len(master.cells)):
        cells += [*_extras(found, index), *_restored(found, index)]
    return cells + _extras(found, len(master.cells)), _notes(found)


def answers_given(master: Reference, saved: Saved) -> int:
    cells, _ = rebuild(master, saved)
    return sum(cell.is_own_work for cell in cells if cell.role in ANSWERS)


def _extras(found: Match, index: int) -> list[Cell]:
    def is_wanted(cell: SavedCell) -> bool:
        # Copies of a written answer are joined in its own cell.
        copied = found.index_of(cell)
        return copied is None or found.reference.cells[copied].role not in ("text", "written")

    return [
        Cell(
            "added" if cell.is_code or found.index_of(cell) is not None else "remark",
            cell.text,
            f"cell {cell.at + 1} of those handed in",
        )
        for cell in found.extras.get(index, [])
        if cell.text and is_wanted(cell)
    ]


def _restored(found: Match, index: int) -> list[Cell]:
    origin, copies = found.reference.cells[index], found.copies.get(index, [])
    if origin.role == "written":
        texts = [cell.text for cell in found.work_at(index)] or stray_answer(found, index)
        written = "\n\n".join(dict.fromkeys(texts))
        return [Cell("written", written or origin.released, origin.name, origin)]
    text = copies[0].text if copies and not found.is_given(copies[0]) else origin.released
    if origin.role in ("answer", "demo"):
        # A stub put back to run would undo an answer that was given in another cell.
        role = "missing" if origin.role == "answer" and not copies else origin.role
        return [Cell(role, text, origin.name, origin)]
    cell = Cell(origin.role, origin.node.source, origin.name, origin)
    if origin.role == "text" or text == origin.released:
        return [cell]
    # Some editors ignore locks. What was typed there runs, like a demonstration, if it is needed.
    edited = Cell("demo", text, f"the edited {origin.name}")
    return [cell, edited] if origin.role == "setup" else [edited, cell]


def _notes(found: Match) -> list[Note]:
    master, saved, notes = found.reference, found.saved, []
    if saved.damaged:
        notes.append(Note(LOOK, f"The file is damaged; {len(saved.cells)} whole cells were saved."))
    if unlabelled := sum(
        bool(master.cells[index].grade_id and not cell.grade_id)
        for index, copies in found.copies.items()
        for cell in copies
        if index not in found.adopted
    ):
        said = f"{unlabelled} cells had lost their metadata, and were matched anew."
        notes.append(Note(REPAIRED, said))
    for index in found.adopted:
        said = f"{master.cells[index].name} was taken from the cell in its place."
        notes.append(Note(REPAIRED, said))
    if not found.is_in_order:
        notes.append(Note(REPAIRED, "Cells had been moved; they ran in the lesson's order."))
    for index in range(len(master.cells)):
        notes += _repairs(found, index)
    if saved.version and saved.version != master.version:
        notes.append(Note(LOOK, f"Worked on version {saved.version}, not {master.version}."))
    return notes


def _repairs(found: Match, index: int) -> list[Note]:
    origin, copies = found.reference.cells[index], found.copies.get(index, [])
    if origin.role in ("text", "demo"):
        return []
    what = f"The {origin.role} cell {origin.name}"
    is_answer = origin.role in ANSWERS
    if stray_answer(found, index):
        said = f"{what} is blank, so the student's text near it was put there. Mark it by hand."
        return [Note(LOOK, said)]
    if not copies:
        return [Note(LOOK if is_answer else REPAIRED, f"{what} was missing, and was put back.")]
    notes = []
    if is_answer and len({cell.text for cell in found.work_at(index)}) > 1:
        notes.append(Note(LOOK, f"{what} has copies that differ; all were kept, in order."))
    elif len(copies) > 1:
        notes.append(Note(REPAIRED, f"{what} was duplicated; one copy counts."))
    if copies[0].is_code != (origin.node.cell_type == "code"):
        notes.append(Note(REPAIRED, f"{what} had another type, and was changed back."))
    if not is_answer and not found.is_given(copies[0]):
        notes.append(Note(REPAIRED, f"{what} had been edited; the master's was used."))
    return notes
