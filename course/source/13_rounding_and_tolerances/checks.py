import math
from dataclasses import dataclass

import numpy as np
from ml_dtypes import bfloat16

from autograder import Clue, Failure, exercise
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

STALL = Probes(
    "stalls_at",
    [
        Probe(
            (1.0, 3),
            8.0,
            "With 3 bits the gap is 2 from 8 on, so adding 1 is a tie, which rounds back. That "
            "place is 2 to the power of `bits`.",
        ),
        Probe((1.0, 5), 32.0, "Each bit more doubles the place."),
        Probe(
            (4.0, 3),
            32.0,
            "The place is the step times 2**bits: 4 × 8. The power is of 2 alone. A step 4 "
            "times as large stalls at a total 4 times as large.",
        ),
        Probe(
            (0.25, 3),
            2.0,
            "A step below 1 stalls sooner, in the same proportion. That is 0.25 × 2**3.",
        ),
    ],
)


@exercise("rounding-stall", {"large steps": {"powers": (2, 9)}, "small steps": {"powers": (-9, 0)}})
@STALL
def stall(trial, stalls_at, powers):
    for _ in range(6):
        step, bits = 2.0 ** int(trial.rng.integers(*powers)), int(trial.rng.integers(3, 25))
        suspects = {
            "That is where a step of 1 stalls. The place depends on the step.": 2**bits,
            "There an ulp equals the step, so the total still grows.": step * 2 ** (bits - 1),
        }
        expect_value(stalls_at(step, bits), step * 2**bits, f"stalls_at({step}, {bits})", suspects)


@dataclass(frozen=True)
class Partial:
    """A partial sum that knows its terms, and the most additions that any has been through."""

    terms: tuple[int, ...]
    additions: int = 0

    def __add__(self, other):
        raise Failure(
            "The numbers were added with +, or by a function that uses it, such as sum or add16.",
            cause="Use only add(x, y): the `add` that your function is given.",
        )

    __radd__ = __add__


def add(x, y):
    if not (isinstance(x, Partial) and isinstance(y, Partial)):
        stranger = y if isinstance(x, Partial) else x
        causes = {
            "add takes two numbers, not a list. Either a part of the list was not summed first, "
            "or a list of one was returned in place of its only number.": (
                isinstance(stranger, list | tuple)
            ),
            "Is a `return` missing?": stranger is None,
            "Start from the numbers themselves, not from zero or from an index.": (
                isinstance(stranger, int | float) and stranger == 0
            ),
        }
        raise Failure(
            f"add was given {stranger!r:.40}, which is not a number of the list or a sum of them.",
            cause=next((cause for cause, is_shown in causes.items() if is_shown), ""),
        )
    return Partial(x.terms + y.terms, max(x.additions, y.additions) + 1)


@exercise(
    "rounding-tree-sum",
    {
        "a power of two": {"sizes": [2, 16, 256]},
        "odd lengths": {"sizes": [5, 7, 13, 37, 101, 333]},
        "one number": {"sizes": [1]},
    },
)
def tree(trial, tree_sum, sizes):
    for size in trial.rng.choice(sizes, 4).tolist():
        total = tree_sum([Partial((term,)) for term in range(size)], add)
        if not isinstance(total, Partial):
            raise Failure(f"The sum of {size} numbers is {total!r:.40}, not one made by add.")
        if sorted(total.terms) != list(range(size)):
            raise Failure(
                f"The sum of {size} numbers holds {len(set(total.terms))} of them, in "
                f"{len(total.terms)} terms.",
                cause="Each must be in it once. "
                + (
                    "Some are in it twice: the parts that are added must not overlap."
                    if len(set(total.terms)) < len(total.terms)
                    else "When a length is odd, the odd one out must be carried on."
                    if size & (size - 1)
                    else "Some are left out: the parts that are added must cover the whole list."
                ),
            )
        trial.budget(
            total.additions,
            f"additions deep for {size}",
            limit=math.ceil(math.log2(size)),
            advice="Add sums of equally many terms to each other, not one term to a long sum.",
        )
        trial.costs.clear()


def tree_sums(rows):
    sums = rows
    while sums.shape[1] > 1:
        sums = (sums[:, ::2] + sums[:, 1::2]).astype(bfloat16).astype(np.float64)
    return sums[:, 0]


def on_rows_of(is_only_rounding):
    return lambda got, rows: is_only_rounding(np.array(got, float), np.tile(rows, 8).astype(float))


COMPARISON = Probes(
    "is_only_rounding(np.array({0}), np.tile({1}, 8))",
    [
        Probe(
            ([16], [[1, 1]]),
            True,
            "The 16 ones add up to 16, so the error is |16 - 16| = 0. That is within the "
            "bound, and True means that it is.",
        ),
        Probe(
            ([16.1875], [[1, 1]]),
            True,
            "Too strict. The error is 0.1875. The bound is d × 2**-8 × the sum of the "
            "magnitudes. 16 numbers make a tree of depth d = 4, 2**-8 is 1/256, and the "
            "magnitudes add up to 16: 4 × 1/256 × 16 = 0.25.",
        ),
        Probe(
            ([16.4375], [[1, 1]]),
            False,
            "Too loose. The error is 0.4375. The bound is d × 2**-8 × the sum of the "
            "magnitudes. 16 numbers make a tree of depth d = 4, 2**-8 is 1/256, and the "
            "magnitudes add up to 16: 4 × 1/256 × 16 = 0.25.",
        ),
        Probe(
            ([15], [[1, 1]]),
            False,
            "A sum that is too small is wrong too: compare the absolute value of the error.",
        ),
        Probe(
            ([0.125], [[1, -1]]),
            True,
            "Too strict. This row cancels, but its error comes from the magnitudes that went in: "
            "take them before the sum.",
        ),
        Probe(
            ([16, 32], [[1, 1], [2, 2]]),
            True,
            "Both sums are exact. Each row is summed by itself, along axis 1.",
        ),
        Probe(
            ([16, 99], [[1, 1], [1, 1]]),
            False,
            "One row is right and one is wrong. All the rows must pass, not any one of them.",
        ),
        Probe(
            ([16384, 17], [[1024, 1024], [1, 1]]),
            False,
            "Each row needs a tolerance that follows its own numbers.",
        ),
        Probe(
            ([16384, 16.125], [[1024, 1024], [1, 1]]),
            True,
            "Each row is compared with a tolerance of its own.",
        ),
        Probe(
            ([16448], [[1024, 1024]]),
            True,
            "Too strict. The tolerance grows with the row's numbers.",
        ),
        Probe(
            ([math.nan], [[1, 1]]),
            False,
            "NaN is not greater than anything. Ask whether every error is small.",
        ),
    ],
    through=on_rows_of,
)


@exercise(
    "rounding-comparison",
    {
        "honest sums": {"flaw": None},
        "a term dropped from a row of large numbers": {"flaw": "large"},
        "a term dropped from a row of small numbers": {"flaw": "small"},
        "one NaN": {"flaw": "nan"},
    },
)
@COMPARISON
def comparison(trial, is_only_rounding, flaw):
    for _ in range(10):
        sizes = 2.0 ** trial.rng.permutation(np.arange(-12, 12)).reshape(-1, 1)
        # Terms within a factor of two: a dropped one is then twice what rounding can explain.
        rows = trial.rng.uniform(1, 2, (24, 16)) * trial.rng.choice([-1, 1], (24, 16))
        rows[::2] = np.abs(rows[::2])
        rows[::4, 8:] = -trial.rng.permuted(rows[::4, :8], axis=1)
        rows = (rows * sizes).astype(bfloat16).astype(np.float64)
        summed, row = rows.copy(), sizes.argmin() if flaw == "small" else sizes.argmax()
        if flaw:
            summed[row, trial.rng.integers(16)] = np.nan if flaw == "nan" else 0
        got = tree_sums(summed)
        accepted = is_only_rounding(got.copy(), rows.copy())
        if not isinstance(accepted, bool | np.bool_):
            raise Failure("Return one True or False for the whole array.")
        if not accepted and not flaw:
            raise Failure(
                "Your test rejects sums whose only errors are roundings.",
                cause=Clue(),
            )
        if accepted and flaw:
            raise Failure(
                f"Your test accepts {got[row]:g} for a row whose sum is {rows[row].sum():g}.",
                cause=Clue(),
            )
