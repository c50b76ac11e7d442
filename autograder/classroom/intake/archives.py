"""Walking a download: a folder or a zip, and the zips inside it. Nothing is unpacked to disk."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import IO

from autograder.errors import ClassroomError
from autograder.files import DRAFT_PREFIX
from autograder.hand_in import BEFORE_UPDATE
from autograder.matching.saved import LARGEST_FILE_BYTES

LARGEST_DOWNLOAD_BYTES = 10_000_000_000
LARGEST_INNER_ZIP_BYTES = 500_000_000
MOST_MEMBERS = 100_000
DEEPEST_NESTING = 3
_CLUTTER = ("__MACOSX", ".ipynb_checkpoints", "__pycache__", ".DS_Store", "Thumbs.db", ".git")
_NOT_WORK = (*_CLUTTER, BEFORE_UPDATE, ".venv", "site-packages")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)


@dataclass(frozen=True)
class Member:
    path: tuple[str, ...]
    """From the top of the download, through any zips."""
    content: bytes = b""
    modified: tuple[int, ...] = ()
    refusal: str = ""


def members_of(source: Path) -> Iterator[Member]:
    if source.is_dir():
        yield from _folder_members(source)
    elif is_zip(source.name):
        try:
            with source.open("rb") as file:
                yield from _zip_members(file, (), LARGEST_DOWNLOAD_BYTES, 0)
        except _ZIP_ERRORS as error:
            raise ClassroomError(f"{source.name} was not imported: {error}.") from None
    else:
        yield from _file_members(source, (source.name,))


def identity_of(source: Path) -> str:
    """Content cannot tell downloads apart, since next week's may repeat this week's exactly."""
    source, digest = source.resolve(), hashlib.sha256()
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if file.is_file() and not is_clutter(file.relative_to(source).parts):
            status = file.stat()
            digest.update(ascii((str(file), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _folder_members(folder: Path) -> Iterator[Member]:
    for file in sorted(folder.rglob("*")):
        path = file.relative_to(folder).parts
        if is_clutter(path):
            continue
        if file.is_symlink():
            yield Member(path, refusal="it is a link, which may lead out of the download")
        elif file.is_file():
            yield from _file_members(file, path)


def _file_members(file: Path, path: tuple[str, ...]) -> Iterator[Member]:
    status = file.stat()
    if status.st_size > LARGEST_FILE_BYTES:
        yield _too_large(path)
    else:
        modified = datetime.fromtimestamp(status.st_mtime).timetuple()[:6]
        yield from _opened(Member(path, file.read_bytes(), modified), 0)


def _zip_members(file: IO[bytes], at: tuple[str, ...], room: int, depth: int) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        # zipfile never reads more than an entry declares.
        if sum(entry.file_size for entry in entries) > room or len(entries) > MOST_MEMBERS:
            raise ValueError(f"it holds over {room // 10**6:,} MB or {MOST_MEMBERS:,} files")
        for entry in entries:
            name = PureWindowsPath(_name_of(entry))
            path = at + name.parts
            if name.anchor or ".." in name.parts or not name.parts:
                yield Member((*at, entry.filename), refusal="its path leads out of the archive")
            elif entry.file_size > LARGEST_FILE_BYTES:
                yield _too_large(path)
            elif not is_clutter(path):
                yield from _opened(_read(archive, entry, path), depth)


def _name_of(entry: zipfile.ZipInfo) -> str:
    """Many programs write UTF-8 without the flag that says so, and `zipfile` then reads cp437."""
    with suppress(UnicodeError):
        return entry.filename.encode("cp437").decode()
    return entry.filename


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: tuple[str, ...]) -> Member:
    try:
        with archive.open(entry) as content:
            return Member(path, content.read(entry.file_size), entry.date_time)
    except _ZIP_ERRORS as error:
        return Member(path, refusal=f"it cannot be read ({error})")


def _opened(member: Member, depth: int) -> Iterator[Member]:
    """A zip's members, or else the file itself."""
    if member.refusal or not is_zip(member.path[-1]):
        yield member
    elif depth >= DEEPEST_NESTING:
        yield Member(member.path, refusal=f"it lies inside {DEEPEST_NESTING} other zips")
    else:
        unpacked = 0
        try:
            content = io.BytesIO(member.content)
            for inner in _zip_members(content, member.path, LARGEST_INNER_ZIP_BYTES, depth + 1):
                if (unpacked := unpacked + len(inner.content)) > LARGEST_INNER_ZIP_BYTES:
                    raise ValueError(f"its zips hold over {LARGEST_INNER_ZIP_BYTES // 10**6} MB")
                yield inner
        except _ZIP_ERRORS as error:
            yield Member(member.path, refusal=f"the zip was refused: {error}")


def _too_large(path: tuple[str, ...]) -> Member:
    return Member(path, refusal=f"it is over {LARGEST_FILE_BYTES // 10**6} MB")


def is_clutter(path: tuple[str, ...]) -> bool:
    return any(part in _NOT_WORK or part.startswith(("._", DRAFT_PREFIX)) for part in path)
