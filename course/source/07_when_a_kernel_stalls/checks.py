import math

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import DEADLINE_SECONDS
from course.kit import expect_value
from course.kit.judges.causes import explained
from course.kit.judges.commands import expect_spun, judge_results, unanswered

NO_DINERS = (
    "With no diners the kernel still reaches the division. Either no test for 0 diners comes "
    "before it, or the turn goes on after that test: `continue` ends a turn, and `core.result` "
    "and `pass` do not."
)


class AskedAgain(BaseException):
    """Gets out of an answer's `except Exception`."""


@exercise(
    "stalls-bill",
    {
        "an empty table, then diners": {"tables": [0, 4], "exact": False},
        "pennies left over": {"tables": [3, 7], "exact": False},
        "an even split": {"tables": [2, 5], "exact": True},
    },
)
def bill(trial, writer, tables, exact):
    shares = trial.rng.integers(500, 3000, len(tables)).tolist()
    # One penny over catches rounding to the nearest, and several catch adding the remainder.
    commands = [
        (share * n + (0 if exact else 1 if n < 5 else n - 2), n)
        for share, n in zip(shares, tables, strict=True)
    ]
    suspects = {
        "That is rounded down, so the restaurant gets too little.": lambda p, n: n and p // n,
        "An even split needs no extra penny.": lambda p, n: n and p // n + 1,
        "That adds all the pennies left over. Each diner pays at most one more.": lambda p, n: (
            n and p // n + p % n
        ),
        "`//` is worked out before `+` and `-`. Put the sum in brackets.": lambda p, n: (
            n and p + n - 1 // n
        ),
    }
    with explained(trial, lambda error: NO_DINERS * isinstance(error, ZeroDivisionError)):
        judge_results(writer, commands, lambda pence, n: n and math.ceil(pence / n), suspects)


def never_ends(error, slabs):
    if "still working" not in getattr(error, "explanation", ""):
        return ""
    told = f"It made {error.trace.calls('spin'):,} tries, and a few dozen are enough."
    if slabs > 900:
        return f"{told} Each try must halve the distance from `low` to `high`, until it is 1."
    return (
        f"{told} Either the loop's condition is still true when `low` and `high` are 1 apart, "
        "where a try changes nothing, or a try does not move one of them to halfway between them."
    )


@exercise(
    "stalls-patio",
    {
        "a few slabs": {"sides": (2, 30), "spare": 2},
        "a perfect square": {"sides": (30, 300), "spare": 0},
        "billions of slabs": {"sides": (40_000, 65_000), "spare": 999},
    },
)
def patio(trial, writer, sides, spare):
    commands = [(side * side + spare,) for side in trial.rng.integers(*sides, 3).tolist()]
    suspects = {
        "That side is one too long. The result is `low`, and `low` may be set only to a side that "
        "was tried and fits. `high` never fits.": lambda slabs: math.isqrt(slabs) + 1,
        "A square that uses every slab does fit. Here it was taken as too large.": (
            lambda slabs: math.isqrt(max(slabs - 1, 0))
        ),
        "One too short. The result is `low`, once `low` and `high` are 1 apart. `high` may be set "
        "only to a side that was tried and does not fit.": lambda slabs: math.isqrt(slabs) - 1,
        "That is where `low` starts. Either the loop's condition is false at the start, or a side "
        "that fits does not become `low`.": lambda _: 0,
    }
    with explained(trial, lambda error: never_ends(error, commands[0][0])):
        events = judge_results(writer, [*commands, (1,), (0,)], math.isqrt, suspects)
    tries = sum(slabs.bit_length() - 1 for (slabs,) in commands)
    expect_spun(events[0].trace, 1000 * tries, "Keep the search, and the spin that pays for a try.")


@exercise(
    "stalls-launderette",
    {
        "one customer": {"customers": 1, "odd": 0},
        "a queue": {"customers": 4, "odd": 0},
        "an odd drying time": {"customers": 1, "odd": 200},
    },
)
def launderette(trial, reader, compute, writer, customers, odd):
    loads = (500 * trial.rng.integers(2, 12, (customers, 2)) + [0, odd]).tolist()
    if customers > 1:
        loads[1][1] = 0
    program = km.Program("launderette", {"reader": reader, "compute": compute, "writer": writer})
    with km.Session() as session, explained(trial, lambda error: endless_drying(error, loads)):
        run = session.load(program, deadline=DEADLINE_SECONDS)
        trial.show(lambda: km.views.timeline(run.trace))
        events = run.wait([run.submit(1, (0, 1), load, result=True) for load in loads])
    results = [event.result for event in events]
    expect_value(results, list(range(1, customers + 1)), "The till", unanswered(*events))
    for role, times in zip(("reader", "compute"), zip(*loads, strict=True), strict=True):
        if (spun := run.trace.cycles("work", "spin", actor=role)) != sum(times):
            raise Failure(
                f"The {role} kernel spun for {spun:,} cycles, but was asked for {sum(times):,}.",
                cause=wrong_time(spun, times, np.sum(loads)),
            )


def endless_drying(error, loads):
    if "compute kernel is still working" not in getattr(error, "explanation", ""):
        return ""
    asked = loads[len(error.trace.events)][1]
    told = f"The dryer was asked for {asked:,} cycles, and its loop never ends."
    return told + " Steps of 500 go past 0 without meeting it." * (asked % 500 > 0)


def wrong_time(spun, times, both):
    suspects = {
        "That is the other word of the command. Washing takes `a0`, and drying `a1`.": both
        - sum(times),
        "It spins only in whole steps of 500, so the last, shorter part is left undone.": (
            sum(time // 500 * 500 for time in times)
        ),
        "Its last step is a whole 500, and overshoots. Spin only for what is left.": (
            sum(-(-time // 500) * 500 for time in times)
        ),
        "It makes one step of 500 too many. With 0 left it must stop.": sum(times)
        + 500 * len(times),
        "It stops one step of 500 too soon.": sum(max(time - 500, 0) for time in times),
        "It spins once, for 500, whatever the command asks for.": 500 * len(times),
        "Either it never reaches a `core.spin`, or it gives that call 0 cycles.": 0,
    }
    general = "Its spins for one command must add up to exactly that command's word."
    return next((cause for cause, value in suspects.items() if value == spun), general)


@exercise(
    "stalls-patient-host",
    {
        "a quick command": {"spells": (0, 1)},
        "a slow command": {"spells": (2, 9)},
        "a missed deadline": {"spells": (30, 40)},
        "a fault": {"spells": (2, 5), "faulty": True},
    },
)
def patient_host(trial, answer, spells, faulty=False):
    count, word = int(trial.rng.integers(*spells)), int(trial.rng.integers(1, 1000))
    seconds, cycles_a_spell, spells_allowed = 0.001, 1_350_000, 20

    def writer(core):
        for _ in core.commands():
            for _ in range(2 * count + 1):
                core.spin(cycles_a_spell // 2)
            core.result(-1 if faulty else word)

    with km.Session() as session:
        run = session.load(
            km.Program("slow", {"writer": writer}), deadline=spells_allowed * seconds
        )
        handle, wait, timeouts = run.submit(1, (0, 1), result=True), run.wait, set()

        # A host that catches every error would otherwise ask a dead run for ever.
        def guarded_wait(*args, **keywords):
            if run.stopped:
                raise AskedAgain
            try:
                return wait(*args, **keywords)
            except km.WaitTimeout as timeout:
                timeouts.add(timeout)
                raise

        run.wait = guarded_wait
        try:
            got = answer(run, handle, seconds)
        except AskedAgain:
            cause = "Only a WaitTimeout means 'not yet'."
            raise Failure("It waited again after the run had ended.", cause=cause) from None
        except km.WaitTimeout as error:
            cause = "Catch `km.WaitTimeout`, count it, and wait again, in a loop."
            raise Failure.of(error, cause) from None
        except km.CommandTimeout:
            cause = "That is the missed deadline. Catch `km.CommandTimeout`, and return None."
            raise Failure("A CommandTimeout came out of patiently.", cause) from None
        except km.KernelFault:
            if faulty:
                return
            raise
        is_done, has_failed = bool(run.trace.events), bool(run.trace.failure)
    if faulty and has_failed:
        raise Failure("The kernel's fault was hidden.", cause="Catch only the two timeouts.")
    if faulty:
        raise Failure("It stopped waiting before the command had ended.")
    expected = (word, count) if count < spells_allowed else None
    if got is None and expected and not is_done:
        cause = "Only a CommandTimeout means None. After a WaitTimeout, wait again, in a loop."
        raise Failure("patiently gave None, and the command was not finished yet.", cause)
    cause = wrong_count(got, expected, len(timeouts))
    expect_value(got, expected, "patiently", {cause: got} if cause else {})


def wrong_count(got, expected, timeouts):
    if not expected:
        return "After a CommandTimeout, return None alone."
    if not isinstance(got, tuple | list) or len(got) != 2 or tuple(got) == expected[::-1]:
        return "Return a tuple: first the event's `.result`, then the number of timeouts."
    if got[0] != expected[0]:
        return "The first value is the `.result` of the event that `run.wait` returns."
    if timeouts != expected[1]:
        return f"{timeouts} waits ran out. Give each wait exactly `seconds`, as its timeout."
    if got[1] == timeouts + 1:
        return "Start from 0. The spell in which the command finishes does not count."
    return (
        f"{timeouts} waits did run out, so the counting is wrong. Set the count to 0 once, before "
        "the loop, and add 1 for each WaitTimeout."
    )
