"""Seeing the runs that a function makes, when it keeps its session to itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from komorebi_lite.card.tensor import Memory, Tensor
from komorebi_lite.card.trace import CardTrace
from komorebi_lite.engine.sites import Site, caller


class Loaded(NamedTuple):
    """One program that was loaded."""

    trace: CardTrace
    tensors: list[Tensor]
    """Those that its session held by then, whether or not a kernel touched them."""
    site: Site | None
    """The line that loaded it."""


_recordings: ContextVar[tuple[list[Loaded], ...]] = ContextVar("recordings", default=())


@contextmanager
def recording() -> Iterator[list[Loaded]]:
    """`with km.recording() as loads:` lists every program that any session loads inside it."""
    loads: list[Loaded] = []
    token = _recordings.set((*_recordings.get(), loads))
    try:
        yield loads
    finally:
        _recordings.reset(token)


def record(trace: CardTrace, memory: Memory) -> None:
    for loads in _recordings.get():
        loads.append(Loaded(trace, memory.dram_tensors + memory.l1_tensors, caller()))
