"""Scalar loads and stores in a core's own L1, checked and paid for one element at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card import costs
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.races import Access
from komorebi_lite.card.chip.semaphores import Semaphore
from komorebi_lite.card.chip.unwritten import Unwritten
from komorebi_lite.card.commands import Command
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.engine.sites import quote
from komorebi_lite.numerics.formats import format_named

_SCALAR = frozenset({"scalar"})
# After this many looks at an unchanged semaphore, a kernel is taken to be waiting for it.
_POLLS_BEFORE_BLOCKING = 2_000


class ScalarPort:
    """A CPU's own way into L1."""

    def __init__(self, cpu: Cpu, core: Core, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.cpu = cpu
        self.core = core
        self.accesses = cpu.engine.trace.tally("l1_accesses", cpu.core)
        self._polls = 0
        self._unwritten: tuple[Command | None, Unwritten] | None = None
        self._loaded_data_in: Command | None = None

    def load(self, address: int, size: int) -> None:
        """Check a load before it is made."""
        cpu = self.cpu
        if address in self.core.semaphores:
            self._poll(address, self.core.semaphores[address])
            return
        region, pieces = self.core.touch(cpu, address, size, writing=False)
        region.read(Access(cpu, "load"), pieces)
        if isinstance(region, CircularBuffer):
            causes = [region.unwritten(cpu, page, "loads from") for page, _ in pieces]
            if causes[0] and all(causes) and cpu is region.consumer:
                self._notice(causes[0], region)
                return
        self._loaded_data_in = cpu.command

    def require_written_result(self) -> None:
        """Refuse a command's result if all that this CPU loaded for it was unwritten."""
        command = self.cpu.command
        if self._unwritten and self._unwritten[0] is command is not self._loaded_data_in:
            raise self._unwritten[1].reaches(self.cpu, "the command's result")

    def _notice(self, cause: Unwritten, ring: CircularBuffer) -> None:
        # A number cannot be followed through the kernel's own arithmetic, which may well drop it.
        cpu = self.cpu
        if not self._unwritten or self._unwritten[0] is not cpu.command:
            self._unwritten = cpu.command, cause
            self._warn(
                f"The {cpu.actor} loads from a page of {ring.label} where nothing has been "
                f"written. That is harmless only if the numbers are not used: {quote(cpu.site)}"
            )

    def store(self, address: int, data: bytes) -> None:
        """Check a store, and make it."""
        cpu, size = self.cpu, len(data)
        if size == 4 and address in self.core.semaphores:
            cpu.sync()
            cpu.polled.pop(address, None)
            self.core.semaphores[address].store(cpu, int.from_bytes(data, "little"))
            return
        region, pieces = self.core.touch(cpu, address, size, writing=True)
        access = Access(cpu, "store")
        access.origin = _SCALAR
        region.write(access, pieces)
        self.core.l1[address : address + size] = data

    def _poll(self, address: int, semaphore: Semaphore) -> None:
        cpu = self.cpu
        before = semaphore.value
        cpu.sync()
        self._polls = self._polls + 1 if semaphore.value == before else 0
        if semaphore.declared and self._polls > _POLLS_BEFORE_BLOCKING and not cpu.engine.queue:
            semaphore.await_signal(cpu, Wait("poll", semaphore))
            cpu.wait_until(semaphore.landed_at, "poll", semaphore.label)
            self._polls = 0
        if cpu.polled.setdefault(address, semaphore.value) != semaphore.value:
            raise cpu.fault(
                "no-fence",
                f"reads {semaphore.label} again, with no fence since another core changed it.",
                "the CPU may go on seeing the old value in its cache, for ever.",
                "Use noc_semaphore_wait, or call invalidate_l1_cache() before each look.",
            )
        semaphore.look(cpu)


class L1View:
    """`count` numbers in L1, indexed like a list. Integers wrap round on a store, as in C++."""

    def __init__(self, port: ScalarPort, address: int, dtype: Any, count: int) -> None:
        storage = format_named(dtype).dtype if isinstance(dtype, str) else dtype
        if storage is None:
            raise Unsupported(f"{dtype} has no single elements to view: view its bytes as uint8")
        self._port = port
        self._dtype = np.dtype(storage)
        self._count = count
        self.address = address
        port.core.region(port.cpu, address, count * self._dtype.itemsize)
        if address % self._dtype.itemsize:
            raise port.cpu.fault(
                "alignment",
                f"address {address:#x} is not a multiple of {self._dtype.itemsize}, the size of "
                f"one {self._dtype.name}.",
                "the CPU rounds the address down, and gets other bytes.",
                "Addresses count bytes: multiply an element's index by its size.",
            )

    def __repr__(self) -> str:
        return f"<{self._count:,} x {self._dtype.name} in L1 at {self.address:#x}>"

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self._count))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: int | slice) -> Any:
        runs, size = self._runs(key, "load"), self._dtype.itemsize
        raw = bytearray()
        for address, count in runs:
            self._port.load(address, count * size)
            raw += self._port.core.l1[address : address + count * size]
        values = np.frombuffer(raw, self._dtype)
        if self._dtype.name == "bfloat16":
            values = values.astype(np.float32)
        return values if isinstance(key, slice) else values.item()

    def __setitem__(self, key: int | slice, values: Any) -> None:
        if isinstance(values, int) and self._dtype.kind in "iu":
            values = np.uint64(values % 2**64)
        numbers = np.asarray(values)
        runs, size = self._runs(key, "store"), self._dtype.itemsize
        raw = (
            np.broadcast_to(numbers, sum(count for _, count in runs)).astype(self._dtype).tobytes()
        )
        for address, count in runs:
            self._port.store(address, raw[: count * size])
            raw = raw[count * size :]

    def _runs(self, key: int | slice, call: str) -> list[tuple[int, int]]:
        """The address and length of each unbroken run of the elements, which are paid for here."""
        cpu = self._port.cpu.enter()
        if isinstance(key, slice):
            indices = range(*key.indices(self._count))
        else:
            index = cpu.whole(key, "an index")
            if index >= self._count:
                raise cpu.fault(
                    "overrun",
                    f"index {index} is outside a view of {self._count} elements.",
                    "a pointer has no end, and this silently touches whatever comes next.",
                )
            indices = range(index, index + 1)
        self._port.accesses.amount += len(indices)
        cpu.work(costs.L1_ACCESS * len(indices), f"l1_{call}", None, len(indices))
        size = self._dtype.itemsize
        if indices.step == 1 and indices:
            return [(self.address + indices.start * size, len(indices))]
        return [(self.address + index * size, 1) for index in indices]
