"""Lesson 41's helpers: tensors in ttnn's way, a colleague's host, and ttnn's recorded runs."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import komorebi_lite as km
from course.given.measuring import Measured
from komorebi_lite import metal as ttnn

RECORDED = Path(__file__).with_name("recorded") / "production.json"
"""`python -m benchmarks.production.record` writes it."""


def to_card(device: ttnn.Device, values: ArrayLike, dtype: str = ttnn.bfloat16) -> Any:
    """A tensor of tiles in DRAM."""
    return ttnn.from_torch(values, dtype, layout=ttnn.TILE_LAYOUT, device=device)


def from_card(tensor: Any) -> NDArray[Any]:
    """Its values, without the padding."""
    return np.asarray(tensor.to_numpy())


def production_cycles() -> dict[str, int]:
    """The running problem on each of the matmuls that ttnn ships."""
    return dict(json.loads(RECORDED.read_bytes())["cycles"])


def production_timeline() -> km.views.Picture:
    """Two cores of ttnn's multicast matmul, on the running problem."""
    return km.views.Picture(**json.loads(RECORDED.read_bytes())["timeline"])


def cut_out(reader: Any, pages: ArrayLike, rows: range, columns: range) -> Measured:
    """Have the reader copy a window out of a matrix of tiles.

    Each tile is filled with its number from `pages`. The result has one number for each tile.
    """
    device, core = ttnn.open_device(), ttnn.CoreCoord(0, 0)
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(core, core)])
    matrix = to_card(device, np.kron(pages, np.ones((32, 32), np.uint32)), ttnn.uint32)
    out = to_card(device, np.zeros((32 * len(rows), 32 * len(columns))), ttnn.uint32)

    def writer(core: km.Writer) -> None:
        for page in range(out.pages):
            core.cb_wait_front(0, 1)
            core.noc_async_write_page(page, core.accessor(out.address), core.get_read_ptr(0))
            core.noc_async_write_barrier()
            core.cb_pop_front(0, 1)

    words = [matrix.address, np.shape(pages)[1], columns.start, rows.start, len(rows), len(columns)]
    kernels = [
        ttnn.KernelDescriptor(
            kernel_source=reader,
            core_ranges=cores,
            compile_time_args=matrix.accessor_args(),
            runtime_args=[(core, words)],
            config=ttnn.ReaderConfigDescriptor(),
        ),
        ttnn.KernelDescriptor(
            kernel_source=writer, core_ranges=cores, config=ttnn.WriterConfigDescriptor()
        ),
    ]
    page = ttnn.CBFormatDescriptor(0, ttnn.uint32, out.page_bytes)
    buffer = ttnn.CBDescriptor(2 * out.page_bytes, cores, [page])
    event = ttnn.launch([matrix, out], ttnn.ProgramDescriptor(kernels, [], [buffer], "cut out"))
    return Measured(from_card(out)[::32, ::32], [event.trace])
