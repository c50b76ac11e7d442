"""Whole matrix products, as a tensor core and as a plain loop compute them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.numerics.tensor_core import ADDERS, Adder, block_sums, fused_loop


def mma(a: ArrayLike, b: ArrayLike, c: ArrayLike, gpu: str = "h100") -> NDArray[Any]:
    """`a @ b + c` as that GPU's tensor core computes it, in the dtype of `c`."""
    adder = adder_of(gpu)
    a, b, c = _matrices(a, b, c)
    if a.dtype != b.dtype or a.dtype.name not in adder.operands:
        raise TypeError(
            f"The {gpu.upper()} multiplies two matrices of {' or two of '.join(adder.operands)}, "
            f"not {a.dtype} by {b.dtype}. Convert them with astype."
        )
    accumulators = ("float32", "float16") if a.dtype == np.float16 else ("float32",)
    if c.dtype.name not in accumulators:
        raise TypeError(f"With {a.dtype}, c must be {' or '.join(accumulators)}, not {c.dtype}.")
    with np.errstate(all="ignore"):
        return _finite(block_sums(a, b, c.copy(), adder), "The result")


def fma_loop(a: ArrayLike, b: ArrayLike, c: ArrayLike) -> NDArray[np.float32]:
    """`a @ b + c` as a GPU's ordinary units compute it: `sum += a[i, k] * b[k, j]` in float32."""
    a, b, c = (matrix.astype(np.float32) for matrix in _matrices(a, b, c))
    with np.errstate(all="ignore"):
        return _finite(fused_loop(a, b, c), "The result")


def adder_of(gpu: str) -> Adder:
    if str(gpu).lower() not in ADDERS:
        raise ValueError(f"gpu must be one of {', '.join(ADDERS)}, not {gpu!r}.")
    return ADDERS[gpu.lower()]


def _matrices(*given: ArrayLike) -> list[NDArray[Any]]:
    a, b, c = map(np.asarray, given)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != len(b) or c.shape != (len(a), b.shape[1]):
        unpaired = a.ndim == b.ndim == 2 and a.shape[1] != len(b)
        raise ValueError(
            f"a, b and c must be M x K, K x N and M x N, not {a.shape}, {b.shape} and {c.shape}."
            + " A range of K is a range of a's columns, and the same range of b's rows." * unpaired
        )
    return [_finite(a, "a"), _finite(b, "b"), _finite(c, "c")]


def _finite(matrix: NDArray[Any], name: str) -> NDArray[Any]:
    if not np.isfinite(matrix).all():
        raise Unsupported(
            f"{name} holds infinity or NaN, where the model has not been compared with a GPU."
        )
    return matrix
