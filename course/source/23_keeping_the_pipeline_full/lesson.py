# %% [markdown]
# # 23. Keeping the pipeline full
#
# *Part 3. Data · lesson 23 of 42 · relies on [lesson 18](18_writing_to_dram.ipynb) and
# [lesson 19](19_three_kernels.ipynb)*
#
# One DRAM bank can deliver 63 GB a second, and the card has eight. **So why does our copy of a
# tensor run at a small fraction of that?** No part of it is slow. By the end of this lesson you
# will have made it more than ten times as fast, on the same single core.

# %% role="setup"
import math  # noqa: F401

import numpy as np

import komorebi_lite as km
from course import check
from course.given import moving
from course.given.host import run_on_tiles

IN = 0
TILE_BYTES = 2048

# %% [markdown]
# ## Measure first
#
# Here is the plainest copy: the reader of lesson 17 hands 96 tiles straight to the writer of lesson
# 18, through a buffer of one page.

# %%
TILES = 96
source = np.ones((32 * TILES, 32))


def gb_per_second(outcome):
    return TILES * TILE_BYTES / outcome.event.microseconds / 1000


one_page = moving.run(source, [(TILES,)], pages=1)
print(f"{gb_per_second(one_page):.1f} GB/s")

# %% [markdown]
# A shorter run makes a clearer picture.

# %%
km.views.timeline(moving.run(source, [(6,)], pages=1))

# %% [markdown]
# The two kernels are taking turns. While the writer has the page, the reader has nowhere to put the
# next tile; while the reader has it, the writer has nothing to store. With one page, they never
# work at the same time.
#
# ## A second page
#
# Give the buffer two, and each kernel can have one. This is **double buffering**, and it needs no
# change to any kernel. If two pages are good, are eight better? Predict, and then look.

# %%
by_pages = {pages: moving.run(source, [(TILES,)], pages=pages) for pages in (1, 2, 4, 8)}
km.views.bars({f"pages: {n}": round(gb_per_second(o), 1) for n, o in by_pages.items()}, unit="GB/s")

# %% role="claims"
assert gb_per_second(one_page) < 3
assert by_pages[2].cycles < 0.7 * one_page.cycles and by_pages[8].cycles > 0.97 * by_pages[2].cycles

# %% [markdown]
# The second page helps a lot, and the rest do nothing. A pipeline runs at the pace of its slowest
# stage, the **bottleneck** that the timelines' captions keep naming, and more room between stages
# does not make that stage faster. Which is it?

# %%
print(km.views.bottleneck(by_pages[2]))

# %% [markdown]
# ## Latency and bandwidth
#
# Two different things limit a transfer. **Latency** is the time from asking until the first byte
# comes: the trip across the NoC, and the bank's time to find the page. **Bandwidth** is how many
# bytes come in each cycle once they are flowing. So, roughly:
#
# > time = latency + bytes / bandwidth
#
# For one tile, the latency is some hundreds of cycles, and the flowing takes about 45. Our reader
# waits for the whole latency once for every tile. So more bandwidth would not help it. Asking for
# many tiles at once will.
#
# A barrier waits for *all* the reads in flight, and their latencies pass at the same time. So let
# us read several pages for each barrier. Pages that are reserved, read and pushed together are a
# *block*. The buffer needs two blocks, to stay double buffered.


# %%
def block_reader(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count, block = command.args
        source = core.accessor(source_address)
        for first in range(0, count, block):
            core.cb_reserve_back(IN, block)
            for n in range(block):
                core.noc_async_read_page(first + n, source, core.get_write_ptr(IN) + n * TILE_BYTES)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, block)


# %% [markdown]
# To time the reader alone, we pair it with a writer that throws the tiles away.


# %%
def discard(core: km.Writer) -> None:
    for command in core.commands():
        for _ in range(command.a2):
            core.cb_wait_front(IN, 1)
            core.cb_pop_front(IN, 1)


def read_in_blocks(block, writer=discard):
    return moving.run(source, [(TILES, block)], pages=2 * block, reader=block_reader, writer=writer)


blocks = [1, 2, 4, 8, 16, 32, 48]
rates = [gb_per_second(read_in_blocks(block)) for block in blocks]
km.views.lines({"reads": (blocks, rates)}, x="pages for each barrier", y="GB/s")

# %% role="claims"
assert rates[1] > 1.7 * rates[0] and rates[-1] < 1.3 * rates[-2] and rates[-1] > 7 * rates[0]

# %% [markdown]
# At first, doubling the block nearly doubles the rate, since the time is all latency and we pay it
# half as often. Then the curve bends towards the bandwidth. It stays far below it here, because the
# command's fixed cost is a large part of so brief a run. Each step also costs twice the L1 of the
# one before, for less gain.
#
# Now put the real writer back, which still stores one page for each barrier. Watch the bottleneck
# move as the reader's block grows.

# %%
km.views.explore(
    lambda block: km.views.timeline(read_in_blocks(block, moving.store_in_order(IN))),
    block=[8, 1, 2, 4, 16],
)

# %% [markdown]
# To make a program faster, find the bottleneck, speed it up, and look again, because it is now
# somewhere else. The writer is your job, below.
#
# ## Both movers, from Komorebi's library
#
# The reader and the writer have the same calls, and each has a NoC of its own. So each can copy half
# of the blocks. Komorebi has this ready-made, as `Movement`. One kernel, named `"movement"`, runs on
# both. A `Pattern` gives the blocks to mover A and mover B in turn, and a `BufferPair` gives each
# a buffer. `move` makes the same reserves, barriers and pushes as `block_reader`, and the writer's
# calls too.

# %%
PAIR = km.BufferPair(0, 1, "bfloat16", pages=32)


def both_movers(core: km.Reader | km.Writer) -> None:
    for command in core.commands():
        blocks = (0, TILES, 16, 1, PAIR, km.Pattern("AB"))  # From page 0, 16 to a block, once.
        inward = km.Stream(km.MOVE_READ, core.accessor(command.a0), *blocks)
        outward = km.Stream(km.MOVE_WRITE, core.accessor(command.a1), *blocks)
        km.Movement(core).move(inward, outward)


program = km.Program("copy", {"movement": both_movers}, [PAIR])
shared = run_on_tiles(program, {"tiles": source}, source.shape, lambda tiles, out: [(tiles, out)])
print(f"{gb_per_second(shared):.1f} GB/s")

# %% role="claims"
assert np.array_equal(shared.values, source) and one_page.cycles > 10 * shared.cycles

# %% [markdown]
# The exercises use the plain calls, because those are also Tenstorrent's.
#
# ## A mistake on purpose
#
# Blocks of three pages, in a buffer of four. There is room, so what could go wrong?

# %% raises="KernelFault" says="cross the end"
moving.run(source, [(TILES, 3)], pages=4, reader=block_reader)

# %% [markdown]
# The first block takes pages 0 to 2. The second starts at page 3, and the reader finds its other two
# by *adding* to the write pointer. That address does not wrap round, so it goes past the end of the
# buffer, into whatever lies next in L1. So there are two rules. **The buffer's number of pages must
# be a multiple of the block. Every block must have the same size.** If the last block of a job is
# short, reserve and push a whole block anyway, and leave its spare pages unused.
#
# ## Exercises
#
# ### Exercise 1 · Predict: how large a block?
#
# A block of pages takes `latency` cycles, plus `page_cycles` for each page, during which data is
# flowing. Give the smallest block for which data flows for at least `percent` per cent of the time.
# All three are whole numbers, and `percent` is from 1 to 99.


# %% answer="full-block-needed"
def block_needed(latency: int, page_cycles: int, percent: int) -> int:
    # BEGIN SOLUTION
    block = 1
    while 100 * block * page_cycles < percent * (latency + block * page_cycles):
        block += 1
    return block
    # END SOLUTION


# %% points=1
check("full-block-needed", block_needed)

# %% [markdown] role="hints"
# 1. For a given block, write down the flowing time and the whole time. The whole includes the flowing.
# 2. Try blocks from 1 up, or solve the inequality and round up with `math.ceil`. Then compare 50%
#    with 90%, for a latency of 600 and 45 cycles a page.

# %% [markdown]
# ### Exercise 2 · Write: the block writer
#
# Store `count` tiles in pages 0 and up, with one barrier, or one flush, for each block. `count`
# need not be a multiple of `block`. The check's reader follows the rule above: it always pushes a
# whole block, and in the last one only the first few pages may hold tiles.


# %% answer="full-block-writer"
def block_writer(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count, block = command.args
        out = core.accessor(out_address)
        # BEGIN SOLUTION
        for first in range(0, count, block):
            core.cb_wait_front(IN, block)
            for n in range(min(block, count - first)):
                core.noc_async_write_page(first + n, out, core.get_read_ptr(IN) + n * TILE_BYTES)
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, block)
        # END SOLUTION


# %% points=3
check("full-block-writer", block_writer)

# %% [markdown] role="hints"
# 1. It is like `block_reader`, with the consumer's calls. Only the last block needs more thought.
# 2. For the last block, two numbers differ: the pages that you wait for and pop, and the pages that
#    you write.

# %% [markdown]
# ### Exercise 3 · Tune: fast, and small
#
# The check copies 512 tiles on one core, with a block reader and a block writer of its own. Choose
# the block, and the buffer's number of pages. There are two budgets: the buffer may take 128 KiB of
# L1, and the copy must come near the best time that so much L1 allows. The panel shows both, with
# your GB/s and the timeline of your run. Compare them with the copy that we began with.

# %% answer="full-tune-copy"
# BEGIN SOLUTION
COPY_BLOCK = 32
COPY_PAGES = 64
# STARTER
# COPY_BLOCK = 1
# COPY_PAGES = 2
# END SOLUTION

# %% points=2
check("full-tune-copy", COPY_BLOCK, COPY_PAGES)

# %% [markdown] role="hints"
# 1. How many tiles fit in 128 KiB?
# 2. The largest block that fits is not the fastest. What did one page do to our first copy?

# %% [markdown]
# ### Exercise 4 · Explain: more pages, no gain
#
# A colleague's reader fetches one page for each barrier. They enlarge its buffer from 2 pages to 200,
# and are puzzled that the copy is no faster. In three or four sentences, tell them why, what to change
# instead, and how they could have seen it in the timeline. An instructor marks this one.

# %% [markdown] written="full-explain-depth" points=2
# The reader has only one read in flight, so it pays DRAM's whole latency for every tile, however much
# room is free. Two pages already let the reader and the writer overlap, and more room cannot speed up
# the slowest stage. They should start many reads before each barrier, with a buffer of two such blocks.
# The timeline shows the reader waiting at its barrier, and never in `cb_reserve_back`.

# %% [markdown]
# ## Common mistakes
#
# - **A barrier inside the inner loop.** The code has blocks, but runs as slowly as before.
# - **A buffer of exactly one block.** The kernels are back to taking turns.
# - **Tuning a stage that is not the bottleneck.**
# - **Blocks as large as the job.** The writer cannot start until the reader has finished its first.
#
# ## On a real card
#
# Komorebi's authors measured one core reading tiles at 22 GB/s with 8 pages for each barrier, 46 with
# 32, and 63 with 128, over long runs. The emulator's costs are calibrated on those figures, among
# others. With all 120 cores reading, the banks themselves become the limit, at about 500 GB/s.
#
# **Tenstorrent's own documents for Part 3.** The [kernel
# APIs](https://docs.tenstorrent.com/tt-metal/latest/tt-metalium/tt_metal/apis/index.html) list the
# `cb_`, `noc_` and tile calls. The examples [DRAM
# loopback](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/loopback/dram_loopback.md)
# and [element-wise
# binary](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/eltwise_binary/eltwise_binary.md)
# are close to lessons 17 to 20. There are reports on [data
# formats](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/data_formats/data_formats.md),
# [tensor
# layouts](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/tensor_layouts/tensor_layouts.md),
# [the matrix
# engine](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/matrix_engine/matrix_engine.md)
# and [DRAM
# bandwidth](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/Saturating_DRAM_bandwidth/Saturating_DRAM_bandwidth.md).

# %% [markdown] role="terms"
# ## New words
#
# - **double buffering**: giving a buffer room for two pages, or two blocks, so that its producer and consumer can work at once.
# - **bottleneck**: the slowest stage of a pipeline, which sets the pace of the whole.
# - **latency**: the time from asking for data until it begins to arrive.
# - **bandwidth**: the rate at which data arrives once it is flowing.
#
# You can now move tiles quickly, and multiply two of them. Part 4 puts the two together, beginning
# with [lesson 24](24_accumulating_over_k.ipynb).
