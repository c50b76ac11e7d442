"""What a check says about a wrong value that no classic mistake explains."""

import numpy as np
import pytest

import komorebi_lite as km
from course.kit.differences import difference, tile_difference


@pytest.mark.parametrize(
    ("got", "expected", "words"),
    [
        (8, 7, "too large by exactly 1"),
        (-7, 7, "sign"),
        (7, 224, "32 times too small"),
        (7.5, 7, "Rounded down"),
        (7, 7.5, "fraction is lost"),
        ((2, 1), (1, 2), "swapped"),
        ([3, 2, 1], [1, 2, 3], "reversed"),
        (range(3), [0, 1, 2, 3], "last value is missing"),
        ([0, 1, 2], [1, 2], "first value is not wanted"),
        ([11, 12, 15], [1, 2, 5], "too large by 10"),
        ((4, 9), (4, 8), "index 1 is wrong. It is too large by exactly 1"),
        ([[1, 2]], [1, 2], "`extend`"),
        (km.partition(9, 1, 3), [3, 4, 5], "a start and a length"),
        ("7", 7, "text"),
    ],
)
def test_the_relation_is_named(got, expected, words):
    assert words in difference(got, expected)


def test_unrelated_values_get_no_guess():
    left, right = np.random.default_rng(0).integers(1, 9, (2, 32, 32))
    assert difference(17, 5) == tile_difference(left, right) == ""
    assert "transpose" in tile_difference(left.T, left)


def test_a_multiple_of_a_small_number_is_taken_for_chance():
    assert difference(3, 9) == ""
    assert "3 times too small" in difference(300, 900)
