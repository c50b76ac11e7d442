"""Judging a function that multiplies one block, whose two strips are waiting in L1."""

from collections.abc import Callable
from functools import partial
from itertools import product

import komorebi_lite as km
from autograder import Trial
from course.given import blocked, naive
from course.given.host import Outcome
from course.given.matmul import LEFT, RIGHT, USUAL, Job, Precision
from course.kit.judges.matmul import Suspects, judge_product

_ADVICE = "An index counts from the front of its strip: see how that strip is laid out."


def judge_block(
    trial: Trial,
    answer: Callable[[km.Compute, int, int, int], None],
    shape: tuple[int, int, int],
    block: tuple[int, int],
    precision: Precision = USUAL,
    read: Callable[[km.Reader, Job, range, range], None] = blocked.read_block,
    suspects: Suspects | None = None,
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

    using = blocked.kernels(read=read, multiply=multiply, write=write)
    run = partial(blocked.run, block=block, using=using, precision=precision)
    return judge_product(trial, run, shape, suspects, _ADVICE)
