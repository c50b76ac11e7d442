"""The reader's and the writer's calls: everything that crosses the NoC."""

import operator
from typing import Any

from komorebi_lite.card import costs, grid
from komorebi_lite.card.chip import addresses
from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.card.chip.addresses import InL1
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, to_a_number
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.chip.semaphores import Semaphore
from komorebi_lite.card.chip.transfers import NocInterface
from komorebi_lite.card.program import WORDS
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.card.roles.launch import Launch
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.engine.sites import quote

# By whether the sender is in the rectangle, and whether the call is a loopback.
_ON_COUNTING = {
    (True, False): "The sender is not a receiver; with no receivers, skip the multicast.",
    (True, True): "A loopback multicast counts every core of the rectangle, the sender too.",
    (False, False): "Count the cores of the rectangle, both corners included, and nothing that "
    "lies between the panels.",
    (False, True): "The sender is outside the rectangle, so even a loopback multicast neither "
    "reaches it nor counts it.",
}


class Mover(Kernel):
    """A CPU that moves data. The reader and the writer differ only in NoC and duties."""

    def __init__(self, cpu: Cpu, core: Core, machine: Machine, launch: Launch) -> None:
        super().__init__(cpu, core, machine, launch)
        self._noc = NocInterface(cpu, core, machine, core.program.settings[cpu.actor].noc)

    def get_write_ptr(self, buffer: int) -> int:
        """The L1 address of the page at the back of the buffer."""
        self._enter()
        return self._buffer_calls.write_pointer(buffer)

    def get_read_ptr(self, buffer: int) -> int:
        """The L1 address of the page at the front of the buffer."""
        cpu = self._enter()
        return self._core.buffer(cpu, buffer).read_pointer(cpu)

    def cb_pages_reservable_at_back(self, buffer: int, pages: int) -> bool:
        """Whether `cb_reserve_back` would return at once."""
        self._enter()
        return self._buffer_calls.would_not_wait("cb_reserve_back", buffer, pages)

    def cb_pages_available_at_front(self, buffer: int, pages: int) -> bool:
        """Whether `cb_wait_front` would return at once."""
        self._enter()
        return self._buffer_calls.would_not_wait("cb_wait_front", buffer, pages)

    def accessor(self, address: int) -> Accessor:
        """The pages of the tensor at that address."""
        cpu, memory = self._enter(), self._machine.memory
        address = cpu.whole(address, "a tensor's address")
        for tensor in (memory.dram_tensor_at(address), *memory.l1_tensors):
            if tensor and tensor.address == address:
                return Accessor(cpu, self._noc.noc, tensor)
        given = f" This command's words are {cpu.command.args}." if cpu.command else ""
        if own := list(self._core.program.args(cpu.actor)):
            given += f" This kernel's runtime arguments are {own}."
        raise cpu.fault(
            "stray-address",
            f"no tensor starts at address {address}.",
            "the kernel silently reads or overwrites whatever is there.",
            f"Do the host and the kernel agree on the order of the arguments?{given} The "
            "emulator's accessors start only at a tensor's own address.",
        )

    def noc_async_read_page(self, page: int, accessor: Accessor, l1_address: int) -> None:
        """Start copying a tensor's page into L1. It has arrived after the read barrier."""
        self._enter()
        self._noc.read_page(page, accessor, l1_address)

    def noc_async_write_page(self, page: int, accessor: Accessor, l1_address: int) -> None:
        """Start copying from L1 to a tensor's page. It has arrived after the write barrier."""
        self._enter()
        self._noc.write_page(page, accessor, l1_address)

    noc_async_read_tile = noc_async_read_page
    noc_async_write_tile = noc_async_write_page

    def noc_async_read_barrier(self) -> None:
        """Wait until every read that this kernel has started is in L1."""
        self._enter()
        self._noc.barrier("noc_async_read_barrier", [self._noc.reads])

    def noc_async_write_barrier(self) -> None:
        """Wait until every write that this kernel has started has arrived."""
        self._enter()
        self._noc.link.require_closed("waits at a write barrier")
        self._noc.barrier("noc_async_write_barrier", [self._noc.departures, self._noc.writes])

    def noc_async_writes_flushed(self) -> None:
        """Wait until every write has left L1, so its source is free. It may not have arrived."""
        self._enter()
        self._noc.barrier("noc_async_writes_flushed", [self._noc.departures])

    def noc_async_atomic_barrier(self) -> None:
        """Wait until every increment that this kernel has started has landed."""
        self._enter()
        self._noc.barrier("noc_async_atomic_barrier", [self._noc.atomics])

    def get_noc_addr(self, x: int, y: int, l1_address: int) -> int:
        """The NoC address of a byte in the L1 of the core at NoC coordinates (x, y)."""
        return self._noc_address(l1_address, (x, y))

    def core_noc(self, core: int, l1_address: int) -> int:
        """The NoC address of a byte in the L1 of the core with that number."""
        cpu = self._enter()
        if (core := cpu.whole(core, "a core number")) >= grid.CORES:
            raise cpu.fault("stray-address", f"there is no core {core}: the card has 0 to 119.")
        return self._noc_address(l1_address, grid.noc_xy(core))

    def get_noc_multicast_addr(self, x0: int, y0: int, x1: int, y1: int, l1_address: int) -> int:
        """One L1 address on a rectangle of cores.

        The corners are NoC coordinates, in the direction of travel: top left first for the
        reader, bottom right first for the writer.
        """
        return self._noc_address(l1_address, (x1, y1), (x0, y0))

    def noc_async_read(self, noc_address: int, l1_address: int, size: int) -> None:
        """Start copying bytes from a NoC address into L1."""
        source = addresses.decode(self._enter(), self._machine.memory, noc_address)
        self._noc.read("noc_async_read", source, self._l1_address(l1_address), self._size(size))

    def noc_async_write(self, l1_address: int, noc_address: int, size: int) -> None:
        """Start copying bytes from L1 to a NoC address."""
        there = addresses.decode(self._enter(), self._machine.memory, noc_address)
        self._noc.write("noc_async_write", self._l1_address(l1_address), there, self._size(size))

    def noc_async_write_multicast(
        self, l1_address: int, multicast_address: int, size: int, dests: int, linked: bool = False
    ) -> None:
        """Start one copy to a rectangle of `dests` cores. The sender is not written or counted."""
        self._multicast(l1_address, multicast_address, size, dests, linked, loopback=False)

    def noc_async_write_multicast_loopback_src(
        self, l1_address: int, multicast_address: int, size: int, dests: int, linked: bool = False
    ) -> None:
        """A multicast that also writes to the sender, which `dests` counts."""
        self._multicast(l1_address, multicast_address, size, dests, linked, loopback=True)

    def get_semaphore(self, index: int) -> int:
        """The L1 address of one of the program's semaphores, the same on every core."""
        cpu, declared = self._enter(), len(self._core.program.semaphores)
        if (index := cpu.whole(index, "a semaphore's number")) >= declared:
            raise cpu.fault(
                "no-semaphore",
                f"there is no semaphore {index}: the program has {declared}.",
                advice="List a first value for each one, such as km.Program(semaphores=[0, 0]) for "
                "two.",
            )
        return grid.SEMAPHORE_START + index * grid.SEMAPHORE_STRIDE

    def noc_semaphore_set(self, l1_address: int, value: int) -> None:
        """Store a value in a semaphore on this core."""
        semaphore = self._semaphore("noc_semaphore_set", l1_address)
        semaphore.store(self._cpu, self._value(value))

    def noc_semaphore_wait(self, l1_address: int, value: int) -> None:
        """Wait until a semaphore on this core equals the value."""
        semaphore = self._semaphore("noc_semaphore_wait", l1_address)
        semaphore.wait(self._cpu, "noc_semaphore_wait", self._value(value), exact=True)

    def noc_semaphore_wait_min(self, l1_address: int, value: int) -> None:
        """Wait until a semaphore on this core is at least the value."""
        semaphore = self._semaphore("noc_semaphore_wait_min", l1_address)
        semaphore.wait(self._cpu, "noc_semaphore_wait_min", self._value(value), exact=False)

    def noc_semaphore_inc(self, noc_address: int, amount: int) -> None:
        """Add to a semaphore on any core, atomically. It can overtake an unfinished write.

        The word wraps round, so a negative amount takes away.
        """
        cpu, target = self._enter(), self._remote_word(noc_address)
        if not hasattr(amount, "__index__"):
            cpu.whole(amount, "an increment")
        signed = (operator.index(amount) + 2**31) % 2**32 - 2**31
        self._noc.increment("noc_semaphore_inc", target, signed)

    def noc_semaphore_set_remote(self, l1_address: int, noc_address: int) -> None:
        """Copy this core's semaphore to one core, behind this kernel's earlier writes to it."""
        self._enter()
        target = self._remote_word(noc_address)
        self._noc.write_semaphore("noc_semaphore_set_remote", self._l1_address(l1_address), target)

    def noc_semaphore_set_multicast(
        self, l1_address: int, multicast_address: int, dests: int, linked: bool = False
    ) -> None:
        """Copy this core's semaphore to a rectangle, behind this kernel's earlier multicasts."""
        self._multicast(l1_address, multicast_address, None, dests, linked, loopback=False)

    def noc_semaphore_set_multicast_loopback_src(
        self, l1_address: int, multicast_address: int, dests: int, linked: bool = False
    ) -> None:
        """A semaphore multicast that also reaches the sender, which `dests` counts."""
        self._multicast(l1_address, multicast_address, None, dests, linked, loopback=True)

    def _l1_address(self, address: int) -> int:
        return addresses.in_own_l1(self._cpu, address)

    def _remote_word(self, noc_address: int) -> InL1:
        cpu = self._cpu
        target = addresses.decode(cpu, self._machine.memory, noc_address)
        if not isinstance(target, InL1):
            raise cpu.fault("stray-address", "signals a word in DRAM; semaphores live in L1.")
        return target

    def _value(self, value: int) -> int:
        return self._cpu.whole(value, "a semaphore's value")

    def _size(self, size: int) -> int:
        return self._cpu.whole(size, "a size in bytes")

    def _noc_address(self, l1_address: int, *points: tuple[int, int]) -> int:
        cpu = self._enter()
        coordinates = [cpu.whole(value, "a NoC coordinate") for point in points for value in point]
        for point in zip(coordinates[::2], coordinates[1::2], strict=True):
            addresses.core_at(cpu, *point)
        return addresses.encode(self._l1_address(l1_address), *coordinates)

    def _semaphore(self, call: str, l1_address: int) -> Semaphore:
        cpu = self._enter()
        semaphore = self._core.semaphore(cpu, self._l1_address(l1_address))
        cpu.polled.clear()
        cpu.work(costs.SEMAPHORE_CALL, call, semaphore.label)
        cpu.sync()
        return semaphore

    def _multicast(
        self,
        l1_address: int,
        multicast_address: int,
        size: int | None,
        dests: int,
        linked: bool,
        loopback: bool,
    ) -> None:
        """Send data or, given no size, a semaphore."""
        cpu = self._enter()
        rectangle, there = addresses.decode_rectangle(cpu, self._noc.noc, multicast_address)
        cores = self._receivers(rectangle, cpu.whole(dests, "a number of receivers"), loopback)
        self._noc.link.require_path_to(rectangle)
        address, suffix = self._l1_address(l1_address), "_loopback_src" if loopback else ""
        if size is None:
            call = f"noc_semaphore_set_multicast{suffix}"
            self._noc.multicast_semaphore(call, address, cores, there)
        else:
            call = f"noc_async_write_multicast{suffix}"
            self._noc.multicast(call, address, cores, there, self._size(size))
        self._noc.link.follow(rectangle, bool(linked))

    def _receivers(self, rectangle: list[int], dests: int, loopback: bool) -> list[int]:
        cpu = self._cpu
        cores = [core for core in rectangle if loopback or core != cpu.core]
        if cores == [cpu.core]:
            raise cpu.fault(
                "multicast",
                "a loopback multicast reaches no core but its sender.",
                "it may hang, or do nothing.",
                "With one core, copy with noc_async_write or set the semaphore directly.",
            )
        if dests != len(cores) or not cores:
            reached = folded("core", cores) if cores else "no core"
            raise cpu.fault(
                "multicast",
                f"the multicast expects {counted(dests, 'receiver')} but reaches {len(cores)}: "
                f"{reached}.",
                "the count of acknowledgements never comes right, and a barrier hangs.",
                _ON_COUNTING[cpu.core in rectangle, loopback],
            )
        if loopback and cpu.core not in rectangle:
            self._machine.note(
                f"The {cpu.actor} sent a loopback multicast from outside its rectangle, so it got "
                f"no copy itself: {quote(cpu.site)}"
            )
        return cores

    def _finish_command(self) -> None:
        self._noc.link.require_closed("ends its command")

    def _return_early(self) -> None:
        # A write still in flight is no fault if its receiver goes on to wait for it.
        self._noc.link.require_closed("ends")

    def _end_kernel(self) -> None:
        self._return_early()
        self._noc.require_nothing_in_flight()


class Reader(Mover):
    """The mover on NoC 0. By custom it brings data in."""

    def reserve(self, buffer: int, pages: int) -> bool:
        """`cb_reserve_back` with the run's time limit."""
        return self._timed("data", lambda: self.cb_reserve_back(buffer, pages))


class Writer(Mover):
    """The mover on NoC 1. By custom it sends data out, and it reports each command as done."""

    def wait_front(self, buffer: int, pages: int, times: int = 1) -> bool:
        """`cb_wait_front` with `times` the run's time limit."""
        return self._timed("data", lambda: self.cb_wait_front(buffer, pages), times)

    def result(self, word: int) -> None:
        """Set the command's result. The host sees the one from the group's first core."""
        cpu = self._enter()
        if not hasattr(word, "__index__") or operator.index(word) not in WORDS:
            raise cpu.fault(
                "result",
                f"the result {word!r} is not a 32-bit unsigned word (0 to {WORDS[-1]:,}).",
                "it would be cut down to one, silently.",
                _to_a_result(word),
            )
        self._port.require_written_result()
        self._launch.set_result(cpu, int(word))

    def _finish_command(self) -> None:
        super()._finish_command()
        if self._noc.writes.accesses:
            self._noc.barrier("flush", [self._noc.departures, self._noc.writes])


def _to_a_result(word: Any) -> str:
    if isinstance(word, float):
        return "Divide with //, not /, or send the value back in a tensor."
    if not hasattr(word, "__index__"):
        return to_a_number(word)
    if word < 0:
        return (
            "It is below zero, so look first at the subtraction that made it. Only if it is meant "
            "to be negative, send its low 32 bits: `& 0xFFFFFFFF`."
        )
    return (
        f"It needs {int(word).bit_length()} bits, so look first at the arithmetic that made it. "
        "Only if it is meant to wrap round, keep the low 32 bits with `& 0xFFFFFFFF`."
    )
