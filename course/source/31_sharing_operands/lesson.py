# %% [markdown]
# # 31. Sharing operands
#
# *Part 4. Tiling · lesson 31 of 42 · relies on [lesson 29](29_matmul_on_the_grid.ipynb) and [lesson 30](30_cores_talking.ipynb)*
#
# We want two things that conflict. For little traffic we need large blocks. For many cores we need
# small ones. A and B, the product's two *operands*, have 456 tiles between them, and sixty cores
# fetched 3,600. **Can sixty cores work with only 456 reads?**
#
# Allow about an hour, half of it for your own matmul.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import blocked, ladder, moving
from course.given.host import run_on_tiles
from course.given.multicast import hand_round
from course.given.multicast import run_strips as run_shared

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Who needs what
#
# Pick any core of the rectangle, say core 38. Its strip of A depends only on its row, and its strip
# of B only on its column. So every other core in its row wants the very same strip of A, and every
# other core in its column the same strip of B.


# %%
def needs(y=3, x=2):
    me = 12 * y + x
    groups = {
        f"core {me}": [me],
        "the same strip of A": [core for core in range(12 * y, 12 * y + 6) if core != me],
        "the same strip of B": [core for core in range(x, 120, 12) if core != me],
    }
    return km.views.card(groups=groups, title="Who needs the same tiles")


km.views.explore(needs, y=range(10), x=range(6))

# %% [markdown]
# A row of cores is a rectangle, one core high. A column is one too. This is why lesson 29 laid the
# work out on the card's own grid: each set of cores with a common need is something that a
# multicast can reach.
#
# Call such a set a **team**. Every core is in two. In each team, one core fetches the strip and
# multicasts it to the rest. We give that job to the first, so the left edge fetches all of A, and
# the top edge all of B. The 45 cores on neither edge never read DRAM at all.
#
# ## One strip for a whole team
#
# A team shares tiles with last lesson's handshake. There are four rules.
#
# 1. *Every* member takes part, after it reserves its pages and before it pushes them. So all members
#    must make the same number of blocks and slices.
# 2. The multicast's rectangle runs from the team's second core to its last. Its size is in bytes: the
#    number of tiles, times `core.get_tile_size(buffer)`.
# 3. **A team of one core skips the handshake and the multicast.** It has no receivers, so it only
#    fetches. This happens when the cores form a single row or a single column.
# 4. Rows and columns use different semaphores, so that their signals cannot be confused.
#
# For our experiments, the course's `hand_round(core, team, buffer, tiles, semaphores)` does the
# handshake for any member. `team` lists core numbers: the sender, then the receivers in rising order.
# It copies `tiles` tiles at the back of `buffer`. `semaphores` gives the numbers of "ready" and "arrived".
#
# Only the reader changes. Compute and the writer cannot tell where a page came from. Here is what a
# reader does for one block, with whole strips, if it shares A. `job` holds the command's words by
# name, and `blocked.fetch` starts the reads for a rectangle of tiles.


# %%
def sharing_a(core, job, rows, columns):
    y, x = divmod(core.me(), 12)
    my_row = range(12 * y, 12 * y + job.across)

    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    if x == 0:
        blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    blocked.fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    core.noc_async_read_barrier()

    hand_round(core, my_row, LEFT, len(rows) * job.Kt, (0, 1))

    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


# %% [markdown]
# Look at the two sizes. The multicast carries `len(rows) * Kt` tiles, the ones that exist. But
# every core reserves and pushes `job.height * Kt` pages, enough for the largest share. Equal pushes
# keep the write pointers equal, and the sender relies on that.
#
# B can be shared in the same way, down the columns. Here are the reads with neither shared, with A, and
# with both.

# %%
runs = {
    "neither": ladder.result(29),
    "A shared": run_shared(ladder.A, ladder.B, read=sharing_a),
    "both shared": ladder.result(31),
}
for name, run in runs.items():
    a, b = (run.trace.count("dram_reads", subject=run.tensors[key].address) for key in "AB")
    print(f"{name:12} A: {a:5,}   B: {b:5,}   in all: {a + b:5,}   {run.cycles:,} cycles")

km.views.roofline(runs, cores=60)

# %% role="claims"
from komorebi_lite.card import costs

both = runs["both shared"]
assert all(np.array_equal(run.values, ladder.A @ ladder.B) for run in runs.values())
assert (a, b) == (240, 216) and runs["neither"].trace.count("dram_reads") == 3600
assert sum(both.trace.count("dram_reads", 12 * y + x) == 0 for y, x in np.ndindex(10, 6)) == 45
assert 1.4 < runs["neither"].cycles / both.cycles < 1.8
assert ladder.result(25).cycles / both.cycles > 100
assert 5 < both.cycles / ladder.floor(60) < 6
assert both.cycles / 14 < costs.COMMAND_DELIVERY + costs.COMMAND_REPORT

# %% [markdown]
# 456: each tile leaves DRAM once, and no method can do better. The point has moved right, until it
# is under the corner of the roof. In effect the whole rectangle is now one enormous block, whose
# strips are spread over sixty L1s. We have the traffic of the largest block and the arithmetic of
# many small ones.

# %%
ladder.chart(31)

# %% [markdown]
# About one and a half times as fast as lesson 29, and more than 100 times as fast as lesson 25.
#
# ## What is left?
#
# We still take over five times the floor, and the point is far under the roof. So the cores are
# waiting for something. Here are a sender, core 0, and the far corner, core 113.

# %%
km.views.timeline(ladder.result(31).event, cores=[0, 113], title="Two of the 60 cores")

# %% [markdown]
# Core 113 never reads. It waits on one semaphore for A's strip, and then on another for B's. The
# whole run goes in phases: fetch, multicast, multiply, store. Each core has only one block, so
# there is no next block to fetch while this one is multiplied, and the matrix units stand idle
# until the strips are complete. At the end, sixty writers all write to the banks at the same time.
# Then there is the fixed cost of a command, which hardly showed in three million cycles and is nearly a
# tenth of this run.
#
# Your matmul has slices of K, so a team can share one slice while it multiplies the one before. But
# each slice needs a handshake. With a K as short as ours, the gain and the cost are about equal.
#
# Has our problem become too small for the machine? If so, a larger one should come nearer to its
# floor. Double M and N, and there is four times the arithmetic for only twice the strips.

# %%
larger = run_shared(np.vstack([ladder.A] * 2), np.hstack([ladder.B] * 2))

for name, run in {"ours": ladder.result(31), "four times the work": larger}.items():
    floor = 64 * run.trace.count("tile_products") / 60
    print(f"{name}: {run.cycles:,} cycles, {run.cycles / floor:.1f} times its floor")

# %% role="claims"
assert 1.6 < larger.cycles / ladder.result(31).cycles < 2.5

# %% [markdown]
# Four times the work, in about twice the time, with the same kernels. As in lesson 28, traffic
# grows with `height + width`, and work with `height * width`. That is why accelerators do best on large matrices.
#
# ## A mistake on purpose
#
# Core 5 leaves its team, and fetches its own strip of A. That should cost only a few more reads.


# %% raises="CommandTimeout" says="holds 4, and the reader waits for exactly 5"
def one_leaves(core, job, rows, columns):
    read = blocked.read_block if core.me() == 5 else sharing_a
    read(core, job, rows, columns)


run_shared(ladder.A, ladder.B, read=one_leaves)

# %% [markdown]
# This message is long, and here its first line is enough. The sender still waits for five receivers,
# so the whole row stops. All members of a team must agree on who is in it.
#
# Half the card is still idle. A card can multicast across the gap between the panels, but Komorebi
# keeps each multicast inside one panel, and so does this course. The matmul itself may use both
# panels, if no *team* has cores in both. A team for B is a column, so it is always in one panel.
# In exercise 3 you divide the teams for A, and in lesson 32 you will use that.
#
# ## Exercises
#
# ### Exercise 1 · Predict: where the tiles go
#
# With both operands shared on `down` × `across` cores, return two counts: the tiles read from DRAM,
# and the tiles that arrive in some core's L1 by multicast. A tile that reaches five cores counts
# five times. The sizes are in tiles, and every core has a share. Some sizes are far too large to run.


# %% answer="sharing-predict"
def tile_journeys(Mt: int, Kt: int, Nt: int, down: int, across: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    of_a, of_b = Mt * Kt, Kt * Nt
    return of_a + of_b, of_a * (across - 1) + of_b * (down - 1)
    # END SOLUTION


# %% points=1
check("sharing-predict", tile_journeys)

# %% [markdown] role="hints"
# 1. Follow one tile of A. How many cores need it, and how many of those fetch it themselves?
# 2. The two counts together must come to what lesson 29 read from DRAM.

# %% [markdown]
# ### Exercise 2 · Build: multicast
#
# Make your `matmul(a, b)` read each tile of A and of B from DRAM exactly once.
#
# **What it must do.** The cores share tiles with `noc_async_write_multicast`. You write the
# handshake yourself: do not call `hand_round`. No output in this check is larger than 40 × 24 tiles,
# so on 10 × 6 cores every share fits in one block of 4 × 4. An output may also be a single row of
# tiles, and K may have any length. The running problem has a budget of cycles.
#
# **A plan.** Only the host and the reader need to change. Keep each tile at the place in its buffer
# where your compute kernel expects it. If you leave spare pages between tiles, multicast those too.
#
# 1. *The host* declares four semaphores: "ready" and "arrived" for the rows, and another pair for
#    the columns. Add `semaphores=[0, 0, 0, 0]` to your `km.Program(...)`: the list gives the first
#    value of each. The host keeps the rectangle inside one panel, and gives every core in it some work.
# 2. *The reader* finds its two teams. For each slice it reserves pages in both buffers, as before.
# 3. The first core of a row fetches the slice of A. The first core of a column fetches the slice of
#    B. Core 0 does both, and most cores do neither. A core that fetches waits at a read barrier
#    before it sends.
# 4. The reader does one handshake with its row, and then one with its column. In each it is either
#    the sender or a receiver. Then it pushes both slices.
#
# Share A first, and run the check. When it complains only about B, share B.


# %% answer="build-multicast"
# BEGIN SOLUTION
HEIGHT, WIDTH = 4, 4  # The largest block, in tiles.
LENGTH = 4  # The K steps in a full slice.


def cut(tiles: range, size: int) -> list[range]:
    """Pieces of `size` tiles. The last may be shorter."""
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def turns(tiles: int, size: int, rank: int, count: int) -> list[range]:
    """A rank's pieces, of at most `size` tiles. Every rank gets the same number of them."""
    pieces = count * -(-tiles // (size * count))
    parts = [km.partition(tiles, piece, pieces) for piece in range(rank, pieces, count)]
    return [range(start, start + taken) for start, taken in parts]


def blocks(me: int, Mt: int, Nt: int, down: int, across: int) -> list[tuple[range, range]]:
    """The rows and columns of each of a core's blocks. A core beside the rectangle has none."""
    y, x = divmod(me, 12)
    if x >= across:
        return []
    tall, wide = turns(Mt, HEIGHT, y, down), turns(Nt, WIDTH, x, across)
    return [(rows, columns) for rows in tall for columns in wide]


def fetch(core, buffer: int, address: int, stride: int, rows: range, columns: range) -> None:
    """Start reading a rectangle of tiles, row by row, into pages that are reserved."""
    tensor, slot = core.accessor(address), core.get_write_ptr(buffer)
    for row in rows:
        for column in columns:
            core.noc_async_read_page(row * stride + column, tensor, slot)
            slot += tensor.page_bytes


def share(core, team: range, buffer: int, tiles: int, semaphores: tuple[int, int]) -> None:
    """Copy the tiles at the back of a buffer from the first core of a team to the others."""
    ready, arrived = (core.get_semaphore(number) for number in semaphores)
    sender, others = team[0], len(team) - 1
    if core.me() != sender:
        core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
        core.noc_semaphore_wait(arrived, 1)
        core.noc_semaphore_set(arrived, 0)
    elif others:
        corners = (*km.noc_xy(team[1]), *km.noc_xy(team[-1]))
        slot, size = core.get_write_ptr(buffer), tiles * core.get_tile_size(buffer)
        slots = core.get_noc_multicast_addr(*corners, slot)
        flags = core.get_noc_multicast_addr(*corners, arrived)
        core.noc_semaphore_wait(ready, others)
        core.noc_semaphore_set(ready, 0)
        core.noc_async_write_multicast(slot, slots, size, others)
        core.noc_semaphore_set(arrived, 1)
        core.noc_semaphore_set_multicast(arrived, flags, others)
        core.noc_async_write_barrier()


def reader(core: km.Reader) -> None:
    y, x = divmod(core.me(), 12)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out, down, across = command.args
        my_row, my_column = range(12 * y, 12 * y + across), range(x, 12 * down, 12)
        for rows, columns in blocks(core.me(), Mt, Nt, down, across):
            for ks in cut(range(Kt), LENGTH):
                core.cb_reserve_back(LEFT, HEIGHT * LENGTH)
                core.cb_reserve_back(RIGHT, LENGTH * WIDTH)
                if x == 0:
                    fetch(core, LEFT, a, Kt, rows, ks)
                if y == 0:
                    fetch(core, RIGHT, b, Nt, ks, columns)
                core.noc_async_read_barrier()
                share(core, my_row, LEFT, len(rows) * len(ks), (0, 1))
                share(core, my_column, RIGHT, len(ks) * len(columns), (2, 3))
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
        semaphores=[0, 0, 0, 0],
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
# # Run this cell to fetch your matmul from lesson 29. Then edit it here.
# matmul = mine.start_from("build-grid")
# END SOLUTION

# %% points=5
check("build-multicast", matmul)

# %% [markdown] role="hints"
# 1. Write the handshake once, as a function. It needs the team, the buffer, the number of tiles and
#    two semaphores. [Lesson 30](30_cores_talking.ipynb) has the steps for one tile.
# 2. A row's cores have numbers that go up by 1, and there are `across` of them. A column's go up by
#    12, and there are `down` of them.
# 3. A receiver has three steps, all after it has reserved its pages. It adds 1 to the sender's
#    "ready". It waits for its own "arrived". It sets that back to 0.
# 4. A sender first waits at the read barrier. It waits until "ready" equals the number of
#    receivers, and sets it back to 0. It multicasts the tiles, sets its own "arrived" to 1, and
#    multicasts that. It ends with a write barrier.
# 5. `km.noc_xy` gives the corners of the multicast's rectangle. Look at the four rules again: which
#    cores are its corners, and when is there no rectangle at all?
# 6. Count the tiles to send. A slice of A has this block's rows times this slice's steps. A slice of B
#    has the steps times this block's *columns*.
# 7. If you get a deadlock, count the handshakes of each core in the team. Does one have an empty share?

# %% [markdown]
# How far to the right has your point moved? Look, and then save the notebook.

# %%
mine.roofline(31, cores=60)

# %%
mine.chart(31)

# %% [markdown]
# ### Exercise 3 · Write: both panels
#
# Now the rectangle may be up to 12 across, still with its corner at core 0. Return core `me`'s two
# teams, `(for_a, for_b)`, in the form that `hand_round` takes. The check's reader makes the first
# core of each team fetch. No team may cross between the panels. Each tile of B must leave DRAM
# once, and each tile of A only once for each panel in use.


# %% answer="sharing-panels"
def panel_teams(me: int, down: int, across: int):
    # BEGIN SOLUTION
    y, x = divmod(me, 12)
    start = 0 if x < 6 else 6
    for_a = range(12 * y + start, 12 * y + min(start + 6, across))
    for_b = range(x, 12 * down, 12)
    return for_a, for_b
    # END SOLUTION


# %% points=3
check("sharing-panels", panel_teams)

# %% [markdown] role="hints"
# 1. A row of nine cores becomes two teams. How many are in each, and who leads the second?
# 2. A team for A starts at column 0 or column 6. It ends at the edge of its panel or of the
#    rectangle, whichever comes first.

# %% [markdown]
# ## Optional: the same, from Komorebi's library
#
# No exercise needs this section. Komorebi has this pattern ready-made, as `Broadcast`. The host works out each core's part, and
# gives it to the kernel as words. The sender then calls `reserve` and `cast` for each block, and
# the receivers call `arrive`. It is faster than our handshake in one way: the sender may run a
# *window* of several blocks ahead, so it seldom waits for "ready". Here a row of six cores shares
# eight tiles, and the last core stores them.

# %%
nocs, WINDOW = km.Session().nocs(), 4
where = (nocs.grid, nocs.panels, (0, 6), (0, 0, 6, 1), "row", 0, nocs.noc0, nocs.noc_xy)
words = km.layout.broadcast_args(*where, (0, LEFT, WINDOW, 1))  # Broadcast 0; a block is 1 page.


def casting(core: km.Reader) -> None:
    for command in core.commands():
        line = km.Broadcast(core, command)
        for block in range(8):
            if line.sender():
                core.noc_async_read_page(block, core.accessor(command.a0), line.reserve(block))
                line.cast(block)  # It waits for the read.
            else:
                line.arrive(block)
        line.finish()


def last_stores(core: km.Writer) -> None:
    if core.me() == 5:
        moving.store_in_order(LEFT)(core)
    for _command in core.commands():
        for _block in range(8):
            core.cb_wait_front(LEFT, 1)
            core.cb_pop_front(LEFT, 1)


program = km.Program(
    "cast",
    {"reader": casting, "writer": last_stores},
    [km.Buffer(LEFT, "bfloat16", pages=WINDOW)],
    args=lambda core: (list(words[core].values()), [], []),
)
strip = ladder.A[:32, :256]
cast = run_on_tiles(program, {"A": strip}, strip.shape, lambda A, out: [(A, out, 8)], (0, 6))
print("the same:", np.array_equal(cast.values, strip), "  reads:", cast.trace.count("dram_reads"))

# %% role="claims"
assert np.array_equal(cast.values, strip) and cast.trace.count("dram_reads") == 8

# %% [markdown]
# tt-metal has no such class, which is why you wrote the handshake yourself.
#
# ## Common mistakes
#
# - **One pair of semaphores for both teams.** A signal from the column is counted as one from the
#   row.
# - **A member that skips the call.** A core with no share never says "ready", and its whole team
#   waits for ever. `run_shared` shrinks the rectangle so that every core has work.
# - **Pushing only the pages that you filled.** With uneven shares, the cores' write pointers are
#   then no longer equal.
# - **The size of A's strip used for B's.** With square shares, you will not notice.
#
# ## On a real card
#
# Large products do better there too. Komorebi's authors timed a tuned matmul on the whole card at 44 µs with all
# three sizes 1,024, and at 655 µs with all three 4,096. That is 64 times the work in 15 times as
# long.
#
# Blocks, slices of K, and a multicast along each row and each column: Tenstorrent's own multicast
# matmul has the design that yours now has. The calls in your handshake are Tenstorrent's too, except
# for Komorebi's `core_noc`. Take care when you change it: two cores that multicast into the *same*
# rectangle at the same time can hang the NoC.

# %% [markdown] role="terms"
# ## New words
#
# - **team**: the cores, in one row or one column, that need the same strip and share it by multicast.
#
# The traffic is as low as it can be, in tiles. Next, [lesson 32](32_fidelity_and_the_accumulator.ipynb) makes the tiles themselves cheaper.
