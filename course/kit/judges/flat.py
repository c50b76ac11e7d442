"""Why a GPU kernel's product is wrong, read from the accesses that each work-item made."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

import numpy as np

import komorebi_lite as km
from autograder import Trial
from course.kit.judges.causes import explained
from course.kit.provenance import own_lines
from komorebi_lite import workgroups as wg
from komorebi_lite.engine.sites import Site, quote
from komorebi_lite.engine.trace import Span
from komorebi_lite.workgroups.launch import item_name

_AXES = {"a": "mk", "b": "kn", "out": "mn"}
_ARITHMETIC = (
    "Every item reads the right numbers and stores to the right place, so look at the total. It "
    "starts at 0.0, once, before the loops. Each product of a number of A and one of B is added."
)

Place = tuple[int, int]


class _Use(NamedTuple):
    """An item's access to a matrix, in one turn of its loop along K. No span means a stored 0."""

    item: Place
    turn: int
    span: Span | None


def reading_the_run(
    trial: Trial, kernel: Callable[..., None], sizes: Sequence[int], ts: int = 0, flat: bool = True
) -> AbstractContextManager[None]:
    """Explain a failure inside the block. `ts` is the tiles' side, or 0 for the naive product."""

    def find(error: Exception) -> str:
        if isinstance(error, AttributeError) and "'Item' object" in str(error):
            return "A `range` launch has no groups. An item's row and column come from `get_id`."
        is_fault = isinstance(error, km.KernelFault)
        rule = error.rule if isinstance(error, km.KernelFault) else ""
        if rule == "divergent-barrier" or (rule == "race" and "index is wrong" not in str(error)):
            return ""
        run = None
        with suppress(Exception):
            run = _Run(kernel, sizes, ts, flat)
        if run is None or run.trace.dropped:
            return ""
        padding = " A slot past the matrix's edge must hold 0." * bool(ts and sizes[1] % ts)
        return next(run.slips(), "" if is_fault or not run.is_followed else _ARITHMETIC + padding)

    return explained(trial, find)


class _Run:
    """The kernel, run again to its end whatever it does wrong."""

    def __init__(
        self, kernel: Callable[..., None], sizes: Sequence[int], ts: int, flat: bool
    ) -> None:
        self.size, self.ts, self.flat = dict(zip("mkn", sizes, strict=True)), ts, flat
        m, k, n = sizes
        self.turns = -(-k // (ts or 1))
        # Whole numbers, since a stray read of floats gives NaN, which an integer total refuses.
        arguments: dict[str, Any] = {"sizes": tuple(sizes)} if flat else {}
        for name in _AXES:
            ones = np.ones(self._shape(name), np.int32)
            arguments[name] = ones.ravel() if flat else ones
        shape = wg.nd_range((m + -m % ts, n + -n % ts), (ts, ts)) if ts else wg.range((m, n))
        if ts:
            arguments["a_tile"] = arguments["b_tile"] = wg.local_accessor((ts, ts), np.int32)
        self.trace = wg.parallel_for(shape, kernel, stop_at_fault=False, **arguments).trace
        items = {item_name(it): it for it in np.ndindex(*shape.global_size)}
        self.accesses: dict[Any, list[tuple[int, Span]]] = {it: [] for it in items.values()}
        barriers: dict[str, int] = defaultdict(int)
        for span in self.trace.spans:
            if span.call != "barrier":
                self.accesses[items[span.actor]].append((barriers[span.actor], span))
            elif span.state == "work":
                barriers[span.actor] += 1
        self.uses: dict[str, list[_Use]] = {name: [] for name in _AXES}
        self.tiles: dict[tuple[Place, str], dict[int, dict[Any, Span | None]]] = defaultdict(dict)
        """By group and tile, then by the barriers passed: the read that each slot was given."""
        self._filled_at: dict[str, Site | None] = {}
        for item in self.accesses:
            self._follow(item)
        self.is_followed = all(any(it.span for it in self.uses[name]) for name in "ab")

    def _follow(self, item: Place) -> None:
        held: dict[str, Span] = {}
        loads: dict[tuple[str, int], Span | None] = {}
        for phase, span in self.accesses[item]:
            name, index = span.subject
            is_write = span.call.endswith("write")
            if name == "out" and is_write:
                self.uses[name].append(_Use(item, 0, span))
            elif name in ("a", "b") and not self.ts:
                loads[name, sum(it == name for it, _ in loads)] = span
            elif name in ("a", "b"):
                held[name] = span
            elif is_write:
                loads[name[0], phase] = read = held.pop(name[0], None)
                self.tiles[self._group(item), name].setdefault(phase, {})[index] = read
                self._filled_at.setdefault(name, span.site)
        for name in "ab":
            spans = (span for (it, _), span in loads.items() if it == name)
            self.uses[name] += (_Use(item, turn, span) for turn, span in enumerate(spans))

    def slips(self) -> Iterator[str]:
        if not self.is_followed:
            return
        yield from self._of_slots()
        for name in "ab":
            if not self._has_the_right_numbers(name):
                yield from self._of_indices(name)
        yield from self._of_turns()
        for name in "ab":
            if not self._has_the_right_numbers(name):
                yield from self._of_edges(name)
        for item in self.accesses if self.ts else ():
            if self._exists("out", item):
                yield from self._of_products(item)
        yield from self._of_indices("out")
        yield from self._of_edges("out")

    def _shape(self, name: str) -> Place:
        rows, columns = (self.size[axis] for axis in _AXES[name])
        return rows, columns

    def _group(self, item: Place) -> Place:
        return item[0] // (self.ts or 1), item[1] // (self.ts or 1)

    def _exists(self, name: str, place: Place) -> bool:
        return all(at < size for at, size in zip(place, self._shape(name), strict=True))

    def _due(self, name: str, use: _Use) -> Place:
        (i, j), side = use.item, self.ts or 1
        start = use.turn * side
        return {"a": (i, start + j % side), "b": (start + i % side, j), "out": (i, j)}[name]

    def _index(self, name: str, place: Place) -> tuple[int, ...]:
        return (place[0] * self._shape(name)[1] + place[1],) if self.flat else place

    def _has_the_right_numbers(self, name: str) -> bool:
        """Whether each group reads what it needs, in whatever way its items share the work."""
        read, due = set(), set()
        for use in self.uses[name]:
            if use.span:
                read.add((self._group(use.item), use.span.subject[1]))
        for item in self.accesses:
            for turn in range(self.turns):
                if self._exists(name, place := self._due(name, _Use(item, turn, None))):
                    due.add((self._group(item), self._index(name, place)))
        return read == due

    def _of_slots(self) -> Iterator[str]:
        owners: dict[object, Place] = {}
        for item, accesses in self.accesses.items():
            for phase, span in accesses:
                if span.subject[0] in _AXES or not span.call.endswith("write"):
                    continue
                owner = owners.setdefault((self._group(item), phase, span.subject), item)
                if span.call != "write" or owner != item:
                    yield (
                        f"{_did(item, span)}. A tile has one slot for each item of the group. "
                        "The slot's row and column are the item's two local ids."
                    )

    def _of_indices(self, name: str) -> Iterator[str]:
        """The first wrong index is one step from a right one, and that step names the slip."""
        side = self.ts or max(self.size.values())

        def steps(use: _Use) -> tuple[int, ...]:
            (down, r), (across, c) = (divmod(it, side) for it in use.item)
            return use.turn, across, down, c, r

        for use in sorted(self.uses[name], key=lambda it: (sum(steps(it)), steps(it))):
            row, column = due = self._due(name, use)
            if use.span and use.span.subject[1] != self._index(name, due):
                step = steps(use).index(1) if sum(steps(use)) == 1 else None
                rule = self._rule(name, step, use.span.subject[1])
                when = f" in turn {use.turn} along K" * (name != "out")
                yield (
                    f"{_did(use.item, use.span, when)}. It should be row {row}, column {column}"
                    f"{f', at index {self._index(name, due)[0]}' * self.flat}. {rule}"
                )

    def _rule(self, name: str, step: int | None, index: tuple[int, ...]) -> str:
        letter, length = _AXES[name][1], self._shape(name)[1]
        got, ts = index[0] if self.flat else index[0] * length + index[1], self.ts
        goes_down = step == 4 if ts or name != "b" else step == 0
        if self.flat and goes_down:
            for other in "mkn":
                if got == self.size[other]:
                    return f"A row of `{name}` is {letter} numbers long, not {other}."
            if name == "a" and not ts and got == 0 and self._row_length_changes():
                return "A row's length grows in the loop. Give its variable a name other than `k`."
        if self.flat and (name, step, got) == ("b", 3, self.size["k"]):
            return "B was read column after column, but it lies row after row."
        unit = {(4, "a"): length, (3, "b"): 1}.get((step or 0, name), 0)
        if ts and unit and got in (2 * unit, (ts + 1) * unit):
            return (
                "The global id is already the group's number times TS, plus the local id. Do not "
                "scale it, or add the local id to it."
            )
        if ts and step == 0:
            if got == 0:
                return f"{name.upper()}'s first tile was loaded every time: add the tile's start."
            if got == (1 if name == "a" else length):
                return "The tiles overlap: tile number t starts at t * ts along K, not at t."
            return f"Each tile starts {ts} {'columns' if name == 'a' else 'rows'} after the last."
        if ts and step in (1, 2) and got == 0:
            return "Every group uses the same place. Use the global id here, not the local id."
        along = "the tile's start plus local id {}" if ts else "the step along K"
        row = along.format(0) if name == "b" else "the item's row in the result"
        column = along.format(1) if name == "a" else "the item's column in the result"
        flat = f" The index is the row times the length of a row, {letter}, plus the column."
        return f"In `{name}` the row is {row}, and the column is {column}.{flat * self.flat}"

    def _row_length_changes(self) -> bool:
        seen = [it.span.subject[1][0] for it in self.uses["a"] if it.span and it.item == (1, 0)]
        return seen[:2] == [0, 2]

    def _of_turns(self) -> Iterator[str]:
        made = 1 + max(it.turn for name in "ab" for it in self.uses[name] if it.span)
        if made == self.turns:
            return
        k, side = self.size["k"], self.ts or 1
        rule = f"The {'tiles walk' if self.ts else 'loop walks'} along K, from 0 to its end."
        if made == k // side:
            rule = "The last, partial tile along K was left out."
        for other in "nm":
            if made == self.size[other] / side and made != k // side:
                rule = f"{rule.partition(',')[0]}, not {other.upper()}."
        yield f"K = {k} needs {self.turns} turns of the loop, and yours makes {made}. {rule}"

    def _of_edges(self, name: str) -> Iterator[str]:
        rows, columns = self._shape(name)
        done = {(it.item, it.turn): it.span for it in self.uses[name]}
        turns = range(1 if name == "out" else self.turns)
        for item, turn in ((item, turn) for item in self.accesses for turn in turns):
            row, column = due = self._due(name, _Use(item, turn, None))
            span, place = done.get((item, turn)), f"row {row}, column {column}"
            rule = (
                f"Test this access's own row against {_AXES[name][0]} and its own column against "
                f"{_AXES[name][1]}, each with `<`. Both must hold, and nothing else matters."
            )
            if span and not self._exists(name, due):
                size = f"`{name}` is only {rows} x {columns}"
                yield f"{_did(item, span)}. That stands for {place}, but {size}. {rule}"
            elif not span and self._exists(name, due) and name == "out":
                yield f"Item {item} stores nothing in `out`, but {place} is its result."
            elif not span and self._exists(name, due):
                outside = " Items outside the result must still load numbers that others use."
                yield (
                    f"Item {item} does not load {place} of `{name}`, which exists."
                    f"{outside * (not self._exists('out', item))} {rule}"
                )

    def _of_products(self, item: Place) -> Iterator[str]:
        """Follow each slot that the item reads back to the number that was put there."""
        along: dict[str, list[int]] = {"a": [], "b": []}
        for phase, span in self.accesses[item]:
            tile, slot = span.subject
            if tile in _AXES or span.call.endswith("write"):
                continue
            if span.call != "read":
                yield (
                    f"{_did(item, span)}. This tile's side is {self.ts}. One index is a local id, "
                    "and the other goes from 0 to the side, less 1."
                )
            loads, name = self.tiles[self._group(item), tile], tile[0]
            latest = loads.get(max((it for it in loads if it <= phase), default=-1), {})
            if slot not in latest:
                yield (
                    f"{_did(item, span)}, but no item of its group has written that slot in this "
                    "turn. A slot keeps its old number: store 0 where the matrix has no number."
                )
            if read := latest.get(slot):
                index = read.subject[1]
                place = divmod(index[0], self._shape(name)[1]) if self.flat else index
                axis = "ab".index(name)
                along[name].append(place[1 - axis])
                if place[axis] != item[axis]:
                    line = ("row", "column")[axis]
                    yield (
                        f"{_did(item, span)}, which holds a number from {line} {place[axis]} of "
                        f"{name.upper()}. It needs {line} {item[axis]}. The sum walks along a row "
                        "of A's tile and down a column of B's, as they were stored. So this index "
                        "and the slot's index where the tile is filled must have the same order:"
                        f"{own_lines(self._filled_at[tile])}"
                    )
        for name, steps in along.items():
            if sorted(steps) != list(range(self.size["k"])):
                yield (
                    f"From `{name}_tile`, item {item} uses the steps {steps[:16]} along K. It "
                    f"needs each of 0 to {self.size['k'] - 1} once: after each load, sum over "
                    f"all {self.ts} steps of the tile."
                )


def _did(item: Place, span: Span, when: str = "") -> str:
    name, index = span.subject
    access = f"{span.call.split()[-1]}s {name}[{', '.join(map(str, index))}]"
    return f"Item {item} {access}{when} ({quote(span.site)})"
