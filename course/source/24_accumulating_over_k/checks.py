from collections import Counter
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, takewhile

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, naive
from course.given.matmul import LEFT, RIGHT, Job
from course.kit import expect_own, expect_value
from course.kit.judges.matmul import as_tiles, judge_product, summed
from course.kit.judges.probes import Probe, Probes
from course.kit.judges.turns import counting, wrong_pop

PACKED = Probes(
    "packed",
    [
        Probe(
            ([5], 1),
            [5],
            "There is one round, of the one product 5, so the list has one total. A round "
            "starts from 0, and is packed once, at its end.",
        ),
        Probe(
            ([1, 2, 4], 3),
            [7],
            "One round adds up `steps` products and packs one total. Rounds do not overlap: the "
            "next starts `steps` later.",
        ),
        Probe(
            ([1, 2, 4, 8], 2),
            [3, 12],
            "Each round starts from zeros, with the product after those of the last round.",
        ),
        Probe(
            ([1, 2, 4, 8, 16], 3),
            [7, 24],
            "The short last round is packed too, with the products that are left.",
        ),
    ],
)


@exercise(
    "accumulate-predict",
    {
        "whole rounds": {"count": 12, "steps": 4},
        "a round for each step": {"count": 5, "steps": 1},
        "a short last round": {"count": 11, "steps": 3},
        "sums too long for a register": {"count": 7, "steps": 3, "largest": 10**10},
    },
)
@PACKED
def predict(trial, packed, count, steps, largest=30):
    count += steps * int(trial.rng.integers(4))
    products = trial.rng.integers(1, largest, count).tolist()
    rounds = np.split(products, range(steps, count, steps))
    totals = [int(part.sum()) for part in rounds]
    suspects = {
        "Each round starts from zeros: a release clears the registers.": list(accumulate(totals)),
        "A product is added to its register, and does not replace it.": [r[-1] for r in rounds],
        "The short last round is packed too.": totals[:-1],
    }
    expect_value(packed(list(products), steps), totals, f"packed({products}, {steps})", suspects)


@contextmanager
def counting_packs(tiles, rule):
    """Give the rule if the run hangs because more tiles were packed than the product has."""
    try:
        yield
    except km.CommandTimeout as error:
        if (packed := error.trace.calls("pack_tile")) <= tiles:
            raise
        cause = f"The kernel packed {packed} tiles, and only {tiles} are wanted. {rule}"
        raise Failure.of(error, cause) from None


def first_products(trace):
    """Each product before the first pack, as (page of LEFT, page of RIGHT, register)."""
    calls = (it for it in trace.spans if it.actor == "compute" and it.state == "work")
    steps = takewhile(lambda it: it.call != "pack_tile", calls)
    return [
        (dict(it.subject.pages).get(LEFT), dict(it.subject.pages).get(RIGHT), *it.subject.registers)
        for it in steps
        if it.call == "matmul_tiles"
    ]


def judge_steps(trial, run, shape, suspects, wrong_steps):
    """`judge_product`, where the reader is right: the cause is in a product, not a stride."""
    runs = []

    def watched(a, b):
        runs.append((run(a, b), suspects(a, b)))
        return runs[0][0]

    try:
        return judge_product(trial, watched, shape, suspects)
    except Failure as failure:
        for outcome, own in runs:
            if failure.tile_map is not None and failure.cause not in own:
                failure.cause = wrong_steps(first_products(outcome.trace)) or failure.cause
        raise


def deliver(core, buffer, address, pages):
    core.cb_reserve_back(buffer, len(pages))
    blocked.fetch(core, buffer, address, 0, (range(1), pages))
    core.noc_async_read_barrier()
    core.cb_push_back(buffer, len(pages))


def read_column_upwards(core):
    for command in core.commands():
        job = Job(*command.args)
        deliver(core, LEFT, job.a, range(job.Kt))
        deliver(core, RIGHT, job.b, range(job.Kt)[::-1])


def read_rows_of_b(core):
    for command in core.commands():
        job = Job(*command.args)
        for k in range(job.Kt):
            deliver(core, LEFT, job.a, range(k, k + 1))
            deliver(core, RIGHT, job.b, range(k * job.Nt, (k + 1) * job.Nt))


@exercise(
    "accumulate-k-loop",
    {
        "one command": {"steps": (5, 9), "commands": 1},
        "three commands": {"steps": (2, 5), "commands": 3},
    },
)
def k_loop(trial, compute, steps, commands):
    Kt = int(trial.rng.integers(*steps))

    def suspects(a, b):
        lefts, rights = as_tiles(a), as_tiles(b)
        return {
            "A's first tile met B's last. RIGHT holds the column bottom first.": summed(
                lefts, rights[::-1]
            ),
            "The two front tiles were used at every step. Nothing is popped inside the loop, so "
            "the tiles' indices must move.": Kt * summed(lefts[:, :1], rights[-1:]),
        }

    def wrong_steps(products):
        met, due = [it[:2] for it in products], list(enumerate(reversed(range(Kt))))
        if Counter(met) == Counter(due):
            return ""
        return (
            f"As (index in LEFT, index in RIGHT), the products were {met}. Each of the {Kt} tiles "
            "of LEFT is used once: the first with the last of RIGHT, and the last with the first."
        )

    options = {"pages": (2 * Kt, 2 * Kt, 2), "commands": commands}
    run = partial(naive.run, reader=read_column_upwards, compute=compute, **options)
    outcome = judge_steps(trial, run, (32, 32 * Kt, 32), suspects, wrong_steps)
    expect_own(outcome.trace, ["compute"])


@exercise(
    "accumulate-repair",
    {
        "long rows": {"steps": (5, 8), "commands": 1},
        "short rows, twice": {"steps": (2, 4), "commands": 2},
    },
)
def repair(trial, compute, steps, commands):
    Mt, Kt = int(trial.rng.integers(2, 5)), int(trial.rng.integers(*steps))
    run = partial(naive.run, compute=compute, commands=commands)
    rule = "Each K step brings a new tile of each buffer, so both pops belong in the loop over K."
    pops = partial(wrong_pop, uses={("LEFT", LEFT): 1, ("RIGHT", RIGHT): 1}, rule=rule)
    with (
        counting(pops),
        counting_packs(Mt * commands, "Pack once for each row, after its loop over K."),
    ):
        outcome = judge_product(trial, run, (32 * Mt, 32 * Kt, 32))
    expect_own(outcome.trace, ["compute"])


@exercise(
    "accumulate-many",
    {
        "a few columns": {"columns": (2, 5), "commands": 1},
        "eight columns, three commands": {"columns": (8, 9), "commands": 3},
    },
)
def many(trial, compute, columns, commands):
    Kt, Nt = int(trial.rng.integers(5, 8)), int(trial.rng.integers(*columns))

    def suspects(a, b):
        totals = as_tiles(a @ b)[0]
        return {
            "Every column went into one register. Each total needs its own.": np.tile(
                totals.sum(axis=0), Nt
            ),
            "That is the first column's total again. Column n takes tile n of RIGHT, and is "
            "packed from register n.": np.tile(totals[0], Nt),
        }

    def wrong_steps(products):
        made = Counter(right % Nt for _, right, _ in products if right is not None)
        if (counts := [made[column] for column in range(Nt)]) == [Kt] * Nt:
            return ""
        return (
            f"Before the first pack, the {Nt} columns had {counts} products, and each needs {Kt}. "
            "At every K step, multiply by each of the `Nt` tiles of RIGHT. Pack after all steps."
        )

    options = {"pages": (2, 2 * Nt, 2 * Nt), "commands": commands}
    run = partial(naive.run, reader=read_rows_of_b, compute=compute, **options)
    rule = "LEFT gets one tile in each K step. Use it for every column, and then pop it once."
    pops = partial(wrong_pop, uses={("LEFT", LEFT): Nt}, rule=rule)
    with (
        counting(pops),
        counting_packs(Nt * commands, "Pack each column's total once, after the loop over K."),
    ):
        outcome = judge_steps(trial, run, (32, 32 * Kt, 32 * Nt), suspects, wrong_steps)
    expect_own(outcome.trace, ["compute"])
