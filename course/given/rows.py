"""Lesson 40's host: a matrix goes through X a strip at a time, and a tile of ones waits in ONES."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given import layers
from course.given.host import Outcome, run_on_tiles

X, ONES, WORK, COLUMN, OUT = 0, 1, 2, 3, layers.OUT


def run(
    step: Callable[[km.Compute, int], None],
    x: ArrayLike,
    out_tiles: int | None = None,
    commands: int = 1,
) -> Outcome:
    """Call `step(core, Wt)` with each strip of Wt tiles at the front of X, which it does not pop.

    The step sends `out_tiles` tiles to OUT, or else Wt. It may keep a strip in WORK and a tile in
    COLUMN.
    """
    Mt, Wt = (-(-side // 32) for side in np.shape(x))
    Nt = out_tiles or Wt

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            layers.fetch(core, ONES, command.a1, 0, 1)
            for m in range(Mt):
                layers.fetch(core, X, command.a0, m * Wt, Wt)

    def compute(core: km.Compute) -> None:
        core.compute_kernel_hw_startup(X, ONES, OUT)
        for _ in core.commands():
            core.cb_wait_front(ONES, 1)
            for _ in range(Mt):
                core.cb_wait_front(X, Wt)
                step(core, Wt)
                core.cb_pop_front(X, Wt)
            core.cb_pop_front(ONES, 1)

    def writer(core: km.Writer) -> None:
        for command in core.commands():
            for m in range(Mt):
                layers.store(core, OUT, command.a2, m * Nt, Nt)

    program = km.Program(
        "rows",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(X, "bfloat16", pages=2 * Wt, name="x"),
            km.Buffer(ONES, "bfloat16", pages=1, name="ones"),
            km.Buffer(WORK, "bfloat16", pages=Wt, name="work"),
            km.Buffer(COLUMN, "bfloat16", pages=1, name="column"),
            km.Buffer(OUT, "bfloat16", pages=2 * Nt, name="out"),
        ],
    )
    return run_on_tiles(
        program,
        {"x": x, "ones": np.ones((32, 32))},
        (32 * Mt, 32 * Nt),
        lambda x, ones, out: [(x, ones, out)] * commands,
    )
