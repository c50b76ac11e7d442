"""A picture to move about, in which a misplaced tile is easy to see."""

import numpy as np
from numpy.typing import NDArray


def boat(rows: int = 96, columns: int = 128) -> NDArray[np.float32]:
    """A sailing boat under the sun, in whole numbers from 0 to 100."""
    y, x = np.indices((rows, columns)) / np.array([rows, columns]).reshape(2, 1, 1)
    picture = 10 + 25 * y
    picture[np.hypot((x - 0.82) * columns / rows, y - 0.2) < 0.13] = 100
    picture[y > 0.8 + 0.02 * np.sin(40 * x)] = 55
    picture[(x > 0.4) & (y < 0.64) & (y > 0.08 + 2 * (x - 0.4))] = 90
    picture[(x < 0.38) & (y < 0.64) & (y > 0.25 + 2 * (0.38 - x))] = 70
    picture[(y > 0.68) & (y < 0.84) & (abs(x - 0.42) < 0.98 - y)] = 0
    return np.asarray(picture.round(), np.float32)
