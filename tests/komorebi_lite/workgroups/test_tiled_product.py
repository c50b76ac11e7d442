"""The faults of a public SYCL forum thread's tiled product, one at a time."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.workgroups.products import counting, emulated

CUBE, OBLONG = (8, 8, 8), (8, 12, 4)


def wrong_in(out, sizes):
    (m, k, n), (a, b) = sizes, counting(*sizes)
    return int((out != (a.reshape(m, k) @ b.reshape(k, n)).ravel()).sum())


@pytest.mark.parametrize(("sizes", "corner"), [(CUBE, 1380), (OBLONG, 2366)])
def test_the_right_kernel_reads_a_quarter_as_much_as_a_naive_one(sizes, corner):
    out, launch = emulated("none", sizes)
    assert (wrong_in(out, sizes), out[0]) == (0, corner)
    assert (launch.global_reads, launch.global_writes) == (2 * np.prod(sizes) // 4, out.size)


def test_storing_inside_the_loop_gives_the_same_product_with_more_writes():
    out, launch = emulated("store_inside")
    assert (wrong_in(out, CUBE), launch.global_writes) == (0, 128)


@pytest.mark.parametrize(
    ("fault", "sizes", "wrong", "corner"),
    [
        ("reset", CUBE, 64, 1210),
        ("swapped", CUBE, 64, 664),
        ("a_stride", OBLONG, 28, 2366),
        ("tile_count", OBLONG, 32, 90),
        ("none", (8, 10, 8), 64, 1380),
    ],
)
def test_some_faults_break_no_rule_and_give_wrong_numbers(fault, sizes, wrong, corner):
    out, _ = emulated(fault, sizes)
    assert (wrong_in(out, sizes), out[0]) == (wrong, corner)


def test_an_integer_total_hides_behind_whole_inputs():
    halves = [np.full(64, 0.5, np.float32)] * 2
    assert wrong_in(emulated("int_total")[0], CUBE) == 0
    assert set(emulated("int_total", inputs=halves)[0]) == {0}
    assert set(emulated("none", inputs=halves)[0]) == {2}


@pytest.mark.parametrize(
    ("fault", "sizes", "reads", "stores", "wrong"),
    [
        ("global_id", CUBE, 120, 50, 60),
        ("b_stride", OBLONG, 64, 0, 32),
        ("c_stride", OBLONG, 0, 16, 28),
    ],
)
def test_every_stray_access_is_counted(fault, sizes, reads, stores, wrong):
    out, launch = emulated(fault, sizes, stop_at_fault=False)
    strays = [launch.trace.count("bounds", subject=(name, "read")) for name in "ab"]
    assert sum(strays) == reads
    assert launch.trace.count("bounds", subject=("out", "write")) == stores
    assert wrong_in(out, sizes) == wrong


@pytest.mark.parametrize(("fault", "unwritten"), [("no_load_barrier", 192), ("no_sum_barrier", 0)])
def test_a_missing_barrier_spoils_sixty_results_in_row_order(fault, unwritten):
    out, launch = emulated(fault, stop_at_fault=False)
    assert (wrong_in(out, CUBE), launch.trace.count("unwritten")) == (60, unwritten)


@pytest.mark.parametrize(
    ("fault", "rule", "words"),
    [
        ("no_load_barrier", "race", ["item (0, 1) writes a_tile[0, 1]", "total[0] +=", "= a[i"]),
        ("no_sum_barrier", "race", ["item (0, 1) reads a_tile[0, 0]", "item (0, 0) wrote"]),
        ("divergent", "divergent-barrier", ["12 of 16 wait", "4 of 16 returned", "item.barrier()"]),
        ("global_id", "bounds", ["Out of bounds: item (", "has shape (64,)"]),
    ],
)
def test_a_fault_names_its_items_and_lines_whatever_the_numbers(fault, rule, words):
    with pytest.raises(km.KernelFault) as caught:
        emulated(fault, inputs=[np.ones(64, np.float32)] * 2)
    assert caught.value.rule == rule
    assert [each for each in words if each not in str(caught.value)] == []


def test_a_single_tile_needs_no_second_barrier():
    assert wrong_in(emulated("no_sum_barrier", (8, 4, 8))[0], (8, 4, 8)) == 0
