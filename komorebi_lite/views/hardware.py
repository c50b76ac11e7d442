"""The card's grid and its memories."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from komorebi_lite.card import grid
from komorebi_lite.card.program import Buffer, Program, by_memory
from komorebi_lite.card.tensor import Tensor
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.views import colours, replay
from komorebi_lite.views.activity import WORK, Window
from komorebi_lite.views.colours import INK, MUTED, PANEL, RULE, series
from komorebi_lite.views.drawing import INNER, MARGIN, RIGHT, Drawing, Picture
from komorebi_lite.views.stepping import PAGE_PAINTS

_CORE_WIDTH, _CORE_HEIGHT, _BANK_WIDTH = 51, 38, 46
_MOST_ROWS = 16


def in_bytes(size: float) -> str:
    """`512 B`, `2 KiB`, `1.5 MiB`."""
    power = next((power for power in range(3) if size < 999.5 * 1024**power), 3)
    return f"{size / 1024**power:.3g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def card(
    run: Any = None,
    groups: Mapping[str, Iterable[int]] | None = None,
    show: str = "load",
    title: str | None = None,
) -> Picture:
    """The 120 cores and 8 DRAM banks: `card()`, `card(event)`, `card(groups={"mine": (12, 6)})`.

    With a run, `show` is "load" (how long each core's busiest kernel worked) or "traffic".
    A group is a tuple (first, count), or a list, range or set of core numbers.
    """
    if show not in ("load", "traffic"):
        raise ValueError(f'show is "load" or "traffic", not {show!r}')
    members = {str(name): _members(name, group) for name, group in (groups or {}).items()}
    amounts: Mapping[int, int] = {}
    labels: dict[int, str] = {}
    full_scale = 0
    received: Counter[int] = Counter()
    served: Counter[int] = Counter()
    heading = f"The card: {grid.CORES} cores in {grid.ROWS} rows of {grid.COLUMNS}"
    words = f"Each core has {in_bytes(grid.L1_BYTES)} of L1. All share {grid.BANKS} DRAM banks."
    if run is not None:
        window = Window(run)
        heading = f"{show.capitalize()} on the card: {window.name}, {window.cycles:,} cycles"
        if show == "load":
            (amounts, words), full_scale = _load(window), window.cycles
            labels = {core: window.percent(cycles) for core, cycles in amounts.items()}
        else:
            amounts, received, served, words = _traffic(window)
            labels = {core: in_bytes(size) for core, size in amounts.items()}
        words += window.omission
    drawing = Drawing(title or heading, words)
    top, most = drawing.y, max([1, full_scale, *amounts.values()])
    for core in range(grid.CORES):
        row, column = divmod(core, grid.COLUMNS)
        x = MARGIN + column * _CORE_WIDTH + (1 + grid.panel_of(core)) * (_BANK_WIDTH + 9)
        y, width, height = top + row * _CORE_HEIGHT, _CORE_WIDTH - 3, _CORE_HEIGHT - 3
        hues = [series(n) for n, cores in enumerate(members.values()) if core in cores]
        drawing.box(x, y, width, height, fill=PANEL)
        if amounts.get(core):
            drawing.box(x, y, width, height, "", colours.BLUE, 0.1 + 0.55 * amounts[core] / most)
        middle = x + width / 2
        for n, hue in enumerate(hues):
            stripe = (y, height, 0.5) if run is None else (y + height - 4, 4, 1)
            part = width / len(hues)
            drawing.rect(x + n * part, stripe[0], part, stripe[1], hue, stripe[2])
        if run is None:
            drawing.text(middle, y + height / 2, core, 12, INK, "middle")
        else:
            drawing.text(x + 3, y + 8, core, 9, INK if core in labels else MUTED)
            drawing.text(middle, y + 22, labels.get(core, ""), 11, INK, "middle")
        if received[core]:
            drawing.dot(x + width - 7, y + 7, colours.AMBER)
    pitch = grid.ROWS * _CORE_HEIGHT / 4
    for bank in range(grid.BANKS):
        x = MARGIN + bank // 4 * (_BANK_WIDTH + 9 + 6 * _CORE_WIDTH) + 2 * (bank // 4)
        y = top + bank % 4 * pitch
        drawing.box(x, y, _BANK_WIDTH, pitch - 3, fill=colours.BROWN, opacity=0.25)
        for line, text in enumerate([f"bank {bank}", in_bytes(served[bank]) * bool(served)]):
            at = y + pitch / 2 + 15 * line - 8 * bool(served)
            drawing.text(x + _BANK_WIDTH / 2, at, text, 10, INK, "middle")
    drawing.y += grid.ROWS * _CORE_HEIGHT + 4
    names = [f"{name}: {counted(len(cores), 'core')}" for name, cores in members.items()]
    key = {name: (series(n), 0.5 if run is None else 1.0) for n, name in enumerate(names)}
    drawing.legend(key | ({"got data from another core": (colours.AMBER, 1.0)} if received else {}))
    places = [f" {name}: {folded('core', cores)}." for name, cores in members.items()]
    return drawing.finish(words + "".join(places))


def _members(name: str, group: Iterable[int]) -> set[int]:
    is_pair = isinstance(group, tuple) and len(group) == 2
    numbers = list(group)
    cores = range(numbers[0], sum(numbers)) if is_pair else numbers
    if any(core not in range(grid.CORES) for core in cores):
        raise ValueError(f"group {name!r} is not inside the card's cores, 0 to {grid.CORES - 1}")
    return set(cores)


def _load(window: Window) -> tuple[dict[int, int], str]:
    worked: dict[int, int] = defaultdict(int)
    for lane in window.lanes():
        worked[lane.core] = max(worked[lane.core], lane.cycles(WORK))
    low, high = (window.share(pick(worked.values(), default=0)) for pick in (min, max))
    extent = low if low == high else f"{low} to {high}"
    cores = counted(len(worked), "core")
    return worked, f"The share of the time that a core's busiest kernel works: {extent} on {cores}."


def _traffic(window: Window) -> tuple[Counter[int], Counter[int], Counter[int], str]:
    moved = Counter(dict.fromkeys((span.core for span in window.spans), 0))
    received: Counter[int] = Counter()
    served: Counter[int] = Counter()
    for span, place in window.bank_transfers():
        moved[span.core] += span.amount
        served[place.where] += span.amount
    for span in window.transfers():
        source, destinations = span.subject
        for place in destinations if source.memory in ("buffer", "tensor") else ():
            if place.memory != "dram" and place.where != source.where:
                received[place.where] += span.amount
    words = f"The bytes that each core moves to and from DRAM: {in_bytes(moved.total())} in all."
    if received:
        words += f" Cores also get {in_bytes(received.total())} from each other."
    return moved, received, served, words


def l1(program: Program, tensors: Iterable[Tensor] = ()) -> Picture:
    """How a program's buffers share a core's L1: `l1(program)`. It draws those too big as well.

    Those of `tensors` that lie in L1 are counted too.
    """
    if not isinstance(program, Program):
        raise TypeError(f"l1 takes a km.Program, not this {type(program).__name__}")
    parts = [
        (f"{b.label}: {b.pages:,} × {b.page_bytes:,} bytes", b.l1_bytes)
        for b, *_ in by_memory(program.buffers)
    ]
    parts += [(tensor.label, tensor.l1_bytes) for tensor in tensors if tensor.cores]
    drawing = Drawing(f"One core's L1 under {program.name}")
    return drawing.finish(l1_bar(drawing, parts))


def l1_bar(drawing: Drawing, parts: list[tuple[str, int]]) -> str:
    """L1 as a bar with a row for each named size. Gives the sentence that says if they fit."""
    used = sum(size for _, size in parts)
    free = grid.L1_DATA_BYTES - used
    words = f"{used:,} of {grid.L1_DATA_BYTES:,} bytes for data are used: "
    words += f"it fits, with {free:,} free." if free >= 0 else f"it does not fit, by {-free:,}."
    rows = [("firmware and the kernels' code", grid.L1_DATA_START, colours.GREY)]
    rows += [(name, size, series(n % 6)) for n, (name, size) in enumerate(parts)]
    per_byte, x, y = INNER / max(grid.L1_BYTES, grid.L1_BYTES - free), float(MARGIN), drawing.y
    end = MARGIN + grid.L1_BYTES * per_byte
    drawing.rect(MARGIN, y, end - MARGIN, 30, PANEL)
    for _, size, hue in rows:
        drawing.rect(x, y, max(size * per_byte, 1), 30, hue)
        x += size * per_byte
    drawing.rect(MARGIN, y, end - MARGIN, 30, stroke=MUTED)
    if free < 0:
        drawing.line([(end, y - 4), (end, y + 36)], INK, 2.5)
    drawing.text(end, y + 44, "end of L1", 11, MUTED, "end" if end > 100 else "start")
    drawing.y += 54
    for name, size, hue in rows:
        drawing.rect(MARGIN, drawing.y + 3, 12, 12, hue, radius=2)
        drawing.text(MARGIN + 18, drawing.y + 9, name, room=INNER - 200)
        drawing.text(RIGHT - 60, drawing.y + 9, f"{size:,} bytes", anchor="end")
        drawing.text(RIGHT, drawing.y + 9, f"{size / grid.L1_BYTES:.1%}", 12, MUTED, "end")
        drawing.y += 19
    drawing.y += 4
    drawing.paragraph(words, 13, INK, bold=True)
    return words


def banks(tensor_or_run: Any, pages: Iterable[int] | None = None) -> Picture:
    """A tensor's pages across the DRAM banks, or a run's bytes by bank: `banks(t, pages=[0, 8])`.

    `pages` marks some of the tensor's. A number of pages may stand for a tensor.
    """
    if not isinstance(tensor_or_run, Tensor | int):
        if pages is not None:
            raise ValueError("pages marks the pages of a tensor, so give a tensor and not a run")
        return _bank_traffic(Window(tensor_or_run))
    tensor = tensor_or_run
    if isinstance(tensor, Tensor) and tensor.cores:
        raise ValueError(f"{tensor.label} is in L1, so no DRAM bank holds it")
    count, name = (tensor, "a tensor") if isinstance(tensor, int) else (tensor.pages, tensor.label)
    marked = [] if pages is None else list(pages)
    if outside := [page for page in marked if page not in range(count)]:
        raise ValueError(f"{name} has no page {outside[0]}: they are 0 to {count - 1}")
    hits = Counter(page % grid.BANKS for page in marked)
    words = f"Page n is in bank n % {grid.BANKS}."
    if marked:
        words += f" The marked pages fall in {folded('bank', hits)}."
    drawing = Drawing(f"The {counted(count, 'page')} of {name} in DRAM", words)
    pitch, rows = INNER / grid.BANKS, math.ceil(count / grid.BANKS)
    drawn = min(count, _MOST_ROWS * grid.BANKS)
    for bank in range(grid.BANKS):
        x = MARGIN + bank * pitch
        drawing.box(x, drawing.y, pitch - 6, 22, f"bank {bank}", colours.BROWN, 0.25, size=12)
        for row, page in enumerate(range(bank, drawn, grid.BANKS)):
            fill = colours.BLUE if page in marked else PANEL
            drawing.box(x, drawing.y + 26 + 22 * row, pitch - 6, 20, str(page), fill)
        if marked:
            at = x + pitch / 2 - 3, drawing.y + 36 + 22 * min(rows, _MOST_ROWS)
            drawing.text(*at, f"{hits[bank]:,} marked", 11, INK if hits[bank] else MUTED, "middle")
    drawing.y += 28 + 22 * min(rows, _MOST_ROWS) + 20 * bool(marked)
    if drawn < count:
        drawing.paragraph(f"Pages {drawn:,} to {count - 1:,} go on in the same way.")
    return drawing.finish(words)


def _bank_traffic(window: Window) -> Picture:
    moved: Counter[tuple[int, str]] = Counter()
    for span, place in window.bank_transfers():
        moved[place.where, span.call] += span.amount
    totals = [moved[bank, "read"] + moved[bank, "write"] for bank in range(grid.BANKS)]
    words = "No bytes move to or from DRAM."
    if any(totals):
        words = (
            f"{in_bytes(sum(totals))} in all. The busiest bank moves "
            f"{max(totals) / sum(totals):.1%} of that; an even share is {1 / grid.BANKS:.1%}."
        )
    drawing = Drawing(f"DRAM traffic by bank: {window.name}", words + window.omission)
    pitch, base = INNER / grid.BANKS, drawing.y + 150
    hues = {"read": colours.BLUE, "write": colours.AMBER}
    for bank, total in enumerate(totals):
        x, y = MARGIN + bank * pitch + 3, base
        for call, hue in hues.items():
            height = 130 * moved[bank, call] / max(*totals, 1)
            y -= height
            drawing.rect(x + 12, y, pitch - 30, height, hue)
        drawing.text(x + pitch / 2 - 3, y - 10, in_bytes(total), 11, INK, "middle")
        drawing.box(x, base + 2, pitch - 6, 22, f"bank {bank}", colours.BROWN, 0.25, size=12)
    drawing.y = base + 32
    drawing.legend({"read": hues["read"], "written": hues["write"]})
    return drawing.finish(f"{words} By bank: {', '.join(map(in_bytes, totals))}.")


def ring(
    pages: int, front: int, filled: int, reserved: int = 0, title: str | None = None
) -> Picture:
    """One circular buffer: `ring(4, front=3, filled=2, reserved=1)`.

    `front` is the page that the consumer takes next. The reserved pages follow the filled ones.
    """
    if pages not in range(1, 33):
        raise ValueError(f"ring draws 1 to 32 pages, not {pages}")
    if front not in range(pages) or min(filled, reserved) < 0 or filled + reserved > pages:
        raise ValueError(
            f"a buffer of {counted(pages, 'page')} cannot have its front at {front}, with {filled} "
            f"filled and {reserved} reserved"
        )
    pushed = front + filled
    counts = replay.Ring(Buffer(0, "bfloat16", pages=pages), pushed, front, pushed + reserved)
    words = f"{filled} full, {reserved} reserved, {pages - filled - reserved} free."
    drawing = Drawing(title or f"A circular buffer of {counted(pages, 'page')}", words)
    pitch, y = min(84, (INNER - 60) / pages), drawing.y + 36
    left = MARGIN + (INNER - pitch * pages) / 2
    for page in range(pages):
        state = counts.state(page)
        x = left + page * pitch
        drawing.box(x + 2, y, pitch - 4, 44, "", *PAGE_PAINTS[state], RULE)
        drawing.text(x + pitch / 2, y + (15 if pitch > 56 else 22), page, 12, INK, "middle", True)
        drawing.text(x + pitch / 2, y + 31, state * (pitch > 56), 11, INK, "middle")
    right = left + pitch * pages
    loop = [(right, y + 22), (right + 18, y + 22), (right + 18, y + 92), (left - 18, y + 92)]
    drawing.arrow([*loop, (left - 18, y + 22), (left, y + 22)], RULE)
    for page, name, tail, tip in (
        (front, "front: get_read_ptr", y - 20, y - 2),
        (pushed % pages, "back: get_write_ptr", y + 64, y + 46),
    ):
        x = left + (page + 0.5) * pitch
        drawing.arrow([(x, tail), (x, tip)], INK)
        centre = min(max(x, left + 40), right - 40) if pages > 1 else x
        drawing.text(centre, tail + (tail - tip) / 2, name, 11, INK, "middle")
    drawing.y = y + 102
    drawing.legend({s: PAGE_PAINTS[s] for s in (replay.FULL, replay.RESERVED, replay.FREE)})
    return drawing.finish(f"{words} The front is page {front} and the back page {pushed % pages}.")
