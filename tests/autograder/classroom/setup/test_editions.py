"""A graded lesson that changes: by a new edition, by the instructor's hand, or by both."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest

from tests.autograder.classroom.kit import LESSONS, PROGRAMS, SUMS, Class, cell

TRIPLE = "def triple(x):\n    return 3 * x"


@pytest.fixture(scope="module")
def graded_once(new_class):
    room = new_class()
    room.hand_in("ann", room.work())
    room.run("autograde")
    with room.gradebook() as gradebook:
        gradebook.find_grade("why", SUMS, SUMS, "ann").manual_score = 5
        gradebook.find_comment("square-answer", SUMS, SUMS, "ann").manual_comment = "Neat."
        gradebook.db.commit()
    return room


@pytest.fixture
def graded(graded_once, tmp_path):
    return Class(shutil.copytree(graded_once.root, tmp_path / "class"))


@pytest.fixture
def edition(tmp_path):
    """Square, worth 2, gives way to Triple, worth 16, and two other cells are reworded."""
    source = shutil.copytree(LESSONS / SUMS, tmp_path / "next" / SUMS)
    changes = {"square": "triple", "Square": "Triple", "x * x": "3 * x", "x**2": "3 * x"}
    changes |= {"points=2": "points=16", "a demonstration ran": "it ran", "· Total": "· Add up"}
    for file in (source / "lesson.py", source / "checks.py"):
        text = file.read_text(encoding="utf-8")
        for old, new in changes.items():
            text = text.replace(old, new)
        file.write_text(text, encoding="utf-8")
    return ("init", ".", "--upgrade", "--own", source.parent)


def edit_master(room, edit):
    master = nbformat.read(room.file("source", "."), 4)
    edit(master)
    nbformat.write(master, room.file("source", "."))


def add_test(master, **marks):
    marks = {"grade": True, "grade_id": "extra", "locked": True, "points": 32, **marks}
    marks |= {"schema_version": 3, "solution": False, "task": False}
    test = nbformat.v4.new_code_cell("assert double(0) == 0", metadata={"nbgrader": marks})
    master.cells.append(test)


def generate(room):
    command = [PROGRAMS / "nbgrader", "generate_assignment", SUMS, "--force"]
    return subprocess.run(command, cwd=room.root, capture_output=True, text=True, check=False)


def released(room):
    return room.file("release", ".").read_text(encoding="utf-8")


def marks(room):
    room.run("autograde")
    room.run("export")
    return room.marks()


def test_each_student_is_marked_on_what_their_notebook_asked(graded, edition):
    graded.hand_in("bob", graded.work(square="def square(x):\n    return x * x + 0"))
    graded.run(*edition)
    graded.hand_in("cy", graded.work(triple=TRIPLE))
    evasive = graded.work()
    evasive["cells"] = [it for it in evasive["cells"] if "triple" not in str(it).lower()]
    graded.hand_in("di", evasive)
    assert marks(graded) == {
        "ann": {"double": 1, "square": 2, "total": 4, "why": 5},
        "bob": {"double": 1, "square": 0, "total": 4, "why": 0},
        "cy": {"double": 1, "triple": 16, "total": 4, "why": 0},
        "di": {"double": 1, "triple": 0, "total": 4, "why": 0},
    }
    maxima = [float(row[-1]) for row in graded.exported("totals.csv")[1:]]
    assert maxima[0] == maxima[1] == maxima[2] - 14 == maxima[3] - 14
    with graded.gradebook() as gradebook:
        assert gradebook.find_comment("square-answer", SUMS, SUMS, "ann").comment == "Neat."
        assert gradebook.find_grade("square", SUMS, SUMS, "bob").needs_manual_grade
        assert not gradebook.find_grade("square", SUMS, SUMS, "ann").needs_manual_grade


def test_the_instructors_edits_are_merged_with_the_lessons(graded, edition):
    def edit(master):
        cell(master, "demo-1").source += "  # my own"
        cell(master, "double").metadata.nbgrader.points = 64
        master.cells.insert(2, nbformat.v4.new_markdown_cell("Bring this to the seminar."))
        add_test(master)

    edit_master(graded, edit)
    said = graded.run(*edition)
    assert "You and the lesson both changed demo-1" in said
    assert "The total of ann can change, through double, extra" in said
    for words in ("my own", "the seminar", "double(0)", "Add up", "Triple", "(64 points)"):
        assert released(graded).count(words) == 1, words
    assert "Square" not in released(graded)
    upgraded = graded.files()
    graded.run(*edition)
    assert graded.files() == upgraded


@pytest.mark.parametrize("by", ["advice", pytest.param("nbgrader", marks=pytest.mark.slow)])
def test_a_test_cell_can_be_added_to_a_graded_master(graded, by):
    edit_master(graded, add_test)
    if by == "advice":
        (advice,) = re.findall(r"`komorebi-grade (.*?)`", graded.run("autograde", fails=True))
        graded.run(*advice.split())
    else:
        assert (done := generate(graded)).returncode == 0, done.stderr
    assert "double(0)" in released(graded)
    assert marks(graded)["ann"] == {"double": 1, "square": 2, "total": 4, "why": 5, "extra": 32}


@pytest.mark.parametrize("by", ["init", pytest.param("nbgrader", marks=pytest.mark.slow)])
def test_a_master_that_nbgrader_refuses_leaves_the_release(graded, by):
    edit_master(graded, lambda master: add_test(master, grade_id="double"))
    before = graded.files()
    said = graded.run("init", ".", fails=True) if by == "init" else generate(graded).stderr
    assert "nothing was changed" in said
    assert graded.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("full_at", ["komorebi.json", "source", "originals", "release"])
def test_an_upgrade_that_meets_a_full_disk_is_finished_by_the_next(
    graded, edition, full_at, monkeypatch, tmp_path
):
    whole = Class(shutil.copytree(graded.root, tmp_path / "whole" / "class"))
    whole.run(*edition)
    before, after, replace = graded.files(), whole.files(), Path.replace

    def failing(draft, file):
        if file.is_relative_to(graded.root / full_at):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(draft, file)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert "was not written" in graded.run(*edition, fails=True)
    assert not_databases(graded.files()).items() <= before.items() | after.items()
    graded.run(*edition)
    assert not_databases(graded.files()) == not_databases(after)
    assert marks(graded)["ann"] == {"double": 1, "square": 2, "total": 4, "why": 5}


def not_databases(files):
    return {name: content for name, content in files.items() if not name.endswith(".db")}
