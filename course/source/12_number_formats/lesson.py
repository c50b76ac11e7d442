# %% [markdown]
# # 12. Number formats
#
# *Part 3. Data · lesson 12 of 42 · relies on [lesson 4](04_arguments_and_results.ipynb)*
#
# Until now our kernels have handled a few whole numbers. Real work means millions of fractions,
# and every byte of them has to be stored and moved. So the card's favourite format, bfloat16,
# spends only two bytes on a number. It can hold a 1 with 38 zeros after it, and yet **it cannot
# count to 257. Why would anyone choose it?**

# %% role="setup"
import math

import numpy as np

import komorebi_lite as km
from course import check


def stored(values, format):
    """Copy up to 32 numbers to the card in a format, and read back what is left of them."""
    with km.Session() as session:
        return session.tensor([values], format, "tile").read()[0, : len(values)].tolist()


# %% [markdown]
# Lessons 14 and 15 explain the last line of `stored`. For now it is a round trip to the card.

# %%
stored([255, 256, 257, 258, 259, 1e38, 0.1], "bfloat16")

# %% role="claims"
assert stored([257, 259], "bfloat16") == [256, 260]

# %% [markdown]
# ## Scientific notation, in binary
#
# We write 6,500 as 6.5 × 10³. A floating-point format does the same in base two: 6.5 is 110.1 in
# binary, which is 1.101 × 2². It stores three things:
#
# - a sign bit;
# - the **exponent**, here 2, which says how large the number is;
# - the **significand**, here 1.101, which holds its digits. The first digit is always 1, so only
#   the *fraction* after the point is stored, so the format has one more *significant bit* than it
#   stores.

# %%
km.views.number(6.5)

# %% [markdown]
# (The exponent is stored with a fixed number added, 127 in float32, so that it needs no sign.)
#
# A format is a way to share out the bits. More exponent bits give more *range*: larger and smaller
# numbers. More significand bits give more *precision*: more correct digits.
#
# | Format | Bytes | Exponent bits | Significant bits | Largest number |
# |---|---|---|---|---|
# | float32 | 4 | 8 | 24 | about 3 × 10³⁸ |
# | float16 | 2 | 5 | 11 | 65,504 |
# | bfloat16 | 2 | 8 | 8 | about 3 × 10³⁸ |
#
# The two small formats made opposite choices. Here is what each does to the same four numbers.

# %%
for format in ("float32", "float16", "bfloat16"):
    print(f"{format:9}", *(f"{x:14.8g}" for x in stored([1 / 3, 1001, 1e-9, 1e6], format)))

# %% role="claims"
assert stored([1001, 1e-9, 1e6], "float16") == [1001, 0, math.inf]
assert abs(stored([1 / 3], "float16")[0] - 1 / 3) < abs(stored([1 / 3], "bfloat16")[0] - 1 / 3)

# %% [markdown]
# float16 comes closer to a third, and it keeps 1,001. But it turned one number into zero and
# another into infinity, and an infinity spoils every sum that it touches. bfloat16 makes a small
# error in most numbers, and a large error in none of them. That suits a neural network, whose
# numbers need not be exact but have very different sizes.
#
# ## The gaps grow
#
# With 8 significant bits there are 128 significands, from 1.0000000 to 1.1111111. So bfloat16 has
# 128 evenly spaced numbers from 1 up to 2, another 128 from 2 up to 4, and so on. Each time the
# exponent goes up by one, the gap between neighbours doubles. From 128 to 256 the gap is 1. From
# 256 to 512 it is 2, so 257 cannot be stored.
#
# Pick a number, and see what each format keeps of it.

# %%
km.views.explore(
    lambda value: km.views.number(value), value=[257, 1, 1.5, -1.5, 0.1, 255, 259, 70000]
)

# %% [markdown]
# ## Rounding, on the bits
#
# Look at the patterns again: a bfloat16 is the top half of a float32. To convert, you could just
# drop the low 16 bits. But that always moves a number towards zero, and a million errors in one
# direction add up. So the host looks at the bits that it drops:
#
# - if they are less than half of one kept unit, it keeps the top as it is;
# - if they are more than half, it adds 1 to the top;
# - if they are exactly half, it picks whichever of the two is even.
#
# This is **rounding to nearest, ties to even**. Both 257 and 259 are ties, and one goes down while
# the other goes up. (`.view(np.uint32)` takes the same 32 bits as a whole number, so that we can
# cut it in two.)

# %%
for value in (257, 259):
    pattern = int(np.float32(value).view(np.uint32))
    top, dropped = pattern >> 16, pattern & 0xFFFF
    print(f"{value}: top {top:016b}, dropped {dropped:016b} -> {stored([value], 'bfloat16')[0]}")

# %% [markdown]
# If adding 1 overflows the fraction, the carry runs into the exponent, and the result is the next
# power of two. The layout was designed so that this gives the right number.
#
# ## Sharing an exponent
#
# Can we go below two bytes? Neighbouring numbers in a matrix are often of similar size, so their
# exponents say nearly the same thing. A **block float** stores one exponent for a block of 16
# numbers: that of the largest. Each number is then a sign and a small whole number of *steps*, and
# the shared exponent sets the size of a step.
#
# In `bfp8_b` a number has 7 bits for its steps, so 16 numbers take 17 bytes where bfloat16 needs
# 32. If the largest lies between 4 and 8, a step is 8 / 2⁷ = 1/16, and every number of the block
# becomes a multiple of that. So 5.3, which is 84.8 steps, is stored as 85.

# %%
readings = [5.3, 1.7, -2.2, 0.4, 0.03]
stored(readings, "bfp8_b")

# %% role="claims"
assert stored(readings, "bfp8_b") == [round(x * 16) / 16 for x in readings]

# %% [markdown]
# ## A mistake on purpose
#
# That looks good enough, at half the size. So let us add one more reading to the block.

# %%
stored([*readings, 900], "bfp8_b")

# %% role="claims"
assert set(stored([*readings, 900], "bfp8_b")[:5]) == {0, 8}

# %% [markdown]
# There is no message, because nothing went wrong: the format did what it promises. With 900 in the
# block a step is 8, so 5.3 became one step and the rest became none. In a block float, the
# precision of each number depends on its neighbours.
#
# ## Exercises
#
# These are about formats with any number of bits, so `stored` cannot answer them. It can test your
# ideas, though.
#
# ### Exercise 1 · Predict: the gap
#
# A format has `bits` significant bits, including the first one, which is not stored, and all the
# range that you need. For a positive `x`, give the gap between the format's numbers there: from the
# one at or below `x` to the next. So `gap_at(257, 8)` is 2, and `gap_at(1, 8)` is 1/128.


# %% answer="format-gap"
def gap_at(x: float, bits: int) -> float:
    # BEGIN SOLUTION
    exponent = math.floor(math.log2(x))
    return 2.0 ** (exponent - (bits - 1))
    # END SOLUTION


# %% points=1
check("format-gap", gap_at)

# %% [markdown] role="hints"
# 1. Between which two powers of two does `x` lie? `math.log2` and `math.floor` will tell you, for
#    numbers below 1 as well.
# 2. From 2ᵉ up to the next power there are 2^(bits − 1) numbers, evenly spaced.

# %% [markdown]
# ### Exercise 2 · Complete: round a pattern
#
# `pattern` is a float32's bits, as a whole number. Drop its lowest `dropped` bits, rounding to
# nearest with ties to even, and give the bits that are kept. With `dropped` = 16, that is the
# bfloat16. For example, `round_pattern(0b10110, 2)` is a tie between `0b101` and `0b110`, and gives
# `0b110`.


# %% answer="format-round-bits"
def round_pattern(pattern: int, dropped: int) -> int:
    top = pattern >> dropped
    rest = pattern - (top << dropped)
    # BEGIN SOLUTION
    half = 1 << (dropped - 1)
    if rest > half or (rest == half and top % 2 == 1):
        top += 1
    # END SOLUTION
    return top


# %% points=2
check("format-round-bits", round_pattern)

# %% [markdown] role="hints"
# 1. One unit of `top` is worth `1 << dropped`. What is `rest` at an exact tie?
# 2. There are two reasons to add 1 to `top`. The second needs to know whether `top` is odd.

# %% [markdown]
# ### Exercise 3 · Write: encode a block
#
# Encode a list of numbers, not all zero, as a block float with `bits` bits for each number's steps.
# Return `(step, counts)`, so that `counts[i] * step` stands for `values[i]`.
#
# - Take the first power of two that is greater than every magnitude. The step is that, divided by
#   `2**bits`.
# - Each count is the nearest whole number of steps, with its sign. Its magnitude must fit in `bits`
#   bits: one that rounds up to `2**bits` is held at one less.
#
# For example, `encode_block([5.3, -2.2], 7)` is `(0.0625, [85, -35])`.


# %% answer="format-encode-block"
def encode_block(values: list[float], bits: int) -> tuple[float, list[int]]:
    # BEGIN SOLUTION
    largest = max(abs(value) for value in values)
    step = 2.0 ** (math.floor(math.log2(largest)) + 1 - bits)
    most = 2**bits - 1
    return step, [max(-most, min(most, round(value / step))) for value in values]
    # END SOLUTION


# %% points=3
check("format-encode-block", encode_block)

# %% [markdown] role="hints"
# 1. The number of greatest magnitude may be negative.
# 2. The step is the gap of exercise 1, at that magnitude.
# 3. `round(value / step)` is nearly the count. Try it on 7.99 with 7 bits, then limit it on both
#    sides with `min` and `max`.

# %% [markdown]
# ## Common mistakes
#
# - **Keeping counts or indices in bfloat16.** Past 256 they collide. The card has `"uint32"` and
#   `"int32"` for those.
# - **Taking float16 and bfloat16 for the same thing.** They have the same size, and the same bits
#   mean quite different numbers.
# - **A block float for numbers of very different sizes.** One large number can turn fifteen others
#   into zero.
#
# ## On a real card
#
# The formats and their sizes are the card's own, and it has still smaller block floats, `bfp4_b`
# and `bfp2_b`. Ties go to even when the *host* converts. The card's own arithmetic rounds most ties
# away from zero, and so does the emulator.

# %% [markdown] role="terms"
# ## New words
#
# - **exponent**: the part of a floating-point number that says which power of two it is near.
# - **significand**: the part of a floating-point number that holds its digits. Their number is the format's significant bits.
# - **bfloat16**: the top half of a float32: the same range, with 8 significant bits.
# - **block float**: a format in which 16 neighbours share one exponent, such as `bfp8_b`.
#
# One rounding is small. [Lesson 13](13_rounding_and_tolerances.ipynb) asks what happens after a
# thousand.
