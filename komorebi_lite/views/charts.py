"""Bars, lines and histograms of the learner's own measurements."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.views.axes import Scale, frame
from komorebi_lite.views.colours import AMBER, BLUE, INK, MUTED, RULE, TINT, series
from komorebi_lite.views.drawing import (
    MARGIN,
    RIGHT,
    Drawing,
    Picture,
    capitalised,
    figure,
    text_width,
)

_MOST_BARS = 200
_MOST_POINTS = 2000


def bars(
    values: Mapping[Any, float],
    unit: str = "cycles",
    floor: float | None = None,
    log: bool = False,
    title: str | None = None,
    floor_label: str = "floor",
    marked: Collection[str] = (),
) -> Picture:
    """One bar for each label: `bars({"one page": 9100, "two pages": 5200}, floor=4000)`.

    `floor` draws a dashed line, such as the least possible or a budget, named by `floor_label`.
    The bars of the labels in `marked` have another colour.
    """
    if not 0 < len(values) <= _MOST_BARS:
        raise ValueError(f"bars takes 1 to {_MOST_BARS} labelled values, not {len(values):,}")
    numbers = {str(label): float(value) for label, value in values.items()}
    shown = [v for v in [*numbers.values(), floor] if v is not None and _plottable(v, log)] or [1]
    drawing = Drawing(title or capitalised(unit), "On a logarithmic scale." * log)
    left = MARGIN + 10 + min(260, max(text_width(label) for label in numbers))
    right = RIGHT - 10 - max(text_width(figure(value), bold=True) for value in numbers.values())
    low, high = (min(shown) / 3, max(shown)) if log else (min(0, *shown), max(0, *shown))
    scale = Scale(low, high, left, right, log)
    base, top, pitch = left if log else scale(0), drawing.y, 26 if len(numbers) <= 16 else 16
    for label, value in numbers.items():
        end, middle = scale(value) if _plottable(value, log) else base, drawing.y + pitch / 2
        drawing.text(left - 10, middle, label, anchor="end", room=260)
        hue = series(2) if label in marked else BLUE
        drawing.box(min(base, end), drawing.y + 3, abs(end - base), pitch - 6, fill=hue)
        drawing.text(RIGHT, middle, figure(value), anchor="end", bold=True)
        drawing.y += pitch
    drawing.line([(base, top), (base, drawing.y)], RULE)
    alt = "; ".join(f"{label}: {figure(value)} {unit}" for label, value in numbers.items())
    if floor is not None and _plottable(floor, log):
        x, words = scale(floor), f"{floor_label}: {figure(floor)}"
        drawing.line([(x, top - 3), (x, drawing.y + 5)], AMBER, 2, dashed=True)
        anchor = "start" if x < (left + right) / 2 else "end"
        drawing.text(x, drawing.y + 15, words, 12, INK, anchor, room=300)
        drawing.y += 24
        alt += f"; {words}"
    if title:
        drawing.text(RIGHT, drawing.y + 10, unit, 11, MUTED, "end", room=100)
        drawing.y += 18 * bool(unit)
    return drawing.finish(f"Bars. {alt}.")


def lines(
    curves: Mapping[Any, tuple[ArrayLike, ArrayLike]],
    x: str = "",
    y: str = "",
    log: str = "",
    title: str | None = None,
) -> Picture:
    """Curves on shared axes: `lines({"measured": (cores, cycles)}, x="cores", y="cycles")`.

    `log` is "x", "y" or "xy". Points that an axis cannot hold are left out, and counted.
    """
    if log not in ("", "x", "y", "xy"):
        raise ValueError(f'log is "", "x", "y" or "xy", not {log!r}')
    points, left_out = {}, 0
    for label, (xs, ys) in curves.items():
        given_x, given_y = _flat(xs), _flat(ys)
        if len(given_x) != len(given_y):
            raise ValueError(f"{label!r} has {len(given_x):,} xs but {len(given_y):,} ys")
        kept = [
            (a, b)
            for a, b in zip(given_x.tolist(), given_y.tolist(), strict=True)
            if _plottable(a, "x" in log) and _plottable(b, "y" in log)
        ]
        left_out += len(given_x) - len(kept)
        points[str(label)] = kept
    everything = [point for kept in points.values() for point in kept]
    if not everything:
        raise ValueError("there is no point to draw: all must be finite, and above 0 on a log axis")
    drawing = Drawing(title or (f"{capitalised(y)} against {x}" if x and y else "Curves"))
    all_x, all_y = map(list, zip(*everything, strict=True))
    across, down = frame(drawing, all_x, all_y, x, y, log)
    for index, kept in enumerate(points.values()):
        pixels = [(across(a), down(b)) for a, b in _thinned(kept)]
        drawing.line(pixels, series(index), 2, dashed=index % 4 >= 2)
        for pixel in pixels if len(pixels) <= 40 else ():
            drawing.dot(*pixel, series(index))
    drawing.legend({label: series(index) for index, label in enumerate(points)})
    if left_out:
        drawing.paragraph(f"Points left out, because the axes cannot hold them: {left_out:,}.")
    ends = [
        f"{label} goes from {figure(kept[0][1])} at {figure(kept[0][0])} "
        f"to {figure(kept[-1][1])} at {figure(kept[-1][0])}"
        for label, kept in points.items()
        if kept
    ]
    return drawing.finish("; ".join(ends) + ".")


def histogram(
    samples: Mapping[Any, ArrayLike], x: str = "", bins: int = 40, title: str | None = None
) -> Picture:
    """How values spread, on shared bins: `histogram({"truncated": errors}, x="error")`."""
    given = {str(label): _flat(values) for label, values in samples.items()}
    finite = {label: values[np.isfinite(values)] for label, values in given.items()}
    finite = {label: values for label, values in finite.items() if values.size}
    if not finite:
        raise ValueError("there is no finite value to count")
    everything = np.concatenate(list(finite.values()))
    edges = np.histogram_bin_edges(everything, bins)
    if (everything == everything.round()).all() and np.ptp(everything) <= 2 * bins:
        edges = np.arange(everything.min() - 0.5, everything.max() + 1)
    counts = [np.histogram(values, edges)[0] for values in finite.values()]
    drawing = Drawing(title or (f"The spread of {x}" if x else "The spread of values"))
    across, down = frame(drawing, edges.tolist(), [0, int(np.max(counts))], x, "count", height=200)
    for index, heights in enumerate(counts):
        corners = zip(np.repeat(edges, 2), [0, *np.repeat(heights, 2), 0], strict=True)
        outline = [(across(edge), down(height)) for edge, height in corners]
        drawing.polygon(outline, series(index), TINT)
        drawing.line(outline, series(index), 1.5)
    names = [f"{label} (mean {figure(values.mean())})" for label, values in finite.items()]
    drawing.legend({name: series(index) for index, name in enumerate(names)})
    if left_out := sum(values.size for values in given.values()) - everything.size:
        drawing.paragraph(f"Values left out, because they are not finite: {left_out:,}.")
    span = f"from {figure(everything.min())} to {figure(everything.max())}"
    return drawing.finish(f"A histogram, {span}, of {', '.join(names)}.")


def _flat(values: Any) -> NDArray[np.float64]:
    return np.asarray(values if hasattr(values, "shape") else list(values), np.float64).ravel()


def _plottable(value: float, log: bool) -> bool:
    return math.isfinite(value) and (value > 0 or not log)


def _thinned(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """A long curve's ends, and the lowest and highest point of each short stretch of it."""
    if len(points) <= _MOST_POINTS:
        return points
    heights, kept = np.array(points)[:, 1], {0, len(points) - 1}
    for stretch in np.array_split(np.arange(len(points)), _MOST_POINTS // 2):
        kept |= {stretch[heights[stretch].argmin()], stretch[heights[stretch].argmax()]}
    return [points[index] for index in sorted(kept)]
