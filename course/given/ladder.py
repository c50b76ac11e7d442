"""Part 4's running problem, each lesson's run of it, and the charts that compare those runs."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

import komorebi_lite as km
from course.given import blocked, grid, matmul, multicast, naive, ragged
from course.given.host import Outcome
from komorebi_lite.card import costs
from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.matrix_unit import FIDELITIES

Mt, Kt, Nt = 20, 12, 18
_rng = np.random.default_rng(4)
A = _rng.integers(-1, 2, (32 * Mt, 32 * Kt)).astype(np.float32)
B = _rng.integers(-1, 2, (32 * Kt, 32 * Nt)).astype(np.float32)


class Step(NamedTuple):
    name: str
    run: Callable[..., Outcome]
    kept: bool = True
    """Whether later lessons' charts show it too."""


STEPS = {
    25: Step("tile by tile", naive.run),
    26: Step("B transposed", lambda a, b: ragged.run(a, b.T), kept=False),
    27: Step("fewer barriers", partial(blocked.run, block=(1, 1))),
    28: Step("blocks", blocked.run),
    29: Step("60 cores", grid.run),
    30: Step("A shared", partial(multicast.run_strips, read=multicast.read_sharing_a)),
    31: Step("both shared", multicast.run_strips),
    32: Step(
        "LoFi, bfp8_b",
        partial(multicast.run_strips, precision=matmul.Precision("LoFi", inputs="bfp8_b")),
    ),
}


@cache
def result(lesson: int) -> Outcome:
    """The running problem, as that lesson solves it. It is run once, when first asked for."""
    return STEPS[lesson].run(A, B)


def results(lesson: int) -> dict[str, Outcome]:
    """The main steps before a lesson, and then its own, by name."""
    return {
        f"{number}: {step.name}": result(number)
        for number, step in STEPS.items()
        if number == lesson or (number < lesson and step.kept)
    }


def floor(cores: int = 1, fidelity: str = "HiFi4") -> int:
    """The cycles that the running problem would take if that many matrix units never paused."""
    return -(-Mt * Kt * Nt // cores) * costs.MATMUL_PHASE * FIDELITIES[fidelity]


def chart(lesson: int, yours: Mapping[str, int] | None = None) -> Any:
    """Each step's cycles so far, and the student's own, against the floor of this lesson's step."""
    trace = result(lesson).trace
    cores = len({core for name, core, _ in trace.counters if name == "tile_products"})
    cycles = {name: run.cycles for name, run in results(lesson).items()}
    cycles = dict(sorted({**cycles, **(yours or {})}.items(), key=lambda bar: bar[0][:2]))
    least = floor(cores, trace.program.compute["math_fidelity"])
    label = f"the floor for {counted(cores, 'core')}"
    title = "Cycles for the running problem"
    return km.views.bars(cycles, "cycles", least, cores > 1, title, label, marked=yours or ())
