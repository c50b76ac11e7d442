import operator
from functools import partial

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import blocked, grid
from course.kit import expect_value
from course.kit.judges.matmul import judge_product, random_shape


@exercise(
    "grid-predict",
    {
        "2 x 3 cores": {"down": 2, "across": 3},
        "a column of 4": {"down": 4, "across": 1},
        "more columns of cores than of tiles": {"down": 3, "across": 11},
        "more rows of cores than of tiles": {"down": 10, "across": 2},
    },
)
def predict(trial, split_costs, down, across):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, 3, 9)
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
    },
)
def anywhere(trial, share_at, shape, place):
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
            cause = f"Core {me} is outside the rectangle, which has four sides to test."
            raise Failure(f"{question} raised ValueError: {error}", cause=cause) from None
        shares.append((rows, columns))
        said = f"{question} gave {rows, columns}"
        if not (rows and columns) and me in inside and down <= Mt and across <= Nt:
            cause = "A core's row and column on the card are divmod(me, 12)."
            raise Failure(f"{said}, but core {me} is inside the rectangle.", cause=cause)
        if rows and columns and me not in inside:
            raise Failure(f"{said}, but core {me} is outside the rectangle.")
        if len(rows) * len(columns) > -(-Mt // down) * -(-Nt // across):
            raise Failure(f"{said}, which is more than an even share.")
    using = blocked.kernels(lambda me, job: shares[me])
    run = partial(grid.run, shape=(down, across), using=using, cores=120)
    outcome = judge_product(trial, run, shape)
    trial.show(lambda: km.views.card(outcome.event))


@exercise(
    "grid-tune",
    {
        "a tall output, 10 cores": {"shape": (600, 150, 60), "cores": 10},
        "a wide output, 12 cores": {"shape": (30, 150, 730), "cores": 12},
        "a squarish output, 14 cores": {"shape": (350, 100, 280), "cores": 14},
    },
)
def tune(trial, choose_split, shape, cores):
    sizes = (*(-(-size // 32) for size in shape), cores)
    down, across = map(operator.index, choose_split(*sizes))
    said = f"choose_split{sizes} gave {down, across}"
    if down * across > cores:
        raise Failure(f"{said}, which is {down * across} cores.")
    outcome = judge_product(trial, partial(grid.run, shape=(down, across)), shape)
    trial.show(lambda: km.views.card(outcome.event))
    advice = f"{said}. Which shape gives the busiest core the smallest share?"
    trial.budget(outcome.cycles, slack=0.15, advice=advice)
