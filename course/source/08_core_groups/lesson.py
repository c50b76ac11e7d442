# %% [markdown]
# # 8. Core groups
#
# *Part 2. Many cores · lesson 8 of 42 · relies on [lesson 5](05_handlers.ipynb) and [lesson 7](07_when_a_kernel_stalls.ipynb)*
#
# Which number from 20 to 31 needs the most steps of lesson 7's hailstone rule to reach 1? Twelve
# numbers, and we have more cores than that: let twelve of them take one each. But there is a
# problem. They all run the same kernel, and they all get the same command, with the same ten words.
# **How can identical cores, given identical orders, do different things?**

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given.commands import COLLECT, WORK, work_and_collect


def hailstone_steps(core: km.Writer, number: int) -> int:
    """Halve it if even, or else triple it and add one, down to 1. A step costs 100 cycles."""
    steps = 0
    while number > 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        steps += 1
    core.spin(100 * steps)
    return steps


# %% [markdown]
# ## Who gets the command
#
# At last we can explain `group=(0, 1)`. A **group** is a stretch of consecutively numbered cores,
# written `(first, count)`. The second number is how many, and not where it ends. Since the numbers
# run along the rows, a group can continue on the next row, and need not be a rectangle.

# %%
km.views.card(groups={"(0, 4)": (0, 4), "(30, 12)": (30, 12), "(72, 36)": (72, 36)})

# %% [markdown]
# `load` starts the program on every core, and a command wakes those in its group. The others do
# nothing. Let us ask each core who it is. A kernel can ask for its own core's number with
# `core.me()`, and the command tells it the group, as `command.first` and `command.count`.


# %%
def roll_call(core: km.Writer) -> None:
    for command in core.commands():
        rank = core.me() - command.first
        print(f"core {core.me()} here: rank {rank} of {command.count}")


with km.Session() as session:
    run = session.load(km.Program("roll", kernels={"writer": roll_call}, handlers={"call": 1}))
    run.wait(run.submit("call", group=(30, 3)))
    print()
    run.wait(run.submit("call", group=(32, 2)))

# %% [markdown]
# The cores all run at once, so do not rely on the order in which they answer. That one number,
# `core.me()`, is the only thing in which they differ, and it is enough.
#
# Subtract the number of the group's first core, and you have the core's **rank**: its place in the
# group, from 0 to `count - 1`. Core 32 had rank 2 in one command and rank 0 in the next. So a rank
# belongs to a command, and is worked out inside the loop. A kernel that chooses its work by rank
# does the same job wherever on the card you put it.
#
# ## One number each
#
# Rank 0 takes `a0`, rank 1 takes `a0 + 1`, and so on. Each core sets its result. With twelve results
# and one event, what will the host get?


# %%
def one_each(core: km.Writer) -> None:
    for command in core.commands():
        rank = core.me() - command.first
        core.result(hailstone_steps(core, command.a0 + rank))


with km.Session() as session:
    run = session.load(km.Program("hail", kernels={"writer": one_each}, handlers={"count": 1}))
    event = run.wait(run.submit("count", group=(30, 12), args=(20,), result=True))

event

# %% role="claims"
assert event.result == 7

# %% [markdown]
# Seven steps, which is the answer for 20. It is neither the sum nor the largest. An event carries
# the word of the group's *first* core, and the other eleven words are thrown away.
#
# The time follows a different rule. Seven steps are only 700 cycles, so why did the command take so
# long?

# %%
km.views.timeline(event)

# %% [markdown]
# Because a command is done only when *every* core in its group has reported. **The result comes from
# the first core, and the time from the slowest.** The picture shows the slowest: core 37, which is
# rank 7, had the number 27. Core 41, with the number 31, was almost as slow. The other ten stood
# idle for most of the command.
#
# ## Hearing from everyone
#
# In Part 3, each core will write its answers to DRAM. Until then, there is a way that needs nothing
# new. Every core has its own copy of the kernel's variables, so let each *remember* its answer. A
# second handler reports it, and the host sends that to one core at a time. In a group of one,
# that one core is the first. `WORK` and `COLLECT` are just the handler numbers 1 and 2, which we
# imported at the top.


# %%
def remembering(core: km.Writer) -> None:
    steps = 0
    for command in core.commands():
        if command.handler == WORK:
            rank = core.me() - command.first
            steps = hailstone_steps(core, command.a0 + rank)
        elif command.handler == COLLECT:
            core.result(steps)


hail = km.Program("hail", {"writer": remembering}, handlers={"work": WORK, "collect": COLLECT})

with km.Session() as session:
    run = session.load(hail)
    run.wait(run.submit("work", group=(30, 12), args=(20,)))
    answers = run.wait([run.submit("collect", group=(n, 1), result=True) for n in range(30, 42)])

print({20 + rank: answer.result for rank, answer in enumerate(answers)})

# %% role="claims"
found = [answer.result for answer in answers]
assert sorted(found)[-2:] == [found[11], found[7]] == [106, 111] and sorted(found)[-3] < 30

# %% [markdown]
# `work_and_collect(kernel, group, words)` takes those steps for you from now on. It returns the
# `event` of the work, and the collected `words` in order of rank. Here it is with the whole card:
# 120 numbers in one command, and each core shaded by how long it worked. Try other starts.


# %%
def whole_card(start):
    return km.views.card(work_and_collect(remembering, (0, 120), (start,)).event, show="load")


km.views.explore(whole_card, start=[1, 121, 1000, 1_000_000])

# %% [markdown]
# ## A mistake on purpose
#
# Here the words are a list of numbers, one for each core. The kernel's author tried it on cores 0 to
# 2, and it worked. Then it was moved.


# %% raises="IndexError" says="core 30"
def by_number(core: km.Writer) -> None:
    for command in core.commands():
        if command.handler == WORK:
            hailstone_steps(core, command.args[core.me()])


print("on cores 0 to 2:", work_and_collect(by_number, (0, 3), (97, 871, 6171)).event)
print("on cores 30 to 32:", work_and_collect(by_number, (30, 3), (97, 871, 6171)).event)

# %% [markdown]
# The note near the end says which core raised the error. Core 30 asked for word 30 of three. It should
# have used its rank. This bug is hard to notice, because in a group that starts at core 0 the rank
# and the core's number are the same. We were lucky to get an error: with `command.a0 + core.me()`
# there would only have been answers to the wrong questions. **Always test on a group that does not
# start at 0.** The checks do.
#
# ## Exercises
#
# ### Exercise 1 · Predict: who keeps everyone waiting?
#
# A command goes to `group`. The core of rank *r* spins for `work[r]` cycles, all different. The list
# may be longer than the group, and then the rest is not used. Return a tuple: the *number* of the
# core that finishes last, and the cycles that all the others together spend idle, waiting for it.


# %% answer="groups-straggler"
def straggler(group: tuple[int, int], work: list[int]) -> tuple[int, int]:
    # BEGIN SOLUTION
    first, count = group
    used = work[:count]
    longest = max(used)
    return first + used.index(longest), sum(longest - cycles for cycles in used)
    # END SOLUTION


# %% points=1
check("groups-straggler", straggler)

# %% [markdown] role="hints"
# 1. Cut the list down to the group's size first. A place in that list is a rank.
# 2. Each core is idle for the difference between the longest time and its own.

# %% [markdown]
# ### Exercise 2 · Repair: the countdown
#
# A group is to count down to a launch. Its last core should remember 1, the one before that 2, and
# so on, so that four cores hold 4, 3, 2, 1. This kernel works for one command on cores 0 to 119, and
# for nothing else. The check uses other groups, and moves them during a run.


# %% answer="groups-countdown"
def countdown(core: km.Writer) -> None:
    number = 0
    for command in core.commands():
        if command.handler == WORK:
            # BEGIN SOLUTION
            number = command.count - (core.me() - command.first)
            # STARTER
            # number += 120 - core.me()
            # END SOLUTION
        elif command.handler == COLLECT:
            core.result(number)


# %% points=2
check("groups-countdown", countdown)

# %% [markdown] role="hints"
# 1. The line assumes a size for the group, and a place for it. Where can it find the real ones?
# 2. What does a core hold after it has been in two countdowns?

# %% [markdown]
# ### Exercise 3 · Write: more numbers than cores
#
# Share out the `a1` numbers that start at `a0` one at a time, which is called *dealing*: the first
# to rank 0, the next to rank 1, and round again when every core has one. On `WORK`, each core runs
# `hailstone_steps` on its own numbers only. On `COLLECT`, it reports the most steps that it saw in
# the last `WORK`, or 0 if it was dealt nothing.


# %% answer="groups-deal"
def dealer(core: km.Writer) -> None:
    # BEGIN SOLUTION
    most = 0
    for command in core.commands():
        if command.handler == WORK:
            rank = core.me() - command.first
            mine = range(command.a0 + rank, command.a0 + command.a1, command.count)
            most = max((hailstone_steps(core, number) for number in mine), default=0)
        elif command.handler == COLLECT:
            core.result(most)
    # END SOLUTION


# %% points=3
check("groups-deal", dealer)

# %% [markdown] role="hints"
# 1. With 4 cores and the numbers from 20 on, which go to rank 1? How far apart are they?
# 2. `range(start, stop, step)` makes exactly such a list. All ranks have the same stop and step.
# 3. Start at `a0 + rank`, stop at `a0 + a1`, and step by `command.count`. Begin with a best of 0, in
#    case the range is empty.

# %% [markdown]
# ## Common mistakes
#
# - **`core.me()` where the rank is meant.** It works at core 0, and nowhere else.
# - **Reading a group as (first, last).** `(30, 41)` is 41 cores.
# - **Setting the result on another core than the first.** The host reads 0.
# - **Adding up in a global variable.** The emulator cannot stop you, but real cores share no
#   variables. [Lesson 30](30_cores_talking.ipynb) shows how they do talk.
#
# ## On a real card
#
# Groups, `core.me()` and `command.first` are Komorebi's. A command to a group takes little longer
# than one to a single core: an empty command takes about 1.7 µs on one, and at most 2 on all 120.
# One program, many copies, and an index to tell them apart is also how GPUs are programmed, as you
# will see in Part 5.

# %% [markdown] role="terms"
# ## New words
#
# - **group**: the consecutive cores that a command goes to, written (first, count).
# - **rank**: a core's place in a command's group, counted from 0: `core.me() - command.first`.
#
# Dealing is one way to share out work. [Lesson 9](09_partitions.ipynb) cuts it into slices instead,
# and has to decide which cores get the remainder.
