"""The arithmetic of NVIDIA's tensor cores, and of the plain loop that they are compared with.

This kind of model is due to F. A. Khattak and M. Mikaitis, "Accurate Models of NVIDIA Tensor
Cores" (arXiv:2512.07004).
"""

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray


class Adder(NamedTuple):
    """How one generation of tensor core sums."""

    block: int
    """Products added in one step."""
    fraction_bits: int
    """Bits of each term that survive, below the largest term's exponent."""
    operands: tuple[str, ...]


_HOPPER = Adder(16, 25, ("float16", "bfloat16"))
ADDERS = {
    "v100": Adder(4, 23, ("float16",)),
    "a100": Adder(8, 24, ("float16", "bfloat16")),
    "h100": _HOPPER,
    "h200": _HOPPER,
}
_NO_EXPONENT = -400
"""A zero's exponent: so low that even times the largest number it never decides a step."""


def block_sums(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any], adder: Adder) -> NDArray[Any]:
    """`a @ b + c` in the dtype of `c`, a block of K at a time. Leading axes are a batch."""
    for start in range(0, a.shape[-1], adder.block):
        left = a[..., :, start : start + adder.block, None]
        right = b[..., None, start : start + adder.block, :]
        # A product is not normalised, so 1.5 x 1.5 counts as exponent 0.
        exponent = np.maximum((_exponents(left) + _exponents(right)).max(axis=-2), _exponents(c))
        unit = np.ldexp(1.0, exponent - adder.fraction_bits)
        products = left.astype(np.float64) * right.astype(np.float64)
        units = np.trunc(products / unit[..., None, :]).sum(axis=-2) + np.trunc(c / unit)
        total = units * unit
        c = total.astype(c.dtype)
        if c.dtype == np.float32:
            c = np.where(np.isfinite(c) & (np.abs(c) > np.abs(total)), np.nextafter(c, 0), c)
        c = np.where(c == 0, 0, c)
    return c


def fused_loop(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any]) -> NDArray[np.float32]:
    """`a @ b + c` by one float32 fused multiply-add for each k, rounded to nearest even."""
    total = c.astype(np.float32)
    for k in range(a.shape[1]):
        product = np.outer(a[:, k].astype(np.float64), b[k].astype(np.float64))
        # Two roundings to nearest can differ from one. An inexact float64 sum is therefore moved
        # to its odd neighbour, which keeps the fact that it was no tie.
        rounded = product + total
        from_total = rounded - product
        lost = (product - (rounded - from_total)) + (total - from_total)
        move = (lost != 0) & (rounded.view(np.int64) % 2 == 0)
        odd = np.where(move, np.nextafter(rounded, np.copysign(np.inf, lost)), rounded)
        total = odd.astype(np.float32)
    return total


def _exponents(values: NDArray[Any]) -> NDArray[np.int32]:
    fraction, exponent = np.frexp(values.astype(np.float64))
    least = ml_dtypes.finfo(values.dtype).minexp
    return np.where(fraction == 0, _NO_EXPONENT, np.maximum(exponent - 1, least))
