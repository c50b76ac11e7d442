"""Judging a compute kernel that `course.given.pairs` feeds with two stacks of tiles."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km
from autograder import Trial
from course.given import pairs
from course.kit.compare import expect_tiles, whole_numbers
from course.kit.judges.turns import counting, wrong_rounds
from course.kit.provenance import expect_clean, expect_own, expect_through, lost_result

Tiles = NDArray[Any]
Rule = Callable[[Tiles, Tiles], Sequence[Tiles]]
"""From the left and right tiles of a pair to the tiles that come out for it."""

PAIR_CASES = {
    "one turn": {"batches": [1]},
    "five turns in one command": {"batches": [5]},
    "three commands": {"batches": [2, 1, 4]},
    "any number of turns": {"batches": None},
}
_ROUNDING = 2**-6
_TRANSPOSED = "a transposing matmul_tiles"
_OPERATIONS: dict[str, Callable[[Tiles, Tiles], Tiles]] = {
    "add_tiles": np.add,
    "sub_tiles": np.subtract,
    "mul_tiles": np.multiply,
    "matmul_tiles": np.matmul,
    _TRANSPOSED: lambda a, b: a @ b.T,
}
_OPERANDS = "An operation takes two buffers, a tile's index in each, and a register."
_TRANSPOSES = (
    "The init's `transpose` turns the second tile over. It does not change which tile comes first: "
    "the order of the buffers in matmul_tiles does."
)


def judge_pairs(
    trial: Trial,
    compute: Callable[[km.Compute], None],
    batches: Sequence[int] | None,
    rule: Rule,
    suspects: Mapping[str, Rule],
    through: Sequence[str],
    largest: int,
    reader: Callable[[km.Reader], None] = pairs.reader,
) -> None:
    batches = batches or trial.rng.integers(2, 9, 2).tolist()
    lefts, rights = whole_numbers(trial.rng, (2, sum(batches), 32, 32), largest)

    def stacked(rule: Rule) -> Tiles:
        return np.vstack([tile for a, b in zip(lefts, rights, strict=True) for tile in rule(a, b)])

    results = len(rule(lefts[0], rights[0]))
    stacks = np.vstack(list(lefts)), np.vstack(list(rights))
    with counting(partial(wrong_rounds, pairs=batches[0], results=results)):
        outcome = pairs.run(compute, *stacks, results, batches=batches, reader=reader)
    trial.show(lambda: km.views.timeline(outcome.event))
    mistakes = {why: stacked(it) for why, it in suspects.items()}
    if lost := lost_result(outcome.trace):
        mistakes = {lost: outcome.values}
    elif trial.explains and not np.array_equal(outcome.values, stacked(rule)):
        mistakes[_recognised(outcome.values, stacked(rule), lefts, rights)] = outcome.values
    expect_tiles(outcome.values, stacked(rule), mistakes)
    expect_own(outcome.trace, ["compute"])
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], *through)


def _recognised(got: Tiles, wanted: Tiles, lefts: Tiles, rights: Tiles) -> str:
    """What the first wrong tile was made of, if it is one operation on the tiles of a pair."""
    got, wanted = got.reshape(-1, 32, 32), wanted.reshape(-1, 32, 32)
    wrong = int(np.flatnonzero((got != wanted).any(axis=(1, 2)))[0])
    pair = wrong // (len(got) // len(lefts))
    for other in sorted(range(len(lefts)), key=lambda it: abs(it - pair)):
        if made := _named(got[wrong], lefts[other], rights[other]):
            if other != pair:
                return (
                    f"It belongs to pair {pair}, but was made from pair {other}. Pop a pair's "
                    "pages once in each turn, after they are used."
                )
            due = _named(wanted[wrong], lefts[pair], rights[pair])
            rule = _TRANSPOSES if _TRANSPOSED in made else _OPERANDS
            return f"It is {made}, and should be {due}. {rule}"
    return ""


def _named(tile: Tiles, left: Tiles, right: Tiles) -> str:
    operands = {"the left tile": left, "the right tile": right}
    for call, operation in _OPERATIONS.items():
        for (first, a), (second, b) in product(operands.items(), repeat=2):
            if tile.any() and np.allclose(tile, operation(a, b), 0, abs(tile).max() * _ROUNDING):
                return f"{call} of {first} and {'itself' if a is b else second}"
    return ""
