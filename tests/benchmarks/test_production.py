"""Tenstorrent's own kernels, byte for byte as the ttnn wheel ships them, against NumPy."""

import numpy as np
import pytest

import komorebi_lite as km
from benchmarks.production import multicast, simple, wheel
from benchmarks.production.hosting import MATMUL
from komorebi_lite import metal as ttnn

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]

RAGGED = (590, 370, 790)
"""On 10 x 9 cores, whose last row and column have part of a block, and with three slices."""


def problem(m, k, n):
    """Small whole numbers, so that every sum is exact in bfloat16."""
    draw = np.random.default_rng(m).integers
    return draw(-1, 2, (m, k)) * 1.0, draw(-1, 2, (k, n)) * 1.0, draw(-9, 10, n) * 1.0


def test_the_example_operation_copies():
    values = np.random.default_rng(0).integers(-99, 99, (100, 135)) * 1.0
    np.testing.assert_array_equal(simple.example(values).values, values)


@pytest.mark.parametrize(
    ("host", "shape"),
    [(simple.tile_by_tile, (330, 70, 370)), (simple.in_blocks, (470, 170, 440))],
)
def test_the_matmuls_without_multicast(host, shape):
    a, b, _ = problem(*shape)
    np.testing.assert_array_equal(host(a, b).values, a @ b)


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (RAGGED, {}),
        (RAGGED, {"packer_l1_acc": False}),
        ((700, 250, 1190), {"config": ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=True)}),
        ((20, 40, 70), {}),
        ((70, 160, 20), {}),
    ],
)
def test_the_multicast_matmul(shape, options, biased):
    a, b, bias = problem(*shape)
    got = multicast.matmul(a, b, bias if biased else None, **options)
    np.testing.assert_array_equal(got.values, a @ b + bias * biased)


def test_the_ragged_problem_takes_at_least_eight_by_eight_cores():
    plan = multicast.plan_for(*RAGGED)
    assert (plan.m.cores, plan.n.cores, plan.slices) == (10, 9, 3)


@pytest.mark.parametrize(
    ("name", "call", "after", "blamed"),
    [
        ("in0_sender_padding", "noc.async_read_barrier();", "start_tile_id += in0_tensor_next_inner", "noc.async_"),
        ("in0_sender_padding", "sender_sem.wait(", "pad_last_transposed_ktile<in0_data_format, in0_last_ktile_h>(ptr)", "noc.async_write_multicast"),
        ("in0_receiver", "receiver_sem.wait(VALID);", "", "dfb_in0.push_back"),
        ("in1_sender_writer_padding", "noc.async_write_barrier();", "", "dfb_out.pop_front"),
        ("in1_receiver_writer_padding", "receiver_sem.wait(VALID);", "", "dfb_in1.push_back"),
        ("in1_receiver_writer_padding", "noc.async_write_barrier();", "", "dfb_out.pop_front"),
    ],
)  # fmt: skip
def test_a_wait_removed_from_a_copy_is_reported_at_the_line_that_needed_it(
    tmp_path, name, call, after, blamed
):
    source = wheel.operations() / MATMUL / "dataflow" / f"reader_bmm_tile_layout_{name}.cpp"
    text = source.read_text("utf-8")
    start = text.index(call, text.index(after))
    copy = tmp_path / "copy.cpp"
    copy.write_text(text[:start] + text[text.index("\n", start) :], "utf-8")
    a, b, _ = problem(250, 512, 250)
    with pytest.raises(km.KomorebiError) as raised:
        multicast.matmul(a, b, copies={source.stem: copy})
    line = text[: text.index(blamed, start + len(call))].count("\n") + 1
    assert f"copy.cpp, line {line}:" in str(raised.value)
