# %% [markdown]
# # 27. Counting bytes
#
# *Part 4. Tiling · lesson 27 of 42 · relies on [lesson 23](23_keeping_the_pipeline_full.ipynb) and [lesson 25](25_a_whole_matmul.ipynb)*
#
# Your matmul is more than ten times slower than its floor. We could try things until it improves. It
# is quicker to count first, because a little arithmetic tells you which changes *cannot* help. A, B
# and their product take up 1.7 MB between them. **How many bytes does the matmul move?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import ladder, naive

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# The trace counts every byte that goes to or from DRAM. We call the total the run's **traffic**.

# %%
slow = ladder.result(25)

for name, tensor in slow.tensors.items():
    reads = slow.trace.count("dram_reads", subject=tensor.address)
    writes = slow.trace.count("dram_writes", subject=tensor.address)
    print(f"{name:3}  {tensor.pages} tiles   {reads:5,} reads   {writes:3} writes")

stored = 2048 * sum(tensor.pages for tensor in slow.tensors.values())
print(f"stored: {stored:,} bytes   traffic: {slow.trace.dram_bytes:,} bytes")

# %% role="claims"
assert round(stored / 1e6, 1) == 1.7 and round(slow.trace.dram_bytes / stored) == 11
assert slow.cycles > 10 * ladder.floor() and (ladder.Mt, ladder.Nt) == (20, 18)

# %% [markdown]
# The traffic is eleven times the data. The reader keeps nothing. It fetches a row of A for one
# output tile, and fetches the same row again for the next. So all of A comes 18 times, once for
# each column of the output, and all of B comes 20 times, once for each row.
#
# You could have known that without a run. Every tile product fetches two tiles, and every output
# tile is written once:

# %%
Mt, Kt, Nt = ladder.Mt, ladder.Kt, ladder.Nt
predicted = (2 * Mt * Kt * Nt + Mt * Nt) * 2048

print(f"predicted {predicted:,}, counted {slow.trace.dram_bytes:,}")

# %% role="claims"
assert predicted == slow.trace.dram_bytes

# %% [markdown]
# Cycles depend on queues and timing. Bytes do not: you can predict them exactly, with a pencil.
#
# ## Work for each byte
#
# Whether 18 MB is a lot depends on how much work we got out of it. Work is usually counted in
# **FLOPs**, floating-point operations, and a multiply-add is two of them. So a tile product is
# 65,536 FLOPs. Divide a kernel's FLOPs by its traffic, and you have its **arithmetic intensity**.

# %%
flops = 65_536 * slow.trace.count("tile_products")
print(f"{flops / slow.trace.dram_bytes:.1f} FLOPs for each byte")

# %% [markdown]
# About 65,536 for every 4,096 bytes, or 16, less a little for the writes. A larger matrix would not
# change it. Intensity belongs to the *method*.
#
# ## Two limits
#
# A run has two jobs to get through, and at best it does both at once.
#
# - **Arithmetic.** A core needs 64 cycles for a tile product. That is 1,024 FLOPs a cycle.
# - **Memory.** One core's link to the NoC carries 61 bytes a cycle. The eight DRAM banks together
#   give 376, however many cores are asking.
#
# So a run takes at least as long as the longer of the two. Turn that into a speed, and plot it
# against intensity. On the left, speed is bandwidth times intensity: a slope. On the right it is
# the unit's top speed: a flat line. The shape gives the picture its name, the **roofline**
# (Williams, Waterman and Patterson, 2009). No run can be above the roof. Both axes are logarithmic:
# equal steps are equal *factors*.

# %%
km.views.roofline({"25: tile by tile": slow})

# %% [markdown]
# Here is a surprise. Although it wastes so many bytes, our kernel is almost under the corner,
# where the two limits meet. On one core, its traffic would allow it nearly full speed. Yet it is
# far below the roof, so *neither* limit is what makes it slow.
#
# A point well under the roof is a kernel that waits. You met the cause in lesson 23: latency. Each
# barrier costs a round trip to DRAM, and we pay for one with every two tiles. The cure is the same
# as it was there. Ask for many tiles, then wait once. With a whole row of A and a whole column of B
# behind each barrier:

# %%
batched = ladder.result(27)
print(f"{slow.cycles / batched.cycles:.1f} times faster, with {batched.trace.dram_bytes:,} bytes")

mine.roofline(27)

# %%
mine.chart(27)

# %% role="claims"
assert batched.trace.dram_bytes == slow.trace.dram_bytes and 4 < slow.cycles / batched.cycles < 6.5

# %% [markdown]
# About five times faster, and not one byte saved. The point moved straight up. That is how to
# read the picture: **less waiting moves you up, and less traffic moves you right.** The gap that
# remains is the one wait that each output tile still has, and the time to issue its reads.
#
# If you have saved lessons 25 and 26, both pictures also show *your* matmul, marked "yours". Where
# is its point, and what is it waiting for?
#
# ## The roof over the whole card
#
# So do the bytes matter? We have 119 more cores. Each one raises the flat part of the roof. But
# they all share the same eight banks, so the slope soon stops rising. Here are the same points
# under the roof of all 120. Go back to one core, then add them again, and watch the corner move
# to the right.


# %%
def roof(cores=120):
    return mine.roofline(27, cores=cores)


km.views.explore(roof, cores=[1, 2, 6, 12, 30, 60, 120])

# %%
print(f"arithmetic on 120 cores: {ladder.floor(120):6,} cycles")
print(f"traffic through 8 banks: {slow.trace.dram_bytes // 376:6,} cycles")

# %% role="claims"
from komorebi_lite.card import costs

assert (costs.NOC_BYTES_PER_CYCLE, 8 * costs.BANK_BYTES_PER_CYCLE) == (61, 376)
assert 5.5 < ladder.floor() / (slow.trace.dram_bytes / 376) < 6.5

# %% [markdown]
# The traffic takes twenty times as long as the arithmetic, so with this method the banks can feed
# about six of the 120 cores. The other 114 would add nothing, however well we programmed them. We
# have learnt that without writing a line of the parallel kernel, and it sets the plan: cut the
# traffic first, and only then spread out.
#
# ## A mistake on purpose
#
# To put a whole row behind one barrier, the reader must reserve a whole row. Let us change just
# that.


# %% raises="KernelFault" says="can never succeed"
def greedy_reader(core: km.Reader) -> None:
    for command in core.commands():
        core.cb_reserve_back(LEFT, command.a1)


naive.run(ladder.A, ladder.B, reader=greedy_reader)

# %% [markdown]
# Every tile in flight needs a page to land in, and lesson 25's buffers have two. To hide latency, you
# need room in L1. The host must provide it, here with `pages=(24, 24, 2)`: one row for the reader to
# fill, and one for compute to work on.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the traffic
#
# Lesson 25's kernels multiply M × K by K × N. These sizes are in numbers, and may be ragged. The
# formats vary too: a tile of A or B takes `in_bytes`, and a tile of the output `out_bytes`. Return
# the traffic. For small sizes, the check makes the run and compares your figure with the trace. It
# also asks about sizes that are far too large to run.


# %% answer="bytes-traffic"
def traffic(M: int, K: int, N: int, in_bytes: int, out_bytes: int) -> int:
    # BEGIN SOLUTION
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    return 2 * Mt * Kt * Nt * in_bytes + Mt * Nt * out_bytes
    # END SOLUTION


# %% points=1
check("bytes-traffic", traffic)

# %% [markdown] role="hints"
# 1. Does padding travel?
# 2. Count the tiles read and the tiles written separately, since they differ in size.

# %% [markdown]
# ### Exercise 2 · Write: a diagnosis
#
# A run made `products` tile products and moved `moved` bytes, on `cores` cores, in `cycles` cycles.
# Work out the least time that its arithmetic needs, and the least that its traffic needs, from the
# figures under "Two limits". Return `"waiting"` if the run took more than twice the larger of them.
# Otherwise return the name of the larger: `"arithmetic"` or `"memory"`.


# %% answer="bytes-diagnose"
def diagnose(products: int, moved: int, cores: int, cycles: int) -> str:
    # BEGIN SOLUTION
    arithmetic = 64 * products / cores
    memory = moved / min(61 * cores, 376)
    if cycles > 2 * max(arithmetic, memory):
        return "waiting"
    return "arithmetic" if arithmetic > memory else "memory"
    # END SOLUTION


# %% points=2
check("bytes-diagnose", diagnose)

# %% [markdown] role="hints"
# 1. The cores share the products evenly. How many bytes a cycle can 2 cores fetch? And 20?
# 2. The bandwidth is the smaller of what the cores' links can carry and what the banks can give.

# %% [markdown]
# ### Exercise 3 · Tune: up to the roof
#
# Here is lesson 25's reader. Make it meet the cycle budget. `LEFT` and `RIGHT` now have `2 * Kt`
# pages each. Compute has not changed: it takes the tiles a pair at a time, in the same order as
# before.


# %% answer="bytes-fewer-barriers"
def patient_reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for m, n in np.ndindex(Mt, Nt):
            # BEGIN SOLUTION
            core.cb_reserve_back(LEFT, Kt)
            core.cb_reserve_back(RIGHT, Kt)
            left, right = core.get_write_ptr(LEFT), core.get_write_ptr(RIGHT)
            for k in range(Kt):
                core.noc_async_read_page(m * Kt + k, core.accessor(a), left + k * 2048)
                core.noc_async_read_page(k * Nt + n, core.accessor(b), right + k * 2048)
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, Kt)
            core.cb_push_back(RIGHT, Kt)
            # STARTER
            # for k in range(Kt):
            #     core.cb_reserve_back(LEFT, 1)
            #     core.cb_reserve_back(RIGHT, 1)
            #     left, right = core.get_write_ptr(LEFT), core.get_write_ptr(RIGHT)
            #     core.noc_async_read_page(m * Kt + k, core.accessor(a), left)
            #     core.noc_async_read_page(k * Nt + n, core.accessor(b), right)
            #     core.noc_async_read_barrier()
            #     core.cb_push_back(LEFT, 1)
            #     core.cb_push_back(RIGHT, 1)
            # END SOLUTION


# %% points=3
check("bytes-fewer-barriers", patient_reader)

# %% [markdown] role="hints"
# 1. Which of these lines must happen for each tile, and which could happen once for all `Kt`?
# 2. `get_write_ptr` moves only when you push. The reserved pages lie one after another, 2,048 bytes
#    apart.
# 3. Reserve `Kt` pages in each buffer, start all the reads, pass one barrier, and push `Kt`.

# %% [markdown]
# ## Common mistakes
#
# - **Taking a tensor's size for its traffic.** What counts is how often each tile travels.
# - **Cutting bytes from a kernel that is waiting**, or hiding latency in one that is already on the
#   slope. Find the point on the picture first.
# - **Drawing one core's roof for a run on many.** The corner moves, and the verdict with it.
# - **Mixing FLOPs and multiply-adds.** They differ by two, and both are in common use.
#
# ## On a real card
#
# `trace` and its counters belong to this emulator. On a card you count bytes as we did here, from
# the loops.
#
# The emulator's bandwidths and latencies are fitted to published measurements of a card. All 120
# cores together were measured reading at up to 499 GB/s, but writing at 460 at best, and much more
# slowly on some routes. So take the slope as a best case, and our cycles as estimates. The byte
# counts need no such care, since they follow from the kernel's calls alone.

# %% [markdown] role="terms"
# ## New words
#
# - **traffic**: the bytes that a run reads from DRAM and writes to it, counting every repeat.
# - **FLOP**: one floating-point operation. A multiply-add is two.
# - **arithmetic intensity**: FLOPs for each byte of traffic.
# - **roofline**: a plot of the greatest possible speed against arithmetic intensity: a slope set by memory, then a flat line set by arithmetic.
#
# Next, [lesson 28](28_blocks_in_l1.ipynb) moves our point to the right.
