"""Following a wrong output tile of a matmul back through the trace, to the lines that made it."""

from collections import Counter

import komorebi_lite as km
from course.kit.judges.placing import how_it_was_left_out, how_it_was_misplaced, made_for
from course.kit.judges.replay import Position, Replay, Stored, Taken, Tile
from komorebi_lite.engine.faults import counted, folded
from komorebi_lite.numerics.tiles import TILE

OPENING = "Output tile"
_TERMS_SHOWN = 3
_TILES_SHOWN = 5

Pair = tuple[Tile, Tile]


def how_it_was_made(
    trace: km.CardTrace, a: Stored, b: Stored, out: Stored, position: Position
) -> str:
    """The tiles that went into this output tile and the lines that chose them, if any is wrong."""
    if trace.dropped or any(it.tensor.layout != "tile" for it in (a, b, out)):
        return ""
    replay = Replay(trace, a, b, out)
    if not (writes := [it for it in replay.writes if it.position == position]):
        return how_it_was_left_out(replay, out, position)
    made = writes[-1].terms
    taken = [it for it in made if it and (_name(it[0]), _name(it[1])) == ("A", "B")]
    if not taken or len(taken) < len(made):
        return ""
    (row, column), steps = position, range(-(-a.shape[1] // TILE))
    terms = [(x.tile, y.tile) for x, y in taken if x.tile and y.tile]
    # The host may have padded K with whole tiles of zeros.
    terms = [(x, y) for x, y in terms if x.column in steps or y.row in steps]
    right = [(Tile("A", row, k), Tile("B", k, column)) for k in steps]
    opening = f"{OPENING} {position} should add up A({row}, k) x B(k, {column}), counted in tiles"
    if strangers := [it for it in terms if it not in right]:
        among = "" if len(strangers) == len(terms) else ", among its other products"
        found = f"{opening}, but it was given {_spelt(strangers)}{among}."
    elif missing := [it for it in right if it not in terms]:
        found = f"{opening}, but it lacks {_spelt(missing)}."
    elif repeated := [it for it, times in Counter(terms).items() if times > 1]:
        found = f"{opening}, but it got {_spelt(repeated)} more than once."
    else:
        return ""
    if stride := _stride(replay, a, b, terms, right):
        return stride
    cause = _unread(replay, a, b) or _unsent(replay, taken, right) or _stale(replay, taken, right)
    is_whole = len(terms) == len(right) and all(x.column == y.row for x, y in terms)
    is_anothers = is_whole and strangers and made_for(made)
    cause = cause or ("" if is_anothers else _by_columns(replay, a, b, taken))
    cause = cause or ("" if is_anothers else _wrong_kt(replay)) or _unused(replay, a, b)
    if is_anothers and not cause:
        misplaced = how_it_was_misplaced(replay, out, writes[-1])
        return f"{OPENING} {position} holds the sum of {made_for(made)}. {misplaced}".strip()
    turned = [name for name, it in (("A", a), ("B", b)) if it.is_transposed]
    found += "".join(
        f" The host stored {name} transposed, so its pages are too." for name in turned
    )
    return f"{found} {cause or _mispaired(replay, taken, terms, right)}".strip()


def wrong_stride(name: str, used: int, width: int) -> str:
    """It gives the stride as a number, since several of a program's sizes may equal it."""
    return (
        f"{name} was read with a stride of {used}. But in DRAM a row of {name} is "
        f"{'Kt' if name == 'A' else 'Nt'} tiles wide, which is {width} here."
    )


def _name(taken: Taken) -> str:
    return taken.tile.name if taken.tile else ""


def _spelt(terms: list[Pair]) -> str:
    shown = " + ".join(f"{left} x {right}" for left, right in terms[:_TERMS_SHOWN])
    return shown + " + others" * (len(terms) > _TERMS_SHOWN)


def _stride(replay: Replay, a: Stored, b: Stored, terms: list[Pair], right: list[Pair]) -> str:
    """One other stride gives every tile that the sum got from an input, and all that were read."""
    if len(terms) != len(right) or a.is_transposed or b.is_transposed:
        return ""
    for side, (name, matrix) in enumerate((("A", a), ("B", b))):
        width = matrix.width
        pages = [it[side].row * width + it[side].column for it in terms]
        read = {it.row * width + it.column for it in replay.fetched if it.name == name}
        for used in range(2, width):
            if pages == [it[side].row * used + it[side].column for it in right] and read == {
                row * used + column for row, column in matrix.positions
            }:
                found = wrong_stride(name, used, width)
                return replay.look(f"{found} Look at the stride that this line uses", name)
    return ""


def _unread(replay: Replay, a: Stored, b: Stored) -> str:
    """Every input tile is needed, so the first stage that leaves one out is at fault."""
    for name, matrix, parts in (("A", a, "mk"), ("B", b, "kn")):
        tiles = [Tile(name, *it) for it in matrix.positions]
        if not (unread := [it for it in tiles if it not in replay.fetched]):
            continue
        for field, part in zip(("row", "column"), parts, strict=True):
            lines = {getattr(it, field) for it in unread}
            if len(unread) == sum(getattr(it, field) in lines for it in tiles) < len(tiles):
                start = "slice" if part == "k" else "block"
                return replay.look(
                    f"{name}'s {folded(f'tile {field}', lines)} never left DRAM. So the page "
                    f"number's {field} does not reach them. Look at which variable gives the "
                    f"{field}, and how far its loop goes. If you use {start}s, it must include "
                    f"where the {start} starts",
                    name,
                )
        advice = f"{unread[0]} was never read. Look at this page number, and at the loops around it"
        return replay.look(advice, name)
    return ""


def _unsent(replay: Replay, taken: list[tuple[Taken, Taken]], right: list[Pair]) -> str:
    core = taken[0][0].slot.core
    got = {it.tile for pair in taken for it in pair}
    for tile in (it for pair in right for it in pair if it not in got and it not in replay.sent):
        slot = replay.fetched.get(tile)
        if slot and slot.core != core and (pages := replay.sends.get(slot[:2])):
            return replay.look(
                f"Core {slot.core} fetched {tile} into page {slot.page} of buffer {slot.buffer}, "
                "but never sent that page on: its first multicast covered "
                f"{counted(len(pages), 'page')}. The size must reach the slice's last filled page, "
                "with any spare pages between",
                "send",
            )
    return ""


def _stale(replay: Replay, taken: list[tuple[Taken, Taken]], right: list[Pair]) -> str:
    if not (stale := next((it for pair in taken for it in pair if it.is_stale), None)):
        return ""
    found = (
        f"A product took position {stale.place} of buffer {stale.slot.buffer}, which nothing had "
        f"filled since the last pop: it still held {stale.tile}."
    )
    if len(taken) > len(right):
        return replay.look(
            f"{found} This tile got {len(taken)} products, and Kt is {len(right)}. So the loop "
            "round this call makes too many steps. In a short last slice, make only as many as "
            "were fetched",
            "matmul",
        )
    index, size = ("i or kt", "length") if _name(stale) == "A" else ("j", "width")
    return replay.look(
        f"{found} So the call's {index} reaches past what was filled. Its stride must be the one "
        f"that the reader used: if that is this block's own {size}, do not use the full one",
        "matmul",
        _name(stale),
    )


def _by_columns(replay: Replay, a: Stored, b: Stored, taken: list[tuple[Taken, Taken]]) -> str:
    """The tiles of a block lie column by column, and the call takes them as if row by row."""
    for first, matrix in zip(taken[0], (a, b), strict=True):
        there = [replay.first_held.get(first.slot._replace(page=it)) for it in range(_TILES_SHOWN)]
        top, second = there[:2]
        goes_down = top and second == top._replace(row=top.row + 1)
        is_block = any(it.place for pair in taken for it in pair)
        if goes_down and is_block and matrix.width > 1 and not matrix.is_transposed:
            return replay.look(
                f"Buffer {first.slot.buffer} was filled column by column: "
                f"{', '.join(str(it) for it in there if it)} and so on. The matmul call counts "
                "its tiles row by row. Make these agree",
                _name(first),
                "matmul",
            )
    return ""


def _wrong_kt(replay: Replay) -> str:
    if not replay.wrong_kt:
        return ""
    given, stride = replay.wrong_kt
    return replay.look(
        f"matmul_block was given kt = {given}, when the rows of A lay {counted(stride, 'page')} "
        "apart in the buffer. kt is that stride, in the init too",
        "matmul",
    )


def _unused(replay: Replay, a: Stored, b: Stored) -> str:
    for name, matrix in (("A", a), ("B", b)):
        tiles = [Tile(name, *it) for it in matrix.positions]
        if not (unused := [it for it in tiles if it not in replay.multiplied]):
            continue
        slot = replay.fetched[unused[0]]
        rows, columns = {it.row for it in unused}, {it.column for it in unused}
        part = "row" if len(unused) == sum(it.row in rows for it in tiles) < len(tiles) else ""
        if len(unused) == sum(it.column in columns for it in tiles) < len(tiles):
            part = "column"
        why = f"Nor was the rest of that {part}: does the index leave out the {part}? " * bool(part)
        return replay.look(
            f"{unused[0]} was read into page {slot.page} of buffer {slot.buffer}, but never "
            f"multiplied. {why}The matmul call counts tiles as they lie in the buffer, not in "
            "DRAM. Compare its index, its sizes and its loops with where the reader puts "
            f"{name}'s tiles",
            "matmul",
            name,
        )
    return ""


def _mispaired(
    replay: Replay, taken: list[tuple[Taken, Taken]], terms: list[Pair], right: list[Pair]
) -> str:
    is_streamed = all(it.place == 0 for pair in taken for it in pair)
    if len(terms) != len(right) and (is_streamed or set(terms) <= set(right)):
        steps = f"That is {counted(len(terms), 'product')}, and Kt is {len(right)}"
        return replay.look(f"{steps}. Look at the loops around this call", "matmul")
    counts = [[Counter(it[side] for it in pairs) for pairs in (terms, right)] for side in (0, 1)]
    sides = [name for name, (got, due) in zip("AB", counts, strict=True) if got != due]
    if is_streamed and any(x.column != y.row for x, y in terms):
        advice = "The two tiles of a product must have the same k. A tile's page is its row times "
        advice += "the matrix's width in tiles, plus its column. Look at this page number"
        return replay.look(advice, *(sides or "AB"))
    if is_streamed:
        chosen = "Compute adds up Kt pairs as they come. So the reader must send all the pairs of "
        chosen += "one output tile together: k is its innermost loop"
        return replay.look(chosen, "A", "B")
    if odd := next(
        ((x, y) for x, y in taken if x.tile and y.tile and x.tile.column != y.tile.row), None
    ):
        indices = " and ".join("i" if it == "A" else "j" for it in sides or "AB")
        return replay.look(
            f"The two tiles of a product must have the same k. But position {odd[0].place} of the "
            f"left buffer held {odd[0].tile}, and position {odd[1].place} of the right one "
            f"{odd[1].tile}. The call's {indices} must match where the tiles were put",
            *(sides or "AB"),
            "matmul",
        )
    return replay.look(
        "Products for different output tiles met in one register or one page. These lines choose "
        "the tiles, the register and the page",
        "matmul",
        "pack",
    )
