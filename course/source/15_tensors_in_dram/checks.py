from numbers import Integral

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.banks import time_reads
from course.kit import expect_value

TILES_DOWN = 64


@exercise(
    "dram-locate", {"tiles": {"sizes": [1088, 2048]}, "rows": {"sizes": [36, 100, 200, 1000]}}
)
def located(trial, locate, sizes):
    for _ in range(8):
        page, units, banks = trial.rng.integers((20, 100, 3), (500, 900, 13)).tolist()
        size, address = int(trial.rng.choice(sizes)), units * 64
        spacing, (depth, bank) = size + -size % 64, divmod(page, banks)
        suspects = {
            "Only the pages in the same bank come before it.": (bank, address + page * spacing),
            "Pages are spaced by their size rounded up to 64.": (bank, address + depth * size),
            "The tensor's share of each bank begins at its address.": (bank, depth * spacing),
        }
        question = f"locate({page}, {address}, {size}, {banks})"
        got = locate(page, address, size, banks)
        expect_value(got, (bank, address + depth * spacing), question, suspects)


@exercise("dram-banks-used", {"eight banks": {"counts": [8]}, "others": {"counts": [6, 7, 12, 15]}})
def used(trial, banks_used, counts):
    # One value can fit several mistakes, so these strides are chosen to tell them apart.
    if [banks_used(it, 12) for it in (8, 9, 5)] == [4, 3, 1]:
        cause = "That is the common factor: the gap between the banks used, not their number."
        raise Failure("banks_used(8, 12) gave 4, but should give 3.", cause)
    for stride in trial.rng.permutation([*range(1, 31), *trial.rng.integers(31, 500, 6)]).tolist():
        banks = int(trial.rng.choice(counts))
        suspects = {
            "A stride that shares a factor with the number of banks misses some.": banks,
            "The walk goes round more than once before it repeats.": max(1, banks // stride),
        }
        expected = len({page * stride % banks for page in range(banks)})
        question = f"banks_used({stride}, {banks})"
        expect_value(banks_used(stride, banks), expected, question, suspects)


@exercise(
    "dram-stored-width",
    {
        "a multiple of eight": {"remainder": 0},
        "a multiple of four": {"remainder": 4},
        "another even width": {"remainder": 6},
        "an odd width": {"remainder": 7},
    },
)
def widened(trial, stored_width, remainder):
    width = 8 * int(trial.rng.integers(1, 8)) + remainder
    stored = stored_width(width)
    if not isinstance(stored, Integral) or stored < width:
        raise Failure(
            f"stored_width({width}) gave {stored!r}.",
            cause="It must be a whole number of tiles, with room for the matrix.",
        )
    advice = f"A width of {width} was stored as {stored}."
    trial.budget(
        stored - width,
        "added to the width",
        limit=1 - width % 2,
        advice=f"{advice} Fewer would do as well.",
    )
    event = time_reads(range(0, TILES_DOWN * stored, stored))
    trial.show(lambda: km.views.banks(event))
    busiest = max(event.trace.count("bank_bytes", subject=bank) for bank in range(8))
    trial.report(event.cycles)
    trial.budget(
        busiest // 2048,
        "pages from the busiest bank",
        limit=TILES_DOWN // 8,
        advice=f"{advice} With that stride, some banks stand idle.",
    )
