# %% [markdown]
# # 41. Kernels in C++
#
# *Part 6. Practice · lesson 41 of 42 · relies on [lesson 25](25_a_whole_matmul.ipynb)*
#
# Every kernel that you have written is Python, and a card cannot run a line of Python. Its CPUs
# run compiled C++. **How much of what you know is still true in C++?**
#
# You need no C++ to begin. You do need the compiler, which Binder and `environment.yml` include;
# if it is missing, the first run below gives the line that installs it.

# %% role="setup"
import tempfile
from pathlib import Path

import numpy as np

import komorebi_lite as km
from course import check
from course.given import pairs
from komorebi_lite.scripts import run_script

# %load_ext komorebi_lite.cpp

# %% [markdown]
# ## One kernel, twice
#
# Here is a kernel of lesson 20's kind, which subtracts each pair of tiles.

# %%
LEFT, RIGHT, OUT = 0, 1, 16


def in_python(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT)
    core.sub_init(LEFT, RIGHT)
    for command in core.commands():
        for _ in range(command.a0):
            core.cb_wait_front(LEFT, 1)
            core.cb_wait_front(RIGHT, 1)
            core.tile_regs_acquire()
            core.sub_tiles(LEFT, RIGHT, 0, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(LEFT, 1)
            core.cb_pop_front(RIGHT, 1)
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()
            core.cb_push_back(OUT, 1)


# %% [markdown]
# And here it is again. A cell that begins `%%kernel NAME` holds C++, and leaves it under that
# Python name. The `%load_ext` line at the top of the lesson made this possible.

# %% [raw]
# %%kernel in_cpp
# #include "api/compute/eltwise_binary.h"    // sub_init and sub_tiles
# #include "komorebi/device/km_worker.hpp"   // km::Compute, and the commands
#
# constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;
#
# void kernel_main() {
#     km::Compute core;
#     compute_kernel_hw_startup(LEFT, RIGHT, OUT);
#     sub_init(LEFT, RIGHT);
#     core.run([&](const km_command_t& command) {
#         for (uint32_t pair = 0; pair < command.a0; ++pair) {
#             cb_wait_front(LEFT, 1);
#             cb_wait_front(RIGHT, 1);
#             tile_regs_acquire();
#             sub_tiles(LEFT, RIGHT, 0, 0, 0);
#             tile_regs_commit();
#             cb_pop_front(LEFT, 1);
#             cb_pop_front(RIGHT, 1);
#             cb_reserve_back(OUT, 1);
#             tile_regs_wait();
#             pack_tile(0, OUT);
#             tile_regs_release();
#             cb_push_back(OUT, 1);
#         }
#     });
# }

# %% [markdown]
# It goes wherever a Python kernel goes. When the program is loaded, a **compiler** turns the text
# into instructions for the card's kind of CPU, and the emulator obeys them one by one. Here the
# reader and the writer are still Python, so you can move a program across one kernel at a time.

# %%
a, b = np.random.default_rng(41).normal(size=(2, 6 * 32, 32))
before, after = pairs.run(in_python, a, b), pairs.run(in_cpp, a, b)  # noqa: F821

print("same bits:", np.array_equal(before.values, after.values))
print(f"cycles: {before.cycles:,} in Python, {after.cycles:,} in C++")
km.views.timeline(after.event)

# %% role="claims"
assert np.array_equal(before.values, after.values) and before.cycles == after.cycles

# %% [markdown]
# The same bits, in the same cycles. Your Python kernels already made the card's own calls. Only the
# grammar around them is new:
#
# | Python | C++ |
# |---|---|
# | `import` | `#include` a **header**, a file that declares some calls |
# | indentation | braces, and a `;` after each statement |
# | `page = 3` | `uint32_t page = 3;`, a word. `auto` lets the compiler choose the type |
# | `for k in range(n):` | `for (uint32_t k = 0; k < n; ++k) { ... }` |
# | `for command in core.commands():` | `core.run([&](const km_command_t& command) { ... });` |
# | `core.cb_push_back(...)` | `cb_push_back(...)`; but `me` and `result` keep their `core.` |
# | `f(x, order=km.SrcOrder.Reverse)` | `f<SrcOrder::Reverse>(x)` |
# | `a // b` | `a / b`, since `//` begins a comment |
#
# The unusual one is `[&](...) { ... }`. It is a function without a name, which can see the
# variables around it, and `run` calls it once for each command. So where Python says `continue` to
# skip a command, C++ says `return`.
#
# ## Accessors and pointers
#
# Two things really do change, and this writer shows both, with one small extra. It fetches one row
# of the tensor at `a0`, and reports the largest of that row's `a1` words.

# %% [raw]
# %%kernel find_largest
# #include "api/dataflow/dataflow_api.h"
# #include "komorebi/device/km_worker.hpp"
#
# void kernel_main() {
#     km::Writer core;
#     core.run([&](const km_command_t& command) {
#         const auto rows = TensorAccessor(TensorAccessorArgs<0>(), command.a0);  // 1
#         const uint32_t address = get_write_ptr(0);
#         noc_async_read_page(0, rows, address);
#         noc_async_read_barrier();
#
#         auto* words = reinterpret_cast<volatile uint32_t*>(address);  // 2
#         uint32_t largest = 0;
#         for (uint32_t i = 0; i < command.a1; ++i) {
#             if (words[i] > largest) largest = words[i];
#         }
#         core.result(largest);
#         return true;  // 3
#     });
# }

# %% [markdown]
# 1. On a card an address is only a number, and says nothing of the size of a page. So the host
#    hands over two words for each tensor, `tensor.accessor_args()`, as **compile-time arguments**:
#    numbers that are built into the kernel. The `<0>` says where this tensor's two begin. A second
#    tensor's would begin at `<2>`.
# 2. In place of `core.l1` there is a **pointer**: an address, with the type of what lies there.
#    `reinterpret_cast<uint32_t*>` turns a plain number into a pointer to words, and `words[i]` is
#    the word `4 * i` bytes further on. `volatile` tells the compiler that someone else, here the
#    NoC, may change that memory, so it must really look each time.
# 3. A writer's function returns `true` to report the command as done.


# %%
def run_on_row(writer, row):
    with km.Session() as session:
        tensor = session.tensor([row], "uint32")
        program = km.Program(
            "row",
            kernels={"writer": writer},
            buffers=[km.Buffer(0, "uint32", page_bytes=tensor.page_bytes)],
            compile_args={"writer": tensor.accessor_args()},
        )
        run = session.load(program)
        return run.wait(run.submit(1, (0, 1), (tensor.address, len(row)), result=True))


row = [31, 41, 59, 26, 53, 58, 97, 93, 23, 84, 62, 64, 33, 83, 27, 95]
run_on_row(find_largest, row)  # noqa: F821

# %% role="claims"
assert run_on_row(find_largest, row).result == 97  # noqa: F821

# %% [markdown]
# ## A mistake on purpose
#
# Leave out a `;` above, and the compiler tells you the cell and the line. Those are the easy
# mistakes. This kernel compiles with no warning. It is meant to clear a page, from its last word
# down to word 0. Can you see why it does not stop there?

# %% [raw]
# %%kernel clear_backwards
# #include "komorebi/device/km_worker.hpp"
#
# void kernel_main() {
#     km::Writer core;
#     core.run([&](const km_command_t& command) {
#         auto* words = reinterpret_cast<volatile uint32_t*>(get_write_ptr(0));
#         for (uint32_t i = command.a1 - 1; i >= 0; --i) {
#             words[i] = 0;
#         }
#         return true;
#     });
# }

# %% raises="KernelFault" says="words[i] = 0;"
run_on_row(clear_backwards, row)  # noqa: F821

# %% [markdown]
# A `uint32_t` is never below zero. One less than 0 is 4,294,967,295, so `i >= 0` is always true,
# and the next store lands just before the buffer. A Python view knows its length; a pointer does
# not know where its page ends. The emulator stops at the first stray word and quotes the line. A
# card would continue, and overwrite everything below the buffer, the kernel's own code included.
#
# ## Exercises
#
# To *port* a kernel is to put it into another language. The first three exercises port the
# matmul that you wrote in [lesson 25](25_a_whole_matmul.ipynb), so open that notebook beside this
# one. Each port is checked beside the course's other two kernels, which are in Python. So use the
# simple design from that lesson's plan. At the end of the lesson you will put the three together.
#
# A command's words `a0` to `a5` are Mt, Kt, Nt and the addresses of A, B and the output. Replace
# each `KM_NOT_ATTEMPTED();` with your own lines. Errors from the compiler appear when you run the
# check.
#
# ### Exercise 1 · Port: the compute kernel
#
# Put your compute kernel into C++. The two matmul calls are declared in `api/compute/matmul.h`. In
# case you no longer have it, this was its outline:
#
# ```python
# core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
# core.matmul_init(LEFT, RIGHT)
# for command in core.commands():
#     for _ in range(command.a0 * command.a2):
#         ...  # One round: sum the products of the next Kt pairs, and pack the sum into OUT.
# ```

# %% [raw] answer="cpp-port-compute"
# %%kernel ported_compute
# #include "api/compute/matmul.h"
# #include "komorebi/device/km_worker.hpp"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1, OUT = 16;
#
# void kernel_main() {
#     km::Compute core;
#     // BEGIN SOLUTION
#     compute_kernel_hw_startup<SrcOrder::Reverse>(LEFT, RIGHT, OUT);
#     matmul_init(LEFT, RIGHT);
#     core.run([&](const km_command_t& command) {
#         for (uint32_t tile = 0; tile < command.a0 * command.a2; ++tile) {
#             tile_regs_acquire();
#             for (uint32_t k = 0; k < command.a1; ++k) {
#                 cb_wait_front(LEFT, 1);
#                 cb_wait_front(RIGHT, 1);
#                 matmul_tiles(LEFT, RIGHT, 0, 0, 0);
#                 cb_pop_front(LEFT, 1);
#                 cb_pop_front(RIGHT, 1);
#             }
#             tile_regs_commit();
#             cb_reserve_back(OUT, 1);
#             tile_regs_wait();
#             pack_tile(0, OUT);
#             tile_regs_release();
#             cb_push_back(OUT, 1);
#         }
#     });
#     // END SOLUTION
# }

# %% points=2
check("cpp-port-compute", ported_compute)  # noqa: F821

# %% [markdown] role="hints"
# 1. Start from `in_cpp`. Which lines belong inside a loop over K, and which outside it?
# 2. The keyword moves in front of the brackets: `compute_kernel_hw_startup<SrcOrder::Reverse>(...)`.
# 3. For each output tile: acquire; `command.a1` times wait, multiply and pop; then commit and pack.

# %% [markdown]
# ### Exercise 2 · Port: the writer
#
# Now the writer, which stores the tiles from `OUT` in the output's pages, in order. The host gives
# this kernel `out.accessor_args()` as its compile-time arguments.

# %% [raw] answer="cpp-port-writer"
# %%kernel ported_writer
# #include "api/dataflow/dataflow_api.h"
# #include "komorebi/device/km_worker.hpp"
#
# constexpr uint32_t OUT = 16;
#
# void kernel_main() {
#     km::Writer core;
#     core.run([&](const km_command_t& command) {
#         // BEGIN SOLUTION
#         const auto out = TensorAccessor(TensorAccessorArgs<0>(), command.a5);
#         for (uint32_t page = 0; page < command.a0 * command.a2; ++page) {
#             cb_wait_front(OUT, 1);
#             noc_async_write_page(page, out, get_read_ptr(OUT));
#             noc_async_write_barrier();
#             cb_pop_front(OUT, 1);
#         }
#         // END SOLUTION
#         return true;
#     });
# }

# %% points=1
check("cpp-port-writer", ported_writer)  # noqa: F821

# %% [markdown] role="hints"
# 1. Only `core.accessor(out)` has no C++ call of the same name. `find_largest` shows what takes its
#    place.
# 2. Each kernel has compile-time arguments of its own, so the output's begin at `<0>`. Its address
#    is `command.a5`.
# 3. For each of the Mt × Nt pages: wait, `noc_async_write_page`, pass the barrier, pop.

# %% [markdown]
# ### Exercise 3 · Port: the reader
#
# Last, the reader. For each output tile, row by row, and for each K step, it brings one tile of A
# into `LEFT` and one of B into `RIGHT`. The host gives this kernel
# `a.accessor_args() + b.accessor_args()` as its compile-time arguments. A and B need not have the
# same format.

# %% [raw] answer="cpp-port-reader"
# %%kernel ported_reader
# #include "api/dataflow/dataflow_api.h"
# #include "komorebi/device/km_worker.hpp"
#
# constexpr uint32_t LEFT = 0, RIGHT = 1;
#
# void kernel_main() {
#     km::Reader core;
#     core.run([&](const km_command_t& command) {
#         const uint32_t Mt = command.a0, Kt = command.a1, Nt = command.a2;
#         // BEGIN SOLUTION
#         const auto a = TensorAccessor(TensorAccessorArgs<0>(), command.a3);
#         const auto b = TensorAccessor(TensorAccessorArgs<2>(), command.a4);
#         for (uint32_t m = 0; m < Mt; ++m) {
#             for (uint32_t n = 0; n < Nt; ++n) {
#                 for (uint32_t k = 0; k < Kt; ++k) {
#                     cb_reserve_back(LEFT, 1);
#                     cb_reserve_back(RIGHT, 1);
#                     noc_async_read_page(m * Kt + k, a, get_write_ptr(LEFT));
#                     noc_async_read_page(k * Nt + n, b, get_write_ptr(RIGHT));
#                     noc_async_read_barrier();
#                     cb_push_back(LEFT, 1);
#                     cb_push_back(RIGHT, 1);
#                 }
#             }
#         }
#         // END SOLUTION
#     });
# }

# %% points=3
check("cpp-port-reader", ported_reader)  # noqa: F821

# %% [markdown] role="hints"
# 1. Make the two accessors first. Where in the four compile-time words do B's begin?
# 2. Three loops, over m, n and k. A is Kt tiles wide and B is Nt tiles wide.
# 3. Reserve in both buffers, read pages `m * Kt + k` and `k * Nt + n`, pass the barrier, push both.

# %% [markdown]
# ### Exercise 4 · Repair: a checksum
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
# ## From cells to files
#
# Komorebi expects files, not cells: a host script, and beside it a folder with the three kernels
# and a header that numbers the handlers. Here are the header and the script for your matmul. The
# script imports `komorebi`, and otherwise makes the calls of
# [lesson 19](19_three_kernels.ipynb). It takes Mt, Kt and Nt from the command line, makes up two
# matrices that the card multiplies exactly, and compares the card's product with NumPy's.

# %%
HANDLERS = """#pragma once
#include <stdint.h>

// Its words are Mt, Kt, Nt, then the addresses of A, B and the output.
constexpr uint32_t kHandlerTileMatmul = 1;
"""

HOST = """import argparse
from pathlib import Path

import numpy as np

import komorebi as km

KERNELS = Path(__file__).resolve().parent / "kernels"

parser = argparse.ArgumentParser(description="Multiply two matrices on one core.")
parser.add_argument("tiles", type=int, nargs=3, help="Mt, Kt and Nt")
Mt, Kt, Nt = parser.parse_args().tiles

rng = np.random.default_rng(41)
left = rng.integers(-1, 2, (32 * Mt, 32 * Kt)).astype(np.float32)
right = rng.integers(-1, 2, (32 * Kt, 32 * Nt)).astype(np.float32)

with km.Session() as session:
    a = session.tensor(left, "bfloat16", "tile")
    b = session.tensor(right, "bfloat16", "tile")
    out = session.tensor(np.zeros((32 * Mt, 32 * Nt)), "bfloat16", "tile")
    program = km.Program(
        "matmul",
        kernels=KERNELS,
        handlers=KERNELS / "handlers.h",
        buffers=[km.Buffer(index, "bfloat16", out.page_bytes, 2) for index in (0, 1, 16)],
        compile_args={
            "reader": a.accessor_args() + b.accessor_args(),
            "writer": out.accessor_args(),
        },
    )
    run = session.load(program)
    words = [Mt, Kt, Nt, a.address, b.address, out.address]
    run.wait(run.submit("tile_matmul", group=(0, 1), args=words))
    run.stop()
    product = out.read()

np.testing.assert_array_equal(product, left @ right)
print(f"{left.shape} x {right.shape}: all {product.size:,} numbers equal NumPy's")
"""

# %% [markdown]
# Two things are new. `kernels` is a folder, in which the program looks for `reader.cpp`,
# `compute.cpp` and `writer.cpp`. And the host reads the handlers' numbers from the header, so
# `kHandlerTileMatmul` there is `"tile_matmul"` here. A kernel that serves several handlers includes
# the same header, and then the two sides cannot disagree.
#
# ### Exercise 5 · Write: a host for someone else's kernels
#
# A colleague hands you a `kernels` folder that combines two tensors tile by tile, on any group of
# cores. You are not told what the operation is. This is its `handlers.h`:
#
# ```cpp
# {{include ../../given/cpp/map/handlers.h}}
# ```
#
# The reader wants the accessor arguments of `left` and then of `right`, and the writer those of
# `out`. All three tensors are bfloat16 tiles of one shape, whose sides are multiples of 32. Finish
# the script that goes beside the folder, so that `result` holds the output tensor's values.
# Ask for the handler by its name, since your colleague may yet change its number.

# %% answer="cpp-export-host"
my_host = """import sys
from pathlib import Path

import numpy as np

import komorebi as km

KERNELS = Path(__file__).resolve().parent / "kernels"
a, b = np.load(sys.argv[1]), np.load(sys.argv[2])

with km.Session() as session:
    # BEGIN SOLUTION
    left = session.tensor(a, "bfloat16", "tile")
    right = session.tensor(b, "bfloat16", "tile")
    out = session.tensor(np.zeros(a.shape), "bfloat16", "tile")
    program = km.Program(
        "combine",
        kernels=KERNELS,
        handlers=KERNELS / "handlers.h",
        buffers=[km.Buffer(index, "bfloat16", out.page_bytes, 2) for index in (2, 3, 17)],
        compile_args={
            "reader": left.accessor_args() + right.accessor_args(),
            "writer": out.accessor_args(),
        },
    )
    run = session.load(program)
    words = [out.pages, left.address, right.address, out.address]
    run.wait(run.submit("combine_tiles", group=(0, 4), args=words))
    run.stop()
    result = out.read()
    # END SOLUTION

np.save(sys.argv[3], result)
"""

# %% points=2
check("cpp-export-host", my_host)

# %% [markdown] role="hints"
# 1. Follow `HOST`. The header gives the buffers' numbers, the order of the words and the handler.
# 2. `kHandlerTileMatmul` became `"tile_matmul"`. What does this header's handler become?
# 3. Lists join with `+`. `out.pages` counts the tiles, and `out.read()` must wait for `run.stop()`.

# %% [markdown]
# ## Your matmul, ready for a card
#
# A kernel's `save` writes out its C++. This cell exports your answers to exercises 1 to 3 exactly
# as they are, so run it again whenever you change one. The folder is a temporary one. To have it
# beside this notebook, where you can keep or download it, change the first line as it says.

# %%
folder = Path(tempfile.mkdtemp())  # To keep the files, make this Path("for_the_card").
kernels = folder / "kernels"
kernels.mkdir(parents=True, exist_ok=True)

(folder / "matmul.py").write_text(HOST, encoding="utf-8")
(kernels / "handlers.h").write_text(HANDLERS, encoding="utf-8")
ported_reader.save(kernels / "reader.cpp")  # noqa: F821
ported_compute.save(kernels / "compute.cpp")  # noqa: F821
ported_writer.save(kernels / "writer.cpp")  # noqa: F821

print(folder)
for file in sorted(folder.rglob("*.*")):
    print("   ", file.relative_to(folder))

# %% [markdown]
# In a terminal in that folder, `komorebi-lite run matmul.py 2 4 3` runs the script with the
# emulator in place of `komorebi`. From a notebook, `run_script` does the same. Now there is no
# Python left on the card: all three kernels are C++, and all three are yours.

# %%
try:
    run_script(folder / "matmul.py", [2, 4, 3])
except NotImplementedError:
    print("A kernel still has its gap. Finish exercises 1 to 3, then export again.")

# %% [markdown]
# ## Common mistakes
#
# - **Counting down with an unsigned number**, or subtracting a larger one from a smaller.
# - **Adding to an address as if it were a pointer.** `address + 1` is one byte on; `words + 1` is
#   four.
# - **Keeping a pointer after the pop.** Ask for the address again after each wait or reserve.
# - **Two accessors at `<0>`.** It works until the two tensors have different page sizes.
# - **Editing a `%%kernel` cell without running it.** The name still holds the old text, and so does
#   a folder that you exported before.
#
# ## On a real card
#
# The headers under `api/`, and their calls, are Tenstorrent's. The header under `komorebi/`,
# everything that begins with `km`, and the host's calls are Komorebi's. With Komorebi installed,
# the exported folder would be run as `python matmul.py 2 4 3`. **We have not run it on a card.** It
# follows Komorebi's documented layout and calls, but our headers are our own, and a card's compiler
# may ask for an `#include` that ours did not. Komorebi's own kernels also prefer the timed waits,
# as in `if (!core.wait_front(0, 1)) return false;`, which let a stuck run be stopped cleanly. They
# work here too.
#
# A card has none of the emulator's checks: a race or a stray pointer gives no message. So
# it is worth running a folder here first.

# %% [markdown] role="terms"
# ## New words
#
# - **compiler**: the program that turns a kernel's C++ into instructions for the card's CPUs.
# - **header**: a C++ file that declares calls or constants, and that a kernel takes in with `#include`.
# - **compile-time argument**: a word that the host builds into a kernel when it is compiled, such as a tensor's page size.
# - **pointer**: an address, together with the type of what lies there. Nothing in it says where the data ends.
#
# Last, [lesson 42](42_a_network_on_the_card.ipynb) puts everything together, and has the card read
# handwriting.
