"""Tenstorrent's own kernels, byte for byte as the ttnn wheel ships them, against NumPy."""

import json

import numpy as np
import pytest

import komorebi_lite as km
from benchmarks.production import multicast, record, simple, wheel
from benchmarks.production.hosting import MATMUL
from course.given import bridge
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
        ((150, 100, 150), {"plan": multicast.Plan(*[multicast.Side(5, 4, 2)] * 2, 4, 2)}),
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


def test_lesson_41s_recording_is_what_the_kernels_do_now():
    recorded = json.loads(bridge.RECORDED.read_bytes())
    assert recorded == record.measured(), "run python -m benchmarks.production.record"


# The wheel is pinned, so its lines do not move.
@pytest.mark.parametrize(
    ("name", "removed", "blamed"),
    [
        ("in0_sender_padding", 323, 386),
        ("in0_sender_padding", 380, 381),
        ("in0_receiver", 88, 90),
        ("in1_sender_writer_padding", 487, 500),
        ("in1_sender_writer_padding", 638, 639),
        ("in1_sender_writer_padding", 734, 735),
        ("in1_receiver_writer_padding", 133, 130),
        ("in1_receiver_writer_padding", 151, 153),
        ("in1_receiver_writer_padding", 212, 214),
    ],
)
def test_a_wait_removed_from_a_copy_is_reported_at_a_line_that_needed_it(
    tmp_path, name, removed, blamed
):
    source = wheel.operations() / MATMUL / "dataflow" / f"reader_bmm_tile_layout_{name}.cpp"
    lines = source.read_text("utf-8").split("\n")
    assert "_barrier(" in lines[removed - 1] or "_sem.wait(" in lines[removed - 1]
    lines[removed - 1] = ""
    (tmp_path / "copy.cpp").write_text("\n".join(lines), "utf-8")
    with pytest.raises(km.KomorebiError, match=f"copy.cpp, line {blamed}:"):
        multicast.matmul(*problem(90, 512, 90), copies={source.stem: tmp_path / "copy.cpp"})
