"""The model against published measurements. Card cycles are the same on every machine."""

import pytest

from benchmarks.card_times.table import ROWS, markdown
from tests.places import DOCS

PAGE = (DOCS / "timing.md").read_text(encoding="utf-8")
every_row = pytest.mark.parametrize(
    "row",
    [
        pytest.param(
            row, id=f"{row.workload} on {row.cores}", marks=[pytest.mark.slow] * (row.cores == 108)
        )
        for row in ROWS
    ],
)


@every_row
def test_modelled_time_is_within_15_percent(row):
    assert abs(row.error) <= 0.15


@every_row
def test_the_manual_shows_todays_figure(row):
    assert markdown([row]).splitlines()[-1] in PAGE.splitlines()
