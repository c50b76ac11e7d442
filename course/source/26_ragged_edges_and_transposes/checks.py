import math
from functools import partial

import numpy as np

from autograder import exercise
from course.given import ragged
from course.kit import expect_own, expect_value
from course.kit.compare import expect_choices
from course.kit.judges.builds import RUNNING_PROBLEM, judge_matmul, judge_running_problem
from course.kit.judges.matmul import as_tiles, judge_product, random_shape, summed

ACCUMULATE = {
    *("tile_regs_acquire", "tile_regs_commit", "tile_regs_wait", "tile_regs_release"),
    *("cb_wait_front", "cb_pop_front", "cb_reserve_back", "cb_push_back"),
    *("matmul_tiles", "pack_tile"),
}
"""The calls that `naive.accumulate` makes for an answer."""


@exercise(
    "ragged-waste",
    {"ragged all round": {"whole": 0}, "one size fits": {"whole": 1}, "all fit": {"whole": 3}},
)
def waste(trial, wasted, whole):
    for side in (16, 32, 48, 1000):
        counts = trial.rng.choice(np.arange(2, 9), 3, replace=False)
        gaps = trial.rng.integers(1, side, 3)
        gaps[:whole] = 0
        M, K, N = (counts * side - gaps).tolist()
        made, useful = int(np.prod(counts * side)), M * K * N
        suspects = {
            "That is all the multiply-adds, the useful ones included.": made,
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
    outcome = judge_product(trial, lambda a, b: run(a, b.T), shape, suspects, advice)
    expect_own(outcome.trace, ["compute"], allowed=ACCUMULATE)


def cheaper(p, q, r, s):
    return "left" if p * r * (q + s) < q * s * (p + r) else "right"


@exercise(
    "ragged-brackets",
    {
        "large matrices": {"largest": 900, "upset": False},
        "thin ones": {"largest": 150, "upset": True},
    },
)
def brackets(trial, cheaper_first, largest, upset):
    """With `upset`, only sizes for which the padding changes the winner are asked."""
    asked = []
    while len(asked) < 30:
        sizes = trial.rng.integers(1, largest, 4).tolist()
        expected = cheaper(*(math.ceil(size / 32) for size in sizes))
        if (expected != cheaper(*sizes)) == upset:
            # The same sizes from the other end exchange the two ways, and leave a tie a tie.
            is_tie = expected == cheaper(*(math.ceil(size / 32) for size in sizes[::-1]))
            suspects = {
                "That is the cheaper way without padding. Count in tiles.": cheaper(*sizes),
                'The two ways cost the same, and a tie gives "right".': (
                    "left" if is_tie else expected
                ),
            }
            asked.append((cheaper_first(*sizes), expected, f"cheaper_first{(*sizes,)}", suspects))
    expect_choices(asked)
