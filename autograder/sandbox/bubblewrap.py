"""What a student's code may see: the bubblewrap command, and its environment."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from autograder.errors import ClassroomError
from autograder.lessons.catalog import Course

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_SCRATCH_BYTES = 2**30


class Confinement(NamedTuple):
    """A prefix for each sandbox's command. With none, it runs unconfined."""

    answers: Sequence[str] = ()
    judge: Sequence[str] = ()


def bubblewrap(course: Course, private: Iterable[Path]) -> Confinement:
    """Each sees Python and the course, read-only, and no more. Only the judge has the checks."""
    packages = {"autograder", *(module.partition(".")[0] for module in course.preload)}
    specs = filter(None, map(find_spec, sorted(packages)))
    shown = [*_SYSTEM, sys.base_prefix, sys.prefix]
    shown += [place for place in sys.path if place.endswith("-packages")]
    shown += [place for spec in specs for place in spec.submodule_search_locations or ()]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    # As process 1, the command cannot be killed from inside, and its end ends everything there.
    command += ["--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"]
    for place in dict.fromkeys(shown):
        command += ["--ro-bind-try", place, place]
    for folder in private:
        if folder.is_dir() and any(folder.is_relative_to(place) for place in shown):
            command += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    command += _hiding(course, "lesson.py", "wrong.py")
    last = ["--remount-ro", "/", "--chdir", "/tmp"]
    _try_out([*command, *last])
    return Confinement([*command, *_hiding(course, "checks.py"), *last], [*command, *last])


def _hiding(course: Course, *names: str) -> list[str]:
    files = (lesson.folder / name for lesson in course.lessons.values() for name in names)
    return [word for it in files if it.exists() for word in ("--ro-bind", os.devnull, str(it))]


def environment(home: str) -> dict[str, str]:
    """None of the instructor's variables, which may hold tokens."""
    return {
        "HOME": home,
        "TMPDIR": home,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
        "PYTHONPATH": os.pathsep.join(place for place in sys.path if place.endswith("-packages")),
        # The same answer earns the same marks on every run.
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "NBGRADER_EXECUTION": "autograde",
    }


def _try_out(command: list[str]) -> None:
    try:
        trial = subprocess.run(
            [*command, sys.executable, "-Sc", ""], capture_output=True, text=True
        )
        trouble = trial.returncode and (trial.stderr.strip() or "bwrap failed")
    except FileNotFoundError:
        trouble = "bubblewrap (bwrap) is not installed"
    if trouble:
        raise ClassroomError(
            f"Students' code cannot be confined here: {trouble}.\n"
            "Install bubblewrap 0.8 or later on Linux, or pass --unconfined to run their code "
            "with your own access to files and the network."
        )
