"""Why a kernel cannot be built, told at the learner's own lines."""

import re
from pathlib import PurePosixPath

from komorebi_lite.card import grid
from komorebi_lite.card.program import KernelInstructionError
from komorebi_lite.cpp import instructions
from komorebi_lite.cpp.calls import CALLS, RUNTIME
from komorebi_lite.cpp.image import DATA_BYTES, Image
from komorebi_lite.cpp.sources import Sources
from komorebi_lite.engine.faults import L1BudgetError, ProgramError, Unsupported
from komorebi_lite.engine.sites import quote

_ERRORS_SHOWN = 3
_REMARK = re.compile(r"^(.+?):(\d+):\d+: (?:fatal )?(error|warning|note): (.*)$", re.MULTILINE)
_UNDEFINED = re.compile(r"undefined symbol: (.*)\n(?:>>> referenced by (.+?):(\d+))?")
_HEADER_OF = {call.name: call.header for call in CALLS if call.header != RUNTIME}
_NO_DIVISION = "A card's CPUs cannot divide floats or 64-bit numbers, or take square roots."


def compile_error(title: str, said: str, sources: Sources) -> ProgramError:
    # An error inside one of our templates is followed by notes that lead back to the kernel.
    errors: list[tuple[str, list[str]]] = []
    places: list[str] = []
    for file, line, kind, text in _REMARK.findall(said):
        if kind != "note":
            places = []
        if kind == "error":
            errors.append((re.sub(r"^static assertion failed.*?': | \[-W.*\]$", "", text), places))
        if file in sources.origins:
            places.append(quote((sources.origins[file], int(line))))
    lines = [f"{title} does not compile."]
    for text, places in errors[:_ERRORS_SHOWN]:
        lines += [*(f"  {place}" for place in places[:1]), f"    {text}{_advice(text)}"]
    if len(errors) > _ERRORS_SHOWN:
        lines.append("There are more errors, which may follow from these.")
    return ProgramError("\n".join(lines if errors else [*lines, said.strip()]))


def link_error(title: str, said: str, sources: Sources) -> ProgramError | Unsupported:
    if not (found := _UNDEFINED.search(said)):
        return ProgramError(f"{title} does not link.\n{said.strip()}")
    symbol, file, line = found.groups()
    where = "".join(
        f"\n  {quote((origin, int(line)))}"
        for name, origin in sources.origins.items()
        if PurePosixPath(name).name == file
    )
    if symbol == "kernel_main()":
        return ProgramError(f"{title} has no `void kernel_main()`, which is where a kernel starts.")
    if re.fullmatch(r"__u?(div|mod)d[if]3|sqrt", symbol):
        return KernelInstructionError(f"{title} cannot run on a card.{where}\n{_NO_DIVISION}")
    if re.fullmatch(r"__\w*(df|disf|sfdi)\w*", symbol):
        return Unsupported(
            f"{title} computes with a double, or converts between a float and a 64-bit number, and "
            f"the emulator does neither.{where}\nA float constant is written 0.5f, not 0.5."
        )
    return ProgramError(
        f"{title} uses {symbol}, which is not defined.{where}\n"
        "A kernel is one file and its headers: it has no heap, and no library to link with."
    )


def require_runnable(title: str, image: Image, sources: Sources) -> None:
    for part, size, limit in [
        ("code and constants", len(image.code), grid.L1_CODE_BYTES),
        ("static variables", len(image.data), DATA_BYTES),
    ]:
        if size > limit:
            raise L1BudgetError(f"{title} has {size:,} bytes of {part}; the limit is {limit:,}.")
    for line, instruction in zip(image.lines, instructions.decode(image.code), strict=False):
        if instruction.is_float_division_or_root:
            where = f"\n  {quote((sources.origins[line[0]], line[1]))}" if line else ""
            raise KernelInstructionError(f"{title} cannot run on a card.{where}\n{_NO_DIVISION}")


def _advice(error: str) -> str:
    found = re.match(r"use of undeclared identifier '(\w+)'", error)
    if not found or found[1] not in _HEADER_OF:
        return ""
    header = _HEADER_OF[found[1]]
    owner = "the reader and the writer" if "dataflow" in header else "the compute kernel"
    return f'\n    It is a call of {owner}, from #include "{header}".'
