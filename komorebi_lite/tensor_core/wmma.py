"""Warps and their 16 x 16 fragments, with the calls of CUDA's `nvcuda::wmma`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from komorebi_lite.engine.faults import KernelFault, KomorebiError, ProgramError
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import caller
from komorebi_lite.engine.trace import Trace
from komorebi_lite.tensor_core.products import adder_of, mma

SIDE = 16
MOST_WARPS = 4096
_USES = ("matrix_a", "matrix_b", "accumulator")
_LAYOUTS = ("row_major", "col_major")


@dataclass(eq=False)
class Fragment:
    """A 16 x 16 piece of a matrix, spread over a warp's registers."""

    use: str
    dtype: np.dtype[Any]
    layout: str
    values: NDArray[Any] | None = None


class Move(NamedTuple):
    """In the trace, the subject of a load or a store."""

    use: str
    layout: str
    offset: int
    stride: int


class Warp:
    """32 threads that make every call together. Memory is a flat array and an offset into it."""

    def __init__(self, engine: Engine, index: int, gpu: str, kernel: Callable[..., object]) -> None:
        self.index = index
        self._gpu = gpu
        self._task = Task(engine, 0, f"warp {index}", partial(kernel, self))

    def fragment(
        self, use: str, layout: str = "row_major", dtype: DTypeLike | None = None
    ) -> Fragment:
        """A new fragment: of float32 if it is an accumulator and else of float16, by default."""
        if use not in _USES or layout not in _LAYOUTS:
            raise self._fault(
                f"a fragment's use is one of {_USES} and its layout one of {_LAYOUTS}, not "
                f"{use!r} and {layout!r}."
            )
        usual = np.float32 if use == "accumulator" else np.float16
        return Fragment(use, np.dtype(usual if dtype is None else dtype), layout)

    def fill_fragment(self, fragment: Fragment, value: float) -> None:
        fragment.values = np.full((SIDE, SIDE), value, fragment.dtype)
        self._step("fill_fragment")

    def load_matrix_sync(
        self, fragment: Fragment, memory: NDArray[Any], offset: int, stride: int
    ) -> None:
        """Load 16 rows, or columns if the fragment is col_major, that begin `stride` apart."""
        self._step("load_matrix_sync", Move(fragment.use, fragment.layout, offset, stride))
        fragment.values = memory[self._places(fragment, memory, offset, stride)]

    def mma_sync(self, d: Fragment, a: Fragment, b: Fragment, c: Fragment) -> None:
        """d = a @ b + c. Usually d is c."""
        uses = tuple(fragment.use for fragment in (d, a, b, c))
        if uses != ("accumulator", *_USES):
            raise self._fault(f"mma_sync takes {('accumulator', *_USES)}, not {uses}.")
        d.values = mma(self._held(a), self._held(b), self._held(c), self._gpu).astype(d.dtype)
        self._step("mma_sync")

    def store_matrix_sync(
        self, memory: NDArray[Any], offset: int, fragment: Fragment, stride: int
    ) -> None:
        """Store an accumulator, in its own layout."""
        if fragment.use != "accumulator":
            raise self._fault(f"only an accumulator can be stored, not a {fragment.use}.")
        self._step("store_matrix_sync", Move(fragment.use, fragment.layout, offset, stride))
        memory[self._places(fragment, memory, offset, stride)] = self._held(fragment)

    def _places(
        self, fragment: Fragment, memory: NDArray[Any], offset: int, stride: int
    ) -> NDArray[np.intp]:
        if memory.ndim != 1 or memory.dtype != fragment.dtype:
            raise self._fault(
                f"this {fragment.use} needs a flat array of {fragment.dtype}, not {memory.dtype} "
                f"of shape {memory.shape}."
            )
        if not all(isinstance(number, int | np.integer) for number in (offset, stride)):
            raise self._fault(f"offset and stride are whole numbers, not {offset} and {stride}.")
        size = memory.itemsize
        if offset * size % 32 or stride * size % 16:
            raise self._fault(
                f"with {memory.dtype} the offset must be a multiple of {32 // size} and the "
                f"stride of {16 // size}, but they are {offset} and {stride}.",
                rule="alignment",
            )
        places = offset + stride * np.arange(SIDE)[:, None] + np.arange(SIDE)
        if places.min() < 0 or places.max() >= memory.size:
            raise self._fault(
                f"out of bounds. A fragment at offset {offset:,} with stride {stride} ends at "
                f"element {places.max():,}, in an array of {memory.size:,}.",
                rule="bounds",
                hardware="A GPU checks nothing: it would use whatever lies at those addresses.",
            )
        return places if fragment.layout == "row_major" else places.T

    def _held(self, fragment: Fragment) -> NDArray[Any]:
        if fragment.values is None:
            raise self._fault(
                f"its {fragment.use} fragment was never filled or loaded.",
                rule="unwritten",
                hardware="On a GPU it holds whatever was in those registers, not zeros.",
            )
        return fragment.values

    def _step(self, call: str, subject: Move | None = None) -> None:
        self._task.site = caller()
        self._task.work(1, call, subject)

    def _fault(self, what: str, rule: str = "fragment", hardware: str = "") -> KernelFault:
        lines = [("called at", caller())]
        return KernelFault(f"Warp {self.index}: {what}", rule=rule, lines=lines, hardware=hardware)


def launch(
    kernel: Callable[..., object], warps: int, /, *, gpu: str = "h100", **arguments: Any
) -> Trace:
    """Run `kernel(warp, **arguments)` for each warp in turn. A call is one step of the trace."""
    adder_of(gpu)
    if not isinstance(warps, int | np.integer) or not 1 <= warps <= MOST_WARPS:
        raise ProgramError(f"A launch has from 1 to {MOST_WARPS:,} warps, not {warps!r}.")
    engine = Engine(Trace())
    for index in range(warps):
        Warp(engine, index, gpu, partial(kernel, **arguments))
    try:
        engine.run()
    except KomorebiError as error:
        error.trace = engine.trace
        raise
    finally:
        engine.close()
    return engine.trace
