"""The timeline: who worked when, and what the others were waiting for."""

import json
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card import costs, grid
from komorebi_lite.card.trace import CardTrace
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.engine.saving import save_whole
from komorebi_lite.engine.sites import quote
from komorebi_lite.views import activity, colours
from komorebi_lite.views.activity import IDLE, STUCK, WORK, Lane, Stretch, Window, merged
from komorebi_lite.views.axes import Scale, bottom_axis
from komorebi_lite.views.colours import INK, MUTED, PANEL
from komorebi_lite.views.drawing import MARGIN, RIGHT, Drawing, Picture, capitalised, text_width

PAINTS = {
    WORK: (colours.BLUE, 1.0),
    activity.TRANSFER: (colours.AMBER, 0.42),
    activity.PAGE: (colours.PURPLE, 0.35),
    activity.ROOM: (colours.SKY, 0.35),
    activity.SIGNAL: (colours.PINK, 0.5),
    IDLE: (colours.GREY, 0.14),
    STUCK: (colours.ALARM, 1.0),
}
_MOST_LANES_IN_DETAIL, _MOST_LANES_NAMED = 7, 24
_MOST_STRETCHES = 240
_MOST_BARS = 1800
"""In one picture, which keeps it well under a megabyte."""


def timeline(
    run: Any,
    cores: int | Iterable[int] | None = None,
    title: str | None = None,
    cycles: tuple[int, int] | None = None,
) -> Picture:
    """Each kernel's work and waits over time: `timeline(event)`.

    `run` is an event, a list of events, a trace, anything with `.trace`, or a caught error.
    `cores` picks a core or several. `cycles=(first, last)` zooms in, in the axis's numbers.
    """
    window = Window(run)
    lanes = window.lanes()
    sentence = activity.verdict(window, lanes)
    if isinstance(window.trace, CardTrace):
        # A program without a writer is given one that only reports.
        on = window.trace.program.on
        lanes = [lane for lane in lanes if lane.actor in on(lane.core).kernels] or lanes
    if cores is not None:
        wanted, ran = set(cores if isinstance(cores, Iterable) else [cores]), _cores(lanes)
        if not wanted or wanted - set(ran):
            raise ValueError(f"cores={cores!r}: this run used {folded('core', ran)}")
        lanes = [lane for lane in lanes if lane.core in wanted]
    heading = f"{capitalised(window.name)}: {window.cycles:,} cycles"
    title = title or f"{heading} on {counted(len(_cores(window.spans)), 'core')}"
    drawing = Drawing(title, sentence)
    # A wait that never ends gets some length to be seen in.
    whole = (0, window.cycles * 4 // 3 + 1 if any(lane.stuck for lane in lanes) else window.cycles)
    first, last = cycles or whole
    if first >= last:
        raise ValueError(f"cycles={cycles} is empty: give (first, last) within {whole}")
    names = max((text_width(lane.actor, 12, bold=True) for lane in lanes), default=0)
    left = MARGIN + min(max(names, 50), 110) + 12 + 50 * _core_labels_needed(lanes)
    scale = Scale(window.start + first, window.start + last, left, RIGHT - 48)
    drawing.text(RIGHT, drawing.y + 2, "working", 11, MUTED, "end")
    drawing.y += 12
    _commands(drawing, window, scale)
    if len(lanes) <= _MOST_LANES_NAMED:
        _named_lanes(drawing, window, lanes, scale)
    else:
        _lanes_by_actor(drawing, window, lanes, scale)
    axis = Scale(first, last, scale.first, scale.last)
    bottom_axis(drawing, axis, drawing.y, "cycles", axis.ticks(whole=True))
    _key(drawing, window, lanes, scale)
    return drawing.finish(f"A timeline. {sentence}")


def _cores(things: Iterable[Any]) -> list[int]:
    return sorted({thing.core for thing in things})


def _core_labels_needed(lanes: list[Lane]) -> bool:
    return _cores(lanes) != [0] and len(lanes) <= _MOST_LANES_NAMED


def _bars_a_lane(lanes: list[Lane]) -> int:
    return min(_MOST_STRETCHES, _MOST_BARS // len(lanes))


def _visible(window: Window, lane: Lane, scale: Scale) -> list[Stretch]:
    stretches = list(lane.stretches)
    if lane.stuck:
        kind, reason = window.waited_for(lane.stuck)
        forever = STUCK if kind != IDLE else IDLE
        stretches.append(Stretch(lane.stuck.start, int(scale.high), forever, reason))
    low, high = int(scale.low), int(scale.high)
    return [
        Stretch(max(s.start, low), min(s.end, high), s.kind, s.reason)
        for s in stretches
        if s.end > low and s.start < high
    ]


def _commands(drawing: Drawing, window: Window, scale: Scale) -> None:
    if len(window.events) < 2:
        return
    drawing.text(scale.first - 10, drawing.y + 7, "commands", 11, MUTED, "end")
    ends: list[int] = []
    rows = []
    for event in sorted(window.events, key=lambda event: event.start):
        row = next((n for n, end in enumerate(ends) if end <= event.start), len(ends))
        ends[row : row + 1] = [event.end]
        rows.append((row, event.start, event.end, str(event.handle)))
    if len(rows) > _MOST_STRETCHES or len(ends) > 6:
        rows = [(0, *busy, "") for busy in merged((start, end) for _, start, end, _ in rows)]
    for row, start, end, label in rows[:: len(rows) // 1000 + 1]:
        if end > scale.low and start < scale.high:
            x, right = scale(max(start, scale.low)), scale(min(end, scale.high))
            y, width = drawing.y + 16 * row, max(right - x - 0.5, 0.7)
            drawing.box(x, y, width, 14, label, colours.GREY, 0.55, size=10)
    drawing.y += 16 * max(row for row, *_ in rows) + 24


def _named_lanes(drawing: Drawing, window: Window, lanes: list[Lane], scale: Scale) -> None:
    detailed, core = len(lanes) <= _MOST_LANES_IN_DETAIL, None
    height = 24 if detailed else 14
    for lane in lanes:
        if lane.core != core and _core_labels_needed(lanes):
            drawing.y += 0 if core is None else 7
            drawing.text(MARGIN, drawing.y + height / 2, f"core {lane.core}", 11, MUTED)
        core, y = lane.core, drawing.y
        middle = y + height / 2
        drawing.text(scale.first - 10, middle, lane.actor, 12, INK, "end", detailed, room=110)
        drawing.text(RIGHT, middle, window.percent(lane.cycles(WORK)), 12, INK, "end", detailed)
        drawing.rect(scale.first, y, scale.last - scale.first, height, *PAINTS[IDLE])
        stretches = [s for s in _visible(window, lane, scale) if s.kind != IDLE]
        if len(stretches) > _bars_a_lane(lanes):
            _stacked_shares(drawing, stretches, scale, height, _bars_a_lane(lanes) // 2)
        else:
            _bars(drawing, stretches, scale, height)
        if lane is lanes[0] and len(window.events) == 1:
            _name_the_fixed_cost(drawing, window, lane, scale, middle)
        drawing.y += height + 2
        if detailed:
            words, room = _waits_in_words(window, lane), scale.last - scale.first
            drawing.text(scale.first, drawing.y + 8, words, 11, MUTED, room=room)
            drawing.y += 23 if words else 8
    drawing.y += 2


def _name_the_fixed_cost(
    drawing: Drawing, window: Window, lane: Lane, scale: Scale, y: float
) -> None:
    for name, start, end in (
        ("delivery", window.start, window.start + costs.COMMAND_DELIVERY),
        ("report", window.end - costs.COMMAND_REPORT, window.end),
    ):
        idle = not any(s.kind != IDLE and s.start < end and s.end > start for s in lane.stretches)
        inside = scale.low <= start and end <= scale.high
        if inside and scale(end) - scale(start) > text_width(name, 10) + 6 and idle:
            drawing.text(scale((start + end) / 2), y, name, 10, MUTED, "middle")


def _waits_in_words(window: Window, lane: Lane) -> str:
    if lane.stuck and lane.stuck.call != "cdone":
        return f"still waiting for {window.waited_for(lane.stuck)[1]} at {quote(lane.stuck.site)}"
    waits = [f"{window.share(cycles)} for {reason}" for reason, cycles in lane.waits()[:3]]
    return "waits " + ", ".join(waits) if waits else ""


def _bars(drawing: Drawing, stretches: list[Stretch], scale: Scale, height: int) -> None:
    for stretch in stretches:
        x, (colour, opacity) = scale(stretch.start), PAINTS[stretch.kind]
        width = scale(stretch.end) - x
        drawing.rect(x, drawing.y, width, height, colour, opacity)
        if text_width(stretch.reason, 10) + 6 < width:
            ink = colours.WHITE if opacity == 1 else INK
            drawing.text(x + width / 2, drawing.y + height / 2, stretch.reason, 10, ink, "middle")


def _shares(stretches: list[Stretch], scale: Scale, columns: int) -> NDArray[np.float64]:
    """For each kind of time in PAINTS, the share that it has of each column."""
    edges = np.linspace(scale.low, scale.high, columns + 1)
    shares = np.zeros((len(PAINTS), columns))
    for row, kind in enumerate(PAINTS):
        if bounds := [(s.start, s.end) for s in stretches if s.kind == kind]:
            so_far = np.repeat(np.cumsum([0, *(end - start for start, end in bounds)]), 2)[1:-1]
            shares[row] = np.diff(np.interp(edges, np.ravel(bounds), so_far)) / np.diff(edges)
    return shares


def _stacked_shares(
    drawing: Drawing, stretches: list[Stretch], scale: Scale, height: int, columns: int
) -> None:
    xs = np.repeat(np.linspace(scale.first, scale.last, columns + 1), 2)[1:-1]
    below = np.full(len(xs), drawing.y + height)
    for paint, shares in zip(PAINTS.values(), _shares(stretches, scale, columns), strict=True):
        if shares.any():
            above = below - height * np.repeat(shares, 2)
            outline = zip([*xs, *xs[::-1]], [*above, *below[::-1]], strict=True)
            drawing.polygon(outline, *paint)
            below = above


def _lanes_by_actor(drawing: Drawing, window: Window, lanes: list[Lane], scale: Scale) -> None:
    """A panel for each role, with a thin row for each core."""
    cores, width = _cores(lanes), scale.last - scale.first
    height = len(cores) * max(1, min(8, 130 // len(cores)))
    tints = np.array([colours.channels(colour) for colour, _ in PAINTS.values()])
    opacities = np.array([opacity for _, opacity in PAINTS.values()])
    for actor in dict.fromkeys(lane.actor for lane in lanes):
        its = [lane for lane in lanes if lane.actor == actor]
        pixels = np.zeros((len(cores), int(width), 4), np.uint8)
        for lane in its:
            stretches = [s for s in _visible(window, lane, scale) if s.kind != IDLE]
            cover = _shares(stretches, scale, int(width)).T * opacities
            alpha = cover.sum(axis=1, keepdims=True)
            mixed = np.hstack([cover @ tints / np.maximum(alpha, 1e-9), 255 * alpha])
            # Fewer shades make a much smaller file.
            pixels[cores.index(lane.core)] = mixed.round().astype(np.uint8) & 0xF8
        y, x = drawing.y, scale.first - 10
        drawing.rect(scale.first, y, width, height, PANEL)
        drawing.raster(scale.first, y, width, height, pixels)
        drawing.text(x, y + height / 2, actor, 12, INK, "end", bold=True, room=110)
        if height >= 44:
            drawing.text(x, y + 5, f"core {cores[0]}", 10, MUTED, "end")
            drawing.text(x, y + height - 5, f"core {cores[-1]}", 10, MUTED, "end")
        working = sum(lane.cycles(WORK) for lane in its) / len(its)
        drawing.text(RIGHT, y + height / 2, window.percent(working), 12, INK, "end", bold=True)
        together = Lane(0, actor, [s for lane in its for s in lane.stretches]).waits()[:3]
        waits = [f"{window.share(cycles / len(its))} for {why}" for why, cycles in together]
        words = "on average waits " + ", ".join(waits) if waits else ""
        drawing.text(scale.first, y + height + 10, words, 11, MUTED, room=width)
        drawing.y += height + 25


def _key(drawing: Drawing, window: Window, lanes: list[Lane], scale: Scale) -> None:
    shown = [_visible(window, lane, scale) for lane in lanes]
    kinds = {stretch.kind for stretches in shown for stretch in stretches} | {IDLE}
    drawing.legend(
        {
            kind if kind in (WORK, IDLE, STUCK) else f"waiting for {kind}": paint
            for kind, paint in PAINTS.items()
            if kind in kinds
        }
    )
    if len(lanes) > _MOST_LANES_NAMED:
        drawing.paragraph("Each thin row is a core. To see one closely, add cores=0.", 11)
    elif any(sum(s.kind != IDLE for s in stretches) > _bars_a_lane(lanes) for stretches in shown):
        drawing.paragraph(
            "Where calls are too short to draw, a colour's height is its share of the time. "
            "To zoom in, add cycles=(first, last).",
            11,
        )
    drawing.paragraph(window.omission, 11)


def save_chrome_trace(run: Any, path: str | os.PathLike[str]) -> None:
    """Write every call as JSON that Perfetto opens: `save_chrome_trace(event, "run.json")`.

    A core is a process and a kernel a thread. Times are microseconds at the card's clock.
    """
    window = Window(run)
    threads = {(lane.core, lane.actor): n for n, lane in enumerate(window.lanes(), 1)}
    events: list[dict[str, Any]] = []
    for (core, actor), thread in threads.items():
        for what, name in (("process_name", f"core {core}"), ("thread_name", actor)):
            events.append(
                {"ph": "M", "name": what, "pid": core + 1, "tid": thread, "args": {"name": name}}
            )

    def microseconds(cycle: int) -> float:
        within = min(max(cycle, window.start), window.end)
        return (within - window.start) / grid.CYCLES_PER_MICROSECOND

    for number, span in enumerate(window.spans):
        start, end = microseconds(span.start), microseconds(span.end)
        waiting = span.state in ("wait", "stuck")
        event = {
            "name": f"waits for {window.waited_for(span)[1]}" if waiting else span.call,
            "cat": span.state,
            "pid": span.core + 1,
            "tid": threads[span.core, span.actor],
            "ts": start,
            "args": {"line": quote(span.site), "amount": span.amount},
        }
        if span.state == "transfer":
            # Transfers overlap, which only the format's asynchronous events may do.
            events += [event | {"ph": "b", "id": number}]
            events += [event | {"ph": "e", "id": number, "ts": end}]
        elif end > start or span.state == "stuck":
            events.append(event | {"ph": "X", "dur": end - start})
    document = {"traceEvents": events, "displayTimeUnit": "ns"}
    save_whole(path, json.dumps(document).encode())
