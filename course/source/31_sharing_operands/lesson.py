# %% [markdown]
# # 31. Sharing operands
#
# *Part 4. Tiling · lesson 31 of 42 · relies on [lesson 29](29_matmul_on_the_grid.ipynb) and [lesson 30](30_cores_talking.ipynb)*
#
# We have been caught between two wishes. Little traffic calls for large blocks. Many cores call for
# small ones. A and B, the product's two *operands*, have 456 tiles between them, and sixty cores
# fetched 3,600. **Can sixty cores get by on 456?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import blocked, ladder
from course.given.multicast import hand_round
from course.given.multicast import run as run_shared

LEFT, RIGHT = 0, 1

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
# ## One strip, handed round
#
# Last lesson's handshake is now a function:
#
# ```python
# hand_round(core, team, buffer, tiles, semaphores)
# ```
#
# `team` lists core numbers: the sender first, then the receivers in rising order. *Every* member
# calls it, after reserving its pages and before pushing them, and it works out which part to play.
# It copies `tiles` tiles at the back of `buffer`. `semaphores` names the two to use for "ready" and
# "arrived". A team of one has nobody to talk to, and returns at once.
#
# Only the reader changes. Compute and the writer cannot tell where a page came from. Here is
# [lesson 28](28_blocks_in_l1.ipynb)'s `read_strips`, changed to share A. It made the last bar of
# lesson 30's chart.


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
# keep the write pointers in step, and the sender relies on that.
#
# Sharing B in the same way is your exercise 2. Here are the reads with neither shared, with A, and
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
assert 1.8 < runs["neither"].cycles / both.cycles < 2.3
assert 150 < ladder.result(25).cycles / both.cycles < 180
assert 3.5 < both.cycles / ladder.floor(60) < 5
assert both.cycles / 10 < costs.COMMAND_DELIVERY + costs.COMMAND_REPORT

# %% [markdown]
# 456: each tile leaves DRAM once, and no method can do better. The point has moved right, until it
# is under the corner of the roof. In effect the whole rectangle is now one enormous block, whose
# strips are spread over sixty L1s. We have the traffic of the largest block and the arithmetic of
# many small ones.

# %%
ladder.chart(31)

# %% [markdown]
# Twice as fast as lesson 29, and about 160 times as fast as where we began.
#
# ## What is left?
#
# We are still about four times above the floor, and you know by now what a point under the roof
# means. Here are two of our sixty: a sender, core 0, and the far corner, core 113. (As in lesson
# 29, the title counts the group's idle cores too.)

# %%
km.views.timeline(ladder.result(31).event, cores=[0, 113])

# %% [markdown]
# Core 113 never reads. It waits on one semaphore for A's strip, and then on another for B's. The
# whole run goes in phases: fetch, hand round, multiply, store. Each core has only one block, so
# there is no next block to fetch while this one is multiplied, and the matrix units stand idle
# until the strips are complete. At the end, sixty writers all make for the banks at once. On top of
# that comes the fixed cost of a command, which hardly showed in three million cycles and is over a
# tenth of this run.
#
# Has our problem become too small for the machine? If so, a larger one should come nearer to its
# floor. Double M and N, and there is four times the arithmetic for only twice the strips.

# %%
larger = run_shared(np.vstack([ladder.A] * 2), np.hstack([ladder.B] * 2))

for name, run in {"ours": ladder.result(31), "four times the work": larger}.items():
    floor = 64 * run.trace.count("tile_products") / 60
    print(f"{name}: {run.cycles:,} cycles, {run.cycles / floor:.1f} times its floor")

# %% role="claims"
assert 1.8 < larger.cycles / ladder.result(31).cycles < 2.3

# %% [markdown]
# Four times the work, in about twice the time, with the same kernels. It is the edge and the area
# of lesson 28 once more, and it is why accelerators like large matrices.
#
# ## A mistake on purpose
#
# Half the card is still idle. Why not use all twelve columns?

# %% raises="KernelFault" says="crosses from one panel"
run_shared(ladder.A, ladder.B, shape=(10, 12), read=sharing_a)

# %% [markdown]
# Between the two panels lies a column of DRAM banks, and a rectangle that spanned it would write to
# them as well. The matmul itself may use both panels, so long as no *team* straddles the gap. The
# teams for B, which are columns of cores, never do. Exercise 3 finds a way round.
#
# ## Exercises
#
# ### Exercise 1 · Predict: where the tiles go
#
# With both operands shared on `down` × `across` cores, return two counts: the tiles read from DRAM,
# and the tiles that arrive in some core's L1 by multicast. A tile that reaches five cores counts
# five times. The sizes are in tiles, and every core has a share.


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
# ### Exercise 2 · Tune: each tile once
#
# This is `read_strips` again, in which every core fetches for itself. Change it so that each tile
# of A and of B leaves DRAM exactly once. The rectangle is `job.down` × `job.across`, with its
# corner at core 0, and the shares may be uneven. Multicast only the tiles that exist, not a strip's
# spare pages. The program has four semaphores, 0 to 3.


# %% answer="sharing-once"
def sharing_both(core, job, rows, columns):
    y, x = divmod(core.me(), 12)
    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    # BEGIN SOLUTION
    row_team = range(12 * y, 12 * y + job.across)
    column_team = range(x, 12 * job.down, 12)
    if x == 0:
        blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    if y == 0:
        blocked.fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    core.noc_async_read_barrier()
    hand_round(core, row_team, LEFT, len(rows) * job.Kt, (0, 1))
    hand_round(core, column_team, RIGHT, job.Kt * len(columns), (2, 3))
    # STARTER
    # blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    # blocked.fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    # core.noc_async_read_barrier()
    # END SOLUTION
    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


# %% points=3
check("sharing-once", sharing_both)

# %% [markdown] role="hints"
# 1. Start from `sharing_a`. Which cores are in this core's column, and which of them should fetch?
# 2. Core 0 sends to its row and to its column. If both teams raise the same "ready", how can it
#    tell who is ready for what?
# 3. The column is `range(x, 12 * job.down, 12)`. Give it semaphores 2 and 3, and the size of B's
#    strip.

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
# ## Common mistakes
#
# - **One pair of semaphores for both teams.** A signal from the column is counted as one from the
#   row.
# - **A member that skips the call.** A core with no share never says "ready", and its whole team
#   waits for ever. `run_shared` shrinks the rectangle so that every core has work.
# - **Pushing only the pages that you filled.** With uneven shares, different cores' buffers can
#   drift apart.
# - **The size of A's strip used for B's.** With square shares, you will not notice.
#
# ## On a real card
#
# Size tells there too. Komorebi's authors timed a tuned matmul on the whole card at 44 µs with all
# three sizes 1,024, and at 655 µs with all three 4,096. That is 64 times the work in 15 times as
# long.
#
# A faster kernel than ours would probably send the strips in slices of K, so that one slice is
# multiplied while the next travels. Take care if you try it: two cores that multicast into the
# *same* rectangle at once can hang the NoC.

# %% [markdown] role="terms"
# ## New words
#
# - **team**: the cores, in one row or one column, that need the same strip and share it by multicast.
#
# The traffic is as low as it can be, in tiles. Next, [lesson 32](32_fidelity_and_the_accumulator.ipynb) makes the tiles themselves cheaper.
