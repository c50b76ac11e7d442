from autograder import Right, Wrong

LOAD = "run = session.load(program)"
START = "today, tomorrow = 2, 3"

BUSIEST = "max(map(sum, zip(*orders)))"
STALE = """
with km.Session() as session:
    run = session.load(km.Program("tickets", {}))
"""

ANSWERS = [
    Wrong("kernel-morning", "side by side", edits={"max(": "sum("}),
    Wrong("kernel-morning", "Every command", edits={"sum(journeys + ": "journeys + sum("}),
    Wrong("kernel-raffle", "load once", edits={LOAD: "", "handle = ": f"{LOAD}; handle = "}),
    Wrong("kernel-raffle", "Stop the run", edits={"run.stop()": ""}),
    Wrong("kernel-raffle", "Give a `group`", edits={"group=(0, 1), ": ""}),
    Wrong("kernel-raffle", "`result=True` missing", edits={", result=True": ""}),
    Wrong("kernel-raffle", "winning number", edits={"return drawn": "return drawn[:-1]"}),
    Wrong("kernel-yeast", "above the loop", edits={"core.result": f"{START}; core.result"}),
    Wrong("kernel-yeast", "a day ahead", edits={"result(today)": "result(tomorrow)"}),
    Wrong("kernel-yeast", "new load", edits={START: "global today, tomorrow"}, code=START),
    Wrong("kernel-yeast", "ends the kernel", edits={"core.result(today)": "return today"}),
    Wrong("kernel-chores", "of its own", edits={"core.spin(1000)": "", "7000": "8000"}),
    Wrong("kernel-chores", "is missing", edits={"core.spin(1000)": ""}),
    Wrong("kernel-chores", "Over budget", edits={"(3000)": "(3500)", "(3500)": "(3000)"}),
    Right("kernel-chores", edits={"7000": "5000", "1000": "3000", "5000": "7000", "3000": "1000"}),
    Wrong(
        "kernel-raffle",
        "another cell left behind",
        edits={LOAD: "session.load(program)"},
        code=STALE,
    ),
    Wrong("kernel-raffle", "this count is 0", edits={"(0, 1)": "(0, 0)"}),
    Wrong("kernel-raffle", "`event.result`", edits={"(handle).result": "(handle)"}),
    Wrong("kernel-raffle", "does not call it", edits={"run.stop()": "run.stop"}),
    Wrong("kernel-yeast", "did not set a result", edits={"core.result": "print"}),
    Wrong("kernel-yeast", "not a variable", edits={"result(today)": "result = today"}),
    Wrong("kernel-yeast", "but not called", edits={"commands()": "commands"}),
    Wrong(
        "kernel-morning",
        "each one, and then add",
        edits={"max(order) for order in orders)": f"0 for _ in orders) + {BUSIEST}"},
    ),
    Wrong("kernel-raffle", "7 does not divide", edits={"drawn[-1] % 7": "drawn[-1] % 7 == 0"}),
    Wrong("kernel-yeast", "the start is not", edits={"= 2, 3": "= 1, 1"}),
    Wrong("kernel-raffle", "before its first draw", edits={"not drawn or": "drawn and"}),
    Wrong("kernel-raffle", "its test misses", edits={"% 7": "!= 7"}),
    Wrong(
        "kernel-raffle",
        "holds events",
        edits={"(handle).result": "(handle)", "drawn[-1]": "drawn[-1].result"},
    ),
]
