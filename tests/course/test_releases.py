"""What each release left with its users still works. `tests/data/VERSION/` is never edited."""

import json
import os
import pkgutil
import subprocess
import sys
import zipfile

import pytest

from course import COURSE
from course.progress import standings
from course.restoring import restore
from tests.autograder.classroom.kit import Class
from tests.course.replay import solved_notebooks
from tests.places import DATA, ROOT

RELEASES = sorted(DATA.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


@each_release
def test_no_exercise_id_is_ever_forgotten(release):
    """A lesson may drop an exercise, but `update` and the grader must still know its cells."""
    ids = {it for lesson in COURSE.lessons.values() for it in lesson.handed_out.exercises}
    assert set((release / "exercises.txt").read_text(encoding="utf-8").split()) <= ids


@each_release
def test_all_that_its_notebooks_and_manual_import_or_name_is_still_there(release):
    for name in (release / "names.txt").read_text(encoding="utf-8").split():
        pkgutil.resolve_name(name)


def replay(release, lessons, place):
    command = [sys.executable, "-m", "tests.course.replay", release, *lessons]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, capture_output=True, text=True, cwd=place, env=environment)
    assert result.returncode == 0, result.stderr


@each_release
def test_its_solved_lesson_on_the_matrix_unit_still_runs_and_passes(release, tmp_path):
    replay(release, ["21_the_matrix_unit"], tmp_path)


@pytest.mark.slow
@each_release
@pytest.mark.parametrize("quarter", range(4))
def test_all_its_solved_lessons_still_run_and_pass(release, quarter, tmp_path):
    replay(release, list(solved_notebooks(release))[quarter::4], tmp_path)


@each_release
def test_a_hand_in_zip_restores_with_its_progress(release, tmp_path):
    restore(tmp_path, (release / "hand-in.zip").read_bytes())
    solved = {exercise for lesson in standings(tmp_path) for exercise in lesson.solved}
    assert solved == {"tiles-count", "tiles-offset"}


def expected_of(release):
    return json.loads((release / "expected.json").read_bytes())


def unzipped(file, place):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(place)
    return place


@each_release
@pytest.mark.parametrize("name", ["student-folder.zip", "packed.zip"])
@pytest.mark.parametrize("is_restored", [True, False])
def test_a_students_work_opens_whole_with_its_passes(release, tmp_path, name, is_restored):
    if is_restored:
        restore(tmp_path, (release / name).read_bytes())
    else:
        unzipped(release / name, tmp_path)
    with zipfile.ZipFile(release / name) as archive:
        for member in set(archive.namelist()) - {"manifest.json", "00_start_here.ipynb"}:
            assert (tmp_path / member).read_bytes() == archive.read(member)
    solved = {exercise for lesson in standings(tmp_path) for exercise in lesson.solved}
    verdicts = expected_of(release)["verdicts"]
    assert solved == {exercise for exercise in verdicts if verdicts[exercise] == "passed"}


@each_release
@pytest.mark.parametrize("is_regraded", [False, True])
def test_a_graded_course_folder_gives_its_marks_and_comments(release, tmp_path, is_regraded):
    room = Class(unzipped(release / "course-folder.zip", tmp_path / "spring"))
    expected = expected_of(release)
    if is_regraded:
        room.run("autograde", "--any-version", "--force")
    assert "not autograded" not in room.run("export")
    marks = {}
    for student, _, _, exercise, score, *_ in room.exported("exercises.csv")[1:]:
        marks.setdefault(student, {})[exercise] = float(score)
    assert marks == expected["marks"]
    totals = {row[0]: tuple(map(float, row[-2:])) for row in room.exported("totals.csv")[1:]}
    assert totals == {it: (total, expected["possible"]) for it, total in expected["totals"].items()}
    late = [line for line in room.run("report").splitlines() if "Late by" in line]
    assert [it for it in marks if any(it in line for line in late)] == expected["late"]
    room.run("feedback")
    for mark in expected["by_hand"]:
        page = room.root / "feedback" / f"{mark['student']}.html"
        assert mark["comment"] in page.read_text(encoding="utf-8")
