"""What each kernel did with its time, in the part of a run that a view is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from komorebi_lite.card import costs, grid
from komorebi_lite.card.trace import CardTrace, Event, Place
from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.trace import Span, Trace

WORK, TRANSFER, PAGE, ROOM = "working", "a transfer", "a full page", "room in a buffer"
SIGNAL, IDLE, STUCK = "a signal", "nothing to do", "stuck"


class Stretch(NamedTuple):
    """Unbroken time spent in one way."""

    start: int
    end: int
    kind: str
    reason: str
    """For a wait, the words that follow "waits for"."""


@dataclass
class Lane:
    """One actor on one core."""

    core: int
    actor: str
    stretches: list[Stretch] = field(default_factory=list)
    stuck: Span | None = None

    def cycles(self, *kinds: str) -> int:
        return sum(s.end - s.start for s in self.stretches if s.kind in kinds)

    def waits(self) -> list[tuple[str, int]]:
        """Cycles by what they were spent waiting for, most first."""
        totals: Counter[str] = Counter()
        for stretch in self.stretches:
            if stretch.kind not in (WORK, IDLE, STUCK):
                totals[stretch.reason] += stretch.end - stretch.start
        return totals.most_common()


class Window:
    """The cycles and cores of a trace that something names.

    An event, or a list of them, names its own. A failed run names the commands that it left
    unfinished. Anything else names the whole trace.
    """

    def __init__(self, run: Any) -> None:
        chosen = list(run) if type(run) in (list, tuple) and run else [run]
        trace = chosen[0] if isinstance(chosen[0], Trace) else getattr(chosen[0], "trace", None)
        if not isinstance(trace, Trace):
            raise TypeError(
                f"this {type(run).__name__} holds no trace: give the event that run.wait returned, "
                "the run, or the error that ended it"
            )
        if any(getattr(other, "trace", None) is not trace for other in chosen[1:]):
            raise ValueError("these are not events of one run: draw each run by itself")
        self.trace = trace
        self.name = trace.program.name if isinstance(trace, CardTrace) else "the run"
        self.events: list[Event] = [event for event in chosen if isinstance(event, Event)]
        self.failure: str | None = None
        spans = trace.spans
        if self.events:
            cores = {e.group[0] + rank for e in self.events for rank in range(e.group[1])}
            spans = [span for span in spans if span.core in cores and span.state != "stuck"]
        elif isinstance(trace, CardTrace):
            self.failure = trace.failure
            self.events = [] if trace.failure else trace.events
        self.start = min((e.start for e in self.events), default=_first_unfinished(trace))
        last = max((span.end for span in spans), default=self.start)
        self.end = max((event.end for event in self.events), default=last)
        self.end = max(min(self.end, last) if trace.dropped else self.end, self.start + 1)
        self.spans = [s for s in spans if s.end >= self.start and s.start <= self.end]

    @property
    def cycles(self) -> int:
        return self.end - self.start

    def share(self, cycles: float) -> str:
        """That many cycles as a percentage of the window."""
        return "under 1%" if 0 < cycles < self.cycles / 200 else f"{cycles / self.cycles:.0%}"

    def percent(self, cycles: float) -> str:
        """`share`, for where there is little room."""
        return self.share(cycles).replace("under ", "<")

    @property
    def commanded_cycles(self) -> int:
        """The cycles in which the card had at least one of the commands."""
        return _covered((event.start, event.end) for event in self.events)

    @property
    def omission(self) -> str:
        """A sentence to append if the trace was full."""
        dropped = self.trace.dropped
        return f" The trace was full, so this leaves out {dropped:,} later calls." * bool(dropped)

    def lanes(self) -> list[Lane]:
        """Each actor's time, by core and then in the order of the pipeline."""
        lanes: dict[tuple[int, str], Lane] = {}
        for span in self.spans:
            if (key := (span.core, span.actor)) not in lanes:
                lanes[key] = Lane(*key)
            lane, start, end = lanes[key], max(span.start, self.start), min(span.end, self.end)
            if span.state == "stuck":
                lane.stuck = span
            elif span.state != "transfer" and end > start:
                kind, reason = (WORK, "") if span.state == "work" else self.waited_for(span)
                if lane.stretches and lane.stretches[-1][1:] == (start, kind, reason):
                    start = lane.stretches.pop().start
                lane.stretches.append(Stretch(start, end, kind, reason))
        if not lanes:
            raise ValueError("the trace holds no calls for this time: has a command been awaited?")
        order = list(dict.fromkeys([*grid.ROLES, *(actor for _, actor in self.trace.totals)]))
        return sorted(lanes.values(), key=lambda lane: (lane.core, order.index(lane.actor)))

    def waited_for(self, span: Span) -> tuple[str, str]:
        """The kind of a wait, and its reason."""
        call, subject = span.call, span.subject
        if not isinstance(self.trace, CardTrace):
            return SIGNAL, str(call if subject is None else subject)
        if call == "cb_wait_front":
            return PAGE, f"a page in {self.buffer_name(subject)}"
        if call == "cb_reserve_back":
            return ROOM, f"room in {self.buffer_name(subject)}"
        if call in ("next", "cdone"):
            return IDLE, "a command" if call == "next" else "the other kernels"
        if subject is not None:
            return SIGNAL, str(subject)
        moving = next((word for word in ("read", "write") if word in call), "transfer")
        return TRANSFER, f"its {moving}s"

    def buffer_name(self, index: int) -> str:
        programs = (
            map(self.trace.program.on, self.trace.cores)
            if isinstance(self.trace, CardTrace)
            else []
        )
        buffers = (buffer for program in programs for buffer in program.buffers)
        name = next((buffer.name for buffer in buffers if buffer.index == index), None)
        return f'"{name}"' if name else f"buffer {index}"

    def transfers(self) -> list[Span]:
        """The transfers over the card's NoC."""
        on_the_card = isinstance(self.trace, CardTrace)
        return [span for span in self.spans if span.state == "transfer" and on_the_card]

    def bank_transfers(self) -> list[tuple[Span, Place]]:
        """Each transfer to or from DRAM, with its end there."""
        return [
            (span, place)
            for span in self.transfers()
            for place in (span.subject[0], *span.subject[1][:1])
            if place.memory == "dram"
        ]


def _first_unfinished(trace: Trace) -> int:
    """The cycle in which the card took the first command that did not finish."""
    if not isinstance(trace, CardTrace):
        return 0
    done = {event.handle for event in trace.events}
    fetches = [s for s in trace.spans if s.call == "command"]
    starts = [s.start for s in fetches if s.amount not in done] or [s.start for s in fetches]
    return max(0, min(starts, default=0) - costs.COMMAND_DELIVERY)


def merged(intervals: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same time, as intervals that do not touch."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, end))
    return joined


def _covered(intervals: Iterable[tuple[int, int]]) -> int:
    return sum(end - start for start, end in merged(intervals))


def bottleneck(run: Any) -> str:
    """One sentence on what limited a run: `bottleneck(event)`. Shares are of the time shown."""
    window = Window(run)
    return verdict(window, window.lanes())


def verdict(window: Window, lanes: list[Lane]) -> str:
    """The sentence of `bottleneck`."""
    if window.failure and not window.failure.startswith("Deadlock"):
        return f"The run ended early: {window.failure.splitlines()[0].rstrip('.:')}."
    if any(lane.stuck and lane.stuck.call != "cdone" for lane in lanes):
        return _deadlock(window, lanes)
    if window.failure:
        return window.failure.splitlines()[0]
    if not any(lane.stretches for lane in lanes):
        return "The trace holds no work for this time."
    share, several = window.share, len({lane.core for lane in lanes}) > 1
    busiest = max(lanes, key=lambda lane: lane.cycles(WORK, TRANSFER))
    name = busiest.actor if busiest.actor == "compute" else f"the {busiest.actor}"
    name += f" on core {busiest.core}" * several
    does = f"works for {share(busiest.cycles(WORK))} of the time"
    if waits := busiest.waits():
        does += f" and waits {share(waits[0][1])} for {waits[0][0]}"
    active = _covered((s.start, s.end) for lane in lanes for s in lane.stretches if s.kind != IDLE)
    if window.events and not window.trace.dropped:
        commanded = window.commanded_cycles
        if commanded < window.cycles / 2:
            idle = share(window.cycles - commanded)
            return (
                f"The host is the bottleneck: for {idle} of the time these cores have no command."
            )
        if active < commanded / 2:
            return (
                f"The command's fixed cost is the bottleneck: delivering it and reporting back "
                f"take {share(commanded - active)} of the time, while {name} {does}."
            )
    served: Counter[int] = Counter()
    for span, place in window.bank_transfers():
        served[place.where] += -(-span.amount // costs.BANK_BYTES_PER_CYCLE)
    for bank, cycles in served.most_common(1):
        if cycles > 0.75 * active and cycles > busiest.cycles(WORK):
            return (
                f"DRAM is the bottleneck: bank {bank} is busy for {share(cycles)} of the time, and "
                f"the eight banks for {share(served.total() / grid.BANKS)} on average."
            )
    if busiest.cycles(WORK, TRANSFER) < 0.6 * active:
        return f"No one part is the bottleneck: the nearest to it, {name}, {does}."
    return f"{name[0].upper()}{name[1:]} is the bottleneck: it {does}."


def _deadlock(window: Window, lanes: list[Lane]) -> str:
    cores_by_wait = defaultdict(list)
    for lane in lanes:
        if lane.stuck and lane.stuck.call != "cdone":
            wait = f"{lane.actor} waits for {window.waited_for(lane.stuck)[1]}"
            cores_by_wait[wait].append(lane.core)
    cores = {lane.core for lane in lanes if lane.stuck}
    waits = [
        wait + f" ({folded('core', its)})" * (set(its) != cores)
        for wait, its in cores_by_wait.items()
    ]
    return f"Deadlock on {folded('core', cores)}: {'; '.join(waits[:4])}{'; …' * (len(waits) > 4)}."
