"""What a kernel holds of a tensor."""

from komorebi_lite.card import grid
from komorebi_lite.card.chip.addresses import checked_page, encode
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.noc import bank_xy
from komorebi_lite.card.tensor import Tensor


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
        cpu, tensor = self._cpu.enter(), self._tensor
        page, offset = checked_page(cpu, tensor, page), cpu.whole(offset, "an offset")
        if tensor.cores:
            return encode(tensor._l1_address(page) + offset, *grid.noc_xy(tensor.cores[page]))
        row, bank = divmod(page, grid.BANKS)
        address = tensor.address + row * tensor.aligned_page_bytes + offset
        return encode(address, *bank_xy(self._noc, bank))
