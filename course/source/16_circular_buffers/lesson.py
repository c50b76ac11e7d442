# %% [markdown]
# # 16. Circular buffers
#
# *Part 3. Data · lesson 16 of 42 · relies on [lesson 3](03_a_kernel_and_a_command.ipynb) and
# [lesson 15](15_tensors_in_dram.ipynb)*
#
# The kernels of a core run at the same time, each on its own CPU, and they share one L1. So the
# reader can leave data there for another kernel. But **how does the other one know that the data
# has arrived? And how does the reader know when it may use that place again?**

# %% role="setup"
import komorebi_lite as km
from course import check

BELT = 0

# %% [markdown]
# ## A ring of pages
#
# A **circular buffer** is a few equal pages in L1, used in turn. One kernel, the **producer**,
# fills pages at the *back*. One other, the **consumer**, takes them from the *front*, oldest first.
# After the last page comes the first again, so we also call it a *ring*.
#
# It is like the moving belt in a sushi restaurant: the cook fills empty plates, and the guest
# empties full ones. In this buffer of six pages, three are full, and the producer is at work on a
# fourth.

# %%
km.views.ring(6, front=4, filled=3, reserved=1)

# %% [markdown]
# Each side has one call to take pages, and one to hand them over. Their `cb_` stands for circular
# buffer. Like every call of a kernel, they begin with `core.`
#
# | Who | Call | Meaning |
# |---|---|---|
# | producer | `core.cb_reserve_back(buffer, n)` | Wait until `n` pages are free. They are now mine to fill. |
# | producer | `core.cb_push_back(buffer, n)` | They are full. The back moves on by `n`. |
# | consumer | `core.cb_wait_front(buffer, n)` | Wait until `n` pages are full. They are now mine to read. |
# | consumer | `core.cb_pop_front(buffer, n)` | I have finished. The front moves on by `n`. |
#
# None of them copies a byte. They only change whose turn it is. In between,
# `core.get_write_ptr(buffer)` gives the producer the L1 address of the back page, and
# `core.get_read_ptr(buffer)` gives the consumer that of the front page. (`ptr` is short for
# *pointer*, which means an address.)
#
# ## Numbers on the belt
#
# We use tiles in the next lesson. Here the reader sends square numbers, one to a page, and the
# writer adds them up. How many there are is the command's first argument, which every kernel finds
# in `command.a0`.
#
# `core.l1(address)` is a view of the 32-bit word at an address, which you index with `[0]`:
# `core.l1(address)[0] = 5` stores a number, and `x = core.l1(address)[0]` loads one. `core.spin`
# stands for the time that real work would take.


# %%
def cook(core: km.Reader) -> None:
    for command in core.commands():
        for n in range(1, command.a0 + 1):
            core.cb_reserve_back(BELT, 1)
            core.spin(200)
            core.l1(core.get_write_ptr(BELT))[0] = n * n
            core.cb_push_back(BELT, 1)


def guest(core: km.Writer) -> None:
    for command in core.commands():
        total = 0
        for _ in range(command.a0):
            core.cb_wait_front(BELT, 1)
            total += core.l1(core.get_read_ptr(BELT))[0]
            core.spin(600)
            core.cb_pop_front(BELT, 1)
        core.result(total)


# %% [markdown]
# The program declares its buffers, and every core gets its own set. A buffer has a number from 0 to
# 28, by which kernels name it; a format, here whole numbers of 32 bits; the size of a page; and a
# number of pages.
#
# Our program does only one thing, so we skip naming it in `handlers`, and submit a plain number, 1,
# which the kernels ignore.


# %%
def serve(reader, writer, plates, pages):
    belt = km.Buffer(BELT, "uint32", page_bytes=64, pages=pages, name="belt")
    program = km.Program("sushi", kernels={"reader": reader, "writer": writer}, buffers=[belt])
    with km.Session() as session:
        run = session.load(program)
        return run.wait(run.submit(1, group=(0, 1), args=[plates], result=True))


meal = serve(cook, guest, plates=8, pages=3)
print("1 + 4 + ... + 64 =", meal.result)
km.views.timeline(meal)

# %% role="claims"
assert meal.result == 204

# %% [markdown]
# The producer, `cook`, is three times as quick as the consumer, `guest`. It is ahead at first,
# until the belt is full. From then on it spends most of its time in `cb_reserve_back`, and fills
# one page for each that is popped. Nobody wrote any code to slow it down: the buffer does that.
#
# Step through the run, and watch the front follow the back round the ring. Eight numbers pass
# through three pages.

# %%
km.views.stepper(meal)

# %% [markdown]
# ## Three things that the calls do not do
#
# **Waiting does not take a page away.** `cb_wait_front(BELT, 1)` means "at least one page is full".
# Call it twice, and the second call returns at once, about the same page. To hold two pages, ask
# for 2. Reserving works in the same way.
#
# **Pages that you hold together need not lie together.** The second usually begins one page's bytes
# after the first. But if the first is the ring's last page, the second is back at the start, and
# adding to the pointer gives an address outside the buffer. So the rule is: **take `n` pages at a
# time only if the buffer's number of pages is a multiple of `n`**, and take the same `n` every
# time.
#
# **A new command does not empty the buffer.** The front and the back stay where they were, and so
# does any page that was pushed and not popped. The next command will read that old page as if it
# were new.
#
# ## A mistake on purpose
#
# This consumer never pops a page.


# %% raises="CommandTimeout" says="never popped"
def greedy_guest(core: km.Writer) -> None:
    for command in core.commands():
        for _ in range(command.a0):
            core.cb_wait_front(BELT, 1)
            core.l1(core.get_read_ptr(BELT))[0]


serve(cook, greedy_guest, plates=8, pages=3)

# %% [markdown]
# The message is the emulator's explanation of the *deadlock* ([lesson
# 7](07_when_a_kernel_stalls.ipynb)), a wait that nothing can ever end: what is wrong, where each
# kernel stands, and what went through the buffer. A card would give you only the last line, which
# you need not read.
#
# Notice who is stuck. It is the *reader*, whose code is perfect. The writer read the first page
# eight times and finished. The bug is usually not in the kernel that waits, so look at the other
# end of the buffer that it waits on. And notice that with three numbers or fewer there would have
# been no deadlock, only a wrong total. Test with more data than the buffer holds.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the two pointers
#
# A buffer of `pages` pages of `page_bytes` each starts at the address `base`. `calls` lists what has
# been done to it so far, such as `[("reserve", 2), ("push", 2), ("wait", 1)]`; the fourth kind is
# `"pop"`. Give `(write pointer, read pointer)`: what `get_write_ptr` and `get_read_ptr` say now.


# %% answer="buffer-pointers"
def pointers(base: int, page_bytes: int, pages: int, calls: list) -> tuple[int, int]:
    # BEGIN SOLUTION
    pushed = sum(n for call, n in calls if call == "push")
    popped = sum(n for call, n in calls if call == "pop")
    return base + pushed % pages * page_bytes, base + popped % pages * page_bytes
    # END SOLUTION


# %% points=1
check("buffer-pointers", pointers)

# %% [markdown] role="hints"
# 1. Both pointers start at `base`. Only two of the four calls move anything.
# 2. After 7 pages have been pushed to a buffer of 3, which page is at the back?

# %% [markdown]
# ### Exercise 2 · Repair: an order in two parts
#
# The reader sends `command.a0` orders. Each takes two pages: first a price, then a quantity. The
# writer should report the total bill. At present it gets a wrong total for one order, and hangs on
# several. The belt has three pages, so an order may lie across the end of the ring.


# %% answer="buffer-repair-bill"
def cashier(core: km.Writer) -> None:
    for command in core.commands():
        bill = 0
        for _ in range(command.a0):
            # BEGIN SOLUTION
            core.cb_wait_front(BELT, 1)
            price = core.l1(core.get_read_ptr(BELT))[0]
            core.cb_pop_front(BELT, 1)
            core.cb_wait_front(BELT, 1)
            quantity = core.l1(core.get_read_ptr(BELT))[0]
            core.cb_pop_front(BELT, 1)
            bill += price * quantity
            # STARTER
            # core.cb_wait_front(BELT, 1)
            # price = core.l1(core.get_read_ptr(BELT))[0]
            # core.cb_wait_front(BELT, 1)
            # quantity = core.l1(core.get_read_ptr(BELT))[0]
            # core.cb_pop_front(BELT, 1)
            # bill += price * quantity
            # END SOLUTION
        core.result(bill)


# %% points=2
check("buffer-repair-bill", cashier)

# %% [markdown] role="hints"
# 1. For each order, how many pages does the reader push? How many does the cashier pop?
# 2. Which page is at the front when `quantity` is read? What would bring the next one there?

# %% [markdown]
# ### Exercise 3 · Write: a producer that does not know how many
#
# Start from a number. If it is even, halve it; if it is odd, triple it and add 1. Every start that
# anyone has tried reaches 1 in the end: 6, 3, 10, 5, 16, 8, 4, 2, 1.
#
# For each command, send that sequence along `BELT`, one number to a page, from `command.a0` to the
# final 1, both included. The check's consumer takes pages until it meets the 1.


# %% answer="buffer-hailstones"
def hailstones(core: km.Reader) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        n = command.a0
        while True:
            core.cb_reserve_back(BELT, 1)
            core.l1(core.get_write_ptr(BELT))[0] = n
            core.cb_push_back(BELT, 1)
            if n == 1:
                break
            n = 3 * n + 1 if n % 2 else n // 2
    # END SOLUTION


# %% points=3
check("buffer-hailstones", hailstones)

# %% [markdown] role="hints"
# 1. Sending one number takes three lines. The write pointer moves with every push, so ask for it
#    each time.
# 2. `while n != 1` stops just before the number that the consumer is waiting for.

# %% [markdown]
# ## Common mistakes
#
# - **Pushes and pops that do not add up.** Over a command, they should come to the same number.
# - **Keeping a pointer after the push or the pop.** That page is now the other kernel's.
# - **Asking for more pages than the buffer has.** The wait can never end.
# - **Two consumers, or two producers.** A buffer has one of each. Give a third kernel its own.
#
# ## On a real card
#
# The four `cb_` calls and the two pointer calls are Tenstorrent's, with the same names in tt-metal.
# `core.l1` stands for a C++ pointer. A buffer is just its pages and two counters in L1, one written
# by each side, and a wait is a loop that watches the other's counter. Nothing checks that you keep
# to your own pages. The emulator does, and stops you at the first one that is not yours.

# %% [markdown] role="terms"
# ## New words
#
# - **circular buffer**: a ring of pages in L1, through which one kernel hands data to another.
# - **producer**: the kernel that reserves, fills and pushes a buffer's pages.
# - **consumer**: the kernel that waits for a buffer's pages, reads them and pops them.
#
# In [lesson 17](17_reading_from_dram.ipynb) the pages hold tiles from DRAM.
