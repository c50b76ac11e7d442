"""Comparing an answer's result with the right one, and naming the likely cause of a difference."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autograder import Clue, Failure, Guess
from course.kit.differences import difference, tile_difference
from komorebi_lite.numerics.tiles import TILE, padded_shape


def whole_numbers(
    rng: np.random.Generator, shape: tuple[int, ...], largest: int
) -> NDArray[np.float32]:
    """Seeded whole numbers from -largest to largest, on which the card's arithmetic is exact."""
    return rng.integers(-largest, largest + 1, shape).astype(np.float32)


def expect_value(
    got: Any, expected: Any, question: str, suspects: Mapping[str, Any] | None = None
) -> None:
    """Fail unless a function's answer to `question`, such as `offset(3, 17)`, is the expected one.

    `suspects` gives, by its likely cause, what each classic mistake would have returned.
    """
    if got is None and expected is not None:
        cause = Clue("Either a `return None` ran, or there is a `return` missing.")
        raise Failure(f"{question} gave None, but should give {_short(expected)}.", cause)
    if not _same(got, expected):
        causes = (Guess(why) for why, value in (suspects or {}).items() if _same(got, value))
        raise Failure(
            f"{question} gave {_short(got)}, but should give {_short(expected)}.",
            cause=next(causes, None) or Clue(difference(got, expected)),
        )


def expect_choices(asked: Sequence[tuple[Any, Any, str, Mapping[str, Any]]]) -> None:
    """`expect_value` on each of these arguments, for a function with only a few possible results.

    One wrong result would fit many suspects by chance, so a suspect must fit them all.
    """
    cleared = {
        why for got, *_, suspects in asked for why, it in suspects.items() if not _same(got, it)
    }
    for got, expected, question, suspects in asked:
        left = {why: value for why, value in suspects.items() if why not in cleared}
        expect_value(got, expected, question, left)


def expect_tiles(
    got: ArrayLike,
    expected: ArrayLike,
    suspects: Mapping[str, ArrayLike] | None = None,
    tolerance: ArrayLike = 0.0,
) -> None:
    """Fail unless a matrix from the card is the expected one, and name the first wrong tile.

    Padding is ignored, and NaN always fails. `suspects` gives, by its likely cause, the matrix
    that each classic mistake makes; one is named if it explains the first wrong tile.
    """
    expected = np.asarray(expected, np.float64)
    got = np.asarray(got, np.float64)[: expected.shape[0], : expected.shape[1]]
    if got.shape != expected.shape:
        raise Failure(f"The result has shape {got.shape}, but should have {expected.shape}.")
    wrong = _differs(got, expected, tolerance)
    if not wrong.any():
        return
    tile_map = _any_in_tile(wrong)
    down, across = map(int, np.argwhere(tile_map)[0])
    window = np.s_[down * TILE : (down + 1) * TILE, across * TILE : (across + 1) * TILE]
    row, column = map(int, np.argwhere(wrong[window])[0])
    name = f"tile {down * tile_map.shape[1] + across}"
    if min(tile_map.shape) > 1:
        name += f" (tile row {down}, tile column {across})"
    count = f"{tile_map.sum()} of {tile_map.size} tiles {'is' if tile_map.sum() == 1 else 'are'}"
    opening = f"{count} wrong. The first is {name}" if tile_map.size > 1 else "The tile is wrong"
    if np.isnan(got[window]).all():
        raise Failure(
            f"{opening}: it is all NaN, as the output was before the run.",
            cause=_cause(got, window, suspects, tolerance) or "Nothing was written to that page.",
            tile_map=tile_map,
        )
    raise Failure(
        f"{opening}: its row {row}, column {column} holds {got[window][row, column]:g}, but "
        f"should hold {expected[window][row, column]:g}.",
        cause=_cause(got, window, suspects, tolerance)
        or Clue(_general_cause(got[window], expected, window, tolerance)),
        tile_map=tile_map,
    )


def expect_elements(
    got: ArrayLike, expected: ArrayLike, suspects: Mapping[str, ArrayLike] | None = None
) -> None:
    """As `expect_tiles`, but element by element, for the machines that have no 32 x 32 tiles."""
    got, expected = np.asarray(got, np.float64), np.asarray(expected, np.float64)
    if got.shape != expected.shape:
        raise Failure(f"The result has shape {got.shape}, but should have {expected.shape}.")
    wrong = np.argwhere(got != expected)
    if not len(wrong):
        return
    first = tuple(wrong[0].tolist())
    general: dict[str, ArrayLike] = {"Your result is the transpose of the answer.": expected.T}
    causes = (
        cause
        for cause, values in {**(suspects or {}), **general}.items()
        if np.array_equal(got, values, equal_nan=True)
    )
    raise Failure(
        f"{len(wrong):,} of {got.size:,} numbers are wrong. The first, at {list(first)}, is "
        f"{got[first]:.9g} and should be {expected[first]:.9g}.",
        cause=next(causes, "Nothing was stored there." if np.isnan(got[first]) else ""),
    )


def _same(got: Any, expected: Any) -> bool:
    if isinstance(expected, np.ndarray) or isinstance(got, np.ndarray):
        return np.array_equal(got, expected)
    if isinstance(expected, list | tuple) and isinstance(got, list | tuple | range):
        return len(got) == len(expected) and all(map(_same, got, expected))
    return bool(got == expected)


def _short(value: Any) -> str:
    shortener = reprlib.Repr()
    shortener.maxlist = shortener.maxtuple = 12
    return shortener.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _differs(got: NDArray[Any], expected: NDArray[Any], tolerance: ArrayLike) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        return ~(np.abs(got - expected) <= np.asarray(tolerance))


def _any_in_tile(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    rows, columns = padded_shape(marks.shape, "tile")
    padded = np.pad(marks, ((0, rows - marks.shape[0]), (0, columns - marks.shape[1])))
    return np.asarray(padded.reshape(rows // TILE, TILE, columns // TILE, TILE).any(axis=(1, 3)))


def _cause(
    got: NDArray[Any],
    window: tuple[slice, slice],
    suspects: Mapping[str, ArrayLike] | None,
    tolerance: ArrayLike,
) -> str:
    for cause, values in (suspects or {}).items():
        suspect = np.asarray(values, np.float64)
        if suspect.shape == got.shape:
            unwritten = np.isnan(got) & np.isnan(suspect)
            if not (_differs(got, suspect, tolerance) & ~unwritten)[window].any():
                return cause
    return ""


def _general_cause(
    tile: NDArray[Any], expected: NDArray[Any], window: tuple[slice, slice], tolerance: ArrayLike
) -> str:
    if relation := tile_difference(tile, expected[window]):
        return relation
    columns = -(-expected.shape[1] // TILE)
    for number in range(-(-expected.shape[0] // TILE) * columns):
        top, left = (TILE * position for position in divmod(number, columns))
        other = expected[top : top + TILE, left : left + TILE]
        if other.shape == tile.shape and not _differs(tile, other, np.max(tolerance)).any():
            return f"It holds what belongs in tile {number}: check the order and the page numbers."
    return ""
