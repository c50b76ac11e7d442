"""Upstream's `komorebi.layout`: groups of cores, and the words that lay out a broadcast."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from komorebi_lite.card.grid import BROADCASTS
from komorebi_lite.library.broadcast import OUTSIDE, WINDOWS, BroadcastArgs

Point = tuple[int, int]


class Group(NamedTuple):
    """Consecutive cores, as `run.submit` takes them."""

    first: int
    count: int  # type: ignore[assignment]  # Upstream's name, though tuples have a count method.


def broadcast_args(
    grid: Point,
    panels: Sequence[Point],
    group: Sequence[int],
    rect: Sequence[int],
    along: str,
    noc: int,
    noc0: Mapping[Point, Point],
    noc_xy: Mapping[Point, Point],
    channel: Sequence[int],
) -> dict[int, dict[str, int]]:
    """For each core of the group, the words of `Broadcast` by name.

    `rect` is (x0, y0, columns, rows), `along` is "row" or "column", and `channel` is
    (id, cb, window, pages). `grid`, `panels`, `noc0` and `noc_xy` come from `session.nocs()`.
    """
    (first, count), (number, cb, window, pages) = group, channel
    x0, y0, columns, rows = rect
    if min(x0, y0) < 0 or not (0 < columns <= grid[0] - x0 and 0 < rows <= grid[1] - y0):
        raise ValueError(f"rect {tuple(rect)} is not inside the grid of {grid[0]} x {grid[1]}")
    if along not in ("row", "column") or noc not in (0, 1):
        raise ValueError(f'along {along!r} on NoC {noc!r}: it is "row" or "column", on NoC 0 or 1')
    if window not in WINDOWS or pages < 1 or number not in range(BROADCASTS):
        raise ValueError(
            f"broadcast {number} with a window of {window} blocks of {pages} pages: its id is 0 or "
            "1, its window 1 to 8, and a block at least 1 page"
        )
    outside = BroadcastArgs(
        number, first + (count << 16), OUTSIDE, 0, 0, 0, 0, noc, cb, window, pages
    )
    words = dict.fromkeys(range(first, first + count), outside)
    for line in _lines(range(x0, x0 + columns), range(y0, y0 + rows), along, panels):
        # Where the NoC enters the line, going right and down or, on NoC 1, left and up.
        line.sort(key=noc0.__getitem__, reverse=bool(noc))
        cores = [y * grid[0] + x for x, y in line]
        if not words.keys() >= set(cores):
            raise ValueError(f"rect {tuple(rect)} is not inside the group {first, count}")
        places = [x + (y << 16) for x, y in map(noc_xy.__getitem__, line[1:])] or [0]
        shared = outside._replace(
            receivers=len(line) - 1, sender=cores[0], mc_start=places[0], mc_end=places[-1]
        )
        words |= {core: shared._replace(rank=rank) for rank, core in enumerate(cores)}
    return {core: args._asdict() for core, args in words.items()}


def _lines(xs: range, ys: range, along: str, panels: Sequence[Point]) -> Iterator[list[Point]]:
    if along == "column":
        yield from ([(x, y) for y in ys] for x in xs)
        return
    for low, high in panels:
        if inside := [x for x in xs if low <= x <= high]:
            yield from ([(x, y) for x in inside] for y in ys)
