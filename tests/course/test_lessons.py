"""Every lesson really runs: its checks, its wrong answers, and both of its notebooks."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from autograder.judging.verdict import verdicts_in
from autograder.lessons import notebooks
from course import COURSE, NOTEBOOKS, START_PAGE
from course.building import part_of

LESSONS = list(COURSE.lessons.values())
PARTS = {
    part: [str(lesson.number) for lesson in LESSONS if part_of(lesson) == part]
    for part in map(part_of, LESSONS)
}
ONE_A_PART = (1, 9, 21, 25, 33, 39)
# The heavy lessons are neighbours, so they are dealt out.
VERIFIERS = 10
BINDER_MEGABYTES = 600
# Not getrusage, whose peak a new process inherits from the one that started it.
PEAK_MEMORY = """
import pathlib, re
print(int(re.search(r"VmHWM:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) >> 10)
"""


def author(*words):
    """In a process of its own, since these commands start an IPython shell that never ends."""
    command = [sys.executable, "-c", "from course.cli import app; app()", *words]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def run_all(notebook, folder):
    """Raises on an error in any cell that is not tagged for one."""
    resources = {"metadata": {"path": str(folder)}}
    NotebookClient(notebook, timeout=300, resources=resources, store_widget_state=False).execute()
    for cell in notebook.cells:
        errors = [out.ename for out in cell.get("outputs", []) if out.output_type == "error"]
        assert not errors or "raises-exception" in cell.metadata.get("tags", []), cell.source
    return {v.exercise: v.status for cell in notebook.cells for v in verdicts_in(cell)}


@pytest.mark.parametrize("part", PARTS)
def test_each_solution_passes_after_setup_alone_and_the_built_files_are_current(part):
    author("build", "--check", *PARTS[part])


@pytest.mark.slow
@pytest.mark.parametrize("first", range(VERIFIERS))
def test_checks_pass_right_answers_on_each_seed_and_explain_each_wrong_one(first):
    author("verify", *(str(lesson.number) for lesson in LESSONS[first::VERIFIERS]))


@pytest.mark.parametrize(
    "lesson",
    [
        pytest.param(it, id=it.name, marks=[] if it.number in ONE_A_PART else pytest.mark.slow)
        for it in LESSONS
    ],
)
def test_a_solved_lesson_passes_every_check_within_binders_memory(lesson, tmp_path):
    notebook = notebooks.solved(COURSE, lesson)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK_MEMORY))
    assert run_all(notebook, tmp_path) == dict.fromkeys(lesson.points, "passed")
    assert int(notebook.cells[-1].outputs[0].text) < BINDER_MEGABYTES


@pytest.mark.slow
@pytest.mark.parametrize("name", [START_PAGE, *COURSE.lessons])
def test_an_untouched_notebook_runs_to_the_end_and_scores_nothing(name, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    statuses = run_all(notebook, tmp_path)
    checks = [cell for cell in notebook.cells if notebooks.role_of(cell) == "check"]
    assert set(statuses) == {cell.id for cell in checks}
    assert "passed" not in statuses.values()
    assert all(cell.outputs[-1].ename == "CheckFailed" for cell in checks)
