"""A course of two tiny lessons, and ways to hand in work for it.

The checks of 90_sums are worth 1, 2 and 4, so a total tells which of them passed.
"""

import csv
import io
import json
import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

from nbformat import v4
from nbgrader.api import Gradebook
from typer.testing import CliRunner

from autograder.cli import app

LESSONS = Path(__file__).parent / "lessons"
SUMS, HALVES = "90_sums", "91_halves"
PROGRAMS = Path(sys.executable).parent
RIGHT = {
    "double": "def double(x):\n    return 2 * x",
    "square": "def square(x):\n    return x**2",
    "total": "def total(values):\n    return np.sum(values)",
    "halve": "def halve(x):\n    return x // 2",
}
WRONG = {name: f"def {name}(x):\n    return 2 * x + {name == 'double'}" for name in RIGHT}


class Class:
    """A course folder."""

    def __init__(self, root):
        self.root = root

    def run(self, *words, fails=False):
        """What `komorebi-grade` says."""
        with chdir(self.root):
            result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    def nbgrader(self, *words, fails=False):
        """What nbgrader's own program says."""
        done = subprocess.run(
            [PROGRAMS / "nbgrader", *words], cwd=self.root, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr

    def as_plain_course(self):
        """Without our settings, it is any nbgrader course, and stock nbgrader grades it."""
        (self.root / "komorebi.json").unlink()
        return self

    def work(self, lesson=SUMS, **answers):
        """The released notebook, with right answers except for those given."""
        notebook = self.blank(lesson)
        for name, text in (RIGHT | answers).items():
            if any(it["id"] == name for it in notebook["cells"]):
                cell(notebook, f"{name}-answer")["source"] = text
        return notebook

    def blank(self, lesson=SUMS):
        return json.loads((self.root / "release" / lesson / f"{lesson}.ipynb").read_bytes())

    def file(self, step, student, lesson=SUMS):
        return self.root / step / student / lesson / f"{lesson}.ipynb"

    def hand_in(self, student, notebook, lesson=SUMS):
        """A notebook, its bytes, or several files by name."""
        file = self.file("submitted", student, lesson)
        is_one = isinstance(notebook, bytes) or "cells" in notebook
        lay_out(file.parent, {file.name: notebook} if is_one else notebook)

    def gradebook(self):
        return Gradebook(f"sqlite:///{self.root}/gradebook.db", self.root.name)

    def scores(self, lesson=SUMS):
        with self.gradebook() as gradebook:
            return {it.student_id: it.score for it in gradebook.assignment_submissions(lesson)}

    def submitted(self):
        files = (self.root / "submitted").glob("*/*/*.ipynb")
        return {(file.parts[-3], file.stem) for file in files}

    def marks(self):
        """Each student's score in each exercise, as last exported."""
        found = {}
        for student, _, _, exercise, score, *_ in self.exported("exercises.csv")[1:]:
            found.setdefault(student, {})[exercise] = float(score or 0)
        return found

    def files(self):
        files = (it for it in self.root.rglob("*") if it.is_file())
        return {it.relative_to(self.root).as_posix(): it.read_bytes() for it in files}

    def exported(self, name):
        with (self.root / "export" / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))


def cell(notebook, id):
    return next(it for it in notebook["cells"] if it["id"] == id)


def insert(notebook, before, text):
    notebook["cells"].insert(
        notebook["cells"].index(cell(notebook, before)), v4.new_code_cell(text)
    )
    return notebook


def as_bytes(content):
    if isinstance(content, dict):
        content = json.dumps(content, indent=1, sort_keys=True)
    return content.encode() if isinstance(content, str) else content


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return packed.getvalue()
