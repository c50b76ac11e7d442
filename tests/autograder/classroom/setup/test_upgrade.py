"""The course folder that version 0.1.0 graded, under today's course and under a changed one."""

import json
import zipfile
from dataclasses import replace

import pytest

from autograder import cli
from autograder.lessons.catalog import installed_course
from autograder.lessons.handed_out import HANDED_OUT
from tests.autograder.classroom.kit import Class
from tests.course.editions import LESSON, next_edition, texts
from tests.places import DATA

RECORDED = DATA / "0.1.0"
EXPECTED = json.loads((RECORDED / "expected.json").read_bytes())
LOST, GAINED = "partition-party", "partition-smallest"


@pytest.fixture
def spring(tmp_path):
    with zipfile.ZipFile(RECORDED / "course-folder.zip") as archive:
        archive.extractall(tmp_path / "spring")
    return Class(tmp_path / "spring")


@pytest.fixture
def changed_course(tmp_path, monkeypatch):
    """Lesson 9 is reworded, and has gained one exercise and lost another with its judge."""
    edition = next_edition(tmp_path / "next", without=LOST)
    source = tmp_path / "next" / LESSON
    (source / HANDED_OUT).write_text(edition.handed_out.as_text(), encoding="utf-8")
    checks = (source / "checks.py").read_text(encoding="utf-8")
    (source / "checks.py").write_text(checks.replace(LOST, GAINED), encoding="utf-8")
    course = replace(installed_course().with_lessons(tmp_path / "next"), version="9.0")
    monkeypatch.setattr(cli, "installed_course", lambda: course)


def assert_whole(spring):
    spring.run("export")
    spring.run("feedback")
    assert spring.marks() == EXPECTED["marks"]
    totals = {row[0]: tuple(map(float, row[-2:])) for row in spring.exported("totals.csv")[1:]}
    assert {student: total for student, (total, _) in totals.items()} == EXPECTED["totals"]
    assert totals["ann"][1] == EXPECTED["possible"]
    for it in EXPECTED["by_hand"]:
        page = spring.root / "feedback" / f"{it['student']}.html"
        assert it["comment"] in page.read_text(encoding="utf-8")
    assert f"bob, {LESSON}: Late by" in " ".join(spring.run("report").split())
    assert EXPECTED["master_edit"] in "".join(texts(spring.blank(LESSON)))


def test_the_recorded_folder_opens_whole(spring):
    assert_whole(spring)


@pytest.mark.slow
def test_an_upgrade_to_the_installed_course_keeps_every_mark(spring):
    spring.run("init", ".", "--upgrade")
    spring.run("autograde")
    assert_whole(spring)


@pytest.mark.slow
def test_a_lesson_that_gained_lost_and_was_reworded_keeps_every_mark(spring, changed_course):
    before = spring.files()
    foretold = spring.run("init", ".", "--upgrade", "--dry-run")
    assert spring.files() == before
    assert "Marked on the same exercises as before: ann, bob, cy." in foretold
    assert GAINED in foretold
    assert LOST in foretold

    spring.run("init", ".", "--upgrade")
    (copy,) = spring.root.glob("replaced/gradebook-*.db")
    assert copy.stat().st_size == len(before["gradebook.db"])
    ids = [it["id"] for it in spring.blank(LESSON)["cells"]]
    assert GAINED in ids
    assert LOST not in ids
    assert_whole(spring)
    spring.run("autograde")
    assert_whole(spring)

    upgraded = spring.files()
    spring.run("init", ".", "--upgrade")
    assert spring.files() == upgraded
