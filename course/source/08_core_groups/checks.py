from functools import partial

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import COLLECT, DEADLINE_SECONDS, WORK, work_and_collect
from course.kit import expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.commands import expect_spun, judge_shares, unanswered
from course.kit.judges.probes import Probe, Probes
from komorebi_lite.engine.faults import counted

RANKS = (
    "Rank 0 holds the group's count, and each later rank one less. A core's rank is its number "
    "minus `command.first`: take away that whole difference. Each command has its own group."
)


def steps(number):
    count = 0
    while number != 1:
        number, count = 3 * number + 1 if number % 2 else number // 2, count + 1
    return count


STRAGGLER = Probes(
    "straggler",
    [
        Probe(
            ((0, 3), [100, 900, 300]),
            (1, 1400),
            "The core that finishes last is the one with the most work. The most is 900, at "
            "rank 1, and that is core 0 + 1.",
            part=0,
        ),
        Probe(
            ((0, 3), [100, 900, 300]),
            (1, 1400),
            "A core is idle from its own end until the slowest ends. Here that is 800 and 600 "
            "cycles, and they add up.",
            part=1,
        ),
        Probe(
            ((20, 3), [100, 900, 300]),
            (21, 1400),
            "`work` is indexed by rank, from 0, wherever the group starts. A core's number is the "
            "group's first plus its rank.",
        ),
        Probe(
            ((20, 3), [100, 900, 300, 5000]),
            (21, 1400),
            "Only the first `count` values of `work` are used, for the slowest core and for the "
            "idle time.",
        ),
    ],
)


@exercise(
    "groups-straggler",
    {
        "from core 0": {"firsts": (0, 1), "unused": []},
        "further along": {"firsts": (10, 100), "unused": []},
        "a longer list": {"firsts": (10, 100), "unused": [9900]},
        "on a card with more cores": {"firsts": (200, 900), "unused": []},
    },
)
@STRAGGLER
def straggler(trial, answer, firsts, unused):
    group = first, count = int(trial.rng.integers(*firsts)), int(trial.rng.integers(4, 8))
    used = (100 * trial.rng.choice(range(1, 90), count, replace=False)).tolist()
    work = used + unused

    def waits(times):
        return times.index(max(times)), len(times) * max(times) - sum(times)

    rank, idle = waits(used)
    suspects = {
        "That is the slowest core's rank. Give its number.": (rank, idle),
        "Only `count` cores take part.": (first + waits(work)[0], waits(work)[1]),
        "Add up the idle time of all the others.": (first + rank, max(used) - min(used)),
    }
    question = f"straggler({group}, {work})"
    expect_value(answer(group, list(work)), (first + rank, idle), question, suspects)


def wrong_countdown(events):
    if any(event.result for event in events):
        return RANKS
    return (
        "Every core reported 0. Either WORK does not store the number in the variable that is "
        "reported, or that variable is set to 0 again before COLLECT, which is another command."
    )


@exercise("groups-countdown", {"one group": {"moves": 0}, "a group that moves": {"moves": 2}})
def countdown(trial, writer, moves):
    first = int(trial.rng.integers(10, 100))
    with km.Session() as session:
        run = session.load(km.Program("countdown", {"writer": writer}), deadline=DEADLINE_SECONDS)
        earlier = {}
        for move in range(moves + 1):
            group = first, count = first + move, int(trial.rng.integers(5, 10))
            cores = range(first, first + count)
            run.submit(WORK, group)
            try:
                events = run.wait([run.submit(COLLECT, (core, 1), result=True) for core in cores])
            except km.KernelFault as fault:
                if "the result -" not in str(fault):
                    raise
                raise Failure(f"In group {group}, a core's result was negative.", RANKS) from None
            wanted = list(range(count, 0, -1))
            suspects = {
                **unanswered(*events),
                "The group has `command.count` cores, not 120.": [120 - r for r in range(count)],
                "That counts from the end of the card.": [120 - core for core in cores],
                "The last core should hold 1, not 0.": [number - 1 for number in wanted],
                "That counts up with the rank. The count must go down as the rank goes up.": (
                    wanted[::-1]
                ),
                "That is the rank. Take the rank from the group's count.": list(range(count)),
                "The earlier countdown's number was added in.": [
                    earlier.get(core, 0) + n for core, n in zip(cores, wanted, strict=True)
                ],
            }
            with followed_up(trial, partial(wrong_countdown, events)):
                expect_value([it.result for it in events], wanted, f"Group {group}", suspects)
            earlier = dict(zip(cores, wanted, strict=True))


def wrong_deal(writer, group, words):
    """What each core spun shows whether its numbers were wrong, or only what it made of them."""
    (first, count), (start, numbers) = group, words
    tally = work_and_collect(writer, group, words)
    trace = tally.event.trace
    if not trace.calls("spin"):
        return (
            "No core ran hailstone_steps. Either the branch for WORK is not taken, or its range is "
            "empty: `a1` is how many numbers there are, not where they stop."
        )
    spun = [trace.cycles("work", "spin", first + rank) for rank in range(count)]
    stop = start + numbers
    # The largest steps of two different deals are often the same. Their total work is not.
    deals = {
        "That deals by the core's number, not its rank.": (start + first, 1, count),
        "Every core starts at `a0`. A core's first number is `a0` plus its rank.": (
            start,
            0,
            count,
        ),
        "A core's numbers are `command.count` apart.": (start, 1, 1),
    }
    for cause, (base, lead, apart) in deals.items():
        hands = (range(base + lead * rank, stop, apart) for rank in range(count))
        if spun == [100 * sum(map(steps, hand)) for hand in hands]:
            return cause
    for rank in range(count):
        dealt = list(range(start + rank, stop, count))
        if spun[rank] != 100 * sum(map(steps, dealt)):
            return (
                f"Rank {rank} worked on {counted(trace.calls('spin', first + rank), 'number')}, "
                f"and should work on exactly {dealt}. They start at `a0` plus the rank, "
                "are `command.count` apart, and stop before `a0 + a1`."
            )
    if not any(tally.words):
        return (
            "Each core worked on the right numbers, and reported 0. Either the largest of their "
            "steps is never stored, or it is lost before COLLECT, which is another command."
        )
    return (
        "Each core worked on the right numbers. It must keep the largest of their steps: not the "
        "last, the sum or the number itself. With no numbers it reports 0."
    )


def expect_fresh_start(writer, group, words):
    first, count = group
    with km.Session() as session:
        run = session.load(km.Program("deal", {"writer": writer}), deadline=DEADLINE_SECONDS)
        run.wait([run.submit(WORK, group, it) for it in (words, (4, 1))])
        asked = [run.submit(COLLECT, (first + rank, 1), result=True) for rank in range(count)]
        got = [event.result for event in run.wait(asked)]
    if got != (wanted := [steps(4)] + [0] * (count - 1)):
        raise Failure(
            f"After WORK with the words {words}, and then WORK with (4, 1), the cores gave {got}, "
            f"but should give {wanted}.",
            cause="Each WORK starts again from 0, on a core that is dealt nothing too.",
        )


@exercise(
    "groups-deal",
    {
        "three rounds and a bit": {"count": 5, "numbers": 17},
        "a long deal": {"count": 8, "numbers": 100},
        "more cores than numbers": {"count": 7, "numbers": 4},
        "a second, smaller job": {"count": 3, "numbers": 6, "is_followed": True},
    },
)
def deal(trial, writer, count, numbers, is_followed=False):
    first, start = int(trial.rng.integers(2, 10)), int(trial.rng.integers(200, 900))
    stop = start + numbers

    def most(*bounds):
        return max(map(steps, range(*bounds)), default=0)

    job = writer, (first, count), (start, numbers)
    with followed_up(trial, lambda: wrong_deal(*job)):
        event = judge_shares(trial, *job, lambda r: most(start + r, stop, count), {})
    work = 100 * sum(map(steps, range(start, stop)))
    expect_spun(event.trace, work, "Count the steps with hailstone_steps, which pays for them.")
    if event.trace.cycles("work", "spin") > work:
        raise Failure(
            "Some numbers were worked on twice.",
            cause="Each belongs to one core, once. Every call of hailstone_steps does the work "
            "again: call it once for a number, and keep its result in a variable.",
        )
    if is_followed:
        expect_fresh_start(*job)
