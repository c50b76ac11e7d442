import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import maps
from course.kit import (
    expect_clean,
    expect_own,
    expect_through,
    expect_tiles,
    expect_value,
    whole_numbers,
)

GROUPS = {
    "11 tiles on cores 0 to 3": {"tiles": 11, "group": (0, 4)},
    "23 tiles on cores 30 to 34": {"tiles": 23, "group": (30, 5)},
    "3 tiles on cores 0 to 7": {"tiles": 3, "group": (0, 8)},
    "any tiles on any group": {"tiles": None, "group": None},
}


def any_map(trial):
    tiles, first, count = trial.rng.integers((8, 1, 2), (30, 100, 8)).tolist()
    return tiles, (first, count)


def judge_map(trial, outcome, expected, suspects, step):
    trial.show(lambda: km.views.timeline(outcome.event))
    expect_tiles(outcome.values, expected, suspects)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "dram", step)


@exercise(
    "map-whole-rows",
    {
        "many rows on cores 0 to 2": {"rows": (7, 12), "group": (0, 3)},
        "few rows on cores 30 to 34": {"rows": (2, 5), "group": (30, 5)},
    },
)
def by_rows(trial, whole_rows, rows, group):
    rows, width, count = int(trial.rng.integers(*rows)), int(trial.rng.integers(2, 8)), group[1]
    tiles = rows * width
    for rank in range(count):
        mine = maps.stretch(rows, rank, count)
        suspects = {
            "That shares out tiles, and cuts a row in two.": list(maps.stretch(tiles, rank, count)),
            "Those are the rows' numbers. Each row is `width` pages.": list(mine),
        }
        expected = [page for page in range(tiles) if page // width in mine]
        question = f"whole_rows({tiles}, {rank}, {count}, {width})"
        expect_value(whole_rows(tiles, rank, count, width), expected, question, suspects)
    a, b = whole_numbers(trial.rng, (2, 32 * rows, 32 * width), 100)
    kernels = maps.adder(lambda tiles, rank, count: whole_rows(tiles, rank, count, width))
    judge_map(trial, maps.run(kernels, a, b, group), a + b, {}, "add")


@exercise("map-repair-count", GROUPS)
def repair_count(trial, compute, tiles, group):
    tiles, group = (tiles, group) if tiles else any_map(trial)
    a, b = whole_numbers(trial.rng, (2, 32 * tiles, 32), 100)
    outcome = maps.run({**maps.adder(), "compute": compute}, a, b, group, repeats=2)
    judge_map(trial, outcome, a - b, {"That is the sum.": a + b}, "sub")


@exercise("map-one-matrix", GROUPS)
def one_matrix(trial, reader, compute, tiles, group):
    tiles, group = (tiles, group) if tiles else any_map(trial)
    a, w = whole_numbers(trial.rng, (32 * tiles, 32), 2), whole_numbers(trial.rng, (32, 32), 2)
    kernels = {**maps.adder(), "reader": reader, "compute": compute}
    outcome = maps.run(kernels, a, w, group, repeats=2)
    swapped = np.vstack([w @ tile for tile in a.reshape(-1, 32, 32)])
    judge_map(trial, outcome, a @ w, {"That is W × tile. W goes on the right.": swapped}, "matmul")
    expect_own(outcome.trace, ["reader"])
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
    expect_own(outcome.trace, ["compute"])
