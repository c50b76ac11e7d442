"""Print all that comes of many programs, right and wrong, for comparing two ways to run them.

A tour makes most of the calls. It is run again with each argument in turn given as each kind of
thing that a student might give: compiled code is strict about types where Python is not.
"""

import hashlib
import io
import re
import sys
import warnings
from contextlib import redirect_stdout
from functools import partial

import numpy as np

import komorebi_lite as km
from komorebi_lite import cube
from tests.komorebi_lite.card.generated import Lines, draw, execute
from tests.komorebi_lite.card.rig import numbered_tiles, whole_text
from tests.komorebi_lite.cube.rig import STUDY, by_rows, matrices, study

ODD = {
    "NumPy's": lambda value: np.int64(value),
    "an array's": lambda value: np.array(value),
    "a float": float,
    "a bool": bool,
    "NumPy's bool": np.bool_,
    "nothing": lambda value: None,
    "text": str,
    "a list": lambda value: [value],
    "negative": lambda value: -1,
    "huge": lambda value: 2**70,
}
IN, ROWS, OUT, UNTILED = 0, 1, 16, 17


class Spoiler:
    """Changes the number at one place, wherever that place is met."""

    def __init__(self, place=None, odd=None):
        self.place, self.odd, self.places = place, odd, {}

    def __call__(self, value, *place):
        if type(value) is not int:
            return value
        self.places[place] = None
        return self.odd(value) if place == self.place else value

    def call(self, function, *args, **keywords):
        where = getattr(function, "__name__", ""), sys._getframe(1).f_lineno
        args = [self(value, *where, index) for index, value in enumerate(args)]
        return function(*args, **{k: self(value, *where, k) for k, value in keywords.items()})


class Spoiled:
    def __init__(self, target, spoiler):
        self.target, self.spoiler = target, spoiler

    def __getattr__(self, name):
        return partial(self.spoiler.call, getattr(self.target, name))


def reader(core, command, spoiler):
    source = core.accessor(command.a0)
    ready, valid = core.get_semaphore(0), core.get_semaphore(1)
    core.cb_pages_reservable_at_back(IN, 2)
    core.cb_reserve_back(IN, 2)
    core.cb_reserve_back(ROWS, 1)
    page, rows = core.get_write_ptr(IN), core.get_write_ptr(ROWS)
    core.noc_async_read_page(0, core.accessor(command.a2), rows)
    core.noc_async_read(spoiler.call(source.get_noc_addr, 1, 0), page + 2048, 2048)
    if core.me():
        core.noc_semaphore_inc(core.core_noc(0, ready), 1)
        core.noc_semaphore_wait_min(valid, 1)
    else:
        core.noc_async_read_page(0, source, page)
        core.noc_async_read_barrier()
        core.noc_semaphore_wait(ready, 1)
        core.noc_async_write_multicast(
            page, core.get_noc_multicast_addr(2, 2, 2, 2, page), 2048, 1, 1
        )
        core.noc_semaphore_set(valid, 1)
        core.noc_semaphore_set_multicast(valid, valid | rectangle(core), 1, 0)
        core.noc_semaphore_set_remote(valid, core.get_noc_addr(2, 2, core.get_semaphore(2)))
        core.noc_async_write_barrier()
    core.noc_async_read_barrier()
    core.cb_push_back(IN, 2)
    core.cb_push_back(ROWS, 1)
    core.spin(5)


def rectangle(core):
    return core.target.get_noc_multicast_addr(2, 2, 2, 2, 0)


def compute(core, command, spoiler):
    reduction = {"pool": km.PoolType.MAX, "dim": km.ReduceDim.REDUCE_COL}
    core.compute_kernel_hw_startup(IN, IN, OUT, order=km.SrcOrder.Reverse)
    core.binary_op_init_common(IN, IN, OUT)
    core.reconfig_data_format(IN, IN)
    core.pack_reconfig_data_format(OUT)
    core.pack_reconfig_l1_acc(0)
    core.wait_front(IN, 2, 1)
    core.cb_wait_front(ROWS, 1)
    core.cb_reserve_back(OUT, 4)
    core.tilize_init(ROWS, 1, OUT)
    core.tilize_block(ROWS, 1, OUT, 0, 3)
    core.tilize_uninit(ROWS, OUT)
    core.tile_regs_acquire()
    core.matmul_init(IN, IN, 1)
    core.matmul_tiles(IN, IN, 0, 1, 0)
    core.matmul_block_init(IN, IN, 0, 2, 1, 1)
    core.matmul_block(IN, IN, 0, 0, 0, 0, 2, 1, 1)
    core.add_init(IN, IN, 1)
    core.add_tiles(IN, IN, 0, 1, 0)
    core.mul_bcast_rows_init(IN, IN)
    core.mul_tiles_bcast_rows(IN, IN, 0, 1, 1)
    core.copy_init(IN, 1, 1)
    core.copy_tile(IN, 1, 2)
    core.transpose_init(IN)
    core.transpose_tile(IN, 1, 3)
    core.reduce_init(IN, ROWS, OUT, **reduction)
    core.reduce_uninit()
    core.fill_tile_init()
    core.fill_tile(4, 3)
    core.add_binary_tile_init()
    core.add_binary_tile(2, 3, 2)
    core.binop_with_scalar_tile_init()
    core.mul_unary_tile(2, km.float_bits(0.5))
    core.relu_tile_init()
    core.relu_tile(4)
    core.reduce_init(IN, IN, OUT, **reduction)
    core.reduce_tile(IN, IN, 0, 1, 2, **reduction)
    core.reduce_uninit()
    core.tile_regs_commit()
    core.tile_regs_wait()
    core.pack_tile(0, OUT, 0)
    core.pack_tile(1, OUT, 1, out_of_order_output=1)
    core.pack_tile(2, OUT, 2, out_of_order_output=True)
    core.pack_tile(4, OUT, 3, out_of_order_output=True)
    core.tile_regs_release()
    core.cb_push_back(OUT, 4)
    core.cb_reserve_back(UNTILED, 1)
    core.pack_untilize_init(IN, UNTILED, block_ct=1, full_ct=1)
    core.pack_untilize_block(IN, 1, UNTILED, 0, block_ct=1, full_ct=1)
    core.pack_untilize_uninit(UNTILED)
    core.cb_push_back(UNTILED, 1)
    core.cb_pop_front(IN, 2)
    core.cb_pop_front(ROWS, 1)


def writer(core, command, spoiler):
    target = core.accessor(command.a1)
    core.cb_wait_front(OUT, 4)
    core.wait_front(UNTILED, 1, 1)
    for page in range(4):
        core.noc_async_write_page(
            4 * core.me() + page, target, core.get_read_ptr(OUT) + 2048 * page
        )
    core.noc_async_write(core.get_read_ptr(UNTILED), target.get_noc_addr(8 + core.me()), 2048)
    core.noc_async_write_barrier()
    view = core.l1(core.get_read_ptr(OUT), "uint32", 4)
    core.result(spoiler.call(view.__getitem__, 1))
    core.dprint_tile(OUT, 0, np.s_[:1, :2])
    core.cb_pop_front(OUT, 4)
    core.cb_pop_front(UNTILED, 1)


def tour(spoiler):
    def kernel(body):
        def run(core):
            for command in core.commands():
                body(Spoiled(core, spoiler), command, spoiler)

        return run

    shapes = [(IN, 2), (ROWS, 1), (OUT, 4), (UNTILED, 1)]
    program = spoiler.call(
        km.Program,
        "tour",
        {body.__name__: kernel(body) for body in (reader, compute, writer)},
        [spoiler.call(km.Buffer, index, "bfloat16", 2048, pages) for index, pages in shapes],
        semaphores=[spoiler(0, "semaphore")] * 3,
        compute={"fp32_dest_acc_en": spoiler(0, "wide"), "dst_full_sync_en": spoiler(1, "sync")},
        depth=1,
    )
    with km.Session() as session:
        shards = spoiler(1, "columns"), spoiler(1, "rows")
        tensors = [
            session.tensor(numbered_tiles(2) / 7, "bfloat16", "tile"),
            session.tensor(np.zeros((320, 32)), "bfloat16", "tile"),
            session.tensor(numbered_tiles(1).reshape(1, -1), "bfloat16", "row", shard_grid=shards),
        ]
        run = session.load(program, deadline=0.0002)
        group = spoiler(0, "first"), spoiler(2, "count")
        words = [spoiler(it.address, "word") for it in tensors]
        spoiler.call(run.wait, spoiler.call(run.submit, 1, group, words, 0, 1))
        run.stop()
        return tensors[1].read().tobytes()


def on_the_cube(spoiler):
    tiling = study(**{name: spoiler(value, name) for name, value in vars(STUDY).items()})
    launch = cube.launch(partial(by_rows, tiling=tiling), **matrices(64, 384, 256))
    return [tuple(map(str, span)) for span in launch.trace.spans]


def whole_record(trace):
    totals = {actor: dict(its) for actor, its in trace.totals.items()}
    counters = sorted(str(it) for it in trace.counters.items() if it[1])
    return trace.spans, counters, totals, trace.notes, trace.events, trace.printed


def outcome(program):
    """The result or the explanation, and a digest of every trace."""
    with km.recording() as loads, warnings.catch_warnings(action="ignore"):
        try:
            said = hashlib.sha256(repr(program()).encode()).hexdigest()[:8]
        except Exception as error:
            said = repr(f"{type(error).__name__}: {whole_text(error)}")
    records = [whole_record(load.trace) for load in loads]
    # NumPy's numbers are as good as Python's, and an object's address is of no account.
    text = re.sub(r"np\.int64\((\d+)\)| at 0x\w+", r"\1", repr(records))
    return f"{said} {hashlib.sha256(text.encode()).hexdigest()[:8]}"


def outcomes(drawn):
    for program in (tour, on_the_cube):
        plain = Spoiler()
        with warnings.catch_warnings(action="ignore"):
            program(plain)
        for place in plain.places:
            for kind, odd in ODD.items():
                yield f"{place} as {kind}: {outcome(partial(program, Spoiler(place, odd)))}"
    for seed in range(drawn):
        design, lines = draw(seed), Lines()
        yield f"program {seed}: {outcome(partial(execute, design, lines))}"
        for key in sorted(lines.met)[::7]:
            yield f"without {key}: {outcome(partial(execute, design, Lines(key)))}"


if __name__ == "__main__":
    with redirect_stdout(io.StringIO()):
        lines = list(outcomes(int(sys.argv[1])))
    print(*lines, sep="\n")
