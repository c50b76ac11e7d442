"""A program: three kernels, the buffers between them, and the settings of the compute unit."""

import inspect
import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.engine.faults import L1BudgetError, ProgramError, counted
from komorebi_lite.numerics.formats import format_named
from komorebi_lite.numerics.matrix_unit import FIDELITIES

HANDLER_NUMBERS = range(1, 240)
WORDS = range(2**32)

_COMPUTE_DEFAULTS: dict[str, Any] = {
    "math_fidelity": "HiFi4",
    "fp32_dest_acc_en": False,
    "dst_full_sync_en": False,
    "math_approx_mode": False,
    "unpack_to_dest_mode": None,
    "bfp8_pack_precise": False,
}
_HANDLER_CONSTANT = re.compile(
    r"constexpr\s+uint32_t\s+kHandler(\w+)\s*=\s*(0[xX][0-9a-fA-F]+|\d+)[uU]?\s*;"
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class KernelInstructionError(ProgramError):
    """A C++ kernel needs an instruction that the card's CPUs lack."""


@dataclass(frozen=True, init=False)
class Buffer:
    """A circular buffer, on every core. A page is one tile unless `page_bytes` says otherwise.

    The name, our addition, is what messages and pictures call it. With `shares`, the index of
    another buffer, the two start at one address, each with its own format, pages and counts.
    """

    INDICES: ClassVar[range] = grid.BUFFER_INDICES
    NUMBERED_BY: ClassVar[str] = "Komorebi"

    index: int
    format: str
    page_bytes: int
    pages: int
    name: str | None
    shares: int | None

    def __init__(
        self,
        index: int,
        format: str,
        page_bytes: int | None = None,
        pages: int = 1,
        name: str | None = None,
        shares: int | None = None,
    ) -> None:
        tile_bytes = format_named(format).tile_bytes
        page_bytes = tile_bytes if page_bytes is None else operator.index(page_bytes)
        index, pages = operator.index(index), operator.index(pages)
        if index not in self.INDICES:
            numbers = f"numbered 0 to {self.INDICES[-1]}"
            raise ValueError(
                f"buffer {index}: in {self.NUMBERED_BY} a program's buffers are {numbers}"
            )
        if page_bytes < 1 or pages < 1:
            raise ValueError(f"buffer {index}: {pages} pages of {page_bytes} bytes hold nothing")
        vars(self).update(index=index, format=format, page_bytes=page_bytes, pages=pages, name=name)
        vars(self).update(shares=None if shares is None else operator.index(shares))

    @property
    def label(self) -> str:
        return f'buffer "{self.name}"' if self.name else f"buffer {self.index}"

    @property
    def l1_bytes(self) -> int:
        return grid.aligned(self.pages * self.page_bytes)


@dataclass(frozen=True)
class BufferPair:
    """A buffer for each mover of a `movement` kernel. `pages` may be a pair too."""

    mover_a: int
    mover_b: int
    format: str
    page_bytes: int | None = None
    pages: int | Sequence[int] = 1

    @property
    def indices(self) -> tuple[int, int]:
        return self.mover_a, self.mover_b

    @property
    def halves(self) -> list[Buffer]:
        pages = self.pages if isinstance(self.pages, Sequence) else (self.pages, self.pages)
        if len(pages) != 2:
            raise ValueError(f"pages={self.pages}: a pair of buffers takes one number, or two")
        return [Buffer(self.indices[at], self.format, self.page_bytes, pages[at]) for at in (0, 1)]


def by_memory(buffers: Sequence[Buffer]) -> list[list[Buffer]]:
    """The buffers on each stretch of L1, in order of address. The largest of each comes first."""
    groups = {it.index: [it] for it in buffers if it.shares is None}
    for buffer in buffers:
        if buffer.shares is not None:
            groups[buffer.shares].append(buffer)
    return [sorted(group, key=lambda it: -it.pages * it.page_bytes) for group in groups.values()]


def unpacked_to_dest(modes: Any) -> frozenset[int] | bool:
    """The buffers that `unpack_to_dest_mode` marks, or whether it is one mode for them all."""

    def is_on(mode: Any) -> bool:
        name = getattr(mode, "name", mode)
        if name not in (None, False, True, "Default", "UnpackToDestFp32"):
            raise ProgramError(
                f'unpack_to_dest_mode: {mode!r} is not "Default" or "UnpackToDestFp32". Give a '
                "list with a mode for each buffer index, or a dict from index to mode."
            )
        return name in (True, "UnpackToDestFp32")

    if isinstance(modes, Sequence) and not isinstance(modes, str):
        modes = dict(enumerate(modes))
    if isinstance(modes, Mapping):
        return frozenset(operator.index(index) for index, mode in modes.items() if is_on(mode))
    return is_on(modes)


class KernelSettings(NamedTuple):
    """What tt-metal gives each kernel of its own. Komorebi's kernels share their defines."""

    noc: int
    defines: Mapping[str, Any]
    named_args: Mapping[str, int] = {}
    common_args: Sequence[int] = ()
    include_paths: Sequence[Path] = ()


class CoreProgram(NamedTuple):
    """What one core runs. The chip, the roles and the pictures read a program only through this."""

    name: str
    kernels: Mapping[str, Any]
    buffers: Sequence[Buffer]
    addresses: Mapping[int, int]
    """Each buffer's place in L1, by its index."""
    semaphores: Sequence[int]
    args: Callable[[str], Sequence[int]]
    """A role's words. They are worked out only if a kernel asks."""
    compile_args: Mapping[str, Sequence[int]]
    settings: Mapping[str, KernelSettings]
    compute: Mapping[str, Any]


class Program:
    """What `Session.load` starts on every core. Making one runs and compiles nothing.

    name: what messages and pictures call it.
    kernels: a function or a C++ file for each role that you use, as in
        {"reader": reader, "compute": compute, "writer": writer}. Or a folder of C++ files.
    buffers: the circular buffers in each core's L1, as in [km.Buffer(0, "bfloat16", pages=2)].
    args: a function of a core's number. It gives that core's runtime arguments, as three lists of
        words: for the reader, the writer and compute. A command's words go to `submit` instead.
    compile_args: words that are the same on every core, by role, as in {"writer": [2]}.
    compute: settings of the compute unit, as in
        {"math_fidelity": "HiFi2", "fp32_dest_acc_en": True}.
    defines: macros for C++ kernels, as in {"SCALE": 8}.
    depth: how many commands can be in flight at once, from 1 to 64.
    handlers: a number for each name that `submit` may be given, as in {"add": 1}.
    semaphores: the first value of each semaphore. [0, 0] gives every core two, both holding 0.
    """

    runs_once = False
    """Whether it is launched in tt-metal's way, with no commands."""

    def __init__(
        self,
        name: str,
        kernels: Mapping[str, Any] | str | os.PathLike[str],
        buffers: Sequence[Buffer | BufferPair] = (),
        args: Callable[[int], Sequence[Sequence[int]]] | None = None,
        compile_args: Mapping[str, Sequence[int]] | None = None,
        compute: Mapping[str, Any] | None = None,
        defines: Mapping[str, Any] | None = None,
        depth: int = 4,
        handlers: Mapping[str, int] | str | os.PathLike[str] | None = None,
        semaphores: Sequence[int] = (),
    ) -> None:
        self.name = name
        self.kernels = _kernels(name, kernels)
        self.buffers = _buffers(name, buffers)
        self.args = args
        self.compile_args = _compile_args(compile_args or {})
        self.compute = _compute_settings(name, compute or {})
        self.defines = dict(defines or {})
        self.depth = depth
        self.handlers = _handlers(handlers or {})
        self.semaphores = [operator.index(value) for value in semaphores]
        if depth not in range(1, 65):
            raise ValueError(f"depth {depth}: Komorebi holds 1 to 64 commands")
        if len(self.semaphores) > grid.SEMAPHORES or any(
            value not in WORDS for value in self.semaphores
        ):
            raise ValueError(f"semaphores are at most {grid.SEMAPHORES} 32-bit unsigned words")

    def __repr__(self) -> str:
        return (
            f"<Program {self.name!r}: {', '.join(self.kernels) or 'no kernels'}; "
            f"{counted(len(self.buffers), 'buffer')}, {self.l1_bytes:,} bytes of L1>"
        )

    def on(self, core: int) -> CoreProgram:
        """That core's kernels, buffers, arguments and settings."""

        def args(role: str) -> Sequence[int]:
            if not self.args:
                return ()
            given, place = self.args(core), ("reader", "writer", "compute").index(role)
            try:
                len(given[place])
            except (TypeError, LookupError):
                raise ProgramError(
                    f"{self.name}: the Program's args gave {given!r} for core {core}. It must give "
                    "three lists of words, for the reader, the writer and compute, on every core "
                    "that calls arg."
                ) from None
            return given[place]

        return CoreProgram(
            self.name,
            self.kernels,
            self.buffers,
            self.buffer_addresses(),
            self.semaphores,
            args,
            self.compile_args,
            {role: KernelSettings(int(role == "writer"), self.defines) for role in grid.ROLES},
            self.compute,
        )

    @property
    def l1_bytes(self) -> int:
        """What the buffers take of each core's L1."""
        return sum(group[0].l1_bytes for group in by_memory(self.buffers))

    def buffer_addresses(self) -> dict[int, int]:
        """Each buffer's L1 address by its index, the same on every core."""
        addresses: dict[int, int] = {}
        end = grid.L1_DATA_START
        for group in by_memory(self.buffers):
            addresses |= {buffer.index: end for buffer in group}
            end += group[0].l1_bytes
        return addresses

    def require_fit(self, tensor_bytes: int) -> None:
        """Refuse buffers that do not fit beside that many bytes of L1 tensors."""
        total = self.l1_bytes + tensor_bytes
        if total > grid.L1_DATA_BYTES:
            rows = [
                f"  {b.label}: {b.pages:,} pages x {b.page_bytes:,} bytes = {b.l1_bytes:,}"
                for b, *_ in by_memory(self.buffers)
            ]
            if tensor_bytes:
                rows.append(f"  tensors in L1: {tensor_bytes:,}")
            raise L1BudgetError(
                f"{self.name} needs {total:,} bytes of each core's L1, which has "
                f"{grid.L1_DATA_BYTES:,}: {total - grid.L1_DATA_BYTES:,} too many.\n"
                + "\n".join(rows)
                + "\nGive the largest buffers fewer pages."
            )


def _kernels(name: str, kernels: Mapping[str, Any] | str | os.PathLike[str]) -> dict[str, Any]:
    if isinstance(kernels, str | os.PathLike):
        folder = Path(kernels)
        kernels = {role: folder / f"{role}.cpp" for role in (*grid.ROLES, "movement")}
        if kernels["movement"].exists():
            kernels = {it: path for it, path in kernels.items() if it == "compute" or path.exists()}
        else:
            del kernels["movement"]
    if not isinstance(kernels, Mapping):
        raise ProgramError(f'{name}: kernels is a dict such as {{"reader": reader}}, or a folder')
    if "movement" in kernels:
        if "reader" in kernels or "writer" in kernels:
            raise ProgramError(f"{name}: a movement kernel replaces both the reader and the writer")
        both = dict.fromkeys(("reader", "writer"), kernels["movement"])
        kernels = both | {role: it for role, it in kernels.items() if role != "movement"}
    for role, kernel in kernels.items():
        if role not in grid.ROLES:
            raise ProgramError(f"{name}: {role!r} is not a role: reader, compute or writer")
        if not callable(kernel) and not isinstance(kernel, str | os.PathLike):
            raise ProgramError(
                f"{name}: the {role} kernel is {kernel!r}. Give the function itself, without "
                "calling it, or the path of a C++ file."
            )
        if inspect.isgeneratorfunction(kernel) or inspect.iscoroutinefunction(kernel):
            raise ProgramError(
                f"{name}: the {role} kernel must be a plain function, with no yield or async. A "
                "mover sends a number to the host with core.result."
            )
    return dict(kernels)


def _buffers(name: str, given: Sequence[Buffer | BufferPair]) -> list[Buffer]:
    buffers = [one for it in given for one in (it.halves if isinstance(it, BufferPair) else [it])]
    indices = [buffer.index for buffer in buffers]
    for index in indices:
        if indices.count(index) > 1:
            raise ProgramError(f"{name}: two buffers have the index {index}")
    owners = [buffer.index for buffer in buffers if buffer.shares is None]
    for buffer in buffers:
        if buffer.shares not in (None, *owners):
            raise ProgramError(
                f"{name}: {buffer.label} has shares={buffer.shares}, which must be the index of "
                "another buffer, one with memory of its own"
            )
    return buffers


def _compile_args(given: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    for key in given:
        if key not in (*grid.ROLES, "movement"):
            raise ValueError(f"compile_args for {key!r}: not reader, writer, compute or movement")
    for_movers = given.get("movement", ())
    return {
        role: [int(word) for word in given.get(role, () if role == "compute" else for_movers)]
        for role in grid.ROLES
    }


def _compute_settings(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    for key in given:
        if key not in _COMPUTE_DEFAULTS:
            raise ProgramError(
                f"{name}: no compute setting {key!r}; there are {', '.join(_COMPUTE_DEFAULTS)}"
            )
    settings = _COMPUTE_DEFAULTS | dict(given)
    if settings["math_fidelity"] not in FIDELITIES:
        raise ProgramError(
            f"{name}: math_fidelity {settings['math_fidelity']!r} is not one of "
            + ", ".join(FIDELITIES)
        )
    unpacked_to_dest(settings["unpack_to_dest_mode"])
    return settings


def _handlers(given: Mapping[str, int] | str | os.PathLike[str]) -> dict[str, int]:
    if isinstance(given, str | os.PathLike):
        header = _COMMENT.sub("", Path(given).read_text(encoding="utf-8", errors="replace"))
        given = {
            re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower(): int(
                number, 16 if "x" in number.lower() else 10
            )
            for name, number in _HANDLER_CONSTANT.findall(header)
        }
    for name, number in given.items():
        if number not in HANDLER_NUMBERS:
            nop = ". Number the handlers from 1, since 0 is kept for NOP" * (number == 0)
            raise ValueError(f"handler {name!r} is {number}: not in 1..239{nop}")
    return dict(given)
