"""A tt-metal program as plain data, with the names and keywords of ttnn's descriptors."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any

from komorebi_lite.metal.cores import CoreCoord, CoreRangeSet

Pairs = Sequence[tuple[str, Any]] | Mapping[str, Any]


class DataMovementProcessor(IntEnum):
    RISCV_0 = 0
    """The writer."""
    RISCV_1 = 1
    """The reader."""


class NOC(IntEnum):
    NOC_0 = RISCV_0_default = 0
    NOC_1 = RISCV_1_default = 1


class MathFidelity(Enum):
    LoFi = 0
    HiFi2 = 2
    HiFi3 = 3
    HiFi4 = 4


class UnpackToDestMode(Enum):
    UnpackToDestFp32 = 0
    Default = 1


@dataclass
class DataMovementConfigDescriptor:
    processor: DataMovementProcessor = DataMovementProcessor.RISCV_0
    noc: NOC = NOC.NOC_0


@dataclass
class ReaderConfigDescriptor(DataMovementConfigDescriptor):
    processor: DataMovementProcessor = DataMovementProcessor.RISCV_1


@dataclass
class WriterConfigDescriptor(DataMovementConfigDescriptor):
    noc: NOC = NOC.NOC_1


@dataclass(slots=True)
class ComputeConfigDescriptor:
    math_fidelity: MathFidelity = MathFidelity.HiFi4
    math_approx_mode: bool = False
    fp32_dest_acc_en: bool = False
    dst_full_sync_en: bool = False
    bfp8_pack_precise: bool = False
    unpack_to_dest_mode: Sequence[UnpackToDestMode] = ()


class RuntimeArgs:
    """Each core's words: `args[x][y] = [words]`."""

    def __init__(self) -> None:
        self._columns: dict[int, dict[int, Sequence[int]]] = defaultdict(dict)

    def __getitem__(self, x: int) -> dict[int, Sequence[int]]:
        return self._columns[x]

    def __setitem__(self, key: object, words: object) -> None:
        raise TypeError("name a core by its column and then its row: args[x][y] = [words]")

    def append(self, core: CoreCoord, words: Sequence[int]) -> None:
        self[core.x][core.y] = words

    def items(self) -> list[tuple[CoreCoord, Sequence[int]]]:
        columns = self._columns.items()
        return [(CoreCoord(x, y), words) for x, column in columns for y, words in column.items()]


@dataclass(slots=True, kw_only=True)
class KernelDescriptor:
    """`kernel_source` may also be a `%%kernel` cell's kernel, or a Python function."""

    class SourceType(Enum):
        FILE_PATH = 0
        SOURCE_CODE = 1

    kernel_source: str | os.PathLike[str] | Callable[[Any], object]
    source_type: SourceType = SourceType.FILE_PATH
    core_ranges: CoreRangeSet
    compile_time_args: Sequence[int] = ()
    named_compile_time_args: Pairs = ()
    defines: Pairs = ()
    runtime_args: RuntimeArgs | Sequence[tuple[CoreCoord, Sequence[int]]] = field(
        default_factory=RuntimeArgs
    )
    common_runtime_args: Sequence[int] = ()
    config: DataMovementConfigDescriptor | ComputeConfigDescriptor
    compiler_include_paths: Sequence[str | os.PathLike[str]] = ()
    # Our additions, for kernels that include experimental/kernel_args.h.
    runtime_arg_names: Sequence[str] = ()
    common_runtime_arg_names: Sequence[str] = ()
    dfb_bindings: Pairs = ()
    semaphore_bindings: Pairs = ()
    tensor_bindings: Pairs = ()


@dataclass(slots=True)
class CBFormatDescriptor:
    buffer_index: int
    data_format: str
    page_size: int


@dataclass(slots=True)
class CBDescriptor:
    """Several formats share the one memory."""

    total_size: int
    core_ranges: CoreRangeSet
    format_descriptors: Sequence[CBFormatDescriptor]


@dataclass(slots=True, kw_only=True)
class SemaphoreDescriptor:
    id: int = 0
    core_ranges: CoreRangeSet
    initial_value: int = 0


@dataclass(slots=True)
class ProgramDescriptor:
    kernels: Sequence[KernelDescriptor] = field(default_factory=list)
    semaphores: Sequence[SemaphoreDescriptor] = field(default_factory=list)
    cbs: Sequence[CBDescriptor] = field(default_factory=list)
    name: str = "program"
    """Our addition: what messages and pictures call it."""
