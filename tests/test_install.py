"""The wheel holds the whole course, and works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.places import ROOT

STUDENT = """
import nbclient, course
from autograder.lessons import notebooks
from autograder.judging.verdict import verdicts_in

solved = notebooks.solved(course.COURSE, course.COURSE.lessons["21_the_matrix_unit"])
nbclient.execute(solved)
print(course.__file__, *(v.status for cell in solved.cells for v in verdicts_in(cell)))
"""


@pytest.mark.slow
def test_a_wheel_made_from_the_sdist_starts_the_course_and_passes_lesson_21(tmp_path):
    def run(*command):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    run("site/bin/komorebi-course", "start", "--no-lab")
    built = {file.name for file in (ROOT / "course/notebooks").glob("*.ipynb")}
    assert {file.name for file in (tmp_path / "my-lessons").iterdir()} == built
    warmed = run("site/bin/komorebi-lite", "warm")
    assert "C++ kernels work" in warmed and "full speed" not in warmed, warmed
    place, *statuses = run(sys.executable, "-c", STUDENT).split()
    assert Path(place).is_relative_to(tmp_path)
    assert statuses == ["passed"] * 4
