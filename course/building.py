"""From the lessons' sources to what is committed beside them: notebooks, budgets, editions."""

import json
import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import nbformat

from autograder.errors import LessonError
from autograder.lessons import notebooks
from autograder.lessons.catalog import Lesson
from autograder.lessons.handed_out import HANDED_OUT, HandedOut
from autograder.lessons.rehearsal import measure_budgets
from autograder.lessons.source import read_cells
from autograder.matching.reference import Reference
from course import COURSE, NOTEBOOKS, SOURCE, START_PAGE, START_PAGE_EDITIONS

_PART = re.compile(r"^\*(Part \d+\. [^·*]+?) ·", re.MULTILINE)
_TERM = re.compile(r"^- (\*\*.+?\*\*.*?)(?=\n- |\n\n|\Z)", re.MULTILINE | re.DOTALL)


def lesson_files(lesson: Lesson) -> dict[Path, str | None]:
    """What a lesson's built files should hold; None for one that should not exist."""
    budgets = measure_budgets(lesson)
    master = Reference(
        lesson.name, notebooks.master(COURSE, lesson, lambda _: 0), lesson.handed_out
    )
    return {
        lesson.folder / HANDED_OUT: master.handed_out.as_text(),
        NOTEBOOKS / f"{lesson.name}.ipynb": _text(notebooks.student(COURSE, lesson)),
        lesson.folder / "budgets.json": json.dumps(budgets, indent=1) + "\n" if budgets else None,
    }


def course_files() -> dict[Path, str | None]:
    """The start page, and the notebooks of lessons that are gone."""
    cells = [
        replace(cell, text=cell.text.replace("{{contents}}", _contents()))
        if "{{contents}}" in cell.text
        else replace(cell, text=cell.text.replace("{{glossary}}", _glossary()))
        for cell in read_cells(SOURCE / f"{START_PAGE}.py")
    ]
    gone = [file for file in NOTEBOOKS.glob("*.ipynb") if file.stem not in COURSE.lessons]
    page = notebooks.notebook(COURSE, START_PAGE, cells, {})
    editions = Reference(START_PAGE, page, HandedOut.read(START_PAGE_EDITIONS)).handed_out
    return {
        **dict.fromkeys(gone),
        NOTEBOOKS / f"{START_PAGE}.ipynb": _text(page),
        START_PAGE_EDITIONS: editions.as_text(),
    }


def is_stale(file: Path, text: str | None) -> bool:
    return text != (file.read_text(encoding="utf-8") if file.exists() else None)


def store(file: Path, text: str | None) -> None:
    if text is None:
        file.unlink()
    else:
        file.write_text(text, encoding="utf-8", newline="\n")


def part_of(lesson: Lesson) -> str:
    if found := _PART.search(lesson.cells[0].text):
        return found[1]
    raise LessonError(f"{lesson.name}: the line under the title must begin like `*Part 3. Data ·`")


def terms_of(lesson: Lesson) -> list[str]:
    """The lesson's new words, each with its definition."""
    lists = [cell.text for cell in lesson.cells if cell.role == "terms"]
    return [" ".join(term.split()) for text in lists for term in _TERM.findall(text)]


def _contents() -> str:
    return "\n\n".join(
        f"**{part}**\n\n"
        + "\n".join(f"{it.number}. [{it.title}]({it.name}.ipynb)" for it in lessons)
        for part, lessons in groupby(COURSE.lessons.values(), part_of)
    )


def _glossary() -> str:
    entries = [
        f"- {term} ([lesson {lesson.number}]({lesson.name}.ipynb))"
        for lesson in COURSE.lessons.values()
        for term in terms_of(lesson)
    ]
    return "\n".join(sorted(entries, key=lambda entry: entry.lower().lstrip("-* `")))


def _text(notebook: nbformat.NotebookNode) -> str:
    nbformat.validate(notebook)
    return f"{nbformat.writes(notebook)}\n"
