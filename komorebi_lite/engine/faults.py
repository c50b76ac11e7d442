"""The errors that the emulator raises, and the words that they share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from komorebi_lite.engine.sites import Site, listing, quote, sites_of

if TYPE_CHECKING:
    from komorebi_lite.engine.trace import Trace


class KomorebiError(RuntimeError):
    """The base of every error about a program or a run."""

    trace: "Trace | None" = None
    """What happened up to the error, if it ended a run."""

    @property
    def explanation(self) -> str:
        """The message and its notes, in the order in which a person should read them."""
        return "\n".join([f"{type(self).__name__}: {self}", *getattr(self, "__notes__", [])])

    def _render_traceback_(self) -> list[str]:
        # IPython's hook. The message already quotes the kernel's line, so a page of frames
        # would only bury it.
        name = type(self).__name__
        lines = [self.explanation.replace(f"{name}:", f"\x1b[1m{name}\x1b[0m:", 1)]
        outer = [s for s in sites_of(self.__traceback__) if "IPython" not in s[0]]
        return lines + [f"Raised by {quote(site)}" for site in outer[:1]]


class ProgramError(KomorebiError):
    """The program cannot be built or loaded."""


class L1BudgetError(ProgramError):
    """The program's buffers and tensors do not fit in L1."""


class Unsupported(KomorebiError, NotImplementedError):
    """The real machine can do this and the emulator cannot. The program is not at fault."""


class WaitTimeout(KomorebiError):
    """The host gave up waiting. The commands in `pending` go on, and may be awaited again."""

    def __init__(self, message: str, pending: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.pending = list(pending)


class KernelFailed(KomorebiError):
    """A kernel did not finish its command. The run is over."""


class CommandTimeout(KernelFailed):
    """A command missed its deadline. `str()` is the card's own line; the notes say why."""

    handle: int
    slot: int
    sequence: int
    group: tuple[int, int]
    cores: list[int]

    @property
    def explanation(self) -> str:
        why = "\n".join(getattr(self, "__notes__", [])).strip()
        return f"{why}\n\nThe card's own line is:\nCommandTimeout: {self}".strip()


class KernelFault(KernelFailed):
    """A kernel broke a rule of the machine. `rule` names the kind of mistake."""

    def __init__(
        self,
        what: str,
        *,
        rule: str = "",
        lines: Iterable[tuple[str, Site | None]] = (),
        hardware: str = "",
        advice: str = "",
    ) -> None:
        self.rule = rule
        self.lines = list(lines)
        super().__init__("\n".join(filter(None, [what, *listing(self.lines), hardware, advice])))


class KernelWarning(UserWarning):
    """Something legal that is seldom what the programmer meant."""


def counted(count: int, noun: str) -> str:
    """`1 page`, `2 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def folded(noun: str, numbers: Iterable[int]) -> str:
    """`core 3`, or `cores 0-11, 14`."""
    ordered = sorted(numbers)
    stretches: list[list[int]] = []
    for number in ordered:
        if stretches and stretches[-1][1] == number - 1:
            stretches[-1][1] = number
        else:
            stretches.append([number, number])
    text = ", ".join(f"{low}-{high}" if high > low else f"{low}" for low, high in stretches)
    return f"{noun}{'' if len(ordered) == 1 else 's'} {text}"
