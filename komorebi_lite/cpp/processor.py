"""One RV32 CPU, emulated by Unicorn, with a kernel's code, variables and stack.

L1 is left unmapped, and no hook is set. So a call or a touch of L1 stops the emulator, and Python
deals with it afterwards: a greenlet never switches while Unicorn is on the stack.
"""

import ctypes
import mmap
from collections.abc import Sequence
from enum import Enum, auto

from unicorn import UC_ARCH_RISCV, UC_MODE_RISCV32, Uc, UcError, riscv_const, unicorn_const

from komorebi_lite.card.grid import aligned
from komorebi_lite.cpp.image import (
    CODE_START,
    DATA_BYTES,
    DATA_START,
    STACK_BYTES,
    STACK_START,
    Image,
)
from komorebi_lite.cpp.instructions import Instruction

RETURN_ADDRESS, STACK_POINTER = 1, 2
FLOAT_REGISTERS = riscv_const.UC_RISCV_REG_F0 - riscv_const.UC_RISCV_REG_X0
"""What to add to a float register's number."""

_PAGE_BYTES = 4096
_FLOAT_UNIT_ON = 1 << 13
# The default is 1 GB, and a program may have 360 CPUs.
_TRANSLATION_BYTES = 1 << 20
_ACCESS_ERRORS = (
    unicorn_const.UC_ERR_READ_UNMAPPED,
    unicorn_const.UC_ERR_WRITE_UNMAPPED,
    unicorn_const.UC_ERR_WRITE_PROT,
)


class Stop(Enum):
    """Why the CPU stopped. Except after a whole slice, `pc` is at the instruction concerned."""

    SLICE = auto()
    CALL = auto()
    ACCESS = auto()
    CRASH = auto()


class Processor:
    def __init__(self, image: Image, instructions: Sequence[Instruction]) -> None:
        self.pc = CODE_START
        self._instructions = instructions
        self._unicorn = unicorn = Uc(UC_ARCH_RISCV, UC_MODE_RISCV32)
        unicorn.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)  # type: ignore[attr-defined]
        read_only = unicorn_const.UC_PROT_READ | unicorn_const.UC_PROT_EXEC
        unicorn.mem_map(CODE_START, aligned(len(image.code), _PAGE_BYTES), read_only)
        unicorn.mem_write(CODE_START, image.code)
        self.stack = self._map(STACK_START, STACK_BYTES)
        self.data = self._map(DATA_START, DATA_BYTES)
        self.data[: len(image.data)] = image.data
        self[STACK_POINTER] = STACK_START + STACK_BYTES
        unicorn.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, _FLOAT_UNIT_ON)

    def __getitem__(self, register: int) -> int:
        return int(self._unicorn.reg_read(riscv_const.UC_RISCV_REG_X0 + register))

    def __setitem__(self, register: int, value: int) -> None:
        if register:
            self._unicorn.reg_write(riscv_const.UC_RISCV_REG_X0 + register, value)

    def instruction_at(self, address: int) -> Instruction | None:
        index = (address - CODE_START) // 4
        return self._instructions[index] if 0 <= index < len(self._instructions) else None

    def variable(self, address: int, size: int) -> memoryview | None:
        """Those bytes in place, if they are on the stack or among the static variables."""
        for start, memory in ((STACK_START, self.stack), (DATA_START, self.data)):
            if 0 <= address - start <= len(memory) - size:
                return memory[address - start : address - start + size]
        return None

    def text_at(self, address: int) -> str:
        """The C string there, among the constants or the variables."""
        for start, last, _ in self._unicorn.mem_regions():
            if start <= address <= last:
                raw = self._unicorn.mem_read(address, last + 1 - address)
                return raw.partition(b"\0")[0].decode(errors="replace")
        return f"<no text at {address:#x}>"

    def snapshot(self) -> object:
        """All of the CPU's state, to compare with itself at another time."""
        registers = [self[first + number] for first in (0, FLOAT_REGISTERS) for number in range(32)]
        return self.pc, registers, bytes(self.stack), bytes(self.data)

    def run(self, instructions: int) -> Stop:
        """Go on for at most that many instructions."""
        try:
            self._unicorn.emu_start(self.pc, 0, count=instructions)
            error = None
        except UcError as stopped:
            error = stopped.errno
        self.pc = self._unicorn.reg_read(riscv_const.UC_RISCV_REG_PC)
        if error is None:
            return Stop.SLICE if self.pc else Stop.CRASH
        if error in _ACCESS_ERRORS:
            return Stop.ACCESS
        if error == unicorn_const.UC_ERR_EXCEPTION:
            self.pc -= 4
            if (instruction := self.instruction_at(self.pc)) and instruction.is_ecall:
                return Stop.CALL
        return Stop.CRASH

    def _map(self, start: int, size: int) -> memoryview:
        memory = memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
        pointer = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        read_write = unicorn_const.UC_PROT_READ | unicorn_const.UC_PROT_WRITE
        self._unicorn.mem_map_ptr(start, size, read_write, pointer)
        return memory
