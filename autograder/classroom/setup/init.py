"""`init`: making a course folder, adding to it, and moving it on to the installed course."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autograder.classroom.cells import is_recorded
from autograder.classroom.folder import (
    CONFIG,
    FORMAT,
    SECRET,
    SETTINGS,
    CourseFolder,
    chosen,
    write_json,
)
from autograder.classroom.grading.batch import sole_grader
from autograder.classroom.masters import Master
from autograder.classroom.setup.upgrade import Change
from autograder.errors import ClassroomError
from autograder.files import drafted, write_whole
from autograder.lessons import notebooks
from autograder.lessons.catalog import EXTRA_LESSONS, OWN_CHECKS, Course, Lesson, lessons_in
from autograder.lessons.rehearsal import measure_budgets

_CONFIG_TEXT = """\
from autograder.classroom.release import RELEASE_STEPS

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "{course_id}"

# Stubs keep their skeleton, and a graded lesson can gain or lose cells, also in Formgrader.
c.GenerateAssignment.preprocessors = RELEASE_STEPS
c.ClearSolutions.text_stub = "{prompt}"

# For Validate and `nbgrader generate_solution`. Autograding has its own limits.
c.ExecutePreprocessor.timeout = 120
"""


@dataclass(frozen=True)
class Request:
    lessons: Sequence[str]
    own: Path | None
    points: Mapping[str, float]
    due: Mapping[str, datetime]
    upgrade: bool
    dry_run: bool


def set_up(root: Path, course: Course, request: Request) -> Iterator[str]:
    """Make a course folder, or add to one, and say what was done. Edited masters are kept."""
    is_new = not (root / SETTINGS).exists()
    own = lessons_in(request.own) if request.own else {}
    if request.own and not own:
        raise ClassroomError(
            f"{request.own} holds no lesson: a folder NN_slug with a checks.py in it."
        )
    offered = {**course.lessons, **own}
    names = list(offered if is_new else own)
    names = chosen(list(offered), request.lessons) if request.lessons else names
    if is_new and request.dry_run:
        yield f"{root} would be made, with {', '.join(names)}."
        return
    folder = _created(root, course, names) if is_new else CourseFolder(root)
    if not request.lessons:
        names += [name for name in folder.settings.get("unfinished", []) if name in offered]
    with nullcontext() if request.dry_run else sole_grader(folder):
        known = sorted({*folder.assignments(), *names})
        dates = {name: when for key, when in request.due.items() for name in chosen(known, [key])}
        changes, differing = _planned(folder, course, own, names, request)
        for change in differing:
            yield from (f"{change.name}: {it}" for it in [*change.remarks, *change.forecast()])
        if request.dry_run:
            yield f"Would remake: {', '.join(it.name for it in differing) or 'no lesson'}."
            yield "Nothing was changed."
            return
        if any(folder.submitters(it.name) for it in differing):
            yield folder.keep_gradebook()
        folder.settings["points"] |= request.points
        for change in changes:
            change.write()
            if change in differing:
                place = folder.place("release", change.name).relative_to(folder.root)
                yield f"{change.name} is in {place}."
        if request.upgrade:
            folder.settings["version"] = course.version
            yield f"The folder is at {course.name} {course.version}."
        folder.settings.pop("unfinished", None)
        folder.save()
        with folder.gradebook() as gradebook:
            for name, when in dates.items():
                gradebook.update_or_create_assignment(name, duedate=when.isoformat())
                yield f"{name} is due at {when:%Y-%m-%d %H:%M %Z}."


def other_version(folder: CourseFolder, course: Course) -> str:
    return (
        f"This folder was made with {course.name} {folder.settings['version']}, "
        f"and {course.version} is installed. Its checks may give other marks."
    )


def _planned(
    folder: CourseFolder,
    course: Course,
    own: Mapping[str, Lesson],
    names: Sequence[str],
    request: Request,
) -> tuple[list[Change], list[Change]]:
    """What to write, and the part of it that is known to differ. Nothing is written yet."""
    held, offered = folder.assignments(), {**course.lessons, **own}
    if not request.upgrade and folder.settings["version"] != course.version and {*names} - {*held}:
        raise ClassroomError(other_version(folder, course) + " Add --upgrade to move it on.")
    changes, differing, unknown = [], [], set(request.points)
    for name in sorted({*held, *names}):
        change = Change(folder, name)
        is_taken = request.upgrade or change.master is None or (name in own and name in names)
        if is_taken and name in offered:
            _take(change, course, offered[name], name in own)
        if change.master is None:
            raise ClassroomError(f"The master {folder.notebook('source', name)} is missing.")
        repriced = change.set_points(request.points)
        unknown -= repriced
        differs = change.is_new_master or not _is_released(folder, name)
        if (differs or is_taken or repriced) and change.release:
            changes.append(change)
            differing += [change] if differs else []
    if unknown:
        raise ClassroomError(f"No lesson in this folder has an exercise {min(unknown)!r}.")
    return changes, differing


def _is_released(folder: CourseFolder, name: str) -> bool:
    with folder.gradebook() as gradebook:
        is_known = is_recorded(gradebook, Master(folder, name), folder.lost(name))
    source, release = (folder.notebook(step, name) for step in ("source", "release"))
    return is_known and release.exists() and _labels(release) == _labels(source)


def _labels(file: Path) -> list[bytes]:
    return re.findall(rb'"grade_id":\s*"(.*?)"', file.read_bytes())


def _take(change: Change, course: Course, lesson: Lesson, is_own: bool) -> None:
    master = notebooks.master(course, lesson, change.folder.seed_of)
    if is_own:
        # Students have not installed this lesson, so its checks travel beside the notebook.
        checks = change.folder.place("source", lesson.name) / OWN_CHECKS / lesson.name
        change.beside[checks / "budgets.json"] = json.dumps(measure_budgets(lesson)).encode()
        change.beside[checks / "checks.py"] = (lesson.folder / "checks.py").read_bytes()
        setup = next((cell for cell in master.cells if notebooks.role_of(cell) == "setup"), None)
        if setup is None:
            raise ClassroomError(f"{lesson.name} needs a setup cell that imports `check`.")
        setup.source += f'\n\nimport os\n\nos.environ["{EXTRA_LESSONS}"] = "{OWN_CHECKS}"'
    change.take(lesson, master)


def _created(root: Path, course: Course, names: Sequence[str]) -> CourseFolder:
    """The secret comes first and the settings last, so a folder left half made is known as ours."""
    if not (root / SECRET).exists():
        if (root / CONFIG).exists():
            raise ClassroomError(
                f"{root} already holds another nbgrader course. Name a new folder."
            )
        with drafted(root / SECRET) as draft:
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_hex(32), encoding="utf-8")
    course_id = re.sub(r"[^A-Za-z0-9]+", "-", root.resolve().name).strip("-") or "course"
    if not (root / CONFIG).exists():
        prompt = notebooks.WRITTEN_PROMPT
        write_whole(root / CONFIG, _CONFIG_TEXT.format(course_id=course_id, prompt=prompt))
    settings = {"format": FORMAT, "version": course.version, "lessons": [], "points": {}}
    write_json(root / SETTINGS, {**settings, "unfinished": names})
    return CourseFolder(root)
