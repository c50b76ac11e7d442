"""`autograde`: many submissions at once, each recorded whole or not at all."""

import hashlib
import queue
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nbgrader.api import Assignment, Grade, Gradebook, MissingEntry, SubmittedNotebook
from nbgrader.exchange.default import Exchange
from nbgrader.utils import parse_utc

from autograder.classroom.allowances import extension_of, settle_lateness
from autograder.classroom.cells import is_recorded
from autograder.classroom.editions import Editions
from autograder.classroom.folder import (
    RECORD,
    SETTINGS,
    TIMESTAMP,
    CourseFolder,
    digest_of,
    record_of,
    write_json,
)
from autograder.classroom.grading.submissions import Result, Submission
from autograder.errors import ClassroomError
from autograder.files import write_whole
from autograder.lessons.catalog import OWN_CHECKS, Course
from autograder.sandbox.bubblewrap import Confinement, bubblewrap
from autograder.sandbox.client import Sandbox
from autograder.sandbox.limits import Limits
from autograder.sandbox.systems import refuse_windows


@dataclass(frozen=True)
class Job:
    submission: Submission
    fingerprint: str
    """Covers all that the marks depend on."""


@contextmanager
def sole_grader(folder: CourseFolder) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with its process. Nothing is stored."""
    with closing(sqlite3.connect(folder.root / f".{SETTINGS}.lock", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise ClassroomError(
                "Another `autograde` or `init` is running in this folder."
            ) from None
        yield


def plan(
    folder: CourseFolder,
    course: Course,
    assignments: Sequence[str],
    students: Sequence[str],
    limits: Limits,
    force: bool,
) -> tuple[list[Job], int]:
    """The submissions to grade, and how many others are up to date."""
    jobs, current, unseen = [], 0, set(students)
    with folder.gradebook() as gradebook:
        for name in assignments:
            submitters = [it for it in folder.submitters(name) if it in students or not students]
            if not submitters:
                continue
            unseen -= set(submitters)
            editions, entry = Editions.of(folder, name), gradebook.find_assignment(name)
            if not is_recorded(gradebook, editions.master, editions.lost):
                raise ClassroomError(
                    f"The master of {name} and the gradebook differ in cells or points. "
                    "Run `komorebi-grade init .` to release it again. Marks are kept."
                )
            lesson = course.with_lessons(folder.place("source", name) / OWN_CHECKS).lessons.get(
                name
            )
            judges = frozenset(lesson.exercises if lesson else ())
            by_hand = _marked_by_hand(gradebook, entry)
            common = [digest_of(folder.place("source", name)), course.version, limits]
            common += [entry.duedate, folder.config.LateSubmissionPlugin]
            extensions = {it.student_id: it.extension for it in entry.submissions}
            for student in submitters:
                submission = Submission(folder, editions, student, by_hand[student], judges)
                extension = extension_of(folder, entry, student) or extensions.get(student)
                depends_on = [*common, submission.digest(), extension]
                fingerprint = hashlib.sha256(repr(depends_on).encode()).hexdigest()
                recorded = record_of(folder, name, student).get("fingerprint")
                if force or recorded != fingerprint or student not in extensions:
                    jobs.append(Job(submission, fingerprint))
                else:
                    current += 1
    if unseen:
        raise ClassroomError(
            f"No student {min(unseen)!r} has handed in any of these lessons. "
            f"Give the name of their folder in {folder.layout.submitted_directory}/."
        )
    return jobs, current


def confinement_for(folder: CourseFolder, course: Course, unconfined: bool) -> Confinement:
    refuse_windows()
    if unconfined:
        return Confinement()
    exchange = folder.config.Exchange.get("root", Exchange.root.default())
    return bubblewrap(course, [folder.root, Path(exchange)])


def grade_all(
    folder: CourseFolder,
    jobs: Sequence[Job],
    confinement: Confinement,
    limits: Limits,
    workers: int,
) -> Iterator[tuple[Job, Exception | None]]:
    """Each student has a sandbox of their own. Only the calling thread writes anything."""
    by_student = defaultdict(list)
    for job in jobs:
        by_student[job.submission.student].append(job)
    students = iter(list(by_student.values()))
    finished: queue.Queue[tuple[Job, Result | Exception]] = queue.Queue(workers)

    def work() -> None:
        with closing(Sandbox(confinement, limits)) as sandbox:
            for own_jobs in students:
                sandbox.change_student()
                for job in own_jobs:
                    try:
                        finished.put((job, job.submission.grade(sandbox)))
                    except Exception as error:
                        sandbox.close()
                        finished.put((job, error))

    # Daemons, so that an interrupt need not wait for them; their sandboxes end with this process.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(workers)]
    for thread in threads:
        thread.start()
    with folder.gradebook() as gradebook:
        for _ in jobs:
            job, result = finished.get()
            if isinstance(result, Result):
                _record(gradebook, job, result)
            yield job, None if isinstance(result, Result) else result
    for thread in threads:
        thread.join()


def _marked_by_hand(gradebook: Gradebook, entry: Assignment) -> dict[str, set[str]]:
    marked = gradebook.db.query(Grade).filter(Grade.manual_score.is_not(None))
    found = defaultdict(set)
    for grade in marked.join(SubmittedNotebook).filter_by(notebook=entry.notebooks[0]):
        found[grade.student.id].add(grade.name)
    return found


def _record(gradebook: Gradebook, job: Job, result: Result) -> None:
    """The fingerprint goes first and comes back last, so that an interrupt means a regrade."""
    submission = job.submission
    name, student, place = (
        submission.master.name,
        submission.student,
        submission.place("autograded"),
    )
    if earlier := record_of(submission.folder, name, student):
        write_json(place / RECORD, {**earlier, "fingerprint": None})
    try:
        entry = gradebook.find_submission(name, student)
    except MissingEntry:
        gradebook.update_or_create_student(student)
        with gradebook.db.no_autoflush:
            entry = gradebook.add_submission(name, student)
    entry.timestamp = _timestamp(submission)
    if entry.timestamp:
        write_whole(place / TIMESTAMP, (submission.place("submitted") / TIMESTAMP).read_bytes())
    notebook = entry.notebooks[0]
    for grade in notebook.grades:
        if grade.name in result.standing:
            continue
        if grade.name not in result.scores:
            grade.auto_score, grade.needs_manual_grade = 0, False
            continue
        grade.auto_score = result.scores[grade.name]
        # As in nbgrader, a manual mark stands, and is put up for a second look.
        grade.needs_manual_grade = grade.auto_score is None or grade.manual_score is not None
    for comment in notebook.comments:
        comment.auto_comment = "No response." if comment.name in result.unanswered else None
    settle_lateness(submission.folder, gradebook, entry)
    # Only now, since a mark stands if its answer is the one in this notebook.
    write_whole(place / f"{name}.ipynb", result.notebook)
    graded = {"fingerprint": job.fingerprint, "submitted": submission.digest()}
    write_json(place / RECORD, {**graded, **result.record})


def _timestamp(submission: Submission) -> datetime | None:
    try:
        return parse_utc(
            (submission.place("submitted") / TIMESTAMP).read_text(encoding="utf-8").strip()
        )
    except (OSError, ValueError, OverflowError):
        return None
