"""nbgrader's own commands and API, in our folders and in others."""

import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from nbgrader.apps.api import NbGraderAPI
from nbgrader.preprocessors import Execute
from nbgrader.validator import Validator
from traitlets.config import Config

from autograder.errors import ClassroomError
from tests.autograder.classroom.kit import HALVES, SUMS, WRONG, Class, lay_out
from tests.autograder.classroom.leaks import files_with, pages, prying, secret, seeds, was_confined
from tests.places import DATA


def api_of(room, **layout):
    """As a script makes it, with none of the folder's configuration."""
    layout |= {"root": str(room.root), "course_id": "class"}
    exchange = {"root": str(room.root.parent / "exchange"), "cache": str(room.root.parent / "own")}
    (room.root.parent / "exchange").mkdir(exist_ok=True)
    return NbGraderAPI(config=Config({"CourseDirectory": layout, "Exchange": exchange}))


@pytest.mark.slow
def test_nbgraders_commands_give_the_marks_and_pages_of_ours(new_class):
    ours, theirs = new_class(), new_class()
    for room in (ours, theirs):
        room.hand_in("ann", prying(room, room.work(square=WRONG["square"])))
        room.hand_in("bob", {"sums (1).ipynb": room.work()})
        room.hand_in("bob", room.work(HALVES), HALVES)
    ours.run("autograde")
    ours.run("feedback")
    assert "3 graded" in theirs.nbgrader("autograde", "*")
    assert "0 graded, 2 unchanged" in theirs.nbgrader("autograde", SUMS)
    assert "1 graded, 0 unch" in theirs.nbgrader("autograde", SUMS, "--force", "--student=ann")
    theirs.nbgrader("generate_feedback", "*", "--force")
    assert theirs.scores() == ours.scores() == {"ann": 5, "bob": 7}
    assert pages(theirs) == pages(ours)
    assert was_confined(theirs)
    assert not files_with(theirs, "feedback", seeds(theirs))


@pytest.mark.slow
def test_a_script_that_knows_only_nbgrader_is_safe_and_another_course_stays_stock(new_class):
    script = (
        "import sys; from nbgrader.apps import NbGraderAPI; from traitlets.config import Config\n"
        "api = NbGraderAPI(config=Config({'CourseDirectory': {'root': sys.argv[1]}}))\n"
        f"assert api.autograde('{SUMS}', 'ann')['success']"
    )
    for room, is_stock in (new_class(), False), (new_class().as_plain_course(), True):
        room.hand_in("ann", prying(room, room.work()))
        subprocess.run([sys.executable, "-c", script, room.root], check=True)
        assert room.scores() == {"ann": 7}
        assert bool(files_with(room, "autograded", secret(room))) == is_stock


@pytest.mark.slow
def test_a_folder_of_the_first_release_is_safe_as_it_stands(tmp_path):
    with zipfile.ZipFile(DATA / "0.1.0/course-folder.zip") as archive:
        archive.extractall(tmp_path / "spring")
    room, lesson = Class(tmp_path / "spring"), "09_partitions"
    room.hand_in("dee", prying(room, room.blank(lesson)), lesson)
    assert "--upgrade" in room.nbgrader("autograde", lesson, "--force", fails=True)
    room.nbgrader("generate_feedback", lesson)
    assert not files_with(room, "feedback", seeds(room))
    room.run("init", ".", "--upgrade")
    assert "1 graded" in room.nbgrader("autograde", lesson, "--student=dee")
    assert was_confined(room)


@pytest.mark.slow
def test_the_folders_configuration_alone_is_enough(room):
    """As where Python reads no .pth file: after `pip install --target`, for one."""
    room.hand_in("ann", prying(room, room.work()))
    script = (
        "import sys; sys.meta_path[:] = [it for it in sys.meta_path if 'komorebi' not in str(it)]\n"
        "from nbgrader.apps.nbgraderapp import main; assert 'autograder' not in sys.modules; main()"
    )
    subprocess.run([sys.executable, "-c", script, "autograde", SUMS], cwd=room.root, check=True)
    assert was_confined(room)


def test_the_api_takes_one_student_and_leaves_the_others(room):
    for student in ("ann", "bob"):
        room.hand_in(student, prying(room, room.work()))
    assert api_of(room).autograde(SUMS, "bob")["success"]
    assert room.scores() == {"bob": 7}
    assert was_confined(room)
    room.run("autograde")
    assert api_of(room).generate_feedback(SUMS, "ann")["success"]
    assert set(pages(room)) == {"feedback/ann.html", f"feedback/ann/{SUMS}/{SUMS}.html"}


@pytest.mark.parametrize(
    ("assignment", "student", "layout", "words"),
    [
        ("essay", "ann", {}, "essay is not among this folder's lessons"),
        (SUMS, "nobody", {}, "No student 'nobody'"),
        (SUMS, "*", {"student_id_exclude": "ann"}, "No student '*'"),
        (SUMS, "ann", {"db_url": "sqlite:///other.db"}, "course's own nbgrader_config.py"),
    ],
)
def test_what_cannot_be_handed_over_is_refused(room, assignment, student, layout, words):
    room.hand_in("ann", room.work())
    shutil.copytree(room.root / "source" / SUMS, room.root / "source/essay")
    result = api_of(room, **layout).autograde(assignment, student)
    assert not result["success"] and words in result["log"]
    assert not (room.root / "autograded").exists()


@pytest.mark.slow
def test_a_solution_to_hand_out_has_no_seed(room):
    room.nbgrader("generate_solution", SUMS)
    assert files_with(room, "solution", [b"return x * x"])
    assert not files_with(room, "solution", seeds(room))


def test_validate_does_not_run_a_hand_in_as_the_instructor(room):
    room.hand_in("ann", room.work())
    with pytest.raises(ClassroomError, match="student's code as you"):
        Validator().validate(str(room.file("submitted", "ann")))


@pytest.mark.parametrize(
    ("is_ours", "configured", "seconds"),
    [(True, {}, 120), (True, {"timeout": 7}, 7), (False, {}, 30)],
)
def test_validate_gives_our_lessons_more_time(room, monkeypatch, is_ours, configured, seconds):
    times, notebook = [], room.work()
    monkeypatch.setattr(
        Execute, "preprocess", lambda step, *given: times.append(step.timeout) or given
    )
    if not is_ours:
        del notebook["metadata"]["komorebi"]
    home = lay_out(room.root.parent / "home", {"mine.ipynb": notebook})
    validator = Validator(config=Config({"ExecutePreprocessor": configured}))
    validator.validate(str(home / "mine.ipynb"))
    assert times == [seconds]
    assert validator.config.ExecutePreprocessor == configured


def test_release_feedback_passes_over_imported_work_and_pages_with_seeds(room):
    for student in ("ann", "bob", "cy", "dee"):
        stamps = {"timestamp.txt": "2027-03-02 12:00:00 UTC", "submission_secret.txt": student}
        room.hand_in(
            student, {f"{SUMS}.ipynb": room.work(), **({} if student == "ann" else stamps)}
        )
    room.run("autograde")
    room.run("feedback")
    plain = Class(shutil.copytree(room.root, room.root.parent / "plain/class")).as_plain_course()
    assert api_of(plain).generate_feedback(SUMS, "cy")["success"]
    shutil.copytree(plain.root / "feedback/cy", room.root / "feedback/cy", dirs_exist_ok=True)
    assert files_with(room, "feedback/cy", seeds(room))
    result = api_of(room).release_feedback(SUMS)
    assert result["success"] and re.search("Send feedback/ann.*held back", result["log"], re.S)
    released = [it.read_text("utf-8") for it in room.root.parent.glob("exchange/class/feedback/*")]
    assert sorted(re.search("Feedback for (\\w+)", it)[1] for it in released) == ["bob", "dee"]


def test_collect_follows_no_link_to_the_instructors_files(room):
    api = api_of(room)
    assert api.release_assignment(SUMS)["success"]
    sent = room.root.parent / f"exchange/class/inbound/ann+{SUMS}+2027-03-02 12:00:00 UTC+a"
    lay_out(sent, {f"{SUMS}.ipynb": room.blank(), "timestamp.txt": "2027-03-02 12:00:00 UTC"})
    (sent / "copy.ipynb").symlink_to(room.file("source", "."))
    (sent / "all").symlink_to(room.root / "source")
    assert "copy.ipynb is a link" in api.collect(SUMS)["log"]
    place = room.file("submitted", "ann").parent
    assert {it.name for it in place.iterdir()} == {f"{SUMS}.ipynb", "timestamp.txt"}
