"""Lesson 31's matmul: each strip leaves DRAM once, and is multicast to the cores that need it.

The first core of each row of the rectangle fetches that row's strip of A, and the first core of
each column that column's strip of B. Each core's share is one block, so its strips must fit in L1.
`sliced` lifts that limit.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import blocked, grid, matmul, sliced
from course.given.handshake import Team
from course.given.handshake import hand_round as hand_round
from course.given.handshake import teams as teams
from course.given.host import Outcome
from course.given.matmul import LEFT, RIGHT, Job

ONE_PANEL = (10, 6)
ROW_SEMAPHORES, COLUMN_SEMAPHORES = (0, 1), (2, 3)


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


def run_strips(
    a: ArrayLike,
    b: ArrayLike,
    shape: tuple[int, int] = ONE_PANEL,
    read: Callable[[km.Reader, Job, range, range], None] = read_block,
    multiply: Callable[[km.Compute, Job, range, range], None] = blocked.multiply_block,
    **options: Any,
) -> Outcome:
    """`a @ b` from whole strips, on at most (down, across) cores. The options are `matmul.run`'s.

    The rectangle shrinks to the output's size, since a core with no share would never answer.
    """
    Mt, _, Nt = matmul.tile_counts(a, b)
    shape = (min(shape[0], Mt), min(shape[1], Nt))
    using = blocked.kernels(grid.share, read, multiply)
    return grid.run(a, b, shape, None, using, semaphores=4, **options)


def run(a: ArrayLike, b: ArrayLike, *steps: Any, **options: Any) -> Outcome:
    """`a @ b` at any size, by `sliced.run`, which takes `plan`, `precision` and `commands`.

    Given anything else, such as a `shape`, a `read` or a `multiply`, this is `run_strips`.
    """
    if steps or options.keys() - {"plan", "precision", "commands"}:
        return run_strips(a, b, *steps, **options)
    return sliced.run(a, b, **options)
