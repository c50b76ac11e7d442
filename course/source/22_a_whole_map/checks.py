from collections import Counter, defaultdict

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import maps
from course.kit import (
    expect_clean,
    expect_own,
    expect_through,
    expect_tiles,
    expect_value,
    whole_numbers,
)
from course.kit.judges.causes import explained
from course.kit.judges.probes import Probes
from komorebi_lite.engine.sites import quote

GROUPS = {
    "11 tiles on cores 0 to 3": {"tiles": 11, "group": (0, 4)},
    "23 tiles on cores 30 to 34": {"tiles": 23, "group": (30, 5)},
    "3 tiles on cores 0 to 7": {"tiles": 3, "group": (0, 8)},
    "any tiles on any group": {"tiles": None, "group": None},
}
ROW_PROBES = {
    "One core gets every page, from 0 to tiles − 1. There are tiles // width rows to "
    "share out, each of `width` pages. Here that is 6 // 3 = 2 rows: start 0 and "
    "length 2, or pages 0 × 3 up to 2 × 3.": (6, 0, 1, 3),
    "Rank 0 gets the first rows. Call `km.partition(rows, rank, count)`.": (12, 0, 2, 3),
    "`km.partition` gives a start and a length, in rows. The share ends at start + length, and "
    "both ends must be multiplied by `width`.": (12, 1, 2, 3),
    "The rows that are left over go to the first ranks, as `km.partition` does it.": (10, 0, 2, 2),
    "A share starts after all the rows of the ranks before it.": (10, 1, 2, 2),
    "A rank with no rows gets no pages.": (4, 2, 3, 2),
}
RANK = (
    "The same job works on cores 0 to {last}, so the rank is wrong. `core.me()` is the core's "
    "number on the card. Its rank is how far that is from `command.first`."
)


def pages_of_rows(tiles, rank, count, width):
    mine = maps.stretch(tiles // width, rank, count)
    return [page for page in range(tiles) if page // width in mine]


def works(kernels, tiles, group):
    """Whether the kernels get through a simpler job, and leave nothing behind."""
    ones = np.ones((32 * tiles, 32))
    try:
        expect_clean(maps.run(kernels, ones, ones, group, repeats=2).trace)
    except (Failure, km.KernelFailed):
        return False
    return True


def wrong_share(error, kernels, tiles, group, idle):
    """Blames the rank, or the cores with no tiles, if the kernels work without them."""
    first, count = group
    if "has returned" in getattr(error, "explanation", "") or works(kernels, tiles, group):
        return ""
    if first and works(kernels, tiles, (0, count)):
        return RANK.format(last=count - 1)
    if tiles < count and works(kernels, tiles + count, group):
        return f"It works when every core has a tile. Here core {first + tiles} has none. {idle}"
    return ""


def wrong_count(trace, tiles, group):
    """The first core whose compute kernel wants more or fewer tiles than its reader sends."""
    first, count = group
    for core, stuck in stuck_on_buffers(trace).items():
        share = len(maps.stretch(tiles, core - first, count))
        made = calls_on(trace, core, "compute", "pack_tile")
        if made == share if "compute" in stuck else made < share:
            return (
                f"The reader of rank {core - first} sends {share} tiles, and your loop takes "
                f"{'more' if made == share else 'fewer'}. Ranks below `extra` have `each + 1` "
                "tiles, and all the others have `each`."
            )
    return ""


def stuck_on_buffers(trace):
    """The kernels that wait on a buffer for ever, by core."""
    stuck = defaultdict(set)
    for span in (it for it in trace.spans if it.state == "stuck" and it.call[:2] == "cb"):
        stuck[span.core].add(span.actor)
    return dict(sorted(stuck.items()))


def calls_on(trace, core, *call):
    return sum(
        (it.core, it.state, it.actor, it.call) == (core, "work", *call) for it in trace.spans
    )


def short_read(trace, tiles, group):
    """The first reader that ended before it had fetched its whole share."""
    first, count = group
    fetched = Counter(
        it.core
        for it in trace.spans
        if it.state == "transfer" and it.subject[0].holder == trace.commands[0].args[1]
    )
    for core, stuck in stuck_on_buffers(trace).items():
        mine = maps.stretch(tiles, core - first, count)
        if "reader" not in stuck and fetched[core] < len(mine):
            return (
                f"The reader of core {core} ended after {fetched[core]} of its {len(mine)} tiles. "
                f"Its loop must take `length` pages, counted from `start`: here {mine[0]} to "
                f"{mine[-1]}. So a `range` of them stops at start + length."
            )
    return ""


def wrong_reads(trace, tiles, group):
    """The first page that a reader fetched from the wrong place, or put in the wrong buffer."""
    first, count = group
    _, left, w, _ = trace.commands[0].args
    for span in trace.spans:
        if span.state != "transfer" or span.subject[0].memory != "dram":
            continue
        source, (target,) = span.subject
        mine, line = maps.stretch(tiles, span.core - first, count), f"({quote(span.site)})"
        if (source.holder, target.holder) not in ((left, maps.LEFT), (w, maps.RIGHT)):
            return (
                f"This read mixes up the two inputs {line}. Tiles go from `left_address` to LEFT, "
                "and W goes from `w_address` to RIGHT."
            )
        if source.holder == left and mine and source.page not in mine:
            return (
                f"Core {span.core} reads page {source.page} {line}, but its share is pages "
                f"{mine[0]} to {mine[-1]}: `length` pages, counted from `start`."
            )
    return ""


def wrong_use_of_w(error, trace, tiles, group):
    if 'past the end of tensor "right"' in str(error):
        return "W is a single tile: on every core it is page 0 of its tensor."
    products = Counter()
    for span in (it for it in trace.spans if (it.actor, it.state) == ("compute", "work")):
        products[span.core] += span.call == "matmul_tiles"
        share = maps.stretch(tiles, span.core - group[0], group[1])
        if (span.call, span.subject) == ("cb_pop_front", maps.RIGHT) and products[span.core] < len(
            share
        ):
            return (
                f"W is popped before the last tile ({quote(span.site)}), and a core may read it "
                "only once. Wait for it before the loop over tiles, and pop it after the loop."
            )
    return ""


def any_map(trial):
    tiles, first, count = trial.rng.integers((8, 1, 2), (30, 100, 8)).tolist()
    return tiles, (first, count)


def judge_map(trial, outcome, expected, suspects, step):
    trial.show(lambda: km.views.timeline(outcome.event))
    expect_tiles(outcome.values, expected, suspects)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "dram", step)


@exercise(
    "map-whole-rows",
    {
        "many rows on cores 0 to 2": {"rows": (7, 12), "group": (0, 3)},
        "few rows on cores 30 to 34": {"rows": (2, 5), "group": (30, 5)},
    },
)
@Probes.of("whole_rows", pages_of_rows, ROW_PROBES)
def by_rows(trial, whole_rows, rows, group):
    rows, width, count = int(trial.rng.integers(*rows)), int(trial.rng.integers(2, 8)), group[1]
    tiles = rows * width
    for rank in range(count):
        suspects = {
            "That shares out tiles, and cuts a row in two.": list(maps.stretch(tiles, rank, count)),
        }
        expected = pages_of_rows(tiles, rank, count, width)
        question = f"whole_rows({tiles}, {rank}, {count}, {width})"
        expect_value(whole_rows(tiles, rank, count, width), expected, question, suspects)
    a, b = whole_numbers(trial.rng, (2, 32 * rows, 32 * width), 100)
    kernels = maps.adder(lambda tiles, rank, count: whole_rows(tiles, rank, count, width))
    judge_map(trial, maps.run(kernels, a, b, group), a + b, {}, "add")


@exercise("map-repair-count", GROUPS)
def repair_count(trial, compute, tiles, group):
    tiles, group = (tiles, group) if tiles else any_map(trial)
    a, b = whole_numbers(trial.rng, (2, 32 * tiles, 32), 100)
    kernels = {**maps.adder(), "compute": compute}

    def slip(error):
        if not isinstance(error, km.CommandTimeout | Failure):
            return ""
        idle = "Its reader sends nothing, so its loop must make 0 turns, not at least 1."
        cause = wrong_share(error, kernels, tiles, group, idle)
        return cause or (wrong_count(error.trace, tiles, group) if hasattr(error, "trace") else "")

    with explained(trial, slip):
        outcome = maps.run(kernels, a, b, group, repeats=2)
        judge_map(trial, outcome, a - b, {"That is the sum.": a + b}, "sub")


@exercise("map-one-matrix", GROUPS)
def one_matrix(trial, reader, compute, tiles, group):
    tiles, group = (tiles, group) if tiles else any_map(trial)
    a, w = whole_numbers(trial.rng, (32 * tiles, 32), 2), whole_numbers(trial.rng, (32, 32), 2)
    kernels = {**maps.adder(), "reader": reader, "compute": compute}
    swapped = np.vstack([w @ tile for tile in a.reshape(-1, 32, 32)])
    suspects, outcome = {"That is W × tile. W goes on the right.": swapped}, None

    def slip(error):
        if not (trace := outcome.trace if outcome else getattr(error, "trace", None)):
            return ""
        idle = (
            "Its reader must read nothing, and its compute kernel must not wait for W or pop it. "
            "Skip the command in both."
        )
        # A fault stops every kernel where it is, so only a timeout shows that a reader ended.
        has_stalled = isinstance(error, km.CommandTimeout)
        cause = wrong_reads(trace, tiles, group) or (
            has_stalled and short_read(trace, tiles, group)
        )
        cause = cause or wrong_share(error, kernels, tiles, group, idle)
        return cause or wrong_use_of_w(error, trace, tiles, group)

    with explained(trial, slip):
        outcome = maps.run(kernels, a, w, group, repeats=2)
        judge_map(trial, outcome, a @ w, suspects, "matmul")
    expect_own(outcome.trace, ["reader"])
    first, count = group
    for core in range(first + tiles, first + count):
        if outcome.trace.count("dram_reads", core):
            cause = "When `length` is 0, both kernels must skip the command, before they touch W."
            raise Failure(f"Core {core} has no tiles, and yet it reads from DRAM.", cause)
    trial.budget(
        outcome.trace.count("dram_reads") / 2,
        "pages read in a command",
        limit=tiles + min(tiles, count),
        advice="Read W once, and leave it at the front of RIGHT until the last tile is done.",
    )
    expect_own(outcome.trace, ["compute"])
