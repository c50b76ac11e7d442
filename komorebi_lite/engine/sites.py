"""Where in the learner's code something happened, and how to say it."""

import linecache
import sys
from collections.abc import Iterable
from pathlib import Path
from sys import _getframe
from types import CodeType, FrameType, FunctionType, TracebackType
from typing import Any, Final

from komorebi_lite.native.loading import PACKAGE

Site = tuple[str, int]
"""A file name (or a notebook cell's) and a line number."""

_LIBRARY: Final = str(PACKAGE / "_")[:-1]


def caller() -> Site | None:
    """The innermost line now running that is not the emulator's own."""
    frame: FrameType | None = _getframe()
    while frame is not None:
        filename = frame.f_code.co_filename
        if not filename.startswith(_LIBRARY):
            return filename, frame.f_lineno
        frame = frame.f_back
    return None


# Compiled functions have no frames. Otherwise `locate` and its caller come before a role's call.
_FRAMES_OF_OURS: Final[int] = 3 if isinstance(caller, FunctionType) else 1


class Locator:
    """`caller` for a kernel's calls. Python searches a table each time it is asked for a line."""

    def __init__(self) -> None:
        # By a code's id: the code, which keeps the id its own, and each instruction's site.
        self._codes: dict[int, tuple[CodeType, dict[int, Site] | None]] = {}
        self._latest_code: object = None
        # Compiled code would copy a value that it knew to be a tuple, and a trace keeps each copy.
        self._latest_sites: dict[int, Any] = {}

    def locate(self) -> Site | None:
        frame: Any = _getframe(_FRAMES_OF_OURS)
        # A kernel makes many calls in a row from one function.
        if frame.f_code is self._latest_code:
            site: Any = self._latest_sites.get(frame.f_lasti)
            if site is not None:
                return site
        return self._search(frame)

    def _search(self, frame: FrameType | None) -> Site | None:
        while frame is not None:
            code = frame.f_code
            if id(code) not in self._codes:
                self._codes[id(code)] = code, None if code.co_filename.startswith(_LIBRARY) else {}
            if (sites := self._codes[id(code)][1]) is not None:
                self._latest_code, self._latest_sites = code, sites
                if frame.f_lasti not in sites:
                    sites[frame.f_lasti] = code.co_filename, frame.f_lineno
                return self._latest_sites[frame.f_lasti]
            frame = frame.f_back
        return None


def notebook_call(frame: FrameType | None) -> Site | None:
    """The innermost line of a stack that is in the notebook, or in the script being run."""
    while frame is not None and frame.f_globals.get("__name__") != "__main__":
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def learner_frames(traceback: TracebackType | None) -> TracebackType | None:
    """A copy of the traceback without the emulator's frames."""
    kept = []
    while traceback is not None:
        if not traceback.tb_frame.f_code.co_filename.startswith(_LIBRARY):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def sites_of(traceback: TracebackType | None) -> list[Site]:
    """The learner's lines in a traceback, outermost first."""
    sites = []
    entry = learner_frames(traceback)
    while entry is not None:
        sites.append((entry.tb_frame.f_code.co_filename, entry.tb_lineno))
        entry = entry.tb_next
    return sites


def place(site: Site) -> str:
    """`cell 7, line 4` in a notebook, `kernels.py, line 4` in a file."""
    filename, line = site
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if shell and (label := shell.compile.format_code_name(filename)):
        return f"cell {label[1].removeprefix('In[').removesuffix(']')}, line {line}"
    return f"{Path(filename).name}, line {line}"


def source(site: Site) -> str:
    """The text of that line, and of the next few if they finish a call that it opens."""
    filename, first = site
    text = linecache.getline(filename, first).strip()
    joined = text
    for line in range(first + 1, first + 4):
        if joined.count("(") > joined.count(")"):
            joined += "" if joined.endswith("(") else " "
            joined += linecache.getline(filename, line).strip()
    return joined.replace(" )", ")") if joined != text and joined.endswith(")") else text


def quote(site: Site | None) -> str:
    """The place and the text of a line."""
    if site is None:
        return ""
    text = source(site)
    return f"{place(site)}:  {text}" if text else place(site)


def listing(rows: Iterable[tuple[str, Site | None]]) -> list[str]:
    """Labelled lines of code, indented and aligned, for the body of a message."""
    rows = list(rows)
    width = max((len(label) for label, site in rows if site), default=0)
    return [f"  {label:{width}}   {quote(site)}".rstrip() for label, site in rows]
