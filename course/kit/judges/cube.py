"""Inputs and verdicts for the cube core's exercises."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km
from autograder import Failure, Trial
from course.kit.compare import whole_numbers
from komorebi_lite import cube


def operands(trial: Trial, m: int, k: int, n: int) -> tuple[NDArray[Any], ...]:
    """A and B in float16, and their exact product in float32."""
    a, b = whole_numbers(trial.rng, (m, k), 4), whole_numbers(trial.rng, (k, n), 4)
    return a.astype(np.float16), b.astype(np.float16), a @ b


def launched(trial: Trial, kernel: Callable[..., None], **arguments: Any) -> cube.CubeRun:
    """Launch a kernel, and offer its timeline."""
    run = cube.launch(kernel, **arguments)
    trial.show(lambda: km.views.timeline(run))
    return run


def expect_both_cores(run: cube.CubeRun) -> None:
    """Fail unless each vector core asked the cube for some of the result."""
    for index in (0, 1):
        if not run.trace.count("L0C to GM", index):
            raise Failure(f"Vector core {index} asked for no product. Give each core its share.")
