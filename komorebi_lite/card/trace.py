"""What a run on the card adds to the engine's trace."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from komorebi_lite.card.commands import Command
from komorebi_lite.card.grid import CYCLES_PER_MICROSECOND
from komorebi_lite.card.printout import Printed, Printout
from komorebi_lite.card.program import Program
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.engine.faults import counted
from komorebi_lite.engine.trace import Trace

_CYCLES_PER_TICK = 27


class Place(NamedTuple):
    """One end of a transfer."""

    memory: str
    """`dram`, or in L1 `buffer`, `tensor` or `semaphore`."""
    where: int
    """The bank, or the core."""
    holder: int
    """The buffer's index, or the address of the tensor or semaphore."""
    page: int


class TileStep(NamedTuple):
    """The subject of a compute call: the buffer pages and the registers that it touched."""

    pages: tuple[tuple[int, int], ...]
    """(buffer index, page of the ring) for each tile unpacked or packed."""
    registers: tuple[int, ...]


# A kernel repeats a few steps many times over, and its trace keeps every one.
tile_step = lru_cache(maxsize=4096)(TileStep)


class CardTrace(Trace):
    """The record of one run.

    A span's subject is a buffer's index for the `cb_` calls, a `TileStep` for compute calls, and
    (source, destinations) as `Place`s for a transfer, whose amount is its bytes. The runtime's own
    waits are `next` (for a command) and `cdone` (the writer, for the other two kernels).

    Counters, for `count`: `dram_reads`, `dram_writes`, `dram_read_bytes` and `dram_write_bytes`
    (subject: a tensor's address); `bank_bytes` (a bank); `l1_transfers`, `multicasts`, `signals`,
    `l1_sent_bytes` and `l1_received_bytes` between cores; `tile_products`; `l1_accesses` by
    scalar code; `unit_cycles` (subject: `unpack`, `matrix`, `vector` or `pack`).
    """

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.tensors: dict[int, Tensor] = {}
        """The tensors that kernels touched, by address."""
        self.commands: list[Command] = []
        """All that were submitted, finished or not."""
        self.events: list[Event] = []
        """The commands that finished, in that order."""
        self.unanswered: set[int] = set()
        """The handles of commands whose result was asked for and never set, and so is 0."""
        self.notes: list[str] = []
        """Legal but suspicious things, each also given as a `KernelWarning`."""
        self.printout = Printout()
        self.failure: str | None = None
        """The explanation of the error that ended the run."""
        self.origins: dict[tuple[int, int], frozenset[str]] = {}
        """By (tensor address, page), all that the page's last contents came through: `dram`,
        `noc` (from another core), `scalar`, `matmul`, `add`, `sub`, `mul`, `broadcast`, `reduce`,
        `copy`, `transpose`, and `vector` with the function's name as in `vector_exp`."""

    @property
    def printed(self) -> list[Printed]:
        """The lines that kernels printed, by core and then by time."""
        return self.printout.lines()

    @property
    def cores(self) -> list[int]:
        """The cores on which a kernel has started."""
        return sorted({core for core, _ in self.log.totals})

    def __repr__(self) -> str:
        cores = counted(len(self.cores), "core")
        return (
            f"<trace of {self.program.name!r}: {counted(len(self.events), 'command')} done on "
            f"{cores}, {self.dram_bytes:,} bytes of DRAM traffic, "
            f"{counted(self.count('tile_products'), 'tile product')}"
            f"{'; ended by an error' if self.failure else ''}>"
        )

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """In a notebook, the timeline of the last command, or of the run that failed."""
        from komorebi_lite.views import timeline

        if not (self.events or self.failure):
            return {"text/plain": repr(self)}
        picture = timeline(self if self.failure else self.events[-1])
        return picture._repr_mimebundle_() | {"text/plain": repr(self)}

    @property
    def dram_bytes(self) -> int:
        """Bytes read from DRAM and written to it."""
        return self.count("dram_read_bytes") + self.count("dram_write_bytes")


@dataclass(frozen=True, repr=False)
class Event:
    """The card's report that a command is done."""

    handle: int
    result: int | None
    """The word from the group's first core, if the command was submitted with `result=True`."""
    group: tuple[int, int]
    start: int
    """The cycle in which the card took the command."""
    end: int
    """The cycle in which the report of the slowest core was in."""
    trace: CardTrace = field(compare=False)
    kind: str = "done"

    def __repr__(self) -> str:
        result = "" if self.result is None else f", result {self.result}"
        time = f"{self.cycles:,} cycles ({self.microseconds:.2f} µs)"
        return f"<command {self.handle} done in {time}{result}>"

    @property
    def cycles(self) -> int:
        return self.end - self.start

    @property
    def ticks(self) -> int:
        """The time on the card's own 50 MHz counter."""
        return round(self.cycles / _CYCLES_PER_TICK)

    @property
    def microseconds(self) -> float:
        return self.ticks * _CYCLES_PER_TICK / CYCLES_PER_MICROSECOND

    us = microseconds
