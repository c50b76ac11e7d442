"""A signal to a semaphore, and whether another could have ended a wait in its place."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.races import Access
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.ordering import Stamp
from komorebi_lite.engine.sites import Site


@dataclass(frozen=True, eq=False)
class Signal:
    """A store or an increment, with all that its sender knew."""

    cpu: Cpu
    site: Site | None
    stamp: Stamp
    value: int
    """An increment that wraps round to take away is negative."""
    adds: bool
    behind: Sequence[Access] = ()
    """What landed on this core ahead of the signal, by the same route. The last is itself."""
    copy_of: "Signal | None" = None
    """For a word that was sent, the sender's own last store to it."""

    @classmethod
    def sent_by(cls, cpu: Cpu, value: int, adds: bool = False) -> "Signal":
        return cls(cpu, cpu.site, cpu.knowledge.publish(), value, adds)

    def changes(self, held: int) -> bool:
        return self.value != (0 if self.adds else held)

    @property
    def moment(self) -> tuple[int, int]:
        """The sender and its epoch."""
        index = self.cpu.knowledge.index
        return index, self.stamp.item(index)

    def vouches_for(self, access: Access) -> bool:
        """Whether the access is certainly over once this signal has landed."""
        if self.stamp.item(access.actor) >= access.epoch:
            return True
        if not access.seen:
            return False
        witness, epoch = access.seen
        return self.stamp.item(witness) >= epoch or (self.cpu is access.cpu and not self.adds)


class EndedWait:
    """A wait that is over, and the other kernels' accesses that its kernel has taken as over too.

    A rival signal may be sent much later in this run, and still be free to come first in another.
    """

    def __init__(
        self,
        cpu: Cpu,
        label: str,
        lacked: int,
        enough: Callable[[int], bool],
        candidates: Callable[[], Iterable[Signal]],
    ) -> None:
        """`candidates` gives the signals so far that could supply the count that it `lacked`."""
        self._cpu, self._site, self._label = cpu, cpu.site, label
        self._lacked, self._enough, self._candidates = lacked, enough, candidates
        self.moment = cpu.knowledge.index, cpu.knowledge.epoch
        self._relied_on: dict[int, tuple[Access, Site | None]] = {}

    def rely_on(self, access: Access) -> None:
        latest = self._relied_on.get(access.actor)
        if not latest or latest[0].epoch < access.epoch:
            self._relied_on[access.actor] = access, self._cpu.site
            self._require_vouched(access, self._cpu.site)

    def face(self, rival: Signal) -> None:
        for access, use in self._relied_on.values():
            if not rival.vouches_for(access):
                self._require_vouched(access, use)

    def _require_vouched(self, access: Access, use: Site | None) -> None:
        rivals = [signal for signal in self._candidates() if not signal.vouches_for(access)]
        adding = [signal for signal in rivals if signal.adds]
        enough = [signal for signal in rivals if not signal.adds and self._enough(signal.value)]
        if adding and sum(signal.value for signal in adding) >= self._lacked:
            enough += adding
        if enough := [signal for signal in enough if signal.cpu is not access.cpu]:
            raise self._race(access, use, enough[-1])

    def _race(self, access: Access, use: Site | None, rival: Signal) -> KernelFault:
        cpu = self._cpu
        owner, other = access.cpu.name_for(cpu), rival.cpu.name_for(cpu)
        lines = [(cpu.actor, self._site)]
        lines += [("and then", use)] if use != self._site else []
        return KernelFault(
            f"Core {cpu.core}, {cpu.actor}: takes its wait for {self._label} to mean that the "
            f"{access.kind} by {owner} is over, but a signal from {other} can end that wait as "
            "well: nothing orders the two.",
            rule="race",
            lines=[*lines, (f"the {access.kind} by {owner}", access.site), (other, rival.site)],
            hardware="On a card this is a race: it goes wrong, silently, whenever that signal "
            "lands first.",
            advice="A semaphore does not say who signalled. Wait for all the senders, or give "
            "each a semaphore of its own.",
        )
