"""Lesson 39's starting point: a layer as three programs, which hand over through DRAM."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import blocked, layers, matmul
from course.given.host import Outcome, run_on_tiles
from course.given.layers import BIAS, OUT, X


def run(x: ArrayLike, w: ArrayLike, bias: ArrayLike) -> dict[str, Outcome]:
    """`relu(x @ w + bias)` on one core, and what each of its three steps did."""
    product = blocked.run(x, w, block=(4, matmul.tile_counts(x, w)[2]))
    summed = _map("bias", _add_bias, x=product.values, bias=layers.bias_tiles(bias))
    return {"product": product, "bias": summed, "ReLU": _map("relu", _relu, x=summed.values)}


def _add_bias(core: km.Compute, n: int) -> None:
    core.add_init(X, BIAS)
    core.add_tiles(X, BIAS, n, n, 0)


def _relu(core: km.Compute, n: int) -> None:
    core.copy_init(X)
    core.copy_tile(X, n, 0)
    core.relu_tile_init()
    core.relu_tile(0)


def _map(name: str, operation: Callable[[km.Compute, int], None], **inputs: ArrayLike) -> Outcome:
    """Put each tile of `x` through an operation, with the bias in L1 if there is one."""
    Mt, Nt = (-(-side // 32) for side in np.shape(inputs["x"]))

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            job = layers.Job(*command.args)
            if job.bias:
                layers.fetch(core, BIAS, job.bias, 0, Nt)
            for m in range(Mt):
                layers.fetch(core, X, job.x, m * Nt, Nt)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(X, BIAS, OUT)
        for command in core.commands():
            job = layers.Job(*command.args)
            if job.bias:
                core.cb_wait_front(BIAS, Nt)
            for _ in range(Mt):
                core.cb_wait_front(X, Nt)
                for n in range(Nt):
                    core.tile_regs_acquire()
                    operation(core, n)
                    layers.send(core, OUT)
                core.cb_pop_front(X, Nt)
            if job.bias:
                core.cb_pop_front(BIAS, Nt)

    names = {X: "x", BIAS: "bias", OUT: "out"}
    program = km.Program(
        name,
        kernels={"reader": reader, "compute": compute, "writer": layers.writer},
        buffers=[km.Buffer(n, "bfloat16", pages=2 * Nt, name=names[n]) for n in names],
    )
    return run_on_tiles(
        program, inputs, (32 * Mt, 32 * Nt), lambda x, out, bias=0: [(Mt, Nt, Nt, x, 0, bias, out)]
    )
