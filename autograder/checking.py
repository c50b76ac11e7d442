"""The call in a check cell."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from IPython.core.getipython import get_ipython
from IPython.display import display

from autograder.judging.dependence import cells_behind
from autograder.judging.exercises import Attempt
from autograder.judging.panel import panel
from autograder.judging.verdict import FAILED, PASSED, VERDICT_TYPE, Verdict
from autograder.lessons.catalog import Course, Lesson
from autograder.lessons.handed_out import digest


class Checked(NamedTuple):
    verdict: Verdict
    cells: list[str]
    """The cells that its answers came from, as they were run, and last the check's own."""


checked: dict[str, Checked] = {}
"""Each exercise's latest check in this notebook, which may not have been saved yet."""
is_apart_from_judge = False
"""True in the process where a grader runs a student's cells. It cannot see the checks."""


class CheckFailed(AssertionError):
    """The error by which nbgrader knows that a check did not pass."""

    def _render_traceback_(self) -> list[str]:
        # The panel has said it all, and the frames are the checker's, not the learner's.
        return [str(self)]


class Checker:
    """A lesson's checks and budgets, as they are when it is made."""

    def __init__(self, lesson: Lesson) -> None:
        self._exercises, self._budgets = lesson.exercises, lesson.budgets

    def attempt(self, exercise: str, answers: Sequence[Any], seed: int) -> Attempt:
        return self._exercises[exercise].attempt(answers, self._budgets.get(exercise, {}), seed)


def run_check(course: Course, exercise: str, answers: Sequence[Any], seed: int) -> None:
    if is_apart_from_judge:
        return
    lesson = course.lesson_of(exercise)
    attempt = Checker(lesson).attempt(exercise, answers, seed)
    cells = _cells_judged()
    # nbgrader sets this variable while it grades or validates, when nobody is reading.
    is_read = not attempt.verdict.hidden and "NBGRADER_EXECUTION" not in os.environ
    # In a starter that is still as it came, finding the faulty line is the exercise.
    if is_read and not (cells and set(map(digest, cells)) <= set(lesson.handed_out.cells)):
        limits = lesson.budgets.get(exercise, {})
        attempt = lesson.exercises[exercise].located(attempt, answers, limits)
    verdict = replace(attempt.verdict, cells=tuple(map(digest, cells)))
    checked[exercise] = Checked(verdict, cells)
    shown = {"text/html": panel(attempt), "text/plain": f"{verdict}\n{attempt.gap}".strip()}
    display({**shown, VERDICT_TYPE: verdict.as_json()}, raw=True)
    # The first failure is the simplest to read; of passes, the last is the most telling.
    ranked = [trial for trial in attempt.trials if trial.failure][:1] or attempt.trials[::-1]
    pictures = [trial.picture for trial in ranked if trial.picture]
    if pictures and not verdict.hidden:
        display(pictures[0]())
    if verdict.status != PASSED:
        reason = "see above" if verdict.status == FAILED else "not attempted"
        raise CheckFailed(f"No points yet for {exercise}: {reason}.")


def _cells_judged() -> list[str]:
    shell = get_ipython()
    history = shell.history_manager.input_hist_raw if shell and shell.history_manager else []
    return cells_behind(history) if any(history) else []
