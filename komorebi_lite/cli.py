"""The `komorebi-lite` command.

It is run after every edit of a kernel, so it uses argparse: typer takes longer to start than the
compiler does to finish.
"""

import argparse
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

import komorebi_lite as km
from komorebi_lite.engine.sites import learner_frames
from komorebi_lite.scripts import run_script

_ERRORS_SHOWN = 10
_SMALLEST_KERNEL = b"""
#include "komorebi/device/km_worker.hpp"
void kernel_main() { km::Writer().run([](const km_command_t&) { return true; }); }
"""


def run(script: Path, args: list[str]) -> None:
    """Run a Python script in which `import komorebi` gives the emulator."""
    if not script.is_file():
        sys.exit(f"There is no file {script}.")
    try:
        run_script(script, args)
    except km.Unsupported as error:
        sys.exit(error.explanation)
    except Exception as error:
        frames = learner_frames(error.__traceback__)
        while frames and frames.tb_frame.f_globals is vars(runpy):
            frames = frames.tb_next
        traceback.print_exception(error.with_traceback(frames))
        sys.exit(1)


def warm() -> None:
    """Compile the emulator, to make it faster, and one small C++ kernel, to prove the tools."""
    import compileall

    from komorebi_lite.cpp import CppKernel, compiler
    from komorebi_lite.native import building

    compileall.compile_dir(Path(__file__).parent, quiet=2)
    if not building.is_built():
        print("Compiling the emulator, once. This takes a minute or two...", flush=True)
        try:
            building.build()
        except building.CannotCompile as why:
            print(f"The emulator works, but not at full speed: {why}")
    print("Compiling a C++ kernel...")
    program = km.Program("warm", {"writer": CppKernel(_SMALLEST_KERNEL, Path("warm.cpp"))})
    try:
        with km.Session() as session:
            loaded = session.load(program)
            loaded.wait(loaded.submit(0, group=(0, 1)))
    except km.KomorebiError as error:
        sys.exit(str(error))
    print(f"C++ kernels work. Compiled ones are kept in {compiler.cache_folder()}")


def check(files: list[Path], defines: list[str], include_paths: list[Path]) -> None:
    """Compile C++ kernels with no host, and list what they need that the emulator lacks."""
    from komorebi_lite.cpp import checking

    if missing := [file for file in files if not file.is_file()]:
        sys.exit(f"There is no file {missing[0]}.")
    macros = {
        name: value if sign else "1" for name, sign, value in (it.partition("=") for it in defines)
    }
    failed = False
    for file in files:
        try:
            role, errors = checking.check(file, macros, include_paths)
        except km.KomorebiError as error:
            sys.exit(str(error))
        lacks = [error for error in errors if error.lack]
        verdict = "needs what the emulator lacks" if lacks else "does not compile"
        print(f"{file} ({role}): {verdict if errors else 'compiles'}")
        # Beside a lack, other errors most likely follow from it.
        for text, site, lack in lacks or errors[:_ERRORS_SHOWN]:
            print("  " + (f"{Path(site[0]).name}:{site[1]}: " if site else "") + (lack or text))
        if errors and not lacks:
            print("  The cause may be a define (-D), or the 2 that stands in for every argument.")
        failed |= bool(errors)
    if failed:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser("komorebi-lite", description="Run programs on the emulator.")
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help=run.__doc__, description=run.__doc__)
    running.add_argument("script", type=Path, help="a host script")
    running.add_argument("args", nargs=argparse.REMAINDER, help="the script's own arguments")
    commands.add_parser("warm", help=warm.__doc__, description=warm.__doc__)
    checking = commands.add_parser("check", help=check.__doc__, description=check.__doc__)
    checking.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a kernel")
    many: dict[str, Any] = {"action": "append", "default": []}
    checking.add_argument("-D", dest="defines", metavar="NAME[=VALUE]", help="a define", **many)
    checking.add_argument("-I", dest="folders", type=Path, help="a folder of headers", **many)
    options = parser.parse_args()
    if options.command == "run":
        run(options.script, options.args)
    elif options.command == "check":
        check(options.files, options.defines, options.folders)
    else:
        warm()


if __name__ == "__main__":
    main()
