"""Lesson 25's matmul: one core, one output tile at a time, two tiles fetched for each product."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import matmul
from course.given.host import Outcome
from course.given.matmul import LEFT, OUT, RIGHT, Job


def fetch_pair(core: km.Reader, a: int, a_page: int, b: int, b_page: int) -> None:
    """Bring one tile of A into LEFT and one of B into RIGHT."""
    core.cb_reserve_back(LEFT, 1)
    core.cb_reserve_back(RIGHT, 1)
    core.noc_async_read_page(a_page, core.accessor(a), core.get_write_ptr(LEFT))
    core.noc_async_read_page(b_page, core.accessor(b), core.get_write_ptr(RIGHT))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, 1)
    core.cb_push_back(RIGHT, 1)


def accumulate(core: km.Compute, Kt: int) -> None:
    """Sum the products of the next Kt pairs, and send the sum to OUT."""
    core.tile_regs_acquire()
    for _ in range(Kt):
        core.cb_wait_front(LEFT, 1)
        core.cb_wait_front(RIGHT, 1)
        core.matmul_tiles(LEFT, RIGHT, 0, 0, 0)
        core.cb_pop_front(LEFT, 1)
        core.cb_pop_front(RIGHT, 1)
    send_registers(core, 1)


def send_registers(core: km.Compute, count: int) -> None:
    """End a round: pack the first `count` registers into OUT, a page at a time."""
    core.tile_regs_commit()
    core.tile_regs_wait()
    for register in range(count):
        core.cb_reserve_back(OUT, 1)
        core.pack_tile(register, OUT)
        core.cb_push_back(OUT, 1)
    core.tile_regs_release()


def store(core: km.Writer, out: int, page: int) -> None:
    """Write the next tile of OUT to a page of the output."""
    core.cb_wait_front(OUT, 1)
    core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
    core.noc_async_write_barrier()
    core.cb_pop_front(OUT, 1)


def reader(core: km.Reader) -> None:
    for command in core.commands():
        job = Job(*command.args)
        for m in range(job.Mt):
            for n in range(job.Nt):
                for k in range(job.Kt):
                    fetch_pair(core, job.a, m * job.Kt + k, job.b, k * job.Nt + n)


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT)
    for command in core.commands():
        job = Job(*command.args)
        for _ in range(job.Mt * job.Nt):
            accumulate(core, job.Kt)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        job = Job(*command.args)
        for page in range(job.Mt * job.Nt):
            store(core, job.out, page)


def run(
    a: ArrayLike,
    b: ArrayLike,
    reader: Callable[[km.Reader], None] = reader,
    compute: Callable[[km.Compute], None] = compute,
    writer: Callable[[km.Writer], None] = writer,
    **options: Any,
) -> Outcome:
    """`a @ b`, with any kernel replaced by one of yours. The options are `matmul.run`'s."""
    return matmul.run(matmul.Kernels(reader, compute, writer), a, b, **options)
