# %% [markdown]
# # 35. Tensor cores: why 1e-5?
#
# *Part 5. Other machines · lesson 35 of 42 · relies on [lesson 13](13_rounding_and_tolerances.ipynb) and [lesson 33](33_work_groups.ipynb)*
#
# NVIDIA's GPUs have matrix units too, called **tensor cores**. A programmer tries them for the first
# time, on float16 numbers between 0 and 1, with sums kept in float32. To be safe, they compute the
# same product with a plain float32 loop. The two results differ by about 0.00001.
# **Is that a bug?**

# %% role="setup"
import math

import numpy as np

import komorebi_lite as km
from course import check
from course.given import h200
from komorebi_lite import tensor_core


def exponent(x: float) -> int:
    """The e for which 2**e <= abs(x) < 2**(e + 1)."""
    return math.frexp(x)[1] - 1


def cut(x: float, unit: float) -> float:
    """x cut toward zero to a multiple of the unit."""
    return math.trunc(x / unit) * unit


# %% [markdown]
# ## The evidence
#
# This time we need no emulator. We ran that experiment on a real GPU, an H200, and kept every bit.
# Here is a 32 × 64 matrix times a 64 × 32 one, done both ways.

# %%
gpu = h200.recording(k=64)  # .a, .b and the zeros .c went in; .wmma and .loop came out

print(f"tensor cores: {gpu.wmma[0, 0]:.7f}   loop: {gpu.loop[0, 0]:.7f}")
print("results that differ:", np.sum(gpu.wmma != gpu.loop), "of", gpu.loop.size)
print(f"largest difference:  {np.abs(gpu.wmma - gpu.loop).max():.1e}")

# %% [markdown]
# The difference is there. It is tempting to look for the mistake in the tensor-core kernel. But
# that assumes the loop is right, and the loop rounds 64 times for each result. So compare both with
# a better reference. float64 has enough bits to hold these sums exactly.

# %%
exact = gpu.a.astype(np.float64) @ gpu.b.astype(np.float64)
errors = {"loop": (gpu.loop - exact) * 1e6, "tensor cores": (gpu.wmma - exact) * 1e6}

km.views.histogram(errors, x="error, in millionths")

# %% role="claims"
assert 1e-5 < np.abs(gpu.wmma - gpu.loop).max() < 1.2e-5
assert (gpu.wmma <= exact).all() and abs(errors["loop"].mean()) < 0.1
assert all(6 < np.abs(each).max() < 7 for each in errors.values()) and 15 < exact.mean() < 17

# %% [markdown]
# *Both* are wrong, and by nearly the same amount. The sums are near 16, where one float32 ulp is
# one or two millionths. A difference of 1e-5 is a few ulps, shared between the two.
#
# But the shapes differ. The loop's errors fall on both sides of zero. The tensor cores are *never
# too high*, not once in 1,024 results. An error that is mostly in one direction is a **bias**, and
# it is a clue to how the hardware adds.
#
# ## One step, by hand
#
# The loop rounds to nearest after every multiply-add. An H200's tensor core takes sixteen products
# at once, and adds them to the running total like this:
#
# 1. Form each product exactly. Its exponent is taken to be the *sum* of its two factors' exponents.
# 2. Find E, the largest exponent among the products and the total so far. Zeros do not count.
# 3. Cut every one of them toward zero, to a multiple of `2**(E - 25)`.
# 4. Add them up exactly.
# 5. Cut the sum toward zero to fit float32, which keeps 23 bits after the leading one.
#
# So the largest term decides how many bits all the terms keep, and lower bits are dropped. That
# takes less circuitry than rounding sixteen times. Here are steps 2 to 4 with 4 bits in place of
# 25:

# %%
terms = [5.0, 0.9, 0.7, 0.2]
unit = 2.0 ** (max(map(exponent, terms)) - 4)
kept = [cut(term, unit) for term in terms]

print(f"unit {unit}: {terms} becomes {kept}, so {sum(terms):g} becomes {sum(kept):g}")

# %% [markdown]
# A cut always moves a number toward zero, so a positive number can only become smaller. That causes
# the bias.
#
# Is that really what the chip does? `tensor_core.mma(a, b, c)` computes `a @ b + c` by those five
# steps, and `fma_loop` models the loop. Older GPUs use the same steps with other numbers: an A100
# takes 8 products and keeps 24 bits, a V100 takes 4 and keeps 23. The H100 adds as the H200 does.

# %%
for name in ("h100", "a100", "v100"):
    model = tensor_core.mma(gpu.a, gpu.b, gpu.c, gpu=name)
    print(f"{name} model: {np.sum(model == gpu.wmma):5,} of 1,024 equal the H200's recording")

model = tensor_core.fma_loop(gpu.a, gpu.b, gpu.c)
print(f"loop model: {np.sum(model == gpu.loop):5,} of 1,024 equal the recorded loop")

# %% role="claims"
assert tensor_core.mma(gpu.a, gpu.b, gpu.c).tobytes() == gpu.wmma.tobytes()
assert (model == gpu.loop).all()
assert (tensor_core.mma(gpu.a, gpu.b, gpu.c, gpu="v100") != gpu.wmma).any()

# %% [markdown]
# The model gives every bit, so the answer is no: it is not a bug. Notice too that one correct
# kernel gives different bits on different GPUs.
#
# Errors of both signs mostly cancel, while a bias adds up. Go from K = 16 to 1,024 below, and
# watch the two histograms move apart. Then try data of both signs, where cutting toward zero goes
# up as often as down.


# %%
def spread(k=1024, data="0 to 1", model="h100"):
    low = 0 if data == "0 to 1" else -1
    a, b = np.random.default_rng(35).uniform(low, 1, (2, 32, k)).astype(np.float16)
    zeros, exact = np.zeros((32, 32), np.float32), a.astype(float) @ b.T.astype(float)
    errors = {
        "loop": (tensor_core.fma_loop(a, b.T, zeros) - exact) * 1e6,
        "tensor cores": (tensor_core.mma(a, b.T, zeros, gpu=model) - exact) * 1e6,
    }
    return km.views.histogram(errors, x="error, in millionths")


km.views.explore(
    spread, k=[16, 64, 256, 1024], data=["0 to 1", "-1 to 1"], model=["h100", "a100", "v100"]
)

# %% [markdown]
# So no fixed tolerance is right for every case. We need one that follows from the five steps. For
# one result, let S be the sum of the *magnitudes* of its K products. No term and no running total
# is larger than S, so on any of these GPUs one cut loses less than `S * 2**-23`.
#
# Now count the cuts. Each of the K products is cut once. The total is cut twice in each step, and a
# step takes at least four products. That makes fewer than 2K cuts in all. So if a result is further
# from the exact one than 2K such losses, rounding is not the cause.
#
# ## The kernel
#
# A tensor core serves a **warp**: 32 work-items that make each call together. In CUDA's interface,
# WMMA, a warp holds 16 × 16 **fragments** in its registers. It fills one with zeros, loads two from
# memory, multiplies, and in the end stores. Memory is flat, so a load takes the offset of the
# fragment's first number and the stride from one row to the next. `mma_sync(d, a, b, c)` leaves
# `a @ b + c` in `d`. We launch just one warp, for one corner of the product.


# %%
def corner(warp, a, b, out, k, fill=True):
    left, right = warp.fragment("matrix_a"), warp.fragment("matrix_b")
    total = warp.fragment("accumulator")
    if fill:
        warp.fill_fragment(total, 0)
    for start in range(0, k, 16):
        warp.load_matrix_sync(left, a, start, k)  # rows 0 to 15 of A
        warp.load_matrix_sync(right, b, start * 32, 32)  # columns 0 to 15 of B
        warp.mma_sync(total, left, right, total)
    warp.store_matrix_sync(out, 0, total, 16)


flat = {"a": gpu.a.ravel(), "b": gpu.b.ravel(), "out": np.zeros(256, np.float32)}
tensor_core.launch(corner, 1, k=64, **flat)

print("the recording's top left corner:", np.array_equal(flat["out"], gpu.wmma[:16, :16].ravel()))

# %% role="claims"
assert np.array_equal(flat["out"], gpu.wmma[:16, :16].ravel())

# %% [markdown]
# It is lesson 24's loop over K, with other names. There is one important difference. On our card,
# acquiring the registers gave you zeros. Here you must fill the accumulator yourself.

# %% raises="KernelFault" says="never filled"
tensor_core.launch(corner, 1, k=64, fill=False, **flat)

# %% [markdown]
# A GPU would add the product to whatever those registers last held. That is what a real bug looks
# like, and it is seldom as small as a few ulps.
#
# ## Exercises
#
# ### Exercise 1 · Write: less bias
#
# A cut costs more as the total grows, so keep the tensor core's total small. Give it `length`
# columns of `a` at a time, starting from zeros each time. Add up those partial products outside it,
# in order, with ordinary float32 additions, which round to nearest. K need not be a multiple of
# `length`. Use `tensor_core.mma`, whose default is the H100. The check shows what happens to the
# bias.


# %% answer="tensor-pieces"
def in_pieces(a: np.ndarray, b: np.ndarray, length: int) -> np.ndarray:
    zeros = np.zeros((len(a), b.shape[1]), np.float32)
    # BEGIN SOLUTION
    total = zeros.copy()
    for start in range(0, len(b), length):
        piece = slice(start, start + length)
        total += tensor_core.mma(a[:, piece], b[piece], zeros)
    return total
    # END SOLUTION


# %% points=1
check("tensor-pieces", in_pieces)

# %% [markdown] role="hints"
# 1. Which rows of `b` go with a range of columns of `a`?
# 2. If you pass your running total as `c`, the tensor core cuts it, and nothing is gained.

# %% [markdown]
# ### Exercise 2 · Repair: the bugs that were there after all
#
# Our programmer's kernel makes the whole M × N result, with one warp for each 16 × 16 piece.
# `warp.index` numbers the warps from 0. It has two mistakes, and neither has anything to do with
# the 1e-5.
#
# First, it reads B row after row, but this B lies *column after column*. A fragment made with
# `warp.fragment("matrix_b", "col_major")` loads 16 columns, and its stride is from one column to
# the next. Repair that, and the square test passes. The second mistake shows only when M and N
# differ.


# %% answer="tensor-warps"
def whole_product(warp, a, b, out, sizes):
    m, k, n = sizes
    left, total = warp.fragment("matrix_a"), warp.fragment("accumulator")
    warp.fill_fragment(total, 0)
    # BEGIN SOLUTION
    right = warp.fragment("matrix_b", "col_major")
    row = 16 * (warp.index // (n // 16))
    column = 16 * (warp.index % (n // 16))
    for start in range(0, k, 16):
        warp.load_matrix_sync(right, b, column * k + start, k)
        # STARTER
        # right = warp.fragment("matrix_b")
        # row = 16 * (warp.index // (m // 16))
        # column = 16 * (warp.index % (n // 16))
        # for start in range(0, k, 16):
        #     warp.load_matrix_sync(right, b, start * n + column, n)
        # END SOLUTION
        warp.load_matrix_sync(left, a, row * k + start, k)
        warp.mma_sync(total, left, right, total)
    warp.store_matrix_sync(out, row * n + column, total, n)


# %% points=2
check("tensor-warps", whole_product)

# %% [markdown] role="hints"
# 1. With 2 rows of 3 pieces, which row does warp 2 belong in? What does the kernel say?
# 2. A column of B is K numbers long. How many numbers come before row `start` of column `column`?

# %% [markdown]
# ### Exercise 3 · Write: rounding or bug?
#
# You are handed float16 matrices `a` and `b`, and a `result` from some GPU with float32 sums. Return
# `True` if rounding can explain every number in it, and `False` if not. Use the bound from the text.
# The check brings correct results from three GPUs and the loop, with data large, small and of both
# signs. It also brings results with small bugs.


# %% answer="tensor-verdict"
def is_rounding(result: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    # BEGIN SOLUTION
    a, b = a.astype(np.float64), b.astype(np.float64)
    bound = 2 * len(b) * 2.0**-23 * (np.abs(a) @ np.abs(b))
    return bool(np.all(np.abs(result - a @ b) <= bound))
    # END SOLUTION


# %% points=2
check("tensor-verdict", is_rounding)

# %% [markdown] role="hints"
# 1. Convert to float64 before you multiply, or your reference will be worse than the result.
# 2. S differs for each result, and one matrix product gives all of them. It is not `abs(a @ b)`.
# 3. Ask whether *all* errors are within the bound. A NaN is not within it, but nor is it beyond.

# %% [markdown]
# ### Exercise 4 · Write: one step, bit for bit
#
# Last, do what the chip does. Follow the five steps of *One step, by hand* for one result. `a` and
# `b` are lists of Python floats, `c` is the total so far, and `bits` stands for the 25. Python's
# floats hold all of this exactly, and you have `exponent` and `cut`. Values may be negative or
# zero, but some product is not zero.


# %% answer="tensor-one-step"
def one_step(a: list, b: list, c: float, bits: int) -> float:
    # BEGIN SOLUTION
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if x * y != 0]
    exponents = [exponent(x) + exponent(y) for x, y in pairs]
    if c != 0:
        exponents.append(exponent(c))
    unit = 2.0 ** (max(exponents) - bits)
    total = cut(c, unit) + sum(cut(x * y, unit) for x, y in pairs)
    return cut(total, 2.0 ** (exponent(total) - 23))
    # END SOLUTION


# %% points=3
check("tensor-one-step", one_step)

# %% [markdown] role="hints"
# 1. 1.5 × 1.5 is 2.25, but step 1 gives it the exponent 0 + 0. And what does `exponent(0)` return?
# 2. `c` takes part in steps 2, 3 and 4 just like a product.
# 3. Step 5 is one more `cut`, whose unit lies 23 bits below the sum's own exponent.

# %% [markdown]
# ## Common mistakes
#
# - **Treating the loop as the truth.** Compare both with float64.
# - **Making the reference from the float32 originals.** Rounding the inputs to float16 changes the
#   product far more than anything in this lesson. Convert first, then compute the reference.
# - **Widening a tolerance until the test passes.** Derive it, and see that it rejects a bug that
#   you added on purpose.
# - **A float16 accumulator.** WMMA offers one, and it has 11 significant bits in place of 24.
#
# ## On a real GPU
#
# The warp's calls are NVIDIA's, and have the same names in CUDA's `nvcuda::wmma`. A fragment's use,
# sizes, type and layout are template arguments, and the array and offset are one pointer:
# `wmma::load_matrix_sync(left, a + start, k)`.
#
# The five steps were worked out by experiment. This kind of model is due to F. A. Khattak and
# M. Mikaitis, in *Accurate Models of NVIDIA Tensor Cores*. Ours matches all our H200 recordings, and
# 40,000 of their single steps measured on the V100, A100 and H100. We left one detail out above: a
# number too tiny for its format's smallest exponent counts as having that exponent.

# %% [markdown] role="terms"
# ## New words
#
# - **tensor core**: the matrix unit of an NVIDIA GPU.
# - **bias**: of errors, being mostly in one direction, so that they add up instead of cancelling. (A row of numbers added to a product has the same name.)
# - **warp**: 32 work-items that move in step, and use a tensor core together.
# - **fragment**: a 16 × 16 piece of a matrix, held in a warp's registers.
#
# Next, [lesson 36](36_a_cube_core.ipynb) visits a third machine, where the loops are written for you.
