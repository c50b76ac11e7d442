# %% [markdown]
# # 22. A whole map
#
# *Part 3. Data · lesson 22 of 42 · relies on [lesson 9](09_partitions.ipynb) and
# [lesson 21](21_the_matrix_unit.ipynb)*
#
# All our tiles have gone through one core, while 119 others did nothing. Today a whole group works
# through a tensor. **What has to change in the kernels? And are 60 cores 60 times as fast?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import maps
from course.given.pictures import boat

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Work that needs no messages
#
# We will add some rain to our picture, which is now 6 × 10 tiles. Tile 17 of the sum depends on
# tile 17 of each input, and on nothing else. Such a job is called a **map**, and it is the easiest
# kind to share out, because no core ever needs data from another.

# %%
picture = boat(192, 320)
y, x = np.indices(picture.shape)
rain = 40 * ((x + y // 2) % 24 < 2) * (y % 20 < 12)

km.views.matrices({"left": picture, "right": rain})

# %% [markdown]
# Every core of a group runs the same three kernels and gets the same command. The only thing that
# differs is `core.me()`, the core's own number, from 0 to 119. So each works out its share for
# itself ([lesson 8](08_core_groups.ipynb) and [lesson 9](09_partitions.ipynb)):
#
# - the host submits to `group=(first, count)`, which is `count` consecutive cores, and the kernels
#   find those two numbers in `command.first` and `command.count`;
# - a core's *rank* is its place in the group, from 0;
# - `km.partition(items, rank, count)` gives that rank the start and the length of its slice of the
#   items. The slices cover every item once, and their lengths differ by one at most.


# %%
def my_pages(core, command):
    rank = core.me() - command.first
    start, length = km.partition(command.a0, rank, command.count)
    return range(start, start + length)


# %% [markdown]
# Here is how 7 cores share 60 tiles. Sixty is 7 × 8 + 4, so the first four take one more.

# %%
km.views.tiles(picture.shape, marks={f"rank {r}": maps.stretch(60, r, 7) for r in range(7)})

# %% [markdown]
# ## The three kernels
#
# Each loops over `my_pages`, and that is the whole change. The command's words are the number of
# tiles and then the three addresses. To keep the compute kernel short, `maps.one_pair` stands for
# the round that you know from lesson 20.


# %%
def reader(core: km.Reader) -> None:
    for command in core.commands():
        left, right = core.accessor(command.a1), core.accessor(command.a2)
        for page in my_pages(core, command):
            core.cb_reserve_back(LEFT, 1)
            core.cb_reserve_back(RIGHT, 1)
            core.noc_async_read_page(page, left, core.get_write_ptr(LEFT))
            core.noc_async_read_page(page, right, core.get_write_ptr(RIGHT))
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, 1)
            core.cb_push_back(RIGHT, 1)


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.add_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in my_pages(core, command):
            maps.one_pair(core, core.add_tiles)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        out = core.accessor(command.a3)
        for page in my_pages(core, command):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, out, core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


# %% [markdown]
# The reader and the writer need to know *which* pages are theirs. Compute needs to know only *how
# many*, but it must reach the same number as they do. Each core has its own `LEFT`, `RIGHT` and
# `OUT`, in its own L1; only the tensors in DRAM are shared.
#
# `maps.run` is lesson 19's host, with a `group` to submit to.

# %%
kernels = {"reader": reader, "compute": compute, "writer": writer}
on_four = maps.run(kernels, picture, rain, group=(0, 4))

km.views.matrices({"out": on_four.values})

# %%
km.views.timeline(on_four)

# %% [markdown]
# Four pipelines, side by side. The command is done when the last of them is.
#
# ## More cores
#
# This same sum of 60 tiles has been timed on a real card, for Komorebi's tutorial. Here are those
# times beside ours, and then some larger groups.

# %%
on_a_card = {1: 38.4, 4: 11.4, 12: 5.4}
times = {}
for cores in (1, 4, 12, 30, 60, 120):
    times[cores] = maps.run(kernels, picture, rain, group=(0, cores)).event.microseconds
    published = f"   a real card: {on_a_card[cores]:4} µs" if cores in on_a_card else ""
    speed_up = times[1] / times[cores]
    print(f"on {cores:3}: {times[cores]:4.1f} µs, {speed_up:4.1f} × as fast{published}")

# %% role="claims"
assert (on_four.values == picture + rain).all()
assert 7 < times[1] / times[60] < 13 and times[120] > 0.95 * times[60]

# %% [markdown]
# Sixty cores are only about ten times as fast as one. Even an empty command takes nearly 2 µs, and
# no number of cores shortens that. And the more cores ask for tiles at the same moment, the longer
# the queues at DRAM's eight banks. A card needs a large job to show what it can do.
#
# Beyond 60 nothing is gained at all, since a tile cannot be split. The extra cores get an empty
# range, skip their loops over tiles, and report that they are done. Your kernels must work with
# such idle cores, because sooner or later someone will give them a small tensor.
#
# The control below shows how busy each core is. Before you use it, work out how many tiles the
# busiest core has in a group of 30, of 45, and of 59.

# %%
km.views.explore(
    lambda cores: km.views.card(maps.run(kernels, picture, rain, group=(0, cores))),
    cores=[45, 1, 7, 12, 30, 59, 60, 120],
)

# %% [markdown]
# ## A mistake on purpose
#
# Suppose that the writer forgets where its share starts, and counts its pages from 0. On one core
# that is perfectly correct. Try it on two.


# %% raises="KernelFault" says="nothing orders the two"
def selfish_writer(core: km.Writer) -> None:
    for command in core.commands():
        for page in range(len(my_pages(core, command))):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(command.a3), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


maps.run({**kernels, "writer": selfish_writer}, picture, rain, group=(0, 2))

# %% [markdown]
# Both cores write page 0. That is a race between cores, and no barrier can repair it, because a
# barrier waits only for its own kernel's transfers. On a card, each page of the top half would hold
# whichever tile came last, and the bottom half would never be written. The rule for a map is that
# *every output page has exactly one owner*.
#
# ## Exercises
#
# The checks use groups that do not start at core 0, shares that are not all equal, and more cores
# than tiles.
#
# ### Exercise 1 · Write: whole rows of tiles
#
# In the picture of seven ranks, most shares begin in the middle of a row of tiles. Some jobs need each
# row of tiles to stay on one core. The tensor has `tiles` tiles in all, and is `width` tiles wide. Share
# out its *rows* as `km.partition` would, and give the pages of one rank in rising order, as a list or a
# range. The check then runs the sum with your function in all three kernels.


# %% answer="map-whole-rows"
def whole_rows(tiles: int, rank: int, count: int, width: int):
    # BEGIN SOLUTION
    first_row, rows = km.partition(tiles // width, rank, count)
    return range(first_row * width, (first_row + rows) * width)
    # END SOLUTION


# %% points=1
check("map-whole-rows", whole_rows)

# %% [markdown] role="hints"
# 1. Our picture has 60 tiles and is 10 wide. On 4 cores, which rows does rank 1 get? Which pages
#    are those?
# 2. Partition the number of rows. Then turn both ends of the share from rows into pages.

# %% [markdown]
# ### Exercise 2 · Repair: it worked on my group
#
# This compute kernel subtracts, between a reader and a writer like ours above. Its author tested it
# on cores 0 to 3, with plenty of tiles. Make it right for any number of tiles, on any group.


# %% answer="map-repair-count"
def subtract(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.sub_init(LEFT, RIGHT)
    for command in core.commands():
        each, extra = divmod(command.a0, command.count)
        # BEGIN SOLUTION
        mine = each + 1 if core.me() - command.first < extra else each
        # STARTER
        # mine = each + 1 if core.me() < extra else max(each, 1)
        # END SOLUTION
        for _ in range(mine):
            maps.one_pair(core, core.sub_tiles)


# %% points=2
check("map-repair-count", subtract)

# %% [markdown] role="hints"
# 1. Open each failing case. They fail for two different reasons.
# 2. On the group `(30, 4)`, what is the first core's number, and what is its rank?
# 3. How many tiles does the reader of an idle core send?

# %% [markdown]
# ### Exercise 3 · Write: one matrix for every tile
#
# Now the right tensor is a single tile, W, and each output tile is the *matrix product* of the left
# tensor's tile and W. A layer of a neural network does much the same to a batch of inputs. Write
# the reader and the compute kernel; the writer is ours, so share the pages as `my_pages` does. The
# tiles go in `LEFT`, and W, which is page 0 of its tensor, in `RIGHT`. Each buffer has two pages.
#
# Do not waste DRAM's time. In each command, a core may read W only once, and a core with no tiles
# must read nothing. Leave the buffers empty at the end of each command. Write the round of the
# registers yourself.


# %% answer="map-one-matrix"
def w_reader(core: km.Reader) -> None:
    for command in core.commands():
        tiles, left_address, w_address, _ = command.args
        start, length = km.partition(tiles, core.me() - command.first, command.count)
        # BEGIN SOLUTION
        if length == 0:
            continue
        core.cb_reserve_back(RIGHT, 1)
        core.noc_async_read_page(0, core.accessor(w_address), core.get_write_ptr(RIGHT))
        core.noc_async_read_barrier()
        core.cb_push_back(RIGHT, 1)
        for page in range(start, start + length):
            core.cb_reserve_back(LEFT, 1)
            core.noc_async_read_page(page, core.accessor(left_address), core.get_write_ptr(LEFT))
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, 1)
        # END SOLUTION


def w_compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        _, length = km.partition(command.a0, core.me() - command.first, command.count)
        # BEGIN SOLUTION
        if not length:
            continue
        core.cb_wait_front(RIGHT, 1)
        for _ in range(length):
            core.cb_wait_front(LEFT, 1)
            core.tile_regs_acquire()
            core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)
        core.cb_pop_front(RIGHT, 1)
        # END SOLUTION


# %% points=3
check("map-one-matrix", w_reader, w_compute)

# %% [markdown] role="hints"
# 1. A page stays at the front of its buffer until it is popped, and can be multiplied any number of
#    times. So `maps.one_pair`, which pops both inputs, cannot be used.
# 2. Push W before the loop over tiles. Wait for it before compute's loop, and pop it after.
# 3. If an idle reader sends no W, an idle compute kernel must not wait for one. `continue` goes on
#    to the next command.

# %% [markdown]
# ## Common mistakes
#
# - **`core.me()` for the rank.** They are equal only in a group that starts at core 0.
# - **`tiles // count` for everyone.** The remainder is never done.
# - **Three kernels, three formulas.** Work out the share in one function, and call it from each.
# - **Leaving a kernel with `return` when idle.** The kernel must still be there for the next command.
#
# ## On a real card
#
# Real programs share out their work in just this way, with Komorebi's `km::partition` in a header
# that all three kernels include. Our times were calibrated on published ones such as the three
# above, so read them as good estimates, which are less exact for larger groups.

# %% [markdown] role="terms"
# ## New words
#
# - **map**: a job in which each piece of the output depends only on the matching pieces of the input.
#
# Look again at the timeline, and at how much of it is waiting.
# [Lesson 23](23_keeping_the_pipeline_full.ipynb) removes most of that waiting.
