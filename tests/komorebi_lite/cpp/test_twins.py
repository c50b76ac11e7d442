"""The same programs in both languages."""

from pathlib import Path

import numpy as np
import pytest

import komorebi_lite as km
from course.given import pairs

GIVEN = Path(pairs.__file__).with_name("cpp")
KERNELS = Path(__file__).with_name("kernels")
LEFT, RIGHT, OUT = 2, 3, 17


def share(core, command, items):
    start, length = km.partition(items, core.me() - command.first, command.count)
    return range(start, start + length)


def fetch(core, *wanted):
    core.cb_reserve_back(LEFT, 1)
    core.cb_reserve_back(RIGHT, 1)
    for buffer, (address, page) in zip((LEFT, RIGHT), wanted, strict=True):
        core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(buffer))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, 1)
    core.cb_push_back(RIGHT, 1)


def send(core):
    core.tile_regs_wait()
    core.cb_reserve_back(OUT, 1)
    core.pack_tile(0, OUT)
    core.cb_push_back(OUT, 1)
    core.tile_regs_release()


def store(core, address, pages):
    for page in pages:
        core.cb_wait_front(OUT, 1)
        core.noc_async_write_page(page, core.accessor(address), core.get_read_ptr(OUT))
        core.noc_async_write_barrier()
        core.cb_pop_front(OUT, 1)


def map_reader(core):
    for command in core.commands():
        for page in share(core, command, command.a0):
            fetch(core, (command.a1, page), (command.a2, page))


def map_compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.add_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in share(core, command, command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.tile_regs_acquire()
            core.add_tiles(LEFT, RIGHT, 0, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)
            send(core)


def map_writer(core):
    for command in core.commands():
        store(core, command.a3, share(core, command, command.a0))


def tiled_reader(core):
    for command in core.commands():
        Mt, Kt, Nt, a, b, _ = command.args
        for tile in share(core, command, Mt * Nt):
            for k in range(Kt):
                fetch(core, (a, tile // Nt * Kt + k), (b, k * Nt + tile % Nt))


def multicast_reader(core):
    ready, arrived, me = core.get_semaphore(0), core.get_semaphore(1), core.me()
    for command in core.commands():
        _, Kt, Nt, a, b, _ = command.args
        corners, size = (*km.noc_xy(1), *km.noc_xy(Nt - 1)), core.get_tile_size(LEFT)
        for k in range(Kt):
            core.cb_reserve_back(LEFT, 1)
            core.cb_reserve_back(RIGHT, 1)
            page = core.get_write_ptr(LEFT)
            core.noc_async_read_page(k * Nt + me, core.accessor(b), core.get_write_ptr(RIGHT))
            if me == 0:
                core.noc_async_read(core.accessor(a).get_noc_addr(k), page, size)
            core.noc_async_read_barrier()
            if me == 0:
                pages, flags = (core.get_noc_multicast_addr(*corners, x) for x in (page, arrived))
                core.noc_semaphore_wait(ready, Nt - 1)
                core.noc_semaphore_set(ready, 0)
                core.noc_async_write_multicast(page, pages, size, Nt - 1)
                core.noc_semaphore_set(arrived, 1)
                core.noc_semaphore_set_multicast(arrived, flags, Nt - 1)
                core.noc_async_write_barrier()
            else:
                core.noc_semaphore_set(arrived, 0)
                core.noc_semaphore_inc(core.core_noc(0, ready), 1)
                core.noc_semaphore_wait(arrived, 1)
            core.cb_push_back(LEFT, 1)
            core.cb_push_back(RIGHT, 1)


def matmul_compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in share(core, command, command.a0 * command.a2):
            core.tile_regs_acquire()
            for _ in range(command.a1):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            core.tile_regs_commit()
            send(core)


def matmul_writer(core):
    for command in core.commands():
        store(core, command.a5, share(core, command, command.a0 * command.a2))


MATMUL = [(matmul_compute, KERNELS / "compute.cpp"), (matmul_writer, KERNELS / "writer.cpp")]
PROGRAMS = {
    "map": (
        [
            (map_reader, GIVEN / "map/reader.cpp"),
            (map_compute, GIVEN / "map/compute.cpp"),
            (map_writer, GIVEN / "map/writer.cpp"),
        ],
        ((96, 224), (96, 224), np.add, [21], 5),
    ),
    "tiled matmul": (
        [(tiled_reader, KERNELS / "tiled_reader.cpp"), *MATMUL],
        ((64, 128), (128, 96), np.matmul, [2, 4, 3], 4),
    ),
    "multicast matmul": (
        [(multicast_reader, KERNELS / "multicast_reader.cpp"), *MATMUL],
        ((32, 160), (160, 192), np.matmul, [1, 5, 6], 6),
    ),
}


def run(name, in_cpp):
    twins, (a_shape, b_shape, operation, counts, cores) = PROGRAMS[name]
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal(a_shape), rng.standard_normal(b_shape)
    roles = ("reader", "compute", "writer")
    with km.Session() as session:
        tensors = [session.tensor(x, "bfloat16", "tile") for x in (a, b, 0 * operation(a, b))]
        words = tensors[0].accessor_args()
        program = km.Program(
            name,
            {role: twin[cpp] for role, twin, cpp in zip(roles, twins, in_cpp, strict=True)},
            [km.Buffer(index, "bfloat16", pages=2) for index in (LEFT, RIGHT, OUT)],
            compile_args={"reader": words * 2, "writer": words},
            semaphores=[0, 0],
        )
        loaded = session.load(program)
        args = [*counts, *(tensor.address for tensor in tensors)]
        events = [loaded.wait(loaded.submit(1, (0, cores), args)) for _ in range(2)]
        loaded.stop()
        np.testing.assert_allclose(tensors[2].read(), operation(a, b), rtol=0.03, atol=0.7)
        return tensors[2].raw_pages().tobytes(), dict(loaded.trace.counters), events[-1].cycles


@pytest.mark.parametrize("in_cpp", [(1, 1, 1), (1, 0, 1), (0, 1, 0)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_either_language_or_a_mixture_gives_the_same_bits_counts_and_cycles(name, in_cpp):
    assert run(name, in_cpp) == run(name, (0, 0, 0))


def test_the_listing_of_lesson_21_multiplies_each_pair():
    lefts, rights = np.random.default_rng(1).integers(-2, 3, (2, 5, 32, 32))
    stacks = lefts.reshape(-1, 32), rights.reshape(-1, 32)
    outcome = pairs.run(GIVEN / "product/compute.cpp", *stacks, batches=[2, 3])
    np.testing.assert_array_equal(outcome.values, (lefts @ rights).reshape(-1, 32))
