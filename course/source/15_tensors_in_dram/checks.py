import math
from numbers import Integral

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.banks import time_reads
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

TILES_DOWN = 64


LOCATE = Probes(
    "locate",
    [
        Probe(
            (3, 0, 64, 8),
            (3, 0),
            "The bank is 3 % 8 = 3. It has 3 // 8 = 0 pages before this one, so the place is "
            "the address, 0, plus 0 × 64 bytes.",
        ),
        Probe(
            (11, 0, 64, 8),
            (3, 64),
            "After the last bank comes bank 0 again. The bank is 11 % 8.",
            part=0,
        ),
        Probe(
            (19, 0, 128, 8),
            (3, 256),
            "19 // 8 = 2 pages come before it in its bank. 128 bytes are exactly 2 units of "
            "64, so each page takes 2 × 64 = 128 bytes, and this one starts 2 × 128 bytes on.",
        ),
        Probe(
            (19, 6400, 128, 8),
            (3, 6656),
            "The tensor's `address` is added once, as it is, in every bank.",
        ),
        Probe(
            (13, 0, 128, 5),
            (3, 256),
            "Use the `banks` that is given, for the bank and for the pages before it. It is 8 "
            "only on our card.",
        ),
        Probe(
            (35, 0, 70, 8),
            (3, 512),
            "Round each page's size up to a multiple of 64 first, here to 128, and then "
            "multiply. 70 bytes need 2 units of 64, and 35 // 8 = 4 pages come before it: 4 ×"
            " 128.",
        ),
    ],
)


@exercise(
    "dram-locate", {"tiles": {"sizes": [1088, 2048]}, "rows": {"sizes": [36, 100, 200, 1000]}}
)
@LOCATE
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


USED = Probes(
    "banks_used",
    [
        Probe(
            (1, 8),
            8,
            "Pages next to each other visit every bank. Count each bank once, however often it is "
            "read.",
        ),
        Probe((8, 8), 1, "Page n is in bank `n % banks`, so all these pages are in one bank."),
        Probe((2, 8), 4, "These pages are in banks 0, 2, 4 and 6, and then in bank 0 again."),
        Probe((3, 8), 8, "The walk goes round more than once: banks 0, 3, 6, 1, 4, 7, 2, 5."),
        Probe(
            (6, 8),
            4,
            "Banks 0, 6, 4, 2: the common factor of the stride and `banks` is the gap between "
            "them.",
        ),
        Probe(
            (1, 15), 15, "Use the `banks` that is given, and follow enough pages to reach them all."
        ),
        Probe((9, 12), 4, "Banks 0, 9, 6, 3: any common factor leaves banks out, not only 2."),
    ],
)


@exercise("dram-banks-used", {"eight banks": {"counts": [8]}, "others": {"counts": [6, 7, 12, 15]}})
@USED
def used(trial, banks_used, counts):
    # One value can fit several mistakes, so these strides are chosen to tell them apart.
    if [banks_used(it, 8) for it in (4, 6, 5)] == [4, 2, 1]:
        cause = "That is the common factor: the gap between the banks used, not their number."
        raise Failure("banks_used(4, 8) gave 4, but should give 2.", cause)
    for stride in trial.rng.permutation([*range(1, 31), *trial.rng.integers(31, 500, 6)]).tolist():
        banks = int(trial.rng.choice(counts))
        suspects = {
            "That counts every bank, or one bank several times. Count each different bank "
            "once. A stride that shares a factor with the number of banks misses some.": banks,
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
        advice=f"{advice} Fewer would do as well: "
        "take the first width that shares no factor with 8.",
    )
    event = time_reads(range(0, TILES_DOWN * stored, stored))
    trial.show(lambda: km.views.banks(event))
    busiest = max(event.trace.count("bank_bytes", subject=bank) for bank in range(8))
    trial.report(event.cycles)
    trial.budget(
        busiest // 2048,
        "pages from the busiest bank",
        limit=TILES_DOWN // 8,
        advice=f"{advice} That stride and the 8 banks share the factor "
        f"{math.gcd(stored, 8)}, so some banks stand idle. "
        "Only a stride with no common factor reaches them all.",
    )
