from collections import Counter

import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import DEADLINE_SECONDS, ask
from course.kit import expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.commands import unanswered
from course.kit.judges.probes import Probe, Probes

CHORES = [1000, 3000, 3500, 4500, 5000, 7000]


MORNING = Probes(
    "morning_cycles",
    [
        Probe(
            ([(700, 200, 100)], 0),
            700,
            "There is one command, of 700, 200 and 100 cycles, and the journeys cost 0. The "
            "three kernels work side by side, so a command takes as long as the slowest.",
        ),
        Probe(([(100, 200, 700)], 0), 700, "The slowest kernel can be any of the three."),
        Probe(
            ([(700, 200, 100), (300, 200, 100)], 0),
            1000,
            "The commands run one after another, so their times add up.",
        ),
        Probe(
            ([(700, 0, 0), (0, 300, 0)], 0),
            1000,
            "The host waits for each command. Take the slowest kernel of each one, and then add.",
        ),
        Probe(
            ([(700, 0, 0)], 50),
            750,
            "`journeys` already covers the way there and back. Add it once for a command.",
        ),
        Probe(
            ([(700, 0, 0), (300, 0, 0)], 50),
            1100,
            "Every command makes the journeys. That is (700 + 50) + (300 + 50).",
        ),
    ],
)


@exercise(
    "kernel-morning",
    {
        "one order": {"count": 1},
        "four orders": {"count": 4},
        "too many to run": {"count": 30_000},
    },
)
@MORNING
def morning(trial, answer, count):
    orders = [tuple(row) for row in (100 * trial.rng.integers(1, 40, (count, 3))).tolist()]
    for number, order in enumerate(orders):
        orders[number] = tuple(c + 4000 * (role == number % 3) for role, c in enumerate(order))
    journeys = 100 * int(trial.rng.integers(15, 30))
    work = sum(map(max, orders))
    suspects = {
        "The three kernels work side by side, so their times do not add up.": (
            sum(map(sum, orders)) + count * journeys
        ),
        "The cycles of `journeys` are missing.": work,
        "Every command makes the journeys.": work + journeys,
    }
    shown = orders if count < 10 else f"[{orders[0]}, and {count - 1:,} more]"
    question = f"morning_cycles({shown}, {journeys})"
    expect_value(answer(orders, journeys), work + count * journeys, question, suspects)


@exercise("kernel-raffle", {"a long wait": {"misses": (4, 9)}, "lucky at once": {"misses": (0, 1)}})
def raffle(trial, answer, misses):
    count = int(trial.rng.integers(*misses))
    drum = (7 * trial.rng.integers(1, 99, 20) + trial.rng.integers(1, 7, 20)).tolist()
    drum[count] -= drum[count] % 7
    loads, draws, stops = [], [], []

    def writer(core):
        loads.append(core.me())
        if len(loads) > 1:
            if any(loads):
                raise Failure("A draw went to other cores than core 0.", cause="Give a `group`.")
            raise Failure("The program was loaded again.", cause="That resets the drum: load once.")
        for _ in core.commands():
            if len(draws) > count:
                raise Failure(
                    f"The draws went on after {drum[count]}, which is divisible by 7.",
                    cause="The loop must end at a number whose `% 7` is 0. Either its test misses "
                    "that number, or another command is submitted before the test.",
                )
            draws.append(drum[len(draws)])
            core.result(draws[-1])
        stops.append(core.me())

    with km.Session() as session:
        try:
            got = answer(session, km.Program("raffle", {"writer": writer}, handlers={"draw": 1}))
        except TypeError as error:
            if "NoneType" not in str(error):
                raise
            cause = "Is `result=True` missing? Without it, an event's result is None."
            raise Failure.of(error, cause=cause if draws else "") from None
        suspects = {"The winning number belongs in the list too.": drum[:count]}
        handles = list(range(1, len(draws) + 1))
        suspects["Those are handles. The number drawn is `run.wait(handle).result`."] = handles
        if not draws:
            cause = "`submit` gives only a handle. The number is in `run.wait(handle).result`."
            if not np.size(got) or got is None:
                cause = "Either the loop ends before its first draw, or nothing waits for a draw."
            raise Failure("No command has run on the card.", cause=cause)
        if draws[-1] % 7 and np.array_equal(got, draws):
            raise Failure(
                f"The draws were {draws}, and stopped there. 7 does not divide {draws[-1]}.",
                cause="Draw until the newest number wins: `n % 7` is then 0, which is false. "
                "Either the test is wrong, or a `return` or `break` runs without it.",
            )
        suspects["Return all the numbers drawn, not only the last."] = drum[count : count + 1]
        suspects["The first number drawn belongs in the list too."] = drum[1 : count + 1]
        expect_value(got, drum[: count + 1], "raffle", suspects)
        if not stops:
            raise Failure(
                "The kernel is still waiting for commands.",
                cause="Stop the run, before the function returns.",
            )


def broken_growth(results):
    if all(a + b == c for a, b, c in zip(results, results[1:], results[2:], strict=False)):
        return "The rule is right, and the start is not: the first two results are 2 and 3."
    return (
        "Each result is the sum of the two before it. So keep two weights, and work out both new "
        "ones from the old ones, once for each command."
    )


@exercise("kernel-yeast", {"a few days": {"days": (4, 8)}, "a month": {"days": (28, 40)}})
def yeast(trial, writer, days):
    weights = [2, 3]
    for _ in range(int(trial.rng.integers(*days)) - 2):
        weights.append(weights[-2] + weights[-1])
    suspects = {
        "The weight never grows. Either the variables start again at each command, and belong "
        "above the loop, or nothing inside the loop changes them.": [2] * len(weights),
        "It is a day ahead: the first result is 2. Either the weights move on before the report, "
        "or the later weight is reported, or they start a day too late.": [
            *weights[1:],
            sum(weights[-2:]),
        ],
    }
    try:
        events = ask(writer, *[()] * len(weights))
    except km.CommandTimeout as error:
        if "has returned in the middle" not in error.explanation:
            raise
        raise Failure.of(
            error,
            cause="Stay in the loop over `core.commands()`, and answer with `core.result`. "
            "A `return` ends the kernel.",
        ) from None
    results, suspects = [event.result for event in events], unanswered(*events) | suspects
    with followed_up(trial, lambda: broken_growth(results)):
        expect_value(results, weights, f"A run of {len(weights)} commands", suspects)
    if (again := ask(writer, ())[0].result) != 2:
        cause = "Keep the variables inside the kernel's function."
        raise Failure(f"After a new load the first result was {again}, not 2.", cause=cause)


@exercise("kernel-chores", {"one order": {"orders": 1}, "three orders": {"orders": 3}})
def chores(trial, reader, compute, writer, orders):
    with km.Session() as session:
        kernels = {"reader": reader, "compute": compute, "writer": writer}
        run = session.load(km.Program("chores", kernels), deadline=DEADLINE_SECONDS)
        events = [run.wait(run.submit(1, (0, 1))) for _ in range(orders)]
    trial.show(lambda: km.views.timeline(events[-1]))
    for event in events:
        spins = [
            s for s in run.trace.spans if s.call == "spin" and event.start < s.end <= event.end
        ]
        done = sorted(span.end - span.start for span in spins)
        if done != CHORES:
            lost = Counter(CHORES) - Counter(done)
            spare = Counter(done) - Counter(CHORES)
            cause = f"Each is done once for each command. Too many: {list(spare.elements())}."
            if lost:
                cause = (
                    f"The chore of {min(lost):,} cycles is missing. Each must be one `spin`, "
                    "inside a kernel's loop over commands."
                )
            if sum(done) == sum(CHORES):
                cause = "The total is right, but each chore must stay one `spin` of its own."
            raise Failure(
                f"The chores of command {event.handle} took {done} cycles, and should be {CHORES}.",
                cause=cause,
            )
    advice = "The busiest kernel sets the time. Can the three shares be made equal?"
    trial.budget(max(event.cycles for event in events), slack=0.02, advice=advice)
