"""The folder that lesson 41 exports: the student's own kernels, and two hosts."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from autograder import Right
from autograder.lessons.rehearsal import answers_from, solution_texts
from autograder.lessons.stubs import stub_of
from course import COURSE
from course.given.exporting import export
from komorebi_lite.numerics.tiles import from_pages
from komorebi_lite.scripts import run_script

LESSON = COURSE.lessons["41_kernels_in_cpp"]
CHECK = next(it for it in LESSON.cells if it.role == "check" and it.id == "build-metal")
SOLVED = solution_texts(LESSON, CHECK)
KERNELS = ["dataflow/my_reader", "compute/my_compute", "dataflow/my_writer"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(texts):
    return export(*answers_from(LESSON, CHECK, texts), "my_matmul")


def test_the_folder_holds_the_students_cells_and_runs_in_a_terminal():
    signed = [f"{text}\n// Mine, {number}." for number, text in enumerate(SOLVED[:3])]
    folder = exported([*signed, SOLVED[3]])
    for name, text in zip(KERNELS, signed, strict=True):
        written = (folder / f"kernels/{name}.cpp").read_text("utf-8")
        assert written.strip() == text.replace("%%kernel", "//")
    for name in ("README.md", "matmul.cpp", "CMakeLists.txt"):
        assert "against" in (folder / name).read_text("utf-8").partition("tt-metal.")[0]
    command = [sys.executable, "-m", "komorebi_lite.cli", "run", "matmul.py", "3", "5", "2"]
    said = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    assert said == "(96, 160) x (160, 64): all 6,144 numbers equal NumPy's\n"


def test_the_cpp_host_has_each_cores_words_and_data_whose_product_is_right():
    edits = runpy.run_path(str(LESSON.folder / "wrong.py"))["B_SHARED_DOWN_COLUMNS"]
    multicast = Right("build-metal", edits=edits)
    folder = exported(multicast.applied_to(SOLVED))
    host = (folder / "matmul.cpp").read_text("utf-8")
    assert "writer2, CoreCoord{0, 3}, Words{20, address_of(tensor2), 15});" in host
    assert host.count("CreateSemaphore(program, cores({{0, 0}, {0, 1}, {0, 2}, {0, 3}}), 0)") == 2
    assert "KM_" not in host
    assert 'tensor2 = output("data/tensor2.bin", 2048)' in host
    pages = (np.fromfile(it, np.uint8).reshape(-1, 2048) for it in sorted(folder.glob("data/*")))
    shapes = (128, 96), (96, 160), (128, 160)
    a, b, out = (from_pages(*it, "bfloat16", "tile") for it in zip(pages, shapes, strict=True))
    assert out.any() and np.array_equal(a @ b, out)
    run_script(folder / "matmul.py", [11, 1, 2])


def test_an_edited_file_is_what_runs_and_no_later_export_replaces_it():
    assert exported(SOLVED) == exported(SOLVED) == Path("my_matmul")
    compute = Path("my_matmul/kernels/compute/my_compute.cpp")
    edited = compute.read_text("utf-8").replace("tiles(LEFT, RIGHT", "tiles(RIGHT, LEFT")
    compute.write_text(edited, "utf-8")
    assert exported(SOLVED).name == "my_matmul_2"
    assert compute.read_text("utf-8") == edited
    with pytest.raises(AssertionError, match="Mismatched elements"):
        run_script("my_matmul/matmul.py", [1, 2, 1])


def test_a_constant_and_a_header_from_outside_the_cells_go_along():
    Path("ring.h").write_text("#define ONE 1\n", "utf-8")
    writer = SOLVED[2].replace("constexpr", '#include "ring.h"\nconstexpr').replace(" 1)", " ONE)")
    host = SOLVED[3].replace("2 * 2048", "PAGES * 2048")
    folder = exported(["PAGES = 4", *SOLVED[:2], writer, host])
    Path("ring.h").unlink()
    assert "\nPAGES = 4\n" in (folder / "matmul.py").read_text("utf-8")
    run_script(folder / "matmul.py", [1, 2, 1])


@pytest.mark.parametrize(
    ("texts", "error", "says"),
    [
        (
            [stub_of(it.text) for it in LESSON.cells if it.role == "answer"],
            NotImplementedError,
            None,
        ),
        ([*SOLVED[:3], SOLVED[3].replace("return result", "return -result")], ValueError, "wrong"),
        (
            [
                "def same(it): return it",
                *SOLVED[:3],
                SOLVED[3].replace("n result", "n same(result)"),
            ],
            ValueError,
            "uses same, which another cell made",
        ),
    ],
    ids=["untouched", "a wrong product", "a helper in another cell"],
)
def test_what_cannot_be_exported_leaves_no_folder(texts, error, says):
    with pytest.raises(error, match=says):
        exported(texts)
    assert not Path("my_matmul").exists()
