"""The course: its lessons, the kernels that they build on, and the student's commands."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from autograder.checking import run_check
from autograder.judging.exercises import VISIBLE_SEED
from autograder.lessons.catalog import Course, lessons_in

SOURCE = Path(__file__).parent / "source"
NOTEBOOKS = Path(__file__).parent / "notebooks"
START_PAGE = "00_start_here"
START_PAGE_EDITIONS = SOURCE / f"{START_PAGE}.json"

COURSE = Course(
    "Komorebi Lite",
    version("komorebi-lite"),
    lessons_in(SOURCE),
    preload=("course", "course.kit", "course.given.host", "komorebi_lite", "komorebi_lite.views"),
    crossing="course.crossing",
)

SHIPPED = (
    "course.given",
    "course.kit",
    "komorebi_lite.card.compute_unit.vector",
    "komorebi_lite.card.costs",
    "komorebi_lite.card.grid",
    "komorebi_lite.cube",
    "komorebi_lite.layout",
    "komorebi_lite.library",
    "komorebi_lite.metal",
    "komorebi_lite.numerics",
    "komorebi_lite.tensor_core",
    "komorebi_lite.views",
    "komorebi_lite.workgroups",
)
"""Where a student could find a ready-made answer. `verify` tries each function on every check."""


def check(exercise: str, *answers: Any, seed: int = VISIBLE_SEED) -> None:
    """Judge your answer to an exercise, and show what was found."""
    run_check(COURSE, exercise, answers, seed)
