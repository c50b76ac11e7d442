"""The instructor's master of a lesson."""

from pathlib import Path
from typing import Any

import nbformat

from autograder.classroom.folder import CourseFolder
from autograder.errors import ClassroomError
from autograder.lessons.catalog import installed_course
from autograder.lessons.handed_out import HandedOut
from autograder.matching.reference import Reference


class Master(Reference):
    """It knows the course's earlier editions of its lesson, and this folder's."""

    def __init__(self, folder: CourseFolder, name: str) -> None:
        lesson = installed_course().lessons.get(name)
        earlier = lesson.handed_out if lesson else HandedOut()
        for edition in earlier_masters(folder, name):
            earlier |= edition.handed_out
        super().__init__(name, read_master(folder.notebook("source", name)), earlier)


def earlier_masters(folder: CourseFolder, name: str) -> list[Reference]:
    """The latest first."""
    files = (folder.root / "replaced" / "source").glob(f"{name}-*.ipynb")
    latest_first = sorted(files, key=lambda file: (-file.stat().st_mtime_ns, file))
    return [Reference(name, read_master(file)) for file in latest_first]


def read_master(file: Path) -> Any:
    try:
        return nbformat.read(file, 4)
    except ValueError as error:
        raise ClassroomError(f"The master {file} is damaged: {error}") from None
