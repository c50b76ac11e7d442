"""A download, read and sorted into lessons' notebooks and the files that may go with them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autograder.classroom.helpers import LARGEST_HELPER_BYTES, SOURCE_SUFFIXES
from autograder.classroom.intake.archives import Member, is_clutter, members_of
from autograder.classroom.intake.lms_forms import is_receipt
from autograder.classroom.intake.lms_names import Trail
from autograder.classroom.masters import Master
from autograder.classroom.rebuild import answers_given
from autograder.hand_in import MANIFEST
from autograder.matching.reference import lesson_of
from autograder.matching.saved import read_saved

ASK = "if it is meant as the work, ask for the .ipynb file"
_OTHER_LESSON = "it is none of this folder's lessons; `init . --lessons N` adds one"
_LONGEST_NAME_BYTES = 255
_LONGEST_PATH_BYTES = 1000


@dataclass(frozen=True)
class Found:
    trail: Trail
    file: Path
    modified: tuple[int, ...]
    lesson: str = ""
    answers: int = 0


class Staged:
    """The contents wait in `staging`, since a download may not fit in memory."""

    def __init__(self, source: Path, staging: Path, masters: Mapping[str, Master]) -> None:
        self.notebooks: list[Found] = []
        self.others: list[Found] = []
        self.refused: list[str] = []
        self.receipts: dict[Trail, str] = {}
        """The first line of each of Blackboard's, which names the student."""
        self._manifests: dict[Trail, dict[str, Any]] = {}
        top = source.resolve().name
        for number, member in enumerate(members_of(source)):
            found = Found((top, *member.path), staging / str(number), member.modified)
            if why := member.refusal or self._take(member, found, masters):
                self.refused.append(f"{shown(found.trail)}: {why}")
        self.typed = {
            root: " ".join(str(it.get("name") or "").encode(errors="replace").decode().split())
            for root, it in self._manifests.items()
        }
        """The name typed into each hand-in zip, by the zip's trail."""
        self.others = [it for it in map(self._under_real_name, self.others) if it]

    def _take(self, member: Member, found: Found, masters: Mapping[str, Master]) -> str:
        """Says why not, if the file is of no use."""
        name = member.path[-1]
        if name == MANIFEST and (manifest := _manifest_in(member.content)):
            self._manifests[found.trail[:-1]] = manifest
            return ""
        if is_receipt(name):
            self.receipts[found.trail] = member.content.split(b"\n")[0].decode(errors="replace")
            return ""
        saved = read_saved(b"" if name.endswith(SOURCE_SUFFIXES) else member.content)
        if master := lesson_of(saved, masters.values()):
            answers = answers_given(master, saved)
            self.notebooks.append(replace(found, lesson=master.name, answers=answers))
        elif saved.lesson.startswith("00_"):
            return ""
        elif saved.cells:
            return _OTHER_LESSON
        elif ".ipynb" in name.lower():
            return f"it is no notebook; {ASK}"
        elif len(member.content) > LARGEST_HELPER_BYTES:
            return f"it is no notebook, and over {LARGEST_HELPER_BYTES // 10**6} MB; {ASK}"
        else:
            self.others.append(found)
        found.file.write_bytes(member.content)
        return ""

    def _under_real_name(self, found: Found) -> Found | None:
        """A manifest gives the names that a zip cannot hold as they are."""
        trail = found.trail
        for depth in range(1, len(trail)):
            names = self._manifests.get(trail[:depth], {}).get("names")
            real = names.get("/".join(trail[depth:])) if isinstance(names, dict) else None
            if isinstance(real, str):
                trail = (*trail[:depth], *real.split("/"))
                break
        if not _can_be_written(trail[1:]):
            self.refused.append(f"{shown(found.trail)}: no file in a folder can have its name")
            return None
        return None if is_clutter(trail[1:]) else replace(found, trail=trail)


def shown(trail: Trail) -> str:
    return "/".join(trail[1:])


def _manifest_in(content: bytes) -> dict[str, Any]:
    """Empty for a student's own file of that name."""
    with suppress(ValueError, RecursionError):
        match json.loads(content):
            case {"format": int()} as manifest:
                return dict(manifest)
    return {}


def _can_be_written(parts: Trail) -> bool:
    try:
        names = [part.encode(errors="surrogateescape") for part in parts]
    except UnicodeError:
        return False
    return sum(map(len, names)) <= _LONGEST_PATH_BYTES and all(
        name not in (b"", b".", b"..") and b"\0" not in name and len(name) <= _LONGEST_NAME_BYTES
        for name in names
    )
