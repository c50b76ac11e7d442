from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import exercise
from course.given import matmul, naive
from course.given.host import run_on_tiles
from course.given.matmul import LEFT, OUT, RIGHT
from course.kit import expect_value, whole_numbers
from course.kit.judges.builds import RUNNING_PROBLEM, judge_matmul, judge_running_problem
from course.kit.judges.causes import followed_up
from course.kit.judges.fetching import ALONG_A, DOWN_B, Walk, slip_in_reader
from course.kit.judges.matmul import as_tiles, judge_product, random_shape, summed


def pairs(m, n, Kt, Nt):
    return [(m * Kt + k, k * Nt + n) for k in range(Kt)]


def wrong_pages(got, expected, m, n):
    if not isinstance(got, list) or any(np.shape(pair) != (2,) for pair in got):
        return "Return a list, with one pair of pages for each K step."
    if any(page % 1 for pair in got for page in pair):
        return (
            "Some of your pages are fractions. `/` keeps the fraction, and `//` gives a whole "
            f"number. This page is in row m = {m} and column n = {n}."
        )
    if len(got) != len(expected):
        return "There is one pair for each K step, so there are Kt pairs."
    for side, (name, walk) in enumerate((("A", ALONG_A), ("B", DOWN_B))):
        pages, right = ([pair[side] for pair in it] for it in (got, expected))
        if pages == right:
            continue
        if (step := pages[1] - pages[0]) != right[1] - right[0]:
            return f"Your pages of {name} move by {step:.12g} at each K step. {walk.rule}"
        return (
            f"Your pages of {name} start in the wrong place. The output is Nt tiles wide, so this "
            f"page is in row m = {m} and column n = {n}. {walk.rule} So they start at page "
            f"{('m * Kt', 'n')[side]}, which is {right[0]}."
        )
    return ""


@exercise(
    "whole-predict-pages",
    {
        "a wide output": {"order": 1, "scale": 1},
        "a tall output": {"order": -1, "scale": 1},
        "a very large output": {"order": 1, "scale": 9001},
    },
)
def predict_pages(trial, pairs_for, order, scale):
    for _ in range(4):
        sizes = np.sort(trial.rng.choice(np.arange(3, 12), 3, replace=False))
        Mt, Kt, Nt = (sizes[::order] * (scale, 1, scale)).tolist()
        m, n = int(trial.rng.integers(1, Mt)), int(trial.rng.integers(1, Nt))
        page, steps = m * Nt + n, range(Kt)
        got, question = pairs_for(page, Mt, Kt, Nt), f"pairs_for({page}, {Mt}, {Kt}, {Nt})"
        expected = pairs(m, n, Kt, Nt)

        suspects = {
            "B's stride is its own width, Nt.": [(m * Kt + k, k * Kt + n) for k in steps],
            "A's stride is its own width, Kt.": [(m * Nt + k, k * Nt + n) for k in steps],
            "The output is Nt tiles wide, so Nt turns its page into a row and a column.": pairs(
                *divmod(page, Mt), Kt, Nt
            ),
            "The row and the column are exchanged. divmod gives the row first.": pairs(
                n, m, Kt, Nt
            ),
            "Each pair is the wrong way round. A's page comes first.": [
                pair[::-1] for pair in expected
            ],
        }
        with followed_up(trial, partial(wrong_pages, got, expected, m, n)):
            expect_value(got, expected, question, suspects)


@exercise(
    "build-first",
    {
        "one tile": {"tiles": (1, 1, 1)},
        "3 x 4 x 5 tiles": {"tiles": (3, 4, 5)},
        "another shape": {"tiles": None},
        RUNNING_PROBLEM: {"tiles": None},
    },
)
def build_first(trial, matmul, tiles):
    if trial.case == RUNNING_PROBLEM:
        trial.report(judge_running_problem(trial, matmul).run.cycles)
    else:
        judge_matmul(trial, matmul, [32 * n for n in tiles or random_shape(trial.rng, 2, 6)[1]])


def slip_in_window(reader, first=4, wide=11):
    whole = ALONG_A._replace(rule=f"A is a whole tensor, and not a window. {ALONG_A.rule}")
    rule = (
        "`first` counts columns, so the window's column n is the tensor's column first + n. The K "
        "steps go down that column, and a row of the tensor is `wide` tiles."
    )
    window = Walk((0, 1, wide), rule, start=first)
    return slip_in_reader(reader, whole, window, {"first": first, "wide": wide})


@exercise(
    "whole-repair-stride",
    {
        "a window at the left edge": {"shape": (64, 128, 96), "first": 0},
        "a window in the middle": {"shape": (128, 96, 64), "first": None},
    },
)
def repair_stride(trial, reader, shape, first):
    first = int(trial.rng.integers(3, 6)) if first is None else first
    wide = first + shape[2] // 32 + int(trial.rng.integers(2, 5))
    tensor = whole_numbers(trial.rng, (shape[1], 32 * wide), 1)
    leftmost = tensor[:, : shape[2]]
    program = km.Program(
        "window",
        kernels=matmul.Kernels(reader, naive.compute, naive.writer)._asdict(),
        buffers=[
            km.Buffer(index, "bfloat16", pages=2, name=name)
            for index, name in ((LEFT, "left"), (RIGHT, "right"), (OUT, "out"))
        ],
    )

    def run(a, b):
        tensor[:, 32 * first : 32 * first + shape[2]] = b
        counts = matmul.tile_counts(a, b)
        return run_on_tiles(
            program,
            {"A": a, "B": tensor},
            (shape[0], shape[2]),
            lambda A, B, out: [(*counts, A, B, out, first, wide)],
        )

    def suspects(a, b):
        packed = as_tiles(tensor).reshape(-1, 32, 32)[: b.size // 1024].reshape(as_tiles(b).shape)
        return {
            "The window was read from column 0 of the tensor, not from `first`.": a @ leftmost,
            "B was read with a stride of Nt, but its tensor is `wide` tiles across.": summed(
                as_tiles(a), packed
            ),
        }

    advice = "A is a whole tensor, Kt tiles across. B's tensor is `wide` tiles across."
    judge_product(trial, run, shape, suspects, advice, lambda _: slip_in_window(reader))
