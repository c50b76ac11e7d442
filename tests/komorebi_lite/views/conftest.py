"""Runs to draw, and a gallery that has every view in its easy and its awkward cases."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

import komorebi_lite as km
from course.given import blocked, grid, multicast, naive, pairs
from komorebi_lite import views
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.trace import Trace

AWKWARD = '<b>&"x"</b> ' + "a very long name " * 8


def adder(spin=0, pops=True):
    def compute(core):
        core.compute_kernel_hw_startup(pairs.LEFT, pairs.RIGHT, pairs.OUT)
        core.add_init(pairs.LEFT, pairs.RIGHT)
        for command in core.commands():
            for _ in range(command.a0):
                core.cb_wait_front(pairs.LEFT, 1)
                core.cb_wait_front(pairs.RIGHT, 1)
                core.spin(spin)
                core.tile_regs_acquire()
                core.add_tiles(pairs.LEFT, pairs.RIGHT, 0, 0, 0)
                core.tile_regs_commit()
                core.cb_reserve_back(pairs.OUT, 1)
                core.tile_regs_wait()
                core.pack_tile(0, pairs.OUT)
                core.tile_regs_release()
                core.cb_push_back(pairs.OUT, 1)
                core.cb_pop_front(pairs.LEFT, 1)
                if pops:
                    core.cb_pop_front(pairs.RIGHT, 1)

    return compute


def added(tiles, batches=None, **options):
    stack = np.ones((32 * tiles, 32))
    return pairs.run(adder(**options), stack, stack, batches=batches)


def caught(action):
    with pytest.raises(km.KomorebiError) as raised:
        action()
    return raised.value


def on_the_card(reader, groups, name="plain", buffers=(), pages=8):
    with km.Session() as session:
        tensor = session.tensor(np.zeros((32, 32 * pages)), "bfloat16", "tile", name=name)
        run = session.load(km.Program(name, {"reader": reader}, buffers))
        return run.wait([run.submit(1, group, [tensor.address]) for group in groups])


def spinner(core):
    for _ in core.commands():
        core.spin(9000 + 100 * core.me())


def overfiller(core):
    for command in core.commands():
        for page in range(3):
            core.cb_reserve_back(0, 1)
            core.noc_async_read_page(page, core.accessor(command.a0), core.get_write_ptr(0))
            core.noc_async_read_barrier()
            core.cb_push_back(0, 1)


def one_bank(core):
    for command in core.commands():
        core.cb_reserve_back(0, 16)
        for slot in range(16):
            address = core.get_write_ptr(0) + 2048 * slot
            core.noc_async_read_page(3, core.accessor(command.a0), address)
        core.noc_async_read_barrier()


def pipes():
    """A trace of some other machine: a loader that feeds a multiplier."""
    engine = Engine(Trace())

    def load():
        for _ in range(3):
            loader.work(100, "load")

    def multiply():
        for turn in range(1, 4):
            multiplier.wait_until(100 * turn, "flag", "its operands")
            multiplier.work(30, "multiply")

    loader, multiplier = Task(engine, 0, "loader", load), Task(engine, 0, "multiplier", multiply)
    engine.run()
    return engine.trace


@cache
def make_runs():
    square, named = np.zeros((512, 512)), [km.Buffer(0, "bfloat16", pages=2, name=AWKWARD)]
    return SimpleNamespace(
        small=added(6),
        slow_compute=added(6, spin=3000),
        tiny=added(1),
        two_commands=added(5, batches=[2, 3]),
        deadlock=caught(lambda: added(6, pops=False)),
        wide_deadlock=caught(lambda: on_the_card(overfiller, [(0, 120)], AWKWARD, named)),
        fault=caught(
            lambda: on_the_card(lambda core: core.cb_pop_front(0, 1), [(0, 1)], "f", named)
        ),
        returned=caught(lambda: on_the_card(lambda core: next(core.commands()), [(0, 1)])),
        groups=on_the_card(spinner, [(0, 2), (2, 3), (5, 1)]),
        one_bank=on_the_card(one_bank, [(0, 24)], buffers=[km.Buffer(0, "bfloat16", pages=16)]),
        naive=naive.run(square, square),
        blocked=blocked.run(square[:256, :256], square[:256, :256]),
        eight_cores=grid.run(np.zeros((1024, 128)), np.zeros((128, 1024)), (2, 4), (1, 1)),
        whole_card=grid.run(np.zeros((640, 288)), np.zeros((288, 768)), (10, 12), (1, 1)),
        multicast=multicast.run(square[:128, :64], square[:64, :128], shape=(2, 2)),
        pipes=pipes(),
    )


@cache
def make_gallery():
    runs, random = make_runs(), np.random.default_rng(0)
    a, b = random.integers(-3, 4, (4, 5)), random.integers(-3, 4, (5, 3))
    noise, holed = random.normal(size=(32, 32)), random.normal(size=(700, 500))
    holed[301, 77] = np.nan
    stepping, cores = views.stepper(runs.small.event), [1, 2, 4, 8, 16, 32, 64, 120]
    too_big = km.Program(AWKWARD, {}, [km.Buffer(0, "float32", pages=400, name=AWKWARD)])
    return {
        **{f"timeline {name}": views.timeline(run) for name, run in vars(runs).items()},
        "timeline zoomed": views.timeline(runs.naive, cycles=(20_000, 26_000), title=AWKWARD),
        "timeline eight of many": views.timeline(
            runs.eight_cores, cores=[0, 1, 2, 3, 12, 13, 14, 15]
        ),
        "timeline two cores": views.timeline(runs.whole_card, cores=[0, 119]),
        **{f"stepper {step}": stepping.at(step=step) for step in (6, 19, 26, 32)},
        "stepper deadlock": views.stepper(runs.deadlock).picture,
        "stepper names": views.stepper(runs.wide_deadlock).picture,
        "stepper blocked": views.stepper(runs.blocked).at(step=150),
        "stepper multicast": views.stepper(runs.multicast, core=13).at(step=14),
        "card groups": views.card(groups={"left": (0, 30), AWKWARD: [29, 30, 119]}),
        "card one core": views.card(runs.small, groups={"mine": (0, 1)}),
        "card load": views.card(runs.whole_card),
        "card traffic": views.card(runs.whole_card, show="traffic"),
        "card multicast": views.card(runs.multicast, show="traffic"),
        "l1": views.l1(runs.blocked.trace.program),
        "l1 too big": views.l1(too_big),
        "banks": views.banks(runs.blocked.tensors["A"], pages=range(1, 64, 8)),
        "banks traffic": views.banks(runs.blocked),
        "ring": views.ring(4, 3, 2, 1),
        "ring long": views.ring(32, 0, 31),
        "tile": views.tile(noise, mark=(3, 20)),
        "tile faces": views.tile(show="faces", dtype="bfp8_b"),
        "tile offsets": views.tile(show="offsets", mark=(19, 4), dtype="float32"),
        "tiles": views.tiles((70, 200), marks={"row": range(7), AWKWARD: [2, 9, 16]}),
        "tiles many": views.tiles((2048, 2048), marks={"wrong": [70]}),
        "product": views.product(a, b, 2, 1),
        "product of tiles": views.product(noise, noise, 2, 20),
        "matrices": views.matrices({"A": a, AWKWARD: b, "A @ B": a @ b}, {"A": np.s_[1, :]}),
        "matrices large": views.matrices({"large": holed, "row": noise[0]}),
        "number": views.number(-0.1, ["float32", "bfloat16", "float16", "bfp8_b"]),
        "fidelity": views.fidelity(1.71, -1.31),
        "tiling": views.tiling(512, 256, 384).picture,
        "tiling too big": views.tiling(4096, 4096, 4096).at(height=8),
        "slices": views.slices(256, 768, 256).picture,
        "roofline": views.roofline({"naive": runs.naive, AWKWARD: runs.blocked}),
        "roofline whole card": views.roofline({"grid": runs.whole_card}, cores=120),
        "bars": views.bars({"one page": 9100, AWKWARD: 5200, "none": 0}, floor=4000),
        "bars log": views.bars({"a": 1e-7, "b": 3e-3, "c": 0}, "error", log=True, title="Errors"),
        "lines": views.lines(
            {"ideal": (cores, cores), AWKWARD: (cores, np.sqrt(cores))}, "cores", "speed-up", "xy"
        ),
        "lines long": views.lines(
            {"walk": (range(350_000), np.nancumsum(holed) * 1e-7)}, "k", "sum"
        ),
        "histogram": views.histogram(
            {"nearest": noise * 1e-6, "cut": noise * 1e-6 - 1e-6}, "error"
        ),
    }


@pytest.fixture
def runs():
    return make_runs()


@pytest.fixture
def gallery():
    return make_gallery()
