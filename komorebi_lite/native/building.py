"""Compiling the emulator: mypyc turns the typed source into C, and zig compiles that."""

import contextlib
import io
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from komorebi_lite.native import loading
from komorebi_lite.native.loading import LIBRARY, MODULES, PRODUCTS, SOURCES, SUFFIX, folder

# Not this processor's own instructions: an image or a home folder may go to another machine.
# NumPy needs x86-64-v2 too.
_CPU = "x86_64_v2" if platform.machine() in ("x86_64", "AMD64") else "baseline"
_COMPILE = f"cc -shared -fPIC -g0 -w -DNDEBUG -fwrapv -fno-sanitize=all -mcpu={_CPU}".split()
# Other libraries' types make no difference to the machine code, and change with their releases.
_MYPY_SETTINGS = """
[mypy]
follow_imports = silent
ignore_missing_imports = true
[mypy-numpy.*,greenlet.*,ml_dtypes.*,komorebi_lite.views.*,komorebi_lite.cpp.*]
follow_imports = skip
follow_imports_for_stubs = true
"""
_TRIAL = """
import numpy, komorebi_lite
from komorebi_lite.numerics.matrix_unit import matmul
halves = numpy.full((1, 32, 32), 0.5, numpy.float32)
assert (matmul(halves, halves, None, 4, False) == 8).all()
"""


class CannotCompile(Exception):
    """Why the emulator goes on running as Python."""


def is_built() -> bool:
    return all((folder() / name).exists() for name in (PRODUCTS, MODULES))


def build() -> None:
    """Compile what is missing. The arithmetic comes first, since it needs no Python.h."""
    if not all(map(find_spec, ("ziglang", "mypyc", "setuptools"))):
        raise CannotCompile(
            'it needs the cpp extra. In the project\'s folder: pip install ".[cpp]"'
        )
    try:
        for other in folder().parent.glob(f"native-{sys.implementation.cache_tag}-*"):
            if other != folder():
                shutil.rmtree(other, ignore_errors=True)
        folder().mkdir(parents=True, exist_ok=True)
        for name, make in ((PRODUCTS, _make_products), (MODULES, _make_modules)):
            if not (folder() / name).exists():
                with tempfile.TemporaryDirectory(dir=folder()) as scratch:
                    _put_in_place(make(Path(scratch)))
    except OSError as error:
        raise CannotCompile(f"{error}. Run this as the user who installed the package.") from None


def _make_products(scratch: Path) -> list[Path]:
    source = str(Path(__file__).with_name("products.cpp"))
    return [_compile(scratch / PRODUCTS, ["-O3", "-std=c++20", "-fno-exceptions", source])]


def _make_modules(scratch: Path) -> list[Path]:
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        raise CannotCompile(
            "this Python came without its headers. On Debian or Ubuntu: "
            f"sudo apt install python{sysconfig.get_python_version()}-dev"
        )
    from mypyc.build import mypycify

    (scratch / "mypy.ini").write_text(_MYPY_SETTINGS)
    said = io.StringIO()
    try:
        with contextlib.chdir(scratch), contextlib.redirect_stdout(said):
            library, *stubs = mypycify([*map(str, SOURCES.values())], group_name=LIBRARY)
    except SystemExit as error:
        raise CannotCompile(f"mypyc refused the source.\n{said.getvalue()}{error}") from None
    return [
        _compile(
            scratch / f"{it.name}{SUFFIX}",
            ["-O3", *(f"-I{each}" for each in [headers, *it.include_dirs]), *it.sources]
            + _to_find_python(),
        )
        # The library goes last: once it is in place, the stubs are used.
        for it in [*stubs, library]
    ]


def _to_find_python() -> list[str]:
    if sys.platform == "win32":
        name = f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
        return [str(Path(sys.base_prefix, "libs", name))]
    return ["-fvisibility=hidden", *["-undefined", "dynamic_lookup"] * (sys.platform == "darwin")]


def _compile(target: Path, arguments: Sequence[str]) -> Path:
    caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], str(target.parent))
    command = [sys.executable, "-m", "ziglang", *_COMPILE, *arguments, "-o", str(target)]
    done = subprocess.run(command, cwd=target.parent, env=os.environ | caches, capture_output=True)
    if done.returncode:
        raise CannotCompile(f"the compiler failed.\n{done.stderr.decode(errors='replace')}")
    return target


def _put_in_place(files: Sequence[Path]) -> None:
    """Machine code that does not work here would stop every import, so it is tried at once."""
    placed = [file.replace(folder() / file.name) for file in files]
    trial = subprocess.run(
        [sys.executable, "-c", _TRIAL], cwd=loading.PACKAGE.parent, capture_output=True
    )
    if trial.returncode:
        for file in reversed(placed):
            file.unlink()
        raise CannotCompile(f"it does not run here.\n{trial.stderr.decode(errors='replace')}")
