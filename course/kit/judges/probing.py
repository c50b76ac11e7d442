"""Finding the cause of a failure afterwards, so that a check that passes pays nothing for it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from numbers import Real
from typing import Any

import numpy as np

import komorebi_lite as km
from autograder import Clue, Failure, Trial

Rules = Mapping[tuple[Any, ...], str | tuple[str, ...]]
"""Questions from simple to whole, each with the one rule that it adds. For a function that returns
several numbers, a rule for each of them."""


@contextmanager
def diagnosed(trial: Trial, find: Callable[[], str]) -> Iterator[None]:
    """A failure inside that has no cause, or only a clue, gets the one that `find` gives."""
    try:
        yield
    except Failure as failure:
        is_open = not failure.cause or isinstance(failure.cause, Clue)
        # An answer may break on a question that the exercise never asks.
        with suppress(Exception):
            if trial.explains and is_open and (cause := find()):
                failure.cause = f"{failure.cause} {cause}".strip()
        raise


@contextmanager
def explained(trial: Trial, find: Callable[[Any], str]) -> Iterator[None]:
    """An error that ends a run inside gets the cause that `find` gives for it, if there is one."""
    try:
        yield
    except km.KomorebiError as error:
        has_run = isinstance(getattr(error, "trace", None), km.CardTrace)
        if trial.explains and has_run and (cause := find(error)):
            raise Failure.of(error, cause) from None
        raise


def probed(
    trial: Trial, name: str, answer: Callable[..., Any], right: Callable[..., Any], rules: Rules
) -> AbstractContextManager[None]:
    """A failure inside gets the rule of the first of these questions that is answered wrongly."""

    def first_broken() -> str:
        for given, rule in rules.items():
            got, expected = answer(*given), right(*given)
            parts = got if isinstance(got, tuple | list) else [got]
            if not all(isinstance(it, Real) for it in parts) or np.shape(got) != np.shape(expected):
                return ""
            for part in np.flatnonzero(~np.isclose(got, expected, rtol=1e-9))[:1]:
                values = (_spelt(it) for it in (got, expected))
                said = "A simpler question shows why. {}{} gives {}, and should give {}."
                why = rule if isinstance(rule, str) else rule[part]
                return f"{said.format(name, _spelt(given, True), *values)} {why}"
        return ""

    return diagnosed(trial, first_broken)


def _spelt(value: Any, is_call: bool = False) -> str:
    if isinstance(value, tuple | list):
        inside = ", ".join(str(it) if is_call else _spelt(it) for it in value)
        return f"({inside})"
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.4f}"
