"""A word of L1 that cores signal through, and the order that its signals carry."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from komorebi_lite.card.chip.cpu import Cpu, Wait
from komorebi_lite.card.chip.races import Access
from komorebi_lite.card.chip.signals import EndedWait, Signal
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Doubt
from komorebi_lite.engine.sites import Site


class Semaphore:
    def __init__(self, label: str, core: int, word: memoryview, declared: bool) -> None:
        self.label = label
        self.core = core
        self.declared = declared
        """False for a word of a tensor or buffer that a kernel has used as a semaphore."""
        self.sending: Access | None = None
        """The latest transfer of this word."""
        self.passed_by: Site | None = None
        """A multicast from this core to this word's address, which left this core out."""
        self.landed_at = 0
        self.log: list[tuple[int, Signal]] = []
        """Since the last store by this core, each signal with the value that it found."""
        self.set_by: Signal | None = None
        """The last store by this core."""
        self._word = word
        self._incoming: list[Signal] = []
        # By kernel, its last wait for an exact value: the value, the epoch and the line.
        self._exact_waits: dict[Cpu, tuple[int, int, Site | None]] = {}
        self._learned: dict[Cpu, int] = {}
        self._waiters: list[Cpu] = []
        self._ended: list[EndedWait] = []
        self._senders: set[Cpu] = set()

    @property
    def value(self) -> int:
        return int.from_bytes(self._word, "little")

    def store(self, cpu: Cpu, value: int) -> None:
        """A kernel on this core sets the word."""
        if value != self.value:
            self._require_not_sending(cpu)
            self._require_known(cpu, [signal for _, signal in self.log])
        self._require_known(cpu, [signal for signal in self._incoming if signal.changes(value)])
        self.set_by = Signal.sent_by(cpu, value)
        self.log, self._learned, self._exact_waits = [], {}, {}
        # From here on, a rival to an earlier wait is a signal that this store can wipe out.
        self._ended, self._senders = [], set()
        cpu.knowledge.doubts.pop(self, None)
        self._apply(self.set_by, cpu.now)

    def expect(self, signal: Signal) -> None:
        """Another kernel has sent a signal, which will `land` later."""
        cpu, store = signal.cpu, self.set_by
        self._incoming.append(signal)
        for waiter, (wanted, epoch, site) in self._exact_waits.items():
            if signal.changes(wanted) and not cpu.knowledge.follows(waiter.knowledge.index, epoch):
                raise self._can_skip(signal, waiter, wanted, site)
        if store and signal.changes(store.value) and not cpu.knowledge.follows(*store.moment):
            raise cpu.fault(
                "lost-signal",
                f"signals {self.label} on core {self.core}, which that core also sets: nothing "
                "orders the two.",
                "the signal can land first and be wiped out, and then the run hangs.",
                "Reset a semaphore before telling the other core to go ahead, never after.",
                also=[(store.cpu.name_for(cpu), store.site)],
            )
        self._senders.add(cpu)
        for wait in reversed(self._ended) if len(self._senders) > 1 else ():
            if cpu.knowledge.follows(*wait.moment):
                break
            wait.face(signal)

    def land(self, signal: Signal, time: int) -> None:
        self._incoming.remove(signal)
        self._apply(signal, time)

    def wait(self, cpu: Cpu, call: str, wanted: int, exact: bool) -> None:
        """Block until the value is the one wanted or, unless `exact`, above it."""
        enough = partial(operator.eq if exact else operator.le, wanted)
        while not enough(self.value) or any(self._is_echo(it, cpu) for it in self._incoming):
            self.await_signal(cpu, Wait(call, self, wanted))
        cpu.wait_until(self.landed_at, call, self.label)
        if exact:
            for signal in self._incoming:
                if signal.changes(wanted):
                    raise self._can_skip(signal, cpu, wanted, cpu.site)
            self._exact_waits[cpu] = (wanted, cpu.knowledge.epoch, cpu.site)
        self._learn_from_wait(cpu, wanted, enough)

    def look(self, cpu: Cpu) -> None:
        """A kernel loads the word, which tells it as much as a wait for the value that it finds."""
        self._learn_from_wait(cpu, self.value, partial(operator.eq, self.value))

    def unheeded(self) -> list[Signal]:
        """The signals from other cores that no wait has needed."""
        heard = max(self._learned.values(), default=0)
        return [signal for _, signal in self.log[heard:] if signal.cpu.core != self.core]

    def await_signal(self, cpu: Cpu, wait: Wait) -> None:
        self._waiters.append(cpu)
        cpu.block(wait)

    def _learn_from_wait(self, cpu: Cpu, wanted: int, enough: Callable[[int], bool]) -> None:
        log, learned = self.log, self._learned.get(cpu, 0)
        needed = self._signals_needed(cpu, learned, enough)
        if needed == learned:
            return
        doubts = cpu.knowledge.doubts
        doubts.pop(self, None)
        sure, last = cpu.knowledge.known.copy(), log[needed - 1][1]
        if not self._learn_from_rivals(cpu, needed, wanted):
            self._learn(cpu, needed)

        first = needed - 1
        while first > learned and log[first - 1][1].adds:
            first -= 1

        def candidates() -> list[Signal]:
            return [signal for _, signal in log[first:]] + self._incoming

        ended = EndedWait(cpu, self.label, wanted - log[first][0], enough, candidates)
        self._ended.append(ended)
        doubts[self] = Doubt(sure, ended.rely_on)
        for data in last.behind[:-1]:
            ended.rely_on(data)

    def _signals_needed(self, cpu: Cpu, learned: int, enough: Callable[[int], bool]) -> int:
        """Signals after the one that was needed are here by luck, so they order nothing."""
        needed, held = len(self.log), self.value
        while needed > learned:
            found, signal = self.log[needed - 1]
            held = held - max(signal.value, 0) if signal.adds else found
            if not enough(held) or self._is_echo(signal, cpu):
                break
            needed -= 1
        return needed

    def _is_echo(self, signal: Signal, cpu: Cpu) -> bool:
        """Whether it is the kernel's own flag, looped back and flushed.

        tt-metal's senders then wait for it, though the word holds that value already. Having left,
        it has no way to go, so the wait is taken to cover it.
        """
        sending = self.sending
        return _loops_back(signal, cpu) and bool(sending and sending.precedes(cpu.knowledge))

    def _learn(self, cpu: Cpu, signals: int) -> None:
        """Order this CPU after the first so many signals."""
        for _, signal in self.log[self._learned.get(cpu, 0) : signals]:
            cpu.knowledge.learn(signal.stamp)
            for landing in signal.behind:
                landing.seen = landing.seen or (cpu.knowledge.index, cpu.knowledge.epoch)
        self._learned[cpu] = signals

    def _learn_from_rivals(self, cpu: Cpu, needed: int, wanted: int) -> bool:
        """If other increments could as well have ended the wait, learn only what any would tell."""
        if needed == len(self.log) and not self._incoming:
            return False
        first = self._learned.get(cpu, 0)
        while first < needed - 1 and cpu.knowledge.follows(*self.log[first][1].moment):
            first += 1
        self._learn(cpu, first)
        signals = [signal for _, signal in self.log[first:]] + self._incoming
        start = self.log[first][0] + sum(min(signal.value, 0) for signal in signals)
        signals = [signal for signal in signals if signal.value >= 0]
        if len({signal.cpu for signal in signals}) < 2 or not all(s.adds for s in signals):
            return False
        # For each actor, suppose that the signals which know least of it landed first.
        stamps = np.stack([signal.stamp for signal in signals])
        order = np.argsort(stamps, axis=0)
        reached = start + np.array([s.value for s in signals])[order].cumsum(axis=0)
        last = (reached < wanted).sum(axis=0, keepdims=True)
        cpu.knowledge.learn(np.take_along_axis(np.sort(stamps, axis=0), last, axis=0)[0])
        return True

    def _apply(self, signal: Signal, time: int) -> None:
        found = self.value
        self.log.append((found, signal))
        self._word[:] = ((signal.value + found * signal.adds) % 2**32).to_bytes(4, "little")
        self.landed_at = time
        for cpu in self._waiters:
            cpu.wake(time)
        self._waiters.clear()

    def _can_skip(self, signal: Signal, waiter: Cpu, wanted: int, site: Site | None) -> KernelFault:
        sender = signal.cpu.name_for(waiter)
        return KernelFault(
            f"Core {waiter.core}, {waiter.actor}: waits for {self.label} to be exactly {wanted}, "
            f"but a signal from {sender} can take it past the value first.",
            rule="lost-signal",
            lines=[(waiter.actor, site), (sender, signal.site)],
            hardware="On a card this hangs whenever that signal lands before the kernel looks.",
            advice="Wait for all the signals, use noc_semaphore_wait_min, or let no core signal "
            "again until this one says so. Is it cleared after each wait, and kept to one purpose?",
        )

    def _require_not_sending(self, cpu: Cpu) -> None:
        if self.sending and not self.sending.precedes(cpu.knowledge):
            raise cpu.fault(
                "race",
                f"changes {self.label} while its {self.sending.kind} is still reading it.",
                "the receivers can get the new value instead of the old.",
                "Put noc_async_writes_flushed() or noc_async_write_barrier() between these two "
                "lines.",
                also=[(f"the {self.sending.kind}", self.sending.site)],
            )

    def _require_known(self, cpu: Cpu, signals: Sequence[Signal]) -> None:
        for signal in signals:
            if _loops_back(signal, cpu) and not signal.behind[-1].precedes(cpu.knowledge):
                raise cpu.fault(
                    "lost-signal",
                    f"sets {self.label} while its own signal to it may still be on the way.",
                    "the signal can land afterwards, and put the old value back.",
                    "A loopback reaches its sender through the NoC too. Wait for the semaphore, "
                    "or call noc_async_write_barrier(), before you set it.",
                    also=[("its signal", signal.site)],
                )
            if not cpu.knowledge.follows(*signal.moment):
                raise cpu.fault(
                    "lost-signal",
                    f"sets {self.label}, wiping out a signal from {signal.cpu.name_for(cpu)} that "
                    "it has not waited for.",
                    "the signal is lost whenever it lands first, and then the run hangs.",
                    "Wait for every signal before the reset, and let no core signal again until "
                    "after it.",
                    also=[(signal.cpu.name_for(cpu), signal.site)],
                )


def _loops_back(signal: Signal, cpu: Cpu) -> bool:
    return signal.cpu is cpu and bool(signal.behind)
