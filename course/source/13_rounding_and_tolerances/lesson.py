# %% [markdown]
# # 13. Rounding and tolerances
#
# *Part 3. Data · lesson 13 of 42 · relies on [lesson 12](12_number_formats.ipynb)*
#
# Sooner or later a kernel of yours will say 516 where NumPy says 516.9, or 256. **Is that a bug,
# or is it rounding?** You can lose days by looking for a bug that is not there, or by accepting one
# that is.

# %% role="setup"
import numpy as np
from ml_dtypes import bfloat16

import komorebi_lite as km
from course import check


def rounded(x):
    """The nearest bfloat16, as an ordinary float."""
    return float(bfloat16(x))


def add16(x, y):
    """An addition that keeps its result in bfloat16."""
    return rounded(x + y)


# %% [markdown]
# ## Measuring an error
#
# Is an error of 1 large? In the number 3 it is very large. In 3,000 it is smaller than bfloat16 can
# express. The fair unit is the gap between neighbouring numbers of the format, which you computed
# in lesson 12. It is called an **ulp**, a *unit in the last place*.
#
# One rounding to nearest is wrong by half an ulp at most. In bfloat16 that is never more than 2⁻⁸
# of the number, about 0.4%.

# %%
samples = np.random.default_rng(13).uniform(1, 1000, 5000)
print(f"worst of 5,000 roundings: {max(abs(rounded(x) - x) / x for x in samples):.2%}")

# %% [markdown]
# ## A thousand roundings
#
# Now add up 1,024 numbers between 0 and 1, in the obvious way. The total should be near 512. If
# each addition can be 0.4% off, how far off do you expect the end to be?

# %%
values = [rounded(x) for x in np.random.default_rng(1).uniform(0, 1, 1024)]

running = [0.0]
for value in values:
    running.append(add16(running[-1], value))

print(f"exact: {sum(values):.1f}   bfloat16: {running[-1]}")
steps = range(len(running))
km.views.lines(
    {"exact": (steps, np.cumsum([0, *values])), "bfloat16": (steps, running)},
    x="numbers added",
    y="total so far",
)

# %% role="claims"
assert running[-1] == 256 and round(sum(values)) in range(500, 530)

# %% [markdown]
# Half of it is gone. The sum is nearly right for a while, and then stops growing at 256. There an
# ulp is 2, so 256 + 0.9 rounds back to 256, and so does every addition after it. Each of them was
# correctly rounded. The trouble is that each adds something small to something large.
#
# ## The order matters
#
# On paper, a sum is the same in any order. With rounding it is not:

# %%
print("(256 + 1) + 1 =", add16(add16(256, 1), 1))
print("256 + (1 + 1) =", add16(256, add16(1, 1)))

# %% [markdown]
# That suggests a cure: add numbers of similar size. Sum the values in chunks, and then sum the
# chunks' totals. This is also just what happens when several cores each sum their share. Try other
# sizes of chunk. Why are the very small ones as bad as the very large?


# %%
def in_order(numbers):
    total = 0.0
    for number in numbers:
        total = add16(total, number)
    return total


def in_chunks(chunk):
    totals = [in_order(values[start : start + chunk]) for start in range(0, len(values), chunk)]
    sums = {"one long sum": in_order(values), f"chunks of {chunk}": in_order(totals)}
    errors = {how: abs(x - sum(values)) for how, x in sums.items()}
    return km.views.bars(errors, unit="off", title="How far from the exact sum")


km.views.explore(in_chunks, chunk=[32, 1, 2, 4, 8, 128, 512, 1024])

# %% [markdown]
# Tiny chunks leave a long sum of totals, and huge ones are long sums themselves. What matters is
# the longest chain of additions that any one number goes through.
#
# So two correct programs may disagree, and a program may disagree with itself on another number of
# cores. The other cure is to keep the running total in float32 and round once at the end. The card
# can do that, at a price that lesson 32 measures.
#
# ## Comparing correctly
#
# Since `==` is too strict, we need a **tolerance**: an error that we agree to accept. Three rules
# make a comparison worth having.
#
# **Compare with something better.** Compute the reference in float64, from the inputs *as the card
# holds them*. A bfloat16 reference has errors of its own.
#
# **Scale the tolerance by what went in, not by what came out.** Errors are made on the partial
# sums, and they stay when the sums cancel:

# %%
terms = [100.0, 0.3, -100.0]
print("exact:", round(sum(terms), 6), "  bfloat16:", in_order(terms))

# %% [markdown]
# The answer is two-thirds too large, with no bug anywhere. Beside the 100s that went in, though,
# the error is tiny. No partial sum can be larger than the sum of the terms' magnitudes, so if no
# term passes through more than *d* additions, then very nearly
#
# > error ≤ *d* × 2⁻⁸ × (sum of the magnitudes of the terms).
#
# **Show that the test can fail.** For 1,024 numbers added in order, *d* is 1,023, and the bound is
# four times the whole sum. A kernel that returned zero would pass. So add a bug on purpose, such as
# a dropped term, and make sure that your test fails.
#
# ## A mistake on purpose
#
# Here is the test that everyone writes first, applied to a correct sum.

# %% raises="AssertionError" says="rtol=1e-07"
np.testing.assert_allclose(in_order(values[:32]), sum(values[:32]))

# %% [markdown]
# Read the two figures that matter: the relative difference, and `rtol=1e-07`. NumPy's default
# tolerance is meant for float64, and is tens of thousands of times finer than a single bfloat16
# rounding. The difference is well under one per cent, so the sum is fine and the test is wrong.
#
# The opposite mistake gives no error. A broken kernel often produces **NaN**, "not a number", and
# every ordered comparison with NaN is false:

# %%
error = abs(float("nan") - 512)
print("error > 1:", error > 1, "   error <= 1:", error <= 1)

# %% [markdown]
# A test that looks for a large error finds none. Ask whether the error is small instead.
#
# ## Exercises
#
# ### Exercise 1 · Predict: where a sum stalls
#
# A total starts at 0, and `step`, a power of two, is added to it again and again. The format has
# `bits` significant bits and rounds ties to even. At what value does the total stop growing? For
# example, `stalls_at(1, 8)` is 256.


# %% answer="rounding-stall"
def stalls_at(step: float, bits: int) -> float:
    # BEGIN SOLUTION
    return step * 2**bits
    # END SOLUTION


# %% points=1
check("rounding-stall", stalls_at)

# %% [markdown] role="hints"
# 1. Try `in_order([0.25] * 2000)` and `in_order([4] * 2000)` in a new cell.
# 2. The total stalls where an ulp first becomes twice the step. How many steps has it taken by then?

# %% [markdown]
# ### Exercise 2 · Write: a sum shaped like a tree
#
# The shortest chains come from adding in pairs, then pairs of pairs, and so on. In
# `((a + b) + c) + d`, the term `a` passes through three additions. In `(a + b) + (c + d)`, no term
# passes through more than two. Such a sum is called a *tree*.
#
# Sum a list of one or more numbers, using only `add(x, y)`, so that no term passes through more
# than log₂ *n* additions, rounded up: 10 for 1,024 numbers, and 3 for 5. The check's numbers count
# their own additions, and have no `+`.


# %% answer="rounding-tree-sum"
def tree_sum(numbers: list, add):
    # BEGIN SOLUTION
    if len(numbers) == 1:
        return numbers[0]
    half = len(numbers) // 2
    return add(tree_sum(numbers[:half], add), tree_sum(numbers[half:], add))
    # END SOLUTION


# %% points=2
check("rounding-tree-sum", tree_sum)

# %% [markdown] role="hints"
# 1. If someone gave you the sum of each half of the list, how many additions would be left?
# 2. Let the function call itself on each half. A list of one number needs no addition, not even
#    of a zero. When it passes, try `tree_sum(values, add16)`.

# %% [markdown]
# ### Exercise 3 · Write: bug or rounding?
#
# `rows` is a float64 array with 16 bfloat16 values in each row. A kernel claims that `got[i]` is
# the sum of row `i`, added in bfloat16 as a tree. Return `True` if rounding, by the bound above,
# can explain every one of its sums, and `False` if it cannot. Some rows hold huge numbers and some
# tiny ones, and some nearly cancel. The check tries your test on correct kernels and on broken
# ones.


# %% answer="rounding-comparison"
def is_only_rounding(got: np.ndarray, rows: np.ndarray) -> bool:
    # BEGIN SOLUTION
    error = np.abs(got - rows.sum(axis=1))
    tolerance = 4 * 2**-8 * np.abs(rows).sum(axis=1)
    return bool(np.all(error <= tolerance))
    # END SOLUTION


# %% points=3
check("rounding-comparison", is_only_rounding)

# %% [markdown] role="hints"
# 1. Each row needs a tolerance of its own. `rows.sum(axis=1)` sums each row.
# 2. In a tree of 16 terms, through how many additions does each term pass? That is *d*.
# 3. Demand that *all* errors are within their tolerances, so that a NaN fails.

# %% [markdown]
# ## Common mistakes
#
# - **Loosening a tolerance until the test passes.** Work out what rounding can do first, and then
#   look at the result.
# - **One tolerance for numbers of all sizes.** It is too strict for the large and too loose for the
#   small.
# - **Testing with random fractions when you need not.** Small whole numbers add and multiply
#   exactly, so `==` works and no bug can hide. Most checks in this course use them.
#
# ## On a real card
#
# `add16` rounds in the textbook way. The card's hardware lines up several terms at once and rounds
# them in a way of its own, so its last bits differ from those here. From lesson 20 on you will see
# those bits. The three rules still apply.

# %% [markdown] role="terms"
# ## New words
#
# - **ulp**: unit in the last place: the gap between a format's neighbouring numbers at some size.
# - **tolerance**: the largest error that a comparison accepts.
# - **NaN**: "not a number", a value that spreads through arithmetic and is equal to nothing.
#
# That is one number. [Lesson 14](14_tiles.ipynb) arranges a thousand of them.
