"""`komorebi-course`: the student's commands, and the author's."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from autograder.errors import LessonError
from autograder.files import unused_name, write_whole
from autograder.lessons.catalog import Lesson
from course import COURSE, SHIPPED, START_PAGE, folder, packing, restoring, updating
from course.progress import best_matmul, next_up, standings, summary

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False)

USUAL_FOLDER = Path("my-lessons")
Folder = Annotated[
    Path | None,
    typer.Argument(
        metavar="[DIR]",
        file_okay=False,
        help=f"Your folder of notebooks: this one if it holds the start page, or {USUAL_FOLDER}.",
    ),
]
Numbers = Annotated[list[int] | None, typer.Argument(help="Lessons; all if none is named.")]


@app.command()
def start(
    directory: Folder = None,
    lab: Annotated[bool, typer.Option(help="Open JupyterLab at the start page.")] = True,
) -> None:
    """Copy the notebooks into a folder, never over your work, and open the start page."""
    place = _place(directory)
    with _plain_errors():
        copied = folder.fill(place)
        count = f"{len(copied)} notebook{'' if len(copied) == 1 else 's'}"
        _say(f"{count} copied to {place}.", *folder.mend(place), *_update_notice(place))
    if lab:
        from jupyterlab.labapp import LabApp

        root = place.resolve()
        # In a container, root is often the only user.
        server = LabApp.initialize_server(
            [str(root / f"{START_PAGE}.ipynb"), f"--ServerApp.root_dir={root}", "--allow-root"]
        )
        server.web_app.settings["page_config_hook"] = _without_news
        server.start()


def _without_news(_: object, page: dict[str, Any]) -> dict[str, Any]:
    """JupyterLab would open by asking whether to fetch its news."""
    news = "@jupyterlab/apputils-extension:announcements"
    return {**page, "disabledExtensions": [*page.get("disabledExtensions", []), news]}


@app.command()
def progress(directory: Folder = None) -> None:
    """Show what the saved notebooks have solved, and what is next."""
    with _plain_errors():
        lessons = standings(place := _existing(directory))
        notice = _update_notice(place)
    for lesson in lessons:
        if lesson.solved or lesson.trouble:
            left = f"still open: {', '.join(lesson.unsolved)}" if lesson.unsolved else "done"
            count = f"{len(lesson.solved)} of {len(lesson.points)}"
            _say(f"{lesson.title:42} {count}  {left} {lesson.trouble}".rstrip())
    if best := best_matmul(place, lessons):
        print(best)
    upcoming = next_up(lessons)
    print(summary(lessons), f"Next: {upcoming.name}.ipynb" if upcoming else "That is all of them.")
    _say(*notice)


@app.command()
def pack(
    directory: Folder = None,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("komorebi-lessons.zip"),
    name: Annotated[str, typer.Option(help="Your name, for an instructor.")] = "",
) -> None:
    """Put everything that you have made into one zip, to hand in or to keep."""
    with _plain_errors():
        packed = packing.pack(_existing(directory), name)
        is_taken = output.exists() or output.is_symlink()
        target = unused_name(output.absolute(), "newer") if is_taken else output
        write_whole(target, packed.content)
    _say(*packed.said, f"Packed into {target}.")


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(metavar="ZIP", exists=True, dir_okay=False)],
    directory: Folder = None,
) -> None:
    """Put a zip's files back. Your work is never overwritten."""
    place = _place(directory)
    with _plain_errors():
        _say(*restoring.restore(place, archive.read_bytes()))
        folder.fill(place)
        _say(*_update_notice(place))


@app.command()
def update(directory: Folder = None) -> None:
    """Bring your notebooks to the installed lessons. Your answers and the old files are kept."""
    with _plain_errors():
        _say(*updating.update(place := _existing(directory)))
        if copied := folder.fill(place):
            _say(f"Copied in: {folder.briefly(copied)}.")


@app.command()
def build(
    lessons: Numbers = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; fail if stale.")] = False,
) -> None:
    """For authors: make the notebooks and budgets from course/source."""
    from course import building

    files: dict[Path, str | None] = {}
    with _plain_errors():
        for lesson in _chosen(lessons):
            files |= building.lesson_files(lesson)
        files |= building.course_files()
    stale = {file: text for file, text in files.items() if building.is_stale(file, text)}
    for file, text in stale.items():
        print("Stale:" if check else "Built:", f"{file.parent.name}/{file.name}")
        if not check:
            building.store(file, text)
    if check and stale:
        sys.exit("Run `komorebi-course build`.")


@app.command()
def verify(lessons: Numbers = None) -> None:
    """For authors: test the demonstrations, and each check on right and wrong answers."""
    from autograder.lessons.shortcuts import public_functions
    from autograder.lessons.verification import functions_shown, problems

    found, shipped = 0, public_functions(SHIPPED)
    with _plain_errors():
        for lesson in _chosen(lessons):
            earlier = [it for it in COURSE.lessons.values() if it.number < lesson.number]
            supplied = dict.fromkeys(f for it in earlier for f in functions_shown(it.cells))
            for problem in problems(lesson, [*supplied, *shipped]):
                found += 1
                print(f"{lesson.name}: {problem}\n")
    print(f"Problems found: {found}")
    raise typer.Exit(1 if found else 0)


def _say(*lines: str) -> None:
    if lines:
        print(folder.printable(lines))


def _update_notice(place: Path) -> list[str]:
    return folder.update_notice(place, f"Run `komorebi-course update {shlex.quote(str(place))}`")


def _place(directory: Path | None) -> Path:
    return directory or (Path() if Path(f"{START_PAGE}.ipynb").exists() else USUAL_FOLDER)


def _existing(directory: Path | None) -> Path:
    if not (place := _place(directory)).is_dir():
        raise folder.FolderError(f"There is no folder {place}. `komorebi-course start` makes one.")
    return place


def _chosen(numbers: list[int] | None) -> list[Lesson]:
    lessons = list(COURSE.lessons.values())
    if unknown := set(numbers or ()) - {lesson.number for lesson in lessons}:
        raise LessonError(f"No folder in course/source is lesson {min(unknown)}, with a checks.py.")
    return [lesson for lesson in lessons if not numbers or lesson.number in numbers]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (folder.FolderError, LessonError, OSError) as error:
        sys.exit(str(error))
