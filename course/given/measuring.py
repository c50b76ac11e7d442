"""Timing a whole program: a function that opens its own session and returns an array."""

from collections.abc import Callable
from typing import Any, NamedTuple

import komorebi_lite as km


class Measured(NamedTuple):
    """What the function returned, and what the card did meanwhile."""

    values: Any
    traces: list[km.CardTrace]
    """One for each program that it loaded."""

    def __repr__(self) -> str:
        products, cores = self.count("tile_products"), len(self.cores)
        return (
            f"<{self.cycles:,} cycles; tile products: {products:,}; cores that made them: {cores}; "
            f"bytes of DRAM traffic: {self.dram_bytes:,}>"
        )

    @property
    def trace(self) -> km.CardTrace:
        """The last program's."""
        return self.traces[-1]

    @property
    def event(self) -> km.Event:
        """The last command's."""
        return self.trace.events[-1]

    @property
    def cycles(self) -> int:
        """For each program, the card time from its first command's start to its last one's end."""
        return sum(
            max(it.end for it in trace.events) - min(it.start for it in trace.events)
            for trace in self.traces
            if trace.events
        )

    @property
    def dram_bytes(self) -> int:
        return sum(trace.dram_bytes for trace in self.traces)

    @property
    def cores(self) -> list[int]:
        """The cores that made a tile product."""
        names = (key for trace in self.traces for key in trace.counters)
        return sorted({core for name, core, _ in names if name == "tile_products"})

    def count(self, name: str, core: int | None = None, subject: Any = None) -> int:
        """`CardTrace.count`, over all the programs."""
        return sum(trace.count(name, core, subject) for trace in self.traces)

    def calls(self, call: str) -> int:
        return sum(trace.calls(call) for trace in self.traces)


def measure(program: Callable[..., Any], *inputs: Any, **options: Any) -> Measured:
    """Call it, and see what it cost: `measure(matmul, a, b).cycles`."""
    __tracebackhide__ = True
    if program is ...:
        raise NotImplementedError("There is no program to measure yet: do the exercise first.")
    with km.recording() as loads:
        values = program(*inputs, **options)
    return Measured(values, [it.trace for it in loads])
