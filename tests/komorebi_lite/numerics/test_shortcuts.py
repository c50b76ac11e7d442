"""The fast paths against the plain integer datapath, on data chosen to round in every way."""

import numpy as np
import pytest

from komorebi_lite.numerics import datapath, shortcuts
from komorebi_lite.numerics.packing import pack
from komorebi_lite.numerics.page_sums import add_pages
from komorebi_lite.numerics.tiles import tilize

KINDS = ["normal", "spread", "ties", "sparse", "extremes"]
every_mode = pytest.mark.parametrize("phases", [1, 2, 3, 4])
every_width = pytest.mark.parametrize("wide", [False, True], ids=["bfloat16", "float32"])


def cut(values, bits):
    return (values.astype(np.float32).view(np.uint32) >> 24 - bits << 24 - bits).view(np.float32)


def numbers(rng, kind, shape, bits):
    signs = rng.choice([-1, 1], shape)
    ordinary = signs * rng.uniform(1, 2, shape)
    values = {
        "normal": rng.normal(size=shape),
        "spread": ordinary * 2.0 ** rng.integers(-12, 12, shape),
        "ties": signs
        * rng.choice([1, 1.5, 2 - 2.0**-7], shape)
        * 2.0 ** rng.integers(-9, 9, shape),
        "sparse": ordinary * (rng.random(shape) < 0.1),
        "extremes": ordinary * 2.0 ** rng.choice([-39, 39], (*shape[:-2], 1, 1)),
    }
    return cut(values[kind], bits)


def operands(kind, wide, tiles, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    a, b = numbers(rng, kind, (2, tiles, 32, 32), 11 if wide else 8)
    dest = numbers(rng, kind, (32, 32), 24 if wide else 8) * np.float32(rng.choice([0, 1, 2**13]))
    return a, b, dest


def plain_matmul(lefts, rights, dest, phases, wide):
    for left, right in zip(lefts, rights, strict=True):
        dest = datapath.matmul(left, right, dest, phases, wide)
    return dest.tobytes()


@every_mode
@every_width
@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_of_products_has_the_datapaths_bits(kind, phases, wide):
    for seed, tiles in enumerate([1, 1, 2, 9]):
        args = (*operands(kind, wide, tiles, seed), phases, wide)
        assert shortcuts.matmul(*args).tobytes() == plain_matmul(*args)


@every_mode
@every_width
@pytest.mark.parametrize("kind", KINDS)
def test_a_multiplication_has_the_datapaths_bits(kind, phases, wide):
    for seed in range(10):
        (a,), (b,), dest = operands(kind, wide, 1, seed)
        args = (a, b, dest, phases, wide)
        assert shortcuts.multiply(*args).tobytes() == datapath.multiply(*args).tobytes()


@every_width
@pytest.mark.parametrize("kind", KINDS)
def test_an_addition_has_the_datapaths_bits(kind, wide):
    for seed in range(30):
        (a,), (b,), dest = operands(kind, wide, 1, seed)
        result = shortcuts.add(a, b, dest if dest.any() else None, wide)
        assert result.tobytes() == datapath.add(a, b, dest, wide).tobytes()


def page(values):
    """The bfloat16 page of these numbers. The packer would not keep a minus zero or a NaN."""
    return (tilize(values).view(np.uint32) >> 16).astype(np.uint16).tobytes()


def assert_sums_have_the_datapaths_bits(add, kind, subtract):
    for seed in range(30):
        (a,), (b,), dest = operands(kind, False, 1, seed)
        b[0], b[1] = a[0], -a[1]
        expected = datapath.add(a, -b if subtract else b, np.zeros_like(dest), False)
        assert add(page(a), page(b), subtract) == pack(expected, "bfloat16", False)


@pytest.mark.parametrize("subtract", [False, True], ids=["add", "sub"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_sum_of_pages_has_the_datapaths_bits(kind, subtract):
    assert_sums_have_the_datapaths_bits(add_pages, kind, subtract)


@every_mode
@every_width
def test_whole_numbers_take_the_plain_product_only_where_it_is_right(phases, wide):
    rng, taken = np.random.default_rng(phases), []
    for left, right, held in [
        (1, 1, 0),
        (2, 2, 180),
        (2, 2, 256),
        (128, 15, 9),
        (63, 32, 2**24),
        (129, 2, 0),
        (2, 33, 0),
        (64, 32, 0),
    ]:
        lefts = cut(rng.integers(-left, left + 1, (2, 32, 32)), 8)
        rights = cut(rng.integers(-right, right + 1, (2, 32, 32)), 8)
        dest = cut(rng.integers(-held, held + 1, (32, 32)), 24 if wide else 8)
        result = shortcuts.whole_matmul(lefts, rights, dest, wide)
        taken.append(result is not None)
        assert result is None or result.tobytes() == plain_matmul(lefts, rights, dest, phases, wide)
    assert taken[0] and not any(taken[4:])


@pytest.mark.parametrize("odd", [np.inf, np.nan, 1e-40, 2.0**-41, 2.0**41])
def test_a_number_of_unusual_size_is_left_to_the_datapath(odd):
    lefts, rights, dest = operands("normal", False, 1, 0)
    lefts[0, 31, 31] = odd
    assert shortcuts.whole_matmul(lefts, rights, dest, False) is None
    assert shortcuts.matmul(lefts, rights, dest, 4, False) is None
    assert shortcuts.add(lefts[0], rights[0], dest, False) is None
    assert add_pages(page(rights[0]), page(lefts[0]), False) is None


def test_a_term_just_under_half_a_place_is_rounded_up_by_the_two_roundings():
    lefts, rights = np.zeros((2, 1, 32, 32), np.float32)
    # The first group sums to 8191 / 1024, and the second leaves the register on the edge of a tie.
    lefts[0, 0, :9] = [1, 1, 1, 1, 1, 1, 1, 93 / 64, 1]
    rights[0, :9, 0] = [1, 1, 1, 1, 1, 1, 1, 11 / 16, 48]
    dest = np.full((32, 32), 2**14, np.float32)
    result = shortcuts.matmul(lefts, rights, dest, 1, False)
    assert result[0, 0] == 2**14 + 128
    assert result.tobytes() == plain_matmul(lefts, rights, dest, 1, False)
