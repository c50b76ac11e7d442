# %% [markdown]
# # 20. Computing on a tile
#
# *Part 3. Data · lesson 20 of 42 · relies on [lesson 16](16_circular_buffers.ipynb) and
# [lesson 19](19_three_kernels.ipynb)*
#
# So far, tiles have left the core exactly as they came in. Today two go in and their sum comes
# out. In NumPy that is `a + b`. **Why does it take a compute kernel a dozen calls?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import pairs

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Three stations
#
# The hardware that adds tiles, called the *matrix unit*, cannot see L1. A tile passes through three
# steps, or *stations*:
#
# ```text
#  LEFT  ─┐
#         ├─▶ unpack ─▶ operate ─▶ registers ─▶ pack ─▶ OUT
#  RIGHT ─┘
#  (in L1)                                            (in L1)
# ```
#
# The **unpacker** copies tiles out of circular buffers and converts them for the arithmetic. The
# result lands in a **destination register**, which holds a whole tile. There are eight, numbered 0
# to 7. The **packer** converts a register to the output buffer's format and writes it into a page.
#
# Each station is driven by its own CPU: these are the three compute CPUs of lesson 2. You write one
# kernel, all three run it, and each acts on its own calls. So the next tile can be unpacked while
# the last one is still being packed. It also means that they must agree on whose turn it is to use
# the registers, and most of the calls are for that.
#
# ## The kernel


# %%
def add(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.add_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.tile_regs_acquire()
            core.add_tiles(LEFT, RIGHT, 0, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)

            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


# %% [markdown]
# You know the `cb_` calls: this kernel is the consumer of two buffers and the producer of a third.
# The rest is new.
#
# **Setting up.** `compute_kernel_hw_startup` comes first, and only once. It tells the unpacker and
# the packer what formats their buffers hold. Then an **init** call, here `add_init`, prepares the
# hardware for one kind of operation. It stays in effect until the next init.
#
# **The operation.** `add_tiles(first, second, i, j, register)` unpacks tile `i` of the first buffer
# and tile `j` of the second, adds them number by number, and leaves the sum in that register. `i`
# and `j` count from the *front* of the buffer, so 0 is always the oldest page not yet popped.
# `pack_tile(register, buffer)` writes a register into the first reserved page; a second pack before
# the push goes into the second page, and so on.
#
# **Taking turns.** The four `tile_regs_` calls hand the registers from the arithmetic to the packer
# and back. One pass through them is a **round**. You have seen this pattern before:
#
# | Call | Who | Means | Is like |
# |---|---|---|---|
# | `tile_regs_acquire` | arithmetic | "Give me the registers, all zero." | `cb_reserve_back` |
# | `tile_regs_commit` | arithmetic | "The results are ready." | `cb_push_back` |
# | `tile_regs_wait` | packer | "Wait until the results are ready." | `cb_wait_front` |
# | `tile_regs_release` | packer | "Done: set them to zero." | `cb_pop_front` |
#
# **Operations go between acquire and commit. Packs go between wait and release.**
#
# ## Run it
#
# `pairs.run` is a host like lesson 19's, with a reader that feeds `LEFT` and `RIGHT`, and a writer
# that empties `OUT`. It sends the number of pairs as `command.a0`. We give it a ramp and a ring.

# %%
row, column = np.indices((32, 32))
ramp = column
ring = 30 * (abs(np.hypot(row - 15.5, column - 15.5) - 10) < 2)

outcome = pairs.run(add, ramp, ring)
km.views.matrices({"left": ramp, "right": ring, "out": outcome.values})

# %% role="claims"
assert (outcome.values == ramp + ring).all()

# %% [markdown]
# One call made all 1,024 additions. Now follow three pairs through the core. Drag the slider, and
# find the moment at which an input page has been popped but its sum has not reached `OUT`. Where is
# the data then?

# %%
three = pairs.run(add, np.vstack([ramp] * 3), np.vstack([ring] * 3))
km.views.stepper(three)

# %% [markdown]
# It is in register 0, and nowhere else. That is why the kernel may pop its inputs straight after
# the commit, and the reader gets its pages back a little sooner.
#
# ## Other operations
#
# Subtraction and multiplication take the same five arguments. All three are **element-wise**: each
# number meets only the number in the same place of the other tile.
#
# | Init | Operation | The register becomes |
# |---|---|---|
# | `add_init` | `add_tiles` | first + second |
# | `sub_init` | `sub_tiles` | first − second |
# | `mul_init` | `mul_tiles` | *what it held* + first × second |
#
# `mul_tiles` *adds* its product to the register. After an acquire the register holds zeros, so you
# get the plain product. If the register already holds a result, you get that result plus the
# product.
#
# A round may hold several operations, each with a register of its own, and then several packs. An
# init may come in the middle of a round, and costs a few cycles.
#
# ## A mistake on purpose
#
# Let us turn the sum into a difference by changing the one line that seems to matter. We can leave
# out the rest of the kernel, since it will not get that far.


# %% raises="KernelFault" says="last set up by add_init"
def hasty(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.add_init(LEFT, RIGHT)
    for _ in core.commands():
        core.cb_wait_front(LEFT, 1)
        core.cb_wait_front(RIGHT, 1)
        core.tile_regs_acquire()
        core.sub_tiles(LEFT, RIGHT, 0, 0, 0)


pairs.run(hasty, ramp, ring)

# %% [markdown]
# On the card, an init stores a short sequence of steps in the hardware, and an operation runs those
# steps. Without `sub_init`, the hardware runs the steps that it has. The emulator keeps track of
# the last init, and shows you its line.
#
# ## Exercises
#
# ### Exercise 1 · Complete: what has changed?
#
# `LEFT` holds a tile of yesterday's readings and `RIGHT` holds today's. For each of the
# `command.a0` pairs, produce the change: **right minus left**.


# %% answer="tile-change"
def change(core: km.Compute) -> None:
    # Set up.
    # BEGIN SOLUTION
    core.compute_kernel_hw_startup(RIGHT, LEFT, OUT)
    core.sub_init(RIGHT, LEFT)
    # END SOLUTION
    for command in core.commands():
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            # Leave the difference in register 3, ready for the packer.
            # BEGIN SOLUTION
            core.tile_regs_acquire()
            core.sub_tiles(RIGHT, LEFT, 0, 0, 3)
            core.tile_regs_commit()
            # END SOLUTION
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)

            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(3, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


# %% points=2
check("tile-change", change)

# %% [markdown] role="hints"
# 1. `sub_tiles` gives its first buffer's tile minus its second's. Which buffer should be first?
# 2. Of its last three arguments, two are places in buffers and one is a register. Which register
#    does the `pack_tile` below read?

# %% [markdown]
# ### Exercise 2 · Repair: out of turn
#
# This kernel should multiply each pair, number by number. It has every call that it needs, but
# two of the four register calls are in the wrong place. One mistake shows at once, and the other
# only with a second pair.


# %% answer="tile-repair-round"
def scale(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.mul_init(LEFT, RIGHT)
    for command in core.commands():
        # BEGIN SOLUTION
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_acquire()
            core.mul_tiles(LEFT, RIGHT, 0, 0, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            # STARTER
            # core.tile_regs_acquire()
            # for _ in range(command.a0):
            #     core.cb_wait_front(LEFT, 1)
            #     core.cb_wait_front(RIGHT, 1)
            #     core.cb_reserve_back(OUT, 1)
            #     core.mul_tiles(LEFT, RIGHT, 0, 0, 0)
            #     core.tile_regs_commit()
            #     core.pack_tile(0, OUT)
            #     core.tile_regs_wait()
            #     core.tile_regs_release()
            # END SOLUTION
            core.cb_push_back(OUT, 1)
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)


# %% points=2
check("tile-repair-round", scale)

# %% [markdown] role="hints"
# 1. The message names the call that the registers expect next. What must the packer do before it
#    may read them?
# 2. For five pairs, how many times does the kernel release the registers? How many times does it
#    acquire them?

# %% [markdown]
# ### Exercise 3 · Write: two results from one pair
#
# For each pair, send *two* tiles to `OUT`: first left − right, then left × right, number by number.
# `OUT` has room for four pages.


# %% answer="tile-two-results"
def difference_and_product(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    for command in core.commands():
        for _ in range(command.a0):
            # BEGIN SOLUTION
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.tile_regs_acquire()
            core.sub_init(LEFT, RIGHT)
            core.sub_tiles(LEFT, RIGHT, 0, 0, 0)
            core.mul_init(LEFT, RIGHT)
            core.mul_tiles(LEFT, RIGHT, 0, 0, 1)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)
            core.cb_reserve_back(OUT, 2)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.pack_tile(1, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 2)
            # END SOLUTION


# %% points=3
check("tile-two-results", difference_and_product)

# %% [markdown] role="hints"
# 1. An operation does not remove its inputs: a page stays at the front until you pop it.
# 2. The operation changes twice for every pair. Where must the inits go?
# 3. In one round: init and subtract into register 0, init and multiply into register 1. Then
#    reserve two pages, pack each register, and push two.

# %% [markdown]
# ## Common mistakes
#
# - **A round that is partly outside a loop.** An acquire outside and a release inside works for one
#   tile and fails on the second. Always test with several.
# - **Taking `i` and `j` for page numbers of the tensor.** The compute kernel knows nothing of
#   tensors. It sees only the fronts of its buffers.
# - **Packing a different register from the one you wrote.** It holds zeros, and so will your result.
# - **A new operation without its init.**
#
# ## On a real card
#
# Every compute call in this lesson is Tenstorrent's. On a card, none of these mistakes gives a
# message. Register calls out of order leave one CPU waiting for another for ever, or let the packer
# read a half-written tile. The card also has two sets of eight registers, and each round takes the
# set that the last one did not. That lets the arithmetic begin a new round while the packer
# finishes the old one, and the emulator's cycle counts allow for it.

# %% [markdown] role="terms"
# ## New words
#
# - **unpacker**: the hardware that brings tiles from circular buffers to the arithmetic.
# - **destination register**: one of eight places that each hold a tile of results until it is packed.
# - **packer**: the hardware that writes a register into a page of a circular buffer.
# - **init**: a call that prepares the hardware for one kind of operation, until the next init.
# - **round**: acquire, operate, commit, wait, pack, release: one use of the registers.
# - **element-wise**: done to each number and its partner in the same place of the other tile.
#
# Next, [lesson 21](21_the_matrix_unit.ipynb) changes three lines of `add` and gets 32 times the
# arithmetic.
