"""The installed lesson, with a student's answers, own cells and standing passes carried into it."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from nbformat import NotebookNode, from_dict, v4
from nbformat.validator import iter_validate

from autograder.judging.dependence import cells_behind
from autograder.judging.verdict import VERDICT_TYPE
from autograder.lessons.handed_out import digest
from autograder.matching.reference import ANSWERS, ReferenceCell
from autograder.matching.saved import SavedCell
from course.work import Work

_LESSONS_METADATA = ("komorebi", "nbgrader", "editable", "deletable")
_CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Carrier:
    def __init__(self, work: Work) -> None:
        assert work.match
        self._work, self._match, self._lesson = work, work.match, work.match.reference
        self._ids = {origin.node.id for origin in self._lesson.cells}
        self._lines = {line for it in self._lesson.cells for line in it.released.splitlines()}

    def notebook(self) -> NotebookNode:
        cells: list[NotebookNode] = []
        for index in range(len(self._lesson.cells) + 1):
            for extra in self._match.extras.get(index, []):
                cells += self._own(extra)
            if index < len(self._lesson.cells):
                cells += self._lesson_cell(index)
        fresh, saved = self._lesson.notebook.metadata, self._work.saved.metadata
        notebook = from_dict({**self._lesson.notebook, "cells": []})
        notebook.metadata = from_dict({**fresh, **saved, "komorebi": fresh.komorebi})
        if not is_valid(notebook):
            notebook.metadata = fresh
        notebook.cells = cells
        return notebook

    def _lesson_cell(self, index: int) -> Iterator[NotebookNode]:
        origin, copies = self._lesson.cells[index], self._match.copies.get(index, [])
        if not copies:
            yield deepcopy(origin.node)
            return
        cell = copies[0]
        is_edited = cell in self._match.work_at(index)
        # Students are asked to change demonstrations. One that the lesson may have corrected
        # since comes back as it is now, with the student's after it.
        is_theirs = origin.role in ANSWERS or (
            origin.role == "demo" and self._match.is_same_edition
        )
        if cell.text == origin.released or (is_edited and is_theirs):
            yield self._in_place(cell, origin)
        elif is_edited and origin.role == "check":
            # What was typed above the call may be the answer.
            yield from [*self._own(cell), deepcopy(origin.node)]
        else:
            yield from [deepcopy(origin.node), *(self._own(cell) if is_edited else [])]

    def _in_place(self, cell: SavedCell, origin: ReferenceCell) -> NotebookNode:
        node = self._node(cell, origin.node.cell_type, origin.node.id, origin.node.metadata)
        if origin.role == "check":
            self._record_answers(cell, node)
        return node

    def _own(self, cell: SavedCell) -> list[NotebookNode]:
        """As a cell of the student's own, which no later update takes for the lesson's."""
        index = self._match.index_of(cell)
        role = cell.role if index is None else self._lesson.cells[index].role
        kind = cell.node.get("cell_type")
        id = cell.id if _CELL_ID.fullmatch(cell.id) and not role else f"own-{digest(cell.text)}"
        while id in self._ids:
            id = f"own-{digest(id)}"
        self._ids.add(id)
        # A cell that an instructor added keeps the label that their grader knows it by.
        label = {} if role or not cell.grade_id else _metadata_of(cell)
        node = self._node(cell, kind if kind in ("markdown", "raw") else "code", id, label)
        if role == "text":
            node.source = self._notes_in(cell)
        return [node] if node.source or not role else []

    def _notes_in(self, cell: SavedCell) -> str:
        """The lines that a student typed into the lesson's text."""
        version = self._work.saved.version
        if version and version not in self._lesson.handed_out.versions:
            # Nothing says what that version's text was. The old file keeps it.
            return ""
        lines = [line for line in cell.text.splitlines() if not line or line not in self._lines]
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")

    def _node(self, cell: SavedCell, kind: str, id: str, marks: Any) -> NotebookNode:
        """The saved cell with its outputs, or else its text alone if Jupyter would refuse it."""
        source = cell.node.get("source")
        is_text = isinstance(source, str | list) and all(isinstance(it, str) for it in source)
        bare = {"cell_type": kind, "id": id, "metadata": marks}
        bare["source"] = "".join(source) if is_text else cell.text  # type: ignore[arg-type]
        bare |= {"outputs": [], "execution_count": None} if kind == "code" else {}
        own = {k: v for k, v in _metadata_of(cell).items() if k not in _LESSONS_METADATA}
        kept = ("outputs", "execution_count") if kind == "code" else ("attachments",)
        whole = bare | {name: cell.node[name] for name in kept if name in cell.node}
        whole["metadata"] = own | dict(marks)
        return from_dict(whole if is_valid({**v4.new_notebook(), "cells": [whole]}) else bare)

    def _record_answers(self, cell: SavedCell, node: NotebookNode) -> None:
        """Give a pass of version 0.1.0 its cells, so that a later change to them is noticed."""
        unrecorded = [verdict for verdict in cell.passes if not verdict.cells]
        if not unrecorded or self._match.is_same_edition:
            return
        if not all(self._work.stands(verdict, cell) for verdict in unrecorded):
            node.outputs, node.execution_count = [], None
            return
        code = [it for it in self._work.saved.cells if it.is_code and it is not cell]
        # A student's cell has the last word over a stub, and one above the check over one below.
        code.sort(key=lambda it: (not self._match.is_given(it), it.at < cell.at))
        behind = cells_behind([*(it.text for it in code), cell.text])
        for output in node.outputs:
            if VERDICT_TYPE in output.get("data", {}):
                output.data[VERDICT_TYPE]["cells"] = [digest(text) for text in behind]


def _metadata_of(cell: SavedCell) -> dict[str, Any]:
    metadata = cell.node.get("metadata")
    return metadata if isinstance(metadata, dict) else {}


def is_valid(notebook: Any) -> bool:
    """By the schema of the format's version that it names."""
    try:
        return not any(iter_validate(notebook))
    except (AttributeError, TypeError, ValueError):
        # In wording its complaint, the validator trips over what is wrong.
        return False
