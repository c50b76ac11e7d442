"""The matrix unit's operations on unpacked tiles.

`dest` is the register's tile, or None while it is still cleared. `wide` says that it holds float32
rather than bfloat16.
"""

import numpy as np

from komorebi_lite.numerics import datapath, machine_code, shortcuts
from komorebi_lite.numerics.formats import EXPONENT, Floats
from komorebi_lite.numerics.tiles import FACE, TILE
from komorebi_lite.numerics.vector_unit import to_destination

FIDELITIES = {"LoFi": 1, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4}
"""How many passes through the multiplier each fidelity makes."""

_CLEARED = np.zeros((TILE, TILE), np.float32)
_AXES = {"ROW": (1,), "COL": (0,), "SCALAR": (0, 1)}


def matmul(lefts: Floats, rights: Floats, dest: Floats | None, phases: int, wide: bool) -> Floats:
    """dest + lefts[0] @ rights[0] + lefts[1] @ rights[1] + ..., in that order."""
    dest = _CLEARED if dest is None else dest
    if (result := shortcuts.whole_matmul(lefts, rights, dest, wide)) is not None:
        return result
    for quick in (machine_code.matmul, shortcuts.matmul):
        if (result := quick(lefts, rights, dest, phases, wide)) is not None:
            return result
    for left, right in zip(lefts, rights, strict=True):
        dest = datapath.matmul(left, right, dest, phases, wide)
    return dest


def elementwise(
    op: str, a: Floats, b: Floats, dest: Floats | None, phases: int, wide: bool
) -> Floats:
    """dest + (a op b), number by number. `op` is add, sub or mul; only mul has phases."""
    held = _CLEARED if dest is None else dest
    if op == "mul":
        result = shortcuts.multiply(a, b, held, phases, wide)
        return datapath.multiply(a, b, held, phases, wide) if result is None else result
    b = -b if op == "sub" else b
    result = shortcuts.add(a, b, dest, wide)
    return datapath.add(a, b, held, wide) if result is None else result


def reduce(
    pool: str, dim: str, tile: Floats, scaler: Floats, dest: Floats | None, wide: bool
) -> Floats:
    """Each ROW to column 0, each COL to row 0, or the whole tile to a SCALAR at [0, 0].

    `pool` is SUM, AVG or MAX; an average is a sum whose scaler is 1 / n. The first row of each
    of the scaler's faces has an entry for each place along the reduction. A maximum uses only an
    entry's exponent, and skips a place whose entry is zero. A SCALAR is reduced down and then
    across, and so is scaled twice. The result combines with what `dest` holds in its place.
    Approximate: computed in float32, then rounded.
    """
    combine = np.maximum if pool == "MAX" else np.add
    result = (_CLEARED if dest is None else dest).copy()
    weights = np.repeat(scaler[::FACE], FACE, axis=0)
    if dim != "ROW":
        weights = weights.reshape(2, FACE, 2, FACE).swapaxes(1, 3).reshape(TILE, TILE)
    if pool == "MAX":
        weights = (weights.view(np.uint32) & EXPONENT).view(np.float32)
    with np.errstate(all="ignore"):
        scaled = tile * weights if pool != "MAX" else np.where(weights, tile * weights, -np.inf)
        pooled = combine.reduce(scaled, axis=_AXES[dim], keepdims=True)
        if dim == "SCALAR":
            pooled = pooled * weights[0, 0]
        place = result[: pooled.shape[0], : pooled.shape[1]]
        place[:] = to_destination(pooled if dest is None else combine(place, pooled), wide)
    return result
