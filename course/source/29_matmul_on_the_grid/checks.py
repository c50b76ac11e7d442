from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, grid
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.matmul import judge_product, random_shape
from course.kit.judges.steps import expect_several_cores, judge_step, ragged_shape, two_counts

Partition = type(km.partition(1, 0, 1))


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
def predict(trial, split_costs, down, across, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (3, 9)))
    if large:
        busiest, reads = -(-Mt // down) * -(-Nt // across) * Kt, Kt * (Mt * across + Nt * down)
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
                raise
            raise Failure(
                f"{question} raised {type(error).__name__}, and should give an empty share.",
                cause=f"Core {me} is outside the rectangle, which has four sides to test.",
            ) from None
        if isinstance(rows, Partition) or isinstance(columns, Partition):
            raise Failure(
                f"{question} gave {rows, columns}, and should give two ranges.",
                cause="km.partition gives a start and a length. grid.part gives the range.",
            )
        shares.append((rows, columns))
        said = f"{question} gave {rows, columns}"
        if not (rows and columns) and me in inside and down <= Mt and across <= Nt:
            y, x = divmod(me, 12)
            cause = f"It is in row {y} and column {x} of the card: divmod(me, 12), in that order."
            raise Failure(f"{said}, but core {me} is inside the rectangle.", cause=cause)
        if rows and columns and me not in inside:
            y, x = divmod(me, 12)
            raise Failure(
                f"{said}, but core {me} is outside the rectangle.",
                cause=f"By divmod(me, 12) it is in row {y} and column {x}. The rectangle has rows "
                f"{top} to {top + down - 1}, and columns {left} to {left + across - 1}.",
            )
        if len(rows) * len(columns) > -(-Mt // down) * -(-Nt // across):
            raise Failure(f"{said}, which is more than an even share.")
    using = blocked.kernels(lambda me, job: shares[me])
    run = partial(grid.run, shape=(down, across), using=using, cores=120)
    outcome = judge_product(trial, run, shape)
    trial.show(lambda: km.views.card(outcome.event))


@exercise(
    "grid-tune",
    {
        "a tall output": {"tiles": (range(17, 31), 5, range(1, 3))},
        "a wide output": {"tiles": (1, 5, range(19, 37))},
        "a squarish output": {"tiles": (range(9, 14), 4, range(7, 12))},
    },
)
def tune(trial, choose_split, tiles):
    shape, cores = ragged_shape(trial.rng, tiles), int(trial.rng.integers(8, 17))
    Mt, _, Nt, _ = sizes = (*(-(-size // 32) for size in shape), cores)
    down, across = two_counts(choose_split(*sizes), f"choose_split{sizes}")
    said = f"choose_split{sizes} gave {down, across}"
    if down * across > cores:
        raise Failure(f"{said}, which is {down * across} cores.")
    outcome = judge_product(trial, partial(grid.run, shape=(down, across)), shape)
    trial.show(lambda: km.views.card(outcome.event))

    def largest_share(split):
        return -(-Mt // split[0]) * -(-Nt // split[1])

    splits = [(rows, min(12, cores // rows)) for rows in range(1, min(10, cores) + 1)]
    least = min(map(largest_share, splits))
    a, b = np.ones(shape[:2]), np.ones(shape[1:])
    enough = max(grid.run(a, b, it).cycles for it in splits if largest_share(it) == least)
    advice = (
        f"{said}, so the busiest core has {largest_share((down, across))} tiles of the output. "
        f"Another split gives it {least}."
    )
    trial.budget(outcome.cycles, limit=int(1.15 * enough), advice=advice)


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
    if timed:
        expect_several_cores(built)
        built.within(trial, slack=0.6)
