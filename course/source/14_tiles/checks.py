import math
from itertools import permutations

import numpy as np

from autograder import Clue, Failure, exercise
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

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
    # A slice past the edge is empty, so only a much longer side shows a loop over the wrong one.
    down, across = {1: (5, 2), 2: (2, 5), 3: (2, 3)}[faces]
    numbers = trial.rng.permutation(down * across * side * side)
    return numbers.reshape(down * side, across * side), side, face


COUNT = Probes(
    "tiles_and_padding",
    [
        Probe(
            (64, 96, 32),
            (6, 0),
            "64 / 32 is 2 and 96 / 32 is 3, with nothing to round up. The tiles are 2 down "
            "and 3 across, and those two counts are multiplied.",
            part=0,
        ),
        Probe(
            (65, 70, 32),
            (9, 4666),
            "Round the rows and the columns up to whole tiles, each by itself. 65 rows need 3"
            " tiles, 70 columns need 3, and 3 × 3 = 9.",
            part=0,
        ),
        Probe(
            (8, 12, 4), (6, 0), "A tile is `side` by `side`. That is 32 only on our card.", part=0
        ),
        Probe((5, 9, 4), (6, 51), "Round up to the `side` that is given.", part=0),
        Probe(
            (8, 12, 4),
            (6, 0),
            "Each tile holds `side * side` numbers, and this matrix fills them all. The "
            "padding is 6 × 16 - 8 × 12.",
            part=1,
        ),
        Probe(
            (3, 8, 4),
            (2, 8),
            "The padding is all that the tiles hold, less the matrix: here a whole row of 8 zeros.",
            part=1,
        ),
        Probe(
            (3, 3, 4),
            (1, 7),
            "The padding is all that the tiles hold, less the matrix: both edges, and their "
            "corner once.",
            part=1,
        ),
    ],
)


@exercise("tiles-count", {"ragged edges": {"ragged": True}, "an exact fit": {"ragged": False}})
@COUNT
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


OFFSET = Probes(
    "byte_offset",
    [
        Probe(
            (0, 3, 32, 16, 1),
            3,
            "It has 0 faces, 0 rows and 3 columns before it, at 1 byte each. In the first row"
            " of the first face, the column is the place. Offsets count from 0.",
        ),
        Probe(
            (2, 3, 32, 16, 1),
            35,
            "It is in face 0, after 2 rows and 3 columns: 2 × 16 + 3. Inside a face, each row"
            " before this one is `face` numbers long.",
        ),
        Probe(
            (0, 16, 32, 16, 1),
            256,
            "Column 16 is in face 16 // 16 = 1. This is the first number of face 1, and a "
            "face has `face * face` numbers. Inside a face, the column is `column % face`.",
        ),
        Probe(
            (16, 0, 32, 16, 1),
            512,
            "This is the first number of face 2: a row of faces comes before it. Inside a "
            "face, the row is `row % face`. So 2 faces of 256 numbers come before it, and 0 "
            "rows.",
        ),
        Probe(
            (18, 19, 32, 16, 1),
            803,
            "Add the 3 whole faces before it, the 2 rows before it in its face, and 3 columns.",
        ),
        Probe(
            (18, 19, 32, 16, 2),
            1606,
            "The whole count of numbers is multiplied by `item_bytes`: faces, rows and columns.",
        ),
        Probe(
            (5, 5, 8, 4, 1),
            53,
            "Use the `side` and the `face` that are given. They are 32 and 16 only on our card.",
        ),
        Probe((4, 0, 12, 4, 1), 48, "A row of faces has `side // face` of them: here 3."),
    ],
)


@exercise("tiles-offset", SHAPES)
@OFFSET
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


def on_numbered(tilize):
    def ask(rows, columns, side, face):
        return tilize(np.arange(rows * columns).reshape(rows, columns), side, face)

    return ask


def order_probe(rows, columns, side, face, rule):
    arguments = rows, columns, side, face
    return Probe(arguments, on_numbered(stored_order)(*arguments).tolist(), rule)


TILIZE = Probes(
    "tilize(np.arange({0} * {1}).reshape({0}, {1}), {2}, {3})",
    [
        order_probe(2, 2, 2, 2, "Inside a face the numbers go row by row, `face` by `face`."),
        order_probe(
            4, 4, 4, 2, "A tile's faces go from left to right, and then down, `face` apart."
        ),
        order_probe(
            4,
            4,
            2,
            2,
            "Tiles go from left to right, and then down, `side` apart. A face's place in the "
            "matrix is its tile's corner plus its place in the tile.",
        ),
        order_probe(
            2,
            4,
            2,
            2,
            "This matrix is 1 tile down and 2 across, so the two loops have different ends. "
            "`matrix.shape` is (rows, columns), in that order, and `len(matrix)` is the rows.",
        ),
        order_probe(
            4,
            8,
            4,
            2,
            "Finish a tile's faces before the next tile, which starts `side` further on.",
        ),
    ],
    through=on_numbered,
)


@exercise("tiles-tilize", SHAPES)
@TILIZE
def tilized(trial, tilize, faces):
    matrix, side, face = some_matrix(trial, faces)
    got, expected = np.asarray(tilize(matrix.copy(), side, face)), stored_order(matrix, side, face)
    asked = f"With shape {matrix.shape}, side {side} and face {face},"
    if got.shape != expected.shape:
        cause = f"It should be one flat run of {matrix.size} numbers."
        if got.ndim > 1:
            cause += (
                " Either a face is not made flat, or it is added as one item: `append` does "
                "that, and `extend` adds its numbers."
            )
        elif not got.ndim:
            cause += " Is a `return` missing?"
        raise Failure(
            f"{asked} the result has shape {got.shape}.", Clue(cause) if got.ndim == 1 else cause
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
            cause=next((why for why, order in suspects.items() if (got == order).all()), Clue()),
        )


def wrong_axes(got, matrix, side, face):
    (rows, columns), faces = matrix.shape, side // face
    axes = rows // side, columns // side, faces, faces, face, face
    stored = stored_order(matrix, side, face).reshape(axes)
    if not any(
        (stored.transpose(it).ravel() == got.ravel()).all() for it in permutations(range(6))
    ):
        return Clue(
            "No order of the six stored axes gives that. They are the tile's row and column, the "
            "face's row and column, and the row and column in the face."
        )
    if all(set(line) in map(set, matrix) for line in got):
        return "The right axes are together, but each three must go from coarse to fine."
    return (
        "A row of the result mixes several rows: an axis that counts rows comes too late. The "
        "three that count rows come before the three that count columns."
    )


@exercise("tiles-untilize", SHAPES)
def untilized(trial, untilize, faces):
    matrix, side, face = some_matrix(trial, faces)
    got = np.asarray(untilize(stored_order(matrix, side, face), *matrix.shape, side, face))
    if got.shape != matrix.shape:
        raise Failure(f"The result has shape {got.shape}, but should have {matrix.shape}.")
    if (wrong := np.argwhere(got != matrix)).size:
        row, column = wrong[0]
        home = [f"row {r}, column {c}" for r, c in np.argwhere(matrix == got[row, column])]
        raise Failure(
            f"With side {side} and face {face}, row {row}, column {column} holds the number that "
            f"belongs at {home[0] if home else 'no place'}.",
            cause=wrong_axes(got, matrix, side, face) if trial.explains else "",
        )
