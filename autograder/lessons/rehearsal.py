"""Running a lesson's cells in this process, as a notebook would, to test the lesson itself."""

import warnings
from collections.abc import Iterable
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from autograder.errors import LessonError
from autograder.judging.exercises import Limits
from autograder.judging.verdict import PASSED
from autograder.lessons.catalog import Lesson
from autograder.lessons.source import SourceCell
from autograder.lessons.stubs import solution_of


def fresh_shell() -> InteractiveShell:
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.reset()
    return shell


def run_cell(shell: InteractiveShell, text: str) -> BaseException | None:
    """Run a cell in silence, and give its error."""
    with capture_output(), warnings.catch_warnings():
        result = shell.run_cell(text, store_history=True)
    return result.error_before_exec or result.error_in_exec


def answer_cells(lesson: Lesson, check: SourceCell) -> list[SourceCell]:
    """The answer cells that a check judges: the last run of them above it."""
    found: list[SourceCell] = []
    for cell in reversed(lesson.cells[: lesson.cells.index(check)]):
        if cell.role == "answer":
            found.insert(0, cell)
        elif cell.role == "check" and found:
            break
    return found


def solution_texts(lesson: Lesson, check: SourceCell) -> list[str]:
    return [solution_of(cell.text) for cell in answer_cells(lesson, check)]


def answers_from(lesson: Lesson, check: SourceCell, texts: Iterable[str]) -> list[Any]:
    """What a check would be handed after the setup cells and these texts, and nothing else."""
    shell = fresh_shell()
    above = lesson.cells[: lesson.cells.index(check)]
    for text in [*(cell.text for cell in above if cell.role == "setup"), *texts]:
        if error := run_cell(shell, text):
            raise LessonError(f"{check.id}: with only the setup cells run, it raises {error!r}")
    # The next shell empties this one's names, so the answers must be used before then.
    return [shell.ev(argument) for argument in check.arguments]


def measure_budgets(lesson: Lesson) -> dict[str, Limits]:
    """Pass each solution without the demonstrations, and give the budgets that follow from it."""
    if differing := set(lesson.points) ^ set(lesson.exercises):
        raise LessonError(f"{lesson.name}: {min(differing)} needs a check cell and a judge")
    checks = (lesson.folder / "checks.py").read_text(encoding="utf-8")
    if computed := [id for id in lesson.points if id not in checks]:
        raise LessonError(f"{lesson.name}: checks.py must spell out {computed[0]}, to be found")
    budgets: dict[str, Limits] = {}
    for check in (cell for cell in lesson.cells if cell.role == "check"):
        answers = answers_from(lesson, check, solution_texts(lesson, check))
        attempt = lesson.exercises[check.id].attempt(answers, None)
        if attempt.verdict.status != PASSED:
            raise LessonError(f"{lesson.name}: the solution does not pass.\n{attempt.verdict}")
        if measured := {trial.case: trial.measured for trial in attempt.trials if trial.measured}:
            budgets[check.id] = measured
    return budgets
