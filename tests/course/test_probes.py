"""A probe's expected value is written by hand, so each is held to its lesson's solution."""

import inspect

import numpy as np
import pytest

from autograder import Clue, Failure
from autograder.judging.exercises import Trial
from autograder.lessons.rehearsal import solution_texts
from course import COURSE
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

PROBED = [
    pytest.param(lesson, cell, probes, id=cell.id)
    for lesson in COURSE.lessons.values()
    for cell in lesson.cells
    if cell.role == "check"
    for probes in inspect.getclosurevars(lesson.exercises[cell.id].judge).nonlocals.values()
    if isinstance(probes, Probes)
]


@pytest.mark.parametrize(("lesson", "check", "probes"), PROBED)
def test_the_solution_gives_what_each_probe_expects(lesson, check, probes):
    names = {}
    setup = [cell.text for cell in lesson.cells if cell.role == "setup"]
    exec("\n".join([*setup, *solution_texts(lesson, check)]), names)
    ask = probes.through(*(names[it] for it in check.arguments))
    for probe in probes.probes:
        got = ask(*probe.arguments)
        assert got == probe.expected or got == pytest.approx(probe.expected), probe


@Probes("size", [Probe((2,), 2, "Positive."), Probe((-2,), 2, "Negative.")])
def judge(trial, answer):
    expect_value(answer(-70), 70, "size(-70)")


def cause(answer, explains=True):
    with pytest.raises(Failure) as raised:
        judge(Trial("case", np.random.default_rng(0), {}, explains), answer)
    return raised.value.cause


def test_only_the_first_wrong_probe_is_told():
    assert cause(lambda n: 9).endswith("size(2) gave 9, but should give 2. Positive.")
    assert cause(lambda n: n).endswith("size(-2) gave -2, but should give 2. Negative.")


def test_an_error_is_explained_by_the_probe_that_repeats_it():
    assert cause(lambda n: max(range(n + 1))).endswith("size(-2) fails in the same way. Negative.")


def test_no_rule_is_blamed_for_a_value_of_the_wrong_kind_or_when_none_is_wanted():
    assert isinstance(cause(lambda n: [abs(n)]), Clue)
    assert isinstance(cause(lambda n: n, explains=False), Clue)
