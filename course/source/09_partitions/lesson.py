# %% [markdown]
# # 9. Partitions
#
# *Part 2. Many cores · lesson 9 of 42 · relies on [lesson 8](08_core_groups.ipynb)*
#
# Draw a quarter of a circle inside a square of dots. It covers π/4 of the square, so by counting the
# dots inside it you can work out π. Our square has 100 rows, and we have 12 cores. **How do you
# share 100 rows among 12?** It sounds easy, but we will get it wrong twice.

# %% role="setup"
import komorebi_lite as km
from course import check
from course.given.commands import COLLECT, WORK, work_and_collect

# %% [markdown]
# ## Slices
#
# In lesson 8 you dealt out work like cards. This time each core gets one unbroken *slice* of the
# rows, given by a start and a length. Slices are the usual choice on the card, because neighbouring
# items often need the same data, and because two numbers describe the whole share.
#
# We shall try several ways of cutting, so `counter` makes a kernel from any of them. A way of
# cutting is a function of three things that every core knows: the number of items, its own rank,
# and the size of the group. No core asks another. Each works out its own slice, so the arithmetic
# must leave no gap and no overlap.


# %%
def dots_inside(core, row):
    """How many of a row's 100 dots lie inside the circle. A row costs 1,000 cycles."""
    core.spin(1000)
    return sum((row + 0.5) ** 2 + (column + 0.5) ** 2 < 100**2 for column in range(100))


def counter(cut):
    def kernel(core: km.Writer) -> None:
        dots = 0
        for command in core.commands():
            if command.handler == WORK:
                start, length = cut(command.a0, core.me() - command.first, command.count)
                dots = sum(dots_inside(core, row) for row in range(start, start + length))
            elif command.handler == COLLECT:
                core.result(dots)

    return kernel


def find_pi(cut, cores):
    tally = work_and_collect(counter(cut), (0, cores), (100,))
    print(
        f"{cores:2} cores: π is about {4 * sum(tally.words) / 100**2}, in {tally.event.cycles:,} cycles"
    )
    return tally


# %% [markdown]
# ## First try: divide


# %%
def divide(items, rank, count):
    share = items // count
    return rank * share, share


for cores in (1, 10, 12, 26):
    find_pi(divide, cores)

# %% role="claims"
dots = [sum(find_pi(divide, cores).words) for cores in (1, 10, 12, 26)]
assert dots[0] == dots[1] > dots[2] > dots[3]

# %% [markdown]
# π should not depend on how many cores you ask. With 1 or 10 all is well, since they divide 100. But
# 100 // 12 is 8, and twelve eights are 96: the last four rows belong to nobody. There is no error,
# and the answer is *nearly* right, which makes it easy to miss.
#
# ## Second try: the last core takes the rest


# %%
def mop_up(items, rank, count):
    share = items // count
    start = rank * share
    if rank == count - 1:
        return start, items - start
    return start, share


for cores in (26, 12):
    tally = find_pi(mop_up, cores)

km.views.timeline(tally.event)

# %% role="claims"
assert sum(tally.words) == sum(find_pi(divide, 1).words)
assert find_pi(mop_up, 26).event.cycles > 1.7 * tally.event.cycles

# %% [markdown]
# Now π is right, but look at the times. Twenty-six cores are much *slower* than twelve! With 12, the
# last core has 12 rows to the others' 8, as the timeline shows. With 26, the others have 3 rows each
# and the last is left with 25. A group is as slow as its slowest core, so only the largest share
# matters.
#
# ## Fair shares
#
# Give every core 8 rows, and 4 are left. Then give one more row to each of the first four cores.
# That is what `km.partition` does. It returns a pair like ours, whose parts also have names:
# `start` and `len`.

# %%
for rank in range(12):
    share = km.partition(100, rank, 12)
    print(f"rank {rank:2}: {share.len} rows, from row {share.start}")

# %% [markdown]
# Such a cutting is a **partition**: every item is in exactly one slice. This one is also as fair as
# can be, since no two slices differ by more than one item.
#
# The lengths are easy. The starts need more care, because a slice begins where all the earlier ones
# end. Rank 6 comes after six slices of 8, *and* after the four extra rows, so it starts at 52. Rank 2
# comes after only two of the extras, and starts at 18.

# %%
for cores in (12, 26):
    find_pi(km.partition, cores)

# %% [markdown]
# The right answer, and more cores are faster again. Compare the three ways below, on any number of
# cores. Each bar is one core's share of the 100 rows.


# %%
def shares(way, cores):
    cut = {"partition": km.partition, "divide": divide, "mop_up": mop_up}[way]
    return km.views.bars(
        {f"rank {rank}": cut(100, rank, cores)[1] for rank in range(cores)}, unit="rows"
    )


km.views.explore(shares, cores=range(7, 27), way=["partition", "divide", "mop_up"])

# %% [markdown]
# ## More cores than rows
#
# What if all 120 cores share our 100 rows?

# %%
everyone = find_pi(km.partition, 120)
print("rank 110 gets", km.partition(100, 110, 120))

km.views.card(everyone.event, show="load")

# %% role="claims"
assert sum(everyone.words) == sum(tally.words) and everyone.words[100:] == [0] * 20

# %% [markdown]
# Twenty cores get a slice of length 0. That needs no special case: a loop over an empty range does
# nothing, and the core reports at once. But it must still take its turn of the loop over commands,
# since the host waits for every core of the group. And a kernel must not assume that it has a first
# item, for `share.start` is then past the end.
#
# ## A mistake on purpose
#
# This kernel uses the core's number in place of its rank, as in lesson 8.


# %% raises="ValueError" says="core.me() - command.first"
def no_rank(core: km.Writer) -> None:
    for command in core.commands():
        km.partition(100, core.me(), command.count)


work_and_collect(no_rank, (6, 12))

# %% [markdown]
# The group is cores 6 to 17, and core 12 has asked for the thirteenth of twelve slices. Cores 6 to 11
# got no error, though they took the wrong slices, and nobody took the first six. An error from one
# core is often only the visible part of a mistake that all of them make.
#
# ## Exercises
#
# ### Exercise 1 · Write: the other way round
#
# Suppose that rank 0 has other duties, so that the extra items should go to the *last* ranks. Return
# `(start, length)` for such a partition. The slices are still in order of rank, and still differ by
# at most one. Ten items on four cores are cut 2, 2, 3, 3, so rank 3 gets `(7, 3)`.


# %% answer="partition-extras-last"
def extras_last(items: int, rank: int, count: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    share, extra = divmod(items, count)
    plain = count - extra
    return rank * share + max(0, rank - plain), share + (rank >= plain)
    # END SOLUTION


# %% points=2
check("partition-extras-last", extras_last)

# %% [markdown] role="hints"
# 1. `items % count` ranks get an extra item. Which is the first of them?
# 2. A slice starts after `rank` plain shares, plus one item for each *earlier* rank that had an
#    extra. That second number is never negative.

# %% [markdown]
# ### Exercise 2 · Repair: the sevens in a book
#
# A printer needs to know how many figure 7s there are in the page numbers from `a0` to `a1`, *both
# included*. Each core counts those in its own slice, as `km.partition` cuts the pages, and pays 100
# cycles a page. The totals keep coming out wrong. There are three mistakes.


# %% answer="partition-sevens"
def sevens(core: km.Writer) -> None:
    found = 0
    for command in core.commands():
        if command.handler == WORK:
            first_page, last_page = command.args
            rank = core.me() - command.first
            # BEGIN SOLUTION
            share = km.partition(last_page - first_page + 1, rank, command.count)
            start = first_page + share.start
            pages = range(start, start + share.len)
            # STARTER
            # share = km.partition(last_page - first_page, rank, command.count)
            # start = share.start
            # pages = range(start, start + share.len + 1)
            # END SOLUTION
            core.spin(100 * len(pages))
            found = sum(str(page).count("7") for page in pages)
        elif command.handler == COLLECT:
            core.result(found)


# %% points=2
check("partition-sevens", sevens)

# %% [markdown] role="hints"
# 1. Try pages 5 to 8 on two cores, on paper. Which pages should each get, and which does it get?
# 2. How many pages are there from 5 to 8? From what does `share.start` count? How long is
#    `range(start, start + n)`?

# %% [markdown]
# ### Exercise 3 · Tune: equal slices, unequal work
#
# At a party of `guests`, numbered from 0, each newcomer shakes hands with all who came before. So
# guest *g* takes *g* handshakes, at 10 cycles each. The check's kernel does the shaking, and asks
# your function for each core's `(start, length)`. At present the slices are as equal as can be. Run
# the check, and look at the timeline. Then move the cuts to meet the budget. The slices must stay
# in order of rank, with every guest in exactly one.


# %% answer="partition-party"
def party_slice(guests: int, rank: int, count: int) -> tuple[int, int]:
    # BEGIN SOLUTION
    start = round(guests * (rank / count) ** 0.5)
    stop = round(guests * ((rank + 1) / count) ** 0.5)
    return start, stop - start
    # STARTER
    # return km.partition(guests, rank, count)
    # END SOLUTION


# %% points=2
check("partition-party", party_slice)

# %% [markdown] role="hints"
# 1. Equal numbers of guests do not give equal work. Which ranks should have long slices, and which
#    short?
# 2. A rank's slice should start where `rank / count` of all the *handshakes* are done, and stop
#    where the next rank's starts. A running total will find the place, or you can use a formula.
# 3. The first *n* guests make about *n*² / 2 handshakes, so half the guests are a quarter of the
#    work. A fraction *f* of the work is done at guest `round(guests * f**0.5)`.

# %% [markdown]
# ## Common mistakes
#
# - **Testing only with sizes that divide.** Try a remainder, a single core, and more cores than items.
# - **Taking `share.len` for the end.** The slice is `range(share.start, share.start + share.len)`.
# - **Rounding the share up for everyone.** The last cores then run past the end of the data.
# - **Leaving with `return` when the slice is empty.** That is lesson 7's deadlock.
#
# ## On a real card
#
# Komorebi gives C++ kernels the same function, `km::partition`, with the same rule for the extras.
# A core's reader, compute kernel and writer each call it for themselves. Since all three get the
# same command and have the same rank, they agree on the slice without any message between them.
# [Lesson 22](22_a_whole_map.ipynb) relies on that.

# %% [markdown] role="terms"
# ## New words
#
# - **partition**: a sharing of items among a group's cores in which each item goes to exactly one. `km.partition` gives unbroken slices that differ by at most one item.
#
# Several jobs can share the card. [Lesson 10](10_groups_side_by_side.ipynb) runs several at once.
