"""A written answer that was typed anywhere but in its own cell."""

import ast
from contextlib import suppress

from autograder.matching.match import Match
from autograder.matching.reference import ANSWERS

_GRADED = (*ANSWERS, "check")


def stray_answer(found: Match, index: int) -> list[str]:
    """The student's prose near a question whose own cell is untouched, or else at the very end.

    A person reads what this finds, so a note that is no answer costs less than an answer missed.
    """
    cells = found.reference.cells
    if cells[index].role != "written" or found.work_at(index):
        return []
    graded = [at for at, cell in enumerate(cells) if cell.role in _GRADED]
    before = max((at for at in graded if at < index), default=max(index - 2, -1))
    after = min((at for at in graded if at > index), default=len(cells))
    # The cell right under another question's own belongs to that question.
    first = before + 1 + (before in graded and cells[before].role == "written")
    near = _prose(found, range(min(first, index), after + 1))
    return near or _prose(found, range(max(graded[-1] + 2, after + 1), len(cells) + 1))


def _prose(found: Match, places: range) -> list[str]:
    texts, cells = [], found.reference.cells
    for at in places:
        texts += [
            cell.text
            for cell in found.extras.get(at, [])
            if found.index_of(cell) is None and (not cell.is_code or _is_prose(cell.text))
        ]
        if at < len(cells) and cells[at].role == "text" and found.is_same_edition:
            given = cells[at].released.splitlines()
            lines = (line for copy in found.work_at(at) for line in copy.text.splitlines())
            texts.append("\n".join(line for line in lines if line not in given))
    return list(dict.fromkeys(filter(str.strip, texts)))


def _is_prose(code: str) -> bool:
    """A new cell is a code cell, so words come as comments, as strings or as they are."""
    if code.startswith(("%", "!")):
        return code.startswith("%%markdown")
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        tree = ast.parse(code)
        strings = (it.value for it in ast.walk(tree) if isinstance(it, ast.Constant))
        comments = (line for line in code.splitlines() if line.lstrip().startswith("#"))
        return not tree.body or any(len(str(it).split()) > 3 for it in (*strings, *comments))
    return True
