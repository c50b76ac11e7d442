import pytest

import komorebi_lite as km
from tests.komorebi_lite.workgroups.products import emulated


@pytest.mark.parametrize(
    ("fault", "words"),
    [("none", "Barriers: 4; elements in a race: 0."), ("no_sum_barrier", "in a race: 16.")],
)
def test_the_phases_picture_marks_the_slots_that_race(fault, words):
    assert words in km.views.phases(emulated(fault, stop_at_fault=False)[1], "a_tile").alt


def test_a_footprint_counts_one_items_accesses():
    assert "Reads: 20; writes: 5." in km.views.footprint(emulated("none")[1], 5, 2).alt


def test_a_launch_too_long_to_trace_is_not_drawn_in_part():
    with pytest.raises(ValueError, match="up to 10,000"):
        km.views.footprint(emulated("none", (16, 32, 16))[1], 0, 0)
