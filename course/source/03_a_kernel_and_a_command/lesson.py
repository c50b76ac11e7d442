# %% [markdown]
# # 3. A kernel and a command
#
# *Part 1. One core · lesson 3 of 42 · relies on [lesson 2](02_the_card.ipynb)*
#
# By the door of a busy bakery stands a machine that hands out numbered tickets. Everyone presses
# the same button, and everyone gets a different number. We shall build one on a core. **If the host
# sends the very same message three times, how can it get three different answers?**

# %% role="setup"
import komorebi_lite as km
from course import check

# %% [markdown]
# ## The card's side
#
# A **kernel** is a function that runs on a core. A **command** is a short message from the host
# that gives it something to do. Here is the whole ticket machine.


# %%
def ticket_machine(core: km.Writer) -> None:
    ticket = 0
    for _ in core.commands():
        ticket += 1  # noqa: SIM113
        core.result(ticket)


# %% [markdown]
# You never call this function yourself. The card does, and hands it `core`, through which it
# reaches the hardware. `core.commands()` gives it one command for each turn of the loop; when there
# is none, the kernel waits at the `for` line. `core.result` sets a number to send back. (`:
# km.Writer` is only a label, which tells you and your editor what kind of `core` this is.)
#
# A core runs three kernels at once, each with a role. The **reader** brings data into L1, the
# **compute** kernel does arithmetic on tiles, and the **writer** sends data out and reports to the
# host. A **program** names the kernel for each role. We have only something to report, so ours has
# just a writer. Its `handlers` list what the host may ask for, each with a number: here, one thing.
# (The program will also say that it has no *buffers*. Those come in Part 3.)

# %%
tickets = km.Program("tickets", kernels={"writer": ticket_machine}, handlers={"press": 1})
tickets

# %% [markdown]
# ## The host's side
#
# Nothing has run yet. The host opens a **session**, which is its connection to a card, and then
# takes four steps.

# %%
with km.Session() as session:
    run = session.load(tickets)  # 1
    for customer in ("Ada", "Ben", "Cleo"):
        handle = run.submit("press", group=(0, 1), result=True)  # 2
        event = run.wait(handle)  # 3
        print(customer, "has ticket", event.result)
    run.stop()  # 4

# %% [markdown]
# 1. **Load** the program. This starts the kernels, which then wait for commands. What you get back
#    is a *run*, through which you talk to them.
# 2. **Submit** a command. `group=(0, 1)` says who is to do it: starting at core 0, one core.
#    `result=True` asks for the writer's number. `submit` does not wait for the card. It returns at
#    once with a *handle*, a number that identifies the command.
# 3. **Wait** for that handle. You get an **event**: the card's report that the command is done.
# 4. **Stop** the run. The kernels' loops end, and the functions return. Leaving the `with` block
#    would do this too, if you forgot.
#
# This answers our question. A command does not *call* the kernel. The kernel was called once, by
# `load`, and stayed alive, so `ticket = 0` ran once and the variable lived on between commands.
# **Code above the loop runs once for each load. Code inside the loop runs once for each command.**
#
# The card works this way because loading is slow. On real hardware it takes about a second. How
# long does a command take?

# %%
event

# %% role="claims"
assert event.result == 3 and 1 < event.microseconds < 2

# %% [markdown]
# Under two microseconds, nearly all of it the command's journey to the core and the report's
# journey back. One load costs as much as half a million commands. So load once, and ask often.
#
# ## What takes time
#
# Let us give the core real work: adding up a million numbers. `one_command` is the four steps
# again, for any kernels.


# %%
def one_command(**kernels):
    with km.Session() as session:
        run = session.load(km.Program("trial", kernels=kernels, handlers={"go": 1}))
        return run.wait(run.submit("go", group=(0, 1)))


def hard_sums(core: km.Writer) -> None:
    for _ in core.commands():
        sum(range(1_000_000))


print("a ticket:            ", one_command(writer=ticket_machine).cycles, "cycles")
print("a million additions: ", one_command(writer=hard_sums).cycles, "cycles")

# %% role="claims"
assert one_command(writer=ticket_machine).cycles == one_command(writer=hard_sums).cycles

# %% [markdown]
# The same! A real card would be slower. The emulator sees only the calls that you make on `core`,
# and charges for each what the hardware would. Plain Python between those calls is free. This does
# little harm later on, when all the heavy work goes through `core`. Until then, a kernel that does
# work calls `core.spin(cycles)`, which keeps it busy for that many cycles.
#
# ## Three at once
#
# Now all three kernels get the same command, like three bakers with one order. The reader works for
# 3,000 cycles, compute for 5,000, and the writer for 2,000. How much longer than a ticket will this
# command take?


# %%
def fetch_flour(core: km.Reader) -> None:
    for _ in core.commands():
        core.spin(3000)


def knead(core: km.Compute) -> None:
    for _ in core.commands():
        core.spin(5000)


def fold_boxes(core: km.Writer) -> None:
    for _ in core.commands():
        core.spin(2000)


order = one_command(reader=fetch_flour, compute=knead, writer=fold_boxes)
print(order.cycles - event.cycles, "cycles longer")

km.views.timeline(order)

# %% role="claims"
assert order.cycles - event.cycles == 5000

# %% [markdown]
# 5,000, and not 10,000. Each kernel has a processor of its own, each gets its own copy of every
# command, and they work at the same time. The writer finishes first, but does not report until the
# other two have finished. So a command lasts as long as its slowest kernel, plus the two journeys.
# Making any other kernel faster gains nothing.
#
# ## A mistake on purpose
#
# One more customer comes in. The variable `run` is still there, so why not use it?

# %% raises="KomorebiError" says="the run is stopped"
run.submit("press", group=(0, 1), result=True)

# %% [markdown]
# The kernel has returned, and its `ticket` has gone with it. In a notebook this mistake is easy to
# make, because a `with` block ends with its cell. You can load the program again, but that starts
# the kernel from its first line, and the next customer gets ticket 1.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the length of a morning
#
# Each of `orders` is a tuple of three numbers: the cycles that the reader, the compute kernel and
# the writer spin for one command. The host waits for each command before it submits the next.
# `journeys` is one number: the cycles that every command spends on its way to the core and back.
# What do the events' `cycles` add up to?


# %% answer="kernel-morning"
def morning_cycles(orders: list[tuple[int, int, int]], journeys: int) -> int:
    # BEGIN SOLUTION
    return sum(journeys + max(order) for order in orders)
    # END SOLUTION


# %% points=1
check("kernel-morning", morning_cycles)

# %% [markdown] role="hints"
# 1. Work out one command first. Which of its three numbers matters?
# 2. The slowest kernel may be a different one each time, and every command makes the journeys.

# %% [markdown]
# ### Exercise 2 · Write: the host's steps
#
# The bakery holds a raffle, a game in which numbers are drawn at random. `program` answers each
# `"draw"` command with the next number, and `session` is already open. On core 0 alone, draw until
# a number divisible by 7 comes up, and no further. Stop the run, and return the list of all the
# numbers drawn, that one included.


# %% answer="kernel-raffle"
def raffle(session: km.Session, program: km.Program) -> list[int]:
    # BEGIN SOLUTION
    run = session.load(program)
    drawn = []
    while not drawn or drawn[-1] % 7:
        handle = run.submit("draw", group=(0, 1), result=True)
        drawn.append(run.wait(handle).result)
    run.stop()
    return drawn
    # END SOLUTION


# %% points=2
check("kernel-raffle", raffle)

# %% [markdown] role="hints"
# 1. Which of the four steps happen once, and which once for each number?
# 2. Load before a `while` loop, and stop after it. Inside, submit with `result=True`, wait, and look
#    at the event's `result`.

# %% [markdown]
# ### Exercise 3 · Write: a kernel that remembers
#
# The baker's yeast grows by a rule: each day, it weighs as much as on the last two days together.
# Write a writer whose results, command after command, are 2, 3, 5, 8, 13 and so on. A new load must
# begin again at 2.


# %% answer="kernel-yeast"
def yeast(core: km.Writer) -> None:
    # BEGIN SOLUTION
    today, tomorrow = 2, 3
    for _ in core.commands():
        core.result(today)
        today, tomorrow = tomorrow, today + tomorrow
    # END SOLUTION


# %% points=2
check("kernel-yeast", yeast)

# %% [markdown] role="hints"
# 1. How many numbers must the kernel remember from one command to the next? Where do they go?
# 2. Set two variables above the loop, inside the function. On each turn, report the first, and then
#    change both to the next day's values.

# %% [markdown]
# ### Exercise 4 · Tune: share out the chores
#
# Every order needs six small jobs, or *chores*, and the writer is doing them all. Move them among
# the three kernels so that a command takes as few cycles as possible. Each chore must be done once
# for each command, whole, by one kernel; they may be done in any order. Keep each as a `spin` of
# its own. The check shows your timeline and a *budget*, the most cycles that it will accept.


# %% answer="kernel-chores"
def first_baker(core: km.Reader) -> None:
    for _ in core.commands():
        # BEGIN SOLUTION
        core.spin(7000)  # bake
        core.spin(1000)  # sweep
        # STARTER
        # pass
        # END SOLUTION


def second_baker(core: km.Compute) -> None:
    for _ in core.commands():
        # BEGIN SOLUTION
        core.spin(5000)  # knead
        core.spin(3000)  # shape
        # STARTER
        # pass
        # END SOLUTION


def third_baker(core: km.Writer) -> None:
    for _ in core.commands():
        # BEGIN SOLUTION
        core.spin(4500)  # glaze
        core.spin(3500)  # wrap
        # STARTER
        # core.spin(5000)  # knead
        # core.spin(3000)  # shape
        # core.spin(7000)  # bake
        # core.spin(4500)  # glaze
        # core.spin(3500)  # wrap
        # core.spin(1000)  # sweep
        # END SOLUTION


# %% points=2
check("kernel-chores", first_baker, second_baker, third_baker)

# %% [markdown] role="hints"
# 1. Add up the chores. What would each kernel have if the shares were equal?
# 2. Equal shares are possible. Place the longest chore first, and see what fits beside it.

# %% [markdown]
# ## Common mistakes
#
# - **Setting a variable inside the loop** that was meant to last. It starts again at every command.
# - **Remembering things in a global variable.** It seems to work here, because the emulator lives in
#   your Python. A real core cannot see the host's variables.
# - **Leaving out `result=True`.** The event's `result` is then `None`.
# - **Leaving out `group`.** The command then goes to all 120 cores.
#
# ## On a real card
#
# The host's four steps, `core.commands()` and `core.result` are Komorebi's, and the host's steps
# are the same on a card. The three roles are Tenstorrent's. `core.spin` is only the emulator's. The
# kernels are three C++ files, which `load` compiles and copies into every core's L1; that is why a
# load takes a second. All three must be there, even if two do nothing. And ordinary arithmetic
# costs cycles like everything else, with no need for `spin`.

# %% [markdown] role="terms"
# ## New words
#
# - **kernel**: a function that runs on a core, from the load until the stop.
# - **reader**: the kernel that brings data into a core's L1.
# - **compute**: the kernel that does a core's arithmetic on tiles.
# - **writer**: the kernel that sends data out, and reports each command as done.
# - **program**: the kernels for the three roles, with their settings.
# - **command**: a message from the host that gives the kernels one turn of their loops.
# - **session**: the host's connection to a card.
# - **event**: the card's report that a command is done, with its time and its result.
#
# So far our commands say only "go". In [lesson 4](04_arguments_and_results.ipynb) they carry
# numbers. If you are on the short route, you need only this much of it before
# [lesson 14](14_tiles.ipynb): after `run.submit(..., args=(7, 9))`, a kernel that loops with
# `for command in core.commands()` finds 7 in `command.a0` and 9 in `command.a1`.
