import math

import komorebi_lite as km
from autograder import Failure, exercise
from course.given.commands import DEADLINE_SECONDS
from course.kit import expect_value
from course.kit.judges.commands import unanswered

ERROR = 0xFFFFFFFF


def converse(writer, handlers, script):
    """Send each (handler, words, expected result or None, suspects) of a script in turn."""
    if len(set(handlers.values())) < len(handlers):
        raise Failure(f"Two names share a number in {handlers}.")
    said = []
    with km.Session() as session:
        program = km.Program("your dictionary", {"writer": writer}, handlers=handlers)
        run = session.load(program, deadline=DEADLINE_SECONDS)
        for name, words, expected, suspects in script:
            event = run.wait(run.submit(name, (0, 1), words, result=True))
            said.append(
                " ".join([name if name in handlers else f"handler {name}", *map(str, words)])
            )
            if expected is not None:
                question = f"The last of the commands ({', '.join(said)})"
                if unanswered(event) and name in handlers:
                    suspects = {
                        f"For number {handlers[name]}, which is `{name}`, no branch matched, or "
                        "the branch did not set a result with `core.result`.": 0
                    }
                expect_value(event.result, expected, question, suspects)


@exercise("handlers-mower", {"a right turn": {"turns": 1}, "a zigzag": {"turns": 3}})
def mower(trial, writer, handlers, turns):
    x, y = trial.rng.integers(30, 60, 2).tolist()
    script = [("drive", [x], None, {}), ("left", [], None, {}), ("drive", [y], None, {})]
    driven = x + y
    for turn in ["right", "right", "left"][:turns]:
        metres = int(trial.rng.integers(2, 20))
        dx, dy = (0, -metres) if len(script) == 7 else (metres, 0)
        suspects = {
            "The mower turned the wrong way.": (x - dx) << 16 | (y - dy),
            "The mower turned right round.": x << 16 | (y - metres),
            "The mower went straight on: no branch matched `right`.": x << 16 | (y + metres),
        }
        x, y, driven = x + dx, y + dy, driven + metres
        script += [(turn, [], None, {}), ("drive", [metres], None, {})]
        script += [("where", [], x << 16 | y, suspects), ("metres", [], driven, {})]
    converse(writer, handlers, script)


@exercise(
    "handlers-piggy-bank",
    {"saving": {"shares": []}, "spending": {"shares": [0.3]}, "too greedy": {"shares": [0.5, 2]}},
)
def piggy_bank(trial, writer, handlers, shares):
    payments = trial.rng.integers(20, 200, 2).tolist()
    pence = sum(payments)
    empty = {"`balance` set its result to 0, so nothing was paid in.": 0}
    script = [("pay", [payment], None, {}) for payment in payments]
    script.append(("balance", [], pence, empty))
    for share in shares:
        wanted = int(share * pence)
        taken = min(wanted, pence)
        pence -= taken
        suspects = {"`take` reports what came out, not what is left.": pence}
        suspects["The bank can give only what it has."] = wanted
        script += [("take", [wanted], taken, suspects), ("balance", [], pence, {})]
    converse(writer, handlers, script)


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
            script.append((key, pile[-1:], pile[-1], suspects))
        elif key == "unknown":
            suspects = {"An unknown number needs an `else` that reports ERROR.": 0}
            suspects["ERROR was not set, or was overwritten."] = pile[-1]
            script.append((unknown, [], ERROR, suspects))
        elif len(pile) < 2:
            script.append((key, [], ERROR, {"The pile is too short: report ERROR.": sum(pile)}))
        else:
            top, below = pile.pop(), pile.pop()
            pile.append(top + below if key == "add" else top * below)
            never_popped.append((sum if key == "add" else math.prod)(never_popped[-2:]))
            suspects = {
                "`add` and `multiply` must take their two numbers off the pile.": never_popped[-1],
                "Does the pile last between commands, and survive an error?": ERROR,
                "`add` and `multiply` have changed places.": top * below + top + below - pile[-1],
            }
            script.append((key, [], pile[-1], suspects))
    converse(writer, handlers, script)
