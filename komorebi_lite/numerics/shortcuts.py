"""The bits of `datapath`, many times faster, for numbers of ordinary size.

The CPU's own floats do the aligning and rounding. A number's "power" here is the power of two at
or below its magnitude. Each function gives None if it cannot vouch for its inputs.
"""

import math
import threading
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.numerics.datapath import DROPS, GROUP
from komorebi_lite.numerics.formats import EXPONENT, Floats
from komorebi_lite.numerics.tiles import TILE

# Adding this many times a power leaves no bits below 1/1024 of the power: the unit's alignment.
_ALIGNER = np.float32(1.5 * 2**13)
# The CPU rounds ties to even. A factor too small to matter otherwise sends them away from zero.
_OUTWARD = np.float32(1 + 2**-14)
# Stands for the power of zero: below every real one, yet safe to divide by.
_NO_POWER = np.float32(2.0**-116)
_PHASE_SCALES = np.array([2.0**-drop for drop in DROPS], np.float32)
# Products taken at once: fewer pay more for NumPy's calls, and more fall out of the CPU's cache.
_CHUNK = 8
_GROUPS = TILE // GROUP
_CACHE_LINE = 64


def _rounding(real: Any, kept: int, last_place: float, half: float, outward: float) -> list[Any]:
    """A step's constants, as arrays of no dimensions: NumPy takes those faster than numbers."""
    bits, dropped = f"u{np.dtype(real).itemsize}", np.finfo(real).nmant + 1 - kept
    exponent_mask, tie = np.array(np.inf, real).view(bits), np.array(2 ** (dropped - 1), bits)
    kept_mask = np.array(np.iinfo(bits).max >> dropped << dropped, bits)
    return [
        *(np.array(x, real) for x in (last_place, half, outward)),
        exponent_mask,
        tie,
        kept_mask,
    ]


_ROUNDING = {
    True: _rounding(np.float64, 24, 2**-23, 0.5, 1 + 2**-26),
    # Into bfloat16 the unit rounds a term twice, which moves the halfway point a little.
    False: _rounding(np.float32, 8, 2**-10, 0.5 + 2**-14, 1 + 2**-12),
}
"""By whether the register is wide."""


def _aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An array that starts on a cache line, where the CPU's widest instructions run faster."""
    raw = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _CACHE_LINE)


class _Scratch(threading.local):
    """Large working arrays are kept: faulting in fresh memory would cost as much as the sums."""

    def __init__(self) -> None:
        self.array = cache(lambda purpose, shape, dtype: _aligned_zeros(shape, dtype))


_scratch = _Scratch()


def whole_matmul(lefts: Floats, rights: Floats, dest: Floats, wide: bool) -> Floats | None:
    """Small whole numbers fit the first phase and are never rounded, so any product will do."""
    with np.errstate(invalid="ignore"):
        if any(np.count_nonzero(np.rint(x) != x) for x in (lefts[0, 0], lefts, rights, dest)):
            return None
    left, right = _largest(lefts), _largest(rights)
    if left > 128 or right > 32 or left * right >= 2048:
        return None
    sums = np.empty((len(lefts) + 1, TILE, TILE), np.float32)
    sums[0] = dest
    np.matmul(lefts, rights, out=sums[1:])
    for earlier, later in pairwise(sums):
        later += earlier
    before, limit = sums[:-1], 2**24 - 1 if wide else 256
    fits = (
        _largest(before) + TILE * left * right <= limit
        or _largest(abs(before) + abs(lefts) @ abs(rights)) <= limit
    )
    # Adding zero turns minus zero into zero.
    return sums[-1] + 0 if fits else None


@np.errstate()
def matmul(lefts: Floats, rights: Floats, dest: Floats, phases: int, wide: bool) -> Floats | None:
    if not _ordinary(lefts, rights, dest):
        return None
    # With a larger buffer NumPy would copy tiles into it. The decorator restores the setting.
    np.setbufsize(TILE * TILE)
    columns = lefts.swapaxes(1, 2).reshape(-1, _GROUPS, GROUP, TILE)
    rows = rights.reshape(columns.shape)
    for first in range(0, len(lefts), _CHUNK):
        chunk = slice(first, first + _CHUNK)
        powers = _largest_powers(columns[chunk], rows[chunk])
        steps = _group_sums(columns[chunk], rows[chunk], powers, phases, wide)
        pairs = np.maximum(powers[:, np.newaxis, 0::2], powers[:, np.newaxis, 1::2])
        step_powers = _scratch.array("powers", (len(pairs), phases, 2, TILE, TILE), steps.dtype)
        np.multiply(pairs, _PHASE_SCALES[:phases].reshape(-1, 1, 1, 1), out=step_powers)
        dest = _accumulate(steps, step_powers.reshape(-1, TILE, TILE), dest, wide)
    return dest


def multiply(a: Floats, b: Floats, dest: Floats, phases: int, wide: bool) -> Floats | None:
    if not _ordinary(a, b, dest):
        return None
    pieces_a, pieces_b = _pieces_of_a(a, phases), _pieces_of_b(b, phases)
    steps = np.zeros((phases, 2, *a.shape), np.float32)
    for phase in range(phases):
        np.multiply(pieces_a[phase % 2], pieces_b[phase // 2], out=steps[phase, 0])
    powers = _power(a) * _power(b) * _PHASE_SCALES[:phases].reshape(-1, 1, 1)
    return _accumulate(steps, powers, dest, wide)


def add(a: Floats, b: Floats, dest: Floats | None, wide: bool) -> Floats | None:
    both = np.array((a, b))
    if not _within(both, 40) or not (dest is None or _within(dest, 100)):
        return None
    powers, operands = _power(both), _top(both, 11) * _OUTWARD
    power = np.maximum(powers[0], powers[1])
    aligner = power * _ALIGNER
    total = aligner + operands[0] + operands[1] - aligner
    if dest is not None:
        return _accumulate(np.array([(total, dest)]), power[np.newaxis], dest, wide)
    return total if wide else _top((total.view(np.uint32) + 0x8000).view(np.float32), 8)


def _largest(values: Floats) -> float:
    """The largest magnitude. Finding an index is quicker than NumPy's `max`."""
    return float(max(values.item(values.argmax()), -values.item(values.argmin())))


def _ordinary(a: Floats, b: Floats, dest: Floats) -> bool:
    """Whether nothing on the way can overflow or underflow a float32."""
    return _within(a, 40) and _within(b, 40) and _within(dest, 100)


def _within(values: Floats, exponent: int) -> bool:
    """Whether all but the zeros lie from 2 ** -exponent up to 2 ** exponent."""
    # Doubling drops the sign, and the subtraction wraps all that is too small round to the top.
    sizes = values.view(np.uint32) << 1
    inside = sizes - (127 - exponent << 24) < 2 * exponent << 24
    return np.count_nonzero(inside) == np.count_nonzero(sizes)


def _power(values: Floats) -> Floats:
    return (values.view(np.uint32) & EXPONENT).view(np.float32)


def _top(values: Floats, bits: int) -> Floats:
    """Cut to that many significant bits."""
    return (values.view(np.uint32) & (2**32 - 2 ** (24 - bits))).view(np.float32)


def _pieces_of_a(values: Floats, phases: int) -> list[Floats]:
    high = _top(values, 5)
    return [high, _top(values, 10) - high] if phases > 1 else [high]


def _pieces_of_b(values: Floats, phases: int) -> list[Floats]:
    high = _top(values, 7)
    return [high, _top(values, 11) - high] if phases > 2 else [high]


def _largest_powers(columns: Floats, rows: Floats) -> Floats:
    """For each output and group, the largest product of two powers.

    Raised to the fourth, eight of them add up to less than the next, so a matrix product finds it.
    """
    left, right = (np.square(np.square(_power(side), dtype=np.float64)) for side in (columns, rows))
    sums = _scratch.array("fourth powers", (len(rows), _GROUPS, TILE, TILE), np.float64)
    fields = np.matmul(left.swapaxes(2, 3), right, out=sums).view(np.int64)
    fields >>= 52
    exponents = fields.astype(np.int32)
    exponents -= 1023 - 4 * 127
    exponents >>= 2
    np.maximum(exponents, 0, out=exponents)
    exponents <<= 23
    return exponents.view(np.float32)


def _group_sums(
    columns: Floats, rows: Floats, powers: Floats, phases: int, wide: bool
) -> NDArray[Any]:
    """The steps of these products, in order: two groups' aligned sums and a spare row each."""
    pieces_b, pieces_a = _pieces_of_b(columns, phases), _pieces_of_a(rows, phases)
    tiles, count_b, count_a = len(rows), len(pieces_b), len(pieces_a)
    # Outer products, padded to an inner size of 2 because NumPy then hands them to BLAS.
    # Each piece is scaled up by its drop, so that one aligner serves every phase.
    left = _scratch.array("left", (GROUP, tiles, _GROUPS, 1, 2, count_b, TILE), np.float32)
    right = _scratch.array("right", (GROUP, tiles, _GROUPS, count_a, 2, TILE), np.float32)
    for index, piece in enumerate(pieces_b):
        scale = _OUTWARD * 2 ** DROPS[2 * index]
        np.multiply(piece.transpose(2, 0, 1, 3), scale, out=left[:, :, :, 0, 0, index])
    for index, piece in enumerate(pieces_a):
        np.multiply(piece.transpose(2, 0, 1, 3), 2 ** DROPS[index], out=right[:, :, :, index, 0])
    stacked = left.reshape(*left.shape[:5], -1).swapaxes(4, 5)

    shape = (tiles, _GROUPS, count_a, count_b * TILE, TILE)
    sums, products = (_scratch.array(name, shape, np.float32) for name in ("sums", "products"))
    by_pieces = sums.reshape(tiles, 2, 2, count_a, count_b, TILE * TILE)
    by_pieces[:] = aligners = (powers * _ALIGNER).reshape(tiles, 2, 2, 1, 1, -1)
    for column, row in zip(stacked, right, strict=True):
        sums += np.matmul(column, row, out=products)
    by_pieces -= aligners

    real = np.float64 if wide else np.float32
    steps = _scratch.array("steps", (tiles, phases, 2, 3, TILE * TILE), real)
    for phase in range(phases):
        terms = by_pieces[:, :, :, phase % 2, phase // 2]
        np.multiply(terms, _PHASE_SCALES[phase], out=steps[:, phase, :, :2])
    return steps.reshape(-1, 3, TILE, TILE)


def _accumulate(steps: NDArray[Any], powers: NDArray[Any], dest: Floats, wide: bool) -> Floats:
    """Make each step in turn. A step is its terms, then a spare row; its power is their largest."""
    last_place, half, outward, exponent_mask, tie, kept_mask = _ROUNDING[wide]
    real = half.dtype
    steps = steps.astype(real, copy=False).reshape(len(steps), -1, TILE * TILE)
    total, unit = _scratch.array("total and unit", (2, TILE * TILE), real)
    total_bits, unit_bits = total.view(tie.dtype), unit.view(tie.dtype)
    # The total and the powers are scaled down, so that the larger power is the last place kept.
    np.multiply(dest.ravel(), last_place, out=total)
    powers = np.maximum(powers, _NO_POWER, out=powers).astype(real, copy=False)
    powers *= last_place
    weights, to_term = np.full(steps.shape[1], last_place), np.array(outward / last_place)
    for step, spare, power in zip(steps, steps[:, -1], powers.reshape(len(steps), -1), strict=True):
        np.bitwise_and(total_bits, exponent_mask, unit_bits)
        np.maximum(unit, power, out=unit)
        np.multiply(total, to_term, spare)
        step /= unit
        step += half
        np.floor(step, step)
        weights.dot(step, total)
        total *= unit
        total_bits += tie
        total_bits &= kept_mask
    return (total / last_place).astype(np.float32, copy=False).reshape(dest.shape)
