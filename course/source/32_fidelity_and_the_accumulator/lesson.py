# %% [markdown]
# # 32. Fidelity and the accumulator
#
# *Part 4. Tiling · lesson 32 of 42 · relies on [lesson 13](13_rounding_and_tolerances.ipynb), [lesson 21](21_the_matrix_unit.ipynb) and [lesson 31](31_sharing_operands.ipynb)*
#
# Every speed-up so far was free: the answer stayed the same, to the last bit. The ones that remain
# have a price. They make the arithmetic cheaper by making it rougher. **How much accuracy does each
# one cost, and is the slowest setting really the most accurate?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import blocked, ladder, multicast, naive
from course.given.matmul import Precision

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Three settings
#
# No kernel changes today. The host has three choices, which `Precision` gathers.
#
# | Setting | In the program | What it changes |
# |---|---|---|
# | `fidelity` | `math_fidelity` | one to four passes over the bits, at 16 cycles each |
# | `inputs` | the formats of A, B and their buffers | bytes in a tile: 2,048 for bfloat16, 1,088 for `"bfp8_b"`, 576 for `"bfp4_b"` |
# | `wide` | `fp32_dest_acc_en` | whether the accumulator holds bfloat16 or float32 |
#
# The two `bfp` formats are the block floats of [lesson 12](12_number_formats.ipynb). LoFi makes the
# matrix unit four times as fast as HiFi4. What do you expect it to do for the running problem?

# %%
runs = {
    "HiFi4, bfloat16": ladder.result(31),
    "LoFi, bfloat16": multicast.run(ladder.A, ladder.B, precision=Precision("LoFi")),
    "HiFi4, bfp8_b": multicast.run(ladder.A, ladder.B, precision=Precision(inputs="bfp8_b")),
    "LoFi, bfp8_b": ladder.result(32),
}
km.views.bars({name: run.cycles for name, run in runs.items()})

# %% role="claims"
usual, lofi, small, both = (run.cycles for run in runs.values())
assert 0.85 < lofi / usual < 0.92 and both < small < lofi
assert all(np.array_equal(run.values, ladder.A @ ladder.B) for run in runs.values())

# %% [markdown]
# LoFi saves only about a tenth. Last lesson's timeline could have told us: multiplying was only one
# phase of four. Smaller tiles do more, because they shorten the fetch *and* the multicast. Fidelity
# pays in full only for a kernel on the flat part of the roof.
#
# All four results are exact, but only because our matrices hold nothing except -1, 0 and 1. To see
# the price we need ordinary numbers.
#
# ## Measuring the error
#
# We take random numbers with a bell curve, as a network's weights roughly are, and compare with
# NumPy's float64. Some results are near zero by chance, so dividing each error by its own result
# would mislead. We divide the typical error by the typical result. (`np.linalg.norm` is the square
# root of the sum of the squares.)


# %%
def card_and_exact(K, precision):
    rng = np.random.default_rng(32)
    a, b = rng.normal(size=(32, K)), rng.normal(size=(K, 64))
    return blocked.run(a, b, block=(1, 2), copies=1, precision=precision).values, a @ b


def error(K, precision):
    card, exact = card_and_exact(K, precision)
    return np.linalg.norm(card - exact) / np.linalg.norm(exact)


FIDELITIES = ["LoFi", "HiFi2", "HiFi3", "HiFi4"]
short = {fidelity: 100 * error(64, Precision(fidelity)) for fidelity in FIDELITIES}
km.views.bars(short, unit="error, %", title="K = 64")

# %% [markdown]
# One pass takes 7 significant bits of the left number and 5 of the right. The second adds the next
# 5 of the right. The third adds the next 4 of the left, against the right's first 5, and the fourth
# multiplies the two leftovers together. A bfloat16 has only 8 bits, so after two passes just one
# bit of the left number is missing. That is why the first step gains so much, and the others so
# little.
#
# Now let the sums get longer.

# %%
Ks = [64, 256, 1024, 4096]
settings = {
    "LoFi": Precision("LoFi"),
    "HiFi4": Precision("HiFi4"),
    "HiFi4, wide": Precision("HiFi4", wide=True),
}
curves = {name: (Ks, [100 * error(K, each) for K in Ks]) for name, each in settings.items()}
km.views.lines(curves, x="K", y="error, %", log="xy")

# %% role="claims"
assert short["HiFi2"] < short["LoFi"] / 3 and short["HiFi4"] > short["HiFi2"] / 2
rough, fine, wide = (errors for _, errors in curves.values())
assert fine[0] < rough[0] and fine[-1] > rough[-1] and max(wide) < 1.2 * min(wide) < 0.5

# %% [markdown]
# At K = 4,096, HiFi4 is *worse* than LoFi.
#
# The trouble is not in the products but in the total. The accumulator is a bfloat16, with 8
# significant bits, and every pass of every K step rounds it again. A longer sum means more
# roundings, of a larger total. But LoFi suffers from that too, so how can it come out ahead? Let us
# see which *way* the errors lean.

# %%
lean = {}
for fidelity, wide in (("LoFi", True), ("HiFi4", False), ("LoFi", False)):
    card, exact = card_and_exact(4096, Precision(fidelity, wide))
    lean[fidelity, wide] = np.abs(card).mean() / np.abs(exact).mean() - 1
    print(f"{fidelity:5} wide={wide!s:5}  results' size: {lean[fidelity, wide]:+.1%}")

# %% role="claims"
assert lean["LoFi", True] < -0.01 < 0 < lean["LoFi", False] < lean["HiFi4", False] / 2

# %% [markdown]
# The first line is LoFi's own error, with the accumulator's taken away. It drops bits, so its
# results are too small. The second is the accumulator's own. Its rounding sends ties away from
# zero, so over a long sum the results creep *outwards*. In the third line, the two faults partly
# cancel. That is luck, and nothing to build on.
#
# In the end a total grows so large that what we add is lost altogether. Here is a sum of 16,384
# ones:

# %%
ones = np.ones((32, 16_384))
totals = [
    naive.run(ones, ones.T, precision=Precision(wide=wide)).values[0, 0] for wide in (False, True)
]
print(f"bfloat16 accumulator: {totals[0]:,.0f}    float32 accumulator: {totals[1]:,.0f}")

# %% role="claims"
assert totals == [8192, 16384]

# %% [markdown]
# The cure is the second of those, which was also the flat curve in the chart. A **wide
# accumulator** keeps the total in float32, and rounds it to bfloat16 once, when it is packed. Its
# error does not grow with K. What is left is mostly the rounding of the inputs and of that one
# result.
#
# So there are three sources of error, one for each setting, and the largest decides. Passes spent
# on bits that the format has already dropped, or that the accumulator is about to, are wasted.
# Explore for yourself; you will need this for exercise 3.


# %%
def compare(K=512, inputs="bfloat16", wide=False):
    errors = {name: 100 * error(K, Precision(name, wide, inputs)) for name in FIDELITIES}
    return km.views.bars(errors, unit="error, %", title=f"K = {K}, {inputs}, wide={wide}")


km.views.explore(
    compare, K=[64, 512, 2048], inputs=["bfloat16", "bfp8_b", "bfp4_b"], wide=[False, True]
)

# %% [markdown]
# ## A mistake on purpose
#
# If the wide accumulator is so good, why is it not always on? Let us use it with sub-blocks of 2 ×
# 4, which fill the eight registers nicely. (`blocked.multiply_sub_block` is lesson 28's loop over
# K.)


# %% raises="KernelFault" says="register 4 does not exist"
def eight_at_once(core, job, rows, columns):
    core.cb_wait_front(LEFT, 2 * job.Kt)
    core.cb_wait_front(RIGHT, job.Kt * 4)
    core.tile_regs_acquire()
    blocked.multiply_sub_block(core, job.Kt, 4, range(2), range(4))


kernels = blocked.kernels(multiply=eight_at_once)
blocked.run(
    np.ones((64, 96)), np.ones((96, 128)), (2, 4), using=kernels, precision=Precision(wide=True)
)

# %% [markdown]
# The registers are a fixed amount of memory. Numbers twice as wide leave room for half as many
# tiles, so a round has four. One word changed on the host has broken a kernel that was right. Ours
# survived because its sub-blocks are 2 × 2.
#
# ## The whole climb

# %%
ladder.chart(32)

# %%
km.views.roofline(ladder.results(32), cores=60, fidelity="LoFi")

# %% role="claims"
assert ladder.result(25).cycles / ladder.result(32).cycles > 200

# %% [markdown]
# More than 200 times faster than lesson 25, and the same 4,320 tile products throughout. Only the
# last step made a product any cheaper, which is why the floor has dropped to a quarter. All the
# rest came from who made each tile, where its inputs were kept, and how they got there.
#
# ## Exercises
#
# ### Exercise 1 · Predict: enough passes
#
# Every left number has at most `left_bits` significant bits, from 1 to 11, and every right number
# at most `right_bits`, from 1 to 10. The format and the accumulator are wide enough to lose
# nothing. Return the name of the cheapest fidelity whose products are exact. The check finds out on
# the card.


# %% answer="precision-passes"
def enough(left_bits: int, right_bits: int) -> str:
    # BEGIN SOLUTION
    if left_bits <= 7:
        return "LoFi" if right_bits <= 5 else "HiFi2"
    return "HiFi3" if right_bits <= 5 else "HiFi4"
    # END SOLUTION


# %% points=1
check("precision-passes", enough)

# %% [markdown] role="hints"
# 1. Each number has a high part and perhaps a low part. Which pair of parts does each pass
#    multiply?
# 2. A pass whose part is missing adds nothing, but the passes always come in order. You cannot have
#    the third without the second.

# %% [markdown]
# ### Exercise 2 · Repair: four registers
#
# This function makes a block from its strips, as in [lesson 28](28_blocks_in_l1.ipynb), with a
# whole row of the block in each round. It worked for widths up to 8 until the accumulator was made
# wide. Mend it. The tiles must still come out row by row, and you may use no more rounds than it
# takes to go along each row four tiles at a time. `naive.send_registers(core, n)` ends a round by
# packing registers 0 to `n - 1`.


# %% answer="precision-four-registers"
def row_at_a_time(core: km.Compute, Kt: int, height: int, width: int) -> None:
    for row in range(height):
        # BEGIN SOLUTION
        for first in range(0, width, 4):
            count = min(4, width - first)
            core.tile_regs_acquire()
            for k, n in np.ndindex(Kt, count):
                core.matmul_tiles(LEFT, RIGHT, row * Kt + k, k * width + first + n, n)
            naive.send_registers(core, count)
        # STARTER
        # core.tile_regs_acquire()
        # for k, n in np.ndindex(Kt, width):
        #     core.matmul_tiles(LEFT, RIGHT, row * Kt + k, k * width + n, n)
        # naive.send_registers(core, width)
        # END SOLUTION


# %% points=2
check("precision-four-registers", row_at_a_time)

# %% [markdown] role="hints"
# 1. A row of 7 needs two rounds. How many tiles are in the second?
# 2. `n` is doing two jobs: a column of the strip, and a register. In the second round they differ.

# %% [markdown]
# ### Exercise 3 · Tune: as cheap as is allowed
#
# Three jobs multiply bell-curve numbers on one core, where fidelity does show in the time. Each has
# a limit on its error, measured as above. Choose the settings that stay within it at the least
# cost: there are budgets for both cycles and traffic.
#
# | Job | K | Error at most |
# |---|---|---|
# | `preview` | 500 | 4% |
# | `layer` | 500 | 0.7% |
# | `long` | 2,000 | 1.5% |

# %% answer="precision-tune"
# BEGIN SOLUTION
CHOICES = {
    "preview": Precision("LoFi", wide=False, inputs="bfp8_b"),
    "layer": Precision("HiFi2", wide=True, inputs="bfloat16"),
    "long": Precision("HiFi2", wide=True, inputs="bfp8_b"),
}
# STARTER
# CHOICES = {
#     "preview": Precision("HiFi4", wide=False, inputs="bfloat16"),
#     "layer": Precision("HiFi4", wide=False, inputs="bfloat16"),
#     "long": Precision("HiFi4", wide=False, inputs="bfloat16"),
# }
# END SOLUTION

# %% points=3
check("precision-tune", CHOICES)

# %% [markdown] role="hints"
# 1. Use the control above, at the nearest K. Which setting lowers the error without costing cycles
#    or bytes here?
# 2. For each job, take the smallest format that can meet the limit at all. Then take the fewest
#    passes.

# %% [markdown]
# ### Exercise 4 · Explain: a colleague's plan
#
# A colleague's matmul is lesson 29's, on 60 cores, with K = 4,096 and the default settings. It is
# too slow, and its error is too large. They plan to move to all 120 cores for speed, and say that
# nothing can be done about the error, "since we are on HiFi4 already". In four to six sentences,
# say what you expect from their plan, what you would do about each problem, and what you would
# measure to be sure. An instructor marks this one.

# %% [markdown] written="precision-explain" points=3
# Without multicast each row and column of cores fetches its own copy of the strips, so the run is
# probably limited by DRAM, and more cores would add traffic and gain little or nothing. I would
# count the bytes and place the run on the roofline to confirm that. Then I would multicast the
# strips so that each tile is read once, and consider bfp8_b inputs if the error allows. At this K
# the error comes mostly from rounding the bfloat16 accumulator at every K step, which no fidelity
# can cure, so I would turn on the wide accumulator and keep sub-blocks to four tiles. HiFi2 is then
# likely to be enough. I would check the error against a float64 product of realistic data, and
# compare the cycles with the floor.

# %% [markdown]
# ## Common mistakes
#
# - **Testing accuracy on small whole numbers.** They are exact at every setting. Use them to find
#   bugs, and realistic data to choose settings.
# - **Testing with a short K**, and running with a long one.
# - **Lowering the fidelity of a kernel that is waiting for memory.** You pay the price and gain
#   little.
# - **More than four registers with a wide accumulator.**
#
# ## On a real card
#
# These are the card's own settings. At LoFi, Komorebi's authors measured 19 cycles for each tile
# product in sub-blocks of 2 × 2, but 32 when making one tile at a time: the faster the unit, the
# harder it is to feed. The emulator's rounding was checked, bit for bit, against Tenstorrent's
# simulator for bfloat16, float32 and `bfp8_b` inputs, but not for `bfp4_b`, and not against a card.

# %% [markdown] role="terms"
# ## New words
#
# - **wide accumulator**: registers that hold float32, so that a long sum is rounded to its output format only once. A round then has four.
#
# That ends Part 4. Next, [lesson 33](33_work_groups.ipynb) takes the same ideas to a GPU, where they go by other names.
