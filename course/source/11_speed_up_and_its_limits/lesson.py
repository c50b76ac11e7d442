# %% [markdown]
# # 11. Speed-up and its limits
#
# *Part 2. Many cores · lesson 11 of 42 · relies on [lesson 9](09_partitions.ipynb) and [lesson 10](10_groups_side_by_side.ipynb)*
#
# Here is a job that seems perfect for the card: a picture of 120 rows, in which no dot depends on
# any other. We have 120 cores. **Will they draw it 120 times as fast as one?** Write down a guess.

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given.mandelbrot import steps_for_each_dot

STEPS = steps_for_each_dot(rows=120, columns=130)
PALETTE_CYCLES = 4000

# %% [markdown]
# ## The job
#
# The picture is the Mandelbrot set. For each dot you repeat a small sum until the answer grows too
# large, or until you have done it 60 times, and the number of steps is the dot's colour. So the
# picture is also a map of its own cost. `STEPS` holds those counts, and we shall charge one cycle
# for a step.

# %%
km.views.matrices({"steps for each dot": STEPS}, title="The Mandelbrot set")

# %% [markdown]
# Each core takes its slice of the rows. Before it can paint, it needs a table that turns steps into
# colours, and mixing this palette takes 4,000 cycles. We keep only the time, and send no picture back.


# %%
def painter(core: km.Writer) -> None:
    for command in core.commands():
        core.spin(PALETTE_CYCLES)
        share = km.partition(len(STEPS), core.me() - command.first, command.count)
        core.spin(STEPS[share.start : share.start + share.len].sum())


with km.Session() as session:
    run = session.load(km.Program("paint", kernels={"writer": painter}, handlers={"paint": 1}))
    counts = (1, 2, 3, 4, 6, 8, 12, 20, 30, 40, 60, 90, 120)
    events = {cores: run.wait(run.submit("paint", group=(0, cores))) for cores in counts}

speed_ups = {cores: events[1].cycles / event.cycles for cores, event in events.items()}
for cores in (1, 2, 3, 12, 60, 120):
    print(
        f"{cores:3} cores: {events[cores].cycles:7,} cycles, {speed_ups[cores]:4.1f} times as fast"
    )

# %% [markdown]
# The time on one core divided by the time on many is the **speed-up**. In a perfect world it would
# equal the number of cores.

# %%
km.views.lines(
    {"perfect": (counts, counts), "measured": (counts, list(speed_ups.values()))},
    x="cores",
    y="speed-up",
)

# %% role="claims"
assert 20 < speed_ups[120] < 26 and speed_ups[3] < speed_ups[2]

# %% [markdown]
# Not 120, but little more than 20. And in the table, three cores are *slower* than two. Two
# different things are going wrong, and they have different cures.
#
# ## The first cause: imbalance
#
# Look at three cores, and then at other numbers.

# %%
km.views.explore(lambda cores: km.views.timeline(events[cores]), cores=[3, 2, 4, 6, 12])

# %% [markdown]
# Every core has 40 rows, but the middle one has the centre of the set, where each dot takes all 60
# steps. Two cores happen to split that part between them. Three give most of it to one.
#
# This is **imbalance**: the slowest core has more than the average. You can measure it by dividing
# the one by the other.


# %%
def imbalance(cores):
    shares = (km.partition(len(STEPS), rank, cores) for rank in range(cores))
    work = [STEPS[start : start + length].sum() for start, length in shares]
    return max(work) / (sum(work) / cores)


km.views.bars(
    {f"{n} cores": round(imbalance(n), 2) for n in (2, 3, 12, 90, 120)}, unit="times the average"
)

# %% role="claims"
assert 2 < imbalance(120) < 2.7 and imbalance(2) < 1.01

# %% [markdown]
# Even with a row each, the slowest row costs over twice the average. Sharing by cost, as at lesson
# 9's party, would help 3 cores or 12. It cannot help 120, since no way of sharing makes a command
# shorter than its largest single item. For that you need smaller items.
#
# ## The second cause: fixed cost
#
# Suppose that we cured the imbalance completely. Every core would still mix its palette, and the
# command would still make its two journeys. That part does not shrink as cores are added. It is the
# **fixed cost**. (A timeline's sentence means only the journeys by that name, since it cannot tell
# a palette from painting.) It gives a simple model of the best that we can hope for:
#
# > time on *n* cores = fixed + work / *n*

# %%
work = STEPS.sum()
fixed = events[1].cycles - work
print(
    f"work: {work:,} cycles   fixed: {fixed:,} cycles, {fixed / (fixed + work):.1%} of the time on one core"
)

for cores in (12, 120, 1200, 1_000_000):
    print(
        f"{cores:9,} perfectly balanced cores: {(fixed + work) / (fixed + work / cores):4.1f} times as fast"
    )

# %% role="claims"
assert 0.018 < fixed / (fixed + work) < 0.025 and 40 < (fixed + work) / fixed < 52
assert 31 < (fixed + work) / (fixed + work / 120) < 33 and 21.5 < speed_ups[120] < 23

# %% [markdown]
# A fixed cost of about 2% looks like nothing. But cores shrink only the other 98%, and when that is
# gone the 2% is all that is left. If a fiftieth of the job cannot be shared, no number of cores
# will make it more than fifty times as fast. This is known as **Amdahl's law**. On 120 cores the
# model allows about 32, and we measured about 22. The gap between the two is the imbalance.
#
# There is good news too. The fixed cost also stays the same when the *job* grows. Raise the amount
# of work, and see the curve straighten.


# %%
def best_possible(times_the_work):
    more = times_the_work * work
    model = [(fixed + more) / (fixed + more / cores) for cores in counts]
    return km.views.lines(
        {"perfect": (counts, counts), "model": (counts, model)}, x="cores", y="speed-up"
    )


km.views.explore(best_possible, times_the_work=[1, 3, 10, 100])

# %% [markdown]
# So a big card is for big jobs. Give a small job a small group, and run others beside it, as in
# [lesson 10](10_groups_side_by_side.ipynb).
#
# ## A mistake on purpose
#
# We waited for each measurement before we started the next, and lesson 6 showed how slow that is.
# Let us be efficient, and submit them together.

# %%
with km.Session() as session:
    run = session.load(km.Program("paint", kernels={"writer": painter}, handlers={"paint": 1}))
    hasty = run.wait([run.submit("paint", group=(0, cores)) for cores in (1, 2, 12)])

for cores, event in zip((1, 2, 12), hasty, strict=True):
    print(f"{cores:2} cores: {hasty[0].cycles / event.cycles:.1f} times as fast")

km.views.timeline(run.trace)

# %% role="claims"
assert hasty[0].cycles < min(hasty[1].cycles, hasty[2].cycles)

# %% [markdown]
# There is no error, and we have "discovered" that one core is faster than two or twelve. The
# timeline shows why. All three groups include core 0, so each command waited for the one before,
# and an event's time includes that wait. **Measure one thing at a time**, and when a figure
# surprises you, look at the timeline before you believe it.
#
# ## Exercises
#
# ### Exercise 1 · Predict: fit the model
#
# You cannot usually see inside a program, but you can time it. A perfectly balanced job was measured
# on two different numbers of cores, and each measurement is `(cores, cycles)`. Return the model's
# `(fixed, work)`. From `(2, 700)` and `(6, 300)` you should get `(100, 1200)`.


# %% answer="speed-fit"
def fit(one: tuple[int, int], other: tuple[int, int]) -> tuple[float, float]:
    # BEGIN SOLUTION
    (cores, cycles), (other_cores, other_cycles) = one, other
    shared = (cycles - other_cycles) / (1 / cores - 1 / other_cores)
    return cycles - shared / cores, shared
    # END SOLUTION


# %% points=2
check("speed-fit", fit)

# %% [markdown] role="hints"
# 1. Write the model's equation for each measurement, and subtract one from the other. Which unknown
#    disappears?
# 2. The difference in cycles is `work` times the difference in `1 / cores`. Once you have `work`,
#    either equation gives `fixed`.

# %% [markdown]
# ### Exercise 2 · Predict: how many cores to rent
#
# A picture's rows cost `row_cycles`, and are sliced by `km.partition`. A command takes `fixed` cycles
# plus the work of its slowest core. Return the *fewest* cores, from 1 to 120, that finish in at most
# `limit` cycles, or `None` if no number does.


# %% answer="speed-fewest-cores"
def fewest_cores(row_cycles: list[int], fixed: int, limit: int) -> int | None:
    # BEGIN SOLUTION
    for count in range(1, 121):
        slices = [km.partition(len(row_cycles), rank, count) for rank in range(count)]
        slowest = max(sum(row_cycles[start : start + length]) for start, length in slices)
        if fixed + slowest <= limit:
            return count
    return None
    # END SOLUTION


# %% points=2
check("speed-fewest-cores", fewest_cores)

# %% [markdown] role="hints"
# 1. The model is not enough here: it knows nothing of imbalance, and more cores may even be slower.
# 2. Try each count in turn, from 1. Add up each rank's slice, and take the largest.

# %% [markdown]
# ### Exercise 3 · Tune: remove both causes
#
# Now for a film. `frames` lists the cycles of work in each frame: there are only a few, and some
# need far more work than others. Return a list with a group `(first, count)` for each. The check
# submits them all in order, with enough depth for all, and its kernel shares a frame's work evenly
# among the frame's group. But each frame has its own large palette, which costs *every core of its
# group* 100,000 cycles.
#
# At present each frame gets the whole card. Every core is busy all the time, and yet the film is
# late. Choose groups that finish it within the budget. The check tries two films.


# %% answer="speed-film"
def plan_film(frames: list[int]) -> list[tuple[int, int]]:
    # BEGIN SOLUTION
    sizes = [1] * len(frames)
    while sum(sizes) < 120:
        loads = [cycles / size for cycles, size in zip(frames, sizes, strict=True)]
        sizes[loads.index(max(loads))] += 1
    return [(sum(sizes[:frame]), size) for frame, size in enumerate(sizes)]
    # STARTER
    # return [(0, 120) for _ in frames]
    # END SOLUTION


# %% points=3
check("speed-film", plan_film)

# %% [markdown] role="hints"
# 1. How many palettes does each core mix at present? How could it mix only one?
# 2. Put the frames side by side, as in [lesson 10](10_groups_side_by_side.ipynb). If the groups are
#    all of one size, which frame finishes last?
# 3. Give each frame one core. Then hand out the rest one at a time, always to the frame with the
#    most work for each of its cores. Each group starts where the one before it ends.

# %% [markdown]
# ### Exercise 4 · Explain: a bigger card?
#
# A job takes 100,000 cycles on one core, and 10,000 on 120. A colleague wants to buy a card with 240
# cores, "to halve the time again". In three or four sentences, say what you expect, name the two
# possible causes, and say how a timeline would tell you which it is.

# %% [markdown] written="speed-bigger-card" points=2
# The speed-up is only 10 on 120 cores, so most of the 10,000 cycles is not evenly shared work, and I
# expect little gain. If it is fixed cost, that is about 9,200 cycles, and 240 cores would save only
# about 400. The other cause is imbalance, where more cores help only if the slowest core's share can
# be cut up. A timeline tells them apart: with fixed cost all the rows look alike, each with the same
# set-up or waiting, while with imbalance a few cores work on long after the rest have finished.

# %% [markdown]
# ## Common mistakes
#
# - **Looking at the average core.** The command waits for the slowest.
# - **Taking the whole card for a small job.** Past the bend of the curve, more cores gain very
#   little.
# - **Admiring the speed-up and not the time.** A wasteful kernel has more work to share, so it often
#   has the *better* curve.
#
# ## On a real card
#
# Komorebi's tutorial adds 60 pairs of tiles in 38.4 µs on one core, 11.4 on four, and 5.4 on twelve.
# Give the first two to your `fit`, and see how well it predicts the third. With real data there is
# a third limit: the cores share one DRAM, and when that is busy all the time, more cores only wait
# longer. Much of Part 4 is about reading less from DRAM.
#
# **Tenstorrent's own documents for Part 2.** The [multi-core matmul
# example](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/matmul/matmul_multi_core/matmul_multi_core.md)
# shares work among cores in tt-metal, which does it without Komorebi's groups and ranks.
# [Sub-devices](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/SubDevices/SubDevices.md)
# are its way to run separate work on separate cores.

# %% [markdown] role="terms"
# ## New words
#
# - **speed-up**: the time on one core divided by the time on many.
# - **imbalance**: the slowest core's work divided by the average.
# - **fixed cost**: the part of a command's time that does not shrink as cores are added.
# - **Amdahl's law**: if a fraction *f* of a job cannot be shared, the speed-up stays below 1/*f*.
#
# That ends Part 2. Part 3 gives the cores real data, beginning in [lesson
# 12](12_number_formats.ipynb) with what a number is.
