# %% [markdown]
# # 30. Cores talking
#
# *Part 4. Tiling · lesson 30 of 42 · relies on [lesson 18](18_writing_to_dram.ipynb) and [lesson 29](29_matmul_on_the_grid.ipynb)*
#
# In the last lesson, six cores in a row waited at DRAM for the same tiles. One of them could fetch
# each tile and pass it on. The NoC joins every core to every other, and a core may write straight
# into another's L1. Moving the bytes takes one line. **Why does doing it safely take ten?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import ladder, naive, relay
from course.given.host import run_on_tiles

BOX, TILE_BYTES = 0, 2048
READY, ARRIVED = 0, 1  # The program's two semaphores.


def fetch(core: km.Reader, source: int, page: int, slot: int) -> None:
    """Read one page from DRAM to an L1 address, and wait for it."""
    core.noc_async_read_page(page, core.accessor(source), slot)
    core.noc_async_read_barrier()


# %% [markdown]
# We set the matmul aside, and practise on something smaller. There is a row of tiles in DRAM, and
# every core of a group must get all of them into its buffer `BOX`. `relay.run` supplies the host,
# and a writer that stores each core's copy so that we can look. We write only the reader.
#
# ## An address on another core
#
# `core.core_noc(other, address)` names a byte in the L1 of core `other`. That is a *NoC address*,
# and `noc_async_write(address, noc_address, size)` copies `size` bytes to one from this core's L1.
# But which address? Every core runs the same program, so its buffers lie at the same addresses. If
# two cores have also pushed the same number of pages, their write pointers are equal. The sender
# can use *its own* pointer as the address on the other side.
#
# The receiver has no call to make. Bytes just appear in its L1, and nothing tells it so. For that
# we need a **semaphore**: one word of L1 that other cores can change, and that its owner can wait
# on. The host declares them, with a list that gives the *first value* of each. `relay.run` does this:
#
#     program = km.Program("relay", kernels=kernels, buffers=buffers, semaphores=[0, 0])
#
# The list has two items, so there are two semaphores, numbered 0 and 1. Both hold 0 when the program
# is loaded. Every core has its own set.
#
# | Call | What it does |
# |---|---|
# | `get_semaphore(i)` | gives the L1 address of semaphore `i` |
# | `noc_semaphore_inc(noc_address, n)` | adds `n` to a semaphore on any core |
# | `noc_semaphore_wait(address, v)` | waits until this core's own one equals `v` |
# | `noc_semaphore_wait_min(address, v)` | waits until it is at least `v` |
# | `noc_semaphore_set(address, v)` | sets this core's own one |
#
# ## A mistake on purpose
#
# That seems to be enough. Core 0 writes a tile, waits for it to land, and adds one to a count on
# core 1. Core 1 waits for the count, and pushes.


# %% raises="KernelFault" says="race"
def unannounced(core: km.Reader) -> None:
    arrived = core.get_semaphore(ARRIVED)
    for command in core.commands():
        tiles, source, out = command.args
        for page in range(tiles):
            core.cb_reserve_back(BOX, 1)
            slot = core.get_write_ptr(BOX)
            if core.me() == 0:
                fetch(core, source, page, slot)
                core.noc_async_write(slot, core.core_noc(1, slot), TILE_BYTES)
                core.noc_async_write_barrier()
                core.noc_semaphore_inc(core.core_noc(1, arrived), 1)
            else:
                core.noc_semaphore_wait_min(arrived, page + 1)
            core.cb_push_back(BOX, 1)


source = np.kron(np.arange(1, 6), np.ones((32, 32)))  # Five tiles: all ones, all twos, and so on.
relay.run(unannounced, source)

# %% [markdown]
# `BOX` has two pages, so the third tile goes where the first was. Core 0 reserved that page, but
# only in *its own* buffer. It knows nothing of core 1's, whose writer may still be sending the
# first tile out. In this run core 1 happened to be finished in time. The emulator stops the run
# because nothing *guarantees* that.
#
# ## The handshake
#
# So signals must travel both ways. The receiver says "I have room", and only then does the sender
# write and say "it has arrived". This exchange is a **handshake**. It does between two cores what
# reserve and push do between two kernels.


# %%
def one_to_one(core: km.Reader) -> None:
    ready, arrived = core.get_semaphore(READY), core.get_semaphore(ARRIVED)
    for command in core.commands():
        tiles, source, out = command.args
        sender, receiver = command.first, command.first + 1
        for page in range(tiles):
            core.cb_reserve_back(BOX, 1)
            slot = core.get_write_ptr(BOX)
            if core.me() == sender:
                fetch(core, source, page, slot)
                core.noc_semaphore_wait(ready, 1)
                core.noc_semaphore_set(ready, 0)
                core.noc_async_write(slot, core.core_noc(receiver, slot), TILE_BYTES)
                core.noc_async_write_barrier()
                core.noc_semaphore_inc(core.core_noc(receiver, arrived), 1)
            else:
                core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
                core.noc_semaphore_wait(arrived, 1)
                core.noc_semaphore_set(arrived, 0)
            core.cb_push_back(BOX, 1)


pair = relay.run(one_to_one, source)
print("each core's copy:", pair.values[::32, ::32].tolist())
print("tiles read from DRAM:", pair.trace.count("dram_reads"))
km.views.timeline(pair.event)

# %% [markdown]
# Two copies for five reads. Each side clears its semaphore straight after waiting for it, *before*
# it lets the other go on, so that the next signal cannot be lost.
#
# ## One write, many cores
#
# For five receivers we could write five times. The NoC can do better. A **multicast** is one write
# that leaves a copy in every core of a rectangle as it goes by. There are three rules.
#
# - The rectangle is given by two corners, top left and then bottom right, in NoC coordinates. These
#   are not the core's row and column, since the NoC has stops for DRAM too. `km.noc_xy(core)`
#   converts. (A writer's NoC runs the other way, so it gives the corners in the other order.)
# - Keep it inside one panel: columns 0 to 5, or 6 to 11. This is Komorebi's rule, and the course
#   follows it. The card itself can cross the gap.
# - You say how many cores will receive it. The sender is never one of them, even if it is inside.
#
# | Call | What it does |
# |---|---|
# | `get_noc_multicast_addr(x0, y0, x1, y1, address)` | names one L1 address in all the cores of a rectangle |
# | `noc_async_write_multicast(address, to, size, receivers)` | copies `size` bytes from this core's L1 to such an address |
# | `noc_semaphore_set_multicast(address, to, receivers)` | does the same for one semaphore |
#
# The same handshake works for many receivers. Every receiver adds 1 to `READY`, and the sender waits for the
# full count. Then it multicasts the tile. To say "arrived" to everyone, it sets its own `ARRIVED`
# to 1, and `noc_semaphore_set_multicast` copies that word over each of theirs. Each receiver sets its
# own copy back to 0. The sender never waits for its own `ARRIVED`, so that one may stay at 1.


# %%
def one_to_many(core: km.Reader) -> None:
    ready, arrived = core.get_semaphore(READY), core.get_semaphore(ARRIVED)
    for command in core.commands():
        tiles, source, out = command.args
        sender, others = command.first, command.count - 1
        corners = (*km.noc_xy(sender + 1), *km.noc_xy(sender + others))
        for page in range(tiles):
            core.cb_reserve_back(BOX, 1)
            slot = core.get_write_ptr(BOX)
            if core.me() == sender:
                fetch(core, source, page, slot)
                core.noc_semaphore_wait(ready, others)
                core.noc_semaphore_set(ready, 0)
                slots = core.get_noc_multicast_addr(*corners, slot)
                core.noc_async_write_multicast(slot, slots, TILE_BYTES, others)
                core.noc_semaphore_set(arrived, 1)
                flags = core.get_noc_multicast_addr(*corners, arrived)
                core.noc_semaphore_set_multicast(arrived, flags, others)
                core.noc_async_write_barrier()
            else:
                core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
                core.noc_semaphore_wait(arrived, 1)
                core.noc_semaphore_set(arrived, 0)
            core.cb_push_back(BOX, 1)


for cores in (2, 4, 6):
    row = relay.run(one_to_many, source, group=(0, cores))
    sent, got = row.trace.count("l1_sent_bytes"), row.trace.count("l1_received_bytes")
    print(f"{cores} cores: {sent:,} bytes sent, {got:,} received, {row.cycles:,} cycles")

# %% role="claims"
assert pair.trace.count("dram_reads") == 5 and np.array_equal(pair.values, np.vstack([source] * 2))
assert np.array_equal(row.values, np.vstack([source] * 6)) and got == 5 * sent
assert row.cycles < 1.1 * relay.run(one_to_many, source).cycles

# %% [markdown]
# Five receivers cost hardly more than one. This time there is no barrier between the data and the
# signal. A multicast semaphore follows the same kernel's multicast data, and cannot arrive before it. An
# *increment* comes with no such promise, which is why `one_to_one` needs its barrier.
#
# But a handshake is slow: several trips across the NoC, one after another. As with
# barriers, the answer is to send many tiles with each one. Here is the running problem with one
# handshake for a whole strip. The first core of each row fetches A's strip, and multicasts it to
# the other five.

# %%
mine.chart(30)

# %% role="claims"
assert 0.6 < ladder.result(30).cycles / ladder.result(29).cycles < 0.95

# %% [markdown]
# A modest gain, since every core still fetches its own strip of B. The next lesson finishes the
# job.
#
# ## Exercises
#
# ### Exercise 1 · Predict: addressing a multicast
#
# A reader on core `sender` multicasts to the rectangle of `down` × `across` cores whose top left
# corner is core `corner`. The sender may be inside it or outside. Return the five numbers that the
# calls need, `(x0, y0, x1, y1, receivers)`, or `None` if the rectangle does not stay in one panel.


# %% answer="talking-rectangle"
def multicast_to(sender: int, corner: int, down: int, across: int):
    # BEGIN SOLUTION
    last = corner + 12 * (down - 1) + across - 1
    if (corner % 12 < 6) != (last % 12 < 6):
        return None
    inside = corner // 12 <= sender // 12 <= last // 12 and corner % 12 <= sender % 12 <= last % 12
    return (*km.noc_xy(corner), *km.noc_xy(last), down * across - inside)
    # END SOLUTION


# %% points=2
check("talking-rectangle", multicast_to)

# %% [markdown] role="hints"
# 1. What is the number of the core in the bottom right corner? Going down a row adds 12.
# 2. Core 8 lies between cores 0 and 14, but is not in their rectangle. Compare rows and columns
#    separately.

# %% [markdown]
# ### Exercise 2 · Repair: signals that come too soon
#
# Here the *second* core of a pair fetches, and sends to the first. Someone has tried to speed it up
# by signalling as early as possible. Both sides now promise something that is not yet true. Mend
# them.


# %% answer="talking-early-signal"
def backwards(core: km.Reader) -> None:
    ready, arrived = core.get_semaphore(READY), core.get_semaphore(ARRIVED)
    for command in core.commands():
        tiles, source, out = command.args
        receiver, sender = command.first, command.first + 1
        for page in range(tiles):
            slot = core.get_write_ptr(BOX)
            if core.me() == sender:
                core.cb_reserve_back(BOX, 1)
                fetch(core, source, page, slot)
                core.noc_semaphore_wait(ready, 1)
                core.noc_semaphore_set(ready, 0)
                core.noc_async_write(slot, core.core_noc(receiver, slot), TILE_BYTES)
                # BEGIN SOLUTION
                core.noc_async_write_barrier()
                core.noc_semaphore_inc(core.core_noc(receiver, arrived), 1)
                # STARTER
                # core.noc_semaphore_inc(core.core_noc(receiver, arrived), 1)
                # core.noc_async_write_barrier()
                # END SOLUTION
            else:
                # BEGIN SOLUTION
                core.cb_reserve_back(BOX, 1)
                core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
                # STARTER
                # core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
                # core.cb_reserve_back(BOX, 1)
                # END SOLUTION
                core.noc_semaphore_wait(arrived, 1)
                core.noc_semaphore_set(arrived, 0)
            core.cb_push_back(BOX, 1)


# %% points=2
check("talking-early-signal", backwards)

# %% [markdown] role="hints"
# 1. Say each signal aloud: "it has arrived", and "I have room". Which call makes each one true?
# 2. No line is missing. Two pairs of lines are in the wrong order.

# %% [markdown]
# ### Exercise 3 · Write: a chain
#
# A group that crosses from one panel to the other is too wide for one of our multicasts. Pass the
# tiles along it, from each core to the next. Only the group's first core reads DRAM. Every other core gets each
# tile from the core numbered one below it. All of them push every tile to `BOX`. The group may have
# any size from 1 up.


# %% answer="talking-chain"
def chain(core: km.Reader) -> None:
    ready, arrived = core.get_semaphore(READY), core.get_semaphore(ARRIVED)
    for command in core.commands():
        tiles, source, out = command.args
        me, first, last = core.me(), command.first, command.first + command.count - 1
        # BEGIN SOLUTION
        for page in range(tiles):
            core.cb_reserve_back(BOX, 1)
            slot = core.get_write_ptr(BOX)
            if me == first:
                fetch(core, source, page, slot)
            else:
                core.noc_semaphore_inc(core.core_noc(me - 1, ready), 1)
                core.noc_semaphore_wait(arrived, 1)
                core.noc_semaphore_set(arrived, 0)
            if me != last:
                core.noc_semaphore_wait(ready, 1)
                core.noc_semaphore_set(ready, 0)
                core.noc_async_write(slot, core.core_noc(me + 1, slot), TILE_BYTES)
                core.noc_async_write_barrier()
                core.noc_semaphore_inc(core.core_noc(me + 1, arrived), 1)
            core.cb_push_back(BOX, 1)
        # END SOLUTION


# %% points=3
check("talking-chain", chain)

# %% [markdown] role="hints"
# 1. A core in the middle plays both parts of `one_to_one`, one after the other. Which comes first?
# 2. Each turn has two halves. Get the tile, from DRAM or from `me - 1`. Then, unless you are last,
#    give it to `me + 1`.
# 3. Two semaphores are still enough. A core's `READY` is raised only by the core after it, and its
#    `ARRIVED` only by the one before.

# %% [markdown]
# ## Optional: many cores to one, from Komorebi's library
#
# No exercise needs this section. Results often travel the other way: each core has a part of a sum, and one core must add them up.
# That is a *reduction* over cores. Komorebi has ready-made calls for it, built on **ports**. A port
# is a semaphore that counts arrivals.
#
# | Komorebi's call | The plain calls inside it |
# |---|---|
# | `km.emit(core, arrival, buffer, pages, target, port, slot)` | wait, write to the target's slot, barrier, increment, pop |
# | `km.arrive(core, arrival, port, wanted)` | wait for the count, clear it, reserve, push |
#
# There is no "ready" signal. Each sender has a slot of its own in the *arrival* buffer, and uses it
# once in a command. The three `reduce` calls below choose the ports and slots for you. Here eight
# cores each fetch a tile, and add them up a tree: in pairs, then pairs of pairs.

# %%
ARRIVAL, FORM = km.Arrival(cb=1, pages=7), km.REDUCE_TREE  # Try km.REDUCE_OWNER too.


def sum_reader(core: km.Reader) -> None:
    for command in core.commands():
        core.cb_reserve_back(BOX, 1)
        fetch(core, command.a0, core.me(), core.get_write_ptr(BOX))
        core.cb_push_back(BOX, 1)
        km.reduce_arrive(core, ARRIVAL, km.group_of(command, core.me()), FORM)


def sum_compute(core: km.Compute) -> None:
    def add(slot):
        core.copy_tile(ARRIVAL.cb, slot, 1)
        core.add_binary_tile(0, 1, 0)

    core.compute_kernel_hw_startup(BOX, naive.OUT)
    core.copy_init(BOX)
    core.add_binary_tile_init()
    for command in core.commands():
        core.cb_wait_front(BOX, 1)
        core.tile_regs_acquire()
        core.copy_tile(BOX, 0, 0)
        core.cb_pop_front(BOX, 1)
        km.reduce(core, ARRIVAL, km.group_of(command, core.me()), FORM, add)
        naive.send_registers(core, 1)


def sum_writer(core: km.Writer) -> None:
    for command in core.commands():
        km.reduce_emit(core, ARRIVAL, km.group_of(command, core.me()), FORM, naive.OUT, 1)
        if core.me() == 0:
            naive.store(core, command.a1, 0)


kernels = {"reader": sum_reader, "compute": sum_compute, "writer": sum_writer}
buffers = [km.Buffer(index, "bfloat16", pages=7) for index in (BOX, ARRIVAL.cb, naive.OUT)]
parts = {"parts": np.kron(np.arange(1, 9), np.ones((32, 32)))}
total = run_on_tiles(
    km.Program("sum", kernels, buffers), parts, (32, 32), lambda parts, out: [(parts, out)], (0, 8)
)
print("1 + 2 + ... + 8 =", total.values[0, 0])

# %% role="claims"
assert np.all(total.values == 36)

# %% [markdown]
# ## Common mistakes
#
# - **Signalling before the data has landed.** Between a plain write and its signal goes a write
#   barrier.
# - **Not clearing a semaphore.** The next wait passes at once, or, as the count runs past its
#   value, never.
# - **Clearing it late**, after the other core has been told to go on. Its next signal may be lost.
# - **Write pointers that differ.** The sender's address is right only if both cores have pushed the
#   same number of pages.
#
# ## On a real card
#
# Expect no message there. An early signal may give a wrong tile now and then, and a lost one a
# hang. That is why this pattern is written once, carefully, and reused: the next lesson shows
# Komorebi's version of it, `Broadcast`.
#
# Its authors timed 108 cores that needed the same data, first all reading DRAM and then
# broadcasting. A tile at a time, broadcasting gained nothing: 71 µs against 70. With twelve times
# the data behind each signal, it took 251 µs against 744. So send much data with each handshake.
#
# `get_semaphore`, `get_noc_multicast_addr` and the `noc_*` calls are Tenstorrent's. `core_noc` and
# `me` are Komorebi's. `relay` is a module of this course.

# %% [markdown] role="terms"
# ## New words
#
# - **semaphore**: a word in a core's L1 that other cores can change and that its owner can wait on.
# - **handshake**: the receiver signals that it has room; the sender writes, and signals that the data has arrived.
# - **multicast**: one write that reaches every core of a rectangle.
# - **port**: one of eight semaphores that Komorebi keeps on each core, to count the pages that other cores send it.
#
# Next, [lesson 31](31_sharing_operands.ipynb) shares both A and B, in your own matmul.
