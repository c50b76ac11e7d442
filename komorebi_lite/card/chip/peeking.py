"""A look at a tile in order to print it. It takes no time, and is no part of any race."""

from typing import Any

from numpy.typing import NDArray

from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.races import IN_FLIGHT
from komorebi_lite.numerics.formats import FORMATS
from komorebi_lite.numerics.packing import exactly


def peek(
    cpu: Cpu, l1: memoryview, ring: CircularBuffer, tile: int, back: bool | None
) -> tuple[NDArray[Any], str]:
    """The tile that many pages from one end, and a line of doubt if a card may show another.

    Unless `back` says, the end is the one that this kernel holds.
    """
    if back is None:
        back = ring.producer is cpu and not (ring.consumer is cpu and ring.waited > ring.popped)
    slot = ((ring.pushed if back else ring.popped) + tile) % ring.pages
    start, size = ring.base + slot * ring.page_bytes, FORMATS[ring.format].tile_bytes
    if start + size > ring.end or tile >= ring.pages:
        raise cpu.fault(
            "overrun",
            f"prints tile {tile} of {ring.label}, which has room for "
            f"{(ring.end - ring.base) // size}.",
            "it prints an error, or whatever lies after the buffer.",
        )
    writes = [write for _, write in ring.writes.get(slot, ())]
    if not (back or ring.is_waited(slot)):
        why = "it has not been waited for"
    elif not writes:
        why = "nothing has been written there"
    elif any(write.cpu is cpu and write.epoch == IN_FLIGHT for write in writes):
        why = "the barrier for its read is still to come"
    else:
        why = ""
    doubt = why and f"(A card may show other numbers for this tile of {ring.label}: {why}.)\n"
    return exactly(bytes(l1[start : start + size]), ring.format), doubt


def number_text(number: Any) -> str:
    """With the fewest digits that tell it from its neighbours, and no `.0`."""
    return str(number).removesuffix(".0")


def rows_text(rows: NDArray[Any], between: str = "\n") -> str:
    return between.join(" ".join(map(number_text, row)) for row in rows)
