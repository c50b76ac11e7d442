"""Drawing the sizes of a case, so that no answer can be fitted to the visible ones."""

import numpy as np


def different_sizes(
    rng: np.random.Generator, low: int, high: int, unit: int = 1
) -> tuple[int, ...]:
    """M, K and N: three different multiples of the unit, from `low` of it to below `high`."""
    return tuple((unit * rng.choice(range(low, high), 3, replace=False)).tolist())
