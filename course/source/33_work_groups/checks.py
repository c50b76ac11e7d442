import math

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value, whole_numbers
from course.kit.compare import expect_elements
from course.kit.judges.flat import naming_strides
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
        expect_value(answer(*arguments), expected, f"locate{arguments}", suspects)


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
    with naming_strides(sizes):
        launch = wg.parallel_for(wg.range(out.shape), kernel, sizes=sizes, **arrays)
    if np.isnan(out).all() and launch.reads["out"].any():
        raise Failure(
            "The result was added to the old value in `out`.",
            cause="Keep the total in a variable of your own, and store it once.",
        )
    m, k, n = sizes
    by_m = np.take(a, m * np.arange(m)[:, None] + np.arange(k), mode="wrap")
    suspects = {
        "A row of A is K numbers long, not M.": by_m @ b,
        "B was read column after column, but it lies row after row.": a @ b.reshape(n, k).T,
    }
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
    launch = wg.parallel_for(shape, kernel, a=a, b=b, out=out, a_tile=tile, b_tile=tile)
    if not launch.trace.dropped and launch.writes["out"][1, 2]:
        trial.show(lambda: km.views.footprint(launch, 1, 2))
    first = a[:, :ts] @ b[:ts]
    overlapping = sum(a[:, t : t + ts] @ b[t : t + ts] for t in range(len(b) // ts))
    suspects = {
        "Only the last tile counts: start the total before the loop.": a[:, -ts:] @ b[-ts:],
        "Only the first tile counts: walk along all of K.": first,
        "The first tile was loaded every time: add the tile's start.": first * (len(b) // ts),
        "The tiles overlap: tile number t starts at t * ts along K, not at t.": overlapping,
        "B's first tile was loaded every time: add the tile's start to its row.": (
            a @ np.tile(b[:ts], (len(b) // ts, 1))
        ),
        "A's first tile was loaded every time: add the tile's start to its column.": (
            np.tile(a[:, :ts], len(b) // ts) @ b
        ),
    }
    expect_elements(out, a @ b, suspects)
    advice = "Each item should fetch one number of each input for each tile."
    trial.budget(
        launch.global_reads, "global reads", limit=2 * out.size * len(b) // ts, advice=advice
    )
    advice = "Store once, after the loop."
    trial.budget(launch.global_writes, "global writes", limit=out.size, advice=advice)
    if not launch.local_reads:
        raise Failure("Nothing was read from local memory, the only place where items can share.")


@exercise(
    "groups-reads",
    {
        "square groups": {"square": True},
        "oblong groups": {"square": False},
        "too large to run": {"square": False, "scale": 503},
    },
)
def reads(trial, answer, square, scale=1):
    for _ in range(5):
        rows, columns, down, across, k = trial.rng.choice(range(2, 20), 5, replace=False).tolist()
        columns = rows if square else columns
        down, across = down * scale, across * scale
        m, n = rows * down, columns * across
        suspects = {
            "That is one group's share.": k * (rows + columns),
            "That is the naive count: a group shares what it fetches.": 2 * m * n * k,
            "Rows and columns differ: count A and B separately.": 2 * m * n * k // rows,
        }
        arguments = m, k, n, rows, columns
        expected = m * k * across + k * n * down
        got = answer(*arguments)
        # A right formula that divides with / may be out in its last bit.
        if isinstance(got, float) and math.isclose(got, expected, rel_tol=1e-13):
            got = expected
        expect_value(got, expected, f"global_reads{arguments}", suspects)
