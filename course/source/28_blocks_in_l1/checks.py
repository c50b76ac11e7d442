import numpy as np

import komorebi_lite as km
from autograder import Failure, Settled, exercise
from course.given import blocked
from course.kit import expect_value
from course.kit.judges.builds import RUNNING_PROBLEM
from course.kit.judges.probes import Probes
from course.kit.judges.steps import expect_blocks, judge_step, two_counts


def reads(Mt, Kt, Nt, height, width):
    return Kt * (Mt * -(-Nt // width) + Nt * -(-Mt // height))


READ_RULES = {
    "There is 1 row of blocks and 1 column: a division that is exact is not rounded up. So A is "
    "read once and B once, and each is one tile. The output's tiles are written, not read, and do "
    "not count.": (1, 1, 1, 1, 1),
    "There is one block. A row of A is Kt tiles long, and so is a column of B: it reads 7 tiles of "
    "A, and 7 of B.": (1, 7, 1, 1, 1),
    "Mt / height and Nt / width are both 1. That one block reads `height` rows of A and `width` "
    "columns of B, once each: 2 * 7 + 3 * 7 tiles. The output is not read.": (2, 7, 3, 2, 3),
    "There are 4 columns of blocks here, Nt / width, and each reads all 14 tiles of A. There is 1 "
    "row of blocks, Mt / height, so B's 84 tiles are read once.": (2, 7, 12, 2, 3),
    "There are 5 rows of blocks here, Mt / height, and each reads all 21 tiles of B. There is 1 "
    "column of blocks, Nt / width, so A's 70 tiles are read once.": (10, 7, 3, 2, 3),
    "A is read once for each column of blocks, and B once for each row: 4 times A's 70 tiles, and "
    "5 times B's 84.": (10, 7, 12, 2, 3),
    "Round the rows and the columns of blocks up, each by itself, before you multiply: both are 2. "
    "A block at the edge fetches only the rows and columns that exist. So that is 2 times A's 21 "
    "tiles, and 2 times B's 28.": (3, 7, 4, 2, 3),
}


@exercise(
    "blocks-predict-reads",
    {
        "blocks of 2 x 5": {"block": (2, 5)},
        "of 4 x 3": {"block": (4, 3)},
        "of 1 x 4": {"block": (1, 4)},
        "too large to run": {"block": None},
    },
)
@Probes.of("tiles_read", reads, READ_RULES)
def predict_reads(trial, tiles_read, block):
    large = block is None
    height, width = block = block or trial.rng.choice(np.arange(3, 20), 2, replace=False).tolist()
    Mt, Nt = (int(side * trial.rng.integers(1, 4) * (9001 if large else 1)) + 1 for side in block)
    Kt = int(trial.rng.choice([size for size in range(2, 6) if size not in (Mt, Nt)]))
    down, across = -(-Mt // height), -(-Nt // width)
    suspects = {
        "The smaller blocks at the edges fetch too: round up.": (
            Kt * (Mt * (Nt // width) + Nt * (Mt // height))
        ),
        "Height and width are exchanged. A is read once for each column of blocks.": (
            Kt * (Mt * -(-Nt // height) + Nt * -(-Mt // width))
        ),
        "A block at the edge fetches only the rows and columns that exist.": (
            down * across * (height + width) * Kt
        ),
        "A is read again for each column of blocks, and B for each row.": (
            Kt * (Mt * down + Nt * across)
        ),
    }
    sizes = (Mt, Kt, Nt, *block)
    counted = reads(*sizes)
    if not large:
        a, b = np.ones((32 * Mt - 5, 32 * Kt)), np.ones((32 * Kt, 32 * Nt - 9))
        counted = blocked.run(a, b, block).trace.count("dram_reads")
    expect_value(tiles_read(*sizes), counted, f"tiles_read{sizes}", suspects)


@exercise(
    "blocks-best-fit",
    {
        "a large product": {"rows": (50, 90), "columns": (100, 140)},
        "a very wide output": {"rows": (2, 4), "columns": (90, 140)},
        "an output just too tall for a square block": {"rows": (0, 0), "columns": (200, 300)},
        "a block that fills the pages": {"rows": (50, 90), "columns": (100, 140), "full": True},
    },
)
def best_fit(trial, best_block, rows, columns, full=False):
    Kt, lines = int(trial.rng.integers(5, 12)), int(trial.rng.integers(24, 31))
    pages = 2 * Kt * lines + int(trial.rng.integers(2 * Kt))
    if full:
        # With so little room, one row or column fewer costs more than the 10% that is allowed.
        lines = int(trial.rng.choice([4, 6]))
        pages = 2 * Kt * lines
    Mt = int(trial.rng.integers(*rows)) if any(rows) else lines // 2 + 2
    Nt = int(trial.rng.integers(*columns))
    height, width = two_counts(best_block(Mt, Kt, Nt, pages), f"best_block{Mt, Kt, Nt, pages}")
    said = f"best_block{Mt, Kt, Nt, pages} gave {height, width}"
    if min(height, width) < 1:
        raise Failure(f"{said}, but a block has at least one row and one column.")
    if height + width > lines:
        raise Failure(
            f"{said}, which needs {2 * Kt * (height + width)} pages.",
            cause="There are two copies of each strip, and each row or column is Kt tiles long. So "
            f"`height` + `width` may be at most pages // (2 * Kt), which is {lines} here.",
        )
    largest = [(it, lines - it) for it in range(1, lines)]
    best, *_, worst = sorted(largest, key=lambda it: reads(Mt, Kt, Nt, *it))
    limit, spent = int(1.1 * reads(Mt, Kt, Nt, *best)), reads(Mt, Kt, Nt, height, width)
    if (height, width) == (1, 1):
        why = "Of all blocks this one reads the most tiles, and any larger block reads less."
    elif full and height + width == lines - 1:
        why = (
            f"One more row or column takes exactly the {pages} pages. A block that fills them "
            "exactly still fits, so `height` + `width` may equal pages // (2 * Kt)."
        )
    elif height + width < lines - 1:
        why = (
            f"It takes only {2 * Kt * (height + width)} of the pages, and a larger block reads "
            "less. The strips take 2 * (height + width) * Kt."
        )
    elif height > Mt:
        why = f"The output has only {Mt} rows, so the block's other rows are wasted room."
    elif (height, width) == worst:
        why = "Of the blocks that use all the room, this one reads the most tiles."
    elif height == width:
        why = "A square is not always best, since the rows and columns of blocks are rounded up."
    else:
        why = "The block is too " + ("tall." if height > best[0] else "wide.")
    advice = (
        f"{said}. {why} With it, A is read {-(-Nt // width)} times (Nt / width, rounded up) and B "
        f"{-(-Mt // height)} times (Mt / height, rounded up). Count the reads for every block that "
        f"fits, and keep the one with the fewest (the minimum): "
        f"{best} reads {reads(Mt, Kt, Nt, *best):,}."
    )
    trial.budget(spent, "tiles read", limit=limit, advice=advice)


@exercise(
    "build-blocks",
    {
        "4 x 3 x 4 tiles": {"tiles": (4, 3, 4)},
        "8 x 5 x 12 tiles": {"tiles": (8, 5, 12)},
        "7 x 2 x 9 tiles": {"tiles": (7, 2, 9)},
        "another shape": {"tiles": (range(1, 12), range(1, 8), range(5, 15))},
        RUNNING_PROBLEM: {"tiles": ()},
    },
)
def build_blocks(trial, matmul, tiles):
    built = judge_step(trial, matmul, tiles)
    expect_blocks(trial, built)
    if trial.case == RUNNING_PROBLEM:
        trial.report(built.run.cycles)


@exercise(
    "build-slices",
    {
        "4 x 16 x 4 tiles": {"tiles": (4, 16, 4)},
        "7 x 11 x 9 tiles": {"tiles": (7, 11, 9)},
        "another shape": {"tiles": (range(1, 8), range(1, 24), range(5, 11))},
        "a very long K": {"tiles": (4, 400, 8), "timed": True},
        RUNNING_PROBLEM: {"tiles": ()},
    },
)
def build_slices(trial, matmul, tiles, timed=False):
    try:
        built = judge_step(trial, matmul, tiles)
    except km.L1BudgetError as error:
        cause = "No buffer may grow with K. Size the input buffers by a slice's length, not by Kt."
        if not timed:
            cause = Settled(
                "The blocks or the slices are too large for L1: make them smaller. Size the input "
                "buffers by a slice's length, not by Kt."
            )
        raise Failure.of(error, cause=cause) from None
    expect_blocks(trial, built)
    if timed:
        built.within(trial, slack=0.25)
    if trial.case == RUNNING_PROBLEM:
        trial.report(built.run.cycles)
