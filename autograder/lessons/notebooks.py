"""A lesson's three notebooks: the student's, the solved one, and the instructor's master."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from nbformat import NotebookNode, from_dict, v4

from autograder.lessons.catalog import Course, Lesson
from autograder.lessons.source import SourceCell
from autograder.lessons.stubs import solution_of, stub_of

NOTEBOOK_FORMAT = 1
WRITTEN_PROMPT = "*Double-click here, and replace this line with your answer.*"
_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def role_of(cell: Mapping[str, Any]) -> str | None:
    """`text`, `setup`, `demo`, `answer`, `check` or `written`; None for a cell that was added."""
    role: str | None = cell.get("metadata", {}).get("komorebi", {}).get("role")
    return role


def student(course: Course, lesson: Lesson) -> NotebookNode:
    forms = {"answer": lambda cell: stub_of(cell.text), "written": lambda cell: WRITTEN_PROMPT}
    return notebook(course, lesson.name, lesson.cells, forms)


def solved(course: Course, lesson: Lesson) -> NotebookNode:
    forms = {"answer": lambda cell: solution_of(cell.text)}
    return notebook(course, lesson.name, lesson.cells, forms)


def master(course: Course, lesson: Lesson, seed_of: Callable[[str], int]) -> NotebookNode:
    """Solutions between their markers, and each check again with its hidden seed."""
    forms = {"check": lambda cell: with_hidden_test(cell, seed_of)}
    return notebook(course, lesson.name, lesson.cells, forms)


def with_hidden_test(cell: SourceCell, seed_of: Callable[[str], int]) -> str:
    hidden = f'check("{cell.id}", {", ".join(cell.arguments)}, seed={seed_of(cell.id)})'
    return f"{cell.text}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"


def notebook(
    course: Course,
    name: str,
    cells: Iterable[SourceCell],
    forms: Mapping[str, Callable[[SourceCell], str]],
) -> NotebookNode:
    """`forms` gives, by role, what stands for a cell's own text."""
    seen: Counter[str] = Counter()
    built = []
    for cell in cells:
        if cell.role == "claims":
            continue
        role = "text" if cell.role in ("hints", "terms") else cell.role
        seen[role] += 1
        id = f"{cell.id}-answer" if role == "answer" else cell.id or f"{role}-{seen[role]}"
        make = v4.new_markdown_cell if role in ("text", "written") else v4.new_code_cell
        text = forms[role](cell) if role in forms else cell.text
        built.append(make(text, id=id, metadata=from_dict(_metadata(cell, role, id))))
    stamp = {"format": NOTEBOOK_FORMAT, "lesson": name, "version": course.version}
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}, "komorebi": stamp}
    return v4.new_notebook(cells=built, metadata=from_dict(metadata))


def _metadata(cell: SourceCell, role: str, id: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"komorebi": {"role": role}}
    if role == "check" or cell.raises:
        # The tag lets Run All go on past the cell's error.
        metadata["tags"] = ["raises-exception"]
    if role in ("text", "demo"):
        return metadata
    graded, locked = role in ("check", "written"), role in ("setup", "check")
    metadata["nbgrader"] = {
        "schema_version": 3,
        "grade_id": id,
        "grade": graded,
        "solution": not locked,
        "locked": locked,
        "task": False,
        **({"points": cell.points} if graded else {}),
    }
    return {**metadata, "deletable": False, **({"editable": False} if locked else {})}
