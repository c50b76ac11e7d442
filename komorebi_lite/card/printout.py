"""What kernels print: kept line by line, within limits, and shown by core and in card time."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from komorebi_lite.card import costs, grid
from komorebi_lite.engine.faults import counted
from komorebi_lite.engine.sites import Site

# A kernel's last lines are kept as well as its first, since those tell where it hung.
_FIRST_LINES, _LAST_LINES, _LINE_LENGTH = 400, 20, 600
_SHOWN_FIRST, _SHOWN_LAST = 160, 40


class Printed(NamedTuple):
    """One line. Its `time` is on the clock of the trace's spans."""

    core: int
    time: int
    actor: str
    text: str
    site: Site | None


@dataclass
class _Lines:
    first: list[Printed] = field(default_factory=list)
    last: deque[Printed] = field(default_factory=lambda: deque(maxlen=_LAST_LINES))
    unended: Printed | None = None
    count: int = 0
    shown: int = 0

    def end(self) -> None:
        if self.unended:
            (self.first if self.count < _FIRST_LINES else self.last).append(self.unended)
            self.unended, self.count = None, self.count + 1

    def not_yet_shown(self) -> list[Printed]:
        wanted = self.count - self.shown
        return self.first[self.shown :] + (list(self.last)[-wanted:] if wanted else [])


class Printout:
    def __init__(self) -> None:
        self._kernels: dict[tuple[int, str], _Lines] = defaultdict(_Lines)

    def write(self, piece: Printed) -> None:
        """Add text to a kernel's line, which has the time of its first piece."""
        lines = self._kernels[piece.core, piece.actor]
        *ended, rest = piece.text.split("\n")
        for place, text in enumerate([*ended, rest] if rest else ended):
            begun = lines.unended or piece._replace(text="")
            text = begun.text + text
            if len(text) > _LINE_LENGTH:
                text = text[:_LINE_LENGTH] + "..."
            lines.unended = begun._replace(text=text)
            if place < len(ended):
                lines.end()

    def lines(self) -> list[Printed]:
        return _in_order([line for it in self._kernels.values() for line in (*it.first, *it.last)])

    def show(self) -> None:
        """Print what is new. The card has stopped, so a line that has no end yet is given one."""
        fresh, made = [], 0
        for lines in self._kernels.values():
            lines.end()
            fresh += lines.not_yet_shown()
            made, lines.shown = made + lines.count - lines.shown, lines.count
        fresh = _in_order(fresh)
        first, last = fresh[:_SHOWN_FIRST], fresh[_SHOWN_FIRST:][-_SHOWN_LAST:]
        if not (hidden := made - len(first) - len(last)):
            _show(fresh)
            return
        _show(first)
        print("...")
        _show(last)
        print(
            f"Not shown: {counted(hidden, 'line')}. trace.printed has each kernel's first "
            f"{_FIRST_LINES} and last {_LAST_LINES}."
        )


def _in_order(lines: list[Printed]) -> list[Printed]:
    return sorted(lines, key=lambda line: (line.core, line.time))


def _show(lines: list[Printed]) -> None:
    for core, its in groupby(lines, key=lambda line: line.core):
        print(f"Core {core} (x={core % grid.COLUMNS}, y={core // grid.COLUMNS})")
        for line in its:
            print(f"  cycle {line.time - costs.HOST_SUBMIT:>7,}  {line.actor:<7}  {line.text}")
