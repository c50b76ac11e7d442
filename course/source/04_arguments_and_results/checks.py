from functools import reduce
from itertools import groupby

from autograder import Failure, exercise
from course.given.commands import ask
from course.kit import expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.commands import judge_results, unanswered
from course.kit.judges.probes import Probe, Probes

SIGNED = Probes(
    "signed",
    [
        Probe(
            (5, 8),
            5,
            "With 8 bits the top bit is worth 2**7 = 128, and 5 is below that. A reading "
            "whose top bit is 0 stands for itself.",
        ),
        Probe(
            (255, 8),
            -1,
            "255 is at least 128, so it stands for 255 - 2**8 = -1. Readings wrap round: one "
            "with its top bit set stands for itself minus 2**bits. The top bit is not a "
            "separate sign.",
        ),
        Probe(
            (128, 8),
            -128,
            "The negative readings start at exactly half of 2**bits. So 128 stands for 128 - 256.",
        ),
        Probe(
            (200, 12),
            200,
            "Where the negative readings start depends on `bits`. With 12 bits they start at "
            "2048, and 200 is below that.",
        ),
        Probe(
            (4095, 12),
            -1,
            "Readings wrap round at 2**bits, for the `bits` that is given. 4095 - 2**12 is -1.",
        ),
    ],
)


@exercise(
    "words-signed",
    {
        "warm days": {"sign": 1},
        "frost": {"sign": -1},
        "the hottest and the coldest": {"sign": 0},
    },
)
@SIGNED
def signed(trial, answer, sign):
    for bits in (8, int(trial.rng.integers(9, 20)), 32):
        half = 2 ** (bits - 1)
        for value in [sign * int(trial.rng.integers(2, 100))] if sign else [half - 1, -half]:
            reading = value % 2**bits
            suspects = {
                "This is the first reading whose top bit is 1: exactly 2**(bits - 1). It is "
                "negative too, so your test must include it.": reading if value == -half else None,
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
        **{
            f"That is the lowest {bits} bits, and a word has 32. Each F of a mask keeps four.": (
                lambda *r, bits=bits: unwrapped(*r) % 2**bits
            )
            for bits in (31, 30, 28, 24, 16, 8)
        },
        "No bit of the seal is left. Keep the lowest 32, with a mask of 32 ones.": lambda *_: 0,
        "That divides by 32 itself. A word wraps at 2**32.": lambda *r: unwrapped(*r) % 32,
        "With %, the number to divide by is 2**32.": lambda *r: unwrapped(*r) % (2**32 - 1),
        "That is the mask itself, the largest word. Only `&` keeps a value's low bits: `and`, `|` "
        "and `min` do not.": lambda *_: 2**32 - 1,
    }
    commands = trial.rng.integers(1, 1000, (3, count)).tolist()
    judge_results(writer, commands, lambda *readings: unwrapped(*readings) % 2**32, suspects)


def wrong_fields(writer, commands):
    for speeds, event in zip(commands, ask(writer, *commands), strict=True):
        word = event.result
        fields = {
            "the lowest speed, in bits 0 to 11,": (word & 0xFFF, min(speeds)),
            "the highest speed, in bits 12 to 23,": (word >> 12 & 0xFFF, max(speeds)),
            "the count, from bit 24,": (word >> 24, len(speeds)),
        }
        wrong = [f"{it} is {got}, not {due}" for it, (got, due) in fields.items() if got != due]
        if word == min(speeds) != 0:
            return (
                "That is the lowest speed alone. Either the other two fields are not shifted "
                "left, with `<<`, or they are not joined to it with `|`. Python's `or` and `and` "
                "join no bits: they choose one side."
            )
        for shift in set(range(28)) - {24}:
            if word == (len(speeds) << shift) + (max(speeds) << 12) + min(speeds):
                return (
                    f"The count is shifted by {shift} bits. It has two fields of 12 bits below it, "
                    "so it starts at bit 24."
                )
        if len(wrong) == 1 and word >> 24 == 1 != len(speeds):
            return (
                f"In that word {wrong[0]}. The count is the length of `command.args`. "
                "`command.count` is something else: the number of cores in the group."
            )
        if len(wrong) == 1 and word >> 24 != len(speeds):
            return (
                f"In that word {wrong[0]}. The count is how many speeds the command has, all of "
                "them, whatever their values. Shift it left to its first bit."
            )
        if wrong:
            return (
                f"In that word {'; '.join(wrong)}. Work out each field from all of this command's "
                "args, shift it left to its first bit, and join the three with `|`. A shift by 12 "
                "bits multiplies by 4096."
            )
    return ""


@exercise(
    "words-wind",
    {
        "ten speeds": {"counts": [10]},
        "fewer speeds": {"counts": [4, 7]},
        "one": {"counts": [1]},
        "a calm moment": {"counts": [2, 6], "calm": [0]},
    },
)
def wind(trial, writer, counts, calm=()):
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
        "No field is left. Join them with `|`: `&` keeps only bits that all of them have.": (
            lambda *_: 0
        ),
    }
    if calm:
        suspects[
            "A speed of 0 is a real speed. command.args holds only the words that were sent."
        ] = lambda *s: packed(len(s) - 1, max(s), min(filter(None, s)))
    commands = [[*calm, *trial.rng.integers(1, 4096, count).tolist()] for count in counts]
    with followed_up(trial, lambda: wrong_fields(writer, commands)):
        judge_results(writer, commands, lambda *s: packed(len(s), max(s), min(s)), suspects)


def sunny_on(days, hours=12):
    return [hours * (day in days) for day in range(31)]


def broken_spell(to_words, writer):
    """The first rule that fails, on months that are dull except for a few days."""

    def spell(hours, least=10):
        return ask(writer, [least, *to_words(hours)])[0].result

    if got := spell(sunny_on([])):
        return (
            f"A month with no sun gives {got}, not 0. Either a word that holds no days is read "
            "(`a0` is not a day), or the count does not start from 0, or a day with fewer than "
            "`a0` hours is counted."
        )
    alone = [spell(sunny_on([day])) for day in range(31)]
    if lost := [day for day, got in enumerate(alone) if not got]:
        return (
            f"A month whose only sunny day is one of {lost} gives 0, not 1. Either the host "
            "loses that day (each needs bits that later days do not overwrite), or the kernel "
            "does not read those bits, or it does not keep its longest spell."
        )
    if max(alone) > 1:
        return (
            f"A month with one sunny day gives {max(alone)}. Either that day is read more than "
            "once, or its bits are seen in other days. A mask is exactly as wide as one day's "
            "field, and each day's shift is a whole field more."
        )
    if split := [day for day in range(30) if spell(sunny_on([day, day + 1])) != 2]:
        if len(split) == 30:
            return (
                "Each day is found alone, but no two days in a row make a spell of 2. A sunny "
                "day adds 1 to the spell so far, and only a dull day sets it back to 0."
            )
        return (
            f"Each day is found alone, but days {split[0]} and {split[0] + 1} do not make a spell "
            "of 2. The kernel must unpack the days in the order in which the host packed them, "
            "and a spell goes on from one word into the next."
        )
    if (got := spell(sunny_on([1, 2, 3, 9, 20, 21]))) != 3:
        return f"Spells of 3, 1 and 2 days give {got}. Report the longest. A dull day ends a spell."
    if spell(sunny_on([4]), 12) != 1:
        return "A day of exactly `a0` hours counts."
    if spell(sunny_on([4], 9)) or spell(sunny_on([4], 6), 5) != 1:
        return "A day counts if it has `a0` hours or more. The kernel needs each day's own hours."
    if any(spell(sunny_on([4, 5, 6, 7], hours), hours) != 4 for hours in (16, 24)):
        return "Days of 12 hours work, and days of 16 or 24 do not. Four bits hold only 0 to 15."
    return ""


@exercise(
    "words-month",
    {
        "a February": {"days": 28, "at_the_end": False},
        "a spell that ends the month": {"days": 31, "at_the_end": True},
        "no day is sunny enough": {"days": 30, "at_the_end": False, "is_dull": True},
    },
)
def month(trial, to_words, writer, days, at_the_end, is_dull=False):
    months, least = [], int(trial.rng.integers(5, 14))
    for length in sorted(trial.rng.choice(range(5, 13), 3, replace=False), reverse=True):
        hours = trial.rng.integers(0, 25, days)
        hours[::4] = trial.rng.integers(0, least, len(hours[::4]))
        start = days - length if at_the_end else int(trial.rng.integers(1, days - length))
        hours[start : start + length] = trial.rng.integers(least + 1, 25, length)
        hours[start + 1 : start + 3] = least, 16
        months.append((hours % least if is_dull else hours).tolist())

    def longest(hours, least):
        spells = groupby(hours, lambda sunshine: sunshine >= least)
        return max((len(list(spell)) for sunny, spell in spells if sunny), default=0)

    commands = [to_words(list(hours)) for hours in months]
    if any(words is None for words in commands):
        raise Failure("month_to_words gave None.", cause="Is a `return` missing?")
    events = ask(writer, *([least, *words] for words in commands))
    for hours, event in zip(months, events, strict=True):
        got, due = event.result, longest(hours, least)
        suspects = {
            "That is the last command's answer. Start each month afresh.": longest(months[0], least)
        }
        # There are few possible results, so a suspect would often fit by chance.
        if got != due and trial.explains and not unanswered(event):
            suspects = {broken: got} if (broken := broken_spell(to_words, writer)) else suspects
        expect_value(
            got, due, f"With a0 = {least}, the month {hours}", unanswered(event) | suspects
        )
