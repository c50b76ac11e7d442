"""Block floats: each run of 16 numbers shares one exponent, and keeps a sign and a magnitude each.

A tile is its 64 exponent bytes, then its 1,024 numbers in face order, each `width` bits: 8, 4 or 2.
"""

import numpy as np
from numpy.typing import NDArray

BLOCK = 16
_BLOCKS = 64


def encode(bits: NDArray[np.uint32], width: int, ties_to_even: bool) -> NDArray[np.uint8]:
    """The bytes of tiles given as float32 patterns, [tiles, 1024] in face order.

    The host rounds ties to even, and the packer away from zero.
    """
    blocks = bits.reshape(-1, _BLOCKS, BLOCK).astype(np.int64)
    exponents = blocks >> 23 & 255
    shared = exponents.max(axis=2, keepdims=True)
    significands = np.where(exponents > 0, blocks & 0x7F_FFFF | 0x80_0000, 0)
    exact = np.ldexp(significands, exponents - shared + width - 25)
    nearest = np.rint(exact) if ties_to_even else np.floor(exact + 0.5)
    magnitudes = np.minimum(nearest, 2 ** (width - 1) - 1).astype(np.int64)
    codes = magnitudes | (blocks >> 31 & (magnitudes > 0)) << (width - 1)
    places = np.arange(0, 8, width)
    body = (codes.reshape(len(blocks), -1, len(places)) << places).sum(axis=2)
    return np.concatenate([shared[:, :, 0], body], axis=1).astype(np.uint8)


def decode(raw: NDArray[np.uint8], width: int) -> NDArray[np.uint32]:
    """The float32 patterns, [tiles, 1024] in face order, that the unpacker makes of tiles."""
    shared = raw[:, :_BLOCKS, np.newaxis].astype(np.uint32)
    places = np.arange(0, 8, width, dtype=np.uint8)
    codes = (raw[:, _BLOCKS:, np.newaxis] >> places << (8 - width)).reshape(-1, _BLOCKS, BLOCK)
    signs, magnitudes = (codes >> 7).astype(np.uint32), codes & 127
    # As a float32 a magnitude is normalised, and 64 has the exponent 133. The sum wraps at 8 bits.
    normalised = magnitudes.astype(np.float32).view(np.uint32)
    bits = (normalised + ((shared - 133) << 23)) & 0x7FFF_FFFF
    # A sign without a magnitude is minus infinity.
    return (np.where(magnitudes > 0, bits, signs * 0x7F80_0000) | signs << 31).reshape(len(raw), -1)
