"""A C++ kernel, which goes wherever a Python kernel goes."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from komorebi_lite.card.grid import CORES
from komorebi_lite.card.program import CoreProgram, Program
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.cpp import compiler, instructions, sources
from komorebi_lite.cpp.options import options_for
from komorebi_lite.engine.faults import KomorebiError
from komorebi_lite.engine.saving import save_whole


class CppKernel:
    """C++ text, compiled when a program that holds it is loaded.

    Headers in quotes are looked for beside `path`. Messages quote the lines of `origin`.
    """

    def __init__(self, text: bytes, path: Path, origin: str | None = None) -> None:
        self.text = text
        self.path = path.absolute()
        self._origin = origin or str(self.path)

    def __repr__(self) -> str:
        return f"<C++ kernel {self.path.stem}: {len(self.text.splitlines())} lines>"

    def __call__(self, core: Kernel) -> None:
        """Run as the whole of a Python kernel that was handed this role object."""
        self.built_for(core._core.program, core._cpu.actor)(core)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text to a file, such as `kernels/reader.cpp`."""
        save_whole(path, self.text)

    def built_for(self, program: CoreProgram, role: str) -> Callable[[Kernel], None]:
        """Compile the kernel, and give it as a function of its role object."""
        path = Path(os.path.normpath(self.path))
        files = sources.gather(path, self.text, self._origin, program.settings[role].include_paths)
        image = compiler.build(
            files, options_for(program, role), f"{program.name}: the {role} kernel"
        )
        code = instructions.decode(image.code)
        sites = [line and (files.origins[line[0]], line[1]) for line in image.lines]

        # These need the extra, whose absence the build has by now explained.
        from komorebi_lite.cpp.execution import Execution
        from komorebi_lite.cpp.processor import Processor

        return lambda core: Execution(core, Processor(image, code), sites).run()


def build_all(program: Program) -> Callable[[CoreProgram], Mapping[str, Any]]:
    """Compile a program's C++ kernels side by side, each once however many cores run it.

    The result gives a core's kernels, in either language, as functions.
    """
    wanted = {
        _variant(on_core, role): (kernel, on_core, role)
        for on_core in map(program.on, range(CORES))
        for role, kernel in on_core.kernels.items()
        if isinstance(kernel, CppKernel) or not callable(kernel)
    }
    paths = [Path(it) for it, _, _ in wanted.values() if not isinstance(it, CppKernel)]
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise FileNotFoundError(f"{program.name}: no kernel source {missing}")

    def build(kernel: Any, on_core: CoreProgram, role: str) -> Callable[[Kernel], None]:
        if not isinstance(kernel, CppKernel):
            kernel = CppKernel(Path(kernel).read_bytes(), Path(kernel))
        return kernel.built_for(on_core, role)

    with ThreadPoolExecutor() as pool:
        try:
            functions = list(pool.map(lambda it: build(*it), wanted.values()))
        except KomorebiError as error:
            # The message quotes the kernel's line, and the thread's frames would bury it.
            raise error.with_traceback(None) from None
    built = dict(zip(wanted, functions, strict=True))
    return lambda on_core: {
        role: built.get(_variant(on_core, role), kernel) for role, kernel in on_core.kernels.items()
    }


def _variant(on_core: CoreProgram, role: str) -> tuple[object, ...]:
    """All that a kernel's build depends on."""
    folders = on_core.settings[role].include_paths
    return id(on_core.kernels[role]), *folders, *options_for(on_core, role)
