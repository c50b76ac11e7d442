"""A notebook as a student saved it, which may be anything from clean to cut short."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autograder.judging.verdict import PASSED, Verdict, verdicts_in

LARGEST_FILE_BYTES = 200_000_000
CHECK_CALL = re.compile(r"""^check\(\s*["']([\w-]+)["']""", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class SavedCell:
    at: int
    """Its place in the notebook."""
    text: str
    is_code: bool
    id: str
    grade_id: str
    role: str
    """As its metadata has it. A cell that the student added has none."""
    node: dict[str, Any] = field(repr=False)

    @cached_property
    def passes(self) -> list[Verdict]:
        """What its saved outputs show as passed. This earns no marks."""
        has_run = isinstance(self.node.get("outputs"), list)
        return [it for it in verdicts_in(self.node) if it.status == PASSED] if has_run else []


@dataclass(frozen=True)
class Saved:
    cells: list[SavedCell]
    lesson: str
    version: str
    damaged: bool
    metadata: dict[str, Any]

    @cached_property
    def passed(self) -> frozenset[str]:
        return frozenset(str(verdict.exercise) for cell in self.cells for verdict in cell.passes)

    @cached_property
    def names(self) -> frozenset[str]:
        """Its cells' labels and ids, and the exercises that it checks."""
        called = (name for cell in self.cells for name in CHECK_CALL.findall(cell.text))
        return frozenset([*called, *(name for it in self.cells for name in (it.grade_id, it.id))])


def read_saved(content: bytes) -> Saved:
    """What is no notebook at all has no cells."""
    text = content.decode(json.detect_encoding(content), errors="replace")
    try:
        notebook = json.loads(text, strict=False)
        cells, damaged = list(notebook["cells"]), False
    except (ValueError, KeyError, TypeError, RecursionError):
        notebook, cells, damaged = {}, _whole_cells(text), True
    metadata = notebook.get("metadata")
    return Saved(
        [_cell(at, node) for at, node in enumerate(it for it in cells if isinstance(it, dict))],
        _text_at(metadata, "komorebi", "lesson"),
        _text_at(metadata, "komorebi", "version"),
        damaged,
        metadata if isinstance(metadata, dict) else {},
    )


def _whole_cells(text: str) -> list[Any]:
    """The cells that survive in broken JSON. Quotes inside a string are escaped, so never match."""
    cells, decoder = [], json.JSONDecoder(strict=False)
    for start in re.finditer(r'\{\s*"(cell_type|attachments|id)"', text):
        with suppress(ValueError, RecursionError):
            cells.append(decoder.raw_decode(text, start.start())[0])
    return [cell for cell in cells if "source" in cell]


def _cell(at: int, node: dict[str, Any]) -> SavedCell:
    return SavedCell(
        at,
        _text_at(node, "source").replace("\r\n", "\n").rstrip(),
        node.get("cell_type") == "code",
        _text_at(node, "id") or _text_at(node, "metadata", "id"),
        _text_at(node, "metadata", "nbgrader", "grade_id"),
        _text_at(node, "metadata", "komorebi", "role"),
        node,
    )


def _text_at(node: Any, *keys: str) -> str:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    lines = node if isinstance(node, list) else [node]
    return "".join(line for line in lines if isinstance(line, str))
