"""A writer and a host for readers that pass tiles between cores.

A command's words are: how many tiles, and the addresses of the source and the output. Each core's
reader must push every tile to BOX, and its writer stores them as that core's own copy.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given.host import Outcome, run_on_tiles

BOX = 0


def writer(core: km.Writer) -> None:
    for command in core.commands():
        tiles, _, out = command.args
        first = (core.me() - command.first) * tiles
        for page in range(first, first + tiles):
            core.cb_wait_front(BOX, 1)
            core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(BOX))
            core.noc_async_write_barrier()
            core.cb_pop_front(BOX, 1)


def run(
    reader: Callable[[km.Reader], None],
    source: ArrayLike,
    group: tuple[int, int] = (0, 2),
    commands: int = 1,
) -> Outcome:
    """Run a reader on one row of tiles. The result has a row of tiles for each core's copy."""
    _, columns = np.shape(source)
    tiles = -(-columns // 32)
    program = km.Program(
        "relay",
        kernels={"reader": reader, "writer": writer},
        buffers=[km.Buffer(BOX, "bfloat16", pages=2, name="box")],
        semaphores=[0, 0],
    )
    return run_on_tiles(
        program,
        {"source": source},
        (32 * group[1], columns),
        lambda source, out: [(tiles, source, out)] * commands,
        group,
    )
