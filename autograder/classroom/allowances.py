"""What one student is allowed: a later due date, or to leave a lesson out.

Both are kept in the folder's settings, since nbgrader has no place for either before a hand-in.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from logging import ERROR, Logger

from nbgrader.api import Assignment, Gradebook, SubmittedAssignment
from nbgrader.preprocessors import AssignLatePenalties

from autograder.classroom.folder import CourseFolder
from autograder.errors import ClassroomError

_EXTENSIONS, _EXCUSED = "extensions", "excused"


def extend(
    folder: CourseFolder,
    gradebook: Gradebook,
    lessons: Sequence[str],
    students: Sequence[str],
    until: datetime | None,
) -> Iterator[str]:
    """None takes the extension back. Marks that are there already follow at once."""
    for lesson in lessons if until else ():
        due = gradebook.find_assignment(lesson).duedate
        if due is None:
            raise ClassroomError(f"{lesson} has no due date. Set one with `init . --due`.")
        if until and until <= (due := due.replace(tzinfo=UTC)):
            raise ClassroomError(f"{lesson} is due at {shown(due)}. Give a later time.")
    _set(folder, _EXTENSIONS, lessons, students, until.isoformat() if until else None)
    for lesson in lessons:
        for entry in gradebook.assignment_submissions(lesson):
            if entry.student_id in students:
                entry.extension = None
                settle_lateness(folder, gradebook, entry)
        when = shown(until) if until else "the class's time"
        yield f"{lesson} is due at {when} for {', '.join(students)}."


def excuse(
    folder: CourseFolder, lessons: Sequence[str], students: Sequence[str], is_excused: bool
) -> Iterator[str]:
    _set(folder, _EXCUSED, lessons, students, is_excused)
    for lesson in lessons:
        counts = "no longer counts" if is_excused else "counts"
        yield f"{lesson} {counts} for {', '.join(students)}."


def excused_from(folder: CourseFolder, lesson: str) -> set[str]:
    return set(folder.settings.get(_EXCUSED, {}).get(lesson, {}))


def pass_on(folder: CourseFolder, stand_in: str, student: str) -> None:
    for kind in (_EXTENSIONS, _EXCUSED):
        for granted in folder.settings.get(kind, {}).values():
            if stand_in in granted:
                granted.setdefault(student, granted.pop(stand_in))
    folder.save()


def extension_of(folder: CourseFolder, assignment: Assignment, student: str) -> timedelta | None:
    until = folder.settings.get(_EXTENSIONS, {}).get(assignment.name, {}).get(student)
    if not until or not assignment.duedate:
        return None
    return max(datetime.fromisoformat(until) - assignment.duedate.replace(tzinfo=UTC), timedelta())


def settle_lateness(folder: CourseFolder, gradebook: Gradebook, entry: SubmittedAssignment) -> None:
    """Give a submission its extension and its penalty, and commit."""
    if (extension := extension_of(folder, entry.assignment, entry.student_id)) is not None:
        entry.extension = extension
    notebook = entry.notebooks[0]
    notebook.late_submission_penalty = None
    gradebook.db.commit()
    if late := entry.total_seconds_late:
        notebook.late_submission_penalty = late_penalty(
            folder, entry.student_id, notebook.score, late
        )
        gradebook.db.commit()


def late_penalty(folder: CourseFolder, student: str, score: float, seconds: float) -> float | None:
    """By the policy in nbgrader's configuration. None if there is none."""
    step = AssignLatePenalties(config=folder.config, log=Logger("quiet", ERROR))
    step.init_plugin()
    penalty = step.plugin_inst.late_submission_penalty(student, score, seconds)
    return None if penalty is None else min(max(penalty, 0), score)


def shown(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def _set(
    folder: CourseFolder, kind: str, lessons: Sequence[str], students: Sequence[str], value: object
) -> None:
    for lesson in lessons:
        granted = folder.settings.setdefault(kind, {}).setdefault(lesson, {})
        for student in students:
            if value:
                granted[student] = value
            else:
                granted.pop(student, None)
    folder.save()
