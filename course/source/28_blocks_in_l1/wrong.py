from autograder import Right, Wrong
from course.mine import course_answer

ROUNDED_UP = "(Mt + height - 1) // height, (Nt + width - 1) // width"
READS = "Mt * Kt * across + Kt * Nt * down"
ADD = "core.pack_reconfig_l1_acc(ks[0] > 0)"
MULTIPLY = "core.matmul_block(LEFT, RIGHT, ys[0] * length + k, k * width + xs[0], 0, **shape)"
TILE_BY_TILE = {
    "core.matmul_block_init(LEFT, RIGHT, **shape)": "core.matmul_init(LEFT, RIGHT)",
    MULTIPLY: "[core.matmul_tiles(LEFT, RIGHT, y * length + k, k * width + x, register)"
    " for register, (y, x) in enumerate((y, x) for y in ys for x in xs)]",
}

# All of B stays in L1. A passes a row at a time, and the output leaves a few tiles at a time.
B_STAYS = """
def reader(core):
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        pieces = [(LEFT, a, Kt, [m], range(Kt)) for m in range(Mt)]
        pieces.insert(0, (RIGHT, b, Nt, range(Kt), range(Nt)))
        for buffer, address, stride, rows, columns in pieces:
            core.cb_reserve_back(buffer, len(rows) * len(columns))
            fetch(core, buffer, address, stride, rows, columns)
            core.noc_async_read_barrier()
            core.cb_push_back(buffer, len(rows) * len(columns))

def compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        core.cb_wait_front(RIGHT, Kt * Nt)
        for m in range(Mt):
            core.cb_wait_front(LEFT, Kt)
            for xs in cut(range(Nt), 8):
                core.matmul_block_init(LEFT, RIGHT, 0, len(xs), 1, Kt)
                core.tile_regs_acquire()
                for k in range(Kt):
                    core.matmul_block(LEFT, RIGHT, k, k * Nt + xs[0], 0, 0, len(xs), 1, Kt)
                core.tile_regs_commit()
                core.tile_regs_wait()
                for register in range(len(xs)):
                    core.cb_reserve_back(OUT, 1)
                    core.pack_tile(register, OUT)
                    core.cb_push_back(OUT, 1)
                core.tile_regs_release()
            core.cb_pop_front(LEFT, Kt)
        core.cb_pop_front(RIGHT, Kt * Nt)

def writer(core):
    for command in core.commands():
        for page in range(command.a0 * command.a2):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(command.a5), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)
"""

# The partial sums go round a buffer of their own, and are copied back into the registers.
SUMS_BUFFER = 'km.Buffer(24, "bfloat16", pages=HEIGHT * WIDTH), km.Buffer(OUT,'
RELOADED = """
HEIGHT, WIDTH, LENGTH = 4, 8, 8

def compute(core):
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            width = len(columns)
            core.cb_reserve_back(OUT, HEIGHT * WIDTH)
            for ks in cut(range(Kt), LENGTH):
                core.cb_wait_front(LEFT, HEIGHT * LENGTH)
                core.cb_wait_front(RIGHT, LENGTH * WIDTH)
                for y in range(len(rows)):
                    core.tile_regs_acquire()
                    if ks[0]:
                        core.copy_init(24)
                        core.cb_wait_front(24, WIDTH)
                        for x in range(width):
                            core.copy_tile(24, x, x)
                        core.cb_pop_front(24, WIDTH)
                    shape = (0, width, 1, len(ks))
                    core.matmul_block_init(LEFT, RIGHT, *shape)
                    for k in range(len(ks)):
                        core.matmul_block(LEFT, RIGHT, y * len(ks) + k, k * width, 0, *shape)
                    core.tile_regs_commit()
                    core.tile_regs_wait()
                    if ks[-1] == Kt - 1:
                        for x in range(width):
                            core.pack_tile(x, OUT, y * width + x, out_of_order_output=True)
                    else:
                        core.cb_reserve_back(24, WIDTH)
                        for x in range(width):
                            core.pack_tile(x, 24)
                        core.cb_push_back(24, WIDTH)
                    core.tile_regs_release()
                core.cb_pop_front(LEFT, HEIGHT * LENGTH)
                core.cb_pop_front(RIGHT, LENGTH * WIDTH)
            core.cb_push_back(OUT, HEIGHT * WIDTH)
"""
EVERY_BLOCK = """
def best_block(Mt, Kt, Nt, pages):
    blocks = [(h + 1, w + 1) for h, w in np.ndindex(Mt, Nt) if 2 * Kt * (h + w + 2) <= pages]
    return min(blocks, key=lambda b: Mt * -(-Nt // b[1]) + Nt * -(-Mt // b[0]))
"""
ROWS_FIRST = {
    "shape = {": "rt, ct = len(ys), len(xs); shape = {",
    ", 0, **shape)": ", 0, 0, rt, ct, length)",
}

ANSWERS = [
    Wrong("build-slices", "must be equal", edits={"pop_front(LEFT, HEIGHT * ": "pop_front(LEFT, "}),
    Wrong("build-blocks", "must be equal", edits={"pop_front(OUT, HEIGHT * ": "pop_front(OUT, "}),
    Wrong("blocks-predict-reads", "round up", edits={ROUNDED_UP: "Mt // height, Nt // width"}),
    Wrong(
        "blocks-predict-reads",
        "that exist",
        edits={READS: "down * across * (height + width) * Kt"},
    ),
    Wrong(
        "blocks-predict-reads",
        "are exchanged",
        edits={ROUNDED_UP: "-(-Mt // width), -(-Nt // height)"},
    ),
    Wrong("blocks-predict-reads", "written, not read", edits={READS: f"{READS} + Mt * Nt"}),
    Wrong("blocks-best-fit", "two copies", edits={"(2 * Kt)": "Kt"}),
    Wrong("blocks-best-fit", "larger block reads", code="def best_block(*sizes): return 1, 1"),
    Wrong(
        "blocks-best-fit",
        "square is not always best",
        code="def best_block(Mt, Kt, Nt, pages): return (pages // (4 * Kt),) * 2",
    ),
    Right("blocks-best-fit", code=EVERY_BLOCK),
    Wrong(
        "blocks-best-fit",
        "whole numbers",
        code="def best_block(Mt, Kt, Nt, pages): return (pages / (4 * Kt),) * 2",
    ),
    Wrong("build-blocks", "`ct` before `rt`", edits=ROWS_FIRST),
    Wrong("build-blocks", "A wider block reads A less", code=course_answer("build-any-shape")),
    Wrong("build-blocks", "left DRAM 2.0 times", edits={"= 4, 4": "= 2, 2"}),
    Wrong("build-blocks", "several tiles with matmul_block", edits=TILE_BY_TILE),
    Wrong("build-blocks", "was the host", code="matmul = lambda a, b: blocked.run(a, b).values"),
    Wrong(
        "build-blocks", "calls yourself", code="fetch = lambda *it: blocked.fetch(*it[:4], it[4:])"
    ),
    Wrong(
        "build-blocks",
        "tile_regs_commit",
        edits={"regs_commit()": "regs_commit(); core.tile_regs_commit()"},
    ),
    Wrong("build-blocks", "never popped", edits={"core.cb_pop_front(LEFT, HEIGHT * Kt)": ""}),
    Wrong("build-blocks", "a block that is smaller", edits={"k * width": "k * WIDTH"}),
    Wrong(
        "build-blocks", "in the order of its calls", edits={", place, out_of_order_output=True": ""}
    ),
    Wrong("build-blocks", "ignores its index", edits={", out_of_order_output=True": ""}),
    Wrong("build-blocks", "never multiplied", edits={"k * width": "k * min(3, width)"}),
    Right("build-blocks", edits={"2 * Kt * WIDTH": "Kt * Nt"}, code=B_STAYS),
    Wrong(
        "build-slices",
        "a row of A is Kt tiles wide",
        edits={"a, Kt, rows, ks": "a, len(ks), rows, ks"},
    ),
    Wrong("build-slices", "No buffer may grow with K", code=course_answer("build-blocks")),
    Wrong("build-slices", "replaced an earlier", edits={ADD: ""}),
    Wrong("build-slices", "first slice", edits={ADD: "if ks[0]: core.pack_reconfig_l1_acc(1)"}),
    Wrong("build-slices", "first slice", edits={"ks[0] > 0": "True"}),
    Wrong("build-slices", "the last slice", edits={"len(ks)": "LENGTH"}),
    Wrong("build-slices", "room for two slices", edits={"pages=2 * ": "pages="}),
    Right("build-slices", edits={"km.Buffer(OUT,": SUMS_BUFFER}, code=RELOADED),
    Wrong(
        "build-slices", "makes too many steps", edits={"k in range(length)": "k in range(LENGTH)"}
    ),
    Wrong("build-slices", "where the slice starts", edits={"b, Nt, ks,": "b, Nt, range(len(ks)),"}),
    Wrong("build-slices", "the same stride", edits={"y * width + x": "y * WIDTH + x"}),
    Wrong(
        "build-slices",
        "register r * ct + c",
        edits={"for y in ys for x in xs": "for x in xs for y in ys"},
    ),
    Wrong("build-slices", "again and again", edits={" + place * tensor.page_bytes": ""}),
    Wrong("build-slices", "written with a stride of 7", edits={"m * Nt + n": "m * Mt + n"}),
    Wrong(
        "build-slices",
        "column by column",
        edits={"row in rows": "column in columns ", "column in columns:": "row in rows:"},
    ),
    Wrong(
        "build-slices",
        "a pop of only",
        edits={"pop_front(LEFT, HEIGHT * LENGTH)": "pop_front(LEFT, len(rows) * len(ks))"},
    ),
    Wrong("build-slices", "starting with the second", edits={"ks[0] > 0": "ks[0] > LENGTH"}),
    Wrong(
        "build-slices",
        "both packed into page",
        edits={"y * width + x for": "y % 2 * width + x for"},
    ),
    Wrong("build-slices", "from the same numbers", edits={"2 * LENGTH * WIDTH": "2 * Kt * WIDTH"}),
    Wrong("blocks-best-fit", "exactly still fits", edits={"pages // (2": "(pages - 1) // (2"}),
    Wrong("blocks-best-fit", "reads the most", edits={"return min(": "return max("}),
    Wrong("build-slices", "was given kt = 1", edits={'"kt": length': '"kt": 1'}),
    Wrong(
        "build-slices",
        "where the block starts",
        edits={"m * Nt + n for": "m * Nt + n - columns[0] for"},
    ),
    Wrong(
        "build-slices",
        "the loop over the slices",
        edits={
            "    core.cb_pop_front(LEFT": "core.cb_pop_front(LEFT",
            "    core.cb_pop_front(RIGHT": "core.cb_pop_front(RIGHT",
        },
    ),
    Wrong("build-slices", "was given kt = 4", edits={'"kt": length': '"kt": LENGTH'}),
    Wrong(
        "build-blocks",
        "is in register r * ct + c",
        edits={"pack_tile(register,": "pack_tile(sum(divmod(register, len(xs))),"},
    ),
    Wrong("build-slices", "make them smaller", edits={"LENGTH = 4": "LENGTH = 64"}),
    Wrong(
        "build-slices",
        "one push after its last",
        edits={"core.cb_push_back(OUT": "    core.cb_push_back(OUT"},
    ),
    Wrong(
        "build-blocks",
        "run past its end",
        edits={"push_back(LEFT, HEIGHT": "push_back(LEFT, len(rows)"},
    ),
    Wrong(
        "build-blocks",
        "blocks overlap",
        edits={"cut(range(Nt), WIDTH)": "[range(Nt)[n:][:WIDTH] for n in range(Nt)]"},
    ),
]
