from contextlib import contextmanager
from itertools import accumulate

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import moving
from course.kit.judges.causes import with_cause
from course.kit.judges.moving import expect_moved, some_tiles
from course.kit.judges.paging import following_pages, pages_moved
from course.kit.judges.turns import counting
from komorebi_lite.engine.faults import folded


@contextmanager
def explaining_addresses(rule, offsets=""):
    try:
        yield
    except km.KernelFault as fault:
        if fault.rule == "past-the-end":
            raise Failure.of(fault, rule) from None
        if offsets and 'past the end of buffer "in"' in str(fault):
            raise with_cause(fault, offsets) from None
        if "The two must agree" in str(fault):
            cause = "Addresses count bytes. The next tile is `core.get_tile_size(IN)` bytes on."
            raise Failure.of(fault, cause) from None
        raise


def expect_all_written(outcome, count, rule):
    written = pages_moved(outcome.trace, "writer")
    if missed := sorted(set(range(count)) - set(written)):
        message = f"Nothing was written to {folded('page', missed)} of the output."
        if twice := sorted({page for page in written if written.count(page) > 1}):
            message += f" The writer wrote {folded('page', twice)} more than once."
        raise Failure(message, rule)


@exercise(
    "write-reversed",
    {
        "five tiles": {"commands": [(5, 0)]},
        "three commands": {"commands": [(3, 0), (1, 3), (4, 4)]},
        "any number of tiles": {"commands": None},
    },
)
def reverse(trial, writer, commands):
    if not commands:
        counts = trial.rng.integers(2, 9, 3).tolist()
        commands = list(zip(counts, accumulate(counts, initial=0), strict=False))
    tiles = sum(count for count, _ in commands)
    source = some_tiles(trial, tiles)
    pages = [first + n for count, first in commands for n in reversed(range(count))]
    rule = "Write `count` tiles. Start at the last page, `first + count - 1`, and count down."
    with following_pages("writer", pages, rule):
        outcome = moving.run(source, commands, writer=writer)
    if len(commands) > 1 and {page for _, page in outcome.trace.origins} == set(
        range(max(count for count, _ in commands))
    ):
        raise Failure(
            f"Only the first {len(outcome.trace.origins)} of {tiles} pages were written.",
            cause="Every command wrote from page 0. A command's pages start at `first`.",
        )
    suspects = {"The tiles were stored in the order in which they came.": range(tiles)}
    if (written := pages_moved(outcome.trace, "writer")) not in (pages, sorted(pages)):
        raise Failure(f"The writer wrote the pages {written}, in place of {pages}.", rule)
    expect_moved(trial, outcome, source, pages, suspects, own=["writer"])


def popped_early(error):
    calls = error.trace.calls
    writes, pops = calls("noc_async_write_page"), calls("cb_pop_front", actor="writer")
    if not (isinstance(error, km.CommandTimeout) and 0 < writes == pops):
        return ""
    return (
        "The writer pops after every write, but each tile arrives only once. Make both of its "
        "writes between one wait and one pop."
    )


@exercise(
    "write-repair-spare",
    {
        "one tile": {"count": 1},
        "seven tiles": {"count": 7},
        "any number of tiles": {"count": None},
    },
)
def spare(trial, writer, count):
    count = count or int(trial.rng.integers(8, 20))
    source = some_tiles(trial, count)
    rule = "Tile n goes to page n, and to page `count + n`."
    with counting(popped_early), explaining_addresses(rule):
        outcome = moving.run(source, [(count,)], (64 * count, 32), writer=writer)
    expect_all_written(outcome, 2 * count, rule)
    expect_moved(trial, outcome, source, [*range(count)] * 2, own=["writer"])


@exercise(
    "write-chessboard",
    {
        "5 × 7 tiles": {"rows": 5, "columns": 7},
        "8 × 6 tiles": {"rows": 8, "columns": 6},
        "any board": {"rows": None, "columns": None},
    },
)
def board(trial, writer, rows, columns):
    is_timed = rows is not None
    if not is_timed:
        rows, columns = trial.rng.integers(2, 10, 2).tolist()
    source, tiles = some_tiles(trial, 2), range(rows * columns)
    rule = "Write every square: a row of the board is `columns` pages, and there are `rows` rows."
    offsets = (
        "The buffer holds only two tiles. Every square comes from the read pointer itself, or from "
        "exactly one tile further on, which is `core.get_tile_size(IN)` bytes."
    )
    with explaining_addresses(rule, offsets):
        outcome = moving.run(source, [(2, rows, columns)], (32 * len(tiles), 32), writer=writer)
    expect_all_written(outcome, len(tiles), rule)
    colours = [sum(divmod(page, columns)) % 2 for page in tiles]
    suspects = {
        "Those are stripes: with an even width, each row must start with the other colour.": tiles,
        "Every square is light. The read pointer stays at the front page.": [0] * len(tiles),
        "Light and dark are swapped. The top left takes the front page.": [
            1 - it for it in colours
        ],
    }
    rule = "Pages go along each row. A square is dark when its row plus its column is odd."
    expect_moved(trial, outcome, source, colours, suspects, own=["writer"], rule=rule)
    if is_timed:
        trial.budget(outcome.cycles, slack=0.5, advice="Start all the writes, and wait once.")
