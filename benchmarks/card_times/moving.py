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
from komorebi_lite.card.grid import BANKS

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


def both_movers_copy(tiles_per_block: int) -> float:
    """GB/s copied from DRAM to DRAM, when each mover of one core takes every other block."""
    tiles, pattern = 48 * tiles_per_block, km.Pattern("AB")
    pair = km.BufferPair(0, 1, "bfloat16", pages=4 * tiles_per_block)

    def mover(core: Any, *tensors: Any) -> None:
        ways = zip((km.MOVE_READ, km.MOVE_WRITE), tensors, strict=True)
        km.Movement(core).move(
            *(km.Stream(*way, 0, tiles, tiles_per_block, 1, pair, pattern) for way in ways)
        )

    event = run_once(dict.fromkeys(_MOVER_ON_NOC, mover), 1, pair.halves, [tiles] * 2)
    return gigabytes_per_second(tiles * TILE_BYTES, event)
