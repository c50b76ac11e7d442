# %% [markdown]
# # 1. A first run
#
# *Part 1. One core · lesson 1 of 42 · relies on a little Python and NumPy*
#
# A matrix accelerator is a chip that is very good at one thing: multiplying matrices. That sounds
# narrow. **Can multiplying by a matrix turn a boat upside down?**
#
# You need no special hardware to find out. This course comes with an emulator, a Python program
# that behaves like one such accelerator, with the same timing and the same ways to go wrong. Click
# on the cell below and press **Shift+Enter** to run it. Then keep going, one cell at a time.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import pairs
from course.given.boat_tile import boat_tile

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## A boat and a diagonal line
#
# Our accelerator works on squares of 32 × 32 numbers, called tiles. Here are two. In the first,
# each number is the shade of one dot of a picture. The second is all zeros, except for a line of
# ones that climbs from corner to corner.

# %%
picture = boat_tile()

moves = np.zeros((32, 32))
for row in range(32):
    moves[row, 31 - row] = 1

km.views.matrices({"picture": picture, "moves": moves}, title="Two tiles")

# %% [markdown]
# Next comes a small program for the accelerator, a *kernel*, which multiplies two tiles. You do not
# need to understand it yet: lessons 16 to 21 explain every line, and in lesson 25 you write a whole
# program that multiplies matrices. For today, find the line with the arrow. The other lines receive
# the two tiles and send the answer out.


# %%
def multiply(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for _ in core.commands():
        core.cb_wait_front(LEFT, 1)
        core.cb_wait_front(RIGHT, 1)
        core.tile_regs_acquire()
        core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)  # <-- the left tile times the right tile
        core.tile_regs_commit()
        core.cb_pop_front(LEFT, 1)
        core.cb_pop_front(RIGHT, 1)
        core.cb_reserve_back(OUT, 1)
        core.tile_regs_wait()
        core.pack_tile(0, OUT)
        core.tile_regs_release()
        core.cb_push_back(OUT, 1)


# %% [markdown]
# `pairs.run` hands the accelerator a kernel, a left tile and a right tile, and waits for the answer.

# %%
outcome = pairs.run(multiply, moves, picture)

km.views.matrices(
    {"moves": moves, "times picture": picture, "equals": outcome.values}, title="A product"
)

# %% role="claims"
assert (outcome.values == picture[::-1]).all()

# %% [markdown]
# The boat is upside down. You have just run your first program on an accelerator.
#
# ## Why it works
#
# Each row of `moves` says how to make the same row of the answer, so we call such a tile a
# *recipe*. The number in column *k* says how much of the picture's row *k* to put in. Row 0 of
# `moves` has a single 1, in column 31, so row 0 of the answer is row 31 of the picture. Row 1 takes
# row 30, and so on down.
#
# Other recipes do other things. The one below copies the rows above a waterline as they are. Under
# the line it takes the rows above in reverse order, at half strength. Move the slider to raise the
# water. Each time, the same kernel runs again, and only the left tile has changed.


# %%
def lake(flood):
    waterline = 20 - flood
    recipe = np.zeros((32, 32))
    for row in range(32):
        if row < waterline:
            recipe[row, row] = 1
        elif row < 2 * waterline:
            recipe[row, 2 * waterline - 1 - row] = 0.5
    scene = pairs.run(multiply, recipe, picture).values
    return km.views.matrices(
        {"recipe": recipe, "recipe times picture": scene}, title="A reflection"
    )


km.views.explore(lake, flood=range(11))

# %% [markdown]
# A neural network does much the same, with recipes that it has learnt and with millions of tiles.
# That is why people build chips for this one operation.
#
# ## Where did the time go?
#
# A chip works in very short steps, timed by a clock. One step is a **cycle**. Ours has 1,350 of
# them in a microsecond, a millionth of a second. The emulator counts the cycles that the chip would
# take, so you get the same figure on an old laptop as on a new one.
#
# Turning the boat over took 32 × 32 × 32 = 32,768 multiplications. What share of the run do you
# think they were?

# %%
multiplying = outcome.trace.count("unit_cycles", subject="matrix")
print(f"the whole run: {outcome.cycles:,} cycles")
print(f"multiplying:   {multiplying} cycles, or {multiplying / outcome.cycles:.1%}")

km.views.timeline(outcome.event, title="Turning the boat over")

# %% role="claims"
assert multiplying < outcome.cycles / 30

# %% [markdown]
# This picture is a **timeline**, and you will see many. Time runs from left to right, in cycles.
# Each row is one worker, and the key says when it is working and when it is only waiting. (Where
# it says "page", read "tile".)
#
# Three workers took part. The *reader* fetched the two tiles from memory. The *compute* row is our
# kernel: it waited for them, and then multiplied. The *writer* waited longest, and carried the
# answer back to memory. The empty time at both ends is the order travelling to the workers, and
# their report travelling back.
#
# The sentence under a timeline's title names the *bottleneck*: the part that delays the run most.
# Here it is those two journeys, which it calls the *fixed cost*, because they take as long for a
# small job as for a large one.
#
# So the multiplying is only a part of one short blue bar, and nearly all the rest is fetching,
# carrying and waiting. This is the main idea of the course: **arithmetic is fast, and the hard part
# is to bring it data in time.**
#
# ## A mistake on purpose
#
# Every lesson makes one mistake on purpose and explains it, so that you know the error when you
# meet it in your own code. This cell is *meant* to turn red.


# %% raises="NoSuchCall" says="Did you mean matmul_init?"
def misspelt(core: km.Compute) -> None:
    core.matmul_innit(LEFT, RIGHT)


pairs.run(misspelt, moves, picture)

# %% [markdown]
# Read it from the top. It says what happened, quotes the line where it happened, and suggests what
# to try. Nothing is harmed: each run starts on a fresh accelerator, so experiment freely.
#
# ## Exercises
#
# An exercise has a cell for your answer, followed by a **check**, which tries your answer on
# several cases and tells you what it found. Run the first check *before* you answer, to see what
# "not attempted" looks like. Then edit the answer, **run the answer's cell**, and run the check
# again. Try as often as you like. If you are stuck, open a **hint** under the check: each tells you
# a little more than the one before.
#
# ### Exercise 1 · Complete: cycles into time
#
# A chip with a clock of `megahertz` has that many cycles in a microsecond. Delete the `raise` line,
# and write in its place a line that returns how many microseconds `cycles` take. Do not round:
# 2,025 cycles at 1,350 megahertz are 1.5 microseconds.


# %% answer="first-microseconds"
def microseconds(cycles: int, megahertz: int) -> float:
    # BEGIN SOLUTION
    return cycles / megahertz
    # END SOLUTION


# %% points=1
check("first-microseconds", microseconds)

# %% [markdown] role="hints"
# 1. Does a faster clock make the time longer or shorter?
# 2. Divide one argument by the other with `/`, and `return` the result.

# %% [markdown]
# ### Exercise 2 · Change one line: face the other way
#
# With matrices, order matters. `moves` times `picture` rearranged the picture's *rows*; `picture`
# times `moves` rearranges its *columns*. The check puts `moves` in `LEFT` and the picture in
# `RIGHT`, as we did. Change one line of the kernel so that the boat stays upright and faces the
# other way. The check shows you what your kernel drew.


# %% answer="first-mirror"
def mirror(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for _ in core.commands():
        core.cb_wait_front(LEFT, 1)
        core.cb_wait_front(RIGHT, 1)
        core.tile_regs_acquire()
        # BEGIN SOLUTION
        core.matmul_tiles(RIGHT, LEFT, 0, 0, 0)
        # STARTER
        # core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
        # END SOLUTION
        core.tile_regs_commit()
        core.cb_pop_front(LEFT, 1)
        core.cb_pop_front(RIGHT, 1)
        core.cb_reserve_back(OUT, 1)
        core.tile_regs_wait()
        core.pack_tile(0, OUT)
        core.tile_regs_release()
        core.cb_push_back(OUT, 1)


# %% points=1
check("first-mirror", mirror)

# %% [markdown] role="hints"
# 1. Which line had the arrow?
# 2. Its first two arguments say which tile comes first in the product, and which second.

# %% [markdown]
# ### Exercise 3 · Write: a recipe of your own
#
# Return the 32 × 32 tile `recipe` for which `recipe` times a picture is that picture moved *down*
# by `steps` rows. Rows that move past the bottom come back in at the top. `steps` is from 0 to 31.


# %% answer="first-sink"
def sink(steps: int) -> np.ndarray:
    # BEGIN SOLUTION
    tile = np.zeros((32, 32))
    for row in range(32):
        tile[row, (row - steps) % 32] = 1
    return tile
    # END SOLUTION


# %% points=2
check("first-sink", sink)

# %% [markdown] role="hints"
# 1. When the picture moves down by 3, which of its rows ends up as row 10 of the answer?
# 2. Start from the loop that made `moves`. Each row again gets a single 1, in the column of the
#    picture's row that it takes. `% 32` wraps a number round into 0 to 31.

# %% [markdown]
# ### Exercise 4 · Write: read a timeline
#
# One row of a timeline is a list of `(start, end)` pairs, in order: the periods, or *stretches*, in
# which that worker worked. The run began at cycle 0 and ended at cycle `finish`. Return the length
# of the worker's longest wait, which may come before its first stretch or after its last. For
# example, `longest_wait([(10, 20), (50, 55)], 60)` is 30.


# %% answer="first-longest-wait"
def longest_wait(stretches: list[tuple[int, int]], finish: int) -> int:
    # BEGIN SOLUTION
    longest, idle_since = 0, 0
    for start, end in stretches:
        longest = max(longest, start - idle_since)
        idle_since = end
    return max(longest, finish - idle_since)
    # END SOLUTION


# %% points=2
check("first-longest-wait", longest_wait)

# %% [markdown] role="hints"
# 1. The example has three waits. Where does each begin, and where does it end?
# 2. Go through the stretches, remembering when the last one ended (0 at first). One more wait is
#    left when the loop is over.

# %% [markdown]
# ## Common mistakes
#
# - **Editing an answer without running its cell.** The check then judges the old one.
# - **Skipping the first cell**, or not running it again after a restart. The sign is a `NameError`.
# - **Forgetting to save.** Your progress is read from the checks' results in the saved notebook.
#
# ## On a real card
#
# The emulator follows Tenstorrent's Blackhole accelerator. The calls in this course come from three
# places.
#
# **Tenstorrent's**, from its kernel library tt-metal (also called Metalium): every call that moves
# a tile or computes on one, such as `cb_wait_front` and `matmul_tiles`. You will find the same
# names in Tenstorrent's documents.
#
# **Komorebi's**, from a framework that is built on tt-metal: the loop `core.commands()`, and the
# calls that start a program and send it work.
#
# **The emulator's and the course's own**: the pictures in `km.views`, `check`, and helpers such as
# `pairs.run`.
#
# On a card, kernels are written in C++, with the same calls in the same order. Our cycle counts
# come from a model fitted to other people's published measurements, so use them to compare two
# programs, and do not trust the last digit. A real card also tells you much less about your
# mistakes.

# %% [markdown] role="terms"
# ## New words
#
# - **cycle**: one step of the chip's clock, and the course's unit of time. There are 1,350 in a microsecond.
# - **timeline**: a picture of a run, with a row for each worker and time from left to right.
# - **check**: a cell that tries your answer to an exercise on several cases.
# - **hint**: folded help under a check. Each tells you more than the one before.
#
# The boat kept less than a hundredth of the chip busy. [Lesson 2](02_the_card.ipynb) shows you the
# rest of it.
