# %% [markdown]
# # 28. Blocks in L1
#
# *Part 4. Tiling · lesson 28 of 42 · relies on [lesson 27](27_counting_bytes.ipynb)*
#
# Our reader fetches each tile of A eighteen times. Meanwhile the core's L1, with room for about 700
# tiles, stands nearly empty. The obvious thing is to keep tiles there and use them again. A large
# matrix will not fit, though. **With room for only some of the tiles, which should you keep?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import blocked, ladder, naive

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

# %%
for height, width in ((1, 16), (2, 8), (4, 4)):
    print(f"{height} × {width:2}: {height + width} rows and columns to fetch")
print("one tile at a time: 32")

# %% [markdown]
# The same arithmetic, and the square needs less than half of what the line does. A rectangle of
# output tiles that are made together is a **block**. (Lesson 23 used the word for a run of pages.
# From here on it has two dimensions.) It needs `height` rows of A and `width` columns of B, all
# `Kt` tiles long. We call those its two **strips**. So a block
#
# - fetches `(height + width) * Kt` tiles, and
# - makes `height * width * Kt` products.
#
# The cost grows with the block's edge, and the work with its area. Each tile of A is used `width`
# times for one fetch, and each tile of B `height` times. That is **reuse**, and it is the idea
# behind every fast matmul, on every kind of processor.
#
# Try it on the running problem. Find a block that needs under 1,000 reads, and see what stops you
# from going further. `copies` is how many of each strip the buffers hold: with two, the reader can
# fill one while compute uses the other.

# %%
km.views.tiling(640, 384, 576)

# %% [markdown]
# Notice that the reads fall in jumps. All of A is fetched once for each *column of blocks*, and all
# of B once for each *row of blocks*. A narrow block left over at the edge counts as a whole column.
#
# ## The kernels
#
# The reader will bring both strips into L1. Each strip is laid out row by row, like a small matrix
# with a stride of its own. For a block of 2 × 3 with `Kt` = 4, these are the positions from the
# front of each buffer:

# %%
km.views.tiles((2 * 32, 4 * 32), marks={"K step 1": [1, 5]}, title="A's strip, in LEFT")

# %%
km.views.tiles((4 * 32, 3 * 32), marks={"K step 1": [3, 4, 5]}, title="B's strip, in RIGHT")

# %% [markdown]
# The loop over the blocks is the same in all three kernels, so the module `blocked` supplies it,
# and we write only what a kernel does for one block. Each such function is given `job`, the
# command's words by name, and the block's `rows` and `columns` of the output, as two ranges.
#
# The reader does what it did last lesson, with more behind its one barrier. `blocked.fetch` starts
# the reads for a rectangle of tiles, given the tensor's address and stride.


# %%
def read_strips(core, job, rows, columns):
    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    blocked.fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


# %% [markdown]
# A block at the edge of the output may have fewer rows than `job.height`. It fetches only those,
# but pushes a full strip's pages, by lesson 23's rule.
#
# Compute waits for both strips and picks tiles out of them by index. It pops nothing until the
# block is finished. That is all that "keeping a tile in L1" means: not popping it yet.
#
# A 4 × 4 block has 16 totals, and a round has only 8 registers. So compute cuts the block again,
# into **sub-blocks** of 2 × 2, and makes one in each round. (There is room for eight totals, but
# lesson 32 will make us glad that we took four.) `naive.send_registers(core, n)` ends a round by
# packing the first `n` registers.


# %%
def multiply_strips(core, job, rows, columns):
    Kt, height, width = job.Kt, len(rows), len(columns)
    core.cb_wait_front(LEFT, job.height * Kt)
    core.cb_wait_front(RIGHT, Kt * job.width)
    for row in range(0, height, 2):
        for column in range(0, width, 2):
            rt, ct = min(2, height - row), min(2, width - column)
            core.matmul_block_init(LEFT, RIGHT, transpose=0, ct=ct, rt=rt, kt=Kt)
            core.tile_regs_acquire()
            for k in range(Kt):
                i, j = row * Kt + k, k * width + column
                core.matmul_block(LEFT, RIGHT, i, j, 0, transpose=0, ct=ct, rt=rt, kt=Kt)
            naive.send_registers(core, rt * ct)
    core.cb_pop_front(LEFT, job.height * Kt)
    core.cb_pop_front(RIGHT, Kt * job.width)


rng = np.random.default_rng(28)
a, b = rng.integers(-1, 2, (150, 90)), rng.integers(-1, 2, (90, 100))
ours = blocked.run(a, b, (4, 3), using=blocked.kernels(read=read_strips, multiply=multiply_strips))
print("the same as a @ b:", np.array_equal(ours.values, a @ b))

# %% role="claims"
assert np.array_equal(ours.values, a @ b)
assert ours.trace.dram_bytes == blocked.run(a, b, (4, 3)).trace.dram_bytes

# %% [markdown]
# `matmul_block` makes one K step for `rt` rows and `ct` columns of tiles, into `rt * ct` registers.
# It takes `rt` tiles down A's strip from position `i`, and so must be told the strip's stride,
# `kt`. It takes `ct` tiles along B's from position `j`.
#
# Four calls of `matmul_tiles` would give the same numbers, but would unpack eight tiles, where this
# unpacks four. It is the same trick one level down. Blocks save trips from DRAM to L1; sub-blocks
# save trips from L1 to the unit.
#
# ## Measure it
#
# `blocked.run` has those two functions built in, and a writer to match. A taller or wider block
# never means more traffic. Before you run this, guess which of these will be fastest. The last is
# the whole output as one block, so it reads each tile just once.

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
assert runs["20 × 18"].cycles > runs["4 × 4"].cycles > 0.97 * runs["2 × 2"].cycles
assert ladder.floor() / runs["4 × 4"].cycles > 0.9

# %% [markdown]
# The points march to the right, and stop rising almost at once. At 2 × 2 we have already met the
# flat part of the roof. The unit is busy, and bytes saved beyond that buy nothing on one core.
#
# The block with the least traffic is even a little *slower*. Compute cannot start until the first
# strips have arrived, and here the first strips are everything. With modest blocks, only the first
# fetch shows. The rest hide behind the arithmetic, as you can see on a corner of the problem:

# %%
km.views.timeline(blocked.run(ladder.A[:256], ladder.B[:, :256], block=(4, 4)).event)

# %% [markdown]
# At last it is the reader that waits for compute. We keep the 4 × 4 block. It is as fast as 2 × 2,
# near enough, and within a tenth of the floor, and it leaves the banks half as much to do. This
# core has little more to give.

# %%
ladder.chart(28)

# %% [markdown]
# ## A mistake on purpose
#
# The largest block ran with one copy of its strips. Let us ask for the usual two.

# %% raises="L1BudgetError" says="too many"
blocked.run(ladder.A, ladder.B, block=(20, 18), copies=2)

# %% [markdown]
# The program is refused before any kernel starts, with the bill itemised. The strips take
# `copies * (height + width) * Kt` pages. Mind the `Kt` in that: a block that fits today may not fit
# tomorrow's longer rows.
#
# ## Exercises
#
# ### Exercise 1 · Predict: tiles read
#
# How many tiles does `blocked` read from DRAM for these sizes, all in tiles? The block need not
# divide the output. Blocks at the edges are then smaller, and fetch only the rows and columns that
# exist.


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
# ### Exercise 2 · Complete: a block from its strips
#
# Both strips are at the front of their buffers, and `matmul_init` has been called. A's strip is
# laid out as in the picture. But this reader brings B's strip *a column at a time*: all `Kt` tiles
# of the first column, from the top, then the second column, and so on. Send the block's tiles to
# `OUT` row by row, using `matmul_tiles` and one round for each. Do not wait or pop: the caller does
# both. `naive.send_registers(core, 1)` ends a round for you.


# %% answer="blocks-from-strips"
def make_block(core: km.Compute, Kt: int, height: int, width: int) -> None:
    # BEGIN SOLUTION
    for row, column in np.ndindex(height, width):
        core.tile_regs_acquire()
        for k in range(Kt):
            core.matmul_tiles(LEFT, RIGHT, row * Kt + k, column * Kt + k, 0)
        naive.send_registers(core, 1)
    # END SOLUTION


# %% points=2
check("blocks-from-strips", make_block)

# %% [markdown] role="hints"
# 1. This is lesson 25's triple loop, with positions in a buffer where the pages of DRAM were.
# 2. Redraw the picture of B's strip with its new positions. Where does column 1 start?

# %% [markdown]
# ### Exercise 3 · Tune: nearly half the reads
#
# This reader and compute fetch two tiles for every product, as lesson 25's did. Change them so that
# they read at most 60% as many tiles. The writer still expects the output row by row. `LEFT` has
# room for all of A, and `RIGHT` for all of B, though you need much less. Leave both empty at the
# end of a command.
#
# `bring(core, buffer, address, pages)` fetches a list of pages and pushes them.


# %% role="setup"
def bring(core: km.Reader, buffer: int, address: int, pages: list[int]) -> None:
    for page in pages:
        core.cb_reserve_back(buffer, 1)
        core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(buffer))
        core.noc_async_read_barrier()
        core.cb_push_back(buffer, 1)


# %% answer="blocks-halve"
def thrifty_reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
        for m in range(Mt):
            bring(core, LEFT, a, [m * Kt + k for k in range(Kt)])
            for n in range(Nt):
                bring(core, RIGHT, b, [k * Nt + n for k in range(Kt)])
        # STARTER
        # for m in range(Mt):
        #     for n in range(Nt):
        #         bring(core, LEFT, a, [m * Kt + k for k in range(Kt)])
        #         bring(core, RIGHT, b, [k * Nt + n for k in range(Kt)])
        # END SOLUTION


def thrifty_compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
        for _m in range(Mt):
            core.cb_wait_front(LEFT, Kt)
            for _n in range(Nt):
                core.tile_regs_acquire()
                for k in range(Kt):
                    core.cb_wait_front(RIGHT, 1)
                    core.matmul_tiles(LEFT, RIGHT, k, 0, 0)
                    core.cb_pop_front(RIGHT, 1)
                naive.send_registers(core, 1)
            core.cb_pop_front(LEFT, Kt)
        # STARTER
        # for _m in range(Mt):
        #     for _n in range(Nt):
        #         core.tile_regs_acquire()
        #         for k in range(Kt):
        #             core.cb_wait_front(LEFT, 1)
        #             core.cb_wait_front(RIGHT, 1)
        #             core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
        #             core.cb_pop_front(LEFT, 1)
        #             core.cb_pop_front(RIGHT, 1)
        #         naive.send_registers(core, 1)
        # END SOLUTION


# %% points=3
check("blocks-halve", thrifty_reader, thrifty_compute)

# %% [markdown] role="hints"
# 1. Which of the reader's two lines fetches the same tiles as it did on the turn before?
# 2. If a row of A is sent once, compute must hold it for a whole row of the output: one wait
#    before, and one pop after.
# 3. While the row is held, tile `k` of it is at index `k`. B can stream past as it did.

# %% [markdown]
# ### Exercise 4 · Tune: the best block that fits
#
# L1 has `pages` pages to spare for the strips, and you want two copies of each. Return a
# `(height, width)` that fits, and that reads at most a tenth more tiles than the best block that
# fits. The matrices may be far from square.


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
# ## Common mistakes
#
# - **The tensor's stride used inside a strip.** B's strip is `width` tiles wide, not `Nt`.
# - **Popping a strip** before the last tile that needs it.
# - **Pushing fewer pages for a block at the edge.** The next strip then starts part of the way
#   round the buffer, and may run over its end. `blocked` always pushes a full strip's worth, and
#   leaves the spare pages unused.
# - **The largest block that fits, with one copy.** Least traffic is not least time.
#
# ## On a real card
#
# Sub-blocks are worth having there too. Komorebi's authors measured 73 cycles for each tile
# product, packing included, when making one output tile at a time over four K steps, and 68 when
# making 2 × 2. The bare product takes 64.
#
# With K in the thousands, even a modest block's strips are too long for L1. One way out is to cut K
# into slices as well, and park the block's unfinished totals in L1 between slices. The count of
# reads stays as you found it. [Lesson 33](33_work_groups.ipynb) does much the same on a GPU.

# %% [markdown] role="terms"
# ## New words
#
# - **block**: a rectangle of output tiles that are made together, from one fetch of their inputs.
# - **strip**: the rows of A, or the columns of B, that one block needs.
# - **reuse**: using a tile several times for each time that it is fetched.
# - **sub-block**: the part of a block that is made in one round of the registers.
#
# One core is now as busy as it can be. Next, [lesson 29](29_matmul_on_the_grid.ipynb) calls in the others.
