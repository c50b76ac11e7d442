"""Pages that hold whatever was left in L1, or were computed from such.

Kernels move them and compute on them freely, as the padding of a ragged block. They are a fault
only when they reach a tensor or a command's result.
"""

from collections.abc import Sequence
from typing import NamedTuple

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.sites import Site


class Unwritten(NamedTuple):
    """The first use of something that nothing wrote."""

    cpu: Cpu
    site: Site | None
    what: str
    advice: str
    also: tuple[tuple[str, Site | None], ...] = ()

    def reaches(self, cpu: Cpu, result: str) -> KernelFault:
        """The error for the present call of `cpu`, which makes a result of it."""
        first = self.cpu
        lines = [(first.actor, self.site), *self.also]
        if (cpu, cpu.site) != (first, self.site):
            lines.append((f"given out by {cpu.name_for(first)}", cpu.site))
        return KernelFault(
            f"Core {first.core}, {first.actor}: {self.what} That reaches {result}.",
            rule="unwritten",
            lines=lines,
            hardware="On a card the result depends on whatever was left there before.",
            advice=self.advice,
        )


Gaps = Sequence[tuple[int, int, Unwritten]]
"""The start and end of each such stretch of a transfer, in bytes, and how it began."""
