"""The folder that lesson 41 exports: the learner's three kernels, and a host script."""

import subprocess
import sys
from pathlib import Path

import pytest

from autograder.lessons.rehearsal import fresh_shell, run_cell
from autograder.lessons.stubs import solution_of, stub_of
from course import COURSE

CELLS = COURSE.lessons["41_kernels_in_cpp"].cells
PORTS = {f"cpp-port-{role}": f"kernels/{role}.cpp" for role in ("reader", "compute", "writer")}


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Run the lesson with answers of this form, keeping the folder as its comment says."""
    monkeypatch.chdir(tmp_path)

    def run(form):
        shell = fresh_shell()
        for cell in CELLS:
            if cell.role in ("setup", "demo", "answer") and not cell.raises:
                text = cell.text.replace("Path(tempfile.mkdtemp())", 'Path("for_the_card")')
                assert run_cell(shell, form(cell) if cell.role == "answer" else text) is None
        return Path("for_the_card")

    return run


def run_in_a_terminal(folder, *tiles):
    command = [sys.executable, "-m", "komorebi_lite.cli", "run", "matmul.py", *map(str, tiles)]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def test_the_solved_lesson_exports_a_matmul_in_komorebis_layout(export):
    folder = export(lambda cell: solution_of(cell.text))
    files = {file.relative_to(folder).as_posix() for file in folder.rglob("*.*")}
    assert files == {"matmul.py", "kernels/handlers.h", *PORTS.values()}
    ran = run_in_a_terminal(folder, 3, 5, 2)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout == "(96, 160) x (160, 64): all 6,144 numbers equal NumPy's\n"


def test_the_script_fails_when_a_kernel_makes_a_wrong_product(export):
    folder = export(lambda cell: solution_of(cell.text))
    compute = folder / "kernels/compute.cpp"
    text = compute.read_text(encoding="utf-8")
    compute.write_text(text.replace("tiles(LEFT, RIGHT", "tiles(RIGHT, LEFT"), encoding="utf-8")
    ran = run_in_a_terminal(folder, 1, 2, 1)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "Mismatched elements" in ran.stderr


def test_each_exported_kernel_is_the_learners_own_cell(export):
    def signed(cell):
        return solution_of(cell.text) + (f"\n// My {cell.id}." if cell.id in PORTS else "")

    folder = export(signed)
    for exercise, file in PORTS.items():
        assert f"// My {exercise}." in (folder / file).read_text(encoding="utf-8")


def test_the_untouched_lesson_runs_to_its_end_and_gives_no_answer_away(export):
    folder = export(lambda cell: stub_of(cell.text))
    for file in PORTS.values():
        assert "KM_NOT_ATTEMPTED" in (folder / file).read_text(encoding="utf-8")
