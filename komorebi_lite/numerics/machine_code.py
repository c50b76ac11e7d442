"""`shortcuts.matmul` as machine code, from `native/products.cpp`, where that has been compiled."""

import ctypes
from functools import cache

import numpy as np

from komorebi_lite.native.loading import PRODUCTS, built
from komorebi_lite.numerics.formats import Floats


@cache
def library() -> ctypes.PyDLL | None:
    if (path := built(PRODUCTS)) is None:
        return None
    loaded = ctypes.PyDLL(str(path))
    loaded.add_products.restype = ctypes.c_bool
    return loaded


def matmul(
    lefts: Floats, rights: Floats, dest: Floats, phases: int, wide: bool, avx2: bool = True
) -> Floats | None:
    """None if there is no machine code, or a number is of unusual size.

    `avx2` allows those instructions, where the processor has them.
    """
    if (code := library()) is None:
        return None
    total = ctypes.create_string_buffer(dest.tobytes(), dest.nbytes)
    operands = lefts.tobytes(), rights.tobytes()
    if code.add_products(*operands, total, len(lefts), phases, wide, avx2):
        return np.frombuffer(memoryview(total), np.float32).reshape(dest.shape)
    return None
