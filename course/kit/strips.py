"""Judging a function that multiplies one block, whose two strips are waiting in L1."""

from collections.abc import Callable
from functools import partial
from itertools import product

import komorebi_lite as km
from autograder import Trial
from course.given import blocked, naive
from course.given.host import Outcome
from course.given.matmul import LEFT, RIGHT, USUAL, Job, Precision
from course.kit.products import judge_product

_ADVICE = "A strip's stride is its own width: Kt for A's, and `width` for B's."


def judge_block(
    trial: Trial,
    answer: Callable[[km.Compute, int, int, int], None],
    shape: tuple[int, int, int],
    block: tuple[int, int],
    precision: Precision = USUAL,
) -> Outcome:
    """`answer(core, Kt, height, width)` must send a block's tiles to OUT, row by row."""

    def multiply(core: km.Compute, job: Job, rows: range, columns: range) -> None:
        core.cb_wait_front(LEFT, job.height * job.Kt)
        core.cb_wait_front(RIGHT, job.Kt * job.width)
        core.matmul_init(LEFT, RIGHT)
        answer(core, job.Kt, len(rows), len(columns))
        core.cb_pop_front(LEFT, job.height * job.Kt)
        core.cb_pop_front(RIGHT, job.Kt * job.width)

    def write(core: km.Writer, job: Job, rows: range, columns: range) -> None:
        for m, n in product(rows, columns):
            naive.store(core, job.out, m * job.Nt + n)

    using = blocked.kernels(multiply=multiply, write=write)
    run = partial(blocked.run, block=block, using=using, precision=precision)
    return judge_product(trial, run, shape, stride_advice=_ADVICE)
