"""The matrix unit's arithmetic, step by step in integers. It is right for every bit pattern.

This is the definition; `shortcuts` gives the same bits faster for ordinary numbers. The unit has
no NaN and no denormals: an exponent field of 0 is zero, and 255 is an exponent like any other.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.numerics.formats import Floats

Integers: TypeAlias = NDArray[np.int64]

GROUP = 8
"""How many products the unit aligns and adds at once."""
DROPS = (0, 5, 7, 12)
"""For each phase, how many bits below the full product its pieces' product lies."""


class Term(NamedTuple):
    """Numbers worth significand * 2 ** (exponent - 137)."""

    significand: Integers
    exponent: Integers


def matmul(left: Floats, right: Floats, dest: Floats, phases: int, wide: bool) -> Floats:
    """dest + left @ right, for one tile of each."""
    source_a = right.reshape(-1, GROUP, 1, right.shape[1])
    source_b = left.T.reshape(-1, GROUP, left.shape[0], 1)
    for phase in range(phases):
        products = _products(source_a, source_b, phase)
        largest = products.exponent.max(axis=1, keepdims=True)
        sums = _away(products.significand, largest - products.exponent).sum(axis=1)
        groups = [_unless_tiny(Term(*group)) for group in zip(sums, largest[:, 0], strict=True)]
        dest = _accumulate(groups[2:], _accumulate(groups[:2], dest, wide), wide)
    return dest


def multiply(a: Floats, b: Floats, dest: Floats, phases: int, wide: bool) -> Floats:
    """dest + a * b, number by number."""
    for phase in range(phases):
        dest = _accumulate([_unless_tiny(_products(a, b, phase))], dest, wide)
    return dest


def add(a: Floats, b: Floats, dest: Floats, wide: bool) -> Floats:
    """dest + a + b. The smaller of a and b is rounded to the larger's 11 bits first."""
    (sign_a, exponent_a, full_a), (sign_b, exponent_b, full_b) = _fields(a), _fields(b)
    largest = np.maximum(exponent_a, exponent_b)
    aligned_a = sign_a * _up(full_a >> 13, largest - exponent_a)
    aligned_b = sign_b * _up(full_b >> 13, largest - exponent_b)
    return _accumulate([Term(aligned_a + aligned_b, largest)], dest, wide)


def _fields(values: Floats) -> tuple[Integers, Integers, Integers]:
    """Each number's sign (1 or -1), exponent field and 24-bit significand."""
    bits = values.view(np.int32).astype(np.int64)
    exponent = bits >> 23 & 255
    return bits >> 31 | 1, exponent, np.where(exponent > 0, bits & 0x7F_FFFF | 0x80_0000, 0)


def _products(source_a: Floats, source_b: Floats, phase: int) -> Term:
    """The multiplier takes 5 bits of A and 7 of B. Each phase pairs other pieces of the two."""
    sign_a, exponent_a, full_a = _fields(source_a)
    sign_b, exponent_b, full_b = _fields(source_b)
    piece_a = full_a >> 14 & 31 if phase & 1 else full_a >> 19
    piece_b = full_b >> 10 & 120 if phase & 2 else full_b >> 17
    exponent = exponent_a + (exponent_b - 127 - DROPS[phase])
    either_zero = (exponent_a == 0) | (exponent_b == 0)
    return Term((sign_a * piece_a) * (sign_b * piece_b), np.where(either_zero, 0, exponent))


def _unless_tiny(term: Term) -> Term:
    return Term(np.where(term.exponent > 0, term.significand, 0), np.maximum(term.exponent, 0))


def _accumulate(terms: list[Term], dest: Floats, wide: bool) -> Floats:
    """Align the terms and the destination to the largest exponent, add them, and round."""
    sign, exponent, full = _fields(dest)
    largest = np.max([exponent, *(term.exponent for term in terms)], axis=0)
    spare = 0 if wide else 13
    total = sign * _up(_up(full, largest - exponent), spare)
    for term in terms:
        total += _up(_up(term.significand << 13, largest - term.exponent), spare)
    # A float64 holds the total exactly, so it can do the normalising.
    bits = np.ldexp(total, largest - 150 + spare).view(np.int64)
    dropped = 53 - (24 if wide else 8)
    result = (_up(bits, dropped) << dropped).view(np.float64)
    with np.errstate(over="ignore"):
        return np.where(abs(result) < 2.0**-126, 0, result).astype(np.float32)


def _up(values: Integers, places: Integers | int) -> Integers:
    """Shift right and round, ties toward plus infinity."""
    places = np.minimum(places, 62)
    return (values + (1 << places >> 1)) >> places


def _away(values: Integers, places: Integers) -> Integers:
    """Shift right and round, ties away from zero."""
    return np.sign(values) * _up(abs(values), places)
