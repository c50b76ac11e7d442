"""Finding the faulty line by trying small edits."""

import tracemalloc

import pytest

from autograder import Failure, Guess, Settled, exercise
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


def located(cell, judge=squares):
    shell = fresh_shell()
    assert run_cell(shell, cell) is None
    answer = shell.user_ns["f"]
    code, names = answer.__code__, set(answer.__globals__)
    verdict = judge.located(judge.attempt([answer], {}), [answer], {}).verdict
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
        ("k < n", "k <= n", "`<=` is the wrong comparison in `k <= n`. Think of the case"),
        ("k * k", "k", "`k` must be multiplied by `k`"),
        ("k * k", "2 * k * k", "does not belong there"),
        ("total += k * k", "total += k * k\n        total += 1", "`total += 1`: this line must go"),
        ("        total +=", "    total +=", "outside the loop of line 3"),
        ("k * k", "k * k if total else 0", "`k * k` is right every time"),
        ("total +=", "if total: total +=", "must run every time"),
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


def test_a_chance_guess_gives_way_to_a_firm_cause_from_other_values():
    drawn = []

    @exercise("same", {"any": {}})
    def same(trial, answer):
        drawn.append(n := int(trial.rng.integers(1, 10**6)))
        if n == drawn[0]:
            raise Failure("First.", Guess("It is doubled."))
        raise Failure("Later.", "It adds a fixed number.")

    case = same.located(same.attempt([abs], {}), [abs], {}).verdict.cases[0]
    assert (case.message, case.cause) == ("Later.", "It adds a fixed number.")


def test_two_opposite_edits_are_not_one_slip():
    @exercise("ends", {"any": {}})
    def ends(trial, answer):
        if answer(3, 8) != [3, 8]:
            raise Failure("Wrong.")

    cell = """def f(a, b):
    low = min(a, b)
    high = max(a, b)
    ends = [high]
    ends += [low]
    return ends
"""
    assert "wrong call" not in located(cell, ends)


def test_a_number_in_one_call_is_not_blamed_for_an_error_in_another():
    cell = """def f(n):
    room = []
    room.extend([0] * 1)
    room.insert(0, room[1])
    return n * (n + 1) * (2 * n + 1) // 6
"""
    said = located(cell)
    assert "probably on line 4" in said and "line 3" not in said


def test_a_division_is_told_which_way_to_round():
    cell = "def f(n):\n    whole = n * (n + 1) * (2 * n + 1) - 5\n    return whole // 6"
    assert "`whole // 6` rounds down, and must round up" in located(cell)


def test_one_slip_is_found_though_it_is_made_twice():
    cell = "def f(n):\n    return n * (n - 1) * (2 * n - 1) // 6"
    assert "The same mistake comes again in this line" in located(cell)


def test_no_name_is_given_when_several_have_the_right_value():
    cell = """def f(n):
    last = len([0] * n)
    half = len("abc"[n:])
    return sum(k * k for k in [*range(half), n]) + 0 * last
"""
    assert "`half` in `range(half)` is the wrong value here" in located(cell)


def test_an_edit_cannot_ask_for_a_huge_array():
    cell = """import numpy as np
def f(n):
    side = 4000 + n
    return int(np.ones((side // 1000, side // 1000)).sum()) * 0
"""
    tracemalloc.start()
    located(cell)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize(
    ("body", "is_quoted"), [("return n + 1", False), ("m = 0\n    return m", True)]
)
def test_beside_a_named_cause_a_name_is_offered_and_a_number_is_not(body, is_quoted):
    @exercise("same", {"any": {}})
    def same(trial, answer):
        if answer(n := int(trial.rng.integers(5, 99))) != n:
            raise Failure("Wrong.", "Give the number back.")

    assert ("probably" in located(f"def f(n):\n    {body}", same)) == is_quoted


def test_a_settled_cause_gets_no_line():
    @exercise("same", {"any": {}})
    def same(trial, answer):
        if answer(n := int(trial.rng.integers(5, 99))) != n:
            raise Failure("Wrong.", Settled("Give the number back."))

    assert "probably" not in located("def f(n):\n    m = 0\n    return m", same)


def test_two_different_slips_are_not_called_the_same_mistake():
    @exercise("twice", {"any": {}})
    def twice(trial, answer):
        if answer(n := int(trial.rng.integers(5, 99))) != 2 * n:
            raise Failure("Wrong.")

    cell = "def f(n):\n    H, W = 7, 11\n    a = n * H\n    b = n * W\n    return a + b"
    assert "comes again" not in located(cell, twice)
    assert "`H` in `n * H` does not belong" in located(cell.replace("n * W", "n * H"), twice)
