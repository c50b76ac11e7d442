from autograder import Right, Wrong

MAX_OF_X = "core.reduce_tile(X, ONES, n, 0, 0, **ROW_MAX)"

TILE_BY_TILE_FIRST = """
def row_smallest(core, Wt):
    core.copy_init(X)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.copy_tile(X, n, min(n, 1))
        core.negative_tile_init()
        core.negative_tile(min(n, 1))
        if n:
            core.binary_max_tile_init()
            core.binary_max_tile(0, 1, 0)
    send(core, WORK)
    core.cb_wait_front(WORK, 1)
    core.reduce_init(WORK, ONES, OUT, **ROW_MAX)
    core.tile_regs_acquire()
    core.reduce_tile(WORK, ONES, 0, 0, 0, **ROW_MAX)
    core.negative_tile_init()
    core.negative_tile(0)
    send(core, OUT)
    core.reduce_uninit()
    core.cb_pop_front(WORK, 1)
"""

ANSWERS = [
    Wrong("softmax-padding", "its power is 1", edits={"real + padding": "real"}),
    Wrong("softmax-padding", "next multiple", edits={"-len(scores) % 32": "32 - len(scores)"}),
    Wrong("softmax-padding", "no padding", edits={"-len(scores) %": "32 - len(scores) %"}),
    Wrong("softmax-padding", "differ in length", edits={"-len(scores) % 32": "22"}),
    Wrong("softmax-repair-centring", "32 times too large", edits={"(32 * Wt)": "Wt"}),
    Wrong("softmax-repair-centring", "reduce_uninit", edits={"core.reduce_uninit()": ""}),
    Right(
        "softmax-repair-centring",
        edits={
            "core.reduce_uninit()": "",
            "send(core, COL": "core.reduce_uninit(); send(core, COL",
        },
    ),
    Wrong("softmax-repair-centring", "in its column 0", edits={"bcast_cols": "bcast_rows"}),
    Wrong("softmax-repair-centring", "divided by 32", edits={"(32 * Wt)": "32"}),
    Wrong(
        "softmax-row-smallest",
        "negate the result again",
        edits={"core.negative_tile(0)\n    send(core, OUT)": "send(core, OUT)"},
    ),
    Right("softmax-row-smallest", code=TILE_BY_TILE_FIRST),
    Wrong("softmax-row-smallest", "minus the largest", edits={"_tile(WORK, ": "_tile(X, "}),
    Wrong("softmax-row-smallest", "first tile", edits={"ONES, n, 0, 0": "ONES, 0, 0, 0"}),
    Wrong(
        "softmax-large-inputs",
        "overflowed or vanished",
        edits={
            "core.sub_bcast_cols_init(X, COLUMN)": "core.copy_init(X)",
            "core.sub_tiles_bcast_cols(X, COLUMN, n, 0, 0)": "core.copy_tile(X, n, 0)",
        },
    ),
    Wrong(
        "softmax-large-inputs",
        "all of its tiles",
        edits={MAX_OF_X: MAX_OF_X.replace(" n,", " 0,")},
    ),
    Wrong("softmax-large-inputs", "Take 1 / total", edits={"core.recip_tile(0)": ""}),
    Wrong(
        "softmax-large-inputs",
        '"column"',
        edits={"core.cb_pop_front(COLUMN, 1)\n    core.cb_wait": "core.cb_wait"},
    ),
    Wrong(
        "softmax-large-inputs",
        "pop the maxima before",
        edits={
            "core.cb_pop_front(COLUMN, 1)\n    core.cb_wait": "core.cb_wait",
            "core.cb_pop_front(COLUMN, 1)": "core.cb_pop_front(COLUMN, 1); "
            "core.cb_wait_front(COLUMN, 1); core.cb_pop_front(COLUMN, 1)",
        },
    ),
    Wrong(
        "softmax-padding",
        "Each score has the power",
        edits={"np.exp(scores).sum()": "np.sum(scores)"},
    ),
    Wrong("softmax-repair-centring", "times the row's sum", edits={"(32 * Wt)": "(32 + Wt)"}),
    Wrong("softmax-row-smallest", "pool is SUM", edits={"ROW_MAX": "ROW_SUM"}),
    Wrong("softmax-row-smallest", "popped 1", edits={"pop_front(WORK, Wt)": "pop_front(WORK, 1)"}),
    Wrong(
        "softmax-large-inputs",
        "column 0",
        edits={"sub_bcast_cols": "sub_bcast_rows", "sub_tiles_bcast_cols": "sub_tiles_bcast_rows"},
    ),
    Wrong("softmax-large-inputs", "total must be of the powers", edits={"(WORK, ONES": "(X, ONES"}),
    Wrong("softmax-large-inputs", "not the scores", edits={"(WORK, COLUMN": "(X, COLUMN"}),
    Wrong("softmax-large-inputs", "by their sum", edits={"ROW_SUM": "ROW_MAX"}),
    Wrong("softmax-large-inputs", "from tile 0", edits={"(WORK, COLUMN, n": "(WORK, COLUMN, 0"}),
    Wrong(
        "softmax-large-inputs",
        "after that loop",
        edits={"0, **ROW_SUM)": "0, **ROW_SUM); core.recip_tile_init(); core.recip_tile(0)"},
    ),
    Wrong(
        "softmax-large-inputs",
        "Your step subtracts, but",
        edits={
            "core.exp_tile(0)": "core.copy_init(X); core.copy_tile(X, n, 0); core.exp_tile(0); "
            "core.sub_bcast_cols_init(X, COLUMN)"
        },
    ),
]
