"""Lesson 39's layer, `x @ w + bias`: the weights stay in L1, and x goes by a strip at a time.

A strip is one row of tiles. The bias is stored as 32 equal rows, so that it fills whole tiles.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import komorebi_lite as km
from course.given import matmul
from course.given.host import Outcome, run_on_tiles

X, W, BIAS, SPARE, OUT = 0, 1, 2, 3, 16


class Job(NamedTuple):
    """A command's words by name: `Job(*command.args)`."""

    Mt: int
    Kt: int
    Nt: int
    x: int
    w: int
    bias: int
    out: int


def fetch(core: km.Reader, buffer: int, address: int, first: int, count: int) -> None:
    """Bring `count` pages of a tensor, from page `first` on, into a buffer, and push them."""
    core.cb_reserve_back(buffer, count)
    tensor, start = core.accessor(address), core.get_write_ptr(buffer)
    for n in range(count):
        core.noc_async_read_page(first + n, tensor, start + n * tensor.page_bytes)
    core.noc_async_read_barrier()
    core.cb_push_back(buffer, count)


def send(core: km.Compute, buffer: int, count: int = 1) -> None:
    """End a round: pack the first `count` registers into a buffer, and push them."""
    core.tile_regs_commit()
    core.cb_reserve_back(buffer, count)
    core.tile_regs_wait()
    for register in range(count):
        core.pack_tile(register, buffer)
    core.tile_regs_release()
    core.cb_push_back(buffer, count)


def store(core: km.Writer, buffer: int, address: int, first: int, count: int) -> None:
    """Write `count` pages from the front of a buffer to a tensor, from page `first` on."""
    core.cb_wait_front(buffer, count)
    tensor, start = core.accessor(address), core.get_read_ptr(buffer)
    for n in range(count):
        core.noc_async_write_page(first + n, tensor, start + n * tensor.page_bytes)
    core.noc_async_write_barrier()
    core.cb_pop_front(buffer, count)


def reader(core: km.Reader) -> None:
    for command in core.commands():
        job = Job(*command.args)
        fetch(core, W, job.w, 0, job.Kt * job.Nt)
        fetch(core, BIAS, job.bias, 0, job.Nt)
        for m in range(job.Mt):
            fetch(core, X, job.x, m * job.Kt, job.Kt)


def writer(core: km.Writer) -> None:
    for command in core.commands():
        job = Job(*command.args)
        for m in range(job.Mt):
            store(core, OUT, job.out, m * job.Nt, job.Nt)


def each_strip(step: Callable[[km.Compute, int, int], None]) -> Callable[[km.Compute], None]:
    """A compute kernel that calls `step(core, Kt, Nt)` with each strip at the front of X.

    It does all the waiting and popping on X, W and BIAS.
    """

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(X, W, OUT, order=km.SrcOrder.Reverse)
        for command in core.commands():
            job = Job(*command.args)
            core.cb_wait_front(W, job.Kt * job.Nt)
            core.cb_wait_front(BIAS, job.Nt)
            for _ in range(job.Mt):
                core.cb_wait_front(X, job.Kt)
                step(core, job.Kt, job.Nt)
                core.cb_pop_front(X, job.Kt)
            core.cb_pop_front(W, job.Kt * job.Nt)
            core.cb_pop_front(BIAS, job.Nt)

    return compute


def bias_tiles(bias: ArrayLike) -> NDArray[Any]:
    return np.tile(bias, (32, 1))


def run(
    compute: Callable[[km.Compute], None],
    x: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike,
    reader: Callable[[km.Reader], None] = reader,
    commands: int = 1,
) -> Outcome:
    """Run a layer on one core. SPARE has room for one strip of the output."""
    Mt, Kt, Nt = matmul.tile_counts(x, w)
    program = km.Program(
        "layer",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(X, "bfloat16", pages=2 * Kt, name="x"),
            km.Buffer(W, "bfloat16", pages=Kt * Nt, name="w"),
            km.Buffer(BIAS, "bfloat16", pages=Nt, name="bias"),
            km.Buffer(SPARE, "bfloat16", pages=Nt, name="spare"),
            km.Buffer(OUT, "bfloat16", pages=2 * Nt, name="out"),
        ],
    )
    return run_on_tiles(
        program,
        {"x": x, "w": w, "bias": bias_tiles(bias)},
        (32 * Mt, 32 * Nt),
        lambda x, w, bias, out: [(Mt, Kt, Nt, x, w, bias, out)] * commands,
    )
