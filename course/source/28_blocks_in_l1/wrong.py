from autograder import Right, Wrong

ROUNDED_UP = "(Mt + height - 1) // height, (Nt + width - 1) // width"
READS = "Mt * Kt * across + Kt * Nt * down"
POP_ROW = "core.cb_pop_front(LEFT, Kt)"

EVERYTHING_ONCE = """
def thrifty_reader(core):
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        bring(core, LEFT, a, range(Mt * Kt))
        bring(core, RIGHT, b, range(Kt * Nt))

def thrifty_compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        core.cb_wait_front(LEFT, Mt * Kt)
        core.cb_wait_front(RIGHT, Kt * Nt)
        for m, n in np.ndindex(Mt, Nt):
            core.tile_regs_acquire()
            for k in range(Kt):
                core.matmul_tiles(LEFT, RIGHT, m * Kt + k, k * Nt + n, 0)
            naive.send_registers(core, 1)
        core.cb_pop_front(LEFT, Mt * Kt)
        core.cb_pop_front(RIGHT, Kt * Nt)
"""
EVERY_BLOCK = """
def best_block(Mt, Kt, Nt, pages):
    blocks = [(h + 1, w + 1) for h, w in np.ndindex(Mt, Nt) if 2 * Kt * (h + w + 2) <= pages]
    return min(blocks, key=lambda b: Mt * -(-Nt // b[1]) + Nt * -(-Mt // b[0]))
"""

ANSWERS = [
    Wrong("blocks-predict-reads", "round up", edits={ROUNDED_UP: "Mt // height, Nt // width"}),
    Wrong(
        "blocks-predict-reads",
        "that exist",
        edits={READS: "down * across * (height + width) * Kt"},
    ),
    Wrong(
        "blocks-from-strips", "a column at a time", edits={"column * Kt + k": "k * width + column"}
    ),
    Wrong("blocks-from-strips", "A was read as if", edits={"row * Kt": "row * height"}),
    Wrong(
        "blocks-from-strips",
        "result is transposed",
        edits={
            "row, column in np.ndindex(height, width)": "column, row in np.ndindex(width, height)"
        },
    ),
    Wrong("blocks-halve", "index k picks tile k", edits={"RIGHT, k, 0, 0": "RIGHT, 0, 0, 0"}),
    Wrong("blocks-halve", "belongs in tile 0", edits={POP_ROW: ""}),
    Wrong(
        "blocks-halve",
        "Over budget",
        code="thrifty_reader, thrifty_compute = naive.reader, naive.compute",
    ),
    Right("blocks-halve", code=EVERYTHING_ONCE),
    Wrong("blocks-best-fit", "two copies", edits={"(2 * Kt)": "Kt"}),
    Wrong("blocks-best-fit", "Over budget", code="def best_block(*sizes): return 1, 1"),
    Wrong(
        "blocks-best-fit",
        "Another shape reads less",
        code="def best_block(Mt, Kt, Nt, pages): return (pages // (4 * Kt),) * 2",
    ),
    Right("blocks-best-fit", code=EVERY_BLOCK),
]
