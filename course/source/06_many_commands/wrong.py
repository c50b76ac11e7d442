from autograder import Right, Wrong

WAITS = "math.ceil(commands / batch)"

ANSWERS = [
    Wrong("commands-bill", "needs a wait too", edits={WAITS: "commands // batch"}),
    Wrong("commands-bill", "no extra wait", edits={WAITS: "(commands // batch + 1)"}),
    Wrong("commands-next-prime", "waits too often", edits={"= 48": "= 10"}),
    Wrong("commands-next-prime", "wasted", edits={"= 48": "= 200"}),
    Right("commands-next-prime", edits={"= 48": "= 32"}),
    Right("commands-next-prime", edits={"= 48": "= 40"}),
    Right("commands-next-prime", edits={"= 48": "= 64"}),
    Wrong("commands-fuller", "should stop before", edits={"min(32, stop - first)": "32"}),
    Wrong(
        "commands-fuller", "wait only once", edits={"run.wait(handles)": "map(run.wait, handles)"}
    ),
    Wrong("commands-fuller", "Fill each one", edits={"32": "10"}),
    Wrong("commands-fuller", "32-bit", edits={"32": "64"}),
    Wrong(
        "commands-fuller",
        "Let the kernel",
        code="def primes_between(run, start, stop):\n"
        "    return [n for n in range(start, stop) if all(n % d for d in range(2, n))]",
    ),
    Right("commands-fuller", edits={"32": "30"}),
    Wrong(
        "commands-bill",
        "Every command pays",
        edits={"commands * submit": "commands // batch * submit"},
    ),
    Wrong(
        "commands-next-prime", "as one list", edits={"run.wait(handles)": "map(run.wait, handles)"}
    ),
    Wrong("commands-next-prime", "That is close", edits={"= 48": "= 35"}),
    Wrong("commands-fuller", "its own command's first", edits={"[first + bit": "[start + bit"}),
    Wrong(
        "commands-bill",
        "share one wait",
        edits={"math.ceil(commands / batch)": "sum(divmod(commands, batch))"},
    ),
    Wrong(
        "commands-bill",
        "should give",
        edits={"math.ceil(commands / batch)": "(commands // batch + commands % batch // 2)"},
    ),
    Wrong("commands-next-prime", "same numbers again", edits={"start += batch": "start += 1"}),
    Wrong("commands-next-prime", "same numbers again", edits={"start += batch": "pass"}),
    Wrong("commands-fuller", "set bit 31 too", edits={"in range(32) if": "in range(31) if"}),
]
