# %% [markdown]
# # 26. Ragged edges and transposes
#
# *Part 4. Tiling · lesson 26 of 42 · relies on [lesson 25](25_a_whole_matmul.ipynb)*
#
# Every matrix so far has been a whole number of tiles. Real ones have any size: 784 pixels,
# 10 digits, a batch of 50. **What must change in the kernels to multiply 70 × 100 by 100 × 33?**
# And what must change if B arrives with its rows and columns exchanged?

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import ladder, naive

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# `naive` is the course's version of lesson 25's matmul. Its kernels are like yours. Before we change
# anything, let us see how it fails.

# %%
rng = np.random.default_rng(26)
a = rng.integers(-1, 2, (70, 100))
b = rng.integers(-1, 2, (100, 33))

outcome = naive.run(a, b)
print("shape:", outcome.values.shape, "  the same as a @ b:", np.array_equal(outcome.values, a @ b))

# %% role="claims"
assert np.array_equal(outcome.values, a @ b)

# %% [markdown]
# It does not fail. Those kernels have no `if` in them, and are never told the sizes 70 or 33.
#
# ## Zeros do the work
#
# A tensor in tile layout is padded with zeros up to whole tiles ([lesson 14](14_tiles.ipynb)). A
# matrix that needs this is **ragged**. Here is A as the card holds it.

# %%
km.views.tiles(a.shape)

# %% [markdown]
# The padding does something different along each of the three sizes.
#
# - Extra rows of A, along **M**, make extra rows of the product. They touch nothing else.
# - Extra columns of B, along **N**, make extra columns of the product, and likewise.
# - Padding along **K** is *inside the sums*. Every real number of the result gains 28 more terms.
#   Each is 0 × 0, so no harm is done.
#
# That leaves two small jobs, and both are the host's. It must round the sizes *up* when it counts
# tiles: `(size + 31) // 32` does that, while `size // 32` drops the last tile. And it must cut the
# extra rows and columns off the result. `session.tensor` adds the padding, but `read()` does not
# remove it.
#
# The third point is true only while the padding is zero. It is zero in a tensor from the host,
# but perhaps not in one that another kernel made: add 1 to every tile, or take its
# exponential, and the padding turns to ones. We can imitate that by padding by hand.


# %%
def padded(matrix, fill):
    rows, columns = matrix.shape
    return np.pad(matrix, ((0, -rows % 32), (0, -columns % 32)), constant_values=fill)


for in_a, in_b in ((0, 0), (1, 0), (1, 1)):
    got = naive.run(padded(a, in_a), padded(b, in_b)).values[:70, :33]
    print(f"A padded with {in_a}, B with {in_b}: errors of {np.unique(got - a @ b)}")

# %% role="claims"
assert np.unique(got - a @ b).tolist() == [28]

# %% [markdown]
# Zeros in one of the two are enough, since zero times any ordinary number is zero. With ones in both,
# every result is 28 too large, not only those near an edge.
#
# ## What the padding costs
#
# The unit cannot multiply part of a tile. It spends 64 cycles on a tile with one real column, as on
# a full one. So the time rises in steps. Here A is 64 × 96, and B grows wider.

# %%
widths = [1, 16, 32, 33, 48, 64, 65, 80, 96, 97]
cycles = [naive.run(np.ones((64, 96)), np.ones((96, width))).cycles for width in widths]

km.views.lines({"64 × 96 × N": (widths, cycles)}, x="N", y="cycles")

# %% role="claims"
assert cycles[0] == cycles[2] < cycles[3] == cycles[5]

# %% [markdown]
# The 33rd column takes as many tile products as the first 32 together, and the next 31 add none. So
# if you may choose a size, choose a multiple of 32. The losses along the three sizes also multiply.
# For our ragged product:

# %%
useful = 70 * 100 * 33
done = outcome.trace.count("tile_products") * 32**3
print(f"{useful:,} useful multiply-adds of {done:,}: {1 - useful / done:.0%} wasted")

# %% [markdown]
# ## When B is transposed
#
# The **transpose** of a matrix, written Bᵀ or `b.T`, has its rows and columns exchanged. You will
# meet it constantly. PyTorch stores a layer's weights as N × K, one row for each output, so the
# layer computes A × Bᵀ. Attention, in a language model, compares every row of one matrix with every
# row of another, which is A × Bᵀ again.
#
# You could transpose B first, in a pass of its own. There is no need, but there are *two* things to
# turn. Try it on a matrix of 2 × 3 tiles, where each tile has a brightness of its own and a bar
# along its top.

# %%
tile_values = np.arange(1.0, 7.0).reshape(2, 3)
bar = np.ones((32, 32))
bar[:6] = 0

km.views.matrices(
    {
        "stored": np.kron(tile_values, bar),
        "tiles moved": np.kron(tile_values.T, bar),
        "each tile turned": np.kron(tile_values, bar.T),
        "both: the transpose": np.kron(tile_values, bar).T,
    }
)

# %% [markdown]
# The tiles must change places, *and* the numbers inside each tile must. The two jobs go to
# different kernels.
#
# **The reader moves the tiles.** Where it wanted the tile in row `k`, column `n`, it now takes the
# one in row `n`, column `k` of the stored matrix. That matrix is N × K, so its stride is different
# too.
#
# **Compute turns each tile.** `matmul_init(LEFT, RIGHT, transpose=1)` makes the unpacker transpose
# every *right* tile on its way in. There is no such switch for the left one.
#
# What does it cost? Here is the running problem with B stored as its transpose.

# %%
mine.chart(26)

# %% role="claims"
assert abs(ladder.result(26).cycles / ladder.result(25).cycles - 1) < 0.02

# %% [markdown]
# Almost nothing. The same tiles are fetched in another order, and the unpacker, which had to move
# each one in any case, turns it on the way.
#
# ## A mistake on purpose
#
# Suppose that you exchange `k` and `n` in the page number, and change nothing else.
# (`naive.fetch_pair` is the reserve, read, barrier and push that you wrote last time, given each
# tensor's address and page.)


# %% raises="KernelFault" says="past the end"
def hasty_reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for m, n, k in np.ndindex(Mt, Nt, Kt):
            naive.fetch_pair(core, a, m * Kt + k, b, n * Nt + k)


stored = np.ones((130, 70))  # N x K, which is 5 x 3 tiles
naive.run(np.ones((40, 70)), stored, reader=hasty_reader, transposed=True)

# %% [markdown]
# B has 15 pages, and the reader asked for one beyond them. It went down the stored matrix in
# strides of 5, but that matrix is only 3 tiles wide. We were lucky to be told. Had N been smaller
# than K, every page would have existed, and only the numbers would have been wrong.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the waste
#
# Another card has tiles of `side` × `side`. How many of the multiply-adds that it makes for an
# M × K × N product involve padding? Return a count.


# %% answer="ragged-waste"
def wasted(M: int, K: int, N: int, side: int) -> int:
    # BEGIN SOLUTION
    Mt, Kt, Nt = ((size + side - 1) // side for size in (M, K, N))
    return Mt * Kt * Nt * side**3 - M * K * N
    # END SOLUTION


# %% points=1
check("ragged-waste", wasted)

# %% [markdown] role="hints"
# 1. Count all the multiply-adds that the card makes, and take away the useful ones.
# 2. Round each size up to a multiple of `side`. A size that is one already must stay as it is.

# %% [markdown]
# ### Exercise 2 · Build: any shape
#
# Make your `matmul(a, b)` right for any M, K and N, from 1 upwards. The result must have exactly
# the shape of `a @ b`.
#
# Run the next cell once. `mine.start_from` replaces its own line with your answer from lesson 25, which
# it finds in that saved notebook. If you have no answer there, it gives you a working one of ours.
# Then edit the cell, run it again, and run the check.


# %% answer="build-any-shape"
# BEGIN SOLUTION
def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        a_tiles, b_tiles = core.accessor(a), core.accessor(b)
        for m in range(Mt):
            for n in range(Nt):
                for k in range(Kt):
                    core.cb_reserve_back(LEFT, 1)
                    core.cb_reserve_back(RIGHT, 1)
                    core.noc_async_read_page(m * Kt + k, a_tiles, core.get_write_ptr(LEFT))
                    core.noc_async_read_page(k * Nt + n, b_tiles, core.get_write_ptr(RIGHT))
                    core.noc_async_read_barrier()
                    core.cb_push_back(LEFT, 1)
                    core.cb_push_back(RIGHT, 1)


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for _tile in range(Mt * Nt):
            core.tile_regs_acquire()
            for _step in range(Kt):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for page in range(Mt * Nt):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[km.Buffer(index, "bfloat16", pages=2) for index in (LEFT, RIGHT, OUT)],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from lesson 25. Then edit it here.
# matmul = mine.start_from("build-first")
# END SOLUTION

# %% points=2
check("build-any-shape", matmul)

# %% [markdown] role="hints"
# 1. The kernels need no change. Which two jobs does the host have?
# 2. Round each size up when you count its tiles. Try your rounding on 31, 32 and 33.
# 3. Of the array that `read()` gives, return only the first M rows and N columns.

# %% [markdown]
# ### Exercise 3 · Write: A times the transpose of B
#
# B is stored N × K. Write the reader and the compute kernel for A × Bᵀ. The words are still
# `Mt, Kt, Nt, a, b, out`, and the writer still expects the output row by row. You may use
# `naive.fetch_pair`, and `naive.accumulate(core, Kt)`, which makes one whole round: `Kt` K steps
# and a pack.


# %% answer="ragged-transposed"
def sideways_reader(core: km.Reader) -> None:
    # BEGIN SOLUTION
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for m, n, k in np.ndindex(Mt, Nt, Kt):
            naive.fetch_pair(core, a, m * Kt + k, b, n * Kt + k)
    # END SOLUTION


def sideways_compute(core: km.Compute) -> None:
    # BEGIN SOLUTION
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT, transpose=1)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        for _ in range(Mt * Nt):
            naive.accumulate(core, Kt)
    # END SOLUTION


# %% points=3
check("ragged-transposed", sideways_reader, sideways_compute)

# %% [markdown] role="hints"
# 1. `hasty_reader` is one letter from right. How many tiles wide is the stored B?
# 2. Compute needs its start-up and its init, then one round for each output tile. One of those
#    lines must ask for the tiles to be turned.

# %% [markdown]
# ### Exercise 4 · Predict: where to put the brackets
#
# `A @ B @ C` can be worked out as `(A @ B) @ C` or as `A @ (B @ C)`. The result is the same, but
# the work is not, and padding can change which is cheaper. A is P × Q, B is Q × R and C is R × S.
# Return `"left"` if doing `A @ B` first takes fewer *tile products* on our card, and `"right"`
# otherwise.


# %% answer="ragged-brackets"
def cheaper_first(P: int, Q: int, R: int, S: int) -> str:
    # BEGIN SOLUTION
    p, q, r, s = ((size + 31) // 32 for size in (P, Q, R, S))
    return "left" if p * q * r + p * r * s < q * r * s + p * q * s else "right"
    # END SOLUTION


# %% points=2
check("ragged-brackets", cheaper_first)

# %% [markdown] role="hints"
# 1. Each way is two matmuls. What shape is the matrix in the middle?
# 2. A matmul takes Mt × Kt × Nt tile products. Turn all four sizes into tiles before you multiply
#    anything.

# %% [markdown]
# ## Common mistakes
#
# - **Rounding down.** Along K, the shape comes out right and every sum is a little short.
# - **`size // 32 + 1`.** Right for 33, and one tile too many for 32.
# - **Trusting the padding of a tensor that a kernel made.** Clear one side before a matmul.
# - **Half a transpose.** Tiles moved but not turned, or turned but not moved.
#
# ## On a real card
#
# Komorebi pads a tensor with zeros just as we do, and gives it back padded, so the host's two jobs
# are yours there too. So is the waste. It is worst when M is 1, as when a language model produces
# one word for one user: 31 rows in every 32 are padding. A layer then needs no more tile products
# for 32 users than for one.

# %% [markdown] role="terms"
# ## New words
#
# - **ragged**: not a whole number of tiles, or of blocks, so that the last one is only partly filled.
# - **transpose**: a matrix with its rows and columns exchanged.
#
# Your matmul is now right for any shape. Next, [lesson 27](27_counting_bytes.ipynb) works out why it is slow.
