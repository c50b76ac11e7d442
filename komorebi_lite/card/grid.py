"""The card's dimensions, and where its cores sit."""

import operator
from dataclasses import dataclass
from functools import cache
from typing import Final, NamedTuple

COLUMNS, ROWS = 12, 10
CORES = COLUMNS * ROWS
PANELS = ((0, 5), (6, 11))
CYCLES_PER_MICROSECOND = 1350
ROLES = ("reader", "compute", "writer")
HOST = CORES * len(ROLES)
"""The host's place among the actors, after every core's kernels."""
ACTORS = HOST + 1

L1_BYTES: Final = 1_572_864
L1_FIRMWARE_BYTES = 41_088
L1_CODE_BYTES = 70_656
L1_DATA_START = L1_FIRMWARE_BYTES + L1_CODE_BYTES
L1_DATA_BYTES = L1_BYTES - L1_DATA_START
BUFFER_INDICES = range(29)

# Inside the firmware's share, so that declaring semaphores takes nothing from the buffers.
SEMAPHORE_START = 32_768
SEMAPHORE_STRIDE = 16
SEMAPHORES = 16

PORTS = 8
BROADCASTS = 2

BANKS: Final = 8
BANK_BYTES = 4_278_190_080
DRAM_ALIGNMENT: Final = 64
L1_ALIGNMENT: Final = 16

NOC_COLUMNS, NOC_ROWS = 17, 12
# A card has 12 of the 14 possible worker columns; which 12 varies from chip to chip.
_NOC_X = (1, 2, 3, 4, 5, 6, 10, 11, 12, 13, 14, 15)
_FIRST_NOC_Y = 2


@cache
def noc_xy(core: int) -> tuple[int, int]:
    """The NoC coordinates of a core, for `get_noc_addr` and `get_noc_multicast_addr`."""
    if core not in range(CORES):
        raise ValueError(f"there is no core {core}: the card has cores 0 to {CORES - 1}")
    return _NOC_X[core % COLUMNS], _FIRST_NOC_Y + core // COLUMNS


CORE_AT = {noc_xy(core): core for core in range(CORES)}


def port_word(port: int) -> str:
    return f"port {port}"


def broadcast_word(broadcast: int, rank: int) -> str:
    """Rank 0's counts the blocks sent. A receiver's, on the sender, counts those it has popped."""
    counts = f"popped by rank {rank}" if rank else "sent"
    return f"broadcast {broadcast}'s count of blocks {counts}"


RUNTIME_WORDS = {
    label: SEMAPHORE_START + SEMAPHORE_STRIDE * (SEMAPHORES + place)
    for place, label in enumerate(
        [
            *map(port_word, range(PORTS)),
            *(broadcast_word(it, rank) for it in range(BROADCASTS) for rank in range(ROWS)),
        ]
    )
}
"""The L1 addresses of the semaphores that Komorebi's library keeps on every core."""


def panel_of(core: int) -> int:
    return int(core % COLUMNS > PANELS[0][1])


def aligned(size: int, alignment: int = DRAM_ALIGNMENT) -> int:
    """The size, rounded up to a multiple of the alignment."""
    return -(-size // alignment) * alignment


@dataclass(frozen=True)
class Nocs:
    """The grid as the two NoCs see it. Both dicts go from a core's (x, y) to NoC coordinates."""

    grid: tuple[int, int]
    panels: list[tuple[int, int]]
    noc0: dict[tuple[int, int], tuple[int, int]]
    noc_xy: dict[tuple[int, int], tuple[int, int]]


class Partition(NamedTuple):
    """One core's share: `len` items from `start`."""

    start: int
    len: int


def partition(items: int, rank: int, count: int) -> Partition:
    """Share items among `count` cores. The first `items % count` ranks get one extra."""
    items, rank, count = map(operator.index, (items, rank, count))
    if items < 0:
        raise ValueError(f"cannot share out {items} items")
    if not 0 <= rank < count:
        advice = (
            ". If you gave a core's number, give core.me() - command.first. If you gave a row or "
            "a column, check how you worked it out"
        )
        raise ValueError(
            f"rank {rank} is not in a group of {count}: in partition(items, rank, count), the "
            f"rank goes from 0 to count - 1{advice * (rank >= 0)}"
        )
    share, extra = divmod(items, count)
    return Partition(rank * share + min(rank, extra), share + (rank < extra))
