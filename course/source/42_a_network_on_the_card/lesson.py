# %% [markdown]
# # 42. A network on the card
#
# *Part 6. Practice · lesson 42 of 42 · relies on [lesson 32](32_fidelity_and_the_accumulator.ipynb) and [lesson 39](39_fusing.ipynb)*
#
# In the 1990s, thirteen people filled in forms with handwritten digits. Each digit was scanned and
# shrunk to 8 × 8 pixels. Today the card is going to read them, with a program that is all yours.
# **How fast can it read 960 digits, and still get them right?**
#
# You know all that you need, and there is no single right answer. There is a problem, a clock, and
# three medals.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check
from course.given import digits, grid, network
from course.given.layers import fetch, send, store
from course.given.network import Design, Job

X, W1, B1, W2, B2, HIDDEN, OUT = 0, 1, 2, 3, 4, 5, 16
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
# nudge every weight in the direction that would have made its answers less wrong. A few hundred
# nudges take NumPy a moment; `digits.train??` shows the code. Using the finished weights is called
# **inference**, and that will be the card's job. We test on 960 digits that were held back from the
# training.

# %%
weights = digits.train(seen)
numpy_scores = digits.scores(weights, held_back.images)

digits.mistakes(numpy_scores, held_back)

# %% role="claims"
assert len(held_back.labels) == 32 * Mt and weights.w1.shape == (32 * Kt, 32 * Ht)
assert 95 < digits.accuracy(numpy_scores, held_back.labels) < 97.5

# %% [markdown]
# About 96 in 100, and you might hesitate over some of the rest yourself. That is the mark to match.
#
# ## How much precision does it need?
#
# NumPy used float64, with 53 significant bits. Before you write a kernel, find out what you can
# throw away. Here we round the images and all the weights to a format, and let NumPy do the rest.
# At which format do you expect the network to fail?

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
# second, so small errors seldom change the answer. It is work like this that makes narrow formats
# and LoFi worth having.
#
# ## Half a network
#
# `network.run` is the host. It puts seven tensors in DRAM, in tiles, and gives every command their
# addresses as its words, which `Job` names.
#
# | Tensor | Tiles | Holds |
# |---|---|---|
# | `images` | `Mt` × `Kt` | the digits |
# | `w1`, `b1` | `Kt` × `Ht`, 1 × `Ht` | the first layer; a bias is 32 equal rows, as in lesson 39 |
# | `w2`, `b2` | `Ht` × 1, 1 × 1 | the second layer, padded from 10 columns to 32 |
# | `hidden` | `Mt` × `Ht` | zeros; use it or ignore it |
# | `scores` | `Mt` × 1 | zeros, for your result |
#
# You hand the host a `Design`: a program, a list of commands, and the format of any tensor that is
# not bfloat16. Each command is `(handler, cores)`: it goes to that many cores, from core 0 up, and
# finishes before the next begins. The handler is a number of your choosing, which the kernels find
# in `command.handler`. Here is a design for the first layer alone. Its cores share out the strips
# of 32 digits.
#
# It uses four helpers.
#
# | Helper | What it does |
# |---|---|
# | `grid.part(items, rank, count)` | gives one core's share, as a `range` |
# | `fetch(core, buffer, address, first, count)` | reads `count` pages from page `first` on, and pushes them |
# | `store(core, buffer, address, first, count)` | waits for `count` pages, writes them from page `first` on, and pops them |
# | `send(core, buffer, count=1)` | ends a round: packs the first `count` registers, and pushes them |


# %%
def first_layer(cores: int, formats: dict[str, str]) -> Design:
    def reader(core: km.Reader) -> None:
        for command in core.commands():
            job = Job(*command.args)
            fetch(core, W1, job.w1, 0, Kt * Ht)
            fetch(core, B1, job.b1, 0, Ht)
            for m in grid.part(Mt, core.me(), command.count):
                fetch(core, X, job.images, m * Kt, Kt)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
        core.relu_tile_init()
        for command in core.commands():
            core.cb_wait_front(W1, Kt * Ht)
            core.cb_wait_front(B1, Ht)
            for _ in grid.part(Mt, core.me(), command.count):
                core.cb_wait_front(X, Kt)
                for n in range(Ht):
                    core.tile_regs_acquire()
                    core.copy_init(B1)
                    core.copy_tile(B1, n, 0)
                    core.matmul_init(X, W1)
                    for k in range(Kt):
                        core.matmul_tiles(X, W1, k, k * Ht + n, 0)
                    core.relu_tile(0)
                    send(core, OUT)
                core.cb_pop_front(X, Kt)
            core.cb_pop_front(W1, Kt * Ht)
            core.cb_pop_front(B1, Ht)

    def writer(core: km.Writer) -> None:
        for command in core.commands():
            for m in grid.part(Mt, core.me(), command.count):
                store(core, OUT, Job(*command.args).hidden, m * Ht, Ht)

    program = km.Program(
        "first layer",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(X, "bfloat16", pages=2 * Kt, name="images"),
            km.Buffer(W1, "bfloat16", pages=Kt * Ht, name="w1"),
            km.Buffer(B1, "bfloat16", pages=Ht, name="b1"),
            km.Buffer(OUT, "bfloat16", pages=2 * Ht, name="out"),
        ],
        compute={"math_fidelity": "HiFi4"},
    )
    return Design(program, commands=[(1, cores)], formats=formats)


half = network.run(first_layer(3, {}), weights, held_back.images)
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
    result = network.run(first_layer(cores, {}), weights, held_back.images)
    return km.views.timeline(result.events, cores=[0, cores - 1])


km.views.explore(on_cores, cores=[3, 6, 10, 15, 30, 60])

# %% role="claims"
on_30, on_60 = (network.run(first_layer(n, {}), weights, held_back.images) for n in (30, 60))
assert 2.5 < half.cycles / on_30.cycles < 3.5 and on_30.cycles < on_60.cycles

# %% [markdown]
# Ten times the cores are only about three times as fast. Every core fetches its own copy of the
# weights, and compute stands idle until the last of them is in. At 60, half the cores have no
# digits, and only add to the queue at DRAM. Read your own timelines in this way: find the longest
# wait, and ask what it is for.
#
# ## A mistake on purpose
#
# Smaller tiles would shorten that wait. Let us ask for the weights in `bfp8_b`.

# %% raises="KernelFault" says="bfp8_b"
network.run(first_layer(3, {"w1": "bfp8_b"}), weights, held_back.images)

# %% [markdown]
# We changed the tensor and forgot its buffer. A format is named twice, in the design's `formats`
# and in `km.Buffer`, and the two must agree. That goes for `scores` and the buffer that it is
# written from, too.
#
# The easy road is one format for every tensor and every buffer, and it leads all the way to gold.
# You may mix them, but the unpacker and the packer are set for one format at a time. Each change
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
# ### Exercise 2 · Write: the whole network
#
# Make `my_design()` return a design that fills `scores`. Copy what you like from `first_layer`, but
# do not call it: grading runs only the setup cell and your answers. Any speed will do for now. The
# check trains a network of its own, of the same shape, and shuffles the held-back digits. It asks
# that:
#
# - your accuracy is within one point of NumPy's, and your scores are off by at most 10%, measured
#   as above;
# - the matrix unit makes all the products, the vector unit does ReLU, and no score is stored
#   through `core.l1`;
# - tiles are moved and computed only during commands, and every buffer is left empty.
#
# It then shows you the digits that *your* program misread. To experiment, add a cell with
# `mine = network.run(my_design(), weights, held_back.images)`, and look at `mine.scores`,
# `mine.cycles` and `km.views.timeline(mine.events)`.


# %% answer="network-design"
# BEGIN SOLUTION
CORES, FORMAT, FIDELITY = 30, "bfp8_b", "LoFi"
PER_ROUND = 8
KEPT = {B1: Ht, W1: Kt * Ht, W2: Ht, B2: 1}


def my_reader(core: km.Reader) -> None:
    for command in core.commands():
        job = Job(*command.args)
        first, *rest = grid.part(Mt, core.me(), command.count)
        # In the order of use, so that compute can start while the second layer is on its way.
        fetch(core, X, job.images, first * Kt, Kt)
        for buffer, address in {B1: job.b1, W1: job.w1, W2: job.w2, B2: job.b2}.items():
            fetch(core, buffer, address, 0, KEPT[buffer])
        for m in rest:
            fetch(core, X, job.images, m * Kt, Kt)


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
    send(core, OUT)
    core.cb_pop_front(HIDDEN, Ht)


def my_compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(X, W1, OUT, order=km.SrcOrder.Reverse)
    core.relu_tile_init()
    for command in core.commands():
        for _ in grid.part(Mt, core.me(), command.count):
            hidden_strip(core, HIDDEN)
            score_strip(core)
        for buffer, pages in KEPT.items():
            core.cb_pop_front(buffer, pages)


def my_writer(core: km.Writer) -> None:
    for command in core.commands():
        for m in grid.part(Mt, core.me(), command.count):
            store(core, OUT, Job(*command.args).scores, m, 1)


# STARTER
# def my_reader(core: km.Reader) -> None:
#     raise NotImplementedError
#
#
# def my_compute(core: km.Compute) -> None:
#     raise NotImplementedError
#
#
# def my_writer(core: km.Writer) -> None:
#     raise NotImplementedError
# END SOLUTION


def my_design() -> Design:
    # BEGIN SOLUTION
    sizes = {X: 2 * Kt, **KEPT, HIDDEN: Ht, OUT: Ht}
    names = {X: "images", W1: "w1", B1: "b1", W2: "w2", B2: "b2", HIDDEN: "hidden", OUT: "out"}
    program = km.Program(
        "network",
        kernels={"reader": my_reader, "compute": my_compute, "writer": my_writer},
        buffers=[km.Buffer(n, FORMAT, pages=sizes[n], name=names[n]) for n in sizes],
        compute={"math_fidelity": FIDELITY},
    )
    return Design(program, [(1, CORES)], dict.fromkeys(Job._fields, FORMAT))
    # END SOLUTION


# %% points=3
check("network-accuracy", my_design)

# %% [markdown] role="hints"
# 1. The second layer is the first with other sizes: `Ht` K steps, one tile out for each strip, and
#    no ReLU. Where will its left tiles come from?
# 2. One way is a second command, with another handler, that reads `hidden` back from DRAM. The
#    other is lesson 39's third exercise: send the strip to a buffer `HIDDEN` of `Ht` pages.
# 3. Add buffers for `W2`, `B2` and `HIDDEN`. Fetch the first two once, and pop them at the end of
#    the command. The writer stores one tile for strip `m`, at page `m` of `scores`.

# %% [markdown]
# ### Exercise 3 · Tune: three medals
#
# Now make it fast. Go on editing the cell above, and run these three checks. Each has exercise 2's
# conditions, and a limit on the card time of all your commands together. They show the timeline of
# your first and last cores. Change one thing at a time, and let the timeline choose the next. Note
# the cycles after each change, for exercise 4. No one change will win gold.
#
# | Medal | Cycles |
# |---|--:|
# | bronze | 30,000 |
# | silver | 17,000 |
# | gold | 9,500 |

# %% role="claims"
assert network.MEDALS == {"bronze": 30_000, "silver": 17_000, "gold": 9_500}

# %% points=1
check("network-bronze", my_design)

# %% points=2
check("network-silver", my_design)

# %% points=3
check("network-gold", my_design)

# %% [markdown] role="hints"
# 1. Bronze: no strip of digits depends on another ([lesson 29](29_matmul_on_the_grid.ipynb)).
#    Silver: nobody asked to see `hidden` ([lesson 39](39_fusing.ipynb)), and each command has a
#    fixed cost.
# 2. Gold takes several ideas together. Shrink the tiles and the passes
#    ([lesson 32](32_fidelity_and_the_accumulator.ipynb)). Fetch things in the order of their use,
#    and wait for each only when it is needed ([lesson 23](23_keeping_the_pipeline_full.ipynb)).
# 3. A round has eight registers, so one pair of inits can serve eight tiles
#    ([lesson 28](28_blocks_in_l1.ipynb)). And the writer, idle until the end, can `fetch` too,
#    into buffers that the reader leaves alone.

# %% [markdown]
# ### Exercise 4 · Explain: where the time goes
#
# Look at the timeline of your best design. In five to eight sentences, say what limits it now, and
# which change gained most and why, with your measurements. Then suppose that there were 96,000
# digits instead of 960. What would the bottleneck be, and what would you do differently?

# %% [markdown] written="network-explain" points=3
# My design takes about 9,100 cycles on 30 cores. Over 2,000 of them are the command's fixed cost,
# and compute waits for its tiles longer than it works on them, because each core fetches 33 tiles
# to use on a single strip. Going from one core to 30 gained most, from over 100,000 cycles to about
# 13,000, since the strips are independent; bfp8_b came next, as it nearly halves the bytes of that
# fetch. With 96,000 digits I would use all 120 cores, and each would have 25 strips. The weights
# and the fixed cost would then be paid once for 25 times the work, and would hardly matter. Compute
# would be the bottleneck, and at LoFi ReLU on the vector unit takes longer than the products. So I
# would stop tuning the fetch of the weights, keep the images double-buffered, and cut inits and
# unpacking with `matmul_block`. I would check on the timeline that the reader now waits for
# compute.

# %% [markdown]
# ## Common mistakes
#
# - **Tuning before it is right.** Pass exercise 2 first, and keep a copy of that design.
# - **ReLU on the scores.** The accuracy hardly moves, but the scores are wrong.
# - **A core with no strip** that pops weights for which it never waited.
# - **Trusting an idea without measuring it.** Multicast would save most of this traffic, but its
#   handshakes take time too, and these weights are small.
#
# ## On a real card
#
# These cycles come from a model, fitted to others' published measurements; we have not run this
# network on a card. A real host would also have to send the images over. And by the published
# figures, waiting for one command would cost it far more than the command itself
# ([lesson 6](06_many_commands.ipynb)). So on a card you would probably fetch the weights once, and
# keep many large batches in flight. Expect a network far larger than our nineteen thousand weights
# to need what you have just written, many times over: tiles, products, and a bend before the pack.

# %% role="claims"
assert round(sum(array.size for array in weights), -3) == 19_000

# %% [markdown] role="terms"
# ## New words
#
# - **training**: finding a network's weights, by nudging them again and again towards right answers on examples.
# - **inference**: running a trained network on new inputs.
#
# ## The end of the course
#
# In lesson 1 you ran a program that someone else had written, and looked at a timeline that you
# could not yet read. Now you have divided work among cores, chosen how its numbers are stored, kept
# a pipeline fed, and had a card read handwriting.
#
# The calls will be different on the next machine that you meet. The questions will be the same.
# Where is the data? How often does it move? Who is waiting, and for what? How exact must the answer
# be?
#
# If you want more, gold is not the limit: three quarters of the card are still idle. Or add
# [lesson 40](40_rows_and_softmax.ipynb)'s softmax, and see whether the network is less sure of the
# digits that it misreads. Or take your kernels to C++ as in [lesson 41](41_kernels_in_cpp.ipynb),
# ready for the day when you have a card. Thank you for coming all this way.
