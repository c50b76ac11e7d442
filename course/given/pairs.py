"""A reader, a writer and a host that feed pairs of tiles to a compute kernel on one core.

A command's words are: how many pairs, the first pair's number, how many tiles come out for each
pair, and the addresses of the left, right and output tensors.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

import komorebi_lite as km
from course.given.host import Outcome, run_on_tiles

LEFT, RIGHT, OUT = 0, 1, 16


def reader(core: km.Reader) -> None:
    """Put tile n of the left tensor in LEFT and tile n of the right one in RIGHT, for each pair."""
    for command in core.commands():
        pairs, first, _, left, right, _ = command.args
        for page in range(first, first + pairs):
            for buffer, address in ((LEFT, left), (RIGHT, right)):
                core.cb_reserve_back(buffer, 1)
                core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(buffer))
            core.noc_async_read_barrier()
            core.cb_push_back(LEFT, 1)
            core.cb_push_back(RIGHT, 1)


def reader_into_left(core: km.Reader) -> None:
    """Put both tiles of each pair in LEFT, the left one first."""
    for command in core.commands():
        pairs, first, _, left, right, _ = command.args
        for page in range(first, first + pairs):
            for address in (left, right):
                _fetch_into_left(core, address, page)


def reader_of_left(core: km.Reader) -> None:
    """Put the left tensor's tiles in LEFT, and leave the right one alone."""
    for command in core.commands():
        pairs, first, _, left, _, _ = command.args
        for page in range(first, first + pairs):
            _fetch_into_left(core, left, page)


def _fetch_into_left(core: km.Reader, address: int, page: int) -> None:
    core.cb_reserve_back(LEFT, 1)
    core.noc_async_read_page(page, core.accessor(address), core.get_write_ptr(LEFT))
    core.noc_async_read_barrier()
    core.cb_push_back(LEFT, 1)


def writer(core: km.Writer) -> None:
    """Store the tiles of OUT in the order in which they come."""
    for command in core.commands():
        pairs, first, results, _, _, out = command.args
        for page in range(first * results, (first + pairs) * results):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(out), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def run(
    compute: Callable[[km.Compute], None],
    left: ArrayLike,
    right: ArrayLike,
    results: int = 1,
    fidelity: str = "HiFi4",
    batches: Sequence[int] | None = None,
    reader: Callable[[km.Reader], None] = reader,
) -> Outcome:
    """Run a compute kernel on two stacks of tiles, each 32 wide, and give the stack that it makes.

    `results` tiles come out for each pair. `batches` shares the pairs among several commands.
    """
    pairs = len(np.asarray(left)) // 32
    batches = batches or [pairs]
    firsts = list(accumulate(batches, initial=0))
    program = km.Program(
        "pairs",
        kernels={"reader": reader, "compute": compute, "writer": writer},
        buffers=[
            km.Buffer(LEFT, "bfloat16", pages=2, name="left"),
            km.Buffer(RIGHT, "bfloat16", pages=2, name="right"),
            km.Buffer(OUT, "bfloat16", pages=2 * results, name="out"),
        ],
        compute={"math_fidelity": fidelity},
    )
    return run_on_tiles(
        program,
        {"left": left, "right": right},
        (32 * pairs * results, 32),
        lambda left, right, out: [
            (count, first, results, left, right, out)
            for count, first in zip(batches, firsts, strict=False)
        ],
    )
