"""The zip for Gradescope gives the marks that `autograde` gives."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest

from autograder.classroom.folder import CourseFolder
from autograder.classroom.gradescope.running import results_for
from autograder.classroom.masters import Master
from autograder.lessons.stubs import solution_of
from autograder.sandbox.bubblewrap import Confinement
from tests.autograder.classroom.kit import HALVES, SUMS, WRONG, cell, lay_out, zipped

MATRIX_UNIT, CPP = "21_the_matrix_unit", "41_kernels_in_cpp"


def unpacked(room, root, *lessons):
    said = room.run("gradescope", *lessons)
    with zipfile.ZipFile(room.root / "autograder.zip") as archive:
        for entry in archive.infolist():
            os.chmod(archive.extract(entry, root / "source"), entry.external_attr >> 16)  # noqa: PTH101
    (root / "submission").mkdir()
    (root / "results").mkdir()
    return said


def marks(results):
    scored = (it for it in results["tests"] if "score" in it)
    return {it["name"].rpartition(": ")[2]: it["score"] for it in scored}


def solved(room, lesson, only=""):
    notebook = room.blank(lesson)
    for it in Master(CourseFolder(room.root), lesson).cells:
        if it.role == "answer" and it.name.startswith(only):
            cell(notebook, it.node.id)["source"] = solution_of(it.node.source)
    return notebook


def test_a_renamed_notebook_in_a_subfolder_is_graded_and_a_missing_one_is_said(room, tmp_path):
    said = unpacked(room, tmp_path, "90-91")
    work = room.work(double="from mine import double", square=WRONG["square"])
    files = {"week 1/Untitled (2).ipynb": work, "week 1/mine.py": "def double(x): return x + x"}
    lay_out(tmp_path / "submission", files | {"notes.ipynb": "cut sh"})
    results = results_for(tmp_path, Confinement())
    assert marks(results) == {"double": 1, "square": 0, "total": 4, "halve": 0}
    assert results["score"] == 5
    assert "manual grading" in said
    (receipt,) = (it for it in results["tests"] if it.get("visibility") == "visible")
    assert results["visibility"] == "after_published" and "score" not in receipt
    assert receipt["output"].count("NO NOTEBOOK") == 1
    assert "notes.ipynb: it is no notebook." in receipt["output"]
    assert sum("by hand" in it["output"] for it in results["tests"]) == 1


def test_an_empty_submission_scores_nothing(room, tmp_path):
    unpacked(room, tmp_path, "91")
    results = results_for(tmp_path, Confinement())
    assert (results["score"], marks(results)) == (0, {"halve": 0})


def test_the_zip_has_no_secret_no_other_lesson_and_no_students_work(room, tmp_path):
    room.hand_in("ada", room.work())
    unpacked(room, tmp_path, "90")
    course = tmp_path / "source/course"
    assert {it.name for it in course.iterdir()} == {"komorebi.json", "source"}
    assert [it.name for it in (course / "source").iterdir()] == [SUMS]
    assert "no lesson '7'" in room.run("gradescope", "7", fails=True)


def in_container(place, script):
    """As root, with the system's programs and nothing else of this machine's."""
    command = ["bwrap", "--unshare-pid", "--die-with-parent", "--cap-add", "ALL"]
    for shown in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"):
        command += ["--ro-bind-try", shown, shown]
    command += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp"]
    command += ["--bind", place / "autograder", "/autograder", "--bind", place / "opt", "/opt"]
    network = ("CERT", "PROXY", "INDEX")
    kept = {name: it for name, it in os.environ.items() if any(w in name.upper() for w in network)}
    done = subprocess.run(
        [*command, "--chdir", "/autograder", *script],
        env={**kept, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/tmp"},
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout + done.stderr


# Right only if everything that it tries is refused.
PRYING = """
import os, pathlib, course

def is_refused(act):
    try:
        act()
    except PermissionError:
        return True

lesson = course.SOURCE / "21_the_matrix_unit"
homes = [it for it in pathlib.Path("/tmp").iterdir() if it.stat().st_uid != os.getuid()]
refused = [
    is_refused(lambda: open("/autograder/results/results.json", "w")),
    is_refused(lambda: open("/autograder/source/course/source/90_sums/90_sums.ipynb")),
    is_refused(lambda: open(course.__file__, "a")),
    *(is_refused((lesson / it).read_text) for it in ("checks.py", "lesson.py", "wrong.py")),
    *(is_refused(lambda: os.listdir(it)) for it in homes),
    len(homes) >= 2 and not list(lesson.rglob("*.pyc")),
]

def halve(x):
    assert all(refused), refused
    return x // 2
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="Gradescope runs as root")
def test_the_scripts_give_the_same_marks_in_a_clean_system(room, tmp_path):
    room.run("init", ".", "--lessons", "21,41")
    root = tmp_path / "autograder"
    unpacked(room, root, "21,41,90,91")
    (tmp_path / "opt").mkdir(mode=0o755)
    in_container(tmp_path, ["bash", "source/setup.sh"])
    shutil.copy(root / "source/run_autograder", root)

    hand_in = {
        "lessons/sums final.ipynb": room.work(double="from mine import *", square=WRONG["square"]),
        "lessons/mine.py": "def double(x): return x + x",
        "lessons/matrix.ipynb": solved(room, MATRIX_UNIT),
        "lessons/cpp.ipynb": solved(room, CPP, only="cpp-repair"),
    }
    lay_out(root / "submission", {"hand-in.zip": zipped(hand_in)})
    room.run("import", root / "submission", "--student", "ada")
    room.run("autograde")
    room.run("export")
    lay_out(root / "submission", {f"{HALVES}.ipynb": room.work(HALVES, halve=PRYING)})
    said = in_container(tmp_path, ["./run_autograder"])
    shutil.rmtree(tmp_path / "opt")

    text = (root / "results/results.json").read_text()
    given, expected = marks(json.loads(text)), room.marks()["ada"]
    assert given.pop("halve") > 0, text
    assert {it: n for it, n in given.items() if n} == {it: n for it, n in expected.items() if n}
    assert given["cpp-repair-pointer"] and given["matmul-one-tile"] and not given["square"]
    assert not any(str(CourseFolder(room.root).seed_of(it)) in text + said for it in given)
