"""A mover's NoC interface: it moves the bytes, and remembers what is still in flight."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Final

from komorebi_lite.card import costs, grid
from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.card.chip.addresses import InDram, InL1, in_own_l1, page_of
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.card.chip.dram import DramTraffic
from komorebi_lite.card.chip.links import Link
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.chip.races import Access, origin_of
from komorebi_lite.card.chip.signals import Signal
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.card.trace import Place
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.numerics.formats import FORMATS

_DRAM: Final = frozenset({"dram"})
_NOC: Final = frozenset({"noc"})


class InFlight:
    """The accesses that one kind of barrier completes, and when the last of them is over."""

    def __init__(self) -> None:
        self.accesses: list[Access] = []
        self.done_at = 0

    def add(self, access: Access, done_at: int) -> None:
        self.accesses.append(access)
        access.cpu.in_flight += 1
        if done_at > self.done_at:
            self.done_at = done_at

    def complete(self, cpu: Cpu) -> None:
        for access in self.accesses:
            access.epoch = cpu.knowledge.epoch
        cpu.in_flight -= len(self.accesses)
        self.accesses.clear()


class NocInterface:
    def __init__(self, cpu: Cpu, core: Core, machine: Machine, noc: int) -> None:
        self.cpu = cpu
        self.core = core
        self.machine = machine
        self.noc = noc
        self.reads = InFlight()
        self.departures = InFlight()
        self.writes = InFlight()
        self.atomics = InFlight()
        self._trace = machine.trace
        self._dram: dict[str, dict[Tensor, DramTraffic]] = {"read": {}, "write": {}}
        # By kind of transfer and core, data that no semaphore has yet followed on the same route.
        self._unsignalled: dict[tuple[str, int], list[Access]] = defaultdict(list)
        self._multicasts_sent_at = self._multicasts_landed_at = 0
        self.link = Link(cpu)

    def read_page(self, page: Given, accessor: Given, l1_address: Given) -> None:
        tensor, address = self._tensor_of(accessor), in_own_l1(self.cpu, l1_address)
        source = page_of(self.cpu, tensor, page)
        self.read("noc_async_read_page", source, address, tensor.page_bytes)

    def write_page(self, page: Given, accessor: Given, l1_address: Given) -> None:
        tensor, address = self._tensor_of(accessor), in_own_l1(self.cpu, l1_address)
        destination = page_of(self.cpu, tensor, page)
        self.write("noc_async_write_page", address, destination, tensor.page_bytes)

    def read(self, call: str, source: InDram | InL1, address: int, size: int) -> None:
        """Start a copy from DRAM or any core's L1 into this core's."""
        cpu, network = self.cpu, self.machine.network
        self.link.require_closed("starts a read")
        self._issue(call, source, address, size, reading=True)
        access = Access(cpu, "read", in_flight=True)
        if isinstance(source, InDram):
            tensor, page, offset = source.tensor, source.page, source.offset
            traffic = self._traffic(tensor, "read")
            pieces, start = traffic.move(page, offset, size)
            sources = traffic.region.read(access, pieces)
            access.origin = origin_of(sources) | _DRAM if sources else _DRAM
            if size >= tensor.page_bytes:
                access.content = (tensor.dtype, tensor.layout)
            data = traffic.bytes_at(page, offset, size)
            done = network.read_dram(cpu.now, self.noc, cpu.core, start.where, size)
        else:
            data, start = self._take(self.machine.core(source.core), source.address, size, access)
            self._count_between_cores(source.core, [cpu.core], size, access)
            done = network.read_l1(cpu.now, self.noc, cpu.core, source.core, size)
        ends = self._put(self.core, address, data, access)
        self.reads.add(access, done)
        cpu.note(cpu.now, done, "transfer", "read", (start, ends), size)

    def write(self, call: str, address: int, destination: InDram | InL1, size: int) -> None:
        """Start a copy from this core's L1 to DRAM or any core's."""
        cpu, network = self.cpu, self.machine.network
        if isinstance(destination, InL1) and self._is_semaphore(*destination, size):
            self.write_semaphore(call, address, destination)
            return
        self.link.require_closed("starts a write to one place")
        self._issue(call, destination, address, size, reading=False)
        departure = Access(cpu, "write", in_flight=True)
        data, start = self._take(self.core, address, size, departure)
        leaves = self._may_send_at()
        if isinstance(destination, InDram):
            landing = _landing_of(departure)
            ends: tuple[Place, ...] = (self._put_in_dram(destination, data, landing),)
            sent, done = network.write_dram(leaves, self.noc, cpu.core, ends[0].where, size)
        else:
            self._count_between_cores(cpu.core, [destination.core], size, departure)
            landing = _landing_of(departure)
            there, address = destination
            ends = self._put(self.machine.core(there), address, data, landing)
            sent, done = network.write_l1(leaves, self.noc, cpu.core, there, size)
            self._unsignalled["write", there].append(landing)
            departure.landings = (landing,)
        self.departures.add(departure, sent)
        self.writes.add(landing, done)
        cpu.note(cpu.now, done, "transfer", "write", (start, ends), size)

    def write_semaphore(self, call: str, address: int, target: InL1) -> None:
        """Copy a word to one core's semaphore, behind any writes to that core before."""
        cpu = self.cpu
        self.link.require_closed("starts a write to one place")
        self._issue(call, target, address, 4, reading=False)
        departure = Access(cpu, "write", in_flight=True)
        departure.landings = [_landing_of(departure)]
        network = self.machine.network
        sent, done = network.write_l1(self._may_send_at(), self.noc, cpu.core, target.core, 4)
        self.departures.add(departure, sent)
        self.writes.add(departure.landings[0], done)
        self._send_word(departure, address, [target.core], target.address, done)

    def multicast(self, call: str, address: int, cores: list[int], there: int, size: int) -> None:
        """Start one copy from this core's L1 to the same address on several cores."""
        cpu = self.cpu
        if self._is_semaphore(cores[0], there, size):
            self.multicast_semaphore(call, address, cores, there)
            return
        self._issue(call, InL1(cores[0], there), address, size, reading=False)
        if cpu.core in cores and 0 < abs(there - address) < size:
            raise cpu.fault(
                "multicast",
                f"its own copy of a loopback multicast lands on the bytes that it sends: the two "
                f"addresses are {abs(there - address):,} bytes apart, and it sends {size:,}.",
                "the receivers can silently get bytes that have been overwritten.",
                "Send to the same address, or to one that is clear of the source.",
            )
        departure = Access(cpu, "multicast", in_flight=True)
        data, start = self._take(self.core, address, size, departure)
        self._count_between_cores(cpu.core, cores, size, departure)
        self._trace.tally("multicasts", cpu.core).amount += 1
        _, done = self._send_multicast(departure, cores, size)
        ends: list[Place] = []
        for number, landing in zip(cores, departure.landings, strict=True):
            if (number, there) != (cpu.core, address):
                ends += self._put(self.machine.core(number), there, data, landing)
            self._unsignalled["multicast", number].append(landing)
        cpu.note(cpu.now, done, "transfer", "multicast", (start, tuple(ends)), size)

    def multicast_semaphore(self, call: str, address: int, cores: list[int], there: int) -> None:
        """Copy a semaphore to several cores, behind any multicast data sent to them before."""
        cpu = self.cpu
        self._issue(call, InL1(cores[0], there), address, 4, reading=False)
        departure = Access(cpu, "multicast", in_flight=True)
        landed, _ = self._send_multicast(departure, cores, 4)
        self._send_word(departure, address, cores, there, landed)
        if cpu.core not in cores and there in self.core.semaphores:
            self.core.semaphores[there].passed_by = cpu.site

    def increment(self, call: str, target: InL1, amount: int) -> None:
        """Start an atomic add to a word on any core."""
        cpu = self.cpu
        self.link.require_closed("starts an increment")
        cpu.work(costs.NOC_ISSUE, call)
        cpu.sync()
        landed, done = self.machine.network.increment(cpu.now, self.noc, cpu.core, target.core)
        self.atomics.done_at = max(self.atomics.done_at, done)
        self._signal(Signal.sent_by(cpu, amount, adds=True), target.core, target.address, landed)
        self._note_signal([target.core], target.address, landed)

    def barrier(self, call: str, kinds: list[InFlight]) -> None:
        cpu = self.cpu
        for kind in kinds:
            if kind.done_at > cpu.now:
                cpu.wait_until(kind.done_at, call)
            kind.complete(cpu)
        if self.writes in kinds:
            self._unsignalled.clear()
        cpu.polled.clear()
        cpu.work(costs.NOC_BARRIER, call)

    def require_nothing_in_flight(self) -> None:
        for barrier, kind in (("read", self.reads), ("write", self.writes)):
            if left := [access for access in kind.accesses if access.seen is None]:
                self.cpu.site = left[-1].site
                raise self.cpu.fault(
                    "unfinished",
                    f"ended with {counted(len(left), barrier)} unfinished.",
                    "the transfers run on into the next program.",
                    f"Add noc_async_{barrier}_barrier() after this line.",
                )

    def _tensor_of(self, accessor: Given) -> Tensor:
        if type(accessor) is not Accessor:
            raise self.cpu.fault(
                "argument",
                f"the second argument must be an accessor, not {accessor!r}.",
                advice="The order is page number, core.accessor(address), L1 address.",
            )
        return accessor._tensor

    def _issue(self, call: str, far: InDram | InL1, near: int, size: int, reading: bool) -> None:
        cpu = self.cpu
        if not size:
            raise cpu.fault(
                "argument",
                "a transfer of 0 bytes.",
                "it may never be answered.",
                "Its size is 0, as it is for a core or a team whose part has no tiles. Check "
                "the sizes that the parts are cut from. If an empty part is right, skip its "
                "transfer, or divide the work into fewer parts.",
            )
        if isinstance(far, InDram):
            other, cycles = far.offset, costs.DRAM_ISSUE
            alignment = grid.DRAM_ALIGNMENT if reading else grid.L1_ALIGNMENT
        else:
            other, cycles, alignment = far.address, costs.NOC_ISSUE, grid.L1_ALIGNMENT
        if (other - near) % alignment:
            self.core.region(cpu, near, size)
            there = "the other L1 address"
            if isinstance(far, InDram):
                row = far.page // grid.BANKS
                there = "the DRAM address"
                other += far.tensor.address + row * far.tensor.aligned_page_bytes
            raise cpu.fault(
                "alignment",
                f"the L1 address {near:#x} is {near % alignment} past a multiple of {alignment}, "
                f"and {there} {other:#x} is {other % alignment} past one. The two must agree.",
                "the data is silently shifted by the difference.",
                f"Keep page sizes and offsets multiples of {alignment} bytes.",
            )
        cpu.work(cycles * -(-size // costs.NOC_PACKET_BYTES), call)
        cpu.sync()

    def _may_send_at(self) -> int:
        """An interface sends no data while its own reads are still to come."""
        return max(self.cpu.now, self.reads.done_at)

    def _traffic(self, tensor: Tensor, way: str) -> DramTraffic:
        known = self._dram[way]
        if (traffic := known.get(tensor)) is None:
            traffic = known[tensor] = DramTraffic(self.cpu, self.machine, tensor, way)
        return traffic

    def _put_in_dram(self, spot: InDram, data: memoryview, access: Access) -> Place:
        tensor, page, offset = spot.tensor, spot.page, spot.offset
        traffic = self._traffic(tensor, "write")
        region, (pieces, place) = traffic.region, traffic.move(page, offset, len(data))
        if access.gaps:
            raise access.gaps[0][2].reaches(self.cpu, f"page {page} of {tensor.label}")
        held = access.content[0] if access.content else tensor.dtype
        if held != tensor.dtype and FORMATS[held].is_float and FORMATS[tensor.dtype].is_float:
            raise self.cpu.fault(
                "format",
                f"writes a page of {held} into {tensor.label}, which holds {tensor.dtype}.",
                "a transfer copies bytes and converts nothing, so the numbers come out as noise.",
                "Give the buffer and the tensor the same format.",
            )
        target = traffic.bytes_at(page, offset, len(data))
        region.write(access, pieces, unchanged=page in region.writes and target == data)
        target[:] = data
        tensor.from_host[page] = False
        writes = [write for _, write in region.writes_to(page)]
        self.machine.trace.origins[tensor.address, page] = origin_of(writes)
        if (command := self.cpu.command) and command.sequence <= self.machine.read_early.get(
            tensor.address, 0
        ):
            self.machine.note(
                f"session.read copied {tensor.label} before the command that writes it was done, "
                "so the copy is stale. It does not wait for commands: call run.wait first."
            )
        return place

    def _take(
        self, core: Core, address: int, size: int, access: Access
    ) -> tuple[memoryview, Place]:
        """Read bytes of L1 for a transfer, which inherits what is known about them."""
        end = core.transfer_end(self.cpu, address, size, False)
        region, pieces = end.region, end.pieces
        sources = region.read(access, pieces)
        access.origin = origin_of(sources)
        if len(sources) == 1 or len({write.content for write in sources}) == 1:
            access.content = sources[0].content
        if isinstance(region, CircularBuffer) and (
            len(pieces) > 1 or not sources or region.spoiled
        ):
            access.gaps = region.gaps_in(self.cpu, address, pieces)
        return end.held, end.places[0]

    def _put(self, core: Core, address: int, data: memoryview, access: Access) -> tuple[Place, ...]:
        end = core.transfer_end(self.cpu, address, len(data), True)
        region = end.region
        region.write(access, end.pieces)
        if access.gaps and isinstance(region, CircularBuffer):
            region.take_gaps(address, len(data), access.gaps)
        elif access.gaps:
            raise access.gaps[0][2].reaches(self.cpu, region.label)
        end.held[:] = data
        return end.places

    def _count_between_cores(self, source: int, cores: list[int], size: int, data: Access) -> None:
        self._trace.tally("l1_transfers", self.cpu.core).amount += 1
        self._trace.tally("l1_sent_bytes", source).amount += size
        for number in cores:
            self._trace.tally("l1_received_bytes", number).amount += size
        if cores != [source]:
            data.origin |= _NOC

    def _send_multicast(self, departure: Access, cores: list[int], size: int) -> tuple[int, int]:
        cpu, rectangle = self.cpu, frozenset(cores)
        for (noc, other), earlier in self.machine.multicasts.items():
            # A row and a column may cross: they share one core and no link.
            if noc != self.noc or earlier.cpu is cpu or len(other & rectangle) < 2:
                continue
            if not earlier.precedes(cpu.knowledge):
                raise cpu.fault(
                    "multicast",
                    f"multicasts to {folded('core', other & rectangle)} while "
                    f"{earlier.cpu.name_for(cpu)} may be doing the same.",
                    "two multicasts into one rectangle can hang the NoC, as Komorebi reports.",
                    "Have one sender for a rectangle, or make the senders take turns.",
                    also=[(earlier.cpu.name_for(cpu), earlier.site)],
                )
        self.machine.multicasts[self.noc, rectangle] = departure
        leaves = max(self._may_send_at(), self._multicasts_sent_at)
        sent, landed, done = self.machine.network.multicast(
            leaves, self.noc, cpu.core, cores, size, self.link.is_open
        )
        self._multicasts_sent_at = sent
        landed = self._multicasts_landed_at = max(landed, self._multicasts_landed_at)
        departure.landings = [_landing_of(departure) for _ in cores]
        self.departures.add(departure, sent)
        for landing in departure.landings:
            self.writes.add(landing, done)
        return landed, done

    def _is_semaphore(self, core: int, address: int, size: int) -> bool:
        return size == 4 and address in self.machine.core(core).semaphores

    def _send_word(
        self, departure: Access, address: int, cores: list[int], there: int, landed: int
    ) -> None:
        own = self.core.semaphore(self.cpu, address)
        own.sending = departure
        signal = replace(Signal.sent_by(self.cpu, own.value), copy_of=own.set_by)
        for number, landing in zip(cores, departure.landings, strict=True):
            behind = [*self._unsignalled.pop((departure.kind, number), ()), landing]
            self._signal(replace(signal, behind=behind), number, there, landed)
        self._note_signal(cores, there, landed)

    def _signal(self, signal: Signal, core: int, address: int, time: int) -> None:
        semaphore = self.machine.core(core).semaphore(self.cpu, address)
        semaphore.expect(signal)
        self.cpu.engine.at(time, partial(semaphore.land, signal, time))

    def _note_signal(self, cores: list[int], address: int, landed: int) -> None:
        cpu = self.cpu
        self._trace.tally("signals", cpu.core).amount += 1
        start, *ends = (Place("semaphore", number, address, 0) for number in (cpu.core, *cores))
        cpu.note(cpu.now, landed, "transfer", "signal", (start, tuple(ends)), 4)


def _landing_of(departure: Access) -> Access:
    landing = Access(departure.cpu, departure.kind, in_flight=True)
    landing.origin, landing.content = departure.origin, departure.content
    landing.gaps = departure.gaps
    return landing
