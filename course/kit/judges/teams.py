"""Slips in a multicast matmul's teams and handshakes. Each is "" if the run shows none."""

import linecache
import re
import traceback
from collections import defaultdict
from collections.abc import Iterator

import komorebi_lite as km
from course.kit.provenance import own_lines
from komorebi_lite.card.grid import COLUMNS
from komorebi_lite.engine.trace import Span


def slip_in_a_team(error: Exception, said: str, trace: km.CardTrace) -> str:
    """`said` is the error's message, with its notes."""
    if (values := list(trace.program.semaphores))[1:] and values == list(range(len(values))):
        return (
            f"semaphores={values} gives each semaphore's first value, not its number. So some do "
            "not start at 0, and a wait ends too soon. Give 0 for each."
        )
    if isinstance(error, IndexError):
        return _team_of_one(error)
    sends = [it for it in _transfers(trace) if it.subject[0].memory == "buffer"]
    sends = [it for it in sends if it.subject[1][0].memory == "buffer"]
    if isinstance(error, km.CommandTimeout):
        return (
            _out_of_line(trace)
            or _nobody_signals(said, trace)
            or _left_early(trace, sends)
            or _too_few_signals(said, trace)
        )
    if getattr(error, "rule", "") == "lost-signal":
        return _shared_semaphore(error, trace)
    if getattr(error, "rule", "") == "race":
        return never_cleared(trace)
    if "nothing has been written" not in str(error):
        return ""
    slip = sends and (_both_ways(sends) or _sent_less(trace, sends) or never_cleared(trace))
    found = re.search(r"Core (\d+), compute: unpacks page \d+ of buffer (\d+)", said)
    return slip or (_pushed_empty(int(found[1]), int(found[2]), trace) if found else "")


def _pushed_empty(core: int, buffer: int, trace: km.CardTrace) -> str:
    ends = (end for it in _transfers(trace) for end in it.subject[1])
    if not trace.program.semaphores or ("buffer", core, buffer) in (end[:3] for end in ends):
        return ""
    return (
        f"Core {core} pushed buffer {buffer}, but had neither fetched into it nor been sent "
        'anything. Every receiver takes part in the handshake: it signals "ready", and waits for '
        '"arrived", before its push.'
    )


def _team_of_one(error: IndexError) -> str:
    """The line looks up a core in a list that has one or none."""
    for frame, number in list(traceback.walk_tb(error.__traceback__))[-1:]:
        file = frame.f_code.co_filename
        line, text = linecache.getline(file, number), "".join(linecache.getlines(file))
        for name in re.findall(r"(\w+)\[", line) if "multicast" in text else ():
            if isinstance(cores := frame.f_locals.get(name), list | range | tuple) and not cores:
                return (
                    f"`{name}` is empty. If it is a team, look at where it starts and ends: both "
                    "are core numbers. If it is the receivers, a team of one has none: it fetches, "
                    "and skips the handshake and the multicast."
                )
            if isinstance(cores, list | range | tuple) and len(cores) == 1:
                return (
                    "Here a team has only one core, so there is no receiver to look up. A team of "
                    "one fetches, and skips the handshake and the multicast."
                )
    return ""


def _transfers(trace: km.CardTrace) -> Iterator[Span]:
    return (span for span in trace.spans if span.state == "transfer")


def _out_of_line(trace: km.CardTrace) -> str:
    """A signal or a tile for one core, which shares no strip with its sender."""
    for span in _transfers(trace):
        start, ends = span.subject
        if len(ends) > 1 or "dram" in (start.memory, ends[0].memory):
            continue
        ours, theirs = divmod(span.core, COLUMNS), divmod(ends[0].where, COLUMNS)
        if ours[0] != theirs[0] and ours[1] != theirs[1]:
            return (
                f"Core {span.core}, at (row, column) {ours}, sent to core {ends[0].where}, at "
                f"{theirs}. They share no row or column, so they are not in one team. Look at "
                f"how that core's number is worked out: it is {COLUMNS} * row + column, however "
                "wide your rectangle is."
            )
    return ""


def _nobody_signals(said: str, trace: km.CardTrace) -> str:
    """A sender waits for its first "ready"."""
    stuck = [it for it in trace.spans if it.state == "stuck" and "semaphore_wait" in it.call]
    if (
        not stuck
        or "has had no signal since the run began" not in said
        or trace.count("multicasts")
    ):
        return ""
    idle = {core for core in trace.cores if not trace.calls("cb_reserve_back", core)}
    sender = min(it.core for it in stuck)
    if idle & {sender + 1, sender + COLUMNS} and not trace.count("signals"):
        return (
            f"Core {sender} waits for its team, but the others ended without starting a block. "
            "If they are outside the rectangle, the team and its count must leave them out. If "
            "they are inside, each needs the same number of blocks: look at how a core lists "
            "its own."
        )
    if set(trace.cores) - idle == {sender}:
        return (
            f"Core {sender} waits for a signal, but it is the only core at work. Either its team "
            "counts cores that are outside the rectangle, or the command's group leaves the team "
            "out. A team of one skips the handshake and the multicast."
        )
    return (not trace.count("signals")) * (
        'No core signalled another. A receiver says "ready" with noc_semaphore_inc, at the NoC '
        "address of the sender's semaphore. Setting its own does not reach the sender."
    )


def _left_early(trace: km.CardTrace, sends: list[Span]) -> str:
    stuck = {(it.core, it.actor): it.call for it in trace.spans if it.state == "stuck"}
    for send in sends:
        team = [send.core, *(end.where for end in send.subject[1])]
        waiting = [it for it in team if "semaphore_wait" in stuck.get((it, send.actor), "")]
        done = [it for it in team if stuck.get((it, send.actor), "next") in ("next", "cdone")]
        if waiting and done and trace.calls("cb_push_back", waiting[0], send.actor):
            return (
                f"Core {done[0]} has finished, but core {waiting[0]} of the same team waits for "
                "another handshake. All cores of a team must make the same number of blocks."
            )
    return ""


def _too_few_signals(said: str, trace: km.CardTrace) -> str:
    found = re.search(r"on cores? (\d+).*holds (\d+), and the \w+ waits for \D*(\d+)", said)
    if not found or int(found[3]) <= int(found[2]):
        return ""
    owner, held = int(found[1]), int(found[2])
    signals = [it for it in _transfers(trace) if it.subject[1][0].memory == "semaphore"]
    heard = {it.core for it in signals if [end.where for end in it.subject[1]] == [owner]}
    waiting = {it.core for it in trace.spans if it.state == "stuck" and "semaphore" in it.call}
    for line in (lambda core: core // COLUMNS, lambda core: core % COLUMNS):
        team = {core for core in waiting if line(core) == line(owner)} - {owner}
        if held and len(team) == held and team <= heard:
            return (
                f"Core {owner} has heard from all {held} of the cores that wait for it, and wants "
                f"{found[3]}. Does the count include the sender itself, or cores that are outside "
                "the rectangle or have no work? Or does the command's group end too soon?"
            )
    return ""


def _shared_semaphore(error: Exception, trace: km.CardTrace) -> str:
    if not (found := re.search(r"Core (\d+).*signals semaphore \d+ on core (\d+)", str(error))):
        return ""
    late, owner = map(int, found.groups())
    signals = [it for it in _transfers(trace) if it.subject[1][0].memory == "semaphore"]
    earlier = [it.core for it in signals if [end.where for end in it.subject[1]] == [owner]]
    in_its_row = {core // COLUMNS == owner // COLUMNS for core in (late, *earlier)}
    if len(in_its_row) == 2 and len({it.subject[1][0].holder for it in signals}) <= 2:
        return (
            f"Core {owner}'s row and its column use the same semaphores. Each team needs a pair of "
            "its own."
        )
    return ""


def _both_ways(sends: list[Span]) -> str:
    along_a_row = {it.core // COLUMNS == it.subject[1][0].where // COLUMNS for it in sends}
    buffers = {it.subject[0].holder for it in sends}
    if len(along_a_row) == 2 and len(buffers) == 1:
        return (
            f"Buffer {min(buffers)} was multicast both along the rows and down the columns. The "
            "rows share A's buffer, and the columns share B's."
        )
    return ""


def _sent_less(trace: km.CardTrace, sends: list[Span]) -> str:
    """Compares what each sender first fetched into a buffer with what it then sent."""
    filled = defaultdict(list)
    for span in _transfers(trace):
        for end in span.subject[1]:
            if end.memory == "buffer":
                filled[end.where, end.holder].append(span)
    firsts = {(it.core, it.subject[0].holder): it for it in sorted(sends, key=lambda s: -s.start)}
    for (core, buffer), send in sorted(firsts.items()):
        fetched = [it.amount for it in filled[core, buffer] if it.start < send.start]
        if not fetched:
            return (
                f"Core {core} multicast buffer {buffer}, but had fetched nothing into it. The "
                "sender of a team must be the one that fetches."
            )
        if send.amount < sum(fetched):
            return (
                f"Core {core} fetched {sum(fetched):,} bytes into buffer {buffer}, and then "
                f"multicast only {send.amount:,} bytes. The size is the bytes in a tile, times the "
                f"slice's number of tiles. That number is {len(fetched)} here: count the rows and "
                f"columns of this buffer's own input.{own_lines(send.site)}"
            )
    return ""


def never_cleared(trace: km.CardTrace) -> str:
    for core in trace.cores:
        if trace.calls("noc_semaphore_wait", core) > trace.calls("noc_semaphore_set", core) + 1:
            return (
                f"Core {core} waits for a semaphore again, and never sets it back to 0. It still "
                'holds the last signal, so the wait ends at once. Clear "arrived" straight after '
                "waiting for it."
            )
    return ""
