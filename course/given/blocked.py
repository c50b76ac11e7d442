"""Lesson 28's matmul: a block of the output at a time, from two strips that stay in L1.

LEFT holds the block's rows of A and RIGHT its columns of B, all of K long and each laid out row by
row. A strip always takes the pages of a full block, so that none crosses the end of its buffer.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import matmul, naive
from course.given.host import Outcome
from course.given.matmul import LEFT, OUT, RIGHT, Job

Area = tuple[range, range]
"""The rows and the columns of a rectangle of tiles."""
Share = Callable[[int, Job], Area]
"""From a core's number to its part of the output."""

# Four registers, which is all that a round has when they hold float32.
SUB_BLOCK = (2, 2)
OUT_PAGES = 8


def pieces(rows: range, columns: range, height: int, width: int) -> Iterator[Area]:
    """Cut a rectangle into pieces, row by row. Those on the far edges may be smaller."""
    for top in range(0, len(rows), height):
        for left in range(0, len(columns), width):
            yield rows[top : top + height], columns[left : left + width]


def fetch(core: km.Reader | km.Writer, buffer: int, address: int, stride: int, area: Area) -> None:
    """Start reading a rectangle of a matrix `stride` tiles wide into pages already reserved."""
    tensor, start = core.accessor(address), core.get_write_ptr(buffer)
    for slot, (row, column) in enumerate(product(*area)):
        core.noc_async_read_page(row * stride + column, tensor, start + slot * tensor.page_bytes)


def read_block(core: km.Reader, job: Job, rows: range, columns: range) -> None:
    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    fetch(core, RIGHT, job.b, job.Nt, (range(job.Kt), columns))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


def multiply_sub_block(core: km.Compute, Kt: int, stride: int, rows: range, columns: range) -> None:
    """Sum a sub-block over K into the registers, row by row.

    `rows` and `columns` count from the block's corner, and the block is `stride` tiles wide.
    """
    shape = (0, len(columns), len(rows), Kt)
    core.matmul_block_init(LEFT, RIGHT, *shape)
    for k in range(Kt):
        core.matmul_block(LEFT, RIGHT, rows[0] * Kt + k, k * stride + columns[0], 0, *shape)


def multiply_block(core: km.Compute, job: Job, rows: range, columns: range) -> None:
    core.cb_wait_front(LEFT, job.height * job.Kt)
    core.cb_wait_front(RIGHT, job.Kt * job.width)
    for down, across in pieces(range(len(rows)), range(len(columns)), *SUB_BLOCK):
        core.tile_regs_acquire()
        multiply_sub_block(core, job.Kt, len(columns), down, across)
        naive.send_registers(core, len(down) * len(across))
    core.cb_pop_front(LEFT, job.height * job.Kt)
    core.cb_pop_front(RIGHT, job.Kt * job.width)


def write_block(core: km.Writer, job: Job, rows: range, columns: range) -> None:
    for sub_block in pieces(rows, columns, *SUB_BLOCK):
        for m, n in product(*sub_block):
            naive.store(core, job.out, m * job.Nt + n)


def whole(me: int, job: Job) -> Area:
    return range(job.Mt), range(job.Nt)


def kernels(
    share: Share = whole,
    read: Callable[[km.Reader, Job, range, range], None] = read_block,
    multiply: Callable[[km.Compute, Job, range, range], None] = multiply_block,
    write: Callable[[km.Writer, Job, range, range], None] = write_block,
) -> matmul.Kernels:
    """Three kernels that go through a core's share, calling their own step for each block."""

    def each_block(core: Any, step: Callable[..., None]) -> None:
        for command in core.commands():
            job = Job(*command.args)
            for block in pieces(*share(core.me(), job), job.height, job.width):
                step(core, job, *block)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
        each_block(core, multiply)

    return matmul.Kernels(
        lambda core: each_block(core, read), compute, lambda core: each_block(core, write)
    )


def run(
    a: ArrayLike,
    b: ArrayLike,
    block: tuple[int, int] = (4, 4),
    copies: int = 2,
    grid: tuple[int, int] = (1, 1),
    using: matmul.Kernels | None = None,
    **options: Any,
) -> Outcome:
    """`a @ b` in blocks of (height, width) tiles, with room in L1 for `copies` of each strip.

    `using` replaces `kernels()`. The other options are `matmul.run`'s.
    """
    if min(*block, copies) < 1:
        raise ValueError(f"a block of {block} in {copies} copies: each must be at least 1")
    Kt = matmul.tile_counts(a, b)[1]
    pages = (copies * block[0] * Kt, copies * Kt * block[1], OUT_PAGES)
    words = (*block, *grid)
    return matmul.run(using or kernels(), a, b, pages=pages, more_words=words, **options)


def run_one_block(multiply: Callable[[km.Compute], None], a: ArrayLike, b: ArrayLike) -> Outcome:
    """`a @ b` as one block. `multiply` finds both strips waiting, and pushes the tiles in order."""
    Mt, Kt, Nt = matmul.tile_counts(a, b)

    def with_strips(core: km.Compute, *_: Any) -> None:
        core.cb_wait_front(LEFT, Mt * Kt)
        core.cb_wait_front(RIGHT, Kt * Nt)
        multiply(core)
        core.cb_pop_front(LEFT, Mt * Kt)
        core.cb_pop_front(RIGHT, Kt * Nt)

    def write(core: km.Writer, job: Job, *_: range) -> None:
        for page in range(Mt * Nt):
            naive.store(core, job.out, page)

    return run(a, b, (Mt, Nt), copies=1, using=kernels(multiply=with_strips, write=write))
