"""Why this machine cannot run or confine students' code, and the commands that mend it."""

import platform
import re
import subprocess
import sys

from autograder.errors import ClassroomError

_ON_WINDOWS = """\
Students' code cannot be run on Windows itself. The other commands work here.
Run this in PowerShell, as an administrator:
    wsl --install
Then, in its Ubuntu, install this package and bubblewrap, and run `autograde` in the same folder."""
_NO_BUBBLEWRAP = """\
bubblewrap is not installed. Run one of these:
    sudo apt install bubblewrap
    sudo dnf install bubblewrap"""
_NOT_LINUX = "bubblewrap exists only for Linux. Grade on a Linux machine, or in a virtual one."
# As in containers/bubblewrap#632. The profile is for /usr/bin/bwrap, and so for apt's.
_APPARMOR_SIGNS = re.compile("RTM_NEWADDR|setting up uid map: Permission denied")
_APPARMOR = """\
On Ubuntu 24.04, AppArmor forbids it until you load bubblewrap's profile:
    sudo apt install bubblewrap apparmor-profiles
    sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
_NO_NAMESPACES = """\
bubblewrap needs user namespaces. Most containers forbid them: grade outside it. Elsewhere, run:
    sudo sysctl -w user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1"""


def refuse_windows() -> None:
    """Even unconfined, a session needs `fork`, and its limits need signals."""
    if platform.system() == "Windows":
        raise ClassroomError(_ON_WINDOWS)


def try_out(command: list[str]) -> None:
    if trouble := _trouble(command):
        raise ClassroomError(
            f"Students' code cannot be confined here: {trouble}\nOr pass --unconfined, "
            "to run their code with your own access to files and the network."
        )


def _trouble(command: list[str]) -> str:
    if platform.system() != "Linux":
        return _NOT_LINUX
    try:
        trial = subprocess.run(
            [*command, sys.executable, "-Sc", ""], capture_output=True, text=True
        )
    except FileNotFoundError:
        return _NO_BUBBLEWRAP
    if not trial.returncode:
        return ""
    said = trial.stderr.strip() or "bwrap failed."
    if _APPARMOR_SIGNS.search(said):
        return f"{said}\n{_APPARMOR}"
    return f"{said}\n{_NO_NAMESPACES}" if "namespace" in said else said
