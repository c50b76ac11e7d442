# %% [markdown]
# # 29. Matmul on the grid
#
# *Part 4. Tiling · lesson 29 of 42 · relies on [lesson 9](09_partitions.ipynb) and [lesson 28](28_blocks_in_l1.ipynb)*
#
# One core now runs close to its floor, and the card has 120. No output tile depends on another, so
# they are easy to divide among cores. **How many cores give the fastest matmul?** Write down
# your guess.
#
# Allow about an hour.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import blocked, grid, ladder

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Split the output
#
# There are three sizes that we could split. If two cores shared K, each would hold part of the same
# sum, and one would have to send its part to the other. If they share M or N, each makes some output
# tiles alone, and they send each other nothing. So we split the output. Every core runs last
# lesson's three kernels on a smaller matmul of its own.
#
# The simplest split has one dimension: share out the rows, or the columns. Or we can do both at
# once. Think of the cores as a rectangle, `down` × `across`. A core's row in the rectangle chooses
# its rows of the output, and its column chooses its columns. That is lesson 9's `partition`, twice.


# %%
def owners(down=4, across=3):
    owner = np.zeros((ladder.Mt, ladder.Nt), int)
    for y, x in np.ndindex(down, across):
        top, height = km.partition(ladder.Mt, y, down)
        left, width = km.partition(ladder.Nt, x, across)
        owner[top : top + height, left : left + width] = 12 * y + x
    shaded = np.flatnonzero((owner // 12 + owner % 12) % 2 == 0)
    return km.views.tiles(
        (640, 576),
        labels=owner.ravel().tolist(),
        marks={"every other core": shaded.tolist()},
        title="Which core makes each tile of the output",
    )


km.views.explore(owners, down=range(1, 11), across=range(1, 13))

# %% [markdown]
# Look at the core numbers: 0, 1, 2, and then 12. The card is 12 cores wide, and we have laid our
# rectangle on the card's own grid. Today any twelve cores would do. Soon it will matter that the
# cores which need the same rows of A sit in a line.
#
# A command's group is a run of consecutive numbers, so it includes the cores beside the
# rectangle too. They get the command, and must do nothing. For 4 × 3 cores, the group is the 39 cores
# from 0 to 38.

# %%
at_work = [12 * y + x for y, x in np.ndindex(4, 3)]
beside = [core for core in range(39) if core not in at_work]
km.views.card(groups={"at work": at_work, "in the group, but idle": beside}, title="4 × 3 cores")

# %% [markdown]
# Each kernel therefore starts by finding its place, with `y, x = divmod(core.me(), 12)`. If `x` is
# outside the rectangle, its share is empty. All three kernels of a core work this out for
# themselves, from the same words, and so they agree. The course's `grid.run(a, b, (down, across))`
# does this. It makes each core's share one block, with whole strips.
#
# ## Does the shape matter?
#
# Here are twelve cores in a line, and twelve in a rectangle.


# %%
def try_split(shape):
    run = grid.run(ladder.A, ladder.B, shape)
    busiest = max(run.trace.count("tile_products", core) for core in range(120))
    reads = run.trace.count("dram_reads")
    cores = f"{shape[0]:2} × {shape[1]:2} cores"
    print(f"{cores}: busiest makes {busiest:3} products, {reads:,} reads, {run.cycles:,} cycles")
    return run


line, rectangle = try_split((1, 12)), try_split((4, 3))

# %% role="claims"
assert line.cycles > 1.25 * rectangle.cycles

# %% [markdown]
# The line is slower for two reasons. Its shares are uneven: 18 columns among 12 cores means that some get two and
# some one, and everyone waits for those with two. And it reads more, since each of its cores needs
# the whole of A. A core's share is a block, and you know already that square blocks are the cheap
# ones.
#
# ## More cores
#
# Now for your guess.

# %%
thirty, sixty, every_core = try_split((5, 6)), try_split((10, 6)), try_split((10, 12))
by_cores = {1: ladder.result(28), 12: rectangle, 30: thirty, 60: sixty, 120: every_core}
counts = list(by_cores)

km.views.lines(
    {
        "measured": (counts, [run.cycles for run in by_cores.values()]),
        "floor": (counts, [ladder.floor(cores) for cores in counts]),
        "traffic alone": (counts, [run.trace.dram_bytes / 376 for run in by_cores.values()]),
    },
    x="cores",
    y="cycles",
    log="xy",
)

# %% role="claims"
assert min(by_cores, key=lambda cores: by_cores[cores].cycles) == 30
assert rectangle.trace.dram_bytes < ladder.result(28).trace.dram_bytes
assert every_core.cycles > 0.95 * rectangle.cycles
assert 5 < ladder.result(28).cycles / sixty.cycles < 10
assert sixty.trace.count("dram_reads") == 6 * 240 + 10 * 216

# %% [markdown]
# Of these, thirty is best. The whole card does no better than twelve cores!
#
# The line "traffic alone" is the time that the banks need, and it shows why. Twelve cores have shares of 5
# × 6 tiles, larger than last lesson's blocks, so at first it even falls. After that, more cores
# mean smaller shares, and smaller shares are smaller blocks, with less reuse. Every column of cores
# fetches all of A, and every row of cores fetches all of B. So as the arithmetic for each core
# shrinks, the traffic *grows*, and it all goes through the same eight banks. Here is the run on 10
# × 6 cores, under its own roof.

# %%
km.views.roofline({"28: one core": ladder.result(28), "29: 60 cores": sixty}, cores=60)

# %% [markdown]
# The point moved up, because more cores are working. It also moved left, because there is more
# traffic for the same work. It is now under the slope: memory is the limit. The cores spend most of
# the run waiting for their strips. Here are the two at opposite corners, cores 0 and 113.

# %%
km.views.timeline(sixty.event, cores=[0, 113], title="Two of the 60 cores")

# %%
ladder.chart(29)

# %% [markdown]
# (From here on the chart's scale is logarithmic, or the new bars would be too short to see.)
#
# Sixty cores are less than ten times as fast as one, and thirty did better. We keep the sixty,
# because their problem can be solved: the six cores of each row are asking DRAM for
# exactly the same tiles. The solution works within one panel of the card, and 10 × 6 is a whole panel.
#
# ## A mistake on purpose
#
# A share is a function from a core's number to its rows and columns, and `blocked.kernels` makes
# three kernels from one. Here 4 × 6 tiles divide evenly among 2 × 3 cores, so each core can simply
# take the block of `job.height` × `job.width` tiles that matches its place.


# %% raises="KernelFault" says="past the end"
def careless_share(me, job):
    y, x = divmod(me, 12)
    top, left = y * job.height, x * job.width
    return range(top, top + job.height), range(left, left + job.width)


rng = np.random.default_rng(29)
a, b = rng.integers(-1, 2, (128, 64)), rng.integers(-1, 2, (64, 192))
grid.run(a, b, (2, 3), using=blocked.kernels(careless_share))

# %% [markdown]
# The message is about a page, but read the core's number first. We asked for columns 0 to 2, so why
# is that core fetching anything? To reach the second row, cores 12 to 14, the group had to run from
# 0 to 14, and the nine cores between took the command like any other. Do not cure this by sending
# the command to only six cores. Those would be cores 0 to 5, and the bottom half of the output
# would never be made.
#
# ## Exercises
#
# ### Exercise 1 · Predict: what a split costs
#
# For `grid.run` on `down` × `across` cores, return two numbers: the tile products made by the
# busiest core, and the tiles read by all of them. The sizes are in tiles. There may be more rows or
# columns of cores than of tiles. A core with an empty share reads nothing. Some of the sizes are
# far too large to run.


# %% answer="grid-predict"
def split_costs(Mt: int, Kt: int, Nt: int, down: int, across: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    height, width = km.partition(Mt, 0, down).len, km.partition(Nt, 0, across).len
    reads = Mt * Kt * min(across, Nt) + Kt * Nt * min(down, Mt)
    return height * width * Kt, reads
    # END SOLUTION


# %% points=2
check("grid-predict", split_costs)

# %% [markdown] role="hints"
# 1. Which rank gets the largest share from `partition`?
# 2. A is read once for each column of cores that has any work. How many is that, if `across` is 7
#    and `Nt` is 4?

# %% [markdown]
# ### Exercise 2 · Write: a rectangle anywhere
#
# Someone else is using the top left of the card. Your rectangle of `down` × `across` cores has its
# corner in row `top` and column `left`. Return core `me`'s share as two ranges, its rows and its
# columns of the output, as even as possible. `grid.part(items, rank, count)` is `km.partition`,
# giving a `range`. The command goes to all 120 cores. For those outside the rectangle, return
# `range(0), range(0)`.


# %% answer="grid-anywhere"
def share_at(me: int, Mt: int, Nt: int, top: int, left: int, down: int, across: int):
    # BEGIN SOLUTION
    y, x = me // 12 - top, me % 12 - left
    if not (0 <= y < down and 0 <= x < across):
        return range(0), range(0)
    return grid.part(Mt, y, down), grid.part(Nt, x, across)
    # END SOLUTION


# %% points=3
check("grid-anywhere", share_at)

# %% [markdown] role="hints"
# 1. Find the core's row and column on the card, and then its row and column in the rectangle.
# 2. A core can be outside on any of four sides.
# 3. Subtract `top` and `left`. What is left is the rank to give to `grid.part`, if it is from 0 up
#    to the rectangle's size.

# %% [markdown]
# ### Exercise 3 · Tune: choose the split
#
# You may use at most `cores` cores. Return the `(down, across)` to run on: two whole numbers,
# within the card's 10 × 12. The check tries a tall output, a wide one and a nearly square one, and each has a cycle
# budget. No one shape will do for all three.


# %% answer="grid-tune"
def choose_split(Mt: int, Kt: int, Nt: int, cores: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    def cycles_for_each_step(shape):
        height, width = np.ceil(Mt / shape[0]), np.ceil(Nt / shape[1])
        return 64 * height * width + 40 * (height + width)

    shapes = [(down, min(12, cores // down)) for down in range(1, min(10, cores) + 1)]
    return min(shapes, key=cycles_for_each_step)
    # STARTER
    # return 1, 1
    # END SOLUTION


# %% points=2
check("grid-tune", choose_split)

# %% [markdown] role="hints"
# 1. With this few cores, the busiest one sets the time. Which shape makes its share smallest?
# 2. Try every `down` with the widest `across` that is allowed, and score each as in exercise 1.
#    If two are equal, take the one that reads fewer tiles.

# %% [markdown]
# ### Exercise 4 · Build: the grid
#
# Make your `matmul(a, b)` use a rectangle of cores.
#
# **What it must do.** It is still right for any shape, even one with fewer tiles than the card has
# cores. Each output tile is made by only one core. Three cases have a budget of cycles, and their
# outputs do not divide evenly among the cores. The budgets are generous: any sensible rectangle meets
# them.
#
# **A plan.** Your loops over slices and sub-blocks do not change.
#
# 1. *The host* chooses `down` and `across`, and sends them as two more words. Use no more rows of
#    cores than the output has rows of tiles, and the same for columns. Stay within 10 × 6, and you
#    are ready for lesson 31.
# 2. The command's group runs from core 0 to the last core of the rectangle, and includes that core.
# 3. *Each kernel* finds its core's share of the output, and cuts that share into blocks, where before
#    it cut the whole output. A block stops at the end of its share. A core beside the rectangle has
#    no blocks. Pages in DRAM are still numbered in the *whole* matrices, with the strides `Kt`
#    and `Nt`.


# %% answer="build-grid"
# BEGIN SOLUTION
HEIGHT, WIDTH = 4, 4  # The largest block, in tiles.
LENGTH = 4  # The K steps in a full slice.


def cut(tiles: range, size: int) -> list[range]:
    """Pieces of `size` tiles. The last may be shorter."""
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def part(tiles: int, rank: int, count: int) -> range:
    start, size = km.partition(tiles, rank, count)
    return range(start, start + size)


def blocks(me: int, Mt: int, Nt: int, down: int, across: int) -> list[tuple[range, range]]:
    """The rows and columns of each of a core's blocks. A core beside the rectangle has none."""
    y, x = divmod(me, 12)
    if x >= across:
        return []
    tall, wide = cut(part(Mt, y, down), HEIGHT), cut(part(Nt, x, across), WIDTH)
    return [(rows, columns) for rows in tall for columns in wide]


def fetch(core, buffer: int, address: int, stride: int, rows: range, columns: range) -> None:
    """Start reading a rectangle of tiles, row by row, into pages that are reserved."""
    tensor, slot = core.accessor(address), core.get_write_ptr(buffer)
    for row in rows:
        for column in columns:
            core.noc_async_read_page(row * stride + column, tensor, slot)
            slot += tensor.page_bytes


def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out, down, across = command.args
        for rows, columns in blocks(core.me(), Mt, Nt, down, across):
            for ks in cut(range(Kt), LENGTH):
                core.cb_reserve_back(LEFT, HEIGHT * LENGTH)
                core.cb_reserve_back(RIGHT, LENGTH * WIDTH)
                fetch(core, LEFT, a, Kt, rows, ks)
                fetch(core, RIGHT, b, Nt, ks, columns)
                core.noc_async_read_barrier()
                core.cb_push_back(LEFT, HEIGHT * LENGTH)
                core.cb_push_back(RIGHT, LENGTH * WIDTH)


def multiply(core: km.Compute, height: int, length: int, width: int) -> None:
    """`height` x `length` tiles of LEFT times `length` x `width` of RIGHT, packed into OUT."""
    for ys in cut(range(height), 2):
        for xs in cut(range(width), 2):
            shape = {"transpose": 0, "ct": len(xs), "rt": len(ys), "kt": length}
            core.matmul_block_init(LEFT, RIGHT, **shape)
            core.tile_regs_acquire()
            for k in range(length):
                core.matmul_block(LEFT, RIGHT, ys[0] * length + k, k * width + xs[0], 0, **shape)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register, place in enumerate(y * width + x for y in ys for x in xs):
                core.pack_tile(register, OUT, place, out_of_order_output=True)
            core.tile_regs_release()


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out, down, across = command.args
        for rows, columns in blocks(core.me(), Mt, Nt, down, across):
            core.cb_reserve_back(OUT, HEIGHT * WIDTH)
            for ks in cut(range(Kt), LENGTH):
                core.cb_wait_front(LEFT, HEIGHT * LENGTH)
                core.cb_wait_front(RIGHT, LENGTH * WIDTH)
                core.pack_reconfig_l1_acc(ks[0] > 0)
                multiply(core, len(rows), len(ks), len(columns))
                core.cb_pop_front(LEFT, HEIGHT * LENGTH)
                core.cb_pop_front(RIGHT, LENGTH * WIDTH)
            core.cb_push_back(OUT, HEIGHT * WIDTH)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out, down, across = command.args
        for rows, columns in blocks(core.me(), Mt, Nt, down, across):
            core.cb_wait_front(OUT, HEIGHT * WIDTH)
            tensor, first = core.accessor(out), core.get_read_ptr(OUT)
            for place, page in enumerate(m * Nt + n for m in rows for n in columns):
                core.noc_async_write_page(page, tensor, first + place * tensor.page_bytes)
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, HEIGHT * WIDTH)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    down, across = min(Mt, 10), min(Nt, 6)
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(LEFT, "bfloat16", pages=2 * HEIGHT * LENGTH),
            km.Buffer(RIGHT, "bfloat16", pages=2 * LENGTH * WIDTH),
            km.Buffer(OUT, "bfloat16", pages=2 * HEIGHT * WIDTH),
        ],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address, down, across]
        run.wait(run.submit(1, group=(0, 12 * (down - 1) + across), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from lesson 28. Then edit it here.
# matmul = mine.start_from("build-slices")
# END SOLUTION

# %% points=3
check("build-grid", matmul)

# %% [markdown] role="hints"
# 1. If one function lists the blocks for all three kernels, almost the whole change is there. What
#    more must it be told?
# 2. A core's row and column are `divmod(core.me(), 12)`. Use `km.partition` once for the rows and
#    once for the columns. It gives a start and a length, not a range.
# 3. The rectangle's last core is in row `down - 1` and column `across - 1`. A group is a first core
#    and a *count*, so the count is that core's number plus one.
# 4. Let each block keep its rows and columns of the whole output. Then the code that fetches and
#    stores needs no change.

# %% [markdown]
# The check's timeline shows the whole group: 114 cores for a rectangle of 10 × 6. Its grey stripes are
# the idle cores beside the rectangle.
#
# Here is your run beside ours. Save the notebook when the check has passed.

# %%
mine.roofline(29, cores=60)

# %%
mine.chart(29)

# %% [markdown]
# ## Common mistakes
#
# - **`divmod(me, across)`.** Core numbers wrap at the card's width, 12, not at yours.
# - **Forgetting the cores beside the rectangle.** They are in the group, and they run your kernels.
# - **`Mt // down` rows each.** The remainder is never made, and there is no error.
# - **Using every core because it is there.** Count the traffic first.
#
# ## On a real card
#
# A kernel can work out its share, as ours do, or the host can do it and give each core its own
# arguments. Either way, the more finely you split the output, the more often each input is fetched.
# Where the best count of cores lies is less certain. It depends on the queues at the banks, which
# the emulator only estimates, so measure before you use "thirty" on a card. `core.me()`, groups and
# `partition` are Komorebi's. With Tenstorrent's tt-metal, the host usually gives each core its share.

# %% [markdown] role="terms"
# ## New words
#
# - **two-dimensional split**: sharing out both the rows and the columns of an output, over a rectangle of cores.
#
# Next, [lesson 30](30_cores_talking.ipynb) lets a core pass a tile to its neighbours, so that they need not fetch it.
