# %% [markdown]
# # 2. The card
#
# *Part 1. One core · lesson 2 of 42 · relies on [lesson 1](01_a_first_run.ipynb)*
#
# The boat was 32 dots wide. A photograph from a phone is 4,000 dots by 3,000, with three bytes for
# each. **Where on the accelerator would you put it?** On your laptop you never have to ask. Here
# the answer decides how fast your program runs, so let us look at each part of the machine.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import survey

# %% [markdown]
# ## Two computers
#
# The accelerator is a circuit board, the **card**, which plugs into an ordinary computer, the
# **host**. The host runs your Python, and tells the card what to do. They are separate machines
# with separate memories: the card cannot see a NumPy array until the host has copied it over.
#
# The chip on the card is not one big processor. It is many small ones, all alike, called **cores**,
# and laid out in a **grid**. `km.Session()` opens a card, so that we can ask for its sizes.

# %%
session = km.Session()
columns, rows = session.grid
print(f"{columns} columns × {rows} rows = {columns * rows} cores")

km.views.card(groups={"the boat's core": [0], "core 41": [41]})

# %% [markdown]
# Cores are numbered like the words on a page: from 0 at the top left, along each row in turn. A
# core's place is written (x, y), column first. Dividing its number by the width of the grid gives
# both: the quotient is the row, and the remainder is the column.

# %%
print("core 41 is at", (41 % columns, 41 // columns))

# %% [markdown]
# The grid comes in two halves, called **panels**: columns 0 to 5, and columns 6 to 11. Notice that
# a panel's cores are not consecutive numbers. The gap will matter in Part 4, when one core sends a
# tile to many at once.
#
# Each core has five simple CPUs. Two of them only move data, in and out: they were the reader and
# the writer of lesson 1's timeline. The other three together drive the circuits that do arithmetic
# on tiles, and we program them as one. That makes 600 CPUs on the chip, each much slower than your
# laptop's. The card is fast because it has so many, and because of those circuits.
#
# ## Two kinds of memory
#
# Each core has a little memory of its own, called **L1**. A core can work only on data that is in
# its own L1, as you can work only on papers that are on your desk. Part of it holds code, and the
# rest is for your data.

# %%
code_bytes, data_bytes = session.l1()
photograph = np.zeros((3000, 4000, 3), np.uint8)

print(f"one core's L1, for data: {data_bytes:>12,} bytes")
print(f"the photograph:          {photograph.nbytes:>12,} bytes")
print(f"all 120 cores' L1:       {120 * data_bytes:>12,} bytes")

# %% role="claims"
assert 24 < photograph.nbytes / data_bytes < 25

# %% [markdown]
# The photograph would fill the L1 of 25 cores. And the 120 L1s are not one big memory, since each
# core can work only on its own.
#
# So the card also has a large memory: 32 gigabytes of **DRAM**, in chips beside the main one, which
# all the cores share. (It has eight parts, which the picture calls "banks".) It has room for some
# 900 photographs. Why not keep everything there? Let us time a core as it fetches a single number,
# first from its L1 and then from DRAM. (`survey` holds some small ready-made programs. You will
# write similar ones in Part 3.)

# %%
near, far = survey.l1_cycles(), survey.dram_cycles(numbers=1)

km.views.bars({"one number from L1": near, "one number from DRAM": far}, title="Cycles to fetch")

# %% [markdown]
# DRAM takes more than fifty times as long as L1. But see what happens when the core asks for a
# thousand numbers in one trip.

# %%
km.views.bars({f"{n:,} from DRAM": survey.dram_cycles(numbers=n) for n in (1, 10, 100, 1000)})

# %% role="claims"
assert far > 55 * near and survey.dram_cycles(numbers=1000) < 1.3 * far
assert 900 < 32 * 2**30 / photograph.nbytes < 1000

# %% [markdown]
# It takes almost the same time. Most of the cost is for making a trip, and little depends on how
# much the trip brings. This is why the card moves whole tiles, and why every program in this course
# has the same plan. Keep the big thing in DRAM. Bring a piece to L1, do all that you can with it,
# and send the result back.
#
# Your laptop has fast little memories too, its caches, but it fills them for you by guessing what
# you will want. The card does not guess. Nothing arrives in L1 unless a program asks for it.
#
# ## A one-way network
#
# Data travels between DRAM and the cores, and from core to core, over the **NoC**, the *network on
# chip*. Its links meet at *junctions*, with one at every core, and a step to the next junction is a
# *hop*.
#
# Each link carries data in one direction only. On NoC 0, data goes right until it is in the correct
# column, and then down until it is in the correct row. To reach something on its left, it goes past
# the right edge and comes back in on the left; the bottom joins the top in the same way. A second
# network, NoC 1, runs the opposite way: up, and then left.
#
# The NoC has 17 columns and 12 rows, more than the grid, because DRAM and the link to the host need
# junctions too. Here is a consequence. Core 38 sends a message to another core, and waits to hear
# that it has arrived. Which of these four will answer soonest?

# %%
km.views.card(groups={"core 38 asks": [38], "39, 47, 50 and 51 answer": [39, 47, 50, 51]})

# %%
neighbours = {
    "39, next door": 39,
    "47, end of the row": 47,
    "50, just below": 50,
    "51, diagonal": 51,
}
trips = {label: survey.round_trip_cycles(38, core) for label, core in neighbours.items()}

km.views.bars(trips, title="From core 38 and back, in cycles")

# %% role="claims"
door, end, below, diagonal = trips.values()
assert below < door == end < diagonal

# %% [markdown]
# The next core is no nearer than the end of the row. The message takes one hop, but the reply
# cannot go backwards, and needs 16 more to reach core 38. Any round trip within a row is one whole
# circle, or *lap*, of 17 hops. A lap of a column is only 12, and the diagonal neighbour needs a lap
# of each.
#
# ## A mistake on purpose
#
# What if we put the photograph in one core's L1 anyway? `session.tensor` copies an array to the
# card. It normally goes to DRAM, but `shard_grid=(1, 1)` asks for the L1 of a single core.

# %% raises="L1BudgetError" says="L1"
session.tensor(photograph.reshape(1, -1), "uint8", shard_grid=(1, 1))

# %% [markdown]
# The message gives the bytes that were wanted and the bytes that there are. A laptop short of fast
# memory quietly gets slower. The card refuses, so working out what fits is part of the job.
#
# ## Exercises
#
# Other cards have other sizes, so these functions take the sizes as arguments.
#
# ### Exercise 1 · Predict: who is in the panel?
#
# A grid has an even number of `columns`. Panel 0 is its left half and panel 1 its right half.
# Return a list of the numbers of the cores in a panel, smallest first. With 4 columns and 2 rows,
# panel 1 is `[2, 3, 6, 7]`.


# %% answer="card-panel"
def cores_in_panel(panel: int, columns: int, rows: int) -> list[int]:
    # BEGIN SOLUTION
    width = columns // 2
    xs = range(panel * width, (panel + 1) * width)
    return [y * columns + x for y in range(rows) for x in xs]
    # END SOLUTION


# %% points=1
check("card-panel", cores_in_panel)

# %% [markdown] role="hints"
# 1. We went from a number to (x, y). How do you go back?
# 2. Each row above a core holds `columns` cores. Loop over the rows, and inside that over the
#    panel's own columns.

# %% [markdown]
# ### Exercise 2 · Predict: how many trips?
#
# A core is to brighten a photograph of `height` rows, each of `row_bytes` bytes. On each trip to
# DRAM it fetches as many *whole* rows as it can. Its L1 has `l1_bytes` for data, and must hold
# those rows and, beside them, the same number of brightened rows. How many trips does it make to
# fetch them all? At least one row always fits.


# %% answer="card-trips"
def trips_to_dram(height: int, row_bytes: int, l1_bytes: int) -> int:
    # BEGIN SOLUTION
    rows_a_trip = l1_bytes // (2 * row_bytes)
    return (height + rows_a_trip - 1) // rows_a_trip
    # END SOLUTION


# %% points=2
check("card-trips", trips_to_dram)

# %% [markdown] role="hints"
# 1. First find how many rows one trip can bring. How much L1 does each of them use up?
# 2. There are two divisions. Part of a row is no use, so one rounds down. A last, lighter trip is
#    still a trip, so the other rounds up.

# %% [markdown]
# ### Exercise 3 · Predict: count the hops
#
# `source` and `destination` are junctions, each an (x, y) on a NoC of `size` = (columns, rows).
# Return the number of hops from one to the other, one way, on NoC 0 or on NoC 1 as `noc` says.
# x grows to the right, and y downwards.


# %% answer="card-hops"
def hops(source: tuple, destination: tuple, size: tuple, noc: int) -> int:
    # BEGIN SOLUTION
    direction = 1 if noc == 0 else -1
    across = direction * (destination[0] - source[0]) % size[0]
    along = direction * (destination[1] - source[1]) % size[1]
    return across + along
    # END SOLUTION


# %% points=2
check("card-hops", hops)

# %% [markdown] role="hints"
# 1. Count the hops in x and in y separately. With 17 columns, how many hops to the right lead from
#    x = 5 to x = 4?
# 2. In Python, `-1 % 17` is 16.
# 3. A journey on NoC 1 has as many hops as the opposite journey on NoC 0.

# %% [markdown]
# ## Common mistakes
#
# - **Mixing up (x, y) and [row, column].** Places on the chip put the column first. NumPy puts the
#   row first.
# - **Counting numbers and not bytes.** A `float32` takes four bytes, so L1 holds fewer than you
#   might think.
# - **Leaving no room for the answer.** Inputs and outputs share the same L1.
#
# ## On a real card
#
# These are the sizes of a Blackhole p150a, as Komorebi sees it. The chip is made with 14 columns of
# cores and sold with two of them switched off, so that a flaw in one does not waste the chip. Which
# two varies from card to card. That is one reason to name cores by number and let the library find
# their junctions.

# %% [markdown] role="terms"
# ## New words
#
# - **host**: the ordinary computer that runs your Python and gives the card its work.
# - **card**: the accelerator: a board with the chip and its DRAM.
# - **core**: one of the chip's 120 small processors, with five CPUs and its own L1.
# - **grid**: the cores' arrangement, in 12 columns and 10 rows.
# - **panel**: the left or the right half of the grid.
# - **L1**: a core's own small, fast memory, about 1.5 MB.
# - **DRAM**: the card's large, distant memory, which all cores share.
# - **NoC**: the network on chip, whose one-way links carry data between cores and DRAM. There are two.
#
# In [lesson 3](03_a_kernel_and_a_command.ipynb) you give one of these cores a program of your own.
