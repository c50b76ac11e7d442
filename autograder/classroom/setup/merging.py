"""A three-way merge: the instructor's edits of a master, carried onto a newer lesson."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import nbformat

from autograder.classroom.editions import is_own_test, needs_absent_answer
from autograder.lessons.handed_out import HandedOut, digest
from autograder.lessons.headings import HEADING_WITH_POINTS, with_points_changed
from autograder.lessons.notebooks import role_of, with_hidden_test
from autograder.lessons.source import SourceCell
from autograder.matching.match import match
from autograder.matching.reference import ANSWERS, Reference, ReferenceCell
from autograder.matching.saved import read_saved

_LIKELY_POINTS = [halves / 2 for halves in range(41)]


class Merge:
    """`base` is the lesson as it was before the instructor's edits. Only its digests are known."""

    def __init__(
        self, base: HandedOut, ours: Reference, lesson: Reference, seed_of: Callable[[str], int]
    ) -> None:
        self._base, self._ours, self._lesson, self._seed_of = base, ours, lesson, seed_of
        self.remarks: list[str] = []
        self.lost: set[str] = set()
        """The labels of the cells that go with the exercises which the lesson no longer has."""
        saved = read_saved(nbformat.writes(ours.notebook).encode())
        found = match(Reference(lesson.name, lesson.notebook, base), saved)
        self._pairs = {
            index: copies[0].at
            for index, copies in found.copies.items()
            if copies[0].role == lesson.cells[index].role
        }
        metadata = {**lesson.notebook.metadata, **ours.notebook.metadata}
        metadata["komorebi"] = lesson.notebook.metadata.komorebi
        self.notebook = nbformat.from_dict(
            {**lesson.notebook, "metadata": metadata, "cells": self._cells()}
        )

    def _cells(self) -> list[Any]:
        index_of = {at: index for index, at in self._pairs.items()}
        deleted = set(self._deleted())
        placed = [
            ((index, -1), self._merged(index))
            for index in range(len(self._lesson.cells))
            if index not in deleted
        ]
        staying = [self._lesson.cells[index] for (index, _), _ in placed]
        staying += [it for it in self._ours.cells if not self._is_lost(it)]
        previous, taken = -1, {cell.node.id for cell in self._lesson.cells}
        for at, cell in enumerate(self._ours.cells):
            previous = index_of.get(at, previous)
            if at not in index_of and self._is_kept(at, staying):
                node = deepcopy(cell.node)
                if node.id in taken or not cell.has_lasting_name:
                    node.id = f"own-{digest(f'{at}{node.source}')}"
                    if cell.role == "setup" and cell.grade_id:
                        node.metadata.nbgrader.grade_id = node.id
                placed.append(((previous, at), node))
        return [node for _, node in sorted(placed, key=lambda it: it[0])]

    def _merged(self, index: int) -> Any:
        new = self._lesson.cells[index]
        node = deepcopy(new.node)
        if index not in self._pairs:
            return node
        old = self._ours.cells[self._pairs[index]]
        if self._is_edited(old) and old.node.source != new.node.source:
            node = nbformat.from_dict({**deepcopy(old.node), "id": node.id})
            if old.grade_id and new.grade_id:
                node.metadata.nbgrader.grade_id = new.grade_id
            if self._is_edited(new):
                self.remarks.append(f"You and the lesson both changed {_called(new)}: yours stays.")
        else:
            node.metadata = nbformat.from_dict({**old.node.metadata, **node.metadata})
            if old.grade_id and not new.grade_id:
                node.metadata.nbgrader.grade_id = f"own-{digest(old.grade_id + node.source)}"
        if new.name in self._lesson.points and old.name in self._ours.points:
            node.metadata.nbgrader.points = self._ours.points[old.name]
        return node

    def _deleted(self) -> Iterator[int]:
        """The lesson's cells that the instructor took out. An exercise's text goes with it."""
        for section in _sections(self._lesson):
            cells = {it: self._lesson.cells[it] for it in section if it not in self._pairs}
            asked = {_exercise(it) for it in cells.values() if it.role in (*ANSWERS, "check")}
            gone = asked & self._base.exercises
            self.remarks += [f"{it} stays out, as you deleted it." for it in sorted(gone)]
            for index, cell in cells.items():
                if cell.role in (*ANSWERS, "check"):
                    is_deleted = _exercise(cell) in gone
                else:
                    is_deleted = asked == gone if asked else not self._is_edited(cell)
                if is_deleted:
                    yield index

    def _is_kept(self, at: int, staying: list[ReferenceCell]) -> bool:
        """For a cell of the old master that the lesson has no counterpart of."""
        cell = self._ours.cells[at]
        if self._is_lost(cell) or (
            is_own_test(cell) and needs_absent_answer(cell, self._ours.cells, staying)
        ):
            self.lost.add(cell.name)
            if self._is_edited(cell):
                self.remarks.append(
                    f"Your {cell.name} goes with the exercise that the lesson has lost. "
                    "It still serves for older notebooks."
                )
            return False
        if not role_of(cell.node) or cell.role in (*ANSWERS, "check"):
            return True
        if self._is_edited(cell) and not cell.has_lasting_name:
            self.remarks.append(f"Your {_called(cell)} stays, with no like cell in the lesson.")
        return self._is_edited(cell) or cell.has_lasting_name

    def _is_lost(self, cell: ReferenceCell) -> bool:
        if cell.role not in (*ANSWERS, "check") or cell.name in {
            it.name for it in self._lesson.cells
        }:
            return False
        # A lesson's cell has its label for an id. The instructor's copy of one has not.
        is_lessons = cell.role == "answer" and role_of(cell.node) and cell.node.id == cell.name
        return _exercise(cell) in self._base.exercises or bool(is_lessons)

    def _is_edited(self, cell: ReferenceCell) -> bool:
        text = cell.node.source.rstrip()
        if cell.role in ANSWERS:
            return digest(text) not in self._base.solutions
        if cell.role == "check":
            return digest(cell.released) not in self._base.cells or text != self._with_seed(cell)
        # `--points` rewrites an exercise's heading, which is no edit of the instructor's.
        worths = _LIKELY_POINTS if HEADING_WITH_POINTS.search(text) else []
        forms = [with_points_changed(text, it) for it in worths]
        return not any(digest(form) in self._base.cells for form in [text, *forms])

    def _with_seed(self, cell: ReferenceCell) -> str:
        return with_hidden_test(SourceCell("check", cell.released, cell.name), self._seed_of)


def _exercise(cell: ReferenceCell) -> str:
    return cell.name.removesuffix("-answer") if cell.role == "answer" else cell.name


def _sections(lesson: Reference) -> list[list[int]]:
    """The cells from each heading to the next."""
    sections: list[list[int]] = [[]]
    for index, cell in enumerate(lesson.cells):
        if cell.role == "text" and re.search(r"(?m)^##+ ", cell.released):
            sections.append([])
        sections[-1].append(index)
    return sections


def _called(cell: ReferenceCell) -> str:
    opening = cell.released.partition("\n")[0][:40]
    return cell.name if cell.has_lasting_name else f"{cell.name} ({opening!r})"
