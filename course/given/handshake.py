"""The handshake round a multicast, and the lines of cores that take part in one."""

from collections.abc import Sequence

import komorebi_lite as km
from course.given.matmul import Job
from komorebi_lite.card.grid import COLUMNS

Mover = km.Reader | km.Writer
Team = Sequence[int]
"""Core numbers: the sender, then the receivers, which lie in a line.

They go the way of the kernel's NoC: rising for a reader, and falling for a writer.
"""


def hand_round(
    core: Mover, team: Team, buffer: int, tiles: int, semaphores: tuple[int, int]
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
