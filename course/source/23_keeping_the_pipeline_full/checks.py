import math
from fractions import Fraction
from numbers import Integral

import numpy as np

from autograder import Failure, exercise
from course.given import moving
from course.kit import expect_value
from course.kit.judges.causes import explained
from course.kit.judges.moving import expect_moved, some_tiles
from course.kit.judges.probes import Probes
from komorebi_lite.engine.sites import quote

IN, TILE_BYTES = 0, 2048
PROBES = {
    "At 50 per cent, block × page_cycles must reach the latency. Compare it with "
    "percent / 100 of the whole time, and give the first whole block that is enough. "
    "9 pages flow for 90 of 185 cycles, too few, and 10 pages for 100 of 195.": (95, 10, 50),
    "91 / 10 is 9.1 pages. Round up, even for a small fraction.": (91, 10, 50),
    '"At least" includes exactly that share, so no extra page is needed here.': (100, 10, 50),
    "Data flows for `percent` parts of the time, and the latency takes 100 − percent."
    " Here that is 95 × 75 / 25 = 285 cycles, or 28.5 pages, rounded up.": (
        95,
        10,
        75,
    ),
    "The smallest block is 1 page.": (5, 10, 50),
    "95,005 / 10 is 9,500.5 pages, rounded up. The block has no upper limit.": (95_005, 10, 50),
}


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


def smallest_block(latency, page, percent):
    return math.ceil(Fraction(percent * latency, (100 - percent) * page))


@exercise(
    "full-block-needed",
    {
        "about half the time": {"percents": (30, 70)},
        "nearly always": {"percents": (80, 99)},
        "a block larger than L1": {"percents": (90, 97), "latencies": (10_000, 20_000)},
        "exactly half the time": {"percents": (50, 51), "is_exact": True},
    },
)
@Probes.of("block_needed", smallest_block, PROBES)
def needed(trial, block_needed, percents, latencies=(300, 900), is_exact=False):
    for _ in range(8):
        latency, page, percent = (
            int(trial.rng.integers(*r)) for r in (latencies, (20, 70), percents)
        )
        latency -= latency % page * is_exact
        exact = Fraction(percent * latency, (100 - percent) * page)
        if exact.denominator == 1 and not is_exact:
            # An answer in floats could fairly land on either side. A half is exact in floats.
            continue
        suspects = {
            "That block falls just short: round up.": math.floor(exact),
            "That is the block's flowing time in cycles. Give its number of pages.": (
                math.ceil(exact) * page
            ),
            "The whole time is the latency plus the flowing time.": (
                math.ceil(percent * latency / (100 * page))
            ),
            "`percent` is out of 100, not out of 1. Divide it by 100, or take it from 100.": (
                math.ceil(percent * latency / ((1 - percent) * page))
            ),
        }
        question = f"block_needed({latency}, {page}, {percent})"
        expect_value(block_needed(latency, page, percent), math.ceil(exact), question, suspects)


def writers_slip(error, trace, count, block):
    """The first of the writer's calls that does not fit the blocks."""
    pages, popped, last_pop = [], 0, None
    for span in (it for it in trace.spans if it.actor == "writer"):
        if span.call == "cb_pop_front":
            popped, last_pop = popped + span.amount * (span.state == "work"), span.site
            continue
        if popped % block:
            return (
                f"The writer pops {popped % block} ({quote(last_pop)}), but the reader always "
                f"pushes a whole block of {block}. Wait for `block` pages, and pop as many."
            )
        if span.call == "command" and popped:
            break
        pops, line = popped // block, f"({quote(span.site)})"
        if span.state == "transfer" and len(pages) < count:
            source, (target,) = span.subject
            if target.page in pages or target.page // block != pops:
                return (
                    f"In block {pops} the writer stores to page {target.page} {line}. A tile's "
                    f"page is the block's first, here {pops * block}, plus its place in the block."
                )
            if source.page % block != target.page % block:
                return (
                    f"Page {target.page} is written from place {source.page % block} of the block, "
                    f"not {target.page % block} {line}. `get_read_ptr` gives the block's start, "
                    "and each tile lies TILE_BYTES after the one before."
                )
            pages.append(target.page)
    if "address 0x" in str(error):
        return (
            "Addresses count bytes. Tile n of the block lies n * TILE_BYTES after "
            "`core.get_read_ptr(IN)`, and n starts from 0 again in every block."
        )
    if "has not waited for" in str(error) and len(pages) < block:
        return f"Wait for all {block} pages of the block, before the first write."
    if count % block and getattr(error, "rule", "") == "past-the-end" and len(pages) == count:
        return f"The last block holds only {count % block} tiles. Write only those, but pop it all."
    if count % block and len(pages) == count // block * block and not hasattr(error, "rule"):
        return (
            f"The last {count % block} tiles were not written. The loop needs the short block too."
        )
    return ""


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
    outcome = None

    def slip(error):
        trace = outcome.trace if outcome else getattr(error, "trace", None)
        return writers_slip(error, trace, count, block) if trace else ""

    with explained(trial, slip):
        outcome = moving.run(source, commands, pages=2 * block, reader=reader, writer=answer)
        if not np.array_equal(outcome.values, source) and slip(None):
            raise Failure("The output is not a copy of the source.")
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
    if not (isinstance(block, Integral) and isinstance(pages, Integral) and block > 0):
        raise Failure("Both must be whole numbers, above 0.")
    if pages < block:
        raise Failure(
            f"A buffer of {pages} pages cannot hold a block of {block} tiles.",
            cause="COPY_PAGES counts tiles, not blocks. The buffer must hold at least one block.",
        )
    advice = f"Each page takes {TILE_BYTES:,} bytes. Use fewer pages."
    trial.budget(pages * TILE_BYTES, "bytes of L1", limit=128 * 1024, advice=advice)
    source = some_tiles(trial, count)
    outcome = moving.run(source, [(count, block)], pages=pages, reader=reader, writer=writer)
    expect_moved(trial, outcome, source, range(count))
    trial.report(round(count * TILE_BYTES / outcome.event.microseconds / 1000), "GB/s")
    taking_turns = "With room for only one block, the reader and the writer take turns."
    advice = (
        taking_turns
        if pages < 2 * block
        else "Each block waits for one latency. Make the block larger, with room for two."
    )
    trial.budget(outcome.cycles, slack=0.2, advice=advice)
