"""From a program's descriptors to what each core runs."""

import linecache
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from komorebi_lite.card import grid
from komorebi_lite.card.program import WORDS, Buffer, CoreProgram, KernelSettings, Program
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.engine.faults import L1BudgetError, ProgramError
from komorebi_lite.metal.bindings import bind
from komorebi_lite.metal.cores import number_of, numbers_of, place_of
from komorebi_lite.metal.descriptors import (
    CBDescriptor,
    ComputeConfigDescriptor,
    DataMovementConfigDescriptor,
    KernelDescriptor,
    ProgramDescriptor,
    RuntimeArgs,
)

_MOVERS = ("writer", "reader")
"""By `DataMovementProcessor`."""


class _MetalBuffer(Buffer):
    INDICES = range(64)
    NUMBERED_BY = "tt-metal"


class PlacedProgram(Program):
    """A program whose cores differ. Its `buffers` and `compute` are the first of each kind."""

    runs_once = True

    def __init__(self, described: ProgramDescriptor) -> None:
        super().__init__(described.name, {})
        self._kernels: dict[int, dict[str, _Kernel]] = defaultdict(dict)
        self._buffers: dict[int, dict[int, tuple[Buffer, int]]] = defaultdict(dict)
        self._ends = [grid.L1_DATA_START] * grid.CORES
        for kernel in described.kernels:
            self._place_kernel(_Kernel(self.name, kernel), numbers_of(kernel.core_ranges))
        if not self._kernels:
            raise ProgramError(f"{self.name}: no kernel is placed on any core")
        for memory in described.cbs:
            self._place_buffers(memory)
        self._first_values: dict[tuple[int, int], int] = {}
        for semaphore in described.semaphores:
            self._place_semaphore(semaphore.id, semaphore.initial_value, semaphore.core_ranges)
        computing = (it["compute"] for it in self._kernels.values() if "compute" in it)
        self.compute = next((it.compute for it in computing), self.compute)

    @property
    def l1_bytes(self) -> int:
        return max(self._ends) - grid.L1_DATA_START

    def on(self, core: int) -> CoreProgram:
        kernels, buffers = self._kernels.get(core, {}), self._buffers.get(core, {})
        return CoreProgram(
            self.name,
            {role: it.source for role, it in kernels.items()},
            [buffer for buffer, _ in buffers.values()],
            {index: address for index, (_, address) in buffers.items()},
            [self._first_values.get((core, id), 0) for id in range(len(self.semaphores))],
            lambda role: kernels[role].runtime_args.get(core, ()),
            {role: it.compile_args for role, it in kernels.items()},
            {role: it.settings for role, it in kernels.items()},
            kernels["compute"].compute if "compute" in kernels else self.compute,
        )

    def require_fit(self, tensor_bytes: int) -> None:
        if (total := self.l1_bytes + tensor_bytes) > grid.L1_DATA_BYTES:
            core = tuple(place_of(self._ends.index(max(self._ends))))
            raise L1BudgetError(
                f"{self.name} needs {total:,} bytes of core {core}'s L1, which has "
                f"{grid.L1_DATA_BYTES:,}. Give the largest buffers a smaller total_size."
            )

    def _place_kernel(self, kernel: "_Kernel", cores: Sequence[int]) -> None:
        if strays := kernel.runtime_args.keys() - set(cores):
            raise ProgramError(
                f"{kernel.title} has runtime_args for core {tuple(place_of(min(strays)))}, which "
                "is not in its core_ranges. They are filled as args[x][y], column first."
            )
        for core in cores:
            placed, where = self._kernels[core], f"{self.name}: core {tuple(place_of(core))}"
            if kernel.role in placed:
                raise ProgramError(
                    f"{where} is given two {kernel.role} kernels. A core has one compute kernel, "
                    "one mover on RISCV_1 (the reader) and one on RISCV_0 (the writer)."
                )
            placed[kernel.role] = kernel
            if len({placed[it].settings.noc for it in _MOVERS if it in placed}) < len(
                placed.keys() & set(_MOVERS)
            ):
                raise ProgramError(f"{where} has both movers on one NoC: give them one each")
        self.kernels.setdefault(kernel.role, kernel.source)

    def _place_buffers(self, memory: CBDescriptor) -> None:
        """As in tt-metal, a buffer has one address on all its cores: the first free on them all."""
        cores, formats = numbers_of(memory.core_ranges), memory.format_descriptors
        address = max((self._ends[core] for core in cores), default=0)
        for it in formats:
            if it.page_size < 1 or memory.total_size % it.page_size:
                raise ProgramError(
                    f"{self.name}: buffer {it.buffer_index} has a total_size of "
                    f"{memory.total_size:,}, which is not whole pages of {it.page_size:,} bytes"
                )
            shares = None if it is formats[0] else formats[0].buffer_index
            pages = memory.total_size // it.page_size
            buffer = _MetalBuffer(
                it.buffer_index, it.data_format, it.page_size, pages, None, shares
            )
            for core in cores:
                if buffer.index in self._buffers[core]:
                    where = f"core {tuple(place_of(core))}"
                    raise ProgramError(f"{self.name}: {where} has two buffers {buffer.index}")
                self._buffers[core][buffer.index] = buffer, address
                self._ends[core] = address + buffer.l1_bytes
            if all(other.index != buffer.index for other in self.buffers):
                self.buffers.append(buffer)

    def _place_semaphore(self, id: int, first_value: int, cores: Any) -> None:
        """Every core gets each id: a sender takes the address from its own `get_semaphore`."""
        if id not in range(grid.SEMAPHORES):
            raise ProgramError(f"{self.name}: semaphore {id}: ids are 0 to {grid.SEMAPHORES - 1}")
        (word,) = _words(f"{self.name}: semaphore {id}'s initial_value", [first_value])
        self.semaphores += [0] * (id + 1 - len(self.semaphores))
        for core in numbers_of(cores):
            if (core, id) in self._first_values:
                raise ProgramError(f"{self.name}: two semaphores have the id {id}")
            self._first_values[core, id] = word


class _Kernel:
    def __init__(self, program: str, described: KernelDescriptor) -> None:
        config, noc = described.config, 0
        if isinstance(config, ComputeConfigDescriptor):
            self.role = "compute"
            fidelity = getattr(config.math_fidelity, "name", config.math_fidelity)
            settings = asdict(config) | {"math_fidelity": fidelity}
            self.compute = Program(program, {}, compute=settings).compute
        elif isinstance(config, DataMovementConfigDescriptor):
            self.role, noc = _MOVERS[config.processor], int(config.noc)
        else:
            raise ProgramError(
                f"{program}: a kernel's config is ReaderConfigDescriptor(), "
                f"WriterConfigDescriptor() or ComputeConfigDescriptor(), not {config!r}"
            )
        self.title = title = f"{program}: the {self.role} kernel"
        self.source = _source(described, self.role)
        self.compile_args = _words(f"{title}'s compile_time_args", described.compile_time_args)
        given = described.runtime_args
        self.runtime_args = {
            number_of(core): _words(f"{title}'s runtime_args", words)
            for core, words in (given.items() if isinstance(given, RuntimeArgs) else given)
        }
        named = dict(described.named_compile_time_args)
        bindings, addresses = bind(title, described, _words)
        self.settings = KernelSettings(
            noc,
            dict(described.defines) | {"KM_BINDINGS": bindings},
            dict(zip(named, _words(f"{title}'s named arguments", named.values()), strict=True)),
            _words(f"{title}'s common_runtime_args", described.common_runtime_args) + addresses,
            [Path(folder) for folder in described.compiler_include_paths],
        )


def _source(described: KernelDescriptor, role: str) -> Any:
    source = described.kernel_source
    if described.source_type is KernelDescriptor.SourceType.FILE_PATH or callable(source):
        return source
    from komorebi_lite.cpp import CppKernel

    # Messages quote lines through linecache, which keeps an entry that has no date.
    text = str(source)
    origin = f"<{role} kernel {hash(text) % 2**16:04x}>.cpp"
    linecache.cache[origin] = (len(text), None, text.splitlines(keepends=True), origin)
    return CppKernel(text.encode(), Path(f"{role}.cpp"), origin)


def _words(what: str, values: Iterable[Any]) -> list[int]:
    words = []
    for place, value in enumerate(values):
        if not hasattr(value, "__index__") or operator.index(value) not in WORDS:
            advice = ": pass tensor.buffer_address()" if isinstance(value, Tensor) else ""
            raise ProgramError(
                f"{what}: word {place} is {value!r}, not a 32-bit unsigned number{advice}"
            )
        words.append(operator.index(value))
    return words
