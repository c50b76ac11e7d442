"""From a kernel's sources to its image, by way of a cache that is keyed by their content."""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from komorebi_lite.cpp import diagnostics
from komorebi_lite.cpp.headers import headers
from komorebi_lite.cpp.image import LINKER_SCRIPT, Image, read_elf
from komorebi_lite.cpp.sources import Sources
from komorebi_lite.cpp.tools import why_unusable
from komorebi_lite.engine.faults import ProgramError
from komorebi_lite.engine.saving import save_whole

# The Linux target is there for its standard headers; nothing of its library is linked.
COMPILE = """
    c++ -c -target riscv32-linux-musl -mcpu=generic_rv32+m+f -mabi=ilp32 -std=c++20 -O2
    -gdwarf-4 -gline-tables-only -fdebug-compilation-dir=. -ffunction-sections -fdata-sections
    -fno-pic -fno-exceptions -fno-rtti -fno-sanitize=all -fno-stack-protector -fomit-frame-pointer
    -fno-threadsafe-statics -fno-c++-static-destructors -fno-math-errno -ffp-contract=off
    -fno-finite-loops -fno-unroll-loops -fno-delete-null-pointer-checks -fno-strict-aliasing
    -Werror=return-type -Wno-c++11-narrowing -fno-caret-diagnostics -fno-color-diagnostics
    -I include -include km_lite/runtime.h -o kernel.o -x c++
""".split()  # noqa: SIM905
LINK = "ld.lld --threads=1 --gc-sections -T kernel.ld kernel.o -o kernel.elf".split()  # noqa: SIM905
_PATIENCE_SECONDS = 120


def cache_folder() -> Path:
    return Path(os.environ.get("KOMOREBI_CACHE") or Path.home() / ".cache" / "komorebi-lite")


def build(sources: Sources, options: Sequence[str], title: str) -> Image:
    """The kernel's image. `title` names it in an error."""
    recipe = repr((_toolchain_digest(), sources.main, sources.texts, sources.folders, options))
    entry = cache_folder() / f"{hashlib.sha256(recipe.encode()).hexdigest()}.json"
    with suppress(OSError, ValueError):
        code, data, lines = json.loads(entry.read_bytes())
        return Image(bytes.fromhex(code), bytes.fromhex(data), [x and tuple(x) for x in lines])
    with tempfile.TemporaryDirectory() as folder:
        image = _compile(Path(folder), sources, options, title)
    # The cache may be read-only.
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        save_whole(entry, json.dumps([image.code.hex(), image.data.hex(), image.lines]).encode())
    return image


def lay_out(folder: Path, sources: Sources) -> None:
    """Write all that a build reads."""
    files = {f"include/{name}": text for name, text in headers().items()}
    for name, text in (files | sources.texts | {"kernel.ld": LINKER_SCRIPT.encode()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)


def run_tool(folder: Path, arguments: Sequence[str]) -> str | None:
    """Run the compiler or the linker in that folder, and give what it said if it failed."""
    scratch = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], str(folder / "zig"))
    try:
        done = subprocess.run(
            [_zig(), *arguments],
            cwd=folder,
            env=os.environ | scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"The compiler was stopped after {_PATIENCE_SECONDS} seconds."
    return done.stderr.decode(errors="replace") if done.returncode else None


def compile_in(folder: Path, sources: Sources, options: Sequence[str]) -> str | None:
    """`run_tool` for the compiler, on sources that have been laid out."""
    searched = [f"-I{each}" for each in sources.folders]
    return run_tool(folder, [*COMPILE, sources.main, *searched, *options])


def _compile(folder: Path, sources: Sources, options: Sequence[str], title: str) -> Image:
    lay_out(folder, sources)
    if (said := compile_in(folder, sources, options)) is not None:
        raise diagnostics.compile_error(title, said, sources)
    if (said := run_tool(folder, LINK)) is not None:
        raise diagnostics.link_error(title, said, sources)
    image = read_elf(folder / "kernel.elf", set(sources.texts))
    diagnostics.require_runnable(title, image, sources)
    return image


@cache
def _zig() -> Path:
    if why := why_unusable():
        raise ProgramError(why)
    zig = find_spec("ziglang")
    assert zig and zig.origin
    return Path(zig.origin).with_name("zig")


@cache
def _toolchain_digest() -> str:
    """All that decides an image, other than the kernel itself."""
    _zig()
    parts = (version("ziglang"), COMPILE, LINK, LINKER_SCRIPT, headers())
    return hashlib.sha256(repr(parts).encode()).hexdigest()
