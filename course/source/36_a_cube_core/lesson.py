# %% [markdown]
# # 36. A cube core
#
# *Part 5. Other machines · lesson 36 of 42 · relies on [lesson 23](23_keeping_the_pipeline_full.ipynb) and [lesson 28](28_blocks_in_l1.ipynb)*
#
# In Part 4 you wrote every loop of a product yourself. On Huawei's Ascend chips a library has them
# written already, and a whole product takes five lines. Yet the same five lines can keep the matrix
# unit busy a quarter of the time, or nearly all of it. **If the loops are given, what is left for
# you to get right?**

# %% role="setup"
from dataclasses import replace

import numpy as np

import komorebi_lite as km
from course import check
from komorebi_lite import cube

# %% [markdown]
# ## Five lines
#
# One of Ascend's AI cores has three processors. The **cube** is its matrix unit, named for the
# 16 × 16 × 16 multiply-adds that it does in each cycle. Beside it sit two **vector cores**, which do
# element-wise work. Your kernel runs on the vector cores, and sends the cube requests through a
# Matmul object. For now we use only vector core 0.


# %%
def multiply(core, a, b, c, tiling):
    matmul = core.matmul(tiling)
    matmul.set_tensor_a(a)
    matmul.set_tensor_b(b)
    matmul.iterate_all(c)
    matmul.end()


# %% [markdown]
# All your choices are in `tiling`. A **tiling** is a few numbers that tell the library
# how to divide the work. The `single_core` sizes give one vector core's share of the product, here
# all of it. The `base` sizes give the **base block**, the piece that the cube takes in one
# instruction: `base_m` × `base_k` of A, times `base_k` × `base_n` of B.

# %%
rng = np.random.default_rng(36)
a = rng.integers(-4, 5, (128, 256)).astype(np.float16)
b = rng.integers(-4, 5, (256, 192)).astype(np.float16)
c = np.zeros((128, 192), np.float32)

plain = cube.Tiling(
    single_core_m=128, single_core_k=256, single_core_n=192, base_m=64, base_k=64, base_n=64
)


def run_with(**changes):
    tiling = replace(plain, **changes)  # a copy, with those fields changed
    return cube.launch(multiply, vector_cores=[0], a=a, b=b, c=c, tiling=tiling)


first = run_with()
print("right:", np.array_equal(c, a.astype(np.float32) @ b.astype(np.float32)))
km.views.cube_routes(first)

# %% [markdown]
# Follow the arrows. **GM**, global memory, is the DRAM. Blocks come from there into L1, as on our
# card. Then they take a further step into **L0**, three small memories that touch the cube: L0A and
# L0B for the two operands, in float16, and L0C for the sums, in float32. An output block stays in
# L0C until all of K has been added to it. Lesson 38 explains the bottom row.
#
# Each arrow is the job of a **pipe**, a unit that does its own jobs in order while the others do
# theirs. The names are new, but you know the jobs. (MTE stands for memory transfer engine.)
#
# | Pipe | Its job | On our card |
# |---|---|---|
# | MTE2 | GM to L1 | the reader |
# | MTE1 | L1 to L0A and L0B | the unpacker |
# | Cube | L0A × L0B, added to L0C | the matrix unit |
# | FixPipe | L0C to GM | the packer and the writer |
#
# ## What stays in L1
#
# A and B hold 163,840 bytes between them, but MTE2 carried 393,216. Count the blocks. The result is
# 2 blocks down and 3 across, and each of those six needs 4 blocks of A and 4 of B. That makes 48
# transfers, so nothing was ever reused. It could not be. L1 keeps blocks in *slots*, one in each,
# and unless you ask for more an operand gets a single slot.
#
# The **steps** ask for more. They count blocks along an axis, and are 1 unless you set them. A gets
# `step_m` × `step_ka` slots, down and along K. B gets `step_kb` × `step_n`, along K and across. A
# block is fetched only if it is not in a slot already, and then it replaces the one that has gone
# unused the longest. Before you run this, guess which of the first two changes will help.

# %%
trials = {
    "a row of A's blocks": {"step_ka": 4},
    "a column of B's blocks": {"step_kb": 4},
    "that, and all of A": {"step_kb": 4, "step_ka": 4, "step_m": 2},
}
for name, changes in trials.items():
    run = run_with(**changes)
    print(f"{name:23} A: {run.transfers('a'):2} transfers   B: {run.transfers('b'):2}")

# %% role="claims"
assert (a.nbytes + b.nbytes, first.input_bytes, first.transfers()) == (163_840, 393_216, 48)
counts = [run_with(**changes) for changes in trials.values()]
assert [(r.transfers("a"), r.transfers("b")) for r in counts] == [(24, 24), (24, 12), (8, 12)]

# %% [markdown]
# Four slots halved B's transfers, and did nothing at all for A. The reason is the order of the
# work. The library goes *down* a column of output blocks before it moves across. Those blocks all
# use the same column of B, so B's blocks are wanted again at once. A's first row is wanted again
# only at the top of the next column, after every other row has passed through. So A is reused only
# if *all* of it fits. With one slot too few, each block is replaced before it is needed again.
#
# `iterate_order=1` goes along the rows instead, and the two operands swap roles.
#
# ## Keeping the cube busy
#
# The last trial fetches every block just once. Is it much faster?

# %%
frugal = run_with(step_kb=4, step_ka=4, step_m=2)
print(f"48 transfers: {first.cycles:,} cycles    20 transfers: {frugal.cycles:,} cycles")

km.views.timeline(frugal)

# %% role="claims"
assert first.cycles == frugal.cycles and 0.22 < frugal.busy("Cube") / frugal.cycles < 0.28

# %% [markdown]
# It is not faster at all. MTE2 has less to do, but it was never the bottleneck. Look at MTE1 and
# the cube: only one of them works at a time. L0A and L0B hold one block each, which cannot be
# replaced while the cube is using it. Lesson 23 solved the same problem. `db_l0a=2` and `db_l0b=2`
# double-buffer the operands, and `db_l0c=2` lets FixPipe empty one output block while the next is
# summed.
#
# L1 has the same setting under another name. `depth_a1` is the number of A's slots. Left out, it is
# `step_m` × `step_ka`. The only other choice is *twice* that, which lets MTE2 fetch ahead.
# `depth_b1` does the same for B.
#
# Below, all three L0 memories are double-buffered. Now the two pipes work at the same time, and the
# cube waits only because MTE1 can go no faster. So try larger blocks, which carry fewer bytes
# through MTE1 for each multiply-add. One choice will be refused, and the next section explains why.


# %%
def tune(base_m=64, base_n=64, buffers=2):
    doubled = {"db_l0a": buffers, "db_l0b": buffers, "db_l0c": buffers}
    run = run_with(base_m=base_m, base_n=base_n, step_kb=4, step_ka=4, step_m=2, **doubled)
    return km.views.timeline(
        run, title=f"The cube works {run.busy('Cube'):,} cycles of {run.cycles:,}"
    )


km.views.explore(tune, base_m=[32, 64, 128], base_n=[32, 64, 96, 192], buffers=[1, 2])

# %% role="claims"
assert "MTE1 is the bottleneck" in tune().alt

# %% [markdown]
# ## A mistake on purpose
#
# Larger blocks are better, and double buffering is better. So let us have both.

# %% raises="ProgramError" says="L0C holds"
replace(plain, base_m=128, base_n=192, db_l0a=2, db_l0b=2, db_l0c=2)

# %% [markdown]
# The operands would have fitted. It is the sums that do not, at 4 bytes each. A tiling is valid when:
#
# | Where | What must fit | Room |
# |---|---|---|
# | L0A | `base_m` × `base_k` × 2 bytes × `db_l0a` | 64 KiB |
# | L0B | `base_k` × `base_n` × 2 bytes × `db_l0b` | 64 KiB |
# | L0C | `base_m` × `base_n` × 4 bytes × `db_l0c` | 128 KiB |
# | L1 | all of A's slots and all of B's | 512 KiB |
#
# The base sizes must also be multiples of 16, though a block at the matrix's edge may be smaller.
# So this is what is left for you: the same choices as in Part 4, without writing the loops.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the widest block
#
# Another chip has `operand_bytes` in each of L0A and L0B, and `sum_bytes` in L0C. All three are to
# be double-buffered. Given `base_m` and `base_k`, return the largest valid `base_n`, or 0 if there
# is none.


# %% answer="cube-widest"
def widest(base_m: int, base_k: int, operand_bytes: int, sum_bytes: int) -> int:
    # BEGIN SOLUTION
    if base_m * base_k * 2 * 2 > operand_bytes:
        return 0
    most = min(operand_bytes // (base_k * 2 * 2), sum_bytes // (base_m * 4 * 2))
    return most // 16 * 16
    # END SOLUTION


# %% points=1
check("cube-widest", widest)

# %% [markdown] role="hints"
# 1. Two rows of the table limit `base_n`. One does not mention it, and can still make every
#    `base_n` invalid.
# 2. Take the smaller limit, and round it down to a multiple of 16.

# %% [markdown]
# ### Exercise 2 · Predict: the transfers
#
# The result is `down` blocks by `across`, and K is `deep` blocks long. A has `slots_a` slots and B
# has `slots_b`. With the default order, down each column first, return the transfers of A and of B.
# The second trial above is `transfers(2, 4, 3, 1, 4)`, which is `(24, 12)`. Some of the check's
# cases have more slots than the emulator can hold.


# %% answer="cube-transfers"
def transfers(down: int, deep: int, across: int, slots_a: int, slots_b: int) -> tuple:
    # BEGIN SOLUTION
    every_use = down * deep * across
    of_a = down * deep if slots_a >= down * deep else every_use
    of_b = deep * across if slots_b >= deep else every_use
    return of_a, of_b
    # END SOLUTION


# %% points=2
check("cube-transfers", transfers)

# %% [markdown] role="hints"
# 1. For each operand there are just two outcomes: every block comes once, or comes for every use.
# 2. Between two uses of one block, how many different blocks of that operand are used? That many slots are needed.

# %% [markdown]
# ### Exercise 3 · Write: two vector cores
#
# Now the kernel runs on both vector cores, and `core.index` is 0 or 1. Core 0 is to compute the left
# half of C's columns, and core 1 the right half. The tiling already describes one half. Tensors can
# be sliced like NumPy arrays, as in `c[:, 0:64]`, and have a `.shape`.
#
# As often in a neural network, B is stored transposed: `b_t` is N × K. Bind your part of it with
# `set_tensor_b(part, transpose=True)`.


# %% answer="cube-two-cores"
def by_columns(core, a, b_t, c, tiling):
    # BEGIN SOLUTION
    half = c.shape[1] // 2
    mine = slice(core.index * half, (core.index + 1) * half)
    matmul = core.matmul(tiling)
    matmul.set_tensor_a(a)
    matmul.set_tensor_b(b_t[mine, :], transpose=True)
    matmul.iterate_all(c[:, mine])
    matmul.end()
    # END SOLUTION


# %% points=2
check("cube-two-cores", by_columns)

# %% [markdown] role="hints"
# 1. Which parts of A and of B does the left half of C depend on?
# 2. A column of B is a row of `b_t`. Cut `b_t` and `c` with the same range, on different axes.

# %% [markdown]
# ### Exercise 4 · Tune: a busy cube
#
# This product is 384 × 1,024 × 256 on one vector core, and neither operand fits in L1 with room for
# the other. The cube's own work takes 24,576 cycles. Finish within 29,000, and fetch no more than
# 2,400,000 bytes from GM. Change anything but the `single_core` sizes. When you change a step,
# change its depth to match.

# %% answer="cube-tune"
SHARE = {"single_core_m": 384, "single_core_k": 1024, "single_core_n": 256}
# BEGIN SOLUTION
blocks = {"base_m": 128, "base_k": 64, "base_n": 128}
slots = {"step_ka": 1, "step_kb": 16, "depth_a1": 2, "depth_b1": 16}
buffering = {"db_l0a": 2, "db_l0b": 2, "db_l0c": 2}
# STARTER
# blocks = {"base_m": 64, "base_k": 64, "base_n": 64}
# slots = {"step_ka": 1, "step_kb": 1, "depth_a1": 1, "depth_b1": 1}
# buffering = {"db_l0a": 1, "db_l0b": 1, "db_l0c": 1}
# END SOLUTION
settings = SHARE | blocks | slots | buffering

# %% points=3
check("cube-tune", settings)

# %% [markdown] role="hints"
# 1. Bytes first. How many slots keep a column of B's blocks, and how often is A then fetched?
# 2. Then time. What is the largest square output block that L0C holds twice?
# 3. Use that block, double-buffer all of L0, and make `step_kb` and `depth_b1` cover K.

# %% [markdown]
# ## Common mistakes
#
# - **Giving the whole product's size as `single_core_m` or `single_core_n`.** They describe one
#   vector core's share.
# - **Slots that are nearly enough.** They take up L1 and save no transfer.
# - **Counting 2 bytes for a sum.** L0C holds float32.
# - **Forgetting `end()`**, which gives back the object's room in L1.
#
# ## On a real chip
#
# The calls in this lesson follow Huawei's language, Ascend C, where they are `SetTensorA`,
# `SetTensorB`, `IterateAll` and `End`. The tiling has fields such as `baseM` and `stepKa`, and the
# host usually asks a library to propose one. An Ascend 910B has 20 or 24 of these AI cores.
#
# We have run nothing on one. The sizes and rules here come from Huawei's documentation, and the
# pipes' speeds from published tables and measurements. The rule for replacing a slot is our own
# simplification. Trust the counts of bytes more than the cycles, which leave out the cost of sending
# a request, among other things. The next lesson shows how much that matters.

# %% [markdown] role="terms"
# ## New words
#
# - **cube**: the matrix unit of an Ascend AI core.
# - **vector core**: one of the two processors beside a cube, which run the kernel and do element-wise work.
# - **tiling**: the numbers that tell Ascend's library how to cut up a product.
# - **base block**: the piece of a product that the cube takes in one instruction.
# - **GM**: global memory, an Ascend chip's DRAM.
# - **L0**: the three small memories that hold the cube's two operands and its sums.
# - **pipe**: a unit that works through its own queue of jobs, at the same time as the others.
# - **step**: in a tiling, how many base blocks of an operand L1 holds along one axis.
#
# Next, [lesson 37](37_sharing_matrix_b.ipynb) stops the two vector cores from fetching the same
# matrix twice.
