"""The stepper: one core, one call at a time."""

import math
import re
from collections import defaultdict
from typing import Any

from komorebi_lite.card import grid
from komorebi_lite.card.trace import CardTrace, Place, TileStep
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.engine.sites import place, source
from komorebi_lite.engine.trace import Span
from komorebi_lite.views import colours, replay
from komorebi_lite.views.activity import Window
from komorebi_lite.views.colours import INK, MUTED, PANEL, PAPER, RULE, TINT
from komorebi_lite.views.controls import Explorer
from komorebi_lite.views.drawing import INNER, MARGIN, RIGHT, Drawing, Picture, text_width
from komorebi_lite.views.replay import CoreState, Ring

PAGE_PAINTS = {
    replay.FREE: (PAPER, 1.0),
    replay.RESERVED: (colours.AMBER, 0.2),
    replay.ARRIVING: (colours.AMBER, 0.6),
    replay.FULL: (colours.BLUE, TINT),
    replay.HELD: (colours.BLUE, 1.0),
}
_DRAM_PAINTS = {"read": (colours.GREY, 0.45), "write": (colours.PURPLE, 0.5), None: (PAPER, 1.0)}
_REGISTER_STATES = {
    "tile_regs_acquire": "taken for arithmetic",
    "tile_regs_commit": "offered to the packer",
    "tile_regs_wait": "taken for packing",
    "tile_regs_release": "free",
}
_DRAM_X, _L1_X, _REGISTERS_X = MARGIN, MARGIN + 236, RIGHT - 144
_L1_WIDTH = _REGISTERS_X - _L1_X - 34
_DRAM_ROWS, _MOST_TENSORS, _MOST_PAGES = 3, 6, 96
_MOST_LINES_OF_AN_ERROR = 12

Box = tuple[float, float, float, float]


def stepper(run: Any, core: int | None = None) -> Explorer:
    """Play or scrub through one core's calls: `stepper(event)`, or `stepper(error)`.

    A failed run opens at its last step, on a core that is stuck. `stepper(event).at(step=12)` is
    one frame as a static picture.
    """
    window = Window(run)
    trace, lanes = window.trace, window.lanes()
    if not isinstance(trace, CardTrace):
        raise TypeError("the stepper shows runs on the card; `timeline` shows any trace")
    if core is None:
        core = next((lane.core for lane in lanes if lane.stuck), lanes[0].core)
    if core not in (cores := {lane.core for lane in lanes}):
        raise ValueError(f"core {core} did not run: this run used {folded('core', cores)}")
    steps = replay.steps_of(trace, core)
    first = next((n for n, (cycle, _) in enumerate(steps) if cycle > window.start), 0)
    last = sum(cycle <= window.end for cycle, _ in steps) - 1
    ending = window.failure or ""

    def draw(step: int) -> Picture:
        if step not in range(last - first + 1):
            raise ValueError(f"there is no step {step}: they are 0 to {last - first}")
        state = CoreState(trace, core)
        for _, span in steps[: first + step + 1]:
            state.apply(span)
        cycle, span = steps[first + step]
        title = f"Core {core}, step {step:,} of {last - first:,}: cycle {cycle - window.start:,}"
        return _Frame(window, state, span, title).finish(ending if first + step == last else "")

    every = range(last - first + 1)
    return Explorer(draw, {"step": every}, {"step": every[-1] if ending else 0}, playable=True)


class _Frame:
    def __init__(self, window: Window, state: CoreState, span: Span, title: str) -> None:
        self.window, self.state, self.span = window, state, span
        self.drawing = Drawing(title)
        self.boxes: dict[tuple[str, int, int], Box] = {}

    def finish(self, ending: str) -> Picture:
        drawing, span = self.drawing, self.span
        self._kernels()
        top = drawing.y + 14
        for x, name in ((_DRAM_X, "DRAM"), (_L1_X, "Buffers in L1"), (_REGISTERS_X, "Registers")):
            drawing.text(x, top, name, 13, bold=True)
        drawing.y = max(self._dram(top + 14), self._rings(top + 14), self._registers(top + 14))
        self._movement()
        drawing.legend(
            PAGE_PAINTS | {"read": _DRAM_PAINTS["read"], "written": _DRAM_PAINTS["write"]}
        )
        for number, line in enumerate(ending.splitlines()[:_MOST_LINES_OF_AN_ERROR]):
            # The message sets a line of code apart by a wide gap, which a paragraph would lose.
            drawing.paragraph(re.sub(" {3,}", " at ", line.strip()), 12, INK, bold=not number)
        who = span.actor if span.core == self.state.core else f"core {span.core}"
        fills = [
            f"{self.window.buffer_name(index)} holds {ring.pushed - ring.popped} of "
            f"{counted(ring.declared.pages, 'page')}"
            for index, ring in self.state.rings.items()
        ]
        return drawing.finish(f"{'; '.join([f'Now {who} {self._doing(span)}', *fills])}. {ending}")

    def _doing(self, span: Span) -> str:
        if span.state in ("wait", "stuck"):
            verb = "waits" if span.state == "wait" else "is still waiting"
            return f"{verb} for {self.window.waited_for(span)[1]}"
        if span.state == "transfer":
            start, ends = span.subject
            if span.call == "signal":
                return f"signals {folded('core', [end.where for end in ends])}"
            there = self._named(ends[0]) if len(ends) == 1 else counted(len(ends), "core")
            return f"starts a {span.call}: {self._named(start)} to {there}"
        if span.call.startswith("cb_"):
            verbs = {"reserve": "reserves", "push": "pushes", "wait": "takes", "pop": "pops"}
            pages, name = counted(span.amount, "page"), self.window.buffer_name(span.subject)
            return f"{verbs[span.call.split('_')[1]]} {pages} of {name}"
        return f"takes command {span.amount}" if span.call == "command" else f"calls {span.call}"

    def _named(self, end: Place) -> str:
        if end.memory == "dram":
            return f"page {end.page} of {self.state.tensor_name(end.holder)} in DRAM"
        name = self.window.buffer_name(end.holder) if end.memory == "buffer" else f"a {end.memory}"
        return name + f" on core {end.where}" * (end.where != self.state.core)

    def _kernels(self) -> None:
        drawing = self.drawing
        for role in grid.ROLES:
            if role not in self.state.program.kernels:
                continue
            span, y = self.state.latest.get(role), drawing.y
            stuck = span is not None and span.state == "stuck" and span.call != "cdone"
            hue = colours.ALARM if stuck else colours.BLUE if span is self.span else None
            drawing.rect(MARGIN, y, INNER, 42, hue or PANEL, 0.14 if hue else 1, hue, radius=5)
            drawing.text(MARGIN + 10, y + 13, role, bold=True)
            doing = self._doing(span) if span else "has not started"
            drawing.text(MARGIN + 80, y + 13, doing, 12, MUTED, room=INNER - 250)
            if span and span.site:
                drawing.text(RIGHT - 10, y + 13, place(span.site), 11, MUTED, "end", room=150)
                drawing.text(MARGIN + 80, y + 30, source(span.site), mono=True, room=INNER - 90)
            drawing.y += 46

    def _dram(self, y: float) -> float:
        drawing, state = self.drawing, self.state
        tensors = [tensor for tensor in state.trace.tensors.values() if not tensor.cores]
        for tensor in sorted(tensors, key=lambda tensor: tensor.address)[:_MOST_TENSORS]:
            touched, rows = state.dram[tensor.address], math.ceil(tensor.pages / grid.BANKS)
            latest = next(reversed(touched), 0) // grid.BANKS
            first = max(0, min(latest - 1, rows - _DRAM_ROWS)) * grid.BANKS
            name = f"{state.tensor_name(tensor.address)}: {counted(tensor.pages, 'page')}"
            drawing.text(_DRAM_X, y + 8, name, 11, MUTED, room=200)
            for page in range(first, min(tensor.pages, first + _DRAM_ROWS * grid.BANKS)):
                row, bank = divmod(page - first, grid.BANKS)
                box = (_DRAM_X + 25 * bank, y + 18 + 21 * row, 23, 19)
                self.boxes["dram", tensor.address, page] = box
                drawing.box(*box, str(page), *_DRAM_PAINTS[touched.get(page)], RULE, 9)
            y += 26 + 21 * min(rows, _DRAM_ROWS)
        if len(tensors) > _MOST_TENSORS:
            drawing.text(_DRAM_X, y + 8, f"and {len(tensors) - _MOST_TENSORS} more", 11, MUTED)
            y += 22
        return y

    def _rings(self, y: float) -> float:
        for index, ring in self.state.rings.items():
            pages = ring.declared.pages
            words = f"{self.window.buffer_name(index)}: {ring.pushed - ring.popped} of {pages} full"
            words += f"; the first {_MOST_PAGES} are drawn" * (pages > _MOST_PAGES)
            self.drawing.text(_L1_X, y + 8, words, 11, MUTED, room=_L1_WIDTH)
            y = self._ring(index, ring, y + 18) + 8
        return y

    def _ring(self, index: int, ring: Ring, y: float) -> float:
        pages = min(ring.declared.pages, _MOST_PAGES)
        across, height = (4, 28) if pages <= 8 else (8, 22) if pages <= 32 else (16, 16)
        pitch = _L1_WIDTH / across
        for page in range(pages):
            box = (
                _L1_X + page % across * pitch,
                y + page // across * height,
                pitch - 3,
                height - 3,
            )
            self.boxes["buffer", index, page] = box
            label = ring.contents.get(page, "")
            label = label if text_width(label, 10) < pitch - 6 else label.rpartition(" ")[2]
            self.drawing.box(*box, label, *PAGE_PAINTS[ring.state(page)], RULE, 10)
        return y + math.ceil(pages / across) * height

    def _registers(self, y: float) -> float:
        settings, state = self.state.program.compute, self.state
        count = (4 if settings["fp32_dest_acc_en"] else 8) * (1 + settings["dst_full_sync_en"])
        self.drawing.text(_REGISTERS_X, y + 8, _REGISTER_STATES[state.register_call], 11, MUTED)
        empty = replay.FREE if state.register_call == "tile_regs_release" else replay.RESERVED
        for register in range(count):
            box = (_REGISTERS_X + register % 2 * 73, y + 18 + register // 2 * 28, 70, 25)
            self.boxes["register", 0, register] = box
            writes = state.registers.get(register)
            label = f"{register}: {counted(writes, 'op')}" if writes else str(register)
            self.drawing.box(*box, label, *PAGE_PAINTS[replay.HELD if writes else empty], RULE, 10)
        return y + 26 + count // 2 * 28

    def _movement(self) -> None:
        """Outline what this step touches, with an arrow the way the data goes."""
        span, keys = self.span, defaultdict(list)
        if span.state == "transfer":
            for side, ends in (("from", span.subject[:1]), ("to", span.subject[1])):
                for end in ends:
                    if end.memory == "dram" or end.where == self.state.core:
                        keys[side].append((end.memory, end.holder, end.page))
        elif isinstance(span.subject, TileStep):
            pages, registers = ("to", "from") if span.call == "pack_tile" else ("from", "to")
            keys[pages] = [("buffer", *page) for page in span.subject.pages]
            keys[registers] = [("register", 0, number) for number in span.subject.registers]
        starts, ends = ([self.boxes[k] for k in keys[s] if k in self.boxes] for s in ("from", "to"))
        for box in starts + ends:
            self.drawing.rect(*box, stroke=INK, weight=2, radius=3)
        for start in dict.fromkeys(starts[:1] + starts[-1:]) if ends else ():
            self._arrow(start, ends[0])

    def _arrow(self, start: Box, end: Box) -> None:
        # It runs under the two rows and between the columns, clear of the labels.
        gutter = (_REGISTERS_X if max(start[0], end[0]) >= _REGISTERS_X else _L1_X) - 18
        (x0, y0), (x1, y1) = ((x + width / 2, y + height) for x, y, width, height in (start, end))
        corners = [(x0, y0 + 4), (gutter, y0 + 4), (gutter, y1 + 4), (x1, y1 + 4)]
        self.drawing.arrow([(x0, y0), *corners, (x1, y1 - 6)], INK)
