from autograder import Right, Wrong

ROUNDED_UP = "(pence + diners - 1) // diners"
DRY = "core.spin(command.a1)"

ANSWERS = [
    Wrong("stalls-bill", "use `continue`", edits={"continue": "return"}),
    Wrong("stalls-bill", "32-bit unsigned word", edits={"//": "/"}),
    Wrong("stalls-bill", "gets too little", edits={ROUNDED_UP: "pence // diners"}),
    Wrong("stalls-patio", "1 apart", edits={"high - low > 1": "low != high"}),
    Wrong("stalls-patio", "one too long", edits={"result(low)": "result(high)"}),
    Wrong("stalls-patio", "Keep the search", edits={"core.spin(1000)": ""}),
    Right("stalls-patio", edits={"high - low > 1": "low + 1 < high"}),
    Wrong("stalls-launderette", "Deadlock", edits={"a0)": "a0)\n        break"}),
    Wrong(
        "stalls-launderette", "overshoots", edits={DRY: "core.spin(-(-command.a1 // 500) * 500)"}
    ),
    Wrong("stalls-launderette", "left undone", edits={DRY: "core.spin(command.a1 // 500 * 500)"}),
    Wrong("stalls-patient-host", "as its timeout", edits={", timeout=seconds": ""}),
    Wrong("stalls-patient-host", "waited again", edits={"km.WaitTimeout": "Exception"}),
    Wrong("stalls-patient-host", "was hidden", edits={"km.CommandTimeout": "Exception"}),
    Wrong(
        "stalls-patient-host",
        "to 0 once",
        edits={"        try:": "        spells = 0\n        try:"},
    ),
    Wrong("stalls-patient-host", "wait again", edits={"spells += 1": "return None"}),
    Wrong("stalls-launderette", "other word", edits={DRY: "core.spin(command.a0)"}),
    Wrong("stalls-bill", "still reaches", edits={"continue": "core.result(0)"}),
    Wrong("stalls-bill", "at most one", edits={ROUNDED_UP: "pence // diners + pence % diners"}),
    Wrong("stalls-bill", "no test for 0 diners", edits={"diners == 0": "pence == 0"}),
    Wrong("stalls-patio", "does not become `low`", edits={"<= slabs": "<= low"}),
]
