"""The plain buffers of a C++ host: so many bytes, in pages of a given size, with no format."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from komorebi_lite.card.host.session import Session
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.metal.device import MemoryConfig as BufferType


class Buffer(Tensor):
    """It goes wherever a tensor goes."""

    def write_bytes(self, data: NDArray[Any] | bytes) -> None:
        """Fill it with an array's bytes, just as they are."""
        raw = np.frombuffer(data if isinstance(data, bytes) else data.tobytes(), np.uint8)
        if raw.size != (size := self.pages * self.page_bytes):
            raise ValueError(
                f"{raw.size:,} bytes for a buffer of {size:,}. Is the array's dtype the one meant?"
            )
        self.write(raw.reshape(self.shape))

    def read_as(self, dtype: DTypeLike) -> NDArray[Any]:
        """Its bytes, as a flat array of that dtype."""
        return self.raw_pages().ravel().view(dtype)


def create_buffer(
    device: Session, size: int, page_size: int, buffer_type: BufferType = BufferType.DRAM
) -> Buffer:
    """Here it holds zeros. On a card it holds whatever was there."""
    size, page_size = operator.index(size), operator.index(page_size)
    if not 0 < page_size <= size or size % page_size:
        raise ValueError(f"a buffer of {size:,} bytes is not whole pages of {page_size:,} bytes")
    blank = np.zeros((size // page_size, page_size), np.uint8)
    in_l1 = BufferType(buffer_type) is BufferType.L1
    return Buffer(device._open_memory(), blank, "uint8", "row", None, None, in_l1)
