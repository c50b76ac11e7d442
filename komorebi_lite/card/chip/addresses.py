"""NoC addresses: 64-bit numbers that name a place on the NoC and a byte there."""

from dataclasses import dataclass
from typing import NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.noc import bank_xy
from komorebi_lite.card.tensor import Memory, Tensor

_OFFSET_BITS, _COORDINATE_BITS = 36, 6
BANK_AT = {bank_xy(noc, bank): bank for noc in (0, 1) for bank in range(grid.BANKS)}


@dataclass(slots=True)
class InDram:
    tensor: Tensor
    page: int
    offset: int


class InL1(NamedTuple):
    core: int
    address: int


def encode(address: int, *coordinates: int) -> int:
    """The address, with x and y above it and, for a multicast, the first corner above those."""
    for position, coordinate in enumerate(coordinates):
        address |= coordinate << (_OFFSET_BITS + position * _COORDINATE_BITS)
    return address


def _fields(cpu: Cpu, noc_address: int) -> tuple[int, ...]:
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


def decode(cpu: Cpu, memory: Memory, noc_address: int) -> InDram | InL1:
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


def decode_rectangle(cpu: Cpu, noc: int, noc_address: int) -> tuple[list[int], int]:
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
        raise cpu.fault(
            "multicast",
            f"the multicast's corners, ({start_x}, {start_y}) then ({end_x}, {end_y}), are the "
            f"wrong way round for NoC {noc}.",
            "it wraps round the edge of the chip, reaches other cores than those counted, and "
            "hangs.",
            f"The {cpu.actor} uses NoC {noc}, so its rectangle starts at the {corner} corner.",
        )
    rows, columns = range(top, bottom + 1), range(left, right + 1)
    return [row * grid.COLUMNS + column for row in rows for column in columns], address


def checked_page(cpu: Cpu, tensor: Tensor, page: int) -> int:
    page = cpu.whole(page, "a page number")
    if page >= tensor.pages:
        raise cpu.fault(
            "past-the-end",
            f"page {page:,} is past the end of {tensor.label}, which has pages 0 to "
            f"{tensor.pages - 1:,}.",
            "nothing checks this, and it silently touches whatever lies next in memory.",
            "Check the page number's arithmetic, and the order of the words that the host sent.",
        )
    return page


class Accessor:
    """The pages of one tensor, wherever they lie. Make one with `core.accessor(address)`."""

    def __init__(self, cpu: Cpu, noc: int, tensor: Tensor) -> None:
        self._cpu = cpu
        self._noc = noc
        self._tensor = tensor
        self.page_bytes = tensor.page_bytes

    def __repr__(self) -> str:
        return f"<accessor of {self._tensor.label}>"

    def get_noc_addr(self, page: int, offset: int = 0) -> int:
        """The NoC address of a byte in a page, for `noc_async_read` and `noc_async_write`."""
        cpu, tensor = self._enter(), self._tensor
        page, offset = checked_page(cpu, tensor, page), cpu.whole(offset, "an offset")
        if tensor.cores:
            return encode(tensor._l1_address(page) + offset, *grid.noc_xy(tensor.cores[page]))
        row, bank = divmod(page, grid.BANKS)
        address = tensor.address + row * tensor.aligned_page_bytes + offset
        return encode(address, *bank_xy(self._noc, bank))

    def _enter(self) -> Cpu:
        self._cpu.site = self._cpu.locate()
        return self._cpu

    def _locate(self, page: int) -> InDram | InL1:
        tensor = self._tensor
        if type(page) is not int or not 0 <= page < tensor.pages:
            page = checked_page(self._cpu, tensor, page)
        if tensor.cores:
            return InL1(tensor.cores[page], tensor._l1_address(page))
        return InDram(tensor, page, 0)
