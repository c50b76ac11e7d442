# %% [markdown]
# # 17. Reading from DRAM
#
# *Part 3. Data · lesson 17 of 42 · relies on [lesson 15](15_tensors_in_dram.ipynb) and
# [lesson 16](16_circular_buffers.ipynb)*
#
# A core's CPUs can touch only their own L1. To get a tile from DRAM, the reader must ask for it
# across the NoC. The call that does so returns in a few dozen cycles, and the tile takes hundreds
# to arrive. **What is in the page in the meantime?**

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given import moving
from course.given.pictures import boat

IN = 0

# %% [markdown]
# ## Fetching one tile
#
# Our tensor is a picture of 3 × 4 tiles. We want tile 3, the one with the sun.

# %%
picture = boat()
km.views.matrices({"the source": picture})

# %%
km.views.tiles(picture, marks={"the sun": [3]})

# %% [markdown]
# The course gives us a host, `moving.run`, and a writer that stores whatever arrives in the buffer
# `IN`. That leaves us only the reader to write. This host's commands carry these words:
#
# | Word | Holds | Supplied by |
# |---|---|---|
# | `command.a0` | the address of the source tensor | the host |
# | `command.a1` | the address of the output tensor | the host |
# | `command.a2` | how many tiles the writer should expect | us |
# | `command.a3` and on | whatever else our kernel needs: here, a page's number | us |
#
# `command.args` is all of them, as a tuple, so one line gives them names. As is usual in Python,
# those that we do not need are named `_`.


# %%
def fetch_one(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, _, page = command.args
        source = core.accessor(source_address)

        core.cb_reserve_back(IN, 1)
        core.noc_async_read_page(page, source, core.get_write_ptr(IN))
        core.noc_async_read_barrier()
        core.cb_push_back(IN, 1)


# %% [markdown]
# `cb_reserve_back` and `cb_push_back` make this kernel a producer, as in lesson 16. Three things
# are new.
#
# `core.accessor(address)` makes an **accessor** for the tensor at that address. It does lesson 15's
# arithmetic for you, from a page's number to a bank and a place in it.
#
# `noc_async_read_page(page, accessor, l1_address)` *starts* copying one page into L1. It sends a
# request to the bank and returns. That is what **asynchronous** means: the NoC continues the job
# while the kernel goes to its next line. Until the bytes arrive, the read is *in flight*, and the
# page holds whatever it held before, or some of each.
#
# `noc_async_read_barrier()` waits until every read that this kernel has started has arrived. A wait
# of that kind is a **barrier**. Only after it may the page be used, or pushed.
#
# Now run it, with one command. Our two words say: expect 1 tile, and let it be page 3.

# %%
sun = moving.run(picture, commands=[(1, 3)], out_shape=(32, 32), reader=fetch_one)
km.views.matrices({"tile 3": sun.values})

# %%
km.views.timeline(sun)

# %% role="claims"
assert (sun.values == picture[:32, 96:]).all()
assert sun.trace.cycles("wait", "noc_async_read_barrier") > 300

# %% [markdown]
# Most of so short a run is the command's *fixed cost*: the two journeys of lesson 3, which even an
# empty command makes. Look between them, at the reader's row. It works for a moment to start the
# read, and then does nothing at the barrier while the request crosses the NoC, the bank finds the
# page, and the bytes travel back.
#
# ## Why two calls?
#
# A single call that read and waited would be harder to get wrong. But with two calls, the kernel
# can do other work between them. Suppose that the reader has 400 cycles of other work to do, which
# does not need the tile. Predict what it adds to the command when it comes after the barrier, and
# when it comes before.


# %%
def with_other_work(before, after):
    def reader(core: km.Reader) -> None:
        for command in core.commands():
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(3, core.accessor(command.a0), core.get_write_ptr(IN))
            core.spin(before)
            core.noc_async_read_barrier()
            core.spin(after)
            core.cb_push_back(IN, 1)

    return moving.run(picture, [(1,)], (32, 32), reader=reader)


print("after the barrier: ", with_other_work(0, 400).cycles - sun.cycles, "cycles more")
print("before the barrier:", with_other_work(400, 0).cycles - sun.cycles, "cycles more")

# %% role="claims"
assert with_other_work(400, 0).cycles == sun.cycles

# %% [markdown]
# Before the barrier it is free, because it fills time that would have been spent waiting. Find out
# how much work you can hide there.

# %%
km.views.explore(lambda work: km.views.timeline(with_other_work(work, 0)), work=range(0, 1300, 100))

# %% [markdown]
# The most useful thing to do in that gap is to start *more reads*. One barrier covers them all.
# Each needs a place of its own: reserve several pages, and the second lies
# `core.get_tile_size(IN)` bytes after the first. Lesson 23 uses this to make a copy much faster.
#
# ## A mistake on purpose
#
# A read takes some hundreds of cycles. If we wait for 100,000 cycles, can we leave out the barrier?


# %% raises="KernelFault" says="still in flight"
def patient(core: km.Reader) -> None:
    for command in core.commands():
        core.cb_reserve_back(IN, 1)
        core.noc_async_read_page(3, core.accessor(command.a0), core.get_write_ptr(IN))
        core.spin(100_000)
        core.cb_push_back(IN, 1)


moving.run(picture, [(1,)], (32, 32), reader=patient)

# %% [markdown]
# On a card this kernel would pass every test that you gave it. Then one day 119 other cores are
# queueing at the same bank, the read is late, and the consumer gets the tile that was in the page
# before. A result that depends on which of two things happens first is a **race**, and races are
# very hard to find, because they appear only sometimes.
#
# So the emulator does not ask whether the read happened to be in time. It asks whether anything
# *guarantees* it. A read is in flight until its kernel passes a barrier, however long that takes.
# Breaking such a rule is a *fault* ([lesson 7](07_when_a_kernel_stalls.ipynb)), and stops the run.
# The message quotes the two lines between which the barrier belongs.
#
# ## Exercises
#
# ### Exercise 1 · Complete: a column of tiles
#
# The source is a matrix that is `width` tiles wide. Send the top `count` tiles of its tile column
# `column` into `IN`, from the top down. `IN` has only two pages.


# %% answer="read-column"
def fetch_column(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count, column, width = command.args
        source = core.accessor(source_address)
        # BEGIN SOLUTION
        for row in range(count):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(row * width + column, source, core.get_write_ptr(IN))
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)
        # END SOLUTION


# %% points=2
check("read-column", fetch_column)

# %% [markdown] role="hints"
# 1. In the picture above, which pages make up column 1? What is the stride?
# 2. The buffer has only two pages, so reserve, read, wait and push inside your loop.

# %% [markdown]
# ### Exercise 2 · Repair: two at a time
#
# This reader copies `count` tiles, an even number, from page `first` on. To save time it has two
# reads in flight at once. It has two bugs, and a card would report neither. Repair both, and use
# only one barrier for each pair.


# %% answer="read-repair-pair"
def fetch_pairs(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count, first = command.args
        source = core.accessor(source_address)
        for page in range(first, first + count, 2):
            core.cb_reserve_back(IN, 2)
            address = core.get_write_ptr(IN)
            # BEGIN SOLUTION
            core.noc_async_read_page(page, source, address)
            core.noc_async_read_page(page + 1, source, address + core.get_tile_size(IN))
            core.noc_async_read_barrier()
            # STARTER
            # core.noc_async_read_page(page, source, address)
            # core.noc_async_read_barrier()
            # core.noc_async_read_page(page + 1, source, address + 1024)
            # END SOLUTION
            core.cb_push_back(IN, 2)


# %% points=2
check("read-repair-pair", fetch_pairs)

# %% [markdown] role="hints"
# 1. A barrier covers the reads that were started *before* it.
# 2. A tile has 1,024 numbers. What do addresses count?

# %% [markdown]
# ### Exercise 3 · Write: a playlist
#
# This time the pages to fetch are themselves listed in DRAM. The command's fourth word is the
# address of a second tensor, whose page 0 begins with `count` page numbers, as 32-bit words. Send
# those tiles of the source into `IN`, in the listed order.
#
# The buffer `LIST` has one page, for you to read the list into. Nobody consumes it, so reserve it
# and never push. `core.l1(address, "uint32", count)` is a view of `count` words.


# %% answer="read-playlist"
LIST = 1


def fetch_listed(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count, list_address = command.args
        # BEGIN SOLUTION
        core.cb_reserve_back(LIST, 1)
        core.noc_async_read_page(0, core.accessor(list_address), core.get_write_ptr(LIST))
        core.noc_async_read_barrier()
        for page in core.l1(core.get_write_ptr(LIST), "uint32", count):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(page, core.accessor(source_address), core.get_write_ptr(IN))
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)
        # END SOLUTION


# %% points=3
check("read-playlist", fetch_listed)

# %% [markdown] role="hints"
# 1. There are two tensors, so you need two accessors. The list must be in L1 before you can look
#    at it.
# 2. No kernel may use a page before the barrier, not even the kernel that started the read.
# 3. Reserve `LIST`, read page 0 to its write pointer, and wait. Then loop over a view of that same
#    address, fetching one tile for each number.

# %% [markdown]
# ## Common mistakes
#
# - **The barrier after the push.** By then the consumer may have started.
# - **Reading before reserving.** The page may still hold a tile that the consumer needs.
# - **A page number past the end.** A card reads some other tensor's data and gives no error.
# - **A buffer whose format is not the tensor's.** A read copies bytes and converts nothing.
#
# ## On a real card
#
# The `noc_async_` calls are Tenstorrent's, and `core.accessor` stands for tt-metal's
# `TensorAccessor`. The NoC hardware counts the reads that it has been asked for and the replies
# that have come, and the barrier loops until the two agree. That is why you cannot wait for one
# read in particular. In C++, making an accessor takes one more step, which lesson 41 shows.

# %% [markdown] role="terms"
# ## New words
#
# - **accessor**: what a kernel uses to find a tensor's pages by their numbers.
# - **asynchronous**: of a call, one that starts a job and returns before the job is done.
# - **barrier**: a call that waits until all the reads, or all the writes, that its kernel has started are done.
# - **race**: a bug in which the result depends on which of two unordered things happens first.
#
# The tile is in. [Lesson 18](18_writing_to_dram.ipynb) gets it out again.
