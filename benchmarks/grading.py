"""`komorebi-grade autograde` against stock `nbgrader autograde`, and on a class ten times as large.

Run `python -m benchmarks.grading`. Both graders get copies of one folder, whose SQLite gradebook
keeps its default, synchronous, commits. Ours runs confined. Linux only: memory is read from /proc.
"""

import argparse
import compileall
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import nbformat

from autograder.classroom.folder import CONFIG, RECORD, SETTINGS, CourseFolder
from autograder.lessons import notebooks
from autograder.lessons.catalog import installed_course

PROGRAMS = Path(sys.executable).parent
SHARE_SOLVED = 0.75
STOCK_CONFIG = 'c.CourseDirectory.course_id = "class"\nc.ExecutePreprocessor.timeout = 120\n'


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0
    """The peak of all the grader's processes together, with shared pages counted once."""

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.cpu_seconds:7.1f} CPU-s {self.megabytes:6.0f} MB"


def with_class(empty: Path, root: Path, students: int) -> CourseFolder:
    """Each answer is the solution or the stub. A larger class repeats the first ten students."""
    course, folder = installed_course(), CourseFolder(shutil.copytree(empty, root))
    for name in folder.assignments():
        solved = {it.id: it.source for it in notebooks.solved(course, course.lessons[name]).cells}
        for number in range(students):
            rng = random.Random(f"{name} {number % 10}")
            notebook = nbformat.read(folder.notebook("release", name), 4)
            for cell in notebook.cells:
                if notebooks.role_of(cell) == "answer" and rng.random() < SHARE_SOLVED:
                    cell.source = solved[cell.id]
            file = folder.notebook("submitted", name, f"student-{number:03}")
            file.parent.mkdir(parents=True)
            nbformat.write(notebook, file)
    return folder


def measure(folder: CourseFolder, program: str, *words: str) -> Usage:
    usage, began, spent = Usage(), time.monotonic(), cpu_of_children()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([PROGRAMS / program, *words], cwd=folder.root, **quiet) as run:
        while run.poll() is None:
            usage.megabytes = max(usage.megabytes, megabytes_under(run.pid))
            with suppress(subprocess.TimeoutExpired):
                run.wait(0.5)
    if run.returncode:
        sys.exit(f"{program} failed with status {run.returncode}.")
    usage.seconds, usage.cpu_seconds = time.monotonic() - began, cpu_of_children() - spent
    return usage


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def megabytes_under(process: int) -> float:
    total = 0.0
    with suppress(OSError, IndexError):
        total += (
            int(Path(f"/proc/{process}/smaps_rollup").read_bytes().split(b"Pss:")[1].split()[0])
            / 1024
        )
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            total += sum(megabytes_under(int(child)) for child in children.read_bytes().split())
    return total


def marks_in(folder: CourseFolder) -> dict[tuple[str, str], float | None]:
    with folder.gradebook() as gradebook:
        entries = [entry for student in gradebook.students for entry in student.submissions]
        return {
            (it.student_id, g.name): g.auto_score for it in entries for g in it.notebooks[0].grades
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lessons", default="9,17,21,25")
    parser.add_argument("--students", type=int, default=10)
    parser.add_argument("--no-large", action="store_true", help="leave out the larger class")
    options = parser.parse_args()
    # pip leaves bytecode, but not for an editable install, and a sandbox can write none.
    for package in ("autograder", "course", "komorebi_lite"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)
    small, large = options.students, options.students * 10
    with tempfile.TemporaryDirectory() as scratch:
        empty = Path(scratch, "class")
        subprocess.run(
            [PROGRAMS / "komorebi-grade", "init", empty, "--lessons", options.lessons], check=True
        )
        sizes = {"stock": small, "ours": small, "large": large}
        folders = {it: with_class(empty, Path(scratch, it), size) for it, size in sizes.items()}
        # Without these it is any nbgrader course, and nbgrader does not hand it over to us.
        (folders["stock"].root / SETTINGS).unlink()
        (folders["stock"].root / CONFIG).write_text(STOCK_CONFIG, encoding="utf-8")
        stock = measure(folders["stock"], "nbgrader", "autograde", "*")
        if any(folders["stock"].root.rglob(RECORD)):
            sys.exit("The peer was not stock nbgrader: it left our records.")
        print(f"nbgrader        {small:4} students {stock}", flush=True)
        ours = measure(folders["ours"], "komorebi-grade", "autograde")
        print(f"komorebi-grade  {small:4} students {ours}", flush=True)
        marks = marks_in(folders["ours"])
        if marks != marks_in(folders["stock"]):
            sys.exit("The two graders' marks differ.")
        print(f"{len(marks)} marks are identical; {sum(map(bool, marks.values()))} are passes.")
        print(f"Ours is {stock.seconds / ours.seconds:.1f} times as fast.", flush=True)
        if options.no_large:
            return
        many = measure(folders["large"], "komorebi-grade", "autograde")
        print(f"komorebi-grade  {large:4} students {many}")
        print(
            f"Ten times the class takes {many.seconds / ours.seconds:.1f} times as long, "
            f"in {many.megabytes / ours.megabytes:.2f} times the memory."
        )


if __name__ == "__main__":
    main()
