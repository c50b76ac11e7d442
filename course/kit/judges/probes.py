"""Finding the rule that a wrong answer breaks, by asking it simple questions after it has failed.

Each probe brings in one rule more than those before it. So the first that the answer gets wrong
shows the rule at fault, whatever the answer's formula is.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from autograder import Clue, Failure, Guess, Trial
from course.kit.judges.causes import followed_up

Function = Callable[..., Any]
_SHOWN_CHARACTERS = 160
_REDRAWS = 3


class Probe(NamedTuple):
    """A question that a learner can work by hand."""

    arguments: tuple[Any, ...]
    expected: Any
    rule: str
    """Why that is the right value. It is a fact about the question, and blames nothing."""
    part: int | None = None
    """Of a pair, the only value that is compared."""


@dataclass(frozen=True)
class Probes:
    """An exercise's probes, from simple to whole. As a decorator, it explains a judge's clues."""

    question: str
    """A call's name, or a format string for its arguments."""
    probes: Sequence[Probe]
    through: Callable[..., Function] = lambda answer: answer
    """From the answers to the function that is asked, if they are kernels."""

    @classmethod
    def of(cls, name: str, right: Function, rules: Mapping[str, tuple[Any, ...]]) -> "Probes":
        """From each rule's arguments, and a function that gives the right values."""
        return cls(name, [Probe(it, _plain(right(*it)), rule) for rule, it in rules.items()])

    def __call__(self, judge: Function) -> Function:
        def probing(trial: Trial, *answers: Any, **case: Any) -> None:
            try:
                with followed_up(trial, lambda: self.first_wrong(*answers)):
                    _without_chance(trial, partial(judge, trial, *answers, **case))
            except (ValueError, IndexError, ZeroDivisionError) as error:
                if trial.explains and (found := self.first_wrong(*answers, raised=type(error))):
                    failure = Failure.of(error)
                    failure.cause = f"{failure.cause} {found}".strip()
                    raise failure from None
                raise

        return probing

    def first_wrong(self, *answers: Any, raised: type[Exception] | None = None) -> str:
        """The first probe that gives a wrong value or, after a right one, the `raised` error."""
        for number, (arguments, expected, rule, part) in enumerate(self.probes):
            asked = self._asked(arguments)
            try:
                got = _plain(self.through(*answers)(*deepcopy(arguments)))
            except Exception as error:
                is_same = number > 0 and type(error) is raised
                return f"A simpler test: {asked} fails in the same way. {rule}" * is_same
            if not _is_comparable(got, expected, part):
                return ""
            if not (_same(got, expected) if part is None else _same(got[part], expected[part])):
                gave = f"gave {got!r:.{_SHOWN_CHARACTERS}}, but should give {expected!r}"
                return f"A simpler test: {asked} {gave}. {rule}"
        return ""

    def _asked(self, arguments: tuple[Any, ...]) -> str:
        if "{" in self.question:
            return self.question.format(*arguments)
        return f"{self.question}({', '.join(map(repr, arguments))})"


def _without_chance(trial: Trial, judge: Callable[[], None]) -> None:
    """A suspect that does not fit the next draws too gives way to their failure."""
    try:
        judge()
    except Failure as first:
        for _ in range(_REDRAWS * (trial.explains and type(first.cause) is Guess)):
            try:
                judge()
            except Failure as later:
                if isinstance(later.cause, Clue):
                    raise later from None
        raise


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, float):
        return float(f"{value:.12g}")
    if isinstance(value, list | range):
        return list(map(_plain, value))
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _is_comparable(got: Any, expected: Any, part: int | None) -> bool:
    """A value of the wrong kind, or a swapped pair, is better explained by its clue."""
    if not isinstance(expected, list | tuple):
        return got is None or isinstance(got, Real)
    if not isinstance(got, list | tuple):
        return False
    return part is None or (len(got) == len(expected) and not _same(got, expected[::-1]))


def _same(got: Any, expected: Any) -> bool:
    if isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(_same, got, expected))
    return bool(got == expected)
