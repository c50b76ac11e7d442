from autograder import Right, Wrong

PRODUCT = "core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)"
NEW_ROUND = "core.tile_regs_commit(); core.tile_regs_wait(); core.tile_regs_release()"

ANSWERS = [
    Wrong("accumulate-predict", "starts from zeros", edits={"[start : start": "[: start"}),
    Wrong("accumulate-predict", "does not replace", edits={"sum(": "(", "steps])": "steps])[-1]"}),
    Wrong("accumulate-predict", "short last", edits={"len(products)": "len(products) - steps + 1"}),
    Wrong("accumulate-k-loop", "met B's last", edits={"Kt - 1 - k": "k"}),
    Wrong("accumulate-k-loop", "indices must move", edits={"k, Kt - 1 - k": "0, 0"}),
    Wrong("accumulate-k-loop", "not waited for", edits={"Kt - 1 - k": "Kt - k"}),
    Right("accumulate-k-loop", edits={"k, Kt - 1 - k": "Kt - 1 - k, k"}),
    Wrong(
        "accumulate-repair",
        "only the last K step",
        edits={PRODUCT: f"{NEW_ROUND}; core.tile_regs_acquire(); {PRODUCT}"},
    ),
    Wrong("accumulate-repair", "out of turn", edits={PRODUCT: f"{PRODUCT}; {NEW_ROUND}"}),
    Wrong("accumulate-repair", "only the first K step", edits={"0, 0, 0)": "0, 0, _k)"}),
    Wrong(
        "accumulate-many",
        "one register",
        edits={"0, n, n)": "0, n, 0)", "pack_tile(n,": "pack_tile(0,"},
    ),
    Wrong("accumulate-many", "first column's total again", edits={"0, n, n)": "0, 0, n)"}),
    Wrong("accumulate-many", "swapped", edits={"LEFT, RIGHT, 0, n, n": "RIGHT, LEFT, n, 0, n"}),
    Wrong(
        "accumulate-repair",
        "course's functions",
        code="from course.given.naive import compute as each_row",
    ),
    Wrong(
        "accumulate-predict", "do not overlap", edits={"len(products), steps)": "len(products))"}
    ),
    Wrong(
        "accumulate-repair",
        "once for each row",
        edits={"range(Mt)": "range(Mt * Kt)", "_k in range(Kt)": "_k in [0]"},
    ),
    Wrong("accumulate-k-loop", "is used once", edits={"Kt - 1 - k": "Kt - 1"}),
    Wrong(
        "accumulate-many",
        "each of the `Nt` tiles",
        edits={"core.matmul_tiles": "n < Nt - 1 and core.matmul_tiles"},
    ),
]
