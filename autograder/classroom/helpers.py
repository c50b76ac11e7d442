"""The files that a student keeps with a notebook: which its code uses, and how many may come."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from autograder.classroom.folder import TIMESTAMP
from autograder.lessons.catalog import OWN_CHECKS

LARGEST_HELPER_BYTES = 10_000_000
ALL_HELPERS_BYTES = 30_000_000
MOST_HELPERS = 1000
SPARE_BYTES = 2_000_000
"""For files that the code does not seem to use. Each lesson gets a copy of them."""
SOURCE_SUFFIXES = (".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc")
_DOCUMENT_SUFFIXES = (".pdf", ".html", ".doc", ".docx", ".odt")
# A student's copy of the checks must never stand in for the instructor's.
_RESERVED = (OWN_CHECKS, TIMESTAMP, "submission_secret.txt")
_IMPORT = re.compile(r"\b(?:from[ \t]+[\w.]+[ \t]+)?import\b[ \t]*(?:\([^()]*\)|(?:\\\n|[^\n#])*)")
_IMPORT_BY_NAME = re.compile(r"\b(?:import_module|__import__|run_module)\(|%(?:run|load_ext) ")
_LISTING = re.compile(r"\b(?:[ir]?glob|listdir|scandir|iterdir|walk)\(")
_SAVING = re.compile(r"\b(?:save\w*|to_csv)\(.*")


def may_be_helper(name: str) -> bool:
    parts = name.split("/")
    is_hidden = any(part.startswith(".") for part in parts)
    return not (is_hidden or parts[0].lower() in _RESERVED or ".ipynb" in parts[-1].lower())


def used_by(code: Iterable[str], files: Mapping[str, bytes]) -> set[str]:
    """The files that the code imports or names, those that they do, and so on."""
    used: set[str] = set()
    text = "\n".join(code)
    while text:
        found = _named_in(text, files.keys() - used)
        used |= found
        sources = (files[name] for name in found if name.lower().endswith(SOURCE_SUFFIXES))
        text = b"\n".join(sources).decode(errors="replace")
    return used


def within_limits(code: Iterable[str], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """What the code uses comes first. Others come too, since a name can be put together."""
    used, total = used_by(code, files), 0
    taken: dict[str, bytes] = {}
    for name in sorted(files, key=lambda name: (name not in used, len(files[name]), name)):
        if name not in used and name.lower().endswith(_DOCUMENT_SUFFIXES):
            continue
        room = ALL_HELPERS_BYTES if name in used else SPARE_BYTES
        has_room = total + len(files[name]) <= room and len(taken) < MOST_HELPERS
        if has_room and not clashes(name, taken):
            taken[name] = files[name]
            total += len(files[name])
    return taken


def clashes(name: str, others: Iterable[str]) -> bool:
    """Whether one needs a folder where the other is a file."""
    return any(it.startswith(f"{name}/") or name.startswith(f"{it}/") for it in others)


def _named_in(text: str, names: Iterable[str]) -> set[str]:
    imports = text if _IMPORT_BY_NAME.search(text) else " ".join(_IMPORT.findall(text))
    modules, reading = set(re.findall(r"\w+", imports)), _SAVING.sub("", text)
    # As in f"tile{n}.npy" and name + ".npy".
    endings = set(re.findall(r"""[}*"'](\.\w+)["']""", reading))
    lists_files = bool(_LISTING.search(text))

    def is_named(path: PurePosixPath) -> bool:
        if path.name in reading and re.search(rf"(?<!\w){re.escape(path.name)}(?!\w)", reading):
            return True
        if path.suffix == ".py":
            return (path.parent.name if path.stem == "__init__" else path.stem) in modules
        return lists_files or path.suffix in endings

    return {name for name in names if is_named(PurePosixPath(name))}
