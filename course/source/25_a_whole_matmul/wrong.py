from autograder import Right, Wrong

BY_COLUMNS = {"m in range(Mt)": "n in range(Nt)", "n in range(Nt)": "m in range(Mt)"}
K_IN_THE_MIDDLE = {"n in range(Nt)": "k in range(Kt)", "k in range(Kt)": "n in range(Nt)"}

# The output's rows go to the cores, and each command makes one column of it.
A_COMMAND_FOR_EACH_COLUMN = """
def feed(core):
    for command in core.commands():
        Kt, Nt, n, a, b, out = command.args
        for k in range(Kt):
            for buffer, address, page in ((2, a, core.me() * Kt + k), (3, b, k * Nt + n)):
                core.cb_reserve_back(buffer, 1)
                core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(buffer))
                core.noc_async_read_barrier()
                core.cb_push_back(buffer, 1)

def multiply(core):
    core.compute_kernel_hw_startup(2, 3, 4, order=km.SrcOrder.Reverse)
    core.matmul_init(2, 3)
    for command in core.commands():
        Kt = command.a0
        core.cb_wait_front(2, Kt)
        core.cb_wait_front(3, Kt)
        core.tile_regs_acquire()
        for k in range(Kt):
            core.matmul_tiles(2, 3, k, k, 1)
        core.tile_regs_commit()
        core.cb_pop_front(2, Kt)
        core.cb_pop_front(3, Kt)
        core.tile_regs_wait()
        core.cb_reserve_back(4, 1)
        core.pack_tile(1, 4)
        core.cb_push_back(4, 1)
        core.tile_regs_release()

def store(core):
    for command in core.commands():
        Kt, Nt, n, a, b, out = command.args
        core.cb_wait_front(4, 1)
        core.noc_async_write_page(core.me() * Nt + n, core.accessor(out), core.get_read_ptr(4))
        core.noc_async_write_barrier()
        core.cb_pop_front(4, 1)

def matmul(a, b):
    Mt, Kt, Nt = len(a) // 32, len(b) // 32, b.shape[1] // 32
    buffers = [km.Buffer(n, "bfloat16", pages=Kt) for n in (2, 3, 4)]
    kernels = {"reader": feed, "compute": multiply, "writer": store}
    with km.Session() as session:
        empty = np.zeros((32 * Mt, 32 * Nt))
        tensors = [session.tensor(it, "bfloat16", "tile") for it in (a, b, empty)]
        run = session.load(km.Program("columns", kernels=kernels, buffers=buffers))
        for n in range(Nt):
            words = [Kt, Nt, n, *(it.address for it in tensors)]
            run.wait(run.submit(1, group=(0, Mt), args=words))
        run.stop()
        return tensors[2].read()
"""

ANSWERS = [
    Wrong("build-first", "holds the address of B", edits={"A.address, B.": "B.address, A."}),
    Wrong("whole-predict-pages", "B's stride", edits={"k * Nt": "k * Kt"}),
    Wrong("whole-predict-pages", "A's stride", edits={"m * Kt": "m * Nt"}),
    Wrong("whole-predict-pages", "output is Nt tiles wide", edits={"page, Nt)": "page, Mt)"}),
    Wrong("whole-predict-pages", "go down column n", edits={"k * Nt + n": "n * Kt + k"}),
    Wrong("whole-predict-pages", "row m = ", edits={"page, Nt)": "page, Kt)"}),
    Wrong("build-first", "from its own buffer", edits={"write_ptr(RIGHT)": "write_ptr(LEFT)"}),
    Wrong("build-first", "piece is the host", code="def matmul(a, b): return a @ b"),
    Wrong("build-first", "was the host", code="def matmul(a, b): return run_matmul(a, b).values"),
    Wrong("build-first", "calls yourself", code="from course.given.naive import reader"),
    Wrong("build-first", "is the command", edits={"run.wait(run.submit(": "(dict(op="}),
    Wrong("build-first", "not an array", edits={"return out.read()": "out.read()"}),
    Wrong("build-first", "stored in rows", edits={'(a, "bfloat16", "tile")': '(a, "bfloat16")'}),
    Wrong("build-first", "B was never read", edits={"accessor(b)": "accessor(a)"}),
    Wrong("build-first", "a row of B is Nt tiles wide", edits={"k * Nt": "k * Kt"}),
    Wrong("build-first", "a row of A is Kt tiles wide", edits={"m * Kt": "m * Mt"}),
    Wrong("build-first", "past the end", edits={"m * Kt": "m * Nt"}),
    Wrong("build-first", "not down a column", edits={"k * Nt + n": "n * Kt + k"}),
    Wrong("build-first", "in the wrong order", edits=BY_COLUMNS),
    Wrong("build-first", "must be the innermost", edits=K_IN_THE_MIDDLE),
    Wrong("build-first", "swapped", edits={"tiles(LEFT, RIGHT": "tiles(RIGHT, LEFT"}),
    Wrong("build-first", "Deadlock", edits={"_tile in range(Mt * Nt)": "_tile in range(Mt)"}),
    Wrong("build-first", "only the first K step", edits={"0, 0, 0)": "0, 0, _step)"}),
    Wrong("build-first", "page numbers repeat", edits={"write_page(page,": "write_page(0,"}),
    Wrong("build-first", "sizes in tiles", edits={"M // 32, K // 32, N // 32": "M, K, N"}),
    Right("build-first", code=A_COMMAND_FOR_EACH_COLUMN),
    Wrong("whole-repair-stride", "a stride of Nt", edits={"k * wide": "k * Nt"}),
    Wrong("whole-repair-stride", "from column 0", edits={" + first + n": " + n"}),
    Wrong("whole-repair-stride", "A is a whole tensor", edits={"Kt + k": "Kt + first + k"}),
    Wrong(
        "whole-repair-stride", "counts columns", edits={"k * wide + first": "(k + first) * wide"}
    ),
    Right("whole-repair-stride", edits={"k * wide + first + n": "first + (n + wide * k)"}),
    Wrong("whole-predict-pages", "fractions", edits={"divmod(page, Nt)": "page / Nt, page % Nt"}),
    Wrong("build-first", "which variable gives the column", edits={"k * Nt + n": "k * Nt + m"}),
]
