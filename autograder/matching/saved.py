"""A notebook as it was handed in, which may be anything from clean to cut short."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from autograder.verdict import PASSED, verdicts_in

LARGEST_FILE_BYTES = 200_000_000


@dataclass(frozen=True)
class SavedCell:
    text: str
    is_code: bool
    id: str
    grade_id: str


@dataclass(frozen=True)
class Saved:
    cells: list[SavedCell]
    lesson: str
    version: str
    passed: frozenset[str]
    """The exercises that its saved outputs show as passed. This earns nothing."""
    damaged: bool


def read_saved(content: bytes) -> Saved:
    """What is no notebook at all has no cells."""
    text = content.decode(json.detect_encoding(content), errors="replace")
    try:
        notebook = json.loads(text, strict=False)
        cells, damaged = list(notebook["cells"]), False
    except (ValueError, KeyError, TypeError, RecursionError):
        notebook, cells, damaged = {}, _whole_cells(text), True
    cells = [cell for cell in cells if isinstance(cell, dict)]
    ran = [cell for cell in cells if isinstance(cell.get("outputs"), list)]
    return Saved(
        [_cell(cell) for cell in cells],
        _text_at(notebook, "metadata", "komorebi", "lesson"),
        _text_at(notebook, "metadata", "komorebi", "version"),
        frozenset(str(v.exercise) for c in ran for v in verdicts_in(c) if v.status == PASSED),
        damaged,
    )


def _whole_cells(text: str) -> list[Any]:
    """The cells that survive in broken JSON. Quotes inside a string are escaped, so never match."""
    cells, decoder = [], json.JSONDecoder(strict=False)
    for start in re.finditer(r'\{\s*"(cell_type|attachments|id)"', text):
        with suppress(ValueError, RecursionError):
            cells.append(decoder.raw_decode(text, start.start())[0])
    return [cell for cell in cells if "source" in cell]


def _cell(cell: dict[str, Any]) -> SavedCell:
    return SavedCell(
        _text_at(cell, "source").replace("\r\n", "\n").rstrip(),
        cell.get("cell_type") == "code",
        _text_at(cell, "id") or _text_at(cell, "metadata", "id"),
        _text_at(cell, "metadata", "nbgrader", "grade_id"),
    )


def _text_at(node: Any, *keys: str) -> str:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    lines = node if isinstance(node, list) else [node]
    return "".join(line for line in lines if isinstance(line, str))
