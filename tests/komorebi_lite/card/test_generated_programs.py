"""Drawn programs raise nothing, and a dropped line is reported unless it was known to be spare."""

import random

import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.generated import Lines, draw, execute

pytestmark = pytest.mark.filterwarnings("error::komorebi_lite.KernelWarning")


def outcome(design, dropped):
    try:
        return "right" if execute(design, Lines(dropped)) else "silently wrong"
    except (km.KernelFailed, km.KernelWarning):
        return "reported"


def misjudged(seed):
    """Each of the program's lines is dropped in turn, on one of the cores that run it."""
    design, lines = draw(seed), Lines()
    assert execute(design, lines), design
    keys = sorted(lines.met)
    random.Random(seed).shuffle(keys)
    for key in {name: (core, name) for core, name in keys}.values():
        spare, found = lines.met[key], outcome(design, key)
        if found != ("right" if spare else "reported"):
            yield key, spare, found, design


@pytest.mark.parametrize("seed", range(30))
def test_a_drawn_program_is_accepted_and_needs_every_line_that_is_not_spare(seed):
    assert list(misjudged(seed)) == []


@pytest.mark.slow
@pytest.mark.parametrize("first", range(30, 530, 50))
def test_five_hundred_more(first):
    assert [it for seed in range(first, first + 50) for it in misjudged(seed)] == []
