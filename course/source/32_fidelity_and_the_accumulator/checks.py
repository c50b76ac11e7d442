from functools import cache

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, naive
from course.given.matmul import Precision
from course.kit import expect_value
from course.kit.judges.blocked import judge_block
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


@exercise(
    "precision-passes",
    {"short left numbers": {"lefts": (1, 7)}, "long left numbers": {"lefts": (8, 11)}},
)
def passes(trial, enough, lefts):
    drawn = trial.rng.integers((lefts[0], 1), (lefts[1] + 1, 11), (4, 2)).tolist()
    for left, right in [*drawn, *((left, right) for left in lefts for right in (5, 6))]:
        suspects = {
            "The first pass takes 7 bits of the left number and 5 of the right.": first_exact(
                right, min(left, 10)
            ),
        }
        if left > 7:
            suspects = {
                "The left number's low bits wait until the third pass.": "HiFi2",
                "The fourth pass is needed only if both numbers have low bits.": "HiFi4",
                **suspects,
            }
        question = f"enough({left}, {right})"
        expect_value(enough(left, right), first_exact(left, right), question, suspects)


@exercise(
    "precision-four-registers",
    {
        "a block of 2 x 7": {"shape": (60, 90, 200), "block": (2, 7)},
        "a block of 3 x 8, and one of 3 x 3": {"shape": (70, 40, 330), "block": (3, 8)},
    },
)
def four_registers(trial, answer, shape, block):
    trace = judge_block(trial, answer, shape, block, Precision(wide=True)).trace
    Mt, Nt = -(-shape[0] // 32), -(-shape[2] // 32)
    rounds, advice = trace.calls("tile_regs_acquire"), "A round has room for four tiles."
    trial.budget(rounds, "rounds", limit=Mt * -(-Nt // 4), advice=advice)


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
    outcome = blocked.run(a, b, block=(3, 4), copies=1, precision=precision)
    errors = outcome.values - a @ b
    trial.show(lambda: km.views.histogram({trial.case: errors}, x="error"))
    error = round(100 * float(np.linalg.norm(errors) / np.linalg.norm(a @ b)), 2)
    advice = "Which is the largest source: the format, the passes or the accumulator?"
    trial.budget(error, "% error", limit=percent, advice=advice)
    trial.budget(outcome.cycles, slack=0.05, advice="Fewer passes would be accurate enough.")
    advice = "A smaller format would be accurate enough."
    trial.budget(outcome.trace.dram_bytes, "bytes", slack=0.3, advice=advice)
