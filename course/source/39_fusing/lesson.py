# %% [markdown]
# # 39. Fusing
#
# *Part 6. Practice · lesson 39 of 42 · relies on [lesson 26](26_ragged_edges_and_transposes.ipynb) and [lesson 28](28_blocks_in_l1.ipynb)*
#
# A neural network is made of **layers**, and a layer is a matmul followed by two small steps:
#
# ```python
# y = np.maximum(x @ w + bias, 0)
# ```
#
# The matrix `w` holds the **weights**. One row of numbers, the bias, is added to every row of the
# product. Then a function, called the **activation**, is applied to each number. This one turns
# negative numbers into zero, and is called **ReLU**. Without activations, many layers could compute
# no more than a single layer can.
#
# With K = 64, each result takes 128 operations for the product and two for the small steps.
# That is under 2% of the arithmetic. **What share of the time do they take?**

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine  # noqa: F401
from course.given import layers, unfused
from course.given.layers import send

X, W, BIAS, SPARE, OUT = 0, 1, 2, 3, 16
LEFT, RIGHT = X, W  # your matmul's names for the same two buffers

# %% [markdown]
# ## Three programs
#
# The simple way is one program for each step, just as NumPy does it. `unfused.run` has lesson 28's
# matmul, then a map that adds the bias, then a map for ReLU, all on one core.

# %%
rng = np.random.default_rng(39)
x, w = rng.integers(-1, 2, (512, 64)), rng.integers(-1, 2, (64, 128))
bias = rng.integers(-12, 13, 128)

steps = unfused.run(x, w, bias)
corners = {f"after the {name}": step.values[:64] for name, step in steps.items()}
km.views.matrices(corners, title="A layer, step by step")

# %% [markdown]
# These are the first 64 rows. The bias makes stripes, since each column gets a number of its own,
# and ReLU removes the negative numbers, which are amber. Now see what each step costs.

# %%
for name, step in steps.items():
    print(f"{name:8} {step.cycles:7,} cycles  {step.trace.dram_bytes:8,} bytes")

km.views.bars({name: step.cycles for name, step in steps.items()})

# %% role="claims"
assert steps["bias"].cycles + steps["ReLU"].cycles > steps["product"].cycles
assert all(
    0.95 < s.trace.dram_bytes / steps["product"].trace.dram_bytes < 1.05 for s in steps.values()
)

# %% [markdown]
# More than half! Look at the bytes: each little step moves as many as the whole matmul. Follow one
# tile. It is finished in a register, packed into L1 and written to DRAM. It is read back, unpacked,
# given one addition, packed and written again. Then it makes the same round trip once more, only
# to have its negatives removed.
#
# It is better to finish the tile while it is still in the register. Doing several steps in one
# kernel, so that what passes between them never visits DRAM, is called **fusing**.
#
# ## A unit that works on registers
#
# The matrix unit cannot help with ReLU. It is built for sums and products, and takes its inputs from
# buffers. But each core has a second unit, the **vector unit**, which takes a tile that is *already
# in a register* and changes it there. Its calls go between acquire and commit, and name no buffers:
#
# | Call | What it does | Its init |
# |---|---|---|
# | `relu_tile(r)` | ReLU of register `r`, in place | `relu_tile_init()` |
# | `exp_tile(r)`, `recip_tile(r)`, `negative_tile(r)`, `sigmoid_tile(r)`, `tanh_tile(r)` | likewise eˣ, 1 / x, −x and two S-shaped curves | the name, then `_init()` |
# | `fill_tile(r, value)` | sets every number of `r` | `fill_tile_init()` |
# | `add_binary_tile(a, b, r)` | `r` = register `a` + register `b` | `add_binary_tile_init()` |
# | `mul_binary_tile(a, b, r)` | their product, number by number | `mul_binary_tile_init()` |
# | `binary_max_tile(a, b, r)` | the larger of each pair | `binary_max_tile_init()` |
#
# Each of the two units remembers only its own last init. To bring a tile from a buffer into a
# register unchanged, there is the matrix unit's `copy_tile(buffer, i, r)`, after
# `copy_init(buffer)`. It replaces whatever the register held.
#
# ## The fused kernel
#
# Our weights are only eight tiles, so the reader fetches them once and they stay in `W`, laid out
# row by row. The host stores the bias as 32 equal rows, which makes one tile for each column of
# tiles, and those stay in `BIAS`. Then `x` streams through `X`, a strip at a time. Today a strip is
# a single row of `Kt` tiles, and makes one row of `Nt` output tiles.
#
# We need write only what happens to one strip. `layers.each_strip` wraps that step in the loops,
# and in the waits and pops on `X`, `W` and `BIAS`, and `layers.run` supplies the reader, the writer
# and the host. `send(core, buffer)` ends a round: it packs register 0 into that buffer and pushes.


# %%
def relu_layer(core: km.Compute, Kt: int, Nt: int) -> None:
    for n in range(Nt):
        core.tile_regs_acquire()
        core.copy_init(BIAS)
        core.copy_tile(BIAS, n, 0)  # register 0 = bias
        core.matmul_init(X, W)
        for k in range(Kt):
            core.matmul_tiles(X, W, k, k * Nt + n, 0)  # ... + x @ w
        core.relu_tile_init()
        core.relu_tile(0)
        send(core, OUT)


fused = layers.run(layers.each_strip(relu_layer), x, w, bias)
print("equal to NumPy's:", np.array_equal(fused.values, np.maximum(x @ w + bias, 0)))
print(f"three programs: {sum(s.trace.dram_bytes for s in steps.values()):,} bytes")
print(f"fused:          {fused.trace.dram_bytes:,} bytes")

apart = sum(step.cycles for step in steps.values())
km.views.bars(
    {"three programs": apart, "fused": fused.cycles, "the product alone": steps["product"].cycles}
)

# %% role="claims"
assert np.array_equal(fused.values, np.maximum(x @ w + bias, 0))
assert 1.8 < apart / fused.cycles < 2.3 and fused.cycles < 1.15 * steps["product"].cycles
assert fused.trace.dram_bytes == 2048 * (32 + 8 + 4 + 64)

# %% [markdown]
# The whole layer now takes little longer than the product did alone. Every input tile is read once
# and every output tile written once, and no program can move less than that.
#
# Did you notice that nothing *adds* the bias? A matmul adds to whatever its register holds. So we
# start the accumulator at the bias instead of at zero, and need no separate addition.
#
# ## Fused is not free
#
# ReLU is one comparison for each number. A curve such as tanh takes the vector unit many small
# steps. Here is the same layer with tanh in ReLU's place. Try the other activations, and watch the
# total. (`getattr` picks a call by its name.)


# %%
def activated(name):
    def strip(core, Kt, Nt):
        getattr(core, f"{name}_tile_init")()
        for n in range(Nt):
            core.tile_regs_acquire()
            core.copy_init(BIAS)
            core.copy_tile(BIAS, n, 0)
            core.matmul_init(X, W)
            for k in range(Kt):
                core.matmul_tiles(X, W, k, k * Nt + n, 0)
            getattr(core, f"{name}_tile")(0)
            send(core, OUT)

    return layers.run(layers.each_strip(strip), x, w, bias)


def with_activation(name):
    run = activated(name)
    busy = {f"{u} unit": run.trace.count("unit_cycles", subject=u) for u in ("matrix", "vector")}
    return km.views.bars({**busy, "whole command": run.cycles}, title=f"Cycles with {name}")


km.views.explore(with_activation, name=["tanh", "sigmoid", "exp", "relu"])

# %% role="claims"
from komorebi_lite.card import costs

assert 1.8 < costs.VECTOR["relu"] / 64 < 2.2 and 35 < costs.VECTOR["tanh"] / 64 < 40
assert 1_500 < fused.cycles - activated("relu").cycles < 2_500

# %% [markdown]
# On one tile, tanh takes nearly as long as forty tile products, and even ReLU as long as two.
# Fusing removes the traffic. The work is still there, and with a small K the activation can be
# most of it.
#
# ## A mistake on purpose
#
# With ReLU, that kernel is some 2,000 cycles faster than `relu_layer`, just because it sets up the
# activation before its loop. Inits take time. Can we move all of them out of the loop?


# %% raises="KernelFault" says="last set up by matmul_init"
def hasty(core: km.Compute, Kt: int, Nt: int) -> None:
    core.copy_init(BIAS)
    core.matmul_init(X, W)
    core.relu_tile_init()
    for n in range(Nt):
        core.tile_regs_acquire()
        core.copy_tile(BIAS, n, 0)


layers.run(layers.each_strip(hasty), x, w, bias)

# %% [markdown]
# The message points at `matmul_init`, and not at the later `relu_tile_init`. That one went to the
# vector unit, which has only one job here, so it may stay outside the loop. But the copy and the
# matmul share the matrix unit, and each change between them needs an init. To pay for fewer, change
# less often: copy several biases into several registers, and only then start on their products.
#
# ## When a register is not enough
#
# Suppose that a second layer follows. Its matmul cannot read registers, and it needs a whole strip
# of the first layer's results. So those must be packed. They still need not leave the core: a
# compute kernel may be both producer and consumer of a buffer. It pushes tiles there, waits for
# them, uses them and pops them, exactly as if a reader had sent them.
#
# That buffer must have room for the whole strip. If it fills up earlier, compute waits for room,
# and only compute could make room. That is a deadlock. `layers.run` gives you such a buffer,
# `SPARE`, with `Nt` pages.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the bytes that fusing saves
#
# A matmul's result has `rows` × `columns` numbers, stored in whole tiles of `tile_bytes` each. The
# sides need not be multiples of 32. It then goes through `maps` element-wise steps, each a program
# of its own with no other input. How many bytes of DRAM traffic are saved by fusing them all into
# the matmul?


# %% answer="fusing-bytes-saved"
def bytes_saved(rows: int, columns: int, maps: int, tile_bytes: int) -> int:
    # BEGIN SOLUTION
    tiles = ((rows + 31) // 32) * ((columns + 31) // 32)
    return 2 * maps * tiles * tile_bytes
    # END SOLUTION


# %% points=1
check("fusing-bytes-saved", bytes_saved)

# %% [markdown] role="hints"
# 1. Count how often one tile of the result crosses to or from DRAM, unfused and then fused.
# 2. The fused program still writes it once. Each map adds one read and one write, padding included.

# %% [markdown]
# ### Exercise 2 · Complete: a leaky activation
#
# *Leaky* ReLU keeps positive numbers, and multiplies negative ones by a `slope` between 0 and 1.
# The vector unit's table has no such call, so build it. Register 0 holds a tile of `x @ w + bias`,
# in the middle of a round. Leave the activated tile there. The other registers are yours, and the
# caller ends the round.


# %% answer="fusing-leaky"
def leaky(core: km.Compute, slope: float) -> None:
    # BEGIN SOLUTION
    core.fill_tile_init()
    core.fill_tile(1, slope)
    core.mul_binary_tile_init()
    core.mul_binary_tile(0, 1, 1)
    core.binary_max_tile_init()
    core.binary_max_tile(0, 1, 0)
    # END SOLUTION


# %% points=2
check("fusing-leaky", leaky)

# %% [markdown] role="hints"
# 1. There is no `if` for single numbers. Which is larger, v or slope × v, when v is positive? And
#    when it is negative?
# 2. Fill register 1 with the slope, and turn it into slope × v while register 0 keeps v.
# 3. Three calls, each after its own init: fill, multiply, and take the larger.

# %% [markdown]
# ### Exercise 3 · Write: two layers, one kernel
#
# Here `w` is square, so `Kt` equals `Nt`, and the layer can be applied to its own result. Write the
# step for one strip, like `relu_layer`, that sends this `y` to `OUT`:
#
# ```python
# h = np.maximum(x @ w + bias, 0)
# y = h @ w + bias  # no ReLU this time
# ```
#
# Leave `SPARE` empty when the step ends.


# %% answer="fusing-two-layers"
def two_layers(core: km.Compute, Kt: int, Nt: int) -> None:
    # BEGIN SOLUTION
    def start_tile(source: int, n: int) -> None:
        core.tile_regs_acquire()
        core.copy_init(BIAS)
        core.copy_tile(BIAS, n, 0)
        core.matmul_init(source, W)
        for k in range(Kt):
            core.matmul_tiles(source, W, k, k * Nt + n, 0)

    core.relu_tile_init()
    for n in range(Nt):
        start_tile(X, n)
        core.relu_tile(0)
        send(core, SPARE)
    core.cb_wait_front(SPARE, Nt)
    for n in range(Nt):
        start_tile(SPARE, n)
        send(core, OUT)
    core.cb_pop_front(SPARE, Nt)
    # END SOLUTION


# %% points=2
check("fusing-two-layers", two_layers)

# %% [markdown] role="hints"
# 1. How many tiles of `h` does the first tile of `y` need?
# 2. Make two loops over `n`. The first sends to `SPARE`, and the second has `SPARE` where the first
#    has `X`.
# 3. Wait for `Nt` pages of `SPARE` between the loops, and pop them after the second.

# %% [markdown]
# ### Exercise 4 · Build: your matmul becomes a layer
#
# Give your own matmul two more arguments: `matmul(a, b, bias, relu)`. In lesson 42 it will run a
# network.
#
# **What it must do.** `a` is M × K and `b` is K × N, for any sizes. `bias` is an array of N numbers.
# Return `a @ b + bias` as an M × N array. If `relu` is true, return the ReLU of that array. The
# card does all the arithmetic, and all the calls are yours: do not use `send` or the course's other
# functions.
#
# **The byte budget.** You may read the three inputs from DRAM, and you may write the output once.
# Nothing else may go to DRAM or come from it.
#
# **A plan.** Any correct design passes. This is the simplest.
#
# 1. *The host* stores the bias as a third input, and adds a buffer for it. The command tells the
#    kernels where the bias is, and whether to apply ReLU.
# 2. *The reader* sends one tile of the bias for each output tile, before that tile's pairs.
# 3. *Compute* starts each sum from that tile. After the last K step, it applies ReLU if asked.
# 4. *The writer* works as before.
#
# Run the next cell once, to fetch your matmul from lesson 26. Any later step of yours will also do:
# put its exercise's id in the call. If that step cuts K into slices, add the bias in one slice only,
# and apply ReLU only in the last.


# %% answer="build-fused"
# BEGIN SOLUTION
def reader(core: km.Reader) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, bias, out, relu = command.args
        a_tiles, b_tiles, bias_tiles = core.accessor(a), core.accessor(b), core.accessor(bias)
        for m in range(Mt):
            for n in range(Nt):
                core.cb_reserve_back(BIAS, 1)
                core.noc_async_read_page(n, bias_tiles, core.get_write_ptr(BIAS))
                core.noc_async_read_barrier()
                core.cb_push_back(BIAS, 1)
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
    core.relu_tile_init()
    for command in core.commands():
        Mt, Kt, Nt, a, b, bias, out, relu = command.args
        for _tile in range(Mt * Nt):
            core.tile_regs_acquire()
            core.cb_wait_front(BIAS, 1)
            core.copy_init(BIAS)
            core.copy_tile(BIAS, 0, 0)
            core.cb_pop_front(BIAS, 1)
            core.matmul_init(LEFT, RIGHT)
            for _step in range(Kt):
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, 1)
                core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, 1)
            if relu:
                core.relu_tile(0)
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        Mt, Kt, Nt, a, b, bias, out, relu = command.args
        for page in range(Mt * Nt):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def matmul(a: np.ndarray, b: np.ndarray, bias: np.ndarray, relu: bool) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[km.Buffer(index, "bfloat16", pages=2) for index in (LEFT, RIGHT, BIAS, OUT)],
    )
    with km.Session() as session:
        A = session.tensor(a, "bfloat16", "tile")
        B = session.tensor(b, "bfloat16", "tile")
        rows = session.tensor(np.tile(bias, (32, 1)), "bfloat16", "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, rows.address, out.address, int(relu)]
        run.wait(run.submit(1, group=(0, 1), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from lesson 26. Then edit it here.
# matmul = mine.start_from("build-any-shape")
# END SOLUTION

# %% points=4
check("build-fused", matmul)

# %% [markdown] role="hints"
# 1. Begin with the host. A tile has 32 rows, and each needs the bias, so store 32 equal rows.
#    `np.tile` makes them. Use the layout `"tile"`, and add a buffer `BIAS`.
# 2. The command needs two more words: the bias's address, and 1 or 0 for ReLU. All three kernels
#    receive the same words, so change each line that unpacks them.
# 3. The bias tensor is one tile high. Which of its pages belongs to the output tile in row `m` and
#    column `n`? The reader fetches that page once for each output tile, outside the loop over K.
# 4. In compute, after the acquire: wait for the bias tile, copy it into the register, and pop it.
#    The products are then added to it.
# 5. The copy and the products share the matrix unit. So each round needs `copy_init` before the
#    copy, and `matmul_init` after it.
# 6. ReLU goes after the loop over K and before the commit. Its init is needed only once.

# %% [markdown]
# Save the notebook when this passes: lesson 42 finds your layer in this file.

# %% [markdown]
# ## Common mistakes
#
# - **Copying the bias in after the product.** `copy_tile` replaces the register, and the product
#   is gone.
# - **The activation inside the K loop.** ReLU of a partial sum throws away negatives that a later
#   step would have needed.
# - **One init for two jobs on the same unit.** Set the unit up again at each change.
# - **Forgetting that a buffer of your own has rules too.** Wait before you use its tiles, and pop
#   them afterwards.
#
# ## On a real card
#
# The vector unit is called the SFPU. Its calls, and `copy_tile`, are Tenstorrent's, and have the
# same names in C++. The loop over `commands()` and the host's calls are Komorebi's. `send` and
# `layers` belong to this course. For an activation, we give the true function, rounded, and have
# compared it with NumPy only. A card may well differ in the last bits, so compare with a tolerance.
# Our times for exp, sigmoid and tanh come from others' published measurements, and the time for
# ReLU is an estimate. The packer has a ReLU setting of its own, which we do not emulate.

# %% [markdown] role="terms"
# ## New words
#
# - **layer**: one step of a neural network: a matmul, a row of biases added, and usually an activation.
# - **weights**: the matrix by which a layer multiplies its input. It is the same for every input.
# - **activation**: a function, such as ReLU, that is applied to each number of a layer's result.
# - **ReLU**: the activation max(x, 0).
# - **fusing**: doing several steps in one kernel, so that what passes between them stays in registers or L1.
# - **vector unit**: the part of a core that applies functions to tiles that are already in registers.
#
# Next, [lesson 40](40_rows_and_softmax.ipynb) teaches a step in which each number depends on its
# whole row.
