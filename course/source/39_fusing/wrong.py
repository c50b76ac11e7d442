from autograder import Right, Wrong

FETCH_X = "fetch(core, X, job.x, m * job.Kt, job.Kt)"
FETCH_W = "fetch(core, W, job.w, 0, job.Kt * job.Nt)"
STRIP = "skip_strip(core, job.Kt, job.Nt, X)"
WAIT_W = "core.cb_wait_front(W, job.Kt * job.Nt)"
POP_W = "core.cb_pop_front(W, job.Kt * job.Nt)"

ANSWERS = [
    Wrong("fusing-bytes-saved", "both reads", edits={"2 * maps": "maps"}),
    Wrong("fusing-bytes-saved", "still write", edits={"2 * maps": "(2 * maps + 1)"}),
    Wrong("fusing-bytes-saved", "travels whole", edits={" + 31": ""}),
    Wrong(
        "fusing-bytes-saved",
        "padding travels too",
        code="def bytes_saved(r, c, maps, size): return 2 * maps * (r * c // 1024) * size",
    ),
    Wrong(
        "fusing-leaky", "replaced v", edits={"mul_binary_tile(0, 1, 1)": "mul_binary_tile(0, 1, 0)"}
    ),
    Wrong("fusing-leaky", "is unchanged", edits={"max_tile(0, 1, 0)": "max_tile(0, 1, 1)"}),
    Wrong("fusing-leaky", "the slope itself", edits={"core.mul_binary_tile(0, 1, 1)": ""}),
    Wrong("fusing-leaky", "last set up by", edits={"core.binary_max_tile_init()": ""}),
    Wrong("fusing-two-layers", "multiplied x again", edits={"tile(SPARE, n)": "tile(X, n)"}),
    Wrong("fusing-two-layers", "ReLU is missing", edits={"core.relu_tile(0)": ""}),
    Wrong("fusing-two-layers", "wait", edits={"core.cb_wait_front(SPARE, Nt)": ""}),
    Wrong("fusing-two-layers", "spare", edits={"core.cb_pop_front(SPARE, Nt)": ""}),
    Wrong(
        "fusing-byte-budget",
        "still at the front of X",
        edits={
            FETCH_X: f"{FETCH_X}; fetch(core, SPARE, job.x, m * job.Nt, job.Nt)",
            STRIP: "core.cb_wait_front(SPARE, job.Nt); skip_strip(core, job.Kt, job.Nt, SPARE); "
            "core.cb_pop_front(SPARE, job.Nt)",
        },
    ),
    Wrong(
        "fusing-byte-budget",
        "weights are the same",
        edits={
            FETCH_W: "",
            FETCH_X: f"{FETCH_W}; {FETCH_X}",
            WAIT_W: "",
            POP_W: "",
            STRIP: f"{WAIT_W}; {STRIP}; {POP_W}",
        },
    ),
    Wrong("fusing-byte-budget", "never added back", edits={"core.add_binary_tile(0, 1, 0)": ""}),
    Right(
        "fusing-byte-budget",
        code="skip_compute = layers.each_strip(lambda core, Kt, Nt: skip_strip(core, Kt, Nt, X))",
    ),
]
