from autograder import Right, Wrong

COPY = "core.copy_tile(BIAS, 0, 0)"
LAST_POP = "core.cb_pop_front(RIGHT, 1)"
POP_BIAS = "core.cb_pop_front(BIAS, 1)"
SUBMIT = "run.wait(run.submit(1, group=(0, 1), args=words))"

# A core for each column of tiles. Its bias stays in L1, and is added after the products.
BIAS_LAST = """
def feed(core):
    def fetch(buffer, address, page):
        core.cb_reserve_back(buffer, 1)
        core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(buffer))
        core.noc_async_read_barrier()
        core.cb_push_back(buffer, 1)

    for command in core.commands():
        Mt, Kt, a, b, bias, out = command.args
        fetch(BIAS, bias, core.me())
        for m, k in np.ndindex(Mt, Kt):
            fetch(X, a, m * Kt + k)
            fetch(W, b, k * command.count + core.me())

def multiply(core):
    core.compute_kernel_hw_startup(X, W, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        core.cb_wait_front(BIAS, 1)
        for _ in range(command.a0):
            core.tile_regs_acquire()
            core.matmul_init(X, W)
            for _ in range(command.a1):
                core.cb_wait_front(X, 1)
                core.cb_wait_front(W, 1)
                core.matmul_tiles(X, W, 0, 0, 0)
                core.cb_pop_front(X, 1)
                core.cb_pop_front(W, 1)
            core.copy_init(BIAS)
            core.copy_tile(BIAS, 0, 1)
            core.add_binary_tile_init()
            core.add_binary_tile(0, 1, 0)
            if command.handler == 2:
                core.relu_tile_init()
                core.relu_tile(0)
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)
        core.cb_pop_front(BIAS, 1)

def store(core):
    for command in core.commands():
        for m in range(command.a0):
            core.cb_wait_front(OUT, 1)
            page = m * command.count + core.me()
            core.noc_async_write_page(page, core.accessor(command.a5), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)

def matmul(a, b, bias, relu):
    M, N = len(a), len(bias)
    buffers = [km.Buffer(n, "bfloat16", pages=2) for n in (X, W, BIAS, OUT)]
    kernels = {"reader": feed, "compute": multiply, "writer": store}
    with km.Session() as session:
        arrays = np.zeros((M, N)), a, b, np.tile(bias, (32, 1))
        out, *inputs = (session.tensor(it, "bfloat16", "tile") for it in arrays)
        words = [-(-M // 32), -(-len(b) // 32), *(it.address for it in [*inputs, out])]
        run = session.load(km.Program("columns", kernels=kernels, buffers=buffers))
        run.wait(run.submit(1 + relu, group=(0, -(-N // 32)), args=words))
        run.stop()
        return out.read()[:M, :N]
"""

# The sum goes to DRAM, and a second command multiplies it by the identity to apply ReLU.
THROUGH_DRAM = f"""
        middle, eye, none = (
            session.tensor(it, "bfloat16", "tile")
            for it in (np.zeros((M, N)), np.eye(N), np.zeros((32, N)))
        )
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, rows.address, middle.address, 0]
        {SUBMIT}
        Kt, A, B, rows = Nt, middle, eye, none"""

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
    Wrong("fusing-bytes-saved", "no extra tile", edits={" + 31": " + 32"}),
    Wrong("fusing-leaky", "positive v becomes 1.25", edits={"binary_max_tile": "add_binary_tile"}),
    Wrong("fusing-leaky", "multiplied by `slope`", edits={"(1, slope)": "(1, 0.25)"}),
    Wrong("fusing-leaky", "ends it too", edits={"(0, 1, 0)": "(0, 1, 0); send(core, OUT)"}),
    Wrong("fusing-two-layers", "popped 1", edits={"pop_front(SPARE, Nt)": "pop_front(SPARE, 1)"}),
    Wrong("fusing-two-layers", "down one column of w", edits={"k * Nt + n": "n * Kt + k"}),
    Wrong("fusing-two-layers", "tile 0 of bias", edits={"BIAS, n, 0": "BIAS, 0, 0"}),
    Wrong("fusing-two-layers", "multiplied x again", edits={"tile(SPARE, n)": "tile(X, n)"}),
    Wrong("fusing-two-layers", "ReLU is missing", edits={"core.relu_tile(0)": ""}),
    Wrong("fusing-two-layers", "wait", edits={"core.cb_wait_front(SPARE, Nt)": ""}),
    Wrong("fusing-two-layers", "spare", edits={"core.cb_pop_front(SPARE, Nt)": ""}),
    Wrong("build-fused", "two new arguments", edits={", bias: np.ndarray, relu: bool": ""}),
    Wrong(
        "build-fused", "piece is the host", code="matmul = lambda a, b, bias, relu: a @ b + bias"
    ),
    Wrong("build-fused", "32 equal rows", edits={"np.tile(bias, (32, 1))": "bias[None]"}),
    Wrong("build-fused", "bias is missing", edits={COPY: ""}),
    Wrong("build-fused", "was not applied", edits={"if relu:": "if False:"}),
    Wrong("build-fused", "`relu` is false", edits={"if relu:": "if True:"}),
    Wrong("build-fused", "page 0 of the bias", edits={"page(n, bias": "page(0, bias"}),
    Wrong("build-fused", "not by its column", edits={"page(n, bias": "page(m, bias"}),
    Wrong("build-fused", "last set up by", edits={"core.matmul_init(LEFT, RIGHT)": ""}),
    Wrong(
        "build-fused", "partial sums", edits={LAST_POP: f"{LAST_POP}; relu and core.relu_tile(0)"}
    ),
    Wrong(
        "build-fused",
        "replaced the product",
        edits={
            POP_BIAS: "",
            "if relu:": f"core.copy_init(BIAS); {COPY}; {POP_BIAS}\n            if relu:",
        },
    ),
    Wrong(
        "build-fused",
        "no tensor that the card wrote",
        edits={
            "int(relu)": "0",
            "out.read()[:M, :N]": "np.maximum(out.read()[:M, :N], 0 if relu else -999)",
        },
    ),
    Wrong(
        "build-fused",
        "not finished goes to DRAM",
        edits={"\n        run = session.load(program)": THROUGH_DRAM},
    ),
    Wrong("build-fused", "bytes besides the inputs", edits={SUBMIT: f"{SUBMIT}; {SUBMIT}"}),
    Wrong(
        "build-fused",
        "order of the addresses",
        edits={"rows.address, out.address": "out.address, rows.address"},
    ),
    Wrong(
        "build-fused", "32 equal rows", edits={"np.tile(bias, (32, 1))": "np.tile(bias, (32, 1)).T"}
    ),
    Wrong("build-fused", "one row of tiles", edits={"page(n, bias": "page(m * Nt + n, bias"}),
    Wrong("fusing-two-layers", "only to OUT", edits={"send(core, SPARE)": "send(core, OUT)"}),
    Right("build-fused", code=BIAS_LAST),
    Wrong(
        "fusing-two-layers",
        "popped SPARE before",
        edits={"send(core, OUT)": "send(core, OUT); core.cb_pop_front(SPARE, 1)"},
    ),
    Wrong(
        "fusing-two-layers",
        "first finish the loop",
        edits={"send(core, SPARE)": "send(core, SPARE); core.cb_wait_front(SPARE, Nt)"},
    ),
]
