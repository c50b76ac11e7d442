import math

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.judges.commands import expect_spun
from course.kit.judges.probes import Probe, Probes

MOST_COMMANDS = 5000
DISTANCES = range(31, 90, 8)
NEEDED_TESTS = sum(distance + 1 for distance in DISTANCES)
WAIT_MICROSECONDS = 120
REPEATED = "One search tests the same numbers again. Each batch starts where the last one stopped."


def least_divisor(number):
    return next((d for d in range(2, math.isqrt(number) + 1) if number % d == 0), None)


BILL = Probes(
    "host_time",
    [
        Probe(
            (20, 5, 3, 0),
            60,
            "Here the waits are free. Every command pays for one submit, whatever the batch. "
            "That is 20 × 3.",
        ),
        Probe(
            (20, 5, 0, 100),
            400,
            "Here the submits are free. Each of the 4 batches pays for one wait. That is 20 /"
            " 5 = 4 waits, and 4 × 100.",
        ),
        Probe((20, 5, 3, 100), 460, "The time of the submits and the time of the waits add up."),
        Probe(
            (22, 5, 0, 100),
            500,
            "22 commands make 4 full batches and one of 2, so 5 waits of 100. The last, "
            "smaller batch needs one whole wait too.",
        ),
        Probe(
            (22, 5, 3, 0),
            66,
            "The last batch pays only for the submits that it has. That is 22 × 3 in all.",
        ),
    ],
)


@exercise(
    "commands-bill",
    {
        "full batches": {"rests": (0, 0, 0)},
        "a smaller last batch": {"rests": (3, 1, -1)},
    },
)
@BILL
def bill(trial, answer, rests):
    for rest in rests:
        batch, full, submit = trial.rng.integers(5, 20, 3).tolist()
        commands, wait = batch * full + rest % batch, int(trial.rng.integers(80, 200))
        waits = full + bool(rest)
        suspects = {
            "The last, smaller batch needs a wait too.": commands * submit + full * wait,
            "When the batches are all full, there is no extra wait.": (
                commands * submit + (full + 1) * wait
            ),
            "The commands that are left over share one wait. They do not pay for one each.": (
                commands * submit + (full + rest % batch) * wait
            ),
            "The last batch has fewer submits.": waits * (batch * submit + wait),
        }
        question = f"host_time({commands}, {batch}, {submit}, {wait})"
        got = answer(commands, batch, submit, wait)
        expect_value(got, commands * submit + waits * wait, question, suspects)


def batch_advice(trial, tests, repeats, microseconds):
    made = f"The searches made {tests:,} tests, and {NEEDED_TESTS} are needed."
    if repeats > NEEDED_TESTS / 10:
        return f"{made} {REPEATED}"
    if microseconds < 1.1 * (trial.limits or {}).get("µs", 0):
        return (
            "That is close. A batch that ends just before a prime needs a whole batch more, so "
            "sizes near each other can cost quite different times. Try a few sizes near yours."
        )
    if microseconds > 0.6 * WAIT_MICROSECONDS * tests and tests > NEEDED_TESTS:
        return "There was a wait for every test. Give `wait` the batch's handles as one list."
    if tests == NEEDED_TESTS:
        return (
            "The host waits too often: once for every test. Either a batch is one test, or the "
            "wait comes before the whole batch has been submitted."
        )
    if tests > 1.5 * NEEDED_TESTS:
        return f"{made} Too many tests are wasted: the batch is too large."
    return f"{made} The host waits too often: too few tests share each wait."


@exercise("commands-next-prime", {"eight searches": {}})
def next_prime(trial, answer):
    tested, repeats = [], 0

    # Every test is free here, so that the budget does not depend on which numbers are drawn.
    def tester(core):
        for command in core.commands():
            tested.append(command.a0)
            if len(tested) > MOST_COMMANDS:
                cause = "Either the batch is far too large, or the search goes on past a prime."
                if len(set(tested[-1000:])) < 500:
                    cause = REPEATED
                raise Failure(f"Over {MOST_COMMANDS:,} tests were sent.", cause)
            core.result(int(least_divisor(command.a0) is None))

    with km.Session() as session:
        run = session.load(km.Program("primes", {"writer": tester}, handlers={"test": 1}))
        for distance in DISTANCES:
            # Each of these primes ends a gap of 90 or more.
            prime = int(trial.rng.choice([360_749, 370_373, 396_833, 492_227, 1_349_651]))
            start, before = prime - distance, len(tested)
            expect_value(answer(run, start), prime, f"next_prime(run, {start})")
            if prime not in tested[before:]:
                raise Failure(f"The card never tested {prime}.", cause="Let it do the testing.")
            repeats += len(tested[before:]) - len(set(tested[before:]))
        advice = batch_advice(trial, len(tested), repeats, run.microseconds)
        trial.budget(round(run.microseconds), "µs", slack=0.12, advice=advice)


def on_a_new_run(writer, host):
    def primes_between(start, stop):
        with km.Session() as session:
            program = km.Program("primes", {"writer": writer}, handlers={"test": 1})
            return host(session.load(program), start, stop)

    return primes_between


FULLER = Probes(
    "primes_between(run, {}, {})",
    [
        Probe(
            (101, 102),
            [101],
            "The range is one number. The host must read the bit that the kernel set for it, and "
            "turn that bit back into the number.",
        ),
        Probe(
            (100, 110),
            [101, 103, 107, 109],
            "Each number of a command is tested, and sets a bit of its own without clearing the "
            "others. The host looks at one bit at a time, and counts them from the same end.",
        ),
        Probe(
            (102, 170),
            [103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167],
            "A short range is right, and a long one is not. A bit counts from its own command's "
            "first number, each result starts from 0, the host reads all of its bits, and each "
            "command starts where the last one stopped.",
        ),
        Probe(
            (100, 132),
            [101, 103, 107, 109, 113, 127, 131],
            "Another long range is right, and here 131 is the 32nd number. A result has 32 bits, "
            "numbered 0 to 31. The kernel must set bit 31 too, and the host must read it.",
        ),
    ],
    through=on_a_new_run,
)


@exercise("commands-fuller", {"640 numbers": {"count": 640}, "an awkward count": {"count": 1001}})
@FULLER
def fuller(trial, writer, host, count):
    # The range is followed by a prime, which a last command that is too full will find.
    stop = int(trial.rng.integers(2000, 2400))
    while least_divisor(stop):
        stop += 1
    start = stop - count
    divisors = {number: least_divisor(number) for number in range(start, stop + 32)}
    primes = [number for number, divisor in divisors.items() if not divisor]
    with km.Session() as session:
        run = session.load(km.Program("primes", {"writer": writer}, handlers={"test": 1}))
        got = host(run, start, stop)
        microseconds = round(run.microseconds)
    if got and max(got) >= stop and set(got) <= set(primes):
        cause = "The last command may have fewer numbers than the others."
        raise Failure(f"The list holds {max(got)}, but should stop before {stop}.", cause=cause)
    expect_value(got, [p for p in primes if p < stop], f"primes_between(run, {start}, {stop})")
    tries = [divisors[n] - 1 if divisors[n] else math.isqrt(n) for n in range(start, stop)]
    expect_spun(run.trace, 10 * sum(tries), "Let the kernel try every number, with is_prime.")
    if any(event.group != (0, 1) for event in run.trace.events):
        raise Failure("A command went to other cores than core 0.", cause="Give `group=(0, 1)`.")
    sent = len(run.trace.events)
    advice = f"It sent {sent:,} commands. Fill each one: a result has 32 bits. One wait is enough."
    if sent <= math.ceil(count / 30):
        advice = f"{sent} commands are few enough. Submit them all first, and wait only once."
    trial.budget(microseconds, "µs", limit=200 + count // 4, advice=advice)
