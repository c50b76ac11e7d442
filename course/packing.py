"""Everything that a student made under a folder, in one zip, with a list of what is not in it."""

import io
import json
import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from autograder.files import DRAFT_PREFIX, names_beside
from autograder.hand_in import MANIFEST
from course import COURSE, zips
from course.folder import FolderError, briefly, is_only_handed_out
from course.work import work_in

_KEYS = {".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials"}
_NOT_IN_A_ZIP = re.compile(r"[\\\ud800-\udfff]")
"""A backslash, and the bytes of a name that are not UTF-8."""


@dataclass(frozen=True)
class Packed:
    content: bytes
    said: list[str]
    """What is in it, what will not open, and what was left out."""


def pack(folder: Path, name: str = "") -> Packed:
    folder = folder.resolve()
    left_out: dict[str, list[str]] = defaultdict(list)
    paths = list(_walk(folder, Path(), {folder}, left_out))
    # If there is not room for everything, it is the large data that stays behind.
    paths.sort(key=lambda it: (not _is_notebook(it), (folder / it).stat().st_size))
    members, room = _member_names(paths), zips.LARGEST_ZIP_BYTES
    kept: list[tuple[Path, zipfile.ZipInfo, bytes]] = []
    untouched, damaged = 0, []
    for path in paths:
        try:
            info = zipfile.ZipInfo.from_file(folder / path, members[path], strict_timestamps=False)
            fits = info.file_size <= room
            content = (folder / path).read_bytes() if fits and not info.is_dir() else b""
        except OSError as error:
            left_out[_unreadable(error)].append(str(path))
            continue
        if not fits or len(content) > room:
            limit = f"too large; a zip holds {zips.LARGEST_ZIP_BYTES // 10**6} MB"
            left_out[limit].append(str(path))
        elif is_only_handed_out(path, content):
            untouched += 1
        else:
            room -= len(content)
            kept.append((path, info, content))
            if _is_notebook(path) and not info.is_dir() and work_in(content).is_damaged:
                damaged.append(f"{path} is damaged and will not open. It is packed as it is.")
    notes = [f"Left out (untouched lessons): {untouched}."] if untouched else []
    notes += [f"Left out ({why}): {', '.join(names)}" for why, names in left_out.items()]
    if not (files := [str(path) for path, info, _ in kept if not info.is_dir()]):
        raise FolderError("\n".join([f"No file in {folder} holds any saved work yet.", *notes]))
    return Packed(_zipped(folder, kept, name), [f"Packed: {briefly(files)}.", *damaged, *notes])


def _zipped(folder: Path, kept: list[tuple[Path, zipfile.ZipInfo, bytes]], name: str) -> bytes:
    saved = {info.filename: (folder / path).stat().st_mtime for path, info, _ in kept}
    names = {
        info.filename: path.as_posix()
        for path, info, _ in kept
        if info.filename.rstrip("/") != path.as_posix()
    }
    manifest = {"format": zips.ZIP_FORMAT, "version": COURSE.version, "name": name, "saved": saved}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, json.dumps({**manifest, "names": names}, indent=1))
        for _, info, content in sorted(kept, key=lambda it: it[0]):
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _walk(
    folder: Path, inner: Path, above: set[Path], left_out: dict[str, list[str]]
) -> Iterator[Path]:
    """Files and empty folders. A link to something inside is packed as a copy of it."""
    names = sorted(it.name for it in (folder / inner).iterdir())
    if not names and inner.name:
        yield inner
    for path in (inner / name for name in names):
        file = folder / path
        try:
            if reason := _why_not(file, folder, above):
                left_out[reason].append(str(path))
            elif file.is_dir():
                yield from _walk(folder, path, above | {file.resolve()}, left_out)
            else:
                yield path
        except OSError as error:
            left_out[_unreadable(error)].append(str(path))


def _why_not(file: Path, folder: Path, above: set[Path]) -> str:
    if file.name in zips.NEVER_WORK:
        return zips.NEVER_WORK[file.name]
    if file.name.startswith(DRAFT_PREFIX):
        return "writes that were cut short"
    # The zip goes to an instructor, and on a hub the folder may be the home folder.
    if file.name in _KEYS or (file.name[0] == "." and file.parent == Path.home().resolve()):
        return "your account's keys and settings"
    if not file.exists():
        return "links that lead nowhere"
    if not file.resolve().is_relative_to(folder):
        return "links that lead outside"
    if file.resolve() in above:
        return "links that lead in a circle"
    if not file.is_dir():
        if not file.is_file():
            return "not ordinary files"
        return "earlier hand-in zips" if zips.is_hand_in(file) else ""
    if any(os.path.lexists(file / sign) for sign in ("pyvenv.cfg", "conda-meta")):
        return "virtual environments"
    return "caches" if os.path.lexists(file / "CACHEDIR.TAG") else ""


def _member_names(paths: list[Path]) -> dict[Path, str]:
    """Each path as it is or, where a zip cannot hold that, as a stand-in that nothing else has."""
    taken = {it for path in paths for it in (path, *path.parents)} | {Path(MANIFEST)}
    members = {Path(): Path()}
    for path in sorted(taken):
        if not path.name:
            continue
        member = members[path.parent] / _NOT_IN_A_ZIP.sub("_", path.name)
        if member != path or path == Path(MANIFEST):
            choices = chain([member], names_beside(member, "renamed"))
            taken.add(member := next(it for it in choices if it not in taken))
        members[path] = member
    return {path: members[path].as_posix() for path in paths}


def _is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb" and not path.name.startswith("._")


def _unreadable(error: OSError) -> str:
    return f"could not be read: {error.strerror}"
