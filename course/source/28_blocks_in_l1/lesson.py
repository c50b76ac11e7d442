# %% [markdown]
# # 28. Blocks in L1
#
# *Part 4. Tiling · lesson 28 of 42 · relies on [lesson 27](27_counting_bytes.ipynb)*
#
# Your reader fetches each tile of A eighteen times, while the core's L1, with room for about 700
# tiles, is nearly empty. We could keep tiles there and use them again. But a large matrix will not
# fit. **With room for only some of the tiles, which should you keep?**
#
# This lesson has two halves of about an hour each, with a place to stop between them. Your matmul gains
# blocks in the first, and can take a K of any length after the second.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import blocked, ladder, naive, sliced

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Sixteen tiles, three ways
#
# Suppose that we make 16 output tiles together. We fetch every row of A and every column of B that
# any of them needs, once. Does it matter *which* 16?

# %%
km.views.tiles(
    (9 * 32, 18 * 32),
    labels=[""] * (9 * 18),
    marks={
        "1 × 16": range(16),
        "2 × 8": [18 * m + n for m in (2, 3) for n in range(8)],
        "4 × 4": [18 * m + n for m in range(5, 9) for n in range(4)],
    },
    title="Three ways to pick 16 tiles of an output",
)

# %% [markdown]
# The line needs 17 rows and columns, and the square only 8. A rectangle of output tiles that are
# made together is a **block**. (In lesson 23 a block was a run of pages.) It needs `height` rows of
# A and `width` columns of B, all `Kt` tiles long. Those are its two **strips**. So a block
#
# - fetches `(height + width) * Kt` tiles, and
# - makes `height * width * Kt` products.
#
# Each tile of A is used `width` times for one fetch, and each tile of B `height` times. That is
# **reuse**, and every fast matmul depends on it. All of A is fetched once for each *column of
# blocks*, and all of B once for each *row of blocks*.
#
# Find a block that needs under 1,000 reads for the running problem. `copies` is how many of each
# strip the buffers hold. With two, the reader can fill one while compute uses the other.

# %%
km.views.tiling(640, 384, 576)

# %% [markdown]
# ## Strips in L1
#
# The reader lays out each strip row by row, like a small matrix with a stride of its own. For a
# block of 2 × 3 with `Kt` = 4, these are the tiles' positions from the front of each buffer:

# %%
km.views.tiles((2 * 32, 4 * 32), marks={"K step 1": [1, 5]}, title="A's strip, in LEFT")

# %%
km.views.tiles((4 * 32, 3 * 32), marks={"K step 1": [3, 4, 5]}, title="B's strip, in RIGHT")

# %% [markdown]
# At K step `k`, row `y` of A's strip is at position `y * Kt + k`. Column `x` of B's strip is at
# `k * width + x`. There are three rules for strips.
#
# 1. **A buffer's pointers move only at a push or a pop.** So `get_write_ptr` gives the first reserved
#    page, however many reads you have started. Position `p` is `p * core.get_tile_size(buffer)`
#    bytes after it. The writer counts from `get_read_ptr` in the same way.
# 2. **To keep a tile in L1, do not pop it.** Compute pops the strips when the whole block is finished.
# 3. **Always reserve, push, wait for and pop the pages of a full block.** A block at the edge of the
#    output may be smaller. Its loops and strides use its own size, and its spare pages stay unused.
#    Then no strip runs past the end of its buffer, as in lesson 23. So a 3 × 2 block at the edge
#    of 4 × 4 blocks still takes 16 pages of `OUT`. Its tiles lie in the first 6, with a stride of 2.
#
# ## Sub-blocks
#
# A 4 × 4 block has 16 sums, and a round has only 8 registers. So compute cuts the block again, into
# **sub-blocks**, and makes one in each round. We use 2 × 2, because a setting in lesson 32 leaves
# only four registers. At an edge, a sub-block may have only one row or one column.
#
# One call makes one K step for a whole sub-block:
#
#     core.matmul_block(LEFT, RIGHT, i, j, register, transpose, ct, rt, kt)
#
# | Argument | Meaning |
# |---|---|
# | `i` | the position of the first tile of A. The sub-block's other tiles of A are below it |
# | `j` | the position of the first tile of B. The others follow it |
# | `register` | the first of the registers that hold the sums, row by row |
# | `transpose` | 0 for us |
# | `ct`, `rt` | how many columns and rows of tiles the sub-block has. The columns come first |
# | `kt` | the stride of A's strip, which the call needs to find the tiles below `i` |
#
# Its init is `core.matmul_block_init(LEFT, RIGHT, transpose, ct, rt, kt)`. It takes the place of
# `matmul_init`, after the same `compute_kernel_hw_startup`. Call it again whenever one of its
# arguments changes.
#
# Here is the block from the pictures, as a single sub-block. The course's `run_one_block` calls our
# function when the strips are in L1. K step 1 starts at position 1 in `LEFT`, and at 3 in `RIGHT`.


# %%
def two_by_three(core: km.Compute) -> None:
    core.matmul_block_init(LEFT, RIGHT, transpose=0, ct=3, rt=2, kt=4)
    core.tile_regs_acquire()
    for i, j in ((0, 0), (1, 3), (2, 6), (3, 9)):
        core.matmul_block(LEFT, RIGHT, i, j, 0, transpose=0, ct=3, rt=2, kt=4)
    core.tile_regs_commit()
    core.cb_reserve_back(OUT, 6)
    core.tile_regs_wait()
    for register in (5, 4, 3, 2, 1, 0):
        core.pack_tile(register, OUT, register, out_of_order_output=True)
    core.tile_regs_release()
    core.cb_push_back(OUT, 6)


rng = np.random.default_rng(28)
a, b = rng.integers(-1, 2, (64, 128)), rng.integers(-1, 2, (128, 96))
small = blocked.run_one_block(two_by_three, a, b)
print("the same as a @ b:", np.array_equal(small.values, a @ b))
print(small.trace.calls("matmul_block"), "calls,", small.trace.count("tile_products"), "products")

# %% role="claims"
assert np.array_equal(small.values, a @ b) and small.trace.count("tile_products") == 24

# %% [markdown]
# For each K step, six calls of `matmul_tiles` would unpack twelve tiles. `matmul_block` unpacks five.
#
# We packed the registers backwards, and the result is still right. With `out_of_order_output=True`,
# the third argument of `pack_tile` says *which* of the reserved pages gets the tile. So compute can
# reserve a whole block of `OUT`, and put each sub-block's tiles in their places. A tile's page is
# its row *in the block*, times the block's width, plus its column in the block. The writer then
# receives the block row by row.
#
# ## Measure it
#
# `blocked.run` is the course's matmul in blocks. Guess which block is fastest. The last is the whole
# output, so it reads each tile only once.

# %%
runs = {
    "1 × 1": ladder.result(27),
    "2 × 2": blocked.run(ladder.A, ladder.B, block=(2, 2)),
    "4 × 4": ladder.result(28),
    "20 × 18": blocked.run(ladder.A, ladder.B, block=(20, 18), copies=1),
}
for name, run in runs.items():
    print(f"{name:>7}: {run.trace.count('dram_reads'):5,} tiles read, {run.cycles:7,} cycles")

km.views.roofline(runs)

# %% role="claims"
from komorebi_lite.card.grid import L1_DATA_BYTES

assert round(L1_DATA_BYTES / 2048, -2) == 700
assert runs["20 × 18"].trace.count("dram_reads") == 12 * (20 + 18)
assert runs["20 × 18"].cycles > runs["4 × 4"].cycles > 0.93 * runs["2 × 2"].cycles
assert ladder.floor() / runs["4 × 4"].cycles > 0.85

# %% [markdown]
# Larger blocks move the point to the right, but from 2 × 2 it is at the flat part of the roof. The
# matrix unit is busy, so saving more bytes does not help one core. The largest block is even a little
# *slower*, because compute cannot start until the first strips have arrived. We keep 4 × 4,
# because fewer bytes will matter when many cores share the banks.
#
# ## Exercises on blocks
#
# ### Exercise 1 · Predict: tiles read
#
# How many tiles does `blocked` read from DRAM for these sizes, all in tiles? The block need not
# divide the output. Blocks at the edges are then smaller, and fetch only the rows and columns that
# exist. Some of the sizes are far too large to run.


# %% answer="blocks-predict-reads"
def tiles_read(Mt: int, Kt: int, Nt: int, height: int, width: int) -> int:
    # BEGIN SOLUTION
    down, across = (Mt + height - 1) // height, (Nt + width - 1) // width
    return Mt * Kt * across + Kt * Nt * down
    # END SOLUTION


# %% points=1
check("blocks-predict-reads", tiles_read)

# %% [markdown] role="hints"
# 1. Think of A alone. How many blocks need its first row?
# 2. A has `Mt * Kt` tiles, and is read once for each column of blocks. Round up when you count
#    those.

# %% [markdown]
# ### Exercise 2 · Build: blocks
#
# Make your `matmul(a, b)` work a block at a time.
#
# **What it must do.** It is still right for any shape, but K is short enough for whole strips. It
# reads at most 25% more from DRAM than blocks of 4 × 4 tiles need. It multiplies with
# `matmul_block`, several tiles to a call. It uses none of the course's functions.
#
# **A plan.** Any correct design passes.
#
# 1. Choose a block size. Write one plain function that lists the blocks of an output. All three
#    kernels loop over that list, so they agree on the order.
# 2. *The host* makes the buffers larger: two strips of A, two strips of B, and two blocks of output.
# 3. *The reader* reserves room for both strips, starts all their reads, waits at one barrier, and pushes.
# 4. *Compute* waits for both strips and reserves a block of output. It makes one round for each
#    sub-block, and packs each tile into its place. Then it pops the strips and pushes the block.
# 5. *The writer* waits for a block, and stores each of its tiles in the right page.
#
# The check's first case is one full block, and its second has only full blocks. The edges come
# after that, so you can leave them until last.


# %% answer="build-blocks"
# BEGIN SOLUTION
HEIGHT, WIDTH = 4, 4  # The largest block, in tiles.


def cut(tiles: range, size: int) -> list[range]:
    """Pieces of `size` tiles. The last may be shorter."""
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def blocks(Mt: int, Nt: int) -> list[tuple[range, range]]:
    """The rows and columns of each block, in the order that all three kernels follow."""
    tall, wide = cut(range(Mt), HEIGHT), cut(range(Nt), WIDTH)
    return [(rows, columns) for rows in tall for columns in wide]


def fetch(core, buffer: int, address: int, stride: int, rows: range, columns: range) -> None:
    """Start reading a rectangle of tiles, row by row, into pages that are reserved."""
    tensor, slot = core.accessor(address), core.get_write_ptr(buffer)
    for row in rows:
        for column in columns:
            core.noc_async_read_page(row * stride + column, tensor, slot)
            slot += tensor.page_bytes


def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            core.cb_reserve_back(LEFT, HEIGHT * Kt)
            core.cb_reserve_back(RIGHT, Kt * WIDTH)
            fetch(core, LEFT, a, Kt, rows, range(Kt))
            fetch(core, RIGHT, b, Nt, range(Kt), columns)
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, HEIGHT * Kt)
            core.cb_push_back(RIGHT, Kt * WIDTH)


def multiply(core: km.Compute, height: int, length: int, width: int) -> None:
    """`height` x `length` tiles of LEFT times `length` x `width` of RIGHT, packed into OUT."""
    for ys in cut(range(height), 2):
        for xs in cut(range(width), 2):
            shape = {"transpose": 0, "ct": len(xs), "rt": len(ys), "kt": length}
            core.matmul_block_init(LEFT, RIGHT, **shape)
            core.tile_regs_acquire()
            for k in range(length):
                core.matmul_block(LEFT, RIGHT, ys[0] * length + k, k * width + xs[0], 0, **shape)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register, place in enumerate(y * width + x for y in ys for x in xs):
                core.pack_tile(register, OUT, place, out_of_order_output=True)
            core.tile_regs_release()


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            core.cb_reserve_back(OUT, HEIGHT * WIDTH)
            core.cb_wait_front(LEFT, HEIGHT * Kt)
            core.cb_wait_front(RIGHT, Kt * WIDTH)
            multiply(core, len(rows), Kt, len(columns))
            core.cb_pop_front(LEFT, HEIGHT * Kt)
            core.cb_pop_front(RIGHT, Kt * WIDTH)
            core.cb_push_back(OUT, HEIGHT * WIDTH)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            core.cb_wait_front(OUT, HEIGHT * WIDTH)
            tensor, first = core.accessor(out), core.get_read_ptr(OUT)
            for place, page in enumerate(m * Nt + n for m in rows for n in columns):
                core.noc_async_write_page(page, tensor, first + place * tensor.page_bytes)
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, HEIGHT * WIDTH)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(LEFT, "bfloat16", pages=2 * HEIGHT * Kt),
            km.Buffer(RIGHT, "bfloat16", pages=2 * Kt * WIDTH),
            km.Buffer(OUT, "bfloat16", pages=2 * HEIGHT * WIDTH),
        ],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from lesson 26. Then edit it here.
# matmul = mine.start_from("build-any-shape")
# END SOLUTION

# %% points=4
check("build-blocks", matmul)

# %% [markdown] role="hints"
# 1. Describe a block by two ranges: its rows and its columns of the output. A slice of a range is a
#    range, and it stops at the end by itself: `range(10)[8:12]` is `range(8, 10)`. That gives you
#    the smaller blocks at the edges.
# 2. A strip is a rectangle of a matrix. One helper can fetch either strip, if you give it the
#    buffer, the tensor's address and stride, and the rows and columns to fetch.
# 3. In that helper, call `get_write_ptr` once. Add one tile's bytes to the address after each read.
# 4. Take a block of 3 × 1 at the edge. Which of your numbers are still 4? Rule 3 for strips says.
# 5. Take a sub-block whose corner is in row `y` and column `x` of the block. At step `k`, `i` is
#    `y * Kt + k` and `j` is `k * width + x`, where `width` is this block's.
# 6. At an edge a sub-block may have one row or one column. Work out `rt` and `ct` for each
#    sub-block, and call `matmul_block_init` with them before its round.
# 7. Register `r * ct + c` holds row `y + r`, column `x + c` of the block. Pack it into reserved page
#    `(y + r) * width + x + c`. The writer then finds the block's tiles one after another.

# %% [markdown]
# **This is a good place to stop.** The second half begins with what does not fit in L1. Save the
# notebook. When you return, run the cells above again.
#
# ## A mistake on purpose
#
# The block of 20 × 18 ran with one copy of its strips. Let us ask for the usual two.

# %% raises="L1BudgetError" says="too many"
blocked.run(ladder.A, ladder.B, block=(20, 18), copies=2)

# %% [markdown]
# The program is refused before any kernel starts, and the message lists what takes the room. The
# strips take `copies * (height + width) * Kt` pages.
#
# ### Exercise 3 · Tune: the best block that fits
#
# L1 has `pages` free pages for the strips, and you want two copies of each. Return two whole
# numbers, `(height, width)`, for a block that fits. It may read at most 10% more tiles than the best
# block that fits. The matrices may be far from square.


# %% answer="blocks-best-fit"
def best_block(Mt: int, Kt: int, Nt: int, pages: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    lines = pages // (2 * Kt)

    def reads(block):
        height, width = block
        return Mt * np.ceil(Nt / width) + Nt * np.ceil(Mt / height)

    return min(((height, lines - height) for height in range(1, lines)), key=reads)
    # STARTER
    # return 1, 1
    # END SOLUTION


# %% points=2
check("blocks-best-fit", best_block)

# %% [markdown] role="hints"
# 1. The room limits `height + width`. To what?
# 2. A square is a good guess, but not when the output has only two rows. There are few enough
#    candidates to try them all, with your formula from exercise 1.

# %% [markdown]
# ## When K is long
#
# In a large network K may be 8,192, which is 256 tiles. Then even a block of one tile needs 1,024
# pages for two copies of its strips, and L1 has about 700. We need a method whose use of L1 does not
# depend on K.
#
# When *every* sub-block has finished with a K step, that step's tiles are not needed again. So we
# change the order of the loops. Cut K into **slices** of a few steps each. The number of steps in a
# slice is its `length`.
#
# | | The loops, from outer to inner |
# |---|---|
# | with strips | block, sub-block, K step |
# | with slices | block, **slice**, sub-block, K step of that slice |
#
# A slice of A is `height × length` tiles, and a slice of B is `length × width`. They are short strips,
# and the three rules for strips apply to them. In L1, the stride of A's slice is its own length, not
# `Kt`. Compute multiplies A's slice by B's for the whole block, and pops them. Each buffer has room
# for two slices, so the reader fetches the next ones during that time.
#
# After one slice, each output tile holds only a part of its sum: a **partial sum**. The registers
# cannot keep it, because the next sub-block needs them. So **the partial sums of the whole block
# stay in L1, while the inputs come and go, a slice at a time.** Move `slice`.
# Then change `length`, and watch the bar for L1.

# %%
km.views.slices(256, 768, 256)

# %% [markdown]
# The buffers now take `2 * (height + width) * length` pages for the inputs, and `height * width` for
# the sums. There is no `Kt` in that. And the traffic has not changed: each tile of a strip is still
# fetched once for its block.
#
# ## Adding in L1
#
# The packer can add a slice's result to the partial sum. After `core.pack_reconfig_l1_acc(True)`,
# `pack_tile` *adds* the register to the tile that is already in the page. After
# `core.pack_reconfig_l1_acc(False)` it replaces that tile, as usual. The setting stays until you
# change it. You may change it between two rounds, or inside one, before `pack_tile`. There are three
# rules.
#
# 1. Reserve the output's pages before the first slice, and push them only after the last. Until
#    then they belong to compute, and the writer cannot see them.
# 2. The first slice of each block replaces. Every later slice adds.
# 3. Pack with `out_of_order_output=True`, so that each slice reaches the same pages.
#
# Here are three blocks of one tile. Each has two slices of one K step, and each result should be 64.


# %%
def one_slice(core: km.Compute, add: bool) -> None:
    core.cb_wait_front(LEFT, 1)
    core.cb_wait_front(RIGHT, 1)
    core.tile_regs_acquire()
    core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
    core.tile_regs_commit()
    core.cb_pop_front(LEFT, 1)
    core.cb_pop_front(RIGHT, 1)
    core.tile_regs_wait()
    core.pack_reconfig_l1_acc(add)
    core.pack_tile(0, OUT, 0, out_of_order_output=True)
    core.tile_regs_release()


def three_blocks(*adds: tuple[bool, bool]) -> list[float]:
    def kernel(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
        core.matmul_init(LEFT, RIGHT)
        for _command in core.commands():
            for first_adds, second_adds in adds:
                core.cb_reserve_back(OUT, 1)
                one_slice(core, first_adds)
                one_slice(core, second_adds)
                core.cb_push_back(OUT, 1)

    ones = naive.run(np.ones((32, 64)), np.ones((64, 96)), compute=kernel, pages=(2, 2, 1))
    return ones.values[0, ::32].tolist()


sums = {
    "replace, then add": three_blocks((False, True), (False, True), (False, True)),
    "never add": three_blocks((False, False), (False, False), (False, False)),
    "adding left on": three_blocks((False, True), (True, True), (True, True)),
}
for name, results in sums.items():
    print(f"{name:18}", results)

# %% role="claims"
assert list(sums.values()) == [[64, 64, 64], [32, 32, 32], [64, 128, 192]]

# %% [markdown]
# The emulator warns of both mistakes. If no slice adds, only the last slice's 32 is left. If adding is left on, each block is added to the
# block that used the page before it, because a pop does not clear a page. A test with only one block
# would not show that mistake.
#
# ## How long should a slice be?
#
# Each slice costs one barrier, and one more pack of every tile of the block. Long slices pay those
# costs less often. But they take more of L1, and compute cannot start until the first has arrived.
# Here is one block of 4 × 4 tiles, with `Kt` = 64.

# %%
a, b = rng.integers(-1, 2, (128, 2048)), rng.integers(-1, 2, (2048, 128))
by_length = {
    f"length {length}": sliced.run(a, b, sliced.Plan(4, 4, length, down=1, across=1)).cycles
    for length in (1, 2, 4, 8, 16, 32)
}
km.views.bars(by_length, floor=64 * 4 * 64 * 4)

# %% role="claims"
assert by_length["length 4"] < 1.1 * min(by_length.values())
assert min(by_length, key=by_length.get) not in ("length 1", "length 32")

# %% [markdown]
# The exact choice matters little. A length of 4 is a good start.
#
# ### Exercise 4 · Build: slices of K
#
# Make your `matmul(a, b)` work for a K of any length.
#
# **What it must do.** Everything that it did in exercise 2, with the same limit on reads. The last
# slice may be shorter than the others. One case has a K of about 12,800, and a budget of cycles: the
# reader must fetch one slice while compute works on another.
#
# **A plan.** The writer does not change.
#
# 1. *The host* sizes the input buffers for two slices each.
# 2. *The reader* gains a loop over the slices, inside its loop over the blocks.
# 3. *Compute* gains the same loop. It reserves the block's output before that loop, and pushes it
#    after. For each slice it waits, chooses between replacing and adding, makes every sub-block, and
#    pops.


# %% answer="build-slices"
# BEGIN SOLUTION
HEIGHT, WIDTH = 4, 4  # The largest block, in tiles.
LENGTH = 4  # The K steps in a full slice.


def cut(tiles: range, size: int) -> list[range]:
    """Pieces of `size` tiles. The last may be shorter."""
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def blocks(Mt: int, Nt: int) -> list[tuple[range, range]]:
    """The rows and columns of each block, in the order that all three kernels follow."""
    tall, wide = cut(range(Mt), HEIGHT), cut(range(Nt), WIDTH)
    return [(rows, columns) for rows in tall for columns in wide]


def fetch(core, buffer: int, address: int, stride: int, rows: range, columns: range) -> None:
    """Start reading a rectangle of tiles, row by row, into pages that are reserved."""
    tensor, slot = core.accessor(address), core.get_write_ptr(buffer)
    for row in rows:
        for column in columns:
            core.noc_async_read_page(row * stride + column, tensor, slot)
            slot += tensor.page_bytes


def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            for ks in cut(range(Kt), LENGTH):
                core.cb_reserve_back(LEFT, HEIGHT * LENGTH)
                core.cb_reserve_back(RIGHT, LENGTH * WIDTH)
                fetch(core, LEFT, a, Kt, rows, ks)
                fetch(core, RIGHT, b, Nt, ks, columns)
                core.noc_async_read_barrier()
                core.cb_push_back(LEFT, HEIGHT * LENGTH)
                core.cb_push_back(RIGHT, LENGTH * WIDTH)


def multiply(core: km.Compute, height: int, length: int, width: int) -> None:
    """`height` x `length` tiles of LEFT times `length` x `width` of RIGHT, packed into OUT."""
    for ys in cut(range(height), 2):
        for xs in cut(range(width), 2):
            shape = {"transpose": 0, "ct": len(xs), "rt": len(ys), "kt": length}
            core.matmul_block_init(LEFT, RIGHT, **shape)
            core.tile_regs_acquire()
            for k in range(length):
                core.matmul_block(LEFT, RIGHT, ys[0] * length + k, k * width + xs[0], 0, **shape)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register, place in enumerate(y * width + x for y in ys for x in xs):
                core.pack_tile(register, OUT, place, out_of_order_output=True)
            core.tile_regs_release()


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            core.cb_reserve_back(OUT, HEIGHT * WIDTH)
            for ks in cut(range(Kt), LENGTH):
                core.cb_wait_front(LEFT, HEIGHT * LENGTH)
                core.cb_wait_front(RIGHT, LENGTH * WIDTH)
                core.pack_reconfig_l1_acc(ks[0] > 0)
                multiply(core, len(rows), len(ks), len(columns))
                core.cb_pop_front(LEFT, HEIGHT * LENGTH)
                core.cb_pop_front(RIGHT, LENGTH * WIDTH)
            core.cb_push_back(OUT, HEIGHT * WIDTH)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for rows, columns in blocks(Mt, Nt):
            core.cb_wait_front(OUT, HEIGHT * WIDTH)
            tensor, first = core.accessor(out), core.get_read_ptr(OUT)
            for place, page in enumerate(m * Nt + n for m in rows for n in columns):
                core.noc_async_write_page(page, tensor, first + place * tensor.page_bytes)
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, HEIGHT * WIDTH)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(LEFT, "bfloat16", pages=2 * HEIGHT * LENGTH),
            km.Buffer(RIGHT, "bfloat16", pages=2 * LENGTH * WIDTH),
            km.Buffer(OUT, "bfloat16", pages=2 * HEIGHT * WIDTH),
        ],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from exercise 2. Then edit it here.
# matmul = mine.start_from("build-blocks")
# END SOLUTION

# %% points=3
check("build-slices", matmul)

# %% [markdown] role="hints"
# 1. You already cut the rows and the columns into ranges. Cut `range(Kt)` in the same way.
# 2. A slice of A has the block's rows and the slice's K steps. In DRAM its stride is still `Kt`.
# 3. Find each `Kt` in compute. `kt`, `i` and the loop over `k` now need the length of *this* slice.
# 4. Rule 3 for strips says how many pages to reserve, push, wait for and pop for a short last slice.
# 5. Call `pack_reconfig_l1_acc` once for each slice, before its first pack. It is off for the slice
#    that starts at K step 0, and on for the others.

# %% [markdown]
# When the checks pass, run the next two cells to see your own runs. Then save the notebook.
# Slices cost a little time on this short K. What you gained is that any K now fits.

# %%
mine.chart(28)

# %%
mine.roofline(28)

# %% [markdown]
# ## Common mistakes
#
# - **The tensor's stride used inside a strip.** B's strip is `width` tiles wide, not `Nt`.
# - **Fewer pages pushed for a block at the edge.** The next strip may then run past the buffer's end.
# - **Pushing the output after each slice.** The writer then stores partial sums.
#
# ## On a real card
#
# Sub-blocks help there too. Komorebi's authors measured 73 cycles for each tile product, packing
# included, when making one output tile at a time over four K steps, and 68 when making 2 × 2.
#
# `matmul_block`, its init and `pack_reconfig_l1_acc` are Tenstorrent's calls, and its own matmuls
# slice K as yours now does. They can also keep partial sums in a spare buffer, and copy them back
# into the registers before the next slice. `blocked` and `sliced` belong to this course.

# %% [markdown] role="terms"
# ## New words
#
# - **block**: a rectangle of output tiles that are made together, from one fetch of their inputs.
# - **strip**: the rows of A, or the columns of B, that one block needs.
# - **reuse**: using a tile several times for each time that it is fetched.
# - **sub-block**: the part of a block that is made in one round of the registers.
# - **slice**: a few K steps of a block's strips, which are fetched, multiplied and popped together. Its length is the number of steps.
# - **partial sum**: an output tile's sum over the slices so far. It stays in L1 until the last slice is added.
#
# One core is now as busy as it can be. Next, [lesson 29](29_matmul_on_the_grid.ipynb) uses the others.
