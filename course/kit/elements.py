"""Comparing a result element by element, for the machines that have no 32 x 32 tiles."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from autograder import Failure


def expect_elements(
    got: ArrayLike, expected: ArrayLike, suspects: Mapping[str, ArrayLike] | None = None
) -> None:
    """Fail unless every element is equal. `suspects` gives each classic mistake's result."""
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
