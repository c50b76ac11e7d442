"""`komorebi-grade`: grade a class. All commands but `init` run inside the course folder."""

import math
import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from sqlalchemy.exc import OperationalError

from autograder.classroom import allowances
from autograder.classroom.folder import CourseFolder
from autograder.classroom.gradescope.packing import write_autograder
from autograder.classroom.grading import batch
from autograder.classroom.intake.importing import import_work
from autograder.classroom.intake.moving import retire
from autograder.classroom.lms_columns import remember_columns
from autograder.classroom.people import People, Person
from autograder.classroom.results.export import export as export_marks
from autograder.classroom.results.feedback import write_feedback
from autograder.classroom.results.gradebooks import Wish
from autograder.classroom.results.report import Report
from autograder.classroom.results.score_sheets import Sheet, cautions, sheets_of
from autograder.classroom.roster import read_listing
from autograder.classroom.setup.init import Request, other_version, set_up
from autograder.errors import ClassroomError, LessonError
from autograder.files import write_whole
from autograder.lessons.catalog import installed_course
from autograder.sandbox.limits import Limits

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False)

Value = TypeVar("Value")
Assignments = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ASSIGNMENT]...", help="Names, numbers or ranges; all if left out."),
]
Students = Annotated[list[str] | None, typer.Option(help="Only this student.")]
SomeAssignments = Annotated[
    list[str], typer.Argument(metavar="ASSIGNMENT...", help="Names, numbers or ranges.")
]
SomeStudents = Annotated[list[str], typer.Option(help="A name, username, email address or ID.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]
Seconds = Annotated[float, typer.Option(min=0.1, help="CPU time for one cell.")]
Memory = Annotated[int, typer.Option(min=500, help="Megabytes for one notebook.")]
Lessons = Annotated[
    list[str] | None, typer.Option("--lessons", help="Such as 1-5,21; all if left out.")
]


@app.command()
def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)],
    lessons: Lessons = None,
    due: Annotated[
        list[str] | None, typer.Option(metavar="LESSONS=TIME", help="Such as 21=2027-03-01T17:00.")
    ] = None,
    points: Annotated[list[str] | None, typer.Option(metavar="EXERCISE=POINTS")] = None,
    own: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder of your own lessons."),
    ] = None,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Move on to the installed course; edits are kept.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
) -> None:
    """Make an nbgrader course folder with its release, or add to one."""
    with _plain_errors():
        worth, dates = _pairs(points, _points), _pairs(due, _moment)
        request = Request(lessons or [], own, worth, dates, upgrade, dry_run)
        _say(set_up(directory, installed_course(), request))


@app.command("import")
def import_(
    downloads: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Zips, folders or notebooks.")
    ] = None,
    roster: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A CSV file of students, or of groups."),
    ] = None,
    lessons: Lessons = None,
    student: Annotated[str, typer.Option(help="Whose it all is, if the files do not say.")] = "",
    received: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it was handed in, for due dates.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Give --received also to work that was seen before.")
    ] = False,
) -> None:
    """Place an LMS's download, hand-in zips or a folder under submitted/."""
    with _plain_errors(), (folder := CourseFolder(Path())).gradebook() as gradebook:
        if not downloads and not roster:
            raise ClassroomError("Name a download to import, or a --roster.")
        people, wanted = People(folder, gradebook), folder.assignments(lessons)
        when = _moment(received) if received else None
        for listing in [read_listing(file) for file in roster or []]:
            stood_for = people.enrol([person for person, _ in listing.students])
            people.save()
            _say([*retire(folder, people, stood_for), *remember_columns(folder, listing)])
        if roster:
            print(
                f"{sum(it.on_roster for it in people.by_id.values())} students are on the roster."
            )
        for download in downloads or []:
            done = import_work(folder, people, download, wanted, student, when, force)
            senders = f"{len(done.students)} student{'' if len(done.students) == 1 else 's'}"
            counts = f"{done.placed} placed and {done.unchanged} unchanged"
            _say([f"{download}: {counts}, from {senders}.", *done.remarks])
            if done.redated:
                print(f"Dates corrected: {done.redated}. Run `autograde` to bring the marks along.")
            if done.dates_kept:
                print(
                    f"Unchanged work keeps its first date, or its lack of one: {done.dates_kept}. "
                    "--force gives it this one."
                )
            if done.newcomers:
                _say([f"New students: {', '.join(done.newcomers)}."])
            _say(f"Not placed: {line}." for line in done.unplaced)


@app.command()
def autograde(
    assignments: Assignments = None,
    student: Students = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, help="Students at a time.")] = min(
        os.cpu_count() or 1, 8
    ),
    seconds: Seconds = 60,
    memory: Memory = 4000,
    force: Annotated[bool, typer.Option("--force", help="Also what has not changed.")] = False,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Run students' code without bubblewrap.")
    ] = False,
    any_version: Annotated[
        bool, typer.Option("--any-version", help="Grade with a course version not the folder's.")
    ] = False,
) -> None:
    """Grade what is new or has changed. After an interrupt, run it again."""
    with _plain_errors(), batch.sole_grader(folder := CourseFolder(Path())):
        course, limits = installed_course(), Limits(seconds, memory)
        if folder.settings["version"] != course.version and not any_version:
            raise ClassroomError(
                f"{other_version(folder, course)}\nInstall {folder.settings['version']} again, "
                "or pass --any-version, or move on with `komorebi-grade init . --upgrade`."
            )
        names = folder.assignments(assignments)
        waiting, current = batch.plan(folder, course, names, _ids(folder, student), limits, force)
        confinement = batch.confinement_for(folder, course, unconfined or not waiting)
        console, failures = Console(stderr=True), []
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            grading = batch.grade_all(folder, waiting, confinement, limits, jobs)
            for job, error in bar.track(grading, len(waiting), description="Grading"):
                if error:
                    whose = f"{job.submission.student}, {job.submission.master.name}"
                    failures.append(f"Not graded: {whose}: {error}")
    _say([*failures, f"{len(waiting) - len(failures)} graded, {current} unchanged."])
    print("`komorebi-grade report` shows the results, and what was repaired or needs a look.")
    raise typer.Exit(1 if failures else 0)


@app.command()
def feedback(assignments: Assignments = None, student: Students = None) -> None:
    """Write a page for each student, which opens offline and gives away no seed or solution."""
    with _results(assignments) as (folder, sheets, people):
        ids = _ids(folder, student)
        if unknown := {*ids} - {it for sheet in sheets for it in sheet.scripts}:
            raise ClassroomError(f"No work of {min(unknown)!r} is graded yet. Run `autograde`.")
        count = write_feedback(folder, sheets, _among(people, ids))
        _say([f"{count} pages are in {folder.layout.feedback_directory}/.", *cautions(sheets)])


@app.command()
def export(
    assignments: Assignments = None,
    to: Annotated[Path, typer.Option(file_okay=False, help="The folder to write.")] = Path(
        "export"
    ),
    gradebook: Annotated[
        Path | None,
        typer.Option(
            "--gradebook",
            "--worksheet",
            exists=True,
            dir_okay=False,
            help="The LMS's gradebook, or Moodle's worksheet. The lessons' sum is scaled to it.",
        ),
    ] = None,
    column: Annotated[
        str, typer.Option("--column", "--grade-column", help="The column that takes the sum.")
    ] = "",
    out_of: Annotated[
        float | None, typer.Option(min=0.01, max=1e6, help="That column's maximum.")
    ] = None,
    student: Students = None,
) -> None:
    """Write the marks by exercise, in total, and as each LMS imports them."""
    with _results(assignments) as (folder, sheets, people):
        chosen = _among(people, [people.one_called(name).id for name in student or []])
        wish = Wish(gradebook, column, out_of)
        _say([*export_marks(to, folder, sheets, people, chosen, wish), *cautions(sheets)])


@app.command()
def extend(
    assignments: SomeAssignments,
    student: SomeStudents,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Their due date.")] = None,
    undo: Undo = False,
) -> None:
    """Give a student a later due date, before or after they hand in."""
    with _allowance(assignments, student) as (folder, people, lessons, ids):
        if bool(until) == undo:
            raise ClassroomError("Give either --until TIME or --undo.")
        when = _moment(until) if until else None
        _say(allowances.extend(folder, people.gradebook, lessons, ids, when))


@app.command()
def excuse(assignments: SomeAssignments, student: SomeStudents, undo: Undo = False) -> None:
    """Leave lessons out of a student's total and maximum."""
    with _allowance(assignments, student) as (folder, _, lessons, ids):
        _say(allowances.excuse(folder, lessons, ids, not undo))


@app.command()
def report(assignments: Assignments = None) -> None:
    """Show pass rates, common mistakes, answers that are alike, and what needs a person's look."""
    with _results(assignments) as (folder, sheets, people):
        found = Report(folder, sheets, people.counted(_among(people, [])))
        write_whole(folder.root / "report.html", found.html())
        _say([*found.lines(), "\nThis is also in report.html."])


@app.command()
def gradescope(
    lessons: Annotated[list[str], typer.Argument(help="Names, numbers or ranges.")],
    to: Annotated[Path, typer.Option(dir_okay=False, help="The zip to write.")] = Path(
        "autograder.zip"
    ),
    seconds: Seconds = 60,
    memory: Memory = 4000,
) -> None:
    """Write an autograder for one Gradescope assignment."""
    with _plain_errors():
        folder, course = CourseFolder(Path()), installed_course()
        if folder.settings["version"] != course.version:
            raise ClassroomError(
                f"{other_version(folder, course)}\nMove on with `komorebi-grade init . --upgrade`."
            )
        _say(write_autograder(folder, folder.assignments(lessons), Limits(seconds, memory), to))


@contextmanager
def _results(wanted: list[str] | None) -> Iterator[tuple[CourseFolder, list[Sheet], People]]:
    with _plain_errors(), (folder := CourseFolder(Path())).gradebook() as gradebook:
        if not (sheets := sheets_of(folder, gradebook, wanted or [])):
            raise ClassroomError("Nothing is handed in yet. Run `import`, and then `autograde`.")
        yield folder, sheets, People(folder, gradebook)


@contextmanager
def _allowance(
    lessons: list[str], names: list[str]
) -> Iterator[tuple[CourseFolder, People, list[str], list[str]]]:
    with (
        _plain_errors(),
        batch.sole_grader(folder := CourseFolder(Path())),
        folder.gradebook() as gradebook,
    ):
        people = People(folder, gradebook)
        ids = [it if _has_folder(folder, it) else people.one_called(it).id for it in names]
        yield folder, people, folder.assignments(lessons), ids


def _ids(folder: CourseFolder, names: list[str] | None) -> list[str]:
    """A name that fits nobody is left for the command to refuse."""
    with folder.gradebook() as gradebook:
        people = People(folder, gradebook)
    return [
        it if _has_folder(folder, it) or not people.called(it) else people.one_called(it).id
        for it in names or []
    ]


def _has_folder(folder: CourseFolder, student: str) -> bool:
    """The exchange brings students of whom the gradebook knows nothing yet."""
    return any(student in folder.submitters(it) for it in folder.assignments())


def _among(people: People, ids: list[str]) -> list[Person]:
    return [it for id, it in sorted(people.by_id.items()) if id in ids or not ids]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (ClassroomError, LessonError, OSError) as error:
        sys.exit(str(error))
    except (sqlite3.OperationalError, OperationalError) as error:
        cause = getattr(error, "orig", error)
        sys.exit(f"The gradebook cannot be used: {cause}. Mend that, and run this again.")


def _say(lines: Iterable[str]) -> None:
    """Students' text must not reach the terminal as control codes."""
    for line in lines:
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in line), flush=True)


def _pairs(options: list[str] | None, parse: Callable[[str], Value]) -> dict[str, Value]:
    pairs = [option.partition("=") for option in options or []]
    return {name.strip(): parse(value.strip()) for name, _, value in pairs}


def _points(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ClassroomError(f"{text!r} is no number of points. Write --points exercise-id=2.5.")


def _moment(text: str) -> datetime:
    """In this machine's time zone unless another is given. A day alone means its end."""
    try:
        return datetime.fromisoformat(text if ":" in text else f"{text}T23:59:59").astimezone()
    except ValueError:
        raise ClassroomError(
            f"{text!r} is no time. Write 2027-03-01 or 2027-03-01T17:00."
        ) from None
