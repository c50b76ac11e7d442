import os
import re
from dataclasses import replace

import nbformat
import pytest

from autograder import cli
from autograder.classroom.folder import CourseFolder
from autograder.lessons import notebooks
from autograder.lessons.catalog import installed_course
from tests.autograder.classroom.kit import HALVES, LESSONS, SUMS, Class, cell


def test_the_release_is_the_students_notebook_with_no_seed(room):
    course = installed_course()
    lesson = course.lessons["21_the_matrix_unit"]
    room.run("init", ".", "--lessons", 21)
    released = nbformat.read(room.file("release", ".", lesson.name), 4)
    expected = notebooks.student(course, lesson)
    assert [(it.id, it.source) for it in released.cells] == [
        (it.id, it.source) for it in expected.cells
    ]


def test_init_needs_no_activated_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    assert "release/91_halves" in Class(tmp_path).run(
        "init", ".", "--own", LESSONS, "--lessons", 91
    )


def test_each_folder_and_each_exercise_has_its_own_seed(room, tmp_path):
    Class(tmp_path).run("init", "other", "--own", LESSONS, "--lessons", 91)
    masters = [room.file("source", "."), room.file("source", ".", HALVES)]
    masters.append(Class(tmp_path / "other").file("source", ".", HALVES))
    seeds = re.findall(r"seed=(\d+)", "".join(it.read_text(encoding="utf-8") for it in masters))
    assert len(set(seeds)) == len(seeds) == 5


def test_a_second_init_keeps_the_secret_and_an_edited_master(room):
    file, secret = room.file("source", "."), (room.root / "komorebi.secret").read_bytes()
    master = nbformat.read(file, 4)
    cell(master, "demo-1").source = "print('my own')"
    nbformat.write(master, file)
    room.run("init", ".", "--points", "double=5")
    assert cell(room.blank(), "demo-1")["source"] == ["print('my own')"]
    assert (room.root / "komorebi.secret").read_bytes() == secret


def test_an_upgrade_is_asked_for_and_keeps_changed_points(room, monkeypatch):
    room.run("init", ".", "--points", "double=5")
    monkeypatch.setattr(cli, "installed_course", lambda: replace(installed_course(), version="9"))
    assert "--upgrade" in room.run("init", ".", "--lessons", 21, fails=True)
    room.run("init", ".", "--upgrade", "--own", LESSONS)
    assert CourseFolder(room.root).settings["version"] == "9"
    assert room.blank()["metadata"]["komorebi"]["version"] == "9"
    assert cell(room.blank(), "double")["metadata"]["nbgrader"]["points"] == 5


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["init", ".", "--lessons", "77"], "no lesson '77'"),
        (["init", ".", "--points", "nothing=1"], "an exercise 'nothing'"),
        (["init", ".", "--points", "double=nan"], "no number of points"),
        (["init", ".", "--due", "90=01/02/2027"], "Write 2027-03-01"),
        (["autograde", "--student", "nobody"], "No student 'nobody'"),
        (["export"], "Nothing is handed in"),
    ],
)
def test_a_mistaken_command_names_its_cause(room, words, said):
    assert said in room.run(*words, fails=True)
    assert CourseFolder(room.root).assignments() == [SUMS, HALVES]


def test_outside_a_course_folder_the_message_names_init(tmp_path):
    assert "komorebi-grade init" in Class(tmp_path).run("report", fails=True)
    assert list(tmp_path.iterdir()) == []
