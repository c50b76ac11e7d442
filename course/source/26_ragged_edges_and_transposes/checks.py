import math
from functools import partial

import numpy as np

from autograder import exercise
from course.given import ragged
from course.kit import expect_own, expect_value
from course.kit.compare import expect_choices
from course.kit.judges import fetching
from course.kit.judges.builds import RUNNING_PROBLEM, judge_matmul, judge_running_problem
from course.kit.judges.causes import followed_up
from course.kit.judges.fetching import ALONG_A, Walk, slip_in_reader
from course.kit.judges.matmul import as_tiles, judge_product, random_shape, summed
from course.kit.judges.probes import Probes

ACCUMULATE = {
    *("tile_regs_acquire", "tile_regs_commit", "tile_regs_wait", "tile_regs_release"),
    *("cb_wait_front", "cb_pop_front", "cb_reserve_back", "cb_push_back"),
    *("matmul_tiles", "pack_tile"),
}
"""The calls that `naive.accumulate` makes for an answer."""
WASTE_RULES = {
    "Each size is exactly one tile, so it stays 10. The card makes 10 * 10 * 10 multiply-adds, and "
    "M * K * N = 1,000 are useful. The waste is the difference.": (10, 10, 10, 10),
    "The sizes are 2, 3 and 4 whole tiles, so they stay 20, 30 and 40. The card makes their "
    "product, 24,000 multiply-adds, and all M * K * N are useful.": (20, 30, 40, 10),
    "M is padded up from 7 to one tile, which is 10. The card makes 10 * 10 * 10 multiply-adds. "
    "Take away the 7 * 10 * 10 useful ones, and return that count.": (7, 10, 10, 10),
    "K is padded too, from 7 to 10: 1,000 multiply-adds, less 700 useful ones.": (10, 7, 10, 10),
    "N is padded too, from 7 to 10: 1,000 multiply-adds, less 700 useful ones.": (10, 10, 7, 10),
    "Each size is padded up to the next multiple of `side`: 23 becomes 30. That makes "
    "30 * 10 * 10 multiply-adds, less 23 * 10 * 10 useful ones.": (23, 10, 10, 10),
    "With several padded sizes, count each multiply-add once: all that the card makes, "
    "10 * 10 * 10, less the 7 * 8 * 9 useful ones.": (7, 8, 9, 10),
}


def waste(M, K, N, side):
    return math.prod(size + -size % side for size in (M, K, N)) - M * K * N


@exercise(
    "ragged-waste",
    {"ragged all round": {"whole": 0}, "one size fits": {"whole": 1}, "all fit": {"whole": 3}},
)
@Probes.of("wasted", waste, WASTE_RULES)
def predict_waste(trial, wasted, whole):
    for side in (16, 32, 48, 1000):
        counts = trial.rng.choice(np.arange(2, 9), 3, replace=False)
        gaps = trial.rng.integers(1, side, 3)
        gaps[:whole] = 0
        M, K, N = (counts * side - gaps).tolist()
        made, useful = int(np.prod(counts * side)), M * K * N
        suspects = {
            "That is all the multiply-adds, the useful ones included.": made,
            "That is the useful ones. The waste is all the multiply-adds, less these.": useful,
            "A multiply-add is wasted if any one of its three sizes is in the padding, not only "
            "if all are. Count all that the card makes, and take away the useful ones.": (
                int(np.prod(gaps))
            ),
            "That takes multiply-adds from a count of tiles. A padded size is its count of tiles "
            "times `side`.": int(np.prod(counts)) - useful,
            "A part-filled tile is multiplied whole, so round each size up, not down.": (
                math.prod(size // side * side for size in (M, K, N)) - useful
            ),
            "This card's tiles have a side of `side`, which is not always 32.": waste(M, K, N, 32),
            "Count multiply-adds, not FLOPs: there is no factor of 2.": 2 * (made - useful),
            "K is padded too.": made // int(counts[1] * side) * K - useful,
            "A size that is a multiple of `side` needs no padding.": (
                math.prod((size // side + 1) * side for size in (M, K, N)) - useful
            ),
        }
        expect_value(wasted(M, K, N, side), made - useful, f"wasted{M, K, N, side}", suspects)


@exercise(
    "build-any-shape",
    {
        "70 x 100 x 33": {"shape": (70, 100, 33)},
        "64 x 5 x 97": {"shape": (64, 5, 97)},
        "1 x 1 x 1": {"shape": (1, 1, 1)},
        "another shape": {"shape": None},
        RUNNING_PROBLEM: {"shape": None},
    },
)
def any_shape(trial, matmul, shape):
    if trial.case == RUNNING_PROBLEM:
        trial.report(judge_running_problem(trial, matmul).run.cycles)
    else:
        judge_matmul(trial, matmul, shape or random_shape(trial.rng, 1, 5)[0])


ALONG_STORED_B = Walk(
    (0, fetching.Kt, 1),
    "B is stored N x K, so the K steps go along its row n. A and the stored B are both Kt tiles "
    "wide.",
)


def slip_in_rounds(trace):
    """For a run whose reader is right."""
    Mt, Kt, Nt = trace.commands[0].args[:3]
    calls = [it.call for it in trace.spans if (it.actor, it.state) == ("compute", "work")]
    if "pack_tile" not in calls:
        return ""
    if (steps := calls[: calls.index("pack_tile")].count("matmul_tiles")) != Kt:
        return f"A round takes Kt steps, which is {Kt} here. Your first round took {steps}."
    stuck = {it.call for it in trace.spans if (it.actor, it.state) == ("compute", "stuck")}
    rounds, needed = calls.count("tile_regs_acquire"), Mt * Nt
    is_done = not any(call.startswith(("cb_", "tile_regs")) for call in stuck)
    is_hung = any(it.state == "stuck" and it.call.startswith("cb_") for it in trace.spans)
    if is_hung and not trace.events and (rounds > needed or (is_done and rounds < needed)):
        return (
            f"Compute makes one round for each output tile: Mt * Nt, which is {needed} here. Its "
            f"loop has too {'many' if rounds > needed else 'few'} turns."
        )
    return ""


@exercise(
    "ragged-transposed",
    {
        "70 x 100 x 33": {"shape": (70, 100, 33), "commands": 1},
        "40 x 70 x 130, two commands": {"shape": (40, 70, 130), "commands": 2},
        "another shape": {"shape": None, "commands": 1},
    },
)
def transposed(trial, reader, compute, shape, commands):
    advice = "A and the stored B are both Kt tiles wide."

    def suspects(a, b):
        lefts, stored = as_tiles(a), as_tiles(b.T)
        unmoved = stored.reshape(as_tiles(b).shape)
        Nt, Kt = stored.shape[:2]
        k, n = np.indices((Kt, Nt))
        misread = stored.reshape(-1, 32, 32).take(n * Nt + k, axis=0, mode="wrap")
        return {
            f"B was read with a stride of Nt. {advice}": summed(lefts, misread.swapaxes(2, 3)),
            "B's tiles were turned but not moved: the reader still takes it for K x N.": summed(
                lefts, unmoved.swapaxes(2, 3)
            ),
            "B was neither moved nor turned: this is lesson 25's matmul.": summed(lefts, unmoved),
        }

    run = partial(ragged.run, reader=reader, compute=compute, commands=commands)
    shape = shape or random_shape(trial.rng, 2, 5)[0]

    def examine(trace):
        return slip_in_reader(reader, ALONG_A, ALONG_STORED_B) or slip_in_rounds(trace)

    outcome = judge_product(trial, lambda a, b: run(a, b.T), shape, suspects, advice, examine)
    expect_own(outcome.trace, ["compute"], allowed=ACCUMULATE)


def way(left, right):
    return "left" if left < right else "right"


def cheaper(p, q, r, s):
    return way(p * r * (q + s), q * s * (p + r))


def wrong_ways(sizes):
    p, q, r, s = tiles = [math.ceil(size / 32) for size in sizes]
    left, right = p * r * (q + s), q * s * (p + r)
    two = (
        "Your answers depend only on the {} matmul of each way, but each way has two. A @ B is "
        "P x R, and is then multiplied by C. B @ C is Q x S, and A is then multiplied by it."
    )
    return {
        "That is the cheaper way without padding. Count in tiles.": cheaper(*sizes),
        'The two ways cost the same, and a tie gives "right".': way(left - 1, right),
        "That is the way that costs more. The comparison is the wrong way round.": (
            way(right, left) if left != right else cheaper(*tiles)
        ),
        "A part-filled tile counts as a whole one, so round each size up, not down.": cheaper(
            *(size // 32 for size in sizes)
        ),
        "Your sizes are rounded to the nearest tile. A part-filled tile counts as a whole one, so "
        "round each size up.": cheaper(*(max(1, round(size / 32)) for size in sizes)),
        "A multiple of 32 needs no extra tile.": cheaper(*(size // 32 + 1 for size in sizes)),
        two.format("first"): way(p * q * r, q * r * s),
        two.format("second"): way(p * r * s, p * q * s),
        "That compares the sizes of the results. Count tile products: Mt * Kt * Nt for each "
        "matmul.": way(p * r, q * s),
    }


def both_costs(sizes):
    p, q, r, s = (math.ceil(size / 32) for size in sizes)
    return (
        f"Each way is two matmuls of Mt * Kt * Nt products. Each size is rounded up to whole "
        f"tiles, so P, Q, R and S are {p}, {q}, {r} and {s}. "
        f"A @ B takes {p * q * r:,} and is P x R, so its product with C takes "
        f"{p * r * s:,}. B @ C takes {q * r * s:,} and is Q x S, so A's product with it takes "
        f"{p * q * s:,}. Compare your sizes in tiles, and then your four terms, with these."
    )


@exercise(
    "ragged-brackets",
    {
        "large matrices": {"largest": 900, "upset": False},
        "thin ones": {"largest": 150, "upset": True},
    },
)
def brackets(trial, cheaper_first, largest, upset):
    """With `upset`, only sizes for which the padding changes the winner are asked."""
    asked, missed = [], []
    while len(asked) < 30:
        sizes = trial.rng.integers(1, largest, 4).tolist()
        expected = cheaper(*(math.ceil(size / 32) for size in sizes))
        if (expected != cheaper(*sizes)) == upset:
            got = cheaper_first(*sizes)
            asked.append((got, expected, f"cheaper_first{(*sizes,)}", wrong_ways(sizes)))
            missed += [sizes] * (got in ("left", "right") and got != expected)
    with followed_up(
        trial, lambda: both_costs(missed[0]) if missed else 'Return "left" or "right".'
    ):
        expect_choices(asked)
