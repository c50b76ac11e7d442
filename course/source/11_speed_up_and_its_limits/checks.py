from collections import Counter
from numbers import Integral

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import WORK
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

CORES, FRAME_PALETTE_CYCLES = 120, 100_000


def paint_frames(core):
    for command in core.commands():
        core.spin(FRAME_PALETTE_CYCLES)
        core.spin(km.partition(command.a0, core.me() - command.first, command.count).len)


FIT = Probes(
    "fit",
    [
        Probe(
            ((2, 700), (6, 300)),
            (100.0, 1200.0),
            "The fixed cost is the same in both, so the 400 cycles between them are `work` "
            "times (1/2 - 1/6). Take both differences in the same order. So `work` is 400 / "
            "(1/3) = 1200, and it is the second value.",
            part=1,
        ),
        Probe(
            ((2, 700), (6, 300)),
            (100.0, 1200.0),
            "The work is right. The fixed cost is one measurement's cycles, less the work "
            "divided by the cores of that same measurement. That is 700 - 1200 / 2.",
            part=0,
        ),
        Probe(((6, 300), (2, 700)), (100.0, 1200.0), "Either measurement may come first."),
    ],
)


@exercise(
    "speed-fit",
    {
        "one core and many": {"choices": [(1, 8), (1, 12), (1, 30)]},
        "two groups": {"choices": [(2, 10), (4, 24), (5, 60)]},
        "the larger group first": {"choices": [(12, 3), (40, 6), (120, 20)]},
        "on a card with more cores": {"choices": [(150, 600), (400, 240)]},
    },
)
@FIT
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
        expect_value(got, [float(fixed), float(work)], f"fit({one}, {other})", suspects)


FEWEST = Probes(
    "fewest_cores",
    [
        Probe(
            ([10, 10, 10, 10], 0, 45),
            1,
            "The time is the fixed 0 plus the 4 rows of 10, and the limit is 45. One core "
            "does all 40 cycles in time. Try 1 first, and return the first count that is "
            "enough.",
        ),
        Probe(
            ([10, 10], 0, 15),
            2,
            "One core takes 20 cycles, and two take 10 each, against a limit of 15. One core "
            "is too slow, so try the next count. Give None only after them all.",
        ),
        Probe(
            ([10, 10, 10, 10], 0, 25),
            2,
            "A core's work is the sum of the rows in its slice, and two cores have 20 each.",
        ),
        Probe(
            ([10, 10, 10, 30], 0, 45),
            2,
            "The slowest core sets the time: the largest of the sums, here 40.",
        ),
        Probe(
            ([10, 10, 10, 30], 0, 35),
            3,
            "km.partition cuts these rows 2, 2 for two cores, and 2, 1, 1 for three. Every rank "
            "counts, the last one too.",
        ),
        Probe(
            ([10, 10, 10, 10], 100, 125),
            2,
            "Two cores take 100 + 20 cycles, and one takes 100 + 40. The fixed cost is paid "
            "once, however many cores or rows there are.",
        ),
        Probe(([10, 10, 10, 10], 0, 20), 2, "Finishing exactly on the limit is allowed."),
        Probe(
            ([10, 10, 10, 10], 0, 5), None, "When no number of cores is enough, the result is None."
        ),
    ],
)


@exercise(
    "speed-fewest-cores",
    {
        "even rows": {"hump": 0, "spare": 5},
        "costly rows in the middle": {"hump": 900, "spare": 5},
        "exactly on the limit": {"hump": 900, "spare": 0},
        "a limit that nothing meets": {"hump": 900, "spare": None},
        "as many rows as cores": {"hump": 0, "spare": 5, "needs_all": True},
    },
)
@FEWEST
def fewest_cores(trial, answer, hump, spare, needs_all=False):
    rows = np.full(CORES if needs_all else int(trial.rng.integers(30, 50)), 100)
    rows[12:20] += 10 * trial.rng.integers(hump // 20, hump // 10 + 1, 8)
    fixed = 100 * int(trial.rng.integers(20, 40))
    counts = range(1, CORES + 1)
    # NumPy gives the extra items to the first slices, as km.partition does.
    slowest = {n: max(int(part.sum()) for part in np.array_split(rows, n)) for n in counts}
    if needs_all:
        limit = fixed + slowest[CORES] + spare
    elif spare is None:
        limit = fixed + int(rows.max()) - 10
    else:
        limit = fixed + min(slowest[n] for n in range(1, trial.rng.integers(6, 16))) + spare

    def fewest(meets):
        return next(filter(meets, counts), None)

    def to_the_length(n):
        shares = (km.partition(len(rows), rank, n) for rank in range(n))
        return fixed + max(rows[start:length].sum() for start, length in shares) <= limit

    suspects = {
        "The fixed cost is part of the time.": fewest(lambda n: slowest[n] <= limit),
        "Finishing exactly on the limit is allowed.": fewest(lambda n: fixed + slowest[n] < limit),
        "That goes by the average core. The slowest sets the time.": fewest(
            lambda n: fixed + rows.sum() / n <= limit
        ),
        "km.partition gives a start and a length, so a slice ends at start + length.": fewest(
            to_the_length
        ),
    }
    shown = f"[100] * {CORES}" if needs_all else rows.tolist()
    question = f"fewest_cores({shown}, {fixed}, {limit})"
    got = answer(rows.tolist(), fixed, limit)
    if got is None and spare is not None and not needs_all and trial.explains:
        raise Failure(f"{question} gave None.", FEWEST.first_wrong(answer))
    if needs_all and got is None:
        raise Failure(f"{question} gave None.", f"Does your loop reach {CORES} cores?")
    expect_value(got, fewest(lambda n: fixed + slowest[n] <= limit), question, suspects)


@exercise(
    "speed-film",
    {
        "a short film": {"typical": [3_000_000, 12_000_000, 1_800_000, 7_200_000]},
        "a longer film, with one frame nearly blank": {
            "typical": [9_100_000, 2_300_000, 60_000, 14_500_000, 4_700_000, 1_800_000]
        },
    },
)
def film(trial, plan, typical):
    sizes = trial.rng.permutation(typical + [4_000_000] * int(trial.rng.integers(3)))
    frames = (sizes // 100 * trial.rng.integers(85, 125, len(sizes))).tolist()
    if (groups := plan(list(frames))) is None:
        raise Failure("plan_film gave None.", cause="Is a `return` missing?")
    groups = list(groups)
    if len(groups) != len(frames):
        raise Failure(f"There are {len(frames)} frames, but the plan has {len(groups)} groups.")
    for first, count in groups:
        if not (isinstance(first, Integral) and isinstance(count, Integral)):
            raise Failure(f"The plan has the group ({first}, {count}).", cause="Cores come whole.")
        if count < 1:
            cause = "Even the cheapest frame needs a core."
            raise Failure(f"The plan has the group ({first}, {count}).", cause=cause)

    with km.Session() as session:
        run = session.load(km.Program("film", {"writer": paint_frames}, depth=len(frames)))
        orders = zip(groups, frames, strict=True)
        events = run.wait([run.submit(WORK, group, (cycles,)) for group, cycles in orders])
    trial.show(lambda: km.views.timeline(run.trace))
    palettes = Counter(core for first, count in groups for core in range(first, first + count))
    core, mixed = palettes.most_common(1)[0]
    if mixed > 1:
        advice = f"Fixed cost: core {core} mixes {mixed} palettes, one after another."
        if len(set(map(tuple, groups))) > 1:
            advice += " The groups overlap. Each is (first, count), and starts where the last ends."
    else:
        loads = [cycles // count for (_, count), cycles in zip(groups, frames, strict=True)]
        advice = (
            f"Imbalance: each core of frame {loads.index(max(loads))} paints for {max(loads):,} "
            f"cycles, and the average over the card is {sum(frames) // CORES:,}. "
            f"The plan uses {len(palettes)} of the {CORES} cores. A frame's share of them should "
            "follow its share of the work."
        )
    # No plan beats one palette and an even share of the work, after the last frame is submitted.
    best = events[-1].start + FRAME_PALETTE_CYCLES + sum(frames) // CORES
    trial.budget(max(event.end for event in events), limit=round(1.25 * best, -3), advice=advice)
