"""Arithmetic against traffic: the choice of a block, and the roofline."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from komorebi_lite.card import costs, grid
from komorebi_lite.card.trace import TileStep
from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.formats import format_named
from komorebi_lite.numerics.matrix_unit import FIDELITIES
from komorebi_lite.numerics.tiles import TILE
from komorebi_lite.views import colours
from komorebi_lite.views.activity import Window
from komorebi_lite.views.axes import frame
from komorebi_lite.views.colours import INK, MUTED, PANEL, PAPER, RULE, series
from komorebi_lite.views.controls import Explorer, explore
from komorebi_lite.views.drawing import INNER, MARGIN, Drawing, Picture, figure
from komorebi_lite.views.hardware import in_bytes, l1_bar

_FLOPS_PER_PRODUCT = 2 * TILE**3
_MOST_TILES_ALONG = 256


class Workload(NamedTuple):
    """All that the roofline needs of a run, for one whose trace is gone."""

    tile_products: int
    dram_bytes: int
    cycles: int


def tiling(m: int, k: int, n: int, dtype: str = "bfloat16", out_pages: int = 8) -> Explorer:
    """Sliders for the block of an (m x k) @ (k x n) product, in elements: `tiling(512, 512, 512)`.

    A block of the output is `height` by `width` tiles, made from a strip of A and one of B that
    are all of K long. L1 holds `copies` of each strip, and `out_pages` for the output.
    `tiling(...).at(height=4, width=4, copies=2)` is a static picture.
    """
    down, deep, across = _in_tiles(m, k, n)
    page = format_named(dtype).tile_bytes

    def draw(height: int = 2, width: int = 2, copies: int = 2) -> Picture:
        if not (0 < height <= down and 0 < width <= across and copies > 0):
            raise ValueError(f"a block is 1 x 1 to {down} x {across} tiles, in at least one copy")
        reads = deep * (down * math.ceil(across / width) + across * math.ceil(down / height))
        products, once = down * deep * across, deep * (down + across)
        words = (
            f"Tiles read from DRAM: {reads:,} ({in_bytes(reads * page)}), against {once:,} if each "
            f"were read once. Products for each tile read: {figure(products / reads)}."
        )
        drawing = Drawing(f"{counted(products, 'product')} in blocks of {height} × {width}", words)
        cell, x = min(24, (INNER - 220) / (deep + 2 * across), 190 / max(down, deep)), MARGIN + 0.0
        room = (INNER - cell * (deep + 2 * across)) / 3
        for name, shape, part, hue in (
            ("A", (deep, down), (deep, height), series(0)),
            ("B", (across, deep), (width, deep), series(1)),
            ("out", (across, down), (width, height), series(2)),
        ):
            drawing.text(x, drawing.y + 6, f"{name}: {shape[1]} × {shape[0]}", bold=True)
            _blocked(drawing, x, drawing.y + 18, cell, shape, part, hue)
            x += shape[0] * cell + room
        drawing.y += 34 + cell * max(down, deep)
        parts = [
            (f"strips of A: {copies} × {height} × {deep} tiles", copies * height * deep * page),
            (f"strips of B: {copies} × {deep} × {width} tiles", copies * deep * width * page),
            (f"out: {counted(out_pages, 'tile')}", out_pages * page),
        ]
        return drawing.finish(f"{words} {l1_bar(drawing, parts)}")

    return explore(draw, height=range(1, down + 1), width=range(1, across + 1), copies=[1, 2])


def slices(m: int, k: int, n: int, height: int = 4, width: int = 4) -> Explorer:
    """What stays in L1 and what streams past, for one block of a product: `slices(256, 768, 256)`.

    The sizes are in elements, and the block's in tiles. The sliders are the `length` of a slice of
    K, and which `slice` is being multiplied. `.at(length=4, slice=1)` is a static picture.
    """
    down, deep, across = _in_tiles(m, k, n)
    if not (0 < height <= down and 0 < width <= across):
        raise ValueError(f"a block is 1 x 1 to {down} x {across} tiles, not {height} x {width}")
    page = format_named("bfloat16").tile_bytes

    def draw(length: int = min(4, deep), slice: int = min(2, deep - 1)) -> Picture:
        if not (0 < length <= deep and slice >= 0):
            raise ValueError(f"length is 1 to {deep}, and slices count from 0")
        count = math.ceil(deep / length)
        slice = min(slice, count - 1)
        start, end, ahead = (min(deep, length * (slice + step)) for step in range(3))
        words = (
            f"The block stays in L1, and now holds the sums of {end} of {deep} K steps. Whole "
            f"strips in two copies would take {2 * (height + width) * deep:,} pages, and two "
            f"slices take {2 * (height + width) * length:,}."
        )
        drawing = Drawing(f"Slice {slice} of slices 0 to {count - 1}", words)
        cell = min(20, (INNER - 60) / (deep + 2 * across), 250 / max(down, deep))
        room, top = (INNER - cell * (deep + 2 * across)) / 2, drawing.y + 18
        lefts = [MARGIN, MARGIN + cell * deep + room, MARGIN + INNER - cell * across]
        shapes = {"A": (deep, down), "B": (across, deep), "out": (across, down)}
        for x, (name, shape) in zip(lefts, shapes.items(), strict=True):
            drawing.text(x, top - 12, name, bold=True)
            drawing.rect(x, top, cell * shape[0], cell * shape[1], PANEL)
        for first, last, strength, hues in (
            (0, start, 0.5, (colours.GREY, colours.GREY)),
            (start, end, 1.0, (series(0), series(1))),
            (end, ahead, 0.35, (series(0), series(1))),
        ):
            offset, extent = cell * first, cell * (last - first)
            drawing.rect(lefts[0] + offset, top, extent, cell * height, hues[0], strength)
            drawing.rect(lefts[1], top + offset, cell * width, extent, hues[1], strength)
        drawing.rect(lefts[2], top, cell * width, cell * height, series(2))
        for x, shape, part in zip(
            lefts,
            shapes.values(),
            ((length, height), (width, length), (width, height)),
            strict=True,
        ):
            _rule(drawing, x, top, cell, shape, part)
        drawing.y = top + 12 + cell * max(down, deep)
        key = "Grey: used and popped. Strong colour: being multiplied. Pale: arriving from DRAM."
        drawing.paragraph(key, 13, MUTED)
        drawing.y += 8
        parts = [
            (f"streaming: 2 slices of A, {height} × {length} tiles", 2 * height * length * page),
            (f"streaming: 2 slices of B, {length} × {width} tiles", 2 * length * width * page),
            (f"staying: the partial sums, {height} × {width} tiles", height * width * page),
        ]
        return drawing.finish(f"{words} {l1_bar(drawing, parts)}")

    return explore(draw, length=range(1, deep + 1), slice=range(deep))


def _in_tiles(m: int, k: int, n: int) -> list[int]:
    sizes = [-(-size // TILE) for size in (m, k, n)]
    if not all(size in range(1, _MOST_TILES_ALONG + 1) for size in sizes):
        raise ValueError(f"m, k and n are 1 to {TILE * _MOST_TILES_ALONG:,}, not {m, k, n}")
    return sizes


def _blocked(
    drawing: Drawing,
    x: float,
    y: float,
    cell: float,
    shape: tuple[int, int],
    part: tuple[int, int],
    hue: str,
) -> None:
    """A matrix in tiles, cut into parts, with the first one coloured. Sizes are (across, down)."""
    drawing.rect(x, y, shape[0] * cell, shape[1] * cell, PANEL)
    drawing.rect(x, y, part[0] * cell, part[1] * cell, hue)
    _rule(drawing, x, y, cell, shape, part)


def _rule(
    drawing: Drawing, x: float, y: float, cell: float, shape: tuple[int, int], part: tuple[int, int]
) -> None:
    """The lines between a matrix's tiles, between its parts, and round it."""
    width, height = shape[0] * cell, shape[1] * cell
    for (across, down), colour in (((1, 1), PAPER), (part, colours.GREY)):
        for column in range(across, shape[0], across) if across * cell >= 4 else ():
            drawing.line([(x + column * cell, y), (x + column * cell, y + height)], colour)
        for row in range(down, shape[1], down) if down * cell >= 4 else ():
            drawing.line([(x, y + row * cell), (x + width, y + row * cell)], colour)
    drawing.rect(x, y, width, height, stroke=MUTED)


def roofline(
    runs: Mapping[str, Any], cores: int = 1, fidelity: str = "HiFi4", title: str | None = None
) -> Picture:
    """Matmul runs under the limits of arithmetic and of DRAM: `roofline({"naive": event})`.

    The roof is that of so many `cores` at that `fidelity`. A tile product is 65,536 FLOPs. A run
    is timed by its commands, without the host's time between them.
    """
    if fidelity not in FIDELITIES:
        raise ValueError(f"fidelity is one of {', '.join(FIDELITIES)}, not {fidelity!r}")
    if cores not in range(1, grid.CORES + 1):
        raise ValueError(f"cores is 1 to {grid.CORES}, not {cores}")
    peak = cores * _FLOPS_PER_PRODUCT / (costs.MATMUL_PHASE * FIDELITIES[fidelity])
    # Writes take the other NoC, but most of a matmul's bytes are reads.
    rate = min(cores * costs.NOC_BYTES_PER_CYCLE, grid.BANKS * costs.BANK_BYTES_PER_CYCLE)
    points = {str(name): _intensity_and_speed(name, run) for name, run in runs.items()}
    ridge, intensities = peak / rate, [intensity for intensity, _ in points.values()]
    low, high = min([ridge / 4, *intensities]) / 2, max([ridge * 2, *intensities]) * 2
    words = (
        f"The roof: DRAM reads of {rate} bytes a cycle, and {figure(peak)} FLOPs a cycle. They "
        f"meet at {figure(ridge)} FLOPs a byte."
    )
    drawing = Drawing(title or f"Roofline of {counted(cores, 'core')} at {fidelity}", words)
    speeds = [low * rate, peak * 1.2, *(speed for _, speed in points.values())]
    label = "arithmetic intensity: FLOPs for each byte of DRAM traffic"
    across, up = frame(drawing, [low, high], speeds, label, "FLOPs a cycle", "xy")
    roof = [(across(x), up(min(x * rate, peak))) for x in (low, ridge, high)]
    drawing.polygon([*roof, (across.last, up.first), (across.first, up.first)], colours.SKY, 0.1)
    drawing.line(roof, INK, 2)
    drawing.line([roof[1], (roof[1][0], up.first)], RULE, dashed=True)
    drawing.text(roof[1][0] - 8, roof[1][1] - 10, "limited by memory", 11, MUTED, "end")
    drawing.text(roof[1][0] + 8, roof[1][1] - 10, "limited by arithmetic", 11, MUTED)
    said = []
    for index, (name, (intensity, speed)) in enumerate(points.items()):
        hue, share = series(index), speed / min(peak, intensity * rate)
        said.append(
            f"{name}: {figure(intensity)} FLOPs a byte, {figure(speed)} a cycle, "
            f"{share:.0%} of the roof above it"
        )
        for x, y in ((across(intensity), up(speed)), (MARGIN + 8, drawing.y + 10)):
            drawing.dot(x, y, hue, 8.5)
            drawing.text(x, y, index + 1, 10, colours.text_on(hue), "middle", bold=True)
        drawing.text(MARGIN + 24, drawing.y + 10, said[-1], room=INNER - 24)
        drawing.y += 21
    _name_covered_dots(drawing, [(across(x), up(y)) for x, y in points.values()], up.first)
    return drawing.finish(f"{words} {'; '.join(said)}.")


def _name_covered_dots(drawing: Drawing, places: list[tuple[float, float]], axis: float) -> None:
    """Runs that are nearly equal share a place, where only the last one's number can be read."""
    covered: dict[int, list[str]] = {}
    for index in reversed(range(len(places))):
        top = next((it for it in covered if math.dist(places[it], places[index]) < 11), None)
        if top is None:
            covered[index] = []
        else:
            covered[top].insert(0, str(index + 1))
    for top, numbers in covered.items():
        if numbers:
            x, y = places[top]
            drawing.text(x - 12, min(y + 7, axis - 8), f"also {', '.join(numbers)}", 11, INK, "end")


def _intensity_and_speed(name: str, run: Any) -> tuple[float, float]:
    products, moved, cycles = run if isinstance(run, Workload) else _workload(name, Window(run))
    if not products or not moved:
        raise ValueError(f"{name!r} has no tile products or no DRAM traffic, so no intensity")
    flops = products * _FLOPS_PER_PRODUCT
    return flops / moved, flops / cycles


def _workload(name: str, window: Window) -> Workload:
    trace = window.trace
    if window.failure or not window.events:
        raise ValueError(f"{name!r} did not finish on the card, so it has no speed")
    if len(window.events) == len(getattr(trace, "events", ())):
        products = trace.count("tile_products")
        moved = trace.count("dram_read_bytes") + trace.count("dram_write_bytes")
    elif trace.dropped:
        raise ValueError(f"the trace of {name!r} was full: give the whole run and not one event")
    else:
        calls = [s for s in window.spans if s.call.startswith("matmul")]
        products = sum(len(s.subject.registers) for s in calls if isinstance(s.subject, TileStep))
        moved = sum(span.amount for span, _ in window.bank_transfers())
    return Workload(products, moved, window.commanded_cycles)
