# %% [markdown]
# # 4. Arguments and results
#
# *Part 1. One core · lesson 4 of 42 · relies on [lesson 3](03_a_kernel_and_a_command.ipynb)*
#
# A weather station on a hill sends its readings to a core: 21.7 degrees at noon, minus 3 at night.
# A Python function accepts such numbers. But a command is only a few dozen bytes, sent to a machine
# that does not run Python. **What can you fit into one, and what can you get back?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given.commands import ask

# %% [markdown]
# ## Ten in, one out
#
# `submit` takes up to ten *arguments*. The kernel finds them on the command, as `a0` to `a9`. This
# one adds up three days of rain, in millimetres.


# %%
def three_days(core: km.Writer) -> None:
    for command in core.commands():
        core.result(command.a0 + command.a1 + command.a2)


with km.Session() as session:
    run = session.load(km.Program("rain", kernels={"writer": three_days}, handlers={"add": 1}))
    handle = run.submit("add", group=(0, 1), args=(12, 0, 7), result=True)
    print(run.wait(handle))

# %% [markdown]
# Arguments have no names, only places, so the host and the kernel must agree on their order. All
# three kernels of a core see the same ones. Any that you leave out read as 0, and `command.args`
# holds just those that you sent, which is useful for naming them: `day, rain = command.args`.
#
# From here on, `ask(kernel, args, args, ...)` stands for the host's steps. It loads a writer, sends
# core 0 one command for each tuple, and returns the events. Let us try some finer measurements.
# What should 0.9 + 0.9 + 0.9 be?

# %%
ask(three_days, (12, 7), (0.9, 0.9, 0.9))

# %% role="claims"
assert [e.result for e in ask(three_days, (12, 7), (0.9, 0.9, 0.9))] == [19, 0]

# %% [markdown]
# The second result is 0, and there was no error.
#
# ## Words
#
# Each argument, and the result, is a **word**: 32 bits, read as a whole number from 0 to 2³² − 1,
# which is 4,294,967,295. It has no decimal point and no minus sign. `submit` cut each 0.9 down to 0
# before it left the host. It refuses a negative number.
#
# Yet 32 bits can stand for anything on which both sides agree. For fractions, agree on a smaller
# unit: send tenths of a millimetre, and divide when the answer is back on the host.

# %%
(event,) = ask(three_days, [round(10 * rain) for rain in (0.9, 0.9, 0.9)])
event.result / 10

# %% [markdown]
# A negative number is sent as 2³² plus that number, so −3 is written as 2³² − 3. We say that a word
# *wraps round*: after its largest value comes 0 again. A counter with six digits does the same:
# three steps back from 000000 is 999997. Python's integers never wrap, but `& 0xFFFFFFFF` keeps the
# lowest 32 bits of one, which has the same effect. (`0x` starts a number in base 16, in which each
# `F` is four 1 bits.)

# %%
frost = -3 & 0xFFFFFFFF
print("-3 as a word:       ", frost)
print("five degrees warmer:", (frost + 5) & 0xFFFFFFFF)

# %% [markdown]
# Addition gives the right answer. By convention, the upper half of all the words, those whose top
# bit is 1, stand for the negative numbers. The word itself does not know which meaning you intend.
#
# ## Two numbers in one word
#
# Ten words go in, but only one comes out. Suppose that we want two things back: which day was the
# wettest, and how much rain fell on it. Neither needs all 32 bits, so they can share.
#
# You do this when you write the time 9:15 as 915: the hour times 100, plus the minutes. With bits,
# `day << 16` moves the day 16 places to the left, and `|` puts the rain into the 16 empty places.


# %%
def wettest(core: km.Writer) -> None:
    for command in core.commands():
        rain = max(command.args)
        day = command.args.index(rain)
        core.result((day << 16) | rain)


(event,) = ask(wettest, (12, 0, 7, 31, 2, 255, 40))
event.result

# %% [markdown]
# That looks like nonsense until the host takes it apart. `>> 16` moves the top half down, and
# `& 0xFFFF` keeps only the bottom half.

# %%
print("day", event.result >> 16, "had", event.result & 0xFFFF, "mm")

# %% role="claims"
assert (event.result >> 16, event.result & 0xFFFF) == (5, 255)

# %% [markdown]
# Here are the bits of that result, with the highest on the left. Each half holds the numbers from 0
# to 65,535. Try more rain than that, and watch what happens to the day.


# %%
def bits_of_the_result(rain):
    word = ask(wettest, (0, 0, rain))[0].result
    day, millimetres = word >> 16, word & 0xFFFF
    bits = np.array([[int(bit) for bit in f"{word:032b}"]])
    halves = {"top half": bits[:, :16], "bottom half": bits[:, 16:]}
    return km.views.matrices(halves, title=f"The host reads: day {day}, {millimetres:,} mm")


km.views.explore(bits_of_the_result, rain=[255, 256, 1000, 65_535, 65_536, 70_000])

# %% role="claims"
assert ask(wettest, (0, 0, 65_536))[0].result == 3 << 16

# %% [markdown]
# One millimetre too many, and the flood on day 2 becomes a dry day 3. The word is still a perfectly
# good word, so there is no error. When you put several numbers in one word, you must know how large
# each can get.
#
# ## A mistake on purpose
#
# The *whole* word can overflow too. How many litres fell on a county of 2,000 square kilometres, in
# a storm of 30 millimetres? A millimetre on a square kilometre is a million litres.


# %% raises="KernelFault" says="not a 32-bit unsigned word"
def litres(core: km.Writer) -> None:
    for command in core.commands():
        rain, area = command.args
        core.result(rain * area * 1_000_000)


ask(litres, (30, 2000))

# %% [markdown]
# Both arguments were small, but the result is sixty billion. The message gives the number, the
# limit and the line, and adds what a card would do: keep the lowest 32 bits and say nothing. It
# suggests a *mask*, `& 0xFFFFFFFF`, which is right when wrapping is what you want. Here it would
# only hide the trouble. The cure is a larger unit, such as millions of litres.
#
# So how does a whole matrix get through ten words? It does not. The data goes into DRAM beforehand,
# as the *tensor* that the message mentions, and the words say *where* it is and *how much* there
# is. A command describes the data, and does not carry it.
#
# ## Exercises
#
# ### Exercise 1 · Predict: reading a thermometer
#
# Thermometers send their readings in `bits` bits, wrapped like our words. Return the number, perhaps
# negative, that a reading stands for. With 8 bits, 5 stands for 5, and 253 for −3.


# %% answer="words-signed"
def signed(reading: int, bits: int) -> int:
    # BEGIN SOLUTION
    if reading >= 2 ** (bits - 1):
        return reading - 2**bits
    return reading
    # END SOLUTION


# %% points=1
check("words-signed", signed)

# %% [markdown] role="hints"
# 1. With 8 bits there are 256 readings. Which is the first whose top bit is 1?
# 2. The readings from `2 ** (bits - 1)` upwards have wrapped round once. Undo that.

# %% [markdown]
# ### Exercise 2 · Repair: a seal on the readings
#
# To notice readings that were damaged on the way, the station works out a *seal*, or checksum, from
# them: start from 7, and for each reading multiply by 1,009 and add the reading. The station does
# this in words, which wrap round. Our kernel should give the same seal, but it fails unless the
# list is very short. Repair it.


# %% answer="words-seal"
def seal(core: km.Writer) -> None:
    for command in core.commands():
        value = 7
        for reading in command.args:
            # BEGIN SOLUTION
            value = (value * 1009 + reading) & 0xFFFFFFFF
            # STARTER
            # value = value * 1009 + reading
            # END SOLUTION
        core.result(value)


# %% points=1
check("words-seal", seal)

# %% [markdown] role="hints"
# 1. Run the check and read the message. Is wrapping what we want this time?
# 2. Keep the lowest 32 bits of the whole sum. That is eight `F`s.

# %% [markdown]
# ### Exercise 3 · Write: the wind report
#
# A command's arguments are one to ten wind speeds, each from 0 to 4,095. Report three things in one
# word: the lowest speed in the bottom 12 bits, the highest in the 12 bits above those, and the
# number of speeds above that again.


# %% answer="words-wind"
def wind_report(core: km.Writer) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        speeds = command.args
        core.result((len(speeds) << 24) | (max(speeds) << 12) | min(speeds))
    # END SOLUTION


# %% points=2
check("words-wind", wind_report)

# %% [markdown] role="hints"
# 1. `command.args` is an ordinary tuple, so `min`, `max` and `len` work on it.
# 2. Shift each number left by the count of all the bits below it. Put brackets round each shift:
#    Python does `+` before `<<`.

# %% [markdown]
# ### Exercise 4 · Write: a month in one command
#
# The station logs the hours of sunshine, 0 to 24, for each day of a month of up to 31 days. Write
# *both* the host's side and the card's. On the host, `month_to_words(hours)` turns the list into at
# most *nine* words, laid out as you like. The check sends a number from 1 to 24 as `a0`, and your
# words after it. On the card, `longest_spell` reports the greatest number of days in a row that had
# `a0` hours or more. We call such days a *spell*.


# %% answer="words-month"
def month_to_words(hours: list[int]) -> list[int]:
    # BEGIN SOLUTION
    words = [0] * 8
    for day, sunshine in enumerate(hours):
        words[day // 4] |= sunshine << (8 * (day % 4))
    return words
    # END SOLUTION


def longest_spell(core: km.Writer) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        longest = spell = 0
        for word in command.args[1:]:
            for place in range(4):
                sunshine = (word >> (8 * place)) & 0xFF
                spell = spell + 1 if sunshine >= command.a0 else 0
                longest = max(longest, spell)
        core.result(longest)
    # END SOLUTION


# %% points=3
check("words-month", month_to_words, longest_spell)

# %% [markdown] role="hints"
# 1. 31 days must go into 9 words. How many days is that for each word, and how many bits can a
#    day then have?
# 2. Give each day 8 bits: day `d` goes into word `d // 4`, shifted left by `8 * (d % 4)`. Places
#    that you do not use hold 0, and a day with no sun spoils no spell at the end of a month.
# 3. In the kernel, your words are `command.args[1:]`, and `(word >> (8 * place)) & 0xFF` gets a day
#    back. Count the days of the present spell, and remember the best so far.

# %% [markdown]
# ## Common mistakes
#
# - **Sending a fraction.** It is cut down silently. Multiply, and use `round`.
# - **`args=(5)`.** That is a number in brackets. A tuple of one is `(5,)`.
# - **Disagreeing on the order**, after adding an argument on one side only.
# - **`a << 16 + b`.** Python reads it as `a << (16 + b)`.
#
# ## On a real card
#
# A command is the same ten words. In a C++ kernel every variable of type `uint32_t` wraps round by
# itself, at every step, so the seal needs no mask and the litres come out wrong with no error.
# There is no `command.args` there: a kernel cannot tell a 0 that you sent from one that you left
# out, so a list is sent together with its length.

# %% [markdown] role="terms"
# ## New words
#
# - **word**: 32 bits, read as a whole number from 0 to 4,294,967,295. A command carries up to ten, and its result is one.
#
# Our programs can each do one thing. [Lesson 5](05_handlers.ipynb) teaches one program several.
