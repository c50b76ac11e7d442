import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import forum
from course.kit import whole_numbers
from course.kit.compare import expect_elements
from course.kit.judges.flat import reading_the_run
from course.kit.judges.sizes import different_sizes
from komorebi_lite import workgroups as wg

TS = forum.TS


def shapes(*sizes):
    return {" × ".join(map(str, each)): {"sizes": each} for each in sizes} | {"another shape": {}}


def wrong_sums(row, out, size):
    if np.isnan(out).any():
        return (
            "No race is left, but a group stored nothing in its place. After the loop, item 0 of "
            "each group stores `slots[0]` in `out`, at the group's number."
        )
    if np.array_equal(out, row[::size]):
        return (
            "No race is left, but each result is only its group's first number. Nothing was added."
        )
    return (
        "No race is left, but the sums have changed. Each item first puts its own number of `row` "
        "in its slot. In each turn, every item below `half` adds the slot that is `half` further "
        "on. Then `half` is halved, and the last turn has 1. The sum is then in slot 0."
    )


@exercise(
    "races-halves", {"groups of 8": {"size": 8}, "groups of 32": {"size": 32}, "another size": {}}
)
def halves(trial, kernel, size=None):
    size, groups = size or int(trial.rng.choice([2, 4, 16, 64])), int(trial.rng.integers(2, 6))
    row, out = whole_numbers(trial.rng, (groups * size,), 99), np.full(groups, np.nan)
    slots = wg.local_accessor(size)
    launch = wg.parallel_for(wg.nd_range(len(row), size), kernel, row=row, out=out, slots=slots)
    expect_elements(out, row.reshape(groups, size).sum(axis=1), {wrong_sums(row, out, size): out})
    if not launch.local_reads or launch.global_reads > len(row):
        raise Failure("Each item should fetch one number, and share it through `slots`.")
    if size == 8:
        trial.show(lambda: km.views.phases(launch, "slots"))


def totals(a, b):
    """What the right products give, in a total that is kept in a wrong way."""
    last, kept = (len(b) - 1) // TS * TS, {}
    for start in (0, last):
        kept[start] = np.zeros((len(a), b.shape[1]))
        for step in range(start, len(b)):
            kept[start] = np.trunc(kept[start] + np.outer(a[:, step], b[step]))
    return {
        "Every fraction was dropped: the total is an integer. Start it from 0.0.": kept[0],
        "Only the last tile counts: the total restarts inside the loop.": a[:, last:] @ b[last:],
        "The total is an integer, and it restarts for each tile.": kept[last],
        "Only the last product counts: add each to the total with `+=`.": a[:, -1:] @ b[-1:],
    }


def judge(trial, kernel, sizes):
    m, k, n = sizes
    a, b = whole_numbers(trial.rng, (m, k), 9) / 2, whole_numbers(trial.rng, (k, n), 9) / 2
    with reading_the_run(trial, kernel, sizes, TS):
        out, launch = forum.run(kernel, a, b)
        if not np.array_equal(out, a @ b):
            if np.isnan(out).all() and launch.reads["out"].any():
                cause = "Keep the total in a variable of your own, and store it once."
                raise Failure("The result was added to the old value in `out`.", cause)
            expect_elements(out, a @ b, totals(a, b))
    loads = 2 * TS**2 * np.prod([-(-size // TS) for size in sizes])
    trial.budget(
        launch.global_reads, "global reads", limit=loads, advice="Share through the tiles."
    )
    trial.budget(launch.global_writes, "global writes", limit=m * n, advice="Store after the loop.")


@exercise("races-first-draft", shapes((4, 4, 4), (8, 8, 8)))
def first_draft(trial, kernel, sizes=None):
    judge(trial, kernel, sizes or (TS * int(trial.rng.integers(3, 6)),) * 3)


@exercise("races-oblong", shapes((8, 12, 4), (4, 8, 12)))
def oblong(trial, kernel, sizes=None):
    judge(trial, kernel, sizes or different_sizes(trial.rng, 1, 5, unit=TS))


@exercise("races-any-shape", shapes((8, 10, 4), (6, 8, 9), (7, 5, 3), (1, 1, 1)))
def any_shape(trial, kernel, sizes=None):
    judge(trial, kernel, sizes or different_sizes(trial.rng, 2, 15))
