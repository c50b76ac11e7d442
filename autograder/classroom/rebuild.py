"""A submission, made anew from the master's cells and the student's answers and additions."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher

from autograder.classroom.masters import CHECK_CALL, Master, MasterCell
from autograder.classroom.notes import LOOK, REPAIRED, Note
from autograder.matching.saved import Saved, SavedCell


@dataclass(frozen=True)
class Cell:
    role: str
    """A master's role, or `added`, `remark` (added text) or `missing` (a deleted answer)."""
    text: str
    name: str
    origin: MasterCell | None = None

    @property
    def is_own_work(self) -> bool:
        if self.origin is None:
            return True
        return self.role in ("answer", "written", "demo") and self.text != self.origin.released


def rebuild(master: Master, handed: Saved) -> tuple[list[Cell], list[Note]]:
    """The master's cells in the master's order, with the student's own between them."""
    given = [cell for cell in handed.cells if cell.text.strip() or cell.grade_id]
    copies, notes = _copies(master, given)
    places = {at: index for index, found in copies.items() for at in found[:1]}
    notes += _adopt_unlabelled(master, given, copies, places)
    if list(dict(sorted(places.items())).values()) != sorted(places.values()):
        notes.append(Note(REPAIRED, "Cells had been moved; they ran in the lesson's order."))
    known = {at: master.cells[index] for index, found in copies.items() for at in found}
    extras = defaultdict(list)
    for at, index in _anchors(master, len(given), places).items():
        if extra := _extra(given[at], known.get(at), f"cell {at + 1} of those handed in"):
            extras[index].append(extra)
    cells = []
    for index, origin in enumerate(master.cells):
        found = [given[at] for at in copies.get(index, [])]
        cells += [*extras[index], *_restored(origin, found)]
        notes += _repairs(origin, found)
    if handed.damaged:
        notes.insert(0, Note(LOOK, f"The file is damaged; {len(given)} whole cells were saved."))
    if handed.version and handed.version != master.version:
        notes.append(Note(LOOK, f"Worked on version {handed.version}, not {master.version}."))
    return cells + extras[len(master.cells)], notes


def answers_given(master: Master, handed: Saved) -> int:
    cells, _ = rebuild(master, handed)
    return sum(cell.is_own_work for cell in cells if cell.role in ("answer", "written"))


def _copies(master: Master, given: list[SavedCell]) -> tuple[dict[int, list[int]], list[Note]]:
    """For each master cell, where it stands in the submission. The copy that counts is first."""
    by_label = {cell.name: index for index, cell in enumerate(master.cells)}
    by_id = {cell.node.id: index for index, cell in enumerate(master.cells)}
    by_text = defaultdict(list)
    for index, origin in enumerate(master.cells):
        by_text[origin.released].append(index)
    copies: dict[int, list[int]] = {}
    unlabelled = 0
    for at, cell in enumerate(given):
        # A student may call a check again in a cell of their own, which then holds one line.
        called = CHECK_CALL.findall(cell.text) if "\n" not in cell.text else []
        guesses = [*by_text.get(cell.text, []), by_id.get(cell.id), *map(by_label.get, called)]
        free = (index for index in guesses if index is not None and index not in copies)
        found = by_label.get(cell.grade_id) if cell.grade_id else next(free, None)
        if found is not None:
            copies.setdefault(found, []).append(at)
            unlabelled += bool(master.cells[found].grade_id and not cell.grade_id)
    for index, places in copies.items():
        origin = master.cells[index]
        if origin.role in ("answer", "written"):
            places.sort(key=lambda at: given[at].text in (origin.released, ""))
    lost = Note(REPAIRED, f"{unlabelled} cells had lost their metadata, and were matched anew.")
    return copies, [lost] if unlabelled else []


def _adopt_unlabelled(
    master: Master, given: list[SavedCell], copies: dict[int, list[int]], places: dict[int, int]
) -> list[Note]:
    """Where an answer's cell is gone, take the likeliest new cell that stands in its place."""
    notes = []
    taken = {at for found in copies.values() for at in found}
    for index, origin in enumerate(master.cells):
        if index in copies or origin.role not in ("answer", "written"):
            continue
        after = max((at for at, other in places.items() if other < index), default=-1)
        before = min((at for at in places if at > after), default=len(given))
        likeness = {
            at: SequenceMatcher(
                None, origin.released.split(), given[at].text.split()[:2000]
            ).ratio()
            for at in range(after + 1, before)
            if at not in taken and given[at].is_code == (origin.node.cell_type == "code")
        }
        if likeness:
            best = max(likeness, key=likeness.__getitem__)
            copies[index], places[best] = [best], index
            notes.append(Note(REPAIRED, f"{origin.name} was taken from the cell in its place."))
    return notes


def _anchors(master: Master, count: int, places: dict[int, int]) -> dict[int, int]:
    """For each other cell, the master cell that it goes before.

    It follows what it followed, but stays ahead of the next answer or check if that was moved.
    """
    anchors, following = {}, len(master.cells)
    for at in reversed(range(count)):
        if at not in places:
            anchors[at] = following
        elif master.cells[places[at]].role in ("answer", "check"):
            following = places[at]
    previous = -1
    for at in range(count):
        previous = places.get(at, previous)
        if at in anchors:
            anchors[at] = min(anchors[at], previous + 1)
    return dict(sorted(anchors.items()))


def _extra(cell: SavedCell, copy_of: MasterCell | None, name: str) -> Cell | None:
    if copy_of is None:
        return Cell("added" if cell.is_code else "remark", cell.text, name)
    if copy_of.role in ("text", "written") or cell.text in (copy_of.released, ""):
        return None
    return Cell("added", cell.text, name)


def _restored(origin: MasterCell, found: list[SavedCell]) -> list[Cell]:
    texts = list(dict.fromkeys(cell.text for cell in found))
    if origin.role == "written":
        written = "\n\n".join(text for text in texts if text not in (origin.released, ""))
        return [Cell("written", written or origin.released, origin.name, origin)]
    if origin.role in ("answer", "demo"):
        # A stub put back to run would undo an answer that was given in another cell.
        role = "missing" if origin.role == "answer" and not found else origin.role
        return [Cell(role, texts[0] if texts else origin.released, origin.name, origin)]
    cell = Cell(origin.role, origin.node.source, origin.name, origin)
    if origin.role == "text" or not texts or texts[0] == origin.released:
        return [cell]
    # Some editors ignore locks. What was typed there runs, like a demonstration, if it is needed.
    edited = Cell("demo", texts[0], f"the edited {origin.name}")
    return [cell, edited] if origin.role == "setup" else [edited, cell]


def _repairs(origin: MasterCell, found: list[SavedCell]) -> list[Note]:
    if origin.role in ("text", "demo"):
        return []
    what = f"The {origin.role} cell {origin.name}"
    is_answer = origin.role in ("answer", "written")
    if not found:
        return [Note(LOOK if is_answer else REPAIRED, f"{what} was missing, and was put back.")]
    notes = []
    if is_answer and len({cell.text for cell in found} - {origin.released, ""}) > 1:
        notes.append(Note(LOOK, f"{what} has copies that differ; all were kept, in order."))
    elif len(found) > 1:
        notes.append(Note(REPAIRED, f"{what} was duplicated; one copy counts."))
    if found[0].is_code != (origin.node.cell_type == "code"):
        notes.append(Note(REPAIRED, f"{what} had another type, and was changed back."))
    if not is_answer and found[0].text != origin.released:
        notes.append(Note(REPAIRED, f"{what} had been edited; the master's was used."))
    return notes
