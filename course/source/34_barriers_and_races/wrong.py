from autograder import Right, Wrong

BARRIER = "        item.barrier()\n"
LAST_BARRIER = BARRIER + "    out["

ANSWERS = [
    Wrong("races-halves", "Race", edits={BARRIER: ""}),
    Wrong(
        "races-halves",
        "may not be under an `if`",
        edits={BARRIER: "", "if me < half:": "if me < half:\n            item.barrier()"},
    ),
    Wrong("races-halves", "Race", edits={BARRIER: "", "half //= 2": "half //= 2; item.barrier()"}),
    Right(
        "races-halves",
        edits={BARRIER: "", "while": "item.barrier()\n    while", "//= 2": "//= 2; item.barrier()"},
    ),
    Wrong("races-first-draft", "Out of bounds", edits={"get_group": "get_global_id"}),
    Wrong("races-first-draft", "is an integer", edits={"[0.0]": "[0]"}),
    Wrong("races-first-draft", "restarts", edits={"for s in": "total[0] = 0\n        for s in"}),
    Wrong(
        "races-first-draft", "plus local id 1", edits={"TS + c]": "TS + r]", "TS + r)": "TS + c)"}
    ),
    Wrong("races-first-draft", "Store after the loop", edits={"    out[": "        out["}),
    Wrong("races-first-draft", "Race", edits={LAST_BARRIER: "    out["}),
    Wrong("races-oblong", "k numbers long, not m", edits={"i * k": "i * m"}),
    Wrong("races-oblong", "n numbers long, not k", edits={"r) * n": "r) * k"}),
    Wrong("races-oblong", "n numbers long, not m", edits={"i * n": "i * m"}),
    Wrong("races-oblong", "walk along K", edits={"0, k, TS": "0, n, TS"}),
    Wrong("races-any-shape", "partial tile", edits={"0, k, TS": "0, k // TS * TS, TS"}),
    Wrong(
        "races-any-shape",
        "no item may leave",
        edits={"total = 0.0": "total = 0.0\n    if i >= m or j >= n:\n        return"},
    ),
    Wrong(
        "races-any-shape",
        "no item of its group has written",
        edits={
            "a_tile[r, c] = a[i * k + start + c] if i < m and start + c < k else 0": (
                "if i < m and start + c < k: a_tile[r, c] = a[i * k + start + c]"
            )
        },
    ),
    Wrong("races-any-shape", "Race", edits={"if i < m and j < n:": "if i * n + j < m * n:"}),
    Wrong("races-first-draft", "plus local id 0", edits={"TS + r)": "TS + c)"}),
    Wrong("races-first-draft", "is already", edits={"TS * item.get_group": "item.get_global_id"}),
    Wrong("races-oblong", "k numbers long, not n", edits={"i * k": "i * n"}),
    Wrong("races-any-shape", "must still load", edits={"i < m and s": "i < m and j < n and s"}),
    Wrong("races-any-shape", "own row against k", edits={"start + r < k": "start + c < k"}),
    Wrong("races-any-shape", "own column against n", edits={"i < m and j < n:": "i < m:"}),
    Wrong("races-halves", "stored nothing", edits={"if me == 0:": "if me == half - 1:"}),
]
