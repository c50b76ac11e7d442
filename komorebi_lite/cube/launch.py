"""Running a kernel on the vector cores of one AI core."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.cube.cube_core import CubeCore
from komorebi_lite.cube.hardware import CYCLES_PER_MICROSECOND, ROUTES
from komorebi_lite.cube.memory import Storage, Tensor
from komorebi_lite.cube.sharing import Meeting, unmatched
from komorebi_lite.cube.vector_core import VectorCore
from komorebi_lite.engine.faults import KomorebiError, ProgramError, Unsupported
from komorebi_lite.engine.scheduler import Engine
from komorebi_lite.engine.trace import Trace


@dataclass(frozen=True, repr=False)
class CubeRun:
    """What a finished launch did. Every figure is read from its trace."""

    trace: Trace
    cycles: int

    @property
    def microseconds(self) -> float:
        return self.cycles / CYCLES_PER_MICROSECOND

    def transfers(self, operand: str | None = None, vector_core: int | None = None) -> int:
        """Transfers from GM to L1: of "a", "b", "bias" or all, for one vector core or for both."""
        return self.trace.count("transfers GM to L1", vector_core, operand)

    def bytes_moved(self, route: str) -> int:
        """Bytes sent along a route, such as "GM to L1"."""
        if route not in ROUTES:
            raise ValueError(f"The routes are {', '.join(ROUTES)}: not {route!r}.")
        return self.trace.count(route)

    @property
    def input_bytes(self) -> int:
        return self.bytes_moved("GM to L1")

    @property
    def output_bytes(self) -> int:
        """All GM traffic after the multiplying: out of L0C, and into and out of UB."""
        return sum(map(self.bytes_moved, ("L0C to GM", "GM to UB", "UB to GM")))

    def busy(self, pipe: str) -> int:
        """Cycles for which a pipe worked, such as "MTE2" or "Cube"."""
        if (0, pipe) not in self.trace.totals:
            raise ValueError(f"The pipes are MTE2, MTE1, Cube and FixPipe: not {pipe!r}.")
        return self.trace.cycles("work", actor=pipe)

    def __repr__(self) -> str:
        return (
            f"{self.cycles:,} cycles; in: {self.input_bytes:,} bytes in {self.transfers()} "
            f"transfers; out: {self.output_bytes:,} bytes"
        )


def launch(
    kernel: Callable[..., object], /, *, vector_cores: Sequence[int] = (0, 1), **arguments: Any
) -> CubeRun:
    """Run `kernel(core, **arguments)` on vector core 0 alone, or on both in the order given.

    A NumPy array arrives as a tensor in GM, and is updated once the launch has finished.
    """
    if not isinstance(vector_cores, Sequence) or sorted(vector_cores) not in ([0], [0, 1]):
        raise ProgramError(f"vector_cores is [0], [0, 1] or [1, 0], not {vector_cores!r}.")
    arrays = {name: v for name, v in arguments.items() if isinstance(v, np.ndarray)}
    memory = {name: _in_gm(name, array) for name, array in arrays.items()}
    body = partial(kernel, **arguments | {name: Tensor(each) for name, each in memory.items()})
    engine = Engine(Trace())
    cube, meeting = CubeCore(engine), Meeting()
    for index in vector_cores:
        VectorCore(engine, index, len(vector_cores), cube, meeting, body)
    try:
        engine.run()
        if stuck := [task for task in engine.tasks if not task.finished]:
            raise unmatched(stuck[0], meeting)
    except KomorebiError as error:
        error.trace = engine.trace
        raise
    finally:
        engine.close()
    _copy_back(arrays, memory)
    return CubeRun(engine.trace, max(task.now for task in engine.tasks))


def _in_gm(name: str, array: NDArray[Any]) -> Storage:
    if array.ndim not in (1, 2) or array.dtype not in (np.float16, np.float32):
        raise ProgramError(
            f"{name} must be a row or a matrix of float16 or float32, not {array.dtype} of shape "
            f"{array.shape}."
        )
    return Storage(name, "GM", np.atleast_2d(array).copy())


def _copy_back(arrays: Mapping[str, NDArray[Any]], memory: Mapping[str, Storage]) -> None:
    changed = [name for name in arrays if memory[name].values.tobytes() != arrays[name].tobytes()]
    for one, other in itertools.product(changed, arrays):
        if one != other and np.shares_memory(arrays[one], arrays[other]):
            raise Unsupported(f"{one} is written, and overlaps {other}. Pass the array only once.")
    for name in changed:
        arrays[name][...] = memory[name].values.reshape(arrays[name].shape)
