"""What tt-metal's headers ask of a core, beyond the calls that a Python kernel has."""

import struct
from collections.abc import Callable
from typing import Any

from komorebi_lite.card import grid
from komorebi_lite.card.chip import addresses
from komorebi_lite.card.chip.noc import bank_xy
from komorebi_lite.engine.faults import Unsupported
from komorebi_lite.engine.sites import quote

DATA_FORMATS = {
    **{"Float32": 0, "Float16": 1, "Bfp8": 2, "Bfp4": 3, "Tf32": 4, "Float16_b": 5, "Bfp8_b": 6},
    **{"Bfp4_b": 7, "Int32": 8, "UInt16": 9, "Lf8": 10, "Bfp2": 11, "Int8": 14, "Bfp2_b": 15},
    **{"UInt32": 24, "Fp8_e4m3": 26, "UInt8": 30, "Invalid": 255},
}
"""tt-metal's `DataFormat` on a Blackhole."""
_CODES = {name.lower(): code for name, code in DATA_FORMATS.items()}
_CODES["bfloat16"] = _CODES["float16_b"]

_LACKED = (
    "lets a mover use only its own NoC, which is noc_index",
    "moves a buffer's pointers only by pushes and pops",
    "has no mailboxes between a core's CPUs: pass the word in a buffer",
    "keeps at most 1,024 runtime arguments behind get_arg_addr: use get_arg_val",
)
"""In the order of `km_lite::Lacked`."""


def format_code(format: str) -> int:
    return _CODES[format]


class MetalCalls:
    def __init__(self, role: Any, variable: Callable[[int, int], Any]) -> None:
        self._role, self._variable = role, variable

    def copy_args(self, common: int, variable: int, room: int) -> None:
        program, actor = self._role._core.program, self._role._cpu.actor
        words = program.settings[actor].common_args if common else program.args(actor)
        if len(words) > room:
            self.lacks(len(_LACKED) - 1)
        struct.pack_into(f"<{len(words)}I", self._variable(variable, 4 * room), 0, *words)

    def buffer_format(self, buffer: int) -> int:
        return format_code(self._role._buffer(buffer).format)

    def buffer_page_bytes(self, buffer: int) -> int:
        return int(self._role._buffer(buffer).page_bytes)

    def buffer_pages(self, buffer: int) -> int:
        return int(self._role._buffer(buffer).pages)

    def buffer_start(self, buffer: int) -> int:
        return int(self._role._core.program.addresses[self._role._buffer(buffer).index])

    def buffer_front(self, buffer: int) -> int:
        return int(self._role._buffer(buffer).front_address)

    def buffer_back(self, buffer: int) -> int:
        return int(self._role._buffer(buffer).back_address)

    def own_noc_x(self) -> int:
        return grid.noc_xy(self._role.me())[0]

    def own_noc_y(self) -> int:
        return grid.noc_xy(self._role.me())[1]

    def bank_address(self, dram: int, bank: int, address: int) -> int:
        """A bank of L1 is a core."""
        if not dram:
            return int(self._role.core_noc(bank, address))
        if bank >= grid.BANKS:
            raise self._role._enter().fault(
                "stray-address", f"there is no DRAM bank {bank}: they are 0 to {grid.BANKS - 1}."
            )
        return addresses.encode(address, *bank_xy(self._role._noc.noc, bank))

    def endpoint_address(self, x: int, y: int, address: int) -> int:
        """An endpoint is a core or a bank of DRAM."""
        if (x, y) in addresses.BANK_AT:
            return self.bank_address(True, addresses.BANK_AT[x, y], address)
        return int(self._role.get_noc_addr(x, y, address))

    def assertion_failed(self) -> None:
        raise self._role._enter().fault(
            "assertion",
            "this ASSERT does not hold.",
            "the kernel stops here if the watcher is on, and otherwise goes on.",
        )

    def lacks(self, feature: int) -> None:
        raise Unsupported(f"The emulator {_LACKED[feature]}.\n  {quote(self._role._enter().site)}")
