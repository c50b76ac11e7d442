import math
from contextlib import closing, suppress
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import DEADLINE_SECONDS
from course.kit import expect_value
from course.kit.judges.causes import explained
from course.kit.judges.commands import unanswered

ERROR = 0xFFFFFFFF
WHERE = "`where` reports x and y. Only `drive` changes them, and a turn changes only dx and dy."


class Step(NamedTuple):
    """One command, and the result that it must have."""

    name: str | int
    words: list[int]
    expected: int | None = None
    rule: str = ""
    """What the step tests. The steps before it were right, so this is what a failure breaks."""
    suspects: dict[str, int] | None = None


def events_of(writer, handlers, script):
    with km.Session() as session:
        program = km.Program("your dictionary", {"writer": writer}, handlers=handlers)
        run = session.load(program, deadline=DEADLINE_SECONDS)
        for step in script:
            yield run.wait(run.submit(step.name, (0, 1), step.words, result=True))


def converse(trial, writer, handlers, script):
    if len(set(handlers.values())) < len(handlers):
        raise Failure(f"Two names share a number in {handlers}.")
    said = []
    with closing(events_of(writer, handlers, script)) as events:
        for step in script:
            name = step.name if step.name in handlers else f"handler {step.name}"
            said.append(" ".join([name, *map(str, step.words)]))
            with explained(trial, partial(why_it_broke, writer, handlers, script[: len(said)])):
                event = next(events)
            if step.expected not in (None, event.result):
                break
        else:
            return
    question = f"The last of the commands ({', '.join(said)})"
    suspects = {**(step.suspects or {}), step.rule: event.result}
    if unanswered(event) and step.name in handlers and step.expected != ERROR:
        suspects = {
            f"For number {handlers[name]}, which is `{name}`, no branch matched, or the branch "
            "did not set a result with `core.result`.": 0
        }
    if trial.explains:
        cause = misnumbered(writer, handlers, script) or overwritten(
            writer, handlers, script[: len(said)]
        )
        suspects = {cause: event.result} if cause else suspects
    expect_value(event.result, step.expected, question, suspects)


def why_it_broke(writer, handlers, script, error):
    step = script[-1]
    if "has returned" in getattr(error, "explanation", ""):
        return (
            f"The kernel left its loop during `{step.name}`. `return` and `break` end the kernel, "
            "and send nothing. Report with `core.result(word)`, and skip with `continue`."
        )
    if isinstance(error, IndexError) and step.expected == ERROR:
        if ERROR in results_set(writer, handlers, script):
            return (
                "ERROR was reported, which is right, and then the kernel went on to use the pile. "
                "`core.result` does not end the turn: skip the rest of it, as `continue` would."
            )
        return f"{step.rule} The kernel used the pile before it had reported ERROR."
    return step.rule * (isinstance(error, IndexError) or "the result -" in str(error))


def misnumbered(writer, handlers, script):
    """Whether the kernel is right, with other numbers in the dictionary."""
    names = [name for name in handlers if any(step.name == name for step in script)]
    unused = [number for number in range(1, 9) if number not in handlers.values()]
    changes = [{name: number} for name, number in product(names, unused)]
    changes += [{one: handlers[two], two: handlers[one]} for one, two in combinations(names, 2)]
    for change in changes:
        with suppress(Exception), closing(events_of(writer, handlers | change, script)) as events:
            if all(step.expected in (None, next(events).result) for step in script):
                name, number = next(iter(change.items()))
                return (
                    f"The dictionary sends {handlers[name]} for `{name}`, but the branch that "
                    f"does that job tests for {number}. The two numbers must be the same."
                )
    return ""


def results_set(writer, handlers, script):
    """Every word that the last command gave to `core.result`, even if it then failed."""
    words = []

    def watched(core):
        result = core.result
        vars(core)["result"] = lambda word: (words.append(word), result(word))
        writer(core)

    with suppress(Exception):
        for done, _ in enumerate(events_of(watched, handlers, script), start=1):
            if done < len(script):
                words.clear()
    return words


def overwritten(writer, handlers, script):
    if script[-1].expected in results_set(writer, handlers, script)[:-1]:
        return (
            "The right result was set, and then a later `core.result` in the same turn "
            "replaced it. The host gets the last word: skip that call, as `continue` would."
        )
    return ""


def after_a_turn(x, y, heading, metres):
    """Where the mower is, by each heading that a wrong right turn could give it."""
    dx, dy = heading
    rule = "A quarter turn exchanges dx and dy, and changes the sign of one."
    causes = {
        (dx, dy): "The mower went straight on: no branch matched `right`, or it changed nothing.",
        (-dy, dx): "The mower turned the wrong way: the other one of the two must change sign.",
        (-dx, -dy): f"Changing both signs makes a half turn. {rule}",
        (dy, -dy): "dy was worked out from the new dx. Set both in one assignment, as `left` does.",
        (
            -dx,
            -dx,
        ): "dx was worked out from the new dy. Set both in one assignment, as `left` does.",
    }
    return {
        f"`right` changed (dx, dy) from {heading} to {it}, and should give {dy, -dx}. "
        f"{causes.get(it, rule)}": (x + it[0] * metres) << 16 | (y + it[1] * metres)
        for it in product((-1, 0, 1), repeat=2)
    }


@exercise("handlers-mower", {"a right turn": {"turns": 1}, "a zigzag": {"turns": 3}})
def mower(trial, writer, handlers, turns):
    x, y = trial.rng.integers(30, 60, 2).tolist()
    script = [Step("drive", [x]), Step("left", []), Step("drive", [y])]
    driven, dx, dy = x + y, 0, 1
    for turn in ["right", "right", "left"][:turns]:
        metres = int(trial.rng.integers(2, 20))
        suspects = after_a_turn(x, y, (dx, dy), metres) if turn == "right" else {}
        dx, dy = (dy, -dx) if turn == "right" else (-dy, dx)
        x, y, driven = x + dx * metres, y + dy * metres, driven + metres
        script += [
            Step(turn, []),
            Step("drive", [metres]),
            Step("where", [], x << 16 | y, WHERE, suspects),
            Step("metres", [], driven, "`metres` reports `driven`, the sum of all the drives."),
        ]
    converse(trial, writer, handlers, script)


@exercise(
    "handlers-piggy-bank",
    {"saving": {"shares": []}, "spending": {"shares": [0.3]}, "too greedy": {"shares": [0.5, 2]}},
)
def piggy_bank(trial, writer, handlers, shares):
    payments = trial.rng.integers(20, 200, 2).tolist()
    pence = sum(payments)
    empty = {
        "`balance` set its result to 0, so nothing was paid in. The branch for `pay` never "
        "matched, or `pence` does not last between commands.": 0
    }
    script = [Step("pay", [payment]) for payment in payments]
    script.append(Step("balance", [], pence, "Each `pay` adds `a0` to what is there.", empty))
    for share in shares:
        wanted = int(share * pence)
        taken = min(wanted, pence)
        pence -= taken
        suspects = {"`take` reports what came out, not what is left.": pence}
        suspects["The bank can give only what it has. Report what came out, not `a0`."] = wanted
        script += [
            Step(
                "take",
                [wanted],
                taken,
                "`take` reports the smaller of `a0` and the balance.",
                suspects,
            ),
            Step("balance", [], pence, "`take` must lower the balance by what came out, once."),
        ]
    converse(trial, writer, handlers, script)


@exercise(
    "handlers-calculator",
    {
        "(a + b) × c": {"keys": "push push add push multiply"},
        "a + b × c": {"keys": "push push push multiply add"},
        "a short pile": {"keys": "add push multiply push add add"},
        "an unknown number": {"keys": "push unknown push add"},
    },
)
def calculator(trial, writer, handlers, keys):
    unknown = int(trial.rng.choice([n for n in range(1, 240) if n not in handlers.values()]))
    pile, never_popped, script = [], [], []
    for key in keys.split():
        if key == "push":
            pile.append(int(trial.rng.integers(3, 99)))
            never_popped.append(pile[-1])
            suspects = {"That is the bottom of the pile. The top is the last item.": pile[0]}
            suspects[
                "`push` reached the line that reports ERROR. Either its number has no branch, or "
                "a test that is meant for other commands is made for `push` too."
            ] = ERROR
            rule = "`push` puts `a0` on top of the pile, and then reports that top number."
            script.append(Step(key, pile[-1:], pile[-1], rule, suspects))
        elif key == "unknown":
            rule = "For a number that is not in the dictionary, the result is ERROR, 0xFFFFFFFF."
            silent = "Nothing was reported. An unknown number needs an `else` that reports ERROR."
            script.append(Step(unknown, [], ERROR, rule, {silent: 0}))
        elif len(pile) < 2:
            rule = (
                f"`{key}` needs two numbers, and the pile has {len(pile)}. With fewer than 2, "
                "it takes none, and its result is ERROR, 0xFFFFFFFF."
            )
            script.append(Step(key, [], ERROR, rule))
        else:
            rule = (
                f"The pile should be {pile} here. `{key}` takes the top two off, puts one number "
                "back, and reports it. An earlier command may have left the pile wrong."
            )
            top, below = pile.pop(), pile.pop()
            pile.append(top + below if key == "add" else top * below)
            never_popped.append((sum if key == "add" else math.prod)(never_popped[-2:]))
            short = "the pile is made anew for each command"
            if len(script) > 3:
                short = "the last sum or product was not put back on the pile"
            if any(step.expected == ERROR for step in script):
                short = "a command that reported ERROR did not leave the pile alone"
            short = (
                f"`{key}` has two numbers to take here. Either {short}, or the tests send `{key}` "
                f"with a pile of {len(pile) + 1} to the line that reports ERROR."
            )
            suspects = {
                "`add` and `multiply` must take their two numbers off the pile.": never_popped[-1],
                short: ERROR,
                f"`{key}` does the other one's arithmetic.": top * below + top + below - pile[-1],
            }
            script.append(Step(key, [], pile[-1], rule, suspects))
    converse(trial, writer, handlers, script)
