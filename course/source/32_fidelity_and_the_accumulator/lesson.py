# %% [markdown]
# # 32. Fidelity and the accumulator
#
# *Part 4. Tiling · lesson 32 of 42 · relies on [lesson 13](13_rounding_and_tolerances.ipynb), [lesson 21](21_the_matrix_unit.ipynb) and [lesson 31](31_sharing_operands.ipynb)*
#
# The speed-ups so far moved the data in better ways. The ones that remain make the arithmetic faster
# and less accurate. **How much accuracy does each one cost, and is the slowest setting really the
# most accurate?**
#
# This lesson has two halves of about an hour each, with a place to stop between them. The first is
# about accuracy. The second is your matmul's last step, up to its bronze medal. Silver and gold may
# take another hour.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import blocked, ladder, multicast, sliced
from course.given.matmul import Precision

LEFT, RIGHT, OUT = 0, 1, 16

# %% [markdown]
# ## Three settings
#
# The host has three choices. For our experiments, the course's `Precision` holds them. In your own
# host, two of them go in the program, as in
# `km.Program(..., compute={"math_fidelity": "LoFi", "fp32_dest_acc_en": False})`.
#
# | Setting | In the program | What it changes |
# |---|---|---|
# | `fidelity` | `math_fidelity` | one to four passes over the bits, at 16 cycles each |
# | `inputs` | the formats of A, B and their buffers | bytes in a tile: 2,048 for bfloat16, 1,088 for `"bfp8_b"`, 576 for `"bfp4_b"` |
# | `wide` | `fp32_dest_acc_en` | whether the accumulator holds bfloat16 or float32 |
#
# The two `bfp` formats are the block floats of [lesson 12](12_number_formats.ipynb). A tensor and its
# buffer must have the same format, but the output's may differ from the inputs'. A tile's size depends
# on its format, so **never write 2,048 in a kernel**. Use `core.get_tile_size(buffer)` wherever you
# step through a buffer or give a size in bytes.
#
# LoFi makes the matrix unit four times as fast as HiFi4. What will it do for the running problem?

# %%
runs = {
    "HiFi4, bfloat16": ladder.result(31),
    "LoFi, bfloat16": multicast.run_strips(ladder.A, ladder.B, precision=Precision("LoFi")),
    "HiFi4, bfp8_b": multicast.run_strips(ladder.A, ladder.B, precision=Precision(inputs="bfp8_b")),
    "LoFi, bfp8_b": ladder.result(32),
}
km.views.bars({name: run.cycles for name, run in runs.items()})

# %% role="claims"
usual, lofi, small, both = (run.cycles for run in runs.values())
assert 0.8 < lofi / usual < 0.95 and both < small < lofi
assert all(np.array_equal(run.values, ladder.A @ ladder.B) for run in runs.values())

# %% [markdown]
# LoFi saves only about a tenth, because multiplying is only one of this run's four phases. Smaller
# tiles do more: they shorten the fetch *and* the multicast.
#
# ## Measuring the error
#
# Those four results are exact, because our matrices hold only -1, 0 and 1. To see errors we take
# *bell-curve numbers*, from `rng.normal`, and compare with NumPy's float64. Some results are near
# zero, so we divide the typical error by the typical result. (`np.linalg.norm` is the square root of
# the sum of the squares.)


# %%
def card_and_exact(K, precision):
    rng = np.random.default_rng(32)
    a, b = rng.normal(size=(32, K)), rng.normal(size=(K, 64))
    return blocked.run(a, b, block=(1, 2), copies=1, precision=precision).values, a @ b


def error(K, precision):
    card, exact = card_and_exact(K, precision)
    return np.linalg.norm(card - exact) / np.linalg.norm(exact)


FIDELITIES = ["LoFi", "HiFi2", "HiFi3", "HiFi4"]
short = {fidelity: 100 * error(64, Precision(fidelity)) for fidelity in FIDELITIES}
km.views.bars(short, unit="error, %", title="K = 64")

# %% [markdown]
# The unit cuts each number's significant bits into a high part and a low part. The left number has 7
# high bits and 4 low ones, and the right number has 5 and 5. Each pass multiplies one pair of parts.
#
# | Fidelity | Passes | Its last pass multiplies |
# |---|---|---|
# | LoFi | 1 | left high × right high |
# | HiFi2 | 1 and 2 | left high × right low |
# | HiFi3 | 1 to 3 | left low × right high |
# | HiFi4 | 1 to 4 | left low × right low |
#
# A bfloat16 has only 8 bits, so after two passes just one bit of the left number is missing.
#
# Now let the sums get longer.

# %%
Ks = [64, 256, 1024, 4096]
settings = {
    "LoFi": Precision("LoFi"),
    "HiFi4": Precision("HiFi4"),
    "HiFi4, wide": Precision("HiFi4", wide=True),
}
curves = {name: (Ks, [100 * error(K, each) for K in Ks]) for name, each in settings.items()}
km.views.lines(curves, x="K", y="error, %", log="xy", title="The error as the sums get longer")

# %% role="claims"
assert short["HiFi2"] < short["LoFi"] / 3 and short["HiFi4"] > short["HiFi2"] / 2
rough, fine, wide = (errors for _, errors in curves.values())
assert fine[0] < rough[0] and fine[-1] > rough[-1] and max(wide) < 1.2 * min(wide) < 0.5


def size_of_results(precision):
    card, exact = card_and_exact(4096, precision)
    return np.abs(card).mean() / np.abs(exact).mean()


assert size_of_results(Precision("LoFi", wide=True)) < 0.99 < 1 < size_of_results(Precision())

# %% [markdown]
# At K = 4,096, HiFi4 is *worse* than LoFi. The accumulator is a bfloat16, with 8 significant bits, and
# every pass of every K step rounds it again. Over a long sum this makes the results too large. LoFi
# drops bits, which makes them too small, so its two errors partly cancel. Do not rely on that.
#
# A **wide accumulator** keeps the total in float32, and rounds it once, when it is packed. Its error
# does not grow with K: it is the flat line in the chart.
#
# With slices of K, **the partial sums in L1 are rounded too**: once for each slice, to the format of
# their buffer. A wide accumulator does not help there. Longer slices mean fewer roundings. At
# K = 8,192, with a wide accumulator and a bfloat16 buffer, slices of 4 tiles give an error of about
# 1%, and slices of 16 tiles about 0.5%. A `"float32"` output buffer and tensor remove this error, but
# double the bytes that are written. Its tiles take 4,096 bytes, and the kernels' calls stay the same.

# %% role="claims"
from course.given import naive


def error_in_slices(length, Kt=256):
    def compute(core):
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
        core.matmul_init(LEFT, RIGHT)
        for _command in core.commands():
            core.cb_reserve_back(OUT, 1)
            for k in range(0, Kt, length):
                core.tile_regs_acquire()
                for _ in range(length):
                    core.cb_wait_front(LEFT, 1)
                    core.cb_wait_front(RIGHT, 1)
                    core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
                    core.cb_pop_front(LEFT, 1)
                    core.cb_pop_front(RIGHT, 1)
                core.tile_regs_commit()
                core.tile_regs_wait()
                core.pack_reconfig_l1_acc(k > 0)
                core.pack_tile(0, OUT, 0, out_of_order_output=True)
                core.tile_regs_release()
            core.cb_push_back(OUT, 1)

    a, b = np.random.default_rng(32).normal(size=(2, 32, 32 * Kt))
    card = naive.run(a, b.T, compute=compute, precision=Precision(wide=True)).values
    return 100 * np.linalg.norm(card - a @ b.T) / np.linalg.norm(a @ b.T)


assert 0.9 < error_in_slices(4) < 1.1 and 0.45 < error_in_slices(16) < 0.55

# %% [markdown]
# The largest source of error decides the result, so improve that one first. Explore the settings
# here. You will need this control for exercise 2.


# %%
def compare(K=512, inputs="bfloat16", wide=False):
    errors = {name: 100 * error(K, Precision(name, wide, inputs)) for name in FIDELITIES}
    return km.views.bars(errors, unit="error, %", title=f"K = {K}, {inputs}, wide={wide}")


km.views.explore(
    compare, K=[64, 512, 2048], inputs=["bfloat16", "bfp8_b", "bfp4_b"], wide=[False, True]
)

# %% [markdown]
# ## A mistake on purpose
#
# Why is the wide accumulator not always on? Let us use it with sub-blocks of 2 × 4, which fill the
# eight registers. (`blocked.multiply_sub_block` is lesson 28's loop over K.)


# %% raises="KernelFault" says="register 4 does not exist"
def eight_at_once(core, job, rows, columns):
    core.cb_wait_front(LEFT, 2 * job.Kt)
    core.cb_wait_front(RIGHT, job.Kt * 4)
    core.tile_regs_acquire()
    blocked.multiply_sub_block(core, job.Kt, 4, range(2), range(4))


kernels = blocked.kernels(multiply=eight_at_once)
blocked.run(
    np.ones((64, 96)), np.ones((96, 128)), (2, 4), using=kernels, precision=Precision(wide=True)
)

# %% [markdown]
# The registers are a fixed amount of memory. **With a wide accumulator, a round has only four.**
# Sub-blocks of 2 × 2 work with either setting.
#
# ## Exercises on accuracy
#
# ### Exercise 1 · Predict: enough passes
#
# Every left number has at most `left_bits` significant bits, from 1 to 11, and every right number
# at most `right_bits`, from 1 to 10. The format and the accumulator are wide enough to lose
# nothing. Return the name of the cheapest fidelity whose products are exact. The check finds out on
# the card.


# %% answer="precision-passes"
def enough(left_bits: int, right_bits: int) -> str:
    # BEGIN SOLUTION
    if left_bits <= 7:
        return "LoFi" if right_bits <= 5 else "HiFi2"
    return "HiFi3" if right_bits <= 5 else "HiFi4"
    # END SOLUTION


# %% points=1
check("precision-passes", enough)

# %% [markdown] role="hints"
# 1. Each number has a high part and perhaps a low part. Which pair of parts does each pass
#    multiply?
# 2. A pass whose part is missing adds nothing, but the passes always come in order. You cannot have
#    the third without the second.

# %% [markdown]
# ### Exercise 2 · Tune: as cheap as is allowed
#
# Three jobs multiply bell-curve numbers on one core, where fidelity does show in the time. Each has
# a limit on its error, measured as above. Choose the settings that stay within it at the least
# cost: there are budgets for both cycles and traffic.
#
# | Job | K | Error at most |
# |---|---|---|
# | `preview` | 500 | 4% |
# | `layer` | 500 | 0.7% |
# | `long` | 2,000 | 1.5% |

# %% answer="precision-tune"
# BEGIN SOLUTION
CHOICES = {
    "preview": Precision("LoFi", wide=False, inputs="bfp8_b"),
    "layer": Precision("HiFi2", wide=True, inputs="bfloat16"),
    "long": Precision("HiFi2", wide=True, inputs="bfp8_b"),
}
# STARTER
# CHOICES = {
#     "preview": Precision("HiFi4", wide=False, inputs="bfloat16"),
#     "layer": Precision("HiFi4", wide=False, inputs="bfloat16"),
#     "long": Precision("HiFi4", wide=False, inputs="bfloat16"),
# }
# END SOLUTION

# %% points=3
check("precision-tune", CHOICES)

# %% [markdown] role="hints"
# 1. Use the control above, at the nearest K. Which setting lowers the error without costing cycles
#    or bytes here?
# 2. For each job, take the smallest format that can meet the limit at all. Then take the fewest
#    passes.

# %% [markdown]
# ### Exercise 3 · Explain: a colleague's idea
#
# A colleague's matmul is lesson 29's, on 60 cores, with K = 4,096 and the default settings. It is
# too slow, and its error is too large. They want to move to all 120 cores for speed, and say that
# nothing can be done about the error, "since we are on HiFi4 already". In four to six sentences,
# say what you expect from more cores, what you would do about each problem, and what you would
# measure to be sure. An instructor marks this one.

# %% [markdown] written="precision-explain" points=3
# Without multicast each row and column of cores fetches its own copy of the strips, so the run is
# probably limited by DRAM, and more cores would add traffic and gain little or nothing. I would
# count the bytes and place the run on the roofline to confirm that. Then I would multicast the
# strips so that each tile is read once, and consider bfp8_b inputs if the error allows. At this K
# the error comes mostly from rounding the bfloat16 accumulator at every K step, which no fidelity
# can cure, so I would turn on the wide accumulator and keep sub-blocks to four tiles. HiFi2 is then
# likely to be enough. I would check the error against a float64 product of realistic data, and
# compare the cycles with the floor.

# %% [markdown]
# **This is a good place to stop.** The second half returns to your own matmul. Save the
# notebook. When you return, run the cells above again.
#
# ## A plan for each shape
#
# No single choice of cores, blocks and slices suits every product. So a library starts with a
# **plan**: a small function that chooses them from the shape. Here is the course's `sliced.run` on
# two shapes, with one fixed plan and with a plan made for each.

# %%
fixed = sliced.Plan(height=4, width=4, length=2, down=4, across=4)
times = {}
for name, (M, K, N) in {"large N": (128, 192, 2304), "large K": (192, 1536, 192)}.items():
    a, b = np.ones((M, K)), np.ones((K, N))
    times[f"{name}, fixed plan"] = sliced.run(a, b, fixed).cycles
    times[f"{name}, own plan"] = sliced.run(a, b).cycles
km.views.bars(times)

# %% role="claims"
assert all(times[f"large {it}, fixed plan"] > 1.5 * times[f"large {it}, own plan"] for it in "NK")

# %% [markdown]
# A plan answers three questions.
#
# 1. **How many cores?** Find the smallest share that the card allows. Then use the fewest cores that
#    give that share: 18 rows on 9 rows of cores take no longer than on 10.
# 2. **How large a block?** The whole share, if it fits in L1. Then no input is fetched again.
# 3. **How long a slice?** A handshake takes the same time for two tiles as for twenty. So small
#    blocks need long slices. But keep several slices, so that fetching and multiplying overlap.
#
# If a share does not fit, each core makes several blocks. **All the cores of a team must make the
# same number of blocks**, or one waits for a handshake that never comes. So choose that number first,
# and the sizes after it. Take 45 rows of tiles, 10 cores down, and blocks of up to 4 rows.
#
# - One block for each core covers 40 rows. 45 / 40, rounded *up*, is 2, so each core has 2 *turns*.
# - `km.partition` cuts the 45 rows into 10 × 2 parts, which have 3 or 2 rows.
# - A core in row `y` takes parts `y` and `y + 10`. The columns are cut in the same way.
# - It makes one block for each pair of a row part and a column part: two loops, one inside the other.
#
# Make each buffer large enough for the largest part. No part may be empty, so a small product must
# use fewer cores.
#
# **The writer can fetch too.** It has all the reader's calls and a NoC of its own, and it does nothing
# until a block is finished. So it can bring one input while the reader brings the other. Its NoC runs
# the other way, so make the team's *last* core the sender, and give the rectangle's corners in the
# opposite order. Only gold needs this.
#
# ### Exercise 4 · Build: a plan for any shape
#
# This is the last step of your matmul in Part 4.
#
# **What it must do.**
#
# - It is right for any shape, from one number to an output too large for one block on each core.
# - An output of 20 × 24 tiles or more uses cores in both panels. A tile may now leave DRAM more
#   than once.
# - On bell-curve numbers its error, measured as above, is at most 1.5%, for a K of up to 8,192. The
#   formats, the fidelity and the accumulator are your choice.
#
# This check has no budget of cycles. The medals below do.
#
# **The steps.** Any correct design passes.
#
# 1. Let the rectangle be up to 12 across. Give each panel its own team for A, as in lesson 31's last
#    exercise. (This is Komorebi's rule. A card can multicast across the gap, so the check allows
#    that too.) The first core of each team fetches.
# 2. Give every core the same number of blocks, whatever the shape.
# 3. Run the check, and read the error for the long K. Change the settings until it is small enough.
# 4. Move your choices of cores, block and slice into one function of `Mt`, `Kt` and `Nt`. The host
#    and the kernels can all call it, so its results need no words of the command.


# %% answer="build-planned"
# BEGIN SOLUTION
INPUTS = "bfp8_b"
SETTINGS = {"math_fidelity": "HiFi2", "fp32_dest_acc_en": True}


def plan(Mt: int, Kt: int, Nt: int) -> tuple[int, int, int, int, int]:
    """The rectangle of cores, the largest block, and the length of a slice."""
    height, width = min(8, -(-Mt // 10)), min(8, -(-Nt // 12))
    down, across = min(10, -(-Mt // height)), min(12, -(-Nt // width))
    # Small blocks need long slices, to put enough tiles behind each handshake.
    length = max(2, min(Kt // 4, 32 // (height + width)))
    return down, across, height, width, length


def cut(tiles: range, size: int) -> list[range]:
    """Pieces of `size` tiles. The last may be shorter."""
    return [tiles[start : start + size] for start in range(0, len(tiles), size)]


def turns(tiles: int, size: int, rank: int, count: int) -> list[range]:
    """A rank's pieces, of at most `size` tiles. Every rank gets the same number of them."""
    pieces = count * -(-tiles // (size * count))
    parts = [km.partition(tiles, piece, pieces) for piece in range(rank, pieces, count)]
    return [range(start, start + taken) for start, taken in parts]


def blocks(me: int, Mt: int, Kt: int, Nt: int) -> list[tuple[range, range]]:
    """The rows and columns of each of a core's blocks. A core beside the rectangle has none."""
    down, across, height, width, length = plan(Mt, Kt, Nt)
    y, x = divmod(me, 12)
    if x >= across:
        return []
    tall, wide = turns(Mt, height, y, down), turns(Nt, width, x, across)
    return [(rows, columns) for rows in tall for columns in wide]


def fetch(core, buffer: int, address: int, stride: int, rows: range, columns: range) -> None:
    """Start reading a rectangle of tiles, row by row, into pages that are reserved."""
    tensor, slot = core.accessor(address), core.get_write_ptr(buffer)
    for row in rows:
        for column in columns:
            core.noc_async_read_page(row * stride + column, tensor, slot)
            slot += tensor.page_bytes


def share(core, team: range, buffer: int, tiles: int, semaphores: tuple[int, int]) -> None:
    """Copy the tiles at the back of a buffer from the first core of a team to the others."""
    ready, arrived = (core.get_semaphore(number) for number in semaphores)
    sender, others = team[0], len(team) - 1
    if core.me() != sender:
        core.noc_semaphore_inc(core.core_noc(sender, ready), 1)
        core.noc_semaphore_wait(arrived, 1)
        core.noc_semaphore_set(arrived, 0)
    elif others:
        corners = (*km.noc_xy(team[1]), *km.noc_xy(team[-1]))
        slot, size = core.get_write_ptr(buffer), tiles * core.get_tile_size(buffer)
        slots = core.get_noc_multicast_addr(*corners, slot)
        flags = core.get_noc_multicast_addr(*corners, arrived)
        core.noc_semaphore_wait(ready, others)
        core.noc_semaphore_set(ready, 0)
        core.noc_async_write_multicast(slot, slots, size, others)
        core.noc_semaphore_set(arrived, 1)
        core.noc_semaphore_set_multicast(arrived, flags, others)
        core.noc_async_write_barrier()


def bring(core, team: range, buffer: int, pages: int, address: int, stride: int, rows, columns):
    """One slice of one input, for a whole team."""
    core.cb_reserve_back(buffer, pages)
    if core.me() == team[0]:
        fetch(core, buffer, address, stride, rows, columns)
        core.noc_async_read_barrier()
    share(core, team, buffer, len(rows) * len(columns), (0, 1) if buffer == LEFT else (2, 3))
    core.cb_push_back(buffer, pages)


def reader(core: km.Reader) -> None:
    """Brings B. The writer brings A, at the same time, on the other NoC."""
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        down, across, height, width, length = plan(Mt, Kt, Nt)
        my_column = range(core.me() % 12, 12 * down, 12)
        for _rows, columns in blocks(core.me(), Mt, Kt, Nt):
            for ks in cut(range(Kt), length):
                bring(core, my_column, RIGHT, length * width, b, Nt, ks, columns)


def multiply(core: km.Compute, height: int, length: int, width: int) -> None:
    """`height` x `length` tiles of LEFT times `length` x `width` of RIGHT, packed into OUT."""
    for ys in cut(range(height), 2):
        for xs in cut(range(width), 2):
            shape = {"transpose": 0, "ct": len(xs), "rt": len(ys), "kt": length}
            core.matmul_block_init(LEFT, RIGHT, **shape)
            core.tile_regs_acquire()
            for k in range(length):
                core.matmul_block(LEFT, RIGHT, ys[0] * length + k, k * width + xs[0], 0, **shape)
            core.tile_regs_commit()
            core.tile_regs_wait()
            for register, place in enumerate(y * width + x for y in ys for x in xs):
                core.pack_tile(register, OUT, place, out_of_order_output=True)
            core.tile_regs_release()


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        down, across, height, width, length = plan(Mt, Kt, Nt)
        for rows, columns in blocks(core.me(), Mt, Kt, Nt):
            core.cb_reserve_back(OUT, height * width)
            for ks in cut(range(Kt), length):
                core.cb_wait_front(LEFT, height * length)
                core.cb_wait_front(RIGHT, length * width)
                core.pack_reconfig_l1_acc(ks[0] > 0)
                multiply(core, len(rows), len(ks), len(columns))
                core.cb_pop_front(LEFT, height * length)
                core.cb_pop_front(RIGHT, length * width)
            core.cb_push_back(OUT, height * width)


def writer(core: km.Writer) -> None:
    y, x = divmod(core.me(), 12)
    for command in core.commands():
        Mt, Kt, Nt, a, b, out = command.args
        down, across, height, width, length = plan(Mt, Kt, Nt)
        # The part of the row that is in this panel, backwards, as the writer's NoC runs.
        edge = 6 * (x // 6)
        my_row = range(12 * y + edge, 12 * y + min(edge + 6, across))[::-1]
        for rows, columns in blocks(core.me(), Mt, Kt, Nt):
            for ks in cut(range(Kt), length):
                bring(core, my_row, LEFT, height * length, a, Kt, rows, ks)
            core.cb_wait_front(OUT, height * width)
            tensor, first = core.accessor(out), core.get_read_ptr(OUT)
            for place, page in enumerate(m * Nt + n for m in rows for n in columns):
                core.noc_async_write_page(page, tensor, first + place * tensor.page_bytes)
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, height * width)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = ((size + 31) // 32 for size in (M, K, N))
    down, across, height, width, length = plan(Mt, Kt, Nt)
    program = km.Program(
        "matmul",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(LEFT, INPUTS, pages=2 * height * length),
            km.Buffer(RIGHT, INPUTS, pages=2 * length * width),
            km.Buffer(OUT, "bfloat16", pages=2 * height * width),
        ],
        compute=SETTINGS,
        semaphores=[0, 0, 0, 0],
    )
    with km.Session() as session:
        A = session.tensor(a, INPUTS, "tile")
        B = session.tensor(b, INPUTS, "tile")
        out = session.tensor(np.zeros((M, N)), "bfloat16", "tile")
        run = session.load(program)
        words = [Mt, Kt, Nt, A.address, B.address, out.address]
        run.wait(run.submit(1, group=(0, 12 * (down - 1) + across), args=words))
        run.stop()
        return out.read()[:M, :N]


# STARTER
# # Run this cell to fetch your matmul from lesson 31. Then edit it here.
# matmul = mine.start_from("build-multicast")
# END SOLUTION

# %% points=4
check("build-planned", matmul)

# %% [markdown] role="hints"
# 1. A team for A starts at column 0 or column 6. It ends at the edge of its panel or of the
#    rectangle. So "the first core of the row" is no longer always the one with `x == 0`.
# 2. Only the function that lists a core's blocks changes for step 2. Write a helper that gives one
#    core's parts of one size, and call it for the rows and for the columns.
# 3. The number of turns is `Mt` divided by `down * height`, rounded up. The core in row `y` takes the
#    parts in `range(y, down * turns, down)`.
# 4. With K = 8,192 and a length of 4, each partial sum is rounded 64 times. Use longer slices, or keep
#    the sums in float32.
# 5. If a new format breaks your matmul, look for 2,048 in your kernels. Then compare each tensor's
#    format with its buffer's.

# %% [markdown]
# ### Exercise 5 · Tune: three medals
#
# The same `matmul` now runs four problems of bell-curve numbers. A medal needs all four within its
# budgets, and within the error of 1.5%. Edit your answer above, run its cell again, and then run
# these checks. When you miss a budget, the check says what your run waited for.
#
# | Problem | `Mt` × `Kt` × `Nt` |
# |---|---|
# | tall | 80 × 6 × 4 |
# | wide | 4 × 6 × 72 |
# | deep | 6 × 48 × 6 |
# | square | 16 × 16 × 16 |
#
# A first correct design should win bronze, and **that is a good place to stop**. Silver needs a good
# plan and cheaper arithmetic. Gold needs nearly everything in Part 4.

# %% points=1
check("build-bronze", matmul)

# %% points=1
check("build-silver", matmul)

# %% points=1
check("build-gold", matmul)

# %% [markdown] role="hints"
# 1. Change one thing at a time, and measure it: `run = mine.measure(matmul, a, b)`. Then look at
#    `km.views.timeline(run.event, cores=[0, 13])`.
# 2. The deep problem has blocks of one tile. How many tiles does each handshake carry?
# 3. Which format and fidelity did you choose in exercise 2 for an error of 1.5%? Smaller tiles make
#    both the fetch and the multicast shorter.
# 4. For gold, move the lines that fetch and share A from the reader to the writer. It brings all of a
#    block's slices, and then stores the block.

# %% [markdown]
# Here is every step of your matmul, beside ours. Our last is more than 150 times as fast as our
# first, with the same 4,320 tile products. The floor and the roof are for LoFi. Save the notebook.

# %%
mine.chart(32)

# %%
mine.roofline(32, cores=120, fidelity="LoFi")

# %% role="claims"
assert ladder.result(25).cycles / ladder.result(32).cycles > 150
assert ladder.Mt * ladder.Kt * ladder.Nt == 4320

# %% [markdown]
# ## Common mistakes
#
# - **Testing accuracy on small whole numbers.** They are exact at every setting. Use them to find
#   bugs, and realistic data to choose settings.
# - **Testing with a short K**, and running with a long one.
# - **Lowering the fidelity of a kernel that is waiting for memory.** You lose accuracy and gain
#   little time.
#
# ## On a real card
#
# These are the card's own settings. At LoFi, Komorebi's authors measured 19 cycles for each tile
# product in sub-blocks of 2 × 2, but 32 when making one tile at a time: a faster unit waits
# more for its tiles. The emulator's rounding was checked, bit for bit, against Tenstorrent's
# simulator for bfloat16, float32 and `bfp8_b` inputs, but not for `bfp4_b`, and not against a card.
#
# `math_fidelity`, `fp32_dest_acc_en` and the formats are Tenstorrent's names. `km.Program` and the
# session are Komorebi's. `Precision` and `Plan` belong to this course.
#
# ## The real documents
#
# You can now read Tenstorrent's own matmuls, in its public repository [tt-metal](https://github.com/tenstorrent/tt-metal).
#
# | Document | It matches |
# |---|---|
# | [The single-core matmul](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/matmul/matmul_single_core/matmul_single_core.md) | lesson 25 |
# | [Data reuse](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/prog_examples/matmul_multi_core_optimized/data_reuse.md) | lesson 28 |
# | [The multi-core matmul](https://github.com/tenstorrent/tt-metal/blob/main/tt_metal/programming_examples/matmul/matmul_multi_core/matmul_multi_core.md) | lesson 29 |
# | [Multicast](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/prog_examples/matmul_multi_core_optimized/data_mcast.md) | lessons 30 and 31 |
# | [The matrix engine](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/matrix_engine/matrix_engine.md), and [its measured matmuls](https://github.com/tenstorrent/tt-metal/blob/main/tech_reports/GEMM_FLOPS/GEMM_FLOPS.md) | this lesson |

# %% [markdown] role="terms"
# ## New words
#
# - **wide accumulator**: registers that hold float32, so that a long sum is rounded to its output format only once. A round then has four.
# - **plan**: the cores, block size and slice length that a matmul chooses for a shape.
#
# That ends Part 4. Next, [lesson 33](33_work_groups.ipynb) takes the same ideas to a GPU, where they have other names.
