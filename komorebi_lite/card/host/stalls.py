"""Why a command did not finish: the card's own line, and the explanation that it cannot give."""

import inspect
import traceback
from collections import defaultdict

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.chip.semaphores import Semaphore
from komorebi_lite.card.grid import ROLES
from komorebi_lite.card.host import missing_signals
from komorebi_lite.card.host.command_loop import Job
from komorebi_lite.engine.faults import CommandTimeout, counted, folded
from komorebi_lite.engine.sites import Site, listing, notebook_call

_CORES_NAMED = 4
_CAUSES_SHOWN = 3
_EITHER_END = (
    " Either the kernel that should has left it out or has a loop of 0 turns, or this core has no "
    "work and must not wait.",
    " Either its consumer never waits on it, or it is too small for what comes before that.",
)


def timeout(machine: Machine, job: Job) -> CommandTimeout:
    """The error for a command that missed its deadline."""
    numbers = sorted(job.bodies_left)
    silent = [_card_words(machine.cores[number]) for number in numbers[:_CORES_NAMED]]
    if len(numbers) > _CORES_NAMED:
        silent.append(f"and {len(numbers) - _CORES_NAMED} more cores")
    command = job.command
    error = CommandTimeout(
        f"command {job.handle} timed out: slot {job.slot}, sequence {command.sequence}, group "
        f"first {command.first} count {command.count}; not reported: {'; '.join(silent) or 'none'}"
    )
    if machine.program.runs_once:
        error = CommandTimeout(
            f"{machine.program.name} did not finish on {folded('core', numbers)}"
        )
    error.handle, error.slot, error.sequence = job.handle, job.slot, command.sequence
    error.group, error.cores = (command.first, command.count), numbers
    error.add_note("\n" + explain(machine, job))
    return error


def explain(machine: Machine, job: Job) -> str:
    """What each kernel is doing on the cores that have not reported, with like cores folded."""
    alike: dict[object, list[Core]] = defaultdict(list)
    for number in sorted(job.bodies_left):
        core = machine.cores[number]
        states = [(c.site, c.finished, c.waiting_for and c.waiting_for.call) for c in _cpus(core)]
        alike[_suspicion(core), _headline(_culprit(core)), *states].append(core)
    groups = sorted(alike.values(), key=lambda cores: -_suspicion(cores[0]))
    slow = any(_is_busy(cpu) for cores in groups for cpu in _cpus(cores[0]))
    lines = [line for cores in groups[:_CAUSES_SHOWN] for line in _describe(cores, slow)]
    if rest := [core.number for cores in groups[_CAUSES_SHOWN:] for core in cores]:
        lines.append(f"Also unfinished: {folded('core', rest)}.")
    if slow or not groups:
        call = "launch(tensors, program" if machine.program.runs_once else "session.load(program"
        lines.append(
            "Nothing is stuck for good, but the time ran out. Look for a loop that never ends, or "
            f"allow more card time, as in {call}, deadline=5.0)."
        )
    else:
        shown = [cores[0] for cores in groups[:_CAUSES_SHOWN]]
        if _suspicion(shown[0]) == 1:
            shown = [core for core in shown if _suspicion(core)]
        lines += dict.fromkeys(_advice(core, job) for core in shown)
        lines.append("On a card this hangs until the deadline, with no explanation.")
    return "\n".join(lines)


def record_stuck(machine: Machine) -> None:
    """Put the waits that never ended in the trace."""
    cpus = [cpu for core in machine.cores.values() for cpu in _cpus(core)]
    end = max((cpu.now for cpu in cpus), default=0)
    for cpu in cpus:
        if wait := cpu.waiting_for:
            subject = wait.subject
            subject = subject.index if isinstance(subject, CircularBuffer) else subject
            subject = subject.label if isinstance(subject, Semaphore) else subject
            state = "wait" if wait.call in ("next", "returned") else "stuck"
            cpu.note(cpu.now, end, state, wait.call, subject, wait.amount)


def _cpus(core: Core) -> list[Cpu]:
    return list(core.cpus.values())


def _card_words(core: Core) -> str:
    words = [f"core {core.number}"]
    for role, otherwise in (("reader", "next"), ("writer", "complete")):
        cpu, where, reason = core.cpus.get(role), otherwise, "stop"
        if cpu and cpu.gave_up:
            reason, where = cpu.gave_up[:2]
        elif cpu and cpu.timed_wait:
            where = cpu.timed_wait.where
        elif cpu and cpu.waiting_for:
            where = cpu.waiting_for.call if cpu.waiting_for.subject is None else "data"
        words.append(f"{role} gave up ({reason}) in {where}")
    return " ".join(words)


def _is_busy(cpu: Cpu) -> bool:
    return not cpu.finished and not cpu.waiting_for


def _waits_on(cpu: Cpu, kind: type) -> bool:
    return bool(cpu.waiting_for) and isinstance(cpu.waiting_for.subject, kind)


def _suspicion(core: Core) -> int:
    """Cores that wait for a semaphore are more often the victims than the cause."""
    cpu = _culprit(core)
    return (
        bool(missing_signals.cause(cpu, core.semaphores.values()))
        if _waits_on(cpu, Semaphore)
        else 2
    )


def _other_end(cpu: Cpu) -> Cpu | None:
    ring = cpu.waiting_for.subject
    return ring.consumer if cpu.waiting_for.call == "cb_reserve_back" else ring.producer


def _culprit(core: Core) -> Cpu:
    """The kernel whose state best explains the others'."""

    def blame(cpu: Cpu) -> int:
        if cpu.finished or cpu.gave_up or _is_busy(cpu):
            return 6
        if _waits_on(cpu, Semaphore):
            return 3
        if not _waits_on(cpu, CircularBuffer):
            return 0
        other, wants_room = _other_end(cpu), cpu.waiting_for.call == "cb_reserve_back"
        ring = cpu.waiting_for.subject
        # Asking again and again for the same page is the mark of a missing pop or push.
        if other is cpu or (ring.waits if wants_room else ring.reserves) > 1:
            return 5
        if other and other.waiting_for and other.waiting_for.subject is not None:
            return 1 + wants_room
        # An end that nobody has taken may belong to a kernel that is itself stuck.
        if not other and any(_waits_on(it, Semaphore) for it in _cpus(core)):
            return 2
        return 4 if other or not (wants_room or cpu.actor == "writer") else 2

    return max(_cpus(core), key=blame)


def _headline(cpu: Cpu) -> str:
    if cpu.finished:
        return f"the {cpu.actor} kernel has ended, so the command cannot be finished"
    if _is_busy(cpu):
        return f"the {cpu.actor} kernel is still working"
    if cpu.gave_up:
        if cpu.gave_up.why:
            return f"the {cpu.actor} kernel gave up, because {cpu.gave_up.why}"
        return f"the {cpu.actor} kernel waited longer than the run's limit, and gave up"
    call, subject, amount = cpu.waiting_for
    if isinstance(subject, Semaphore):
        wanted = {"poll": "a change", "noc_semaphore_wait": f"exactly {amount}"}
        needs = wanted.get(call, f"at least {amount}")
        return f"{subject.label} holds {subject.value}, and the {cpu.actor} waits for {needs}"
    if subject is None:
        return "the command is behind another"
    held = f"{subject.full_pages} of {counted(subject.pages, 'page')}"
    if call == "cb_reserve_back":
        state = "is full" if subject.full_pages == subject.pages else f"has no room for {amount}"
        return f"{subject.label} {state} ({held})"
    return f"{subject.label} " + (f"holds only {held}" if subject.full_pages else "is empty")


def _describe(cores: list[Core], slow: bool) -> list[str]:
    core = cores[0]
    where = folded("core", [core.number for core in cores])
    culprit = _culprit(core)
    kernels = [cpu for cpu in _cpus(core) if cpu.actor in core.program.kernels]
    rows = [row for cpu in kernels for row in (_state(cpu), *_called_from(cpu))]
    subjects = [culprit.waiting_for.subject] if culprit.waiting_for else []
    if not _waits_on(culprit, Semaphore):
        awaited = [cpu.waiting_for.subject for cpu in _cpus(core) if cpu.waiting_for]
        # A buffer that one kernel fills and none takes from suggests a wrong number.
        subjects += [
            ring
            for ring in core.buffers.values()
            if ring.producer and (ring in awaited or (ring.pushed and not ring.consumer))
        ]
    accounts = [
        missing_signals.account(subject) if isinstance(subject, Semaphore) else _account(subject)
        for subject in dict.fromkeys(subjects)
        if subject
    ]
    prefix = f"On core {core.number}, " if len(cores) > 1 else ""
    return [
        f"{'Unfinished' if slow else 'Deadlock'} on {where}: {_headline(culprit)}.",
        *listing(rows + _unmatched_call(culprit)),
        *(f"  {prefix}{account}" for account in accounts),
    ]


def _called_from(cpu: Cpu) -> list[tuple[str, Site | None]]:
    """The learner's own call, when a kernel stands in a helper from elsewhere."""
    site = notebook_call(cpu.frame)
    is_idle = cpu.waiting_for and cpu.waiting_for.subject is None
    elsewhere = site and cpu.site and site[0] != cpu.site[0]
    # Compute's arithmetic runs on past a packer that waits, and is then in some later call.
    stack = traceback.walk_stack(cpu.frame) if cpu.frame else ()
    is_inside = cpu.site in [(frame.f_code.co_filename, line) for frame, line in stack]
    return [("  called from", site)] if elsewhere and is_inside and not is_idle else []


def _unmatched_call(cpu: Cpu) -> list[tuple[str, Site | None]]:
    """The other end's lines that bear on what this kernel is waiting for."""
    if _waits_on(cpu, Semaphore):
        return missing_signals.lines(cpu)
    if _waits_on(cpu, CircularBuffer) and (other := _other_end(cpu)):
        call, ring, _ = cpu.waiting_for
        if call == "cb_reserve_back" and ring.waited > ring.popped:
            return [(f"{other.actor}'s wait for more than it popped", ring.wait_site)]
        if call == "cb_wait_front" and ring.reserved > ring.pushed:
            return [(f"{other.actor}'s reserve of more than it pushed", ring.reserve_site)]
        if other.waiting_for and other.waiting_for.subject is None:
            if call == "cb_wait_front":
                return [(f"{other.actor}'s last reserve", ring.reserve_site)]
            return [(f"{other.actor}'s last wait", ring.wait_site)]
    return []


def _state(cpu: Cpu) -> tuple[str, Site | None]:
    if cpu.finished:
        when = "in the middle of a command" if cpu.command else "without taking this command"
        return f"{cpu.actor} has returned {when}; its last call was", cpu.site
    if _is_busy(cpu):
        return f"{cpu.actor} is working", cpu.site
    call, subject, amount = cpu.waiting_for
    if cpu.gave_up and subject is None:
        return f"{cpu.actor} gave up", cpu.site
    if call == "returned":
        return f"{cpu.actor} has returned", None
    if call == "next":
        return f"{cpu.actor} has finished its part of the command", None
    if call == "cdone":
        return f"{cpu.actor} has finished its part, and waits for the others", None
    if call == "cb_reserve_back":
        return f"{cpu.actor} waits for room in {subject.label}", cpu.site
    if call == "cb_wait_front":
        return f"{cpu.actor} waits for {counted(amount, 'page')} of {subject.label}", cpu.site
    return f"{cpu.actor} waits for {subject.label}", cpu.site


def _account(ring: CircularBuffer) -> str:
    """Both ends' counts."""
    if ring.producer is None:
        made = "no kernel has reserved or pushed a page"
    else:
        made = f"{ring.producer.actor} pushed {counted(ring.pushed, 'page')}"
        if ring.reserved > ring.pushed:
            made += f" and reserved {ring.reserved - ring.pushed} more that it has not pushed"
    if ring.consumer is None:
        taken = "no kernel has waited on it"
    elif ring.waits and not ring.popped:
        taken = f"{ring.consumer.actor} waited on it {counted(ring.waits, 'time')} and never popped"
    else:
        taken = f"{ring.consumer.actor} popped {ring.popped:,}"
        if ring.waits:
            taken += f", and has waited {counted(ring.waits, 'time')} since"
    return f"{ring.label}: {made}; {taken}."


def _advice(core: Core, job: Job) -> str:
    cpu = _culprit(core)
    if cpu.finished and not cpu.command:
        return (
            "A kernel does its work inside `for command in core.commands():`, or in C++ inside "
            "core.run(...), and stays there. To run one once, as tt-metal does, launch it with "
            "komorebi_lite.metal."
        )
    if cpu.finished:
        return (
            "A kernel stays in its loop over commands until the run stops, so it has no `return`. "
            "To skip the rest of a command use `continue`; to leave an inner loop, `break`; to "
            "give the host a value, core.result(value). In C++, a writer's body returns true."
        )
    if cpu.gave_up:
        if cpu.gave_up.why:
            return "The host's buffers and words must agree with what the kernel asks for."
        return "Allow longer waits, as in session.load(program, wait=10.0)."
    if _waits_on(cpu, Semaphore):
        return missing_signals.advice(cpu, core.semaphores.values())
    if not _waits_on(cpu, CircularBuffer):
        return "An earlier command on these cores has not finished."
    ring = cpu.waiting_for.subject
    if cpu.waiting_for.call == "cb_reserve_back" and ring.waited > ring.popped:
        return "A page stays taken until its consumer calls cb_pop_front."
    if cpu.waiting_for.call == "cb_wait_front" and ring.reserved > ring.pushed:
        return "A page reaches its consumer only when the producer calls cb_push_back."
    return _disagreement(cpu, core, job)


def _disagreement(cpu: Cpu, core: Core, job: Job) -> str:
    """How the two ends of the buffer that this kernel waits on have come to differ."""
    call, ring, amount = cpu.waiting_for
    other, wants_room = _other_end(cpu), call == "cb_reserve_back"
    if other is cpu:
        return f"The {cpu.actor} kernel is at both ends of {ring.label}, so it waits for itself."
    if other is None:
        missing = "has yet taken a page from" if wants_room else "has put a page into"
        absent = [role for role in ROLES if role not in core.program.kernels]
        lacks = f" The program has no {' and no '.join(absent)} kernel." if absent else ""
        unread = [it for it in core.buffers.values() if it.pushed and not it.consumer]
        blocked = [it for it in _cpus(core) if it.waiting_for and it.waiting_for.subject in unread]
        if blocked and not wants_room and not absent:
            return (
                f"The {cpu.actor} kernel wants {ring.label} first, but the {blocked[0].actor} has "
                f"filled {unread[0].label} and waits for room there. Either it must push "
                f"{ring.label} before those pages, or one of the two names the wrong buffer."
            )
        if unread and not wants_room:
            check = "If one belongs between them, add it. If not, check" if absent else "Check"
            return (
                f"No kernel {missing} {ring.label}, and none takes the pages that went into "
                f"{unread[0].label}.{lacks} {check} the buffer's number in both kernels."
            )
        return f"No kernel {missing} {ring.label}.{lacks or _EITHER_END[wants_room]}"
    if other.waiting_for and other.waiting_for.subject is not None:
        return (
            f"The {other.actor} kernel cannot help, because it waits for "
            f"{other.waiting_for.subject.label}. Both ends of a buffer must take its pages in the "
            "same order and in the same numbers."
        )
    done = f"popping {ring.popped:,}" if wants_room else f"pushing {ring.pushed:,}"
    wanted = (ring.pushed if wants_room else ring.popped) + amount
    words = f" The command's words are {job.command.args}." if job.command.args else ""
    return (
        f"The {other.actor} kernel ended its part after {done}, but the {cpu.actor} kernel expects "
        f"{counted(wanted, 'page')} or more to go through. {_whose_loop(other, cpu, core)}{words}"
    )


def _whose_loop(ended: Cpu, waiting: Cpu, core: Core) -> str:
    """A kernel from the notebook is likelier to be at fault than one that is imported."""
    kernels = [core.program.kernels[cpu.actor] for cpu in (ended, waiting)]
    match [it.__module__ == "__main__" for it in kernels if inspect.isfunction(it)]:
        case [True, False]:
            return f"So look at the loops of your {ended.actor} kernel: they handle too few pages."
        case [False, True]:
            return f"So look at the loops of your {waiting.actor} kernel: they want too many pages."
    return "So the first one's loop handles too few pages, or the second one's too many."
