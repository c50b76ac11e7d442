from functools import reduce
from itertools import groupby

from autograder import Failure, exercise
from course.given.commands import ask
from course.kit import expect_value
from course.kit.judges.commands import judge_results, unanswered


@exercise(
    "words-signed",
    {
        "warm days": {"sign": 1},
        "frost": {"sign": -1},
        "the hottest and the coldest": {"sign": 0},
    },
)
def signed(trial, answer, sign):
    for bits in (8, int(trial.rng.integers(9, 20)), 32):
        half = 2 ** (bits - 1)
        for value in [sign * int(trial.rng.integers(2, 100))] if sign else [half - 1, -half]:
            reading = value % 2**bits
            suspects = {
                "Its top bit is 1, so it stands for a negative number.": reading,
                "One out: the reading of all ones stands for −1.": reading - 2**bits + 1,
                "Only the upper half of the readings are negative.": reading - 2**bits,
            }
            expect_value(answer(reading, bits), value, f"signed({reading}, {bits})", suspects)


@exercise("words-seal", {"two readings": {"count": 2}, "ten readings": {"count": 10}})
def seal(trial, writer, count):
    def unwrapped(*readings):
        return reduce(lambda value, reading: value * 1009 + reading, readings, 7)

    suspects = {
        "That is the lowest 16 bits. Each F keeps four.": lambda *r: unwrapped(*r) % 2**16,
        "With %, the number to divide by is 2**32.": lambda *r: unwrapped(*r) % (2**32 - 1),
        "A word wraps round; it does not stop at its largest value.": lambda *_: 2**32 - 1,
    }
    commands = trial.rng.integers(1, 1000, (3, count)).tolist()
    judge_results(writer, commands, lambda *readings: unwrapped(*readings) % 2**32, suspects)


@exercise(
    "words-wind",
    {"ten speeds": {"counts": [10]}, "fewer speeds": {"counts": [4, 7]}, "one": {"counts": [1]}},
)
def wind(trial, writer, counts):
    def packed(top, middle, bottom):
        return top << 24 | middle << 12 | bottom

    suspects = {
        "The lowest and the highest have changed places.": lambda *s: packed(
            len(s), min(s), max(s)
        ),
        "The count is missing, or is not in its own place above bit 23.": lambda *s: packed(
            0, max(s), min(s)
        ),
        "These fields are 12 bits wide, so the count starts at bit 24.": lambda *s: (
            len(s) << 16 | packed(0, max(s), min(s))
        ),
        "The count has two fields below it: 24 bits.": lambda *s: (len(s) | max(s)) << 12 | min(s),
        "Words that were not sent read as 0. Use command.args.": lambda *s: packed(10, max(s), 0),
    }
    commands = [trial.rng.integers(1, 4096, count).tolist() for count in counts]
    judge_results(writer, commands, lambda *s: packed(len(s), max(s), min(s)), suspects)


@exercise(
    "words-month",
    {
        "a February": {"days": 28, "at_the_end": False},
        "a spell that ends the month": {"days": 31, "at_the_end": True},
    },
)
def month(trial, to_words, writer, days, at_the_end):
    months, least = [], int(trial.rng.integers(5, 14))
    for length in sorted(trial.rng.choice(range(5, 13), 3, replace=False), reverse=True):
        hours = trial.rng.integers(0, 25, days)
        hours[::4] = trial.rng.integers(0, least, len(hours[::4]))
        start = days - length if at_the_end else int(trial.rng.integers(1, days - length))
        hours[start : start + length] = trial.rng.integers(least + 1, 25, length)
        hours[start + 1 : start + 3] = least, 16
        months.append(hours.tolist())

    def longest(hours, least):
        spells = groupby(hours, lambda sunshine: sunshine >= least)
        return max((len(list(spell)) for sunny, spell in spells if sunny), default=0)

    commands = [to_words(list(hours)) for hours in months]
    if any(words is None for words in commands):
        raise Failure("month_to_words gave None.", cause="Is a `return` missing?")
    events = ask(writer, *([least, *words] for words in commands))
    for hours, event in zip(months, events, strict=True):
        suspects = {
            **unanswered(event),
            "A day of exactly `a0` hours counts.": longest(hours, least + 1),
            "A dull day ends a spell.": sum(sunshine >= least for sunshine in hours),
            "Four bits hold only 0 to 15.": longest([sunshine % 16 for sunshine in hours], least),
            "That is the last command's answer. Start each month afresh.": longest(
                months[0], least
            ),
        }
        expect_value(
            event.result, longest(hours, least), f"With a0 = {least}, the month {hours}", suspects
        )
