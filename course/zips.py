"""The zip that `pack` makes: what it may hold, and reading one, even if it was zipped again."""

import io
import json
import lzma
import os
import time
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.hand_in import MANIFEST
from course.folder import FolderError

ZIP_FORMAT = 1
LARGEST_ZIP_BYTES = 500_000_000
"""Unpacked. All 42 lessons with their pictures come to less than a tenth of it."""
NEVER_WORK = {
    ".ipynb_checkpoints": "Jupyter's checkpoints",
    ".git": "version control",
    **dict.fromkeys(("__MACOSX", ".DS_Store"), "made by macOS"),
    **dict.fromkeys(("__pycache__", ".cache", ".virtual_documents", ".zig-cache"), "caches"),
    **dict.fromkeys((".pytest_cache", ".mypy_cache", ".ruff_cache"), "caches"),
}
"""Why each of these names is neither packed nor restored."""
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, UnicodeError),
)
_LATEST_DATE = 2**33

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Member:
    parts: Parts
    """Its path under the student's folder. It never leads upward."""
    saved: float
    info: zipfile.ZipInfo


def opened(packed: bytes) -> tuple[zipfile.ZipFile, list[Member]]:
    """A zip that has been read through without fault, and the work in it."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(packed))
        entries = _entries(archive)
        root, manifest = _manifest(archive, entries)
        if manifest:
            entries = [it for it in entries if it[0] != (*root, MANIFEST)]
        if sum(info.file_size for _, info in entries) > LARGEST_ZIP_BYTES:
            raise FolderError(f"The zip unpacks to over {LARGEST_ZIP_BYTES // 10**6} MB.")
        for _, info in entries:
            with archive.open(info) as stream:
                while stream.read(2**20):
                    pass
    except FolderError:
        raise
    except (*_UNREADABLE, ValueError) as error:
        raise FolderError(f"That is not a zip made by `pack`, or it is damaged: {error}") from None
    if not manifest and not any(_is_notebook(parts) for parts, _ in entries):
        raise FolderError("The zip holds no notebook.")
    if manifest and manifest["format"] != ZIP_FORMAT:
        raise FolderError("A later version made this zip. Upgrade the course, then restore it.")
    members = (_member(parts, info, root, manifest) for parts, info in entries)
    return archive, [member for member in members if member]


def is_hand_in(file: Path) -> bool:
    with suppress(*_UNREADABLE, ValueError), zipfile.ZipFile(file) as archive:
        return bool(_manifest(archive, _entries(archive))[1])
    return False


def _entries(archive: zipfile.ZipFile) -> list[tuple[Parts, zipfile.ZipInfo]]:
    entries = []
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & 0x800:
            # macOS writes UTF-8 names, and does not set the flag that says so.
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        # In a zip made on Unix, a backslash is part of a name.
        parts = _parts(name if info.create_system == 3 and "/" in name else name.replace("\\", "/"))
        if parts and NEVER_WORK.keys().isdisjoint(parts):
            entries.append((parts, info))
    return entries


def _manifest(
    archive: zipfile.ZipFile, entries: list[tuple[Parts, zipfile.ZipInfo]]
) -> tuple[Parts, dict[str, Any]]:
    """The folder in the zip that stands for the student's, and its manifest if it has one."""
    files = [(parts, info) for parts, info in entries if not is_folder(info)]
    notebooks = [parts for parts, _ in files if _is_notebook(parts)]
    for parts, info in sorted(files, key=lambda entry: len(entry[0])):
        root = parts[:-1]
        if parts[-1] != MANIFEST or info.file_size > max(LARGEST_ZIP_BYTES, 2**20):
            continue
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            found = json.loads(archive.read(info))
            is_ours = isinstance(found["format"], int) and isinstance(found["saved"], dict)
            if is_ours and all(it[: len(root)] == root for it in notebooks):
                return root, found
    return tuple(os.path.commonprefix([parts[:-1] for parts, _ in files])), {}


def _member(
    parts: Parts, info: zipfile.ZipInfo, root: Parts, manifest: dict[str, Any]
) -> Member | None:
    dates, names = manifest.get("saved", {}), manifest.get("names")
    if parts[: len(root)] == root[: len(parts)]:
        parts = parts[len(root) :]
    name = "/".join(parts) + "/" * is_folder(info)
    if info.filename in dates and "\\" in info.filename:
        # Version 0.1.0 packed such a name as it was.
        name, parts = info.filename, _parts(info.filename)
    if isinstance(names, dict) and isinstance(names.get(name), str):
        parts = _parts(names[name]) or parts
    if not parts or (parts[-1].startswith("._") and name not in dates and not is_folder(info)):
        return None
    saved = dates.get(name)
    if not isinstance(saved, int | float) or not 0 <= saved < _LATEST_DATE:
        saved = time.mktime((*info.date_time, 0, 0, -1))
    return Member(parts, saved, info)


def is_folder(info: zipfile.ZipInfo) -> bool:
    return info.filename.endswith(("/", "\\")) and not info.file_size


def _parts(name: str) -> Parts:
    return tuple(part for part in name.split("/") if part not in ("", ".", ".."))


def _is_notebook(parts: Parts) -> bool:
    return parts[-1].lower().endswith(".ipynb") and not parts[-1].startswith("._")
