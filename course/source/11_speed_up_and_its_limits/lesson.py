# %% [markdown]
# # 11. Speed-up and its limits
#
# *Part 2. Many cores · lesson 11 of 42 · relies on [lesson 9](09_partitions.ipynb)*
#
# Here is a job that looks made for the card: a picture of 120 rows, in which no dot depends on any
# other. We have 120 cores. **Will they draw it 120 times as fast as one?** Write down a guess.

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given.commands import COLLECT, WORK, work_and_collect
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
# ## The first thief: imbalance
#
# Look at three cores, and then at other numbers.

# %%
km.views.explore(lambda cores: km.views.timeline(events[cores]), cores=[3, 2, 4, 6, 12])

# %% [markdown]
# Every core has 40 rows, but the middle one has the thick of the set, where each dot takes all 60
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
# Even with a row each, the dearest row costs over twice the average. Dealing the rows like cards
# would help 3 cores or 12, as it helped at lesson 9's party. It cannot help 120, since no way of
# sharing makes a command shorter than its largest single item. For that you need smaller items.
#
# ## The second thief: fixed cost
#
# Suppose that we cured the imbalance completely. Every core would still mix its palette, and the
# command would still make its two journeys. That part does not shrink as cores are added. It is the
# **fixed cost**, and it gives a simple model of the best that we can hope for:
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

# %% [markdown]
# A fixed cost of about 2% looks like nothing. But cores shrink only the other 98%, and when that is
# gone the 2% is all that is left. If a fiftieth of the job cannot be shared, no number of cores will
# make it more than fifty times as fast. This is known as **Amdahl's law**.
#
# It has a cheerful side. The fixed cost stays put when the *job* grows, too. Raise the amount of
# work, and see the curve straighten.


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
# The model divides work as if it were water. Let us try that in a kernel.


# %% raises="KernelFault" says="must be a whole number"
def ideal(core: km.Writer) -> None:
    for command in core.commands():
        core.spin(int(work) / command.count)


work_and_collect(ideal, (0, 120))

# %% [markdown]
# The message offers `//`, and that would run. But the fault has a point: there is no such thing as
# part of a cycle, or of a dot. Real work comes in lumps, and someone gets the largest. The model is a
# best case to compare your measurements with. The gap between the two is your imbalance.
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
# 1. Write the model's equation for each measurement, and take one from the other. What drops out?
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
# 1. The model will not do here: it knows nothing of imbalance, and more cores may even be slower.
# 2. Try each count in turn, from 1. Add up each rank's slice, and take the largest.

# %% [markdown]
# ### Exercise 3 · Tune: catch both thieves
#
# The picture is to be a frame of a film, so the check sends `WORK` to all 120 cores several times,
# and times the last. Make that command fast enough. Each core must still mix a palette before it
# first paints. Every dot must be painted by exactly one core for each frame, at a cycle a step, and
# `COLLECT` reports the core's steps for the last frame. You may share out single dots:
# `STEPS.ravel()` is all of them in one long row.


# %% answer="speed-film"
def film_painter(core: km.Writer) -> None:
    steps = 0
    # BEGIN SOLUTION
    core.spin(PALETTE_CYCLES)
    for command in core.commands():
        if command.handler == WORK:
            rank = core.me() - command.first
            steps = STEPS.ravel()[rank :: command.count].sum()
            # STARTER
            # for command in core.commands():
            #     if command.handler == WORK:
            #         core.spin(PALETTE_CYCLES)
            #         rank = core.me() - command.first
            #         share = km.partition(len(STEPS), rank, command.count)
            #         steps = STEPS[share.start : share.start + share.len].sum()
            # END SOLUTION
            core.spin(steps)
        elif command.handler == COLLECT:
            core.result(steps)


# %% points=3
check("speed-film", film_painter)

# %% [markdown] role="hints"
# 1. The palette is the same for every frame. Where does a kernel put things that need doing only
#    once? See [lesson 3](03_a_kernel_and_a_command.ipynb).
# 2. A slice of 130 consecutive dots is just a row again. Give each core dots from all over.
# 3. `dots[start::step]` takes every `step`-th dot from `start` on.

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
# - **Taking the whole card for a small job.** Past the bend of the curve, more cores buy very little.
# - **Admiring the speed-up and not the time.** A wasteful kernel has more work to share, so it often
#   has the *better* curve.
#
# ## On a real card
#
# Komorebi's tutorial adds 60 pairs of tiles in 38.4 µs on one core, 11.4 on four, and 5.4 on twelve.
# Give the first two to your `fit`, and see how well it predicts the third. With real data a third
# thief appears: the cores share one DRAM, and once that is flat out, more of them only lengthen the
# queue. Much of Part 4 is about outwitting it.

# %% [markdown] role="terms"
# ## New words
#
# - **speed-up**: the time on one core divided by the time on many.
# - **imbalance**: the slowest core's work divided by the average.
# - **fixed cost**: the part of a command's time that does not shrink as cores are added.
# - **Amdahl's law**: if a fraction *f* of a job cannot be shared, the speed-up stays below 1/*f*.
#
# That ends Part 2, and the pretending with `spin`. Part 3 gives the cores real data, beginning in
# [lesson 12](12_number_formats.ipynb) with what a number is.
