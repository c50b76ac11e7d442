"""What sort of value each name in an answer holds, so that an edit swaps only like for like."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Real
from types import FrameType
from typing import Any

NUMBER, ADDRESS = "number", "address"
# Buffers and tensors lie above this, and a kernel's counts seldom do.
_LOWEST_ADDRESS = 2**16


@contextmanager
def noting_sorts(files: Collection[str]) -> Iterator[dict[str, str]]:
    """By name, for the variables of the functions that run meanwhile in these cells."""
    sorts: dict[str, str] = {}

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_code.co_filename in files:
            names = frame.f_locals
            sorts.update({name: _sort(value, "core" in names) for name, value in names.items()})

    earlier = sys.getprofile()
    sys.setprofile(note)
    try:
        yield sorts
    finally:
        sys.setprofile(earlier)


def _sort(value: object, is_in_a_kernel: bool) -> str:
    if isinstance(value, bool) or not isinstance(value, Real):
        return type(value).__name__
    return ADDRESS if is_in_a_kernel and not value < _LOWEST_ADDRESS else NUMBER
