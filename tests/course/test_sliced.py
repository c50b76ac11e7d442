"""The course's best matmul, against NumPy."""

import numpy as np
import pytest

from course.given import multicast, planning, sliced
from course.given.matmul import Precision
from course.kit.judges.matmul import operands

PRECISIONS = [sliced.FLOAT32_SUMS, Precision(), Precision("LoFi", True, "bfp8_b")]


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1, 1),
        (33, 1000, 4097),
        pytest.param((640, 8192, 384), marks=pytest.mark.slow),
        pytest.param((2048, 2048, 2048), marks=pytest.mark.slow),
    ],
)
def test_it_plans_for_itself_and_reads_each_tile_once(shape):
    a, b = operands(np.random.default_rng(0), shape)
    outcome = multicast.run(a, b)
    np.testing.assert_array_equal(outcome.values, a @ b)
    assert outcome.trace.count("dram_reads") == sum(outcome.tensors[it].pages for it in "AB")
    assert outcome.trace.notes == []


@pytest.mark.parametrize("seed", range(12))
def test_any_plan_gives_the_product_twice_and_leaves_nothing_behind(seed):
    rng = np.random.default_rng(seed)
    a, b = operands(rng, rng.integers(1, (260, 230, 420)))
    plan = sliced.Plan(*rng.integers(1, (5, 5, 5, 4, 13)).tolist())
    outcome = sliced.run(a, b, plan, PRECISIONS[seed % 3], commands=2)
    np.testing.assert_array_equal(outcome.values, a @ b)
    assert outcome.trace.notes == []


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_chosen_plan_fits_l1_and_the_card(precision):
    for Mt, Kt, Nt in (2 ** np.random.default_rng(0).uniform(0, 11, (50, 3))).astype(int).tolist():
        plan = planning.choose(Mt, Kt, Nt, precision)
        assert planning.fits(plan, precision)
        assert plan.down <= min(10, Mt) and plan.across <= min(12, Nt) and plan.length <= Kt


def test_an_empty_matrix_and_a_plan_off_the_card_are_refused():
    with pytest.raises(ValueError, match="neither may be empty"):
        sliced.run(np.ones((0, 4)), np.ones((4, 4)))
    with pytest.raises(ValueError, match="at most 10 x 12 cores"):
        sliced.run(np.ones((4, 4)), np.ones((4, 4)), sliced.Plan(1, 1, 1, 11, 1))
