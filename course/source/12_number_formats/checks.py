import math

from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.judges.probes import Probe, Probes

GAP = Probes(
    "gap_at",
    [
        Probe(
            (1.5, 8),
            1 / 128,
            "From 1 to 2 the exponent is 0: log2, rounded down. One of the 8 bits stands "
            "before the point, so 7 come after it. The gap is 2**(0 - 7).",
        ),
        Probe((1.5, 4), 1 / 8, "Each bit fewer doubles the gap. Use the `bits` that is given."),
        Probe(
            (300.0, 8),
            2.0,
            "The gap doubles at each power of two. The exponent is the logarithm to base 2, "
            "`math.log2`, rounded down: here 8. The gap is 2**(8 - 7).",
        ),
        Probe(
            (0.3, 4),
            1 / 32,
            "log2(0.3) is about -1.7. Round the exponent down, even when it is negative: here"
            " to -2. The gap is 2**(-2 - 3).",
        ),
        Probe(
            (4.0, 4),
            0.5,
            "An exact power of two has the gap above it. Its exponent is its log2 itself: "
            "here 2. The gap is 2**(2 - 3).",
        ),
    ],
)


@exercise(
    "format-gap",
    {
        "large numbers": {"exponents": (3, 30), "exact": False},
        "numbers below one": {"exponents": (-20, 0), "exact": False},
        "powers of two": {"exponents": (-8, 20), "exact": True},
    },
)
@GAP
def gap(trial, gap_at, exponents, exact):
    for _ in range(8):
        exponent, bits = int(trial.rng.integers(*exponents)), int(trial.rng.integers(3, 25))
        x = 2.0**exponent * (1 if exact else int(trial.rng.integers(9, 16)) / 8)
        expected = 2.0 ** (exponent - bits + 1)
        suspects = {
            "The gap is the same all the way from one power of two to the next.": (
                x / 2 ** (bits - 1)
            ),
        }
        expect_value(gap_at(x, bits), expected, f"gap_at({x}, {bits})", suspects)


ROUNDING = Probes(
    "round_pattern({:#x}, {})",
    [
        Probe(
            (0x40001, 16),
            4,
            "Shifted right by 16, the kept bits are 4. The low 16 bits are 1, and half a unit"
            " is 0x8000. The dropped bits are worth less than half a unit, so the kept bits "
            "stay. Give them as they are, shifted down.",
        ),
        Probe(
            (0x57FFF, 16),
            5,
            "The kept bits are 5, and the dropped bits are 0x7fff. Less than half a unit "
            "rounds down, even when the kept bits are odd. Half is 1 << (dropped - 1).",
        ),
        Probe(
            (0x5C000, 16),
            6,
            "The kept bits are 5, and all 16 dropped bits are 0xc000. More than half a unit "
            "rounds up, by adding 1. Half is 1 << (dropped - 1).",
        ),
        Probe(
            (0x4C000, 16),
            5,
            "More than half a unit rounds up, odd or even. Only a tie looks at that.",
        ),
        Probe(
            (0x48000, 16),
            4,
            "A tie goes to the even neighbour. The kept bits, `top`, are even here, so they stay.",
        ),
        Probe(
            (0x58000, 16),
            6,
            "A tie goes to the even neighbour. Test the kept bits, `top`: they are odd here, so "
            "they go up.",
        ),
        Probe((0x4C, 4), 5, "Half a unit depends on `dropped`. Half is 1 << (dropped - 1)."),
        Probe((0x47, 4), 4, "Half a unit depends on `dropped`. Half is 1 << (dropped - 1)."),
        Probe((0x58, 4), 6, "A tie is exactly half a unit, which depends on `dropped`."),
    ],
)


@exercise(
    "format-round-bits",
    {
        "below half": {"past_half": -1},
        "above half": {"past_half": 1},
        "ties": {"past_half": 0},
    },
)
@ROUNDING
def round_bits(trial, round_pattern, past_half):
    for odd in (0, 1) * 6:
        dropped = int(trial.rng.integers(4, 21))
        top, half = int(trial.rng.integers(1, 2 ** (30 - dropped))) * 2 + odd, 2 ** (dropped - 1)
        pattern = (top << dropped) + half + past_half * int(trial.rng.integers(1, half))
        # Python's own round sends ties to even, and this quotient is exact.
        expected = round(pattern / 2**dropped)
        question = f"round_pattern({pattern:#b}, {dropped})"
        expect_value(round_pattern(pattern, dropped), expected, question)


ENCODING = Probes(
    "encode_block",
    [
        Probe(
            ([5.0], 3),
            (1.0, [5]),
            "The first power of two above 5 is 8, and the step is 8 divided by 2**bits.",
            part=0,
        ),
        Probe(
            ([1.0, 5.0, 2.0], 4),
            (0.5, [2, 10, 4]),
            "The largest magnitude sets the power of two, 8, and the step is 8 divided by 2**bits.",
            part=0,
        ),
        Probe(
            ([0.375], 3),
            (0.0625, [6]),
            "The power of two can be below 1: here it is 0.5. Round its exponent down, and then "
            "add 1.",
            part=0,
        ),
        Probe(
            ([-5.0, 1.0], 3),
            (1.0, [-5, 1]),
            "The step follows the largest magnitude, which may be a negative number's.",
            part=0,
        ),
        Probe(
            ([1.0, 5.0, 2.0], 4),
            (0.5, [2, 10, 4]),
            "The step is 0.5, so the counts are 1 / 0.5, 5 / 0.5 and 2 / 0.5. A count is its "
            "value divided by the step. With 4 bits its magnitude can reach 15: the sign is "
            "extra.",
        ),
        Probe(
            ([5.0, 1.2, 1.8], 3),
            (1.0, [5, 1, 2]),
            "A count is rounded to the nearest whole number.",
        ),
        Probe(
            ([5.0, -1.2, -1.8], 3),
            (1.0, [5, -1, -2]),
            "A negative count keeps its sign, and is rounded to the nearest too: -1.2 to -1, "
            "and -1.8 to -2. `round` does that. `int` cuts towards zero, with or without 0.5 "
            "added.",
        ),
        Probe(
            ([7.9], 3),
            (1.0, [7]),
            "The step is 1, and 7.9 rounds to 8. A count is held at 2**bits - 1. That is 7.",
        ),
        Probe(
            ([-7.9, 1.0], 3),
            (1.0, [-7, 1]),
            "A negative count is held at the same magnitude, 2**bits - 1, and keeps its sign.",
        ),
    ],
)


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
@ENCODING
def encode(trial, encode_block, largest):
    for _ in range(4):
        bits, above = int(trial.rng.integers(3, 10)), 2.0 ** int(trial.rng.integers(-2, 9))
        shares = trial.rng.permutation([largest, 0.2, *trial.rng.uniform(-0.2, 0.2, 3).round(3)])
        values = [float(share * above) for share in shares]
        question, step = f"encode_block({values}, {bits})", above / 2**bits
        got = encode_block(list(values), bits)
        if not isinstance(got, tuple | list) or len(got) != 2:
            raise Failure(f"{question} gave {got!r}.", cause="Return a pair: (step, counts).")
        half = (
            "That is half the step. The power of two must be greater than the largest magnitude, "
            "and the step is that power divided by 2**bits."
        )
        suspects = {half: step / 2}
        if largest < 0:
            cause = "The step follows the largest magnitude, which may be a negative number's."
            suspects[cause] = 2.0 ** (math.frexp(max(values))[1] - bits)
        expect_value(got[0], step, f"For the step, {question}", suspects)
        nearest, most = [round(value / step) for value in values], 2**bits - 1
        suspects = {
            f"A count of {max(nearest, key=abs)} does not fit in {bits} bits and a sign. Hold the "
            f"counts between {-most} and {most}, on both sides.": nearest,
            "The counts were cut towards zero, not rounded.": [int(v / step) for v in values],
        }
        counts = [max(-most, min(most, count)) for count in nearest]
        expect_value(got[1], counts, f"For the counts, {question}", suspects)
