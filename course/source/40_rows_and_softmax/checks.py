import numpy as np

from autograder import Failure, exercise
from course.given import rows
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers

WIDTHS = {"rows of one tile": {"Wt": 1}, "rows of three tiles": {"Wt": 3}, "another width": {}}


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(axis=1, keepdims=True)


def expect_reduced(outcome, *steps):
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "reduce", *steps)


@exercise(
    "softmax-padding",
    {"ten scores": {"count": 10}, "past one tile": {"count": None}, "no padding": {"count": 64}},
)
def padding(trial, answer, count):
    count = count or int(trial.rng.integers(33, 53))
    scores = trial.rng.integers(-3, 2, count).tolist()
    real, places = np.exp(scores).sum(), -count % 32
    shares = {
        "A zero does not vanish: its power is 1.": 1,
        "That is the padding's share, not the real scores'.": places / (real + places),
        "A row is padded to the next multiple of 32.": real / (real + 32 - count),
        "Rows differ in length, and so does their padding.": real / (real + 22),
        "A row that fills its tiles has no padding.": real / (real + 32),
    }
    got = answer(scores)
    expect_value(
        got if got is None else round(float(got), 4),
        round(real / (real + places), 4),
        f"To four places, share_left of {count} scores whose powers total {real:.4f}",
        {cause: round(share, 4) for cause, share in shares.items()},
    )


@exercise("softmax-repair-centring", WIDTHS)
def centring(trial, step, Wt=None):
    Wt = Wt or int(trial.rng.choice([2, 4, 5]))
    x = whole_numbers(trial.rng, (96, 32 * Wt), 2) + whole_numbers(trial.rng, (96, 1), 3)
    means = x.mean(axis=1, keepdims=True)
    first_columns = np.zeros_like(x)
    first_columns[:, ::32] = np.repeat(means[::32], 32, axis=0)
    suspects = {
        "Row 0 of the means' tile was repeated downwards, but the means lie in its column 0.": (
            x - first_columns
        ),
        "The sum was divided by 32, but a row has 32 numbers in each of its tiles.": x - Wt * means,
        "The mean is 32 times too large. Wt counts tiles, so a row has 32 * Wt numbers.": (
            x - 32 * means
        ),
    }
    outcome = rows.run(step, x, commands=2)
    expect_tiles(outcome.values, x - means, suspects, tolerance=0.15)
    expect_reduced(outcome)


@exercise("softmax-row-smallest", WIDTHS)
def row_smallest(trial, step, Wt=None):
    Wt = Wt or int(trial.rng.choice([2, 4, 5]))
    x = whole_numbers(trial.rng, (96, 32 * Wt), 60) + whole_numbers(trial.rng, (96, 1), 150)
    smallest = x.min(axis=1, keepdims=True)
    suspects = {
        "The sign is wrong: negate the result again.": -smallest,
        "That is the largest of the row.": x.max(axis=1, keepdims=True),
        "That is minus the largest. The signs must change before the reduction too.": (
            -x.max(axis=1, keepdims=True)
        ),
        "Only the row's first tile was looked at.": x[:, :32].min(axis=1, keepdims=True),
        "Only the row's last tile was looked at.": x[:, -32:].min(axis=1, keepdims=True),
    }
    outcome = rows.run(step, x, out_tiles=1, commands=2)
    expect_tiles(outcome.values, smallest, suspects)
    expect_reduced(outcome)


@exercise(
    "softmax-large-inputs",
    {
        "small scores": {"Wt": None, "apart": 0, "peak": 0},
        "rows far apart": {"Wt": 1, "apart": 240, "peak": 0},
        "two scores far above their row": {"Wt": 3, "apart": 100, "peak": 140},
    },
)
def large_inputs(trial, step, Wt, apart, peak):
    Wt = Wt or int(trial.rng.integers(2, 5))
    x = whole_numbers(trial.rng, (64, 32 * Wt), 3) + whole_numbers(trial.rng, (64, 1), apart)
    places = trial.rng.integers(32 * Wt - 1, size=(64, 1)) + np.arange(2)
    x[np.arange(64)[:, None], places] += peak
    outcome = rows.run(step, x, commands=2)
    totals = outcome.values.sum(axis=1, dtype=np.float64)
    if apart and (lost := np.flatnonzero(~(abs(totals - 1) < 0.1))).size:
        row = lost[0]
        raise Failure(
            f"Row {row} has scores from {x[row].min():g} to {x[row].max():g}, and its "
            f"probabilities add up to {totals[row]:.3g}.",
            cause="Its powers overflowed or vanished. Before exp, subtract the largest score of "
            "that same row, looking in all of its tiles.",
        )
    expected = softmax(x)
    powers = expected / expected.max(axis=1, keepdims=True)
    suspects = {
        "The powers were never divided by their total.": powers,
        "The powers were multiplied by their total. Take 1 / total first.": (
            powers * powers.sum(axis=1, keepdims=True)
        ),
    }
    try:
        expect_tiles(outcome.values, expected, tolerance=np.maximum(0.04 * expected, 1e-5))
    except Failure as failure:
        alike = (why for why, made in suspects.items() if np.allclose(outcome.values, made, 0.04))
        failure.cause = next(alike, failure.cause)
        raise
    expect_reduced(outcome, "vector")
