import numpy as np

from autograder import Failure, exercise
from course.given import rows
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers
from course.kit.judges.causes import explained, followed_up
from course.kit.judges.strips import (
    REDUCE,
    pool_of,
    reductions_in,
    slip_along_rows,
    tiles_made,
    unbalanced_step,
)
from course.kit.provenance import own_lines

WIDTHS = {"rows of one tile": {"Wt": 1}, "rows of three tiles": {"Wt": 3}, "another width": {}}
EVERY_TILE = "Take each tile by its own index, and reduce them all into one register, in one round."
OVERFLOW = (
    "Its powers overflowed or vanished. Before exp, subtract the largest score of that same row, "
    "looking in all of its tiles."
)


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(axis=1, keepdims=True)


def expect_reduced(outcome, *steps):
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "reduce", *steps)


def run_step(trial, step, x, out_tiles=None):
    sent = out_tiles or x.shape[1] // 32
    with explained(trial, lambda error: unbalanced_step(error, sent, (rows.X, rows.ONES))):
        return rows.run(step, x, out_tiles, commands=2)


def followed(slip_in, outcome, *inputs):
    """What `slip_in` finds in the recipe of the first tile."""
    return "".join(slip_in(outcome, tile, *inputs) for tile in tiles_made(outcome)[:1])


def wrong_pool(result, pool, rule):
    for reduction in reductions_in(result):
        if (used := pool_of(reduction)) not in ("", pool):
            return f"This reduction's pool is {used}. {rule}{own_lines(reduction.site)}"
    return ""


def share(scores):
    real = np.exp(scores).sum()
    return real / (real + -len(scores) % 32)


def broken_padding_rule(answer):
    for value, count, rule in (
        (0, 32, "32 scores fill a tile, so there are 0 zeros of padding. Each score has the power "
         "exp(0), which is 1. The share is the real scores' total, 32, over the total of all the "
         "powers, 32 + 0."),
        (0, 16, "The tile has 16 places left. Each of those zeros of padding has the power exp(0), "
         "which is 1. The real scores' total, 16, is divided by the total of all, 16 + 16."),
        (0, 10, "The padding is the places that are left in the tile: 32 - 10, not 10. The "
         "share is 10 / (10 + 22)."),
        (0, 40, "A row is padded to the next multiple of 32, so 40 scores get 24 zeros. The "
         "share is 40 / (40 + 24)."),
        (1, 16, "Each real score counts with its power, exp(score), and each zero of padding with "
         "1: 43.49 / (43.49 + 16). If you subtract the largest score, subtract it from the zeros "
         "too."),
    ):  # fmt: skip
        got, expected = float(answer([value] * count)), share([value] * count)
        if not np.isclose(got, expected, atol=1e-4):
            return (
                f"A simpler question shows why. For {count} scores that are all {value}, it gives "
                f"{got:.4g}, and should give {expected:.4g}. {rule}"
            )
    return (
        "It is right on simple rows of equal scores. Take exp of each score, negative ones too, "
        "and then add up. Divide by that total plus 1 for each zero of padding."
    )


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
        "The padding is the places that are left in the last tile, not those that are used.": (
            real / (real + count % 32)
        ),
        "A row that fills its tiles has no padding.": real / (real + 32),
    }
    got = answer(scores)
    with followed_up(trial, lambda: broken_padding_rule(answer)):
        expect_value(
            got if got is None else round(float(got), 4),
            round(share(scores), 4),
            f"To four places, share_left of {count} scores whose powers total {real:.4f}",
            {cause: round(value, 4) for cause, value in shares.items()},
        )


def slip_in_centring(outcome, tile, x):
    rule = "A mean starts from the row's sum."
    if slip := slip_along_rows(outcome) or wrong_pool(tile, "SUM", rule):
        return slip
    sums, taken = x.sum(axis=1, keepdims=True), x - outcome.values
    factor = (taken * sums).mean() / (sums * sums).mean()
    if not np.allclose(taken, factor * sums, 0.03, 0.15):
        return ""
    if factor < 0:
        return "The row's sum, scaled, was added to each number. The mean must be subtracted."
    return (
        f"Your step subtracts {factor:.3g} times the row's sum. A mean is the sum divided by the "
        f"count of numbers in the row: 32 in each of its Wt tiles, so {x.shape[1]} here."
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
    outcome = run_step(trial, step, x)
    with followed_up(trial, lambda: followed(slip_in_centring, outcome, x)):
        expect_tiles(outcome.values, x - means, suspects, tolerance=0.15)
    expect_reduced(outcome)


def slip_in_smallest(outcome, tile):
    rule = "The smallest number of a row is minus the largest of its negated numbers."
    if slip := slip_along_rows(outcome) or wrong_pool(tile, "MAX", rule):
        return slip
    if not reductions_in(tile):
        return "The tile that was sent is not the result of reduce_tile. Pack that call's register."
    if reductions_in(tile)[0].inputs[0].call == "read":
        return f"The reduction was given the numbers with their signs unchanged. {rule}"
    return ""


@exercise("softmax-row-smallest", WIDTHS)
def row_smallest(trial, step, Wt=None):
    Wt = Wt or int(trial.rng.choice([2, 4, 5]))
    x = whole_numbers(trial.rng, (96, 32 * Wt), 60) + whole_numbers(trial.rng, (96, 1), 150)
    smallest = x.min(axis=1, keepdims=True)
    suspects = {
        "The sign is wrong: negate the result again.": -smallest,
        "That is the largest of the row.": x.max(axis=1, keepdims=True),
        "That is minus the largest. The signs must change before the reduction too, and X itself "
        "never changes. So reduce_tile must read a buffer to which negated tiles were sent.": (
            -x.max(axis=1, keepdims=True)
        ),
        f"Only the row's first tile was looked at. {EVERY_TILE}": x[:, :32].min(
            axis=1, keepdims=True
        ),
        f"Only the row's last tile was looked at. {EVERY_TILE}": x[:, -32:].min(
            axis=1, keepdims=True
        ),
    }
    outcome = run_step(trial, step, x, out_tiles=1)
    with followed_up(trial, lambda: followed(slip_in_smallest, outcome)):
        expect_tiles(outcome.values, smallest, suspects)
    expect_reduced(outcome)


def slip_in_softmax(outcome, tile):
    """The steps of the usual design, from the first to the last."""
    if slip := slip_along_rows(outcome):
        return slip
    powers = [it for it in tile.parts(until=REDUCE) if it.call == "exp_tile"]
    if not powers:
        return (
            "The numbers that you send did not come through exp_tile. Each probability is a power "
            "over the total of the powers, so the last step takes the powers, and not the scores."
        )
    if len(powers) > 1:
        return f"exp was applied twice to the same numbers.{own_lines(*(it.site for it in powers))}"
    shifted, rule = powers[0].inputs[0], "Before exp, subtract the row's largest score."
    if slip := wrong_pool(shifted, "MAX", rule):
        return slip
    is_other = shifted.call.startswith(("add_tiles_bcast", "mul_tiles_bcast"))
    if is_other and shifted.inputs[1].call == REDUCE:
        return f"This call does not subtract. {rule}{own_lines(shifted.site)}"
    if "bcast" not in tile.call:
        return "The powers were never divided by their total." if tile is powers[0] else ""
    total = tile.inputs[1]
    if not tile.call.startswith("mul"):
        return f"To divide the powers by their total, multiply by 1 / total.{own_lines(tile.site)}"
    for reduction in reductions_in(total):
        if reduction in shifted.parts():
            return (
                "The powers were multiplied by the column that was subtracted before exp. They "
                "need a second reduction, for their total. A call reads the page at the front of "
                "COLUMN, so pop the maxima before you send the totals there."
            )
        if reduction.inputs[0].call != "exp_tile":
            return f"The total must be of the powers, and not of these.{own_lines(reduction.site)}"
    if slip := wrong_pool(total, "SUM", "The powers are divided by their sum."):
        return slip
    if total.call == REDUCE:
        return "The powers were multiplied by their total. Take 1 / total first."
    return ""


def lost_powers(outcome, tile):
    powers = [it for it in tile.parts(until=REDUCE) if it.call == "exp_tile"]
    if powers[0].inputs[0].call != "read" or not outcome.trace.calls("sub_tiles_bcast_cols"):
        return ""
    return (
        "Your step subtracts, but exp_tile was given the scores as they are in X. It must get the "
        "register that holds the difference, and copy_tile replaces what its register holds."
        f"{own_lines(powers[0].site)}"
    )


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
    outcome = run_step(trial, step, x)
    totals = outcome.values.sum(axis=1, dtype=np.float64)
    if apart and (lost := np.flatnonzero(~(abs(totals - 1) < 0.1))).size:
        row = lost[0]
        raise Failure(
            f"Row {row} has scores from {x[row].min():g} to {x[row].max():g}, and its "
            f"probabilities add up to {totals[row]:.3g}.",
            cause=followed(slip_in_softmax, outcome) or followed(lost_powers, outcome) or OVERFLOW,
        )
    expected = softmax(x)
    with followed_up(trial, lambda: followed(slip_in_softmax, outcome)):
        expect_tiles(outcome.values, expected, tolerance=np.maximum(0.04 * expected, 1e-5))
    expect_reduced(outcome, "vector")
