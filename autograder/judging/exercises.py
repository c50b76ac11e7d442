"""An exercise: named cases, and a judge that runs an answer on one of them."""

import copy
import io
import math
import re
import reprlib
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from autograder.judging.errors import cause_of, described, own_lines, text_at
from autograder.judging.locating import faulty_line
from autograder.judging.returns import Returns
from autograder.judging.slips import leftover_in, slip_in
from autograder.judging.stopwatch import seconds_used
from autograder.judging.verdict import FAILED, NOT_ATTEMPTED, PASSED, Case, Cost, Verdict, proof_of

VISIBLE_SEED = 0
_STILL_A_GAP = "An answer is still `...`. Replace it, or run its cell again if that has changed."
_PRINTED_CHARACTERS = 4000
# A slower case leaves no time to try edits of the answer.
_SEARCHED_SECONDS = 1.0
_SEARCH_SECONDS = 3.0
_SEARCH_SECONDS_IF_EXPLAINED = 1.5
_CHECK_SECONDS = 4.0
# One failure settles the verdict, and its cause is a better use of the time than more cases.
_SECONDS_AFTER_A_FAILURE = 1.0
_OTHER_SEEDS = (1, 2, 3, 4)
_OF_WRONG_TYPES = (TypeError, ValueError, AttributeError, IndexError)

Limits = Mapping[str, Mapping[str, float]]
"""An exercise's stored budgets, by case and then by unit."""


class Guess(str):
    """A cause that rests on one wrong value alone, which may fit it by chance."""


class Clue(Guess):
    """A cause that only says how a result differs, and not what made it differ."""


class Settled(str):
    """A cause that needs no search for a line: many edits would hide it, and none would mend it."""


class Failure(Exception):
    """A judge's objection: what is wrong, its likely cause, and a grid that marks wrong tiles."""

    def __init__(self, message: str, cause: str = "", tile_map: Any = None) -> None:
        super().__init__(message)
        self.cause = cause
        self.tile_map = tile_map

    @classmethod
    def of(cls, error: BaseException, cause: str = "") -> "Failure":
        """An answer's own error, with the learner's line, and the cause that a judge has found."""
        return cls(described(error), cause or cause_of(error))


@dataclass
class Trial:
    """One case of one check, as its judge sees it."""

    case: str
    rng: np.random.Generator
    limits: Mapping[str, float] | None
    """None while `build` measures the solution."""
    explains: bool = True
    """False when only the verdict is wanted, so that a judge may spare a costly diagnosis."""
    costs: list[Cost] = field(default_factory=list)
    measured: dict[str, float] = field(default_factory=dict)
    picture: Callable[[], object] | None = None
    failure: Failure | None = None
    printed: str = ""
    seconds: float = 0.0
    is_explained: bool = False
    is_settled: bool = False
    is_guessed: bool = False

    def budget(
        self,
        spent: float,
        unit: str = "cycles",
        slack: float = 0.1,
        limit: float | None = None,
        advice: str = "",
    ) -> None:
        """Fail past `limit`, or else past what the solution spends plus `slack` of it."""
        if limit is None and self.limits is None:
            limit = self.measured[unit] = _rounded_up(spent * (1 + slack)) if slack else spent
        elif limit is None and self.limits is not None:
            if unit not in self.limits:
                raise LookupError(f"no budget in {unit} is stored: run `komorebi-course build`")
            limit = self.limits[unit]
        self.costs.append(Cost(self.case, unit, float(spent), limit and float(limit)))
        if limit is not None and not spent <= limit:
            message = f"Over budget: {spent:,.10g} {unit}, and the limit is {limit:,.10g}."
            raise Failure(message, cause=advice)

    def report(self, spent: float, unit: str = "cycles") -> None:
        """Show a cost that has no limit."""
        self.costs.append(Cost(self.case, unit, float(spent)))

    def show(self, draw: Callable[[], object]) -> None:
        """Offer a picture of the learner's run. It is drawn only if someone will see it."""
        self.picture = draw


@dataclass(frozen=True)
class Attempt:
    """A verdict, and the trials behind it, which hold what is shown but not saved."""

    verdict: Verdict
    trials: list[Trial]
    gap: str = ""
    """What is still to be filled in, if the exercise is not attempted."""
    untried: int = 0
    """How many cases were left out after a failure."""


@dataclass(frozen=True)
class Exercise:
    id: str
    cases: Mapping[str, Mapping[str, Any]]
    judge: Callable[..., None]

    def attempt(
        self,
        answers: Sequence[Any],
        limits: Limits | None,
        seed: int = VISIBLE_SEED,
        to_first_failure: bool = False,
    ) -> Attempt:
        """Judge the answers on each case, with values drawn from the seed."""
        trials: list[Trial] = []
        status = NOT_ATTEMPTED if any(answer is ... for answer in answers) else PASSED
        gap = _STILL_A_GAP if status == NOT_ATTEMPTED else ""
        for name, settings in self.cases.items():
            is_late = sum(it.seconds for it in trials) > _SECONDS_AFTER_A_FAILURE
            if status == NOT_ATTEMPTED or (status == FAILED and (to_first_failure or is_late)):
                break
            trial = self._trial(name, limits, seed)
            if gap := self._try(trial, answers, settings):
                status, trials = NOT_ATTEMPTED, []
                continue
            trials.append(trial)
            status = FAILED if trial.failure else status
        cases = tuple(
            Case(t.case, False, str(t.failure), t.failure.cause)
            if t.failure
            else Case(t.case, True)
            for t in trials
        )
        costs = tuple(cost for trial in trials for cost in trial.costs)
        hidden, proof = seed != VISIBLE_SEED, proof_of(self.id, seed)
        untried = len(self.cases) - len(trials) if status == FAILED else 0
        return Attempt(Verdict(self.id, status, hidden, proof, cases, costs), trials, gap, untried)

    def located(self, attempt: Attempt, answers: Sequence[Any], limits: Limits) -> Attempt:
        """A visible attempt whose first failure gains its faulty line, and loses a chance guess."""
        failed = next((it for it in attempt.trials if it.failure), None)
        if (
            not (failed and failed.failure)
            or failed.is_settled
            or failed.seconds > _SEARCHED_SECONDS
            or slip_in(answers)
        ):
            return attempt

        def passes(name: str, seed: int = VISIBLE_SEED) -> bool:
            with redirect_stdout(_Head()), redirect_stderr(_Head()), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    trial = replace(self._trial(name, limits, seed), explains=False)
                    self.judge(trial, *answers, **self.cases[name])
                except (Exception, SystemExit):
                    return False
            return True

        if failed.is_guessed:
            self._test_guess(failed, failed.failure, answers, limits)
        others = [(failed.case, _OTHER_SEEDS[0])]
        others += [(it, seed) for seed in (VISIBLE_SEED, *_OTHER_SEEDS[1:]) for it in self.cases]
        left = _CHECK_SECONDS - sum(it.seconds for it in attempt.trials)
        line = faulty_line(
            answers,
            partial(passes, failed.case),
            [partial(passes, *it) for it in others if it != (failed.case, VISIBLE_SEED)],
            f"{failed.failure}\n{failed.failure.cause}",
            failed.is_explained,
            min(left, _SEARCH_SECONDS_IF_EXPLAINED if failed.is_explained else _SEARCH_SECONDS),
        )
        gap = "\n" if "\n" in failed.failure.cause else " "
        failed.failure.cause = f"{failed.failure.cause}{gap}{line}".strip()
        told = Case(failed.case, False, str(failed.failure), failed.failure.cause)
        cases = tuple(told if it.name == failed.case else it for it in attempt.verdict.cases)
        return replace(attempt, verdict=replace(attempt.verdict, cases=cases))

    def _test_guess(
        self, failed: Trial, failure: Failure, answers: Sequence[Any], limits: Limits
    ) -> None:
        """Drop the guess if the case keeps failing on other values, and never in that way.

        One of those failures takes its place, if the judge was sure of its cause.
        """
        trials = [self._trial(failed.case, limits, seed) for seed in _OTHER_SEEDS]
        for trial in trials:
            self._try(trial, answers, self.cases[failed.case])
        causes = [_kind(it.failure.cause) for it in trials if it.failure]
        if len(causes) <= len(trials) / 2 or _kind(failure.cause) in causes:
            return
        failure.cause, failed.is_explained = "", False
        if sure := next((it for it in trials if it.is_explained and not it.is_guessed), None):
            failed.failure, failed.picture, failed.printed = (
                sure.failure,
                sure.picture,
                sure.printed,
            )
            failed.is_explained = True

    def _trial(self, case: str, limits: Limits | None, seed: int) -> Trial:
        number = list(self.cases).index(case)
        rng = np.random.default_rng([seed, zlib.crc32(self.id.encode()), number])
        return Trial(case, rng, None if limits is None else limits.get(case, {}))

    def _try(self, trial: Trial, answers: Sequence[Any], settings: Mapping[str, Any]) -> str:
        """Run one case. If it reaches a gap that the learner has yet to fill, say which."""
        printed, again = _Head(), Trial(trial.case, copy.deepcopy(trial.rng), trial.limits)
        start = seconds_used()
        # nbgrader fails a cell that writes to stderr, even a right answer's warning.
        with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                self.judge(trial, *answers, **settings)
            except Failure as failure:
                trial.failure = failure.with_traceback(None)
            except (Exception, SystemExit) as error:
                if NotImplementedError in (type(error), type(error.__cause__)):
                    return _gap(error)
                trial.failure = Failure.of(error)
                if type(error) in _OF_WRONG_TYPES and not own_lines(error):
                    with redirect_stdout(_Head()):
                        trial.failure = self._unusable(again, answers, settings, error)
        if trial.failure:
            slip, cause = slip_in(answers), trial.failure.cause
            cause = slip if slip and isinstance(cause, Guess) else f"{slip} {cause}".strip()
            trial.is_explained = bool(cause) and not isinstance(trial.failure.cause, Clue)
            trial.is_settled = isinstance(trial.failure.cause, Settled)
            trial.is_guessed = isinstance(trial.failure.cause, Guess)
            trial.failure.cause = cause or leftover_in(answers)
        trial.printed, trial.seconds = printed.getvalue(), seconds_used() - start
        return ""

    def _unusable(
        self,
        trial: Trial,
        answers: Sequence[Any],
        settings: Mapping[str, Any],
        error: BaseException,
    ) -> Failure:
        """The judge itself broke. Run the case again, to see what the answer had handed it."""
        returns = Returns()
        with suppress(Exception):
            self.judge(trial, *map(returns.watching, answers), **settings)
        if not returns.call:
            return Failure.of(error)
        message = f"{returns.call} gave {reprlib.repr(returns.value)}, which the check cannot use."
        return Failure(f"{message}\n{described(error)}", returns.cause(error))


def exercise(
    id: str, cases: Mapping[str, Mapping[str, Any]]
) -> Callable[[Callable[..., None]], Exercise]:
    """Make an exercise of `judge(trial, *answers, **case)`, which raises `Failure` or returns."""
    if not cases:
        raise ValueError(f"exercise {id} has no case")
    return lambda judge: Exercise(id, cases, judge)


class _Head(io.StringIO):
    """Keeps the beginning of what an answer prints, however much that is."""

    def write(self, text: str) -> int:
        super().write(text[: _PRINTED_CHARACTERS - self.tell()])
        return len(text)


def _kind(cause: str) -> str:
    """Its words, without the numbers that change from one draw to the next."""
    return re.sub(r"[^A-Za-z]", "", cause)


def _rounded_up(value: float) -> int:
    """To three figures, so that a budget reads as a target and not as a measurement."""
    step = 10 ** max(0, len(str(int(value))) - 3)
    return int(math.ceil(value / step) * step)


def _gap(error: BaseException) -> str:
    for frame, line in own_lines(error)[-1:]:
        if text_at(frame, line).startswith("raise"):
            return (
                f"Line {line} of your cell, in `{frame.f_code.co_name}`, still says `raise "
                "NotImplementedError`. Put your code in its place, or delete it if your code is "
                "already there."
            )
    return "Fill in the gap in the cell above."
