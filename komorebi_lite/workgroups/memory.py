"""An array as a kernel sees it: one number at a time, each access counted and checked."""

import linecache
import operator
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.workgroups.shapes import Index
from komorebi_lite.workgroups.turns import Touch, Turns, site_of

_NUMBERS = (np.number, float, int, np.bool_)
_BARRIER = re.compile(r"[^#]*barrier\(")


class _Cell:
    """One element. Items take turns, so its first reader of a phase can stand for all of them."""

    __slots__ = ("checked_in", "index", "read", "reads", "value", "writes", "written")

    def __init__(self, index: Index, value: Any) -> None:
        self.index = index
        self.value = value
        self.reads = self.writes = 0
        self.read: Touch | None = None
        self.written: Touch | None = None
        self.checked_in = -1
        """A phase in which further reads need no check."""


class Accessor:
    """Global or local memory. Index it with one whole number for each dimension."""

    def __init__(self, name: str, array: NDArray[Any], turns: Turns, local: bool) -> None:
        self.name = name
        self.shape = array.shape
        self.local = local
        self._array = array
        self._turns = turns
        self._cells: dict[Any, _Cell] = {}
        self._convert = array.dtype.type
        self._rubbish = self._convert(np.nan if array.dtype.kind == "f" else 0)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: Any) -> Any:
        try:
            cell = self._cells[index]
        except (KeyError, TypeError):
            cell = self._find(index, "read")
        cell.reads += 1
        if cell.checked_in != self._turns.phase_start:
            self._check_read(cell)
        return cell.value

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            cell = self._cells[index]
        except (KeyError, TypeError):
            cell = self._find(index, "write")
        if type(value) is not self._convert:
            if not isinstance(value, _NUMBERS):
                raise TypeError(f"{self._spelt(cell.index)} holds one number, not {value!r}.")
            value = self._convert(value)
        self._check_write(cell)
        cell.value = value
        cell.writes += 1

    def _check_write(self, cell: _Cell) -> None:
        turns = self._turns
        now = turns.touch("write", self.name, cell.index)
        if cell.written and turns.unordered(cell.written):
            self._race(cell, now, "writes", cell.written, "wrote")
        elif cell.read and turns.unordered(cell.read):
            self._race(cell, now, "writes", cell.read, "read")
        cell.written, cell.checked_in = now, -1

    def _check_read(self, cell: _Cell) -> None:
        turns, written = self._turns, cell.written
        now = turns.touch("read", self.name, cell.index)
        if cell.read is None or turns.is_over(cell.read):
            cell.read = now
        if turns.is_over(written) if written else not self.local:
            if not turns.tracing:
                cell.checked_in = turns.phase_start
        elif written is None:
            self._unwritten(cell, now)
        elif turns.unordered(written):
            self._race(cell, now, "reads", written, "wrote")

    def _unwritten(self, cell: _Cell, now: Touch) -> None:
        fault = KernelFault(
            f"{now[1].capitalize()} reads {self._spelt(cell.index)}, which no item of its group "
            "has written.",
            rule="unwritten",
            lines=[("read at", site_of(now))],
            hardware="Local memory starts with whatever the last group left there, not zeros.",
            advice="Write every place that will be read, if only with 0.",
        )
        self._turns.report(fault, self.name)

    def _race(self, cell: _Cell, now: Touch, does: str, earlier: Touch, did: str) -> None:
        if self._turns.in_another_group(earlier):
            why = "They are in different groups, and no barrier can order those."
            advice = "Give each place one owner, or finish the job in a second launch."
        elif (does, did) == ("writes", "wrote"):
            why, advice = "No barrier lies between.", "Give each place one owner."
        elif line := self._barrier_between(earlier, now):
            why = f"The barrier on line {line} does not separate them."
            advice = (
                "An item that has passed it can start the loop's next turn while another is still "
                "in this one. Put a second barrier at the end of the loop's body."
            )
        else:
            why, advice = "No barrier lies between.", "Put a barrier between the two accesses."
        if (does, did) == ("writes", "wrote"):
            advice = f"If they should write different places, the index is wrong. If not: {advice}"
        first, second = f"{earlier[1]} {did}", f"{now[1]} {does}"
        fault = KernelFault(
            f"Race: {second} {self._spelt(cell.index)}, which {first}. {why}",
            rule="race",
            lines=[(first, site_of(earlier)), (second, site_of(now))],
            hardware="On a GPU either may come first, so the result can change from run to run.",
            advice=advice,
        )
        self._turns.report(fault, self.name)

    def _barrier_between(self, one: Touch, other: Touch) -> int | None:
        """The line of a barrier that stands between two accesses which met all the same."""
        if one[2].co_filename != other[2].co_filename or not self._turns.has_passed_a_barrier():
            return None
        (file, first), (_, last) = sorted(map(site_of, (one, other)))
        lines = (it for it in range(first + 1, last) if _BARRIER.match(linecache.getline(file, it)))
        return next(lines, None)

    def _find(self, key: Any, call: str) -> _Cell:
        index = key if isinstance(key, tuple) else (key,)
        try:
            index = tuple(map(operator.index, index))
        except TypeError:
            index = ()
        if len(index) != len(self.shape):
            raise TypeError(
                f"{self.name} has shape {self.shape}, and takes one whole number for each "
                f"dimension, in one pair of brackets: not {key!r}."
            )
        if min(index) >= 0 and all(map(operator.lt, index, self.shape)):
            cell = _Cell(index, self._rubbish if self.local else self._array[index])
            return self._cells.setdefault(index[0] if len(index) == 1 else index, cell)
        now = self._turns.touch(f"stray {call}", self.name, index)
        fault = KernelFault(
            f"Out of bounds: {now[1]} {call}s {self._spelt(index)}, but {self.name} has shape "
            f"{self.shape}.",
            rule="bounds",
            lines=[(f"{call} at", site_of(now))],
            hardware="A GPU checks nothing: it would use whatever lies at that address.",
        )
        self._turns.report(fault, (self.name, call))
        stray = _Cell(index, self._rubbish)
        stray.checked_in = self._turns.phase_start
        return stray

    def _spelt(self, index: Index) -> str:
        return f"{self.name}[{', '.join(map(str, index))}]"

    def tally(self, reads: NDArray[np.int64], writes: NDArray[np.int64]) -> None:
        """Add each element's accesses to these counts."""
        for cell in self._cells.values():
            reads[cell.index] += cell.reads
            if cell.writes:
                writes[cell.index] += cell.writes

    def copy_back(self) -> None:
        """Give the host's array what the kernel wrote."""
        for cell in self._cells.values():
            if cell.writes:
                self._array[cell.index] = cell.value
