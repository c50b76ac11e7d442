"""The authors' page, followed to the letter in a copy of the course, and then with slips."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from autograder.errors import LessonError
from autograder.lessons.catalog import Lesson
from tests.places import ROOT

PAGE = (ROOT / "docs/authors.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"(\w+\.py)`:\n\n```py\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def lesson(tmp_path):
    """The page's lesson, alone in a copy of the course package."""
    leave_out = shutil.ignore_patterns("[0-9][0-9]_*", "__pycache__")
    shutil.copytree(ROOT / "course", tmp_path / "course", ignore=leave_out)
    shutil.copy(ROOT / "course/source/00_start_here.py", tmp_path / "course/source")
    folder = tmp_path / "course/source/43_counting_faces"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def author(lesson, *words):
    return subprocess.run(
        [sys.executable, "-c", "from course.cli import app; app()", *words],
        env={**os.environ, "PYTHONPATH": str(lesson.parents[2]), "PYTHONUTF8": "1"},
        cwd=lesson.parents[2],
        capture_output=True,
        encoding="utf-8",
    )


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_a_new_lesson_builds_reproducibly_and_verifies(lesson):
    assert "Stale" in author(lesson, "build", "--check").stdout
    assert author(lesson, "build").returncode == 0
    assert author(lesson, "build", "--check").returncode == 0
    assert author(lesson, "verify", "43").stdout == "Problems found: 0\n"
    built = lesson.parents[1] / "notebooks"
    text = json.dumps(json.loads((built / "43_counting_faces.ipynb").read_bytes()))
    assert "(1 point)" in text
    assert "side // face" not in text
    assert "43_counting_faces.ipynb" in (built / "00_start_here.ipynb").read_text(encoding="utf-8")


def test_build_refuses_a_solution_that_leans_on_a_demonstration(lesson):
    edit(lesson / "lesson.py", "# %% answer=", "# %%\nTWO = 2\n\n# %% answer=")
    edit(lesson / "lesson.py", "** 2", "** TWO")
    assert "name 'TWO' is not defined" in author(lesson, "build").stderr


def test_verify_finds_a_printed_answer_a_false_claim_and_a_wrong_answer_that_passes(lesson):
    printed = "# %%\ndef shown(a, b):\n    return a * a // (b * b)\n\n"
    claim = '# %% role="claims"\nassert shown(4, 2) == 5\n\n'
    edit(lesson / "lesson.py", "# %% answer=", f"{printed}{claim}# %% answer=")
    edit(lesson / "wrong.py", '" ** 2": ""', '" ** 2": " ** 2.0"')
    result = author(lesson, "verify")
    assert "is solved by shown" in result.stdout
    assert "raises AssertionError" in result.stdout
    assert "should be told 'one row of faces'" in result.stdout
    assert result.returncode == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('role="setup"', 'roll="setup"', "unknown option, roll"),
        ("    # END SOLUTION\n", "", "BEGIN SOLUTION and END SOLUTION"),
        ('check("count-faces", faces)', "assert faces(4, 2) == 4", "holds one call"),
        ('answer="count-faces"', 'answer="Count faces"', "lower-case words"),
        ("# 2. There", "# There", "two to nine"),
    ],
)
def test_a_slip_in_the_source_is_named_with_its_cell(lesson, old, new, words):
    edit(lesson / "lesson.py", old, new)
    with pytest.raises(LessonError, match=f"43_counting_faces, the cell that begins .*{words}"):
        assert Lesson(lesson).cells
