"""Following a wrong output tile of a matmul back through the trace, to the lines that made it.

The trace says which DRAM page landed in which page of L1, which pages each call multiplied into
which register, and where that was packed and written. So this holds for any design.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

import komorebi_lite as km
from course.kit.provenance import is_the_courses
from komorebi_lite.card.trace import Place, TileStep
from komorebi_lite.engine.sites import Site, quote, source
from komorebi_lite.engine.trace import Span
from komorebi_lite.numerics.tiles import TILE

OPENING = "Output tile"
_TERMS_SHOWN = 3


class Stored(NamedTuple):
    """A matrix, and the tensor that holds it in tiles."""

    tensor: km.Tensor
    shape: tuple[int, ...]
    is_transposed: bool = False

    def position(self, page: int) -> tuple[int, int]:
        row, column = divmod(page, -(-self.tensor.shape[-1] // TILE))
        return (column, row) if self.is_transposed else (row, column)

    @property
    def positions(self) -> list[tuple[int, ...]]:
        return list(np.ndindex(*(-(-size // TILE) for size in self.shape)))


class _Tile(NamedTuple):
    name: str
    row: int
    column: int

    def __str__(self) -> str:
        return f"{self.name}({self.row}, {self.column})"


class _Term(NamedTuple):
    left: _Tile | None
    right: _Tile | None


class _Replay:
    """Runs the trace again, with the names of tiles in place of their numbers."""

    def __init__(self, trace: km.CardTrace, a: Stored, b: Stored, out: Stored) -> None:
        self._inputs, self._out = {a.tensor.address: ("A", a), b.tensor.address: ("B", b)}, out
        self._page_bytes = {"A": a.tensor.page_bytes, "B": b.tensor.page_bytes}
        self._tiles: dict[tuple[int, ...], _Tile | None] = {}
        self._sums: dict[tuple[int, ...], list[_Term]] = defaultdict(list)
        self._taken: set[tuple[int, ...]] = set()
        self._registers: dict[int, dict[int, list[_Term]]] = {}
        self.fetched: set[_Tile] = set()
        self.multiplied: set[_Tile | None] = set()
        self.written: dict[tuple[int, ...], list[_Term]] = {}
        self.writes: Counter[tuple[int, int]] = Counter()
        self.sites: dict[str, set[Site]] = defaultdict(set)
        """The lines of each stage: `A` and `B` for their reads, `matmul`, `pack` and `write`."""
        for span in trace.spans:
            if span.state == "transfer":
                self._move(span, *span.subject)
            elif span.call == "tile_regs_acquire":
                self._registers[span.core] = defaultdict(list)
            elif isinstance(span.subject, TileStep) and span.core in self._registers:
                self._compute(span, self._registers[span.core])

    def _note(self, stage: str, site: Site | None) -> None:
        if site:
            self.sites[stage].add(site)

    def _move(self, span: Span, start: Place, ends: tuple[Place, ...]) -> None:
        if ends[0].memory == "dram":
            if ends[0].holder == self._out.tensor.address:
                position = self._out.position(ends[0].page)
                self.written[position] = list(self._sums[start[1:]])
                self.writes[position] += 1
                self._taken.add(start[1:])
                self._note("write", span.site)
        elif start.memory == "dram":
            name, matrix = self._inputs.get(start.holder, ("", None))
            tile = _Tile(name, *matrix.position(start.page)) if matrix else None
            if tile:
                self.fetched.add(tile)
                self._note(name, span.site)
            self._tiles[ends[0][1:]] = tile if span.amount == self._page_bytes.get(name) else None
        elif start.memory != "semaphore":
            first = self._tiles.get(start[1:])
            pages = span.amount // self._page_bytes[first.name] if first else 1
            for end, step in product(ends, range(pages)):
                sent = self._tiles.get((start.where, start.holder, start.page + step))
                self._tiles[end.where, end.holder, end.page + step] = sent

    def _compute(self, span: Span, registers: dict[int, list[_Term]]) -> None:
        slots = [(span.core, *page) for page in span.subject.pages]
        targets = span.subject.registers
        if span.call == "pack_tile":
            # Packs into one page count as one sum, until something takes the tile from there.
            earlier = [] if slots[0] in self._taken else self._sums[slots[0]]
            self._sums[slots[0]] = earlier + registers[targets[0]]
            self._taken.discard(slots[0])
            self._note("pack", span.site)
        elif span.call in ("matmul_tiles", "matmul_block"):
            rows = min(sum(slot[1] == slots[0][1] for slot in slots), len(slots) - 1)
            tiles = [self._tiles.get(slot) for slot in slots]
            self.multiplied.update(tiles)
            for target, pair in zip(targets, product(tiles[:rows], tiles[rows:]), strict=False):
                registers[target].append(_Term(*pair))
            self._note("matmul", span.site)
        else:
            carried = [term for slot in slots for term in self._sums[slot]]
            # A sum of two registers is not followed.
            carried += [_Term(None, None)] * (len(set(targets)) > 1)
            self._taken.update(slots)
            for target in targets:
                registers[target] += carried

    def lines(self, *stages: str) -> str:
        sites = [it for stage in stages for it in sorted(self.sites[stage])]
        return "".join(f"\n  {quote(it)}" for it in dict.fromkeys(sites) if not is_the_courses(it))


def how_it_was_made(
    trace: km.CardTrace, a: Stored, b: Stored, out: Stored, position: tuple[int, int]
) -> str:
    """The tiles that went into this output tile and the lines that chose them, if any is wrong."""
    if trace.dropped or any(it.tensor.layout != "tile" for it in (a, b, out)):
        return ""
    replay = _Replay(trace, a, b, out)
    made = replay.written.get(position, [])
    terms = [(x, y) for x, y in made if x and y and (x.name, y.name) == ("A", "B")]
    if not terms or len(terms) < len(made):
        return ""
    (row, column), steps = position, range(-(-a.shape[1] // TILE))
    # The host may have padded K with whole tiles of zeros.
    terms = [(x, y) for x, y in terms if x.column in steps or y.row in steps]
    right = [(_Tile("A", row, k), _Tile("B", k, column)) for k in steps]
    opening = f"{OPENING} {position} should add up A({row}, k) x B(k, {column}), counted in tiles"
    if strangers := [it for it in terms if it not in right]:
        found = f"{opening}, but it was given {_spelt(strangers)}."
    elif missing := [it for it in right if it not in terms]:
        found = f"{opening}, but it lacks {_spelt(missing)}."
    else:
        return ""
    if stride := _stride(replay, a, b, terms, right):
        return stride
    return f"{found} {_unused(replay, a, b) or _misplaced(replay, terms, right)}".strip()


def wrong_stride(name: str, used: int, width: int) -> str:
    """It gives the stride as a number, since several of a program's sizes may equal it."""
    return (
        f"{name} was read with a stride of {used}. But in DRAM a row of {name} is "
        f"{'Kt' if name == 'A' else 'Nt'} tiles wide, which is {width} here."
    )


def _stride(
    replay: _Replay,
    a: Stored,
    b: Stored,
    terms: list[tuple[_Tile, _Tile]],
    right: list[tuple[_Tile, _Tile]],
) -> str:
    """One other stride gives every tile that the sum got from an input, and all that were read."""
    if len(terms) != len(right) or a.is_transposed or b.is_transposed:
        return ""
    for side, (name, matrix) in enumerate((("A", a), ("B", b))):
        width = -(-matrix.tensor.shape[-1] // TILE)
        pages = [it[side].row * width + it[side].column for it in terms]
        read = {it.row * width + it.column for it in replay.fetched if it.name == name}
        for used in range(2, width):
            if pages == [it[side].row * used + it[side].column for it in right] and read == {
                row * used + column for row, column in matrix.positions
            }:
                found = wrong_stride(name, used, width)
                return _look(f"{found} Look at the stride that this line uses", replay.lines(name))
    return ""


def _spelt(terms: list[tuple[_Tile, _Tile]]) -> str:
    shown = " + ".join(f"{left} x {right}" for left, right in terms[:_TERMS_SHOWN])
    return shown + " + others" * (len(terms) > _TERMS_SHOWN)


def _look(advice: str, lines: str) -> str:
    return f"{advice}:{lines}" if lines else ""


def _unused(replay: _Replay, a: Stored, b: Stored) -> str:
    """Every input tile is needed, so the first stage that leaves one out is at fault."""
    tiles = [_Tile(name, *it) for name, matrix in (("A", a), ("B", b)) for it in matrix.positions]
    for tile in tiles:
        if tile not in replay.fetched:
            advice = f"{tile} was never read. Look at this page number, and at the loops around it"
            return _look(advice, replay.lines(tile.name))
    for tile in tiles:
        if tile not in replay.multiplied:
            return _look(
                f"{tile} was read into L1, but never multiplied. The matmul call counts tiles as "
                "they lie in the buffer, not in DRAM. Compare its index, its sizes and its loops "
                f"with where the reader puts {tile.name}'s tiles",
                replay.lines("matmul", tile.name),
            )
    return ""


def _misplaced(
    replay: _Replay, terms: list[tuple[_Tile, _Tile]], right: list[tuple[_Tile, _Tile]]
) -> str:
    if any(x.column != y.row for x, y in terms):
        sides = [
            name
            for side, name in enumerate("AB")
            if Counter(it[side] for it in terms) != Counter(it[side] for it in right)
        ]
        return _look(
            "The two tiles of a product must have the same k. These lines chose them",
            replay.lines(*(sides or "AB"), "matmul"),
        )
    if set(terms) <= set(right):
        return _look("Look at the loops around this call", replay.lines("matmul"))
    if ignored := _with_ignored_index(replay.sites["pack"]):
        return f"pack_tile ignores its index without out_of_order_output=True:\n  {quote(ignored)}"
    if max(replay.writes.values()) > 1:
        return _look("Some pages were written twice. Look at this number", replay.lines("write"))
    if len({(x.row, y.column) for x, y in terms}) > 1:
        return _look(
            "Products for different output tiles met in one register or one page. These lines "
            "choose the tiles, the register and the page",
            replay.lines("matmul", "pack"),
        )
    return _look(
        f"That is output tile ({terms[0][0].row}, {terms[0][1].column}), in the wrong place. "
        "These lines must agree on the order of the tiles",
        replay.lines("A", "B", "matmul", "pack", "write"),
    )


def _with_ignored_index(packs: Iterable[Site]) -> Site | None:
    for site in packs:
        with suppress(SyntaxError):
            match ast.parse(source(site)).body:
                case [ast.Expr(ast.Call(ast.Attribute(attr="pack_tile"), [_, _, _], []))]:
                    return site
    return None
