# %% [markdown]
# # 21. The matrix unit
#
# *Part 3. Data · lesson 21 of 42 · relies on [lesson 20](20_computing_on_a_tile.ipynb)*
#
# Adding two tiles takes 1,024 additions. Multiplying them as matrices takes 32 times as much
# arithmetic. **How much longer does the card need for it?** Make a guess now; you will measure it
# in a few minutes.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import maps, pairs

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## One number of a product
#
# Here are two tiles of zeros, ones and twos. The number at row 5, column 20 of their **matrix
# product** comes from the whole of row 5 on the left and the whole of column 20 on the right:
# multiply them pair by pair, and add up.

# %%
rng = np.random.default_rng(21)
a, b = rng.integers(0, 3, (2, 32, 32))

km.views.product(a, b, 5, 20)

# %%
total = 0
for k in range(32):
    total += a[5, k] * b[k, 20]

print("by hand:", total, "  a @ b:", (a @ b)[5, 20], "  a * b:", (a * b)[5, 20])

# %% [markdown]
# NumPy writes the matrix product as `a @ b`. Its `a * b` is different: it is lesson 20's
# `mul_tiles`, in which each number meets only the one in the same place.
#
# One turn of that loop is a **multiply-add**. Each of the 32 × 32 results needs 32 of them, which
# makes 32,768 for the tile. Nearly all the work of a neural network is of this kind, so every core
# has a **matrix unit** built for it. You have used it already, since it also does the adding. But
# this is the job that it was made for, and the reason that data comes in tiles: a tile is what the
# unit takes in one call.
#
# ## The kernel
#
# It is lesson 20's kernel with three lines changed, and we show only those. The course's
# `maps.one_pair` makes lesson 20's round of the registers for one pair of tiles. In the middle of
# that round it calls the operation that we give it, here as `matmul_tiles(LEFT, RIGHT, 0, 0, 0)`.


# %%
def multiply(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)  # 1
    core.matmul_init(LEFT, RIGHT)  # 2
    for command in core.commands():
        for _ in range(command.a0):
            maps.one_pair(core, core.matmul_tiles)  # 3


# %% [markdown]
# 1. The unit has two inputs, called source A and source B. An addition sends its first tile to
#    source A. A product uses them in the opposite order, with the *right* tile in source A, and
#    `SrcOrder.Reverse` tells the start-up call so. It does not reverse your product: you still name
#    the left buffer first, everywhere.
# 2. `matmul_init` sets the unit up for products, as `add_init` did for sums.
# 3. `matmul_tiles(left, right, i, j, register)` takes the same five arguments as `add_tiles`: tile
#    `i` from the front of the left buffer, times tile `j` of the right one, into a register. To be
#    exact, it *adds* the product to the register, which holds zeros after `tile_regs_acquire`.
#
# ## The whole program
#
# The reader and the writer only move pages, so we use those of lesson 20. Here is the host's side
# in full, with one new line: `math_fidelity`, which we come to below.

# %%
program = km.Program(
    "product",
    kernels={"reader": pairs.reader, "compute": multiply, "writer": pairs.writer},
    handlers={"multiply": 1},
    buffers=[
        km.Buffer(LEFT, "bfloat16", pages=2, name="left"),
        km.Buffer(RIGHT, "bfloat16", pages=2, name="right"),
        km.Buffer(OUT, "bfloat16", pages=2, name="out"),
    ],
    compute={"math_fidelity": "HiFi4"},
)

with km.Session() as session:
    left = session.tensor(a, "bfloat16", "tile")
    right = session.tensor(b, "bfloat16", "tile")
    out = session.tensor(np.zeros((32, 32)), "bfloat16", "tile")

    run = session.load(program)
    # One pair, from pair 0 on, with one result for each; then the three tensors.
    words = (1, 0, 1, left.address, right.address, out.address)
    event = run.wait(run.submit("multiply", group=(0, 1), args=words))
    run.stop()
    product = out.read()

print("numbers equal to NumPy's:", np.sum(product == a @ b), "of", product.size)

# %% [markdown]
# Now for your guess. How long was the unit busy?

# %%
busy = event.trace.count("unit_cycles", subject="matrix")
print(f"matrix unit: {busy} cycles, or {32768 // busy} multiply-adds a cycle")
print(f"whole command: {event.cycles:,} cycles")

km.views.timeline(event)

# %% role="claims"
assert (product == a @ b).all()
assert busy == 64 and busy < event.cycles / 25
assert maps.run(maps.adder(), a, b, (0, 1)).trace.count("unit_cycles", subject="matrix") == 8

# %% [markdown]
# A sum keeps the unit busy for 8 cycles, and a product for 64: 32 times the arithmetic in 8 times
# as long. Now try to find those 64 cycles in the timeline. They are part of the one short block in
# the compute row, which also holds the unpacking and packing.
#
# Fetching the tiles and storing the result take so much longer that the command hardly notices
# which of the two it did. The arithmetic takes almost no time. The slow part is to bring it the
# tiles. All of Part 4 is about that.
#
# ## Left and right
#
# From here on, `pairs.run` stands for the host's steps above. Hand it the same tiles in the other
# order, and you get a different tile: rows of `b` now meet columns of `a`.

# %%
a_times_b = pairs.run(multiply, a, b).values
b_times_a = pairs.run(multiply, b, a).values

km.views.matrices({"a @ b": a_times_b, "b @ a": b_times_a, "difference": a_times_b - b_times_a})

# %% [markdown]
# Nothing on the card can know which one you meant, so this mistake never brings an error.
#
# ## How exact is it?
#
# All 1,024 numbers matched because we chose them to. bfloat16 keeps only the first 8 binary digits
# of a number, its *significant bits* ([lesson 12](12_number_formats.ipynb)). So it holds every
# whole number up to 2⁸ = 256, and our sums cannot pass 32 × 2 × 2 = 128. Beyond 256 it holds only
# every second whole number, beyond 512 every fourth, and the unit has to round.
#
# There is a second source of error. The unit's multipliers are narrow: in one pass they take 7
# significant bits of the left number and 5 of the right. Further passes pick up the bits that were
# left over. The program's **math fidelity** says how many passes to make, from one (`"LoFi"`)
# through `"HiFi2"` and `"HiFi3"` to four (`"HiFi4"`), at 16 cycles each. Watch what happens to
# 1 × 255, where 255 needs all 8 bits:

# %%
for fidelity in ("LoFi", "HiFi2", "HiFi3", "HiFi4"):
    outcome = pairs.run(multiply, np.eye(32), np.full((32, 32), 255), fidelity=fidelity)
    cycles = outcome.trace.count("unit_cycles", subject="matrix")
    print(f"{fidelity:5}  {cycles} cycles   1 × 255 = {outcome.values[0, 0]:.0f}")

# %% role="claims"
assert pairs.run(multiply, np.eye(32), np.full((32, 32), 255), fidelity="LoFi").values[0, 0] == 248

# %% [markdown]
# One pass saw only the top five bits of 11111111, and 11111000 is 248. HiFi4 multiplies every bit
# of a bfloat16, so we use it until lesson 32 compares the four. Even so, it cannot stop the *sums*
# from being rounded. Raise `largest` below until errors appear; then see how large it must be
# before LoFi does worse than HiFi4.


# %%
def errors(largest, fidelity):
    x, y = np.random.default_rng(0).integers(0, largest + 1, (2, 32, 32))
    card = pairs.run(multiply, x, y, fidelity=fidelity).values
    wrong = np.sum(card != x @ y)
    return km.views.matrices({"card": card, "error": card - x @ y}, title=f"{wrong} numbers differ")


km.views.explore(errors, largest=[2, 3, 5, 9, 30, 60, 250], fidelity=["HiFi4", "HiFi2", "LoFi"])

# %% [markdown]
# ## A mistake on purpose
#
# The easiest mistake, when you turn a sum into a product, is to leave the start-up line as it was.


# %% raises="KernelFault" says="SrcOrder.Reverse"
def forgetful(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.matmul_init(LEFT, RIGHT)


pairs.run(forgetful, a, b)

# %% [markdown]
# The message quotes two lines: the one where the trouble showed, and the start-up line, which is
# the one to change. A card would say nothing, and would read each tile with the settings meant for
# the other.
#
# ## Exercises
#
# In each kernel, `command.a0` says how many times to run the inner loop, as above. We call each
# time a *turn*. A turn takes its inputs, makes one round of the registers, and pushes its results.
#
# ### Exercise 1 · Complete: two tiles from one buffer
#
# This time the reader puts *both* tiles of a pair into `LEFT`: first the left one, then the right
# one. `RIGHT` is not used. Fill in the half of the turn that multiplies them.


# %% answer="matmul-one-tile"
def one_buffer(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, LEFT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, LEFT)
    for command in core.commands():
        for _ in range(command.a0):
            # BEGIN SOLUTION
            core.cb_wait_front(LEFT, 2)
            core.tile_regs_acquire()
            core.matmul_tiles(LEFT, LEFT, 0, 1, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 2)
            # END SOLUTION

            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


# %% points=2
check("matmul-one-tile", one_buffer)

# %% [markdown] role="hints"
# 1. How many pages must be at the front of `LEFT` before the unit can start? Does waiting twice
#    for one page get you two?
# 2. The third and fourth arguments of `matmul_tiles` count tiles from the front of a buffer, and
#    the same buffer may be named twice.
# 3. Wait for 2 pages, multiply tile 0 by tile 1 between acquire and commit, and pop both.

# %% [markdown]
# ### Exercise 2 · Repair: a start-up gone wrong
#
# Let a tile hold 1 at row *r*, column *c* if there is a flight from city *r* to city *c*. Then the
# tile times itself counts the ways to get from *r* to *c* in two flights. This kernel should square
# each tile that arrives in `LEFT`, but it was adapted in a hurry from one that adds. Run the check,
# read the message, repair one thing, and repeat.


# %% answer="matmul-repair-startup"
def two_flights(core: km.Compute) -> None:
    # BEGIN SOLUTION
    core.compute_kernel_hw_startup(LEFT, LEFT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, LEFT)
    for command in core.commands():
        # STARTER
        # for command in core.commands():
        #     core.compute_kernel_hw_startup(LEFT, LEFT, OUT)
        #     core.add_init(LEFT, LEFT)
        # END SOLUTION
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.tile_regs_acquire()
            core.matmul_tiles(LEFT, LEFT, 0, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)

            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


# %% points=2
check("matmul-repair-startup", two_flights)

# %% [markdown] role="hints"
# 1. There are three faults, all in the two lines that set things up.
# 2. One of them shows only when a second command arrives. How often does each of those lines run?

# %% [markdown]
# ### Exercise 3 · Write: both orders
#
# For each pair, with A in `LEFT` and B in `RIGHT`, send *two* tiles to `OUT`: first A × B, then
# B × A. `OUT` has room for four pages. Write the whole kernel, without `maps.one_pair`.


# %% answer="matmul-both-orders"
def both_orders(core: km.Compute) -> None:
    # BEGIN SOLUTION
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.tile_regs_acquire()
            core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
            core.matmul_tiles(RIGHT, LEFT, 0, 0, 1)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)
            core.cb_reserve_back(OUT, 2)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.pack_tile(1, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 2)
    # END SOLUTION


# %% points=3
check("matmul-both-orders", both_orders)

# %% [markdown] role="hints"
# 1. Which argument of `matmul_tiles` decides which tile is on the left? The names `LEFT` and
#    `RIGHT` are only numbers.
# 2. A product is added to its register, so two products need two registers. Both buffers hold
#    bfloat16, so one start-up and one init are enough for both orders.
# 3. Multiply into registers 0 and 1 before you pop. Then reserve 2 pages, pack twice, and push 2.

# %% [markdown]
# ### Exercise 4 · Predict: when is it sure to be exact?
#
# Another card has tiles of `side` × `side`, and a format with `bits` significant bits. It
# multiplies every bit, so a tile product is sure to be exact if none of its sums is greater than
# `2**bits`. The inputs are whole numbers from 0 to *m*. Give the largest *m* that is safe. For our
# card, `largest_exact(32, 8)` is 2.


# %% answer="matmul-largest-exact"
def largest_exact(side: int, bits: int) -> int:
    # BEGIN SOLUTION
    m = 0
    while side * (m + 1) ** 2 <= 2**bits:
        m += 1
    return m
    # END SOLUTION


# %% points=1
check("matmul-largest-exact", largest_exact)

# %% [markdown] role="hints"
# 1. Which two tiles give the largest possible result, and what is that result?
# 2. That result may equal the limit. Count *m* up for as long as that holds.

# %% [markdown]
# ## Common mistakes
#
# - **Swapping left and right.** There is no error, only another tile. Test with inputs that are
#   not symmetric.
# - **`mul_tiles` for `matmul_tiles`.** The names are similar. With its own init, each runs without
#   an error.
# - **Leaving out `SrcOrder.Reverse`**, or keeping the init of another operation.
# - **Comparing with `==` once sums pass 256.** The kernel is right and the test is wrong. Use
#   small whole numbers, or a tolerance as in [lesson 13](13_rounding_and_tolerances.ipynb).
#
# ## On a real card
#
# A card runs C++. This is `multiply` with its round written out, and
# [lesson 41](41_kernels_in_cpp.ipynb) lets you run
# such files here. The tile calls are Tenstorrent's, and keep their names and their order; the
# keyword `order=` becomes a template argument, and the loop over commands becomes a function that
# is called for each one.
#
# ```cpp
# {{include ../../given/cpp/product/compute.cpp}}
# ```
#
# Our bits, rounding included, match those of Tenstorrent's own simulator of the unit. We have not
# compared them with a card's.

# %% [markdown] role="terms"
# ## New words
#
# - **matrix product**: each number of the result is a row of the left matrix times a column of the right one, summed. Also called a matmul.
# - **multiply-add**: one multiplication, added to a running sum. A tile product has 32,768.
# - **matrix unit**: the part of a core that adds, subtracts and multiplies whole tiles.
# - **math fidelity**: how many passes, one (LoFi) to four (HiFi4), the matrix unit makes over the bits of its inputs.
#
# Next, [lesson 22](22_a_whole_map.ipynb) puts many cores to work on a whole tensor.
