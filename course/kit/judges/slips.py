"""Causes that a run of a whole matmul shows. Each is "" if the run shows none."""

import ast
import inspect
import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import takewhile

import numpy as np

import komorebi_lite as km
from autograder import Settled
from course.given.measuring import Measured
from course.kit.judges.matmul import as_tiles
from course.kit.judges.sizing import text_of
from course.kit.judges.teams import slip_in_a_team
from course.kit.judges.tensors import Matrix
from course.kit.provenance import own_lines
from komorebi_lite.card.grid import COLUMNS, ROWS
from komorebi_lite.engine.faults import counted
from komorebi_lite.engine.sites import quote, source

_FIRST_SLICE = "Turn pack_reconfig_l1_acc off for the first slice of every block."
_EMPTY_PART = (
    "A size is 0 bytes when a core's part has no tiles. Use no more rows of cores than the output "
    "has rows of tiles, and the same for columns. If you do, check which sizes the parts are "
    "cut from."
)

_GIVEN_UP_BY = {"cb_wait_front": "cb_pop_front", "cb_reserve_back": "cb_push_back"}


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
    if "a transfer of 0 bytes" in str(error):
        return Settled(_EMPTY_PART)
    said = " ".join([str(error), *getattr(error, "__notes__", [])])
    if beside := re.search(r"rank (\d+) is not in a group of (\d+).*kernel of core (\d+)", said):
        return _rank_outside(trace.commands[0].count, *map(int, beside.groups()))
    if getattr(error, "rule", "") == "wrong-register" and "matmul_block" in said:
        return (
            "matmul_block fills rt x ct registers with no gaps, row by row: the tile in row r and "
            "column c is in register r * ct + c. At an edge, ct can be smaller than usual."
        )
    if ring := re.search(r"pages from page \d+ of (\d+) cross the end of buffer (\S+);", said):
        return _ring_misfit(int(ring[1]), ring[2], trace)
    if "is not inside 120 cores" in said and "this count is" not in said:
        return (
            f"The card has {ROWS} rows of {COLUMNS} cores, and the rectangle must fit in it. Limit "
            "down and across with `min`, however many tiles there are."
        )
    if isinstance(error, km.CommandTimeout) and (pops := slip_with_pops(trace)):
        return pops
    if "read is still in flight" in said and (overrun := _reserved_past_the_end(trace)):
        return overrun
    if "outside what it has reserved (0 pages)" in said and (pushed := _pushed_early(trace)):
        return pushed
    is_hung = isinstance(error, km.CommandTimeout)
    return slip_in_a_team(error, said, trace) or (unequal_counts(trace) if is_hung else "")


def _reserved_past_the_end(trace: km.CardTrace) -> str:
    sizes = {it.index: it.pages for it in trace.program.buffers}
    pushed: Counter[tuple[int, int]] = Counter()
    for it in (span for span in trace.spans if span.state == "work"):
        if it.call == "cb_push_back":
            pushed[it.core, it.subject] += it.amount
        elif it.call == "cb_reserve_back":
            pages = sizes[it.subject]
            if (start := pushed[it.core, it.subject] % pages) + it.amount > pages:
                why = unequal_counts(trace) or _ring_misfit(pages, str(it.subject), trace)
                return (
                    f"The {it.amount} pages reserved from page {start} of buffer {it.subject} run "
                    f"past its end, into the next buffer. {why}"
                ).strip()
    return ""


def _pushed_early(trace: km.CardTrace) -> str:
    """Compute pushed its block, and then went on to add a slice to it."""
    ends = defaultdict(list)
    for it in (span for span in trace.spans if (span.actor, span.state) == ("compute", "work")):
        if it.call in ("cb_reserve_back", "cb_push_back"):
            ends[it.core].append(it)
    for core, own in sorted(ends.items()):
        is_sliced = trace.calls("pack_reconfig_l1_acc", core) and trace.calls("cb_pop_front", core)
        if is_sliced and [it.call for it in own] == ["cb_reserve_back", "cb_push_back"]:
            reserve, push = own
            return (
                f"Compute pushed buffer {push.subject}, and then packed into it with no new "
                "reserve. Each block needs one reserve before its first slice, and one push after "
                f"its last.{own_lines(reserve.site, push.site)}"
            )
    return ""


def unequal_counts(trace: km.CardTrace) -> str:
    """A kernel took some pages of a buffer, gave up fewer in one call, and went on."""
    calls = defaultdict(list)
    for it in trace.spans:
        if it.state == "work" and it.call in (*_GIVEN_UP_BY, *_GIVEN_UP_BY.values()):
            is_front = it.call.endswith("front")
            calls[it.core, it.actor, it.subject, is_front].append(it)
    for own in calls.values():
        for took, gave, *after in (own[at : at + 3] for at in range(len(own) - 1)):
            is_all = _GIVEN_UP_BY.get(took.call) == gave.call not in (it.call for it in after)
            if is_all and gave.amount < took.amount:
                return (
                    f"{took.call} was given {took.amount} pages of buffer {took.subject}, and the "
                    f"{gave.call} after it only {gave.amount}. The two counts must be equal."
                    f"{own_lines(took.site, gave.site)}"
                )
    return ""


def slip_with_pops(trace: km.CardTrace) -> str:
    """Compute waited for a slice several times in a row, and so took the same one each time."""
    calls = (it for it in trace.spans if it.actor == "compute" and it.core == trace.cores[0])
    inputs = [
        it for it in calls if it.call in ("cb_wait_front", "cb_pop_front") and it.state == "work"
    ]
    for buffer in sorted({it.subject for it in inputs if it.amount > 1}):
        own = [it for it in inputs if it.subject == buffer]
        waits = list(takewhile(lambda it: it.call == "cb_wait_front", own))
        is_sliced = trace.calls("pack_reconfig_l1_acc") and len({it.amount for it in waits}) == 1
        if is_sliced and 1 < len(waits) < len(own):
            return (
                f"Compute waited on buffer {buffer} {len(waits)} times before its first pop, so it "
                "took the same slice each time. The pops belong inside the loop over the slices."
            )
    return ""


def _ring_misfit(pages: int, name: str, trace: km.CardTrace) -> str:
    sizes = {it.index: it.pages for it in trace.program.buffers}
    taken = {(it.subject, it.amount) for it in trace.spans if it.call == "cb_reserve_back"}
    for buffer, count in sorted(taken):
        is_steady = sum(it == buffer for it, _ in taken) == 1
        is_named = not name.isdigit() or buffer == int(name)
        if is_steady and is_named and sizes[buffer] == pages and pages % count:
            return (
                f"Buffer {buffer} has {pages} pages, and each reserve takes {count}. The host must "
                f"size it from the same numbers as that reserve, such as 2 x {count} pages."
            )
    return ""


def _rank_outside(group: int, rank: int, count: int, core: int) -> str:
    """Each way in which that core could have come by that rank, among so many."""
    row, column = divmod(core, COLUMNS)
    down, across = (it + 1 for it in divmod(group - 1, COLUMNS))
    ways = []
    too_tall = f"either the group has a row too many (use {COLUMNS} * (down - 1) + across), or "
    if rank == column and count == down != across:
        ways.append(
            f"That is its column, but {count} is the number of cores down. divmod(core.me(), "
            f"{COLUMNS}) gives the row first, and the row is the rank among the cores down."
        )
    elif rank == row and count == across != down:
        ways.append(
            f"That is its row, and the host sent the command to {down} rows of {count} cores. So "
            + too_tall * (down == count + 1)
            + "down and across are exchanged: in this call, in a call that passes them on, or in "
            "the order of the command's words."
        )
    elif rank == column:
        ways.append(
            "If it is beside the rectangle, it gets the command too: give it an empty share, "
            "before you call km.partition."
            + f" If you test for that, the test must include column {count}."
            * (rank == count)
        )
    elif rank == row:
        ways.append(
            f"That is its row, and the host sent the command to {down} rows of cores. So the count "
            f"must be {down}, or a multiple of it if each row takes several parts."
        )
    if rank != row and any(rank == core // across for across in range(2, COLUMNS)):
        ways.append(
            f"Dividing its number by your rectangle's width could give {rank}. But core numbers "
            f"wrap at the card's width: use divmod(core.me(), {COLUMNS})."
        )
    if not ways and count in (down, across) and rank % count in (row, column):
        ways.append(
            "If a core takes several parts in turn, the count is the number of all the parts: the "
            "cores in that direction, times the turns."
        )
    place = f"Core {core} is in row {row}, column {column}, and gave the rank {rank}."
    return " ".join([place, *ways]) if ways else ""


def uncovered(run: Measured, expected: Matrix) -> str:
    """For a run that made too few products, and left some of the output unwritten."""
    first, count = run.event.group
    if count == 1:
        return (".me()" in text_of(run.trace)) * (
            f"The kernels share out the work by core.me(), but the command went to core {first} "
            "alone. Give submit a group that holds every core with a share."
        )
    last = first + count - 1
    reached = f"The command reached cores {first} to {last}, and {len(run.cores)} multiplied."
    across = len({core % COLUMNS for core in run.cores})
    down = count // across
    is_cut_off = max(run.cores) // COLUMNS == last // COLUMNS < down - 1 < ROWS
    rows, columns = as_tiles(expected).shape[:2]
    is_cut_off &= all(page // columns < rows - 1 for _, page in run.trace.origins)
    if is_cut_off and across > 1 and count == down * across:
        return (
            f"{reached} The group's count is {down} x {across}, but core numbers wrap at "
            f"{COLUMNS}, so such a rectangle ends at core {COLUMNS * (down - 1) + across - 1}. The "
            f"count must be {COLUMNS} * (down - 1) + across."
        )
    if count > 2 * COLUMNS and max(run.cores) < first + COLUMNS:
        return (
            f"{reached} No core below the first row had any work. km.partition gives a start and a "
            "length: does each share end at start + length?"
        )
    if lost := _remainder_lost(run, expected, across):
        return f"{reached} {lost}"
    if paired := re.search(r"\bfor .* in zip\(.*", text_of(run.trace)):
        return (
            f"{reached} Some blocks are never made. `zip` pairs the first with the first, and so "
            "on, but a core needs every pair of a row part and a column part. If `"
            f"{paired[0].strip(' ]')}` lists its blocks, use two loops in its place."
        )
    if short := _ends_early(run, expected):
        return f"{reached} {short}"
    return (
        f"{reached} Either the group leaves out a core that has a share, or the shares do not "
        "cover the output, or a core's blocks do not cover its share."
    )


def _ends_early(run: Measured, expected: Matrix) -> str:
    """The tiles that were written are whole rows from the top, or whole columns from the left."""
    shape = as_tiles(expected).shape[:2]
    written = {divmod(page, shape[1]) for _, page in run.trace.origins}
    for axis, (name, size) in enumerate((("row", "Mt"), ("column", "Nt"))):
        end = 1 + max((it[axis] for it in written), default=-1)
        if written == {it for it in np.ndindex(shape) if it[axis] < end}:
            return (
                f"The blocks cover the first {counted(end, f'tile {name}')}, and {size} is "
                f"{shape[axis]}. So the {name}s are not all shared out. Look at the size that is "
                "cut into shares, at each core's count of blocks, and at the command's group."
            )
    return ""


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
        f"{stuck[0].actor} kernel's loop has too many turns. It waits at\n  {quote(stuck[0].site)}"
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
    made, popped = trace.calls("matmul_tiles"), trace.calls("cb_pop_front", actor="compute")
    if "compute" not in stuck and made == products and popped < 2 * made:
        return (
            f"Compute made {made} products, and popped only {popped} tiles. Each product takes the "
            "front tile of both buffers, so both pops belong inside the loop over K."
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
