from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import multicast
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.matmul import judge_product, random_shape, tiles_read
from course.kit.judges.probes import Probe, Probes
from course.kit.judges.steps import expect_each_tile_once, judge_step, ragged_shape
from komorebi_lite.card.grid import panel_of

READ_ONCE = "Each tile leaves DRAM once, however many cores use it: A's Mt * Kt, and B's Kt * Nt."
JOURNEY_RULES = {
    (6, 7, 5, 1, 1): (
        "A has Mt * Kt = 42 tiles and B has Kt * Nt = 35. Each is read once, and the output is not "
        "read. The count of reads comes first.",
        "A sender does not receive its own multicast. So take 1 from the count of cores first, and "
        "then multiply by the tiles. Each of A's 42 tiles reaches (`across` - 1) = 0 other cores, "
        "and each of B's 35 reaches (`down` - 1) = 0.",
    ),
    (6, 7, 5, 1, 4): (
        READ_ONCE,
        "In one row of cores, each of A's Mt * Kt tiles reaches the `across` - 1 other cores: "
        "42 * 3. Each core has its own columns of B, which nobody else gets.",
    ),
    (6, 7, 5, 3, 1): (
        READ_ONCE,
        "In one column of cores, each of B's Kt * Nt tiles reaches the `down` - 1 other cores: "
        "35 * 2. Each core has its own rows of A, which nobody else gets.",
    ),
    (6, 7, 8, 3, 4): (
        READ_ONCE,
        "A tile of A reaches only the other cores of one row, and a tile of B only those of one "
        "column: 42 * 3 for A, plus 56 * 2 for B.",
    ),
    (7, 7, 9, 3, 4): (
        READ_ONCE,
        "Uneven shares change nothing: count each matrix's tiles whole. That is 49 * 3 for A, plus "
        "63 * 2 for B.",
    ),
}


def journeys(Mt, Kt, Nt, down, across):
    return Kt * (Mt + Nt), Kt * (Mt * (across - 1) + Nt * (down - 1))


@exercise(
    "sharing-predict",
    {
        "2 x 4 cores": {"down": 2, "across": 4},
        "4 x 3 cores": {"down": 4, "across": 3},
        "one row of cores": {"down": 1, "across": 3},
        "too large to run": {"down": 9, "across": 5, "large": True},
    },
)
@Probes(
    "tile_journeys",
    [
        Probe(it, journeys(*it), rule, part)
        for it, rules in JOURNEY_RULES.items()
        for part, rule in enumerate(rules)
    ],
)
def predict(trial, tile_journeys, down, across, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (4, 8)))
    if large:
        reads, received = journeys(Mt, Kt, Nt, down, across)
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
        advice = f"Too many cores of a {line} fetch the same strip of {name}. "
        advice += f"A team for {name} is all the cores of a {line} that are in one panel."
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


def expect_teams(me, teams, down, across):
    y, x = divmod(me, 12)
    start = x - x % 6
    row = [12 * y + it for it in range(start, min(start + 6, across))]
    column = list(range(x, 12 * down, 12))
    where = (
        f"Core {me} is in row {y} and column {x}, by divmod(me, 12). A team lists core numbers, "
        "and each is 12 * row + column."
    )
    rules = {
        "A": "The team for A is the cores of that row, in that panel: columns 0 to 5, or 6 to 11. "
        "It ends with the panel or with the rectangle's `across` columns, whichever is first.",
        "B": "The team for B is that column, in the rectangle's `down` rows.",
    }
    if len(teams) != 2:
        raise Failure(f"Core {me} has {len(teams)} teams.", "Return two: (for_a, for_b).")
    for name, team, line in zip("AB", teams, (row, column), strict=True):
        said = f"On {down} x {across} cores, core {me}'s team for {name} is {team}"
        cause = f"{where} {rules[name]}"
        if sorted(teams[1]) == row != column == sorted(teams[0]):
            cause = "The two teams are exchanged. A's is along the row, and comes first."
        if me not in team:
            raise Failure(f"{said}, which leaves out core {me} itself.", cause)
        if len(set(team)) < len(team):
            raise Failure(f"{said}, which lists a core twice.", cause)
        for other in (it for it in team if it not in line):
            if other // 12 not in range(down) or other % 12 >= across:
                raise Failure(f"{said}, but core {other} is outside the rectangle.", cause)
            if panel_of(other) != panel_of(me):
                raise Failure(f"{said}, which crosses from one panel to the other.", cause)
            raise Failure(f"{said}, but core {other} needs other tiles of {name}.", cause)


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
        expect_teams(me, teams[me], down, across)
    for me in cores:
        for which, (name, team) in enumerate(zip("AB", teams[me], strict=True)):
            for other in (it for it in team if teams[it][which] != team):
                raise Failure(
                    f"On {down} x {across} cores, core {me}'s team for {name} is {team}, but core "
                    f"{other}'s is {teams[other][which]}.",
                    cause="All members must list the same cores, in the same order. So a team "
                    "starts at the edge of the panel or of the rectangle, and not at `me`.",
                )

    def read(core, job, rows, columns):
        multicast.read_in_teams(core, job, rows, columns, *teams[core.me()])

    run = partial(multicast.run_strips, shape=(down, across), read=read, commands=2)
    limit_reads(trial, judge_product(trial, run, shape), 1 if across <= 6 else 2)
