"""The share of ttnn's kernels that docs/tt-metal.md gives."""

import pytest

from benchmarks.production import coverage, wheel
from tests.places import DOCS

pytestmark = pytest.mark.slow


def test_the_pages_shares_are_those_of_the_survey():
    page = (DOCS / "tt-metal.md").read_text("utf-8")
    own, with_helpers = (list(coverage.survey(it).values()) for it in (False, True))
    assert f"Of the {len(own):,} operation kernels" in page
    assert f"**{own.count([]) / len(own):.0%}**" in page
    assert f"{with_helpers.count([]) / len(own):.0%} do" in page


def test_the_survey_finds_a_kernels_calls_and_not_its_own_names():
    kernel = wheel.operations() / "matmul/device/kernels/compute/bmm.cpp"
    calls = coverage.calls_from_outside(kernel, in_helpers_too=False)
    assert {"matmul_tiles", "pack_tile"} <= calls
    assert not {"kernel_main", "for"} & calls
