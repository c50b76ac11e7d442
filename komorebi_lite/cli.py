"""The `komorebi-lite` command."""

import runpy
import traceback
from pathlib import Path
from typing import Annotated

import typer

import komorebi_lite as km
from komorebi_lite.engine.sites import learner_frames
from komorebi_lite.scripts import run_script

app = typer.Typer(
    help="Run Komorebi programs on the emulated card.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_SMALLEST_KERNEL = b"""
#include "komorebi/device/km_worker.hpp"
void kernel_main() { km::Writer().run([](const km_command_t&) { return true; }); }
"""


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A host script.")],
    args: Annotated[list[str] | None, typer.Argument(help="The script's own arguments.")] = None,
) -> None:
    """Run a Python script in which `import komorebi` gives the emulator."""
    try:
        run_script(script, args or [])
    except Exception as error:
        frames = learner_frames(error.__traceback__)
        while frames and frames.tb_frame.f_globals is vars(runpy):
            frames = frames.tb_next
        traceback.print_exception(error.with_traceback(frames))
        raise typer.Exit(1) from None


@app.command()
def warm() -> None:
    """Compile and run one small C++ kernel, to ready the compiler and the cache and prove both."""
    from komorebi_lite.cpp import CppKernel, compiler

    typer.echo("Compiling a C++ kernel...")
    program = km.Program("warm", {"writer": CppKernel(_SMALLEST_KERNEL, Path("warm.cpp"))})
    try:
        with km.Session() as session:
            loaded = session.load(program)
            loaded.wait(loaded.submit(0, group=(0, 1)))
    except km.KomorebiError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
    typer.echo(f"C++ kernels work. Compiled ones are kept in {compiler.cache_folder()}")


if __name__ == "__main__":
    app()
