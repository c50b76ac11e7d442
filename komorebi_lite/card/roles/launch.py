"""What a kernel needs of whatever started it."""

from collections.abc import Callable, Iterator
from typing import Protocol

from komorebi_lite.card.chip.cpu import Cpu
from komorebi_lite.card.commands import Command


class Launch(Protocol):
    def commands(self, cpu: Cpu, finish: Callable[[], None]) -> Iterator[Command]:
        """That CPU's commands. `finish` is its own last step in each, before the core reports."""

    def set_result(self, cpu: Cpu, word: int) -> None:
        """Take the word that the CPU's core gives the host."""
