from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import multicast
from course.kit import expect_value
from course.kit.judges.matmul import judge_product, random_shape, tiles_read


@exercise(
    "sharing-predict",
    {
        "2 x 4 cores": {"down": 2, "across": 4},
        "4 x 3 cores": {"down": 4, "across": 3},
        "one row of cores": {"down": 1, "across": 3},
    },
)
def predict(trial, tile_journeys, down, across):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, 4, 8)
    trace = multicast.run(np.ones((M, K)), np.ones((K, N)), (down, across)).trace
    reads, received = trace.count("dram_reads"), trace.count("l1_received_bytes") // 2048
    suspects = {
        "A sender does not receive its own multicast.": (reads, received + reads),
        "A is shared along a row, which has `across` cores, and B down a column.": (
            reads,
            Kt * (Mt * (down - 1) + Nt * (across - 1)),
        ),
    }
    sizes = (Mt, Kt, Nt, down, across)
    expect_value(tile_journeys(*sizes), (reads, received), f"tile_journeys{sizes}", suspects)


def limit_reads(trial, outcome, passes_over_a):
    trial.show(lambda: km.views.card(outcome.event, show="traffic"))
    for name, passes, line in (("A", passes_over_a, "row"), ("B", 1, "column")):
        limit = passes * outcome.tensors[name].pages
        advice = f"Too many cores of a {line} fetch the same strip of {name}."
        trial.budget(tiles_read(outcome, name), f"tiles of {name} read", limit=limit, advice=advice)


@exercise(
    "sharing-once",
    {
        "one row of cores": {"shape": (40, 70, 150), "cores": (1, 4), "commands": 1},
        "2 x 3 cores": {"shape": (70, 100, 220), "cores": (2, 3), "commands": 1},
        "4 x 2 cores, three commands": {"shape": (200, 50, 70), "cores": (4, 2), "commands": 3},
    },
)
def once(trial, read, shape, cores, commands):
    run = partial(multicast.run, shape=cores, read=read, commands=commands)
    try:
        outcome = judge_product(trial, run, shape)
    except km.KernelFault as fault:
        if fault.rule != "lost-signal":
            raise
        cause = "Do the row and the column share a semaphore? Each team needs a pair of its own."
        raise Failure(str(fault), cause=cause) from None
    limit_reads(trial, outcome, 1)


@exercise(
    "sharing-panels",
    {
        "2 x 9 cores": {"shape": (70, 40, 330), "down": 2, "across": 9},
        "3 x 7 cores": {"shape": (100, 70, 250), "down": 3, "across": 7},
        "3 x 4 cores, in one panel": {"shape": (100, 40, 150), "down": 3, "across": 4},
    },
)
def panels(trial, panel_teams, shape, down, across):
    cores = [12 * y + x for y, x in np.ndindex(down, across)]
    teams = {me: [list(team) for team in panel_teams(me, down, across)] for me in cores}
    for me in cores:
        for which, (name, team) in enumerate(zip("AB", teams[me], strict=True)):
            said = f"On {down} x {across} cores, core {me}'s team for {name} is {team}"
            if me not in team:
                raise Failure(f"{said}, which leaves out core {me} itself.")
            for other in team:
                if other not in cores:
                    raise Failure(f"{said}, but core {other} is outside the rectangle.")
                if teams[other][which] != team:
                    raise Failure(f"{said}, but core {other}'s is {teams[other][which]}.")

    def read(core, job, rows, columns):
        multicast.read_in_teams(core, job, rows, columns, *teams[core.me()])

    run = partial(multicast.run, shape=(down, across), read=read, commands=2)
    limit_reads(trial, judge_product(trial, run, shape), 1 if across <= 6 else 2)
