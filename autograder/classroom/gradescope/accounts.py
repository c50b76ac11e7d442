"""Confinement in a container, where root can change user but cannot make namespaces.

It changes the modes of the installed lessons, so it is only for a machine that is thrown away.
"""

import os
import shutil
import tempfile
from pathlib import Path

from autograder.lessons.catalog import Course
from autograder.sandbox.bubblewrap import Confinement

_ANSWERS, _JUDGE = 60_901, 60_902
"""User and group numbers, in a range that Debian and Ubuntu give to no ordinary account."""


def separate_accounts(course: Course, private: Path) -> Confinement:
    """Neither account can enter `private` or read a solution. Only the judge has the checks."""
    private.chmod(0o700)
    for lesson in course.lessons.values():
        shutil.rmtree(lesson.folder / "__pycache__", ignore_errors=True)
        for file in lesson.folder.glob("*.py"):
            os.chown(file, 0, _JUDGE)
            file.chmod(0o640 if file.name == "checks.py" else 0o600)
    return Confinement(_as_account(_ANSWERS), _as_account(_JUDGE))


def _as_account(number: int) -> list[str]:
    # In a shared home, an answer could plant a compiled kernel or a setting for the judge.
    home = tempfile.mkdtemp()
    os.chown(home, number, number)
    account = [f"--reuid={number}", f"--regid={number}", "--clear-groups", "--no-new-privs"]
    return ["setpriv", *account, "env", f"--chdir={home}", f"HOME={home}", f"TMPDIR={home}"]
