"""The host's hold on one card."""

from contextlib import suppress
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.card import grid
from komorebi_lite.card.commands import Command
from komorebi_lite.card.host.command_loop import EntryPoints
from komorebi_lite.card.host.recording import record
from komorebi_lite.card.host.run import Run
from komorebi_lite.card.program import Program
from komorebi_lite.card.tensor import Memory, Tensor
from komorebi_lite.card.trace import Event
from komorebi_lite.engine.faults import CommandTimeout, KomorebiError, WaitTimeout, counted


class Session:
    """An emulated card. Each session has one of its own, so `card` changes nothing."""

    def __init__(self, card: int | None = None) -> None:
        self.card = card
        self.grid = (grid.COLUMNS, grid.ROWS)
        self._memory = Memory()
        self._run: Run | None = None
        self._closed = False

    def __repr__(self) -> str:
        state = "closed" if self._closed else counted(len(self.tensors), "tensor")
        return f"<Session on an emulated card of {grid.CORES} cores: {state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error and self._run:
            self._run.abandon()
        self.close()

    @property
    def tensors(self) -> list[Tensor]:
        return self._memory.dram_tensors + self._memory.l1_tensors

    def close(self) -> None:
        """Stop the run, if one is live. Tensors can still be read."""
        self._closed = True
        self._end_run()

    def l1(self) -> tuple[int, int]:
        """The bytes of each core's L1 for code, and for data."""
        return grid.L1_CODE_BYTES, grid.L1_DATA_BYTES

    def nocs(self) -> grid.Nocs:
        places = {(n % grid.COLUMNS, n // grid.COLUMNS): grid.noc_xy(n) for n in range(grid.CORES)}
        return grid.Nocs(self.grid, list(grid.PANELS), places, dict(places))

    def tensor(
        self,
        data: ArrayLike,
        dtype: str,
        layout: str = "row",
        shard_grid: tuple[int, int] | None = None,
        name: str | None = None,
    ) -> Tensor:
        """Copy an array to DRAM or, with `shard_grid`, one row to the L1 of each of those cores.

        The name, our addition, is what messages and pictures call it.
        """
        return Tensor(self._open_memory(), data, dtype, layout, shard_grid, name)

    def read(self, *tensors: Tensor) -> list[NDArray[np.uint8]]:
        """Each tensor's raw pages as they are now. Legal during a run; waits for no command."""
        for tensor in tensors:
            if self._run:
                self._run.note_host_read(tensor)
        return [tensor.raw_pages() for tensor in tensors]

    def load(self, program: Program, deadline: float = 1.0, wait: float = 2.0) -> Run:
        """Start the program's kernels, after stopping any run that is still live.

        `deadline` limits each command and `wait` each timed wait of a kernel, in card seconds.
        """
        self._open_memory()
        program.require_fit(grid.L1_BYTES - self._memory.l1_top)
        entry_points = _entry_points(program)
        self._end_run()
        self._run = Run(self._memory, program, entry_points, deadline, wait)
        record(self._run.trace, self._memory)
        return self._run

    def _open_memory(self) -> Memory:
        if self._closed:
            raise KomorebiError("the session is closed: make another with km.Session()")
        return self._memory

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run:
            try:
                with suppress(CommandTimeout, WaitTimeout):
                    run.stop()
            finally:
                run.abandon()


def launch_once(memory: Memory, program: Program, deadline: float) -> Event:
    """Run a program in tt-metal's way, on the cores that have a kernel."""
    __tracebackhide__ = True
    if memory.buffers_end is not None:
        raise KomorebiError("a Komorebi program is loaded on this card: call run.stop() first")
    program.require_fit(grid.L1_BYTES - memory.l1_top)
    cores = [number for number in range(grid.CORES) if program.on(number).kernels]
    run = Run(memory, program, _entry_points(program), deadline, wait=2 * deadline)
    record(run.trace, memory)
    try:
        command = Command(0, cores[0], cores[-1] - cores[0] + 1, (), 1)
        event = run.wait(run._submit(command, cores), timeout=2 * deadline)
        run.stop()
    finally:
        run.abandon()
    return event


def _entry_points(program: Program) -> EntryPoints:
    cores = range(grid.CORES if program.runs_once else 1)
    kernels = [it for number in cores for it in program.on(number).kernels.values()]
    if all(callable(it) and not hasattr(it, "built_for") for it in kernels):
        return lambda on_core: on_core.kernels
    from komorebi_lite.cpp.kernel import build_all

    return build_all(program)
