import math
from collections.abc import Iterator

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value, whole_numbers
from course.kit.compare import expect_elements
from course.kit.judges.flat import reading_the_run
from course.kit.judges.probes import Probes
from course.kit.judges.sizes import different_sizes
from komorebi_lite import workgroups as wg


@exercise("groups-locate", {f"{n} dimension{'s' * (n > 1)}": {"dimensions": n} for n in (2, 1, 3)})
def locate(trial, answer, dimensions):
    for _ in range(5):
        size = trial.rng.choice(np.arange(2, 10), dimensions, replace=False)
        group, local = trial.rng.integers(0, 30, dimensions), trial.rng.integers(0, size)
        place = group * size + local
        suspects = {
            "The group comes first, then the local id.": (local.tolist(), group.tolist()),
            "Give the whole group, then the whole local id, not a pair for each dimension.": (
                np.transpose([group, local]).tolist()
            ),
            "Each dimension has its own local size.": np.array(divmod(place, size[0])).tolist(),
        }
        arguments = tuple(place.tolist()), tuple(size.tolist())
        expected = tuple(group.tolist()), tuple(local.tolist())
        got = answer(*arguments)
        if cause := wrong_part(got, expected):
            suspects[cause] = got
        expect_value(got, expected, f"locate{arguments}", suspects)


def wrong_part(got, expected):
    if not isinstance(got, tuple | list) or len(got) != 2:
        return ""
    if any(isinstance(part, Iterator) for part in got):
        return "Those are generators. Parentheses alone make no tuple: write `tuple(...)`."
    if not all(isinstance(part, tuple | list) for part in got):
        return "Both parts are tuples, even with one dimension."
    if got[0] and not got[1]:
        return "The second tuple is empty. A `zip` can be walked only once: make a list of it."
    if {len(part) for part in got} != {len(expected[0])}:
        return "Each tuple has one number for every dimension, and there may be one to three."
    if any(isinstance(number, float) and number % 1 for number in got[0]):
        return "A group's number is whole. `/` keeps the fraction, and `//` rounds down."
    if tuple(got[0]) != expected[0]:
        return "The group is how many whole local sizes fit in the global id, counted from 0."
    return "The group is right. The local id is the remainder of global id by local size."


def operands(trial, m, k, n):
    a, b = whole_numbers(trial.rng, (m, k), 9), whole_numbers(trial.rng, (k, n), 9)
    return a, b, np.full((m, n), np.nan, np.float32)


@exercise(
    "groups-flat",
    {"3 × 7 × 5": {"sizes": (3, 7, 5)}, "6 × 2 × 4": {"sizes": (6, 2, 4)}, "another shape": {}},
)
def flat(trial, kernel, sizes=None):
    sizes = sizes or different_sizes(trial.rng, 2, 10)
    a, b, out = operands(trial, *sizes)
    arrays = {"a": a.ravel(), "b": b.ravel(), "out": out.ravel()}
    suspects = {
        "Only the last product counts. Set the total to 0 before the loop, and add with `+=`.": (
            a[:, -1:] @ b[-1:]
        ),
    }
    with reading_the_run(trial, kernel, sizes):
        launch = wg.parallel_for(wg.range(out.shape), kernel, sizes=sizes, **arrays)
        if np.isnan(out).all() and launch.reads["out"].any():
            raise Failure(
                "The result was added to the old value in `out`.",
                cause="Keep the total in a variable of your own, and store it once.",
            )
        expect_elements(out, a @ b, suspects)


@exercise(
    "groups-tiled",
    {
        "8 × 12 × 4, TS 4": {"sizes": (8, 12, 4), "ts": 4},
        "4 × 10 × 6, TS 2": {"sizes": (4, 10, 6), "ts": 2},
        "8 × 16 × 16, TS 8": {"sizes": (8, 16, 16), "ts": 8},
        "another shape": {},
    },
)
def tiled(trial, kernel, sizes=None, ts=None):
    ts = ts or int(trial.rng.integers(3, 6))
    sizes = sizes or different_sizes(trial.rng, 1, 5, unit=ts)
    a, b, out = operands(trial, *sizes)
    shape, tile = wg.nd_range(out.shape, (ts, ts)), wg.local_accessor((ts, ts))
    suspects = {
        "Only the last tile counts: start the total before the loop.": a[:, -ts:] @ b[-ts:],
        "Only the last product counts: add each to the total with `+=`.": a[:, -1:] @ b[-1:],
    }
    with reading_the_run(trial, kernel, sizes, ts, flat=False):
        launch = wg.parallel_for(shape, kernel, a=a, b=b, out=out, a_tile=tile, b_tile=tile)
        if not launch.trace.dropped and launch.writes["out"][1, 2]:
            trial.show(lambda: km.views.footprint(launch, 1, 2))
        expect_elements(out, a @ b, suspects)
    advice = (
        "Each item should fetch one number of each input for each tile, and sum from the tiles."
    )
    trial.budget(
        launch.global_reads, "global reads", limit=2 * out.size * len(b) // ts, advice=advice
    )
    advice = "Store once, after the loop."
    trial.budget(launch.global_writes, "global writes", limit=out.size, advice=advice)
    if not launch.local_reads:
        raise Failure("Nothing was read from local memory, the only place where items can share.")


def reads_of(m, k, n, rows, columns):
    return m * k * (n // columns) + k * n * (m // rows)


READ_PROBES = {
    "A group's reads are those of A plus those of B. Writes do not count. Here there is 1 "
    "group, which reads 1 number of each: 1 + 1.": (1, 1, 1, 1, 1),
    "A row of A and a column of B each have K numbers.": (1, 5, 1, 1, 1),
    "One group reads `rows` rows of A, plus `columns` columns of B, each once. That "
    "is 3 × 5 + 4 × 5.": (3, 5, 4, 3, 4),
    "There are M / rows groups down the result, and each does its own reads. That is 2 × 35.": (
        6,
        5,
        4,
        3,
        4,
    ),
    "There are N / columns groups across the result. That is 2 × 35.": (3, 5, 8, 3, 4),
    "The number of groups is those down times those across.": (9, 5, 8, 3, 4),
}


@exercise(
    "groups-reads",
    {
        "square groups": {"square": True},
        "oblong groups": {"square": False},
        "too large to run": {"square": False, "scale": 503},
    },
)
@Probes.of("global_reads", reads_of, READ_PROBES)
def reads(trial, answer, square, scale=1):
    for _ in range(5):
        rows, columns, down, across, k = trial.rng.choice(range(2, 20), 5, replace=False).tolist()
        columns = rows if square else columns
        down, across = down * scale, across * scale
        m, n = rows * down, columns * across
        arguments = m, k, n, rows, columns
        expected = reads_of(*arguments)
        suspects = {
            "That is one group's share.": k * (rows + columns),
            "That is the naive count: a group shares what it fetches.": 2 * m * n * k,
            "Rows and columns differ: count A and B separately.": 2 * m * n * k // rows,
            "That is M * N too many: the writes of the result are not reads.": expected + m * n,
            "The groups down are M / rows, and the groups across are N / columns.": (
                (m // columns) * (n // rows) * k * (rows + columns)
            ),
            "A is read once for each group across, and B once for each group down.": (
                m * k * down + k * n * across
            ),
        }
        got = answer(*arguments)
        # A right formula that divides with / may be out in its last bit.
        if isinstance(got, float) and math.isclose(got, expected, rel_tol=1e-13):
            got = expected
        expect_value(got, expected, f"global_reads{arguments}", suspects)
