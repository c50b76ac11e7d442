# %% [markdown]
# # 6. Many commands
#
# *Part 1. One core · lesson 6 of 42 · relies on [lesson 4](04_arguments_and_results.ipynb)*
#
# Which of the hundred numbers after a million are prime? A core can test one in a few microseconds,
# so a hundred should take well under a millisecond. We are about to take more than ten
# milliseconds. **Where does the rest of the time go?**

# %% role="setup"
import math

import komorebi_lite as km
from course import check


def is_prime(core: km.Writer, number: int) -> bool:
    """Try the divisors in turn, at 10 cycles each."""
    for divisor in range(2, math.isqrt(number) + 1):
        if number % divisor == 0:
            core.spin(10 * (divisor - 1))
            return False
    core.spin(10 * math.isqrt(number))
    return number > 1


# %% [markdown]
# ## One at a time
#
# `is_prime`, above, is an ordinary function. A kernel hands it `core`, so that it can pay for its
# work with `spin`. Our kernel answers 1 for a prime and 0 for anything else. The host does what it
# has always done: submit, wait, and on to the next number.
#
# There are two clocks to read. `event.microseconds` is the card's time for one command.
# `run.microseconds` is the *host's* clock, which has been running since the load. That is the time
# that a user waits.


# %%
def tester(core: km.Writer) -> None:
    for command in core.commands():
        core.result(int(is_prime(core, command.a0)))


primes = km.Program("primes", kernels={"writer": tester}, handlers={"test": 1})
numbers = range(1_000_001, 1_000_101)

with km.Session() as session:
    run = session.load(primes)
    events = []
    for number in numbers:
        handle = run.submit("test", group=(0, 1), args=(number,), result=True)
        events.append(run.wait(handle))
    one_at_a_time = run.microseconds

card_time = sum(event.microseconds for event in events)
print([number for number, event in zip(numbers, events, strict=True) if event.result])
print(f"card: {card_time:,.0f} µs   host: {one_at_a_time:,.0f} µs")

# %% role="claims"
assert one_at_a_time > 10_000 and card_time < 0.025 * one_at_a_time

# %% [markdown]
# The card had something to do for about 2% of the time. Let us time each of the host's two steps.

# %%
with km.Session() as session:
    run = session.load(primes)
    handle = run.submit("test", group=(0, 1), args=(1_000_002,))
    submitted = run.microseconds
    event = run.wait(handle)
    waited = run.microseconds - submitted

steps = {"submit": submitted, "the command, on the card": event.microseconds, "wait": waited}
km.views.bars(steps, unit="µs", title="One command, in µs")

# %% role="claims"
assert 5 < submitted < 7 and 115 < waited < 130

# %% [markdown]
# Submitting is cheap, about 6 µs. Waiting costs some 120 µs *after the card has finished*. The
# report must cross from the card to the host, the host must notice it, and your Python must start
# again. During that time the card has nothing to do, because the host cannot submit the next
# command until `wait` returns.
#
# It is like sending a hundred letters to a friend, each only after the answer to the last. Your
# friend answers quickly, but the letters travel slowly.
#
# ## Submit them all
#
# This is why `submit` returns a handle and not an answer. You may submit as many commands as you
# like before you wait for any. `wait` takes a list of handles, and returns their events in the same
# order, for the price of one wait.

# %%
with km.Session() as session:
    run = session.load(primes)
    handles = [run.submit("test", group=(0, 1), args=(n,), result=True) for n in numbers]
    events = run.wait(handles)
    together = run.microseconds

km.views.bars(
    {"wait for each": one_at_a_time, "wait once": together}, unit="µs", title="All 100, in µs"
)

# %% role="claims"
assert 15 < one_at_a_time / together < 20

# %% [markdown]
# More than fifteen times as fast, and the kernel has not changed. A core takes its commands oldest
# first, so the answers are the same too, even for a kernel that remembers things.
#
# What is left is mostly the hundred submits. To shrink that, you need fewer commands with more work
# in each. The last exercise does that.
#
# ## Commands in flight
#
# A command that the card has taken and not yet reported is **in flight**. The card has room for only
# so many. That number is the program's **depth**, 4 unless you say otherwise. Further commands queue
# up on the host, and are sent automatically when there is room.
#
# Why have more than one in flight, when a core does one at a time? Here are six tests of a large
# prime, each of them longer than a submit. Look at the gaps with a depth of 1, and then raise it.


# %%
def six_tests(depth):
    program = km.Program("primes", kernels={"writer": tester}, handlers={"test": 1}, depth=depth)
    with km.Session() as session:
        run = session.load(program)
        run.wait([run.submit("test", group=(0, 1), args=(1_000_003,)) for _ in range(6)])
    return run.trace


def draw_six_tests(depth):
    trace = six_tests(depth)
    span = trace.events[-1].end - trace.events[0].start
    return km.views.timeline(trace, title=f"Depth {depth}: {span:,} cycles")


km.views.explore(draw_six_tests, depth=[1, 2, 4, 16])

# %% role="claims"
ends = [six_tests(depth).events[-1].end for depth in (1, 2, 16)]
assert ends[0] - 9000 > ends[1] == ends[2]

# %% [markdown]
# With a depth of 1, the core sits idle while its report travels out and the next command travels in.
# With 2, the next command is already there when the core finishes the last one, and the gaps close.
# More than 2 adds nothing here, since the core is already busy all the time.
#
# Remember this picture. The journeys are as long as ever, but they now happen *during* other work.
# Later we do the same with tiles.
#
# One caution: an event's time runs from when the card took the command, so it includes any time
# spent behind others. With several in flight, adding up the events counts that time twice.
#
# ## A mistake on purpose
#
# We look at the first answer, and then collect them all.

# %% raises="KeyError" says="each handle is awaited once"
with km.Session() as session:
    run = session.load(primes)
    handles = [run.submit("test", group=(0, 1), args=(n,), result=True) for n in (7, 8, 9)]
    print("the first:", run.wait(handles[0]))
    events = run.wait(handles)

# %% [markdown]
# **You can wait for each handle only once**, and we had already waited for command 1. Otherwise the
# host would have to keep every event for ever. If you will want an event again, keep the event.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the host's time
#
# The host sends `commands` commands in batches: it submits `batch` of them, waits once for those,
# and repeats. The last batch may be smaller. A submit costs `submit` microseconds and a wait costs
# `wait`, and the card is so quick that its time can be ignored. How long does it all take?


# %% answer="commands-bill"
def host_time(commands: int, batch: int, submit: int, wait: int) -> int:
    # BEGIN SOLUTION
    return commands * submit + math.ceil(commands / batch) * wait
    # END SOLUTION


# %% points=1
check("commands-bill", host_time)

# %% [markdown] role="hints"
# 1. Count the submits and the waits separately.
# 2. 25 commands in batches of 10 make how many waits?

# %% [markdown]
# ### Exercise 2 · Tune: stop when you have found it
#
# `next_prime` finds the first prime from `start` on, with a `run` of our `primes` program. It cannot
# submit everything first, since it does not know how far it will have to go. With small batches it
# waits too often. With large ones it pays for tests beyond the prime. In the check, the prime is 30
# to 90 numbers away. Choose a batch size that meets the budget.
#
# The time does not change smoothly with the size: a batch that ends just before a prime needs a whole
# batch more. So if you miss by a little, try the sizes near yours.


# %% answer="commands-next-prime"
def next_prime(run: km.Run, start: int) -> int:
    # BEGIN SOLUTION
    batch = 48
    # STARTER
    # batch = 1
    # END SOLUTION
    while True:
        candidates = range(start, start + batch)
        handles = [run.submit("test", group=(0, 1), args=(n,), result=True) for n in candidates]
        for candidate, event in zip(candidates, run.wait(handles), strict=True):
            if event.result:
                return candidate
        start += batch


# %% points=2
check("commands-next-prime", next_prime)

# %% [markdown] role="hints"
# 1. How many submits cost as much as one wait? A batch much smaller than that is mostly waiting.
# 2. Try 10, and then 200, and watch the meter. The best lies between.

# %% [markdown]
# ### Exercise 3 · Write: fewer, fuller commands
#
# List the primes from `start` up to, but not including, `stop`, within a budget that one command
# for each number cannot meet. Write both sides. `many_tester` is loaded with one handler, `"test"`,
# and must try each number of the range with `is_prime(core, number)`. `primes_between` gets the
# run, uses core 0 alone, and returns the primes in order. A result is still only one word.


# %% answer="commands-fuller"
def many_tester(core: km.Writer) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        first, count = command.args
        flags = 0
        for bit in range(count):
            flags |= is_prime(core, first + bit) << bit
        core.result(flags)
    # END SOLUTION


def primes_between(run: km.Run, start: int, stop: int) -> list[int]:
    # BEGIN SOLUTION
    firsts = range(start, stop, 32)
    handles = [
        run.submit("test", group=(0, 1), args=(first, min(32, stop - first)), result=True)
        for first in firsts
    ]
    found = []
    for first, event in zip(firsts, run.wait(handles), strict=True):
        found += [first + bit for bit in range(32) if (event.result >> bit) & 1]
    return found
    # END SOLUTION


# %% points=3
check("commands-fuller", many_tester, primes_between)

# %% [markdown] role="hints"
# 1. "Prime or not" takes one bit. How many such answers fit in a result? And do consecutive numbers
#    need a word each on the way in?
# 2. Send a first number and a count of at most 32. The kernel sets bit `i` of its result, with
#    `flags |= 1 << i`, if `first + i` is prime.
# 3. Submit all the commands, and wait once. `(word >> i) & 1` reads bit `i`. The last command may
#    have fewer than 32 numbers.

# %% [markdown]
# ## Common mistakes
#
# - **`run.wait(run.submit(...))` in a loop.** It is fine for one command, and very slow for many.
# - **`[run.wait(h) for h in handles]`.** Better, since the card can work ahead, but the host still
#   pays for every wait. Give `wait` the whole list.
# - **Raising the depth to cure a slow host.** Depth helps only if commands are queueing.
# - **Timing with Python's `time` module.** That measures the emulator on your computer. Ask the run
#   or the event.
#
# ## On a real card
#
# Komorebi's own tutorial measures a thousand trivial commands at 131 ms when each is awaited, and
# at 6 ms when all are awaited together. Our two host costs are set from those figures; on another
# computer they would differ. GPUs have the same cheap submits and slow waits, and the same advice:
# queue plenty of work, and wait as seldom as you can.

# %% [markdown] role="terms"
# ## New words
#
# - **in flight**: taken by the card, and not yet reported as done.
# - **depth**: how many commands a program may have in flight at once.
#
# Every `wait` so far has come back. [Lesson 7](07_when_a_kernel_stalls.ipynb) is about those that
# do not.
