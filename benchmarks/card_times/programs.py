"""Whole programs from Komorebi's tutorial, rewritten in Python. Each gives its command's time."""

from typing import Any

import komorebi_lite as km
from benchmarks.card_times.harness import TILE_BYTES, fetch, pack_result, run_once, store
from komorebi_lite.card.grid import CYCLES_PER_MICROSECOND, L1_DATA_START, ROLES

OUT = 16


def empty_command(cores: int) -> float:
    return run_once({}, cores).microseconds


def thousand_commands(wait_for_each: bool) -> float:
    """Milliseconds on the host's clock."""

    def idle(core: Any) -> None:
        for _ in core.commands():
            pass

    with km.Session() as session:
        run = session.load(km.Program("idle", dict.fromkeys(ROLES, idle)))
        start = run.cycles
        if wait_for_each:
            for _ in range(1000):
                run.wait(run.submit(1, (0, 1)))
        else:
            run.wait([run.submit(1, (0, 1)) for _ in range(1000)])
        return (run.cycles - start) / CYCLES_PER_MICROSECOND / 1000


def copy(tiles: int, buffer_pages: int, commands: int = 1) -> float:
    def reader(core: km.Reader, source: Any, _: Any) -> None:
        for page in range(tiles):
            fetch(core, {0: [(source, page)]})

    def writer(core: km.Writer, _: Any, out: Any) -> None:
        for page in range(tiles):
            store(core, 0, out, page)

    buffers = [km.Buffer(0, "uint32", pages=buffer_pages)]
    event = run_once({"reader": reader, "writer": writer}, 1, buffers, [tiles] * 2, "uint32")
    return commands * event.microseconds


def add(cores: int, tiles: int = 60) -> float:
    def share(core: Any) -> range:
        start, length = km.partition(tiles, core.me(), cores)
        return range(start, start + length)

    def reader(core: km.Reader, left: Any, right: Any, _: Any) -> None:
        for page in share(core):
            fetch(core, {0: [(left, page)], 1: [(right, page)]})

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(0, 1, OUT)
        core.add_init(0, 1)
        for _ in share(core):
            core.cb_wait_front(0, 1)
            core.cb_wait_front(1, 1)
            core.tile_regs_acquire()
            core.add_tiles(0, 1, 0, 0, 0)
            core.cb_pop_front(0, 1)
            core.cb_pop_front(1, 1)
            pack_result(core, OUT)

    def writer(core: km.Writer, *tensors: Any) -> None:
        for page in share(core):
            store(core, OUT, tensors[-1], page)

    buffers = [km.Buffer(index, "bfloat16", pages=2) for index in (0, 1, OUT)]
    bodies: dict[str, Any] = {"reader": reader, "compute": compute, "writer": writer}
    return run_once(bodies, cores, buffers, [tiles] * 3).microseconds


def reduce_across_cores(tree: bool) -> float:
    """Komorebi's ports, made of a write and a semaphore each."""
    cores, arrivals, own = 8, 0, 1

    def rounds(rank: int) -> list[int]:
        """How many tiles this core receives in each round."""
        if tree:
            return [1 for step in (1, 2, 4) if rank % (2 * step) == 0]
        return [] if rank else [cores - 1]

    def reader(core: km.Reader, source: Any, _: Any) -> None:
        fetch(core, {own: [(source, core.me())]})
        for port, tiles in enumerate(rounds(core.me())):
            core.noc_semaphore_wait(core.get_semaphore(port), tiles)
            core.cb_reserve_back(arrivals, tiles)
            core.cb_push_back(arrivals, tiles)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(own, OUT)
        core.cb_wait_front(own, 1)
        core.tile_regs_acquire()
        core.copy_init(own)
        core.copy_tile(own, 0, 0)
        core.cb_pop_front(own, 1)
        for tiles in rounds(core.me()):
            core.cb_wait_front(arrivals, tiles)
            for slot in range(tiles):
                core.copy_init(arrivals)
                core.copy_tile(arrivals, slot, 1)
                core.add_binary_tile_init()
                core.add_binary_tile(0, 1, 0)
            core.cb_pop_front(arrivals, tiles)
        pack_result(core, OUT)

    def writer(core: km.Writer, _: Any, out: Any) -> None:
        if not (rank := core.me()):
            store(core, OUT, out, 0)
            return
        port = len(rounds(rank))
        parent, slot = (rank - 2**port, port) if tree else (0, rank - 1)
        landing = core.core_noc(parent, L1_DATA_START + slot * TILE_BYTES)
        core.cb_wait_front(OUT, 1)
        core.noc_async_write(core.get_read_ptr(OUT), landing, TILE_BYTES)
        core.noc_async_write_barrier()
        core.noc_semaphore_inc(core.core_noc(parent, core.get_semaphore(port)), 1)
        core.noc_async_atomic_barrier()
        core.cb_pop_front(OUT, 1)

    buffers = [km.Buffer(arrivals, "bfloat16", pages=cores - 1)]
    buffers += [km.Buffer(index, "bfloat16") for index in (own, OUT)]
    bodies: dict[str, Any] = {"reader": reader, "compute": compute, "writer": writer}
    settings: dict[str, Any] = {"compute": {"fp32_dest_acc_en": True}, "semaphores": [0] * 3}
    return run_once(bodies, cores, buffers, [cores, 1], **settings).microseconds
