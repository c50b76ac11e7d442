"""The share of ttnn's operation kernels whose calls the emulator has: a text search, no compiling.

    python -m benchmarks.production.coverage

docs/tt-metal.md gives the method and the figures.
"""

import os
import re
from collections import Counter
from functools import cache
from pathlib import Path

from benchmarks.production import wheel
from komorebi_lite.cpp.headers import headers

_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_INCLUDE = re.compile(r'^[ \t]*#\s*include\s*["<]([^">\n]+)', re.MULTILINE)
_CALL = re.compile(r"\b([A-Za-z_]\w*)\s*(?:<[^;(){}]*>\s*)?\(")
# A name that follows a type or a #define is the kernel's own.
_DECLARED = re.compile(
    r"(?:\b(?!(?:return|else|template|case)\b)\w+|\w>|\w[*&]+)[ \t]+[*&]*(\w+)(?=\s*[({=;,)])|"
    r"\b(?:struct|class|using|typename|define)\s+(\w+)"
)
# A name in capitals is a macro, most often one of the host's defines.
_NOT_A_CALL = re.compile(
    r"if|for|while|switch|return|sizeof|alignof|alignas|decltype|constexpr|defined|operator|asm|"
    r"volatile|noexcept|requires|\w+_cast|static_assert|__\w+|u?int\d*(_t)?|float|bool|void|elif|"
    r"[A-Z0-9_]+"
)


@cache
def _read(path: Path) -> tuple[set[str], set[str], list[Path]]:
    """The names that a file calls, those that it declares, and the wheel's headers that it has."""
    text, root = path.read_text("utf-8", errors="replace"), wheel.include_path()
    names = [name.removeprefix("ttnn/").removeprefix("cpp/") for name in _INCLUDE.findall(text)]
    places = (folder / name for name in names for folder in (path.parent, root, root / "ttnn"))
    included = [Path(os.path.normpath(it)) for it in places if it.is_file()]
    code = re.sub(r"\bstd::\w+", "STD", _NOT_CODE.sub('""', text))
    called = {name for name in _CALL.findall(code) if not _NOT_A_CALL.fullmatch(name)}
    return called, {"".join(it) for it in _DECLARED.findall(code)}, included


def calls_from_outside(kernel: Path, in_helpers_too: bool) -> set[str]:
    """What a kernel calls that neither it nor the wheel's helper headers declare."""
    files = [kernel]
    for file in files:
        files += [it for it in dict.fromkeys(_read(file)[2]) if it not in files]
    called = {name for file in (files if in_helpers_too else [kernel]) for name in _read(file)[0]}
    return called.difference(*(_read(file)[1] for file in files))


def survey(in_helpers_too: bool) -> dict[Path, list[str]]:
    """The names that each kernel lacks."""
    ours = set(re.findall(r"\w+", _NOT_CODE.sub("", b"".join(headers().values()).decode())))
    root = wheel.operations()
    return {
        path: sorted(calls_from_outside(path, in_helpers_too) - ours)
        for path in sorted(root.rglob("*.cpp"))
        if "kernels" in (parts := path.relative_to(root).parts) and "quasar" not in parts
    }


if __name__ == "__main__":
    for in_helpers_too, where in enumerate(["in their own file", "there and in their helpers"]):
        lacks = list(survey(bool(in_helpers_too)).values())
        whole, kernels = lacks.count([]), len(lacks)
        print(f"{whole:,} of {kernels:,} ({whole / kernels:.0%}) call only what we have {where}.")
        commonest = Counter(name for names in lacks for name in names).most_common(20)
        print("  We lack:", ", ".join(f"{name} ({count})" for name, count in commonest))
