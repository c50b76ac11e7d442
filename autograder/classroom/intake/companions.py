"""Which of a download's other files go with each notebook."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from autograder.classroom.folder import TIMESTAMP
from autograder.classroom.helpers import SOURCE_SUFFIXES, may_be_helper, used_by, within_limits
from autograder.classroom.intake.archives import is_zip
from autograder.classroom.intake.lms_forms import Origin, Sender
from autograder.classroom.intake.lms_names import Senders, Trail
from autograder.classroom.intake.staging import ASK, Found, Staged, shown
from autograder.classroom.roster import CANVAS
from autograder.lessons.catalog import OWN_CHECKS

_CONTENTS = "index.html"
"""Brightspace's own list of a download."""
_UPLOADED_AGAIN = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.\w+)+$)")
"""Canvas numbers a file whose name the student has uploaded before: `helpers-1.py`."""


class Companions:
    def __init__(
        self, staged: Staged, senders: Senders, origins: Mapping[Trail, Origin | None]
    ) -> None:
        self._staged, self._senders = staged, senders
        self._offered: set[Found] = set()
        self._taken: set[Found] = set()
        self._senders_under: dict[Trail, set[Sender | None]] = defaultdict(set)
        for trail, origin in origins.items():
            for depth in range(1, len(trail)):
                self._senders_under[trail[:depth]].add(origin.sender if origin else None)
        self._origins = {it: senders.origin_of(it.trail) for it in staged.others}
        self._under: dict[Trail, list[Found]] = defaultdict(list)
        for it in sorted(staged.others, key=self._upload):
            for depth in range(1, len(it.trail)):
                self._under[it.trail[:depth]].append(it)

    def helpers_of(self, notebook: Found, origin: Origin, code: Sequence[str]) -> dict[str, bytes]:
        """By their paths from the notebook. What it uses from folders above comes beside it."""
        home = notebook.trail[:-1]
        files: dict[str, Found] = {}
        for depth in range(1, len(home) + 1):
            # A zip is a folder of its own: what lay beside it was not the notebook's.
            if not any(map(is_zip, home[depth:])):
                files |= self._own_files(home[:depth], home[: depth + 1], origin, code)
        contents = {name: it.file.read_bytes() for name, it in files.items()}
        used = used_by(code, contents)
        near = {n: contents[n] for n, it in files.items() if n in used or _is_in(it, home)}
        helpers = within_limits(code, near)
        self._offered |= {files[name] for name in near}
        self._taken |= {files[name] for name in helpers}
        return helpers

    def stamp_of(self, notebook: Found) -> bytes | None:
        """A student can put a date of their own into a zip, but not into the exchange's folders."""
        home = notebook.trail[:-1]
        if any(map(is_zip, home)) or self._senders.hand_in_of(notebook.trail):
            return None
        for it in self._under[home]:
            if it.trail == (*home, TIMESTAMP):
                self._taken.add(it)
                return it.file.read_bytes()
        return None

    def left_over(self) -> list[str]:
        return [
            f"{shown(it.trail)}: {self._why_left(it)}"
            for it in self._staged.others
            if it not in self._taken and OWN_CHECKS not in it.trail[1:-1]
            if not any(part.startswith(".") for part in it.trail[1:])
            if it.trail[-1] != _CONTENTS or not self._senders.is_named_by_lms_below(it.trail[:-1])
        ]

    def _why_left(self, file: Found) -> str:
        if not file.trail[-1].endswith(SOURCE_SUFFIXES):
            unused = ", and unused or too large as a helper" if file in self._offered else ""
            return f"it is no notebook{unused}; {ASK}"
        if file in self._offered:
            return "the notebook has too many helpers, or too large ones"
        return f"no lesson's notebook is beside it; {ASK}"

    def _own_files(
        self, folder: Trail, inner: Trail, origin: Origin, code: Sequence[str]
    ) -> dict[str, Found]:
        """The student's files under a folder, other than those under `inner` if that is deeper."""
        # Where an LMS or several students share a folder, a file's own name must say whose it is.
        by_lms = self._senders.is_named_by_lms_below(folder)
        is_shared = by_lms or self._senders_under[folder] != {origin.sender}
        if is_shared and inner != folder:
            return {}
        files = {}
        for it in self._under[folder]:
            other, parts = self._origins[it], it.trail[len(folder) :]
            if is_shared and (not other or other.sender != origin.sender):
                continue
            if inner != folder and _is_in(it, inner):
                continue
            if by_lms and other:
                own = () if is_zip(parts[0]) else (parts[0][other.prefix :],)
                parts = (*filter(None, own), *parts[1:])
            name = "/".join(parts)
            sender = self._senders.named_by_lms(it.trail) if by_lms else None
            if sender and sender.lms == CANVAS and not any(name in text for text in code):
                name = _UPLOADED_AGAIN.sub("", name)
            if name and may_be_helper(name) and not any(map(is_zip, parts)):
                files[name] = it
        return files

    def _upload(self, file: Found) -> int:
        origin = self._origins[file]
        return origin.upload if origin else 0


def _is_in(file: Found, folder: Trail) -> bool:
    return file.trail[: len(folder)] == folder
