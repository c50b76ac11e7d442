"""What the host asks for: how many work-items, in which groups, with what local memory."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from komorebi_lite.engine.faults import ProgramError, Unsupported

Index = tuple[int, ...]
Size = int | Sequence[int]

MOST_IN_A_GROUP = 1024
MOST_ITEMS = 2**18
MOST_LOCAL_BYTES = 64 * 1024


def _sizes(size: Size, name: str) -> Index:
    sizes = np.atleast_1d(size)
    if sizes.ndim > 1 or sizes.size > 3 or sizes.dtype.kind not in "iu" or sizes.min() < 1:
        raise ProgramError(f"The {name} must be one to three whole numbers above 0, not {size!r}.")
    return tuple(sizes.tolist())


class Range:
    """So many independent work-items, with no barriers and no local memory."""

    def __init__(self, size: Size) -> None:
        self.global_size = _sizes(size, "global size")
        self.local_size = (1,) * len(self.global_size)
        if (items := math.prod(self.global_size)) > MOST_ITEMS:
            raise Unsupported(f"The emulator runs up to {MOST_ITEMS:,} items, not {items:,}.")

    @property
    def groups(self) -> Index:
        """How many groups lie along each dimension."""
        return tuple(g // n for g, n in zip(self.global_size, self.local_size, strict=True))


class NdRange(Range):
    """Work-items in groups. The global size counts items, not groups."""

    def __init__(self, global_size: Size, local_size: Size) -> None:
        super().__init__(global_size)
        self.local_size = _sizes(local_size, "local size")
        both = f"global size {self.global_size} and the local size {self.local_size}"
        if len(self.local_size) != len(self.global_size):
            raise ProgramError(f"The {both} must have as many dimensions as each other.")
        for dimension, (whole, part) in enumerate(
            zip(self.global_size, self.local_size, strict=True)
        ):
            if whole % part:
                raise ProgramError(
                    f"The {both} do not fit: in dimension {dimension}, {whole} is not a multiple "
                    f"of {part}.\nThe global size counts items, not groups. Round it up, and have "
                    "the spare items skip their accesses.\nSYCL throws errc::nd_range here, and "
                    "OpenCL returns CL_INVALID_WORK_GROUP_SIZE."
                )
        if (items := math.prod(self.local_size)) > MOST_IN_A_GROUP:
            raise ProgramError(f"A group holds up to {MOST_IN_A_GROUP:,} items, not {items:,}.")


class LocalAccessor:
    """A request for an array in local memory. Each group gets its own, unwritten."""

    def __init__(self, shape: Size, dtype: DTypeLike = np.float32) -> None:
        self.shape = _sizes(shape, "shape of a local accessor")
        self.dtype = np.dtype(dtype)
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
