"""Whole programs from Komorebi's tutorial, rewritten in Python. Each gives its command's time."""

from typing import Any

import komorebi_lite as km
from benchmarks.card_times.harness import fetch, pack_result, run_once, store
from komorebi_lite.card.grid import CYCLES_PER_MICROSECOND, ROLES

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


def reduce_across_cores(form: int) -> float:
    cores, own = 8, 1
    arrival = km.Arrival(0, cores - 1)

    def group(core: Any) -> km.Group:
        return km.Group(0, 1, cores, core.me())

    def reader(core: km.Reader, source: Any, _: Any) -> None:
        fetch(core, {own: [(source, core.me())]})
        km.reduce_arrive(core, arrival, group(core), form)

    def compute(core: km.Compute) -> None:
        def combine(slot: int) -> None:
            core.copy_init(arrival.cb)
            core.copy_tile(arrival.cb, km.slot_page(arrival, slot), 1)
            core.add_binary_tile_init()
            core.add_binary_tile(0, 1, 0)

        core.compute_kernel_hw_startup(own, OUT)
        core.cb_wait_front(own, 1)
        core.tile_regs_acquire()
        core.copy_init(own)
        core.copy_tile(own, 0, 0)
        core.cb_pop_front(own, 1)
        km.reduce(core, arrival, group(core), form, combine)
        pack_result(core, OUT)

    def writer(core: km.Writer, _: Any, out: Any) -> None:
        km.reduce_emit(core, arrival, group(core), form, OUT, 1)
        if core.me() == 0:
            store(core, OUT, out, 0)

    buffers = [km.Buffer(arrival.cb, "bfloat16", pages=arrival.pages)]
    buffers += [km.Buffer(index, "bfloat16") for index in (own, OUT)]
    bodies: dict[str, Any] = {"reader": reader, "compute": compute, "writer": writer}
    wide = {"fp32_dest_acc_en": True}
    return run_once(bodies, cores, buffers, [cores, 1], compute=wide).microseconds
