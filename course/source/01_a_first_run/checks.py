import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import pairs
from course.given.boat_tile import boat_tile
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers
from course.kit.judges.causes import explained
from course.kit.judges.probes import Probes

UPWARDS = (
    "That moves the picture up, so the 1s are on the wrong side of the diagonal. Row r should have "
    "its 1 in column r - steps. Is the sign wrong, or are rows and columns exchanged?"
)
WRAP = "Rows and columns go from 0 to 31. `% 32`, after the sum in brackets, wraps a number round."


@exercise("first-microseconds", {"our chip": {"ours": True}, "other chips": {"ours": False}})
def microseconds(trial, answer, ours):
    for _ in range(3):
        megahertz = 1350 if ours else 100 * int(trial.rng.integers(4, 13))
        time = int(trial.rng.integers(2, 40)) + 0.5
        cycles = int(time * megahertz)
        suspects = {
            "That is rounded down. Divide with /, not //.": cycles // megahertz,
            "A faster clock needs less time, not more: divide.": cycles * megahertz,
            "The division is upside down.": megahertz / cycles,
            "That is rounded. Keep the fraction.": round(time),
            "That is in seconds. A microsecond has `megahertz` cycles.": cycles / (megahertz * 1e6),
            "That is still the number of cycles. Divide it by the cycles in a microsecond.": cycles,
            "Use the argument `megahertz`: not every chip has 1,350.": cycles / 1350,
        }
        got = answer(cycles, megahertz)
        if not (isinstance(got, float) and np.isclose(got, time)):
            expect_value(got, time, f"microseconds({cycles}, {megahertz})", suspects)


@exercise("first-mirror", {"the boat": {"noise": False}, "a random picture": {"noise": True}})
def mirror(trial, kernel, noise):
    picture = whole_numbers(trial.rng, (32, 32), 8) if noise else boat_tile()
    moves = np.eye(32)[::-1]
    outcome = pairs.run(kernel, moves, picture)
    wanted = picture[:, ::-1]
    if not noise:
        trial.show(lambda: km.views.matrices({"yours": outcome.values, "wanted": wanted}))
    suspects = {
        "The picture is upside down: that is still `moves` times `picture`.": picture[::-1],
        "`moves` was multiplied by itself. Name each tile once.": moves @ moves,
        "The picture was multiplied by itself. Name each tile once.": picture @ picture,
        "Both products were added up. Keep one `matmul_tiles` line, and delete the old one.": (
            wanted + picture[::-1]
        ),
    }
    expect_tiles(outcome.values, wanted, suspects)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "matmul")


@exercise(
    "first-sink",
    {
        "a few rows": {"between": (3, 10)},
        "not at all": {"between": (0, 1)},
        "off the bottom": {"between": (17, 28)},
    },
)
def sink(trial, answer, between):
    steps = int(trial.rng.integers(*between))
    with explained(trial, lambda error: WRAP * ("axis" in str(error) and "size 32" in str(error))):
        tile = answer(steps)
    if tile is None:
        raise Failure(f"sink({steps}) gave None.", cause="Is a `return` missing?")
    if np.shape(tile) != (32, 32):
        raise Failure(f"sink({steps}) gave something of shape {np.shape(tile)}, not (32, 32).")
    wanted = np.roll(np.eye(32), steps, axis=0)
    drawn = {
        "your tile": tile,
        "times the boat": tile @ boat_tile(),
        "wanted": wanted @ boat_tile(),
    }
    trial.show(lambda: km.views.matrices(drawn))
    suspects = {
        UPWARDS: wanted.T,
        "The rows that fall off the bottom are lost. Wrap them round.": np.tril(wanted),
    }
    suspects["That is the moved picture. Return the tile that moves it."] = drawn["wanted"]
    suspects["That tile moves nothing. The column of each 1 must depend on `steps`."] = np.eye(32)
    for cause, mistake in suspects.items():
        if steps and np.array_equal(tile, mistake):
            raise Failure(f"sink({steps}) does not draw the wanted picture.", cause=cause)
    with explained(trial, lambda _: what_it_does(np.asarray(tile), steps)):
        expect_tiles(tile, wanted)


def what_it_does(tile, steps):
    """Row r of a recipe says which row of the picture becomes row r of the answer."""
    for row, numbers in enumerate(tile):
        if (count := np.count_nonzero(numbers)) != 1:
            return (
                f"Row {row} of your tile has {count} ones or other numbers. Start from zeros, "
                "and put exactly one 1 in each of the rows 0 to 31."
            )
        if numbers.sum() != 1:
            return f"Row {row} holds {numbers.sum():g}. Only a 1 copies a row unchanged."
    taken = tile.argmax(axis=1)
    if (np.diff(taken) % 32 == 31).all():
        return (
            "Your tile also turns the picture upside down, as `31 - row` did in `moves`. Here "
            "the column of the 1 must grow with the row."
        )
    if (np.diff(taken) % 32 == 1).all():
        return f"Your tile moves the picture down by {-taken[0] % 32} rows, not by {steps}."
    row = np.flatnonzero(taken != (np.arange(32) - steps) % 32)[0]
    return (
        f"Row {row} of the answer takes row {taken[row]} of the picture. Each row must take the "
        "one that is `steps` above it, wrapped round with `% 32`."
    )


WAIT_PROBES = {
    "This worker works from cycle 0 to `finish`, so the gaps before and after its one"
    " stretch are both 0. A wait is a gap: it runs from each stretch's end to the next"
    " start, or to `finish`.": ([(0, 10)], 10),
    "A wait lasts from the end of one stretch to the start of the next.": ([(0, 10), (15, 22)], 22),
    "The wait from cycle 0 to the first stretch counts too.": ([(7, 10)], 10),
    "The wait from the end of the last stretch to `finish` counts too.": ([(0, 10), (11, 14)], 20),
    "Every gap counts, and each begins at the end of the stretch just before it.": (
        [(0, 10), (12, 20), (29, 33)],
        33,
    ),
    "Keep the longest wait so far. A later, shorter one must not replace it.": (
        [(0, 10), (19, 22), (24, 30)],
        31,
    ),
}


def longest_gap(stretches, finish):
    edges = [0, *np.ravel(stretches), finish]
    return int(np.diff(edges)[::2].max())


@exercise(
    "first-longest-wait",
    {
        "a long wait in the middle": {"place": 2},
        "a late start": {"place": 0},
        "an early finish": {"place": 4},
    },
)
@Probes.of("longest_wait", longest_gap, WAIT_PROBES)
def longest_wait(trial, answer, place):
    waits = trial.rng.integers(5, 60, 5).tolist()
    waits[place] += 100
    stretches, now = [], waits[0]
    for wait in waits[1:]:
        end = now + int(trial.rng.integers(5, 50))
        stretches.append((now, end))
        now = end + wait
    suspects = {
        "The wait after the last stretch counts too.": max(waits[:-1]),
        "The wait before the first stretch counts too.": max(waits[1:]),
        "That is all the waits added up, not the longest.": sum(waits),
        "That is the longest stretch of work.": max(end - start for start, end in stretches),
    }
    question = f"longest_wait({stretches}, {now})"
    expect_value(answer(stretches, now), max(waits), question, suspects)
