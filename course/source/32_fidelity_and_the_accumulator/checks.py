from functools import cache, partial
from itertools import product

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, naive
from course.given.matmul import Precision
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.causes import explained, followed_up
from course.kit.judges.losses import largest_loss
from course.kit.judges.steps import expect_both_panels, judge_roughly, judge_step
from course.kit.judges.tensors import off_by
from komorebi_lite.numerics.matrix_unit import FIDELITIES


@cache
def first_exact(left_bits, right_bits):
    """The cheapest fidelity at which the card multiplies numbers with every such bit set."""
    a, b = np.array([[2.0**left_bits - 1]]), np.array([[2.0**right_bits - 1]])
    for fidelity in FIDELITIES:
        if (
            naive.run(a, b, precision=Precision(fidelity, True, "float32", "float32")).values
            == a @ b
        ):
            return fidelity
    return None


PASS_RULES = {
    "LoFi": "If both numbers fit in the first pass, LoFi is exact.",
    "HiFi2": "The second pass brings in the right number's low bits. So if only the right number "
    "is long, HiFi2 is needed, and is enough.",
    "HiFi3": "The left number's low bits wait until the third pass. The fourth pass is needed only "
    "if both numbers have low bits.",
    "HiFi4": "If both numbers have low bits, only the fourth pass multiplies those together.",
}


def broken_pass_rule(enough, left, right, got, expected):
    if not isinstance(got, str) or got not in FIDELITIES:
        return (
            f"The fidelities, from one pass to four, are named {', '.join(map(repr, FIDELITIES))}."
        )
    for side, asked, most, results in (
        ("left", left, 7, [enough(bits, 1) for bits in range(1, 12)]),
        ("right", right, 5, [enough(1, bits) for bits in range(1, 11)]),
    ):
        fit = results.count("LoFi")
        if results[0] == "LoFi" and (asked <= fit) != (asked <= most):
            return (
                f"Your answer lets a {side} number of up to {fit} bits through one pass. The first "
                "pass takes 7 bits of the left number and 5 of the right, so exactly 7 and exactly "
                "5 still fit. Each number is tested by itself."
            )
    return (
        "The first pass takes 7 bits of the left number and 5 of the right. So here the left one "
        f"{'fits' if left <= 7 else 'has low bits'}, and the right one "
        f"{'fits' if right <= 5 else 'has low bits'}. {PASS_RULES[expected]}"
    )


def run_at(precision, a, b):
    outcome = blocked.run(a, b, block=(3, 4), copies=1, precision=precision)
    return outcome, round(100 * off_by(outcome.values, a @ b), 2)


def spare_accuracy(precision, a, b, percent, settings):
    """The first of these settings that can be one step cheaper, within the limit on the error."""
    smaller = {"float32": "bfloat16", "bfloat16": "bfp8_b"}
    fewer = dict(zip([*FIDELITIES][1:], FIDELITIES, strict=False))
    words = {
        "fidelity": "Fewer passes than {} would be accurate enough",
        "inputs": "A smaller format than {} for the inputs would be accurate enough",
        "out": "A smaller format than {} for the output would be accurate enough",
    }
    for wide, name in product((precision.wide, True), settings):
        now = getattr(precision, name)
        cheaper = (smaller | fewer).get(now)
        if cheaper and run_at(precision._replace(wide=wide, **{name: cheaper}), a, b)[1] <= percent:
            return (
                words[name].format(now)
                + ", with a wide accumulator" * (wide != precision.wide)
                + "."
            )
    return "Spend the error differently: a wide accumulator costs no passes and no bytes."


@exercise(
    "precision-passes",
    {"short left numbers": {"lefts": (1, 7)}, "long left numbers": {"lefts": (8, 11)}},
)
def passes(trial, enough, lefts):
    drawn = trial.rng.integers((lefts[0], 1), (lefts[1] + 1, 11), (4, 2)).tolist()
    for left, right in [*drawn, *((left, right) for left in lefts for right in (5, 6))]:
        got, expected = enough(left, right), first_exact(left, right)
        with followed_up(trial, partial(broken_pass_rule, enough, left, right, got, expected)):
            expect_value(got, expected, f"enough({left}, {right})")


@exercise(
    "precision-tune",
    {
        "preview": {"K": 500, "percent": 4},
        "layer": {"K": 500, "percent": 0.7},
        "long": {"K": 2000, "percent": 1.5},
    },
)
def tune(trial, choices, K, percent):
    precision = choices.get(trial.case)
    if not isinstance(precision, Precision):
        raise Failure(f'CHOICES["{trial.case}"] should be a Precision, not {precision!r}.')
    a, b = trial.rng.normal(size=(70, K)), trial.rng.normal(size=(K, 100))
    try:
        outcome, error = run_at(precision, a, b)
    except km.L1BudgetError:
        cause = "Choose a smaller format for the inputs. A wide accumulator does not need float32."
        raise Failure(f"Strips of {precision.inputs} tiles do not fit in L1.", cause) from None
    trial.show(lambda: km.views.histogram({trial.case: outcome.values - a @ b}, x="error"))
    with explained(trial, lambda _: largest_loss(a, b, precision, error)):
        trial.budget(error, "% error", limit=percent)
    spare = partial(spare_accuracy, precision, a, b, percent)
    with explained(trial, lambda _: spare(["fidelity", "inputs", "out"])):
        trial.budget(outcome.cycles, slack=0.05)
    with explained(trial, lambda _: spare(["inputs", "out"])):
        trial.budget(outcome.trace.dram_bytes, "bytes", slack=0.3)


PERCENT = 1.5
ANOTHER = (range(2, 15), range(1, 12), range(7, 30))
TOO_LARGE = (
    "Either a block is larger than the pages reserved for it, or an address steps too far. Is the "
    "number of blocks for each core rounded up?"
)
PROBLEMS = {"tall": (80, 6, 4), "wide": (4, 6, 72), "deep": (6, 48, 6), "square": (16, 16, 16)}


@exercise(
    "build-planned",
    {
        "one tile": {"tiles": (1, 1, 1)},
        "both panels": {"tiles": (21, 3, 25)},
        "a part of the second panel": {"tiles": (2, 1, 9)},
        "another shape": {"tiles": ANOTHER},
        "a very tall output": {"tiles": (801, 2, 1)},
        "a very wide output": {"tiles": (2, 1, 385)},
        # No usual block divides these among the cores, and the slices are full.
        "rows that do not share out evenly": {"tiles": (89, 16, 1)},
        "columns that do not share out evenly": {"tiles": (1, 8, 107)},
        "bell-curve numbers": {"tiles": (3, 4, 5), "rough": True},
        "bell-curve numbers and a long K": {"tiles": (2, 256, 2), "rough": True},
        RUNNING_PROBLEM: {"tiles": ()},
    },
)
def build_planned(trial, matmul, tiles, rough=False):
    if rough:
        judge_roughly(trial, matmul, tiles, PERCENT)
        return
    try:
        built = judge_step(trial, matmul, tiles)
    except km.KernelFault as fault:
        if fault.rule != "not-reserved" or trial.case == "one tile" or fault.trace.oddities:
            raise
        raise Failure.of(fault, TOO_LARGE) from None
    if trial.case == "both panels":
        expect_both_panels(built)
    if trial.case == RUNNING_PROBLEM:
        trial.report(built.run.cycles)


def medal(id, slack, deep_slack):
    """The deep problem gains most from a plan, so a design without one needs more room there."""
    cases = {
        name: {"tiles": tiles, "slack": deep_slack if name == "deep" else slack}
        for name, tiles in PROBLEMS.items()
    }

    @exercise(id, {"a small shape": {"tiles": (range(1, 5),) * 3, "slack": None}, **cases})
    def judge(trial, matmul, tiles, slack):
        built = judge_roughly(trial, matmul, tiles, PERCENT)
        if slack:
            built.within(trial, slack)

    return judge


bronze = medal("build-bronze", slack=1.5, deep_slack=4.5)
silver = medal("build-silver", slack=0.45, deep_slack=0.9)
gold = medal("build-gold", slack=0.1, deep_slack=0.1)
