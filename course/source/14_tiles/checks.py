import math

import numpy as np

from autograder import Failure, exercise
from course.kit import expect_value

SHAPES = {
    "four faces a tile": {"faces": 2},
    "nine faces a tile": {"faces": 3},
    "one face a tile": {"faces": 1},
}


def stored_order(matrix, side, face):
    rows, columns = matrix.shape
    axes = rows // side, side // face, face, columns // side, side // face, face
    return matrix.reshape(axes).transpose(0, 3, 1, 4, 2, 5).ravel()


def some_matrix(trial, faces):
    face = int(trial.rng.integers(2, 5))
    side = face * faces
    return trial.rng.permutation(6 * side * side).reshape(2 * side, 3 * side), side, face


@exercise("tiles-count", {"ragged edges": {"ragged": True}, "an exact fit": {"ragged": False}})
def count(trial, tiles_and_padding, ragged):
    for _ in range(6):
        side, down, across = trial.rng.integers((4, 2, 7), (40, 7, 12)).tolist()
        short = trial.rng.integers(1, side, 2).tolist() if ragged else (0, 0)
        rows, columns = down * side - short[0], across * side - short[1]

        def answer(tiles, side=side, numbers=rows * columns):
            return tiles, tiles * side**2 - numbers

        suspects = {
            "A ragged edge needs tiles too: round up.": answer((rows // side) * (columns // side)),
            "A side that fits exactly needs no extra tile.": answer((down + 1) * (across + 1)),
            "Round each side up by itself.": answer(math.ceil(rows * columns / side**2)),
        }
        question = f"tiles_and_padding({rows}, {columns}, {side})"
        got = tiles_and_padding(rows, columns, side)
        expect_value(got, answer(down * across), question, suspects)


@exercise("tiles-offset", SHAPES)
def offset(trial, byte_offset, faces):
    for _ in range(20):
        face, size = int(trial.rng.choice([4, 8, 16])), int(trial.rng.choice([2, 4]))
        side = face * faces
        row, column = trial.rng.integers(side, size=2).tolist()
        order = stored_order(np.arange(side * side).reshape(side, side), side, face).tolist()
        place = order.index(row * side + column)
        two_across = place - row // face * (faces - 2) * face * face
        suspects = {
            "That is the offset in a tile stored row after row, with no faces.": (
                (row * side + column) * size
            ),
            "That counts numbers. The offset is in bytes.": place,
            f"This tile has {faces} faces across, not 2.": two_across * size,
            "Inside a face, a row is `face` numbers long, not `side`.": (
                (place + row % face * (side - face)) * size
            ),
        }
        question = f"byte_offset({row}, {column}, {side}, {face}, {size})"
        expect_value(byte_offset(row, column, side, face, size), place * size, question, suspects)


@exercise("tiles-tilize", SHAPES)
def tilized(trial, tilize, faces):
    matrix, side, face = some_matrix(trial, faces)
    got, expected = np.asarray(tilize(matrix.copy(), side, face)), stored_order(matrix, side, face)
    asked = f"With shape {matrix.shape}, side {side} and face {face},"
    if got.shape != expected.shape:
        raise Failure(
            f"{asked} the result has shape {got.shape}.",
            cause=f"It should be one flat run of {matrix.size} numbers. "
            + (
                "Check where each loop starts and stops: every number must be taken once."
                if got.ndim == 1
                else "`append` adds a whole face as one item; `extend` adds its numbers."
                if got.ndim
                else "Is a `return` missing?"
            ),
        )
    if (wrong := np.flatnonzero(got != expected)).size:
        suspects = {
            "That is NumPy's order, row after row, with no tiles.": matrix.ravel(),
            "The tiles were not cut into faces.": stored_order(matrix, side, side),
            "Finish all the faces of one tile before the next tile.": (
                stored_order(matrix, face, face)
            ),
        }
        row, column = np.argwhere(matrix == expected[wrong[0]])[0]
        raise Failure(
            f"{asked} number {wrong[0]} should be the one from row {row}, column {column}.",
            cause=next((why for why, order in suspects.items() if (got == order).all()), ""),
        )


@exercise("tiles-untilize", SHAPES)
def untilized(trial, untilize, faces):
    matrix, side, face = some_matrix(trial, faces)
    got = np.asarray(untilize(stored_order(matrix, side, face), *matrix.shape, side, face))
    if got.shape != matrix.shape:
        raise Failure(f"The result has shape {got.shape}, but should have {matrix.shape}.")
    if (wrong := np.argwhere(got != matrix)).size:
        row, column = wrong[0]
        rows_whole = all(set(line) in map(set, matrix) for line in got)
        home = [f"row {r}, column {c}" for r, c in np.argwhere(matrix == got[row, column])]
        raise Failure(
            f"With side {side} and face {face}, row {row}, column {column} holds the number that "
            f"belongs at {home[0] if home else 'no place'}.",
            cause="The right axes are together, but each three must go from coarse to fine."
            if rows_whole
            else "A row of the result mixes several rows: an axis that counts rows comes too late.",
        )
