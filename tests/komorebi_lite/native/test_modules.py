"""The compiled modules: that they do as the Python does, and are used only when they should be."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from komorebi_lite.native import building, loading
from tests.places import ROOT

IS_COMPILED = """
import sys, komorebi_lite
from komorebi_lite.native.loading import SOURCES
print({not sys.modules[name].__file__.endswith(".py") for name in SOURCES})
"""


def python(*arguments, folder=ROOT, **environment):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


def test_every_module_is_compiled_unless_that_is_turned_off():
    assert python("-c", IS_COMPILED) == "{True}\n"
    assert python("-c", IS_COMPILED, KOMOREBI_INTERPRETED="1") == "{False}\n"


@pytest.mark.slow
def test_bits_cycles_faults_and_traces_are_those_of_the_python():
    arguments = "-m", "tests.komorebi_lite.native.outcomes", "12"
    compiled = python(*arguments).splitlines()
    assert compiled == python(*arguments, KOMOREBI_INTERPRETED="1").splitlines()
    assert sum("KernelFault" in line for line in compiled) > 1000


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """The package in a place of its own, with nothing compiled."""
    package = tmp_path / "komorebi_lite"
    shutil.copytree(loading.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(loading, "PACKAGE", package)
    loading.folder.cache_clear()
    yield package
    loading.folder.cache_clear()


@pytest.mark.parametrize("edited", ["card/costs.py", "card/tensor.py", "native/products.cpp"])
def test_machine_code_is_not_used_after_an_edit(copy, edited):
    loading.folder().mkdir(parents=True)
    (loading.folder() / loading.MODULES).touch()
    assert loading.built(loading.MODULES)
    with (copy / edited).open("a") as file:
        file.write("\n")
    loading.folder.cache_clear()
    assert not loading.built(loading.MODULES)


def test_a_python_without_headers_is_told_what_to_install(copy, monkeypatch):
    loading.folder().mkdir(parents=True)
    (loading.folder() / loading.PRODUCTS).touch()
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(copy))
    with pytest.raises(building.CannotCompile, match=r"apt install python3\.\d+-dev"):
        building.build()
    assert [file.name for file in loading.folder().iterdir()] == [loading.PRODUCTS]


def test_machine_code_that_does_not_run_is_taken_away_again(copy, monkeypatch):
    def rubbish(scratch):
        (scratch / loading.PRODUCTS).write_text("not machine code")
        return [scratch / loading.PRODUCTS]

    monkeypatch.setattr(building, "_make_products", rubbish)
    with pytest.raises(building.CannotCompile, match="does not run here"):
        building.build()
    assert list(loading.folder().iterdir()) == []
