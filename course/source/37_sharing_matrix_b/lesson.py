# %% [markdown]
# # 37. Sharing matrix B
#
# *Part 5. Other machines · lesson 37 of 42 · relies on [lesson 36](36_a_cube_core.ipynb)*
#
# Huawei's manual for Ascend C has a case study in which one option removes 44% of the bytes that a
# product fetches. They measured the kernel on a chip, before and after. **How much faster do you
# think it got?** Write a number down. We will rebuild the study, and then look at theirs.

# %% role="setup"
from dataclasses import replace

import numpy as np

import komorebi_lite as km
from course import check
from komorebi_lite import cube

# %% [markdown]
# ## Two requests, one cube
#
# The product is 64 × 384 × 256. The two vector cores split it by rows: each takes 32 rows of A and
# makes 32 rows of C. Every row of C depends on the whole of B, so both of them ask for all of it.
#
# This is the study's own tiling. K is six blocks long, and with steps of 6 there is a slot in L1 for
# every block. By the last lesson's rules, nothing should be fetched twice.

# %%
study = cube.Tiling(
    single_core_m=32,
    single_core_k=384,
    single_core_n=256,
    base_m=32,
    base_k=64,
    base_n=256,
    step_ka=6,
    step_kb=6,
)


def by_rows(core, a, b, c, tiling, share=None):
    height = tiling.single_core_m
    rows = slice(height * core.index, height * (core.index + 1))
    matmul = core.matmul(tiling, share=share)
    matmul.set_tensor_a(a[rows, :])
    matmul.set_tensor_b(b)
    matmul.iterate_all(c[rows, :])
    matmul.end()


rng = np.random.default_rng(37)
a = rng.integers(-4, 5, (64, 384)).astype(np.float16)
b = rng.integers(-4, 5, (384, 256)).astype(np.float16)
c, c_shared = np.zeros((2, 64, 256), np.float32)


def report(run):
    for index in (0, 1):
        print(f"core {index}: {run.transfers('a', index)} of A + {run.transfers('b', index)} of B")
    print(f"{run.input_bytes:,} bytes fetched; {run.trace.count('l1_bytes'):,} bytes of L1 in use")


apart = cube.launch(by_rows, a=a, b=b, c=c, tiling=study)
report(apart)

# %% [markdown]
# Neither core fetches anything twice, but together they fetch B twice. Each Matmul object has slots
# of its own, and knows nothing of the other's. Both send their requests to the *same* cube, so its
# L1 ends up with two identical copies of B, side by side. And B is the big one: a block of it is
# eight times the size of a block of A.
#
# **IBShare**, short for intra-block share, tells the library that the two cores' operand is the
# same matrix. The first request brings it into L1, and the second finds it there.

# %%
shared = cube.launch(by_rows, a=a, b=b, c=c_shared, tiling=study, share="b")
report(shared)
print("the same product:", np.array_equal(c, c_shared))

km.views.timeline(shared)

# %% role="claims"
assert [r.transfers(vector_core=i) for r in (apart, shared) for i in (0, 1)] == [12, 12, 12, 6]
assert (apart.input_bytes, shared.input_bytes) == (442_368, 245_760)
assert (
    np.array_equal(c_shared, a.astype(np.float32) @ b.astype(np.float32)) and (c == c_shared).all()
)

# %% [markdown]
# Twenty-four transfers have become eighteen, just as the study reports. That is a quarter fewer, but
# the six that went were large ones, so the bytes fall by 44%. Lesson 31's multicast had the same
# aim. There, one read was copied to many L1s. Here there is only one L1, and both cores use one
# copy in it.
#
# ## And the time?
#
# Here are Huawei's published measurements beside our model's. We do not know whether their L0 was
# double-buffered, so we run it both ways.

# %%
doubled = replace(study, db_l0a=2, db_l0b=2, db_l0c=2)
pair = [cube.launch(by_rows, a=a, b=b, c=c, tiling=doubled, share=share) for share in (None, "b")]

times = {
    "MTE2, published": (5.56, 4.71),
    "MTE2, model": [run.busy("MTE2") / 1800 for run in (apart, shared)],  # 1,800 cycles a µs
    "whole, published": (10.29, 9.93),
    "whole, model": (apart.microseconds, shared.microseconds),
    "whole, model, L0 doubled": [run.microseconds for run in pair],
}
for name, (before, after) in times.items():
    print(f"{name:25} {before:5.2f} µs -> {after:5.2f} µs   {1 - after / before:5.1%} less")

# %% role="claims"
assert apart.cycles == shared.cycles and 0.43 < 1 - shared.busy("MTE2") / apart.busy("MTE2") < 0.45
assert pair[1].cycles == pair[0].cycles and apart.microseconds < 0.4 * 10.29
assert shared.busy("MTE1") == apart.busy("MTE1") > apart.busy("MTE2")

# %% [markdown]
# On the chip, 44% fewer bytes saved 3.5% of the time. Was your guess close? Two separate things
# shrink the gain, and our model has only one of them.
#
# The first is overlap. MTE2 fetches while the other pipes work, so its time is mostly hidden
# already. In the timeline above the busiest pipe is MTE1, which must still carry B from L1 to L0B
# for *each* request. Sharing does nothing for it, and so the model gains nothing.
#
# The second is fixed cost. Our MTE2 has a speed and nothing else, so its time falls in proportion
# to the bytes. The real one's fell by only 15%, less than the bytes and less even than the
# transfers. Much of its time must be spent on something that sharing does not change. The whole
# real kernel, too, takes nearly three times as long as ours, which pays nothing to start up or to
# pass a request. We could add constants until the numbers agreed, but two measurements fitted with
# two constants would prove nothing.
#
# So when does sharing help? When MTE2 is the bottleneck, as it can be when many AI cores read GM at
# once. It also frees L1. See how the saving in bytes depends on the shape:


# %%
def saving(rows_each=32, n=256):
    tiling = replace(study, single_core_m=rows_each, single_core_n=n, base_n=n)
    left, out = np.ones((2 * rows_each, 384), np.float16), np.zeros((2 * rows_each, n), np.float32)
    arguments = {"a": left, "b": b[:, :n], "c": out, "tiling": tiling}
    alone = cube.launch(by_rows, **arguments).input_bytes
    together = cube.launch(by_rows, **arguments, share="b").input_bytes
    title = f"Sharing B saves {1 - together / alone:.0%}"
    return km.views.bars({"apart": alone, "B shared": together}, unit="bytes fetched", title=title)


km.views.explore(saving, rows_each=[32, 128, 512], n=[16, 64, 256])

# %% role="claims"
assert "saves 44%" in saving().alt and "saves 2%" in saving(512, 16).alt

# %% [markdown]
# A wide B and a short A gain the most, since B is then nearly all of the traffic. With a tall A and
# a narrow B there is almost nothing to save.
#
# ## The conditions
#
# An operand can be shared only if three conditions hold.
#
# 1. **The same address.** Both cores must bind the very same part of GM. The copy in L1 is known by
#    its address, and is dropped when both move on to another. Equal numbers elsewhere do not count.
# 2. **The whole operand in L1.** The second request starts from the first block again, so none may
#    have been replaced. For B, `base_k` × `step_kb` must equal `single_core_k`, and `base_n` ×
#    `step_n` must equal `single_core_n`. For A, the same goes for `step_ka` along K, and for
#    `base_m` × `step_m` and `single_core_m`.
# 3. **The same number of requests.** They go in pairs. A core with nothing left to do must still
#    call `iterate_all(fake=True)`, a **dummy call** that computes nothing.
#
# If sharing B is good, why not share A? Let us try, in the same kernel.

# %% raises="KernelFault" says="must give the same A"
cube.launch(by_rows, a=a, b=b, c=c, tiling=study, share="a")

# %% [markdown]
# The two cores have different rows of A, so there is nothing to share. What you can share follows
# from how you split: by rows, B is common, and by columns, A is.
#
# There is also `share="ab"`, for when both cores need the *same* product. The cube then computes it
# once. If one Matmul object in a kernel shares both operands, all must.
#
# ## Exercises
#
# ### Exercise 1 · Predict: more vector cores
#
# Imagine a chip with `cores` vector cores to a cube. They split an M × K × N product in float16
# evenly, by `"rows"` or by `"columns"` of the result, and share the operand that they have in
# common. Everything fits in L1. Return the bytes fetched from GM without sharing, and with it. For
# the study, `fetched(64, 384, 256, 2, "rows")` is `(442368, 245760)`.


# %% answer="share-bytes"
def fetched(m: int, k: int, n: int, cores: int, split: str) -> tuple:
    # BEGIN SOLUTION
    a_bytes, b_bytes = 2 * m * k, 2 * k * n
    common = b_bytes if split == "rows" else a_bytes
    once = a_bytes + b_bytes
    return once + (cores - 1) * common, once
    # END SOLUTION


# %% points=1
check("share-bytes", fetched)

# %% [markdown] role="hints"
# 1. The operand that is split is fetched once in all, a part by each core. What about the other?
# 2. `split` is `"rows"` or `"columns"`, and a float16 takes 2 bytes.

# %% [markdown]
# ### Exercise 2 · Repair: share A
#
# Here A is 128 × 256 and B only 256 × 64, so A is the one worth sharing. Somebody wrote `share="a"`
# and changed nothing else. Change the split and the tiling to match, so that every byte of A and B
# is fetched once.


# %% answer="share-a"
def share_a(core, a, b, c):
    blocks = {"single_core_k": 256, "base_m": 64, "base_k": 64, "base_n": 32}
    # BEGIN SOLUTION
    sizes = {"single_core_m": 128, "single_core_n": 32}
    steps = {"step_m": 2, "step_ka": 4, "step_kb": 4}
    mine = slice(32 * core.index, 32 * core.index + 32)
    my_a, my_b, my_c = a, b[:, mine], c[:, mine]
    # STARTER
    # sizes = {"single_core_m": 64, "single_core_n": 64}
    # steps = {"step_m": 1, "step_ka": 1, "step_kb": 1}
    # mine = slice(64 * core.index, 64 * core.index + 64)
    # my_a, my_b, my_c = a[mine, :], b, c[mine, :]
    # END SOLUTION
    matmul = core.matmul(cube.Tiling(**blocks, **sizes, **steps), share="a")
    matmul.set_tensor_a(my_a)
    matmul.set_tensor_b(my_b)
    matmul.iterate_all(my_c)
    matmul.end()


# %% points=2
check("share-a", share_a)

# %% [markdown] role="hints"
# 1. Which split gives both cores the same A? What are one core's M and N then?
# 2. A must lie whole in L1: how many blocks is it down, and along K?
# 3. A core's part of B is used by two output blocks. Give it enough slots to last from one to the next.

# %% [markdown]
# ### Exercise 3 · Write: an odd number of strips
#
# A is a stack of strips, each of 32 rows, and there may be any number of them. Core 0 takes strips
# 0, 2, 4 and so on, and core 1 takes the others. One Matmul object can serve many requests: bind
# another A, and call `iterate_all` again. The tiling suits one strip. Share B, so that it is fetched
# once for the whole stack.


# %% answer="share-strips"
def strips(core, a, b, c, tiling):
    count = a.shape[0] // 32
    # BEGIN SOLUTION
    matmul = core.matmul(tiling, share="b")
    matmul.set_tensor_b(b)
    for strip in range(core.index, count, 2):
        rows = slice(32 * strip, 32 * strip + 32)
        matmul.set_tensor_a(a[rows, :])
        matmul.iterate_all(c[rows, :])
    if core.index == 1 and count % 2 == 1:
        matmul.iterate_all(fake=True)
    matmul.end()
    # END SOLUTION


# %% points=2
check("share-strips", strips)

# %% [markdown] role="hints"
# 1. With five strips, how many requests does each core make? Read the third condition again.
# 2. Make the object once, before the loop. When the count is odd, core 1 must make one dummy call.

# %% [markdown]
# ### Exercise 4 · Write: when B does not fit
#
# Now A is 64 × 1,024, and B has 1,024 rows and 384 or 768 columns. That is more than all of L1, so
# the second condition forbids sharing it whole. But nothing says that a request must cover the whole
# of B. Split by rows as in the study, choose your own tiling, and fetch each byte of B just once.
# A may be fetched up to six times.


# %% answer="share-wide"
def wide_b(core, a, b, c):
    rows = slice(32 * core.index, 32 * core.index + 32)
    # BEGIN SOLUTION
    width = 128
    sizes = {"single_core_m": 32, "single_core_k": 1024, "single_core_n": width}
    tiling = cube.Tiling(**sizes, base_m=32, base_k=128, base_n=width, step_kb=8)
    matmul = core.matmul(tiling, share="b")
    matmul.set_tensor_a(a[rows, :])
    for start in range(0, b.shape[1], width):
        matmul.set_tensor_b(b[:, start : start + width])
        matmul.iterate_all(c[rows, start : start + width])
    matmul.end()
    # END SOLUTION


# %% points=3
check("share-wide", wide_b)

# %% [markdown] role="hints"
# 1. How many columns of B, each 1,024 numbers long, fit in 512 KiB with some room left for A?
# 2. Let both cores walk across B together, one band of columns for each request. `single_core_n` is the band's width.
# 3. A width of 128 divides both sizes. Choose `step_kb` so that the steps cover all of K.

# %% [markdown]
# ## Common mistakes
#
# - **Sharing the operand that was split.** Share the one that both cores use whole.
# - **Steps that do not cover the operand.** If it cannot fit, cut it into bands that do.
# - **An idle core that just returns.** Its partner waits for ever.
# - **Rewriting a shared operand in place.** The address is the same, so the old copy would be used.
#   The emulator stops you.
# - **Reading a saving in bytes as a saving in time.** Find the bottleneck first.
#
# ## On a real chip
#
# These calls follow Huawei's Ascend C. There, IBShare is an option in the operand's `MatmulType`,
# and sharing one operand goes with the configuration `CFG_IBSHARE_NORM`. The dummy call is
# `IterateAll` with `fakeMsg` set. The conditions are the manual's, but do not expect our messages
# when you break one. The published times above are from its IBShare case study. We have measured
# none ourselves.

# %% [markdown] role="terms"
# ## New words
#
# - **IBShare**: an Ascend option by which two vector cores use one copy of an operand in their cube's L1.
# - **dummy call**: a request that computes nothing, made so that two sharing cores stay in step.
#
# Next, [lesson 38](38_adding_on_the_way_out.ipynb) saves bytes at the other end of the product.
