"""Why a kernel cannot be built, told at the learner's own lines."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from komorebi_lite.card import grid
from komorebi_lite.card.program import KernelInstructionError
from komorebi_lite.cpp import instructions
from komorebi_lite.cpp.image import DATA_BYTES, Image
from komorebi_lite.cpp.lacking import advice_on, lack_behind
from komorebi_lite.cpp.sources import Sources
from komorebi_lite.engine.faults import L1BudgetError, ProgramError, Unsupported
from komorebi_lite.engine.sites import Site, quote, source

_ERRORS_SHOWN = 3
_REMARK = re.compile(r"^(.+?):(\d+):\d+: (?:fatal )?(error|warning|note): (.*)$", re.MULTILINE)
_UNDEFINED = re.compile(r"undefined symbol: (.*)\n(?:>>> referenced by (.+?):(\d+))?")
_PYTHONS_DIVISION = re.compile(r"[^;/]*[\w)\]] ?//.*[;{]$")
_IN_PLAIN_WORDS = {
    "pointer to integer conversion": "That is the pointer itself. Put `*` in front of it to read "
    "the word that it points to.",
    "indirection requires pointer operand": "`*` reads through a pointer, and this is a number. "
    "Cast an address first: reinterpret_cast<volatile uint32_t*>(address).",
    "with const-qualified type": "A `const` variable never changes. Declare it without `const`.",
}
_NO_DIVISION = "A card's CPUs cannot divide floats or 64-bit numbers, or take square roots."


class Lacking(Unsupported, ProgramError):
    """A kernel does not compile, and the first cause is a name that the emulator does not have."""


class Complaint(NamedTuple):
    """One of the compiler's errors."""

    text: str
    site: Site | None
    lack: str | None


def complaints(said: str, sources: Sources) -> list[Complaint]:
    """The errors in what the compiler said. Something that we lack is listed once."""
    # An error inside one of our templates is followed by notes that lead back to the kernel.
    errors: list[tuple[str, list[Site]]] = []
    places: list[Site] = []
    for file, line, kind, text in _REMARK.findall(said):
        if kind != "note":
            places = []
        if kind == "error":
            errors.append((re.sub(r"^static assertion failed.*?': | \[-W.*\]$", "", text), places))
        if kind == "note" and errors and "is_not_in_named_compile_time_args" in text:
            errors[-1] = ("this kernel's named_compile_time_args lack that name", places)
        if file in sources.origins:
            places.append((sources.origins[file], int(line)))
    own_text = b"".join(sources.texts.values()).decode(errors="replace")
    found: dict[object, Complaint] = {}
    for text, places in errors:
        site = places[0] if places else None
        lack = lack_behind(text, source(site) if site else "", own_text)
        found.setdefault(lack or (text, site), Complaint(text, site, lack))
    return list(found.values())


def compile_error(title: str, said: str, sources: Sources) -> ProgramError:
    if not (errors := complaints(said, sources)):
        return ProgramError(f"{title} does not compile.\n{said.strip()}")
    if is_ours := bool(errors[0].lack):
        # The others most likely follow from what is lacking.
        errors = [error for error in errors if error.lack]
    lines = [f"{title} does not compile{' on the emulator' if is_ours else ''}."]
    for text, site, lack in errors[:_ERRORS_SHOWN]:
        if site and not lack and (division := _pythons_division(site)):
            site, text = division, "In C++, // begins a comment. Divide whole numbers with /."
        lines += [f"  {quote(site)}"] if site else []
        plain = (words for error, words in _IN_PLAIN_WORDS.items() if error in text)
        lines += [f"    {it}" for it in ([lack] if lack else [text, advice_on(text), *plain]) if it]
    if len(errors) > _ERRORS_SHOWN:
        more = "`komorebi-lite check FILE` lists all that it lacks."
        lines.append(more if is_ours else "There are more errors, which may follow from these.")
    return (Lacking if is_ours else ProgramError)("\n".join(lines))


def _pythons_division(site: Site) -> Site | None:
    """A `//` that has hidden the end of its statement. The compiler often notices a line later."""
    places = [(site[0], line) for line in range(site[1], max(site[1] - 3, 0), -1)]
    return next((it for it in places if _PYTHONS_DIVISION.match(source(it))), None)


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
