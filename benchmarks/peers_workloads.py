"""The matmul and the add that `peers_ttlang.py` runs, on this emulator: a tile at a time."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km

LEFT, RIGHT, OUT = 0, 1, 16


class Timed(NamedTuple):
    seconds: float
    """CPU time from `load` to the end of `stop`."""
    values: NDArray[Any]
    trace: km.CardTrace


def own_tiles(core: km.Reader | km.Compute | km.Writer, command: km.Command) -> range:
    return range(core.me(), command.a3, command.count)


def pair_reader(pairs: Callable[[int], list[tuple[int, int]]]) -> Callable[[km.Reader], None]:
    """A reader of the pairs of pages that each output tile needs."""

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            left, right = core.accessor(command.a0), core.accessor(command.a1)
            for tile in own_tiles(core, command):
                for left_page, right_page in pairs(tile):
                    core.cb_reserve_back(LEFT, 1)
                    core.cb_reserve_back(RIGHT, 1)
                    core.noc_async_read_page(left_page, left, core.get_write_ptr(LEFT))
                    core.noc_async_read_page(right_page, right, core.get_write_ptr(RIGHT))
                    core.noc_async_read_barrier()
                    core.cb_push_back(LEFT, 1)
                    core.cb_push_back(RIGHT, 1)

    return reader


def combine(core: km.Compute, operation: Callable[..., None], steps: int) -> None:
    for command in core.commands():
        for _ in own_tiles(core, command):
            core.tile_regs_acquire()
            for _ in range(steps):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                operation(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        out = core.accessor(command.a2)
        for tile in own_tiles(core, command):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(tile, out, core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def add(left: NDArray[Any], right: NDArray[Any], cores: int = 64) -> Timed:
    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
        core.add_init(LEFT, RIGHT)
        combine(core, core.add_tiles, 1)

    return timed(pair_reader(lambda tile: [(tile, tile)]), compute, left, right, cores)


def matmul(left: NDArray[Any], right: NDArray[Any], cores: int = 64) -> Timed:
    steps, columns = (size // 32 for size in right.shape)

    def pairs(tile: int) -> list[tuple[int, int]]:
        row, column = divmod(tile, columns)
        return [(row * steps + k, k * columns + column) for k in range(steps)]

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
        core.matmul_init(LEFT, RIGHT)
        combine(core, core.matmul_tiles, steps)

    return timed(pair_reader(pairs), compute, left, right, cores)


def timed(
    reader: Callable[[km.Reader], None],
    compute: Callable[[km.Compute], None],
    left: NDArray[Any],
    right: NDArray[Any],
    cores: int,
) -> Timed:
    program = km.Program(
        "benchmark",
        {"reader": reader, "compute": compute, "writer": writer},
        [km.Buffer(index, "bfloat16", pages=2) for index in (LEFT, RIGHT, OUT)],
        compute={"math_fidelity": "HiFi4"},
    )
    with km.Session() as session:
        blank = np.zeros((len(left), right.shape[1]), np.float32)
        tensors = [session.tensor(values, "bfloat16", "tile") for values in (left, right, blank)]
        start = time.process_time()
        run = session.load(program)
        run.submit(1, (0, cores), [*(tensor.address for tensor in tensors), tensors[2].pages])
        run.stop()
        return Timed(time.process_time() - start, tensors[2].read(), run.trace)
