"""Upstream's `komorebi.layout`, as far as the emulator has it."""

from typing import Any, NamedTuple

from komorebi_lite.card.unsupported import refuse_if_not_emulated


class Group(NamedTuple):
    """Consecutive cores, as `run.submit` takes them."""

    first: int
    count: int  # type: ignore[assignment]  # Upstream's name, though tuples have a count method.


def __getattr__(name: str) -> Any:
    refuse_if_not_emulated(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
