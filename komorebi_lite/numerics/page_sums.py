"""The commonest operation of all, from page to page: bfloat16 + bfloat16 into a cleared register.

It gives the bits of unpacking, `datapath.add` and packing, in a third of the NumPy calls. Each
number keeps its place, so the faces are never put in rows.
"""

import threading

import numpy as np

from komorebi_lite.numerics.formats import EXPONENT
from komorebi_lite.numerics.tiles import TILE

# NumPy takes arrays of no dimensions faster than numbers.
_ONE = np.array(1, np.uint16)
_EXPONENT = np.array(EXPONENT)
# Turns a power of two into 1.5 * 2 ** 13 times it. Adding that to a number leaves no bits below
# 1/1024 of the power, which is the unit's alignment.
_TO_ALIGNER = np.array(13 << 23 | 1 << 22, np.uint32)
_HALF_A_PLACE = np.array(0x8000, np.uint32)
# The bits of 2 ** -40 and 2 ** 40, without the sign. Between them no float32 can go out of range.
_SMALLEST, _LARGEST = 127 - 40 << 8, 127 + 40 << 8


class _Adder(threading.local):
    """Working arrays, with every view of them made once."""

    def __init__(self) -> None:
        # A bfloat16 is the top half of a float32. The 1 that stays in the bottom half sends ties
        # away from zero, where the CPU would round them to even.
        operands, powers = np.ones((2, 2, TILE * TILE), np.uint32)
        aligner, total = np.empty((2, TILE * TILE), np.uint32)
        self.bits = operands, powers, *powers, aligner, total
        self.floats = [bits.view(np.float32) for bits in (*operands, aligner, total)]
        self.top_halves = [bits.view(np.uint16).ravel()[1::2] for bits in (operands, total)]


_adder = _Adder()


def add_pages(first: bytes, second: bytes, subtract: bool) -> bytes | None:
    """The page of first + second or first - second. None if a number is of unusual size."""
    numbers = np.frombuffer(first + second, np.uint16)
    sizes = numbers + numbers
    largest = sizes.item(sizes.argmax())
    # Zeros are welcome, so they wrap round to the top.
    sizes -= _ONE
    if largest >= _LARGEST or sizes.item(sizes.argmin()) < _SMALLEST - 1:
        return None
    operands, powers, powers_of_a, powers_of_b, aligner_bits, total_bits = _adder.bits
    a, b, aligner, total = _adder.floats
    pages_in, page_out = _adder.top_halves
    pages_in[:] = numbers
    np.bitwise_and(operands, _EXPONENT, powers)
    np.maximum(powers_of_a, powers_of_b, out=aligner_bits)
    aligner_bits += _TO_ALIGNER
    np.add(aligner, a, total)
    (np.subtract if subtract else np.add)(total, b, total)
    total -= aligner
    total_bits += _HALF_A_PLACE
    return page_out.tobytes()
