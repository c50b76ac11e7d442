"""Running a host script that was written for a card."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

import komorebi_lite
from komorebi_lite import abi, layout, metal

_STAND_INS = {
    "komorebi": komorebi_lite,
    "komorebi.layout": layout,
    "komorebi.abi": abi,
    "ttnn": metal,
}


def run_script(script: str | Path, args: Sequence[object] = ()) -> None:
    """Run it as `python script args` would, except that `komorebi` and `ttnn` are the emulator."""
    argv, path = sys.argv, sys.path
    sys.argv = [str(word) for word in (script, *args)]
    sys.path = [str(Path(script).resolve().parent), *path]
    sys.modules.update(_STAND_INS)
    try:
        runpy.run_path(str(script), run_name="__main__")
    finally:
        sys.argv, sys.path = argv, path
        for name in _STAND_INS:
            del sys.modules[name]
