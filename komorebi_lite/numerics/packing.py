"""The unpacker and the packer: from a page's bytes to a tile of numbers, and back.

`wide` says that the destination registers hold float32 rather than bfloat16.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.numerics import block_floats
from komorebi_lite.numerics.formats import EXPONENT, FORMATS, SIGN, TOP_HALF, Bits, converted
from komorebi_lite.numerics.tiles import FACE, TILE, from_pages

_TF32 = np.uint32(0xFFFF_E000)


def unpack(raw: bytes, format: str, wide: bool) -> NDArray[Any]:
    """The tiles in these bytes, [tiles, 32, 32]: floats as float32, integers in their own dtype."""
    tile_bytes, dtype = FORMATS[format].tile_bytes, FORMATS[format].dtype
    if format == "bfloat16":
        bits = _in_rows(np.frombuffer(raw, np.uint16)).astype(np.uint32) << 16
    elif dtype is None:
        pages = np.frombuffer(raw, np.uint8).reshape(-1, tile_bytes)
        bits = _in_rows(block_floats.decode(pages, FORMATS[format].item_bits))
    elif FORMATS[format].is_float:
        bits = _in_rows(np.frombuffer(raw, dtype)).astype(np.float32).view(np.uint32)
        bits = bits & _TF32 if wide else np.where(bits & EXPONENT, bits & TOP_HALF, bits & SIGN)
    else:
        return _in_rows(np.frombuffer(raw, dtype))
    return bits.view(np.float32)


def exactly(page: bytes, format: str) -> NDArray[Any]:
    """A page's values with every bit, which `unpack` would not keep of float32."""
    return from_pages(np.frombuffer(page, np.uint8)[np.newaxis], (TILE, TILE), format, "tile")


def pack(tile: NDArray[Any], format: str, wide: bool, precise: bool = False) -> bytes:
    """A register's tile as a page. `precise` rounds a block float once instead of twice."""
    faces = tile.reshape(2, FACE, 2, FACE).swapaxes(1, 2)
    if not FORMATS[format].is_float or format == "float16" or (format == "float32" and wide):
        return converted(faces, format).tobytes()
    bits = faces.astype(np.float32, order="C").view(np.uint32)
    if FORMATS[format].dtype is not None:
        bits = _flushed(_rounded(_clamped(bits), 16) if wide else _clamped(bits))
        return (bits if format == "float32" else (bits >> 16).astype(np.uint16)).tobytes()
    if wide:
        bits = _flushed(bits & TOP_HALF if precise else _rounded(_clamped(bits), 17))
    else:
        bits = _flushed(_clamped(bits))
        bits = bits if precise else _rounded(bits, 17)
    return block_floats.encode(bits, FORMATS[format].item_bits, ties_to_even=False).tobytes()


def _in_rows(faces: NDArray[Any]) -> NDArray[Any]:
    return faces.reshape(-1, 2, 2, FACE, FACE).swapaxes(2, 3).reshape(-1, TILE, TILE)


def _clamped(bits: Bits) -> Bits:
    """A NaN becomes an infinity."""
    return np.minimum(bits, bits & SIGN | EXPONENT)


def _flushed(bits: Bits) -> Bits:
    """A denormal, or minus zero, becomes zero."""
    return bits * np.sign(bits & EXPONENT)


def _rounded(bits: Bits, dropped: int) -> Bits:
    """Without the lowest bits, ties away from zero."""
    last_place = np.uint32(1 << dropped)
    return (bits + last_place // np.uint32(2)) & ~(last_place - np.uint32(1))
