"""Which modules are compiled, where their machine code lies, and importing it in their place."""

import hashlib
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
SUFFIX = EXTENSION_SUFFIXES[0]
PRODUCTS = f"products{SUFFIX}"
LIBRARY = "_komorebi_lite"
MODULES = f"{LIBRARY}__mypyc{SUFFIX}"
"""The library that holds all the compiled modules. Each has a stub that points into it."""

# Compiled code refuses a value that is not of its annotated type. So the roles, which take a
# student's arguments, stay Python, and so does every class whose objects a student can hold.
_COMPILED = {
    "engine": "ordering scheduler sites spans tally",
    "card": "costs",
    "card.chip": "addresses buffer_calls buffers core cpu dram links machine noc races semaphores "
    "shared_buffers signals transfers",
    "card.compute_unit": "backlog buffer_calls configuration matrix packer pipeline registers "
    "tilizer unit unpacker vector",
}
SOURCES = {
    f"komorebi_lite.{folder}.{name}": PACKAGE.joinpath(*folder.split("."), f"{name}.py")
    for folder, names in _COMPILED.items()
    for name in names.split()
}


@cache
def folder() -> Path:
    """Where the machine code of exactly these sources belongs, so that it is never stale."""
    digest = hashlib.sha256(f"{PACKAGE} {sys.version}".encode())
    # A compiled module also depends on the types and constants of those that it imports.
    for layer in ("native", "engine", "numerics", "card"):
        for source in sorted((PACKAGE / layer).rglob("*.*")):
            if source.suffix in (".py", ".cpp"):
                digest.update(source.read_bytes())
    name = f"native-{sys.implementation.cache_tag}-{digest.hexdigest()[:16]}"
    return PACKAGE / "__pycache__" / name


def built(name: str) -> Path | None:
    """A file of the machine code, if it is there and wanted."""
    path = folder() / name
    return path if path.exists() and not os.environ.get("KOMOREBI_INTERPRETED") else None


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name in SOURCES or f"{name}{SUFFIX}" == MODULES:
            return spec_from_file_location(name, folder() / f"{name}{SUFFIX}")
        return None


def prefer_machine_code() -> None:
    if built(MODULES):
        sys.meta_path.insert(0, _Finder())
