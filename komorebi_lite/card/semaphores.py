"""A word of L1 that cores signal through, and the order that its signals carry."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from komorebi_lite.card.cpu import Cpu, Wait
from komorebi_lite.card.history import Access
from komorebi_lite.engine.ordering import Stamp
from komorebi_lite.engine.sites import Site


class Signal(NamedTuple):
    """A store or an increment, with all that its sender knew."""

    cpu: Cpu
    site: Site | None
    stamp: Stamp
    behind: Sequence[Access] = ()
    """Multicast data that landed on this core ahead of the signal."""

    @classmethod
    def sent_by(cls, cpu: Cpu) -> "Signal":
        return cls(cpu, cpu.site, cpu.knowledge.publish())

    @property
    def moment(self) -> tuple[int, int]:
        """The sender and its epoch."""
        index = self.cpu.knowledge.index
        return index, self.stamp.item(index)


class Semaphore:
    def __init__(self, label: str, core: int, word: memoryview, declared: bool) -> None:
        self.label = label
        self.core = core
        self.declared = declared
        """False for a word of a tensor or buffer that a kernel has used as a semaphore."""
        self.sending: Access | None = None
        """The latest multicast of this word."""
        self.landed_at = 0
        self.log: list[tuple[int, Signal]] = []
        """Since the last store by this core, each signal with the value that it found."""
        self._word = word
        self._last_store: tuple[int, Signal] | None = None
        self._learned: dict[Cpu, int] = {}
        self._waiters: list[Cpu] = []

    @property
    def value(self) -> int:
        return int.from_bytes(self._word, "little")

    def store(self, cpu: Cpu, value: int) -> None:
        """A kernel on this core sets the word."""
        if value != self.value:
            self._require_nothing_lost(cpu)
        signal = Signal.sent_by(cpu)
        self._last_store = (value, signal)
        self.log, self._learned = [], {}
        self.land(signal, cpu.now, value, add=False)

    def expect(self, cpu: Cpu, value: int | None) -> None:
        """Another kernel is sending this value, or an increment."""
        if self._last_store is None:
            return
        stored, store = self._last_store
        if value != stored and not cpu.knowledge.follows(*store.moment):
            raise cpu.fault(
                "lost-signal",
                f"signals {self.label} on core {self.core}, which that core also sets: nothing "
                "orders the two.",
                "the signal can land first and be wiped out, and then the run hangs.",
                "Reset a semaphore before telling the other core to go ahead, never after.",
                also=[(store.cpu.name_for(cpu), store.site)],
            )

    def land(self, signal: Signal, time: int, value: int, add: bool) -> None:
        found = self.value
        self.log.append((found, signal))
        self._word[:] = ((found + value if add else value) % 2**32).to_bytes(4, "little")
        self.landed_at = time
        for cpu in self._waiters:
            cpu.wake(time)
        self._waiters.clear()

    def wait(self, cpu: Cpu, call: str, wanted: int, enough: Callable[[int], bool]) -> None:
        """Block until the value is enough."""
        while not enough(self.value):
            self.await_signal(cpu, Wait(call, self, wanted))
        cpu.wait_until(self.landed_at, call, self.label)
        # Signals after the one that was needed are here by luck, so they order nothing.
        needed, learned = len(self.log), self._learned.get(cpu, 0)
        while needed > learned and enough(self.log[needed - 1][0]):
            needed -= 1
        self.learn(cpu, needed)

    def await_signal(self, cpu: Cpu, wait: Wait) -> None:
        self._waiters.append(cpu)
        cpu.block(wait)

    def learn(self, cpu: Cpu, signals: int) -> None:
        """Order this CPU after the first so many signals."""
        for _, signal in self.log[self._learned.get(cpu, 0) : signals]:
            cpu.knowledge.learn(signal.stamp)
            for landing in signal.behind:
                landing.seen = landing.seen or (cpu.knowledge.index, cpu.knowledge.epoch)
        self._learned[cpu] = signals

    def _require_nothing_lost(self, cpu: Cpu) -> None:
        if self.sending and not self.sending.precedes(cpu.knowledge):
            raise cpu.fault(
                "race",
                f"changes {self.label} while its multicast is still reading it.",
                "the receivers can get the new value instead of the old.",
                "Put noc_async_write_barrier() between these two lines.",
                also=[("the multicast", self.sending.site)],
            )
        for _, signal in self.log:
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
