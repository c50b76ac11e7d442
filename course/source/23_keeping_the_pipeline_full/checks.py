import math
from fractions import Fraction
from numbers import Integral

from autograder import Failure, exercise
from course.given import moving
from course.kit import expect_value
from course.kit.judges.moving import expect_moved, some_tiles

IN, TILE_BYTES = 0, 2048


def blocks_of(command):
    """For each block, its pages and their offsets in the buffer."""
    _, _, count, block = command.args
    for first in range(0, count, block):
        yield [(first + n, n * TILE_BYTES) for n in range(min(block, count - first))]


def reader(core):
    for command in core.commands():
        source = core.accessor(command.a0)
        for pages in blocks_of(command):
            core.cb_reserve_back(IN, command.a3)
            for page, offset in pages:
                core.noc_async_read_page(page, source, core.get_write_ptr(IN) + offset)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, command.a3)


def writer(core):
    for command in core.commands():
        out = core.accessor(command.a1)
        for pages in blocks_of(command):
            core.cb_wait_front(IN, command.a3)
            for page, offset in pages:
                core.noc_async_write_page(page, out, core.get_read_ptr(IN) + offset)
            core.noc_async_write_barrier()
            core.cb_pop_front(IN, command.a3)


@exercise(
    "full-block-needed",
    {
        "about half the time": {"percents": (30, 70)},
        "nearly always": {"percents": (80, 99)},
        "a block larger than L1": {"percents": (90, 97), "latencies": (10_000, 20_000)},
    },
)
def needed(trial, block_needed, percents, latencies=(300, 900)):
    for _ in range(8):
        latency, page, percent = (
            int(trial.rng.integers(*r)) for r in (latencies, (20, 70), percents)
        )
        exact = Fraction(percent * latency, (100 - percent) * page)
        if exact.denominator == 1:
            # An answer in floats could fairly land on either side.
            continue
        suspects = {
            "That block falls just short: round up.": math.floor(exact),
            "The whole time is the latency plus the flowing time.": (
                math.ceil(percent * latency / (100 * page))
            ),
        }
        question = f"block_needed({latency}, {page}, {percent})"
        expect_value(block_needed(latency, page, percent), math.ceil(exact), question, suspects)


@exercise(
    "full-block-writer",
    {
        "24 tiles in blocks of 4": {"count": 24, "block": 4},
        "29 tiles in blocks of 8": {"count": 29, "block": 8},
        "2 tiles in a block of 5": {"count": 2, "block": 5},
        "any tiles in any blocks": {"count": None, "block": None},
    },
)
def block_writer(trial, answer, count, block):
    if not count:
        count, block = trial.rng.integers((10, 2), (40, 10)).tolist()
    source = some_tiles(trial, count)
    commands = [(count, block)] * 2
    outcome = moving.run(source, commands, pages=2 * block, reader=reader, writer=answer)
    expect_moved(trial, outcome, source, range(count), own=["writer"])
    waits = ("noc_async_write_barrier", "noc_async_writes_flushed")
    trial.budget(
        sum(map(outcome.trace.calls, waits)) // 2,
        "barriers in a command",
        limit=math.ceil(count / block),
        advice="Start all the writes of a block, and then wait once.",
    )


@exercise("full-tune-copy", {"512 tiles": {"count": 512}})
def tune(trial, block, pages, count):
    if not (isinstance(block, Integral) and isinstance(pages, Integral) and 0 < block <= pages):
        raise Failure("Both must be whole numbers, and the buffer must hold at least one block.")
    trial.budget(pages * TILE_BYTES, "bytes of L1", limit=128 * 1024, advice="Use fewer pages.")
    source = some_tiles(trial, count)
    outcome = moving.run(source, [(count, block)], pages=pages, reader=reader, writer=writer)
    expect_moved(trial, outcome, source, range(count))
    trial.report(round(count * TILE_BYTES / outcome.event.microseconds / 1000), "GB/s")
    taking_turns = "With room for only one block, the reader and the writer take turns."
    advice = taking_turns if pages < 2 * block else "Each barrier costs a latency. Have fewer."
    trial.budget(outcome.cycles, slack=0.2, advice=advice)
