"""Judging kernels that only move tiles, by which tile ended up where."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import komorebi_lite as km
from autograder import Trial
from course.given.host import Outcome
from course.kit.compare import expect_tiles, whole_numbers
from course.kit.differences import difference
from course.kit.provenance import expect_clean, expect_own, expect_through

# So many random numbers in a row never match by chance.
_RUN = 8


def some_tiles(trial: Trial, count: int) -> NDArray[np.float32]:
    """A stack of tiles, one above the other, that are all different."""
    return whole_numbers(trial.rng, (32 * count, 32), 200)


def expect_moved(
    trial: Trial,
    outcome: Outcome,
    source: NDArray[Any],
    pages: Sequence[int],
    suspects: Mapping[str, Sequence[int]] | None = None,
    own: Collection[str] = (),
    rule: str = "",
) -> None:
    """Fail unless the output is a stack of these pages of the source, brought there by the NoC.

    `own` names the kernels that the learner must have written. `rule` says which pages are
    right, and is told if whole tiles came in the wrong places.
    """
    tiles = source.reshape(-1, 32, 32)

    def stack(numbers: Sequence[int]) -> NDArray[Any]:
        return tiles.take(list(numbers), axis=0, mode="wrap").reshape(-1, 32)

    trial.show(lambda: km.views.timeline(outcome.event))
    mistaken = {cause: stack(numbers) for cause, numbers in (suspects or {}).items()}
    made = outcome.values.reshape(-1, 1, 32, 32)
    found = [np.flatnonzero((tiles == tile).all(axis=(1, 2))) for tile in made]
    if all(map(len, found)):
        # One tile can fit a suspect by chance, so the whole output must fit it.
        mistaken = {why: it for why, it in mistaken.items() if np.array_equal(it, outcome.values)}
        held, wanted = [int(it[0]) for it in found], list(map(int, pages))
        told = f"The output holds the source's pages {held[:16]}, and should hold {wanted[:16]}."
        mistaken[f"{told} {rule or difference(held, wanted)}"] = stack(held)
    elif shifted := _shifted(tiles, next(it for at, it in enumerate(made) if not len(found[at]))):
        mistaken[shifted] = outcome.values
    expect_tiles(outcome.values, stack(pages), mistaken)
    expect_own(outcome.trace, own)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "dram")


def _shifted(tiles: NDArray[Any], tile: NDArray[Any]) -> str:
    """A tile that begins with the middle of one of the source's."""
    stored, start = (
        it.reshape(-1, 2, 16, 2, 16).swapaxes(2, 3).reshape(-1, 1024) for it in (tiles, tile)
    )
    runs = sliding_window_view(stored, _RUN, axis=1)
    for page, place in np.argwhere((runs == start[0, :_RUN]).all(axis=2))[:1]:
        if place:
            return (
                f"A copy started {2 * place:,} bytes inside the source's page {page}. Addresses "
                "count bytes, and a bfloat16 tile has 2,048."
            )
    return ""
