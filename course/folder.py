"""A student's folder of notebooks: fill it, pack it into one zip, and put a zip back.

Nothing here ever overwrites work.
"""

import io
import json
import os
import time
import zipfile
import zlib
from itertools import count
from pathlib import Path, PurePosixPath

from course import COURSE, NOTEBOOKS
from course.progress import cells_of, text_of

MANIFEST = "manifest.json"
ZIP_FORMAT = 1
LARGEST_ZIP_BYTES = 500_000_000
"""Unpacked. All 42 lessons with their pictures come to less than a tenth of it."""


class FolderError(ValueError):
    """A folder or a zip cannot be used, and nothing was changed."""


def fill(folder: Path) -> list[str]:
    """Copy in the notebooks that the folder lacks, and give their names."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [file for file in NOTEBOOKS.glob("*.ipynb") if not (folder / file.name).exists()]
    for file in missing:
        (folder / file.name).write_bytes(file.read_bytes())
    return sorted(file.name for file in missing)


def pack(folder: Path, name: str = "") -> bytes:
    """A zip of every notebook that has been worked on."""
    files = [file for file in sorted(folder.glob("*.ipynb")) if not _is_untouched(file)]
    if not files:
        raise FolderError(f"No notebook in {folder.resolve()} holds any saved work yet.")
    saved = {file.name: file.stat().st_mtime for file in files}
    manifest = {"format": ZIP_FORMAT, "version": COURSE.version, "name": name, "saved": saved}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        for file in files:
            archive.write(file, file.name)
    return packed.getvalue()


def restore(folder: Path, packed: bytes) -> list[str]:
    """Put a zip's notebooks back, and say what became of each.

    Where both sides hold work, the newer keeps the lesson's name and the older is kept beside it.
    """
    found = _notebooks_in(packed)
    folder.mkdir(parents=True, exist_ok=True)
    return [_put_back(folder / name, content, saved) for name, content, saved in found]


def unused_name(file: Path, note: str) -> Path:
    """`lesson (note).ipynb`, or `lesson (note 2).ipynb` if that is taken."""
    notes = (note if number == 1 else f"{note} {number}" for number in count(1))
    names = (file.with_stem(f"{file.stem} ({words})") for words in notes)
    return next(name for name in names if not name.exists())


def _notebooks_in(packed: bytes) -> list[tuple[str, bytes, float]]:
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_ZIP_BYTES:
                raise FolderError(f"The zip unpacks to over {LARGEST_ZIP_BYTES // 10**6} MB.")
            # Only a member's last name is used, so a zip that was unpacked and made again works,
            # and no member can land outside the folder.
            members = [
                (PurePosixPath(member.filename.replace("\\", "/")).name, member)
                for member in archive.infolist()
            ]
            manifests = [json.loads(archive.read(m)) for name, m in members if name == MANIFEST]
            saved = manifests[0].get("saved", {}) if manifests else {}
            found = [
                (name, archive.read(m), saved.get(name, time.mktime((*m.date_time, 0, 0, -1))))
                for name, m in members
                if name.endswith(".ipynb")
                and not name.startswith(".")
                and ":" not in name
                and ".ipynb_checkpoints" not in m.filename
            ]
    except (zipfile.BadZipFile, zlib.error, json.JSONDecodeError, RuntimeError) as error:
        raise FolderError(f"That is not a zip made by `pack`, or it is damaged: {error}") from None
    if not found:
        raise FolderError("The zip holds no notebook.")
    return found


def _put_back(file: Path, content: bytes, saved: float) -> str:
    if any(twin.read_bytes() == content for twin in _with_copies(file)):
        return f"{file.name}: already here."
    target, outcome = file, "restored."
    if file.exists() and not _is_untouched(file):
        older = unused_name(file, "older")
        if file.stat().st_mtime < saved:
            file.rename(older)
            outcome = f"restored. The older work that was here is now {older.name}."
        else:
            target, outcome = older, f"the work here is newer, so the zip's is now {older.name}."
    target.write_bytes(content)
    os.utime(target, (saved, saved))
    return f"{file.name}: {outcome}"


def _with_copies(file: Path) -> list[Path]:
    return [other for other in file.parent.glob("*.ipynb") if other.stem.startswith(file.stem)]


def _is_untouched(file: Path) -> bool:
    """Whether its cells still read as they were handed out. Running them is not work to keep."""
    fresh = NOTEBOOKS / file.name
    try:
        return fresh.exists() and _texts(file) == _texts(fresh)
    except ValueError:
        return False


def _texts(file: Path) -> list[str]:
    return [text for cell in cells_of(file.read_bytes()) if (text := text_of(cell))]
