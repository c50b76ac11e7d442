"""The colours of every picture. There is no green, so nothing rests on red against green."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

PAPER, PANEL, RULE, MUTED, INK = "#fdfdfb", "#f0f1f2", "#cfd4da", "#5b6672", "#1c2530"
BLUE, AMBER, PURPLE, SKY = "#2270c4", "#eba417", "#9a6fd8", "#4fc0dd"
PINK, GREY, BROWN, ALARM = "#e07aae", "#8b95a1", "#9c6b3c", "#dd4f14"
WHITE, BLACK = "#ffffff", "#10151b"
ON_A_DARK_PAGE = {
    PAPER: "#191d23",
    PANEL: "#262c34",
    RULE: "#434c58",
    MUTED: "#a3aebb",
    INK: "#e9edf2",
    BLUE: "#3587e8",
}
"""The colours that change with the page. All others stay as they are."""

SERIES = (BLUE, AMBER, PURPLE, SKY, PINK, BROWN, GREY, ALARM)
TINT = 0.35
"""The opacity at which a hue can lie under INK text on either kind of page."""

_DIVERGING = ("#b05a00", "#f0b558", "#f4f4f2", "#7fb2e5", "#14509b")


def series(index: int) -> str:
    """The colour of the nth thing in a legend."""
    return SERIES[index % len(SERIES)]


def channels(colour: str) -> tuple[int, ...]:
    """Red, green and blue, 0 to 255."""
    return tuple(bytes.fromhex(colour[1:]))


def heat(shares: ArrayLike) -> NDArray[np.uint8]:
    """Red, green and blue for each share: amber at -1, nearly white at 0 and blue at 1."""
    stops = np.array([channels(colour) for colour in _DIVERGING])
    at = np.linspace(-1, 1, len(stops))
    mixed = [np.interp(np.asarray(shares, float), at, stop) for stop in stops.T]
    return np.stack(mixed, axis=-1).round().astype(np.uint8)


def heat_colour(share: float) -> str:
    """`heat` for one share, as a fill."""
    return "#" + heat(share).tobytes().hex()


def text_on(fill: str) -> str:
    """Black or white, whichever can be read on an opaque fill."""
    if fill in (PAPER, PANEL, RULE):
        return INK
    red, green, blue = channels(fill)
    return BLACK if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else WHITE
