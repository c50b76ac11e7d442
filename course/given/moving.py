"""Kernels and a host that move bfloat16 tiles through one core.

A command's first three words are the source's address, the output's address and a count of tiles.
The kernels here ignore any others, and carry on from the page at which the last command ended.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given.host import Outcome, run_on_tiles

IN, OUT = 0, 16


def fetch_in_order(core: km.Reader) -> None:
    """Bring the source's tiles into IN."""
    pages = count()
    for command in core.commands():
        for _ in range(command.a2):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(next(pages), core.accessor(command.a0), core.get_write_ptr(IN))
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)


def pass_on(core: km.Compute) -> None:
    """Copy tiles from IN to OUT."""
    core.compute_kernel_hw_startup(IN, OUT)
    core.copy_init(IN)
    for command in core.commands():
        for _ in range(command.a2):
            core.cb_wait_front(IN, 1)
            core.tile_regs_acquire()
            core.copy_tile(IN, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(IN, 1)
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


def store_in_order(buffer: int) -> Callable[[km.Writer], None]:
    """A writer that stores a buffer's tiles in the order in which they come."""

    def writer(core: km.Writer) -> None:
        pages = count()
        for command in core.commands():
            out = core.accessor(command.a1)
            for _ in range(command.a2):
                core.cb_wait_front(buffer, 1)
                core.noc_async_write_page(next(pages), out, core.get_read_ptr(buffer))
                core.noc_async_write_barrier()
                core.cb_pop_front(buffer, 1)

    return writer


def run(
    source: ArrayLike,
    commands: Sequence[Sequence[int]],
    out_shape: tuple[int, ...] | None = None,
    pages: int = 2,
    **kernels: Callable[[Any], None],
) -> Outcome:
    """Run a `reader`, a `writer` and perhaps a `compute`; a mover left out works in order.

    `commands` holds each command's words from the third on. Without a compute kernel, the writer
    takes its tiles straight from IN. Each buffer has `pages` pages.
    """
    buffers: Mapping[int, str] = {IN: "in", OUT: "out"} if "compute" in kernels else {IN: "in"}
    program = km.Program(
        "moving",
        kernels={"reader": fetch_in_order, "writer": store_in_order(max(buffers)), **kernels},
        buffers=[km.Buffer(n, "bfloat16", pages=pages, name=name) for n, name in buffers.items()],
    )
    return run_on_tiles(
        program,
        {"source": source},
        out_shape or np.shape(source),
        lambda source, out: [(source, out, *words) for words in commands],
    )
