"""A kernel's text, with the learner's own headers that it includes."""

import linecache
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')
FOLDER = "kernel"
"""Where the files go in the folder of a build."""


class Sources(NamedTuple):
    """The files are named as in a build, so a kernel is the same wherever it is kept."""

    main: str
    texts: dict[str, bytes]
    origins: dict[str, str]
    """What messages call each file: its path, or its notebook cell."""
    folders: list[str]
    """Where headers are looked for: beside the kernel, then in its include paths."""


def gather(path: Path, text: bytes, origin: str, include_paths: Sequence[Path] = ()) -> Sources:
    """The kernel whose text would lie at that path, and all that it includes from around there."""
    searched = [path.parent, *(each.resolve() for each in include_paths)]
    texts, unread = {path: text}, [path]
    while unread:
        includer = unread.pop()
        for name in map(os.fsdecode, _INCLUDE.findall(texts[includer])):
            for folder in (includer.parent, *searched):
                header = Path(os.path.normpath(folder / name))
                if header not in texts and header.is_file():
                    texts[header] = header.read_bytes()
                    unread.append(header)
    root = os.path.commonpath([*searched, *(each.parent for each in texts)])
    names = {each: f"{FOLDER}/{each.relative_to(root).as_posix()}" for each in texts}
    origins = {name: origin if each == path else str(each) for each, name in names.items()}
    for each in origins.values():
        # Messages quote lines through linecache, and the file may have been edited since the last.
        linecache.checkcache(each)
    folders = [Path(FOLDER, each.relative_to(root)).as_posix() for each in searched]
    named = {names[each]: text for each, text in texts.items()}
    return Sources(names[path], named, origins, folders)
