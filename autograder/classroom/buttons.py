"""nbgrader's own buttons, commands and API, made safe in our course folders.

nbgrader has no setting that replaces a whole step, so importing this module wraps a few of its
methods. For any other course they run as they were. A course folder's configuration loads it, and
so does the repository's startup/, for scripts and students' servers, which read none.
"""

import glob
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from copy import deepcopy
from fnmatch import fnmatchcase
from functools import partial, wraps
from pathlib import Path
from typing import Any, NoReturn

from nbgrader.converters import Autograde, GenerateFeedback, GenerateSolution, NbGraderException
from nbgrader.exchange.default import ExchangeCollect, ExchangeReleaseFeedback
from nbgrader.preprocessors import ClearHiddenTests
from nbgrader.validator import Validator

from autograder.classroom.folder import FOR_THE_EXCHANGE, SETTINGS, CourseFolder
from autograder.errors import ClassroomError

VALIDATE_SECONDS = 120
_STEPS = ("source", "submitted", "autograded", "feedback")
_KOMOREBI_GRADE = [sys.executable, "-PXutf8", "-c", "from autograder.cli import app; app()"]


def _instead_of(kind: type, method: str) -> Callable[[Callable[..., Any]], None]:
    """In a course folder, call the function with the step, the folder and nbgrader's own method."""

    def install(ours: Callable[..., Any]) -> None:
        stock = getattr(kind, method)

        @wraps(stock)
        def choose(step: Any, *arguments: Any, **options: Any) -> Any:
            if not Path(step.coursedir.root, SETTINGS).exists():
                return stock(step, *arguments, **options)
            try:
                folder = CourseFolder(Path(step.coursedir.root))
            except ClassroomError as error:
                _fail(step, str(error))
            return ours(step, folder, partial(stock, step), *arguments, **options)

        setattr(kind, method, choose)

    return install


@_instead_of(Autograde, "start")
def _autograde(step: Any, folder: CourseFolder, _: Any) -> None:
    _hand_over(step, folder, "autograde", *(["--force"] if step.force else []))


@_instead_of(GenerateFeedback, "start")
def _generate_feedback(step: Any, folder: CourseFolder, _: Any) -> None:
    _hand_over(step, folder, "feedback")


def _hand_over(step: Any, folder: CourseFolder, command: str, *options: str) -> None:
    """In a process of its own, since this one may be a Jupyter server."""
    asked = step.coursedir
    if _places(asked) != _places(folder.layout):
        _fail(step, "Set the gradebook and the folders in the course's own nbgrader_config.py.")
    sources = glob.glob(str(folder.place("source", asked.assignment_id)))  # noqa: PTH207
    names = {Path(it).name for it in sources} or {asked.assignment_id}
    lessons = sorted(names & {*folder.assignments()})
    if lessons:
        words = [command, *lessons, *options, *_students(step, folder, lessons)]
        step.log.info("Running: komorebi-grade %s", " ".join(words))
        done = subprocess.run(
            [*_KOMOREBI_GRADE, *words], cwd=folder.root, capture_output=True, encoding="utf-8"
        )
        said = (done.stdout + done.stderr).strip()
        if done.returncode:
            _fail(step, f"{said}\nOptions go to `komorebi-grade {command}`, in a terminal.")
        step.log.info("%s", said)
    if others := sorted(names - {*lessons}):
        _fail(
            step,
            f"{', '.join(others)} is not among this folder's lessons: "
            f"{', '.join(folder.assignments())}. Add a lesson with `komorebi-grade init .`. "
            "A plain nbgrader assignment runs unconfined, so it needs a course folder of its own.",
        )


def _places(layout: Any) -> list[Path]:
    places = [getattr(layout, f"{step}_directory") for step in _STEPS]
    places += [layout.db_url.removeprefix("sqlite:///"), layout.directory_structure]
    return [Path(layout.root, place).resolve() for place in places]


def _students(step: Any, folder: CourseFolder, lessons: list[str]) -> list[str]:
    pattern, excluded = step.coursedir.student_id, step.coursedir.student_id_exclude
    if pattern == "*" and not excluded:
        return []
    everyone = {it for name in lessons for it in folder.submitters(name)} - {*excluded.split(",")}
    chosen = sorted(it for it in everyone if it == pattern or fnmatchcase(it, pattern))
    if not chosen:
        _fail(step, f"No student {pattern!r} has handed in {', '.join(lessons)}.")
    return [f"--student={student}" for student in chosen]


def _fail(step: Any, message: str) -> NoReturn:
    """nbgrader's commands show only what was logged."""
    step.log.error("%s", message)
    raise NbGraderException(message) from None


@_instead_of(GenerateSolution, "start")
def _generate_solution(step: Any, _: CourseFolder, stock: Callable[[], None]) -> None:
    """A solution is made to be handed out, and the hidden tests hold the seeds."""
    step.preprocessors = [ClearHiddenTests, *step.preprocessors]
    stock()


@_instead_of(ExchangeCollect, "do_copy")
def _collect(step: Any, _: CourseFolder, stock: Any, source: str, *more: Any) -> None:
    """nbgrader follows links, with the instructor's access. One could lead to the master."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "work")
        if Path(source).is_symlink():
            copy.mkdir()
        else:
            shutil.copytree(source, copy, symlinks=True)
        for link in [it for it in copy.rglob("*") if it.is_symlink()]:
            step.log.warning("%s is a link, and was left out.", link.relative_to(copy))
            link.unlink()
        stock(str(copy), *more)


@_instead_of(ExchangeReleaseFeedback, "copy_files")
def _release_feedback(step: Any, folder: CourseFolder, stock: Callable[[], None]) -> None:
    """One student at a time, since nbgrader stops at the first who did not use the exchange."""
    for place in map(Path, sorted(glob.glob(step.src_path))):  # noqa: PTH207
        shown = place.relative_to(step.coursedir.root)
        if not all((place / name).exists() for name in FOR_THE_EXCHANGE):
            step.log.warning("Send %s yourself: that work did not come by the exchange.", shown)
        elif any(_shows_hidden_tests(page) for page in place.glob("*.html")):
            step.log.warning("%s shows hidden tests, and is held back. Generate it again.", shown)
        else:
            step.src_path = glob.escape(str(place))
            stock()


def _shows_hidden_tests(page: Path) -> bool:
    """As nbgrader's own pages do, which a folder from version 0.1.0 may hold."""
    return bool(re.search(rb">#+ BEGIN HIDDEN TESTS</span>", page.read_bytes()))


_stock_validate, _stock_preprocess = Validator.validate, Validator._preprocess


def _validate(validator: Any, filename: str) -> Any:
    file = Path(filename).absolute()
    for root in (it for it in {*file.parents, *file.resolve().parents} if (it / SETTINGS).exists()):
        layout = CourseFolder(root).layout
        for step in (layout.submitted_directory, layout.autograded_directory, "replaced"):
            if file.parent.resolve().is_relative_to((root / step).resolve()):
                raise ClassroomError(
                    f"Validate would run a student's code as you. Autograde {file.name} instead."
                )
    return _stock_validate(validator, filename)


def _preprocess(validator: Any, notebook: Any) -> Any:
    """A student's server never reads the course folder's configuration, with its longer time."""
    config = validator.config
    if "komorebi" in notebook.metadata:
        validator.config = deepcopy(config)
        validator.config.ExecutePreprocessor.setdefault("timeout", VALIDATE_SECONDS)
    try:
        return _stock_preprocess(validator, notebook)
    finally:
        validator.config = config


Validator.validate, Validator._preprocess = _validate, _preprocess
