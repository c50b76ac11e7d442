"""The call in a check cell."""

from collections.abc import Sequence
from typing import Any

from IPython.display import display

from autograder.catalog import Course, Lesson
from autograder.exercises import Attempt
from autograder.panel import panel
from autograder.verdict import FAILED, PASSED, VERDICT_TYPE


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
    attempt = Checker(course.lesson_of(exercise)).attempt(exercise, answers, seed)
    verdict = attempt.verdict
    shown = {"text/html": panel(attempt), "text/plain": str(verdict)}
    display({**shown, VERDICT_TYPE: verdict.as_json()}, raw=True)
    # The first failure is the simplest to read; of passes, the last is the most telling.
    ranked = [trial for trial in attempt.trials if trial.failure] or attempt.trials[::-1]
    pictures = [trial.picture for trial in ranked if trial.picture]
    if pictures and not verdict.hidden:
        display(pictures[0]())
    if verdict.status != PASSED:
        reason = "see above" if verdict.status == FAILED else "not attempted"
        raise CheckFailed(f"No points yet for {exercise}: {reason}.")
