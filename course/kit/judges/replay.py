"""A matmul's trace run again, with the names of tiles in place of their numbers.

The trace says which DRAM page landed in which page of L1, which pages each call multiplied into
which register, and where that was packed and written. So this holds for any design.
"""

from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.kit.provenance import own_lines
from komorebi_lite.card.trace import Place, TileStep
from komorebi_lite.engine.sites import Site
from komorebi_lite.engine.trace import Span
from komorebi_lite.numerics.tiles import TILE

Position = tuple[int, int]


class Stored(NamedTuple):
    """A matrix, and the tensor that holds it in tiles."""

    tensor: km.Tensor
    shape: tuple[int, ...]
    is_transposed: bool = False

    @property
    def width(self) -> int:
        """The tensor's, in tiles."""
        return -(-self.tensor.shape[-1] // TILE)

    def position(self, page: int) -> Position:
        row, column = divmod(page, self.width)
        return (column, row) if self.is_transposed else (row, column)

    @property
    def positions(self) -> list[tuple[int, ...]]:
        return list(np.ndindex(*(-(-size // TILE) for size in self.shape)))


class Tile(NamedTuple):
    name: str
    row: int
    column: int

    def __str__(self) -> str:
        return f"{self.name}({self.row}, {self.column})"


class Slot(NamedTuple):
    """A page of a buffer."""

    core: int
    buffer: int
    page: int


class Taken(NamedTuple):
    """One operand of a product."""

    tile: Tile | None
    slot: Slot
    place: int
    """Counted from the front of the buffer."""
    is_stale: bool
    """Whether the page was popped and has not been filled since."""


Term = tuple[Taken, Taken] | None
"""A product, or None for something that is not followed."""


class Write(NamedTuple):
    position: Position
    slot: Slot
    terms: list[Term]
    is_repeat: bool
    """Whether this page of L1 had been sent already, and nothing packed into it since."""


class Pack(NamedTuple):
    slot: Slot
    register: int
    round: int
    terms: list[Term]
    earlier: list[Term]
    """What had been packed into that page, and not yet taken from it."""


class Replay:
    def __init__(
        self, trace: km.CardTrace, a: Stored, b: Stored, out: Stored | None = None
    ) -> None:
        self._inputs, self._out = {a.tensor.address: ("A", a), b.tensor.address: ("B", b)}, out
        self._page_bytes = {"A": a.tensor.page_bytes, "B": b.tensor.page_bytes}
        self._pages = {it.index: it.pages for it in trace.program.buffers}
        self._tiles: dict[Slot, Tile | None] = {}
        self._stale: set[Slot] = set()
        self._popped: Counter[tuple[int, int]] = Counter()
        self._sums: dict[Slot, list[Term]] = defaultdict(list)
        self._taken: set[Slot] = set()
        self._registers: dict[int, dict[int, list[Term]]] = {}
        self._rounds: Counter[int] = Counter()
        self.fetched: dict[Tile, Slot] = {}
        """Where each tile first landed."""
        self.first_held: dict[Slot, Tile | None] = {}
        self.sent: set[Tile | None] = set()
        """The tiles that went from one core to another."""
        self.sends: dict[tuple[int, int], range] = {}
        """By core and buffer, the pages of the first such transfer."""
        self.multiplied: set[Tile | None] = set()
        self.wrong_kt: tuple[int, int] | None = None
        """The first kt that was not the distance between two rows of A, and that distance."""
        self.packs: list[Pack] = []
        self.writes: list[Write] = []
        self.sites: dict[str, set[Site]] = defaultdict(set)
        """The lines of each stage: `A` and `B` (their reads), `send`, `matmul`, `pack`, `write`."""
        for span in trace.spans:
            if span.state == "transfer":
                self._move(span, *span.subject)
            elif span.call == "tile_regs_acquire":
                self._registers[span.core] = defaultdict(list)
                self._rounds[span.core] += 1
            elif span.call == "cb_pop_front" and span.state == "work":
                self._pop(span.core, span.subject, span.amount)
            elif isinstance(span.subject, TileStep) and span.core in self._registers:
                self._compute(span, self._registers[span.core])

    def lines(self, *stages: str) -> str:
        return own_lines(*(it for stage in stages for it in sorted(self.sites[stage])))

    def look(self, advice: str, *stages: str) -> str:
        """The advice and the learner's lines of those stages, if the learner wrote any."""
        return f"{advice}:{lines}" if (lines := self.lines(*stages)) else ""

    def _note(self, stage: str, site: Site | None) -> None:
        if site:
            self.sites[stage].add(site)

    def _fill(self, slot: Slot, tile: Tile | None) -> None:
        self._tiles[slot] = tile
        self.first_held.setdefault(slot, tile)
        self._stale.discard(slot)

    def _pop(self, core: int, buffer: int, count: int) -> None:
        first = self._popped[core, buffer] % self._pages[buffer]
        self._stale.update(Slot(core, buffer, page) for page in range(first, first + count))
        self._popped[core, buffer] += count

    def _move(self, span: Span, start: Place, ends: tuple[Place, ...]) -> None:
        source, targets = Slot(*start[1:]), [Slot(*end[1:]) for end in ends]
        if ends[0].memory == "dram":
            if self._out and ends[0].holder == self._out.tensor.address:
                position, terms = self._out.position(ends[0].page), list(self._sums[source])
                self.writes.append(Write(position, source, terms, source in self._taken))
                self._note("write", span.site)
            self._taken.add(source)
        elif start.memory == "dram":
            name, matrix = self._inputs.get(start.holder, ("", None))
            tile = Tile(name, *matrix.position(start.page)) if matrix else None
            if tile:
                self.fetched.setdefault(tile, targets[0])
                self._note(name, span.site)
            self._fill(targets[0], tile if span.amount == self._page_bytes.get(name) else None)
        elif start.memory != "semaphore":
            first = self._tiles.get(source)
            pages = span.amount // self._page_bytes[first.name] if first else 1
            self.sends.setdefault(source[:2], range(source.page, source.page + pages))
            self._note("send", span.site)
            for step in range(pages):
                self.sent.add(sent := self._tiles.get(source._replace(page=source.page + step)))
                for target in targets:
                    self._fill(Slot(target.core, target.buffer, target.page + step), sent)

    def _take(self, slot: Slot) -> Taken:
        index = (slot.page - self._popped[slot[:2]]) % self._pages[slot.buffer]
        return Taken(self._tiles.get(slot), slot, index, slot in self._stale)

    def _compare_rows(self, first: Taken, second: Taken) -> None:
        if not first.tile or second.tile == (below := first.tile._replace(row=first.tile.row + 1)):
            return
        for page in range(first.slot.page, self._pages[first.slot.buffer]):
            slot = first.slot._replace(page=page)
            if self._tiles.get(slot) == below and slot not in self._stale:
                self.wrong_kt = second.slot.page - first.slot.page, page - first.slot.page
                return

    def _compute(self, span: Span, registers: dict[int, list[Term]]) -> None:
        slots = [Slot(span.core, *page) for page in span.subject.pages]
        targets = span.subject.registers
        if span.call == "pack_tile":
            # Packs into one page count as one sum, until something takes the tile from there.
            earlier = [] if slots[0] in self._taken else self._sums[slots[0]]
            terms = registers[targets[0]]
            self._sums[slots[0]] = earlier + terms
            self._taken.discard(slots[0])
            self.packs.append(Pack(slots[0], targets[0], self._rounds[span.core], terms, earlier))
            self._note("pack", span.site)
        elif span.call in ("matmul_tiles", "matmul_block"):
            rows = min(sum(slot.buffer == slots[0].buffer for slot in slots), len(slots) - 1)
            taken = list(map(self._take, slots))
            if rows > 1 and not self.wrong_kt:
                self._compare_rows(*taken[:2])
            self.multiplied.update(it.tile for it in taken)
            for target, pair in zip(targets, product(taken[:rows], taken[rows:]), strict=False):
                registers[target].append(pair)
            self._note("matmul", span.site)
        else:
            carried = [term for slot in slots for term in self._sums[slot]]
            # A sum of two registers is not followed.
            carried += [None] * (len(set(targets)) > 1)
            self._taken.update(slots)
            for target in targets:
                registers[target] += carried
