"""Lesson 29's matmul: the blocked kernels on a rectangle of cores whose corner is core 0."""

from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import blocked, matmul
from course.given.host import Outcome
from course.given.matmul import Job
from komorebi_lite.card.grid import COLUMNS, ROWS


def part(items: int, rank: int, count: int) -> range:
    """`km.partition`'s share, as a range."""
    start, length = km.partition(items, rank, count)
    return range(start, start + length)


def share(me: int, job: Job) -> blocked.Area:
    """A core's part of the output. It is empty for a core outside the rectangle."""
    y, x = divmod(me, COLUMNS)
    if x >= job.across:
        return range(0), range(0)
    return part(job.Mt, y, job.down), part(job.Nt, x, job.across)


def run(
    a: ArrayLike,
    b: ArrayLike,
    shape: tuple[int, int] = (10, 6),
    block: tuple[int, int] | None = None,
    using: matmul.Kernels | None = None,
    **options: Any,
) -> Outcome:
    """`a @ b` on (down, across) cores. Without a `block`, each core's share is one block.

    `using` replaces `blocked.kernels(share)`. The other options are `blocked.run`'s.
    """
    down, across = shape
    if not (1 <= down <= ROWS and 1 <= across <= COLUMNS):
        raise ValueError(f"{down} x {across} cores: the card has {ROWS} down and {COLUMNS} across")
    if block is None:
        Mt, _, Nt = matmul.tile_counts(a, b)
        block = (-(-Mt // down), -(-Nt // across))
        options.setdefault("copies", 1)
    options.setdefault("cores", (down - 1) * COLUMNS + across)
    return blocked.run(a, b, block, grid=shape, using=using or blocked.kernels(share), **options)
