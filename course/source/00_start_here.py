# %% [markdown]
# # Start here
#
# Nearly all the arithmetic of modern AI is done by chips that multiply small squares of numbers, very
# fast. In these lessons you learn to program one. The chip is an emulated Tenstorrent-style card with
# 120 cores, and it runs inside this notebook. It rounds as the hardware does, and counts believable
# cycles. Unlike the hardware, it tells you what you did wrong.
#
# You need Python, a little NumPy, and to know what a matrix product is. In lesson 25 you write a whole
# matrix multiplication, or *matmul*, in an empty cell. Then you make it faster, lesson by lesson, until
# it uses the whole card.
#
# **[Begin with lesson 1](01_a_first_run.ipynb).** Most lessons take 20 to 45 minutes, and those in which
# you build your matmul take about an hour. Lessons 28, 32, 41 and 42 take about two hours, and each has
# a place to stop in the middle. The short route to your first whole matmul is lessons 1 to 3,
# 14 to 21, 24 and 25. If you already know CUDA or SYCL, there is a three-hour route further down this page.
#
# ## How a lesson works
#
# - Run each cell in turn with **Shift+Enter**. Change things, and add cells of your own.
# - An exercise has a cell for your answer and, under it, a `check` cell that tells you what is right
#   and what is not. The hints below that unfold one at a time.
# - Some cells fail on purpose, so that we can read the error together. The text says which.
# - If a cell never ends, press the ■ button. You will lose nothing.
# - Being stuck on one exercise never blocks another.
#
# ## Your progress
#
# Run this cell to see it. It reads the notebooks as they were last *saved*.

# %%
from course.workbench import keep_my_work, progress

progress()

# %% [markdown]
# ## Keep your work
#
# **Binder saves nothing**, and shuts down after about ten idle minutes. Before you leave, save your
# notebooks, run this cell, pack your work and download the zip. Next time, restore it here. The same
# zip is what you hand in to an instructor. It holds your notebooks and any other files that you made
# here. Restoring never overwrites work.
#
# When the lessons have been corrected, or you have deleted one of their cells, **Update my notebooks**
# carries your answers into fresh copies, and keeps the old files. Save your notebooks first.

# %%
keep_my_work()

# %% [markdown]
# ## If you know CUDA or SYCL
#
# This card is not a GPU, and three differences matter most. It has **no threads**: each core runs three
# small, different programs at the same time. It has **no cache**: your code asks for every transfer, and
# says when to wait for it. And its unit of data is **a tile** of 32 × 32 numbers, not one number.
#
# | CUDA | SYCL | Here | What is different |
# |---|---|---|---|
# | SM | compute unit | core | You choose which cores run, and which work each does. |
# | thread block | work-group | one core's three kernels | A reader, a compute kernel and a writer, like specialised warps. |
# | thread, warp | work-item, sub-group | nothing | One call works on a whole tile. |
# | grid | `nd_range` | core group | At most 120 cores. Each loops over its share. |
# | `blockIdx` | `get_group` | `core.me()` | Subtract `command.first` to count from the group's first core. |
# | global memory | global memory | DRAM | A kernel cannot index it. It copies whole pages in and out. |
# | `cudaMalloc`, `cudaMemcpy` | `malloc_device`, `memcpy` | `session.tensor`, `read` | The layout `"tile"` stores one tile in each page. |
# | shared memory | local memory | L1 | About 1.5 MB for each core. |
# | `cp.async`, and its wait | `async_work_group_copy` | `noc_async_read_page`, and its barrier | This barrier waits for transfers, not for other kernels. |
# | `cuda::pipeline` | nothing | circular buffer | The kernels of a core share data only in this way. |
# | `__syncthreads` | `group_barrier` | `cb_wait_front`, `cb_reserve_back` | Only the producer and the consumer wait for each other. |
# | `mma_sync` | `joint_matrix_mad` | `matmul_tiles` | It multiplies two tiles, and adds to a register. |
# | accumulator fragment | accumulator `joint_matrix` | destination register | It must be *packed* into a buffer before it can be stored. |
# | `<<<...>>>` | `queue.submit` | `run.submit` | The kernels stay loaded. A command gives them up to ten words. |
# | `cudaStreamSynchronize` | `event.wait` | `run.wait` | It gives an event, with the cycles that the command took. |
# | cluster multicast | nothing | multicast | Any core can write to any other core's L1. |
#
# **The route** takes about three hours. In each lesson, run every cell, read down to "Exercises", and do only
# the exercise named here. Look up other words in the glossary below.
#
# | Lesson | Look for | Exercise | Minutes |
# |---|---|--:|--:|
# | [1. A first run](01_a_first_run.ipynb) | checks, hints and timelines | none | 10 |
# | [3. A kernel and a command](03_a_kernel_and_a_command.ipynb) | load, submit, wait and stop | 2 | 15 |
# | [14. Tiles](14_tiles.ipynb) | how a matrix becomes pages | none | 10 |
# | [16. Circular buffers](16_circular_buffers.ipynb) | reserve, push, wait and pop | 2 | 20 |
# | [17. Reading from DRAM](17_reading_from_dram.ipynb) | accessors, and the barrier | 1 | 15 |
# | [18. Writing to DRAM](18_writing_to_dram.ipynb) | when a page is free again | none | 10 |
# | [19. Three kernels](19_three_kernels.ipynb) | a whole program | 2 | 20 |
# | [20. Computing on a tile](20_computing_on_a_tile.ipynb) | one round of the registers | none | 10 |
# | [21. The matrix unit](21_the_matrix_unit.ipynb) | one tile product | 1 | 15 |
# | [24. Accumulating over K](24_accumulating_over_k.ipynb) | the loop inside the round | 2 | 15 |
# | [25. A whole matmul](25_a_whole_matmul.ipynb) | your own, from an empty cell | 2 | 45 |
#
# From there, go straight on through Part 4. Part 5 compares this card with the machines that you know.

# %% [markdown]
# ## The lessons
#
# {{contents}}

# %% [markdown]
# ## Glossary
#
# {{glossary}}
