import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import maps
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers

GROUPS = {
    "11 tiles on cores 0 to 3": {"tiles": 11, "group": (0, 4)},
    "23 tiles on cores 30 to 34": {"tiles": 23, "group": (30, 5)},
    "3 tiles on cores 0 to 7": {"tiles": 3, "group": (0, 8)},
}


def judge_map(trial, outcome, expected, suspects, step):
    trial.show(lambda: km.views.timeline(outcome.event))
    expect_tiles(outcome.values, expected, suspects)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "dram", step)


@exercise("map-dealt", GROUPS)
def dealing(trial, dealt, tiles, group):
    count = group[1]
    for some_tiles in (tiles, tiles + int(trial.rng.integers(1, 30))):
        for rank in range(count):
            suspects = {
                "That is a stretch of neighbours. Dealt pages are `count` apart.": (
                    list(maps.stretch(some_tiles, rank, count))
                ),
                "The last, incomplete round of the deal is missing.": (
                    list(range(rank, some_tiles // count * count, count))
                ),
            }
            expected = [page for page in range(some_tiles) if page % count == rank]
            question = f"dealt({some_tiles}, {rank}, {count})"
            expect_value(dealt(some_tiles, rank, count), expected, question, suspects)
    a, b = whole_numbers(trial.rng, (2, 32 * tiles, 32), 100)
    judge_map(trial, maps.run(maps.adder(dealt), a, b, group), a + b, {}, "add")


@exercise("map-repair-count", GROUPS)
def repair_count(trial, compute, tiles, group):
    a, b = whole_numbers(trial.rng, (2, 32 * tiles, 32), 100)
    outcome = maps.run({**maps.adder(), "compute": compute}, a, b, group, repeats=2)
    judge_map(trial, outcome, a - b, {"That is the sum.": a + b}, "sub")


@exercise("map-one-matrix", GROUPS)
def one_matrix(trial, reader, compute, tiles, group):
    a, w = whole_numbers(trial.rng, (32 * tiles, 32), 2), whole_numbers(trial.rng, (32, 32), 2)
    kernels = {**maps.adder(), "reader": reader, "compute": compute}
    outcome = maps.run(kernels, a, w, group, repeats=2)
    swapped = np.vstack([w @ tile for tile in a.reshape(-1, 32, 32)])
    judge_map(trial, outcome, a @ w, {"That is W × tile. W goes on the right.": swapped}, "matmul")
    first, count = group
    for core in range(first + tiles, first + count):
        if outcome.trace.count("dram_reads", core):
            raise Failure(f"Core {core} has no tiles, and yet it reads from DRAM.")
    trial.budget(
        outcome.trace.count("dram_reads") / 2,
        "pages read in a command",
        limit=tiles + min(tiles, count),
        advice="Read W once, and leave it at the front of RIGHT until the last tile is done.",
    )
