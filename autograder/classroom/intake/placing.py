"""One student's work on one lesson goes into `submitted`, and is given its date.

A date belongs to the download that first brought the work. Only that download can move it later.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from nbgrader.utils import parse_utc

from autograder.classroom.allowances import shown
from autograder.classroom.folder import (
    DOWNLOADS,
    TIMESTAMP,
    CourseFolder,
    files_in,
    read_json,
    write_json,
)
from autograder.classroom.helpers import may_be_helper, used_by
from autograder.classroom.masters import Master
from autograder.classroom.rebuild import rebuild
from autograder.files import write_whole
from autograder.matching.saved import read_saved


@dataclass(frozen=True)
class Download:
    identity: str
    received: datetime | None
    is_forced: bool = False
    """Its work and its date count, whatever has been seen before."""


@dataclass(frozen=True)
class HandIn:
    notebook: bytes
    helpers: Mapping[str, bytes] = field(default_factory=dict)

    def code(self, master: Master) -> list[str]:
        return [text for role, text in self._own_cells(master) if role not in ("remark", "written")]

    def work(self, master: Master) -> tuple[list[str], dict[str, bytes]]:
        """No outputs, none of the lesson's own text, and no helper that serves another lesson."""
        used = used_by(self.code(master), self.helpers)
        texts = [text for _, text in self._own_cells(master)]
        return texts, {name: self.helpers[name].replace(b"\r\n", b"\n") for name in used}

    def _own_cells(self, master: Master) -> list[tuple[str, str]]:
        cells, _ = rebuild(master, read_saved(self.notebook))
        return [(cell.role, cell.text) for cell in cells if cell.is_own_work and cell.text]


class Place:
    def __init__(self, folder: CourseFolder, master: Master, student: str) -> None:
        self._folder, self._master, self._student = folder, master, student
        self._notebook = folder.notebook("submitted", master.name, student)
        self._root, self._stamp = self._notebook.parent, self._notebook.with_name(TIMESTAMP)
        self._downloads = folder.import_record(master.name, student)
        self.held = self._held()

    def has_moved_on_from(self, download: Download) -> bool:
        """Correcting an old download's date must not bring its old work back."""
        is_replaced = download.identity in self._downloads.get("replaced", [])
        return is_replaced and download.received is not None and not download.is_forced

    def redate(self, download: Download) -> str:
        """For work that came again unchanged. Says how its date was corrected, if it was."""
        old, new = self._date(), download.received
        if new is None or new == old:
            return ""
        is_first = self._downloads.get("brought") == download.identity
        if not (is_first or download.is_forced or (old and new < old)):
            return ""
        write_json(self._root / DOWNLOADS, {**self._downloads, "brought": download.identity})
        write_whole(self._stamp, new.isoformat())
        was = f"was {shown(old)}" if old else "had none"
        return f"its date is now {shown(new)}; it {was}."

    def share_with(self, group: str) -> None:
        if group:
            write_json(
                self._root / DOWNLOADS, {**read_json(self._root / DOWNLOADS), "group": group}
            )

    def is_dated(self, moment: datetime) -> bool:
        return self._date() == moment

    def put(self, new: HandIn, download: Download, stamp: bytes | None) -> Path | None:
        """Gives where the work that was here is kept. `stamp` is the exchange's, if it came so."""
        kept = self._keep(self.held) if self.held else None
        # The date goes first: after a kill the work still differs, so the next import ends the job.
        if date := download.received.isoformat() if download.received else stamp:
            write_whole(self._stamp, date)
        else:
            self._stamp.unlink(missing_ok=True)
        earlier = {*self._downloads.get("replaced", []), self._downloads.get("brought")}
        replaced = sorted(filter(None, earlier - {download.identity}))
        write_json(self._root / DOWNLOADS, {"brought": download.identity, "replaced": replaced})
        for name in self.held.helpers.keys() - new.helpers.keys() if self.held else ():
            (self._root / name).unlink()
        for inner in sorted(self._root.rglob("*"), reverse=True):
            if inner.is_symlink():
                # A write would follow it out of the student's folder.
                inner.unlink()
            elif inner.is_dir() and not any(inner.iterdir()):
                inner.rmdir()
        for name, content in new.helpers.items():
            write_whole(self._root / name, content)
        write_whole(self._notebook, new.notebook)
        return kept

    def _held(self) -> HandIn | None:
        if not self._notebook.exists():
            return None
        files = {file.relative_to(self._root).as_posix(): file for file in files_in(self._root)}
        helpers = {name: file.read_bytes() for name, file in files.items() if may_be_helper(name)}
        return HandIn(self._notebook.read_bytes(), helpers)

    def _keep(self, old: HandIn) -> Path:
        kept = self._folder.keep(old.notebook, self._student, self._master.name)
        # One notebook can come with several versions of a helper.
        version = hashlib.sha256(repr(sorted(old.helpers.items())).encode()).hexdigest()[:8]
        beside = self._folder.root / kept.with_name(f"{kept.stem}-helpers-{version}")
        for name, content in old.helpers.items():
            write_whole(beside / name, content)
        return kept

    def _date(self) -> datetime | None:
        try:
            return parse_utc(self._stamp.read_text(encoding="utf-8").strip()).replace(tzinfo=UTC)
        except (OSError, ValueError, OverflowError):
            return None
