"""Finding the faulty line by trying small edits."""

import pytest

from autograder import Failure, exercise
from autograder.lessons.rehearsal import fresh_shell, run_cell

SQUARES = """def f(n):
    total, k = 0, 0
    while k < n:
        k += 1
        total += k * k
    return total
"""


@exercise("squares", {"three": {"n": 3}, "ten": {"n": 10}})
def squares(trial, answer, n):
    if answer(n) != n * (n + 1) * (2 * n + 1) // 6:
        raise Failure("Wrong.")


def located(cell):
    shell = fresh_shell()
    assert run_cell(shell, cell) is None
    answer = shell.user_ns["f"]
    code, names = answer.__code__, set(answer.__globals__)
    verdict = squares.located(squares.attempt([answer], {}), [answer], {}).verdict
    assert (answer.__code__, set(answer.__globals__)) == (code, names)
    assert verdict.status == "failed"
    return str(verdict)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("total +=", "total =", "line 5 of your cell, `total = k * k` (look at an operator"),
        ("k * k", "k * n", "line 5 of your cell, `total += k * n` (look at which name"),
        ("        total +=", "    total +=", "indentation"),
    ],
)
def test_the_line_is_quoted_though_some_edits_loop_for_ever(right, wrong, words):
    assert words in located(SQUARES.replace(right, wrong))


def test_an_edit_that_mends_only_the_first_case_is_not_offered():
    assert "probably" not in located("def f(n):\n    return 13")
