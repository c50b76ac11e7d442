"""The masters that a folder has held for one lesson, and what each student's notebook asked."""

import re
from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass

from nbformat import NotebookNode

from autograder.classroom.folder import CourseFolder
from autograder.classroom.masters import Master, earlier_masters
from autograder.matching.names import defined_names
from autograder.matching.reference import ANSWERS, Reference, ReferenceCell
from autograder.matching.saved import CHECK_CALL, Saved


@dataclass(frozen=True)
class Editions:
    master: Reference
    earlier: Sequence[Reference]
    """The latest first."""
    lost: Collection[str]
    """The cells of the exercises that upgrades have taken out."""

    @classmethod
    def of(cls, folder: CourseFolder, name: str) -> "Editions":
        return cls(Master(folder, name), earlier_masters(folder, name), folder.lost(name))

    def asked_of(self, saved: Saved, by_hand: Collection[str] = ()) -> Reference:
        """The master to mark a notebook by: its own edition, with the tests as they now stand."""
        edition = self._edition_of(saved)
        if edition is self.master:
            return edition
        now = {cell.name: cell for cell in self.master.cells if cell.grade_id}
        nodes = []
        for cell in edition.cells:
            if cell.name in now and cell.role == now[cell.name].role in ("check", "written"):
                nodes.append(_as_it_stands(cell, now[cell.name]))
            elif cell.role not in ("check", "written") or cell.name in {*self.lost, *by_hand}:
                nodes.append(cell.node)
        self._add_what_applies(nodes, edition)
        notebook = NotebookNode({**edition.notebook, "cells": nodes})
        return Reference(self.master.name, notebook, self.master.handed_out)

    def _edition_of(self, saved: Saved) -> Reference:
        """Only a whole edition can be chosen, so deleting an exercise does not excuse it."""
        signs = {sign for it in saved.cells for sign in (it.text, it.grade_id, it.id)} - {""}
        held = _questions(self.master) & signs
        possible = [self.master, *(it for it in self.earlier if held <= _questions(it))]
        if not any(_signs(it) & signs for it in possible):
            return self.master
        stamped = [it for it in possible if it.version == saved.version]
        known = signs & set().union(*map(_signs, possible))
        return min(stamped or possible, key=lambda it: len(known ^ _signs(it)))

    def _add_what_applies(self, nodes: list[NotebookNode], edition: Reference) -> None:
        """The instructor's own tests of answers that this edition has, and the setup for them."""
        names = {cell.name for cell in edition.cells}
        setups = {cell.released for cell in edition.cells if cell.role == "setup"}
        for index, cell in enumerate(self.master.cells):
            node = deepcopy(cell.node)
            if cell.role == "setup" and cell.released not in setups:
                # It gets no label, since the gradebook has no use for it and a student no copy.
                node.id = f"setup-{1000 + index}"
                node.metadata = NotebookNode(komorebi=NotebookNode(role="setup"))
            elif (
                cell.role != "check"
                or cell.name in names
                or not is_own_test(cell)
                or needs_absent_answer(cell, self.master.cells, edition.cells)
            ):
                continue
            above = {it.node.id for it in self.master.cells[:index] if it.grade_id}
            above |= {cell.node.id, *(f"setup-{1000 + it}" for it in range(index))}
            after = [at for at, it in enumerate(nodes) if it.id in above]
            nodes.insert(max(after, default=0) + 1, node)


def is_own_test(cell: ReferenceCell) -> bool:
    """A lesson's check calls the judge that has its name."""
    return cell.role == "check" and cell.name not in CHECK_CALL.findall(cell.node.source)


def needs_absent_answer(
    test: ReferenceCell, beside: Iterable[ReferenceCell], among: Sequence[ReferenceCell]
) -> bool:
    """Whether a test uses a name from an answer beside it, which the other cells do not give."""
    present = {cell.name for cell in among}
    absent = [it for it in beside if it.role == "answer" and it.name not in present]
    wanted = _defined(absent) - _defined(it for it in among if it.role in ("answer", "setup"))
    return bool(wanted & set(re.findall(r"\w+", test.node.source)))


def _defined(cells: Iterable[ReferenceCell]) -> set[str]:
    return {name for cell in cells for name in defined_names(cell.node.source)}


def _as_it_stands(old: ReferenceCell, now: ReferenceCell) -> NotebookNode:
    """A check that has come to call the answer by another name cannot judge the old answer."""
    node = deepcopy(now.node)
    if not is_own_test(now) and _first_call(old) != _first_call(now):
        node.source = old.node.source
    return node


def _first_call(cell: ReferenceCell) -> list[str]:
    return re.findall(r"(?m)^check\(.*", cell.released)[:1]


def _questions(edition: Reference) -> set[str]:
    return {cell.name for cell in edition.cells if cell.role in ANSWERS}


def _signs(edition: Reference) -> set[str]:
    labelled = (*ANSWERS, "check")
    return {cell.name if cell.role in labelled else cell.released for cell in edition.cells}
