"""NoC addresses: 64-bit numbers that name a place on the NoC and a byte there."""

from typing import NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.card.chip.cpu import Cpu, Given
from komorebi_lite.card.chip.noc import bank_xy
from komorebi_lite.card.tensor import Memory, Tensor

_OFFSET_BITS, _COORDINATE_BITS = 36, 6
BANK_AT = {bank_xy(noc, bank): bank for noc in (0, 1) for bank in range(grid.BANKS)}


class InDram:
    def __init__(self, tensor: Tensor, page: int, offset: int) -> None:
        self.tensor, self.page, self.offset = tensor, page, offset


class InL1(NamedTuple):
    core: int
    address: int


def encode(address: int, *coordinates: int) -> int:
    """The address, with x and y above it and, for a multicast, the first corner above those."""
    for position, coordinate in enumerate(coordinates):
        address |= coordinate << (_OFFSET_BITS + position * _COORDINATE_BITS)
    return address


def _fields(cpu: Cpu, noc_address: Given) -> tuple[int, ...]:
    above, address = divmod(cpu.whole(noc_address, "a NoC address"), 1 << _OFFSET_BITS)
    shifts = range(0, 4 * _COORDINATE_BITS, _COORDINATE_BITS)
    return address, *((above >> shift) % (1 << _COORDINATE_BITS) for shift in shifts)


def core_at(cpu: Cpu, x: int, y: int) -> int:
    if (x, y) not in grid.CORE_AT:
        to_dram = " For DRAM, use an accessor's get_noc_addr." if (x, y) in BANK_AT else ""
        raise cpu.fault(
            "stray-address",
            f"there is no core at NoC coordinates ({x}, {y}).",
            "that is a bank of DRAM." if to_dram else "the transfer reaches no core's L1.",
            "NoC coordinates are not a core's column and row: km.noc_xy(core number) gives them."
            + to_dram,
        )
    return grid.CORE_AT[x, y]


def decode(cpu: Cpu, memory: Memory, noc_address: Given) -> InDram | InL1:
    """The one place that an address names."""
    address, x, y, *corner = _fields(cpu, noc_address)
    if any(corner):
        raise cpu.fault(
            "stray-address",
            "a multicast address was given to a call that reaches one place.",
            advice="Use noc_async_write_multicast or noc_semaphore_set_multicast.",
        )
    if (x, y) == (0, 0):
        raise cpu.fault(
            "stray-address",
            f"{address:#x} is a plain address, where a NoC address is needed.",
            "the transfer goes to the wrong place.",
            "Make one with core_noc(core, address), get_noc_addr(x, y, address) or an accessor's "
            "get_noc_addr(page), and check the order of the call's arguments.",
        )
    if (x, y) not in BANK_AT:
        return InL1(core_at(cpu, x, y), address)
    tensor = memory.dram_tensor_at(address)
    if tensor is None:
        raise cpu.fault("stray-address", f"DRAM address {address:#x} is in no tensor.")
    row, offset = divmod(address - tensor.address, tensor.aligned_page_bytes)
    return InDram(tensor, checked_page(cpu, tensor, row * grid.BANKS + BANK_AT[x, y]), offset)


def decode_rectangle(cpu: Cpu, noc: int, noc_address: Given) -> tuple[list[int], int]:
    """The cores that a multicast address covers, and the L1 address on each.

    It may span the gap between the panels: what lies there is neither written nor counted.
    """
    address, end_x, end_y, start_x, start_y = _fields(cpu, noc_address)
    if (start_x, start_y) == (0, 0):
        raise cpu.fault(
            "stray-address",
            "a multicast needs an address from get_noc_multicast_addr.",
            advice="The L1 address of the source comes first, then the multicast address.",
        )
    first, last = core_at(cpu, start_x, start_y), core_at(cpu, end_x, end_y)
    if noc == 1:
        first, last = last, first
    (top, left), (bottom, right) = divmod(first, grid.COLUMNS), divmod(last, grid.COLUMNS)
    if left > right or top > bottom:
        corner = "top left" if noc == 0 else "bottom right"
        advice = f"The {cpu.actor} uses NoC {noc}, so its rectangle starts at the {corner} corner."
        if (left - right) * (top - bottom) < 0:
            advice = (
                f"Those are cores {first} and {last}, in neither one row nor one column. If they "
                f"should be a column, its core numbers go up by {grid.COLUMNS}. {advice}"
            )
        raise cpu.fault(
            "multicast",
            f"the multicast's corners, ({start_x}, {start_y}) then ({end_x}, {end_y}), are the "
            f"wrong way round for NoC {noc}.",
            "it wraps round the edge of the chip, reaches other cores than those counted, and "
            "hangs.",
            advice,
        )
    rows, columns = range(top, bottom + 1), range(left, right + 1)
    return [row * grid.COLUMNS + column for row in rows for column in columns], address


def checked_page(cpu: Cpu, tensor: Tensor, page: Given) -> int:
    number = cpu.whole(page, "a page number")
    if number >= tensor.pages:
        raise cpu.fault(
            "past-the-end",
            f"page {number:,} is past the end of {tensor.label}, which has pages 0 to "
            f"{tensor.pages - 1:,}.",
            "nothing checks this, and it silently touches whatever lies next in memory.",
            "The number is too large: from its arithmetic, a loop's count, or a size "
            "that it was given.",
        )
    return number


def page_of(cpu: Cpu, tensor: Tensor, page: Given) -> InDram | InL1:
    number = checked_page(cpu, tensor, page)
    if tensor.cores:
        return InL1(tensor.cores[number], tensor._l1_address(number))
    return InDram(tensor, number, 0)


def in_own_l1(cpu: Cpu, address: Given) -> int:
    if (number := cpu.whole(address, "an L1 address")) >> 32:
        raise cpu.fault(
            "stray-address",
            "a NoC address was given where an address in this core's own L1 is needed.",
            advice="In a transfer the source comes first. A core can set and wait for only "
            "its own semaphores.",
        )
    return number
