"""The two commonest shortcuts as machine code, where `native/products.cpp` has been compiled."""

import ctypes
from functools import cache

import numpy as np

from komorebi_lite.native.loading import PRODUCTS, built
from komorebi_lite.numerics import page_sums
from komorebi_lite.numerics.datapath import DROPS
from komorebi_lite.numerics.formats import FORMATS, Floats

_Tile = ctypes.c_char * FORMATS["float32"].tile_bytes
_Page = ctypes.c_char * FORMATS["bfloat16"].tile_bytes


@cache
def library() -> ctypes.PyDLL | None:
    if (path := built(PRODUCTS)) is None:
        return None
    loaded = ctypes.PyDLL(str(path))
    loaded.add_products.restype = loaded.add_pages.restype = ctypes.c_bool
    return loaded


def matmul(
    lefts: Floats, rights: Floats, dest: Floats, phases: int, wide: bool, avx2: bool = True
) -> Floats | None:
    """None if there is no machine code, or a number is of unusual size.

    `avx2` allows those instructions, where the processor has them.
    """
    if (code := library()) is None:
        return None
    if not 1 <= phases <= len(DROPS):
        raise ValueError(f"a product has 1 to {len(DROPS)} phases, not {phases}")
    # The code trusts its pointers. Copying checks that there is enough behind each.
    total = _Tile.from_buffer_copy(dest.tobytes())
    operands = [(_Tile * len(lefts)).from_buffer_copy(it.tobytes()) for it in (lefts, rights)]
    if code.add_products(*operands, total, len(lefts), phases, wide, avx2):
        return np.frombuffer(memoryview(total), np.float32).reshape(dest.shape)
    return None


def add_pages(first: bytes, second: bytes, subtract: bool) -> bytes | None:
    """`page_sums.add_pages`, which also stands in for it."""
    if (code := library()) is None:
        return page_sums.add_pages(first, second, subtract)
    a, b, total = _Page.from_buffer_copy(first), _Page.from_buffer_copy(second), _Page()
    return total.raw if code.add_pages(a, b, total, subtract) else None
