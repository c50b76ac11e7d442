"""What a student's code may see: the bubblewrap command, and its environment."""

import os
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from autograder.lessons.catalog import Course
from autograder.sandbox.systems import try_out

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")


class Confinement(NamedTuple):
    """A prefix for each sandbox's command. With none, it runs unconfined."""

    answers: Sequence[str] = ()
    judge: Sequence[str] = ()


def bubblewrap(course: Course, private: Iterable[Path]) -> Confinement:
    """Each sees Python and the course, read-only, and no more. Only the judge has the checks."""
    packages = {"autograder", *(module.partition(".")[0] for module in course.preload)}
    specs = filter(None, map(find_spec, sorted(packages)))
    shown = [*_SYSTEM, sys.base_prefix, sys.prefix, os.path.realpath(sys.base_prefix)]
    shown += [place for place in sys.path if place.endswith("-packages")]
    shown += [place for spec in specs for place in spec.submodule_search_locations or ()]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    # As process 1, the command cannot be killed from inside, and its end ends everything there.
    command += ["--as-pid-1", "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    command += ["--tmpfs", "/tmp"]
    for place in dict.fromkeys(shown):
        command += ["--ro-bind-try", place, place]
    command += _way_to_python(shown)
    # pip compiles every file that it installs, the solutions too.
    compiled = [lesson.folder / "__pycache__" for lesson in course.lessons.values()]
    for folder in _as_seen([*private, *compiled], shown):
        command += ["--tmpfs", folder, "--remount-ro", folder]
    command += _hiding(course, "lesson.py", "wrong.py")
    last = ["--remount-ro", "/", "--chdir", "/tmp"]
    try_out([*command, *last])
    return Confinement([*command, *_hiding(course, "checks.py"), *last], [*command, *last])


def _way_to_python(shown: Sequence[str]) -> list[str]:
    """An environment's Python may lead to the real one by a link that lies in neither."""
    step, real = Path(sys.executable), Path(sys.executable).resolve()
    while any(step.is_relative_to(place) for place in shown):
        if not step.is_symlink():
            return []
        step = Path(os.path.normpath(step.parent / step.readlink()))
    return ["--ro-bind" if step == real else "--symlink", str(real), str(step)]


def _as_seen(private: Iterable[Path], shown: Sequence[str]) -> list[str]:
    """Each path by which a private folder would show, also under a linked name."""
    found = {
        str(place / folder.relative_to(place.resolve()))
        for folder in map(Path.resolve, private)
        for place in map(Path, shown)
        if folder.is_dir() and folder.is_relative_to(place.resolve())
    }
    # The deepest first: nothing can be mounted inside a folder that is already hidden.
    return sorted(found, reverse=True)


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
