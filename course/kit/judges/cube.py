"""Inputs and verdicts for the cube core's exercises."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km
from autograder import Failure, Trial
from course.kit.compare import expect_elements, whole_numbers
from komorebi_lite import cube
from komorebi_lite.cube.matmul import Product
from komorebi_lite.engine.faults import counted, folded


def operands(trial: Trial, m: int, k: int, n: int) -> tuple[NDArray[Any], ...]:
    """A and B in float16, and their exact product in float32."""
    a, b = whole_numbers(trial.rng, (m, k), 4), whole_numbers(trial.rng, (k, n), 4)
    return a.astype(np.float16), b.astype(np.float16), a @ b


def launched(trial: Trial, kernel: Callable[..., None], **arguments: Any) -> cube.CubeRun:
    """Launch a kernel, and offer its timeline."""
    run = cube.launch(kernel, **arguments)
    trial.show(lambda: km.views.timeline(run))
    return run


def products_of(run: cube.CubeRun) -> list[tuple[int, Product]]:
    """Each product that was asked for, with its vector core."""
    counters = run.trace.counters.items()
    return [(core, it) for (name, core, it), n in counters if name == "products" for _ in range(n)]


def expect_product(
    run: cube.CubeRun,
    got: NDArray[Any],
    expected: NDArray[Any],
    suspects: dict[str, Any] | None = None,
) -> None:
    """Fail unless the result is right, and say which part was bound or stored wrongly."""
    try:
        expect_elements(got, expected, suspects)
    except Failure as failure:
        cause = next(_slips(products_of(run), got.shape), failure.cause)
        raise Failure(str(failure), cause) from None


def _slips(products: list[tuple[int, Product]], shape: tuple[int, ...]) -> Iterator[str]:
    if not products:
        yield "No product was asked for. Bind A and B, and then call `iterate_all`."
        return
    steps: dict[tuple[range, ...], list[range]] = {}
    made = np.zeros(shape, bool)
    for core, (_, a, b, target, _) in products:
        (rows, a_steps), (columns, b_steps) = a.ranges, b.ranges
        told = f"Vector core {core} multiplies {a.tensor} by {b.tensor}"
        if a_steps != b_steps:
            yield f"{told}. The columns of A and the rows of B must be the same range of K."
        if target and target.window != (rows, columns):
            yield (
                f"{told}, and stores that in {target}. That product is {folded('row', rows)} and "
                f"{folded('column', columns)} of the result. Cut the target and the operand with "
                "the same range, which is this core's own."
            )
        if a_steps in steps.setdefault((rows, columns), []):
            yield f"{told}, and that product was made before. Each core needs a part of its own."
        steps[rows, columns].append(a_steps)
        made[rows.start : rows.stop, columns.start : columns.stop] = True
    if not made.all():
        rows_left, columns_left = (np.flatnonzero((~made).any(axis=it)) for it in (1, 0))
        sizes = {f"{len(rows)} x {len(columns)}" for rows, columns in steps}
        yield (
            f"No product was made for {folded('row', rows_left)}, {folded('column', columns_left)}"
            f". The requests must cover all {shape[0]} x {shape[1]} results, and yours cover "
            f"{counted(len(steps), 'part')} of {' or '.join(sorted(sizes))}. "
            + _too_little(products[0][1].matmul.tiling, next(iter(steps)))
        )
    if not any(it.atomic for _, it in products) and len(steps) < len(products):
        yield "A later product replaced an earlier one. Parts of K must be added, atomically."


def _too_little(tiling: cube.Tiling, part: tuple[range, ...]) -> str:
    for axis, side in zip("mn", part, strict=True):
        if 2 * len(side) == getattr(tiling, f"single_core_{axis}"):
            return (
                f"A part is half of the tiling's single_core_{axis}. That size is already one "
                "core's share, so do not halve it."
            )
    return (
        "Take the sizes from the tensors' `.shape`, and look at where each share or loop starts "
        "and ends."
    )


def short_of_slots(tiling: cube.Tiling, name: str) -> str:
    """Why blocks of operand "a" or "b" do not last from one use to the next, if they do not."""
    side, deep = tiling.side(name), -(-tiling.single_core_k // tiling.base_k)
    if name == "ba"[tiling.iterate_order]:
        need, what = deep, f"One {'column' if name == 'b' else 'row'} of its blocks"
    else:
        need = deep * -(-side.single // side.base)
        what = "In this order it is reused only if all of it fits, which"
    if side.depth >= need:
        return ""
    return (
        f"{name.upper()} has {counted(side.depth, 'slot')} in L1 (step_k{name} x "
        f"step_{side.axis}). {what} takes {need}. With fewer, each block is replaced before its "
        "next use."
    )


def expect_both_cores(run: cube.CubeRun) -> None:
    """Fail unless each vector core asked the cube for some of the result."""
    for index in (0, 1):
        if not run.trace.count("L0C to GM", index):
            raise Failure(f"Vector core {index} asked for no product. Give each core its share.")
