# %% [markdown]
# # 7. When a kernel stalls
#
# *Part 1. One core · lesson 7 of 42 · relies on [lesson 5](05_handlers.ipynb) and [lesson 6](06_many_commands.ipynb)*
#
# You submit a command, you wait, and no report comes. A core has no screen on which to show an
# error. From the host, a kernel that needs one more microsecond looks just like one that will never
# finish. **How do you tell slow from stuck?** In this lesson nearly every cell goes wrong, each in
# its own way.

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given.commands import ask

# %% [markdown]
# ## Hailstones
#
# Pick a number. If it is even, halve it; if it is odd, triple it and add one. Repeat. The numbers
# rise and fall like hail in a cloud, and every start that anyone has tried comes down to 1 in the
# end. Nobody has proved that it must, and you cannot tell by looking how long it will take. This
# kernel counts the steps, and we charge it 1,000 cycles for each.


# %%
def hailstone(core: km.Writer) -> None:
    for command in core.commands():
        number, steps = command.a0, 0
        while number != 1:
            core.spin(1000)
            number = number // 2 if number % 2 == 0 else 3 * number + 1
            steps += 1
        core.result(steps)


ask(hailstone, (26,), (27,), (28,))

# %% role="claims"
assert [event.result for event in ask(hailstone, (26,), (27,), (28,))] == [10, 111, 18]

# %% [markdown]
# ## Slow: the host gives up
#
# 27 takes far longer than its neighbours. A host that has other things to do can give `wait` a
# **timeout**, in seconds. Ours will wait 50 microseconds, `50e-6` seconds, and no more.

# %%
hail = km.Program("hail", kernels={"writer": hailstone}, handlers={"count": 1})

with km.Session() as session:
    run = session.load(hail)
    handle = run.submit("count", group=(0, 1), args=(27,), result=True)
    try:
        run.wait(handle, timeout=50e-6)
    except km.WaitTimeout as error:
        print("WaitTimeout:", error)
    print("asking again:", run.wait(handle))

# %% [markdown]
# A `WaitTimeout` harms nothing. The card does not know about it and goes on counting, and the
# handle is still valid. It means only "not yet".
#
# ## Endless: the card gives up
#
# The card has a limit of its own. Every command must finish within the run's **deadline**, counted
# from when the card takes it. It is one second unless `load` is told otherwise. A second is over a
# billion cycles, which the emulator is slow to count through, so we set a millisecond. So do `ask`
# and most of the checks.
#
# Now let us forget the argument. A missing word reads as 0. What does the hailstone rule do with 0?

# %% raises="CommandTimeout" says="still working"
with km.Session() as session:
    run = session.load(hail, deadline=0.001)
    run.wait(run.submit("count", group=(0, 1), result=True))

# %% [markdown]
# Half of 0 is 0, for ever. The message has two parts. The first is the emulator's explanation. It
# says that the writer is *still working*, and on which line. So this is either a loop with no end,
# or a correct job that needs a later deadline. You have to read the loop to know which.
#
# The second part, "the card's own line", is all that a real card would give you: which command it
# was, and which cores had not reported. (You can ignore `slot` and `sequence`.) It also says where
# the reader and the writer were when the run was ended. `next` means waiting for a command, which
# is normal, and `complete` means that the writer had not yet reported.
#
# Unlike a `WaitTimeout`, a `CommandTimeout` ends the run. The kernels and all that they remembered
# are gone, and you must load again.
#
# ## Stuck: nobody can move
#
# Here is an attempt at a repair. A reader now helps with each command, and it tries to skip a
# command whose word is 0. The writer is safe from 0 as well. There is no endless loop anywhere, so
# will it finish?


# %% raises="CommandTimeout" says="Deadlock"
def helper(core: km.Reader) -> None:
    for command in core.commands():
        if command.a0 == 0:
            return
        core.spin(4000)


def reporter(core: km.Writer) -> None:
    for _ in core.commands():
        core.spin(2000)


with km.Session() as session:
    run = session.load(
        km.Program("pair", {"reader": helper, "writer": reporter}, handlers={"go": 1})
    )
    run.wait([run.submit("go", group=(0, 1), args=(number,)) for number in (27, 0)])

# %% [markdown]
# This time nobody is working. `return` did not skip one command: it ended the whole reader kernel.
# The writer has done its part, and waits for the reader to finish its own, which it never will.
# (That wait is the `cdone` of the card's own line.) When everyone who is left is waiting for
# something that cannot happen, that is a **deadlock**, and no deadline is long enough. The word
# that we wanted was `continue`.
#
# A run keeps its record, `run.trace`, even after it has failed, and the timeline shows the command
# that went wrong. The reader takes it and does nothing more. The writer does its 2,000 cycles, and
# then nothing more happens.

# %%
km.views.timeline(run.trace)

# %% [markdown]
# Notice that the kernel left waiting is not the one with the bug. That is usual in a deadlock. Ask
# what it is waiting *for*, and who should have provided it.
#
# ## Wrong: a rule is broken
#
# The last kind is the easiest to repair. When a kernel breaks a rule of the machine, the emulator
# stops at that very call, with a **fault**. Here someone has halved with `/`.


# %% raises="KernelFault" says="not a 32-bit unsigned word"
def one_step(core: km.Writer) -> None:
    for command in core.commands():
        number = command.a0
        core.result(number / 2 if number % 2 == 0 else 3 * number + 1)


ask(one_step, (27,), (82,))

# %% [markdown]
# It names the core, the kernel and the line. The `.0` shows the cause: in Python, `/` always makes
# a float. The first command, with an odd number, went through, so a kernel that has worked once may
# still hold a fault. An ordinary Python error in a kernel, such as dividing by zero, reaches you in
# the same way, with a note of the core that raised it.
#
# | You see | It means | The run | Look at |
# |---|---|---|---|
# | `WaitTimeout` | the host's timeout passed | goes on | nothing yet: wait again |
# | `CommandTimeout`, "still working" | endless, or slower than the deadline | is over | the loop round the quoted line |
# | `CommandTimeout`, "Deadlock" | a wait that cannot end | is over | whoever should have ended it |
# | `KernelFault` | a broken rule | is over | the quoted line |
#
# The emulator's clock moves only at calls on `core`. An endless loop with no such call in it never
# reaches the deadline, and your cell just keeps running. Press the square stop button in the
# toolbar, and you will be told where the kernel was.
#
# ## Exercises
#
# Three broken programs, a patient host, and a question to answer in words. Run each check first,
# and let the message lead you.
#
# ### Exercise 1 · Repair: splitting the bill
#
# `a0` pence (coins) are to be paid by `a1` diners (guests). The result is what each pays, rounded
# *up* to a whole penny so that the restaurant gets enough. With no diners the result is 0.


# %% answer="stalls-bill"
def split_bill(core: km.Writer) -> None:
    for command in core.commands():
        pence, diners = command.args
        # BEGIN SOLUTION
        if diners == 0:
            continue
        core.result((pence + diners - 1) // diners)
        # STARTER
        # if diners == 0:
        #     break
        # core.result((pence + diners - 1) / diners)
        # END SOLUTION


# %% points=1
check("stalls-bill", split_bill)

# %% [markdown] role="hints"
# 1. The cases fail in two different ways. Find each in the table above.
# 2. Which division gives a whole number? Which loop does `break` leave?

# %% [markdown]
# ### Exercise 2 · Repair: the largest square patio
#
# With `a0` slabs, which are square stones, what is the side of the largest square that you can lay?
# The kernel keeps a `low` side that is known to fit and a `high` one that is known not to, and
# tries the middle. It should need only a few dozen tries, even for billions of slabs. Keep the
# `spin`, which pays for a try.


# %% answer="stalls-patio"
def patio(core: km.Writer) -> None:
    for command in core.commands():
        slabs = command.a0
        low, high = 0, slabs + 1
        # BEGIN SOLUTION
        while high - low > 1:
            # STARTER
            # while low < high:
            # END SOLUTION
            core.spin(1000)
            middle = (low + high) // 2
            if middle * middle <= slabs:
                low = middle
            else:
                high = middle
        core.result(low)


# %% points=2
check("stalls-patio", patio)

# %% [markdown] role="hints"
# 1. Follow it on paper for 10 slabs, or print `low` and `high` on each try.
# 2. `low` always fits and `high` never does, so can they ever be equal? How close are they when you
#    know the answer?

# %% [markdown]
# ### Exercise 3 · Repair: the launderette
#
# A launderette is a shop that washes clothes. In this one the reader washes for `a0` cycles, the
# compute kernel dries for *exactly* `a1`, and the writer reports how many commands it has seen. A
# load with `a1` = 0 needs no drying. At present no command finishes.


# %% answer="stalls-launderette"
def washer(core: km.Reader) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        core.spin(command.a0)
    # STARTER
    # for command in core.commands():
    #     core.spin(command.a0)
    #     return
    # END SOLUTION


def dryer(core: km.Compute) -> None:
    for command in core.commands():
        # BEGIN SOLUTION
        core.spin(command.a1)
        # STARTER
        # remaining = command.a1
        # while remaining != 0:
        #     core.spin(500)
        #     remaining -= 500
        # END SOLUTION


def till(core: km.Writer) -> None:
    for customers, _ in enumerate(core.commands(), start=1):
        core.result(customers)


# %% points=2
check("stalls-launderette", washer, dryer, till)

# %% [markdown] role="hints"
# 1. There are two bugs, in two kernels. One message says "Deadlock" and the other "still working".
#    Which kernel does each name?
# 2. When should a kernel's function end? And what happens to `remaining` if it starts at 1,200?
#    Stopping below 0 would dry for too long. Does the dryer need a loop at all?

# %% [markdown]
# ### Exercise 4 · Write: a patient host
#
# A command has been submitted, and you have its `handle`. Wait for it again and again, for
# `seconds` each time, as you would to keep a progress bar moving. Return a tuple of its result and
# the number of those waits, or *spells*, that ended in a `WaitTimeout`. If it misses the run's
# deadline, return `None` instead. Let a fault pass through, since hiding it would help nobody.


# %% answer="stalls-patient-host"
def patiently(run: km.Run, handle: int, seconds: float) -> tuple[int, int] | None:
    # BEGIN SOLUTION
    spells = 0
    while True:
        try:
            return run.wait(handle, timeout=seconds).result, spells
        except km.WaitTimeout:
            spells += 1
        except km.CommandTimeout:
            return None
    # END SOLUTION


# %% points=2
check("stalls-patient-host", patiently)

# %% [markdown] role="hints"
# 1. After which of the two timeouts is the handle still good?
# 2. Put a `try` inside `while True`, with one `except` for `km.WaitTimeout` and another for
#    `km.CommandTimeout`.

# %% [markdown]
# ### Exercise 5 · Explain: just wait longer?
#
# A friend's program ends in a `CommandTimeout`. They raise the `timeout` of `wait` from 10 seconds
# to 100, and nothing changes. In three or four sentences, tell them why not, when raising the
# `deadline` would help, and when nothing but a change to a kernel will.

# %% [markdown] written="stalls-wait-longer" points=2
# The timeout is only how long the host waits; a `CommandTimeout` comes from the deadline, which the
# card applies however patient the host is. A later deadline helps if the kernel is still working on
# a job that does end, and simply needs more time. It cannot help with an endless loop, or with a
# deadlock, in which the kernels wait for something that will never happen, such as a kernel that
# has returned. The message says whether a kernel was working or all were waiting.

# %% [markdown]
# ## Common mistakes
#
# - **`return` or `break` to skip a command.** Both leave the loop over commands. Use `continue`.
# - **Loops that stop on `!=`.** Step over the value once, and they never stop. `<` and `>` are safer.
# - **Using a run after it has failed.** You get "the run is stopped". The error to read is the one
#   before that.
#
# ## On a real card
#
# You get the card's own line of a timeout and nothing more, and only when the deadline has really
# passed. There are no faults at all: a broken rule gives a wrong number, or a hang, sometimes one
# that needs the card to be reset. So get a program right here first.
#
# **Tenstorrent's own documents for Part 1.** The [Metalium
# guide](https://github.com/tenstorrent/tt-metal/blob/main/METALIUM_GUIDE.md) describes the cores
# and the three kernels. [Hello world in a data movement
# kernel](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/hello_world_datamovement_kernel/hello_world_data_movement.md)
# is a first program. [Device
# print](https://docs.tenstorrent.com/tt-metal/latest/tt-metalium/tools/device_print.html) and
# [Watcher](https://github.com/tenstorrent/tt-metal/blob/main/docs/source/tt-metalium/tools/watcher.rst)
# help to find a stuck kernel on a card. You will not find commands or handlers there, because those
# are Komorebi's.

# %% [markdown] role="terms"
# ## New words
#
# - **timeout**: how long the host is willing to wait. When it passes, the command goes on.
# - **deadline**: how long the card allows a command. When it passes, the run is over.
# - **deadlock**: a state in which every kernel that is left waits for something that cannot happen.
# - **fault**: the emulator's report that a kernel has broken a rule of the machine.
#
# That is Part 1: you can program a core, and repair it. [Lesson 8](08_core_groups.ipynb) wakes the
# other 119.
