# %% [markdown]
# # 41. Kernels in C++
#
# *Part 6. Practice · lesson 41 of 42 · relies on [lesson 25](25_a_whole_matmul.ipynb) and [lesson 29](29_matmul_on_the_grid.ipynb)*
#
# Your kernels are Python, and a card cannot run Python. People who program Tenstorrent's cards write
# C++, and start it with Tenstorrent's software, **tt-metal**. **What must change before your matmul
# is a tt-metal program? And how does it compare with the matmul that Tenstorrent ships?**
#
# Allow about 40 minutes to learn the C++, and then an hour to use it for your matmul. There is a place
# to stop between the two. You need no C++ to begin. You do need the compiler, which Binder and
# `environment.yml` include. If it is missing, the first C++ cell gives the line that installs it.

# %% role="setup"
import numpy as np

import komorebi_lite as km
from course import check, mine
from course.given import bridge, ladder
from course.given.bridge import from_card, to_card
from course.given.exporting import export
from komorebi_lite import metal as ttnn
from komorebi_lite.scripts import run_script

# %load_ext komorebi_lite.cpp

# %% [markdown]
# ## A kernel that runs once
#
# Until now you have used Komorebi's way to run a program. The kernels stay loaded, and wait for
# commands. **tt-metal has no commands.** The host *launches* the program, each kernel runs once, and
# the program ends when all have returned. In place of a command's words, each kernel on each core has
# its own list of words, its **runtime arguments**.
#
# We will rewrite one small program. It subtracts two tensors, tile by tile. Here is its compute
# kernel as you would have written it in lesson 20.
#
# ```python
# def compute(core):
#     core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
#     core.sub_init(LEFT, RIGHT)
#     for command in core.commands():
#         for _ in range(command.a0):
#             core.cb_wait_front(LEFT, 1)
#             core.cb_wait_front(RIGHT, 1)
#             core.tile_regs_acquire()
#             core.sub_tiles(LEFT, RIGHT, 0, 0, 0)
#             ...
# ```
#
# And here it is for tt-metal. A cell that begins `%%kernel NAME` holds C++, and gives it that Python
# name. The `%load_ext` line above makes this possible.

# %% [raw]
# %%kernel pair_compute
# #include "api/compute/eltwise_binary.h"  // sub_init and sub_tiles
#
# constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;
#
# void kernel_main() {
#     const uint32_t count = get_arg_val<uint32_t>(0);  // Runtime argument 0.
#
#     compute_kernel_hw_startup(LEFT, RIGHT, OUT);
#     sub_init(LEFT, RIGHT);
#     for (uint32_t pair = 0; pair < count; ++pair) {
#         cb_wait_front(LEFT, 1);
#         cb_wait_front(RIGHT, 1);
#         tile_regs_acquire();
#         sub_tiles(LEFT, RIGHT, 0, 0, 0);
#         tile_regs_commit();
#         cb_pop_front(LEFT, 1);
#         cb_pop_front(RIGHT, 1);
#         cb_reserve_back(OUT, 1);
#         tile_regs_wait();
#         pack_tile(0, OUT);
#         tile_regs_release();
#         cb_push_back(OUT, 1);
#     }
# }

# %% [markdown]
# You know every call, because your Python kernels already used Tenstorrent's names. The loop over
# commands is gone, and the grammar is new:
#
# | Python | C++ |
# |---|---|
# | `import` | `#include` a **header**, a file that declares some calls |
# | indentation | braces, and a `;` after each statement |
# | `page = 3` | `uint32_t page = 3;` is an unsigned word of 32 bits. `auto` lets C++ choose the type |
# | `for k in range(n):` | `for (uint32_t k = 0; k < n; ++k) { ... }` |
# | `core.cb_push_back(...)` | `cb_push_back(...)` |
# | `core.compute_kernel_hw_startup(a, b, out, order=km.SrcOrder.Reverse)` | `compute_kernel_hw_startup<SrcOrder::Reverse>(a, b, out);` |
# | `a // b` | `a / b`, since `//` begins a comment |
#
# `const` marks a value that never changes. `constexpr` marks one that is known before the kernel runs.
#
# ## Two kinds of argument
#
# A **compiler** turns the C++ into instructions for the card's CPUs. The host can give it words to
# build into the kernel: the **compile-time arguments**. They are the same on all of that kernel's
# cores, and a change means compiling again, which takes seconds. So use runtime arguments for
# addresses, sizes and each core's share.
#
# An accessor needs both kinds. The tensor's address is a runtime argument. Its kind of memory and its
# page size are compile-time arguments, and `TensorAccessorArgs<0>` reads them from place 0 onwards.
# A second tensor's begin where the first one's end.

# %% [raw]
# %%kernel pair_reader
# #include "api/dataflow/dataflow_api.h"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1;
#
# void kernel_main() {
#     const uint32_t first = get_arg_val<uint32_t>(0), count = get_arg_val<uint32_t>(1);
#     constexpr auto a_args = TensorAccessorArgs<0>();
#     constexpr auto b_args = TensorAccessorArgs<a_args.next_compile_time_args_offset()>();
#     const auto a = TensorAccessor(a_args, get_arg_val<uint32_t>(2));
#     const auto b = TensorAccessor(b_args, get_arg_val<uint32_t>(3));
#
#     for (uint32_t page = first; page < first + count; ++page) {
#         cb_reserve_back(LEFT, 1);
#         cb_reserve_back(RIGHT, 1);
#         noc_async_read_page(page, a, get_write_ptr(LEFT));
#         noc_async_read_page(page, b, get_write_ptr(RIGHT));
#         noc_async_read_barrier();
#         cb_push_back(LEFT, 1);
#         cb_push_back(RIGHT, 1);
#     }
# }

# %% [raw]
# %%kernel pair_writer
# #include "api/dataflow/dataflow_api.h"
#
# constexpr uint32_t OUT = 16;
#
# void kernel_main() {
#     const uint32_t first = get_arg_val<uint32_t>(0), count = get_arg_val<uint32_t>(1);
#     const auto out = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(2));
#
#     for (uint32_t page = first; page < first + count; ++page) {
#         cb_wait_front(OUT, 1);
#         noc_async_write_page(page, out, get_read_ptr(OUT));
#         noc_async_write_barrier();
#         cb_pop_front(OUT, 1);
#     }
# }

# %% [markdown]
# ## The host
#
# tt-metal's Python library is called **ttnn**. Its host describes each kernel and each buffer, and
# says on which cores it goes. Then `generic_op` launches the program once. Here `ttnn` is the
# emulator, under ttnn's names. `to_card` and `from_card` are the course's: they move an array to
# bfloat16 tiles in DRAM, and back.
#
# Look at who shares out the work. These kernels do not ask which core they are on. **The host works
# out each core's share**, and puts it in that core's runtime arguments. It names a core by column and
# row, `[x][y]`, in that order.


# %%
def subtract(a, b, reader=pair_reader):  # noqa: F821
    device = ttnn.open_device(device_id=0)
    A, B, out = to_card(device, a), to_card(device, b), to_card(device, np.zeros(a.shape))
    tiles = a.size // 1024

    # Two cores, (0, 0) and (1, 0). A range includes both of its corners.
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(1, 0))])
    reading, computing, writing = ttnn.RuntimeArgs(), ttnn.RuntimeArgs(), ttnn.RuntimeArgs()
    for x, (first, count) in enumerate([(0, tiles // 2), (tiles // 2, tiles - tiles // 2)]):
        reading[x][0] = [first, count, A.buffer_address(), B.buffer_address()]
        computing[x][0] = [count]
        writing[x][0] = [first, count, out.buffer_address()]

    def kernel(source, config, words, tensors):
        fixed = [w for it in tensors for w in ttnn.TensorAccessorArgs(it).get_compile_time_args()]
        return ttnn.KernelDescriptor(
            kernel_source=source,
            core_ranges=cores,
            compile_time_args=fixed,
            runtime_args=words,
            config=config,  # Which of the core's CPUs runs it.
        )

    def buffer(index):
        page = ttnn.CBFormatDescriptor(
            buffer_index=index, data_format=ttnn.bfloat16, page_size=2048
        )
        return ttnn.CBDescriptor(total_size=2 * 2048, core_ranges=cores, format_descriptors=[page])

    program = ttnn.ProgramDescriptor(
        kernels=[
            kernel(reader, ttnn.ReaderConfigDescriptor(), reading, [A, B]),
            kernel(pair_compute, ttnn.ComputeConfigDescriptor(), computing, []),  # noqa: F821
            kernel(pair_writer, ttnn.WriterConfigDescriptor(), writing, [out]),  # noqa: F821
        ],
        semaphores=[],
        cbs=[buffer(0), buffer(1), buffer(16)],
    )
    ttnn.generic_op([A, B, out], program)
    result = from_card(out)
    ttnn.close_device(device)
    return result


a, b = np.random.default_rng(41).integers(-9, 10, (2, 5 * 32, 32))
run = mine.measure(subtract, a, b)
print("right:", np.array_equal(run.values, a - b))
km.views.timeline(run.event)

# %% role="claims"
assert np.array_equal(run.values, a - b)

# %% [markdown]
# It is the same card, with the same rules and the same timeline. The emulator still reports a missing
# barrier or pop, now at a line of your C++.
#
# ## A mistake on purpose, and DPRINT
#
# The host writes a list of words, and the kernel reads them by number. **Nothing checks that the two
# agree.** This reader is the one above, with one mistake. It breaks no rule, so there is no message.
#
# tt-metal has a tool for this: `DPRINT`. Each `{}` in its text is replaced by the next value. It can
# print part of a tile too: the `SliceRange` below is NumPy's `[0:1:1, 0:4:1]`.

# %% [raw]
# %%kernel printing_reader
# #include "api/dataflow/dataflow_api.h"
# #include "api/debug/dprint.h"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1;
#
# void kernel_main() {
#     const uint32_t first = get_arg_val<uint32_t>(0), count = get_arg_val<uint32_t>(1);
#     constexpr auto a_args = TensorAccessorArgs<0>();
#     constexpr auto b_args = TensorAccessorArgs<a_args.next_compile_time_args_offset()>();
#     const auto a = TensorAccessor(a_args, get_arg_val<uint32_t>(3));
#     const auto b = TensorAccessor(b_args, get_arg_val<uint32_t>(2));
#     DPRINT("first {}, count {}\n", first, count);
#
#     for (uint32_t page = first; page < first + count; ++page) {
#         cb_reserve_back(LEFT, 1);
#         cb_reserve_back(RIGHT, 1);
#         noc_async_read_page(page, a, get_write_ptr(LEFT));
#         noc_async_read_page(page, b, get_write_ptr(RIGHT));
#         noc_async_read_barrier();
#         if (page == 0) {
#             const SliceRange corner{0, 1, 1, 0, 4, 1};
#             DPRINT("LEFT begins {}", TSLICE(LEFT, 0, corner, TSLICE_INPUT_CB, TSLICE_WR_PTR));
#         }
#         cb_push_back(LEFT, 1);
#         cb_push_back(RIGHT, 1);
#     }
# }

# %%
run = mine.measure(subtract, a, b, printing_reader)  # noqa: F821
print("right:", np.array_equal(run.values, a - b))
print("a begins", a[0, :4], "and b begins", b[0, :4])

# %% role="claims"
assert np.array_equal(run.values, b - a) and not np.array_equal(a[0, :4], b[0, :4])
assert run.trace.printed[1].text.split()[2:] == [str(number) for number in b[0, :4]]

# %% [markdown]
# The lines come by core, each with its cycle. Compare them with what you expect. The shares are
# right: tiles 0 and 1, then 2 to 4. But `LEFT` holds `b`'s numbers. So the reader has the two addresses
# in the wrong order: look at its arguments 2 and 3.
#
# That is the method. **Decide what a value should be, print it, and find the first place where it is
# not.** Begin with the arguments. Print a tile only after its barrier, when it has arrived.
#
# ## Exercises
#
# ### Exercise 1 · Repair: print to find it
#
# This reader should send a window of a matrix into buffer 0, tile by tile and row by row. The host,
# `bridge.cut_out`, is a colleague's, and it is right. The reader has two faults, and neither breaks a
# rule. Add `DPRINT` lines, and run the experiment in the cell below it. You may leave them in.

# %% [raw] answer="metal-repair-by-printing"
# %%kernel window_reader
# #include "api/dataflow/dataflow_api.h"
# #include "api/debug/dprint.h"
#
# void kernel_main() {
#     const auto matrix = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0));
#     const uint32_t Wt = get_arg_val<uint32_t>(1);  // The matrix's width, in tiles.
#     // BEGIN SOLUTION
#     const uint32_t top = get_arg_val<uint32_t>(3), left = get_arg_val<uint32_t>(2);
#     const uint32_t height = get_arg_val<uint32_t>(4), width = get_arg_val<uint32_t>(5);
#
#     for (uint32_t y = 0; y < height; ++y) {
#         const uint32_t row_start = (top + y) * Wt + left;
#     // STARTER
#     // const uint32_t top = get_arg_val<uint32_t>(2), left = get_arg_val<uint32_t>(3);
#     // const uint32_t height = get_arg_val<uint32_t>(4), width = get_arg_val<uint32_t>(5);
#     //
#     // for (uint32_t y = 0; y < height; ++y) {
#     //     const uint8_t row_start = (top + y) * Wt + left;
#     // END SOLUTION
#         for (uint32_t x = 0; x < width; ++x) {
#             cb_reserve_back(0, 1);
#             noc_async_read_page(row_start + x, matrix, get_write_ptr(0));
#             noc_async_read_barrier();
#             cb_push_back(0, 1);
#         }
#     }
# }

# %%
pages = np.arange(16 * 20).reshape(16, 20)  # Each tile is filled with its own page number.
window = bridge.cut_out(window_reader, pages, rows=range(11, 15), columns=range(5, 8))  # noqa: F821
print("got", window.values, "wanted", pages[11:15, 5:8], sep="\n")

# %% points=2
check("metal-repair-by-printing", window_reader)  # noqa: F821

# %% [markdown] role="hints"
# 1. In the experiment, what should `top`, `left`, `height` and `width` be? Print them, as in
#    `DPRINT("top {}\n", top);`. Run the kernel's cell again, and then the experiment.
# 2. When those are right, print `row_start` in each row. In which row does it go wrong, and by how much?
# 3. What is the largest number that fits in 8 bits? C++ drops the higher bits, and says nothing.

# %% [markdown]
# **This is a good place to stop.** You now know enough C++ to write your matmul in it. Save the
# notebook. When you return, run the cells above again.
#
# ### Exercise 2 · Build: your matmul, for tt-metal
#
# To *port* a program is to rewrite it for another language or system. Port your own matmul.
#
# **What it must do.** `metal_matmul(a, b)` returns `a @ b` as an array. `a` is M × K and `b` is K × N,
# and all three sizes are multiples of 32. Every kernel is C++, and the host launches them with
# `ttnn.generic_op`. The check reports your cycles, and sets no limit.
#
# **Which matmul?** Any of yours, from lesson 25's to lesson 32's. Begin with lesson 25's, and port a
# faster one when that passes. To see your old code here, run `mine.start_from("build-first")` in a new
# cell.
#
# **A plan.**
#
# 1. *Write down each kernel's runtime arguments*, in order. Each kernel gets only what it needs.
# 2. *The kernels* keep their loops and their calls. They lose the loop over commands. The matmul's
#    calls are in `api/compute/matmul.h`.
# 3. *The host* makes the tensors, describes the buffers and kernels, launches, and reads the result.
#    Make the tensors with `to_card`. Keep the whole host, with its helpers, in the fourth cell.
#
# Replace each `KM_NOT_ATTEMPTED();`. Run a kernel's cell again after each change. The compiler's errors
# appear when you run the check.
#
# If you port a faster design, you will need these too:
#
# - **A core's number, share and NoC position** become runtime arguments. On the host,
#   `device.worker_core_from_logical_core(core)` gives a position's `.x` and `.y`. In the kernel,
#   `get_noc_addr(x, y, address)` takes the place of `core.core_noc`.
# - **A tile's size** is `get_tile_size(LEFT)`.
# - **Each semaphore** needs a `ttnn.SemaphoreDescriptor(id=0, core_ranges=cores, initial_value=0)`.
# - **`noc_semaphore_wait` and `noc_semaphore_set`** take a pointer, `(volatile uint32_t*)address`, as in
#   exercise 3.
# - **The fidelity** goes in `ttnn.ComputeConfigDescriptor(math_fidelity=ttnn.MathFidelity.LoFi)`. So does
#   `fp32_dest_acc_en=True`, for the wide accumulator.
# - **A tensor in `"bfp8_b"`** is `to_card(device, a, ttnn.bfloat8_b)`. Its page is 1,088 bytes.
# - **`out_of_order_output=True`** is written `pack_tile<true>(d, OUT, i)`.

# %% [raw] answer="build-metal-reader"
# %%kernel my_reader
# #include "api/dataflow/dataflow_api.h"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1;
#
# void kernel_main() {
#     // BEGIN SOLUTION
#     const uint32_t Mt = get_arg_val<uint32_t>(0);
#     const uint32_t Kt = get_arg_val<uint32_t>(1);
#     const uint32_t Nt = get_arg_val<uint32_t>(2);
#     constexpr auto a_args = TensorAccessorArgs<0>();
#     constexpr auto b_args = TensorAccessorArgs<a_args.next_compile_time_args_offset()>();
#     const auto a = TensorAccessor(a_args, get_arg_val<uint32_t>(3));
#     const auto b = TensorAccessor(b_args, get_arg_val<uint32_t>(4));
#     for (uint32_t m = 0; m < Mt; ++m) {
#         for (uint32_t n = 0; n < Nt; ++n) {
#             for (uint32_t k = 0; k < Kt; ++k) {
#                 cb_reserve_back(LEFT, 1);
#                 cb_reserve_back(RIGHT, 1);
#                 noc_async_read_page(m * Kt + k, a, get_write_ptr(LEFT));
#                 noc_async_read_page(k * Nt + n, b, get_write_ptr(RIGHT));
#                 noc_async_read_barrier();
#                 cb_push_back(LEFT, 1);
#                 cb_push_back(RIGHT, 1);
#             }
#         }
#     }
#     // END SOLUTION
# }

# %% [raw] answer="build-metal-compute"
# %%kernel my_compute
# #include "api/compute/matmul.h"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;
#
# void kernel_main() {
#     // BEGIN SOLUTION
#     const uint32_t tiles = get_arg_val<uint32_t>(0), Kt = get_arg_val<uint32_t>(1);
#     compute_kernel_hw_startup<SrcOrder::Reverse>(LEFT, RIGHT, OUT);
#     matmul_init(LEFT, RIGHT);
#     for (uint32_t tile = 0; tile < tiles; ++tile) {
#         tile_regs_acquire();
#         for (uint32_t k = 0; k < Kt; ++k) {
#             cb_wait_front(LEFT, 1);
#             cb_wait_front(RIGHT, 1);
#             matmul_tiles(LEFT, RIGHT, 0, 0, 0);
#             cb_pop_front(LEFT, 1);
#             cb_pop_front(RIGHT, 1);
#         }
#         tile_regs_commit();
#         cb_reserve_back(OUT, 1);
#         tile_regs_wait();
#         pack_tile(0, OUT);
#         tile_regs_release();
#         cb_push_back(OUT, 1);
#     }
#     // END SOLUTION
# }

# %% [raw] answer="build-metal-writer"
# %%kernel my_writer
# #include "api/dataflow/dataflow_api.h"
#
# constexpr uint32_t OUT = 16;
#
# void kernel_main() {
#     // BEGIN SOLUTION
#     const uint32_t tiles = get_arg_val<uint32_t>(0);
#     const auto out = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(1));
#     for (uint32_t page = 0; page < tiles; ++page) {
#         cb_wait_front(OUT, 1);
#         noc_async_write_page(page, out, get_read_ptr(OUT));
#         noc_async_write_barrier();
#         cb_pop_front(OUT, 1);
#     }
#     // END SOLUTION
# }


# %% answer="build-metal"
def metal_matmul(a, b):
    # BEGIN SOLUTION
    (M, K), N = a.shape, b.shape[1]
    Mt, Kt, Nt = M // 32, K // 32, N // 32
    device = ttnn.open_device(device_id=0)
    A, B, out = to_card(device, a), to_card(device, b), to_card(device, np.zeros((M, N)))

    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
    reading, computing, writing = ttnn.RuntimeArgs(), ttnn.RuntimeArgs(), ttnn.RuntimeArgs()
    reading[0][0] = [Mt, Kt, Nt, A.buffer_address(), B.buffer_address()]
    computing[0][0] = [Mt * Nt, Kt]
    writing[0][0] = [Mt * Nt, out.buffer_address()]

    def kernel(source, config, words, tensors):
        fixed = [w for it in tensors for w in ttnn.TensorAccessorArgs(it).get_compile_time_args()]
        return ttnn.KernelDescriptor(
            kernel_source=source,
            core_ranges=cores,
            compile_time_args=fixed,
            runtime_args=words,
            config=config,
        )

    def buffer(index):
        page = ttnn.CBFormatDescriptor(
            buffer_index=index, data_format=ttnn.bfloat16, page_size=2048
        )
        return ttnn.CBDescriptor(total_size=2 * 2048, core_ranges=cores, format_descriptors=[page])

    kernels = [
        kernel(my_reader, ttnn.ReaderConfigDescriptor(), reading, [A, B]),  # noqa: F821
        kernel(my_compute, ttnn.ComputeConfigDescriptor(), computing, []),  # noqa: F821
        kernel(my_writer, ttnn.WriterConfigDescriptor(), writing, [out]),  # noqa: F821
    ]
    cbs = [buffer(index) for index in (0, 1, 16)]
    ttnn.generic_op([A, B, out], ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=cbs))
    result = from_card(out)
    ttnn.close_device(device)
    return result
    # END SOLUTION


# %% points=6
check("build-metal", metal_matmul)

# %% [markdown] role="hints"
# 1. For lesson 25's design, the reader needs Mt, Kt, Nt and two addresses. Compute needs the number of
#    output tiles, and Kt. The writer needs the number of output tiles, and one address.
# 2. Begin with the writer. How does it differ from `pair_writer`, if one core stores every page?
# 3. The reader makes its accessors as `pair_reader` does. Then come three loops, over m, n and k.
# 4. Inside them, read page `m * Kt + k` of A and page `k * Nt + n` of B.
# 5. Compute starts with `compute_kernel_hw_startup<SrcOrder::Reverse>(LEFT, RIGHT, OUT);` and
#    `matmul_init`.
# 6. For each output tile: acquire; Kt times wait, multiply and pop; then commit and pack.
# 7. The host follows `subtract`. The output is M × N. For one core, both corners of the range are
#    (0, 0), and the words go in `reading[0][0]`, and so on.
# 8. If the run stops or the product is wrong, print each kernel's arguments. Include
#    `api/debug/dprint.h`, and call `metal_matmul` on small matrices in a new cell.

# %% [markdown]
# ## Beside Tenstorrent's own
#
# ttnn ships its kernels as C++ source. We ran three of its matmuls on this emulator, unchanged, on the
# running problem, and recorded the runs. Here they are beside your port, and beside the fastest Python
# matmul in your saved notebooks.

# %%
mine.beside_production()

# %% role="claims"
theirs = bridge.production_cycles()
assert theirs["tile by tile"] > 2 * theirs["blocks"] > 3 * theirs["multicast"]
assert all(it in bridge.production_timeline().svg for it in ("90 cores", "core 8", "core 116"))

# %% [markdown]
# Their three designs are steps that you took yourself: a tile at a time on the whole grid, then blocks,
# then blocks with multicast. If your port uses one core, it is far behind all three. That comes from the
# design and not from the language, so compare your best Python matmul too.
#
# Read the chart with care. These are the emulator's cycles, and not a card's. We wrote the hosts and
# chose the blocks, and ttnn's own choice may differ. Their runs use bfloat16 and HiFi4, so a run of
# yours with less precision has an advantage.
#
# Now the timelines. The first is their multicast matmul, on 90 cores. Core 8 is at the top of a column.
# Its *writer* reads B from DRAM, and sends it down the column, while the readers share A. Core 116 is at
# the bottom, and only receives. The second timeline is your port, on its first core.

# %%
bridge.production_timeline()

# %%
try:
    yours = mine.measure(metal_matmul, ladder.A, ladder.B)
    title = f"Your port: {yours.cycles:,} cycles"
    display(km.views.timeline(yours.event, yours.cores[:1], title))  # noqa: F821
except NotImplementedError:
    print("Finish exercise 2, and then run this cell again.")

# %% [markdown]
# The two time axes differ, so compare the shapes. For what share of the run does compute work, and what
# does it wait for? In their run, look at the start and the end. Nothing can be multiplied before the
# first slice arrives, and the output leaves only after the last. Their compute kernel is
# `bmm_large_block_zm_fused_bias_activation.cpp`. You now know most of the words in that name.
#
# ## A folder to take with you
#
# `export` runs your matmul once, and writes it out in the layout of tt-metal's programming examples.
# It changes no file that is already there: a different program goes into `my_matmul_2`, and so on.
# Then `run_script` runs the folder's Python host, on another shape. In a terminal, that is
# `komorebi-lite run matmul.py 3 2 4`.

# %%
try:
    folder = export(metal_matmul, "my_matmul")
    run_script(folder / "matmul.py", [3, 2, 4])
except NotImplementedError:
    print("Finish exercise 2, and then run this cell again.")

# %% [markdown]
# | In the folder | What it is | How far it is tested |
# |---|---|---|
# | `kernels/` | your C++ cells, unchanged | run here; never compiled by tt-metal |
# | `matmul.py` | your host's cell, as a script for the emulator and for ttnn | run here; never run under ttnn |
# | `matmul.cpp`, `CMakeLists.txt`, `data/` | a C++ host that repeats your launch for one shape, and its tensors | never built against tt-metal |
#
# **None of it has run on a card.** Expect to correct a name or an `#include`. The folder's `README.md`
# says how to begin.

# %% [markdown]
# ## Pointers
#
# C++ has no `core.l1`. It reaches memory through a **pointer**: an address, with the type of what lies
# there. `reinterpret_cast<volatile uint32_t*>(address)` turns a number into a pointer to a word, and a
# `*` in front gives that word. `volatile` says that someone else, such as the NoC, may change the
# memory, so the CPU must read it each time. A pointer does not know where its page ends.
#
# The next kernel also shows Komorebi's form in C++, which you need if you take the course's other programs
# to a card. `core.run` calls the code between its braces once for each command, and `return true`
# reports the command as done.

# %% [markdown]
# ### Exercise 3 · Repair: a checksum
#
# A reader sends `a0` pages, each of `a1` words, through buffer 0, which has room for two. This
# writer should report the sum of all the words, modulo 2³², as a `uint32_t` does. It has two
# pointer bugs. Run the check, read the message, repair one, and repeat.

# %% [raw] answer="cpp-repair-pointer"
# %%kernel checksum
# #include "komorebi/device/km_worker.hpp"
#
# void kernel_main() {
#     km::Writer core;
#     core.run([&](const km_command_t& command) {
#         uint32_t sum = 0;
#         // BEGIN SOLUTION
#         for (uint32_t page = 0; page < command.a0; ++page) {
#             cb_wait_front(0, 1);
#             const uint32_t address = get_read_ptr(0);
#             for (uint32_t i = 0; i < command.a1; ++i) {
#                 sum += *reinterpret_cast<volatile uint32_t*>(address + 4 * i);
#             }
#             cb_pop_front(0, 1);
#         }
#         // STARTER
#         // const uint32_t address = get_read_ptr(0);
#         // for (uint32_t page = 0; page < command.a0; ++page) {
#         //     cb_wait_front(0, 1);
#         //     for (uint32_t i = 0; i < command.a1; ++i) {
#         //         sum += *reinterpret_cast<volatile uint32_t*>(address + i);
#         //     }
#         //     cb_pop_front(0, 1);
#         // }
#         // END SOLUTION
#         core.result(sum);
#         return true;
#     });
# }

# %% points=2
check("cpp-repair-pointer", checksum)  # noqa: F821

# %% [markdown] role="hints"
# 1. A `*` in front of a pointer means the thing that it points at, like `[0]` after it. What does
#    an address count, words or bytes?
# 2. The buffer is a ring of two pages. Is its front in the same place after a pop?

# %% [markdown]
# ## Common mistakes
#
# - **Arguments in one order in the host, and another in the kernel.** Print them first.
# - **`args[y][x]`.** The column comes first.
# - **Going below zero.** A `uint32_t` that is one less than 0 is 4,294,967,295, so `i >= 0` is always true.
# - **Two accessors at `<0>`.** It works until the two tensors have different page sizes.
# - **Editing a `%%kernel` cell without running it.** The name still holds the old text, and so does
#   a folder that you exported before.
#
# ## On a real card
#
# `kernel_main`, `get_arg_val`, `DPRINT`, the headers under `api/` and the descriptors are Tenstorrent's.
# We wrote our versions from ttnn 0.81.1. Everything that begins with `km` is Komorebi's or ours.
#
# On a card, [`DPRINT`](https://docs.tenstorrent.com/tt-metal/latest/tt-metalium/tools/device_print.html)
# is silent until you name some cores in the environment variable `TT_METAL_DPRINT_CORES`. It also takes
# time there, so it can hide a race. Here it takes no cycles. A card gives no message for a race, so run
# a new kernel here first.
#
# You are ready for Tenstorrent's
# [programming examples](https://docs.tenstorrent.com/tt-metal/latest/tt-metalium/tt_metal/examples/index.html).
# Newer kernels write the same calls on objects: `cb.wait_front(1)` is `cb_wait_front(cb, 1)`. That form
# runs here too.

# %% [markdown] role="terms"
# ## New words
#
# - **tt-metal**: Tenstorrent's software for compiling kernels and launching them on a card.
# - **ttnn**: tt-metal's Python library. It has ready-made operations, and can launch kernels of your own.
# - **runtime argument**: a word that the host gives to one kernel on one core, for one launch.
# - **compiler**: the program that turns a kernel's C++ into instructions for the card's CPUs.
# - **header**: a C++ file that declares calls or constants, and that a kernel takes in with `#include`.
# - **compile-time argument**: a word that the host builds into a kernel when it is compiled, such as a tensor's page size.
# - **pointer**: an address, together with the type of what lies there. Nothing in it says where the data ends.
#
# Last, [lesson 42](42_a_network_on_the_card.ipynb) puts everything together, and has the card read
# handwriting.
