"""The card's number formats, and the bits of a float32, in which the emulator holds every float."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.numerics import block_floats

Floats: TypeAlias = NDArray[np.float32]
Bits: TypeAlias = NDArray[np.uint32]

SIGN = np.uint32(0x8000_0000)
EXPONENT = np.uint32(0x7F80_0000)
TOP_HALF = np.uint32(0xFFFF_0000)
"""The bits of a float32 that a bfloat16 has."""


class Format(NamedTuple):
    name: str
    tile_bytes: int
    item_bytes: float
    """The bytes of one number, without the exponent that a block float's numbers share."""
    dtype: np.dtype[Any] | None
    """How NumPy holds one number. A block float has none."""
    is_float: bool

    @property
    def item_bits(self) -> int:
        return int(8 * self.item_bytes)


def _plain(kind: Any, is_float: bool) -> Format:
    dtype = np.dtype(kind)
    return Format(dtype.name, 1024 * dtype.itemsize, dtype.itemsize, dtype, is_float)


FORMATS = {
    format.name: format
    for format in (
        *(_plain(kind, True) for kind in (np.float32, bfloat16, np.float16)),
        *(Format(f"bfp{bits}_b", 64 + 128 * bits, bits / 8, None, True) for bits in (8, 4, 2)),
        *(_plain(kind, False) for kind in (np.int32, np.uint32, np.uint16, np.uint8)),
    )
}


def format_named(name: str) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        raise ValueError(f"no format is named {name!r}: the formats are {', '.join(FORMATS)}")
    return FORMATS[name]


def converted(data: ArrayLike, format: str) -> NDArray[Any]:
    """Numbers in a format's own dtype, or as float32 on their way to a block float."""
    values, target = np.asarray(data), format_named(format)
    if values.dtype.kind not in "biuf" and values.dtype != bfloat16:
        raise ValueError(f"a tensor holds real numbers, not {values.dtype.name} data")
    if target.dtype is not None and values.dtype == target.dtype:
        return values
    with np.errstate(all="ignore"):
        if target.is_float:
            values = values.astype(np.float32, copy=False)
        return values.astype(target.dtype or np.float32, copy=False)


def widened(values: NDArray[Any]) -> NDArray[Any]:
    """Floats of any format as float32, which loses nothing. Integers stay as they are."""
    return values.astype(np.float32 if values.dtype.kind not in "iu" else values.dtype)


def rounded(data: ArrayLike, format: str) -> NDArray[Any]:
    """What is left of the numbers once the host has put them in a tensor of this format."""
    values, target = converted(data, format), format_named(format)
    if target.dtype is not None:
        return widened(values)
    # Only the 16 neighbours in its row matter to a number, so the rows can lie in any tile.
    rows = np.atleast_1d(values)
    rows = np.pad(
        rows.reshape(-1, rows.shape[-1]), ((0, 0), (0, -rows.shape[-1] % block_floats.BLOCK))
    )
    bits = np.pad(rows.ravel(), (0, -rows.size % 1024)).view(np.uint32)
    raw = block_floats.encode(bits, target.item_bits, ties_to_even=True)
    kept = block_floats.decode(raw, target.item_bits).view(np.float32).ravel()[: rows.size]
    return kept.reshape(rows.shape)[:, : values.size // len(rows)].reshape(values.shape)
