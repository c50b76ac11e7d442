"""What a run's tensors hold, for judges that did not make them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import komorebi_lite as km
from komorebi_lite.numerics.tiles import from_pages, padded_shape

Matrix = NDArray[Any]

# Far more than any format's rounding, and far less than the distance between two random matrices.
_STORED_WITHIN = 0.4


def values_of(tensor: km.Tensor) -> Matrix:
    """`read` refuses while a run is live, and a faulty host may have left one so."""
    return np.nan_to_num(from_pages(tensor.raw_pages(), tensor.shape, tensor.dtype, tensor.layout))


def off_by(got: Matrix, expected: Matrix) -> float:
    """As a share of the expected values' size."""
    return float(np.linalg.norm(got - expected) / np.linalg.norm(expected))


def holds_upright(tensor: km.Tensor, values: Matrix) -> bool:
    # Decoding is slow, and most tensors are ruled out by their size.
    if np.prod(padded_shape(tensor.shape, tensor.layout)) < np.size(values):
        return False
    held, wanted = np.atleast_2d(values_of(tensor), np.nan_to_num(values))
    corner = held[: wanted.shape[0], : wanted.shape[1]]
    near = _STORED_WITHIN * np.linalg.norm(wanted)
    return corner.shape == wanted.shape and bool(np.linalg.norm(corner - wanted) <= near)
