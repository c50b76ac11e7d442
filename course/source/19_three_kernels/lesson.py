# %% [markdown]
# # 19. Three kernels
#
# *Part 3. Data · lesson 19 of 42 · relies on [lesson 17](17_reading_from_dram.ipynb) and
# [lesson 18](18_writing_to_dram.ipynb)*
#
# Every tile must be read, worked on and written. One loop could do those three things in turn, and
# it would be much easier to write. **Why does the card make you split it into three programs?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import moving
from course.given.pictures import boat

IN, OUT = 0, 16

# %% [markdown]
# ## The whole line
#
# ```text
# DRAM ─▶ reader ─▶ [ IN ] ─▶ compute ─▶ [ OUT ] ─▶ writer ─▶ DRAM
# ```
#
# The compute kernel has no way to reach the NoC. It takes tiles from one buffer and leaves tiles in
# another, so it needs a kernel on each side. By convention, input buffers are numbered from 0 and
# output buffers from 16.
#
# We start with a program that copies a tensor. You know both of its ends.


# %%
def reader(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count = command.args
        for page in range(count):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(page, core.accessor(source_address), core.get_write_ptr(IN))
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count = command.args
        for page in range(count):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(out_address), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


# %% [markdown]
# For the middle we use the course's `moving.pass_on`, which copies `count` tiles from `IN` to
# `OUT`; the next lesson looks inside such a kernel. All three get the *same* command, with three
# words: the two addresses and the count. Each picks out those that it needs.
#
# And here, at last, is the host that `moving.run` was in the last two lessons. Every host takes the
# same steps: **make the program and the tensors, load, submit, wait, stop, read.** A tensor that
# holds tiles needs the layout `"tile"`. A buffer's page is one tile unless you say otherwise.
#
# This host copies only the top of a picture. The picture is 4 tiles wide, so its first 8 pages are
# its first 64 rows.

# %%
picture = boat()

program = km.Program(
    "copy",
    kernels={"reader": reader, "compute": moving.pass_on, "writer": writer},
    buffers=[
        km.Buffer(IN, "bfloat16", pages=2, name="in"),
        km.Buffer(OUT, "bfloat16", pages=2, name="out"),
    ],
)

with km.Session() as session:
    source = session.tensor(picture, "bfloat16", "tile", name="source")
    out = session.tensor(np.zeros((64, 128)), "bfloat16", "tile", name="out")
    run = session.load(program)
    event = run.wait(run.submit(1, group=(0, 1), args=[source.address, out.address, 8]))
    run.stop()
    copy = out.read()

print("a faithful copy:", np.array_equal(copy, picture[:64]))
km.views.timeline(event)

# %% role="claims"
assert np.array_equal(copy, picture[:64]) and out.pages == 8

# %% [markdown]
# The host makes the output tensor too, since a kernel cannot allocate anything. `group=(0, 1)` asks
# for one core, core 0. We counted the 8 pages ourselves, but a tensor also knows its own number of
# `pages`. A tile tensor is padded to whole tiles, and `read` returns the padding too.
#
# ## Everyone at once
#
# Pick a moment in the middle of that timeline. While the writer is storing one tile, the reader is
# already fetching a later one. This is a **pipeline**: a line of stages, each at work on a different
# item. In the same way, one load of clothes can dry while the next is washed.
#
# To see the effect clearly, we can make stages that only spin, for as long as we choose. They push
# and pop pages as usual, with nothing in them. Notice that the middle one is both a consumer and a
# producer. With these times, one tile needs 300 + 600 + 300 = 1,200 cycles. Do eight tiles need
# 9,600?


# %%
def pretend(read=300, compute=600, write=300, tiles=8):
    def first(core: km.Reader) -> None:
        for _ in core.commands():
            for _ in range(tiles):
                core.cb_reserve_back(IN, 1)
                core.spin(read)
                core.cb_push_back(IN, 1)

    def middle(core: km.Compute) -> None:
        for _ in core.commands():
            for _ in range(tiles):
                core.cb_wait_front(IN, 1)
                core.cb_reserve_back(OUT, 1)
                core.spin(compute)
                core.cb_push_back(OUT, 1)
                core.cb_pop_front(IN, 1)

    def last(core: km.Writer) -> None:
        for _ in core.commands():
            for _ in range(tiles):
                core.cb_wait_front(OUT, 1)
                core.spin(write)
                core.cb_pop_front(OUT, 1)

    kernels = {"reader": first, "compute": middle, "writer": last}
    with km.Session() as session:
        run = session.load(km.Program("pretend", kernels=kernels, buffers=program.buffers))
        return run.wait(run.submit(1, group=(0, 1)))


print(pretend().cycles - pretend(tiles=0).cycles, "cycles more than an empty command")

# %% role="claims"
assert 5400 <= pretend().cycles - pretend(tiles=0).cycles < 5800

# %% [markdown]
# Little more than half of that. The first tile does take 1,200 cycles to get through. But the others
# follow close behind, and come out at the pace of the *slowest* stage, one every 600. (The buffer
# calls add a few cycles.)
#
# Try it. Make the reader faster, and then make compute faster. Which change shortens the run?

# %%
km.views.explore(
    lambda read, compute, write: km.views.timeline(pretend(read, compute, write)),
    read=[300, 100, 600, 900],
    compute=[600, 100, 300, 900],
    write=[300, 100, 600, 900],
)

# %% [markdown]
# Once the first tile has reached it, the slowest stage never waits for the others. The timeline's
# caption names it as the *bottleneck*. Stages before it wait for room, and stages after it wait for
# tiles. Speeding up any of those gains almost nothing, so look at the timeline before you tune. In
# our real copy it was the reader: that waits a great deal, but for DRAM, and never for room.
#
# That answers our question. One loop would pay the *sum* of the three times for each tile. Three
# kernels pay only the largest.
#
# ## A mistake on purpose
#
# The three loops must agree on how many tiles there are, and nothing checks that they do. Here the
# reader skips tile 0, and the other two kernels are unchanged. (`moving.run` takes the steps of the
# host above, in one line. Here it copies all 12 tiles.)


# %% raises="CommandTimeout" says="11"
def skipping_reader(core: km.Reader) -> None:
    for command in core.commands():
        for page in range(1, command.a2):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(page, core.accessor(command.a0), core.get_write_ptr(IN))
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)


moving.run(picture, [(12,)], reader=skipping_reader, compute=moving.pass_on, writer=writer)

# %% [markdown]
# Two kernels are stuck, and neither has the bug. Follow the waits backwards: the writer waits for
# compute, compute waits for the reader, and the reader has finished, with one tile too few. Had it
# sent one too *many*, the command would have succeeded, and left an extra tile in the buffer, which
# the next command would use by mistake.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the length of a pipeline
#
# `stages` lists the cycles that each stage needs for one tile; there may be any number of stages.
# The buffers between them are never full, and their calls are free. How many cycles do `tiles`
# tiles take, from the start of the first to the end of the last? There is at least one tile.


# %% answer="pipeline-cycles"
def pipeline_cycles(stages: list[int], tiles: int) -> int:
    # BEGIN SOLUTION
    return sum(stages) + (tiles - 1) * max(stages)
    # END SOLUTION


# %% points=1
check("pipeline-cycles", pipeline_cycles)

# %% [markdown] role="hints"
# 1. When does the first tile come out?
# 2. How many tiles come after it, and how far apart?

# %% [markdown]
# ### Exercise 2 · Write: the host
#
# The check hands you `kernels`, a dictionary of three, and does not say what they do to a tile.
# Write the host that finds out. They take the same three words as ours, in one command on core 0,
# and use the buffers `IN` and `OUT`.
#
# `matrix` may have any shape. Keep it, and the result, in the given `format` all the way. Return
# the result, which has the same shape as `matrix`, and the command's event.


# %% answer="pipeline-host"
def through_card(kernels: dict, matrix: np.ndarray, format: str) -> tuple[np.ndarray, km.Event]:
    # BEGIN SOLUTION
    buffers = [km.Buffer(IN, format, pages=2), km.Buffer(OUT, format, pages=2)]
    program = km.Program("mystery", kernels=kernels, buffers=buffers)
    with km.Session() as session:
        source = session.tensor(matrix, format, "tile")
        out = session.tensor(np.zeros(matrix.shape), format, "tile")
        run = session.load(program)
        words = [source.address, out.address, source.pages]
        event = run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[: matrix.shape[0], : matrix.shape[1]], event
    # END SOLUTION


# %% points=2
check("pipeline-host", through_card)

# %% [markdown] role="hints"
# 1. The format is named in four places: two tensors and two buffers.
# 2. Let the tensor tell you how many pages it has. Dividing the matrix's size by 1,024 forgets the
#    padding.
# 3. Stop the run before you read, and slice the result to `matrix.shape`.

# %% [markdown]
# ### Exercise 3 · Write: turn the grid over
#
# The source is `count` tiles in all, and `width` tiles wide. Write a reader and a writer that turn
# its *grid* of tiles over: the tile at tile row *r*, column *c* goes to row *c*, column *r* of the
# output, which is `width` tiles tall. So a source whose rows of tiles are 0 1 2 and 3 4 5 becomes
# one with the rows 0 3, 1 4 and 2 5. The tiles themselves stay as they are. `moving.pass_on` runs
# between your two kernels. Write the calls of both yourself.


# %% answer="pipeline-turn-grid"
def turning_reader(core: km.Reader) -> None:
    for command in core.commands():
        source_address, _, count, width = command.args
        # BEGIN SOLUTION
        for column in range(width):
            for page in range(column, count, width):
                core.cb_reserve_back(IN, 1)
                address = core.get_write_ptr(IN)
                core.noc_async_read_page(page, core.accessor(source_address), address)
                core.noc_async_read_barrier()
                core.cb_push_back(IN, 1)
        # END SOLUTION


def turning_writer(core: km.Writer) -> None:
    for command in core.commands():
        _, out_address, count, width = command.args
        # BEGIN SOLUTION
        for n in range(count):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(n, core.accessor(out_address), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)
        # END SOLUTION


# %% points=3
check("pipeline-turn-grid", turning_reader, turning_writer)

# %% [markdown] role="hints"
# 1. In the example, tile 1 lands in page 2 of the output. How many tiles wide is the output, in
#    terms of `count` and `width`?
# 2. A page in a buffer does not say where it came from: the two kernels only share an order. Let
#    one of them go straight through its tensor, and let the other change the order. If both change
#    it in the same way, nothing moves.
# 3. A reader that walks down each column in turn produces the output's tiles in order.

# %% [markdown]
# ### Exercise 4 · Write: a host for two inputs
#
# Try this one without looking at the host above. In lesson 25 you will write a host like it for
# kernels of your own.
#
# `tall` has 32 columns, so it is one column of tiles. `wide` has 32 rows, so it is one row of tiles.
# The check's `kernels` combine every tile of `tall` with every tile of `wide`. The output has as many
# rows as `tall` and as many columns as `wide`. Return it, without padding. The kernels need:
#
# - three buffers, numbered 0 and 1 for the inputs and 16 for the output;
# - bfloat16 in every tensor and every buffer;
# - one command on core 0, with six words: the height of `tall` in tiles, the number 1, the width of
#   `wide` in tiles, and the addresses of `tall`, `wide` and the output.


# %% answer="pipeline-two-inputs"
def table(kernels: dict, tall: np.ndarray, wide: np.ndarray) -> np.ndarray:
    # BEGIN SOLUTION
    rows, columns = tall.shape[0], wide.shape[1]
    buffers = [km.Buffer(number, "bfloat16", pages=2) for number in (0, 1, 16)]
    with km.Session() as session:
        left = session.tensor(tall, "bfloat16", "tile")
        right = session.tensor(wide, "bfloat16", "tile")
        out = session.tensor(np.zeros((rows, columns)), "bfloat16", "tile")
        run = session.load(km.Program("table", kernels=kernels, buffers=buffers))
        words = [left.pages, 1, right.pages, left.address, right.address, out.address]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[:rows, :columns]
    # END SOLUTION


# %% points=2
check("pipeline-two-inputs", table)

# %% [markdown] role="hints"
# 1. The steps are: make the tensors, load, submit, wait, stop, read. Which shape must the output
#    tensor have?
# 2. A tensor that is one column of tiles has as many pages as it is tiles high.

# %% [markdown]
# ## Common mistakes
#
# - **Counts that differ.** Work the count out from the same words in all three kernels.
# - **A writer that still takes from `IN`.** With compute in the line, that makes two consumers.
# - **Words in one order on the host and another in a kernel.** Unpacking `command.args` into names
#   at the top of each kernel makes this easy to see.
#
# ## On a real card
#
# The three kernels are three C++ files, compiled apart for different CPUs, so they could not share
# a variable if they wanted to. Our Python kernels could, through a global. Do not do that: a card
# cannot, and the checks look for data that did not go through the buffers.
#
# The three kernels and their buffers are Tenstorrent's design. `km.Program`, the session and the
# command are Komorebi's. With tt-metal alone, the host is C++, and it gives each kernel its words
# as *runtime arguments*.

# %% [markdown] role="terms"
# ## New words
#
# - **pipeline**: a line of stages that work at the same time, each on a different item.
#
# The tiles now travel through the core. In [lesson 20](20_computing_on_a_tile.ipynb) something
# finally happens to them.
