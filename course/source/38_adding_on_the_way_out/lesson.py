# %% [markdown]
# # 38. Adding on the way out
#
# *Part 5. Other machines · lesson 38 of 42 · relies on [lesson 34](34_barriers_and_races.ipynb), [lesson 35](35_tensor_cores.ipynb) and [lesson 36](36_a_cube_core.ipynb)*
#
# A layer of a network often ends by adding its product to a matrix that is there already:
# D += A × B + bias, where the bias is one row of numbers that is added to every row. With K = 256,
# that last `+=` is one addition for every 256 multiply-adds. **How can so little arithmetic cause
# more traffic than both inputs together?**

# %% role="setup"
from dataclasses import replace

import numpy as np

import komorebi_lite as km
from course import check
from komorebi_lite import cube


def order(core, pipes: str) -> None:
    """Make the second of two pipes wait for all that the first has been given so far."""
    core.set_flag(pipes)
    core.wait_flag(pipes)


# %% [markdown]
# ## The long way
#
# This is a second case study from the Ascend C manual, with sizes 64 × 256 × 256. The bias is easy:
# `set_bias` makes the cube start each sum from it instead of from zero. D is the difficult part.
# Adding two matrices is a job for a vector core, which works in its own memory, the unified buffer
# or **UB**. And the cube has no connection to UB. The product has to go out to GM and come back.
#
# A vector core has three pipes: its own MTE2 copies from GM to UB, V computes, and MTE3 copies
# back. A call only puts a job in one pipe's queue, and the pipes do not wait for each other unless
# told to. A **flag** tells them. `order(core, "MTE2_V")`, from the cell above, means that V must
# not go on until MTE2 has done all that it has been given so far. The Matmul's calls need no flags,
# since they return when done.

# %%
tiling = cube.Tiling(
    single_core_m=64, single_core_k=256, single_core_n=256, base_m=64, base_k=64, base_n=256
)


def product_into(core, a, b, bias, target, atomic=None):
    matmul = core.matmul(tiling)
    matmul.set_tensor_a(a)
    matmul.set_tensor_b(b)
    matmul.set_bias(bias)
    matmul.iterate_all(target, atomic=atomic)
    matmul.end()


def separately(core, a, b, bias, c, d, careful=True):
    product_into(core, a, b, bias, c)
    new, total = core.alloc_tensor("new", d.shape), core.alloc_tensor("total", d.shape)  # in UB
    core.data_copy(new, c)  # MTE2. In each of these calls, the target comes first.
    core.data_copy(total, d)  # MTE2
    order(core, "MTE2_V")
    core.add(total, total, new)  # V
    if careful:
        order(core, "V_MTE3")
    core.data_copy(d, total)  # MTE3


rng = np.random.default_rng(38)
a, b = (rng.normal(size=shape).astype(np.float16) for shape in ((64, 256), (256, 256)))
bias, start = (rng.normal(size=shape).astype(np.float32) for shape in (256, (64, 256)))
inputs = {"a": a, "b": b, "bias": bias, "vector_cores": [0]}

c, d_separate = np.zeros_like(start), start.copy()
before = cube.launch(separately, c=c, d=d_separate, **inputs)
km.views.cube_routes(before, "A separate add")

# %% [markdown]
# D is 65,536 bytes, and that many cross to or from GM *four* times: the product goes out, the product
# comes back, D comes in, and D goes out. That is 262,144 bytes, against 164,864 for the inputs.
#
# ## The short way
#
# The product passes through FixPipe on its way to GM in any case. An ordinary write replaces what is
# at the address. An **atomic add** asks the memory to add to it instead. So write the product
# directly to D, and change one argument.

# %%
d_atomic = start.copy()
after = cube.launch(product_into, target=d_atomic, atomic="add", **inputs)
print("the same D, bit for bit:", np.array_equal(d_atomic, d_separate))

km.views.cube_routes(after, "An atomic add")

# %% role="claims"
assert d_atomic.tobytes() == d_separate.tobytes()
assert np.allclose(d_atomic, start + a.astype(float) @ b.astype(float) + bias, atol=1e-4)
assert (before.input_bytes, before.output_bytes, after.output_bytes) == (164_864, 262_144, 65_536)

# %% [markdown]
# A quarter of the output traffic, no flags, and UB is left free. The memory must still read D's old
# value in order to add to it, but that value never travels to the core, and we do not count it.
# `atomic="max"` and `"min"` work in the same way, and keep the larger or the smaller number.
#
# Here is what the manual measured on a chip, beside our model.

# %%
cycles = {"published": (154_181, 135_054), "model": (before.cycles, after.cycles)}
for name, (slow, fast) in cycles.items():
    saved = slow - fast
    print(f"{name:9} {slow:7,} -> {fast:7,} cycles: {saved:6,} fewer, or {saved / slow:.1%}")
print(f"the cube's own work: {after.busy('Cube'):,} cycles")

# %% role="claims"
assert after.busy("Cube") == 1024 and 20 * after.cycles < 135_054
assert (
    0.36 < 1 - after.cycles / before.cycles < 0.4
    and 7 < 19_127 / (before.cycles - after.cycles) < 9
)

# %% [markdown]
# They agree on which way is faster, and on nothing else. The published run is more than twenty
# times as long as ours, and over a hundred times the cube's own work. Moving these bytes at the
# pipes' published speeds cannot take so long. Most of that time must be spent on things that our
# model lacks, perhaps starting the kernel and passing messages between the cores. We cannot tell
# from two totals. The chip saved about eight times as many cycles as our model, but out of so many
# more that its gain is 12% and ours nearly 40%. The count of bytes is true of a chip too. The
# percentage is true only of that one measurement.
#
# ## A mistake on purpose
#
# The long way has one more drawback, which is that it is easy to get wrong. The manual's own listing
# shows no flag between the add and the last copy. Let us leave it out too.

# %% raises="KernelFault" says="V_MTE3"
cube.launch(separately, c=c, d=start.copy(), careful=False, **inputs)

# %% [markdown]
# The two lines stand one after the other in the kernel, but they went into different queues. MTE3
# had nothing else to do, and would have sent `total` before V had added to it.
#
# ## Two cores, one result
#
# *Atomic* means indivisible: no other write can happen between the reading of the old value and the
# writing of the new. So two cores may add to the same place with no race. That allows a new way to
# divide a product, for when the result is small and K is long. In **split K**, each core takes half
# of K, and computes a partial product as large as the whole result. Both add theirs to D.
#
# The chip decides which of them arrives first. Here we can choose.


# %%
def split_k(core, a, b, d):
    half = slice(128 * core.index, 128 * core.index + 128)
    matmul = core.matmul(replace(tiling, single_core_k=128))
    matmul.set_tensor_a(a[:, half])
    matmul.set_tensor_b(b[half, :])
    matmul.iterate_all(d, atomic="add")
    matmul.end()


def both_orders(d_holds="random numbers"):
    one, other = np.array([start, start]) * (d_holds != "zeros")
    cube.launch(split_k, vector_cores=[0, 1], a=a, b=b, d=one)
    cube.launch(split_k, vector_cores=[1, 0], a=a, b=b, d=other)
    title = f"{np.sum(one != other):,} of {one.size:,} numbers depend on which core came first"
    return km.views.matrices({"difference": one - other}, title=title)


km.views.explore(both_orders, d_holds=["random numbers", "zeros"])

# %% role="claims"
assert both_orders("zeros").alt.startswith("0 of") and not both_orders().alt.startswith("0 of")

# %% [markdown]
# No update was lost, and still the results differ in their last bits. One order computes
# (D + P₀) + P₁, and the other (D + P₁) + P₀, and each addition rounds. Starting from zeros hides it,
# since P₀ + P₁ equals P₁ + P₀, but a third part would bring it back. On a chip, then, the same
# program with the same inputs can give different bits on different days. That is usually harmless,
# but it makes a bug harder to find.
#
# ## Exercises
#
# ### Exercise 1 · Predict: traffic with many parts
#
# K is split into `parts`, and D is M × N in float32. The long way, each part's product goes out to
# GM. Then a vector core fetches every one of them and D, adds them up, and stores D once. The short
# way, each part is added atomically. Return the output traffic of both, in bytes.
# `output_bytes(64, 256, 1)` is `(262144, 65536)`.


# %% answer="atomic-bytes"
def output_bytes(m: int, n: int, parts: int) -> tuple:
    # BEGIN SOLUTION
    size = 4 * m * n
    return (2 * parts + 2) * size, parts * size
    # END SOLUTION


# %% points=1
check("atomic-bytes", output_bytes)

# %% [markdown] role="hints"
# 1. How large is one part's product? Splitting K does not make it any smaller.
# 2. The long way, how many trips does each partial product make, and how many does D?

# %% [markdown]
# ### Exercise 2 · Repair: a strip at a time
#
# Sometimes the long way is the only one, and D is too large for UB. This kernel does D += C in
# strips of 16 rows, and reuses its two tensors. It is right for one strip, and has a race as soon
# as there are two. Repair it with `order`. One more call is enough, if you choose its pipes well.


# %% answer="atomic-flags"
def add_in_strips(core, c, d):
    shape = (16, d.shape[1])
    new, total = core.alloc_tensor("new", shape), core.alloc_tensor("total", shape)
    for top in range(0, d.shape[0], 16):
        core.data_copy(new, c[top : top + 16, :])
        core.data_copy(total, d[top : top + 16, :])
        order(core, "MTE2_V")
        core.add(total, total, new)
        order(core, "V_MTE3")
        # BEGIN SOLUTION
        core.data_copy(d[top : top + 16, :], total)
        order(core, "MTE3_MTE2")
        # STARTER
        # core.data_copy(d[top : top + 16, :], total)
        # END SOLUTION


# %% points=1
check("atomic-flags", add_in_strips)

# %% [markdown] role="hints"
# 1. It is lesson 34's second barrier again. What does the next turn overwrite, and which pipe is the last to use it?
# 2. A flag's name gives the pipe that must finish, then the pipe that must wait. One well-chosen
#    flag is enough.

# %% [markdown]
# ### Exercise 3 · Write: the whole layer, split along K
#
# Compute D += A × B + bias on both vector cores, with each taking half of K. The tiling already
# describes one half, and the sizes vary. Only the two partial products may travel on the output side.


# %% answer="atomic-layer"
def layer(core, a, b, bias, d, tiling):
    # BEGIN SOLUTION
    length = tiling.single_core_k
    mine = slice(length * core.index, length * (core.index + 1))
    matmul = core.matmul(tiling)
    matmul.set_tensor_a(a[:, mine])
    matmul.set_tensor_b(b[mine, :])
    if core.index == 0:
        matmul.set_bias(bias)
    matmul.iterate_all(d, atomic="add")
    matmul.end()
    # END SOLUTION


# %% points=2
check("atomic-layer", layer)

# %% [markdown] role="hints"
# 1. `tiling.single_core_k` is the length of a half. Write out what D holds after both cores have added.
# 2. How many times should the bias be in that sum?

# %% [markdown]
# ### Exercise 4 · Write: the best of many
#
# `a` holds several matrices stacked one above another, each with as many rows as `best`. Multiply
# each by B, and leave in every place of `best` the largest value that any of those products has
# there. The values in `best` at the start mean nothing, and must not affect the result. There is
# one vector core, the tiling suits one product, and each product may leave the core only once.


# %% answer="atomic-best"
def best_of(core, a, b, best, tiling):
    rows = best.shape[0]
    # BEGIN SOLUTION
    matmul = core.matmul(tiling)
    matmul.set_tensor_b(b)
    for top in range(0, a.shape[0], rows):
        matmul.set_tensor_a(a[top : top + rows, :])
        matmul.iterate_all(best, atomic="max" if top > 0 else None)
    matmul.end()
    # END SOLUTION


# %% points=2
check("atomic-best", best_of)

# %% [markdown] role="hints"
# 1. One Matmul object can serve every product: bind the next A, and call `iterate_all` again.
# 2. An atomic operation always involves what is there already. Which product should simply overwrite it?

# %% [markdown]
# ### Exercise 5 · Explain: three suspects, one symptom
#
# A colleague's product gives slightly different numbers from one run to the next, with the same
# inputs on the same machine. They suspect three things: a missing barrier, a tensor core's cutting,
# and split K with atomic adds. In a few sentences, say which of these could be the cause, which of
# those is a bug, and how you would tell them apart.

# %% [markdown] written="atomic-three-causes" points=2
# The tensor core cannot be the cause: its cuts are the same every time, so it differs from a loop
# but not from itself. The other two both depend on an order that nobody promised. A missing barrier
# is a bug, since an item may read the wrong number altogether. Atomic adds lose nothing, and only
# change the order of the rounding. To tell them apart, use small, varied whole numbers, whose sums
# are exact in any order: differences from atomics then vanish, and any that remain are a race. A
# race checker, or an error beyond the rounding bound, shows the same.

# %% [markdown]
# ## Common mistakes
#
# - **Adding atomically to memory that was never set.** For a plain product by split K, D must hold
#   zeros first. And running the kernel twice adds twice.
# - **One core overwriting while the other adds.** That is a race. Both must be atomic.
# - **A bias in every part of a split K.**
# - **Trusting the order of lines.** Between two pipes, only a flag makes an order.
#
# ## On a real chip
#
# These calls follow Huawei's Ascend C. There the argument is `enAtomic`: 0 overwrites, 1 adds, 2
# takes the maximum and 3 the minimum. `GetTensorC` takes it too. That call, `get_tensor_c` here,
# stores one block at a time in a `while matmul.iterate():` loop. The flags are `SetFlag` and
# `WaitFlag`. The published cycles come from the manual's AtomicAdd case study, which gives no
# tiling, so we chose one. Its kernel fetches several blocks in one transfer, as
# `core.matmul(tiling, template="mdl")` does here, while ours fetched them singly. The bytes are the
# same.
#
# You have now seen three machines: our card, a GPU and a cube core. The same three questions were
# useful on each. How often does each byte travel? What makes one step wait for another? In what
# order are the sums rounded?
#
# ## The real documents
#
# The other machines are described in the *SYCL 2020 Specification* (Khronos), the *CUDA C++
# Programming Guide* (NVIDIA), and Huawei's manual for Ascend C, which has both case studies. To
# compare them with our card, read Tenstorrent's own documents on the same subjects:
#
# - [The Metalium guide](https://github.com/tenstorrent/tt-metal/blob/main/METALIUM_GUIDE.md): cores,
#   memories and kernels.
# - [The matrix engine](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/matrix_engine/matrix_engine.md)
#   and [data formats](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/data_formats/data_formats.md),
#   for lesson 35.
# - [Reuse in a matmul](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/prog_examples/matmul_multi_core_optimized/data_reuse.md)
#   and [multicast](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/prog_examples/matmul_multi_core_optimized/data_mcast.md),
#   for lessons 33, 36 and 37.

# %% [markdown] role="terms"
# ## New words
#
# - **UB**: the unified buffer, a vector core's own memory.
# - **flag**: a signal by which one pipe of an Ascend core waits for another.
# - **atomic add**: a write that adds to what the memory holds, in one indivisible step.
# - **split K**: dividing a product along K, so that each core makes a partial sum of every result.
#
# Next, [lesson 39](39_fusing.ipynb) returns to our card, and saves the same round trip there.
