"""Errors, interrupts and forgotten runs leave nothing behind."""

import gc
import signal
import traceback
import weakref

import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, assert_says, complaint, idle, program, whole_text


@pytest.mark.parametrize("kind", [NotImplementedError, ZeroDivisionError, StopIteration])
def test_an_exception_in_a_kernel_reaches_wait_as_itself(kind):
    raised = kind("from the kernel")

    def stub(core, command):
        raise raised

    session = km.Session()
    run = session.load(program(compute=stub))
    with pytest.raises(kind) as caught:
        run.wait(run.submit("go", (5, 2)))
    assert caught.value is raised
    assert_says(whole_text(raised), "compute kernel of core 5", "raise raised")
    frames = [frame.name for frame in traceback.extract_tb(raised.__traceback__)]
    assert frames[-2:] == ["kernel", "stub"]
    assert "_resume" not in frames
    again = session.load(program(compute=idle))
    assert again.wait(again.submit("go")).kind == "done"


def test_interrupting_an_endless_loop_shows_its_line_and_leaves_the_session_usable():
    def endless(core, command):
        while command.handler:
            signal.raise_signal(signal.SIGINT)

    session = km.Session()
    tensor = session.tensor([[3]], "uint32")
    run = session.load(program(reader=endless))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            run.wait(run.submit("go"))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_says(whole_text(caught.value), "Interrupted in the reader kernel", "raise_signal")
    assert tensor.read().tolist() == [[3]]
    again = session.load(program(reader=idle))
    assert again.wait(again.submit("go")).kind == "done"


@pytest.mark.parametrize("ending", ["forgotten", "reloaded", "deadlocked", "left by an error"])
def test_a_run_that_is_never_stopped_frees_its_kernels_and_tensors(ending):
    held = []

    def kernel(core):
        held.append(weakref.ref(core))
        for command in core.commands():
            core.cb_wait_front(IN, command.a0)

    def cell():
        session = km.Session()
        held.append(weakref.ref(session.tensor([[1]], "uint32")))
        waiting = km.Program("waiting", {"reader": kernel}, [km.Buffer(IN, "uint32")])
        run = session.load(waiting)
        run.wait(run.submit(1, (0, 3)))
        if ending == "reloaded":
            session.load(waiting)
        elif ending == "deadlocked":
            with pytest.raises(km.CommandTimeout):
                run.wait(run.submit(1, (0, 3), [1]))
        elif ending == "left by an error":
            with pytest.raises(KeyError), session:
                run.submit("missing")

    cell()
    # The first pass unwinds the kernels, and the second frees what they held.
    gc.collect()
    gc.collect()
    assert [reference() for reference in held] == [None] * 4


def test_a_kernel_that_leaves_its_loop_is_told_to_use_continue():
    def leaves(core):
        for _ in core.commands():
            return

    run = km.Session().load(km.Program("leaves", {"writer": leaves}))
    with pytest.raises(km.CommandTimeout) as caught:
        run.wait(run.submit(1, (0, 1)))
    assert_says(whole_text(caught.value), "returned in the middle of a command", "`continue`")


def test_a_loop_that_outlasts_the_deadline_is_shown_with_its_line():
    def endless(core, command):
        while True:
            core.spin(100_000_000)

    text = complaint(km.CommandTimeout, compute=endless)
    assert_says(text, "compute kernel is still working", "core.spin(100_000_000)", "deadline=")
