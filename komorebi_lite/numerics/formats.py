"""The card's number formats, and the bits of a float32, in which the emulator holds every float."""

from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Bits = NDArray[np.uint32]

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
    with np.errstate(all="ignore"):
        if target.is_float:
            values = values.astype(np.float32, copy=False)
        return values.astype(target.dtype or np.float32, copy=False)


def widened(values: NDArray[Any]) -> NDArray[Any]:
    """Floats of any format as float32, which loses nothing. Integers stay as they are."""
    return values.astype(np.float32 if values.dtype.kind not in "iu" else values.dtype)


def rounded(data: ArrayLike, format: str) -> NDArray[Any]:
    """What is left of the numbers once the host has put them in a tensor of this format."""
    # Tiles are built on formats, and only a block float's rounding depends on a number's place.
    from komorebi_lite.numerics.tiles import from_pages, padded_shape, to_pages

    values = np.asarray(data)
    if format_named(format).dtype is not None:
        return widened(converted(values, format))
    rows = np.atleast_2d(values)
    padded = from_pages(
        to_pages(rows, format, "tile"), padded_shape(rows.shape, "tile"), format, "tile"
    )
    return padded[..., : rows.shape[-2], : rows.shape[-1]].reshape(values.shape)
