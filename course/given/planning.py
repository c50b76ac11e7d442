"""How `sliced` cuts up a product: its cores, blocks and slices, chosen from the shape."""

from math import ceil
from typing import NamedTuple

import komorebi_lite as km
from course.given.matmul import LEFT, OUT, RIGHT, Precision
from komorebi_lite.card.grid import COLUMNS, L1_DATA_BYTES, ROWS

TOP, SUMS = 17, 24
# Each slice costs a handshake and a pack of the whole block. But nothing is multiplied until the
# first has arrived, so past this length the wait grows by more than those costs shrink.
LONGEST = 8
# A block that leaves room only for shorter slices spends its time packing.
SHORTEST = 4


class Plan(NamedTuple):
    height: int
    """A block of the output is at most `height` x `width` tiles."""
    width: int
    length: int
    """A slice is at most this many tiles of K."""
    down: int
    """The cores at work form a rectangle, `down` x `across`, whose corner is core 0."""
    across: int


def parts(height: int) -> dict[int, range]:
    """The rows of a block that leave by each buffer: TOP is the reader's, and OUT the writer's.

    NoC 0 writes more slowly than NoC 1, so the reader has about two rows in five, in whole pairs.
    """
    top = 2 * round(height / 5.5)
    return {TOP: range(top), OUT: range(top, height)}


def buffers(plan: Plan, precision: Precision) -> list[km.Buffer]:
    """Two slices of each input, the block's sums in float32, and rows on their way out."""
    block = plan.height * plan.width
    inputs = [
        km.Buffer(LEFT, precision.inputs, pages=2 * plan.height * plan.length, name="left"),
        km.Buffer(RIGHT, precision.inputs, pages=2 * plan.length * plan.width, name="right"),
    ]
    in_place = precision.out == "float32"
    outputs = [
        km.Buffer(
            index, precision.out, pages=(len(rows) if in_place else 2) * plan.width, name=name
        )
        for name, (index, rows) in zip(("top", "out"), parts(plan.height).items(), strict=True)
        if rows
    ]
    sums = [] if in_place else [km.Buffer(SUMS, "float32", pages=block, name="sums")]
    return [*inputs, *sums, *outputs]


def fits(plan: Plan, precision: Precision, l1_bytes: int = L1_DATA_BYTES) -> bool:
    return sum(buffer.l1_bytes for buffer in buffers(plan, precision)) <= l1_bytes


def choose(Mt: int, Kt: int, Nt: int, precision: Precision, l1_bytes: int = L1_DATA_BYTES) -> Plan:
    """The whole card if there is work for it, then the largest blocks and slices that fit."""
    turns_down = turns_across = 1
    while True:
        height, width = ceil(Mt / (ROWS * turns_down)), ceil(Nt / (COLUMNS * turns_across))
        down, across = min(ROWS, ceil(Mt / height)), min(COLUMNS, ceil(Nt / width))
        shortest = 1 if height == width == 1 else min(Kt, SHORTEST)
        for length in range(min(Kt, LONGEST), shortest - 1, -1):
            if fits(plan := Plan(height, width, length, down, across), precision, l1_bytes):
                return plan
        if height == width == 1:
            raise ValueError(f"{l1_bytes:,} bytes of L1 cannot hold even a block of one tile")
        # A square block needs the fewest input tiles for its products, so cut the longer side.
        if height > width:
            turns_down += 1
        else:
            turns_across += 1
