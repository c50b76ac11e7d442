"""Lesson 31's matmul: each strip leaves DRAM once, and is multicast to the cores that need it.

The first core of each row of the rectangle fetches that row's strip of A, and the first core of
each column that column's strip of B. Each core's share is one block, so its strips must fit in L1.
"""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import blocked, grid, matmul
from course.given.host import Outcome
from course.given.matmul import LEFT, RIGHT, Job
from komorebi_lite.card.grid import COLUMNS

Team = Sequence[int]
"""Core numbers: the sender, then the receivers, which lie in a line, in rising order."""

ROW_SEMAPHORES, COLUMN_SEMAPHORES = (0, 1), (2, 3)


def hand_round(
    core: km.Reader, team: Team, buffer: int, tiles: int, semaphores: tuple[int, int]
) -> None:
    """Copy the first tiles at the back of a buffer from `team[0]` to the rest of a line of cores.

    Every core of the team calls this, after reserving the pages and before pushing them.
    """
    if len(team) == 1:
        return
    ready, arrived = map(core.get_semaphore, semaphores)
    if core.me() != team[0]:
        core.noc_semaphore_inc(core.core_noc(team[0], ready), 1)
        core.noc_semaphore_wait(arrived, 1)
        core.noc_semaphore_set(arrived, 0)
        return
    others, corners = len(team) - 1, (*km.noc_xy(team[1]), *km.noc_xy(team[-1]))
    start, size = core.get_write_ptr(buffer), tiles * core.get_tile_size(buffer)
    core.noc_semaphore_wait(ready, others)
    core.noc_semaphore_set(ready, 0)
    core.noc_async_write_multicast(
        start, core.get_noc_multicast_addr(*corners, start), size, others
    )
    core.noc_semaphore_set(arrived, 1)
    core.noc_semaphore_set_multicast(
        arrived, core.get_noc_multicast_addr(*corners, arrived), others
    )
    core.noc_async_write_barrier()


def teams(me: int, job: Job) -> tuple[range, range]:
    """The cores of this core's row of the rectangle, and those of its column."""
    x = me % COLUMNS
    return range(me - x, me - x + job.across), range(x, x + job.down * COLUMNS, COLUMNS)


def read_in_teams(
    core: km.Reader, job: Job, rows: range, columns: range, row: Team, column: Team
) -> None:
    """Fill both strips: A's from the first core of `row`, and B's from the first of `column`."""
    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    if core.me() == row[0]:
        blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    if core.me() == column[0]:
        blocked.fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    core.noc_async_read_barrier()
    hand_round(core, row, LEFT, len(rows) * job.Kt, ROW_SEMAPHORES)
    hand_round(core, column, RIGHT, job.Kt * len(columns), COLUMN_SEMAPHORES)
    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


def read_block(core: km.Reader, job: Job, rows: range, columns: range) -> None:
    read_in_teams(core, job, rows, columns, *teams(core.me(), job))


def read_sharing_a(core: km.Reader, job: Job, rows: range, columns: range) -> None:
    """Lesson 30's halfway step: a row shares A, and each core fetches its own B."""
    me = core.me()
    read_in_teams(core, job, rows, columns, teams(me, job)[0], range(me, me + 1))


def run(
    a: ArrayLike,
    b: ArrayLike,
    shape: tuple[int, int] = (10, 6),
    read: Callable[[km.Reader, Job, range, range], None] = read_block,
    multiply: Callable[[km.Compute, Job, range, range], None] = blocked.multiply_block,
    **options: Any,
) -> Outcome:
    """`a @ b` on at most (down, across) cores. The options are `matmul.run`'s.

    The rectangle shrinks to the output's size, since a core with no share would never answer.
    """
    Mt, _, Nt = matmul.tile_counts(a, b)
    shape = (min(shape[0], Mt), min(shape[1], Nt))
    using = blocked.kernels(grid.share, read, multiply)
    return grid.run(a, b, shape, None, using, semaphores=4, **options)
