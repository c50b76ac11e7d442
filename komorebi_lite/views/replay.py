"""One core's calls in a single order, and what its memories hold after any of them."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from komorebi_lite.card.program import Buffer
from komorebi_lite.card.trace import CardTrace, Place, TileStep
from komorebi_lite.engine.trace import Span

FREE, RESERVED, ARRIVING, FULL, HELD = "free", "reserved", "arriving", "full", "in use"


@dataclass
class Ring:
    """A circular buffer's counts since the start of the run, and what is in its pages."""

    declared: Buffer
    pushed: int = 0
    popped: int = 0
    reserved: int = 0
    waited: int = 0
    contents: dict[int, str] = field(default_factory=dict)
    arriving: dict[int, str] = field(default_factory=dict)
    """By page, the kernel whose barrier will complete the read into it."""

    def state(self, page: int) -> str:
        number = self.popped + (page - self.popped) % self.declared.pages
        if number < self.pushed:
            return HELD if number < self.waited else FULL
        if page in self.arriving:
            return ARRIVING
        return RESERVED if number < self.reserved else FREE

    def pages_from(self, first: int, count: int) -> list[int]:
        return [(first + n) % self.declared.pages for n in range(count)]


class CoreState:
    """What a core holds, brought up to date one call at a time."""

    def __init__(self, trace: CardTrace, core: int) -> None:
        self.trace, self.core = trace, core
        self.program = trace.program.on(core)
        self.rings = {buffer.index: Ring(buffer) for buffer in self.program.buffers}
        self.registers: dict[int, int] = defaultdict(int)
        """How many operations have written each register in this round."""
        self.register_call = "tile_regs_release"
        self.dram: dict[int, dict[int, str]] = defaultdict(dict)
        """By tensor and page, `read` or `write`. The page touched last comes last."""
        self.latest: dict[str, Span] = {}

    def tensor_name(self, address: int) -> str:
        tensor = self.trace.tensors.get(address)
        return tensor.name if tensor and tensor.name else f"{address:#x}"

    def ring_pages(self, place: Place, size: int) -> list[int]:
        """The pages of this core's buffer that one end of a transfer covers."""
        if (place.memory, place.where) != ("buffer", self.core):
            return []
        ring = self.rings[place.holder]
        return ring.pages_from(place.page, -(-size // ring.declared.page_bytes))

    def allows(self, span: Span) -> bool:
        """Whether the call could be made now, as far as the buffers go."""
        if span.core != self.core:
            return all(
                self.rings[place.holder].state(page) not in (FULL, HELD)
                for place in span.subject[1]
                for page in self.ring_pages(place, span.amount)
            )
        if span.state == "work" and span.call in ("cb_reserve_back", "cb_wait_front"):
            ring = self.rings[span.subject]
            full = ring.pushed - ring.popped
            ready = full if span.call == "cb_wait_front" else ring.declared.pages - full
            return span.amount <= ready
        return True

    def apply(self, span: Span) -> None:
        if span.core == self.core:
            self.latest[span.actor] = span
        if span.state == "transfer":
            self._transfer(span)
        elif span.state != "work":
            return
        elif span.call.startswith("cb_"):
            self._buffer_call(self.rings[span.subject], span.call, span.amount)
        elif span.call == "noc_async_read_barrier":
            for ring in self.rings.values():
                ring.arriving = {page: by for page, by in ring.arriving.items() if by != span.actor}
        elif span.call.startswith("tile_regs_"):
            self.register_call = span.call
            if span.call == "tile_regs_release":
                self.registers.clear()
        elif span.call == "pack_tile":
            index, page = span.subject.pages[0]
            ring = self.rings[index]
            ring.contents[page] = f"tile {ring.pushed + (page - ring.pushed) % ring.declared.pages}"
        elif isinstance(span.subject, TileStep):
            written = span.subject.registers if span.subject.pages else span.subject.registers[-1:]
            for register in written:
                self.registers[register] += 1

    def _buffer_call(self, ring: Ring, call: str, pages: int) -> None:
        if call == "cb_reserve_back":
            ring.reserved = max(ring.reserved, ring.pushed + pages)
        elif call == "cb_wait_front":
            ring.waited = max(ring.waited, ring.popped + pages)
        elif call == "cb_push_back":
            for page in ring.pages_from(ring.pushed, pages):
                ring.arriving.pop(page, None)
            ring.pushed += pages
        else:
            for page in ring.pages_from(ring.popped, pages):
                ring.contents.pop(page, None)
            ring.popped += pages

    def _transfer(self, span: Span) -> None:
        source, destinations = span.subject
        for place in (source, *destinations):
            if place.memory == "dram":
                self.dram[place.holder].pop(place.page, None)
                self.dram[place.holder][place.page] = span.call
        label = f"core {source.where}"
        if source.memory == "dram":
            label = f"{self.tensor_name(source.holder)} {source.page}"
        for place in destinations:
            for page in self.ring_pages(place, span.amount):
                self.rings[place.holder].contents[page] = label
                self.rings[place.holder].arriving[page] = span.actor


def steps_of(trace: CardTrace, core: int) -> list[tuple[int, Span]]:
    """The core's calls and what others send it, each with its cycle.

    Each kernel's calls keep the order of its source. Time alone would not give that, because
    compute's three CPUs overlap: so the earliest call that the buffers allow goes next.
    """
    queues: dict[str, deque[tuple[int, Span]]] = defaultdict(deque)
    incoming, state = [], CoreState(trace, core)
    for span in trace.spans:
        if span.core == core:
            queue = queues[span.actor]
            if span.state == "transfer" and queue and queue[-1][1].state == "work":
                queue.pop()  # Issuing a transfer and the transfer are one step.
            queue.append((span.end if span.state == "work" else span.start, span))
        elif span.state == "transfer" and any(state.ring_pages(p, 1) for p in span.subject[1]):
            incoming.append((span.start, span))
    queues["other cores"] = deque(sorted(incoming, key=lambda step: step[0]))
    steps, now = [], 0
    while waiting := [queue for queue in queues.values() if queue]:
        allowed = [queue for queue in waiting if state.allows(queue[0][1])]
        cycle, span = min(allowed or waiting, key=lambda queue: queue[0][0]).popleft()
        now = max(now, cycle)
        state.apply(span)
        steps.append((now, span))
    return steps
