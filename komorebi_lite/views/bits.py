"""The bits of a number, and which of them the matrix unit multiplies."""

import math
from collections.abc import Iterable

import numpy as np

from komorebi_lite.numerics.formats import FORMATS, converted, rounded
from komorebi_lite.numerics.matrix_unit import FIDELITIES
from komorebi_lite.views import colours
from komorebi_lite.views.colours import INK, MUTED, TINT
from komorebi_lite.views.drawing import MARGIN, RIGHT, Drawing, Picture

_FIELDS = {"sign": colours.PINK, "exponent": colours.AMBER, "fraction": colours.BLUE}
_EXPONENT_BITS = {"float32": 8, "bfloat16": 8, "float16": 5}
_BIT = 15

# Of a significand's 11 bits, those in the high and in the low piece of each operand.
_PIECES = {"left": (range(7), range(7, 11)), "right": (range(5), range(5, 10))}
# For each phase, the piece of the left and of the right operand: 0 is the high one.
_PHASES = ((0, 0), (0, 1), (1, 0), (1, 1))


def _bits(drawing: Drawing, x: float, bits: str, hue: str, pitch: float = _BIT) -> float:
    for bit in bits:
        drawing.box(x, drawing.y, pitch - 1, 24, bit, hue, 0.6 if bit == "1" else 0.2, size=12)
        x += pitch
    return x + 4


def number(
    value: float, formats: Iterable[str] | str = ("float32", "bfloat16", "float16")
) -> Picture:
    """A value's bits in each format, and what is left of it: `number(0.1)`.

    A block float such as "bfp8_b" is drawn as the largest number of its block.
    """
    names, value = [formats] if isinstance(formats, str) else list(formats), float(value)
    for name in names:
        if name not in FORMATS or not FORMATS[name].is_float:
            floats = ", ".join(name for name, format in FORMATS.items() if format.is_float)
            raise ValueError(f"number draws the formats {floats}: not {name!r}")
    drawing, said = Drawing(f"The bits of {value!r}"), []
    for name in names:
        kept = float(rounded([value], name)[0])
        drawing.text(MARGIN, drawing.y + 12, name, bold=True)
        x, fields = MARGIN + 62.0, _fields(kept, name)
        for bits, hue in zip(fields, _FIELDS.values(), strict=True):
            x = _bits(drawing, x, bits, hue)
        error = "exact" if kept == value or math.isnan(value) else f"off by {kept - value:.2g}"
        drawing.text(RIGHT, drawing.y + 5, f"{kept:.10g}", anchor="end")
        drawing.text(RIGHT, drawing.y + 20, error, 11, MUTED, "end")
        said.append(f"{name}: {' '.join(fields)}, which is {kept:.10g}")
        drawing.y += 38
    drawing.legend({name: (hue, 0.6) for name, hue in _FIELDS.items()})
    if any(name not in _EXPONENT_BITS for name in names):
        drawing.paragraph("A block float shares its exponent among 16, and stores the leading 1.")
    return drawing.finish("Sign, exponent and fraction. " + "; ".join(said) + ".")


def _fields(kept: float, format: str) -> tuple[str, str, str]:
    """The sign, exponent and fraction of a number that the format holds exactly."""
    if format not in _EXPONENT_BITS:
        sign, exponent, fraction = _fields(kept, "float32")
        stored = int(8 * FORMATS[format].item_bytes) - 1
        return sign, exponent, f"{int(kept != 0)}{fraction}"[:stored]
    held, split = converted([kept], format), 1 + _EXPONENT_BITS[format]
    word = f"{held.view(f'u{held.itemsize}')[0]:0{8 * held.itemsize}b}"
    return word[0], word[1:split], word[split:]


def fidelity(left: float, right: float, dtype: str = "bfloat16") -> Picture:
    """The bits that each phase of a tile product multiplies: `fidelity(1.7, 1.3)`.

    The sums are shown before a register rounds them.
    """
    if dtype not in _EXPONENT_BITS:
        raise ValueError(f"dtype is one of {', '.join(_EXPONENT_BITS)}, not {dtype!r}")
    values = dict(zip(_PIECES, rounded([left, right], dtype).tolist(), strict=True))
    if not all(np.finfo("f4").tiny <= abs(value) < math.inf for value in values.values()):
        raise ValueError(f"fidelity needs two finite numbers that {dtype} does not make zero")
    exact = values["left"] * values["right"]
    drawing = Drawing(
        f"{values['left']:.9g} × {values['right']:.9g} = {exact:.9g}",
        "The multiplier is 7 bits by 5, so it takes each number in two pieces, one pair a phase.",
    )
    pieces, hues = {}, (colours.BLUE, colours.AMBER)
    for side, value in values.items():
        share, exponent = math.frexp(abs(value))
        bits, x = f"{int(share * 2**11):011b}", MARGIN + 62.0
        drawing.text(MARGIN, drawing.y + 12, side, bold=True)
        for piece, (places, hue) in enumerate(zip(_PIECES[side], hues, strict=True)):
            held = bits[places.start : places.stop]
            pieces[side, piece] = math.copysign(
                int(held, 2) * 2.0 ** (exponent - places.stop), value
            )
            x = _bits(drawing, x, held, hue, 22)
        _bits(drawing, x, bits[_PIECES[side][1].stop :], colours.GREY, 22)
        split = f"high {pieces[side, 0]:.9g}, low {pieces[side, 1] + 0:.9g}"
        drawing.text(MARGIN + 330, drawing.y + 12, split)
        drawing.y += 32
    key = {"high piece": hues[0], "low piece": hues[1], "never multiplied": colours.GREY}
    drawing.legend({name: (hue, 0.6) for name, hue in key.items()})
    columns, total, said = (MARGIN + 400, MARGIN + 570, RIGHT), 0.0, []
    drawing.text(MARGIN + 62, drawing.y + 14, "its last phase", 11, MUTED)
    for x, heading in zip(columns, ("adds", "sum so far", "relative error"), strict=True):
        drawing.text(x, drawing.y + 14, heading, 11, MUTED, "end")
    drawing.y += 26
    for name, phase in zip(FIDELITIES, _PHASES, strict=True):
        term = pieces["left", phase[0]] * pieces["right", phase[1]] + 0
        total += term
        drawing.text(MARGIN, drawing.y + 11, name, bold=True)
        for x, side, piece in zip((MARGIN + 62, MARGIN + 154), _PIECES, phase, strict=True):
            drawing.box(x, drawing.y, 72, 22, f"{side} {('high', 'low')[piece]}", hues[piece], TINT)
        drawing.text(MARGIN + 144, drawing.y + 11, "×", 12, MUTED, "middle")
        error = "none" if total == exact else f"{abs(total / exact - 1):.2g}"
        for x, text in zip(columns, (f"{term:.9g}", f"{total:.9g}", error), strict=True):
            drawing.text(x, drawing.y + 11, text, 12, INK, "end")
        said.append(f"{name} gives {total:.9g}")
        drawing.y += 27
    return drawing.finish("; ".join(said) + ".")
