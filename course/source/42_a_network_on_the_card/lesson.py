# %% [markdown]
# # 42. A network on the card
#
# *Part 6. Practice · lesson 42 of 42 · relies on [lesson 32](32_fidelity_and_the_accumulator.ipynb) and [lesson 39](39_fusing.ipynb)*
#
# In the 1990s, thirteen people filled in forms with handwritten digits. Each digit was scanned and
# shrunk to 8 × 8 pixels. Today the card is going to read them, with a program that is all yours.
# **How fast can it read 960 digits, and still get them right?**
#
# You know all that you need. First you will run the network with your own matmul. Then you will
# write a faster program from an empty cell, and try for three medals. Allow about 45 minutes for
# the first, and an hour or more for the medals. There is a place to stop between the two.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine  # noqa: F401
from course.given import digits, network

LEFT, RIGHT, BIAS, SPARE, OUT = 0, 1, 2, 3, 16  # as in lesson 39
X, W = LEFT, RIGHT
Mt, Kt, Ht = 30, 2, 8  # 960 digits, 64 pixels and 256 hidden numbers, in tiles

# %%
seen, held_back = digits.load()
digits.gallery(seen.images, [str(label) for label in seen.labels[:24]], "Digits to learn from")

# %% [markdown]
# *The digits are from "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak,
# UCI Machine Learning Repository, under [CC BY 4.0](https://creativecommons.org/licenses/by/4.0/).*
#
# ## The network
#
# A digit is a row of 64 pixels, so many digits make a matrix. Two of lesson 39's layers turn each
# row into ten scores, one for each answer:
#
# ```python
# hidden = np.maximum(images @ w1 + b1, 0)  # 960 × 256
# scores = hidden @ w2 + b2  # 960 × 10
# ```
#
# The 256 numbers between the layers are called *hidden*, because nobody outside the network sees
# them. The highest score wins. [Softmax](40_rows_and_softmax.ipynb) would not change which that is,
# so we leave it out.
#
# The weights come from **training**: start with random ones, show the network some digits, and
# change every weight a little, in the direction that makes its answers less wrong. NumPy does a few
# hundred such steps in a moment; `digits.train??` shows the code. Using the finished weights is
# called **inference**, and that will be the card's job. We test on 960 digits that were held back
# from the training.

# %%
weights = digits.train(seen)
numpy_scores = digits.scores(weights, held_back.images)

digits.mistakes(numpy_scores, held_back)

# %% role="claims"
assert len(held_back.labels) == 32 * Mt and weights.w1.shape == (32 * Kt, 32 * Ht)
assert 95 < digits.accuracy(numpy_scores, held_back.labels) < 97.5

# %% [markdown]
# About 96 in 100, and some of the rest are hard for a person too. Your program must be as accurate.
#
# ## How much precision does it need?
#
# NumPy used float64, with 53 significant bits. Before you write a kernel, find out how few bits are
# enough. Here we round the images and all the weights to a format, and let NumPy do the rest. At
# which format do you expect the network to fail?

# %%
from komorebi_lite.numerics.formats import rounded


def in_format(format):
    coarse = digits.Weights(*(rounded(np.atleast_2d(array), format) for array in weights))
    return digits.scores(coarse, rounded(held_back.images, format))


for format in ("bfloat16", "bfp8_b", "bfp4_b", "bfp2_b"):
    made = in_format(format)
    error = np.linalg.norm(made - numpy_scores) / np.linalg.norm(numpy_scores)
    right = digits.accuracy(made, held_back.labels)
    print(f"{format:9} scores off by {error:5.1%}, digits right: {right:.1f}%")


# %% role="claims"
def right_in(format):
    return digits.accuracy(in_format(format), held_back.labels)


assert abs(right_in("bfp8_b") - digits.accuracy(numpy_scores, held_back.labels)) < 0.4
assert right_in("bfp4_b") > 92 and right_in("bfp2_b") < 85
assert np.linalg.norm(in_format("bfp4_b") - numpy_scores) > 0.1 * np.linalg.norm(numpy_scores)

# %% [markdown]
# The seven bits of `bfp8_b` do as well as 53. Even the three of `bfp4_b` get most digits right,
# though the scores are then more than a tenth off. The winning score is usually far ahead of the
# second, so small errors seldom change the answer. Narrow formats and LoFi exist for work like
# this.
#
# ## The first layer, as an experiment
#
# Before you design your program, study one of ours. It computes only the first layer. These are the
# network's matrices, with their sizes in tiles:
#
# | Tensor | Tiles | Holds |
# |---|---|---|
# | `images` | `Mt` × `Kt` | the digits |
# | `w1`, `b1` | `Kt` × `Ht`, 1 × `Ht` | the first layer; a bias is 32 equal rows, as in lesson 39 |
# | `w2`, `b2` | `Ht` × 1, 1 × 1 | the second layer, padded from 10 columns to 32 |
# | `hidden` | `Mt` × `Ht` | the first layer's result |
# | `scores` | `Mt` × 1 | the second layer's result |
#
# A *strip* is one row of tiles, so it holds 32 digits. No strip depends on another, and the cores
# divide the strips among them. Each core first fetches all of `w1` and `b1`, and keeps them in L1.
# Then it multiplies its strips, and writes them to `hidden`. Here it is on three cores.

# %%
half = network.run(network.first_layer(cores=3), weights, held_back.images)
finished_by_numpy = half.tensors["hidden"].read() @ weights.w2 + weights.b2
print(f"{digits.accuracy(finished_by_numpy, held_back.labels):.1f}% right,", half)

km.views.timeline(half.events)

# %% role="claims"
assert digits.accuracy(finished_by_numpy, held_back.labels) > 95
assert half.cycles > network.MEDALS["bronze"]

# %% [markdown]
# With NumPy doing the second layer, the digits come out right. On three cores, compute is busy most
# of the time, so more cores should help. Here are the first and last of 30, each with a single
# strip. Try the numbers in between, and then 60.


# %%
def on_cores(cores=30):
    result = network.run(network.first_layer(cores), weights, held_back.images)
    return km.views.timeline(result.events, cores=[0, cores - 1])


km.views.explore(on_cores, cores=[3, 6, 10, 15, 30, 60])

# %% role="claims"
on_30, on_60 = (network.run(network.first_layer(n), weights, held_back.images) for n in (30, 60))
assert 2.5 < half.cycles / on_30.cycles < 3.5 and on_30.cycles < on_60.cycles

# %% [markdown]
# Ten times the cores are only about three times as fast. Every core fetches its own copy of the
# weights, and compute waits until the last of them has arrived. At 60, half the cores have no
# digits, and only add to the queue at DRAM. Read your own timelines in this way: find the longest
# wait, and ask what it is for.
#
# ## A mistake on purpose
#
# Smaller tiles would shorten that wait. Let us ask for the weights in `bfp8_b`.

# %% raises="KernelFault" says="bfp8_b"
network.run(network.first_layer(3, {"w1": "bfp8_b"}), weights, held_back.images)

# %% [markdown]
# We changed the tensor and forgot its buffer. A format is named twice, in `session.tensor` and in
# `km.Buffer`, and the two must agree. The same is true of an output and the buffer that it is
# written from.
#
# The simplest choice is one format for every tensor and every buffer. That is enough for gold. You
# may mix formats, but the unpacker and the packer are set for one format at a time. Each change
# then needs a call such as `reconfig_data_format_srca(buffer)`, and the card's message will tell
# you which.
#
# ## Exercises
#
# ### Exercise 1 · Predict: the traffic of a design
#
# A design runs both layers on `cores` cores, at most 30, with every tensor in tiles of
# `tile_bytes`. Each core fetches all four tensors of weights and biases once, and each strip of
# digits goes to one core. If it is not `fused`, `hidden` is written to DRAM and read back once. How
# many bytes go to and from DRAM in all?


# %% answer="network-traffic"
def design_bytes(cores: int, tile_bytes: int, fused: bool) -> int:
    # BEGIN SOLUTION
    for_each_core = Kt * Ht + Ht + Ht + 1
    shared_out = Mt * Kt + Mt
    round_trip = 0 if fused else 2 * Mt * Ht
    return (cores * for_each_core + shared_out + round_trip) * tile_bytes
    # END SOLUTION


# %% points=1
check("network-traffic", design_bytes)

# %% [markdown] role="hints"
# 1. Go down the table of tensors. Which are moved once, which once for each core, and which twice?
# 2. The weights and biases come to 33 tiles. Do not forget that the scores are written.

# %% [markdown]
# ### Exercise 2 · Build: the network, with your matmul
#
# First make it right. Write `classify(images, w1, b1, w2, b2)`, which returns the scores: one row
# for each image, and ten columns. Use the fused matmul that you built in
# [lesson 39](39_fusing.ipynb). It must work for any number of images and of hidden numbers.
#
# The check trains a network of its own. This exercise and the next have the same rules:
#
# - Your scores differ from NumPy's by at most 10%, measured as above. On all 960 digits, your
#   accuracy is at most one point below NumPy's.
# - The card does all the arithmetic. The matrix unit makes the products, and the vector unit
#   applies ReLU. The host may only pad, repeat and cut arrays.
# - The kernels and the host are yours. Use none of the course's functions.
# - Tiles are moved and computed only during commands, and every buffer is left empty.
#
# Run the next cell once to fetch your matmul, and then fill in `classify`. The check shows you the
# digits that *your* program misread.


# %% answer="build-network"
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


def classify(images, w1, b1, w2, b2):
    hidden = matmul(images, w1, b1, True)
    return matmul(hidden, w2, b2, False)


# STARTER
# # Run this cell to fetch your matmul from lesson 39. Then fill in classify.
# matmul = mine.start_from("build-fused")
#
#
# def classify(images, w1, b1, w2, b2):
#     raise NotImplementedError
# END SOLUTION

# %% points=2
check("build-network", classify)

# %% [markdown] role="hints"
# 1. The network is two layers, and your matmul is one layer. What is the second layer's `a`?
# 2. Only the first layer has ReLU.

# %% [markdown]
# **This is a good place to stop.** The network is right, and only the medals remain. Save the
# notebook. When you return, run the cells above again.
#
# ### Exercise 3 · Build: three medals
#
# Now make it fast. A general matmul does not know that a second layer follows. A program that is
# written for this one network can use that. Write it in the empty cell below: three kernels, and
# the host `fast_classify(images, w1, b1, w2, b2)`. Give the kernels new names, so that `classify`
# keeps its own.
#
# **What it must do.** It gives the same result as `classify`, under the same rules. There are
# always 960 images and 256 hidden numbers, so you may use `Mt`, `Kt` and `Ht`. You choose the
# formats, the fidelity and the cores. The check adds up the cycles of all your commands.
#
# | Medal | Cycles |
# |---|--:|
# | bronze | 30,000 |
# | silver | 17,000 |
# | gold | 9,500 |
#
# **A plan.** Any correct design passes. This one can reach gold.
#
# 1. *The host* puts the five inputs and an output in DRAM. It makes a buffer for each of them, and
#    one more for a strip of hidden numbers. It sends one command to a group of cores.
# 2. *The reader* fetches the weights and biases once, and the strips of images that belong to its
#    core.
# 3. *Compute* makes a strip's hidden tiles, and packs them into its own buffer. From them it then
#    makes the strip's one tile of scores.
# 4. *The writer* stores each tile of scores.
#
# Much of that design's time is the wait for the weights. For gold, the writer can shorten it, by fetching at the same time
# as the reader ([lesson 32](32_fidelity_and_the_accumulator.ipynb)). Each buffer must be filled by
# only one of the two. Here the writer's reads are the slower ones, so give it the smaller part.
#
# Get the right scores first, with bfloat16 everywhere. Then change one thing at a time, and note the
# cycles for exercise 4. Each check shows your timeline, and a missed medal suggests a next step. For
# your own experiments, use `run = mine.measure(fast_classify, held_back.images, *weights)`, and look
# at `run.cycles` and `km.views.timeline(run.event)`. (With several commands, `run.cycles` also
# counts the waits for the host between them. The check does not.)

# %% role="claims"
assert network.MEDALS == {"bronze": 30_000, "silver": 17_000, "gold": 9_500}


# %% answer="build-fast-network"
# BEGIN SOLUTION
CORES, FORMAT, FIDELITY = 30, "bfp8_b", "LoFi"
PER_ROUND = 8
W1, B1, W2, B2, HIDDEN = 1, 2, 3, 4, 5
KEPT = {B1: Ht, W1: Kt * Ht, W2: Ht, B2: 1}


def fetch(core, buffer: int, address: int, first: int, count: int) -> None:
    core.cb_reserve_back(buffer, count)
    tensor, start = core.accessor(address), core.get_write_ptr(buffer)
    for n in range(count):
        core.noc_async_read_page(first + n, tensor, start + n * tensor.page_bytes)
    core.noc_async_read_barrier()
    core.cb_push_back(buffer, count)


def send(core: km.Compute, buffer: int, count: int) -> None:
    core.tile_regs_commit()
    core.cb_reserve_back(buffer, count)
    core.tile_regs_wait()
    for register in range(count):
        core.pack_tile(register, buffer)
    core.tile_regs_release()
    core.cb_push_back(buffer, count)


def network_reader(core: km.Reader) -> None:
    for command in core.commands():
        images, w1, b1, w2, b2, hidden, scores = command.args
        first, *rest = range(core.me(), Mt, command.count)
        # In the order of use, so that compute can start while the second layer is on its way.
        fetch(core, X, images, first * Kt, Kt)
        for buffer, address in {W1: w1, W2: w2}.items():
            fetch(core, buffer, address, 0, KEPT[buffer])
        for m in rest:
            fetch(core, X, images, m * Kt, Kt)


def hidden_strip(core: km.Compute, to: int) -> None:
    core.cb_wait_front(X, Kt)
    core.cb_wait_front(B1, Ht)
    for left in range(0, Ht, PER_ROUND):
        core.tile_regs_acquire()
        core.copy_init(B1)
        for r in range(PER_ROUND):
            core.copy_tile(B1, left + r, r)
        core.matmul_init(X, W1)
        core.cb_wait_front(W1, Kt * Ht)
        for r in range(PER_ROUND):
            for k in range(Kt):
                core.matmul_tiles(X, W1, k, k * Ht + left + r, r)
            core.relu_tile(r)
        send(core, to, PER_ROUND)
    core.cb_pop_front(X, Kt)


def score_strip(core: km.Compute) -> None:
    for buffer, pages in {HIDDEN: Ht, W2: Ht, B2: 1}.items():
        core.cb_wait_front(buffer, pages)
    core.tile_regs_acquire()
    core.copy_init(B2)
    core.copy_tile(B2, 0, 0)
    core.matmul_init(HIDDEN, W2)
    for k in range(Ht):
        core.matmul_tiles(HIDDEN, W2, k, k, 0)
    send(core, OUT, 1)
    core.cb_pop_front(HIDDEN, Ht)


def network_compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
    core.relu_tile_init()
    for command in core.commands():
        for _ in range(core.me(), Mt, command.count):
            hidden_strip(core, HIDDEN)
            score_strip(core)
        for buffer, pages in KEPT.items():
            core.cb_pop_front(buffer, pages)


def network_writer(core: km.Writer) -> None:
    for command in core.commands():
        images, w1, b1, w2, b2, hidden, scores = command.args
        for buffer, address in {B1: b1, B2: b2}.items():
            fetch(core, buffer, address, 0, KEPT[buffer])
        for m in range(core.me(), Mt, command.count):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(m, core.accessor(scores), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def fast_classify(images, w1, b1, w2, b2):
    sizes = {X: 2 * Kt, **KEPT, HIDDEN: Ht, OUT: Ht}
    program = km.Program(
        "network",
        kernels={"reader": network_reader, "compute": network_compute, "writer": network_writer},
        buffers=[km.Buffer(index, FORMAT, pages=pages) for index, pages in sizes.items()],
        compute={"math_fidelity": FIDELITY},
    )
    inputs = [images, w1, np.tile(b1, (32, 1)), w2, np.tile(b2, (32, 1))]
    # Only a design with a command for each layer would use the first of these.
    outputs = [np.zeros((32 * Mt, 32 * Ht)), np.zeros((32 * Mt, 10))]
    with km.Session() as session:
        tensors = [session.tensor(array, FORMAT, "tile") for array in inputs + outputs]
        run = session.load(program)
        words = [tensor.address for tensor in tensors]
        run.wait(run.submit(1, group=(0, CORES), args=words))
        run.stop()
        return tensors[-1].read()[:, :10]


# STARTER
# # Your three kernels go here, above the host.
#
#
# def fast_classify(images, w1, b1, w2, b2):
#     raise NotImplementedError
# END SOLUTION

# %% points=2
check("build-network-bronze", fast_classify)

# %% points=2
check("build-network-silver", fast_classify)

# %% points=3
check("build-network-gold", fast_classify)

# %% [markdown] role="hints"
# 1. Begin with the host. Store each bias as 32 equal rows, and send the tensors' addresses as the
#    command's words. `read()` gives 32 columns, and you return ten.
# 2. Size the buffers from the table of tensors. Each weight and bias stays whole in L1. The buffer
#    for the hidden numbers needs a whole strip: `Ht` pages.
# 3. All three kernels must agree on which strips are this core's. Work that out from `core.me()` and
#    `command.count` ([lesson 9](09_partitions.ipynb)).
# 4. Write two small functions of your own. One fetches several pages into a buffer, with one
#    barrier. The other ends a round: it packs registers into a buffer, and pushes them.
# 5. Compute is lesson 39's third exercise, with other sizes. The second layer has `Ht` K steps, and
#    step `k` uses tile `k` of both operands. Pop the weights once, at the end of the command.
# 6. Bronze needs many cores. Silver also needs the hidden numbers to stay in L1, and one command.
# 7. Gold takes several ideas together. First use a smaller format and a lower fidelity
#    ([lesson 32](32_fidelity_and_the_accumulator.ipynb)).
# 8. Let the writer fetch the two biases, while the reader fetches the images, `w1` and then `w2`.
#    Compute should wait for each only when it first needs it.
# 9. A round has eight registers, so one pair of inits can serve eight tiles
#    ([lesson 28](28_blocks_in_l1.ipynb)).

# %% [markdown]
# ### Exercise 4 · Explain: where the time goes
#
# Look at the timeline of your best design. In five to eight sentences, say what limits it now, and
# which change gained most and why, with your measurements. Then suppose that there were 96,000
# digits instead of 960. What would the bottleneck be, and what would you do differently?

# %% [markdown] written="network-explain" points=3
# My design takes about 8,300 cycles on 30 cores. Over 2,000 of them are the command's fixed cost,
# and compute spends much of the rest waiting for its tiles, because each core fetches 33 tiles
# to use on a single strip. Going from one core to 30 gained most, from over 100,000 cycles to about
# 12,000, since the strips are independent; bfp8_b came next, as it nearly halves the bytes of that
# fetch. With 96,000 digits I would use all 120 cores, and each would have 25 strips. The weights
# and the fixed cost would then be paid once for 25 times the work, and would hardly matter. Compute
# would be the bottleneck, and at LoFi ReLU on the vector unit takes longer than the products. So I
# would stop tuning the fetch of the weights, keep the images double-buffered, and cut inits and
# unpacking with `matmul_block`. I would check on the timeline that the reader now waits for
# compute.

# %% [markdown]
# ## Common mistakes
#
# - **Tuning before it is right.** Get the right scores first, and keep a copy of that program.
# - **ReLU on the scores.** The accuracy hardly moves, but the scores are wrong.
# - **A core with no strip** that pops weights for which it never waited.
# - **Trusting an idea without measuring it.** Multicast would save most of this traffic, but its
#   handshakes take time too, and these weights are small.
#
# ## On a real card
#
# In your program, the calls on buffers, the NoC, registers and tiles are Tenstorrent's.
# `commands()`, `me()` and the host's calls are Komorebi's. The cycles come from a model, fitted to
# others' published measurements; we have not run this network on a card. A real host would also
# have to send the images over. And by the published figures, waiting for one command would cost it
# far more than the command itself ([lesson 6](06_many_commands.ipynb)). So on a card you would
# probably fetch the weights once, and keep many large batches in flight. Real networks are far
# larger than our nineteen thousand weights. They repeat what you have just written: products of
# tiles, with a bias and an activation before the pack.

# %% role="claims"
assert round(sum(array.size for array in weights), -3) == 19_000

# %% [markdown] role="terms"
# ## New words
#
# - **training**: finding a network's weights, by many small changes that improve its answers on examples.
# - **inference**: running a trained network on new inputs.
#
# ## The real documents
#
# Tenstorrent's own documents continue from here.
#
# - [The Metalium guide](https://github.com/tenstorrent/tt-metal/blob/main/METALIUM_GUIDE.md): the
#   card and its kernels, in their words.
# - [tt-metal's calls](https://docs.tenstorrent.com/tt-metal/latest/tt-metalium/tt_metal/apis/index.html),
#   with those of the vector unit, reductions and broadcasts.
# - [An example for the vector unit](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/eltwise_sfpu/eltwise_sfpu.md),
#   in C++.
# - [FlashAttention](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/FlashAttention/FlashAttention.md):
#   matmuls and a softmax, fused.
# - [TT-NN](https://docs.tenstorrent.com/tt-metal/latest/ttnn/index.html): their library of finished
#   operations, from which whole networks are built.
#
# ## The end of the course
#
# In lesson 1 you ran a program that someone else had written, and looked at a timeline that you
# could not yet read. Now you have divided work among cores, chosen how its numbers are stored, kept
# a pipeline full, and had a card read handwriting.
#
# The calls will be different on the next machine that you meet. The questions will be the same.
# Where is the data? How often does it move? Who is waiting, and for what? How exact must the answer
# be?
#
# If you want more, gold is not the limit: three quarters of the card are still idle. Or add
# [lesson 40](40_rows_and_softmax.ipynb)'s softmax, and see whether the network is less sure of the
# digits that it misreads. Or take your kernels to C++ as in [lesson 41](41_kernels_in_cpp.ipynb),
# ready for the day when you have a card. Thank you for coming all this way.
