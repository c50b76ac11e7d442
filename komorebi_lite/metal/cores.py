"""ttnn's names for cores: logical (column, row), counted from the top left of the grid."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from komorebi_lite.card import grid


@dataclass(frozen=True)
class CoreCoord:
    x: int
    y: int

    def __iter__(self) -> Iterator[int]:
        return iter((self.x, self.y))


def number_of(core: Iterable[int]) -> int:
    """Komorebi's number for a logical core."""
    x, y = map(operator.index, core)
    if x not in range(grid.COLUMNS) or y not in range(grid.ROWS):
        raise ValueError(f"there is no core ({x}, {y}): the grid is {grid.COLUMNS} x {grid.ROWS}")
    return y * grid.COLUMNS + x


def place_of(number: int) -> CoreCoord:
    return CoreCoord(number % grid.COLUMNS, number // grid.COLUMNS)


class CoreRange:
    """A rectangle of cores, both corners included."""

    def __init__(self, start: Iterable[int], end: Iterable[int] | None = None) -> None:
        self.start = place_of(number_of(start))
        self.end = self.start if end is None else place_of(number_of(end))
        if self.start.x > self.end.x or self.start.y > self.end.y:
            raise ValueError(f"{self}: the start is the top left corner, the end the bottom right")

    def __repr__(self) -> str:
        return f"CoreRange({tuple(self.start)}, {tuple(self.end)})"

    def __iter__(self) -> Iterator[CoreCoord]:
        columns = range(self.start.x, self.end.x + 1)
        return (CoreCoord(x, y) for y in range(self.start.y, self.end.y + 1) for x in columns)

    def grid_size(self) -> CoreCoord:
        return CoreCoord(self.end.x - self.start.x + 1, self.end.y - self.start.y + 1)


class CoreRangeSet:
    """Rectangles that do not overlap."""

    def __init__(self, core_ranges: Iterable[CoreRange]) -> None:
        self._ranges = [core_ranges] if isinstance(core_ranges, CoreRange) else list(core_ranges)
        if len(set(self)) < self.num_cores():
            raise ValueError(f"{self}: its ranges overlap")

    def __repr__(self) -> str:
        return f"CoreRangeSet({self._ranges})"

    def __iter__(self) -> Iterator[CoreCoord]:
        return (core for rectangle in self._ranges for core in rectangle)

    def ranges(self) -> list[CoreRange]:
        return list(self._ranges)

    def num_cores(self) -> int:
        return sum(1 for _ in self)

    def contains(self, core: CoreCoord) -> bool:
        return core in set(self)


def numbers_of(cores: CoreRangeSet | CoreRange | CoreCoord) -> list[int]:
    if not isinstance(cores, CoreRangeSet | CoreRange | CoreCoord):
        raise TypeError(f"core_ranges is a CoreRangeSet, not {cores!r}")
    return [number_of(core) for core in ([cores] if isinstance(cores, CoreCoord) else cores)]


def corerange_to_cores(
    core_range_set: CoreRangeSet, max_cores: int | None = None, row_wise: bool = False
) -> list[CoreCoord]:
    """Each range's cores in turn, column by column unless `row_wise`."""
    ranges = (list(it) if row_wise else sorted(it, key=tuple) for it in core_range_set.ranges())
    return [core for cores in ranges for core in cores][:max_cores]


def split_work_to_cores(
    core_grid: CoreCoord | CoreRangeSet, units_to_divide: int, row_wise: bool = False
) -> tuple[int, CoreRangeSet, CoreRangeSet, CoreRangeSet, int, int]:
    """The cores used: how many, all of them, the two groups, and each group's units for a core."""
    if isinstance(core_grid, CoreCoord):
        core_grid = CoreRangeSet([CoreRange((0, 0), (core_grid.x - 1, core_grid.y - 1))])
    if units_to_divide < 1:
        raise ValueError(f"cannot share out {units_to_divide} units of work")
    cores = [CoreRange(it) for it in corerange_to_cores(core_grid, units_to_divide, row_wise)]
    share, extra = divmod(units_to_divide, len(cores))
    first = extra or len(cores)
    groups = map(CoreRangeSet, (cores, cores[:first], cores[first:]))
    every, larger, smaller = groups
    return len(cores), every, larger, smaller, share + bool(extra), share * bool(extra)
