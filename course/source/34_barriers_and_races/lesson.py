# %% [markdown]
# # 34. Barriers and races
#
# *Part 5. Other machines · lesson 34 of 42 · relies on [lesson 33](33_work_groups.ipynb)*
#
# Someone once brought a tiled product to a SYCL forum, because it gave the wrong answer. Several
# replies later it gave the right one. It still had four bugs.
# **How can a wrong kernel give the right answer, and what test would have caught it?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import forum
from komorebi_lite import workgroups as wg

TS = 4

# %% [markdown]
# ## Right by luck
#
# Begin with something smaller than a product. Four items take a row of numbers, four at a time.
# Each puts one number in local memory, and adds its left-hand neighbour's to its own total. Item 0
# has no such neighbour, and takes its own. We can switch each of the two barriers off.


# %%
def neighbours(item, row, out, slots, after_load=True, after_use=True):
    me, total = item.get_local_id(0), 0.0
    for start in range(0, len(row), 4):
        slots[me] = row[start + me]
        if after_load:
            item.barrier()
        total += slots[max(me - 1, 0)]
        if after_use:
            item.barrier()
    out[me] = total


def add_neighbours(**switches):
    arrays = {"row": np.arange(12.0), "out": np.zeros(4), "slots": wg.local_accessor(4)}
    launch = wg.parallel_for(wg.nd_range(4, 4), neighbours, **arrays, **switches)
    return arrays["out"], launch


print("both barriers:    ", add_neighbours()[0])
print("none after a load:", add_neighbours(after_load=False, stop_at_fault=False)[0])

# %% role="claims"
assert (add_neighbours()[0] == add_neighbours(after_load=False, stop_at_fault=False)[0]).all()

# %% [markdown]
# The same answer, with a barrier missing! `stop_at_fault=False` told the emulator to continue after
# any fault, as a GPU does. It happens to run item 0 first, then item 1, and so on, so each item's
# neighbour had always just finished writing. A GPU promises no such order. Run item 1 before item
# 0, and it reads a slot that has not been filled.
#
# So a test of the numbers tells you about one order only. The rule that covers them all is short.
# Call the part of a run between two barriers a **phase**. *Within one phase, if an item writes a
# place, no other item may read or write it.* Anything else is a race. Switch the barriers on and
# off below, and look for a slot that appears in two rows with no black line between.


# %%
def barriers(after_load=False, after_use=True):
    totals, launch = add_neighbours(after_load=after_load, after_use=after_use, stop_at_fault=False)
    return km.views.phases(launch, "slots", title=f"Totals: {totals}")


km.views.explore(barriers, after_load=[True, False], after_use=[True, False])

# %% [markdown]
# The two barriers do different jobs, and you have met both. The first says *the data is there*,
# like `cb_push_back` and `cb_wait_front`. The second says *we have finished with it*, like
# `cb_pop_front` and `cb_reserve_back`. The second is the one that people forget, since nothing goes
# wrong until the next turn of the loop. By default, the emulator applies the rule and ignores
# the numbers:

# %% raises="KernelFault" says="does not separate them"
add_neighbours(after_use=False)

# %% [markdown]
# It names two items, one place and two lines. To repair a race, put a barrier on the path from one
# of those lines to the other. Here the barrier after the load is in place, so the write must belong
# to the *next* turn of the loop: item 0 has gone ahead and refilled its slot before item 1 has read
# it. The missing barrier goes at the bottom.
#
# ## Every item must reach the barrier
#
# A barrier waits for the whole group. That matters at the ragged edge of a matrix, where the global
# size has been rounded up and some items have no result to compute. It seems natural to let those
# items return at once.


# %% raises="KernelFault" says="do not all reach the same barrier"
def leave_early(item, row, slots):
    me = item.get_local_id(0)
    if me >= len(row):
        return
    slots[me] = row[me]
    item.barrier()


wg.parallel_for(wg.nd_range(16, 16), leave_early, row=np.ones(12), slots=wg.local_accessor(16))

# %% [markdown]
# This is a **divergent barrier**: twelve items wait for four that will never come. Let every item
# reach every barrier, and put the `if` around the *reads and writes* instead. In a tiled product
# the extra items still have work, since they load numbers that other items need. Where a tile goes
# past the matrix's edge, they load a zero. That is lesson 26's padding, made by the kernel.
#
# ## Ten bugs, four tests
#
# Now for the forum's kernel. `forum.multiply` is a tiled product on flat arrays, with a switch for
# each bug in that discussion and for each missing barrier. As in lesson 25, a matrix's *stride* is
# the distance from one row to the next. We try every bug alone on four tests, from the simplest to
# the most careful, and only compare numbers. A dot means that the test missed the bug. A stray or
# unwritten read gives NaN here, so these tests find more than they would on a GPU.

# %%
rng = np.random.default_rng(34)
tests = {
    "one tile": rng.integers(1, 9, (2, 4, 4)),
    "all ones": np.ones((2, 8, 8)),
    "square": rng.integers(1, 9, (2, 8, 8)),
    "awkward": (rng.integers(1, 9, (8, 12)) / 2, rng.integers(1, 9, (12, 4)) / 2),
}


def caught(bug, a, b):
    return not np.array_equal(forum.multiply(a, b, bug, stop_at_fault=False)[0], a @ b)


print(" " * 33, *(f"{name:>9}" for name in tests))
for bug, words in forum.BUGS.items():
    print(f"{words:33}", *(f"{'caught' if caught(bug, *t) else '·':>9}" for t in tests.values()))

# %% role="claims"
assert len(forum.BUGS) == 10 and all(caught(bug, *tests["awkward"]) for bug in forum.BUGS)
assert [bug for bug in forum.BUGS if not caught(bug, *tests["square"])] == [
    "int_total",
    "a_stride",
    "b_stride",
    "c_stride",
    "tile_count",
]

# %% [markdown]
# Each simple test misses something. With one tile, the loop has only one turn. With all ones, a
# number from the wrong place is as good as the right one. With square matrices M, K and N are the
# same, so you may use any for any other: the three wrong strides and the wrong count of tiles are
# the four bugs that were still there when the discussion ended.
#
# The integer total is a C++ trap. `auto total = 0;` makes an `int`, because 0 is one, and each `+=`
# then drops the fraction. Whole-number inputs hide it perfectly. NumPy has the same trap, since
# `np.array([0])` is an array of integers.
#
# The awkward test has three different sizes, several tiles, and varied values with fractions. It
# catches all ten, and costs nothing more to write.
#
# ## The bug that was not one
#
# The discussion ended with a puzzle. Its author had stored the result *inside* the loop over tiles,
# and found that moving the store below the loop changed nothing. Was it something to do with items
# running at the same time?

# %%
a, b = tests["awkward"]
for place, switch in (("after the loop", "none"), ("inside it", "store_inside")):
    product, launch = forum.multiply(a, b, switch)
    print(f"{place:15} right: {np.array_equal(product, a @ b)}   writes: {launch.global_writes}")

# %% role="claims"
assert np.array_equal(product, a @ b) and launch.global_writes == 3 * product.size

# %% [markdown]
# No, and there is no race either, because each place in the result has a single owner. The total
# is a *running* total. Each store overwrites the one before, and the last leaves the full sum. The
# earlier ones are only waste: K / TS writes for each result, three here, where one would do.
#
# ## Exercises
#
# ### Exercise 1 · Repair: a sum by halves
#
# Each group should add up its share of `row`. The first half of the items each add a number from
# the second half, then a quarter do the same, and so on until slot 0 holds the sum. The arithmetic
# is right and the barriers are not. The local size is a power of two.


# %% answer="races-halves"
def sum_by_halves(item, row, out, slots):
    me, half = item.get_local_id(0), item.get_local_range(0) // 2
    slots[me] = row[item.get_global_id(0)]
    # BEGIN SOLUTION
    while half > 0:
        item.barrier()
        if me < half:
            slots[me] += slots[me + half]
        half //= 2
    # STARTER
    # while half > 0:
    #     if me < half:
    #         slots[me] += slots[me + half]
    #         item.barrier()
    #     half //= 2
    # END SOLUTION
    if me == 0:
        out[item.get_group(0)] = slots[0]


# %% points=1
check("races-halves", sum_by_halves)

# %% [markdown] role="hints"
# 1. Who wrote `slots[me + half]`, in the first turn and in the later ones? What lies between?
# 2. Every item must reach every barrier, even when it has nothing to add.

# %% [markdown]
# ### Exercise 2 · Repair: the first draft
#
# This is the kernel nearly as it was early in the discussion. The arrays are flat, `sizes` is (M,
# K, N), and here all three are equal. In this exercise and the next two, groups and tiles are TS ×
# TS, with the `TS = 4` of the first cell. Find four bugs, and make it store each result only once.
# The check names one fault at a time.


# %% answer="races-first-draft"
def first_draft(item, a, b, out, a_tile, b_tile, sizes):
    side = sizes[0]
    r, c = item.get_local_id(0), item.get_local_id(1)
    # BEGIN SOLUTION
    i, j = TS * item.get_group(0) + r, TS * item.get_group(1) + c
    total = np.array([0.0])
    for t in range(side // TS):
        a_tile[r, c] = a[i * side + t * TS + c]
        b_tile[r, c] = b[(t * TS + r) * side + j]
        item.barrier()
        for s in range(TS):
            total[0] += a_tile[r, s] * b_tile[s, c]
        item.barrier()
    out[i * side + j] = total[0]
    # STARTER
    # i, j = TS * item.get_global_id(0) + r, TS * item.get_global_id(1) + c
    # for t in range(side // TS):
    #     total = np.array([0])
    #     a_tile[r, c] = a[i * side + t * TS + r]
    #     b_tile[r, c] = b[(t * TS + c) * side + j]
    #     item.barrier()
    #     for s in range(TS):
    #         total[0] += a_tile[r, s] * b_tile[s, c]
    #     item.barrier()
    #     out[i * side + j] = total[0]
    # END SOLUTION


# %% points=2
check("races-first-draft", first_draft)

# %% [markdown] role="hints"
# 1. They are the first four rows of the table above.
# 2. Slot (r, c) of a tile should hold the number r rows down and c columns across from the tile's corner.
# 3. Where should the total be set to zero, and to what kind of zero?

# %% [markdown]
# ### Exercise 3 · Repair: the final version
#
# This one passes every square test. Make it right when M, K and N are different multiples of TS.


# %% answer="races-oblong"
def final_version(item, a, b, out, a_tile, b_tile, sizes):
    m, k, n = sizes
    i, j = item.get_global_id(0), item.get_global_id(1)
    r, c = item.get_local_id(0), item.get_local_id(1)
    total = 0.0
    # BEGIN SOLUTION
    for start in range(0, k, TS):
        a_tile[r, c] = a[i * k + start + c]
        b_tile[r, c] = b[(start + r) * n + j]
        item.barrier()
        total += sum(a_tile[r, s] * b_tile[s, c] for s in range(TS))
        item.barrier()
    out[i * n + j] = total
    # STARTER
    # for start in range(0, n, TS):
    #     a_tile[r, c] = a[i * m + start + c]
    #     b_tile[r, c] = b[(start + r) * k + j]
    #     item.barrier()
    #     total += sum(a_tile[r, s] * b_tile[s, c] for s in range(TS))
    #     item.barrier()
    # out[i * m + j] = total
    # END SOLUTION


# %% points=2
check("races-oblong", final_version)

# %% [markdown] role="hints"
# 1. Four letters are wrong. Write down the shape of each of the three matrices.
# 2. A stride is the length of a row, which is the number of *columns*. And which size do the tiles walk along?

# %% [markdown]
# ### Exercise 4 · Write: any shape at all
#
# Even the repaired kernel needs multiples of TS. Write one for any M, K and N. The launch rounds the
# global size up to whole groups, so some items lie outside the result. Each item may still read at
# most one number of A and one of B for each tile, and each result is stored once.


# %% answer="races-any-shape"
def any_shape(item, a, b, out, a_tile, b_tile, sizes):
    m, k, n = sizes
    i, j = item.get_global_id(0), item.get_global_id(1)
    r, c = item.get_local_id(0), item.get_local_id(1)
    # BEGIN SOLUTION
    total = 0.0
    for start in range(0, k, TS):
        a_tile[r, c] = a[i * k + start + c] if i < m and start + c < k else 0
        b_tile[r, c] = b[(start + r) * n + j] if j < n and start + r < k else 0
        item.barrier()
        for s in range(TS):
            total += a_tile[r, s] * b_tile[s, c]
        item.barrier()
    if i < m and j < n:
        out[i * n + j] = total
    # END SOLUTION


# %% points=3
check("races-any-shape", any_shape)

# %% [markdown] role="hints"
# 1. There are three accesses to global memory. For each, which row and column does it mean, and do they exist?
# 2. An item outside the result may still have a real number of A or B to load. Do not return early.
# 3. Load the number if its row and column both exist, and 0 if not. Keep the last, partial tile along K.

# %% [markdown]
# ## Common mistakes
#
# - **One barrier in a loop that needs two.** Ask what the next turn overwrites.
# - **A barrier under an `if`**, or after a `return`, that only some items take.
# - **Checking only the flat index.** A column past the end of a row is still inside the array. It
#   is the start of the next row.
# - **Using a barrier to order two groups.** It cannot. Finish the launch, and start another.
#
# ## On a real GPU
#
# None of these messages appear. SYCL and OpenCL call a race, a divergent barrier or a stray index
# *undefined*: anything may happen, and the right answer is one of the possibilities. A GPU runs its
# items in sets, often of 32, that do each instruction together. So a race may have no effect in a
# small group, and give wrong numbers in a large one.
#
# Tools exist that apply the rule as we do. For OpenCL there is `oclgrind --data-races`. We ran the
# forum's kernel under it, in OpenCL C with `barrier(CLK_LOCAL_MEM_FENCE)`, and it agrees with this
# emulator about both missing barriers, the divergent one and the stray accesses.

# %% [markdown] role="terms"
# ## New words
#
# - **phase**: the part of a work-group's run between two barriers, within which its items have no order.
# - **divergent barrier**: a barrier that only some items of a work-group reach.
#
# Next, [lesson 35](35_tensor_cores.ipynb) turns to a GPU's own matrix unit, and to a kernel that
# looks wrong and is right.
