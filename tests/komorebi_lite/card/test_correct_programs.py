"""Correct programs raise nothing, give NumPy's answer, and run the same way every time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import komorebi_lite as km
from tests.komorebi_lite.card.pipelines import Plan, multiply, operands
from tests.komorebi_lite.card.rig import IN, TILE_BYTES, each_command

pytestmark = pytest.mark.filterwarnings("error::komorebi_lite.KernelWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)

plans = st.builds(
    Plan,
    x=st.sampled_from([0, 2, 6, 8]),
    y=st.integers(0, 6),
    columns=st.integers(1, 4),
    rows=st.integers(1, 4),
    rt=st.integers(1, 2),
    ct=st.integers(1, 3),
    steps=st.integers(1, 5),
    rounds=st.integers(1, 3),
    depth=st.integers(1, 3),
    multicast=st.booleans(),
    reset_semaphores=st.booleans(),
    right_on_writer=st.booleans(),
    fidelity=st.sampled_from(["LoFi", "HiFi2", "HiFi4"]),
    delay=st.sampled_from([0, 70, 3000]),
)


def small_integers(shape):
    return np.random.default_rng(shape).integers(-1, 2, shape)


def reals(shape):
    return np.random.default_rng(shape).normal(size=shape)


@seeded
@given(plans)
def test_any_correct_matmul_gives_the_exact_product_with_no_alarm(plan):
    left, right = operands(plan, small_integers)
    np.testing.assert_array_equal(multiply(plan, left, right)[0], left @ right)


@settings(seeded, max_examples=10)
@given(plans)
def test_a_second_run_has_the_same_bits_cycles_and_trace(plan):
    (values, trace), (again, retrace) = (multiply(plan, *operands(plan, reals)) for _ in range(2))
    assert values.tobytes() == again.tobytes()
    assert (trace.events, trace.spans) == (retrace.events, retrace.spans)


def test_multicast_reads_each_tile_once_and_changes_no_bit():
    shared, alone = (Plan(columns=6, rows=4, multicast=choice) for choice in (True, False))
    left, right = operands(shared, reals)
    (values, trace), (same, own) = (multiply(plan, left, right) for plan in (shared, alone))
    assert values.tobytes() == same.tobytes()
    assert trace.count("dram_read_bytes") == 2 * (left.size + right.size)
    assert own.count("dram_read_bytes") == 2 * (6 * left.size + 4 * right.size)
    assert trace.count("multicasts") == (4 + 6) * shared.steps


@seeded
@given(
    pages=st.integers(1, 60),
    words=st.sampled_from([16, 48, 512]),
    group=st.tuples(st.integers(0, 100), st.integers(1, 20)),
    depth=st.integers(1, 3),
    block=st.integers(1, 4),
    hops=st.integers(1, 3),
)
def test_any_chain_of_shared_out_copies_arrives_whole(pages, words, group, depth, block, hops):
    def blocks(core, command):
        start, count = km.partition(pages, core.me() - command.first, command.count)
        return [range(n, min(n + block, start + count)) for n in range(start, start + count, block)]

    def reader(core, command):
        for numbers in blocks(core, command):
            core.cb_reserve_back(IN, block)
            for index, page in enumerate(numbers):
                address = core.get_write_ptr(IN) + index * 4 * words
                core.noc_async_read_page(page, core.accessor(command.a0), address)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, block)

    def writer(core, command):
        for numbers in blocks(core, command):
            for index, page in enumerate(numbers):
                core.cb_wait_front(IN, index + 1)
                address = core.get_read_ptr(IN) + index * 4 * words
                core.noc_async_write_page(page, core.accessor(command.a1), address)
            core.cb_wait_front(IN, block)
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, block)

    data = np.arange(pages * words).reshape(pages, words)
    kernels = {"reader": each_command(reader), "writer": each_command(writer)}
    with km.Session() as session:
        tensors = [session.tensor(data * (n == 0), "uint32") for n in range(hops + 1)]
        ring = km.Buffer(IN, "uint32", 4 * words, depth * block)
        run = session.load(km.Program("chain", kernels, [ring]))
        for hop in range(hops):
            addresses = [tensor.address for tensor in tensors[hop : hop + 2]]
            run.submit(1, (group[0], max(1, group[1] - hop)), addresses, exclusive=True)
    np.testing.assert_array_equal(tensors[-1].read(), data)


@seeded
@given(st.integers(2, 14), st.integers(1, 6), st.integers(1, 3), st.booleans())
def test_any_relay_from_l1_to_l1_with_credits_arrives_whole(cores, tiles, depth, uneven):
    def reader(core, command):
        room, landed = core.get_semaphore(0), core.get_semaphore(1)
        for page in range(tiles):
            core.cb_reserve_back(IN, 1)
            if core.me() == 0:
                core.noc_async_read_page(page, core.accessor(command.a0), core.get_write_ptr(IN))
                core.noc_async_read_barrier()
            else:
                core.noc_semaphore_inc(core.core_noc(core.me() - 1, room), 1)
                core.noc_semaphore_wait_min(landed, page + 1)
            core.cb_push_back(IN, 1)

    def writer(core, command):
        room, landed = core.get_semaphore(0), core.get_semaphore(1)
        for page in range(tiles):
            core.cb_wait_front(IN, 1)
            core.spin(uneven * 900 * (core.me() % 3))
            address, onward = core.get_read_ptr(IN), core.me() + 1
            if onward == cores:
                core.noc_async_write_page(page, core.accessor(command.a1), address)
                core.noc_async_write_barrier()
            else:
                core.noc_semaphore_wait_min(room, page + 1)
                core.noc_async_write(address, core.core_noc(onward, address), TILE_BYTES)
                core.noc_async_write_barrier()
                core.noc_semaphore_inc(core.core_noc(onward, landed), 1)
            core.cb_pop_front(IN, 1)

    data = small_integers((32, 32 * tiles))
    kernels = {"reader": each_command(reader), "writer": each_command(writer)}
    ring = km.Buffer(IN, "bfloat16", pages=depth)
    with km.Session() as session:
        source, target = (session.tensor(data * n, "bfloat16", "tile") for n in (1, 0))
        run = session.load(km.Program("relay", kernels, [ring], semaphores=[0, 0]))
        run.submit(1, (0, cores), [source.address, target.address])
    np.testing.assert_array_equal(target.read(), data)
    assert run.trace.count("l1_sent_bytes") == (cores - 1) * tiles * TILE_BYTES
