# %% [markdown]
# # 25. A whole matmul
#
# *Part 4. Tiling · lesson 25 of 42 · relies on [lesson 24](24_accumulating_over_k.ipynb)*
#
# You can make one tile of a product. A whole product is the same thing, again and again, and the
# arithmetic needs nothing new. Yet this is where most matmuls go wrong, because the card does not
# know that your tensors are matrices. It has only numbered pages. **Which page comes next?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import ladder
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
# Four tests, four passes. Would you ship it? Try the shape from the pictures.

# %%
oblong = rehearse(3, 4, 5)

# %% role="claims"
assert square == [0, 0, 0, 0] and oblong == 15

# %% [markdown]
# Every tile is wrong. The rehearsal steps down B with `Kt`, which is A's stride. B is `Nt` tiles
# wide. In a square test the two are the same number, so no square test, however large, could ever
# have told them apart.
#
# Nothing crashed, either. A wrong stride usually lands on a real page, full of reasonable numbers.
# So **test with M, K and N all different**. The checks from here on do.
#
# ## Three kernels, one order
#
# On the card, that triple loop is dealt out among the three kernels of
# [lesson 19](19_three_kernels.ipynb).
#
# | Kernel | For each output tile, it | It needs to know |
# |---|---|---|
# | reader | sends `Kt` pairs of tiles | where A's and B's tiles are |
# | compute | adds up `Kt` products, and packs | only how many |
# | writer | stores one tile | where the output's tiles go |
#
# A page in a circular buffer carries no label. Compute cannot tell which tile it is making, and the
# writer cannot tell which it has been handed. The only thing that holds them together is an agreed
# *order*. Ours is the order of the rehearsal: the output row by row, each row from left to right,
# and K from 0 upwards within each tile.
#
# You will write all three below. To let you take them one at a time, `run_matmul(a, b)` has a
# working set of its own, and `reader=`, `compute=` or `writer=` swaps in yours.
#
# ## A mistake on purpose
#
# Compute needs no page numbers, so will lesson 24's kernel do as it is? It made one tile for each
# command.


# %% raises="CommandTimeout" says="Deadlock"
def one_tile_only(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        core.tile_regs_acquire()
        for _ in range(command.a1):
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


run_matmul(np.ones((96, 128)), np.ones((128, 160)), compute=one_tile_only)

# %% [markdown]
# The reader and the writer are the ones who are stuck, and neither is at fault. One has tiles that
# nobody takes; the other waits for a tile that nobody makes. Look for the kernel that is *not*
# stuck. When the three disagree on an order you get wrong numbers, but when they disagree on a
# count you get this.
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
# Is that good? A time means little until you have something to hold it against. The matrix unit
# needs 64 cycles for a tile product, so no kernel on one core can finish in fewer than 64 times the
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
# The reader asks for two tiles and then waits for them to travel from DRAM. Compute deals with them
# in a moment, and waits for the reader. We leave it so for now. A slow kernel that you trust is
# worth having: it is what you test the fast ones against.
#
# ## Exercises
#
# A command's words are `Mt, Kt, Nt, a, b, out`, as in lesson 24. Each buffer has two pages.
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
# ### Exercise 2 · Write: the three kernels
#
# Write the whole matmul, in the agreed order. Each kernel has a check of its own, which runs it
# beside working versions of the other two. First the reader.


# %% answer="whole-reader"
def my_reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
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
        # END SOLUTION


# %% points=2
check("whole-reader", my_reader)

# %% [markdown] role="hints"
# 1. Start from lesson 24's reader, which has the innermost loop already. Which two loops go round
#    it, and which of them is the outer one?
# 2. Only the two page numbers change, and you worked them out in exercise 1.

# %% [markdown]
# Then compute.


# %% answer="whole-compute"
def my_compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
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
        # END SOLUTION


# %% points=1
check("whole-compute", my_compute)

# %% [markdown] role="hints"
# 1. `one_tile_only` was right as far as it went. How many tiles does the output have?
# 2. Each output tile needs a round of its own, so the new loop goes outside the acquire.

# %% [markdown]
# And the writer.


# %% answer="whole-writer"
def my_writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
        for m in range(Mt):
            for n in range(Nt):
                core.cb_wait_front(OUT, 1)
                core.noc_async_write_page(m * Nt + n, core.accessor(out), core.get_read_ptr(OUT))
                core.noc_async_write_barrier()
                core.cb_pop_front(OUT, 1)
        # END SOLUTION


# %% points=1
check("whole-writer", my_writer)

# %% [markdown] role="hints"
# 1. The writer has no loop over K. In what order do the finished tiles reach it?
# 2. Wait, write, pass the barrier and pop, once for each of the `Mt * Nt` tiles.

# %% [markdown]
# ### Exercise 3 · Repair: a window on a wider matrix
#
# Networks often keep several matrices side by side in one tensor. Here B is such a window: `Nt`
# columns of tiles, starting at column `first`, of a tensor that is `wide` tiles across. Those are
# two more words of the command. This reader works when B is the whole tensor, and at no other time.
# Mend it.
#
# `np.ndindex(Mt, Nt, Kt)` is a short way to write three nested loops, with the last one innermost.
# We shall use it often.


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
            core.cb_reserve_back(LEFT, 1)
            core.cb_reserve_back(RIGHT, 1)
            core.noc_async_read_page(a_page, core.accessor(a), core.get_write_ptr(LEFT))
            core.noc_async_read_page(b_page, core.accessor(b), core.get_write_ptr(RIGHT))
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, 1)
            core.cb_push_back(RIGHT, 1)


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
# - **Sizes in numbers where tiles are meant.** The reader runs off the end of the tensor.
# - **Testing only squares.**
#
# ## On a real card
#
# These three kernels use only calls that a card has, and [lesson 41](41_kernels_in_cpp.ipynb) shows
# how such kernels look in its C++. A card does not check page numbers, though. Where the emulator
# stops you at the end of a tensor, a card reads on into whatever lies next.

# %% [markdown] role="terms"
# ## New words
#
# - **floor**: the cycles that a job would take if the matrix units in use never paused.
#
# If you came by the short route, you have arrived: you have written a matmul for an accelerator. Next, [lesson 26](26_ragged_edges_and_transposes.ipynb) lets it take any size, and then we make it fast.
