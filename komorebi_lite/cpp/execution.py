"""A compiled kernel at work on one core: its calls, its pointers into L1, and its time."""

import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from komorebi_lite.card import costs, grid
from komorebi_lite.card.chip.accessor import Accessor
from komorebi_lite.card.commands import COMMAND_WORDS
from komorebi_lite.cpp import instructions as op
from komorebi_lite.cpp.calls import CALLS, Parameter
from komorebi_lite.cpp.headers import ENUMS
from komorebi_lite.cpp.image import CODE_START, MAILBOX_WORDS, STACK_START
from komorebi_lite.cpp.library_calls import LibraryCalls
from komorebi_lite.cpp.loops import skip_turns
from komorebi_lite.cpp.metal_calls import MetalCalls
from komorebi_lite.cpp.print_calls import PrintCalls
from komorebi_lite.cpp.processor import (
    FLOAT_REGISTERS,
    RETURN_ADDRESS,
    STACK_POINTER,
    Processor,
    Stop,
)
from komorebi_lite.engine.faults import KernelFault
from komorebi_lite.engine.sites import Site

# A turn of a volatile counter is five instructions, and takes a card eight cycles.
_CYCLES_PER_INSTRUCTION = 8 / 5
# Unicorn cannot say how far it got, so only whole slices are paid for. Each is a sixteenth of the
# stretch so far, which leaves the few instructions between two calls free, as they are in Python.
_SHORTEST_SLICE, _LONGEST_SLICE, _SLICE_SHARE = 128, 2**22, 16
_SKIP_AFTER, _LONGEST_SKIP = 1024, 2**28
_LOOKS_BEFORE_DOZING = 4096
_MOST_FREE_CALLS = 200_000
_MAILBOX = struct.Struct(f"<{MAILBOX_WORDS}Q")
_RESULT = struct.Struct("<Q")
_COMMAND = struct.Struct(f"<{COMMAND_WORDS + 4}I")
# The emulated float registers have 64 bits, and hold a float under 32 ones.
_FLOAT_BOX = 0xFFFF_FFFF << 32


class Execution:
    """Each call lands on a method of the role object, just as a Python kernel's does."""

    def __init__(self, role: Any, processor: Processor, sites: Sequence[Site | None]) -> None:
        self._role = role
        self._library = LibraryCalls(role)
        self._metal = MetalCalls(role, processor.variable)
        self._printing = PrintCalls(role, processor.text_at)
        self._cpu = role._cpu
        self._processor = processor
        self._sites = sites
        self._commands = role.commands()
        self._site: Site | None = None
        self._ended = False
        self._free_calls = 0
        self._last_look: object = None
        self._looks = 0

    def run(self) -> None:
        cpu, processor = self._cpu, self._processor
        cpu.line_in_cpp = lambda: self._site
        try:
            while not self._ended:
                stop = self._compute()
                if stop is Stop.CRASH:
                    raise self._crash()
                self._call() if stop is Stop.CALL else self._access()
                processor.pc += 4
        finally:
            cpu.line_in_cpp = None
            # An error's traceback keeps this object, and should not keep a whole CPU with it.
            del self._processor, self._metal, self._printing, processor

    def _compute(self) -> Stop:
        """Run until the kernel needs the card, and pay for the time."""
        processor, done = self._processor, 0
        while True:
            size = min(max(_SHORTEST_SLICE, done // _SLICE_SHARE), _LONGEST_SLICE)
            stop = processor.run(size)
            self._locate()
            if stop is not Stop.SLICE:
                return stop
            done += size
            if done >= _SKIP_AFTER:
                size += skip_turns(processor, _LONGEST_SKIP)
            self._cpu.work(round(size * _CYCLES_PER_INSTRUCTION), "spin")

    def _locate(self) -> None:
        """Code without lines, such as memset, is put down to the line that called it."""
        processor = self._processor
        site = self._site_at(processor.pc) or self._site_at(processor[RETURN_ADDRESS] - 4)
        self._cpu.site = self._site = site or self._site

    def _site_at(self, address: int) -> Site | None:
        index = (address - CODE_START) // 4
        return self._sites[index] if 0 <= index < len(self._sites) else None

    def _call(self) -> None:
        cpu, data, began = self._cpu, self._processor.data, self._cpu.now
        words = iter(_MAILBOX.unpack_from(data))
        call = CALLS[next(words)]
        method: Callable[..., Any] = (
            getattr(self, call.name, None)
            or getattr(self._library, call.name, None)
            or getattr(self._metal, call.name, None)
            or getattr(self._printing, call.name, None)
            or getattr(self._role, call.name)
        )
        arguments = [self._value(parameter, words) for parameter in call.arguments]
        keywords = {parameter.name: self._value(parameter, words) for parameter in call.keywords}
        _RESULT.pack_into(data, 0, method(*arguments, **keywords) or 0)
        if cpu.now > began and call.name != "invalidate_l1_cache":
            self._looks = 0
        self._free_calls = self._free_calls + 1 if cpu.now == began else 0
        if self._free_calls > _MOST_FREE_CALLS:
            raise cpu.fault(
                "endless-loop",
                f"has made {_MOST_FREE_CALLS:,} calls in a row that neither move nor compute.",
                "a loop that never ends runs into the deadline.",
            )

    def _value(self, parameter: Parameter, words: Iterator[int]) -> Any:
        kind, word = parameter.type, next(words)
        if parameter.name == "l1_address" and self._processor.variable(word, 1):
            raise self._cpu.fault(
                "stray-address",
                "gives the address of a C++ variable where an L1 address is needed.",
                "variables are in the CPU's own memory, which the NoC cannot reach: it hangs.",
                "Put the value in a buffer's page, through a pointer to get_write_ptr(buffer).",
            )
        if kind == "uint32_t":
            return word
        if kind == "Accessor":
            return self._accessor(word, next(words))
        if kind == "float":
            return struct.unpack("<f", word.to_bytes(4, "little"))[0]
        return ENUMS[kind](word) if kind in ENUMS else word

    def _accessor(self, address: int, page_bytes: int) -> Accessor:
        accessor: Accessor = self._role.accessor(address)
        if grid.aligned(page_bytes) != grid.aligned(accessor.page_bytes):
            raise self._cpu.fault(
                "format",
                f"the accessor was built for pages of {page_bytes:,} bytes, but those of "
                f"{accessor._tensor.label} have {accessor.page_bytes:,}.",
                "the wrong bytes are moved, silently.",
                "Give this kernel that tensor's accessor_args() in compile_args, and check the "
                "offset in TensorAccessorArgs<offset>: each tensor takes two words.",
            )
        return accessor

    def next_command(self, address: int) -> bool:
        if command := next(self._commands, None):
            words = (*command.args, *[0] * COMMAND_WORDS)[:COMMAND_WORDS]
            header = (command.sequence, command.handler, command.first, command.count)
            variable = self._processor.variable(address, _COMMAND.size)
            _COMMAND.pack_into(variable or bytearray(), 0, *words, *header)
        return command is not None

    def page_noc_addr(self, accessor: Accessor, page: int, offset: int) -> int:
        return accessor.get_noc_addr(page, offset)

    def not_attempted(self) -> None:
        raise NotImplementedError("this kernel still has its KM_NOT_ATTEMPTED()")

    def end_kernel(self) -> None:
        self._ended = True

    def _access(self) -> None:
        """Do the load or store at which the CPU stopped."""
        cpu, processor, port = self._cpu, self._processor, self._role._port
        instruction = processor.instruction_at(processor.pc)
        if instruction is None or instruction.opcode not in op.LOADS + op.STORES:
            raise self._crash()
        opcode, rd, funct3, rs1, rs2, _, offset = instruction
        address, size = (processor[rs1] + offset) % 2**32, 1 << funct3 % 4
        storing, is_float = opcode in op.STORES, opcode in (op.FLOAT_LOAD, op.FLOAT_STORE)
        self._require_in_l1(address, size, "writes to" if storing else "reads")
        self._free_calls = 0
        port.accesses.amount += 1
        cpu.work(costs.L1_ACCESS, "l1_store" if storing else "l1_load", None, 1)
        if storing:
            value = processor[rs2 + is_float * FLOAT_REGISTERS]
            port.store(address, value.to_bytes(8, "little")[:size])
            self._looks = 0
            return
        port.load(address, size)
        value = int.from_bytes(port.core.l1[address : address + size], "little", signed=funct3 < 2)
        processor[rd + is_float * FLOAT_REGISTERS] = value % 2**32 | is_float * _FLOAT_BOX
        self._doze_if_polling()

    def _doze_if_polling(self) -> None:
        """A kernel that looks at one word again and again, and changes nothing, looks less often.

        Otherwise a wait that never ends would take an hour to reach the deadline.
        """
        self._looks += 1
        if self._looks < _LOOKS_BEFORE_DOZING:
            return
        look = self._processor.snapshot()
        if look == self._last_look:
            self._looks += self._looks // _SLICE_SHARE
            self._cpu.work(self._looks // _SLICE_SHARE * costs.L1_ACCESS, "spin")
        elif self._looks > _LOOKS_BEFORE_DOZING:
            self._looks = 0
        self._last_look = look

    def _require_in_l1(self, address: int, size: int, verb: str) -> None:
        cpu = self._cpu
        if address >= grid.L1_BYTES:
            if self._processor[STACK_POINTER] < STACK_START:
                raise cpu.fault(
                    "stack-overflow",
                    f"has used up its stack of {len(self._processor.stack):,} bytes.",
                    "the stack is smaller still, and overwrites the kernel's other variables.",
                    "Look for a function that calls itself without end, or a large local array.",
                )
            raise cpu.fault(
                "stray-address",
                f"{verb} address {address:#x}, which is neither in L1 nor one of its variables.",
                "this touches other memory or nothing at all, and may need a reset.",
                "Was the pointer made from get_read_ptr or get_write_ptr? Is the index in range?",
            )
        if address % size:
            raise cpu.fault(
                "alignment",
                f"{verb} {size} bytes at address {address:#x}, which is not a multiple of {size}.",
                "the CPU rounds the address down, and gets other bytes.",
                f"An address counts bytes, so it must move by {size} for each element. A pointer "
                "counts elements, and moves by 1.",
            )

    def _crash(self) -> KernelFault:
        return self._cpu.fault(
            "crash",
            "has jumped to something that is not an instruction. This is its last known line.",
            "the CPU hangs or runs wild, and may need a reset.",
            "Look for a write past the end of a local array, or a call through a bad pointer.",
        )
