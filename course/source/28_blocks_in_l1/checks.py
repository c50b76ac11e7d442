import operator
from functools import partial

import numpy as np

from autograder import Failure, exercise
from course.given import blocked, naive
from course.given.matmul import LEFT, RIGHT
from course.kit import expect_value
from course.kit.judges.blocked import judge_block
from course.kit.judges.matmul import as_tiles, judge_product, summed


def reads(Mt, Kt, Nt, height, width):
    return Kt * (Mt * -(-Nt // width) + Nt * -(-Mt // height))


@exercise(
    "blocks-predict-reads",
    {
        "blocks of 2 x 5": {"block": (2, 5)},
        "of 4 x 3": {"block": (4, 3)},
        "of 1 x 4": {"block": (1, 4)},
    },
)
def predict_reads(trial, tiles_read, block):
    height, width = block
    Mt, Nt = (int(side * trial.rng.integers(1, 4)) + 1 for side in block)
    Kt = int(trial.rng.choice([size for size in range(2, 6) if size not in (Mt, Nt)]))
    outcome = blocked.run(np.ones((32 * Mt - 5, 32 * Kt)), np.ones((32 * Kt, 32 * Nt - 9)), block)
    down, across = -(-Mt // height), -(-Nt // width)
    suspects = {
        "The smaller blocks at the edges fetch too: round up.": (
            Kt * (Mt * (Nt // width) + Nt * (Mt // height))
        ),
        "A block at the edge fetches only the rows and columns that exist.": (
            down * across * (height + width) * Kt
        ),
        "A is read again for each column of blocks, and B for each row.": (
            Kt * (Mt * down + Nt * across)
        ),
    }
    sizes = (Mt, Kt, Nt, *block)
    counted = outcome.trace.count("dram_reads")
    expect_value(tiles_read(*sizes), counted, f"tiles_read{sizes}", suspects)


def read_b_by_columns(core, job, rows, columns):
    core.cb_reserve_back(LEFT, job.height * job.Kt)
    core.cb_reserve_back(RIGHT, job.Kt * job.width)
    blocked.fetch(core, LEFT, job.a, job.Kt, (rows, range(job.Kt)))
    # With a stride of 1, the first range is the outer loop and the second gives each row's page.
    blocked.fetch(core, RIGHT, job.b, 1, (columns, range(0, job.Kt * job.Nt, job.Nt)))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, job.height * job.Kt)
    core.cb_push_back(RIGHT, job.Kt * job.width)


@exercise(
    "blocks-from-strips",
    {
        "one block of 2 x 5": {"shape": (60, 90, 150), "block": (2, 5)},
        "blocks of 3 x 2, with ragged edges": {"shape": (150, 100, 200), "block": (3, 2)},
    },
)
def from_strips(trial, make_block, shape, block):
    def suspects(a, b):
        rights = as_tiles(b)
        misread = rights.swapaxes(0, 1).reshape(rights.shape)
        why = "B's strip was taken to lie row by row. This one comes a column at a time."
        return {why: summed(as_tiles(a), misread)}

    judge_block(trial, make_block, shape, block, read=read_b_by_columns, suspects=suspects)


@exercise(
    "blocks-halve",
    {
        "70 x 100 x 200": {"shape": (70, 100, 200), "commands": 1},
        "100 x 70 x 170, two commands": {"shape": (100, 70, 170), "commands": 2},
    },
)
def halve(trial, reader, compute, shape, commands):
    Mt, Kt, Nt = (-(-size // 32) for size in shape)
    pages = (Mt * Kt, Kt * Nt, 2)
    run = partial(naive.run, reader=reader, compute=compute, pages=pages, commands=commands)

    def suspects(a, b):
        why = "Every K step used the row's first tile. While a row is held, index k picks tile k."
        return {why: summed(as_tiles(a)[:, :1].repeat(Kt, axis=1), as_tiles(b))}

    read = judge_product(trial, run, shape, suspects).trace.count("dram_reads") / commands
    advice = f"A and B have {Kt * (Mt + Nt)} tiles between them. Which come again and again?"
    trial.budget(read, "tiles read", limit=int(0.6 * 2 * Mt * Kt * Nt), advice=advice)


@exercise(
    "blocks-best-fit",
    {
        "a large product": {"rows": (50, 90), "columns": (100, 140)},
        "a very wide output": {"rows": (2, 4), "columns": (90, 140)},
        "an output just too tall for a square block": {"rows": (0, 0), "columns": (200, 300)},
    },
)
def best_fit(trial, best_block, rows, columns):
    Kt, lines = int(trial.rng.integers(5, 12)), int(trial.rng.integers(24, 31))
    pages = 2 * Kt * lines + int(trial.rng.integers(2 * Kt))
    Mt = int(trial.rng.integers(*rows)) if any(rows) else lines // 2 + 2
    Nt = int(trial.rng.integers(*columns))
    height, width = map(operator.index, best_block(Mt, Kt, Nt, pages))
    said = f"best_block{Mt, Kt, Nt, pages} gave {height, width}"
    if min(height, width) < 1:
        raise Failure(f"{said}, but a block has at least one row and one column.")
    if height + width > lines:
        raise Failure(
            f"{said}, which needs {2 * Kt * (height + width)} pages.",
            cause="There are two copies of each strip, and each row or column is Kt tiles long.",
        )
    least = min(reads(Mt, Kt, Nt, tall, lines - tall) for tall in range(1, lines))
    spent, advice = reads(Mt, Kt, Nt, height, width), f"{said}. Another shape reads less."
    trial.budget(spent, "tiles read", limit=int(1.1 * least), advice=advice)
