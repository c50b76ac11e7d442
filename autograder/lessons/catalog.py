"""A course and its lessons, as folders."""

import json
import os
import re
import runpy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from autograder.bridge.crossing import Crossing
from autograder.judging.exercises import Exercise, Limits
from autograder.lessons.handed_out import HANDED_OUT, HandedOut
from autograder.lessons.source import SourceCell, read_cells

ENTRY_POINT = "komorebi_lite.course"
EXTRA_LESSONS = "KOMOREBI_LESSONS"
"""An environment variable that lists more folders of lessons, as PATH lists folders."""
OWN_CHECKS = "checks"
"""The folder, beside its notebook, that holds the checks of an instructor's own lesson."""


class Lesson:
    """A folder `NN_slug` that holds lesson.py, checks.py, wrong.py and what `build` writes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.number = int(folder.name.partition("_")[0])

    def __repr__(self) -> str:
        return f"<lesson {self.name}>"

    @cached_property
    def cells(self) -> list[SourceCell]:
        return read_cells(self.folder / "lesson.py")

    @property
    def title(self) -> str:
        return re.sub(r"^# (\d+\. )?", "", self.cells[0].text.splitlines()[0])

    @property
    def points(self) -> dict[str, float]:
        """Each autograded exercise's points, in order."""
        return {cell.id: cell.points for cell in self.cells if cell.role == "check"}

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        names = runpy.run_path(str(self.folder / "checks.py"))
        return {item.id: item for item in names.values() if isinstance(item, Exercise)}

    @property
    def handed_out(self) -> HandedOut:
        return HandedOut.read(self.folder / HANDED_OUT)

    @property
    def budgets(self) -> dict[str, Limits]:
        file = self.folder / "budgets.json"
        return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def lessons_in(folder: Path) -> dict[str, Lesson]:
    """The lessons in a folder, by name and in order."""
    found = [Lesson(checks.parent) for checks in folder.glob("[0-9]*_*/checks.py")]
    return {lesson.name: lesson for lesson in sorted(found, key=lambda it: (it.number, it.name))}


@dataclass(frozen=True)
class Course:
    name: str
    version: str
    lessons: dict[str, Lesson]
    preload: tuple[str, ...] = ()
    """Modules that nearly every lesson imports, which a grader may load once and then fork."""
    crossing: str = ""
    """The module whose `CROSSING` says what may pass between a judge and the answers."""

    def load_crossing(self) -> Crossing:
        crossing: Crossing = import_module(self.crossing).CROSSING if self.crossing else Crossing()
        return crossing

    def with_lessons(self, folder: Path) -> "Course":
        """This course and the lessons in another folder."""
        return replace(self, lessons={**self.lessons, **lessons_in(folder)})

    def with_extra_lessons(self) -> "Course":
        """This course and the lessons that the environment names."""
        course = self
        for folder in filter(None, os.environ.get(EXTRA_LESSONS, "").split(os.pathsep)):
            course = course.with_lessons(Path(folder))
        return course

    def lesson_of(self, exercise: str) -> Lesson:
        """Find an exercise's lesson, running only the checks that mention its id."""
        for lesson in self.with_extra_lessons().lessons.values():
            text = (lesson.folder / "checks.py").read_text(encoding="utf-8")
            if exercise in text and exercise in lesson.exercises:
                return lesson
        if any(exercise in lesson.handed_out.exercises for lesson in self.lessons.values()):
            raise LookupError(
                f"This notebook is out of date: the lesson no longer has {exercise}. "
                "Save it, then press Update on the start page or run `komorebi-course update`. "
                "Your answers will be kept."
            )
        raise LookupError(f"{self.name} {self.version} has no exercise {exercise!r}")


@cache
def installed_course() -> Course:
    for entry in entry_points(group=ENTRY_POINT):
        course: Course = entry.load()
        return course
    raise LookupError(f"no installed package offers the entry point {ENTRY_POINT}")
