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


def matmul(lefts: Floats, rights: Floats, dest: Floats, phases: int, wide: bool) -> Floats | None:
    """None if there is no machine code, or a number is of unusual size."""
    if (code := library()) is None:
        return None
    total = ctypes.create_string_buffer(dest.tobytes(), dest.nbytes)
    if code.add_products(lefts.tobytes(), rights.tobytes(), total, len(lefts), phases, wide):
        return np.frombuffer(memoryview(total), np.float32).reshape(dest.shape)
    return None
