import json
import shutil
import socket
import subprocess
import time
from dataclasses import replace
from signal import SIG_DFL, SIGINT
from signal import signal as set_handler

import nbformat
import pytest

from autograder import cli
from autograder.classroom.folder import CourseFolder
from autograder.classroom.grading.batch import sole_grader
from autograder.lessons import notebooks
from autograder.lessons.catalog import installed_course
from tests.autograder.classroom.kit import HALVES, PROGRAMS, RIGHT, SUMS, WRONG, Class, cell, insert


def all_marks(room):
    with room.gradebook() as gradebook:
        return sorted(
            (it.student.id, it.notebook.name, it.name, it.auto_score, it.needs_manual_grade)
            for student in gradebook.students
            for submission in student.submissions
            for it in submission.notebooks[0].grades
        )


def test_a_regrade_keeps_every_manual_mark_and_no_stale_automatic_one(room):
    room.hand_in("ann", room.work())
    room.hand_in("ann", room.work(HALVES), HALVES)
    assert "2 graded, 0 unchanged" in room.run("autograde")
    with room.gradebook() as gradebook:
        gradebook.find_grade("why", SUMS, SUMS, "ann").manual_score = 0.5
        gradebook.db.commit()
    assert "0 graded, 2 unchanged" in room.run("autograde")
    now_wrong = room.work(square=WRONG["square"])
    now_wrong["cells"].remove(cell(now_wrong, "square"))
    room.hand_in("ann", now_wrong)
    assert "not autograded as handed in: ann" in room.run("export")
    assert "1 graded, 1 unchanged" in room.run("autograde")
    assert room.scores() == {"ann": 5.5}


def test_new_points_and_due_dates_reach_the_marks(room):
    room.hand_in("ann", {f"{SUMS}.ipynb": room.work(), "timestamp.txt": "2027-03-02 12:00:00 UTC"})
    room.run("autograde")
    room.run("init", ".", "--points", "square=10", "--due", "90=2027-03-01T12:00Z")
    room.run("autograde")
    assert room.scores() == {"ann": 15}
    assert "Square (10 points)" in json.dumps(room.blank())
    assert "Late by 1 day, 0:00:00; 0 points" in room.run("report")
    with (room.root / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write('c.LateSubmissionPlugin.penalty_method = "zero"\n')
    room.run("autograde")
    room.run("export")
    assert room.exported("totals.csv")[1][3] == "0"


def test_another_course_version_grades_nothing_unasked(room, monkeypatch):
    room.hand_in("ann", room.work())
    monkeypatch.setattr(cli, "installed_course", lambda: replace(installed_course(), version="9"))
    assert "--any-version" in room.run("autograde", fails=True)
    assert room.scores() == {}
    room.run("autograde", "--any-version")
    assert room.scores() == {"ann": 7}


def test_without_bubblewrap_it_stops_and_names_the_flag(room, monkeypatch):
    room.hand_in("ann", room.work(square="def square(x):\n    while True: pass"))
    monkeypatch.setenv("PATH", "")
    assert "--unconfined" in room.run("autograde", fails=True)
    assert room.scores() == {}
    room.run("autograde", "--unconfined", "--seconds", 1)
    assert room.scores() == {"ann": 5}


def test_two_graders_do_not_share_a_folder(room):
    with sole_grader(CourseFolder(room.root)):
        assert "Another `autograde`" in room.run("autograde", fails=True)


def test_a_link_to_the_master_earns_nothing(room):
    link = room.file("submitted", "ann")
    link.parent.mkdir(parents=True)
    link.symlink_to(room.file("source", "."))
    room.run("autograde")
    assert room.scores() == {"ann": 0}


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "reaches"), [([], False), (["--unconfined"], True)])
def test_confined_code_reaches_no_file_of_the_course_and_no_listener(room, flags, reaches):
    room.hand_in("bob", room.work())
    files = [room.root / "komorebi.secret", room.root / "gradebook.db"]
    files += [room.file("source", "."), room.file("submitted", "bob")]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tries = [f"open('{file}', 'rb').read()" for file in files]
        tries += [f"open('{room.root}/planted', 'w')"]
        tries += [f"import socket; socket.create_connection({listener.getsockname()})"]
        notebook = room.work()
        for text in tries:
            insert(notebook, "double", text + ";")
        room.hand_in("ann", notebook)
        room.run("autograde", "--student", "ann", *flags)
    cells = nbformat.read(room.file("autograded", "ann"), 4).cells
    outputs = [it.outputs for it in cells if it.id.startswith("added")]
    went_through = [all(it.output_type != "error" for it in shown) for shown in outputs]
    assert went_through == [reaches] * len(tries)
    assert (room.root / "planted").exists() == reaches
    assert room.scores() == {"ann": 7}


@pytest.mark.slow
@pytest.mark.parametrize("signal", [9, 2], ids=["killed", "Ctrl-C"])
def test_an_interrupted_run_resumes_to_the_gradebook_of_an_unbroken_one(new_class, signal):
    unbroken, broken = new_class(), new_class()
    for room in (unbroken, broken):
        for student, mistake in zip("abcd", RIGHT, strict=True):
            for lesson in (SUMS, HALVES):
                room.hand_in(student, room.work(lesson, **{mistake: WRONG[mistake]}), lesson)
    unbroken.run("autograde")
    with subprocess.Popen(
        [PROGRAMS / "komorebi-grade", "autograde", "-j1"],
        cwd=broken.root,
        # A test run that a shell put in the background ignores Ctrl-C, and hands that down.
        preexec_fn=lambda: set_handler(SIGINT, SIG_DFL),
    ) as run:
        while len(list(broken.root.glob("autograded/*/*/*.ipynb"))) < 3 and run.poll() is None:
            time.sleep(0.002)
        run.send_signal(signal)
    assert 0 < len(all_marks(broken)) < len(all_marks(unbroken))
    assert " 0 unchanged" not in broken.run("autograde")
    assert all_marks(broken) == all_marks(unbroken)
    assert broken.run("report") == unbroken.run("report")


@pytest.mark.slow
def test_stock_nbgrader_gives_the_same_marks_for_a_real_lesson(tmp_path):
    course = installed_course()
    lesson = course.lessons["21_the_matrix_unit"]
    Class(tmp_path).run("init", "class", "--lessons", 21)
    ours = Class(tmp_path / "class")
    solutions = notebooks.solved(course, lesson)
    half = list(lesson.points)[::2]
    for student, solved in {"solved": lesson.points, "half": half, "untouched": []}.items():
        notebook = ours.blank(lesson.name)
        for id in (f"{exercise}-answer" for exercise in solved):
            cell(notebook, id)["source"] = cell(solutions, id).source
        ours.hand_in(student, notebook, lesson.name)
    stock = Class(shutil.copytree(ours.root, tmp_path / "stock/class"))
    ours.run("autograde")
    stock.as_plain_course().nbgrader("autograde", lesson.name)
    share = sum(lesson.points[exercise] for exercise in half)
    expected = {"solved": sum(lesson.points.values()), "half": share, "untouched": 0}
    assert ours.scores(lesson.name) == expected
    assert all_marks(stock) == all_marks(ours)


@pytest.mark.slow
def test_cpp_answers_compile_and_run_under_confinement(tmp_path):
    course = installed_course()
    lesson = course.lessons["41_kernels_in_cpp"]
    Class(tmp_path).run("init", "class", "--lessons", 41)
    room = Class(tmp_path / "class")
    room.hand_in("ann", notebooks.solved(course, lesson), lesson.name)
    room.run("autograde")
    assert room.scores(lesson.name) == {"ann": sum(lesson.points.values())}


@pytest.mark.slow
def test_stock_nbgrader_finds_the_checks_of_an_instructors_own_lesson(room):
    room.hand_in("ann", room.work(square=WRONG["square"]))
    room.as_plain_course().nbgrader("autograde", SUMS)
    assert room.scores() == {"ann": 5}
