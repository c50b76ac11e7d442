"""A host and kernels for maps: two tensors in, one out, a tile at a time, on a group of cores.

A command's words are the number of tiles, then the left, right and output tensors' addresses.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given.host import Outcome, run_on_tiles

LEFT, RIGHT, OUT = 0, 1, 16

Kernels = Mapping[str, Callable[[Any], None]]
Share = Callable[[int, int, int], Sequence[int]]
"""From (tiles, rank, count) to the pages that the core of that rank works on."""


def stretch(tiles: int, rank: int, count: int) -> range:
    """A fair share of consecutive pages."""
    start, length = km.partition(tiles, rank, count)
    return range(start, start + length)


def adder(share: Share = stretch) -> Kernels:
    """Kernels that add the two tensors, each core taking the pages that `share` gives it."""

    def pages(core: km.Reader | km.Compute | km.Writer, command: km.Command) -> Sequence[int]:
        return share(command.a0, core.me() - command.first, command.count)

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            sources = {LEFT: core.accessor(command.a1), RIGHT: core.accessor(command.a2)}
            for page in pages(core, command):
                for buffer, source in sources.items():
                    core.cb_reserve_back(buffer, 1)
                    core.noc_async_read_page(page, source, core.get_write_ptr(buffer))
                core.noc_async_read_barrier()
                for buffer in sources:
                    core.cb_push_back(buffer, 1)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
        core.add_init(LEFT, RIGHT)
        for command in core.commands():
            for _ in pages(core, command):
                one_pair(core, core.add_tiles)

    def writer(core: km.Writer) -> None:
        for command in core.commands():
            for page in pages(core, command):
                core.cb_wait_front(OUT, 1)
                core.noc_async_write_page(page, core.accessor(command.a3), core.get_read_ptr(OUT))
                core.noc_async_write_barrier()
                core.cb_pop_front(OUT, 1)

    return {"reader": reader, "compute": compute, "writer": writer}


def one_pair(core: km.Compute, operation: Callable[..., None]) -> None:
    """One round: pop a tile each from LEFT and RIGHT, and push the operation's result to OUT."""
    for buffer in (LEFT, RIGHT):
        core.cb_wait_front(buffer, 1)
    core.tile_regs_acquire()
    operation(LEFT, RIGHT, 0, 0, 0)
    core.tile_regs_commit()
    for buffer in (LEFT, RIGHT):
        core.cb_pop_front(buffer, 1)
    core.cb_reserve_back(OUT, 1)
    core.tile_regs_wait()
    core.pack_tile(0, OUT)
    core.tile_regs_release()
    core.cb_push_back(OUT, 1)


def run(
    kernels: Kernels, left: ArrayLike, right: ArrayLike, group: tuple[int, int], repeats: int = 1
) -> Outcome:
    """Send the same command `repeats` times. The output has the shape of `left`."""
    names = {LEFT: "left", RIGHT: "right", OUT: "out"}
    buffers = [km.Buffer(index, "bfloat16", pages=2, name=name) for index, name in names.items()]
    rows, columns = np.shape(left)
    tiles = -(-rows // 32) * -(-columns // 32)
    return run_on_tiles(
        km.Program("map", kernels=kernels, buffers=buffers),
        {"left": left, "right": right},
        (rows, columns),
        lambda left, right, out: [(tiles, left, right, out)] * repeats,
        group,
    )
