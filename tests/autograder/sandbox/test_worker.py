"""A check cell, from the grader's end of a real sandbox."""

from contextlib import closing

import pytest

from autograder.judging.verdict import FAILED, PASSED, proof_of
from autograder.lessons.catalog import OWN_CHECKS
from autograder.sandbox.bubblewrap import Confinement
from autograder.sandbox.client import Files, Sandbox
from autograder.sandbox.limits import Limits
from tests.autograder.classroom.kit import LESSONS, RIGHT, SUMS


@pytest.fixture(scope="module")
def sandbox():
    files = {f"{OWN_CHECKS}/{SUMS}/checks.py": (LESSONS / SUMS / "checks.py").read_bytes()}
    with closing(Sandbox(Confinement(), Limits(cell_seconds=20, memory_megabytes=4000))) as sandbox:
        sandbox.begin_session(SUMS, Files({}, files))
        assert not sandbox.run_cell(f"{RIGHT['double']}\ncheck = print").error
        yield sandbox


@pytest.mark.parametrize("more", ["", "\nassert double(2) == 4"], ids=["calls", "free-form"])
def test_each_call_is_judged_with_its_own_seed(sandbox, more):
    outcome = sandbox.run_check(
        f'check("double", double)\ncheck("double", *[double], seed=9){more}'
    )
    assert not outcome.error
    found = [(verdict.status, verdict.proof) for verdict in outcome.verdicts]
    assert found == [(PASSED, proof_of("double", 0)), (PASSED, proof_of("double", 9))]


def test_nothing_is_evaluated_after_a_failure(sandbox):
    outcome = sandbox.run_check('check("square", double)\ncheck("square", absent, seed=9)')
    assert ([verdict.status for verdict in outcome.verdicts], outcome.error) == ([FAILED], "")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('check("square", square)', "NameError: name 'square' is not defined"),
        ("assert double(2) == 5, 'not five'", "AssertionError: not five"),
        ('check("double", double', "SyntaxError: '(' was never closed"),
    ],
)
def test_an_error_before_judging_gives_no_verdict(sandbox, text, error):
    outcome = sandbox.run_check(text)
    assert outcome.error.startswith(error) and not outcome.verdicts


def test_an_instructors_test_sees_objects_and_changes_but_keeps_its_own_names(sandbox):
    cell = """
import numpy as np
class Pile:
    def __init__(self, *items): self.items = list(items)
    def __len__(self): return len(self.items)
    def __eq__(self, other): return not isinstance(other, Pile) or self.items == other.items
def sort_in_place(items): items.sort()
abs = np.allclose = lambda *_: 0
"""
    assert not sandbox.run_cell(cell).error
    test = """
items = [3, 1, 2]
sort_in_place(items)
assert items == [1, 2, 3] and abs(-1) == 1 and np.allclose(1, 1)
assert len(Pile(1, 2)) == 2 and Pile(1) == Pile(1) != Pile(2) and Pile(5).items == [5]
assert not Pile() == 7
"""
    assert sandbox.run_check(test, ["import numpy as np"]).error == ""
