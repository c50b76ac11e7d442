"""The card's side of DPRINT. A kernel hands over its values one by one, and the text is made here.

So printing takes no instructions to speak of, and a kernel's cycles stay as they were.
"""

import re
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from komorebi_lite.card.chip.peeking import number_text, rows_text
from komorebi_lite.numerics.tiles import TILE, tilize

PRINT_DECLARATIONS = [
    "void print_hold(PrintKind kind, uint64_t bits)",
    "void print_hold_tile(uint32_t buffer, uint32_t tile, uint64_t range, uint32_t end, "
    "bool ends_rows, bool as_rows)",
    "void print_formatted(uint32_t format)",
    "void print_streamed()",
]
PrintKind = Enum(
    "PrintKind",
    "Unsigned Signed Bool Char Text Float Double Width Precision Base Fixed",
)
_BASES = {8: "o", 10: "d", 16: "x"}
_ENDS = (False, True, None)
"""The front, the back, or whichever the kernel holds."""


class _Plain:
    """A value that C++ writes otherwise than Python when `{}` gives no more detail."""

    def __init__(self, value: Any, text: str) -> None:
        self.value, self._text = value, text

    def __format__(self, spec: str) -> str:
        if re.fullmatch(r"(.?[<>^])?([1-9]\d*)?", spec):
            return format(self._text, f">{spec}" if spec.isdigit() else spec)
        return format(self.value, spec)


class PrintCalls:
    def __init__(self, role: Any, text_at: Callable[[int], str]) -> None:
        self._role, self._text_at = role, text_at
        self._held: list[Any] = []
        self._stream = {"Width": 0, "Precision": 6, "Base": 10, "Fixed": 0}

    def print_hold(self, kind: Enum, bits: int) -> None:
        if kind.name in self._stream:
            self._stream[kind.name] = bits
        else:
            self._held.append(self._value(kind.name, bits))

    def print_hold_tile(
        self, buffer: int, tile: int, range: int, end: int, ends_rows: int, as_rows: int
    ) -> None:
        values, doubt = self._role._peek(buffer, tile, _ENDS[end])
        if not as_rows:
            values = tilize(values).reshape(TILE, TILE)
        top, bottom, down, left, right, across = range.to_bytes(6, "little")
        if not (down and across):
            raise self._role._cpu.fault("argument", "a SliceRange's hs and ws are at least 1.")
        text = rows_text(values[top:bottom:down, left:right:across], "\n" if ends_rows else " ")
        self._held.append(doubt + text + "\n" * ends_rows)

    def print_formatted(self, format: int) -> None:
        held, self._held = self._held, []
        self._role._print(self._role._formatted(self._text_at(format), held))

    def print_streamed(self) -> None:
        if not self._held:
            return
        value, stream = self._held.pop(), self._stream
        value = getattr(value, "value", value)
        if isinstance(value, int):
            # As in C++, a negative number shows its bits in any base but ten.
            value = value % 2**32 if value < 0 and stream["Base"] != 10 else value
            value = format(value, _BASES[stream["Base"]])
        elif isinstance(value, float):
            value = f"{value:.{stream['Precision']}{'f' if stream['Fixed'] else 'g'}}"
        width, stream["Width"] = stream["Width"], 0
        self._role._print(value if value == "\n" else value.rjust(width))

    def _value(self, kind: str, bits: int) -> Any:
        match kind:
            case "Signed":
                return bits - (bits >> 63 << 64)
            case "Bool":
                return _Plain(bits, "true" if bits else "false")
            case "Char":
                return chr(bits % 256)
            case "Text":
                return self._text_at(bits)
            case "Float":
                single = np.uint32(bits).view(np.float32)
                return _Plain(float(single), number_text(single))
            case "Double":
                double = float(np.uint64(bits).view(np.float64))
                return _Plain(double, number_text(double))
        return bits
