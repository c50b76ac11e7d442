"""The bits of `datapath`, many times faster, for numbers of ordinary size.

The CPU's own floats do the aligning and rounding. A number's "power" here is the power of two at
or below its magnitude. Each function gives None if it cannot vouch for its inputs.
"""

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
# Products whose working arrays still fit in the CPU's cache.
_CHUNK = 4


def whole_matmul(lefts: Floats, rights: Floats, dest: Floats, wide: bool) -> Floats | None:
    """Small whole numbers fit the first phase and are never rounded, so any product will do."""
    if not (_whole(lefts[0, 0]) and _whole(lefts) and _whole(rights) and _whole(dest)):
        return None
    left_sizes, right_sizes = abs(lefts), abs(rights)
    left, right = float(left_sizes.max()), float(right_sizes.max())
    if left > 128 or right > 32 or left * right >= 2048:
        return None
    sums = np.concatenate([dest[np.newaxis], lefts @ rights])
    for index in range(len(lefts)):
        sums[index + 1] += sums[index]
    before, limit = abs(sums[:-1]), 2**24 - 1 if wide else 256
    fits = (
        float(before.max()) + TILE * left * right <= limit
        or (before + left_sizes @ right_sizes).max() <= limit
    )
    # Adding zero turns minus zero into zero.
    return sums[-1] + 0 if fits else None


def matmul(lefts: Floats, rights: Floats, dest: Floats, phases: int, wide: bool) -> Floats | None:
    if not _ordinary(lefts, rights, dest):
        return None
    tiles, groups = len(lefts), TILE // GROUP
    columns = lefts.swapaxes(1, 2).reshape(tiles, groups, GROUP, TILE)
    rows = rights.reshape(tiles, groups, GROUP, TILE)
    powers = _largest_powers(columns, rows)
    pieces_b, pieces_a = _pieces_of_b(columns, phases), _pieces_of_a(rows, phases)
    # Two terms for each step, and room for the destination beside them.
    steps = np.zeros((tiles, len(pieces_b) * len(pieces_a), 2, 3, TILE, TILE), np.float32)
    _sum_groups(pieces_b, pieces_a, powers * _ALIGNER, steps[:, :, :, :2])
    pair_powers = np.maximum(powers[:, 0::2], powers[:, 1::2])[:, np.newaxis]
    step_powers = pair_powers * _PHASE_SCALES[:phases].reshape(-1, 1, 1, 1)
    steps = steps[:, :phases].reshape(-1, 3, TILE, TILE)
    return _accumulate(steps, step_powers.reshape(-1, TILE, TILE), dest, wide)


def multiply(a: Floats, b: Floats, dest: Floats, phases: int, wide: bool) -> Floats | None:
    if not _ordinary(a, b, dest):
        return None
    pieces_a, pieces_b = _pieces_of_a(a, phases), _pieces_of_b(b, phases)
    steps = np.zeros((phases, 2, *a.shape), np.float32)
    for phase in range(phases):
        np.multiply(pieces_a[phase % 2], pieces_b[phase // 2], out=steps[phase, 0])
    powers = _power(a) * _power(b) * _PHASE_SCALES[:phases].reshape(-1, 1, 1)
    return _accumulate(steps, powers, dest, wide)


def add(a: Floats, b: Floats, dest: Floats, wide: bool) -> Floats | None:
    if not _ordinary(a, b, dest):
        return None
    power = np.maximum(_power(a), _power(b))
    aligner = power * _ALIGNER
    total = aligner + _top(a, 11) * _OUTWARD + _top(b, 11) * _OUTWARD - aligner
    if dest.any():
        return _accumulate(np.stack([total, dest])[np.newaxis], power[np.newaxis], dest, wide)
    return total if wide else _top((total.view(np.uint32) + 0x8000).view(np.float32), 8)


def _whole(values: Floats) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((np.rint(values) == values).all())


def _ordinary(a: Floats, b: Floats, dest: Floats) -> bool:
    """Whether nothing on the way can overflow or underflow a float32."""
    return _within(a, 40) and _within(b, 40) and _within(dest, 100)


def _within(values: Floats, exponent: int) -> bool:
    # Doubling drops the sign. Taking one away wraps zero, which is always fine, to the top.
    sizes = values.view(np.uint32) << 1
    return bool(sizes.max() < 127 + exponent << 24 and (sizes - 1).min() >= 127 - exponent << 24)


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
    fields = ((left.swapaxes(2, 3) @ right).view(np.int64) >> 52).astype(np.int32)
    return (np.maximum(fields - (1023 - 4 * 127) >> 2, 0) << 23).view(np.float32)


def _sum_groups(
    pieces_b: list[Floats], pieces_a: list[Floats], aligners: Floats, out: Floats
) -> None:
    """Each group's aligned sum, into [tile, phase, half of the groups, group, row, column]."""
    tiles, count_b, count_a = len(aligners), len(pieces_b), len(pieces_a)
    # Outer products, padded to an inner size of 2 because NumPy then hands them to BLAS.
    left = np.zeros((GROUP, tiles, 4, 1, 2, count_b * TILE), np.float32)
    right = np.zeros((GROUP, tiles, 4, count_a, 2, TILE), np.float32)
    left[:, :, :, 0, 0] = (np.concatenate(pieces_b, axis=3) * _OUTWARD).transpose(2, 0, 1, 3)
    right[:, :, :, :, 0] = np.stack(pieces_a, axis=3).transpose(2, 0, 1, 3, 4)
    drops = _PHASE_SCALES.reshape(2, 2).T[:count_a, :count_b, np.newaxis, np.newaxis]
    for first in range(0, tiles, _CHUNK):
        chunk = slice(first, first + _CHUNK)
        start = aligners[chunk, :, np.newaxis, np.newaxis] * drops
        sums = start.reshape(-1, 4, count_a, count_b * TILE, TILE).copy()
        products = np.empty_like(sums)
        for column, row in zip(left[:, chunk], right[:, chunk], strict=True):
            sums += np.matmul(column.swapaxes(3, 4), row, out=products)
        sums -= start.reshape(sums.shape)
        by_phase = sums.reshape(-1, 2, 2, count_a, count_b, TILE, TILE).transpose(
            0, 4, 3, 1, 2, 5, 6
        )
        out[chunk].reshape(by_phase.shape)[:] = by_phase


def _accumulate(steps: Floats, powers: Floats, dest: Floats, wide: bool) -> Floats:
    """Make each step in turn. A step is its terms, then a spare row; its power is their largest."""
    real: Any
    if wide:
        real, bits, kept, half, outward = np.float64, np.dtype(np.uint64), 24, 0.5, 1 + 2**-26
    else:
        # The unit rounds a term twice here, first at 2 ** -13 of the last place.
        real, bits, kept, half, outward = (
            np.float32,
            np.dtype(np.uint32),
            8,
            0.5 + 2**-14,
            1 + 2**-12,
        )
    dropped, places = np.finfo(real).nmant + 1 - kept, 2.0 ** (23 if wide else 10)
    # NumPy takes an array of no dimensions faster than a number, and this loop is all overhead.
    exponent_mask = np.array(np.inf, real).view(bits)
    tie, kept_mask = np.array(1 << dropped - 1, bits), ~np.array(2**dropped - 1, bits)
    half_place, nudge, last_place = (np.array(x, real) for x in (half, outward, 1 / places))
    total: NDArray[Any] = dest.astype(real)
    unit = np.empty_like(total)
    total_bits, unit_bits = total.view(bits), unit.view(bits)
    floors = np.maximum(powers, _NO_POWER, dtype=real)
    for step, power in zip(steps.astype(real, copy=False), floors, strict=True):
        np.bitwise_and(total_bits, exponent_mask, unit_bits)
        np.maximum(unit, power, out=unit)
        unit *= last_place
        np.multiply(total, nudge, step[-1])
        step /= unit
        step += half_place
        np.floor(step, step)
        np.add(step[0], step[1], total)
        if len(step) == 3:
            total += step[2]
        total *= unit
        total_bits += tie
        total_bits &= kept_mask
    return total.astype(np.float32, copy=False)
