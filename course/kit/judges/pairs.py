"""Judging a compute kernel that `course.given.pairs` feeds with two stacks of tiles."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km
from autograder import Trial
from course.given import pairs
from course.kit.compare import expect_tiles, whole_numbers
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
    outcome = pairs.run(compute, *stacks, results, batches=batches, reader=reader)
    trial.show(lambda: km.views.timeline(outcome.event))
    mistakes = {why: stacked(it) for why, it in suspects.items()}
    if lost := lost_result(outcome.trace):
        mistakes = {lost: outcome.values}
    expect_tiles(outcome.values, stacked(rule), mistakes)
    expect_own(outcome.trace, ["compute"])
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], *through)
