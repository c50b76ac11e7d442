"""Writing a notebook's matmul out as a tt-metal programming example."""

import ast
import itertools
import linecache
import os
import symtable
from collections.abc import Callable, Iterator
from pathlib import Path
from string import Template
from types import ModuleType
from typing import Any

import numpy as np

import komorebi_lite as km
from course.given import cpp_host
from komorebi_lite.cpp import CppKernel, sources
from komorebi_lite.engine.saving import save_whole

_TEMPLATES = Path(__file__).with_name("example")
_IN_THE_SCRIPT = {"np", "ttnn", "to_card", "from_card", "Path"}


def export(
    matmul: Callable[..., Any], folder: str | Path, tiles: tuple[int, int, int] = (4, 3, 5)
) -> Path:
    """Write its kernels and two hosts into the folder, list them, and give the folder.

    If that would change a file, a number is added to the folder's name.
    The Python host is the cell that defines `matmul`. The C++ host repeats its launch for one
    shape: `tiles` is Mt, Kt and Nt.
    """
    __tracebackhide__ = True
    m, k, n = (32 * count for count in tiles)
    rng = np.random.default_rng(41)
    a, b = (rng.integers(-1, 2, shape).astype(np.float32) for shape in ((m, k), (k, n)))
    with km.recording() as loads:
        product = matmul(a.copy(), b.copy())
    if not np.array_equal(product, a @ b):
        raise ValueError("this matmul's product is wrong: pass the check before you export it")
    if len(loads) != 1 or not loads[0].trace.program.runs_once:
        raise ValueError("export needs a host that calls ttnn.generic_op exactly once")
    places = _places(loads[0].trace)
    files = {name: text for it in places.items() for name, text in _kernel_files(*it)}
    body, data = cpp_host.repeat(loads[0], places)
    fields = {
        "body": body,
        "shape": f"{m} x {k} by {k} x {n}",
        "name": matmul.__name__,
        "cell": (cell := "".join(linecache.getlines(matmul.__code__.co_filename)).strip()),
        "names": "\n".join(_definitions(cell, matmul.__globals__, places)),
    }
    for template in _TEMPLATES.glob("*.in"):
        files[template.stem] = Template(template.read_text("utf-8")).substitute(fields).encode()
    files |= data
    folder = Path(folder)
    numbered = (Path(f"{folder.resolve()}_{number}") for number in itertools.count(2))
    place = next(it for it in itertools.chain([folder], numbered) if _has_room(it, files))
    for name, content in sorted(files.items()):
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        save_whole(place / name, content)
        print(f"{place.name}/{name}")
    return place


def _has_room(folder: Path, files: dict[str, bytes]) -> bool:
    there = (name for name in files if (folder / name).exists())
    return not folder.is_file() and all((folder / it).read_bytes() == files[it] for it in there)


def _places(trace: km.CardTrace) -> dict[CppKernel, str]:
    places = {}
    for core in trace.cores:
        for role, kernel in trace.program.on(core).kernels.items():
            if not isinstance(kernel, CppKernel):
                raise ValueError(f"export needs the {role} kernel in a %%kernel cell")
            kind = "compute" if role == "compute" else "dataflow"
            places[kernel] = f"kernels/{kind}/{kernel.path.name}"
    return places


def _kernel_files(kernel: CppKernel, place: str) -> Iterator[tuple[str, bytes]]:
    """The kernel, and beside it the student's own headers."""
    found = sources.gather(kernel.path, kernel.text, place)
    for name, text in found.texts.items():
        beside = Path(os.path.relpath(name, Path(found.main).parent))
        if ".." in beside.parts:
            raise ValueError(f"export needs {beside.name} in the notebook's folder")
        yield (Path(place).parent / beside).as_posix(), text


def _definitions(cell: str, values: dict[str, Any], places: dict[CppKernel, str]) -> Iterator[str]:
    """A line for each name that the host's cell takes from the rest of the notebook."""
    table = symtable.symtable(cell, "the host's cell", "exec")
    own = {it.get_name() for it in table.get_symbols() if it.is_assigned() or it.is_imported()}
    for name in sorted((set(_globals_in(table)) & values.keys()) - own - _IN_THE_SCRIPT):
        value = values[name]
        if isinstance(value, CppKernel) and value in places:
            yield f'{name} = str(HERE / "{places[value]}")'
        elif isinstance(value, CppKernel):
            raise ValueError(f"{name} did not run: export with larger tiles=(Mt, Kt, Nt)")
        elif isinstance(value, ModuleType):
            yield f"import {value.__name__} as {name}"
        else:
            try:
                ast.literal_eval(repr(value))
            except (ValueError, SyntaxError):
                raise ValueError(
                    f"the host's cell uses {name}, which another cell made. Define it in the "
                    "host's cell, or remove the line that uses it."
                ) from None
            yield f"{name} = {value!r}"


def _globals_in(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (it.get_name() for it in table.get_symbols() if it.is_global())
    for inner in table.get_children():
        yield from _globals_in(inner)
