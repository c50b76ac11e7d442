from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import multicast
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.matmul import judge_product, random_shape, tiles_read
from course.kit.judges.steps import expect_each_tile_once, judge_step, ragged_shape
from komorebi_lite.card.grid import panel_of


@exercise(
    "sharing-predict",
    {
        "2 x 4 cores": {"down": 2, "across": 4},
        "4 x 3 cores": {"down": 4, "across": 3},
        "one row of cores": {"down": 1, "across": 3},
        "too large to run": {"down": 9, "across": 5, "large": True},
    },
)
def predict(trial, tile_journeys, down, across, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (4, 8)))
    if large:
        reads, received = Kt * (Mt + Nt), Kt * (Mt * (across - 1) + Nt * (down - 1))
    else:
        trace = multicast.run_strips(np.ones((M, K)), np.ones((K, N)), (down, across)).trace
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
    "build-multicast",
    {
        "7 x 3 x 11 tiles": {"tiles": (7, 3, 11)},
        "23 x 10 x 8 tiles": {"tiles": (23, 10, 8)},
        "one row of tiles": {"tiles": (1, 5, 9)},
        "another shape": {"tiles": (range(5, 31), range(2, 10), range(5, 21))},
        "a very long K": {"tiles": (2, 400, 3)},
        RUNNING_PROBLEM: {"tiles": ()},
    },
)
def build_multicast(trial, matmul, tiles):
    built = judge_step(trial, matmul, tiles)
    expect_each_tile_once(trial, built)
    if trial.case == RUNNING_PROBLEM:
        built.within(trial, slack=0.6)


@exercise(
    "sharing-panels",
    {
        "2 x 9 cores": {"shape": (70, 40, 330), "down": 2, "across": 9},
        "3 x 7 cores": {"shape": (100, 70, 250), "down": 3, "across": 7},
        "3 x 4 cores, in one panel": {"shape": (100, 40, 150), "down": 3, "across": 4},
        "another rectangle": {},
        "one more rectangle": {},
        "a last rectangle": {},
    },
)
def panels(trial, panel_teams, shape=None, down=None, across=None):
    if shape is None:
        down, across = trial.rng.integers((1, 7), (11, 13)).tolist()
        shape = ragged_shape(trial.rng, (down + 1, 1, across + 2))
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
                if panel_of(other) != panel_of(me):
                    raise Failure(f"{said}, which crosses from one panel to the other.")
                if teams[other][which] != team:
                    raise Failure(f"{said}, but core {other}'s is {teams[other][which]}.")

    def read(core, job, rows, columns):
        multicast.read_in_teams(core, job, rows, columns, *teams[core.me()])

    run = partial(multicast.run_strips, shape=(down, across), read=read, commands=2)
    limit_reads(trial, judge_product(trial, run, shape), 1 if across <= 6 else 2)
