import math

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import DEADLINE_SECONDS
from course.kit import expect_value
from course.kit.judges.commands import expect_spun, judge_results, unanswered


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
    commands = [(share * n + (not exact), n) for share, n in zip(shares, tables, strict=True)]
    suspects = {
        "That is rounded down, so the restaurant gets too little.": lambda p, n: n and p // n,
        "An even split needs no extra penny.": lambda p, n: n and p // n + 1,
    }
    judge_results(writer, commands, lambda pence, n: n and math.ceil(pence / n), suspects)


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
        "That side is one too long: `high` never fits.": lambda slabs: math.isqrt(slabs) + 1,
        "One too short. Did the search stop early?": lambda slabs: math.isqrt(slabs) - 1,
    }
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
    with km.Session() as session:
        run = session.load(program, deadline=DEADLINE_SECONDS)
        trial.show(lambda: km.views.timeline(run.trace))
        events = run.wait([run.submit(1, (0, 1), load, result=True) for load in loads])
    results = [event.result for event in events]
    expect_value(results, list(range(1, customers + 1)), "The till", unanswered(*events))
    for role, times in zip(("reader", "compute"), zip(*loads, strict=True), strict=True):
        if (spun := run.trace.cycles("work", "spin", actor=role)) != sum(times):
            raise Failure(
                f"The {role} kernel spun for {spun:,} cycles, but was asked for {sum(times):,}.",
                cause="It overshoots." if spun > sum(times) else "Some of its work is left undone.",
            )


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
        handle, wait = run.submit(1, (0, 1), result=True), run.wait

        # A host that catches every error would otherwise ask a dead run for ever.
        def guarded_wait(*args, **keywords):
            if run.stopped:
                raise AskedAgain
            return wait(*args, **keywords)

        run.wait = guarded_wait
        try:
            got = answer(run, handle, seconds)
        except AskedAgain:
            cause = "Only a WaitTimeout means 'not yet'."
            raise Failure("It waited again after the run had ended.", cause=cause) from None
        except km.KernelFault:
            if faulty:
                return
            raise
    if faulty:
        raise Failure("The kernel's fault was hidden.", cause="Catch only the two timeouts.")
    suspects = {
        "No spell ran out. Is `seconds` given to wait, as its timeout?": (word, 0),
        "The spell in which the command finishes does not count.": (word, count + 1),
    }
    expect_value(got, (word, count) if count < spells_allowed else None, "patiently", suspects)
