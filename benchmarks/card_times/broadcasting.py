"""Probes of `Broadcast`."""

from collections.abc import Callable, Sequence
from typing import Any

import komorebi_lite as km
from benchmarks.card_times.harness import TILE_BYTES, fetch, pack_result, run_once, working_cycles
from komorebi_lite.card.grid import COLUMNS, CYCLES_PER_MICROSECOND

WINDOW, OUT = 4, 16


def cast_along_a_panel(tiles: int) -> float:
    """Microseconds for each cast to five neighbours: of a word, after any tiles from DRAM."""
    casts, size = 32, tiles * TILE_BYTES + 64

    def reader(core: km.Reader, tensor: Any) -> None:
        def fill(block: int, address: int) -> None:
            _read(core, tensor, range(block, block + tiles), address)
            core.noc_async_read_barrier()
            core.l1(address + tiles * TILE_BYTES)[0] = block

        _take_part(core, (0, 6), casts, fill)

    def compute(core: km.Compute) -> None:
        for _ in range(casts):
            km.broadcast_receive(core, 0, 1)
            km.broadcast_done(core, 0, 1)

    words = _words(6, (0, 0, 6, 1), "row", 0, 1)
    bodies: dict[str, Any] = {"reader": reader, "compute": compute}
    buffers = [km.Buffer(0, "bfloat16", size, WINDOW)]
    event = run_once(bodies, 6, buffers, [casts], args=lambda core: (words[core], (), ()))
    return working_cycles(event) / casts / CYCLES_PER_MICROSECOND


def rows_and_columns(tiles: int, broadcast: bool) -> float:
    """Microseconds for 12 x 9 cores to sum 64 blocks of their row and 64 of their column."""
    rows, steps = 9, 64
    cores = rows * COLUMNS

    def mover(noc: int) -> Any:
        def body(core: Any, *tensors: Any) -> None:
            line = divmod(core.me(), COLUMNS)[noc]

            def pages(step: int) -> range:
                return range((line * steps + step) * tiles, (line * steps + step + 1) * tiles)

            def fill(step: int, address: int) -> None:
                _read(core, tensors[noc], pages(step), address)

            if broadcast:
                _take_part(core, (0, cores), steps, fill)
            else:
                for step in range(steps):
                    fetch(core, {noc: [(tensors[noc], page) for page in pages(step)]})

        return body

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(0, 1, OUT)
        core.add_init(0, 1, acc_to_dest=True)
        core.tile_regs_acquire()
        for _ in range(steps):
            km.broadcast_receive(core, 0, tiles)
            km.broadcast_receive(core, 1, tiles)
            for tile in range(tiles):
                core.add_tiles(0, 1, tile, tile, 0)
            km.broadcast_done(core, 0, tiles)
            km.broadcast_done(core, 1, tiles)
        pack_result(core, OUT)
        core.cb_wait_front(OUT, 1)
        core.cb_pop_front(OUT, 1)

    rect = (0, 0, COLUMNS, rows)
    words = [_words(cores, rect, along, noc, tiles) for noc, along in enumerate(("row", "column"))]
    buffers = [km.Buffer(index, "bfloat16", pages=WINDOW * tiles) for index in (0, 1)]
    return run_once(
        {"reader": mover(0), "compute": compute, "writer": mover(1)},
        cores,
        [*buffers, km.Buffer(OUT, "bfloat16")],
        [lines * steps * tiles for lines in (rows, COLUMNS)],
        args=lambda core: (words[0][core], words[1][core], ()),
    ).microseconds


def _words(cores: int, rect: Sequence[int], along: str, noc: int, pages: int) -> dict[int, Any]:
    """Broadcast `noc` travels on that NoC, into the buffer of that number."""
    nocs = km.Session().nocs()
    where = (nocs.grid, nocs.panels, (0, cores), rect, along, noc, nocs.noc0, nocs.noc_xy)
    named = km.layout.broadcast_args(*where, (noc, noc, WINDOW, pages))
    return {core: list(words.values()) for core, words in named.items()}


def _take_part(
    core: Any, group: tuple[int, int], blocks: int, fill: Callable[[int, int], None]
) -> None:
    line = km.Broadcast(core, km.Command(1, *group, (), 1))
    for block in range(blocks):
        if line.sender():
            fill(block, line.reserve(block))
            line.cast(block)
        else:
            line.arrive(block)
    line.finish()


def _read(core: Any, tensor: Any, pages: range, address: int) -> None:
    for place, page in enumerate(pages):
        core.noc_async_read_page(page, tensor, address + place * TILE_BYTES)
