"""Scales with round ticks, and the frame of a chart."""

import math
from collections.abc import Iterable

from komorebi_lite.views.colours import MUTED, PANEL, RULE
from komorebi_lite.views.drawing import MARGIN, RIGHT, Drawing, figure, text_width


class Scale:
    """Turns values from `low` to `high` into pixels from `first` to `last`."""

    def __init__(
        self, low: float, high: float, first: float, last: float, log: bool = False
    ) -> None:
        if low == high:
            low, high = (low / 2, high * 2) if log else (low, low + (abs(low) or 1))
        self.low, self.high, self.first, self.last, self.log = low, high, first, last, log

    def __call__(self, value: float) -> float:
        if self.log:
            share = math.log(value / self.low) / math.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return self.first + share * (self.last - self.first)

    def ticks(self, most: int = 7, whole: bool = False) -> list[float]:
        """Round values within the scale."""
        if self.log and self.high >= 10 * self.low:
            low, high = math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))
            leads = (1, 2, 5) if high - low <= 4 else (1,)
            powers = range(low, high + 1, math.ceil((high - low) / (most + 2)))
            ticks = [float(f"{lead}e{power}") for power in powers for lead in leads]
            return [tick for tick in ticks if self.low <= tick <= self.high]
        least = max((self.high - self.low) / most, whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * lead for lead in (1, 2, 5, 10) if power * lead >= least)
        steps = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [step * count for count in steps]


def tick_label(tick: float) -> str:
    return figure(tick) if tick == round(tick) else f"{tick:.8g}"


def bottom_axis(
    drawing: Drawing, scale: Scale, top: float, label: str, ticks: Iterable[float]
) -> None:
    """Ticks and a label at `y`, with faint lines up to `top`. Moves `y` below them."""
    y, taken = drawing.y, 0.0
    for tick in ticks:
        x, half = scale(tick), text_width(tick_label(tick), 11) / 2
        drawing.line([(x, top), (x, y)], PANEL)
        drawing.line([(x, y), (x, y + 4)], RULE)
        if x - half > taken and x + half < RIGHT + MARGIN - 4:
            drawing.text(x, y + 13, tick_label(tick), 11, MUTED, "middle")
            taken = x + half + 6
    drawing.line([(scale.first, y), (scale.last, y)], RULE)
    drawing.text((scale.first + scale.last) / 2, y + 30, label, 12, MUTED, "middle", room=560)
    drawing.y += 42 if label else 26


def frame(
    drawing: Drawing,
    xs: list[float],
    ys: list[float],
    x_label: str,
    y_label: str,
    log: str = "",
    height: float = 250,
) -> tuple[Scale, Scale]:
    """Draw axes that hold these values, and give the two scales. `log` may hold `x` and `y`."""
    drawing.paragraph(y_label)
    top = drawing.y + 8
    drawing.y = top + height
    low, high = min(ys), max(ys)
    if "y" in log:
        low, high = low / 1.3, high * 1.3
    else:
        room = (high - min(low, 0)) * 0.05
        low, high = (0 if low >= 0 else low - room), high + room
    down = Scale(low, high, drawing.y, top, "y" in log)
    y_ticks = down.ticks(6, whole=all(y == round(y) for y in ys))
    left = MARGIN + 10 + max((text_width(tick_label(tick), 11) for tick in y_ticks), default=0)
    across = Scale(min(xs), max(xs), left, RIGHT - 14, "x" in log)
    for tick in y_ticks:
        drawing.line([(left, down(tick)), (across.last, down(tick))], PANEL)
        drawing.text(left - 8, down(tick), tick_label(tick), 11, MUTED, "end")
    whole, distinct = all(x == round(x) for x in xs), sorted(set(xs))
    at_the_points = whole and 2 < len(distinct) <= 10
    x_ticks = distinct if at_the_points else across.ticks(8, whole)
    bottom_axis(drawing, across, top, x_label, x_ticks)
    return across, down
