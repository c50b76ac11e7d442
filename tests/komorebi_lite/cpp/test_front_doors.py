"""The cell magic and the command line."""

import subprocess
import sys

import pytest

import komorebi_lite as km
from autograder.lessons.rehearsal import fresh_shell, run_cell

CELL = """%%kernel answer
#include "komorebi/device/km_worker.hpp"
void kernel_main() {
    km::Writer core;
    core.run([&](const km_command_t& command) {
        BODY
        return true;
    });
}"""
SCRIPT = """
import sys
from pathlib import Path

import komorebi as km
from komorebi import layout

with km.Session() as session:
    run = session.load(km.Program("script", kernels=Path(__file__).parent))
    print(run.wait(run.submit(1, layout.Group(3, 2), [int(sys.argv[1])], result=True)).result)
    print(__name__, *sys.argv[2:])
"""


@pytest.fixture
def shell():
    shell = fresh_shell()
    run_cell(shell, "%load_ext komorebi_lite.cpp")
    return shell


def result_of(writer):
    with km.Session() as session:
        run = session.load(km.Program("cell", {"writer": writer}))
        return run.wait(run.submit(1, (0, 1), result=True)).result


def test_a_cell_makes_a_kernel_that_goes_where_a_function_goes(shell):
    assert run_cell(shell, CELL.replace("BODY", "core.result(42);")) is None
    kernel = shell.ev("answer")
    assert result_of(kernel) == result_of(lambda core: kernel(core)) == 42


@pytest.mark.parametrize("body", ["cb_pop_front(3, 1);", "misspelt();"])
def test_a_mistake_is_told_at_its_cell_and_line(shell, body):
    number = shell.execution_count
    assert run_cell(shell, CELL.replace("BODY", body)) is None
    with pytest.raises(km.KomorebiError) as mistake:
        result_of(shell.ev("answer"))
    assert f"cell {number}, line 6:  {body}" in str(mistake.value)


def test_a_cell_without_a_name_is_told_the_form(shell):
    assert "%%kernel my_reader" in str(run_cell(shell, CELL.replace(" answer", "")))


def command(*words):
    line = [sys.executable, "-m", "komorebi_lite.cli", *words]
    return subprocess.run(line, capture_output=True, text=True)


def run_command(folder, script, *args):
    (folder / "host.py").write_text(script, encoding="utf-8")
    return command("run", folder / "host.py", *args)


def test_a_script_gets_the_emulator_as_komorebi_and_its_own_arguments(folder):
    ran = run_command(folder(writer="core.result(command.a0 * core.me());"), SCRIPT, "5", "--help")
    assert (ran.returncode, ran.stdout) == (0, "15\n__main__ --help\n")


def test_a_scripts_failure_shows_its_own_lines_and_none_of_ours(folder):
    ran = run_command(folder(writer="cb_pop_front(3, 1);"), SCRIPT, "5")
    assert ran.returncode == 1
    assert "writer.cpp, line 6" in ran.stderr
    assert [line.split('"')[1] for line in ran.stderr.splitlines() if 'File "' in line] == [
        str(folder() / "host.py")
    ]


def test_a_scripts_exit_status_is_the_commands(tmp_path):
    assert run_command(tmp_path, "raise SystemExit(3)").returncode == 3


def test_warm_leaves_a_compiled_kernel_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KOMOREBI_CACHE", str(tmp_path))
    assert command("warm").returncode == 0
    assert len(list(tmp_path.iterdir())) == 1
