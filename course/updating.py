"""Bringing a folder's notebooks to the installed lessons. Each old file is kept."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4

from autograder.files import names_beside, write_whole
from autograder.hand_in import BEFORE_UPDATE
from autograder.matching.reference import ANSWERS
from autograder.matching.saved import Saved, read_saved
from course import COURSE, NOTEBOOKS
from course.carrying import Carrier, is_valid
from course.work import Work, notebooks_in, references, work_in

_LEAST_SHARE = 1 / 3
"""With fewer of a lesson's cells, a notebook of another name is the student's own."""


@dataclass(frozen=True)
class _Change:
    file: Path
    before: Work
    after: bytes


def outdated(folder: Path) -> list[Path]:
    """The notebooks that `update` would change."""
    return [change.file for change in _changes(folder)]


def update(folder: Path) -> list[str]:
    """Say what was done. If this is cut short, running it again does the rest."""
    said, untouched = [], 0
    for change in _changes(folder):
        name = change.file.relative_to(folder)
        _keep(folder / BEFORE_UPDATE / name, change.before.content)
        # The date goes on saying when the student last worked here.
        write_whole(change.file, change.after, change.file.stat().st_mtime)
        if change.before.is_untouched:
            untouched += 1
        else:
            said.append(f"{name}: {' '.join(_account(change))}")
    if untouched:
        said.append(f"Updated {_count(untouched, 'notebook')} that held no work of yours.")
    said += [f"The old files are in {BEFORE_UPDATE}/."] if said else ["Nothing needed an update."]
    return said + [
        f"{file.relative_to(folder)} is left as it is: it is of version {saved.version}, "
        f"and the older {COURSE.version} is installed."
        for file in notebooks_in(folder)
        if _is_newer(saved := read_saved(file.read_bytes()))
    ]


def updated(work: Work) -> bytes:
    """A lesson's notebook as it should be. One that needs nothing keeps its bytes."""
    assert work.match
    if work.content == _fresh(work.lesson):
        return work.content
    after = _written(Carrier(work).notebook())
    is_sound = not work.is_damaged and is_valid(json.loads(work.content))
    return (
        work.content if is_sound and _outline(read_saved(after)) == _outline(work.saved) else after
    )


def _changes(folder: Path) -> Iterator[_Change]:
    for file in notebooks_in(folder):
        work = work_in(file.read_bytes())
        if _is_newer(work.saved):
            continue
        if _is_a_lesson(file, work):
            if (after := updated(work)) != work.content:
                yield _Change(file, work, after)
        elif work.saved.damaged and file.stem in references():
            yield _Change(file, work, _fresh(file.stem))


def _is_a_lesson(file: Path, work: Work) -> bool:
    if not (found := work.match):
        return False
    known = sum(bool(cell.role) or found.is_given(cell) for cell in work.saved.cells)
    return file.stem == work.lesson or known >= _LEAST_SHARE * len(found.reference.cells)


def _is_newer(saved: Saved) -> bool:
    ours, theirs = (re.findall(r"\d{1,9}", it)[:3] for it in (COURSE.version, saved.version))
    return list(map(int, theirs)) > list(map(int, ours))


def _fresh(lesson: str) -> bytes:
    return (NOTEBOOKS / f"{lesson}.ipynb").read_bytes()


def _outline(saved: Saved) -> list[Any]:
    """What an update is for. Outputs, and all that an editor adds when it saves, are not."""
    cells = [(it.text, it.node.get("cell_type"), it.grade_id, it.role) for it in saved.cells]
    return [saved.lesson, saved.version, *cells]


def _written(notebook: NotebookNode) -> bytes:
    # Half of a surrogate pair has no UTF-8 form, but JSON can spell it.
    return f"{v4.writes(notebook)}\n".encode(errors="backslashreplace")


def _keep(file: Path, content: bytes) -> None:
    names = chain([file], names_beside(file, "later"))
    place = next(it for it in names if not it.exists() or it.read_bytes() == content)
    write_whole(place, content)


def _account(change: _Change) -> Iterator[str]:
    before, after = change.before, work_in(change.after)
    if not before.match or not after.match:
        yield "nothing in it could be read, so it is a fresh copy now."
        return
    cells = after.match.reference.cells
    answers = sum(
        bool(after.match.work_at(at)) for at, it in enumerate(cells) if it.role in ANSWERS
    )
    own = sum(bool(cell.text) for found in after.match.extras.values() for cell in found)
    yield f"updated, with {_count(answers, 'answer')} and {_count(own, 'cell')} of your own."
    if before.saved.damaged:
        yield "The file was damaged. Look in the old one for any cell that is missing."
    asked = before.saved.names & after.match.reference.handed_out.exercises
    if gained := [it for it in after.match.reference.points if it not in asked]:
        yield f"{'Put back' if before.match.is_same_edition else 'New'}: {', '.join(gained)}."
    if lost := sorted(asked - set(after.match.reference.points)):
        yield f"No longer in the lesson: {', '.join(lost)}. Any answer is now a cell of your own."
    if undone := sorted(before.passed - after.passed):
        yield f"Run again: {', '.join(undone)}."


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
