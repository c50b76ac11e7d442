"""Judging an answer, and the panel and verdict that come of it."""

import sys
import warnings

import numpy as np
import pytest

from autograder import Failure, exercise
from autograder.judging.panel import panel
from autograder.judging.verdict import VERDICT_TYPE, proof_of, verdicts_in


@exercise("double", {"small": {"top": 10}, "large": {"top": 10**6}})
def doubling(trial, double, top):
    number = int(trial.rng.integers(1, top))
    if (got := double(number)) != 2 * number:
        raise Failure(f"double({number}) gave {got}", cause="Add it to itself.")


@exercise("cheap", {"only": {}})
def cheap(trial, cycles):
    trial.budget(cycles, slack=0.1)


def verdict_on(answer, seed=0):
    return doubling.attempt([answer], {}, seed).verdict


def test_one_failing_case_fails_the_exercise_and_the_others_still_run():
    verdict = verdict_on(lambda n: 2 * n if n > 10 else 0)
    assert verdict.status == "failed"
    assert [case.passed for case in verdict.cases] == [False, True]
    assert verdict.cases[0].cause == "Add it to itself."


def test_a_hidden_seed_asks_other_questions_and_is_not_saved():
    seen = []
    verdict_on(seen.append)
    hidden = verdict_on(seen.append, seed=987654321)
    assert seen[1] != seen[3]
    assert hidden.hidden
    assert hidden.proof == proof_of("double", 987654321) != proof_of("double", 0)
    assert "987654321" not in str(hidden.as_json())


def gap(_):
    raise NotImplementedError


@pytest.mark.parametrize("answer", [gap, ...])
def test_an_unfilled_gap_is_not_attempted(answer):
    assert verdict_on(answer).status == "not attempted"


def test_an_answer_that_exits_fails_without_ending_the_check():
    assert "SystemExit" in verdict_on(sys.exit).cases[1].message


def test_an_error_quotes_the_line_of_the_learners_cell():
    names = {"__name__": "__main__"}
    exec("def double(n):\n    return n / 0", names)
    assert "line 2 of your cell" in verdict_on(names["double"]).cases[0].message


def test_warnings_and_floods_of_output_cost_nothing_and_stay_out_of_the_cell(capsys):
    def noisy(n):
        warnings.warn("careful", stacklevel=1)
        print("x" * 10**6, file=sys.stderr)
        return 2 * n

    attempt = doubling.attempt([noisy], {})
    assert attempt.verdict.status == "passed"
    assert capsys.readouterr() == ("", "")
    assert "xxxx" in panel(attempt)
    assert len(panel(attempt)) < 10_000


def test_a_budget_is_the_solutions_cost_and_its_slack():
    (trial,) = cheap.attempt([12_345], None).trials
    assert trial.measured == {"cycles": 13_600}
    limits = {"only": trial.measured}
    assert cheap.attempt([13_600], limits).verdict.status == "passed"
    assert "13,601 cycles, and the limit is 13,600" in str(cheap.attempt([13_601], limits).verdict)
    assert cheap.attempt([float("nan")], limits).verdict.status == "failed"


def test_a_budget_that_was_never_stored_passes_nobody():
    assert "komorebi-course build" in str(cheap.attempt([1], {}).verdict)


def test_the_learners_text_stays_text_in_the_panel():
    html = panel(doubling.attempt([lambda n: print("<i>") or "<script>"], {}))
    assert "<script>" not in html
    assert "<i>" not in html
    assert "&lt;script&gt;" in html


def test_the_panel_maps_each_wrong_tile():
    @exercise("tiles", {"only": {}})
    def tiles(trial, _):
        raise Failure("wrong", tile_map=np.eye(3, 4, dtype=bool))

    assert "3 of 12 tiles are wrong" in panel(tiles.attempt([None], {}))


def test_a_saved_verdict_reads_back_and_a_damaged_one_is_passed_over():
    verdict = cheap.attempt([5], {"only": {"cycles": 4}}).verdict
    saved = [verdict.as_json(), {"status": "passed"}, "passed"]
    outputs = [{"data": {VERDICT_TYPE: data}} for data in saved] + [{"text": "passed"}]
    assert verdicts_in({"outputs": outputs}) == [verdict]
