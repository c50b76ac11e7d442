"""The compiled products and sums against the integer datapath."""

import numpy as np
import pytest

from komorebi_lite.numerics import machine_code
from tests.komorebi_lite.numerics.test_shortcuts import (
    KINDS,
    assert_sums_have_the_datapaths_bits,
    every_mode,
    every_width,
    operands,
    page,
    plain_matmul,
)


def assert_has_the_datapaths_bits(*args):
    expected = plain_matmul(*args)
    for avx2 in (False, True):
        assert machine_code.matmul(*args, avx2).tobytes() == expected


@every_mode
@every_width
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_has_the_datapaths_bits(kind, phases, wide):
    for seed, tiles in enumerate([1, 2, 9]):
        assert_has_the_datapaths_bits(*operands(kind, wide, tiles, seed), phases, wide)


@every_width
@pytest.mark.parametrize("exponent", [-100, -80, -60, 70, 99])
def test_a_sum_at_the_ends_of_the_range_survives_cancelling_and_zeros(exponent, wide):
    (left,), (right,), dest = operands("ties", wide, 1, 0)
    left, right, dest = (np.ldexp(np.frexp(it)[0], 1) for it in (left, right, dest))
    scale = np.float32(2.0 ** np.clip(exponent // 2, -40, 39))
    lefts, rights = np.array([left, -left, 0 * left]) * scale, np.array([right] * 3) * scale
    assert_has_the_datapaths_bits(lefts, rights, dest * np.float32(2.0**exponent), 4, wide)


@pytest.mark.parametrize("odd", [np.inf, np.nan, 1e-40, 2.0**-101, 2.0**100])
@pytest.mark.parametrize("place", range(3))
def test_a_number_of_unusual_size_is_left_to_the_datapath(odd, place):
    arrays = operands("normal", False, 2, 0)
    arrays[place].flat[-1] = odd
    assert machine_code.matmul(*arrays, 4, False) is None
    pages = page(arrays[place].reshape(-1, 32, 32)[-1]), page(np.ones((32, 32), np.float32))
    assert machine_code.add_pages(*pages[:: -1 if place else 1], False) is None


@pytest.mark.parametrize("subtract", [False, True], ids=["add", "sub"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_sum_of_pages_has_the_datapaths_bits(kind, subtract):
    assert_sums_have_the_datapaths_bits(machine_code.add_pages, kind, subtract)


def test_what_is_not_a_whole_tile_never_reaches_the_machine_code():
    lefts, rights, dest = operands("normal", False, 2, 0)
    for call, *args in [
        (machine_code.add_pages, 0, 19, False),
        (machine_code.add_pages, page(dest), b"short", False),
        (machine_code.matmul, lefts, rights[:1], dest, 4, False),
        (machine_code.matmul, lefts, rights, dest[0], 4, False),
        (machine_code.matmul, lefts, rights, dest, 5, False),
    ]:
        with pytest.raises((TypeError, ValueError)):
            call(*args)
