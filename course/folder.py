"""A student's folder: filling it with the lessons, and saying when they are out of date."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from autograder.files import names_beside, write_whole
from autograder.hand_in import BEFORE_UPDATE
from course import NOTEBOOKS
from course.updating import outdated, updated
from course.work import work_in

_MOST_NAMED = 5


class FolderError(ValueError):
    """A folder or a zip cannot be used. Nothing was lost."""


def fill(folder: Path) -> list[str]:
    """Copy in the notebooks that the folder lacks, and give their names."""
    missing = [it for it in NOTEBOOKS.glob("*.ipynb") if not os.path.lexists(folder / it.name)]
    for file in missing:
        write_whole(folder / file.name, file.read_bytes())
    return sorted(file.name for file in missing)


def mend(folder: Path) -> list[str]:
    """Keep each cut-off or empty lesson aside, and put a whole one in its place."""
    said = []
    for fresh in sorted(NOTEBOOKS.glob("*.ipynb")):
        file = folder / fresh.name
        if not file.is_file() or not (work := work_in(file.read_bytes())).saved.damaged:
            continue
        aside = folder / BEFORE_UPDATE / file.name
        if not holds(aside, work.content) and os.path.lexists(aside):
            aside = place_beside(aside, "damaged", work.content)
        write_whole(aside, work.content, file.stat().st_mtime)
        write_whole(file, updated(work) if work.lesson == file.stem else fresh.read_bytes())
        said.append(
            f"{file.name} was damaged, and is kept as {aside.relative_to(folder)}. "
            "The new copy has every answer that could still be read."
        )
    return said


def update_notice(folder: Path, how: str) -> list[str]:
    """A line that names what `update` would change, if there is anything."""
    files = outdated(folder)
    # Those with work in them come first, since a long list is cut.
    files.sort(key=lambda file: work_in(file.read_bytes()).is_untouched)
    names = briefly([str(file.relative_to(folder)) for file in files])
    return [f"Out of date or damaged: {names}. {how}; your answers are kept."] if files else []


def is_only_handed_out(path: Path, content: bytes) -> bool:
    """Whether the file at this path in a folder is a lesson that `fill` would bring back."""
    if path.suffix != ".ipynb" or path.parent not in (Path(), Path(BEFORE_UPDATE)):
        return False
    work = work_in(content)
    return work.lesson == path.stem and work.is_untouched and not work.is_damaged


def holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.stat().st_size == len(content) and file.read_bytes() == content


def place_beside(file: Path, note: str, content: bytes, reserved: Collection[Path] = ()) -> Path:
    """A free name, or the one that an earlier attempt gave to the same content."""
    return next(
        name
        for name in names_beside(file, note)
        if name not in reserved and not name.is_symlink()
        if not name.exists() or holds(name, content)
    )


def briefly(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def printable(lines: Iterable[str]) -> str:
    """A file's name may hold bytes that are no text."""
    return "\n".join(lines).encode(errors="backslashreplace").decode()
