"""What each step of the student's matmul must gain, once `builds` has found its product right."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

import komorebi_lite as km
from autograder import Failure, Trial
from course.given.matmul import Precision, tile_counts
from course.given.measuring import Measured
from course.kit.judges.builds import (
    RUNNING_PROBLEM,
    Built,
    judge_operands,
    judge_running_problem,
)
from course.kit.judges.lineage import OPENING
from course.kit.judges.losses import largest_loss
from course.kit.judges.matmul import operands
from course.kit.judges.tensors import Matrix, off_by
from komorebi_lite.card.grid import COLUMNS, panel_of
from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.tiles import TILE

Tiles = Sequence[int | range]
"""Mt, Kt and Nt. One that is a range is drawn from it."""

# Up to this K, sums of -1, 0 and 1 stay among the whole numbers that bfloat16 holds.
_EXACT_DEPTH = 1500
# Most sizes of block and slice divide this.
_FULL = 24
_RETRIED_PRODUCTS = 1500


def ragged_shape(rng: np.random.Generator, tiles: Tiles) -> tuple[int, int, int]:
    """An (M, K, N) with so many tiles, whose last tile in each direction is partly filled."""
    counts = [int(rng.choice(it)) if isinstance(it, range) else it for it in tiles]
    rows, inner, columns = (TILE * count - int(rng.integers(1, TILE // 2)) for count in counts)
    return rows, inner, columns


def judge_step(trial: Trial, matmul: Callable[..., Any], tiles: Tiles = ()) -> Built:
    """The exact product, of the running problem if the case is named for it."""
    if trial.case == RUNNING_PROBLEM:
        return judge_running_problem(trial, matmul)
    a, b = operands(trial.rng, ragged_shape(trial.rng, tiles))
    a *= trial.rng.random(a.shape) < _EXACT_DEPTH / len(b)
    try:
        return judge_operands(trial, matmul, a, b)
    except Failure as wrong:
        if trial.explains and (not wrong.cause or wrong.cause.startswith(OPENING)):
            wrong.cause = f"{_slip_at_an_edge(trial, matmul, a, b)} {wrong.cause}".strip()
        raise


def _slip_at_an_edge(trial: Trial, matmul: Callable[..., Any], a: Matrix, b: Matrix) -> str:
    """Tries again with zeros added, so that no slice, and then no block, is a short one."""
    if np.prod(tile_counts(a, b)) > _RETRIED_PRODUCTS:
        return ""
    rows, inner, columns = (-size % (_FULL * TILE) for size in (*a.shape, b.shape[1]))
    for (down, deep, across), size, piece in (
        (
            (0, inner, 0),
            "K, so that every slice was full",
            "the last slice, which is shorter than the others: its number of steps",
        ),
        (
            (rows, 0, columns),
            "M and N, so that every block was full",
            "a block that is smaller than the others: its loops, the rt and ct of its sub-blocks",
        ),
    ):
        left, right = np.pad(a, ((0, down), (0, deep))), np.pad(b, ((0, deep), (0, across)))
        with suppress(km.KomorebiError, Failure):
            judge_operands(replace(trial, explains=False), matmul, left, right)
            return (
                f"The check tried again with zeros added to {size}, and your result was right. So "
                f"look at {piece}, and its strides in L1."
            )
    return ""


def judge_roughly(trial: Trial, matmul: Callable[..., Any], tiles: Tiles, percent: float) -> Built:
    """The product of bell-curve numbers, with a typical error of at most `percent`."""
    rows, inner, columns = ragged_shape(trial.rng, tiles)
    a, b = trial.rng.normal(size=(rows, inner)), trial.rng.normal(size=(inner, columns))
    # Wide enough for any rounding, so that only a misplaced tile is called a wrong one.
    built = judge_operands(trial, matmul, a, b, tolerance=2 * np.sqrt(inner))
    error = round(100 * off_by(built.run.values, a @ b), 2)
    advice = _largest_loss(built, error) if error > percent and trial.explains else ""
    trial.budget(error, "% error", limit=percent, advice=advice)
    return built


def _largest_loss(built: Built, error: float) -> str:
    settings, tensors = built.run.trace.program.compute, built.tensors
    inputs = min(tensors["A"], tensors["B"], key=lambda it: it.page_bytes).dtype
    out = tensors["out"]
    used = Precision(settings["math_fidelity"], settings["fp32_dest_acc_en"], inputs, out.dtype)
    packs = built.run.calls("pack_tile") / out.pages
    return largest_loss(built.inputs["A"], built.inputs["B"], used, error, packs)


def expect_blocks(trial: Trial, built: Built, side: int = 4, slack: float = 0.25) -> None:
    """Little more is read than square blocks of that side need, and `matmul_block` does its job."""
    Mt, Kt, Nt = tile_counts(*built.inputs.values())
    tiles = Kt * (Mt * -(-Nt // side) + Nt * -(-Mt // side))
    advice = (
        f"Each tile of A left DRAM {built.times_read('A'):.1f} times, and each tile of B "
        f"{built.times_read('B'):.1f} times. A wider block reads A less often, and a taller one B."
    )
    if twice := _made_twice(built.run):
        advice = f"{twice} If your blocks overlap, make each loop over them step by a block's size."
    limit = int((1 + slack) * tiles * 2 * TILE**2)
    trial.budget(built.run.count("dram_read_bytes"), "bytes read", limit=limit, advice=advice)
    calls = built.run.calls("matmul_block") + built.run.calls("matmul_tiles")
    if min(Mt, Nt) >= side and built.run.count("tile_products") < 1.5 * calls:
        raise Failure(
            f"Compute needed {calls:,} calls for {built.run.count('tile_products'):,} products.",
            cause="The last piece is missing: make sub-blocks of several tiles with matmul_block.",
        )


def _made_twice(run: Measured) -> str:
    """It counts the pages that were written, since a host may pad the output."""
    tiles, writes = len(run.trace.origins), run.count("dram_writes")
    found = f"The output's {tiles:,} tiles took {writes:,} writes, so some were made twice."
    return found * (writes > tiles)


def expect_several_cores(built: Built) -> None:
    if len(built.run.cores) == 1:
        raise Failure(
            f"Core {built.run.cores[0]} made every tile product.",
            cause="Send the command to a group of cores, and give each its own part of the output.",
        )


def expect_shares_apart(built: Built) -> None:
    """No two cores write the same tile. With several commands that can be a sum, and is allowed."""
    out, trace = built.tensors["out"], built.run.trace
    if len(trace.events) != 1:
        return
    writers: dict[int, int] = {}
    for span in (it for it in trace.spans if it.state == "transfer"):
        end = span.subject[1][0]
        is_tile = (end.memory, end.holder, span.amount) == ("dram", out.address, out.page_bytes)
        if is_tile and (first := writers.setdefault(end.page, span.core)) != span.core:
            tile = divmod(end.page, tile_counts(*built.inputs.values())[2])
            raise Failure(
                f"The product is right, but cores {min(first, span.core)} and "
                f"{max(first, span.core)} both made the output's tile {tile}.",
                cause="Their shares overlap, so work is done twice. Each share must end where the "
                "next begins, and each block must stop at the end of its core's own share.",
            )


def expect_each_tile_once(trial: Trial, built: Built) -> None:
    expect_several_cores(built)
    for name in built.inputs:
        if built.times_read(name) > 1:
            address = built.tensors[name].address
            readers = [it for it in built.run.cores if built.run.count("dram_reads", it, address)]
            raise Failure(
                f"The average tile of {name} left DRAM {built.times_read(name):.2g} times, and "
                f"should leave once. {counted(len(readers), 'core')} read {name}.",
                cause=_why_read_again(built.run, name, readers),
            )
    calls = ("noc_async_write_multicast", "noc_async_write_multicast_loopback_src")
    if not any(map(built.run.calls, calls)):
        raise Failure(
            "Each tile left DRAM once, but no core called noc_async_write_multicast.",
            cause="This exercise asks for one write that reaches a whole team.",
        )
    trial.show(lambda: km.views.card(built.run.event, show="traffic"))


def _why_read_again(run: Measured, name: str, readers: Sequence[int]) -> str:
    teams = [divmod(core, COLUMNS)[name == "B"] for core in readers]
    if len(set(teams)) < len(teams):
        return "In each team only one core may fetch. It multicasts to the others."
    found = f"That is one core in each {'column' if name == 'B' else 'row'}, as it should be."
    if twice := _made_twice(run):
        return f"{found} {twice} A block must stop at the end of its core's own share."
    return (
        f"{found} But it fetches some tiles more than once. Either its share is cut into several "
        "blocks, which each fetch again, or it fetches past the edge of its block or slice."
    )


def expect_both_panels(built: Built) -> None:
    if len(set(map(panel_of, built.run.cores))) < 2:
        raise Failure(
            f"All the cores that multiplied ({len(built.run.cores)}) are in one panel.",
            cause="An output of this size must use both. Make the rectangle more than 6 across, "
            "and give each panel its own team for A.",
        )


def two_counts(got: Any, question: str) -> tuple[int, int]:
    """An answer that must be a pair of whole numbers, such as a block's size."""
    if np.shape(got) != (2,):
        raise Failure(f"{question} gave {got!r:.80}, and should give a pair of numbers.")
    if not all(isinstance(it, int | np.integer) for it in got):
        raise Failure(
            f"{question} gave {got!r:.80}, and should give two whole numbers, of type int.",
            cause="`/` and `** 0.5` give floats. Use `//`, or round with `int`.",
        )
    return int(got[0]), int(got[1])
