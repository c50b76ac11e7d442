"""Naming a wrong stride in a GPU kernel whose matrices are flat arrays."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import komorebi_lite as km
from autograder import Failure

_ROW_LENGTH = {"a": "k", "b": "n", "out": "n"}


@contextmanager
def naming_strides(sizes: Sequence[int]) -> Iterator[None]:
    """A stray or shared index is explained, if its line multiplies by the wrong one of m, k, n."""
    try:
        yield
    except km.KernelFault as fault:
        size = dict(zip("mkn", sizes, strict=True))
        for name, index in re.findall(r"\b(a|b|out)\[([^][]*)\]", str(fault)):
            right = _ROW_LENGTH[name]
            used = {*re.findall(r"\* *([mkn])\b", index), *re.findall(r"\b([mkn]) *\*", index)}
            if len(used) == 1 and size[wrong := used.pop()] != size[right]:
                cause = f"A row of `{name}` is {right} numbers long, not {wrong}."
                raise Failure.of(fault, cause) from None
        raise
