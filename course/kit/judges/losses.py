"""Which of a matmul's roundings loses most."""

from typing import Any

import numpy as np

from course.given import naive
from course.given.matmul import Precision
from course.kit.judges.tensors import Matrix, off_by
from komorebi_lite.numerics.tiles import TILE


def largest_loss(a: Matrix, b: Matrix, precision: Precision, total: float, packs: float = 1) -> str:
    """`total` is the run's error in percent, and `packs` how often it packed each output tile.

    Each setting is tried alone on a corner of the problem, with all the others at their finest.
    """
    a, b = a[:TILE], b[:, :TILE]
    finest = Precision("HiFi4", True, "float32", "float32")

    def alone(**setting: Any) -> float:
        return 100 * off_by(naive.run(a, b, precision=finest._replace(**setting)).values, a @ b)

    losses = {
        f"storing the inputs as {precision.inputs}. Use a wider format": alone(
            inputs=precision.inputs
        ),
        f"the fidelity, {precision.fidelity}. Use more passes": alone(fidelity=precision.fidelity),
        "the registers, which round each sum to bfloat16. Use the wide accumulator, "
        "fp32_dest_acc_en": alone(wide=precision.wide),
    }
    rounding = alone(out=precision.out)
    if packs < 2:
        losses[f"storing the output as {precision.out}. Use a wider format"] = rounding
    else:
        # Slices start each register afresh, so the registers lose less than in one long sum.
        registers = next(it for it in losses if "registers" in it)
        losses[registers] /= np.sqrt(packs)
        rest = np.sqrt(max(0.0, total**2 - sum(it**2 for it in losses.values())))
        losses[
            f"the partial sums. Each output tile was packed {packs:.0f} times, and each pack "
            f"rounds the sum to {precision.out}. Make the slices longer, or that buffer float32"
        ] = rest
    worst = max(losses, key=losses.__getitem__)
    return f"The largest loss comes from {worst}."
