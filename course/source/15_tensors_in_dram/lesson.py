# %% [markdown]
# # 15. Tensors in DRAM
#
# *Part 3. Data · lesson 15 of 42 · relies on [lesson 2](02_the_card.ipynb) and
# [lesson 14](14_tiles.ipynb)*
#
# Eight cores read 128 tiles from DRAM, twice. Both times they read the same number of bytes with
# the same kernel, and only the tiles' numbers differ. **Why is one run so much slower?**

# %% role="setup"
import math

import numpy as np

import komorebi_lite as km
from course import check
from course.given.banks import time_reads

# %%
every_seventh = time_reads(range(0, 128 * 7, 7))
every_eighth = time_reads(range(0, 128 * 8, 8))

km.views.bars({"every 7th tile": every_seventh.cycles, "every 8th tile": every_eighth.cycles})

# %% role="claims"
assert 1.7 < every_eighth.cycles / every_seventh.cycles < 2.4
one_bank = 128 * 2048 / km.card.costs.BANK_BYTES_PER_CYCLE
assert round(one_bank, -2) == 5600
assert round(every_eighth.cycles - one_bank, -3) == 3000
assert round(every_seventh.cycles - one_bank / 8, -3) == 3000

# %% [markdown]
# You will write such a kernel in lesson 17. Today we find out where the tiles are.
#
# ## A tensor is a sequence of pages
#
# An array that has been copied to the card is a **tensor**. The host makes it with
# `session.tensor`, and it stays in DRAM for the whole session, through any number of programs.

# %%
session = km.Session()
matrix = session.tensor(np.ones((96, 160)), "bfloat16", "tile", name="matrix")

print("pages:", matrix.pages, "  bytes in each:", matrix.page_bytes, "  address:", matrix.address)

# %% [markdown]
# A tensor is cut into equal **pages**, numbered from 0, and kernels move it a page at a time. The
# third argument, the *layout*, says what a page is. In `"tile"` layout it is a tile, so page 7 is
# tile 7. In `"row"` layout it is one row of the array, stored plainly, which suits lists and tables
# that no tile arithmetic will touch.

# %%
table = session.tensor(np.ones((20, 25)), "uint32", "row", name="table")

print("pages:", table.pages, "  bytes in each:", table.page_bytes, "  address:", table.address)

# %% [markdown]
# The address fits in one *word*, a whole number of 32 bits, and words are what a command carries as
# its arguments ([lesson 4](04_arguments_and_results.ipynb)). That is how a kernel is told where its
# data is. It learns nothing else that way: if it needs the shape, you must send that too.
#
# But look at the two addresses. The matrix takes 15 × 2,048 = 30,720 bytes, and yet the table
# begins only 4,096 bytes after it. Why do they not overlap?
#
# ## Eight banks
#
# DRAM is not one memory but eight, called **banks**, and each has its own connection to the NoC. A
# bank serves one request at a time, at about 47 bytes a cycle. If a tensor lay in one bank, 120
# cores would wait for that bank while seven banks did nothing.
#
# So the pages go to the banks in turn: page 0 to bank 0, page 1 to bank 1, and after bank 7 round
# to bank 0 again. This is **interleaving**.

# %%
km.views.banks(matrix)

# %% [markdown]
# Page 11 is in bank 11 % 8 = 3, and has 11 // 8 = 1 page of this tensor before it there. The
# tensor's address is the place where its share begins, and that is the same in every bank. So one
# word is enough to find any page. And no bank holds more than two of the matrix's pages, which is
# why the table could begin 4,096 bytes further on.
#
# There is one more rule. Each page must start at a multiple of 64 bytes. Tiles always do, but the
# table's rows of 100 bytes are spaced further apart than their length:

# %%
print("a page:", table.page_bytes, "bytes   from one to the next:", table.aligned_page_bytes)

# %% role="claims"
assert table.address - matrix.address == 4096
assert (table.page_bytes, table.aligned_page_bytes) == (100, 128)
assert round(km.card.costs.BANK_BYTES_PER_CYCLE) == 47

# %% [markdown]
# ## The slow run, explained
#
# The distance from one page that you read to the next is the **stride**. Look at which banks did
# the work when the stride was 8.

# %%
km.views.banks(every_eighth)

# %% [markdown]
# Pages 0, 8, 16, 24 and so on all leave the same remainder, so they all live in bank 0. With a
# stride of 7 the banks go 0, 7, 6, 5, …, and all eight share the load.
#
# Why, then, was the slow run only about twice as long, and not eight times? One bank needs some
# 5,600 cycles for these 128 tiles, and eight need 700. But both runs also spend about 3,000 cycles
# on the journeys of the command and of the data. The longer the job, the less those matter, and the
# more the banks do.
#
# Before you move the slider, predict how many banks a stride of 2 will use. What about 6, and 12?

# %%
km.views.explore(
    lambda stride: km.views.banks(time_reads(range(0, 64 * stride, stride))), stride=range(1, 17)
)

# %% [markdown]
# A stride that is a multiple of 8 is very common. To multiply matrices you walk down a *column* of
# tiles, and the stride of that walk is the matrix's width in tiles. Matrices often have widths such
# as 256, 1,024 and 4,096, which are 8, 32 and 128 tiles.

# %%
km.views.tiles((128, 256), marks={"in bank 2": range(2, 32, 8)})

# %% [markdown]
# ## A mistake on purpose
#
# `tensor.read()` brings a tensor back as an array, and `tensor.write(array)` replaces its contents.
# Here we try to read a result while the program is still loaded.

# %% raises="KomorebiError" says="run.stop()"
with km.Session() as impatient:
    result = impatient.tensor(np.zeros((32, 32)), "bfloat16", "tile")
    run = impatient.load(km.Program("idle", kernels={}))
    result.read()

# %% [markdown]
# While a program is loaded, the card is busy listening for commands, and these two calls cannot get
# through. The order is always: make the tensors, load, submit, wait, *stop*, read. If you must look
# earlier, `session.read` gives the raw pages, as in lesson 14. It does not wait for any command, so
# call `run.wait` first.
#
# ## Exercises
#
# ### Exercise 1 · Predict: find a page
#
# A card has `banks` banks, and starts each page at a multiple of 64 bytes. A tensor begins at
# `address`, and its pages hold `page_bytes` each. Give `(bank, address in that bank)` for a page.
# With our table at address 6400, `locate(11, 6400, 100, 8)` would be `(3, 6528)`.


# %% answer="dram-locate"
def locate(page: int, address: int, page_bytes: int, banks: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    spacing = math.ceil(page_bytes / 64) * 64
    return page % banks, address + page // banks * spacing
    # END SOLUTION


# %% points=2
check("dram-locate", locate)

# %% [markdown] role="hints"
# 1. How many pages of the tensor come before this one *in its own bank*?
# 2. Each of those takes `page_bytes`, rounded up to a multiple of 64.

# %% [markdown]
# ### Exercise 2 · Predict: how many banks?
#
# A kernel reads a great many pages, `stride` apart, on a card with `banks` banks. How many
# different banks does it use? The number of banks need not be a power of two.


# %% answer="dram-banks-used"
def banks_used(stride: int, banks: int) -> int:
    # BEGIN SOLUTION
    return banks // math.gcd(stride, banks)
    # END SOLUTION


# %% points=1
check("dram-banks-used", banks_used)

# %% [markdown] role="hints"
# 1. With 8 banks, list the banks for a stride of 6. After how many pages are you back in bank 0?
# 2. You may simply collect the banks of enough pages in a `set`. Or look for a formula in
#    `math.gcd(stride, banks)`.

# %% [markdown]
# ### Exercise 3 · Tune: a better width
#
# Eight cores are going to read one column of a tall matrix that is `width` tiles wide. You may
# store it wider than it is, with columns of zeros on the right. Give the width to store, in tiles.
# The check makes the reads on our card, and wants all eight banks equally busy. It also counts the
# columns that you add, and allows none that is not needed.


# %% answer="dram-stored-width"
def stored_width(width: int) -> int:
    # BEGIN SOLUTION
    return width if width % 2 else width + 1
    # STARTER
    # return width
    # END SOLUTION


# %% points=2
check("dram-stored-width", stored_width)

# %% [markdown] role="hints"
# 1. The stored width is the stride. For which strides did the slider show all eight banks at work?
# 2. Some widths are fine as they are. Each of the others needs only a small change.

# %% [markdown]
# ## Common mistakes
#
# - **Adding `page * page_bytes` to the address.** The next page is in the next bank, not at the
#   next address.
# - **Sending the tensor as an argument.** A command holds words: send `tensor.address`.
# - **Leaving out `"tile"`.** The layout is `"row"` unless you say so, and the pages are then rows.
#
# ## On a real card
#
# Each bank holds about 4 GB. The banks sit at particular places on the NoC, so a read's time also
# depends on its route and on who shares it; the emulator models that too. A `tensor.read()` during
# a run can stall for a minute on a card before it fails.

# %% [markdown] role="terms"
# ## New words
#
# - **tensor**: an array on the card, with a format, a layout and an address.
# - **page**: the piece in which a tensor is stored and moved: one tile, or one row.
# - **bank**: one of DRAM's eight separate memories.
# - **interleaving**: putting a tensor's pages in the banks in turn.
# - **stride**: the step from one page's number to the next in a walk through a tensor.
#
# A page that leaves DRAM needs a place in L1. That is [lesson 16](16_circular_buffers.ipynb).
