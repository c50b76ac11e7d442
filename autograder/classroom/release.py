"""`init`: the course folder, its masters, and the release made from them."""

import io
import json
import logging
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import ClearSolutions

from autograder import notebooks
from autograder.catalog import EXTRA_LESSONS, Course, Lesson, lessons_in
from autograder.classroom import OWN_CHECKS, ClassroomError
from autograder.classroom.folder import (
    CONFIG,
    FORMAT,
    SECRET,
    SETTINGS,
    CourseFolder,
    chosen,
    write_json,
)
from autograder.files import write_whole
from autograder.rehearsal import measure_budgets
from autograder.stubs import has_solution, stub_of

_CONFIG_TEXT = """\
from autograder.classroom.release import RELEASE_STEPS

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "{course_id}"

# Stubs keep their skeleton, also when Formgrader generates the release.
c.GenerateAssignment.preprocessors = RELEASE_STEPS
c.ClearSolutions.text_stub = "{prompt}"

# For stock `nbgrader autograde` and Validate; `komorebi-grade autograde` has its own limits.
c.ExecutePreprocessor.timeout = 120
"""


class KeepSkeletons(ClearSolutions):
    """Makes the course's own stubs, which nbgrader cannot: C++, starters and size hints."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        if notebooks.role_of(cell) == "answer" and has_solution(cell.source):
            cell.source = stub_of(cell.source)
            return cell, resources
        return super().preprocess_cell(cell, resources, cell_index)


RELEASE_STEPS = [
    KeepSkeletons if step is ClearSolutions else step
    for step in GenerateAssignment.preprocessors.default()
]


def set_up(
    root: Path,
    course: Course,
    wanted: Sequence[str],
    own: Path | None,
    points: Mapping[str, float],
    due: Mapping[str, datetime],
    upgrade: bool,
) -> Iterator[str]:
    """Make a course folder, or add to one, and say what was done. Edited masters are kept."""
    is_new = not (root / SETTINGS).exists()
    own_lessons = lessons_in(own) if own else {}
    if own and not own_lessons:
        raise ClassroomError(f"{own} holds no lesson: a folder NN_slug with a checks.py in it.")
    offered = {**course.lessons, **own_lessons}
    names = chosen(list(offered), wanted) if wanted else list(offered if is_new else own_lessons)
    folder = _created(root, course) if is_new else CourseFolder(root)
    held = folder.assignments()
    if upgrade:
        names += [name for name in held if name in offered]
    elif folder.settings["version"] != course.version and set(names) - set(held):
        raise ClassroomError(other_version(folder, course) + " Add --upgrade to move it on.")
    masters = {
        name: _master(folder, course, offered[name], name in own_lessons)
        for name in names
        if name not in held or name in own_lessons or upgrade
    }
    dates = {name: when for key, when in due.items() for name in chosen(held + names, [key])}
    masters |= _with_points(folder, masters, points)
    for name, master in sorted(masters.items()):
        yield _release(folder, name, master)
    if upgrade:
        folder.settings["version"] = course.version
    write_json(folder.root / SETTINGS, folder.settings)
    with folder.gradebook() as gradebook:
        for name, when in dates.items():
            gradebook.update_or_create_assignment(name, duedate=when.isoformat())
            yield f"{name} is due at {when:%Y-%m-%d %H:%M %Z}."


def other_version(folder: CourseFolder, course: Course) -> str:
    return (
        f"This folder was made with {course.name} {folder.settings['version']}, "
        f"and {course.version} is installed. Its checks may give other marks."
    )


def _created(root: Path, course: Course) -> CourseFolder:
    if (root / CONFIG).exists():
        raise ClassroomError(f"{root} already holds another nbgrader course. Name a new folder.")
    root.mkdir(parents=True, exist_ok=True)
    (root / SECRET).touch(mode=0o600)
    (root / SECRET).write_text(secrets.token_hex(32), encoding="utf-8")
    course_id = re.sub(r"[^A-Za-z0-9]+", "-", root.resolve().name).strip("-") or "course"
    prompt = notebooks.WRITTEN_PROMPT
    write_whole(root / CONFIG, _CONFIG_TEXT.format(course_id=course_id, prompt=prompt))
    settings = {"format": FORMAT, "version": course.version, "lessons": [], "points": {}}
    write_json(root / SETTINGS, settings)
    return CourseFolder(root)


def _master(folder: CourseFolder, course: Course, lesson: Lesson, is_own: bool) -> Any:
    master = notebooks.master(course, lesson, folder.seed_of)
    if is_own:
        # Students have not installed this lesson, so its checks travel beside the notebook.
        checks = folder.place("source", lesson.name) / OWN_CHECKS / lesson.name
        write_whole(checks / "budgets.json", json.dumps(measure_budgets(lesson)))
        write_whole(checks / "checks.py", (lesson.folder / "checks.py").read_bytes())
        setup = next((cell for cell in master.cells if notebooks.role_of(cell) == "setup"), None)
        if setup is None:
            raise ClassroomError(f"{lesson.name} needs a setup cell that imports `check`.")
        setup.source += f'\n\nimport os\n\nos.environ["{EXTRA_LESSONS}"] = "{OWN_CHECKS}"'
    return master


def _with_points(
    folder: CourseFolder, fresh: Mapping[str, Any], points: Mapping[str, float]
) -> dict[str, Any]:
    """The masters that change when the instructor's points, old and new, are put in."""
    held = folder.assignments() if points else []
    masters = {name: nbformat.read(folder.notebook("source", name), 4) for name in held}
    all_points = folder.settings["points"] | dict(points)
    changed, unknown = {}, set(points)
    for name, master in {**masters, **fresh}.items():
        under_heading = 0.0
        for cell in reversed(master.cells):
            marks = cell.metadata.get("nbgrader", {})
            if marks.get("grade") and marks["grade_id"] in (
                all_points if name in fresh else points
            ):
                marks["points"] = all_points[marks["grade_id"]]
                unknown.discard(marks["grade_id"])
                changed[name] = master
            under_heading += marks.get("points", 0)
            worth = f"({under_heading:g} point{'' if under_heading == 1 else 's'})"
            heading = r"(?m)^(### Exercise.*)\([\d.]+ points?\)$"
            cell.source, found = re.subn(heading, rf"\1{worth}", cell.source)
            under_heading = 0 if found else under_heading
    if unknown:
        raise ClassroomError(f"No lesson in this folder has an exercise {min(unknown)!r}.")
    folder.settings["points"] = all_points
    return changed


def _release(folder: CourseFolder, name: str, master: Any) -> str:
    file = folder.notebook("source", name)
    before = file.read_bytes() if file.exists() else None
    write_whole(file, nbformat.writes(master))
    layout = CourseDirectory(config=folder.config, assignment_id=name)
    generator = GenerateAssignment(layout, config=folder.config, force=True)
    errors = io.StringIO()
    generator.log = logging.Logger("generate", logging.ERROR)
    generator.log.addHandler(logging.StreamHandler(errors))
    try:
        generator.start()
    except NbGraderException as error:
        # nbgrader logs the cause, as a traceback, and raises only a summary.
        cause = (re.findall(r"(?m)^[\w.]+: .*", errors.getvalue()) or [error])[-1]
        if before is None:
            raise ClassroomError(f"nbgrader cannot release {name}. {cause}") from None
        write_whole(file, before)
        generator.start()
        return f"{name} is kept as it was. {cause}"
    if before is not None:
        folder.keep(before, "source", name)
    folder.settings["lessons"] = sorted({*folder.settings["lessons"], name})
    write_json(folder.root / SETTINGS, folder.settings)
    return f"{name} is in {folder.place('release', name).relative_to(folder.root)}."
