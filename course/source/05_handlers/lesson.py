# %% [markdown]
# # 5. Handlers
#
# *Part 1. One core · lesson 5 of 42 · relies on [lesson 4](04_arguments_and_results.ipynb)*
#
# Core 0 controls a robot mower, a machine that cuts grass. We want to tell it to drive, to turn,
# and to say where it is. A card holds one program at a time, and loading another takes a second and
# erases the kernels' variables, so we cannot use three programs. **How does one kernel do three
# different jobs? And what does it do when asked for a fourth?**

# %% role="setup"
import komorebi_lite as km
from course import check

# %% [markdown]
# ## A number that says what to do
#
# Besides its ten words, every command carries one more number, from 1 to 239, which says what kind
# of command it is. The kernel finds it in `command.handler` and picks a branch. That branch, with
# its number, is a **handler**.
#
# Our mower starts at (0, 0), facing east. `dx` and `dy` are the step that it takes when it drives
# one metre.

# %%
DRIVE, TURN_LEFT, WHERE = 1, 2, 3


def mower(core: km.Writer) -> None:
    x, y, dx, dy = 0, 0, 1, 0
    for command in core.commands():
        if command.handler == DRIVE:
            x, y = x + dx * command.a0, y + dy * command.a0
        elif command.handler == TURN_LEFT:
            dx, dy = -dy, dx
        elif command.handler == WHERE:
            core.result((x << 16) | y)


# %% [markdown]
# The three handlers share the variables above the loop, which is the point of having them in one
# kernel: what `DRIVE` changes, `WHERE` can report. Each handler gives the words its own meaning.
# `DRIVE` reads `a0` as a distance, and the others ignore it.
#
# Numbers are hard to remember, so the program gives the host a name for each. That is the
# `handlers` dictionary, which until now has had a single entry.

# %%
mowing = km.Program(
    "mowing",
    kernels={"writer": mower},
    handlers={"drive": DRIVE, "left": TURN_LEFT, "where": WHERE},
)


def send(run, name, *words):
    """One command to core 0, and its result."""
    return run.wait(run.submit(name, group=(0, 1), args=words, result=True)).result


with km.Session() as session:
    run = session.load(mowing)
    send(run, "drive", 5)
    send(run, "left")
    send(run, "drive", 2)
    word = send(run, "where")

print("the mower is at", (word >> 16, word & 0xFFFF))

# %% role="claims"
assert word == 5 << 16 | 2

# %% [markdown]
# If you have met classes, this may feel familiar. A loaded kernel is like an object, its variables
# are the attributes, and its handlers are the methods.
#
# Now for the lawn. The host steers in a shrinking spiral, and asks for the position at each corner.


# %%
def mow(program, turn):
    corners = [(0, 0)]
    with km.Session() as session:
        run = session.load(program)
        for metres in (12, 8, 12, 7, 11, 6, 10, 5, 9, 4, 8, 3, 7, 2, 6, 1, 5):
            send(run, "drive", metres)
            send(run, turn)
            word = send(run, "where")
            corners.append((word >> 16, word & 0xFFFF))
    xs, ys = zip(*corners, strict=True)
    return km.views.lines(
        {"the mower's path": (xs, ys)}, x="metres east", y="metres north", title="The lawn"
    )


mow(mowing, turn="left")

# %% [markdown]
# ## A mistake on purpose
#
# Suppose that we want to turn the other way, and simply ask.

# %% raises="KeyError" says="has no handler 'right'"
with km.Session() as session:
    session.load(mowing).submit("right", group=(0, 1))

# %% [markdown]
# The last line is the one to read. It comes from the host, which looked for the name in the
# dictionary; nothing was sent to the card. The obvious cure is to put the name in. Will the mower
# now turn right, or will there be another error?

# %%
hopeful = km.Program(
    "hopeful",
    kernels={"writer": mower},
    handlers={"drive": DRIVE, "left": TURN_LEFT, "where": WHERE, "right": 4},
)

mow(hopeful, turn="right")

# %% [markdown]
# Neither. It never turns, and every command was reported as done.
#
# The names never leave the host. The card got the number 4, and the kernel took one turn of its loop
# as it does for any command. No branch matched, the turn ended, and the end of a turn is all that
# "done" means. Nothing checks that the dictionary and the `if`s agree.
#
# ## The silent zero
#
# It is worse when the lost command was a question. Here the host has the wrong number for `"where"`.

# %%
muddled = km.Program("muddled", kernels={"writer": mower}, handlers={"drive": DRIVE, "where": 30})

with km.Session() as session:
    run = session.load(muddled)
    send(run, "drive", 5)
    word = send(run, "where")

print("the mower is at", (word >> 16, word & 0xFFFF))

# %% role="claims"
assert word == 0

# %% [markdown]
# The result starts at 0 for every command, and stays so unless the writer sets it. This answer is
# wrong, and it is believable, so it is hard to notice. **When a result is 0 and should not be,
# first ask whether your branch ran at all.** In the emulator a `print` inside the kernel will tell
# you.
#
# Two habits keep you safe. Write each number once, as a constant that both the kernel and the
# dictionary use. And end the chain with an `else` that answers with a word no real handler could
# give, such as `0xFFFFFFFF`, so that a lost command cannot look like a good one.
#
# In a program with three kernels, all three get every command, and each has its own chain of `if`s.
# A kernel with no part in some handler does nothing in that turn of its loop. That is why an
# unmatched number cannot be treated as an error.
#
# ## Exercises
#
# In each, the check builds a program from your kernel and your dictionary, and sends commands by
# name.
#
# ### Exercise 1 · Complete: a better mower
#
# Give this mower two more handlers, and enter them in the dictionary. `"right"` turns it a quarter
# turn clockwise. `"metres"` reports how far it has driven since the load.


# %% answer="handlers-mower"
# BEGIN SOLUTION
MOWER_HANDLERS = {"drive": 1, "left": 2, "where": 3, "right": 4, "metres": 5}
# STARTER
# MOWER_HANDLERS = {"drive": 1, "left": 2, "where": 3}
# END SOLUTION


def better_mower(core: km.Writer) -> None:
    x, y, dx, dy = 0, 0, 1, 0
    driven = 0
    for command in core.commands():
        if command.handler == 1:
            x, y = x + dx * command.a0, y + dy * command.a0
            driven += command.a0
        elif command.handler == 2:
            dx, dy = -dy, dx
        elif command.handler == 3:
            core.result((x << 16) | y)
        # BEGIN SOLUTION
        elif command.handler == 4:
            dx, dy = dy, -dx
        elif command.handler == 5:
            core.result(driven)
        # STARTER
        # # Your two branches go here.
        # END SOLUTION


# %% points=1
check("handlers-mower", better_mower, MOWER_HANDLERS)

# %% [markdown] role="hints"
# 1. Each new handler needs two things: a branch, and an entry with the same, unused number.
# 2. Facing east, (dx, dy) is (1, 0); after a right turn it is (0, −1). Facing north it is (0, 1),
#    and after a right turn (1, 0).

# %% [markdown]
# ### Exercise 2 · Repair: the piggy bank that says nothing
#
# A piggy bank is a box for saving coins, here *pence*. `"pay"` puts `a0` pence in and `"balance"`
# reports what is there. `"take"` takes out `a0` pence, or all that there is if that is less, and
# reports how much came out. At present the bank answers 0 far too often, for three different
# reasons.

# %% answer="handlers-piggy-bank"
PAY, TAKE, BALANCE = 1, 2, 3

# BEGIN SOLUTION
BANK_HANDLERS = {"pay": PAY, "take": TAKE, "balance": BALANCE}


def piggy_bank(core: km.Writer) -> None:
    pence = 0
    for command in core.commands():
        if command.handler == PAY:
            pence += command.a0
        elif command.handler == TAKE:
            taken = min(pence, command.a0)
            pence -= taken
            core.result(taken)
        elif command.handler == BALANCE:
            core.result(pence)


# STARTER
# BANK_HANDLERS = {"pay": PAY, "take": TAKE, "balance": 4}
#
#
# def piggy_bank(core: km.Writer) -> None:
#     pence = 0
#     for command in core.commands():
#         if command.handler == "pay":
#             pence += command.a0
#         elif command.handler == TAKE:
#             taken = min(pence, command.a0)
#             pence -= taken
#         elif command.handler == BALANCE:
#             core.result(pence)
# END SOLUTION

# %% points=2
check("handlers-piggy-bank", piggy_bank, BANK_HANDLERS)

# %% [markdown] role="hints"
# 1. Put `print(command)` at the top of the loop. The check shows what your code printed.
# 2. For each name, follow the command: which number is sent, which branch does that number match,
#    and does that branch set a result?

# %% [markdown]
# ### Exercise 3 · Write: a pocket calculator
#
# Some calculators keep a pile of numbers and need no brackets: (2 + 3) × 4 is *push 2, push 3, add,
# push 4, multiply*. Write one, and replace the `...` with a dictionary for these three handlers.
#
# | Name | What it does |
# |---|---|
# | `"push"` | puts `a0` on top of the pile |
# | `"add"` | replaces the top two numbers with their sum |
# | `"multiply"` | replaces the top two numbers with their product |
#
# Each reports the number that is then on top. If the pile is too short, or the handler's number is
# none of yours, leave the pile alone and report `ERROR`. Every result will fit in a word.

# %% answer="handlers-calculator"
ERROR = 0xFFFFFFFF

# BEGIN SOLUTION
CALCULATOR_HANDLERS = {"push": 1, "add": 2, "multiply": 3}
# STARTER
# CALCULATOR_HANDLERS = ...
# END SOLUTION


def calculator(core: km.Writer) -> None:
    # BEGIN SOLUTION
    pile = []
    for command in core.commands():
        if command.handler == 1:
            pile.append(command.a0)
        elif command.handler == 2 and len(pile) >= 2:
            pile.append(pile.pop() + pile.pop())
        elif command.handler == 3 and len(pile) >= 2:
            pile.append(pile.pop() * pile.pop())
        else:
            core.result(ERROR)
            continue
        core.result(pile[-1])
    # END SOLUTION


# %% points=3
check("handlers-calculator", calculator, CALCULATOR_HANDLERS)

# %% [markdown] role="hints"
# 1. A Python list makes a good pile: `append` puts a number on top, and `pop` takes one off. Where
#    must the list be made, if it is to last?
# 2. Look at the pile's length *before* you pop anything.
# 3. If `core.result` is called twice in one turn, the host gets the later word. Make sure that
#    nothing overwrites `ERROR`.

# %% [markdown]
# ## Common mistakes
#
# - **Comparing `command.handler` with a name.** It is a number, and never equals a string.
# - **Giving two names the same number.** Both commands then run the same branch.
# - **Changing the kernel, and running the old program.** A `km.Program` keeps the function that it
#   was given. After you edit a kernel, run the cell that makes the program again.
#
# ## On a real card
#
# Handlers are Komorebi's idea: tt-metal itself has none. The numbers are constants in a C++ header,
# with names like `kHandlerTurnLeft`, which all three kernels include. You can give `handlers=` the
# path of that header, and the host reads the names from it, as `"turn_left"`. Then there is only
# one list to get wrong. An unmatched number is just as silent there as here.

# %% [markdown] role="terms"
# ## New words
#
# - **handler**: one of the operations that a program offers. The host knows it by a name, and the kernels by a number.
#
# Mowing the lawn took 51 commands, and we waited for each one. [Lesson 6](06_many_commands.ipynb)
# finds out what that cost.
