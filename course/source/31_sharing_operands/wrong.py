from autograder import Right, Wrong

ROW, COLUMN = "range(12 * y, 12 * y + job.across)", "range(x, 12 * job.down, 12)"
FOR_A = "range(12 * y + start, 12 * y + min(start + 6, across))"
FROM_THE_FAR_EDGES = {
    ROW: f"[{ROW}[-1], *{ROW}[:-1]]",
    COLUMN: f"[{COLUMN}[-1], *{COLUMN}[:-1]]",
    "x == 0": "x == job.across - 1",
    "y == 0": "y == job.down - 1",
}

ANSWERS = [
    Wrong("sharing-predict", "its own multicast", edits={" - 1": ""}),
    Wrong("sharing-predict", "along a row", edits={"(across -": "(down -", "(down -": "(across -"}),
    Wrong("sharing-once", "same strip of B", edits={"y == 0": "True", COLUMN: "[core.me()]"}),
    Wrong(
        "sharing-once",
        "Over budget",
        code="def sharing_both(*given): blocked.read_block(*given)",
    ),
    Wrong("sharing-once", "a pair of its own", edits={"(2, 3)": "(0, 1)"}),
    Wrong("sharing-once", "nothing has been written", edits={"len(columns)": "len(rows)"}),
    Right("sharing-once", edits=FROM_THE_FAR_EDGES),
    Wrong("sharing-panels", "crosses from one", edits={FOR_A: "range(12 * y, 12 * y + across)"}),
    Wrong("sharing-panels", "outside the rect", edits={"min(start + 6, across)": "start + 6"}),
    Wrong("sharing-panels", "same strip of A", edits={FOR_A: "[me]"}),
    Right("sharing-panels", edits={"return for_a,": "return [for_a[-1], *for_a[:-1]],"}),
]
