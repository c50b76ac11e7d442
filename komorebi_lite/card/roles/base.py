"""The calls that all three kernels have: commands, buffers and scalar work."""

from collections.abc import Callable, Iterator, Sequence
from string import Formatter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.card import costs
from komorebi_lite.card.chip.buffer_calls import BufferCalls
from komorebi_lite.card.chip.buffers import CircularBuffer
from komorebi_lite.card.chip.core import Core
from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.chip.l1_view import L1View, ScalarPort
from komorebi_lite.card.chip.machine import Machine
from komorebi_lite.card.chip.peeking import peek, rows_text
from komorebi_lite.card.commands import Command
from komorebi_lite.card.printout import Printed
from komorebi_lite.card.roles.launch import Launch
from komorebi_lite.engine.faults import counted
from komorebi_lite.numerics.formats import FORMATS


class Kernel:
    """What a kernel function is handed. Its methods are the calls that its CPU can make."""

    def __init__(self, cpu: Cpu, core: Core, machine: Machine, launch: Launch) -> None:
        self._cpu = cpu
        self._enter = cpu.enter
        self._core = core
        self._buffer_calls = BufferCalls(cpu, core)
        self._launch = launch
        self._machine = machine
        self._port = ScalarPort(cpu, core, machine.note)

    def __repr__(self) -> str:
        return f"<the {self._cpu.actor} of core {self._cpu.core}>"

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if name[0] != "_" and hasattr(type(self), name):
                raise self._enter().fault(
                    "assigned-call",
                    f"assigns to core.{name}, which is a call and not a variable.",
                    advice=f"Write core.{name}(...), with the value in the parentheses.",
                )
            object.__setattr__(self, name, value)

    def commands(self) -> Iterator[Command]:
        """Each command whose group holds this core, oldest first, until the run is stopped."""
        yield from self._launch.commands(self._enter(), self._finish_command)

    def me(self) -> int:
        """This core's number, 0 to 119."""
        return self._cpu.core

    def arg(self, index: int) -> int:
        """One of the words that the program's `args` function gives this kernel on this core."""
        return self._word(self._core.program.args(self._enter().actor), index, "args")

    def get_compile_time_arg_val(self, index: int) -> int:
        """One of this kernel's words in the program's `compile_args`."""
        words = self._core.program.compile_args[self._enter().actor]
        return self._word(words, index, "compile_args")

    def get_arg_val(self, index: int) -> int:
        """tt-metal's name for `arg`: one of this core's `runtime_args`."""
        return self._word(self._core.program.args(self._enter().actor), index, "runtime_args")

    def get_common_arg_val(self, index: int) -> int:
        """One of this kernel's `common_runtime_args`, which are the same on all its cores."""
        words = self._core.program.settings[self._enter().actor].common_args
        return self._word(words, index, "common_runtime_args")

    def get_named_compile_time_arg_val(self, name: str) -> int:
        """One of this kernel's `named_compile_time_args`."""
        cpu = self._enter()
        if name not in (named := self._core.program.settings[cpu.actor].named_args):
            raise cpu.fault(
                "no-argument",
                f"has no named argument {name!r}; it was given {', '.join(named) or 'none'}.",
                "the kernel does not compile.",
            )
        return named[name]

    def spin(self, cycles: int) -> None:
        """Stand for scalar work of that many cycles. Python's own arithmetic costs none."""
        cpu = self._enter()
        cpu.work(cpu.whole(cycles, "a number of cycles"), "spin")

    def l1(self, address: int, dtype: Any = "uint32", count: int = 1) -> L1View:
        """A view of `count` numbers in this core's L1. Each element touched costs cycles."""
        cpu = self._enter()
        address, count = cpu.whole(address, "an L1 address"), cpu.whole(count, "a count")
        return L1View(self._port, address, dtype, count)

    def invalidate_l1_cache(self) -> None:
        """A fence: later loads see what the NoC has written."""
        cpu = self._enter()
        cpu.polled.clear()
        cpu.work(costs.FENCE, "invalidate_l1_cache")

    def get_tile_size(self, buffer: int) -> int:
        """The bytes of one tile in the buffer's format."""
        return FORMATS[self._buffer(buffer).format].tile_bytes

    def dprint(self, format: object = "", *values: object) -> None:
        """Print a line, with the core and the cycle. Each `{}` stands for a value. It is free."""
        self._enter()
        text = self._formatted(str(format), values) if values else str(format)
        self._print(text.removesuffix("\n") + "\n")

    def dprint_tile(self, buffer: int, i: int = 0, part: Any = ...) -> None:
        """Print tile `i` of those waited for or reserved, or a part such as `np.s_[:4, :4]`."""
        tile, doubt = self._peek(buffer, self._enter().whole(i, "a tile's index"), None)
        self._print(f"{doubt}{rows_text(np.atleast_2d(tile[part]))}\n")

    def cb_reserve_back(self, buffer: int, pages: int) -> None:
        """Wait until that many pages at the back are free. Reserving again does not add up."""
        self._enter()
        self._buffer_calls.reserve_back(buffer, pages)

    def cb_push_back(self, buffer: int, pages: int) -> None:
        """Hand that many reserved pages to the consumer."""
        self._enter()
        self._buffer_calls.push_back(buffer, pages)

    def cb_wait_front(self, buffer: int, pages: int) -> None:
        """Wait until that many pages at the front are full. They stay there until popped."""
        self._enter()
        self._buffer_calls.wait_front(buffer, pages)

    def cb_pop_front(self, buffer: int, pages: int) -> None:
        """Give that many pages at the front back to the producer."""
        self._enter()
        self._buffer_calls.pop_front(buffer, pages)

    def _print(self, text: str) -> None:
        cpu = self._cpu
        self._machine.trace.printout.write(Printed(cpu.core, cpu.now, cpu.actor, text, cpu.site))

    def _formatted(self, format: str, values: Sequence[object]) -> str:
        try:
            fields = sum(name is not None for _, name, _, _ in Formatter().parse(format))
            if fields < len(values):
                raise IndexError
            return format.format(*values)
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise self._cpu.fault(
                "argument",
                f"cannot print {counted(len(values), 'value')} with the format {format!r}.",
                "the kernel does not compile.",
                "Write one {} for each value." if isinstance(error, LookupError) else f"{error}.",
            ) from None

    def _peek(self, buffer: int, i: int, back: bool | None) -> tuple[NDArray[Any], str]:
        return peek(self._cpu, self._core.l1, self._core.buffer(self._cpu, buffer), i, back)

    def _buffer(self, index: int) -> CircularBuffer:
        return self._core.buffer(self._enter(), index)

    def _word(self, words: Any, index: int, kind: str) -> int:
        cpu = self._cpu
        if cpu.whole(index, "an index") >= len(words):
            raise cpu.fault(
                "no-argument",
                f"reads word {index} of its {kind}, but was given {counted(len(words), 'word')}."
                + f" They count from 0, so the last is word {len(words) - 1}." * bool(len(words)),
                "it gets whatever was left in that place.",
                f"The kernel runs on core {cpu.core} too. Give that core its words, or leave it "
                "out of the kernel's cores: a range of cores includes both of its corners."
                * (kind == "runtime_args" and not len(words)),
            )
        return int(words[index])

    def _timed(self, where: str, wait: Callable[[], None], times: int = 1) -> bool:
        """Komorebi's form of a wait, which gives False at `times` the run's limit."""
        return self._machine.timed_waits.wait(self._enter(), where, wait, times)

    def _finish_command(self) -> None:
        """What a role does when its part of a command is through."""

    def _return_early(self) -> None:
        """What it checks on returning while others run on. `_end_kernel` follows after them."""
        self._end_kernel()

    def _end_kernel(self) -> None:
        """What a role checks when its function returns."""
