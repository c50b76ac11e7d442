"""A sheet to draw on, and the picture that comes of it."""

import base64
import math
import os
import re
import struct
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.engine.saving import save_whole
from komorebi_lite.views.colours import INK, MUTED, ON_A_DARK_PAGE, PAPER, RULE, text_on

WIDTH, MARGIN = 760, 20
RIGHT = WIDTH - MARGIN
INNER = RIGHT - MARGIN

Point = tuple[float, float]

# Arial and Liberation Sans share Helvetica's widths, so text can be measured without a browser.
_SANS, _MONO = "Helvetica,Arial,Liberation Sans,sans-serif", "Menlo,Consolas,monospace"
_EMS = {
    letter: ems
    for letters, ems in {
        "ijl'|": 0.23,
        " ftI.,:;!/[]": 0.28,
        'r()-"': 0.35,
        "cksvxyzJ": 0.5,
        "abdeghnopqu0123456789L_#?": 0.56,
        "ABEFKPSTVXYZ=+<>×": 0.67,
        "CDGHNOQRUw": 0.78,
        "mM%": 0.89,
    }.items()
    for letter in letters
}
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_DARK_RULES = "".join(
    f'.komorebi [{paint}="{light}"]{{{paint}:{dark}}}'
    for light, dark in ON_A_DARK_PAGE.items()
    for paint in ("fill", "stroke")
)


@dataclass(frozen=True, repr=False)
class Picture:
    """A self-contained SVG and its description in words. A cell's last line shows it."""

    svg: str
    alt: str
    height: int

    def __repr__(self) -> str:
        return self.alt

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to an `.svg` file."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"a picture is an SVG, so its file's name ends in .svg: not {path}")
        save_whole(path, self.svg.encode())

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        # JupyterLab hides an untrusted notebook's SVG outputs, but shows an <img>.
        source = "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()
        size = f'width="{WIDTH}" height="{self.height}"'
        image = f'<img src="{source}" alt="{_escaped(self.alt)}" {size}>'
        return {"text/html": image, "image/svg+xml": self.svg, "text/plain": self.alt}


def text_width(text: str, size: float = 12, bold: bool = False, mono: bool = False) -> float:
    """How many pixels a text takes, erring on the wide side."""
    ems = sum(max(0.61, _EMS.get(c, 1) // 1) if mono else _EMS.get(c, 1) for c in text)
    return ems * size * (1.1 if bold else 1.01)


def shortened(text: str, room: float, size: float, bold: bool = False, mono: bool = False) -> str:
    """The text, cut with an ellipsis if it is wider than the room."""
    if text_width(text, size, bold, mono) <= room:
        return text
    text = text[: int(room)]
    while text and text_width(text + "…", size, bold, mono) > room:
        text = text[:-1]
    return text + "…"


def capitalised(text: str) -> str:
    """With a capital first letter, unless that would change a unit such as µs."""
    first, *rest = text.split(" ", 1)
    is_word = first.isascii() and first.islower() and first not in ("ms", "us", "ns", "s")
    return " ".join([first.capitalize() if is_word else first, *rest])


def figure(value: float) -> str:
    """A number as a label: `12,345`, `0.125`, `3.1e-07`."""
    if math.isfinite(value) and abs(value) < 1e12 and (value == int(value) or abs(value) >= 1000):
        return f"{round(value):,}"
    return f"{value:.3g}"


class Drawing:
    """Shapes in pixels from the top left. `y` is where the next thing goes: move it as you draw.

    All text is escaped. `finish` cuts the sheet off below `y` and gives the `Picture`.
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = str(title)
        self.y: float = 14
        self._shapes: list[str] = []
        self.paragraph(self.title, size=15, colour=INK, bold=True)
        self.paragraph(subtitle, size=13)
        self.y += 10

    def rect(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str = "none",
        opacity: float = 1,
        stroke: str | None = None,
        weight: float = 1,
        radius: float = 0,
    ) -> None:
        self._add(
            "rect",
            x=x,
            y=y,
            width=width,
            height=height,
            rx=radius or None,
            fill=fill,
            fill_opacity=None if opacity == 1 else opacity,
            stroke=stroke,
            stroke_width=weight if stroke else None,
        )

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        label: str = "",
        fill: str = PAPER,
        opacity: float = 1,
        stroke: str | None = None,
        size: float = 11,
    ) -> None:
        """A rounded rectangle with a label in its middle, which is left out if it cannot fit."""
        self.rect(x, y, width, height, fill, opacity, stroke, radius=min(3, width / 6, height / 6))
        if text_width(label, size) <= width - 2 and size <= height:
            colour = text_on(fill) if opacity == 1 else INK
            self.text(x + width / 2, y + height / 2, label, size, colour, "middle")

    def text(
        self,
        x: float,
        y: float,
        text: object,
        size: float = 12,
        colour: str = INK,
        anchor: str = "start",
        bold: bool = False,
        mono: bool = False,
        room: float = INNER,
    ) -> None:
        """One line whose middle is at height y, anchored at its `start`, `middle` or `end`."""
        if words := str(text):
            self._add(
                "text",
                _escaped(shortened(words, room, size, bold, mono)),
                x=x,
                y=y + 0.35 * size,
                font_size=size,
                fill=colour,
                text_anchor=None if anchor == "start" else anchor,
                font_weight="bold" if bold else None,
                font_family=_MONO if mono else None,
            )

    def line(
        self, points: Iterable[Point], colour: str = RULE, weight: float = 1, dashed: bool = False
    ) -> None:
        self._add(
            "polyline",
            points=_listed(points),
            fill="none",
            stroke=colour,
            stroke_width=weight,
            stroke_linejoin="round",
            stroke_dasharray="5 4" if dashed else None,
        )

    def polygon(self, points: Iterable[Point], fill: str, opacity: float = 1) -> None:
        self._add("polygon", points=_listed(points), fill=fill, fill_opacity=opacity)

    def dot(self, x: float, y: float, colour: str, radius: float = 3.5) -> None:
        self._add("circle", cx=x, cy=y, r=radius, fill=colour, stroke=PAPER)

    def arrow(self, points: list[Point], colour: str = MUTED, weight: float = 1.5) -> None:
        """A line through the points, with a head at the last."""
        before, tip = complex(*points[-2]), complex(*points[-1])
        back = 7 * (before - tip) / (abs(before - tip) or 1)
        neck, *head = (tip + back, tip, tip + back * (1 + 0.55j), tip + back * (1 - 0.55j))
        self.line([*points[:-1], (neck.real, neck.imag)], colour, weight)
        self.polygon([(corner.real, corner.imag) for corner in head], colour)

    def raster(
        self, x: float, y: float, width: float, height: float, pixels: NDArray[np.uint8]
    ) -> None:
        """Stretch rows of RGB or RGBA pixels over a rectangle: for more cells than shapes suit."""
        self._add(
            "image",
            x=x,
            y=y,
            width=width,
            height=height,
            preserveAspectRatio="none",
            style="image-rendering:pixelated",
            href="data:image/png;base64," + base64.b64encode(_png(pixels)).decode(),
        )

    def paragraph(
        self, text: str, size: float = 12, colour: str = MUTED, bold: bool = False
    ) -> None:
        """Text at `y`, wrapped to the sheet. Moves `y` below it."""
        lines: list[str] = []
        for word in text.split():
            if lines and text_width(f"{lines[-1]} {word}", size, bold) <= INNER:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        for line in lines:
            self.text(MARGIN, self.y + 0.7 * size, line, size, colour, bold=bold)
            self.y += 1.45 * size

    def legend(self, entries: Mapping[str, str | tuple[str, float]]) -> None:
        """A swatch for each name, of a colour or of (colour, opacity). Moves `y` below them."""
        x: float = MARGIN
        for name, paint in entries.items():
            colour, opacity = (paint, 1.0) if isinstance(paint, str) else paint
            width = 17 + min(text_width(str(name), 11), INNER - 17)
            if x + width > RIGHT:
                x, self.y = MARGIN, self.y + 19
            self.rect(x, self.y + 3, 12, 12, colour, opacity, RULE, 0.5, radius=2)
            self.text(x + 17, self.y + 9, name, 11, MUTED, room=INNER - 17)
            x += width + 16
        self.y += 21 if entries else 0

    def finish(self, alt: str) -> Picture:
        """The picture. `alt` follows the title, and says what it shows to one who cannot see it."""
        height, alt = math.ceil(self.y + 12), f"{self.title}. {alt}" if self.title else alt
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="komorebi" role="img" width="{WIDTH}" '
            f'height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="{_SANS}">'
            f"<title>{_escaped(alt)}</title>"
            f"<style>@media (prefers-color-scheme:dark){{{_DARK_RULES}}}</style>"
            f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="8" '
            f'fill="{PAPER}" stroke="{RULE}"/>\n' + "\n".join(self._shapes) + "\n</svg>\n"
        )
        return Picture(svg, _NOT_IN_XML.sub(" ", alt), height)

    def _add(self, tag: str, content: str = "", **attributes: float | str | None) -> None:
        written = " ".join(
            f'{name.replace("_", "-")}="{_attribute(value)}"'
            for name, value in attributes.items()
            if value is not None
        )
        self._shapes.append(
            f"<{tag} {written}>{content}</{tag}>" if content else f"<{tag} {written}/>"
        )


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text))


def _attribute(value: float | str) -> str:
    return _escaped(value) if isinstance(value, str) else f"{round(value, 2):g}"


def _listed(points: Iterable[Point]) -> str:
    return " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    height, width, depth = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBBBB", width, height, 8, {3: 2, 4: 6}[depth], 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
