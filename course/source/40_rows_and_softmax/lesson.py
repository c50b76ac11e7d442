# %% [markdown]
# # 40. Rows and softmax
#
# *Part 6. Practice · lesson 40 of 42 · relies on [lesson 39](39_fusing.ipynb)*
#
# A network's last layer gives a score to each possible answer, say 2, 1 and −1. We would rather
# have probabilities. **Softmax** makes them: raise e to each score, so that all are positive, and
# divide by the total, so that they add up to 1.
#
# Only the differences between the scores matter. Adding 100 to each multiplies the top and the
# bottom of every fraction by the same e¹⁰⁰, and changes nothing. That is the mathematics.
# **Does the card agree?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import rows
from course.given.layers import send

X, ONES, WORK, COLUMN, OUT = 0, 1, 2, 3, 16
ROW_SUM = {"pool": km.PoolType.SUM, "dim": km.ReduceDim.REDUCE_ROW}
ROW_MAX = {"pool": km.PoolType.MAX, "dim": km.ReduceDim.REDUCE_ROW}


# %%
def softmax(scores):
    powers = np.exp(np.asarray(scores, float))
    return powers / powers.sum(axis=-1, keepdims=True)


print(softmax([2, 1, -1]).round(3), softmax([102, 101, 99]).round(3))

# %% [markdown]
# Each row of a matrix is one set of scores. Last lesson's activations treated every number alone,
# but here a number needs the total of its row, and the row may run across several tiles. So we
# need two new operations: from a row to one number, and from one number back to a row.
#
# ## From a row to a number
#
# Combining many numbers into one is a **reduction**, and the matrix unit has a call for it.
# `reduce_tile(buffer, scaler, i, j, register, pool=..., dim=...)` reduces tile `i` of the buffer.
# `pool` chooses a sum or a maximum, and `dim` the direction. Our dictionaries `ROW_SUM` and
# `ROW_MAX` hold both, so that `**ROW_SUM` passes the two keywords at once. A second call on the
# same register continues from the first, which is how a row can be longer than a tile.
#
# The unit multiplies as it reduces, so it wants a second tile, the *scaler*, filled with one
# number; `j` is its place in its buffer. We keep a tile of ones in the buffer `ONES`. The init,
# `reduce_init(buffer, scaler, out, pool=..., dim=...)`, also names the buffer that the result will
# be packed into.
#
# A scaler other than 1 needs care. A sum along rows or columns is multiplied by it once. A sum of
# the whole tile (`REDUCE_SCALAR`) is multiplied by it twice, so a tile's mean needs 1/32, not
# 1/1024. A maximum uses only the scaler's power of two, so 3 acts as 2.
#
# As in the last lesson, we write only the step for one strip. The matrix is `Wt` tiles wide.
# `rows.run` calls our step with each strip at the front of `X`, and pops the strip afterwards.


# %%
def row_sums(core: km.Compute, Wt: int) -> None:
    core.reduce_init(X, ONES, OUT, **ROW_SUM)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(X, ONES, n, 0, 0, **ROW_SUM)
    send(core, OUT)
    core.reduce_uninit()


stairs = np.arange(64) <= 2 * np.arange(32)[:, None]
sums = rows.run(row_sums, stairs.astype(float), out_tiles=1).values
km.views.matrices({"two tiles in": stairs.astype(float), "one tile out": sums}, title="Row sums")

# %% role="claims"
assert (sums[:, 0] == stairs.sum(axis=1)).all() and not sums[:, 1:].any()

# %% [markdown]
# The card works only with whole tiles, so the 32 sums come as a whole tile. They are in **column
# 0**, each in its own row. The rest is zero because `reduce_init` tells the packer to write zeros
# there, and the packer goes on doing so until `reduce_uninit`. No other init in this course has to
# be undone.
#
# ## From a number to a row
#
# The way back is a **broadcast**: an element-wise operation that repeats a part of its second tile.
# `mul_tiles_bcast_cols(first, second, i, j, register)` acts as if column 0 of the second tile had
# been copied into all 32 columns. Its init is `mul_bcast_cols_init(first, second)`. Write `add` or
# `sub` for `mul` in both names, and it adds or subtracts the repeated tile. Write `rows` for
# `cols`, and it repeats row 0 downwards instead.
#
# The names are easy to confuse. Reducing each *row* leaves a *column*, so `REDUCE_ROW` is followed
# by `bcast_cols`. Here we add those same sums to a blank tile. What will you see if you choose
# `rows`?


# %%
def add_cols(core: km.Compute, Wt: int) -> None:
    core.add_bcast_cols_init(X, X)
    core.tile_regs_acquire()
    core.add_tiles_bcast_cols(X, X, 0, 1, 0)  # Tile 0 of X is blank, and tile 1 holds the sums.
    send(core, OUT)


def add_rows(core: km.Compute, Wt: int) -> None:
    core.add_bcast_rows_init(X, X)
    core.tile_regs_acquire()
    core.add_tiles_bcast_rows(X, X, 0, 1, 0)
    send(core, OUT)


def spread(direction):
    step = add_cols if direction == "cols" else add_rows
    result = rows.run(step, np.hstack([np.zeros((32, 32)), sums]), out_tiles=1).values
    return km.views.matrices({"sums": sums, "result": result}, title=f"bcast_{direction}")


km.views.explore(spread, direction=["cols", "rows"])

# %% role="claims"
wrong_way = rows.run(add_rows, np.hstack([np.zeros((32, 32)), sums]), out_tiles=1).values
assert (wrong_way[:, 0] == sums[0, 0]).all() and not wrong_way[:, 1:].any()

# %% [markdown]
# With `cols`, every number gets its own row's sum. With `rows`, the top row's sum is copied down
# column 0, and the other 31 sums are never looked at. No rule is broken, so nothing warns you.
#
# ## Softmax in three passes
#
# Reductions and broadcasts read from buffers, so each pass leaves its result in a buffer of
# compute's own. `WORK` has room for a strip, and `COLUMN` for one tile. There is no broadcast that
# divides, so we take 1 / total on the vector unit, while the totals are still in their register.


# %%
def plain_softmax(core: km.Compute, Wt: int) -> None:
    core.copy_init(X)  # 1. WORK = exp(x)
    core.exp_tile_init()
    for n in range(Wt):
        core.tile_regs_acquire()
        core.copy_tile(X, n, 0)
        core.exp_tile(0)
        send(core, WORK)
    core.cb_wait_front(WORK, Wt)

    core.reduce_init(WORK, ONES, COLUMN, **ROW_SUM)  # 2. COLUMN = 1 / the total of each row
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(WORK, ONES, n, 0, 0, **ROW_SUM)
    core.recip_tile_init()
    core.recip_tile(0)
    send(core, COLUMN)
    core.reduce_uninit()
    core.cb_wait_front(COLUMN, 1)

    core.mul_bcast_cols_init(WORK, COLUMN)  # 3. OUT = WORK * COLUMN
    for n in range(Wt):
        core.tile_regs_acquire()
        core.mul_tiles_bcast_cols(WORK, COLUMN, n, 0, 0)
        send(core, OUT)
    core.cb_pop_front(WORK, Wt)
    core.cb_pop_front(COLUMN, 1)


scores = np.random.default_rng(40).integers(-3, 4, (32, 64))
card = rows.run(plain_softmax, scores)
print(f"largest error: {np.abs(card.values / softmax(scores) - 1).max():.1%}")
print(f"DRAM traffic: {card.trace.dram_bytes // 2048} tiles")

# %% role="claims"
assert np.abs(card.values / softmax(scores) - 1).max() < 0.025
assert card.trace.dram_bytes == 5 * 2048

# %% [markdown]
# That is as close as a few roundings to bfloat16 allow. And the three passes are fused: two tiles
# and the scaler came in, and two went out.
#
# ## Now shift the scores
#
# Back to our question. Let every row hold the *same* scores, plus a shift that grows from −124 in
# the top row to 124 in the bottom one. All 32 rows should come out alike.

# %%
shifts = np.arange(-124, 125, 8)
shifted = scores[0] + shifts[:, None]
broken = rows.run(plain_softmax, shifted).values

km.views.matrices({"should be": softmax(shifted), "the card's": broken}, title="Shifted rows")

# %%
km.views.lines(
    {"the card's": (shifts, broken.sum(axis=1))},
    x="shift",
    y="total of the row",
    title="Probabilities should add up to 1",
)

# %% role="claims"
totals = broken.sum(axis=1)
assert np.allclose(totals[abs(shifts) < 80], 1, atol=0.03) and not totals[abs(shifts) > 95].any()
assert 88 < np.log(np.finfo(np.float32).max) < 89

# %% [markdown]
# Beyond 80 or 90 either way, the probabilities are gone, and no error told us. The largest bfloat16
# is about 3 × 10³⁸, which e⁸⁹ already exceeds. That is **overflow**: the power becomes infinity, so
# does the total, and 1 / infinity is 0. (NumPy would then call infinity × 0 a NaN. Our matrix unit
# gives 0, which is easier to miss.) At the other end the powers are too small to hold, and become 0
# themselves. float32 would not help, since it has the same range. NumPy was right only because it
# used float64, which fails at 710.
#
# In exact arithmetic a shift changes nothing, so we may choose the shift. **Subtract from each row
# its own largest score.** Then the largest power is e⁰ = 1, so nothing overflows, and the total is
# at least 1. A power may still become 0, but only one that was too small to matter. Softmax
# libraries all do this, and in exercise 4 so will yours.
#
# ## A mistake on purpose
#
# Here is a common mistake: starting the next operation without `reduce_uninit`.


# %% raises="KernelFault" says="reduce_uninit"
def unfinished(core: km.Compute, Wt: int) -> None:
    core.reduce_init(X, ONES, COLUMN, **ROW_MAX)
    core.tile_regs_acquire()
    core.reduce_tile(X, ONES, 0, 0, 0, **ROW_MAX)
    send(core, COLUMN)
    core.sub_bcast_cols_init(X, COLUMN)


rows.run(unfinished, scores)

# %% [markdown]
# The message quotes the new init, and the reduction that is still set up. On a card you would get
# tiles with one good column and 31 of zeros, from code that looks correct. It is the packer that
# writes the zeros. So if you need them, pack first and call `reduce_uninit` afterwards. If the next
# step reads only the result's column, as a broadcast does, either order works.
#
# ## Exercises
#
# The kernels here are steps for `rows.run`. Each must get its numbers from the matrix and vector
# units, with `reduce_tile` to go along the rows, and must leave `WORK` and `COLUMN` empty.
# `COLUMN` holds one tile: pop it before you send another there.
#
# ### Exercise 1 · Predict: what the padding takes
#
# Ten scores do not fill a tile's row, so the host pads them with zeros, up to a multiple of 32. A
# softmax kernel cannot tell padding from scores. Given one row's real `scores`, as a list of any
# length, what is the total of the probabilities that those real scores get? Ignore rounding.


# %% answer="softmax-padding"
def share_left(scores: list[float]) -> float:
    # BEGIN SOLUTION
    real = np.exp(scores).sum()
    padding = -len(scores) % 32
    return real / (real + padding)
    # END SOLUTION


# %% points=1
check("softmax-padding", share_left)

# %% [markdown] role="hints"
# 1. Zeros are harmless in a matmul. What is e⁰?
# 2. Each place of padding adds 1 to the total. A row of 40 has 24 such places, and a row of 64 none.

# %% [markdown]
# ### Exercise 2 · Repair: centring
#
# This step should subtract from each number the mean of its row, as many networks do between
# layers. It has three faults. The card reports only one of them as a broken rule; for the others,
# read what the check says about the numbers.


# %% answer="softmax-repair-centring"
def centred(core: km.Compute, Wt: int) -> None:
    core.reduce_init(X, ONES, COLUMN, **ROW_SUM)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(X, ONES, n, 0, 0, **ROW_SUM)
    core.fill_tile_init()
    # BEGIN SOLUTION
    core.fill_tile(1, 1 / (32 * Wt))
    core.mul_binary_tile_init()
    core.mul_binary_tile(0, 1, 0)
    send(core, COLUMN)
    core.reduce_uninit()

    core.cb_wait_front(COLUMN, 1)
    core.sub_bcast_cols_init(X, COLUMN)
    for n in range(Wt):
        core.tile_regs_acquire()
        core.sub_tiles_bcast_cols(X, COLUMN, n, 0, 0)
        # STARTER
        # core.fill_tile(1, 1 / 32)
        # core.mul_binary_tile_init()
        # core.mul_binary_tile(0, 1, 0)
        # send(core, COLUMN)
        #
        # core.cb_wait_front(COLUMN, 1)
        # core.sub_bcast_rows_init(X, COLUMN)
        # for n in range(Wt):
        #     core.tile_regs_acquire()
        #     core.sub_tiles_bcast_rows(X, COLUMN, n, 0, 0)
        # END SOLUTION
        send(core, OUT)
    core.cb_pop_front(COLUMN, 1)


# %% points=2
check("softmax-repair-centring", centred)

# %% [markdown] role="hints"
# 1. Where in their tile do the means lie? Which part of it does this broadcast repeat?
# 2. One fault shows only when a row is longer than a tile. How many numbers went into each sum?

# %% [markdown]
# ### Exercise 3 · Write: the smallest of each row
#
# Send one tile to `OUT` for each strip, with the *smallest* number of each row in column 0. The
# other columns may hold anything. The matrix unit can find a largest, but has no pool for a
# smallest. [Lesson 39's table](39_fusing.ipynb) has all the other calls that you need.


# %% answer="softmax-row-smallest"
def row_smallest(core: km.Compute, Wt: int) -> None:
    # BEGIN SOLUTION
    core.copy_init(X)
    core.negative_tile_init()
    for n in range(Wt):
        core.tile_regs_acquire()
        core.copy_tile(X, n, 0)
        core.negative_tile(0)
        send(core, WORK)
    core.cb_wait_front(WORK, Wt)
    core.reduce_init(WORK, ONES, OUT, **ROW_MAX)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(WORK, ONES, n, 0, 0, **ROW_MAX)
    core.negative_tile(0)
    send(core, OUT)
    core.reduce_uninit()
    core.cb_pop_front(WORK, Wt)
    # END SOLUTION


# %% points=2
check("softmax-row-smallest", row_smallest)

# %% [markdown] role="hints"
# 1. What happens to the order of some numbers when you change all their signs?
# 2. `negative_tile` works on a register, and `reduce_tile` reads from a buffer. So go through `WORK`.
# 3. Negate each tile into `WORK`, reduce those with `ROW_MAX`, and negate the result before you
#    send it.

# %% [markdown]
# ### Exercise 4 · Write: a softmax for large scores
#
# Write a softmax for whole-number scores anywhere from −250 to 250, in rows of any whole number of
# tiles. Rows may lie far apart, and so may the scores within one row. Each probability must be
# within 4% of the true one, or within 0.00001.


# %% answer="softmax-large-inputs"
def safe_softmax(core: km.Compute, Wt: int) -> None:
    # BEGIN SOLUTION
    core.reduce_init(X, ONES, COLUMN, **ROW_MAX)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(X, ONES, n, 0, 0, **ROW_MAX)
    send(core, COLUMN)
    core.reduce_uninit()

    core.cb_wait_front(COLUMN, 1)
    core.sub_bcast_cols_init(X, COLUMN)
    core.exp_tile_init()
    for n in range(Wt):
        core.tile_regs_acquire()
        core.sub_tiles_bcast_cols(X, COLUMN, n, 0, 0)
        core.exp_tile(0)
        send(core, WORK)
    core.cb_pop_front(COLUMN, 1)
    core.cb_wait_front(WORK, Wt)

    core.reduce_init(WORK, ONES, COLUMN, **ROW_SUM)
    core.tile_regs_acquire()
    for n in range(Wt):
        core.reduce_tile(WORK, ONES, n, 0, 0, **ROW_SUM)
    core.recip_tile_init()
    core.recip_tile(0)
    send(core, COLUMN)
    core.reduce_uninit()

    core.cb_wait_front(COLUMN, 1)
    core.mul_bcast_cols_init(WORK, COLUMN)
    for n in range(Wt):
        core.tile_regs_acquire()
        core.mul_tiles_bcast_cols(WORK, COLUMN, n, 0, 0)
        send(core, OUT)
    core.cb_pop_front(WORK, Wt)
    core.cb_pop_front(COLUMN, 1)
    # END SOLUTION


# %% points=3
check("softmax-large-inputs", safe_softmax)

# %% [markdown] role="hints"
# 1. Start from `plain_softmax`. What must be known about a row before its first power is taken?
# 2. Add a pass in front that puts the rows' maxima in `COLUMN`. A broadcast leaves its result in a
#    register, just as `copy_tile` did, so the subtraction needs no pass of its own.
# 3. `COLUMN` holds one tile. Pop the maxima before you send the totals there.

# %% [markdown]
# ## Common mistakes
#
# - **`bcast_rows` after `REDUCE_ROW`.** It runs without complaint. The results lie in a column.
# - **A round for each tile of a reduction.** Acquiring clears the register, so keep one round for
#   the whole row.
# - **One maximum for the whole tile or matrix.** Nothing overflows, but a row far below the others
#   vanishes.
# - **Zeros as padding.** Pad scores with a large negative number, whose power is 0.
# - **Testing only on small scores.** The plain softmax passes all such tests.
#
# ## On a real card
#
# The calls for reductions and broadcasts are Tenstorrent's; `rows.run` and `send` belong to this
# course. In C++ the pool and the direction are template arguments, as in
# `reduce_tile<PoolType::SUM, ReduceDim::REDUCE_ROW>(...)`. Our reductions and our exp are
# approximations of the card's, checked against NumPy only, so expect other last bits, and perhaps
# other wrong values after an overflow. Nor have we confirmed, on a card or a simulator, that a
# second `reduce_tile` carries on from the first as ours does.
#
# All our buffers here have one format. If yours differ, note that a row's sum takes the scaler as
# its first source: call `reconfig_data_format(scaler, buffer)` before its init.
#
# We kept a whole strip in L1, and real rows may be too long for that. One solution, which we have
# not tried here, is to carry a running maximum and a running total, and to rescale the total
# whenever the maximum rises.

# %% [markdown] role="terms"
# ## New words
#
# - **softmax**: turns a row of scores into probabilities: e to each score, divided by the total of those powers.
# - **reduction**: combining many numbers into one, such as a row's sum or its maximum.
# - **broadcast**: repeating one row, column or number of a tile, to fill a tile for an element-wise operation.
# - **overflow**: a result too large for its format. A float becomes infinity.
#
# Next, [lesson 41](41_kernels_in_cpp.ipynb) takes your kernels to the language that a card runs.
