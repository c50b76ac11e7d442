"""Looking for a failure's cause once it has happened, so that a right answer pays nothing."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

import komorebi_lite as km
from autograder import Clue, Failure, Trial

Probes = Mapping[str, tuple[Any, ...]]
"""By the rule that it brings in, each question's arguments. The simplest comes first."""


@contextmanager
def explained(trial: Trial, find: Callable[[Exception], str]) -> Iterator[None]:
    """Give a failure inside the block the cause that `find` gives, unless it has a firm one.

    That cause replaces the emulator's own advice, which knows nothing of the exercise.
    """
    try:
        yield
    except Exception as error:
        own = error.cause if isinstance(error, Failure) else Failure.of(error).cause
        is_gap = NotImplementedError in (type(error), type(error.__cause__))
        if is_gap or not trial.explains or (own and not isinstance(own, Clue)):
            raise
        if not (cause := find(error)):
            raise
        if isinstance(error, Failure):
            raise Failure(str(error), cause, error.tile_map) from None
        lines = str(Failure.of(error)).splitlines()
        if isinstance(error, km.KernelFailed):
            lines[1:] = (line for line in lines[1:] if line.startswith((" ", "Deadlock")))
        raise Failure("\n".join(lines), cause) from None


@contextmanager
def probing(
    trial: Trial, name: str, answer: Callable[..., Any], right: Callable[..., Any], probes: Probes
) -> Iterator[None]:
    """After a failure, put the probes to the answer, and name the rule of the first it fails."""
    with explained(trial, lambda _: _first_broken(name, answer, right, probes)):
        yield


def _first_broken(
    name: str, answer: Callable[..., Any], right: Callable[..., Any], probes: Probes
) -> str:
    has_passed = False
    for rule, arguments in probes.items():
        question, expected = f"{name}({', '.join(map(repr, arguments))})", right(*arguments)
        try:
            got = answer(*(list(it) if isinstance(it, list) else it for it in arguments))
        except Exception as error:
            # An answer that has yet to pass a probe may break on any question at all.
            if has_passed:
                return Clue(f"{question} also ends in {type(error).__name__}. {rule}")
            continue
        mine, wanted = _numbers(got), _numbers(expected) or []
        if mine is None or isinstance(got, Real) != isinstance(expected, Real):
            return ""
        if len(mine) != len(wanted) or not all(map(_is_near, mine, wanted)):
            said = f"{mine if isinstance(got, range) else got}"[:80]
            return Clue(f"A simpler question: {question} gave {said}, not {expected}. {rule}")
        has_passed = True
    return ""


def _numbers(value: Any) -> list[Any] | None:
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    return values if all(isinstance(it, Real) for it in values) else None


def _is_near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-13)
