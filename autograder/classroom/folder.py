"""A course folder: nbgrader's layout, and the few files that we add to it."""

import hashlib
import hmac
import json
import os
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config, PyFileConfigLoader

from autograder.classroom import ClassroomError
from autograder.files import write_whole

CONFIG, SETTINGS, SECRET = "nbgrader_config.py", "komorebi.json", "komorebi.secret"
TIMESTAMP = "timestamp.txt"
FORMAT = 1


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
        self.config = Config()
        for place in [*reversed(jupyter_config_path()), str(self.root)]:
            if Path(place, CONFIG).exists():
                self.config.merge(PyFileConfigLoader(CONFIG, place).load_config())
        self.config.CourseDirectory.root = str(self.root)
        self.layout = CourseDirectory(config=self.config)

    def gradebook(self) -> Gradebook:
        return Gradebook(self.layout.db_url, self.layout.course_id)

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


def write_json(file: Path, content: Any) -> None:
    write_whole(file, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def read_json(file: Path) -> dict[str, Any]:
    """Empty for a file that does not exist yet."""
    try:
        return json.loads(file.read_bytes()) if file.exists() else {}
    except ValueError as error:
        raise ClassroomError(f"{file} is damaged: {error}") from None
