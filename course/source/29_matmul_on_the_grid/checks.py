from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, grid
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.causes import explained
from course.kit.judges.matmul import judge_product, random_shape
from course.kit.judges.probes import Probe, Probes
from course.kit.judges.steps import (
    expect_several_cores,
    expect_shares_apart,
    judge_step,
    ragged_shape,
    two_counts,
)

Partition = type(km.partition(1, 0, 1))
SPLIT_RULES = {
    (2, 7, 3, 1, 1): (
        "Mt / down is 2 rows and Nt / across is 3 columns: a division that is exact is not rounded "
        "up. So one core makes all 2 * 3 output tiles, and each takes Kt products.",
        "One row and one column of cores have work. So each tile of A and of B is read once: "
        "Mt * Kt = 14, plus Kt * Nt = 21. The output is not read.",
    ),
    (10, 7, 3, 5, 1): (
        "The `down` rows of cores share the Mt rows of the output. A core has 10 / 5 rows and all "
        "3 columns, and each of those 6 tiles takes Kt products.",
        "Each row of cores reads all of B, so B's 21 tiles are read `down` times. There is one "
        "column of cores, so A's 70 tiles are read only once.",
    ),
    (2, 7, 12, 1, 4): (
        "The `across` columns of cores share the Nt columns of the output. A core has both rows "
        "and 12 / 4 columns, and each of those 6 tiles takes Kt products.",
        "Each column of cores reads all of A, so A's 14 tiles are read `across` times. There is "
        "one row of cores, so B's 84 tiles are read only once.",
    ),
    (10, 7, 12, 5, 4): (
        "A core's share is its rows times its columns: 2 * 3 tiles, of Kt products each.",
        "A is read once for each column of cores, and B once for each row: 4 * 70 + 5 * 84.",
    ),
    (13, 7, 15, 5, 4): (
        "The rows that are left over go one to a core, and so do the columns. So round Mt / down "
        "and Nt / across up, each by itself, and then multiply: the busiest core has 3 rows and 4 "
        "columns, and each tile takes Kt products.",
        "Only the busiest core has the largest share. Together, a column of cores reads A exactly "
        "once, and a row of cores reads B exactly once: 4 * 91 + 5 * 105.",
    ),
    (2, 7, 3, 5, 4): (
        "With more cores than tiles, 2 / 5 and 3 / 4 both round up to 1. The busiest core has one "
        "row and one column, and that tile takes Kt products.",
        "A core with an empty share reads nothing. At most Mt rows of cores have work, and at most "
        "Nt columns. So 3 columns of cores read A's 14 tiles, and 2 rows read B's 21.",
    ),
}


def costs(Mt, Kt, Nt, down, across):
    return -(-Mt // down) * -(-Nt // across) * Kt, Kt * (Mt * min(across, Nt) + Nt * min(down, Mt))


@exercise(
    "grid-predict",
    {
        "2 x 3 cores": {"down": 2, "across": 3},
        "a column of 4": {"down": 4, "across": 1},
        "more columns of cores than of tiles": {"down": 3, "across": 11},
        "more rows of cores than of tiles": {"down": 10, "across": 2},
        "too large to run": {"down": 7, "across": 11, "large": True},
    },
)
@Probes(
    "split_costs",
    [
        Probe(it, costs(*it), rule, part)
        for it, rules in SPLIT_RULES.items()
        for part, rule in enumerate(rules)
    ],
)
def predict(trial, split_costs, down, across, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (3, 9)))
    if large:
        busiest, reads = costs(Mt, Kt, Nt, down, across)
    else:
        trace = grid.run(np.ones((M, K)), np.ones((K, N)), (down, across)).trace
        busiest = max(trace.count("tile_products", core) for core in range(120))
        reads = trace.count("dram_reads")
    suspects = {
        "A core with an empty share reads nothing.": (busiest, Kt * (Mt * across + Nt * down)),
        "The busiest core has one of the larger shares: round up.": (
            (Mt // down) * (Nt // across) * Kt,
            reads,
        ),
        "Each output tile takes Kt products.": (busiest // Kt, reads),
    }
    sizes = (Mt, Kt, Nt, down, across)
    expect_value(split_costs(*sizes), (busiest, reads), f"split_costs{sizes}", suspects)


def ranks_of(me, top, left, down, across):
    y, x = divmod(me, 12)
    return (
        f"Core {me} is in row {y} and column {x} of the card: divmod(me, 12), in that order. Its "
        f"ranks count from the rectangle's corner, so it is row {y - top} of the {down} down, and "
        f"column {x - left} of the {across} across."
    )


def row_for_column(share_at, Mt, Nt, place):
    """The answer is right for every core whose row and column have been exchanged."""
    top, left, down, across = place
    with suppress(ValueError):
        if all(
            tuple(share_at(12 * (left + x) + top + y, Mt, Nt, *place))
            == (grid.part(Mt, y, down), grid.part(Nt, x, across))
            for y, x in np.ndindex(down, across)
        ):
            return "The core's row and its column are exchanged. "
    return ""


def outside(me, top, left, down, across):
    y, x = divmod(me, 12)
    row, column = (
        "inside" if it else "outside" for it in (0 <= y - top < down, 0 <= x - left < across)
    )
    return (
        f"By divmod(me, 12) it is in row {y} and column {x}. The rectangle has rows {top} to "
        f"{top + down - 1}, and columns {left} to {left + across - 1}. So its row is {row}, and "
        f"its column is {column}. A core has a share only if the row test and the column test "
        "both hold, each at both ends."
    )


def uneven(rows, columns, me, Mt, Nt, place):
    top, left, down, across = place
    right = grid.part(Mt, me // 12 - top, down), grid.part(Nt, me % 12 - left, across)
    if (list(columns), list(rows)) == tuple(map(list, right)):
        return "The two ranges are exchanged. Return the rows first, and then the columns."
    return (
        f"{ranks_of(me, *place)} The `down` rows of cores share the Mt rows, and the `across` "
        f"columns of cores share the Nt columns. grid.part leaves none out, and gives {right}."
    )


def expect_covered(shares, Mt, Nt, place):
    """Each tile of the output is in one core's share, and no share holds any other."""
    owners = Counter(tile for share in shares for tile in product(*share))
    owners.subtract(np.ndindex(Mt, Nt))
    if not (wrong := [tile for tile, extra in sorted(owners.items()) if extra]):
        return
    (row, column), (top, left, down, across) = wrong[0], place
    found = "is in no core's share" if owners[row, column] < 0 else "is in more than one share"
    if row not in range(Mt) or column not in range(Nt):
        found = "does not exist, but is in a share"
    usual = {
        12 * (top + y) + left + x: product(grid.part(Mt, y, down), grid.part(Nt, x, across))
        for y, x in np.ndindex(down, across)
    }
    me = next(me for me, tiles in usual.items() if list(product(*shares[me])) != list(tiles))
    raise Failure(
        f"With Mt = {Mt} and Nt = {Nt}, the output's tile {row, column} {found}. share_at"
        f"{me, Mt, Nt, *place} gave {shares[me]}.",
        cause=uneven(*shares[me], me, Mt, Nt, place),
    )


@exercise(
    "grid-anywhere",
    {
        "2 x 3 cores in the second panel": {"shape": (150, 70, 200), "place": (0, 6, 2, 3)},
        "3 x 2 cores in the middle": {"shape": (200, 40, 150), "place": (4, 3, 3, 2)},
        "more cores than tiles": {"shape": (40, 100, 150), "place": (7, 8, 3, 4)},
        "another place": {"shape": None, "place": None},
    },
)
def anywhere(trial, share_at, shape, place):
    shape = shape or ragged_shape(trial.rng, (range(5, 10), 2, range(5, 10)))
    place = place or tuple(trial.rng.integers((1, 1, 2, 2), (6, 8, 5, 5)).tolist())
    top, left, down, across = place
    Mt, Nt = -(-shape[0] // 32), -(-shape[2] // 32)
    inside = {12 * (top + y) + left + x for y, x in np.ndindex(down, across)}
    trial.show(lambda: km.views.card(groups={"the rectangle": sorted(inside)}))
    shares = []
    for me in range(120):
        question = f"share_at{me, Mt, Nt, *place}"
        try:
            rows, columns = share_at(me, Mt, Nt, *place)
        except ValueError as error:
            if me in inside:
                raise Failure.of(error, ranks_of(me, *place)) from None
            raise Failure(
                f"{question} raised {type(error).__name__}, and should give an empty share.",
                cause=f"Core {me} is outside the rectangle, which has four sides to test. "
                + outside(me, *place),
            ) from None
        if isinstance(rows, Partition) or isinstance(columns, Partition):
            raise Failure(
                f"{question} gave {rows, columns}, and should give two ranges.",
                cause="km.partition gives a start and a length. grid.part gives the range.",
            )
        shares.append((rows, columns))
        said = f"{question} gave {rows, columns}"
        if not (rows and columns) and me in inside and down <= Mt and across <= Nt:
            cause = row_for_column(share_at, Mt, Nt, place) + ranks_of(me, *place)
            raise Failure(f"{said}, but core {me} is inside the rectangle.", cause=cause)
        if rows and columns and me not in inside:
            raise Failure(f"{said}, but core {me} is outside the rectangle.", outside(me, *place))
        if len(rows) * len(columns) > -(-Mt // down) * -(-Nt // across):
            cause = uneven(rows, columns, me, Mt, Nt, place)
            raise Failure(f"{said}, which is more than an even share.", cause)
    expect_covered(shares, Mt, Nt, place)
    using = blocked.kernels(lambda me, job: shares[me])
    run = partial(grid.run, shape=(down, across), using=using, cores=120)
    outcome = judge_product(trial, run, shape)
    trial.show(lambda: km.views.card(outcome.event))


@exercise(
    "grid-tune",
    {
        "a tall output": {"tiles": (range(17, 31), 5, range(1, 3))},
        "a wide output": {"tiles": (1, 5, range(19, 37))},
        "a nearly square output": {"tiles": (range(9, 14), 4, range(7, 12))},
    },
)
def tune(trial, choose_split, tiles):
    shape, cores = ragged_shape(trial.rng, tiles), int(trial.rng.integers(8, 17))
    Mt, _, Nt, _ = sizes = (*(-(-size // 32) for size in shape), cores)
    down, across = two_counts(choose_split(*sizes), f"choose_split{sizes}")
    said = f"choose_split{sizes} gave {down, across}"
    if down * across > cores:
        cause = f"A split uses down * across cores, and that may be at most {cores}."
        raise Failure(f"{said}, which is {down * across} cores.", cause)
    if not (1 <= down <= 10 and 1 <= across <= 12):
        cause = "`down` is from 1 to 10, and `across` from 1 to 12. Try only such splits."
        raise Failure(f"{said}, which does not fit the card.", cause)
    outcome = judge_product(trial, partial(grid.run, shape=(down, across)), shape)
    trial.show(lambda: km.views.card(outcome.event))

    def largest_share(split):
        return -(-Mt // split[0]) * -(-Nt // split[1])

    splits = [(rows, min(12, cores // rows)) for rows in range(1, min(10, cores) + 1)]
    least = min(map(largest_share, splits))
    a, b = np.ones(shape[:2]), np.ones(shape[1:])
    enough = max(grid.run(a, b, it).cycles for it in splits if largest_share(it) == least)

    def advice():
        most = largest_share((down, across))
        found = f"{said}, so the busiest core has {most} tiles of the output."
        if most == least:
            return f"{found} Of the splits with that share, choose one that reads fewer tiles."
        if largest_share(choose_split(Nt, sizes[1], Mt, cores)) == least:
            why = "Mt and Nt are exchanged: `down` shares the Mt rows, and `across` the Nt columns."
        elif down > Mt or across > Nt:
            why = (
                f"The output is {Mt} x {Nt} tiles, so some of these cores have no work. A share is "
                "Mt / down by Nt / across, each rounded up, and so never 0. Try every split that "
                "fits, and keep the one with the smallest share."
            )
        else:
            why = (
                f"It uses {down * across} of the {cores} cores. The busiest core sets the time, so "
                "try every split that fits, and compare first by its share: Mt / down times Nt / "
                "across, each rounded up. The tiles read matter less."
            )
        return f"{found} Another split gives it {least}. {why}"

    with explained(trial, lambda _: advice()):
        trial.budget(outcome.cycles, limit=int(1.15 * enough))


@exercise(
    "build-grid",
    {
        "one tile": {"tiles": (1, 1, 1), "timed": False},
        "23 x 7 x 17 tiles": {"tiles": (23, 7, 17), "timed": True},
        "a tall output": {"tiles": (37, 8, 2), "timed": True},
        "another shape": {"tiles": (range(2, 14), range(1, 10), range(2, 14)), "timed": False},
        "a very long K": {"tiles": (2, 400, 2), "timed": False},
        RUNNING_PROBLEM: {"tiles": (), "timed": True},
    },
)
def build_grid(trial, matmul, tiles, timed):
    built = judge_step(trial, matmul, tiles)
    expect_shares_apart(built)
    if timed:
        expect_several_cores(built)
        built.within(trial, slack=0.6)
