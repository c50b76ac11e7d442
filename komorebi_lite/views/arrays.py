"""Pictures of arrays: heat maps, a product's row and column, and a matrix cut into tiles."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.formats import format_named
from komorebi_lite.numerics.tiles import FACE, TILE
from komorebi_lite.views import colours
from komorebi_lite.views.colours import INK, MUTED, PANEL, PAPER, RULE, TINT, series
from komorebi_lite.views.drawing import INNER, MARGIN, Drawing, Picture, figure, text_width

Matrix = NDArray[np.float64]
Mark = tuple[int | slice, int | slice]

_GAP = 34
_MOST_CELLS = 192
_MOST_TILES = 4096


def as_matrix(values: ArrayLike, name: str) -> Matrix:
    matrix = np.atleast_2d(np.asarray(values).astype(np.float64))
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} has shape {matrix.shape}: a picture needs rows and columns")
    return matrix


def heat_map(drawing: Drawing, x: float, y: float, cell: float, matrix: Matrix) -> None:
    """Blue above 0, amber below, pink where not finite. Numbers are written in if they fit."""
    rows, columns = matrix.shape
    finite = np.isfinite(matrix)
    shares = np.where(finite, matrix, 0) / (np.abs(matrix[finite]).max(initial=0) or 1)
    shares[~finite] = np.inf
    for axis in (0, 1):
        # A pixel stands for the extreme of its elements, so that one wrong number still shows.
        starts = np.arange(0, matrix.shape[axis], math.ceil(matrix.shape[axis] / _MOST_CELLS))
        low, high = (ufunc.reduceat(shares, starts, axis) for ufunc in (np.minimum, np.maximum))
        shares = np.where(high >= -low, high, low)
    pixels = colours.heat(shares)
    pixels[np.isinf(shares)] = colours.channels(colours.PINK)
    width, height = max(columns * cell, 6), max(rows * cell, 6)
    drawing.raster(x, y, width, height, pixels)
    drawing.rect(x, y, width, height, stroke=RULE)
    if cell >= 14:
        size = min(12, (cell - 3) / max(text_width(figure(value), 1) for value in matrix.flat))
        for (row, column), value in np.ndenumerate(matrix) if size >= 8 else ():
            ink = colours.text_on("#" + pixels[row, column].tobytes().hex())
            middle = x + (column + 0.5) * cell, y + (row + 0.5) * cell
            drawing.text(*middle, figure(value), size, ink, "middle")


def _outline(
    drawing: Drawing, x: float, y: float, cell: float, shape: tuple[int, ...], mark: Mark
) -> None:
    try:
        rows, columns = (np.atleast_1d(np.arange(n)[i]) for n, i in zip(shape, mark, strict=True))
        corner = x + columns[0] * cell, y + rows[0] * cell
    except IndexError:
        raise ValueError(f"the mark {mark} is outside {shape[0]} x {shape[1]} elements") from None
    size = max(len(columns) * cell, 2), max(len(rows) * cell, 2)
    drawing.rect(*corner, *size, stroke=colours.WHITE, weight=4)
    drawing.rect(*corner, *size, stroke=colours.BLACK, weight=2)


def _extent(matrix: Matrix) -> str:
    finite = matrix[np.isfinite(matrix)]
    words = [f"{figure(finite.min())} to {figure(finite.max())}"] if finite.size else []
    if finite.size < matrix.size:
        words.append(f"{matrix.size - finite.size:,} not finite")
    return ", ".join(words)


def _side_by_side(
    drawing: Drawing, named: Mapping[str, Matrix], marks: Mapping[str, list[Mark]], signs: str = ""
) -> None:
    each = (INNER - _GAP * (len(named) - 1)) / len(named)
    least = min(each, 130)
    shared = min(36, 280 / max(matrix.shape[0] for matrix in named.values()))
    while sum(max(least, m.shape[1] * shared) for m in named.values()) > each * len(named) + 0.01:
        shared *= 0.98
    x, top = float(MARGIN), drawing.y + 38
    for index, (name, matrix) in enumerate(named.items()):
        rows, columns = matrix.shape
        # One scale for all shows how they fit together, unless it would make this one a speck.
        cell = max(shared, min(36, least / 2 / max(rows, columns)))
        room = max(least, columns * cell)
        drawing.text(x, top - 30, name, bold=True, room=room + _GAP - 16)
        words = f"{rows} × {columns}; {_extent(matrix)}"
        drawing.text(x, top - 13, words, 11, MUTED, room=room + _GAP - 16)
        heat_map(drawing, x, top, cell, matrix)
        for mark in marks.get(name, ()):
            _outline(drawing, x, top, cell, matrix.shape, mark)
        if sign := signs[index : index + 1]:
            between = (x + columns * cell + x + room + _GAP) / 2
            drawing.text(between, top + max(10, rows * cell / 2), sign, 20, MUTED, "middle")
        x += room + _GAP
        drawing.y = max(drawing.y, top + rows * cell + 12)


def _heat_key(drawing: Drawing, arrays: Iterable[Matrix]) -> None:
    values = np.concatenate([matrix.ravel() for matrix in arrays])
    finite = np.isfinite(values)
    entries = {
        "below 0": (colours.heat_colour(-0.7), (values[finite] < 0).any()),
        "0": (colours.heat_colour(0), True),
        "above 0": (colours.heat_colour(0.7), (values[finite] > 0).any()),
        "NaN or infinite": (colours.PINK, not finite.all()),
    }
    drawing.legend({name: colour for name, (colour, present) in entries.items() if present})


def matrices(
    named: Mapping[str, ArrayLike],
    marks: Mapping[str, Mark | list[Mark]] | None = None,
    title: str | None = None,
) -> Picture:
    """Heat maps side by side, each on its own scale: `matrices({"A": a, "A @ B": a @ b})`.

    `marks` outlines elements or blocks by name: `{"A": [(0, 3), np.s_[2, :]]}`.
    """
    arrays = {str(name): as_matrix(values, repr(name)) for name, values in named.items()}
    if not 0 < len(arrays) <= 12:
        raise ValueError(f"matrices takes 1 to 12 named arrays, not {len(arrays)}")
    outlined = {str(n): m if isinstance(m, list) else [m] for n, m in (marks or {}).items()}
    if unknown := outlined.keys() - arrays.keys():
        raise ValueError(f"marks names {sorted(unknown)}, but the matrices are {list(arrays)}")
    drawing, names = Drawing(title or ""), list(arrays)
    across = len(names) if len(names) <= 4 else 3
    for first in range(0, len(names), across):
        _side_by_side(drawing, {n: arrays[n] for n in names[first : first + across]}, outlined)
    _heat_key(drawing, arrays.values())
    words = [f"{n} is {m.shape[0]} by {m.shape[1]}, {_extent(m)}" for n, m in arrays.items()]
    return drawing.finish(f"Heat maps: {'; '.join(words)}.")


def product(left: ArrayLike, right: ArrayLike, row: int, column: int) -> Picture:
    """The row and the column behind one element of `left @ right`: `product(a, b, 2, 5)`."""
    a, b = as_matrix(left, "left"), as_matrix(right, "right")
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"left has {a.shape[1]} columns but right has {b.shape[0]} rows")
    if row not in range(a.shape[0]) or column not in range(b.shape[1]):
        raise ValueError(f"the product is {a.shape[0]} x {b.shape[1]}: no element {row, column}")
    with np.errstate(all="ignore"):
        arrays = {"left": a, "right": b, "left @ right": a @ b}
    terms = [
        " × ".join(f"({figure(v)})" if v < 0 else figure(v) for v in pair)
        for pair in zip(a[row], b[:, column], strict=True)
    ]
    shown = terms if len(terms) <= 6 else [*terms[:4], "…", terms[-1]]
    total = f"{' + '.join(shown)} = {figure(arrays['left @ right'][row, column])}"
    drawing = Drawing(
        f"Element ({row}, {column}) of a product",
        f"Row {row} of left meets column {column} of right: {counted(len(terms), 'multiply-add')}.",
    )
    marks: list[list[Mark]] = [[np.s_[row, :]], [np.s_[:, column]], [(row, column)]]
    _side_by_side(drawing, arrays, dict(zip(arrays, marks, strict=True)), "×=")
    drawing.paragraph(total, 13, INK)
    return drawing.finish(f"Row {row} of left times column {column} of right: {total}.")


def tile(
    values: ArrayLike | None = None,
    show: str = "values",
    mark: tuple[int, int] | None = None,
    dtype: str = "bfloat16",
) -> Picture:
    """One 32 x 32 tile: `tile(a)`, `tile(show="faces")`, `tile(show="offsets", mark=(3, 20))`.

    `mark` outlines an element and works out its byte offset in a page of `dtype`.
    """
    if show not in ("values", "faces", "offsets"):
        raise ValueError(f'show is "values", "faces" or "offsets", not {show!r}')
    matrix = None if values is None else as_matrix(values, "the tile")
    if matrix is not None and matrix.shape != (TILE, TILE):
        raise ValueError(f"a tile is 32 x 32, not {matrix.shape}: `matrices` draws any size")
    tile_bytes, each = format_named(dtype).tile_bytes, format_named(dtype).item_bytes
    # A block float's page starts with one exponent byte for each row of each face.
    header = tile_bytes - int(each * TILE**2)
    drawing = Drawing(f"A {dtype} tile: 32 × 32 numbers in {tile_bytes:,} bytes")
    cell, x, y = 17, MARGIN + 108, drawing.y + 14
    for index in range(0, TILE, 4):
        drawing.text(x + (index + 0.5) * cell, y - 10, index, 10, MUTED, "middle")
        drawing.text(x - 6, y + (index + 0.5) * cell, index, 10, MUTED, "end")
    with_values = show == "values" and matrix is not None
    if matrix is not None and with_values:
        heat_map(drawing, x, y, cell, matrix)
    side = FACE * cell
    for face in range(4):
        left, top = x + face % 2 * side, y + face // 2 * side
        if not with_values:
            drawing.rect(left, top, side, side, series(face), TINT)
            for step in range(cell, side, cell):
                drawing.line([(left, top + step), (left + side, top + step)], PAPER, 0.7)
                drawing.line([(left + step, top), (left + step, top + side)], PAPER, 0.7)
            _label_face(drawing, left, top, cell, face, show, header, each)
        drawing.rect(left, top, side, side, stroke=MUTED)
    drawing.y = y + TILE * cell + 12
    words = "Four 16 × 16 faces are stored one after another, each row by row."
    words += f" The first {header} bytes are the rows' shared exponents." * bool(header)
    if mark is not None:
        _outline(drawing, x, y, cell, (TILE, TILE), mark)
        row, column = (index % TILE for index in mark)
        face, inner = row // FACE * 2 + column // FACE, (row % FACE, column % FACE)
        offset = header + int((face * FACE**2 + inner[0] * FACE + inner[1]) * each)
        value = "" if matrix is None else f", which holds {figure(matrix[row, column])},"
        words += (
            f"\nElement ({row}, {column}){value} is in face {face}, row {inner[0]}, column "
            f"{inner[1]}: at byte {f'{header} + ' * bool(header)}({face} × 256 + {inner[0]} × 16 + "
            f"{inner[1]}) × {each:g} = {offset:,}."
        )
    if matrix is not None and with_values:
        words = f"Values from {_extent(matrix)}. {words}"
        _heat_key(drawing, [matrix])
    for paragraph in words.splitlines():
        drawing.paragraph(paragraph, colour=INK)
    return drawing.finish(words)


def _label_face(
    drawing: Drawing, x: float, y: float, cell: int, face: int, show: str, header: int, each: float
) -> None:
    row_bytes, side = int(FACE * each), FACE * cell
    first = header + face * FACE * row_bytes
    if show == "offsets":
        for row in range(FACE):
            start, middle = first + row * row_bytes, y + (row + 0.5) * cell
            drawing.text(x + 3, middle, f"{start:,}", 10)
            drawing.arrow([(x + 38, middle), (x + side - 38, middle)], MUTED, 0.6)
            last = start + row_bytes - math.ceil(each)
            drawing.text(x + side - 3, middle, f"{last:,}", 10, anchor="end")
    else:
        drawing.text(x + side / 2, y + side / 2 - 12, f"face {face}", 20, INK, "middle", bold=True)
        extent = f"bytes {first:,} to {first + FACE * row_bytes - 1:,}"
        drawing.text(x + side / 2, y + side / 2 + 12, extent, 13, INK, "middle")


def tiles(
    shape_or_array: Any,
    labels: Mapping[int, object] | Sequence[object] | None = None,
    marks: Mapping[str, Iterable[int]] | None = None,
    title: str | None = None,
) -> Picture:
    """A matrix cut into numbered tiles, with its padding: `tiles((70, 100), marks={"mine": [5]})`.

    `labels` replaces the numbers, as a list or by tile number. `marks` colours tiles by a name.
    """
    is_shape = isinstance(shape_or_array, tuple | list) and np.ndim(shape_or_array) == 1
    shape = shape_or_array if is_shape else getattr(shape_or_array, "shape", None)
    shape = np.shape(shape_or_array) if shape is None else tuple(shape)
    if len(shape) != 2 or min(shape) < 1:
        raise ValueError(f"tiles takes a matrix or its (rows, columns), not shape {shape}")
    down, across = (-(-size // TILE) for size in shape)
    count = down * across
    if count > _MOST_TILES:
        raise ValueError(f"{count:,} tiles are too many to draw: the limit is {_MOST_TILES:,}")
    hues = {str(name): series(index) for index, name in enumerate(marks or {})}
    marked: dict[int, list[str]] = {}
    for name, numbers in (marks or {}).items():
        for number in numbers:
            if number not in range(count):
                raise ValueError(f"{name!r} marks tile {number}, but they are 0 to {count - 1}")
            marked.setdefault(number, []).append(hues[str(name)])
    names = labels if isinstance(labels, Mapping) else dict(enumerate(_listed(labels, count)))
    padding = 1 - shape[0] * shape[1] / (count * TILE**2)
    words = f"{down} × {across} = {counted(count, 'tile')}"
    if padding:
        words += f", padded to {down * TILE} × {across * TILE}: {padding:.0%} of it is padding"
    drawing = Drawing(title or f"A {shape[0]} × {shape[1]} matrix in tiles", f"{words}.")
    side, top = min(60, INNER / across, 420 / down), drawing.y
    width, height = shape[1] / TILE * side, shape[0] / TILE * side
    drawing.rect(MARGIN, top, across * side, down * side, colours.GREY, 0.55)
    drawing.rect(MARGIN, top, width, height, PANEL)
    longest = max((text_width(str(name), 1) for name in names.values()), default=0)
    size = min(13, max(8, (side - 4) / (longest or 1)))
    for number in range(count):
        x, y = MARGIN + number % across * side, top + number // across * side
        for index, hue in enumerate(its := marked.get(number, [])):
            drawing.rect(x, y + index * side / len(its), side, side / len(its), hue, 0.5)
        if side >= 18:
            label = names.get(number, "")
            drawing.text(x + side / 2, y + side / 2, label, size, INK, "middle", room=side - 2)
    weight = min(2, side / 8)
    for y in top + side * np.arange(down + 1):
        drawing.line([(MARGIN, y), (MARGIN + across * side, y)], PAPER, weight)
    for x in MARGIN + side * np.arange(across + 1):
        drawing.line([(x, top), (x, top + down * side)], PAPER, weight)
    drawing.rect(MARGIN, top, width, height, stroke=MUTED)
    drawing.y += down * side + 8
    key = {name: (hue, 0.5) for name, hue in hues.items()}
    drawing.legend(key | ({"padding": (colours.GREY, 0.55)} if padding else {}))
    return drawing.finish(f"{words}." + f" Marked: {', '.join(hues)}." * bool(hues))


def _listed(labels: Sequence[object] | None, count: int) -> Iterable[object]:
    if labels is None:
        return range(count)
    flat = np.asarray(labels, object).ravel().tolist()
    if len(flat) != count:
        raise ValueError(f"{counted(len(flat), 'label')} for {counted(count, 'tile')}")
    return flat
