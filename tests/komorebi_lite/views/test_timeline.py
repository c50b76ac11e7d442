"""The timeline and its sentence, against the trace's own totals."""

import json
import runpy
from itertools import pairwise

import numpy as np
import pytest

from komorebi_lite import views
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.trace import Trace
from komorebi_lite.views import activity, timelines
from komorebi_lite.views.activity import Stretch, Window
from komorebi_lite.views.axes import Scale
from tests.places import DOCS


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("naive", "The reader is the bottleneck"),
        ("slow_compute", "Compute is the bottleneck"),
        ("tiny", "The command's fixed cost is the bottleneck"),
        ("two_commands", "The host is the bottleneck"),
        ("one_bank", "DRAM is the bottleneck: bank 3 "),
        ("groups", "No one part is the bottleneck"),
        ("pipes", "The loader is the bottleneck: it works for 91%"),
        ("deadlock", 'Deadlock on core 0: reader waits for room in "right"; compute waits for a'),
        ("wide_deadlock", "Deadlock on cores 0-119"),
        ("fault", "The run ended early: Core 0, reader: pops 1 page"),
    ],
)
def test_the_sentence_names_the_limit_that_the_run_was_built_to_have(runs, name, opening):
    assert views.bottleneck(getattr(runs, name)).startswith(opening)


def test_the_sentences_shares_are_the_traces_totals(runs):
    trace, cycles = runs.naive.trace, runs.naive.cycles
    work = trace.cycles("work", actor="reader") / cycles
    waiting = trace.cycles("wait", "noc_async_read_barrier") / cycles
    expected = f"works for {work:.0%} of the time and waits {waiting:.0%} for its reads."
    assert views.bottleneck(runs.naive).endswith(expected)


def test_a_lane_never_does_two_things_at_once(runs):
    for run in vars(runs).values():
        for lane in Window(run).lanes():
            assert all(a.end <= b.start for a, b in pairwise(lane.stretches))


def test_events_share_out_the_work_of_their_run(runs):
    def work(run):
        return sum(lane.cycles(activity.WORK) for lane in Window(run).lanes())

    assert [Window(event).cycles for event in runs.groups] == [e.cycles for e in runs.groups]
    assert sum(map(work, runs.groups)) == runs.groups[0].trace.cycles("work")


def test_columns_too_narrow_for_bars_keep_each_kinds_share():
    edges = np.cumsum(np.random.default_rng(1).integers(1, 30, 1001))
    kinds = [activity.WORK, activity.PAGE, activity.TRANSFER]
    stretches = [Stretch(a, b, kinds[n % 3], "") for n, (a, b) in enumerate(pairwise(edges))]
    shares = timelines._shares(stretches, Scale(edges[0], edges[-1], 0, 1), 37)
    assert np.allclose(shares.sum(axis=0), 1)
    assert shares[0].mean() == pytest.approx(np.diff(edges)[::3].sum() / np.ptp(edges))


def test_a_full_trace_is_owned_up_to():
    engine = Engine(Trace(cap=4))
    task = Task(engine, 0, "loader", lambda: [task.work(5, "load") for _ in range(10)])
    engine.run()
    assert "leaves out 6 later calls" in views.timeline(engine.trace).svg


def test_a_core_that_did_not_run_is_refused(runs):
    for view in (views.timeline, views.stepper):
        with pytest.raises(ValueError, match="used cores 2-4"):
            view(runs.groups[1], 0)


def test_the_chrome_trace_holds_all_the_work_and_pairs_its_transfers(runs, tmp_path):
    trace = runs.multicast.trace
    views.save_chrome_trace(runs.multicast, tmp_path / "run.json")
    events = json.loads((tmp_path / "run.json").read_text(encoding="utf-8"))["traceEvents"]
    readers = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "reader"}
    work = [e for e in events if e.get("cat") == "work" and (e["pid"], e["tid"]) in readers]
    begun, ended = ([e["id"] for e in events if e["ph"] == phase] for phase in "be")
    assert sum(e["dur"] for e in work) * 1350 == pytest.approx(trace.cycles("work", actor="reader"))
    assert begun == ended
    assert len(set(begun)) == sum(span.state == "transfer" for span in trace.spans)


def test_the_readmes_picture_is_what_its_script_draws_today():
    script = runpy.run_path(DOCS / "pictures/draw.py")
    kept = (DOCS / "pictures/timeline.svg").read_text(encoding="utf-8")
    assert script["timeline"]().svg == kept, "run: python docs/pictures/draw.py"


def test_a_deadlock_in_which_no_kernel_waits_on_a_buffer_is_still_explained(runs):
    assert views.bottleneck(runs.returned) == runs.returned.trace.failure.splitlines()[0]
