"""Pictures of a work-group launch: who touches which element, and in what order."""

from collections import defaultdict
from typing import Any

import numpy as np

from komorebi_lite.engine.trace import Span
from komorebi_lite.views.colours import ALARM, AMBER, BLUE, INK, MUTED, PANEL, PAPER, TINT
from komorebi_lite.views.drawing import INNER, MARGIN, Drawing, Picture
from komorebi_lite.workgroups.launch import Launch, item_name

_HUES = {"read": BLUE, "write": AMBER}
_MOST_ELEMENTS, _MOST_ROWS, _MOST_STEPS = 1024, 16, 60


def _accesses(launch: Launch) -> list[Span]:
    if launch.trace.dropped:
        raise ValueError(f"only a launch of up to {launch.trace.cap:,} accesses can be drawn")
    return [span for span in launch.trace.spans if span.call in _HUES]


def footprint(launch: Launch, *global_id: int) -> Picture:
    """The elements that one work-item and its group touch: `footprint(launch, 2, 5)`."""
    name, spans = item_name(global_id), _accesses(launch)
    own = [span for span in spans if span.actor == name]
    if not own:
        raise ValueError(f"no {name} of this launch touched memory")
    if any(counts.size > _MOST_ELEMENTS or counts.ndim > 2 for counts in launch.reads.values()):
        raise ValueError(f"footprint draws rows and matrices of up to {_MOST_ELEMENTS:,} elements")
    others = [span for span in spans if span.core == own[0].core and span.actor != name]
    paints = {span.subject: (_HUES[span.call], TINT) for span in others}
    # A write shows over a read, since an item often reads back the slot that it filled.
    paints |= {s.subject: (_HUES[s.call], 1.0) for s in sorted(own, key=lambda s: s.call)}
    drawing = Drawing(f"What {name} touches", f"The whole launch: {launch}.")
    shapes = {array: np.atleast_2d(counts).shape for array, counts in launch.reads.items()}
    gap, top, x = 24, drawing.y + 20, float(MARGIN)
    cell = min(22, (INNER - gap * len(shapes)) / sum(columns for _, columns in shapes.values()))
    for array, (rows, columns) in shapes.items():
        drawing.text(x, top - 12, array, bold=True)
        for index in np.ndindex(launch.reads[array].shape):
            row, column = (0, *index)[-2:]
            colour, opacity = paints.get((array, index), (PANEL, 1))
            drawing.rect(x + column * cell, top + row * cell, cell, cell, colour, opacity, PAPER)
        x += columns * cell + gap
        drawing.y = max(drawing.y, top + rows * cell + 10)
    key = {f"it {call}s": (hue, 1.0) for call, hue in _HUES.items()}
    if others:
        key |= {f"others of its group {call}": (hue, TINT) for call, hue in _HUES.items()}
    drawing.legend(key)
    reads = sum(span.call == "read" for span in own)
    return drawing.finish(f"Reads: {reads}; writes: {len(own) - reads}.")


def phases(launch: Launch, array: str, title: str | None = None) -> Picture:
    """The first group's accesses to one array, with its barriers and races: `phases(launch, "t")`.

    To draw a launch that has a race, make it with `stop_at_fault=False`.
    """
    if array not in launch.reads:
        raise ValueError(f"the launch has no array {array!r}, only {', '.join(launch.reads)}")
    stretches: list[dict[str, list[Span]]] = []
    passed: dict[str, int] = defaultdict(int)
    for span in launch.trace.spans:
        if span.core == 0 and span.state == "work":
            passed[span.actor] += span.call == "barrier"
            if passed[span.actor] == len(stretches):
                stretches.append(defaultdict(list))
            if span.call in _HUES and span.subject[0] == array:
                stretches[passed[span.actor]][span.actor].append(span)
    widths = [max(map(len, stretch.values()), default=0) for stretch in stretches]
    if len(passed) > _MOST_ROWS or sum(widths) + len(widths) > _MOST_STEPS:
        raise ValueError(f"phases draws up to {_MOST_ROWS} items and {_MOST_STEPS} steps")
    drawing = Drawing(
        title or f"One group's accesses to {array}",
        "Each row is in order from left to right. Only a barrier orders one row against another.",
    )
    x, top, races = MARGIN + 76.0, drawing.y, 0
    cell = min(52, (INNER - 76 - 16 * len(widths)) / max(1, sum(widths)))
    rows = {actor: top + 26 * place for place, actor in enumerate(passed)}
    for actor, y in rows.items():
        drawing.text(MARGIN, y + 11, actor, colour=MUTED)
    for number, (stretch, width) in enumerate(zip(stretches, widths, strict=True)):
        if number:
            drawing.line([(x + 6, top - 3), (x + 6, top + 26 * len(rows))], INK, 3)
            x += 16
        contested = _contested(stretch)
        races += len(contested)
        for actor, spans in stretch.items():
            for step, span in enumerate(spans):
                label, place = ",".join(map(str, span.subject[1])), (x + step * cell, rows[actor])
                drawing.box(*place, cell - 4, 22, label, _HUES[span.call], TINT)
                if span.subject in contested:
                    drawing.rect(*place, cell - 4, 22, stroke=ALARM, weight=2, radius=3)
        x += width * cell
    drawing.y = top + 26 * len(rows) + 8
    key = {f"{call}s that element": (hue, TINT) for call, hue in _HUES.items()}
    drawing.legend(key | {"barrier": (INK, 1.0)} | ({"in a race": (ALARM, 1.0)} if races else {}))
    return drawing.finish(f"Barriers: {len(stretches) - 1}; elements in a race: {races}.")


def _contested(stretch: dict[str, list[Span]]) -> set[Any]:
    """The elements that several items touch between two barriers, one of them writing."""
    spans = [span for row in stretch.values() for span in row]
    writes = [span for span in spans if span.call == "write"]
    return {
        s.subject for s in spans for w in writes if s.subject == w.subject and s.actor != w.actor
    }
