"""Tensors, and the card's memories that hold them from one run to the next."""

import bisect
import mmap
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.card import grid
from komorebi_lite.engine.faults import KomorebiError, L1BudgetError
from komorebi_lite.numerics.tiles import from_pages, padded_shape, to_pages

_DRAM_START = 0x10_0000


class Memory:
    """The DRAM banks and the cores' L1, and the tensors placed in them."""

    def __init__(self) -> None:
        self.dram_tensors: list[Tensor] = []
        self.l1_tensors: list[Tensor] = []
        self.l1_top = grid.L1_BYTES
        """L1 tensors lie above this address, buffers below it."""
        self.buffers_end: int | None = None
        """Where the loaded program's buffers end; None between runs."""
        self._dram_end = _DRAM_START
        self._l1: dict[int, memoryview] = {}

    def l1(self, core: int) -> memoryview:
        if core not in self._l1:
            # A mapping takes real memory only where it is touched.
            self._l1[core] = memoryview(mmap.mmap(-1, grid.L1_BYTES, access=mmap.ACCESS_COPY))
        return self._l1[core]

    def place(self, tensor: "Tensor") -> int:
        """Find room for a tensor and give its address, which is the same in every bank or core."""
        if tensor.cores is None:
            if self._dram_end + tensor.bank_bytes > grid.BANK_BYTES:
                raise KomorebiError(f"DRAM is full: no room for {tensor.pages:,} more pages")
            address, self._dram_end = self._dram_end, self._dram_end + tensor.bank_bytes
            self.dram_tensors.append(tensor)
            return address
        free_bytes = self.l1_top - (self.buffers_end or grid.L1_DATA_START)
        if tensor.l1_bytes > free_bytes:
            raise L1BudgetError(
                f"a core's share of {tensor.l1_bytes:,} bytes does not fit in L1: "
                f"{free_bytes:,} are free"
            )
        self.l1_top -= tensor.l1_bytes
        self.l1_tensors.append(tensor)
        return self.l1_top

    def dram_tensor_at(self, address: int) -> "Tensor | None":
        """The tensor whose share of each bank includes this address."""
        index = bisect.bisect_right(self.dram_tensors, address, key=lambda t: t.address) - 1
        if index >= 0 and address < self._dram_end:
            return self.dram_tensors[index]
        return None


class Tensor:
    """An array on the card, cut into pages. Make one with `Session.tensor`."""

    def __init__(
        self,
        memory: Memory,
        data: ArrayLike,
        dtype: str,
        layout: str,
        shard_grid: tuple[int, int] | None,
        name: str | None,
        interleaved_in_l1: bool = False,
    ) -> None:
        values = np.asarray(data)
        raw = to_pages(values, dtype, layout)
        self.dtype, self.layout, self.name = dtype, layout, name
        self.shape: tuple[int, ...] = padded_shape(values.shape, layout)
        self.pages: int = raw.shape[0]
        self.page_bytes: int = raw.shape[1]
        self.aligned_page_bytes = grid.aligned(self.page_bytes)
        self.cores = None if shard_grid is None else self._shard_cores(shard_grid)
        """For a tensor in L1, the core that holds each page."""
        if interleaved_in_l1:
            self.cores = [page % grid.CORES for page in range(self.pages)]
        self.l1_bytes = -(-self.pages // grid.CORES) * self.aligned_page_bytes if self.cores else 0
        """What it takes of every core's L1, even of one that holds none of its pages."""
        self.bank_bytes = -(-self.pages // grid.BANKS) * self.aligned_page_bytes
        self._memory = memory
        self.address = memory.place(self)
        self._dram = memoryview(bytearray(0 if self.cores else grid.BANKS * self.bank_bytes))
        """Its pages in order, whichever bank each is in."""
        self._store(raw)

    def __repr__(self) -> str:
        return (
            f"<{self.label}: {' x '.join(map(str, self.shape))} {self.dtype}, {self.layout} layout,"
            f" {self.pages:,} x {self.page_bytes:,} bytes in {'L1' if self.cores else 'DRAM'}>"
        )

    @property
    def label(self) -> str:
        return f'tensor "{self.name}"' if self.name else f"the tensor at {self.address:#x}"

    def read(self) -> NDArray[Any]:
        """The values, padding included. bfloat16 and block floats come back as float32."""
        self._refuse_during_run("read")
        return from_pages(self.raw_pages(), self.shape, self.dtype, self.layout)

    def write(self, data: ArrayLike) -> None:
        """Replace the values with others of the same padded shape."""
        self._refuse_during_run("write")
        values = np.asarray(data)
        if (shape := padded_shape(values.shape, self.layout)) != self.shape:
            raise ValueError(f"data of padded shape {shape} for a tensor of shape {self.shape}")
        self._store(to_pages(values, self.dtype, self.layout))

    def accessor_args(self) -> list[int]:
        """The compile-time words from which a C++ kernel builds its `TensorAccessor`."""
        return [1 if self.cores else 2, self.aligned_page_bytes]

    tensor_args = accessor_args

    def buffer_address(self) -> int:
        """ttnn's name for `address`."""
        return self.address

    def _l1_address(self, page: int) -> int:
        """For a tensor in L1, where a page lies on its core."""
        return self.address + page // grid.CORES * self.aligned_page_bytes

    def bytes_at(self, page: int, offset: int, size: int) -> memoryview:
        """Some of a page's bytes, in place."""
        if self.cores:
            held, start = self._memory.l1(self.cores[page]), self._l1_address(page) + offset
        else:
            held, start = self._dram, page * self.aligned_page_bytes + offset
        return held[start : start + size]

    def raw_pages(self) -> NDArray[np.uint8]:
        """A copy of the bytes, one row a page."""
        joined = bytearray().join(self.bytes_at(n, 0, self.page_bytes) for n in range(self.pages))
        return np.frombuffer(joined, np.uint8).reshape(self.pages, self.page_bytes)

    def _store(self, raw: NDArray[np.uint8]) -> None:
        self.from_host = bytearray([True]) * self.pages
        """For each page in DRAM, whether the host, and not a kernel, wrote it last."""
        for number, page in enumerate(raw):
            self.bytes_at(number, 0, self.page_bytes)[:] = page.tobytes()

    def _shard_cores(self, shard_grid: tuple[int, int]) -> list[int]:
        columns, rows = map(operator.index, shard_grid)
        if not (1 <= columns <= grid.COLUMNS and 1 <= rows <= grid.ROWS):
            raise ValueError(f"shard_grid {shard_grid} is not inside the 12 x 10 grid")
        if self.layout != "row" or len(self.shape) != 2 or self.pages > columns * rows:
            raise ValueError(
                f"shard_grid {shard_grid} takes a 2-D array in row layout with at most one row a "
                f"core, not shape {self.shape} in {self.layout} layout"
            )
        return [row // columns * grid.COLUMNS + row % columns for row in range(self.pages)]

    def _refuse_during_run(self, verb: str) -> None:
        if self._memory.buffers_end is not None:
            raise KomorebiError(
                f"tensor.{verb}() while a program is loaded: call run.stop() first. On a card "
                "this stalls for a minute and fails. session.read(tensor) gives raw pages "
                "during a run."
            )
