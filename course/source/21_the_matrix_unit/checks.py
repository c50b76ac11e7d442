import math

from autograder import exercise
from course.given import pairs
from course.kit import expect_value
from course.kit.judges.pairs import PAIR_CASES, judge_pairs
from course.kit.judges.probes import Probe, Probes

# Sums of 32 products of numbers up to 2 are exact in bfloat16.
EXACT = {"through": ["matmul"], "largest": 2}
BY_PLACE = "Each number was multiplied by the one in the same place: that is mul_tiles."
SWAPPED = "That is B × A. The left tile is the one that matmul_tiles is given first."


@exercise("matmul-one-tile", PAIR_CASES)
def one_tile(trial, compute, batches):
    suspects = {
        SWAPPED: lambda a, b: [b @ a],
        "The first tile was multiplied by itself. The second is tile 1.": lambda a, b: [a @ a],
        BY_PLACE: lambda a, b: [a * b],
    }
    reader = pairs.reader_into_left
    judge_pairs(trial, compute, batches, lambda a, b: [a @ b], suspects, reader=reader, **EXACT)


@exercise("matmul-repair-startup", PAIR_CASES)
def repair_startup(trial, compute, batches):
    suspects = {
        "The tile was added to itself. Change the init, not the operation.": lambda a, _: [a + a],
        BY_PLACE: lambda a, _: [a * a],
    }
    reader = pairs.reader_of_left
    judge_pairs(trial, compute, batches, lambda a, _: [a @ a], suspects, reader=reader, **EXACT)


@exercise("matmul-both-orders", PAIR_CASES)
def both_orders(trial, compute, batches):
    suspects = {
        "Both products went into one register, which added them up.": (
            lambda a, b: [a @ b + b @ a] * 2
        ),
        "A × B came out twice. For B × A, swap the two buffers.": lambda a, b: [a @ b] * 2,
        "B × A came first, and A × B should. Tiles leave in the order in which their registers "
        "are packed.": lambda a, b: [b @ a, a @ b],
    }
    judge_pairs(trial, compute, batches, lambda a, b: [a @ b, b @ a], suspects, **EXACT)


LARGEST = Probes(
    "largest_exact",
    [
        Probe(
            (1, 7),
            11,
            "The one product is m × m at most, and must not pass 2**7 = 128. 11 × 11 is safe, and "
            "12 × 12 is not.",
        ),
        Probe(
            (5, 7),
            5,
            "A sum has `side` products of m × m each. 5 × 5 × 5 is within 128, and 5 × 6 × 6 is "
            "not.",
        ),
        Probe((4, 8), 8, "4 × 8 × 8 is exactly 2**8, which the format holds."),
        Probe(
            (3, 24),
            2364,
            "3 × 2364 × 2364 is within 2**24, and 3 × 2365 × 2365 is not. The root is 2364.8,"
            " and m is the whole number below it, however large.",
        ),
    ],
)


@exercise(
    "matmul-largest-exact",
    {
        "small tiles": {"sides": (3, 20), "powers": False},
        "large tiles": {"sides": (40, 200), "powers": False},
        "a sum that just reaches the limit": {"sides": (1, 4), "powers": True},
    },
)
@LARGEST
def largest_exact(trial, answer, sides, powers):
    for _ in range(6):
        side, bits = int(trial.rng.integers(*sides)), int(trial.rng.integers(8, 25))
        if powers:
            side, bits = 4**side, bits // 2 * 2
        suspects = {
            "Both numbers of a product can be as large as m.": 2**bits // side,
            "A result is the sum of `side` products, not one.": math.isqrt(2**bits),
            "The format holds 2**bits itself exactly.": math.isqrt((2**bits - 1) // side),
            "m is a whole number: round down.": math.sqrt(2**bits / side),
        }
        question = f"largest_exact({side}, {bits})"
        expect_value(answer(side, bits), math.isqrt(2**bits // side), question, suspects)
