"""Lesson 26's matmul: A times the transpose of B, for matrices of any size."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import naive
from course.given.host import Outcome
from course.given.matmul import LEFT, OUT, RIGHT, Job


def reader(core: km.Reader) -> None:
    for command in core.commands():
        job = Job(*command.args)
        for m in range(job.Mt):
            for n in range(job.Nt):
                for k in range(job.Kt):
                    naive.fetch_pair(core, job.a, m * job.Kt + k, job.b, n * job.Kt + k)


def compute(core: km.Compute) -> None:
    core.compute_kernel_hw_startup(LEFT, RIGHT, OUT, order=km.SrcOrder.Reverse)
    core.matmul_init(LEFT, RIGHT, transpose=1)
    for command in core.commands():
        job = Job(*command.args)
        for _ in range(job.Mt * job.Nt):
            naive.accumulate(core, job.Kt)


def run(
    a: ArrayLike,
    b: ArrayLike,
    reader: Callable[[km.Reader], None] = reader,
    compute: Callable[[km.Compute], None] = compute,
    **options: Any,
) -> Outcome:
    """`a @ b.T`, where `b` is N x K. The options are `matmul.run`'s."""
    return naive.run(a, b, reader, compute, transposed=True, **options)
