"""The card with a program loaded: what all the kernels of one run share."""

from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.noc import Network
from komorebi_lite.card.chip.races import Access, Region
from komorebi_lite.card.chip.timed_waits import TimedWaits
from komorebi_lite.card.grid import ROLES
from komorebi_lite.card.program import Program
from komorebi_lite.card.tensor import Memory, Tensor
from komorebi_lite.card.trace import CardTrace
from komorebi_lite.engine.scheduler import Engine
from komorebi_lite.engine.sites import Locator


class Machine:
    def __init__(self, memory: Memory, program: Program, wait: float, deadline: float) -> None:
        """`wait` limits a timed wait, and `deadline` a command, in cycles."""
        self.memory = memory
        self.program = program
        self.trace = CardTrace(program)
        self.engine = Engine(self.trace)
        self.timed_waits = TimedWaits(self.engine, wait, deadline)
        self.locators = {role: Locator() for role in ROLES}
        self.network = Network()
        self.cores: dict[int, Core] = {}
        self.dram: dict[int, Region] = {}
        """The history of each DRAM tensor that has been touched, by its address."""
        self.multicasts: dict[tuple[int, frozenset[int]], Access] = {}
        """The latest multicast on each NoC into each rectangle."""
        self.read_early: dict[int, int] = {}
        """By address, tensors that the host read with commands pending, and the last of those."""

    def core(self, number: int) -> Core:
        if number not in self.cores:
            self.cores[number] = Core(number, self.program.on(number), self.memory)
        return self.cores[number]

    def dram_region(self, tensor: Tensor) -> Region:
        address = tensor.address
        if address not in self.dram:
            self.trace.tensors[address] = tensor
            self.dram[address] = Region(
                tensor.label, "dram", address, 0, tensor.page_bytes, tensor.pages
            )
        return self.dram[address]

    def note(self, text: str) -> None:
        if text not in self.trace.notes:
            self.trace.notes.append(text)
