"""Writing a student's or an instructor's file: all of it, or none."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

DRAFT_PREFIX = ".komorebi-draft-"
"""Begins the name of a file that is still being written. Only a kill leaves one behind."""
_LONGEST_NAME_BYTES = 255


@contextmanager
def drafted(file: Path) -> Iterator[Path]:
    """A path to write at, which takes the file's place once the block has ended well."""
    # A link stays a link, to the new content.
    file = file.resolve()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(DRAFT_PREFIX + secrets.token_hex(6))
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, f"{file} was not written: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def write_whole(file: Path, content: str | bytes, modified: float | None = None) -> None:
    """A full disk or a kill leaves the old file or the new one, never a part."""
    with drafted(file) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if modified is not None:
            os.utime(draft, (modified, modified))


def names_beside(file: Path, note: str) -> Iterator[Path]:
    """`lesson (note).ipynb`, `lesson (note 2).ipynb` and so on, cut to fit a file system."""
    for number in count(1):
        stem, ending = file.stem, f" ({note}{f' {number}' if number > 1 else ''}){file.suffix}"
        while stem and len(os.fsencode(stem + ending)) > _LONGEST_NAME_BYTES:
            stem = stem[:-1]
        yield file.with_name((stem + ending)[:_LONGEST_NAME_BYTES])


def unused_name(file: Path, note: str) -> Path:
    return next(name for name in names_beside(file, note) if not os.path.lexists(name))
