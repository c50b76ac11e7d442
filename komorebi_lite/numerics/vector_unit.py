"""The vector unit's functions. Approximate: the true function, rounded to the register's format.

A card evaluates polynomials and tables instead, so its last bits differ.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.numerics.formats import TOP_HALF, Floats, converted, widened

_erfc = np.vectorize(math.erfc, otypes=[np.float64])

_UNARY: dict[str, Callable[[NDArray[np.float64]], NDArray[Any]]] = {
    "abs": np.abs,
    "exp": np.exp,
    "gelu": lambda x: x / 2 * _erfc(-x / math.sqrt(2)),
    "log": np.log,
    "negative": np.negative,
    "recip": np.reciprocal,
    "relu": lambda x: np.maximum(x, 0),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sqrt": np.sqrt,
    "square": np.square,
    "tanh": np.tanh,
}
_BINARY: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
}


def unary(name: str, tile: Floats, wide: bool) -> Floats:
    # In float64, so that the result does not depend on the last bit of this machine's exp or log.
    with np.errstate(all="ignore"):
        return to_destination(_UNARY[name](tile.astype(np.float64)), wide)


def binary(name: str, a: Floats, b: Floats | float, wide: bool) -> Floats:
    """Into a bfloat16 register, a sum or a difference is cut short; the rest round to nearest."""
    with np.errstate(all="ignore"):
        result = _BINARY[name](a, b)
    if name in ("add", "sub") and not wide:
        return (result.view(np.uint32) & TOP_HALF).view(np.float32)
    return to_destination(result, wide)


def to_destination(values: NDArray[Any], wide: bool) -> Floats:
    """Rounded to what a register holds: float32 if it is `wide`, otherwise bfloat16."""
    return widened(converted(values, "float32" if wide else "bfloat16"))
