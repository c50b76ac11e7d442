"""What IPython shows of the card's objects and errors."""

import subprocess
import sys

from IPython.core.formatters import DisplayFormatter

import komorebi_lite as km
from tests.komorebi_lite.card.rig import assert_says, fetch, play, program, store

KERNELS = """\
import komorebi_lite as km
def reader(core):
    for command in core.commands():
        for _ in range(3):
            core.cb_reserve_back(0, 1)
            core.cb_push_back(0, 1)
def writer(core):
    for command in core.commands():
        for _ in range(3):
            core.cb_wait_front(0, 1)
            core.cb_pop_front(0, command.a0)
buffers = [km.Buffer(0, "bfloat16", pages=2, name="left")]
program = km.Program("p", {"reader": reader, "writer": writer}, buffers)
session = km.Session()
"""
PLAY = "run = session.load(program)\nrun.wait(run.submit(1, (0, 4), [{pops}]))"


def test_a_deadlock_quotes_the_learners_cell_and_the_next_cell_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cells = [KERNELS, PLAY.format(pops=0), PLAY.format(pops=1)]
    script = (
        "from IPython import InteractiveShell\nshell = InteractiveShell.instance()\n"
        f"for cell in {cells!r}: shell.run_cell(cell, store_history=True)"
    )
    shown = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], encoding="utf-8")
    assert_says(
        shown,
        'Deadlock on cores 0-3: buffer "left" is full',
        "cell 1, line 5:  core.cb_reserve_back(0, 1)",
        "cell 1, line 10:  core.cb_wait_front(0, 1)",
        "Raised by cell 2, line 2",
        "<command 1 done in",
    )
    assert "run.py" not in shown


def test_a_trace_shows_as_its_timeline():
    _, event = play(reader=fetch, writer=store)
    bundle, _ = DisplayFormatter().format(event.trace)
    assert "reader" in bundle["image/svg+xml"]
    assert "1 command done on 1 core, 16,384 bytes of DRAM traffic" in bundle["text/plain"]


def test_a_tensor_a_run_and_an_event_say_what_they_are():
    session = km.Session()
    tensor = session.tensor([[1] * 40], "bfloat16", "tile", name="a")
    run = session.load(program(writer=lambda core, _: core.result(42)))
    assert list(DisplayFormatter().format(run.trace)[0]) == ["text/plain"]
    event = run.wait(run.submit("go", result=True))
    run.submit("go")
    assert_says(repr(tensor), '"a"', "32 x 64 bfloat16", "2 x 2,048 bytes in DRAM")
    assert_says(repr(run), "1 command done, 1 to await")
    assert_says(repr(event), f"{event.cycles:,} cycles", "result 42")
