"""Compiling a kernel that has no host, to list what it needs and the emulator lacks."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from komorebi_lite.card.program import Buffer, CoreProgram, KernelSettings
from komorebi_lite.cpp import compiler, diagnostics, sources
from komorebi_lite.cpp.diagnostics import Complaint
from komorebi_lite.cpp.lacking import MISSING_HEADER, todays_path
from komorebi_lite.cpp.options import options_for

# 2 is a legal buffer, count and divisor, and is the word that marks a tensor as in DRAM.
_STAND_IN, _ARGUMENTS = 2, 256
_MOST_HEADERS = 30
_NAMED = re.compile(r'get_named_compile_time_arg_val\(\s*"([^"\\]+)"')
_BOUND = re.compile(r"(?<![\w:])(args|dfb|sem|tensor)::(\w+)")
_BINDINGS = {
    "args": f"experimental::CompileArg {{}}{{{{{_STAND_IN}}}}}",
    "dfb": f"uint32_t {{}} = {_STAND_IN}",
    "sem": f"uint32_t {{}} = {_STAND_IN}",
    "tensor": "km_lite::TensorBinding {}{{0, 2048}}",
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


def check(
    path: Path, defines: Mapping[str, str], include_paths: Sequence[Path]
) -> tuple[str, list[Complaint]]:
    """The kernel's role, and all that stops it from being built."""
    path = path.resolve()
    files = sources.gather(path, path.read_bytes(), str(path), include_paths)
    texts = {
        name: _COMMENT.sub("", it.decode(errors="replace")) for name, it in files.texts.items()
    }
    role = _role(path, texts[files.main])
    options = [*_stand_ins(role, "\n".join(texts.values()), defines), "-ferror-limit=0"]
    found: list[Complaint] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        compiler.lay_out(folder, files)
        # The compiler stops at a missing header, so each is supplied in turn.
        for _ in range(_MOST_HEADERS):
            if (said := compiler.compile_in(folder, files, options)) is None:
                break
            errors = diagnostics.complaints(said, files) or [Complaint(said.strip(), None, None)]
            header = MISSING_HEADER.match(errors[-1].text)
            if not (header and _supply(folder / "include", header[1])):
                return role, found + errors
            found.append(errors[-1])
        if not found and (said := compiler.run_tool(folder, compiler.LINK)) is not None:
            found.append(Complaint(str(diagnostics.link_error("It", said, files)), None, None))
    return role, found


def _role(path: Path, text: str) -> str:
    if made := re.search(r"\bkm::(Reader|Compute|Writer)\b", text):
        return made[1].lower()
    computes = r"api/compute/|compute_kernel_|\b(tile_regs_\w+|pack_tile|acquire_dst)\b"
    if re.search(computes, text) or (path.parent.name == "compute" and "noc_" not in text):
        return "compute"
    return "writer" if "writ" in path.stem and "read" not in path.stem else "reader"


def _stand_ins(role: str, text: str, defines: Mapping[str, str]) -> list[str]:
    bindings = " ".join(
        f"namespace {space} {{ constexpr {_BINDINGS[space].format(name)}; }}"
        for space, name in sorted(set(_BOUND.findall(text)))
    )
    named = dict.fromkeys(_NAMED.findall(text), _STAND_IN)
    settings = KernelSettings(int(role == "writer"), {"KM_BINDINGS": bindings, **defines}, named)
    buffers = [Buffer(index, "bfloat16") for index in Buffer.INDICES]
    words = {role: [_STAND_IN] * _ARGUMENTS}
    program = CoreProgram("check", {}, buffers, {}, [], lambda _: (), words, {role: settings}, {})
    return options_for(program, role)


def _supply(include: Path, header: str) -> bool:
    """Write an empty header of that name, or one that leads to today's."""
    path = (include / header).resolve()
    if path.exists() or not path.is_relative_to(include):
        return False
    today = todays_path(header)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#include <{today}>\n" if today and (include / today).exists() else "", "utf-8"
    )
    return True
