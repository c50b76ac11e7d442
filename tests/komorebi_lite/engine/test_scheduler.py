"""Virtual time, with no hardware in it."""

import weakref

from hypothesis import given, settings
from hypothesis import strategies as st

from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.ordering import Knowledge
from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.trace import Trace


def start(engine, core, body):
    task = Task(engine, core, "worker", lambda: body(task))
    return task


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(0, 9), max_size=6), max_size=5))
def test_tasks_touch_shared_things_in_the_order_of_their_clocks(plans):
    engine, times = Engine(Trace()), []

    def follow(task):
        for cycles in plans[task.core]:
            task.work(cycles, "step")
            task.sync()
            times.append(task.now)

    for core in range(len(plans)):
        start(engine, core, follow)
    engine.run()
    assert times == sorted(sum(plan[: n + 1]) for plan in plans for n in range(len(plan)))


def test_things_due_together_go_in_the_order_of_scheduling():
    engine, order = Engine(Trace()), []
    for name, time in (("b", 5), ("c", 5), ("a", 1), ("d", 5)):
        engine.at(time, lambda name=name: order.append(name))
    engine.run()
    assert order == list("abcd")


def test_a_task_stops_at_the_horizon_and_goes_on_later():
    engine = Engine(Trace())
    task = start(engine, 0, lambda task: [task.work(10, "step") for _ in range(5)])
    engine.run(25)
    assert (task.now, task.finished) == (30, False)
    engine.run()
    assert (task.now, task.finished) == (50, True)


def test_a_deadlock_is_an_empty_queue_and_a_wake_ends_it():
    engine = Engine(Trace())
    task = start(engine, 0, lambda task: task.block("a page"))
    engine.run()
    assert (engine.queue, task.finished, task.waiting_for) == ([], False, "a page")
    task.wake(7)
    engine.run()
    assert (task.finished, engine.now) == (True, 7)


def test_closing_frees_what_a_blocked_task_holds():
    engine, held = Engine(Trace()), []

    def hold(task):
        local = Trace()
        held.append(weakref.ref(local))
        task.block("for ever")

    start(engine, 0, hold)
    engine.run()
    assert held[0]() is not None
    engine.close()
    assert held[0]() is None


def test_past_the_cap_spans_are_dropped_and_totals_stay_exact():
    engine = Engine(trace := Trace(cap=10))
    start(engine, 0, lambda task: [task.work(3, "step") for _ in range(25)])
    engine.run()
    assert (len(trace.spans), trace.dropped) == (10, 15)
    assert (trace.calls("step"), trace.cycles("work")) == (25, 75)


def test_knowledge_passes_along_a_chain_and_covers_nothing_later():
    first, second, third = (Knowledge(index, 3) for index in range(3))
    before = first.epoch
    second.learn(first.publish())
    assert not third.follows(0, before)
    third.learn(second.publish())
    assert third.follows(0, before)
    assert not third.follows(0, first.epoch)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.booleans()), max_size=25))
def test_whispers_tell_exactly_what_stamps_would(messages):
    mixed, plain = ([Knowledge(index, 4, neighbours=4) for index in range(4)] for _ in range(2))
    for sender, receiver, whispered in messages:
        plain[receiver].learn(plain[sender].publish())
        if whispered:
            mixed[receiver].hear(mixed[sender].whisper())
        else:
            mixed[receiver].learn(mixed[sender].publish())
    moments = [(index, epoch) for index in range(4) for epoch in range(1, 27)]
    for one, other in zip(mixed, plain, strict=True):
        assert [one.follows(*m) for m in moments] == [other.follows(*m) for m in moments]


def test_neighbouring_numbers_are_folded():
    assert folded("core", [3]) == "core 3"
    assert folded("core", [14, *range(12), 20, 21]) == "cores 0-11, 14, 20-21"
