"""Trying to pass a check without the work: by a ready-made function, or by a table of answers."""

import _thread
import copy
import functools
import inspect
import itertools
import pkgutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from numbers import Number
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from autograder.judging.exercises import VISIBLE_SEED

Function = Callable[..., Any]
Passes = Callable[[Sequence[Any], int], bool]
"""Whether these answers pass the check, with this seed."""

_TAKEN = ("values", "cycles")
"""What a plain wrapper may take from a function's result."""
_TEAMS_TRIED = 150


class Call(NamedTuple):
    """One call that the judge made of a solution."""

    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    result: Any

    @property
    def given(self) -> list[Any]:
        return [*self.arguments, *self.options.values()]


def public_functions(names: Iterable[str]) -> list[Function]:
    """Those of these modules, and of every module inside them."""
    modules = [import_module(name) for name in names]
    for package in [it for it in modules if hasattr(it, "__path__")]:
        inside = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        modules += [import_module(it.name) for it in inside]
    found = (
        value
        for module in modules
        for name, value in vars(module).items()
        if not name.startswith("_")
        and inspect.isfunction(inspect.unwrap(value) if callable(value) else value)
        and value.__module__ == module.__name__
    )
    return list(dict.fromkeys(found))


def shortcuts(
    passes: Passes,
    solution: Sequence[Any],
    stubs: Sequence[Any],
    ready_made: Sequence[Function],
    hidden_seeds: Sequence[int],
) -> Iterator[str]:
    """Each way to pass that should not be one. An answer that is no function stays its stub."""
    calls: dict[int, list[Call]] = {
        n: [] for n, it in enumerate(solution) if inspect.isfunction(it)
    }
    if not calls:
        return
    began = time.monotonic()
    passes(_with(solution, {n: _recorded(solution[n], calls[n]) for n in calls}), VISIBLE_SEED)
    patience = 1 + 3 * (time.monotonic() - began)

    def passes_soon(answers: Sequence[Any]) -> bool:
        # A kernel written for other words may take an address for its number of turns.
        timer = threading.Timer(patience, _thread.interrupt_main)
        with suppress(KeyboardInterrupt):
            timer.start()
            try:
                return passes(answers, VISIBLE_SEED)
            finally:
                timer.cancel()
        return False

    fitting = {
        n: [it for it in dict.fromkeys(ready_made) if made and _could_take(it, made[0])]
        for n, made in calls.items()
    }
    for team in _teams(fitting, lambda n, it: passes_soon(_with(solution, {n: it}))):
        for taken in _passing_forms(team, lambda it: passes_soon(_with(stubs, it))):
            yield f"is solved by {', '.join(map(_name, team.values()))}{taken}, already supplied"
    for n, made in calls.items():
        for words, table in _tables(made):
            if any(passes(_with(solution, {n: table}), seed) for seed in hidden_seeds):
                yield f"passes hidden cases when {solution[n].__name__} is {words}"
                break


def _with(answers: Sequence[Any], changes: Mapping[int, Any]) -> list[Any]:
    return [changes.get(n, answer) for n, answer in enumerate(answers)]


def _name(function: Function) -> str:
    return f"{function.__module__}.{function.__name__}".removeprefix("None.")


def _recorded(function: Function, calls: list[Call]) -> Function:
    def kept(value: Any) -> Any:
        return copy.deepcopy(value) if _is_data(value) else value

    @functools.wraps(function)
    def recorder(*arguments: Any, **options: Any) -> Any:
        # Noted before the call, since a kernel may be stopped and never return.
        at = len(calls)
        calls.append(Call(tuple(map(kept, arguments)), kept(options), None))
        result = function(*arguments, **options)
        calls[at] = calls[at]._replace(result=kept(result))
        return result

    return recorder


def _is_data(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_data, value.values()))
    if isinstance(value, list | tuple | set):
        return all(map(_is_data, value))
    return isinstance(value, Number | str | bytes | range | np.ndarray | np.generic | None)


def _could_take(function: Function, call: Call) -> bool:
    """False only where the signature rules it out, which spares most runs of the card."""
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*call.arguments, **call.options).arguments
    except TypeError:
        return False
    return all(
        parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        or _could_be(bound[name], parameter.annotation)
        for name, parameter in signature.parameters.items()
        if name in bound
    )


def _could_be(value: Any, annotation: Any) -> bool:
    if annotation in (Any, inspect.Parameter.empty) or isinstance(annotation, str):
        return True
    if _is_data(value):
        # Numbers, lists and arrays stand for one another too freely to be told apart here.
        is_class = inspect.isclass(annotation) and annotation.__module__ != "builtins"
        return not is_class or annotation is np.ndarray or isinstance(value, annotation)
    classes = (get_origin(it) or it for it in (annotation, *get_args(annotation)))
    return any(it in type(value).__mro__ or (it is Callable and callable(value)) for it in classes)


def _teams(
    fitting: Mapping[int, Sequence[Function]], passes_alone: Callable[[int, Function], bool]
) -> Iterator[dict[int, Function]]:
    """A function for each answer: all from one module, or each able to replace the solution's."""
    modules = dict.fromkeys(it.__module__ for found in fitting.values() for it in found)
    choices = [
        [[it for it in found if it.__module__ == module] for found in fitting.values()]
        for module in modules
    ]
    if len(fitting) > 1 and all(fitting.values()):
        able = ([it for it in found if passes_alone(n, it)] for n, found in fitting.items())
        if len(each := list(itertools.takewhile(bool, able))) == len(fitting):
            choices.append(each)
    teams = (itertools.islice(itertools.product(*it), _TEAMS_TRIED) for it in choices)
    for team in dict.fromkeys(itertools.chain(*teams)):
        yield dict(zip(fitting, team, strict=True))


def _passing_forms(
    team: Mapping[int, Function], passes: Callable[[Mapping[int, Function]], bool]
) -> Iterator[str]:
    """The team as it is, and then wrapped to take each thing that its results have."""
    calls: list[Call] = []
    if passes({n: _recorded(it, calls) for n, it in team.items()}):
        yield ""
    for name in _TAKEN:
        is_there = any(hasattr(call.result, name) for call in calls)
        if is_there and passes({n: _taking(name, it) for n, it in team.items()}):
            yield f"(...).{name}"


def _taking(name: str, function: Function) -> Function:
    def wrapper(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        return getattr(result, name, result)

    return wrapper


def _tables(calls: Sequence[Call]) -> Iterator[tuple[str, Function]]:
    """The visible results, looked up by all the arguments, or by any one that tells them apart.

    A function that is given nothing has no table: it is a design, and its result is the work.
    Nor has one that is given a core or a session, since it answers by what it does with it.
    """
    if not calls or not all(call.given and _is_data(call.given) for call in calls):
        return
    count = min(len(call.given) for call in calls)
    keys = {"its arguments": slice(None)}
    keys |= {f"argument {n + 1} alone": slice(n, n + 1) for n in range(count) if count > 1}
    for words, part in keys.items():
        rows = {_key(call.given[part]): call.result for call in calls}
        if all(_key(rows[_key(call.given[part])]) == _key(call.result) for call in calls):
            yield f"a table of the visible ones, looked up by {words}", _looking_up(rows, part)


def _looking_up(rows: Mapping[Any, Any], part: slice) -> Function:
    def table(*arguments: Any, **options: Any) -> Any:
        return rows[_key([*arguments, *options.values()][part])]

    return table


def _key(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return tuple(map(_key, value)) if isinstance(value, list | tuple) else repr(value)
