"""What is solved and what is next, read from the check outputs saved in a folder's notebooks."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.notebooks import role_of
from autograder.verdict import PASSED, verdicts_in
from course import NOTEBOOKS, START_PAGE


@dataclass(frozen=True)
class Standing:
    """How far one lesson has got."""

    name: str
    title: str
    points: dict[str, float]
    solved: frozenset[str]
    trouble: str = ""

    @property
    def earned(self) -> float:
        return sum(self.points[exercise] for exercise in self.solved)

    @property
    def unsolved(self) -> list[str]:
        return [exercise for exercise in self.points if exercise not in self.solved]


def cells_of(notebook: bytes) -> list[dict[str, Any]]:
    """Raises ValueError for what is not a notebook."""
    match json.loads(notebook):
        case {"cells": list(cells)} if all(isinstance(cell, dict) for cell in cells):
            return cells
    raise ValueError("it holds no cells")


def text_of(cell: dict[str, Any]) -> str:
    return "".join(cell.get("source", ""))


def standings(folder: Path) -> list[Standing]:
    built = [file for file in sorted(NOTEBOOKS.glob("*.ipynb")) if file.stem != START_PAGE]
    return [_standing(file, folder) for file in built]


def next_up(lessons: list[Standing]) -> Standing | None:
    """The first unfinished lesson from the furthest one begun, since a route may skip some."""
    furthest = max((at for at, lesson in enumerate(lessons) if lesson.solved), default=0)
    return next((lesson for lesson in lessons[furthest:] + lessons if lesson.unsolved), None)


def summary(lessons: list[Standing]) -> str:
    solved, exercises = sum(len(it.solved) for it in lessons), sum(len(it.points) for it in lessons)
    earned, points = (
        sum(it.earned for it in lessons),
        sum(sum(it.points.values()) for it in lessons),
    )
    return f"{solved} of {exercises} exercises solved, for {earned:g} of {points:g} points."


def _standing(built: Path, folder: Path) -> Standing:
    fresh = cells_of(built.read_bytes())
    title = text_of(fresh[0]).partition("\n")[0].removeprefix("# ")
    points = {c["id"]: c["metadata"]["nbgrader"]["points"] for c in fresh if role_of(c) == "check"}
    solved, trouble = set(), ""
    # A copy such as `21_the_matrix_unit (1).ipynb` counts too.
    for file in folder.glob(f"{built.stem}*.ipynb"):
        try:
            verdicts = [v for cell in cells_of(file.read_bytes()) for v in verdicts_in(cell)]
        except ValueError:
            trouble = f"{file.name} is damaged, and is not counted."
            continue
        solved |= {verdict.exercise for verdict in verdicts if verdict.status == PASSED}
    return Standing(built.stem, title, points, frozenset(solved & set(points)), trouble)
