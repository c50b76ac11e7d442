"""A course folder: nbgrader's layout, and the few files that we add to it."""

import hashlib
import hmac
import json
import logging
import os
import sqlite3
import sysconfig
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, PyFileConfigLoader

from autograder.errors import ClassroomError
from autograder.files import drafted, write_whole

CONFIG, SETTINGS, SECRET = "nbgrader_config.py", "komorebi.json", "komorebi.secret"
TIMESTAMP, RECORD, LOG = "timestamp.txt", "grading.json", "imports.json"
FOR_THE_EXCHANGE = (TIMESTAMP, "submission_secret.txt")
"""By these, nbgrader returns a page to the student who submitted."""
DOWNLOADS = ".downloads.json"
"""Beside imported work: the download that brought it, those that it replaced, and its group."""
FORMAT = 1
_SQLITE = "sqlite:///"


class CourseFolder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        if not (self.root / SETTINGS).exists():
            above = (place for place in self.root.parents if (place / SETTINGS).exists())
            raise ClassroomError(
                f"{self.root} is not a course folder: it has no {SETTINGS}. "
                f"Run this in {next(above, 'the folder that `komorebi-grade init` made')}."
            )
        self.settings = read_json(self.root / SETTINGS)
        if self.settings.get("format") != FORMAT:
            raise ClassroomError(f"{SETTINGS} was written by another release of komorebi-grade.")
        # To make a gradebook nbgrader runs `alembic`, also where the environment is not activated.
        programs, path = sysconfig.get_path("scripts"), os.get_exec_path()
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*path, programs]))
        self.config, quiet = Config(), logging.Logger("quiet", logging.WARNING)
        for place in [*reversed(jupyter_config_path()), str(self.root)]:
            if Path(place, CONFIG).exists():
                self.config.merge(PyFileConfigLoader(CONFIG, place, log=quiet).load_config())
        self.config.CourseDirectory.root = str(self.root)
        self.layout = CourseDirectory(config=self.config)

    def gradebook(self) -> Gradebook:
        if (file := self._gradebook_file()) and not file.exists():
            with drafted(file) as draft:
                Gradebook(f"{_SQLITE}{draft}", self.layout.course_id).close()
        return Gradebook(self.layout.db_url, self.layout.course_id)

    def keep_gradebook(self) -> str:
        """Put by a copy, and say where."""
        if not (file := self._gradebook_file()):
            return "The gradebook is not an SQLite file, so no copy of it is kept."
        name = f"gradebook-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}.db"
        with (
            drafted(self.root / "replaced" / name) as draft,
            closing(sqlite3.connect(file)) as live,
            closing(sqlite3.connect(draft)) as copy,
        ):
            live.backup(copy)
        return f"A copy of the gradebook is in replaced/{name}."

    def _gradebook_file(self) -> Path | None:
        url = self.layout.db_url
        return Path(url.removeprefix(_SQLITE)) if url.startswith(_SQLITE) else None

    def save(self) -> None:
        if self.settings != read_json(self.root / SETTINGS):
            write_json(self.root / SETTINGS, self.settings)

    def lost(self, assignment: str) -> list[str]:
        """The cells that upgrades took out of a master. They still count in older notebooks."""
        return list(self.settings.get("lost", {}).get(assignment, []))

    def place(self, step: str, assignment: str, student: str = ".") -> Path:
        """An assignment's folder at one of nbgrader's steps, such as `source` or `submitted`."""
        directory = getattr(self.layout, f"{step}_directory")
        return Path(self.layout.format_path(directory, student, assignment))

    def notebook(self, step: str, assignment: str, student: str = ".") -> Path:
        return self.place(step, assignment, student) / f"{assignment}.ipynb"

    def assignments(self, wanted: Sequence[str] | None = None) -> list[str]:
        """The assignments named by name or number, or else all of them."""
        names = sorted(self.settings["lessons"])
        return chosen(names, wanted) if wanted else names

    def submitters(self, assignment: str) -> list[str]:
        submitted = self.root / self.layout.submitted_directory
        everyone = sorted(student.name for student in submitted.glob("[!.]*"))
        return [it for it in everyone if self.place("submitted", assignment, it).is_dir()]

    def handed_in(self, assignment: str, student: str) -> bytes:
        """Empty unless the notebook has the lesson's name, as it has after an import."""
        notebook = self.notebook("submitted", assignment, student)
        return notebook.read_bytes() if notebook.is_file() else b""

    def group_of(self, assignment: str, student: str) -> str:
        """The group that handed this work in, if one did."""
        return str(self.import_record(assignment, student).get("group", ""))

    def import_record(self, assignment: str, student: str) -> dict[str, Any]:
        """Through the exchange a student can send any file of this name."""
        with suppress(ClassroomError, OSError, TypeError, ValueError):
            return dict(read_json(self.place("submitted", assignment, student) / DOWNLOADS))
        return {}

    def keep(self, notebook: bytes, owner: str, assignment: str) -> Path:
        """Put by a notebook that another has replaced."""
        name = f"{assignment}-{hashlib.sha256(notebook).hexdigest()[:8]}.ipynb"
        write_whole(self.root / "replaced" / owner / name, notebook)
        return Path("replaced", owner, name)

    def seed_of(self, exercise: str) -> int:
        """One exercise's hidden seed tells nothing of the secret, or of another's."""
        secret = (self.root / SECRET).read_bytes().strip()
        return 10**14 + int(hmac.new(secret, exercise.encode(), "sha256").hexdigest()[:12], 16)


def chosen(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Pick lessons by name, by number, or as in `1-5,21`."""
    picked = set()
    for word in (word.strip().rstrip("/") for words in wanted for word in words.split(",")):
        first, _, last = word.partition("-")
        numeric = first.isdecimal() and (last or first).isdecimal()
        numbers = range(int(first), int(last or first) + 1) if numeric else ()
        found = {name for name in names if name == word or int(name.split("_")[0]) in numbers}
        if not found:
            raise ClassroomError(f"There is no lesson {word!r}. There are: {', '.join(names)}.")
        picked |= found
    return sorted(picked)


def write_changed(file: Path, content: bytes) -> None:
    if not file.exists() or file.read_bytes() != content:
        write_whole(file, content)


def write_json(file: Path, content: Any) -> None:
    write_whole(file, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def read_json(file: Path) -> dict[str, Any]:
    """Empty for a file that does not exist yet."""
    try:
        return json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise ClassroomError(f"{file} is damaged: {error}") from None


def record_of(folder: CourseFolder, assignment: str, student: str) -> dict[str, Any]:
    """Empty unless `komorebi-grade autograde` has finished with the submission."""
    return read_json(folder.place("autograded", assignment, student) / RECORD)


def files_in(place: Path) -> list[Path]:
    """Not hidden files, and not links, which a student could point at the master."""
    return [
        file
        for file in sorted(place.rglob("*"))
        if file.is_file()
        and file.resolve() == place.resolve() / file.relative_to(place)
        and not any(
            part.startswith((".", "__pycache__", "__MACOSX"))
            for part in file.relative_to(place).parts
        )
    ]


def digest_of(place: Path) -> str:
    digest = hashlib.sha256()
    for file in files_in(place):
        with file.open("rb") as content:
            digest.update(bytes(file.relative_to(place)))
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
