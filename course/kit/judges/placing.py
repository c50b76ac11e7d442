"""Why a matmul's right sums ended in the wrong pages of the output."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from course.kit.judges.replay import Pack, Position, Replay, Stored, Term, Write
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.engine.sites import Site, source

_SHOWN = 6


def made_for(terms: list[Term]) -> Position | None:
    """The output tile to which all of these products belong."""
    pairs = [(it[0].tile, it[1].tile) for it in terms if it]
    found = {(x.row, y.column) for x, y in pairs if x and y}
    return found.pop() if len(found) == 1 else None


def how_it_was_misplaced(replay: Replay, out: Stored, write: Write) -> str:
    """`write` stored a whole sum, but another output tile's."""
    own = [it for it in replay.writes if it.slot.core == write.slot.core]
    if len(repeats := [it.slot for it in own if it.is_repeat]) >= len(own) / 2:
        return replay.look(
            f"Page {repeats[0].page} of buffer {repeats[0].buffer} was sent to DRAM again and "
            "again, with no new tile in it. Each write needs the L1 address of its own tile: add "
            "the tile's place in the block, times the bytes in a page",
            "write",
        )
    if stride := _stride(replay, out):
        return stride
    if (times := sum(it.position == write.position for it in own)) > 1:
        return replay.look(
            f"The writer stored {times} different tiles in that one page of DRAM. A tile's page "
            "number is its row in the whole output times Nt, plus its column there. Both must "
            "include where the block starts",
            "write",
        )
    start = max(0, own.index(write) - _SHOWN // 2)
    shown = own[start : start + _SHOWN]
    found, stored = (
        _listed(made_for(it.terms) for it in shown),
        _listed(it.position for it in shown),
    )
    orders = f"The sums are right. The writer found tiles {found}, and stored them as {stored}."
    packs = [it for it in replay.packs if it.slot.core == write.slot.core]
    if max(it.round for it in packs) == len(packs):
        return replay.look(
            f"{orders} Compute finishes the tiles in the order in which their inputs come, so the "
            "loops round these lines must be nested in the same order",
            *("A", "B", "write") if _is_one_at_a_time(write) else ("matmul", "pack", "write"),
        )
    return f"{orders} {_slip_in_packing(replay, packs, own, write)}"


def how_it_was_left_out(replay: Replay, out: Stored, position: Position) -> str:
    """No write reached this output tile."""
    if stride := _stride(replay, out):
        return stride
    writers = defaultdict(set)
    for it in replay.writes:
        writers[it.position].add(it.slot.core)
    if shared := [(it, cores) for it, cores in writers.items() if len(cores) > 1]:
        tile, cores = shared[0]
        found = (
            f"Output tile {tile} was written by {folded('core', cores)}, and {position} by none."
        )
        if len(cores) == len({it.slot.core for it in replay.writes}):
            return (
                f"{found} Every core works on the same part. A core's rows and columns must count "
                "from where its own share starts, not from 0."
            )
        firsts = {it.slot.core: it.position for it in reversed(replay.writes)}
        for axis, name in enumerate(("row", "column")):
            wanted = {it for it in out.positions if it[axis] <= max(at[axis] for at in writers)}
            if set(writers) == wanted and not any(it[axis] for it in firsts.values()):
                return replay.look(
                    f"{found} No core wrote past tile {name} {max(wanted)[axis]}. A core's {name}s "
                    "must count from where its own share starts, not from 0. Either every share "
                    "is made to start at 0, or the start is lost on its way to this line",
                    "write",
                )
        return (
            f"{found} So these cores take the same part, and another part is left out. Look at how "
            "a core works out its own part from its place in the rectangle. If it takes several "
            "parts in turn, each turn must skip the parts of the other rows or columns of cores."
        )
    for (core, tile), times in Counter((it.slot.core, it.position) for it in replay.writes).items():
        made = {made_for(it.terms) for it in replay.writes if it.position == tile}
        if times > 1 and made == {tile}:
            return (
                f"Core {core} made and stored output tile {tile} {times} times, and no core made "
                f"{position}. So it takes the same block again. Each turn of a core's loop over "
                "its blocks must move on to another block."
            )
    return ""


def why_it_was_packed_over(replay: Replay) -> str:
    """For a run in which the emulator saw a pack replace a tile that nothing had read."""
    again = [it for it in replay.packs if it.earlier and made_for(it.terms)]
    for pack in again:
        old, new = made_for(pack.earlier), made_for(pack.terms)
        if old and old != new:
            return replay.look(
                f"Output tiles {old} and {new} were both packed into page {pack.slot.page}. A "
                "tile's page is its row in the block times the block's width, plus its column in "
                "the block. Both include where the sub-block starts, and stay inside the block",
                "pack",
            )
    for pack in again:
        if _steps(pack.terms) & _steps(pack.earlier):
            return replay.look(
                f"Output tile {made_for(pack.terms)} was made twice from the same tiles. So the "
                "sub-blocks overlap: each loop round this call must step by the sub-block's size",
                "matmul",
            )
    return bool(again) * (
        "A later slice's sum replaced an earlier one's. pack_reconfig_l1_acc must be off for the "
        "first slice of each block, and on for every other slice, starting with the second. It "
        "acts only on the packs that come after it, so call it before the slice's packs."
    )


def _steps(terms: list[Term]) -> set[int]:
    return {it[0].tile.column for it in terms if it and it[0].tile}


def _listed(positions: Iterable[Position | None]) -> str:
    return ", ".join(str(it or "?") for it in positions)


def _is_one_at_a_time(write: Write) -> bool:
    return all(it and it[0].place == it[1].place == 0 for it in write.terms)


def _stride(replay: Replay, out: Stored) -> str:
    pages = {
        made_for(it.terms): it.position[0] * out.width + it.position[1] for it in replay.writes
    }
    used = pages.get((1, 0), out.width)
    if used == out.width or any(it and page != it[0] * used + it[1] for it, page in pages.items()):
        return ""
    return replay.look(
        f"The output was written with a stride of {used}. But in DRAM a row of the output is Nt "
        f"tiles wide, which is {out.width} here. Look at the page number",
        "write",
    )


def _slip_in_packing(replay: Replay, packs: list[Pack], writes: list[Write], write: Write) -> str:
    calls = [_arguments(it) for it in replay.sites["pack"]]
    if (3, 0) in calls:
        return replay.look("pack_tile ignores its index without out_of_order_output=True", "pack")
    if (2, 0) in calls:
        return replay.look(
            "Without an index, pack_tile fills the pages in the order of its calls, which is "
            "sub-block by sub-block. Give each tile its page, with out_of_order_output=True",
            "pack",
        )
    rounds = defaultdict(list)
    for it in packs:
        rounds[it.round].append(it)
    for together in rounds.values():
        registers = [it.register for it in sorted(together, key=lambda it: it.slot.page)]
        if registers != sorted(set(registers)):
            return replay.look(
                f"A sub-block's pages were filled from registers {str(registers)[1:-1]}, in that "
                "order. But matmul_block fills the registers row by row: the tile in row r and "
                "column c of the sub-block is in register r * ct + c",
                "pack",
            )
    row, column = write.position
    packed = {made_for(it.terms): it.slot.page for it in packs}
    taken = {it.position: it.slot.page for it in writes}
    is_each_packed_once = all(packed[made_for(it.terms)] == it.slot.page for it in packs)
    for upper, lower in pairwise((it, column) for it in range(max(row - 1, 0), row + 2)):
        if {upper, lower} <= packed.keys() & taken.keys() and is_each_packed_once:
            ours, theirs = packed[lower] - packed[upper], taken[lower] - taken[upper]
            if ours != theirs and min(ours, theirs) > 0:
                return replay.look(
                    f"In this block, compute puts the rows {counted(ours, 'page')} apart in the "
                    f"buffer, and the writer takes them {theirs} apart. The two must use the same "
                    "stride",
                    "pack",
                    "write",
                )
    return replay.look(
        "Either a tile's page in the buffer differs between these lines, or its page number in "
        "DRAM is wrong",
        "pack",
        "write",
    )


def _arguments(site: Site) -> tuple[int, int] | None:
    """How many a line's call of pack_tile has, by position and by name."""
    with suppress(SyntaxError):
        match ast.parse(source(site)).body:
            case [ast.Expr(ast.Call(ast.Attribute(attr="pack_tile"), given, named))]:
                return len(given), len(named)
    return None
