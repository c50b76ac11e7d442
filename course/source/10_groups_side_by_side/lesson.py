# %% [markdown]
# # 10. Groups side by side
#
# *Part 2. Many cores · lesson 10 of 42 · relies on [lesson 6](06_many_commands.ipynb) and [lesson 8](08_core_groups.ipynb)*
#
# A very small film studio rents twelve of our cores. It has three scenes to draw, and each needs
# four cores for 300,000 cycles. Three fours are twelve, so the film should be ready in 300,000.
# **Will the card see that the scenes fit side by side?**

# %% role="setup"
import komorebi_lite as km
from course import check


def artist(core: km.Writer) -> None:
    for command in core.commands():
        core.spin(command.a0)


def shoot(scenes: list[tuple], depth: int = 4) -> km.CardTrace:
    """Submit each (group, cycles, exclusive) in turn, wait for them all, and give the record."""
    studio = km.Program("studio", {"writer": artist}, handlers={"draw": 1}, depth=depth)
    with km.Session() as session:
        run = session.load(studio)
        handles = [
            run.submit("draw", group=group, args=(cycles,), exclusive=exclusive)
            for group, cycles, exclusive in scenes
        ]
        run.wait(handles)
    return run.trace


# %% [markdown]
# ## You are the scheduler
#
# In the cell above, `artist` stands for drawing: every core of the group spins for as long as it is
# told. `shoot` submits a list of scenes without waiting in between, as lesson 6 taught. Ignore the
# `False` for now. Let us ask for four cores, three times.

# %%
queued = shoot([((0, 4), 300_000, False), ((0, 4), 300_000, False), ((0, 4), 300_000, False)])

km.views.timeline(queued)

# %% [markdown]
# Three times too long, and eight of the twelve cores did nothing. We did not ask for "four cores".
# We asked for cores 0 to 3, and the card did just that. Your laptop has an operating system that
# moves work to whichever processor is free. The card has nothing of the kind: **a command runs
# where you put it.**

# %%
placed = shoot([((0, 4), 300_000, False), ((4, 4), 300_000, False), ((8, 4), 300_000, False)])

km.views.timeline(placed)

# %% role="claims"
assert 900_000 < queued.events[-1].end < 930_000 and 300_000 < placed.events[-1].end < 335_000

# %% [markdown]
# Groups that share no core run at the same time. The little steps at the start are the host, which
# needs 6 µs for each submit. The scenes could even be different handlers, though they must belong
# to the same program. And this is why lesson 8 insisted on ranks: a kernel that works by rank can be
# put wherever there is room.
#
# ## When groups overlap
#
# Now a long scene on cores 0 to 3, and then a short one on cores 2 to 7. Cores 2 and 3 are wanted by
# both. When do you think cores 4 to 7 will start?

# %%
overlapping = shoot([((0, 4), 300_000, False), ((2, 6), 100_000, False)])

km.views.timeline(overlapping)

# %% [markdown]
# At once. A group does not move as one. Each core has its own queue, and takes its oldest command as
# soon as it is free, whatever the other cores are doing. Cores 4 to 7 have finished their part of
# the second scene before cores 2 and 3 have begun theirs. The event comes when the last of them is
# done.
#
# That is fine if the scenes have nothing to do with each other. But suppose that the second *colours
# in* what the first has drawn. Then four cores have just coloured a drawing that did not exist.
# Submitting in order does not mean running in order, except on any one core.
#
# ## Exclusive commands
#
# The host could wait for the first scene before submitting the second, at 120 µs for the wait. It is
# cheaper to let the card do the waiting. An **exclusive** command, submitted with `exclusive=True`,
# is held back until no command in flight shares a core with it. Then all its cores start together.
#
# This has a cost. Commands leave the host's queue strictly in order, so while one is held back,
# everything behind it is held too. Below, a third scene wants cores 8 to 11, which nobody else is
# using. Switch `exclusive` on and off, and watch both the second scene and the third.


# %%
def three_scenes(exclusive):
    return shoot([((0, 4), 300_000, False), ((2, 6), 100_000, exclusive), ((8, 4), 300_000, False)])


km.views.explore(
    lambda exclusive: km.views.timeline(three_scenes(exclusive)), exclusive=[True, False]
)

# %% role="claims"
assert three_scenes(True).events[-1].end > 600_000 > 420_000 > three_scenes(False).events[-1].end

# %% [markdown]
# The third scene waits behind the second, although its own cores are free. So the order of your
# list matters, even among scenes that have nothing to do with each other.
#
# Note what the flag does not promise. It looks only at commands that overlap its own group. To wait
# for a scene, an exclusive command must share at least one core with it.
#
# ## Room in flight
#
# One more thing can keep a free core idle. Here are six scenes on six separate pairs of cores, with
# no overlap and nothing exclusive.

# %%
six = [((first, 2), 300_000, False) for first in range(0, 12, 2)]

km.views.bars({f"depth {depth}": shoot(six, depth).events[-1].end for depth in (1, 2, 4, 6, 8)})

# %% role="claims"
assert shoot(six, 4).events[-1].end > 1.7 * shoot(six, 6).events[-1].end

# %% [markdown]
# The usual depth of 4 lets only four commands be in flight, on the whole card. The fifth waits for a
# place, though its cores are free. For one core, a depth of 2 was plenty. To run *n* groups side by
# side you need at least *n*.
#
# ## A mistake on purpose
#
# The studio now rents the whole card. It lays out scenes of 32 cores, each starting where the last
# one ended.

# %% raises="ValueError" says="is not inside 120 cores"
shoot([((first, 32), 300_000, False) for first in range(0, 120, 32)])

# %% [markdown]
# The fourth group would be cores 96 to 127. A group does not wrap round to core 0, and the card
# will not make it smaller. Notice, too, that `submit` refuses one command at a time: the first
# three scenes had already been sent.
#
# ## Exercises
#
# ### Exercise 1 · Predict: when is each scene done?
#
# `scenes` is a list of `(group, cycles)`, submitted in that order, with none exclusive. Pretend that
# submits and journeys take no time, and that the depth is large. Return a list of the cycle at which
# each scene is done. For the two overlapping scenes above, that is `[300_000, 400_000]`.


# %% answer="side-finish-times"
def finish_times(scenes: list[tuple[tuple[int, int], int]]) -> list[int]:
    # BEGIN SOLUTION
    free_at = [0] * 120
    done = []
    for (first, count), cycles in scenes:
        for core in range(first, first + count):
            free_at[core] += cycles
        done.append(max(free_at[first : first + count]))
    return done
    # END SOLUTION


# %% points=2
check("side-finish-times", finish_times)

# %% [markdown] role="hints"
# 1. Think core by core. Does a core ever wait for another?
# 2. Keep a list of when each of the 120 cores will next be free. A scene adds its cycles to each of
#    its own cores, and is done when the latest of those is.

# %% [markdown]
# ### Exercise 2 · Repair: colouring too soon
#
# `film` is the list for `shoot`. No core may start the *colour* until the *sketch* is finished on all
# of its cores. The *music* has nothing to do with either. Repair the list, and meet the budget, by
# changing only the order and the flags.

# %% answer="side-colour"
# BEGIN SOLUTION
film = [
    ((0, 5), 400_000, False),  # sketch
    ((9, 3), 550_000, False),  # music
    ((3, 6), 200_000, True),  # colour
]
# STARTER
# film = [
#     ((0, 5), 400_000, False),  # sketch
#     ((3, 6), 200_000, False),  # colour
#     ((9, 3), 550_000, False),  # music
# ]
# END SOLUTION

# %% points=1
check("side-colour", film)

# %% [markdown] role="hints"
# 1. The flag goes on the command that has to wait.
# 2. Now look at the music in the timeline. What is it stuck behind?

# %% [markdown]
# ### Exercise 3 · Tune: the night before the premiere
#
# Seven scenes are left, and the studio is back to cores 0 to 11. The scenes are independent. Choose
# where each starts, and the program's depth, so that all are done within the budget. Keep every
# scene's number of cores and its cycles. Squared paper may help.

# %% answer="side-premiere"
# BEGIN SOLUTION
premiere_depth = 8
premiere = [
    ((0, 3), 600_000, False),
    ((3, 5), 400_000, False),
    ((8, 4), 300_000, False),
    ((8, 2), 300_000, False),
    ((10, 2), 300_000, False),
    ((3, 4), 200_000, False),
    ((7, 1), 200_000, False),
]
# STARTER
# premiere_depth = 2
# premiere = [
#     ((0, 3), 600_000, False),
#     ((0, 5), 400_000, False),
#     ((0, 4), 300_000, False),
#     ((0, 2), 300_000, False),
#     ((0, 2), 300_000, False),
#     ((0, 4), 200_000, False),
#     ((0, 1), 200_000, False),
# ]
# END SOLUTION

# %% points=3
check("side-premiere", premiere, premiere_depth)

# %% [markdown] role="hints"
# 1. Multiply each scene's cores by its cycles, add up, and divide by 12. No plan can be faster than
#    that, and one plan is exactly that fast.
# 2. Every core must be given exactly 600,000 cycles. The longest scene has its three cores to itself.
#    What can share a core with the scene of 400,000?
# 3. The two scenes of 200,000 cover the five cores of the 400,000 between them. The three of 300,000
#    fill the remaining four. Make the depth large enough for all seven.

# %% [markdown]
# ## Common mistakes
#
# - **Starting every group at core 0.** The answers are right, and most of the card is idle.
# - **Trusting the order of submission** between different cores.
# - **Putting the flag on the earlier command.** `exclusive` makes a command wait for those before
#   it. It does not keep later ones away.
# - **Making everything exclusive, to be safe.** It is safe, and each one holds up the queue.
#
# ## On a real card
#
# The rules are the same. `exclusive` and `depth` are Komorebi's settings. Groups on different cores
# can still delay each other: all groups share the DRAM and the NoC, so two that move much data slow
# each other down. Our artists only spin. You will see that crowding once kernels fetch tiles, and
# in Part 4, where cores write into each other's L1, the answer can be wrong unless the cores start
# together.

# %% [markdown] role="terms"
# ## New words
#
# - **exclusive**: said of a command that is held back, with all those behind it, until no command in flight shares a core with it.
#
# The studio knew how many cores each scene needed. [Lesson 11](11_speed_up_and_its_limits.ipynb)
# asks how you would find that out.
