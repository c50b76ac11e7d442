import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import pairs
from course.given.boat_tile import boat_tile
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers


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
        "That moves the picture up. Row r of the answer takes a row from above it.": wanted.T,
        "The rows that fall off the bottom are lost. Wrap them round.": np.tril(wanted),
    }
    suspects["That is the moved picture. Return the tile that moves it."] = drawn["wanted"]
    suspects["That tile moves nothing. The column of each 1 must depend on `steps`."] = np.eye(32)
    for cause, mistake in suspects.items():
        if steps and np.array_equal(tile, mistake):
            raise Failure(f"sink({steps}) does not draw the wanted picture.", cause=cause)
    expect_tiles(tile, wanted)


@exercise(
    "first-longest-wait",
    {
        "a long wait in the middle": {"place": 2},
        "a late start": {"place": 0},
        "an early finish": {"place": 4},
    },
)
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
