import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import COLLECT, DEADLINE_SECONDS, WORK
from course.given.mandelbrot import steps_for_each_dot
from course.kit import expect_value
from course.kit.words import expect_spun

CORES, PALETTE_CYCLES, FRAMES = 120, 4000, 3


@exercise(
    "speed-fit",
    {
        "one core and many": {"choices": [(1, 8), (1, 12), (1, 30)]},
        "two groups": {"choices": [(2, 10), (4, 24), (5, 60)]},
        "the larger group first": {"choices": [(12, 3), (40, 6), (120, 20)]},
    },
)
def fit(trial, answer, choices):
    for counts in choices:
        fixed, work = 100 * int(trial.rng.integers(20, 90)), 1200 * int(trial.rng.integers(50, 500))
        one, other = ((cores, fixed + work // cores) for cores in counts)
        slope = (one[1] - other[1]) / (other[0] - one[0])
        suspects = {
            "The fixed cost comes first, and then the work.": (work, fixed),
            "Only `work / cores` of a measurement is work.": (one[1] - work, work),
            "The time is a straight line in 1 / cores, not in cores.": (
                one[1] - slope / one[0],
                slope,
            ),
        }
        got = answer(one, other)
        if got is not None:
            got = np.round(got, 2).tolist()
        suspects = {cause: np.round(values, 2).tolist() for cause, values in suspects.items()}
        expect_value(got, [fixed, work], f"fit({one}, {other})", suspects)


@exercise(
    "speed-fewest-cores",
    {
        "even rows": {"hump": 0, "spare": 5},
        "dear rows in the middle": {"hump": 900, "spare": 5},
        "exactly on the limit": {"hump": 900, "spare": 0},
        "a limit that nothing meets": {"hump": 900, "spare": None},
    },
)
def fewest_cores(trial, answer, hump, spare):
    rows = np.full(int(trial.rng.integers(30, 50)), 100)
    rows[12:20] += 10 * trial.rng.integers(hump // 20, hump // 10 + 1, 8)
    fixed = 100 * int(trial.rng.integers(20, 40))
    counts = range(1, CORES + 1)
    # NumPy gives the extra items to the first slices, as km.partition does.
    slowest = {n: max(int(part.sum()) for part in np.array_split(rows, n)) for n in counts}
    if spare is None:
        limit = fixed + int(rows.max()) - 10
    else:
        limit = fixed + min(slowest[n] for n in range(1, trial.rng.integers(6, 16))) + spare

    def fewest(meets):
        return next(filter(meets, counts), None)

    suspects = {
        "The fixed cost is part of the time.": fewest(lambda n: slowest[n] <= limit),
        "Finishing exactly on the limit is allowed.": fewest(lambda n: fixed + slowest[n] < limit),
        "That goes by the average core. The slowest sets the time.": fewest(
            lambda n: fixed + rows.sum() / n <= limit
        ),
    }
    question = f"fewest_cores({rows.tolist()}, {fixed}, {limit})"
    got = answer(rows.tolist(), fixed, limit)
    expect_value(got, fewest(lambda n: fixed + slowest[n] <= limit), question, suspects)


@exercise("speed-film", {"three frames on 120 cores": {}})
def film(trial, writer):
    with km.Session() as session:
        run = session.load(km.Program("film", {"writer": writer}), deadline=DEADLINE_SECONDS)
        frames = [run.wait(run.submit(WORK)) for _ in range(FRAMES)]
        reports = run.wait([run.submit(COLLECT, (core, 1), result=True) for core in range(CORES)])
    trial.show(lambda: km.views.card(frames[-1], show="load"))
    shares, steps = [report.result for report in reports], int(steps_for_each_dot(120, 130).sum())
    if sum(shares) != steps:
        raise Failure(
            f"The cores report {sum(shares):,} steps for a frame, and the picture has {steps:,}.",
            cause="Some dots were left out." if sum(shares) < steps else "Some were painted twice.",
        )
    needed = CORES * PALETTE_CYCLES + FRAMES * steps
    expect_spun(run.trace, needed, "Every core needs a palette, and every frame must be painted.")
    advice = f"The slowest core has {max(shares):,} steps, and the average is {steps // CORES:,}."
    if frames[-1].cycles > max(shares) + PALETTE_CYCLES:
        advice += " The palette is mixed again for each frame."
    trial.budget(frames[-1].cycles, slack=0.2, advice=advice)
