"""Causes that a run of a sliced or multicast matmul shows. Each is "" if the run shows none."""

import ast
import inspect
import linecache
import re
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

import komorebi_lite as km
from course.given.measuring import Measured
from course.kit.judges.matmul import as_tiles
from course.kit.judges.tensors import Matrix
from komorebi_lite.card.grid import COLUMNS, ROWS
from komorebi_lite.engine.faults import counted
from komorebi_lite.engine.sites import quote, source
from komorebi_lite.engine.trace import Span

_FIRST_SLICE = "Turn pack_reconfig_l1_acc off for the first slice of every block."


def slip_with_sums(run: Measured, expected: Matrix) -> str:
    """For a run that ended with a wrong result."""
    made, right = (as_tiles(it).reshape(-1, 32 * 32) for it in (run.values, expected))
    packs, adds = run.calls("pack_tile"), run.calls("pack_reconfig_l1_acc")
    stored_once = run.count("dram_writes") == len(right)
    if packs >= 2 * len(right) and stored_once and not adds + run.calls("copy_tile"):
        return (
            f"Each output tile was packed {packs // len(right)} times, and each pack replaced the "
            "one before. Call pack_reconfig_l1_acc, so that later slices add to the first."
        )
    extra = next((it for it in made - right if it.any()), None)
    if adds and len(same := np.flatnonzero((right == extra).all(axis=1))):
        return f"It holds its own sum plus that of tile {same[0]}. {_FIRST_SLICE}"
    return ""


def slip_behind(error: Exception, trace: km.CardTrace) -> str:
    """For a run that ended with an error."""
    if swapped := swapped_arguments(trace):
        return swapped
    if "adds to page" in str(error):
        return f"The packer was adding before the page had a first value. {_FIRST_SLICE}"
    said = " ".join([str(error), *getattr(error, "__notes__", [])])
    if beside := re.search(r"rank (\d+) is not in a group of (\d+).*kernel of core (\d+)", said):
        return _rank_outside(trace.commands[0].count, *map(int, beside.groups()))
    if isinstance(error, IndexError):
        return _team_of_one(error)
    sends = [it for it in _transfers(trace) if it.subject[0].memory == "buffer"]
    sends = [it for it in sends if it.subject[1][0].memory == "buffer"]
    if isinstance(error, km.CommandTimeout):
        return _left_early(trace, sends) or _one_signal_short(said, trace)
    if getattr(error, "rule", "") == "lost-signal":
        return _shared_semaphore(error, trace)
    if sends and "nothing has been written" in str(error):
        return _both_ways(sends) or _sent_less(trace, sends) or _never_cleared(trace)
    return ""


def _team_of_one(error: IndexError) -> str:
    """A list of cores holds only the kernel's own, and the line wants its second."""
    for frame, _ in list(traceback.walk_tb(error.__traceback__))[-1:]:
        lists = [it for it in frame.f_locals.values() if isinstance(it, list | range | tuple)]
        text = "".join(linecache.getlines(frame.f_code.co_filename))
        if "multicast" in text and any(len(it) <= 1 for it in lists):
            return (
                "Here a team has only one core, so there is no receiver to look up. A team of one "
                "fetches, and skips the handshake and the multicast."
            )
    return ""


def _rank_outside(group: int, rank: int, count: int, core: int) -> str:
    """Each way in which that core could have come by that rank, among so many."""
    row, column = divmod(core, COLUMNS)
    down, across = (it + 1 for it in divmod(group - 1, COLUMNS))
    ways = []
    if rank == column and count == down != across:
        ways.append(
            f"That is its column, but {count} is the number of cores down. divmod(core.me(), "
            f"{COLUMNS}) gives the row first, and the row is the rank among the cores down."
        )
    elif rank == row and count == across != down:
        ways.append(
            f"That is its row, but the rectangle is {down} down and {count} across. So down and "
            "across are exchanged: in this call, or in the order of the command's words."
        )
    elif rank == column:
        ways.append(
            "If it is beside the rectangle, it gets the command too: give it an empty share, "
            "before you call km.partition."
        )
    elif rank == row:
        ways.append("The row is a rank among the cores down, and the column among those across.")
    if rank != row and any(rank == core // across for across in range(2, COLUMNS)):
        ways.append(
            f"Dividing its number by your rectangle's width could give {rank}. But core numbers "
            f"wrap at the card's width: use divmod(core.me(), {COLUMNS})."
        )
    place = f"Core {core} is in row {row}, column {column}, and gave the rank {rank}."
    return " ".join([place, *ways]) if ways else ""


def uncovered(run: Measured, expected: Matrix) -> str:
    """For a run that made too few products, and left some of the output unwritten."""
    first, count = run.event.group
    if count == 1:
        files = {span.site[0] for span in run.trace.spans if span.site}
        is_shared = any(".me()" in line for file in files for line in linecache.getlines(file))
        return is_shared * (
            f"The kernels share out the work by core.me(), but the command went to core {first} "
            "alone. Give submit a group that holds every core with a share."
        )
    last = first + count - 1
    reached = f"The command reached cores {first} to {last}, and {len(run.cores)} multiplied."
    across = len({core % COLUMNS for core in run.cores})
    down = count // across
    is_cut_off = max(run.cores) // COLUMNS == last // COLUMNS < down - 1 < ROWS
    if is_cut_off and across > 1 and count == down * across:
        return (
            f"{reached} That is {down} x {across} cores, but core numbers wrap at {COLUMNS}, so "
            f"such a rectangle ends at core {COLUMNS * (down - 1) + across - 1}. The group's count "
            f"must be {COLUMNS} * (down - 1) + across."
        )
    if count > 2 * COLUMNS and max(run.cores) < first + COLUMNS:
        return (
            f"{reached} No core below the first row had any work. km.partition gives a start and a "
            "length: does each share end at start + length?"
        )
    if lost := _remainder_lost(run, expected, across):
        return f"{reached} {lost}"
    return (
        f"{reached} Either the group leaves out a core that has a share, or the shares do not "
        "cover the output. A share ends at its start plus its length."
    )


def _remainder_lost(run: Measured, expected: Matrix, across: int) -> str:
    rows, columns = as_tiles(expected).shape[:2]
    down = len({core // COLUMNS for core in run.cores})
    if len(run.trace.origins) != (rows - rows % down) * (columns - columns % across):
        return ""
    return (
        f"Each made {rows // down} x {columns // across} tiles of the output's {rows} x {columns}. "
        "So `//` has lost the remainder, and some cores must take one more: km.partition does that."
    )


def swapped_arguments(trace: km.CardTrace) -> str:
    """A call to the card in which two variables each stand in the place named for the other."""
    for site in sorted({span.site for span in trace.spans if span.site}):
        with suppress(SyntaxError):
            match ast.parse(source(site)).body:
                case [ast.Expr(ast.Call(ast.Attribute(attr=call), given))] if method := getattr(
                    km.Compute, call, getattr(km.Reader, call, None)
                ):
                    names = [*inspect.signature(method).parameters][1:]
                    pairs = list(zip(names, map(ast.unparse, given), strict=False))
                    for name, value in pairs:
                        if name != value and (value, name) in pairs:
                            return f"{call} takes `{name}` before `{value}`:\n  {quote(site)}"
    return ""


def slip_with_loops(trace: km.CardTrace, expected: Matrix, products: int) -> str:
    """For a run that hung."""
    pages = int(np.prod(as_tiles(expected).shape[:2]))
    packs = trace.calls("pack_tile")
    if trace.count("tile_products") == products == packs * pages and 1 < packs != pages > 1:
        return (
            f"Compute made {counted(packs, 'sum')} of {pages} products, and the output needs "
            f"{pages} sums of {packs}. So the counts of its two loops are exchanged. Compare the "
            "order of its arguments in the host and in the kernel."
        )
    if short := _loop_too_short(trace, pages, products):
        return short
    stuck = [it for it in trace.spans if it.state == "stuck" and it.call.startswith("cb_")]
    is_done = len(trace.origins) == pages and trace.count("tile_products") == products
    if not is_done or len({it.actor for it in stuck}) != 1 or stuck[0].call != "cb_wait_front":
        return ""
    return (
        f"The output has {counted(pages, 'tile')}, and every one was already written. So the "
        f"{stuck[0].actor} kernel's loop has too many turns. It waits at {quote(stuck[0].site)}"
    )


def _loop_too_short(trace: km.CardTrace, pages: int, products: int) -> str:
    """On one core, a tile at a time, it is known how many turns each kernel's loops need."""
    pushes = {it.amount for it in trace.spans if it.call == "cb_push_back"}
    stuck = {it.actor for it in trace.spans if it.state == "stuck" and it.call.startswith("cb_")}
    is_plain = trace.count("dram_reads") == trace.calls("cb_push_back", actor="reader")
    is_plain &= len({at for name, _, at in trace.counters if name == "dram_reads"}) == 2
    if (
        len(trace.cores) > 1
        or not is_plain
        or pushes != {1}
        or not stuck
        or len(trace.commands) > 1
    ):
        return ""
    calls = [it.call for it in trace.spans if it.call in ("matmul_tiles", "tile_regs_commit")]
    steps = calls.index("tile_regs_commit") if "tile_regs_commit" in calls else products // pages
    if steps != products // pages:
        return (
            f"Compute added up {counted(steps, 'product')} for its first output tile, and Kt is "
            f"{products // pages}. Its inner loop must make Kt steps."
        )
    counts = {
        "reader": (trace.count("dram_reads"), 2 * products, "pushed", "2 x Mt x Nt x Kt"),
        "compute": (trace.calls("pack_tile"), pages, "packed", "Mt x Nt"),
        "writer": (trace.count("dram_writes"), pages, "stored", "Mt x Nt"),
    }
    for actor, (done, due, verb, rule) in counts.items():
        if actor not in stuck and 0 < done < due:
            return (
                f"The {actor} kernel {verb} {counted(done, 'tile')} and ended. This product needs "
                f"{rule}, which is {due}. So that kernel's loops have too few turns."
            )
    return ""


def _transfers(trace: km.CardTrace) -> Iterator[Span]:
    return (span for span in trace.spans if span.state == "transfer")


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


def _one_signal_short(said: str, trace: km.CardTrace) -> str:
    found = re.search(r"on cores? (\d+).*holds (\d+), and the \w+ waits for \D*(\d+)", said)
    if not found or int(found[3]) != int(found[2]) + 1:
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
                "one signal more. Does the count include the sender itself, or a core that has no "
                "work?"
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
                f"multicast only {send.amount:,}. The size is this slice's number of tiles, times "
                "the bytes in a tile."
            )
    return ""


def _never_cleared(trace: km.CardTrace) -> str:
    for core in trace.cores:
        if trace.calls("noc_semaphore_inc", core) > 2 and not (
            trace.calls("noc_semaphore_set", core) or trace.calls("noc_semaphore_wait_min", core)
        ):
            return (
                f"Core {core} never sets a semaphore back to 0, so its second wait ends at once. "
                'Clear "arrived" straight after waiting for it.'
            )
    return ""
