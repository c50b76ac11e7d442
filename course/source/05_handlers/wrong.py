from autograder import Right, Wrong

LOOP = "for command in core.commands():"

ANSWERS = [
    Wrong("handlers-mower", "wrong way", edits={"dy, -dx": "-dy, dx"}),
    Wrong("handlers-mower", "half turn", edits={"dy, -dx": "-dx, -dy"}),
    Wrong("handlers-mower", "tests for 4", edits={'"right": 4': '"right": 6'}),
    Wrong("handlers-mower", "has no handler 'metres'", edits={', "metres": 5': ""}),
    Wrong("handlers-mower", "share a number", edits={'"metres": 5': '"metres": 4'}),
    Right("handlers-mower", edits={"4": "40", "5": "50"}),
    Wrong("handlers-piggy-bank", "never equals a name", edits={"== PAY": '== "pay"'}),
    Wrong("handlers-piggy-bank", "tests for 3", edits={": BALANCE": ": 4"}),
    Wrong("handlers-piggy-bank", "set a result", edits={"core.result(taken)": ""}),
    Wrong("handlers-piggy-bank", "what is left", edits={"result(taken)": "result(pence)"}),
    Wrong("handlers-calculator", "bottom of the pile", edits={"pile[-1]": "pile[0]"}),
    Wrong(
        "handlers-calculator",
        "off the pile",
        edits={"pile.pop() * pile.pop()": "pile[-1] * pile[-2]"},
    ),
    Wrong("handlers-calculator", "made anew", edits={LOOP: f"{LOOP}\n        pile = []"}),
    Wrong("handlers-calculator", "empty list", edits={" and len(pile) >= 2": ""}),
    Wrong(
        "handlers-calculator",
        "needs an `else`",
        edits={"else:": "elif command.handler > 3:\n            continue\n        else:"},
    ),
    Wrong("handlers-mower", "send nothing", edits={"core.result(driven)": "return driven"}),
    Wrong("handlers-mower", "one assignment", edits={"dx, dy = dy, -dx": "dx = dy; dy = -dx"}),
    Wrong("handlers-piggy-bank", "lower the balance", edits={"pence -= taken": ""}),
    Wrong("handlers-calculator", "replaced it", edits={"continue": "if not pile: continue"}),
    Wrong("handlers-calculator", "does not end the turn", edits={"continue": "pass"}),
    Wrong(
        "handlers-calculator",
        "meant for other commands",
        edits={"elif command.handler == 2": "if command.handler == 2"},
    ),
    Wrong(
        "handlers-calculator",
        "send `multiply` with a pile of 2",
        edits={"3 and len(pile) >= 2": "3 and len(pile) > 2"},
    ),
]
