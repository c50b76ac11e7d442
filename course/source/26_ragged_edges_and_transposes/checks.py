import math
from functools import partial

import numpy as np

from autograder import Failure, exercise
from course.given import matmul, naive, ragged
from course.kit import expect_tiles, expect_value
from course.kit.judges.matmul import as_tiles, judge_product, operands, summed


@exercise(
    "ragged-waste",
    {"ragged all round": {"whole": 0}, "one size fits": {"whole": 1}, "all fit": {"whole": 3}},
)
def waste(trial, wasted, whole):
    for side in (16, 32, 48):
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
    "ragged-any-shape",
    {
        "70 x 100 x 33": {"shape": (70, 100, 33)},
        "64 x 5 x 97": {"shape": (64, 5, 97)},
        "1 x 96 x 50": {"shape": (1, 96, 50)},
    },
)
def any_shape(trial, host, shape):
    a, b = operands(trial.rng, shape)
    launched = []

    def launch(left, right, *counts):
        needed = matmul.tile_counts(left, right)
        for name, size, given, fit in zip("MKN", shape, counts, needed, strict=True):
            if given != fit:
                raise Failure(
                    f"{name} is {size}, and launch was told that {name}t is {given}.",
                    cause="Round up: a part-filled tile holds real numbers too."
                    if given < fit
                    else "That is more tiles than the tensor has.",
                )
        launched.append(naive.run(left, right).tensors["out"].read())
        return launched[-1]

    got = host(launch, a, b)
    if not launched:
        raise Failure("launch was never called.", cause="The card must do the multiplying.")
    expect_value(
        np.shape(got),
        (shape[0], shape[2]),
        "The result's shape",
        {
            "The padding is still on it. Slice it off.": launched[-1].shape,
        },
    )
    expect_tiles(got, a @ b)


@exercise(
    "ragged-transposed",
    {
        "70 x 100 x 33": {"shape": (70, 100, 33), "commands": 1},
        "40 x 70 x 130, two commands": {"shape": (40, 70, 130), "commands": 2},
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
    judge_product(trial, lambda a, b: run(a, b.T), shape, suspects, advice)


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
    asked = 0
    while asked < 30:
        sizes = trial.rng.integers(1, largest, 4).tolist()
        expected = cheaper(*(math.ceil(size / 32) for size in sizes))
        if (expected != cheaper(*sizes)) == upset:
            asked += 1
            suspects = {"That is the cheaper way without padding. Count in tiles.": cheaper(*sizes)}
            expect_value(cheaper_first(*sizes), expected, f"cheaper_first{tuple(sizes)}", suspects)
