"""Instructors' machines. Those that are not here are played by stand-ins for how they differ."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest

from autograder.lessons.catalog import installed_course
from autograder.sandbox.bubblewrap import Confinement, bubblewrap
from autograder.sandbox.client import Files, Sandbox
from autograder.sandbox.limits import Limits
from tests.autograder.classroom.kit import SUMS, lay_out
from tests.places import ROOT

LESSON, NO_FILES = "09_partitions", Files({}, {})
WINDOWS = """
import os, platform, signal, socket, sys
# Libraries have their own ways on Windows, so they are loaded before the stand-in is set up.
import nbgrader, psutil, typer
for name in [it for it in sys.modules if it.startswith("autograder")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
del os.fork, os.setsid, signal.SIGPROF, signal.SIGKILL, signal.setitimer, socket.send_fds
platform.system = lambda: "Windows"
from autograder.cli import app
for words in sys.argv[1:]:
    try:
        app(words.split())
    except SystemExit as end:
        print(f"{words}: {end.code}")
"""
MACOS = """
import resource, runpy, sys
def setrlimit(kind, limits, real=resource.setrlimit):
    if kind == resource.RLIMIT_AS:
        raise ValueError("current limit exceeds maximum limit")
    real(kind, limits)
resource.setrlimit, sys.argv = setrlimit, sys.argv[3:]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def bwrap_that(tmp_path, monkeypatch):
    def put_first(script):
        lay_out(tmp_path, {"bwrap": f'#!/bin/sh\n{script}\nexec {shutil.which("bwrap")} "$@"\n'})
        (tmp_path / "bwrap").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return put_first


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "sudo apparmor_parser -r"),
        ("setting up uid map: Permission denied", "sudo apparmor_parser -r"),
        ("No permissions to create new namespace", "sudo sysctl"),
    ],
)
def test_a_system_that_forbids_bubblewrap_is_given_its_remedy(room, bwrap_that, said, command):
    room.hand_in("ann", room.work())
    bwrap_that(f"echo 'bwrap: {said}' >&2; exit 1")
    told = room.run("autograde", fails=True)
    assert said in told and command in told and "not installed" not in told


def test_the_bubblewrap_of_ubuntu_22_04_is_enough(room, bwrap_that):
    room.hand_in("ann", room.work())
    since_0_6_1 = "--size|--disable-userns|--assert-userns-disabled|--argv0|--*overlay*|--*bind-fd"
    bwrap_that(
        f'for it; do case $it in {since_0_6_1}) echo "Unknown option" >&2; exit 1; esac; done'
    )
    room.run("autograde")
    assert room.scores() == {"ann": 7}


def test_a_sandboxs_files_are_limited_together_and_the_next_session_is_rid_of_them():
    flood = "for n in range(9): open(f'/tmp/{n}', 'wb').write(bytes(2**27))"
    with closing(Sandbox(bubblewrap(installed_course(), []), Limits(20, 1500))) as sandbox:
        sandbox.begin_session(LESSON, NO_FILES)
        outcome = sandbox.run_cell(f"import time\n{flood}\ntime.sleep(20)")
        assert outcome.fatal == "wrote more than 1024 MB of files"
        sandbox.begin_session(LESSON, NO_FILES)
        assert sandbox.run_cell("import os; print(os.path.exists('/tmp/0'))").text == "False\n"


def test_a_venv_made_through_links_grades_and_hides_a_folder_inside_it(room, tmp_path):
    for name in ("links", "disk"):
        (tmp_path / name).mkdir()
    (tmp_path / "home").symlink_to("disk")
    (tmp_path / "links/python").symlink_to(Path(sys.executable).resolve())
    venv = tmp_path / "home/venv"
    subprocess.run([tmp_path / "links/python", "-m", "venv", "--without-pip", venv], check=True)
    libraries = [str(ROOT), *(it for it in sys.path if it.endswith("-packages"))]
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(venv)}))
    lay_out(site, {"borrowed.pth": "\n".join(libraries)})
    peek = f"import os\nassert not os.listdir('{venv}/class')\ndef double(x): return 2 * x"
    room.hand_in("ann", room.work(double=peek))
    room.root = shutil.move(room.root, venv / "class")
    command = [venv / "bin/python", "-c", "from autograder.cli import app; app()", "autograde"]
    subprocess.run(command, cwd=room.root, check=True)
    assert room.scores() == {"ann": 7}


def test_on_windows_all_but_autograde_works_and_that_names_wsl(room, tmp_path):
    room.hand_in("ann", room.work())
    room.run("autograde")
    lay_out(room.root / "in", {f"bob/{SUMS}.ipynb": room.work()})
    working = ["--help", "init . --lessons 9", "import in", "report", "feedback", "export"]
    command = [sys.executable, "-c", WINDOWS, *working, "autograde", "autograde --unconfined"]
    done = subprocess.run(command, cwd=room.root, capture_output=True, text=True)
    assert all(f"\n{words}: 0\n" in done.stdout for words in working), done.stdout + done.stderr
    assert done.stdout.count("wsl --install") == 2


def test_on_macos_the_error_offers_only_what_works_there(room, monkeypatch):
    room.hand_in("ann", room.work())
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    told = room.run("autograde", fails=True)
    assert "--unconfined" in told and "install" not in told


def test_where_address_space_cannot_be_limited_cells_run_and_memory_still_is():
    macos = [sys.executable, "-c", MACOS]
    with closing(Sandbox(Confinement(macos, macos), Limits(20, 500))) as sandbox:
        sandbox.begin_session(LESSON, NO_FILES)
        assert sandbox.run_cell("print(1 + 1)").text == "2\n"
        outcome = sandbox.run_cell("import time; held = b'x' * 600 * 2**20; time.sleep(20)")
        assert "500 MB" in outcome.fatal
