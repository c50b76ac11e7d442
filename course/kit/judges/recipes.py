"""What each tile that a run wrote was made from: a tree of calls, with pages of DRAM as leaves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

import komorebi_lite as km
from course.kit.judges.tensors import off_by, values_of
from komorebi_lite.card.trace import Place, TileStep
from komorebi_lite.engine.sites import Site
from komorebi_lite.engine.trace import Span

PRODUCTS = ("matmul_tiles", "matmul_block")
_ADD_TO_THEIR_REGISTER = (*PRODUCTS, "reduce_tile")
# The trace does not say what these do to a tile as it is packed.
_UNFOLLOWED = ("pack_reconfig_l1_acc", "pack_relu_config")


@dataclass(frozen=True, eq=False)
class Made:
    """One call's result. That of a `read` is a page that the host stored."""

    call: str
    site: Site | None = None
    inputs: tuple["Made", ...] = ()
    earlier: "Made | None" = None
    """What the register held, for a call that adds to it."""
    tensor: km.Tensor | None = None
    page: int = 0

    def parts(self, until: str = "") -> Iterator["Made"]:
        """This and all that went into it, without looking inside a call named `until`."""
        seen, waiting = set(), [self]
        while waiting:
            if (made := waiting.pop()) not in seen:
                seen.add(made)
                yield made
                if made.call != until:
                    waiting += filter(None, (*made.inputs, made.earlier))


UNKNOWN = Made("unknown")


class Recipes:
    """Runs traces again, with calls in place of numbers. A tile keeps its tree when it is moved."""

    def __init__(self, traces: Sequence[km.CardTrace]) -> None:
        self.written: dict[tuple[km.Tensor, int], Made] = {}
        self.write_sites: dict[km.Tensor, Site | None] = {}
        self.packs: dict[Made, list[Site | None]] = defaultdict(list)
        self.copies: dict[Made, Site | None] = {}
        self.reads: list[Made] = []
        self.steps: list[Made] = []
        """The result of every call in compute, in order."""
        if not any(it.dropped or any(map(it.calls, _UNFOLLOWED)) for it in traces):
            for trace in traces:
                self._follow(trace)

    def _follow(self, trace: km.CardTrace) -> None:
        self._trace = trace
        self._sources = {at: self._source_of(it) for at, it in trace.tensors.items()}
        self._slots: dict[tuple[int, ...], Made] = {}
        # A core's rounds that are not yet released: a packer that waits for room falls behind.
        self._rounds: dict[int, list[dict[int, Made]]] = defaultdict(list)
        for span in trace.spans:
            if span.state == "transfer":
                self._move(span, *span.subject)
            elif span.call == "tile_regs_acquire":
                self._rounds[span.core].append({})
            elif span.call == "tile_regs_release":
                del self._rounds[span.core][:1]
            elif isinstance(span.subject, TileStep) and (rounds := self._rounds[span.core]):
                self._compute(span, rounds[0 if span.call == "pack_tile" else -1])

    def _source_of(self, tensor: km.Tensor) -> km.Tensor:
        """An earlier program's output, if the host carried its numbers over to this tensor."""
        if tensor in self.write_sites or not self.write_sites:
            return tensor
        held = values_of(tensor)
        if held.ndim == 2 and held.any():
            used = np.ix_(held.any(axis=1), held.any(axis=0))
            for other in (it for it in self.write_sites if it.shape == tensor.shape):
                if off_by(values_of(other)[used], held[used]) < 0.05:
                    return other
        return tensor

    def _move(self, span: Span, start: Place, ends: tuple[Place, ...]) -> None:
        if ends[0].memory == "dram":
            tensor = self._trace.tensors[ends[0].holder]
            self.written[tensor, ends[0].page] = self._slots.get(start[1:], UNKNOWN)
            self.write_sites[tensor] = span.site
        elif start.memory == "dram":
            tensor = self._sources[start.holder]
            if not (made := self.written.get((tensor, start.page))):
                self.reads.append(made := Made("read", span.site, tensor=tensor, page=start.page))
            is_whole = span.amount == self._trace.tensors[start.holder].page_bytes
            self._slots[ends[0][1:]] = made if is_whole else UNKNOWN
        elif start.memory == "buffer":
            first = self._slots.get(start[1:], UNKNOWN).tensor
            for end, step in product(ends, range(span.amount // first.page_bytes if first else 1)):
                sent = self._slots.get((start.where, start.holder, start.page + step), UNKNOWN)
                self._slots[end.where, end.holder, end.page + step] = sent

    def _compute(self, span: Span, registers: dict[int, Made]) -> None:
        slots, targets = [(span.core, *it) for it in span.subject.pages], span.subject.registers
        tiles = [self._slots.get(it, UNKNOWN) for it in slots]
        if span.call == "pack_tile":
            self._slots[slots[0]] = registers.get(targets[0], Made("empty", span.site))
            self.packs[self._slots[slots[0]]].append(span.site)
            return
        if span.call == "copy_tile":
            registers[targets[0]] = tiles[0]
            self.copies[tiles[0]] = span.site
            return
        operands: list[tuple[Made, ...]] = [tuple(tiles)]
        if span.call in PRODUCTS:
            rows = min(sum(slot[1] == slots[0][1] for slot in slots), len(slots) - 1)
            operands = list(product(tiles[:rows], tiles[rows:]))
        elif not slots:
            operands = [tuple(registers.get(it, UNKNOWN) for it in targets[:-1])]
            targets = targets[-1:]
        for target, inputs in zip(targets, operands, strict=False):
            earlier = registers.get(target) if span.call in _ADD_TO_THEIR_REGISTER else None
            registers[target] = Made(span.call, span.site, inputs, earlier)
            self.steps.append(registers[target])
