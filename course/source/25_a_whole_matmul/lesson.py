# %% [markdown]
# # 25. A whole matmul
#
# *Part 4. Tiling · lesson 25 of 42 · relies on [lesson 24](24_accumulating_over_k.ipynb)*
#
# You can make one tile of a product. A whole product is the same thing, again and again, and the
# arithmetic needs nothing new. Yet this is where most matmuls go wrong, because the card does not
# know that your tensors are matrices. It has only numbered pages. **Which page comes next?**
#
# At the end of this lesson you write a whole matmul, host included, in an empty cell. Keep it: the
# rest of Part 4 makes *your* program faster, one step at a time. Allow about an hour.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import ladder
from course.given.naive import accumulate, fetch_pair
from course.given.naive import run as run_matmul

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## A row and a column for each tile
#
# Take a small case in which all three sizes differ: `Mt` = 3, `Kt` = 4 and `Nt` = 5. The output
# tile in row `m` and column `n` needs row `m` of A's tiles and column `n` of B's. Here they are for
# `m` = 1 and `n` = 2. The numbers are pages: tiles are stored row by row, as in
# [lesson 14](14_tiles.ipynb).

# %%
km.views.tiles((3 * 32, 4 * 32), marks={"row 1 of A": [4, 5, 6, 7]})

# %%
km.views.tiles((4 * 32, 5 * 32), marks={"column 2 of B": [2, 7, 12, 17]})

# %% [markdown]
# Along a row, the pages are neighbours. Down a column they jump, here by 5. That jump is a stride,
# as in [lesson 15](15_tensors_in_dram.ipynb). A *matrix's* stride is how many pages you move to go
# down one row. For a whole tensor it is simply the width in tiles. One formula then finds any tile
# of any matrix:
#
#     page = row * stride + column
#
# The only skill is to ask, each time, *whose* row, *whose* column and *whose* stride.
#
# ## A rehearsal in NumPy
#
# Index arithmetic is easier to debug before there are three kernels around it. So here is the whole
# matmul on the host, working from lists of pages just as the card must. Read it closely: it has a
# bug.


# %%
def pages_of(matrix):
    """A matrix's tiles, in the order in which DRAM holds them."""
    rows, columns = matrix.shape
    return [
        matrix[top : top + 32, left : left + 32]
        for top in range(0, rows, 32)
        for left in range(0, columns, 32)
    ]


def rehearse(Mt, Kt, Nt):
    rng = np.random.default_rng(25)
    a = rng.integers(-1, 2, (32 * Mt, 32 * Kt))
    b = rng.integers(-1, 2, (32 * Kt, 32 * Nt))
    a_pages, b_pages, right = pages_of(a), pages_of(b), pages_of(a @ b)
    wrong = 0
    for m in range(Mt):
        for n in range(Nt):
            total = 0
            for k in range(Kt):
                total += a_pages[m * Kt + k] @ b_pages[k * Kt + n]
            wrong += not np.array_equal(total, right[m * Nt + n])
    print(f"Mt={Mt} Kt={Kt} Nt={Nt}: {wrong} of {Mt * Nt} tiles wrong")
    return wrong


square = [rehearse(side, side, side) for side in (1, 2, 4, 8)]

# %% [markdown]
# Four tests, four passes. Is it right? Try the shape from the pictures.

# %%
oblong = rehearse(3, 4, 5)

# %% role="claims"
assert square == [0, 0, 0, 0] and oblong == 15

# %% [markdown]
# Every tile is wrong. The rehearsal steps down B with `Kt`, which is A's stride. B is `Nt` tiles
# wide. In a square test the two are the same number, so no square test, however large, could ever
# have told them apart.
#
# Nothing crashed, either. A wrong stride usually gives a page that exists, and its numbers look normal.
# So **test with M, K and N all different**. The checks from here on do.
#
# ## Three kernels, one order
#
# On the card, those three loops are divided among the three kernels of
# [lesson 19](19_three_kernels.ipynb).
#
# | Kernel | For each output tile, it | It needs to know |
# |---|---|---|
# | reader | sends `Kt` pairs of tiles | where A's and B's tiles are |
# | compute | adds up `Kt` products, and packs | only how many |
# | writer | stores one tile | where the output's tiles go |
#
# A page in a circular buffer carries no label. Compute cannot tell which tile it is making, and the
# writer cannot tell which it has been handed. So all three must follow the same
# *order*. Ours is the order of the rehearsal: the output row by row, each row from left to right,
# and K from 0 upwards within each tile.
#
# The course has a working matmul, `run_matmul(a, b)`, for experiments. `reader=`, `compute=` or
# `writer=` puts your kernel in place of one of its own. So you can test one kernel at a time.
#
# ## A mistake on purpose
#
# Compute needs no page numbers. Can we use lesson 24's kernel with no change? It made one output
# tile for each command. (`accumulate(core, Kt)` is that kernel's round: `Kt` K steps, then a pack.)


# %% raises="CommandTimeout" says="Deadlock"
def one_tile_only(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        accumulate(core, command.a1)


run_matmul(np.ones((96, 128)), np.ones((128, 160)), compute=one_tile_only)

# %% [markdown]
# The reader and the writer are the ones who are stuck, and neither is at fault. One has tiles that
# nobody takes; the other waits for a tile that nobody makes. Look for the kernel that is *not*
# stuck. When the three disagree on an order you get wrong numbers, but when they disagree on a
# count you get a deadlock.
#
# ## The running problem
#
# Here is the product that we shall time from now until lesson 32. A is 640 × 384 and B is 384 ×
# 576: about the size of one layer of a small neural network. The module `ladder` holds the two
# matrices, and `ladder.result(25)` runs this lesson's kernels on them.

# %%
outcome = ladder.result(25)
products = outcome.trace.count("tile_products")

print("Mt, Kt, Nt:", ladder.Mt, ladder.Kt, ladder.Nt)
print("the same as NumPy:", np.array_equal(outcome.values, ladder.A @ ladder.B))
print(f"{products:,} tile products in {outcome.cycles:,} cycles")
print(f"{outcome.cycles // products} cycles for each")

# %% [markdown]
# Is that good? To judge a time, compare it with the best possible time. The matrix unit needs 64
# cycles for a tile product. So no kernel on one core can finish in fewer cycles than 64 times the
# number of products. We call that the **floor**.

# %%
ladder.chart(25)

# %% role="claims"
assert ladder.A.shape == (640, 384) and ladder.B.shape == (384, 576)
assert np.array_equal(outcome.values, ladder.A @ ladder.B)
assert ladder.floor() == 64 * products and 0.07 < ladder.floor() / outcome.cycles < 0.1

# %% [markdown]
# The unit is working for under a tenth of the time, on one core of 120. This chart will gain a bar
# with each speed-up. For a first clue to where the time goes, look at a product small enough to
# draw: two output tiles, of three K steps each.

# %%
km.views.timeline(run_matmul(np.ones((32, 96)), np.ones((96, 64))).event)

# %% [markdown]
# The reader asks for two tiles and then waits for them to travel from DRAM. Compute multiplies them
# quickly, and waits for the reader. That is fine for today. First make it right; then make it fast.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the pages behind a tile
#
# For the output tile stored at `page`, list the pairs `(page of A, page of B)` that make it, in the
# order of the K steps. In the pictures above, page 7 is the tile with `m` = 1 and `n` = 2.


# %% answer="whole-predict-pages"
def pairs_for(page: int, Mt: int, Kt: int, Nt: int) -> list[tuple[int, int]]:
    # BEGIN SOLUTION
    m, n = divmod(page, Nt)
    return [(m * Kt + k, k * Nt + n) for k in range(Kt)]
    # END SOLUTION


# %% points=1
check("whole-predict-pages", pairs_for)

# %% [markdown] role="hints"
# 1. First turn the page into a row and a column. How wide is the output?
# 2. `divmod(page, Nt)` gives `m` and `n`. Step `k` needs row `m`, column `k` of A, and row `k`,
#    column `n` of B.

# %% [markdown]
# ### Exercise 2 · Build: your matmul
#
# Write `matmul(a, b)`, and the three kernels that it runs.
#
# **What it must do.** `a` is an M × K NumPy array and `b` is K × N. Today all three sizes are
# multiples of 32. Return the product as an M × N array. The check uses small whole numbers, so the
# result must be exact. The card does all the arithmetic. Use none of the course's functions, such as
# `accumulate` or `fetch_pair`. `LEFT`, `RIGHT` and `OUT` are there if you want them.
#
# **A plan.** Any correct design passes. This is the simplest.
#
# 1. *The host* counts the tiles. It puts A, B and an output of zeros in DRAM, as bfloat16 in the
#    layout `"tile"`. It makes a program with three kernels and three small buffers. It sends one
#    command to one core, with six words: the three sizes *in tiles*, and the three tensors' addresses.
#    A program with no `handlers` takes a handler's number, as in `run.submit(1, ...)`.
#    It waits, stops the run, and reads the output.
# 2. *The reader* goes through the output's tiles in order. For each one it sends the `Kt` pairs of
#    tiles that you listed in exercise 1.
# 3. *Compute* begins with the start-up and the init, as `one_tile_only` does. Then it makes one round
#    for each output tile. A round adds up `Kt` products, and packs once.
# 4. *The writer* stores each tile that reaches it in the next page of the output.
#
# This takes about 50 lines, and perhaps half an hour. Run the check as often as you like: it names
# the first piece that is missing. Its first case is a single tile, so you can begin with no loops.
# You may look back at [lesson 19](19_three_kernels.ipynb) for the host and at
# [lesson 24](24_accumulating_over_k.ipynb) for the kernels. You will learn more if you try first.


# %% answer="build-first"
# BEGIN SOLUTION
def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        a_tiles, b_tiles = core.accessor(a), core.accessor(b)
        for m in range(Mt):
            for n in range(Nt):
                for k in range(Kt):
                    core.cb_reserve_back(LEFT, 1)
                    core.cb_reserve_back(RIGHT, 1)
                    core.noc_async_read_page(m * Kt + k, a_tiles, core.get_write_ptr(LEFT))
                    core.noc_async_read_page(k * Nt + n, b_tiles, core.get_write_ptr(RIGHT))
                    core.noc_async_read_barrier()
                    core.cb_push_back(LEFT, 1)
                    core.cb_push_back(RIGHT, 1)


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for _tile in range(Mt * Nt):
            core.tile_regs_acquire()
            for _step in range(Kt):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for page in range(Mt * Nt):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = M // 32, K // 32, N // 32
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[km.Buffer(index, "bfloat16", pages=2) for index in (LEFT, RIGHT, OUT)],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()


# STARTER
# # Your three kernels go here, above the host.
#
#
# def matmul(a, b):
#     raise NotImplementedError
# END SOLUTION

# %% points=4
check("build-first", matmul)

# %% [markdown] role="hints"
# 1. Begin with the host, and with kernels that only loop over `core.commands()`. The host needs
#    `km.Buffer`, `km.Program`, `km.Session`, `session.tensor`, `session.load`, `run.submit`,
#    `run.wait`, `run.stop` and `read`. `help(km.Program)` explains one, and so on.
# 2. A tensor's `address` is one word. Each kernel gets all six from `command.args`, and
#    `core.accessor` turns an address into an accessor.
# 3. The reader, for one pair: reserve a page in each buffer, start the two reads, wait at the
#    barrier, and push both pages. A read needs a page number, an accessor and a write pointer.
# 4. Compute starts the hardware up, with `SrcOrder.Reverse`, and calls `matmul_init`, once. A round
#    is acquire, the loop over K, commit, wait, pack and release. Each K step waits for a page of
#    each input, multiplies, and pops both. Reserve before the pack, and push after it.
# 5. The writer, for one tile: wait for a page, start the write, wait at the barrier, and pop.
# 6. When one tile passes, add the loops. The reader has three: `m`, then `n`, and `k` innermost.
#    Compute and the writer each repeat their work `Mt * Nt` times.

# %% [markdown]
# When the check passes, run the next cell. The chart now has a bar of your own. Then **save the
# notebook**: later lessons find your matmul, and its time, in this file.
#
# To study a run of your own, `run = mine.measure(matmul, a, b)` gives you `run.cycles`, and
# `km.views.timeline(run.event)` draws it.

# %%
mine.chart(25)

# %% [markdown]
# ### Exercise 3 · Repair: a window on a wider matrix
#
# Networks often keep several matrices side by side in one tensor. Here B is such a window: `Nt`
# columns of tiles, starting at column `first`, of a tensor that is `wide` tiles across. Those are
# two more words of the command. This reader works when B is the whole tensor, and at no other time.
# Repair it.
#
# `np.ndindex(Mt, Nt, Kt)` is a short way to write three nested loops, with the last one innermost.
# `fetch_pair` brings one page of each tensor to compute.


# %% answer="whole-repair-stride"
def window_reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out, first, wide = command.args
        for m, n, k in np.ndindex(Mt, Nt, Kt):
            # BEGIN SOLUTION
            a_page = m * Kt + k
            b_page = k * wide + first + n
            # STARTER
            # a_page = m * Kt + first + k
            # b_page = k * Nt + n
            # END SOLUTION
            fetch_pair(core, a, a_page, b, b_page)


# %% points=2
check("whole-repair-stride", window_reader)

# %% [markdown] role="hints"
# 1. Draw the wide tensor with its page numbers, and shade the window. How far apart are two tiles
#    that lie one above the other?
# 2. A stride belongs to the tensor in memory, not to the part that you use. And which matrix has
#    the window?

# %% [markdown]
# ## Common mistakes
#
# - **One matrix's stride used for another.** A's is `Kt`. B's and the output's are `Nt`.
# - **Loops nested one way in the reader and the other way in the writer.** Every tile is computed
#   correctly, and most are stored in the wrong place.
# - **Sizes in numbers where tiles are meant.** The reader asks for pages past the tensor's end.
# - **A tensor in the default layout, `"row"`.** Its pages are rows, not tiles.
# - **Testing only squares.**
#
# ## On a real card
#
# The calls inside your kernels (`cb_*`, `noc_*`, `tile_regs_*`, `matmul_*` and `pack_tile`) are
# Tenstorrent's, from its library tt-metal. The loop over `commands()`, and the host's calls, are
# Komorebi's. Tenstorrent's own first matmul example has this same design. In
# [lesson 41](41_kernels_in_cpp.ipynb) you will write it in their C++.
#
# A card does not check page numbers. Where the emulator stops you at the end of a tensor, a card
# reads whatever lies next in memory.

# %% [markdown] role="terms"
# ## New words
#
# - **floor**: the cycles that a job would take if the matrix units in use never paused.
#
# You have written a whole matmul for an accelerator. Next, [lesson 26](26_ragged_edges_and_transposes.ipynb) lets it take any size, and then you make it fast.
