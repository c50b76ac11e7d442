"""As much of ttnn's device and tensors as a program needs, and the launch."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card import grid
from komorebi_lite.card.chip.noc import bank_xy
from komorebi_lite.card.host.session import Session, launch_once
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.card.trace import Event
from komorebi_lite.metal.cores import CoreCoord, number_of
from komorebi_lite.metal.descriptors import ProgramDescriptor
from komorebi_lite.metal.placing import PlacedProgram

TILE_LAYOUT, ROW_MAJOR_LAYOUT = "tile", "row"


class MemoryConfig(Enum):
    DRAM = "DRAM"
    L1 = "L1"


class Device(Session):
    """A session with ttnn's names as well."""

    def __init__(self, device_id: int = 0) -> None:
        super().__init__(device_id)

    def compute_with_storage_grid_size(self) -> CoreCoord:
        return CoreCoord(grid.COLUMNS, grid.ROWS)

    def worker_core_from_logical_core(self, core: CoreCoord) -> CoreCoord:
        """Its NoC coordinates, which is how a kernel's arguments name a core."""
        return CoreCoord(*grid.noc_xy(number_of(core)))

    def dram_core_from_dram_channel(self, bank: int) -> CoreCoord:
        """A bank's NoC coordinates, for a `UnicastEndpoint`. Page n is in bank n % 8."""
        if bank not in range(grid.BANKS):
            raise ValueError(f"there is no DRAM bank {bank}: they are 0 to {grid.BANKS - 1}")
        return CoreCoord(*bank_xy(0, bank))


def open_device(device_id: int = 0) -> Device:
    return Device(device_id)


def close_device(device: Device) -> None:
    device.close()


class DeviceTensor(Tensor):
    """A tensor that remembers its shape without the padding."""

    unpadded_shape: tuple[int, ...]

    def to_numpy(self) -> NDArray[Any]:
        return self.read()[tuple(map(slice, self.unpadded_shape))]


def from_torch(
    tensor: Any,
    dtype: str = "bfloat16",
    *,
    layout: str = ROW_MAJOR_LAYOUT,
    device: Session,
    memory_config: MemoryConfig = MemoryConfig.DRAM,
) -> DeviceTensor:
    """Copy a NumPy array, or a PyTorch tensor, to the card's DRAM, or spread it over the L1s."""
    in_l1 = MemoryConfig(memory_config) is MemoryConfig.L1
    # NumPy cannot take PyTorch's bfloat16.
    values = np.asarray(tensor.double() if hasattr(tensor, "double") else tensor)
    made = DeviceTensor(device._open_memory(), values, dtype, layout, None, None, in_l1)
    made.unpadded_shape = values.shape
    return made


def allocate_tensor_on_device(
    shape: Sequence[int],
    dtype: str,
    layout: str,
    device: Session,
    memory_config: MemoryConfig = MemoryConfig.DRAM,
) -> DeviceTensor:
    """Here it holds zeros. On a card it holds whatever was in DRAM."""
    blank = np.zeros(tuple(shape), np.float32)
    return from_torch(blank, dtype, layout=layout, device=device, memory_config=memory_config)


def to_torch(tensor: DeviceTensor) -> Any:
    """For a script that has PyTorch. `tensor.to_numpy()` needs none."""
    import torch  # type: ignore[import-not-found]

    return torch.from_numpy(tensor.to_numpy().copy())


class TensorAccessorArgs:
    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def get_compile_time_args(self) -> list[int]:
        return self._tensor.accessor_args()


def launch(
    io_tensors: Sequence[Tensor], program_descriptor: ProgramDescriptor, deadline: float = 1.0
) -> Event:
    """Our addition: `generic_op`, giving the launch's event, with its cycles and its trace."""
    __tracebackhide__ = True
    if not io_tensors or not all(isinstance(it, Tensor) for it in io_tensors):
        raise TypeError("the first argument is a list of tensors: the inputs, and then the output")
    if len({id(it._memory) for it in io_tensors}) > 1:
        raise ValueError("these tensors are on different devices")
    return launch_once(io_tensors[0]._memory, PlacedProgram(program_descriptor), deadline)


def generic_op(io_tensors: Sequence[Tensor], program_descriptor: ProgramDescriptor) -> Any:
    """Run each kernel once, and give the last tensor."""
    __tracebackhide__ = True
    launch(io_tensors, program_descriptor)
    return io_tensors[-1]
