"""Kernels of our own in the styles of tt-metal's teaching examples, with the hosts they need."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import metal as ttnn
from tests.komorebi_lite.metal.hosts import COMPUTE, READER, WRITER, buffer, cores, kernel, tiled
from tests.places import DOCS

pytestmark = pytest.mark.filterwarnings("error")
KERNELS, ONE = Path(__file__).with_name("teaching"), cores(0, 0)
A, B = np.random.default_rng(0).integers(-9, 10, (2, 32, 32))


def at(core, name, config, words, **more):
    source = KERNELS / f"{name}.cpp"
    return kernel(source, cores(*core), config, runtime_args=[(core, words)], **more)


def addresses(*tensors):
    return [it.buffer_address() for it in tensors]


def accessors(*tensors):
    return [word for it in tensors for word in ttnn.TensorAccessorArgs(it).get_compile_time_args()]


def writer(core, out, *block):
    words = addresses(out) + list(block or (0, 1, 1, 1))
    return at(core, "write_block", WRITER, words, compile_time_args=accessors(out))


@pytest.mark.parametrize("kind", [ttnn.BufferType.DRAM, ttnn.BufferType.L1])
def test_pages_loop_back_through_a_plain_buffer_in_l1(kind):
    device, data = ttnn.open_device(), np.arange(250 * 512, dtype=np.uint32)
    scratch = ttnn.create_buffer(device, 2048, 2048, ttnn.BufferType.L1)
    source = ttnn.create_buffer(device, data.nbytes, 2048)
    out = ttnn.create_buffer(device, data.nbytes, 2048, kind)
    source.write_bytes(data)
    words = [*addresses(scratch, source, out), 250]
    copy = at((3, 2), "loopback", WRITER, words, compile_time_args=accessors(source, out))
    ttnn.generic_op([source, out], ttnn.ProgramDescriptor([copy]))
    np.testing.assert_array_equal(out.read_as(np.uint32), data)


def test_a_plain_buffer_refuses_sizes_that_do_not_fit():
    device = ttnn.open_device()
    with pytest.raises(ValueError, match="not whole pages"):
        ttnn.create_buffer(device, 100, 64)
    with pytest.raises(ValueError, match="8 bytes for a buffer of 4"):
        ttnn.create_buffer(device, 4, 4).write_bytes(np.int64([1]))
    with pytest.raises(km.L1BudgetError):
        ttnn.create_buffer(device, 2**21, 2**21, ttnn.BufferType.L1)


def test_a_mover_adds_two_integers(capsys):
    device = ttnn.open_device()
    words = [ttnn.create_buffer(device, 4, 4, kind) for kind in ttnn.BufferType for _ in range(3)]
    words[0].write_bytes(np.uint32([14]))
    words[1].write_bytes(np.uint32([7]))
    adder = at((0, 0), "add_integers", WRITER, addresses(*words))
    ttnn.generic_op(words, ttnn.ProgramDescriptor([adder]))
    assert words[2].read_as(np.uint32) == 21
    assert "14 + 7" in capsys.readouterr().out


BINARY, UNARY = "binary_op_init_common(a, b, out);", "unary_op_init_common(a, out);"


@pytest.mark.parametrize(
    ("set_up", "steps", "expected"),
    [
        (f"{BINARY} sub_tiles_init(a, b)", "sub_tiles(a, b, 0, 0, 0)", A - B),
        (
            "compute_kernel_hw_startup(a, out); init_sfpu(a, out); square_tile_init()",
            "copy_tile(a, 0, 0); square_tile(0)",
            A * A,
        ),
        (
            f"{UNARY} copy_tile_to_dst_init_short(a, 1, 1); pack_relu_config(ReluConfig::zero())",
            "copy_tile(a, 0, 0)",
            np.maximum(A.T, 0),
        ),
        (
            "init_bcast<EltwiseBinaryType::ELWMUL, BroadcastType::ROW>(a, b, out)",
            "mul_tiles_bcast_rows(a, b, 0, 0, 0)",
            A * B[0],
        ),
        (
            f"{UNARY} pack_untilize_init<1>(a, b + 1); cb_reserve_back(2, 1);"
            "pack_untilize_block<1>(a, 1, 2); cb_push_back(2, 1); pack_untilize_uninit(2);"
            "cb_wait_front(2, 1); cb_reserve_back(out, 1); tilize_init(2, 1, out);"
            "tilize_block(2, 1, out); tilize_uninit(2, out); cb_pop_front(2, 1)",
            None,
            A,
        ),
    ],
    ids=["binary", "sfpu", "relu", "broadcast", "rows"],
)
def test_the_older_inits_set_up_one_tiles_work(set_up, steps, expected):
    a, b, out = tiled(A, B, 0 * A)
    defines = {"SET_UP": set_up} | ({"STEPS": steps} if steps else {})
    kernels = [
        at((0, 0), "read_two", READER, addresses(a, b)),
        at((0, 0), "one_tile", COMPUTE, [], defines=defines),
        writer((0, 0), out),
    ]
    buffers = [buffer(ONE, index) for index in (0, 1, 2, 16)]
    event = ttnn.launch([a, b, out], ttnn.ProgramDescriptor(kernels, [], buffers))
    np.testing.assert_array_equal(out.to_numpy(), expected)
    assert [line.text for line in event.trace.printed] == ["older", "newer"]


def test_a_reconfiguration_trusts_the_old_buffer_that_it_is_given():
    text = """#include "api/compute/tile_move_copy.h"
    void kernel_main() {
        binary_op_init_common(1, 1, 1);
        reconfig_data_format(get_arg_val<uint32_t>(0), 0, 1, 1);
        copy_tile_init(0); cb_wait_front(0, 1); acquire_dst(); copy_tile(0, 0, 0); release_dst();
        cb_pop_front(0, 1);
    }"""

    def push(core):
        core.cb_reserve_back(0, 1)
        core.cb_push_back(0, 1)

    def run(old):
        wide = ttnn.CBDescriptor(4096, ONE, [ttnn.CBFormatDescriptor(1, ttnn.float32, 4096)])
        compute = kernel(text, ONE, COMPUTE, runtime_args=[((0, 0), [old])])
        kernels = [kernel(push, ONE, READER), compute]
        ttnn.launch(tiled(A), ttnn.ProgramDescriptor(kernels, [], [buffer(ONE, 0), wide]))

    run(old=1)
    with pytest.raises(km.KernelFault, match="still set for float32"):
        run(old=0)


def test_a_tile_crosses_the_noc():
    a, out = tiled(A, 0 * A)
    both, noc = cores(0, 0, 0, 1), ttnn.open_device().worker_core_from_logical_core
    kernels = [
        at((0, 0), "read_two", READER, addresses(a, a)),
        at((0, 0), "hand_over", WRITER, [*noc((0, 1))], compile_time_args=[1]),
        at((0, 1), "hand_over", READER, [*noc((0, 0))], compile_time_args=[0]),
        writer((0, 1), out),
    ]
    semaphore = ttnn.SemaphoreDescriptor(id=0, core_ranges=both)
    buffers = [buffer(both, index) for index in (0, 1, 16)]
    ttnn.generic_op([a, out], ttnn.ProgramDescriptor(kernels, [semaphore], buffers))
    np.testing.assert_array_equal(out.to_numpy(), A)


def test_a_multicast_matmul_spills_into_its_output_and_spans_the_panels():
    columns, rows, steps = 9, 2, 5
    random = np.random.default_rng(1)
    left = random.integers(-1, 2, (64 * rows, 32 * steps))
    right = random.integers(-1, 2, (32 * steps, 64 * columns))
    a, b, out = tiled(left, right, np.zeros((64 * rows, 64 * columns)))
    noc, width = ttnn.open_device().worker_core_from_logical_core, 2 * columns
    assert noc((columns - 1, 0)).x - noc((0, 0)).x > columns - 1
    every = cores(0, 0, columns - 1, rows - 1)
    kernels = [kernel(KERNELS / "spill_sums.cpp", every, COMPUTE, compile_time_args=[steps])]
    for x, y in itertools.product(range(columns), range(rows)):
        words = [steps, a.buffer_address(), 2 * y * steps, 1, steps, columns - 1]
        words += [*noc((0, y)), *noc((1, y)), *noc((columns - 1, y))]
        words += [b.buffer_address(), 2 * x, width, 1, rows - 1]
        words += [*noc((x, 0)), *noc((x, 1)), *noc((x, rows - 1))]
        kernels += [
            at((x, y), "share_blocks", READER, words, compile_time_args=[x == 0, y == 0]),
            writer((x, y), out, 2 * y * width + 2 * x, 2, 2, width),
        ]
    semaphores = [ttnn.SemaphoreDescriptor(id=id, core_ranges=every) for id in range(4)]
    buffers = [buffer(every, *indices, tiles=4) for indices in ([0], [1], [16, 24])]
    ttnn.generic_op([a, b, out], ttnn.ProgramDescriptor(kernels, semaphores, buffers))
    np.testing.assert_array_equal(out.to_numpy(), left @ right)


def test_the_page_names_all_of_the_host():
    code = " ".join(re.findall("`(.+?)`", (DOCS / "tt-metal.md").read_text("utf-8")))
    assert set(ttnn.__all__) - set(re.findall(r"\w+", code)) == set()
