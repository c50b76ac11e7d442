"""The stepper's replay, and the controls that it shares with `explore`."""

import nbclient
import nbformat
import pytest

from komorebi_lite import views
from komorebi_lite.views import replay


@pytest.mark.parametrize(("name", "core"), [("small", 0), ("blocked", 0), ("multicast", 13)])
def test_at_every_step_the_buffers_obey_their_rules(runs, name, core):
    trace = getattr(runs, name).trace
    state = replay.CoreState(trace, core)
    for _, span in replay.steps_of(trace, core):
        if span.call.startswith(("add_tiles", "matmul")) and span.subject:
            for index, page in span.subject.pages:
                assert state.rings[index].state(page) == replay.HELD
                assert page in state.rings[index].contents
        state.apply(span)
        for ring in state.rings.values():
            assert ring.popped <= ring.waited <= ring.pushed <= ring.reserved
            assert ring.reserved <= ring.popped + ring.declared.pages
    assert all(ring.popped == ring.pushed > 0 for ring in state.rings.values())


def test_each_kernels_calls_keep_the_order_of_its_source(runs):
    trace = runs.blocked.trace
    stepped = [span for _, span in replay.steps_of(trace, 0) if span.actor == "compute"]
    assert stepped == [span for span in trace.spans if span.actor == "compute"]


def test_a_deadlock_opens_at_the_lines_that_wait(runs):
    picture = views.stepper(runs.deadlock).picture
    assert '"right" holds 2 of 2 pages' in picture.alt
    assert picture.svg.count("is still waiting for") >= 3
    assert "core.cb_wait_front(pairs.LEFT, 1)" in picture.svg


def test_a_later_command_starts_from_what_the_earlier_one_left(runs):
    stepper = views.stepper(runs.two_commands.event)
    frames = [stepper.at(step=step).svg for step in range(12)]
    assert any(">left 2<" in frame for frame in frames)
    assert not any(">left 0<" in frame for frame in frames)


def test_moving_a_control_redraws_and_a_failure_is_drawn():
    explorer = views.explore(
        lambda top, under=2: views.bars({"x": top / under}), top=range(4, 9), under=[0, 2]
    )
    assert "x: 2 " in explorer.picture.alt
    explorer.controls["top"].index = 4
    assert "x: 4 " in explorer.picture.alt
    explorer.controls["under"].index = 0
    assert "ZeroDivisionError" in explorer.picture.alt


@pytest.mark.slow
def test_a_notebook_keeps_only_the_last_picture_however_often_a_control_moves():
    cells = [
        "from komorebi_lite import views\nblocks = views.tiling(1024, 256, 256)\nblocks",
        "for index in range(32):\n    blocks.controls['height'].index = index",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, kernel_name="python3").execute()
    controls, picture = notebook.cells[0].outputs
    assert "application/vnd.jupyter.widget-view+json" in controls.data
    assert "blocks of 32 × 2" in picture.data["image/svg+xml"]
    assert nbformat.writes(notebook).count("<svg") == 1
