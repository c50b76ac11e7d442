"""Finding the faulty line by trying small edits."""

import pytest

from autograder import Failure, Guess, exercise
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
        ("total +=", "total =", "line 5 of your cell, `total = k * k`: `=` replaces"),
        (
            "k * k",
            "k * n",
            "`total += k * n`: `n` in `k * n` stands where `k` belongs",
        ),
        ("        total +=", "    total +=", "outside the loop of line 3"),
    ],
)
def test_the_line_is_quoted_though_some_edits_loop_for_ever(right, wrong, words):
    assert words in located(SQUARES.replace(right, wrong))


def test_an_edit_that_mends_only_the_first_case_is_not_offered():
    assert "probably" not in located("def f(n):\n    return 13")


@pytest.mark.parametrize(("is_steady", "cause"), [(True, "It is doubled."), (False, "")])
def test_a_guess_stays_only_if_it_fits_other_values_too(is_steady, cause):
    drawn = []

    @exercise("same", {"any": {}})
    def same(trial, answer):
        drawn.append(n := int(trial.rng.integers(1, 10**6)))
        raise Failure("Wrong.", Guess("It is doubled.") if answer(n) == 2 * n else "")

    answers = [lambda n: n + (n if is_steady else drawn[0])]
    attempt = same.attempt(answers, {})
    assert attempt.verdict.cases[0].cause == "It is doubled."
    assert same.located(attempt, answers, {}).verdict.cases[0].cause == cause


def test_a_number_in_one_call_is_not_blamed_for_an_error_in_another():
    cell = """def f(n):
    room = []
    room.extend([0] * 1)
    room.insert(0, room[1])
    return n * (n + 1) * (2 * n + 1) // 6
"""
    said = located(cell)
    assert "probably on line 4" in said and "line 3" not in said
