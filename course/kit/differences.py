"""How a wrong value differs from the right one. Each sentence is a fact about the two values."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km

_SEQUENCES = (list, tuple, range)
_SMALL = 16
_UNITS = (32, 100, 1000, 1024, 2048)


def difference(got: Any, expected: Any) -> str:
    """The simplest relation between the two, or nothing."""
    got, expected = _plain(got), _plain(expected)
    if wrong_type := _of_type(got, expected):
        return wrong_type
    if isinstance(expected, _SEQUENCES) and isinstance(got, _SEQUENCES):
        return _of_sequences(list(map(_plain, got)), list(map(_plain, expected)))
    if isinstance(expected, Real) and isinstance(got, Real):
        return _of_numbers(float(got), float(expected))
    return ""


def tile_difference(got: NDArray[Any], expected: NDArray[Any]) -> str:
    """The same for two arrays of one shape."""
    if not got.any():
        return "Every number in it is 0."
    relations = {
        "It is the transpose of the right tile.": expected.T,
        "Every number has the wrong sign.": -expected,
        "Its rows are in reverse order.": expected[::-1],
        "Its columns are in reverse order.": expected[:, ::-1],
        "It is the right tile, moved down by one row.": np.roll(expected, 1, axis=0),
        "It is the right tile, moved up by one row.": np.roll(expected, -1, axis=0),
        **{f"Every number is {n} times too large.": n * expected for n in range(2, 9)},
    }
    return next((words for words, it in relations.items() if np.array_equal(got, it)), "")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _of_type(got: Any, expected: Any) -> str:
    if callable(got):
        return "That is a function. Call it, with parentheses, to get its value."
    if isinstance(got, km.Event):
        return "That is an event. The number that the kernel sent is `event.result`."
    if isinstance(got, Iterator):
        return "That is an iterator. Make a list of it, with `list(...)`."
    if isinstance(got, km.card.grid.Partition) and isinstance(expected, list | range):
        return "That is a start and a length. The items are `range(start, start + length)`."
    if isinstance(got, str) and not isinstance(expected, str):
        return "That is text. Return the value itself."
    if isinstance(got, set | dict) and isinstance(expected, _SEQUENCES):
        return f"That is a {type(got).__name__}, and a {type(expected).__name__} is asked for."
    if isinstance(got, Real) and isinstance(expected, _SEQUENCES):
        return f"That is one number, and a {type(expected).__name__} is asked for."
    if isinstance(got, (*_SEQUENCES, set)) and isinstance(expected, Real):
        return f"That is a {type(got).__name__}, and one number is asked for."
    return ""


def _of_numbers(got: float, expected: float) -> str:
    if not (math.isfinite(got) and math.isfinite(expected)):
        return ""
    if got == -expected:
        return "Only the sign is wrong."
    if expected.is_integer() and not got.is_integer():
        way = "up" if got < expected else "down"
        if abs(got - expected) < 1:
            return f"It is not a whole number. Rounded {way}, it would be right."
        return "It is not a whole number. `/` keeps the fraction, and `//` rounds down."
    if not expected.is_integer() and got in (math.floor(expected), math.ceil(expected)):
        return "The fraction is lost: the value has been rounded to a whole number."
    size = "large" if got > expected else "small"
    if abs(got - expected) == 1:
        return f"It is too {size} by exactly 1."
    if min(got, expected) > 0:
        if math.isclose(got * expected, 1):
            return "It is 1 divided by the right value."
        factor = max(got, expected) / min(got, expected)
        # Many numbers are multiples of a small one, so there only a unit's factor means anything.
        is_telling = min(got, expected) not in range(_SMALL) or factor in _UNITS
        if factor.is_integer() and is_telling:
            return f"It is exactly {factor:,.0f} times too {size}."
    return ""


def _of_sequences(got: list[Any], expected: list[Any]) -> str:
    if not got:
        return "It is empty: nothing was put in it."
    if isinstance(got[0], km.Event) and expected and isinstance(expected[0], Real):
        return "It holds events. The number that the kernel sent is `event.result`."
    if len(got) != len(expected):
        return _of_lengths(got, expected)
    if got == expected[::-1]:
        return "The two values are swapped." if len(got) == 2 else "The order is reversed."
    if sorted(map(repr, got)) == sorted(map(repr, expected)):
        return "It holds the same values, in another order."
    pairs = list(zip(got, expected, strict=True))
    if len(got) > 2 and all(isinstance(it, Real) for it in got + expected):
        if len(set(got)) == 1 < len(set(expected)):
            return "Every value is the same: it does not change from one to the next."
        if len(gaps := {mine - right for mine, right in pairs}) == 1:
            gap = gaps.pop()
            return f"Every value is too {'large' if gap > 0 else 'small'} by {abs(gap):,}."
    wrong = [at for at, (mine, right) in enumerate(pairs) if mine != right]
    if not wrong:
        return ""
    if len(got) == 1:
        return difference(*pairs[0])
    if len(wrong) > 1:
        return _first_wrong(got, expected)
    return f"Only the value at index {wrong[0]} is wrong. {difference(*pairs[wrong[0]])}".strip()


def _first_wrong(got: list[Any], expected: list[Any]) -> str:
    at = next(at for at in range(len(got)) if got[at] != expected[at])
    return f"It first goes wrong at index {at}: {got[at]!r:.40} in place of {expected[at]!r:.40}."


def _of_lengths(got: list[Any], expected: list[Any]) -> str:
    if isinstance(got[0], _SEQUENCES) and expected and isinstance(expected[0], Real):
        return "It holds lists, and should hold numbers. `append` adds one item; `extend`, many."
    short, long = sorted((got, expected), key=len)
    count = len(long) - len(short)
    values = "value is" if count == 1 else f"{count} values are"
    state = "missing" if short is got else "not wanted"
    if long[: len(short)] == short:
        return f"It begins correctly, but the last {values} {state}."
    if long[count:] == short:
        return f"It ends correctly, but the first {values} {state}."
    return f"Its length is {len(got)}, not {len(expected)}. {_first_wrong(got, expected)}"
