"""tt-metal's launch, under ttnn's names: `from komorebi_lite import metal as ttnn`."""

from komorebi_lite.metal.buffers import create_buffer
from komorebi_lite.metal.cores import (
    CoreCoord,
    CoreRange,
    CoreRangeSet,
    corerange_to_cores,
    split_work_to_cores,
)
from komorebi_lite.metal.descriptors import (
    NOC,
    CBDescriptor,
    CBFormatDescriptor,
    ComputeConfigDescriptor,
    DataMovementConfigDescriptor,
    DataMovementProcessor,
    KernelDescriptor,
    MathFidelity,
    ProgramDescriptor,
    ReaderConfigDescriptor,
    RuntimeArgs,
    SemaphoreDescriptor,
    UnpackToDestMode,
    WriterConfigDescriptor,
)
from komorebi_lite.metal.device import (
    ROW_MAJOR_LAYOUT,
    TILE_LAYOUT,
    Device,
    MemoryConfig,
    TensorAccessorArgs,
    allocate_tensor_on_device,
    close_device,
    from_torch,
    generic_op,
    launch,
    open_device,
    to_torch,
)

bfloat16, float32, bfloat8_b, bfloat4_b = "bfloat16", "float32", "bfp8_b", "bfp4_b"
uint8, uint16, uint32, int32 = "uint8", "uint16", "uint32", "int32"
DRAM_MEMORY_CONFIG, L1_MEMORY_CONFIG = MemoryConfig.DRAM, MemoryConfig.L1
BufferType = MemoryConfig
Shape = tuple
TILE_SIZE = 32

__all__ = [
    "CoreCoord",
    "CoreRange",
    "CoreRangeSet",
    "corerange_to_cores",
    "split_work_to_cores",
    "NOC",
    "CBDescriptor",
    "CBFormatDescriptor",
    "ComputeConfigDescriptor",
    "DataMovementConfigDescriptor",
    "DataMovementProcessor",
    "KernelDescriptor",
    "MathFidelity",
    "ProgramDescriptor",
    "ReaderConfigDescriptor",
    "RuntimeArgs",
    "SemaphoreDescriptor",
    "UnpackToDestMode",
    "WriterConfigDescriptor",
    "ROW_MAJOR_LAYOUT",
    "TILE_LAYOUT",
    "Device",
    "TensorAccessorArgs",
    "allocate_tensor_on_device",
    "close_device",
    "create_buffer",
    "BufferType",
    "from_torch",
    "generic_op",
    "launch",
    "open_device",
    "to_torch",
    "bfloat16",
    "float32",
    "bfloat8_b",
    "bfloat4_b",
    "uint8",
    "uint16",
    "uint32",
    "int32",
    "DRAM_MEMORY_CONFIG",
    "L1_MEMORY_CONFIG",
    "Shape",
    "TILE_SIZE",
]
