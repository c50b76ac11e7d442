"""Probes of DRAM and the NoCs."""

from collections.abc import Sequence
from typing import Any

import komorebi_lite as km
from benchmarks.card_times.harness import (
    TILE_BYTES,
    gigabytes_per_second,
    run_once,
    working_cycles,
)
from komorebi_lite.card.grid import BANKS, COLUMNS, CYCLES_PER_MICROSECOND

_MOVER_ON_NOC = ("reader", "writer")


def stream(
    reading: bool, noc: int, cores: Sequence[int], per_barrier: int, one_bank: bool = False
) -> float:
    """GB/s when each core moves pages of its own, four barriers' worth."""
    pages, stride = 4 * per_barrier, BANKS if one_bank else 1

    def mover(core: Any, tensor: Any) -> None:
        if core.me() not in cores:
            return
        move = core.noc_async_read_page if reading else core.noc_async_write_page
        first, scratch = cores.index(core.me()) * pages, core.get_write_ptr(0)
        for batch in range(first, first + pages, per_barrier):
            for place in range(per_barrier):
                move((batch + place) * stride, tensor, scratch + place * TILE_BYTES)
            (core.noc_async_read_barrier if reading else core.noc_async_write_barrier)()

    buffers, total = [km.Buffer(0, "bfloat16", pages=per_barrier)], pages * len(cores)
    event = run_once({_MOVER_ON_NOC[noc]: mover}, cores[-1] + 1, buffers, [total * stride])
    return gigabytes_per_second(total * TILE_BYTES, event)


def acknowledged_write(target: int, size: int) -> float:
    """Cycles for core 0 to write to another core's L1 and hear that it has arrived."""

    def reader(core: km.Reader) -> None:
        scratch = core.get_write_ptr(0)
        if core.me() == 0:
            core.noc_async_write(scratch, core.core_noc(target, scratch), size)
            core.noc_async_write_barrier()

    return working_cycles(run_once({"reader": reader}, target + 1, [km.Buffer(0, "bfloat16")]))


def increments(senders: int) -> float:
    """Cycles until the core after the senders has seen an increment from each."""

    def reader(core: km.Reader) -> None:
        word = core.get_semaphore(0)
        if core.me() < senders:
            core.noc_semaphore_inc(core.core_noc(senders, word), 1)
        else:
            core.noc_semaphore_wait(word, senders)

    return working_cycles(run_once({"reader": reader}, senders + 1, semaphores=[0]))


def _cast(core: Any, line: range, channel: int, tensor: Any, pages: range) -> None:
    """The line's first core reads the pages, and multicasts them and a word once all are ready."""
    ready, valid = core.get_semaphore(2 * channel), core.get_semaphore(2 * channel + 1)
    block, receivers = core.get_write_ptr(channel), len(line) - 1
    if core.me() != line[0]:
        core.noc_semaphore_set(valid, 0)
        core.noc_semaphore_inc(core.core_noc(line[0], ready), 1)
        core.noc_semaphore_wait(valid, 1)
        return
    _read_block(core, tensor, pages, block)
    core.noc_semaphore_wait(ready, receivers)
    core.noc_semaphore_set(ready, 0)
    corners = (*km.noc_xy(line[1]), *km.noc_xy(line[-1]))
    if pages:
        everywhere = core.get_noc_multicast_addr(*corners, block)
        core.noc_async_write_multicast(block, everywhere, len(pages) * TILE_BYTES, receivers)
        core.noc_async_write_barrier()
    core.noc_semaphore_set(valid, 1)
    core.noc_semaphore_set_multicast(valid, core.get_noc_multicast_addr(*corners, valid), receivers)
    core.noc_async_write_barrier()


def _read_block(core: Any, tensor: Any, pages: range, address: int) -> None:
    for place, page in enumerate(pages):
        core.noc_async_read_page(page, tensor, address + place * TILE_BYTES)
    core.noc_async_read_barrier()


def cast_along_a_panel(tiles: int) -> float:
    """Microseconds for each cast to five neighbours."""
    casts = 16

    def reader(core: km.Reader, tensor: Any) -> None:
        for cast in range(casts):
            _cast(core, range(6), 0, tensor, range(cast, cast + tiles))

    event = run_once({"reader": reader}, 6, [km.Buffer(0, "bfloat16")], [casts], semaphores=[0, 0])
    return working_cycles(event) / casts / CYCLES_PER_MICROSECOND


def rows_and_columns(block_tiles: int, broadcast: bool) -> float:
    """Microseconds for 12 x 9 cores to get 64 blocks of their row and 64 of their column."""
    rows, steps = 9, 64

    def mover(channel: int) -> Any:
        def body(core: Any, *tensors: Any) -> None:
            row, column = divmod(core.me(), COLUMNS)
            panel = core.me() - column % 6
            upwards = range(column, rows * COLUMNS, COLUMNS)[::-1]
            line = upwards if channel else range(panel, panel + 6)
            for step in range(steps):
                first = ((column if channel else row) * steps + step) * block_tiles
                pages = range(first, first + block_tiles)
                if broadcast:
                    _cast(core, line, channel, tensors[channel], pages)
                else:
                    _read_block(core, tensors[channel], pages, core.get_write_ptr(channel))

        return body

    buffers = [km.Buffer(channel, "bfloat16", pages=block_tiles) for channel in (0, 1)]
    tensors = [lines * steps * block_tiles for lines in (rows, COLUMNS)]
    bodies = {role: mover(noc) for noc, role in enumerate(_MOVER_ON_NOC)}
    return run_once(bodies, rows * COLUMNS, buffers, tensors, semaphores=[0] * 4).microseconds
