import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import COLLECT, DEADLINE_SECONDS, WORK
from course.kit import expect_value
from course.kit.judges.commands import expect_spun, judge_shares, unanswered


def steps(number):
    count = 0
    while number != 1:
        number, count = 3 * number + 1 if number % 2 else number // 2, count + 1
    return count


@exercise(
    "groups-straggler",
    {
        "from core 0": {"firsts": (0, 1), "unused": []},
        "further along": {"firsts": (10, 100), "unused": []},
        "a longer list": {"firsts": (10, 100), "unused": [9900]},
        "on a card with more cores": {"firsts": (200, 900), "unused": []},
    },
)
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
            events = run.wait([run.submit(COLLECT, (core, 1), result=True) for core in cores])
            wanted = list(range(count, 0, -1))
            suspects = {
                **unanswered(*events),
                "The group has `command.count` cores, not 120.": [120 - r for r in range(count)],
                "That counts from the end of the card.": [120 - core for core in cores],
                "The last core should hold 1, not 0.": [number - 1 for number in wanted],
                "The earlier countdown's number was added in.": [
                    earlier.get(core, 0) + n for core, n in zip(cores, wanted, strict=True)
                ],
            }
            expect_value([event.result for event in events], wanted, f"Group {group}", suspects)
            earlier = dict(zip(cores, wanted, strict=True))


@exercise(
    "groups-deal",
    {
        "three rounds and a bit": {"count": 5, "numbers": 17},
        "a long deal": {"count": 8, "numbers": 100},
        "more cores than numbers": {"count": 7, "numbers": 4},
    },
)
def deal(trial, writer, count, numbers):
    first, start = int(trial.rng.integers(2, 10)), int(trial.rng.integers(200, 900))
    stop = start + numbers

    def most(*bounds):
        return max(map(steps, range(*bounds)), default=0)

    suspects = {
        "Every core reports 0. Print its range, which may be empty: `a1` is how many numbers "
        "there are, not where they stop.": lambda _: 0,
        "That deals by the core's number, not its rank.": lambda r: most(
            start + first + r, stop, count
        ),
        "Each core took only its first number.": lambda r: steps(start + r),
        "A core's numbers are `command.count` apart.": lambda r: most(start + r, stop),
    }
    event = judge_shares(
        trial,
        writer,
        (first, count),
        (start, numbers),
        lambda r: most(start + r, stop, count),
        suspects,
    )
    work = 100 * sum(map(steps, range(start, stop)))
    expect_spun(event.trace, work, "Count the steps with hailstone_steps, which pays for them.")
    if event.trace.cycles("work", "spin") > work:
        raise Failure("Some numbers were worked on twice.", cause="Each belongs to one core, once.")
