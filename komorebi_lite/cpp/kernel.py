"""A C++ kernel, which goes wherever a Python kernel goes."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from komorebi_lite.card.program import Program
from komorebi_lite.card.roles.base import Kernel
from komorebi_lite.cpp import compiler, instructions, sources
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
        self.built_for(core._machine.program, core._cpu.actor)(core)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text to a file, such as `kernels/reader.cpp`."""
        save_whole(path, self.text)

    def built_for(self, program: Program, role: str) -> Callable[[Kernel], None]:
        """Compile the kernel, and give it as a function of its role object."""
        path = Path(os.path.normpath(self.path))
        files = sources.gather(path, self.text, self._origin)
        options = compiler.options_for(role, program.compile_args[role], program.defines)
        image = compiler.build(files, options, f"{program.name}: the {role} kernel")
        code = instructions.decode(image.code)
        sites = [line and (files.origins[line[0]], line[1]) for line in image.lines]

        # These need the extra, whose absence the build has by now explained.
        from komorebi_lite.cpp.execution import Execution
        from komorebi_lite.cpp.processor import Processor

        return lambda core: Execution(core, Processor(image, code), sites).run()


def build_all(program: Program, kernels: Mapping[str, Any]) -> dict[str, Callable[[Any], object]]:
    """Compile those of a program's kernels, each a path or a `CppKernel`, side by side."""
    paths = {role: Path(it) for role, it in kernels.items() if not isinstance(it, CppKernel)}
    if missing := [str(path) for path in paths.values() if not path.is_file()]:
        raise FileNotFoundError(f"{program.name}: no kernel source {missing}")
    read = {**kernels, **{role: CppKernel(path.read_bytes(), path) for role, path in paths.items()}}
    with ThreadPoolExecutor() as pool:
        built = pool.map(lambda role: read[role].built_for(program, role), read)
        return dict(zip(read, built, strict=True))
