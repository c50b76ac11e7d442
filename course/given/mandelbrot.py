"""A picture whose dots take very unequal work, for lesson 11."""

import numpy as np
from numpy.typing import NDArray

_MOST_STEPS = 60


def steps_for_each_dot(rows: int, columns: int) -> NDArray[np.int64]:
    """How often z → z² + c is applied at each point c of the Mandelbrot set's picture.

    The count ends when z is more than 2 from the origin, or at 60.
    """
    points = np.linspace(-2.1, 0.7, columns) + 1j * np.linspace(-1.3, 1.3, rows)[:, None]
    z = np.zeros_like(points)
    steps = np.zeros(points.shape, np.int64)
    for _ in range(_MOST_STEPS):
        near = np.abs(z) <= 2
        z[near] = z[near] ** 2 + points[near]
        steps += near
    return steps
