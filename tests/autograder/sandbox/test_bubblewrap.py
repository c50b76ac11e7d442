"""What the answers' sandbox shows of a lesson's own folder."""

import py_compile
import subprocess
import sys

from autograder.sandbox.bubblewrap import bubblewrap
from course import COURSE

READABLE = """
import pathlib, sys
print(*(it.name for it in pathlib.Path(sys.argv[1]).rglob("*.py*") if it.is_file()))
"""


def test_neither_checks_nor_solutions_show_even_as_bytecode():
    folder = COURSE.lessons["21_the_matrix_unit"].folder
    for source in folder.glob("*.py"):
        py_compile.compile(source)
    command = [sys.executable, "-c", READABLE, folder]
    confinement = bubblewrap(COURSE, [])
    assert len(subprocess.check_output(command).split()) >= 6
    assert subprocess.check_output([*confinement.answers, *command]).split() == []
    assert subprocess.check_output([*confinement.judge, *command]).split() == [b"checks.py"]
