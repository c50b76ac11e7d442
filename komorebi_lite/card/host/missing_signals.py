"""Why a semaphore never got the value that a kernel waits for."""

from collections.abc import Iterable

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.semaphores import Semaphore
from komorebi_lite.card.chip.signals import Signal
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.engine.sites import Site, quote

_LIBRARY_ADVICE = (
    "Each emit adds 1 to one port of one core. Compare the senders' core and port, and how many "
    "senders there are, with what this arrive waits for.",
    "Every core of a broadcast goes through the same blocks, and then calls finish. Its compute "
    "kernel calls broadcast_done after each block, and broadcast_end after the last.",
)


def account(semaphore: Semaphore) -> str:
    signals, heard = _received(semaphore), "no signal"
    if signals:
        senders = folded("core", {signal.cpu.core for signal in signals})
        heard = f"{counted(len(signals), 'signal')}, from {senders},"
    since = "it was last set" if semaphore.set_by else "the run began"
    last = f" The last one set it to {signals[-1].value}." if _last_copy(semaphore) else ""
    return f"{semaphore.label} has had {heard} since {since}.{last}"


def lines(cpu: Cpu) -> list[tuple[str, Site | None]]:
    """The sender's lines behind the value that the waiting kernel finds."""
    semaphore = cpu.waiting_for.subject
    if cpu.timed_wait:
        return []
    if not (signals := _received(semaphore)):
        passed_by = semaphore.passed_by
        return [("this core's own multicast", passed_by)] if passed_by else []
    last = signals[-1]
    rows = [(f"the last signal, by {last.cpu.name_for(cpu)}", last.site)]
    if last.copy_of and last.copy_of.value == last.value:
        rows.append((f"  which had set its own to {last.value}", last.copy_of.site))
    if cpu.waiting_for.call == "noc_semaphore_wait" and semaphore.value > cpu.waiting_for.amount:
        # Any of the lines that signal may be the one that does so too often.
        earlier = {it.site: it.cpu for it in signals if it.site != last.site}
        rows += [(f"an earlier one, by {by.name_for(cpu)}", site) for site, by in earlier.items()]
    return rows


def advice(cpu: Cpu, on_its_core: Iterable[Semaphore]) -> str:
    if cpu.timed_wait:
        return _LIBRARY_ADVICE[cpu.timed_wait.where.startswith("broadcast")]
    return cause(cpu, on_its_core) or (
        "Check that each sender names the right core and semaphore, that it is in the "
        "command's group, and that the signals add up to the number awaited."
    )


def cause(cpu: Cpu, on_its_core: Iterable[Semaphore]) -> str:
    """What the core's semaphores show to be wrong. If nothing, the kernel may be a victim."""
    call, semaphore, wanted = cpu.waiting_for
    copy = _last_copy(semaphore)
    if copy and call != "poll" and copy in semaphore.unheeded():
        return (
            f"That signal copies the sender's own semaphore, which held {copy.value}. The sender "
            f"must hold {wanted} there each time that it sends."
        )
    if call == "noc_semaphore_wait" and semaphore.value > wanted:
        return _gone_past(semaphore, wanted)
    if semaphore.passed_by and not _received(semaphore):
        return (
            "A multicast does not reach its own sender, unless it is the _loopback_src form and "
            "the sender is in the rectangle. If this wait is for another core, check its signal."
        )
    return "" if _received(semaphore) else _gone_astray(semaphore, on_its_core)


def _gone_astray(awaited: Semaphore, on_its_core: Iterable[Semaphore]) -> str:
    """A semaphore on the same core has signals that were meant for another."""
    for other in (it for it in on_its_core if it is not awaited and it.declared):
        own = [it for it in _received(other) if it.adds and it.cpu.core == other.core]
        if own:
            return (
                f"Core {other.core} sent a signal to its own {other.label}. The NoC address must "
                f"name the core that waits for it: {quote(own[0].site)}"
            )
        if (
            (strays := [it for it in other.unheeded() if it.adds])
            and not awaited.set_by
            and not other.set_by
        ):
            return (
                f"Core {other.core} waits for {awaited.label}, but the signals to it went to "
                f"{other.label}. If they were meant for this wait, name the same semaphore: "
                f"{quote(strays[0].site)}"
            )
    return ""


def _gone_past(semaphore: Semaphore, wanted: int) -> str:
    signals = _received(semaphore)
    senders = {signal.cpu.core for signal in signals}
    if len(signals) == len(senders) == len(semaphore.unheeded()) > wanted:
        return (
            f"The count has gone past the value: {folded('core', senders)} each signalled this "
            f"core once, and it expects {counted(wanted, 'signal')}. Either some of them signal "
            "the wrong core, or the number awaited is too small."
        )
    return "The count has gone past the value: was the semaphore reset after its last use?"


def _received(semaphore: Semaphore) -> list[Signal]:
    return [signal for _, signal in semaphore.log if signal is not semaphore.set_by]


def _last_copy(semaphore: Semaphore) -> Signal | None:
    signals = _received(semaphore)
    return signals[-1] if signals and not signals[-1].adds else None
