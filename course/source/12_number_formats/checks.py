import math

from autograder import Failure, exercise
from course.kit import expect_value


@exercise(
    "format-gap",
    {
        "large numbers": {"exponents": (3, 30), "exact": False},
        "numbers below one": {"exponents": (-20, 0), "exact": False},
        "powers of two": {"exponents": (-8, 20), "exact": True},
    },
)
def gap(trial, gap_at, exponents, exact):
    for _ in range(8):
        exponent, bits = int(trial.rng.integers(*exponents)), int(trial.rng.integers(3, 25))
        x = 2.0**exponent * (1 if exact else int(trial.rng.integers(9, 16)) / 8)
        expected = 2.0 ** (exponent - bits + 1)
        suspects = {
            "Half the gap: one of the bits stands before the point.": expected / 2,
            "Twice the gap: round the exponent down, even when it is negative.": expected * 2,
            "The gap is the same all the way from one power of two to the next.": (
                x / 2 ** (bits - 1)
            ),
        }
        expect_value(gap_at(x, bits), expected, f"gap_at({x}, {bits})", suspects)


@exercise(
    "format-round-bits",
    {
        "below half": {"past_half": -1},
        "above half": {"past_half": 1},
        "ties": {"past_half": 0},
    },
)
def round_bits(trial, round_pattern, past_half):
    for odd in (0, 1) * 6:
        dropped = int(trial.rng.integers(4, 21))
        top, half = int(trial.rng.integers(1, 2 ** (30 - dropped))) * 2 + odd, 2 ** (dropped - 1)
        pattern = (top << dropped) + half + past_half * int(trial.rng.integers(1, half))
        if past_half:
            suspects = {
                "The dropped bits are worth more than half a unit, so this must round up. Half "
                "is 1 << (dropped - 1).": top,
                "The dropped bits are worth less than half a unit, 1 << (dropped - 1).": top + 1,
            }
        else:
            suspects = {"A tie goes to the even neighbour, up or down.": top + 1 - odd}
        # Python's own round sends ties to even, and this quotient is exact.
        expected = round(pattern / 2**dropped)
        question = f"round_pattern({pattern:#b}, {dropped})"
        expect_value(round_pattern(pattern, dropped), expected, question, suspects)


@exercise(
    "format-encode-block",
    {
        "an ordinary block": {"largest": 0.7},
        "the largest is negative": {"largest": -0.7},
        "the largest is a power of two": {"largest": 0.5},
        "the largest rounds up": {"largest": 0.9999},
        "the most negative rounds down": {"largest": -0.9999},
    },
)
def encode(trial, encode_block, largest):
    for _ in range(4):
        bits, above = int(trial.rng.integers(3, 10)), 2.0 ** int(trial.rng.integers(-2, 9))
        shares = trial.rng.permutation([largest, 0.2, *trial.rng.uniform(-0.2, 0.2, 3).round(3)])
        values = [float(share * above) for share in shares]
        question, step = f"encode_block({values}, {bits})", above / 2**bits
        got = encode_block(list(values), bits)
        if not isinstance(got, tuple | list) or len(got) != 2:
            raise Failure(f"{question} gave {got!r}.", cause="Return a pair: (step, counts).")
        suspects = {"The power of two must be greater than the largest magnitude.": step / 2}
        if largest < 0:
            cause = "The step follows the largest magnitude, which may be a negative number's."
            suspects[cause] = 2.0 ** (math.frexp(max(values))[1] - bits)
        expect_value(got[0], step, f"For the step, {question}", suspects)
        nearest, most = [round(value / step) for value in values], 2**bits - 1
        suspects = {
            f"A count of {most + 1} does not fit in {bits} bits.": nearest,
            "The counts were cut towards zero, not rounded.": [int(v / step) for v in values],
        }
        counts = [max(-most, min(most, count)) for count in nearest]
        expect_value(got[1], counts, f"For the counts, {question}", suspects)
