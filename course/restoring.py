"""Putting a zip's files back. Nothing is overwritten, and nothing lands outside the folder."""

import errno
import os
import re
import tempfile
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

from autograder.files import DRAFT_PREFIX, drafted, names_beside, write_whole
from autograder.hand_in import BEFORE_UPDATE
from course import zips
from course.folder import FolderError, briefly, holds, is_only_handed_out, place_beside
from course.updating import updated
from course.work import work_in

_BESIDE = "older"
_PLAIN = re.compile(r"[\w .()-]{1,100}", re.ASCII)
_NOT_ON_WINDOWS = re.compile(
    r'[\x00-\x1f<>:"\\|?*]|[ .]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE
)
_IS_WINDOWS = os.name == "nt"
_LONGEST_PATH_BYTES = 4000
_RESTORED, _ALREADY_HERE = "restored.", "already here."


def restore(folder: Path, packed: bytes) -> list[str]:
    """Say what became of each file. If this is cut short, running it again does the rest."""
    archive, members = zips.opened(packed)
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    places = [_place_for(folder, member) for member in members]
    reserved = set(places)
    said, failed = [], []
    plain: dict[str, list[str]] = {_RESTORED: [], _ALREADY_HERE: []}
    for member, file in zip(members, places, strict=True):
        name = file.relative_to(folder).as_posix()
        try:
            if zips.is_folder(member.info):
                file.mkdir(parents=True, exist_ok=True)
                continue
            outcome = _put_back(folder, file, archive.read(member.info), member, reserved)
        except OSError as error:
            failed.append(f"{name}: not restored. {error.strerror}")
            continue
        if name != (real := "/".join(member.parts)):
            said.append(f"{real} cannot have that name here, so it is {name}: {outcome}")
        elif outcome in plain and file.suffix != ".ipynb":
            plain[outcome].append(name)
        else:
            said.append(f"{name}: {outcome}")
    said += [f"{briefly(names)}: {outcome}" for outcome, names in plain.items() if names]
    if failed:
        raise FolderError("\n".join([*said, *failed, "Nothing is lost. Restore the zip again."]))
    return said


def _put_back(
    folder: Path, file: Path, content: bytes, member: zips.Member, reserved: set[Path]
) -> str:
    if not os.path.lexists(file):
        _write(file, content, member)
        return _RESTORED
    path = file.relative_to(folder)
    if holds(file, content):
        return _ALREADY_HERE
    is_notebook = file.suffix.lower() == ".ipynb"
    copies = takewhile(
        lambda it: it in reserved or os.path.lexists(it), names_beside(file, _BESIDE)
    )
    was_updated = is_notebook and any(holds(it, content) for it in _before_update(folder, path))
    is_kept = was_updated or any(holds(it, content) for it in copies)
    if file.is_symlink() or not file.is_file():
        why = "a folder or a link has that name"
    elif is_only_handed_out(path, content):
        return "the zip's copy holds no work, so the one here stays."
    else:
        here, when = file.read_bytes(), file.stat().st_mtime
        ours, theirs = (_worth(here), _worth(content, was_updated)) if is_notebook else ((), ())
        is_spare = is_only_handed_out(path, here)
        wins_a_tie = not was_updated if is_spare else not is_kept and member.saved > when
        if theirs > ours or (theirs == ours and wins_a_tie):
            outcome = _RESTORED
            if not is_spare:
                # Copied, not moved, so that the name is never without a file.
                aside = place_beside(file, _BESIDE, here, reserved)
                write_whole(aside, here, when)
                outcome += f" The copy that was here is now {aside.name}."
            _write(file, content, member)
            return outcome
        why = f"the copy here {'has got further' if ours > theirs else 'is no older'}"
    if is_kept:
        return _ALREADY_HERE
    aside = place_beside(file, _BESIDE, content, reserved)
    _write(aside, content, member)
    return f"{why}, so the zip's is now {aside.name}."


def _worth(content: bytes, as_updated: bool = False) -> tuple[int, ...]:
    work = work_in(content)
    return (work_in(updated(work)) if as_updated and work.lesson else work).worth


def _before_update(folder: Path, path: Path) -> list[Path]:
    """What `update` has kept of this file, and of the copies beside it."""
    place = folder / BEFORE_UPDATE / path.parent
    kept = place.iterdir() if place.is_dir() else ()
    # A long name is cut to make room for a note.
    return [it for it in kept if it.name.startswith(path.stem[:50])]


def _write(file: Path, content: bytes, member: zips.Member) -> None:
    with drafted(file) as draft:
        draft.write_bytes(content)
        if member.info.external_attr >> 16 & 0o100:
            draft.chmod(draft.stat().st_mode | 0o100)
        os.utime(draft, (member.saved, member.saved))


def _place_for(folder: Path, member: zips.Member) -> Path:
    names = [next(it for it in _nearest(part) if _can_hold(folder, it)) for part in member.parts]
    while len(names) > 1 and len(os.fsencode(folder.joinpath(*names))) > _LONGEST_PATH_BYTES:
        del names[-2]
    last = "" if zips.is_folder(member.info) else names.pop()
    place = folder
    for name in names:
        choices = chain([place / name], names_beside(place / name, "restored"))
        place = next(
            it
            for it in choices
            if not os.path.lexists(it) or (it.is_dir() and it.resolve().is_relative_to(folder))
        )
    return place / last


def _nearest(name: str) -> Iterator[str]:
    """The name, then ever plainer ones. Every system holds the last."""
    yield name
    yield _cut(name.replace("\0", "_"), 255)
    yield _cut(_NOT_ON_WINDOWS.sub("_", name.encode(errors="replace").decode()), 255)
    yield _NOT_ON_WINDOWS.sub("_", _cut(re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII), 99))


def _cut(name: str, most_bytes: int) -> str:
    ending = found[0] if (found := re.search(r"\.\w{1,10}\Z", name)) else ""
    stem = name.removesuffix(ending)[:most_bytes]
    while len((stem + ending).encode(errors="replace")) > most_bytes:
        stem = stem[:-1]
    return stem + ending


def _can_hold(folder: Path, name: str) -> bool:
    """Only trying tells: a memory stick refuses names that the system's own disk holds."""
    # Windows would take some of these, to mean a drive, a device or another folder.
    if _IS_WINDOWS and _NOT_ON_WINDOWS.search(name):
        return False
    if _PLAIN.fullmatch(name):
        return True
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as trial:
        try:
            Path(trial, name).touch()
        except ValueError:
            return False
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EILSEQ, errno.ENAMETOOLONG, errno.ENOENT):
                raise
            return False
    return True
