import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.given import moving
from course.given.host import run_on_tiles
from course.kit.judges.moving import expect_moved, some_tiles
from course.kit.judges.paging import following_pages, pages_moved
from course.kit.judges.turns import counting


@exercise(
    "read-column",
    {
        "5 tiles down a matrix 3 wide": {"width": 3, "counts": [5]},
        "three commands, on a matrix 7 wide": {"width": 7, "counts": [3, 1, 4]},
        "any matrix": {"width": None, "counts": None},
    },
)
def column(trial, reader, width, counts):
    width = width or int(trial.rng.integers(4, 9))
    counts = counts or trial.rng.integers(2, 10, 2).tolist()
    source = some_tiles(trial, width * 9)
    commands = [(count, int(trial.rng.integers(1, width)), width) for count in counts]

    def pages(page_of):
        return [
            page_of(row, column, count) for count, column, _ in commands for row in range(count)
        ]

    suspects = {
        "Those pages lie along a row. A column's are `width` apart.": pages(lambda r, c, n: c + r),
        "The stride is the width, not the count.": pages(lambda r, c, n: r * n + c),
        "Row and column are swapped.": pages(lambda r, c, n: c * width + r),
    }
    wanted = pages(lambda r, c, n: r * width + c)
    rule = "Take `count` tiles. The first is page `column`, and each is `width` after the last."
    with following_pages("reader", wanted, rule):
        outcome = moving.run(source, commands, (32 * sum(counts), 32), reader=reader)
    if len(read := pages_moved(outcome.trace, "reader")) > len(wanted) and outcome.trace.notes:
        raise Failure(f"The reader fetched the pages {read}, in place of {wanted}.", rule)
    expect_moved(trial, outcome, source, wanted, suspects, own=["reader"], rule=rule)


def same_place(error):
    is_second_read = error.trace.calls("noc_async_read_page") <= 2
    if not (is_second_read and "overwrites page 0" in str(error)):
        return ""
    return (
        "Both reads of the pair go to the same place. `get_write_ptr` does not move until the "
        "push, and the second page is one tile further on."
    )


@exercise(
    "read-repair-pair",
    {
        "one pair": {"counts": [2]},
        "two commands": {"counts": [6, 4]},
        "any number of pairs": {"counts": None},
    },
)
def pair(trial, reader, counts):
    counts = counts or (2 * trial.rng.integers(1, 5, trial.rng.integers(2, 5))).tolist()
    source = some_tiles(trial, 16)
    commands = [(count, int(trial.rng.integers(1, 9))) for count in counts]
    with counting(same_place):
        outcome = moving.run(source, commands, (32 * sum(counts), 32), pages=4, reader=reader)
    expect_moved(
        trial,
        outcome,
        source,
        [first + n for k, first in commands for n in range(k)],
        rule="A pair is two pages in a row. The first goes to `address`, the second one tile on. "
        "The first pair starts at page `first`, and each later one two pages on.",
        own=["reader"],
    )
    trial.budget(
        outcome.trace.calls("noc_async_read_barrier"),
        "barriers",
        limit=sum(counts) // 2,
        advice="Start both reads of a pair, and then wait once.",
    )


@exercise(
    "read-playlist",
    {
        "three tiles": {"counts": [3]},
        "two lists": {"counts": [9, 5]},
        "lists of any length": {"counts": None},
    },
)
def playlist(trial, reader, counts):
    counts = counts or trial.rng.integers(1, 13, 3).tolist()
    source = some_tiles(trial, 20)
    lists = {f"list {n}": trial.rng.integers(1, 20, (1, count)) for n, count in enumerate(counts)}
    program = km.Program(
        "playlist",
        kernels={"reader": reader, "writer": moving.store_in_order(moving.IN)},
        buffers=[km.Buffer(0, "bfloat16", pages=2, name="in"), km.Buffer(1, "uint32", name="list")],
    )
    wanted = np.hstack(list(lists.values()))[0]
    rule = "The list is page 0 of its own tensor. The numbers in it are pages of the source."
    one_word = "Loop over all `count` numbers. Without a count, `core.l1` is a view of one word."
    with following_pages("reader", wanted, rule, one_word):
        outcome = run_on_tiles(
            program,
            {"source": source, **lists},
            (32 * sum(counts), 32),
            lambda source, out, **at: [(source, out, lists[it].size, at[it]) for it in lists],
            formats=dict.fromkeys(lists, "uint32"),
        )
    if outcome.trace.calls("cb_push_back") > sum(counts) and outcome.trace.notes:
        raise Failure(outcome.trace.notes[0], "Push only the `count` tiles. Never push LIST.")
    in_order = [page for count in counts for page in range(count)]
    suspects = {"That is the place in the list, not the page number found there.": in_order}
    for narrow in ("uint16", "uint8"):
        words = f'The list was read as "{narrow}", so some pages are 0. Its numbers are "uint32".'
        pieces = (it[0].astype("<u4").view(narrow)[: it.size] for it in lists.values())
        suspects[words] = np.hstack(list(pieces))
    expect_moved(trial, outcome, source, wanted, suspects, own=["reader"])
