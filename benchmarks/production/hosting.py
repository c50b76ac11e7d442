"""What the hosts share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.production import wheel
from komorebi_lite import Event
from komorebi_lite import metal as ttnn
from komorebi_lite.numerics.formats import FORMATS

Array = NDArray[Any]
Copies = Mapping[str, Path]
"""Files to run in place of the wheel's, by the kernel's name."""

MATMUL = "matmul/device/kernels"
BUFFERS = {"cb_in0": 0, "cb_in1": 1, "cb_bias": 3, "cb_out": 4, "cb_intermed0": 5}
TILE_BYTES = FORMATS["bfloat16"].tile_bytes


class Outcome(NamedTuple):
    values: Array
    event: Event


def tiles(size: int) -> int:
    return -(-size // ttnn.TILE_SIZE)


def largest_divisor(number: int, most: int) -> int:
    return max(each for each in range(1, most + 1) if number % each == 0)


def subblock(height: int, width: int, registers: int) -> tuple[int, int]:
    """The largest piece of a block that divides it and fits in the registers; wide before tall."""
    shapes = [
        (h, largest_divisor(width, registers // h))
        for h in range(1, registers + 1)
        if height % h == 0
    ]
    return max(shapes, key=lambda shape: shape[0] * shape[1])


def on_card(device: ttnn.Device, values: Array) -> Any:
    return ttnn.from_torch(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)


def operands(device: ttnn.Device, a: Array, b: Array) -> list[Any]:
    """The two matrices, and room for their product."""
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        raise ValueError(f"cannot multiply matrices of shapes {a.shape} and {b.shape}")
    return [on_card(device, it) for it in (a, b, np.zeros((a.shape[0], b.shape[1])))]


def accessors(*tensors: Any) -> list[int]:
    return [word for it in tensors for word in ttnn.TensorAccessorArgs(it).get_compile_time_args()]


def each_of(cores: Sequence[ttnn.CoreCoord]) -> ttnn.CoreRangeSet:
    return ttnn.CoreRangeSet([ttnn.CoreRange(core) for core in cores])


def buffer(
    cores: ttnn.CoreRangeSet, pages: int, *indices: int, format: str = ttnn.bfloat16
) -> ttnn.CBDescriptor:
    size = FORMATS[format].tile_bytes
    formats = [ttnn.CBFormatDescriptor(index, format, size) for index in indices]
    return ttnn.CBDescriptor(pages * size, cores, formats)


def shipped(
    path: str,
    config: Any,
    words: Mapping[ttnn.CoreCoord, Sequence[int]],
    copies: Copies | None = None,
    **more: Any,
) -> ttnn.KernelDescriptor:
    """One of the wheel's kernels, on the cores for which there are runtime arguments."""
    source = wheel.operations() / f"{path}.cpp"
    return ttnn.KernelDescriptor(
        kernel_source=(copies or {}).get(source.stem, source),
        core_ranges=each_of(list(words)),
        config=config,
        runtime_args=list(words.items()),
        compiler_include_paths=[wheel.include_path()],
        **{"named_compile_time_args": BUFFERS, **more},
    )


def run(tensors: Sequence[Any], program: ttnn.ProgramDescriptor) -> Outcome:
    event = ttnn.launch(tensors, program)
    return Outcome(tensors[-1].to_numpy(), event)
