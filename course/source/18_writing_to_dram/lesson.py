# %% [markdown]
# # 18. Writing to DRAM
#
# *Part 3. Data · lesson 18 of 42 · relies on [lesson 17](17_reading_from_dram.ipynb)*
#
# A result that stays in L1 is of no use to anyone. The writer sends it to DRAM, with a call that
# looks like a read in the other direction. **When may the writer pop the page that it is sending?**

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given import moving
from course.given.pictures import boat

IN = 0

# %% [markdown]
# ## Storing tiles
#
# Today the course gives us the reader. It sends the source's tiles into `IN`, in order, and our
# writer is the consumer. The command's words are laid out as in lesson 17, and the fourth is now
# `shift`: this writer stores each tile that many pages further on, and wraps round at the end.


# %%
def store_shifted(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count, shift = command.args
        out = core.accessor(out_address)
        for n in range(count):
            core.cb_wait_front(IN, 1)
            core.noc_async_write_page((n + shift) % count, out, core.get_read_ptr(IN))
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, 1)


# %% [markdown]
# `noc_async_write_page(page, accessor, l1_address)` has the same arguments as the read, in the same
# order: the page in DRAM comes first, although it is now the destination. Reads and writes are
# counted separately, so writes have a barrier of their own.
#
# The buffer delivers tiles in one fixed order, but the writer may put each wherever it likes. Our
# picture is four tiles wide. Which shifts move it straight down?

# %%
picture = boat()


def shifted(shift):
    outcome = moving.run(picture, commands=[(12, shift)], writer=store_shifted)
    return km.views.matrices({"source": picture, f"shifted by {shift}": outcome.values})


km.views.explore(shifted, shift=range(1, 13))

# %% [markdown]
# ## The life of a write
#
# A write does not take a copy of your page when you call it. It gives the NoC a request, which says
# "2,048 bytes, from this address", and the NoC collects them when it has time. So there are three
# moments, not two:
#
# | The write has | Once this call returns | From then on |
# |---|---|---|
# | started | `noc_async_write_page` | the NoC may read the page at any time |
# | left L1 | `noc_async_writes_flushed()` | the page may be popped or overwritten |
# | arrived | `noc_async_write_barrier()` | anyone who reads DRAM gets the new data |
#
# **Do not pop or change a page until every write from it has left L1.** With a read, the danger was
# to *use* a page too soon. With a write, it is to *pop* it too soon.
#
# ## A mistake on purpose
#
# This writer has a barrier for every write. Only the order of two lines has changed.


# %% raises="KernelFault" says="still reading it"
def eager(core: km.Writer) -> None:
    for command in core.commands():
        out = core.accessor(command.a1)
        for page in range(command.a2):
            core.cb_wait_front(IN, 1)
            core.noc_async_write_page(page, out, core.get_read_ptr(IN))
            core.cb_pop_front(IN, 1)
            core.noc_async_write_barrier()


moving.run(picture, [(12,)], writer=eager)

# %% [markdown]
# The pop tells the reader that the page is free. The reader, which has been waiting for just that,
# starts another tile on its way into it. If the NoC is slow to collect the old one, then what
# reaches DRAM is the new tile, or the top of one with the bottom of the other. On a card you might
# see one bad tile in a long run, and a different one next time.
#
# ## Waiting for less
#
# The table says that a pop needs only the second moment. To **flush** is to wait until the writes
# have left, without waiting for DRAM's reply to come back. Let us time the writer both ways, on a
# job where it never waits for the reader: it copies one tile to every page of a tensor.


# %%
def stamp_with(wait):
    def writer(core: km.Writer) -> None:
        for command in core.commands():
            core.cb_wait_front(IN, 1)
            for page in range(12):
                core.noc_async_write_page(page, core.accessor(command.a1), core.get_read_ptr(IN))
                wait(core)
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, 1)

    return moving.run(picture, [(1,)], writer=writer)


arrived = stamp_with(lambda core: core.noc_async_write_barrier())
left = stamp_with(lambda core: core.noc_async_writes_flushed())
km.views.bars({"a barrier after each": arrived.cycles, "a flush after each": left.cycles})

# %%
km.views.timeline(left)

# %% role="claims"
assert left.cycles < 0.8 * arrived.cycles

# %% [markdown]
# With a flush, each write is still on its way to the bank when the next one starts. Notice too that
# one page was written twelve times. A write does not change the page in L1, and you may use that
# page until you pop it.
#
# What if a command ends while writes are still travelling? The writer is the kernel that reports
# "done" to the host, and it waits for its writes to arrive before it does. So once `run.wait` has
# returned, the results are in DRAM.
#
# ## Exercises
#
# In these checks the output is full of NaN, "not a number", before the run, so a page that you never
# write is easy to see.
#
# ### Exercise 1 · Complete: in reverse order
#
# `count` tiles arrive in `IN`. Store them in the `count` pages from `first` on, in reverse: the tile
# that arrives first goes in the last of those pages.


# %% answer="write-reversed"
def store_reversed(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count, first = command.args
        # BEGIN SOLUTION
        out = core.accessor(out_address)
        for n in range(count):
            core.cb_wait_front(IN, 1)
            core.noc_async_write_page(first + count - 1 - n, out, core.get_read_ptr(IN))
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, 1)
        # END SOLUTION


# %% points=2
check("write-reversed", store_reversed)

# %% [markdown] role="hints"
# 1. You cannot take the tiles in another order. You can only choose where each goes.
# 2. With `first` = 10 and `count` = 3, the pages are 12, 11 and 10. Try your formula on that.

# %% [markdown]
# ### Exercise 2 · Repair: a spare copy
#
# This writer should store each of `count` tiles twice: tile `n` in page `n`, and again in page
# `count + n`. The first write is correct, and the second is not.


# %% answer="write-repair-spare"
def store_twice(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count = command.args
        out = core.accessor(out_address)
        for n in range(count):
            core.cb_wait_front(IN, 1)
            address = core.get_read_ptr(IN)
            core.noc_async_write_page(n, out, address)
            # BEGIN SOLUTION
            core.noc_async_write_page(count + n, out, address)
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, 1)
            # STARTER
            # core.noc_async_write_barrier()
            # core.cb_pop_front(IN, 1)
            # core.noc_async_write_page(count + n, out, address)
            # core.noc_async_read_barrier()
            # END SOLUTION


# %% points=2
check("write-repair-spare", store_twice)

# %% [markdown] role="hints"
# 1. Which kernel owns the page at `address` when the second write starts?
# 2. Both writes must have left before the pop. Read the names of the two barriers closely.

# %% [markdown]
# ### Exercise 3 · Write: a chessboard
#
# Just two tiles arrive in `IN`, which has two pages: a light one, then a dark one. Fill an output
# of `rows` × `columns` tiles with a chessboard whose top left tile is light. Leave `IN` empty at
# the end. There is a budget of cycles, and a barrier after every write is too slow for it.


# %% answer="write-chessboard"
def chessboard(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, _, rows, columns = command.args
        # BEGIN SOLUTION
        out = core.accessor(out_address)
        core.cb_wait_front(IN, 2)
        for row in range(rows):
            for column in range(columns):
                address = core.get_read_ptr(IN) + (row + column) % 2 * core.get_tile_size(IN)
                core.noc_async_write_page(row * columns + column, out, address)
        core.noc_async_write_barrier()
        core.cb_pop_front(IN, 2)
        # END SOLUTION


# %% points=3
check("write-chessboard", chessboard)

# %% [markdown] role="hints"
# 1. Hold both pages at once. The dark tile lies `core.get_tile_size(IN)` bytes after the light one.
# 2. A square's colour depends on its row plus its column. The page's number alone is not enough
#    when the width is even.
# 3. Nothing changes those two pages until you pop them. So how many barriers do you need?

# %% [markdown]
# ## Common mistakes
#
# - **Popping before the write has left.** Now and then, the next tile is stored in its place.
# - **The read barrier after a write.** It finds no read in flight, and returns at once.
# - **`get_write_ptr` in a writer.** The names describe what is done to the *buffer*. A writer reads
#   from it, at `get_read_ptr`.
# - **A page number past the end.** On a card that overwrites part of some other tensor.
#
# ## On a real card
#
# The write, its barrier and the flush are Tenstorrent's calls. The writer has a NoC of its own,
# which runs in the opposite direction to the reader's. Either kernel may both read and write. It is
# only a convention that the reader brings data in and the writer takes it out, and the convention
# keeps their traffic apart.

# %% [markdown] role="terms"
# ## New words
#
# - **flush**: to wait until a kernel's writes have left L1, though they may not yet have arrived.
#
# You have written a reader and a writer. In [lesson 19](19_three_kernels.ipynb) you join them, and
# write the host.
