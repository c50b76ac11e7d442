"""Reading lesson.py, a jupytext script, into cells that each have one role."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autograder.errors import LessonError
from autograder.judging.check_cells import Check, CheckCell, read_check_cell
from autograder.judging.exercises import VISIBLE_SEED
from autograder.lessons.headings import HEADING, with_points_added
from autograder.lessons.stubs import has_solution

_TEXT_ROLES = ("text", "hints", "terms", "written")
_CODE_ROLES = ("setup", "demo", "answer", "check", "claims")
_OPTIONS = {"role", "answer", "written", "points", "raises", "says", "lines_to_next_cell"}
_ID = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


@dataclass(frozen=True)
class SourceCell:
    role: str
    text: str
    id: str = ""
    """The exercise's id, for an answer, a check or a written answer."""
    points: float = 0
    raises: str = ""
    """The error that a demonstration makes on purpose."""
    says: str = ""

    @property
    def arguments(self) -> tuple[str, ...]:
        """The expressions that a check cell hands to its check."""
        return _only_check(self.text).arguments


def read_cells(file: Path) -> list[SourceCell]:
    # A student's check has no need of jupytext, which is slow to import.
    import jupytext

    cells = []
    for raw in jupytext.reads(file.read_text(encoding="utf-8"), fmt="py:percent").cells:
        try:
            cells.append(_cell(raw, file.parent))
        except (ValueError, OSError) as error:
            opening = raw.source.partition("\n")[0]
            where = f"{file.parent.name}, the cell that begins {opening!r}"
            raise LessonError(f"{where}: {error}") from None
    if not cells or not cells[0].text.startswith("# "):
        raise LessonError(f"{file.parent.name}: the first cell must be markdown, with the title")
    ids = Counter((cell.role == "answer", cell.id) for cell in cells if cell.id)
    if twice := [id for (_, id), count in ids.items() if count > 1]:
        raise LessonError(f"{file.parent.name}: two cells have the id {twice[0]}")
    return _with_points_in_headings(cells)


def _cell(raw: Any, folder: Path) -> SourceCell:
    options, is_text = raw.metadata, raw.cell_type == "markdown"
    if unknown := set(options) - _OPTIONS:
        raise ValueError(f"its `# %%` line has an unknown option, {min(unknown)}")
    text = re.sub(r"  # (noqa|fmt:).*", "", raw.source).strip("\n")
    named = next((role for role in ("answer", "written") if role in options), "")
    usual = "text" if is_text else "check" if "points" in options else "demo"
    role = named or options.get("role", usual)
    if role not in (_TEXT_ROLES if is_text else _CODE_ROLES):
        raise ValueError(f"a {raw.cell_type} cell cannot have the role {role}")
    if (role == "answer") != has_solution(text):
        raise ValueError("every answer cell, and no other, has BEGIN SOLUTION and END SOLUTION")
    id = _only_check(text).exercise if role == "check" else options.get(named, "")
    if id and not (_ID.fullmatch(id) and len(id) <= 50):
        raise ValueError(f"the id {id!r} must be lower-case words and hyphens, at most 50 long")
    if is_text:
        text = re.sub(r"\{\{include (.+?)\}\}", lambda found: _included(folder / found[1]), text)
    extras = {name: options[name] for name in ("points", "raises", "says") if name in options}
    return SourceCell(role, _folded_hints(text) if role == "hints" else text, id, **extras)


def _only_check(text: str) -> Check:
    match read_check_cell(text):
        case CheckCell([check], is_free_form=False):
            if check.arguments and check.seed == VISIBLE_SEED:
                return check
    raise ValueError('a cell with points holds one call, such as check("its-id", answer)')


def _included(file: Path) -> str:
    return file.read_text(encoding="utf-8").rstrip()


def _folded_hints(text: str) -> str:
    """Each hint folds inside the one before, so that they open one at a time."""
    hints = re.split(r"^\d\. ", text, flags=re.MULTILINE)[1:]
    if not 2 <= len(hints) <= 9:
        raise ValueError("hints are a numbered list of two to nine")
    opened = [
        f"<details><summary>Hint {number} of {len(hints)}</summary>\n\n{hint.strip()}\n\n"
        for number, hint in enumerate(hints, 1)
    ]
    return "".join(opened) + "</details>" * len(hints)


def _with_points_in_headings(cells: list[SourceCell]) -> list[SourceCell]:
    """An exercise's heading gains the points of the cells under it."""
    points, result = 0.0, []
    for cell in reversed(cells):
        points += cell.points
        if cell.role == "text" and HEADING.search(cell.text):
            cell, points = replace(cell, text=with_points_added(cell.text, points)), 0
        result.append(cell)
    return result[::-1]
