"""Pairing a saved notebook's cells with a lesson's, whatever was done to them since."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from autograder.lessons.handed_out import digest
from autograder.matching.reference import ANSWERS, Reference
from autograder.matching.saved import CHECK_CALL, Saved, SavedCell

_ALIKE = 0.5
"""The share of its words that an edited cell must have kept, to be known without its id."""
_WORDS_COMPARED = 2000


class Match:
    """Each saved cell is a copy of a reference cell, an extra, or an earlier edition's alone."""

    def __init__(self, reference: Reference, saved: Saved) -> None:
        self.reference, self.saved = reference, saved
        self.copies: dict[int, list[SavedCell]] = {}
        """By a reference cell's index, what stands for it. The copy that counts is first."""
        self.adopted: list[int] = []
        """The answers whose cell was gone, and which were taken from a new cell in its place."""
        self._index_of: dict[SavedCell, int] = {}
        self._has_roles = any(cell.role for cell in saved.cells)
        self.is_same_edition = self._is_same_edition()
        self._pair_all()
        self.extras = self._placed_extras()
        """By index, the other cells that go before a reference cell, or after the last."""

    def is_given(self, cell: SavedCell) -> bool:
        """Whether its text is untouched, as this edition or an earlier one handed it out."""
        role = self.reference.handed_out.cells.get(digest(cell.text))
        index = self._index_of.get(cell)
        expected = cell.role if index is None else self.reference.cells[index].role
        return role is not None and (role == expected or not (expected or self._has_roles))

    def work_at(self, index: int) -> list[SavedCell]:
        """The copies of a reference cell that hold something of the student's."""
        found = self.copies.get(index, [])
        return [cell for cell in found if cell.text and not self.is_given(cell)]

    def index_of(self, cell: SavedCell) -> int | None:
        """The reference cell that it is a copy of."""
        return self._index_of.get(cell)

    @property
    def is_in_order(self) -> bool:
        order = list(self._places().values())
        return order == sorted(order)

    def _is_same_edition(self) -> bool:
        """The version alone cannot say: an instructor edits a lesson without changing it."""
        by_id = {origin.node.id: origin.released for origin in self.reference.cells}
        return self.saved.version in ("", self.reference.version) and all(
            cell.text in self.reference.released and by_id.get(cell.id, cell.text) == cell.text
            for cell in self.saved.cells
            if self.is_given(cell)
        )

    def _pair_all(self) -> None:
        """The surest sign first, for all cells, so that no guess takes a place from its owner."""
        by_name, by_id, by_text = {}, {}, defaultdict(list)
        for index, origin in enumerate(self.reference.cells):
            by_text[origin.released].append(index)
            if self.is_same_edition or origin.has_lasting_name:
                by_name[origin.name] = by_id[origin.node.id] = index
        for cell in self.saved.cells:
            if cell.grade_id in by_name:
                self._pair(cell, by_name[cell.grade_id])

        def by_call(cell: SavedCell) -> Iterable[int | None]:
            # A student may call a check again in a cell of their own, which then holds one line.
            is_one_line = "\n" not in cell.text and not cell.grade_id
            return map(by_name.get, CHECK_CALL.findall(cell.text) if is_one_line else [])

        self._pair_free(lambda cell: [by_id.get(cell.id)])
        self._pair_free(lambda cell: by_text.get(cell.text, []))
        self._pair_free(by_call)
        self._pair_free(self._lookalikes)
        for index, found in self.copies.items():
            if self.reference.cells[index].role in ANSWERS:
                work = self.work_at(index)
                found.sort(key=lambda cell: cell not in work)
        self._adopt_unlabelled()

    def _pair(self, cell: SavedCell, index: int) -> None:
        self.copies.setdefault(index, []).append(cell)
        self._index_of[cell] = index

    def _pair_free(self, guesses: Callable[[SavedCell], Iterable[int | None]]) -> None:
        for cell in self.saved.cells:
            if cell not in self._index_of:
                free = (it for it in guesses(cell) if it is not None and it not in self.copies)
                if (index := next(free, None)) is not None:
                    self._pair(cell, index)

    def _lookalikes(self, cell: SavedCell) -> list[int]:
        """For a cell of the lesson's that has changed, and whose id says nothing."""
        if cell.role not in ("text", "demo", "setup"):
            return []
        likeness = {
            index: _likeness(origin.released, cell.text)
            for index, origin in enumerate(self.reference.cells)
            if origin.role == cell.role and index not in self.copies
        }
        alike = [index for index in likeness if likeness[index] >= _ALIKE]
        return sorted(alike, key=lambda index: -likeness[index])

    def _adopt_unlabelled(self) -> None:
        """Where an answer's cell is gone, take the likeliest new cell that stands in its place."""
        for index, origin in enumerate(self.reference.cells):
            if index in self.copies or origin.role not in ANSWERS or not self._was_asked(index):
                continue
            places = self._places()
            after = max((at for at, other in places.items() if other < index), default=-1)
            before = min((at for at in places if at > after), default=len(self.saved.cells))
            candidates = [
                cell
                for cell in self.saved.cells[after + 1 : before]
                if cell.text and not (cell in self._index_of or cell.grade_id or cell.role)
                if cell.is_code == (origin.node.cell_type == "code") and not self.is_given(cell)
            ]
            if candidates:
                best = max(candidates, key=lambda cell: _likeness(origin.released, cell.text))
                self._pair(best, index)
                self.adopted.append(index)

    def _was_asked(self, index: int) -> bool:
        """An exercise that the lesson has gained must not take a student's scratch cell."""
        cells = self.reference.cells
        check = next((at for at in range(index, len(cells)) if cells[at].role == "check"), None)
        if cells[index].role == "answer" and check in self.copies:
            return True
        return self.is_same_edition and index - 1 in self.copies

    def _places(self) -> dict[int, int]:
        """From where each copy that counts stands, to its reference cell's index."""
        return dict(sorted((found[0].at, index) for index, found in self.copies.items()))

    def _placed_extras(self) -> dict[int, list[SavedCell]]:
        """A cell follows what it followed, but stays ahead of the next answer or check."""
        places, latest = self._places(), {}
        following = len(self.reference.cells)
        for cell in reversed(self.saved.cells):
            latest[cell] = following
            if cell.at in places and self.reference.cells[places[cell.at]].role in (
                "answer",
                "check",
            ):
                following = places[cell.at]
        extras, previous = defaultdict(list), -1
        for cell in self.saved.cells:
            previous = places.get(cell.at, previous)
            if cell.at not in places and not self.is_given(cell):
                extras[min(latest[cell], previous + 1)].append(cell)
        return dict(extras)


def match(reference: Reference, saved: Saved) -> Match:
    return Match(reference, saved)


def _likeness(text: str, other: str) -> float:
    return SequenceMatcher(None, text.split(), other.split()[:_WORDS_COMPARED]).ratio()
