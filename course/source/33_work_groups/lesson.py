# %% [markdown]
# # 33. Work-groups and local memory
#
# *Part 5. Other machines · lesson 33 of 42 · relies on [lesson 25](25_a_whole_matmul.ipynb) and [lesson 28](28_blocks_in_l1.ipynb)*
#
# On our card you write a few long-lived kernels, and they pass whole tiles to each other. A GPU
# asks for the opposite: a tiny program that computes *one number*, run thousands of times at once.
# Yet a GPU's memory is just as far away as ours, and reuse matters just as much. **How can programs
# that compute one number each share what they read?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from komorebi_lite import workgroups as wg

# %% [markdown]
# ## One program for each number
#
# We will use the names of SYCL, a C++ standard for programming GPUs from many makers, and run them
# on a small emulator of their own. Each run of the kernel is a **work-item**. All the items have
# the same code and the same arguments, and differ only in their id. Here the id says which number
# of the product is theirs.


# %%
def naive(item, a, b, out):
    i, j = item.get_id(0), item.get_id(1)
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] = total


a, b = np.random.default_rng(33).integers(0, 10, (2, 8, 8)).astype(np.float32)
out = np.zeros((8, 8), np.float32)

plain = wg.parallel_for(wg.range((8, 8)), naive, a=a, b=b, out=out)
print("right:", np.array_equal(out, a @ b))
plain

# %% role="claims"
assert plain.global_reads == 1024 and (plain.reads["a"] == 8).all()

# %% [markdown]
# The loops over `i` and `j` have gone. `parallel_for` starts an item for each point of the 8 × 8
# `range`, in no promised order. Variables such as `total` are private to an item. The arrays lie in
# **global memory**, the GPU's DRAM, and a kernel reads them a number at a time, so it cannot use
# slices or `@`.
#
# Look at the count, though. The two inputs hold 128 numbers, and we made 1,024 reads. Here are the
# reads of one item:

# %%
km.views.footprint(plain, 2, 5)

# %% [markdown]
# Its neighbour, item (2, 6), fetches the very same row of `a`, and so do six others. Nobody shares,
# because a `range` launch has no fast memory that several items can reach.
#
# ## Groups
#
# An `nd_range` launch cuts the items into equal **work-groups**. It takes two sizes: the *global
# size*, which counts all the items, and the *local size*, which counts those of one group. A group
# runs on one of the GPU's cores. In place of `get_id`, an item can now ask three questions about
# each dimension:


# %%
def who_am_i(item, whole, group, local):
    i, j = item.get_global_id(0), item.get_global_id(1)
    whole[i, j] = j
    group[i, j] = item.get_group(1)
    local[i, j] = item.get_local_id(1)


whole, group, local = np.zeros((3, 4, 8))
wg.parallel_for(wg.nd_range((4, 8), (4, 4)), who_am_i, whole=whole, group=group, local=local)

km.views.matrices({"get_global_id(1)": whole, "get_group(1)": group, "get_local_id(1)": local})

# %% [markdown]
# In every dimension, **global id = group × local size + local id**. The global id says which result
# is yours. The local id says where you are in your group.
#
# A group has two things that single items do not have. One is **local memory**: a few tens of
# kilobytes beside the core, quick to reach, and seen by that group alone. It does the same job as
# our L1. The other is the **group barrier**. An item that calls `item.barrier()` waits until every
# item of its group has come to that line, and after it each can see what the others wrote. Despite
# the name it is not lesson 17's barrier, which waited for a kernel's own transfers. This one waits
# for *others*.
#
# ## Each item fetches one number
#
# Take a thin product first: 8 × 4 times 4 × 8, in groups of 4 × 4. One group's sixteen results need
# a 4 × 4 square of `a` and a 4 × 4 square of `b`. GPU programmers call such a square a tile,
# whatever its size, and call its side TS.
#
# Sixteen numbers in each tile, and sixteen items: so let each item fetch *one* number of each, put
# it in local memory, and wait for the rest to do the same.


# %%
def one_tile(item, a, b, out, a_tile, b_tile):
    i, j = item.get_global_id(0), item.get_global_id(1)
    r, c = item.get_local_id(0), item.get_local_id(1)

    a_tile[r, c] = a[i, c]  # my row of a; my place in the group picks the column
    b_tile[r, c] = b[r, j]  # my column of b; my place in the group picks the row
    item.barrier()

    total = 0.0
    for s in range(4):
        total += a_tile[r, s] * b_tile[s, c]
    out[i, j] = total


thin = {"a": a[:, :4], "b": b[:4], "out": out}
tile = wg.local_accessor((4, 4))  # each group gets its own array for each name

shared = wg.parallel_for(wg.nd_range((8, 8), (4, 4)), one_tile, **thin, a_tile=tile, b_tile=tile)
print("right:", np.array_equal(out, a[:, :4] @ b[:4]))
print("naive: ", wg.parallel_for(wg.range((8, 8)), naive, **thin))
print("shared:", shared)

# %% role="claims"
assert (shared.global_reads, shared.local_reads) == (128, 512)

# %% [markdown]
# The 512 reads are still made, but now from local memory. Global memory sees 128, a quarter as
# many. Choose different items, and watch its two roles: it *fetches* one number of each input, and
# it *uses* a whole row and a whole column of the tiles, mostly fetched by others.


# %%
def one_item(row=2, column=5):
    return km.views.footprint(shared, row, column)


km.views.explore(one_item, row=range(8), column=range(8))

# %% [markdown]
# Each number fetched serves TS items, so the global reads fall by a factor of TS. That is the reuse
# of lesson 28, with the reader's job divided among all the items. Why not make the group enormous,
# then? Because it must fit on one core. A common limit is 1,024 items, which is 32 × 32.
#
# When K is longer than TS, the group does what our compute kernel did in lesson 24. It walks along
# K a tile at a time, and each item keeps its running total. There is one new danger: the same local
# arrays are used again, so a quick item could load the next tile while a slow one is still reading
# this one. Each step therefore needs a *second* barrier, after the sums. You will write that loop in
# exercise 3.
#
# ## A mistake on purpose
#
# Our result has 2 × 2 groups of 4 × 4 items. It is very natural to say just that.

# %% raises="ProgramError" says="counts items, not groups"
wg.nd_range((2, 2), (4, 4))

# %% [markdown]
# The first size must be (8, 8). CUDA does count groups in its launches, so this mistake is common.
# We were lucky that 2 is no multiple of 4. For a 16 × 16 result the same slip gives
# `nd_range((4, 4), (4, 4))`, which is legal. It starts one group, and leaves the rest untouched.
#
# ## Exercises
#
# ### Exercise 1 · Predict: whose number is it?
#
# Given an item's global id and the local size, both tuples of one to three numbers, return two
# tuples: its group and its local id. `locate((2, 5), (4, 4))` is `((0, 1), (2, 1))`.


# %% answer="groups-locate"
def locate(global_id: tuple, local_size: tuple) -> tuple:
    # BEGIN SOLUTION
    pairs = list(zip(global_id, local_size, strict=True))
    return tuple(g // n for g, n in pairs), tuple(g % n for g, n in pairs)
    # END SOLUTION


# %% points=1
check("groups-locate", locate)

# %% [markdown] role="hints"
# 1. Solve *global id = group × local size + local id* for the group and the local id, one dimension
#    at a time.
# 2. Groups need not be square. Each dimension has its own quotient and its own remainder.

# %% [markdown]
# ### Exercise 2 · Write: flat arrays
#
# Real kernels usually get only addresses, with no shapes. Here `a`, `b` and `out` have *one*
# dimension: each matrix lies row after row, so you work out the index yourself. `sizes` is (M, K,
# N), with A of M × K and B of K × N. Write the naive product for a `range((M, N))` launch, whose
# items have only `get_id`. Here and in exercise 3, `out` holds meaningless values at the start, as
# new memory does.


# %% answer="groups-flat"
def flat_product(item, a, b, out, sizes):
    m, k, n = sizes
    # BEGIN SOLUTION
    i, j = item.get_id(0), item.get_id(1)
    total = 0.0
    for s in range(k):
        total += a[i * k + s] * b[s * n + j]
    out[i * n + j] = total
    # END SOLUTION


# %% points=1
check("groups-flat", flat_product)

# %% [markdown] role="hints"
# 1. To reach row `i` of a matrix you skip `i` whole rows. How long is a row of A? Of B? Of the result?
# 2. Row `i`, column `s` of A is `a[i * k + s]`. The other two have rows of N numbers.

# %% [markdown]
# ### Exercise 3 · Write: the tiled product
#
# Back to two-dimensional arrays. Write the product for any K that is a multiple of TS, in groups of
# TS × TS, with two local arrays of that size. The check tries several values of TS, and
# `item.get_local_range(0)` tells you which: it is the local size in dimension 0. It allows 2 × M ×
# N × K / TS global reads, and one write for each result.


# %% answer="groups-tiled"
def tiled_product(item, a, b, out, a_tile, b_tile):
    ts, k = item.get_local_range(0), a.shape[1]
    # BEGIN SOLUTION
    i, j = item.get_global_id(0), item.get_global_id(1)
    r, c = item.get_local_id(0), item.get_local_id(1)
    total = 0.0
    for start in range(0, k, ts):
        a_tile[r, c] = a[i, start + c]
        b_tile[r, c] = b[start + r, j]
        item.barrier()
        for s in range(ts):
            total += a_tile[r, s] * b_tile[s, c]
        item.barrier()  # before the tiles are loaded again
    out[i, j] = total
    # END SOLUTION


# %% points=3
check("groups-tiled", tiled_product)

# %% [markdown] role="hints"
# 1. Which lines of `one_tile` happen once, and which once for each tile along K?
# 2. If a tile begins at `start`, it covers columns `start` to `start + ts - 1` of `a`, and those rows of `b`.
# 3. In the loop: load, barrier, sum, barrier. The total starts before the loop and is stored after it.

# %% [markdown]
# ### Exercise 4 · Predict: groups that are not square
#
# A group of `rows` × `columns` items computes that many results. It fetches each number that it
# needs from A and B exactly once. How many global reads does the whole M × K × N product take?
# Assume that the groups fit exactly. The check includes products that are far too large to run.
# When it passes, try it on 64 items arranged as 8 × 8 and as 1 × 64. Which shape of block did best
# in lesson 28?


# %% answer="groups-reads"
def global_reads(m: int, k: int, n: int, rows: int, columns: int) -> int:
    # BEGIN SOLUTION
    groups = (m // rows) * (n // columns)
    return groups * (rows * k + k * columns)
    # END SOLUTION


# %% points=1
check("groups-reads", global_reads)

# %% [markdown] role="hints"
# 1. How many rows of A does one group need, and how many columns of B? How long is each?
# 2. Multiply one group's reads by the number of groups. With 1 × 1 groups you should get 2 × M × N × K.

# %% [markdown]
# ## Common mistakes
#
# - **Giving the number of groups as the global size.** It counts items.
# - **A global id as an index into a tile.** Global ids index global memory, and local ids local
#   memory. In the first group the two are equal, so test with more than one.
# - **Expecting zeros in local memory.** It holds whatever was left there.
# - **Expecting groups to see each other.** They share no local memory and no barrier.
#
# ## On a real GPU
#
# The calls in this lesson follow SYCL. None is Tenstorrent's or Komorebi's. The three common GPU
# languages have the same ideas under different names.
#
# | Here | SYCL | OpenCL C | CUDA |
# |---|---|---|---|
# | item, group | work-item, work-group | work-item, work-group | thread, block |
# | `item.get_global_id(d)` | the same | `get_global_id(d)` | `blockIdx.x * blockDim.x + threadIdx.x` |
# | `item.get_local_id(d)` | the same | `get_local_id(d)` | `threadIdx.x` |
# | `item.get_group(d)` | the same | `get_group_id(d)` | `blockIdx.x` |
# | `wg.local_accessor((4, 4))` | `local_accessor<float, 2>` | `__local float t[4][4]` | `__shared__ float t[4][4]` |
# | `item.barrier()` | `group_barrier(item.get_group())` | `barrier(CLK_LOCAL_MEM_FENCE)` | `__syncthreads()` |
#
# A quarter of the reads does not mean a quarter of the time. A GPU has caches, which catch some of
# the naive kernel's repeats, and barriers cost something too. So this emulator counts accesses, and
# makes no claim about time. We have compared its products with those of PoCL, an OpenCL that runs
# on CPUs, but not with a GPU's.

# %% [markdown] role="terms"
# ## New words
#
# - **work-item**: one run of a GPU kernel, told apart from the others by its id. CUDA says thread.
# - **work-group**: work-items that run on one core, and share local memory and barriers. CUDA says block.
# - **global memory**: the large, distant memory that every work-item can reach.
# - **local memory**: a small, quick memory that belongs to one work-group. CUDA says shared memory.
# - **group barrier**: a line that no item of a work-group passes until all have reached it.
#
# Next, [lesson 34](34_barriers_and_races.ipynb) takes a barrier away, and finds that the answer can
# still be right.
