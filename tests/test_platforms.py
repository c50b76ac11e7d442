"""Systems for which the C++ tools have no wheel, played by stand-ins."""

import platform
import sys
import sysconfig
import tomllib

import pytest
from IPython.core.interactiveshell import InteractiveShell
from packaging.requirements import Requirement

import komorebi_lite as km
from komorebi_lite.cpp import compiler, load_ipython_extension, tools
from tests.places import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# What lacks a wheel is from PyPI's files for ziglang 0.17.1, unicorn 2.1.4 and mypy 2.5.
SYSTEMS = [
    ("linux", "x86_64", "6.8.0-45-generic", ""),
    ("linux", "aarch64", "5.15.153.1-microsoft-standard-WSL2", ""),
    ("linux", "armv7l", "6.6.31+rpt-rpi-v7", "unicorn"),
    ("linux", "ppc64le", "5.14.0", "unicorn"),
    ("win32", "AMD64", "10", ""),
    ("win32", "x86", "10", ""),
    ("win32", "ARM64", "11", "unicorn"),
    ("darwin", "x86_64", "19.6.0", "macOS 13"),
    ("darwin", "x86_64", "20.6.0", "macOS 13"),
    ("darwin", "arm64", "21.6.0", "macOS 13"),
    ("darwin", "x86_64", "22.1.0", ""),
    ("darwin", "arm64", "25.0.0", ""),
    ("freebsd14", "amd64", "14.1-RELEASE", "unicorn"),
]
each_system = pytest.mark.parametrize(("system", "machine", "release", "lack"), SYSTEMS)


@pytest.fixture
def without_tools(monkeypatch):
    for name in ("ziglang", "unicorn"):
        monkeypatch.setitem(sys.modules, name, None)
    compiler._zig.cache_clear()
    compiler._toolchain_digest.cache_clear()
    monkeypatch.setattr(platform, "system", lambda: "this system")
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "native")


@each_system
def test_the_extra_asks_only_for_wheels_that_exist(system, machine, release, lack):
    version = f"Darwin Kernel Version {release}: Mon" if system == "darwin" else "#1 SMP"
    there = {"sys_platform": system, "platform_machine": machine}
    there |= {"platform_release": release, "platform_version": version}
    extra = map(Requirement, PROJECT["optional-dependencies"]["cpp"])
    asked = {it.name for it in extra if not it.marker or it.marker.evaluate(there)}
    assert asked - {"pyelftools", "setuptools"} == (
        set() if lack else {"ziglang", "unicorn", "mypy"}
    )


@each_system
@pytest.mark.usefixtures("without_tools")
def test_the_first_use_of_cpp_advises_only_an_install_that_can_work(
    monkeypatch, capsys, system, machine, release, lack
):
    shell = InteractiveShell()
    load_ipython_extension(shell)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(platform, "machine", lambda: machine)
        patch.setattr(platform, "release", lambda: release)
        shell.run_cell_magic("kernel", "mine", "void kernel_main() {}")
        with pytest.raises(km.KomorebiError) as raised, km.Session() as session:
            session.load(km.Program("p", {"writer": shell.user_ns["mine"]}))
    for said in (capsys.readouterr().err, str(raised.value)):
        assert (lack or ".[cpp]") in said
        assert ("pip install" in said) == (not lack)


@pytest.mark.usefixtures("without_tools")
def test_an_emulated_python_on_arm_is_given_the_packages_that_the_markers_skip(monkeypatch):
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "win-amd64")
    monkeypatch.setattr(platform, "machine", lambda: "ARM64")
    extra = PROJECT["optional-dependencies"]["cpp"]
    for requirement in (it for it in extra if not it.startswith(("mypy", "setuptools"))):
        assert f'"{requirement.partition(";")[0]}"' in tools.why_unusable()
