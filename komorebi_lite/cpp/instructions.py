"""The fields of a RISC-V instruction, for the few kinds that Python has to look into."""

import struct
from typing import NamedTuple

LOAD, FLOAT_LOAD, IMMEDIATE, STORE, FLOAT_STORE = 0x03, 0x07, 0x13, 0x23, 0x27
REGISTER, UPPER, FLOAT, BRANCH, JUMP, SYSTEM = 0x33, 0x37, 0x53, 0x63, 0x6F, 0x73
LOADS, STORES = (LOAD, FLOAT_LOAD), (STORE, FLOAT_STORE)

_FLOAT_DIVISION, _FLOAT_ROOT = 0x0C, 0x2C


class Instruction(NamedTuple):
    opcode: int
    rd: int
    funct3: int
    rs1: int
    rs2: int
    funct7: int
    immediate: int

    @property
    def is_ecall(self) -> bool:
        return self.opcode == SYSTEM and not any(self[1:])

    @property
    def is_float_division_or_root(self) -> bool:
        return self.opcode == FLOAT and self.funct7 in (_FLOAT_DIVISION, _FLOAT_ROOT)


def signed(value: int, bits: int = 32) -> int:
    """The low bits of the value, read as two's complement."""
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def decode(code: bytes) -> list[Instruction]:
    """Every instruction is four bytes, since kernels are compiled without the short forms."""
    return [_fields(word) for word in struct.unpack_from(f"<{len(code) // 4}I", code)]


def _fields(word: int) -> Instruction:
    def bits(low: int, count: int) -> int:
        return word >> low & ((1 << count) - 1)

    opcode, sign = bits(0, 7), -bits(31, 1)
    if opcode in STORES:
        immediate = sign << 11 | bits(25, 6) << 5 | bits(7, 5)
    elif opcode == BRANCH:
        immediate = sign << 12 | bits(7, 1) << 11 | bits(25, 6) << 5 | bits(8, 4) << 1
    elif opcode == JUMP:
        immediate = sign << 20 | bits(12, 8) << 12 | bits(20, 1) << 11 | bits(21, 10) << 1
    elif opcode == UPPER:
        immediate = bits(12, 20) << 12
    else:
        immediate = sign << 11 | bits(20, 11)
    return Instruction(
        opcode, bits(7, 5), bits(12, 3), bits(15, 5), bits(20, 5), bits(25, 7), immediate
    )
