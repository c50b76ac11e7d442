# %% [markdown]
# # 24. Accumulating over K
#
# *Part 4. Tiling · lesson 24 of 42 · relies on [lesson 21](21_the_matrix_unit.ipynb)*
#
# The matrix unit multiplies one tile by another, and knows no other size. A row of a real matrix
# may be hundreds of numbers long. **How do you multiply rows that do not fit in a tile?**
#
# This part of the course answers that, and then keeps going. In the next lesson you write a whole
# matrix product, or *matmul*, with its host and its three kernels. It will be correct, and very
# slow. Then you will measure it, change one thing, and measure again, until it is more than a
# hundred times faster.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import matmul

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## A long sum, in pieces
#
# Everyone who writes these kernels uses the same three letters. The left matrix, A, has **M** rows
# and **K** columns. The right one, B, has K rows and **N** columns. The product is M × N. K is not
# in that shape, because K is the direction in which we add up. `Mt`, `Kt` and `Nt` are the same
# lengths counted in tiles.
#
# Today only K is large. A is one row of six tiles, and B is one column of six.

# %%
rng = np.random.default_rng(24)
a = rng.integers(0, 2, (32, 6 * 32))
b = rng.integers(0, 2, (6 * 32, 32))

km.views.tiles(a.shape, marks={"the tile of A that step 2 uses": [2]})

# %% [markdown]
# The product is a single tile, and each of its numbers is a sum of 192 terms. You may add up a sum
# in any groups you like. So take the first 32 terms, then the next 32, and so on. The first 32
# terms of *every* number in the result come from tile 0 of A and tile 0 of B. Together they are
# just the product of those two tiles.

# %%
total = np.zeros((32, 32))
for k in range(6):
    piece = slice(32 * k, 32 * (k + 1))
    total += a[:, piece] @ b[piece, :]

print("the same as a @ b:", np.array_equal(total, a @ b))

# %% [markdown]
# That is the loop that made one number in lesson 21, with tiles where the numbers were. We call one
# turn of it a **K step**, and the tile that holds the running total the **accumulator**.
#
# ## Where is the addition?
#
# The loop has six products and six additions. You might expect the kernel to call `matmul_tiles`
# and `add_tiles` by turns, with an init for each change, and a buffer to keep the total in. Here is
# the real kernel. Look for the addition.


# %%
def row_by_column(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        core.tile_regs_acquire()
        for _ in range(Kt):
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


# %% [markdown]
# There is none. `matmul_tiles` *adds* its product to the register, as lesson 21 said, and this is
# the reason. The register is the accumulator: `tile_regs_acquire` hands it over full of zeros, and
# each K step adds to it.
#
# **Acquire before the loop over K. Commit and pack after it.** Before, a round held one product.
# Now the loop is *inside* the round, between acquire and commit, and the packer runs once, however
# long K is.
#
# Notice, too, that each pair of tiles is popped as soon as it has been used. The total lives in the
# register, so the buffers need not hold the whole row. Two pages each are enough for a K of any
# length.
#
# ## The reader, the writer and the host
#
# The reader sends tile `k` of A with tile `k` of B. The writer has one tile to store. Every command
# in this part starts with the same six words: the three sizes in tiles, then the three addresses.


# %%
def read_steps(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for k in range(Kt):
            core.cb_reserve_back(LEFT, 1)
            core.cb_reserve_back(RIGHT, 1)
            core.noc_async_read_page(k, core.accessor(a), core.get_write_ptr(LEFT))
            core.noc_async_read_page(k, core.accessor(b), core.get_write_ptr(RIGHT))
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, 1)
            core.cb_push_back(RIGHT, 1)


def write_total(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        core.cb_wait_front(OUT, 1)
        core.noc_async_write_page(0, core.accessor(out), core.get_read_ptr(OUT))
        core.noc_async_write_barrier()
        core.cb_pop_front(OUT, 1)


# %% [markdown]
# `matmul.run` is a host like the one that you wrote in the last exercise of [lesson
# 19](19_three_kernels.ipynb). It puts A, B and an M × N output in DRAM, in tile layout. It makes
# the three buffers, loads the kernels, and sends core 0 one command with those six words. Then it
# waits, stops the run, and reads the output. In lesson 25 you write these steps yourself.

# %%
kernels = matmul.Kernels(read_steps, row_by_column, write_total)
outcome = matmul.run(kernels, a, b)

print("the same as a @ b:", np.array_equal(outcome.values, a @ b))
print(
    "products:", outcome.trace.calls("matmul_tiles"), "  packs:", outcome.trace.calls("pack_tile")
)
km.views.timeline(outcome.event)

# %% role="claims"
assert np.array_equal(outcome.values, a @ b)
assert (outcome.trace.calls("matmul_tiles"), outcome.trace.calls("pack_tile")) == (6, 1)

# %% [markdown]
# There are six fetches, six very short pieces of arithmetic, and one store at the end. In the gaps
# between them, compute waits for tiles. Later lessons remove those gaps.
#
# You can watch the accumulator fill. This control runs the kernel on only the first few K steps.
# Compare five steps with six: an unfinished total looks much like a finished one, only smaller. A
# kernel that drops a step gives numbers that are believable, and wrong.


# %%
def after(steps):
    total = matmul.run(kernels, a[:, : 32 * steps], b[: 32 * steps]).values
    return km.views.matrices({"the accumulator": total, "still to be added": a @ b - total})


km.views.explore(after, steps=range(1, 7))

# %% [markdown]
# ## A mistake on purpose
#
# If you start from lesson 21's kernel and move the packing out of the loop, it is easy to leave the
# acquire inside the loop. (`command.a1` is word 1 of the command, `Kt`.)


# %% raises="KernelFault" says="out of turn"
def acquires_each_step(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in range(command.a1):
            core.tile_regs_acquire()
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)
        core.tile_regs_commit()


matmul.run(matmul.Kernels(read_steps, acquires_each_step, write_total), a, b)

# %% [markdown]
# The message points at the same line twice: the second K step asked for registers that the first
# still held. It says that a commit was expected, and it is tempting to add one, and then a wait and
# a release, until the errors stop. But a release clears the registers. You would have a kernel that
# breaks no rule and forgets its total at every step. Exercise 3 is that kernel. The real cure is to
# move the acquire up, above the loop.
#
# ## Exercises
#
# ### Exercise 1 · Predict: what gets packed?
#
# Think of tiles as single numbers. `products` lists what each K step contributes. A kernel makes
# `steps` K steps in each round, and packs register 0 at the end of the round. The last round may be
# shorter. Return the list of what it packs.


# %% answer="accumulate-predict"
def packed(products: list[int], steps: int) -> list[int]:
    # BEGIN SOLUTION
    starts = range(0, len(products), steps)
    return [sum(products[start : start + steps]) for start in starts]
    # END SOLUTION


# %% points=1
check("accumulate-predict", packed)

# %% [markdown] role="hints"
# 1. What does the register hold at the start of the second round?
# 2. Cut the list into slices of `steps` numbers. Each slice gives one packed number.

# %% [markdown]
# ### Exercise 2 · Complete: the K loop
#
# Another reader pushes all `Kt` tiles of the row to `LEFT` at once, and all `Kt` tiles of the
# column to `RIGHT`. But it reads the column from the bottom up, so B's *last* tile is at the front.
# Fill in the first half of the round, and leave both buffers empty. They are large enough for the
# whole row and column.


# %% answer="accumulate-k-loop"
def column_upside_down(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        # BEGIN SOLUTION
        core.cb_wait_front(LEFT, Kt)
        core.cb_wait_front(RIGHT, Kt)
        core.tile_regs_acquire()
        for k in range(Kt):
            core.matmul_tiles(LEFT, RIGHT, k, Kt - 1 - k, 0)
        core.tile_regs_commit()
        core.cb_pop_front(LEFT, Kt)
        core.cb_pop_front(RIGHT, Kt)
        # END SOLUTION

        core.cb_reserve_back(OUT, 1)
        core.tile_regs_wait()
        core.pack_tile(0, OUT)
        core.tile_regs_release()
        core.cb_push_back(OUT, 1)


# %% points=2
check("accumulate-k-loop", column_upside_down)

# %% [markdown] role="hints"
# 1. Tile 0 of A must meet tile 0 of B. How far from the front of `RIGHT` is that one?
# 2. Wait for all the pages before the loop and pop them all after it. In between, the third and
#    fourth arguments of `matmul_tiles` choose the tiles.
# 3. Step `k` multiplies tile `k` of `LEFT` by tile `Kt - 1 - k` of `RIGHT`.

# %% [markdown]
# ### Exercise 3 · Repair: the forgetful accumulator
#
# Now A has `Mt` rows of tiles, and B is still one column. The reader sends `Kt` pairs for the first
# row, `Kt` for the second, and so on, and one tile should come out for each row. This kernel runs
# without an error, and is right whenever `Kt` is 1. Make it right always.


# %% answer="accumulate-repair"
def each_row(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for _m in range(Mt):
            # BEGIN SOLUTION
            core.tile_regs_acquire()
            for _k in range(Kt):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.cb_reserve_back(OUT, 1)
            core.pack_tile(0, OUT)
            core.cb_push_back(OUT, 1)
            core.tile_regs_release()
            # STARTER
            # for k in range(Kt):
            #     core.tile_regs_acquire()
            #     core.cb_wait_front(LEFT, 1)
            #     core.cb_wait_front(RIGHT, 1)
            #     core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
            #     core.cb_pop_front(LEFT, 1)
            #     core.cb_pop_front(RIGHT, 1)
            #     core.tile_regs_commit()
            #     core.tile_regs_wait()
            #     if k == Kt - 1:
            #         core.cb_reserve_back(OUT, 1)
            #         core.pack_tile(0, OUT)
            #         core.cb_push_back(OUT, 1)
            #     core.tile_regs_release()
            # END SOLUTION


# %% points=2
check("accumulate-repair", each_row)

# %% [markdown] role="hints"
# 1. How many rounds does this kernel make for one output tile? How many should it?
# 2. Only the waits, the product and the pops belong in the loop over K. The `if` can go.

# %% [markdown]
# ### Exercise 4 · Write: several totals at once
#
# A is one row of tiles again, but B has `Nt` columns, at most 8. For each K step the reader pushes
# one tile of A to `LEFT`, and the `Nt` tiles of that row of B to `RIGHT`, from left to right. Each
# tile comes only once. Write the compute kernel: it should send the `Nt` tiles of the product to
# `OUT`, from left to right. `RIGHT` and `OUT` each have room for twice `Nt` pages.


# %% answer="accumulate-many"
def several_totals(core: km.Compute) -> None:
    # BEGIN SOLUTION
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        core.tile_regs_acquire()
        for _ in range(Kt):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, Nt)
            for n in range(Nt):
                core.matmul_tiles(LEFT, RIGHT, 0, n, n)
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, Nt)
        core.tile_regs_commit()
        core.cb_reserve_back(OUT, Nt)
        core.tile_regs_wait()
        for n in range(Nt):
            core.pack_tile(n, OUT)
        core.tile_regs_release()
        core.cb_push_back(OUT, Nt)
    # END SOLUTION


# %% points=3
check("accumulate-many", several_totals)

# %% [markdown] role="hints"
# 1. No total is finished until the last K step, so all of them must be in registers at the same
#    time. A round has 8 registers.
# 2. Put a loop over the columns inside the loop over K. The tile of A stays at the front of `LEFT`
#    while it meets each tile of B.
# 3. Column `n` uses tile `n` of `RIGHT` and register `n`. After the commit, pack the registers in
#    order.

# %% [markdown]
# That last kernel fetched each tile of A once and used it `Nt` times. Remember it: it is the main
# idea of [lesson 28](28_blocks_in_l1.ipynb).
#
# ## Common mistakes
#
# - **A round for each K step.** Only the last step survives. A test with `Kt` = 1 cannot see it.
# - **Packing inside the loop.** `Kt` tiles come out where the writer expects one.
# - **One round for two totals.** The second starts from the first, unless it has its own register.
# - **Not popping.** The first pair stays at the front, and the reader soon has no room.
#
# ## On a real card
#
# Tenstorrent's `matmul_tiles` adds to its register in just this way. The accumulator holds bfloat16
# unless you ask for more, so a very long sum is rounded at every step. Our numbers are small and
# whole, which keeps it exact. [Lesson 32](32_fidelity_and_the_accumulator.ipynb) shows what happens
# when they are not.

# %% [markdown] role="terms"
# ## New words
#
# - **M, K and N**: the sizes of a matrix product: A is M × K and B is K × N. Mt, Kt and Nt count tiles.
# - **K step**: one tile product of the Kt that add up to an output tile.
# - **accumulator**: the register that holds the running total of the K steps.
#
# Next, [lesson 25](25_a_whole_matmul.ipynb) makes every tile of a large product.
