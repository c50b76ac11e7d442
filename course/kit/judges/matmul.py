"""Judging a matmul of many tiles, and recognising the classic ways to get one wrong."""

from collections.abc import Callable, Mapping

import numpy as np

import komorebi_lite as km
from autograder import Failure, Trial
from course.given.host import Outcome
from course.kit.compare import expect_tiles, whole_numbers
from course.kit.judges.lineage import how_it_was_made, wrong_stride
from course.kit.judges.replay import Stored
from course.kit.judges.tensors import Matrix, values_of
from course.kit.provenance import expect_clean, expect_through, lost_result, shared_source
from komorebi_lite.numerics.tiles import TILE, padded_shape

Suspects = Callable[[Matrix, Matrix], Mapping[str, Matrix]]

_STRIDE = (
    "A wrong stride can do this. To go down one row of tiles, add the width of that same "
    "matrix in tiles: Kt for A, and Nt for B and the output."
)


def operands(rng: np.random.Generator, shape: tuple[int, int, int]) -> tuple[Matrix, Matrix]:
    """A and B for (M, K, N), of -1, 0 and 1, which the card multiplies exactly."""
    rows, inner, columns = shape
    return whole_numbers(rng, (rows, inner), 1), whole_numbers(rng, (inner, columns), 1)


def random_shape(rng: np.random.Generator, fewest: int, most: int) -> tuple[list[int], list[int]]:
    """A ragged (M, K, N), and its three tile counts, which all differ."""
    counts = rng.choice(np.arange(fewest, most + 1), 3, replace=False)
    return (counts * TILE - rng.integers(1, TILE, 3)).tolist(), counts.tolist()


def as_tiles(matrix: Matrix) -> Matrix:
    """A matrix, padded, as an array indexed by tile row, tile column, row and column."""
    rows, columns = padded_shape(matrix.shape, "tile")
    padded = np.pad(matrix, ((0, rows - matrix.shape[0]), (0, columns - matrix.shape[1])))
    return padded.reshape(rows // TILE, TILE, columns // TILE, TILE).swapaxes(1, 2)


def summed(lefts: Matrix, rights: Matrix) -> Matrix:
    """The tiled product of two results of `as_tiles`, as one padded matrix."""
    return _joined((lefts[:, :, None] @ rights[None]).sum(axis=1))


def classic_mistakes(a: Matrix, b: Matrix, stride_advice: str = _STRIDE) -> dict[str, Matrix]:
    """What each well-known slip makes in place of `a @ b`, by the words that explain it."""
    lefts, rights = as_tiles(a), as_tiles(b)
    (Mt, Kt), Nt = lefts.shape[:2], rights.shape[1]
    product = as_tiles(a @ b)
    read_by_columns = product.swapaxes(0, 1).reshape(product.shape)
    written_by_columns = product.reshape(Nt, Mt, TILE, TILE).swapaxes(0, 1)
    k_in_the_middle = (lefts[:, :, None] @ rights[None]).reshape(Mt, Nt, Kt, TILE, TILE)
    mistakes = {
        "The operands are swapped: each tile of B was multiplied by a tile of A. So one order "
        "is reversed: the two addresses as the reader gets them, the buffers that it fills, or the "
        "buffers in the matmul call, which takes A's first.": _joined(
            (rights[None] @ lefts[:, :, None]).sum(axis=1)
        ),
        "The result's tiles are in the wrong order: they were made column by column, and "
        "stored row by row.": _joined(read_by_columns),
        "The result's tiles are in the wrong order: they were made row by row, and stored "
        "column by column.": _joined(written_by_columns),
        "It holds only the last K step. Acquire the registers once, before the loop over K, and "
        "pack once, after it.": summed(lefts[:, -1:], rights[-1:]),
        "It holds only the first K step. Every step must add to the same register.": summed(
            lefts[:, :1], rights[:1]
        ),
        "Compute adds up each run of Kt pairs, so the reader's loop over K must be the "
        "innermost.": _joined(k_in_the_middle.sum(axis=2)),
        "The last K step is missing from the sum.": summed(lefts[:, :-1], rights[:-1]),
        "The first pair of tiles was used at every K step.": Kt * summed(lefts[:, :1], rights[:1]),
        "The numbers inside each tile of B are the wrong way round: look at `transpose` in the "
        "init.": summed(lefts, rights.swapaxes(2, 3)),
    }
    for stride in (Mt, Kt, Nt):
        if stride != Kt:
            words = f"{wrong_stride('A', stride, Kt)} {stride_advice}"
            mistakes[words] = summed(_strided(lefts, stride, 1), rights)
        if stride != Nt:
            words = f"{wrong_stride('B', stride, Nt)} {stride_advice}"
            mistakes[words] = summed(lefts, _strided(rights, stride, 1))
    words = f"B was read along a row of its tiles, not down a column. {stride_advice}"
    mistakes[words] = summed(lefts, _strided(rights, 1, Kt))
    return mistakes


def judge_product(
    trial: Trial,
    run: Callable[[Matrix, Matrix], Outcome],
    shape: tuple[int, int, int],
    suspects: Suspects | None = None,
    stride_advice: str = _STRIDE,
    examine: Callable[[km.CardTrace], str] = lambda trace: "",
) -> Outcome:
    """Fail unless `run(a, b)` makes `a @ b` on the matrix unit, for fresh operands of (M, K, N).

    `suspects` adds an exercise's own mistakes, as padded matrices, ahead of the classic ones.
    `examine` is asked for the cause of a failed run that no suspect explains.
    """
    a, b = operands(trial.rng, shape)
    try:
        outcome = run(a, b)
    except km.KomorebiError as error:
        trace = getattr(error, "trace", None)
        if not (trial.explains and isinstance(trace, km.CardTrace)):
            raise
        is_past_the_end = getattr(error, "rule", "") == "past-the-end"
        if cause := (shared_source(trace) if is_past_the_end else "") or examine(trace):
            raise Failure.of(error, cause) from None
        if is_past_the_end:
            raise Failure.of(error, stride_advice) from None
        raise
    trial.show(lambda: km.views.timeline(outcome.event))
    if not np.array_equal(outcome.values, expected := a @ b):
        if not trial.explains:
            raise Failure("The result is wrong.")
        causes = {**(suspects(a, b) if suspects else {}), **classic_mistakes(a, b, stride_advice)}
        cropped = {why: made[: shape[0], : shape[2]] for why, made in causes.items()}
        got = outcome.values[: shape[0], : shape[2]]
        if shared := shared_source(outcome.trace):
            cropped = {shared: got}
        elif lost := lost_result(outcome.trace):
            cropped[lost] = got
        try:
            expect_tiles(outcome.values, expected, cropped)
        except Failure as wrong:
            if wrong.cause not in cropped and wrong.tile_map is not None:
                made = _followed_back(outcome, a, b, wrong.tile_map)
                wrong.cause = examine(outcome.trace) or f"{wrong.cause} {made}".strip()
            raise
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "matmul")
    return outcome


def _followed_back(outcome: Outcome, a: Matrix, b: Matrix, tile_map: Matrix) -> str:
    matrices = {"a": a, "b": b, "out": a @ b}
    for name, values in list(matrices.items())[:2]:
        # Some exercises store an operand in another arrangement.
        if (held := outcome.tensors.get(name)) is None:
            return ""
        if not np.array_equal(values_of(held)[: len(values), : values.shape[1]], values):
            return ""
    left, right, out = (Stored(outcome.tensors[name], it.shape) for name, it in matrices.items())
    row, column = map(int, np.argwhere(tile_map)[0])
    return how_it_was_made(outcome.trace, left, right, out, (row, column))


def tiles_read(outcome: Outcome, name: str) -> float:
    """How many tiles of an input left DRAM, for each command."""
    tensor = outcome.tensors[name]
    read_bytes = outcome.trace.count("dram_read_bytes", subject=tensor.address)
    return read_bytes / tensor.page_bytes / len(outcome.events)


def _joined(tiles: Matrix) -> Matrix:
    return tiles.swapaxes(1, 2).reshape(tiles.shape[0] * TILE, tiles.shape[1] * TILE)


def _strided(tiles: Matrix, down: int, across: int) -> Matrix:
    """The tiles that a reader finds if it takes tile (i, j) from page i * down + j * across."""
    row, column = np.indices(tiles.shape[:2])
    return tiles.reshape(-1, TILE, TILE).take(row * down + column * across, axis=0, mode="wrap")
