"""Whether the compiler and the CPU emulator are here, and whether this system can have them.

The markers of the `cpp` extra leave out the same systems.
"""

import platform
import sys
import sysconfig
from importlib.util import find_spec

_MACHINES = ("x86_64", "AMD64", "aarch64", "arm64", "i686", "x86")
_DARWIN_OF_MACOS_13 = 22


def why_unusable() -> str:
    """Empty if C++ kernels can run."""
    if all(map(find_spec, ("ziglang", "unicorn", "elftools"))):
        return ""
    if sysconfig.get_platform() == "win-amd64" and platform.machine() == "ARM64":
        # An emulated Python takes the x86-64 wheels, but a marker sees only the processor.
        return (
            "C++ kernels need three more packages: "
            'pip install "ziglang>=0.17.1,<0.18" "unicorn>=2.1.4,<3" "pyelftools>=0.32"'
        )
    if lack := _what_has_no_wheel():
        return (
            f"C++ kernels cannot run on this computer: {lack}. Python kernels work, and so does "
            "every lesson but 41. For C++, use Binder or another computer."
        )
    return 'C++ kernels need the cpp extra. In the project\'s folder: pip install ".[cpp]"'


def _what_has_no_wheel() -> str:
    system, machine = platform.system(), platform.machine()
    if sys.platform == "darwin" and int(platform.release().split(".")[0]) < _DARWIN_OF_MACOS_13:
        return "the compiler, ziglang, needs macOS 13 or later"
    if sys.platform not in ("linux", "darwin", "win32") or machine not in _MACHINES:
        return f"the CPU emulator, unicorn, has no build for {system} on {machine}"
    return ""
