"""Copies, semaphores and multicasts between cores: right ones, wrong ones, and the messages."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.pipelines import Feed, Plan, multiply, operands
from tests.komorebi_lite.card.rig import IN, assert_says, complaint, play, program, whole_text

WORD = 1234


def pair(sender, receiver, cores=2):
    """Core 0 receives and the others send. Each gets its core, a page's address and a semaphore."""

    def body(core, command):
        core.cb_reserve_back(IN, 1)
        (sender if core.me() else receiver)(core, core.get_write_ptr(IN), core.get_semaphore(0))

    return {"reader": body, "cores": cores, "semaphores": [0]}


def send(core, address, offset=0):
    core.l1(address)[0] = WORD
    core.noc_async_write(address, core.core_noc(0, address + offset), 16)


def signal(core, address, semaphore):
    core.noc_semaphore_inc(core.core_noc(0, semaphore), 1)


def send_then_signal(core, address, semaphore):
    send(core, address, 16 * (core.me() - 1))
    core.noc_async_write_barrier()
    signal(core, address, semaphore)


def receive(core, address, semaphore):
    core.noc_semaphore_wait_min(semaphore, 1)
    assert core.l1(address)[0] == WORD


def test_data_that_is_finished_and_then_signalled_can_be_read():
    _, event = play(**pair(send_then_signal, receive))
    assert event.trace.count("l1_received_bytes", core=0) == 16


def test_a_core_can_pull_from_anothers_l1_once_told_to():
    def offer(core, address, semaphore):
        core.l1(address)[0] = WORD
        signal(core, address, semaphore)

    def pull(core, address, semaphore):
        core.noc_semaphore_wait(semaphore, 1)
        core.noc_async_read(core.get_noc_addr(*km.noc_xy(1), address), address, 16)
        core.noc_async_read_barrier()
        assert core.l1(address)[0] == WORD

    assert play(**pair(offer, pull))[1].trace.count("l1_sent_bytes", core=1) == 16


@pytest.mark.parametrize("between", ["me", "noc_async_writes_flushed", "noc_async_read_barrier"])
def test_a_signal_before_the_data_has_landed_is_a_race(between):
    def hasty(core, address, semaphore):
        send(core, address)
        getattr(core, between)()
        signal(core, address, semaphore)
        core.noc_async_write_barrier()

    assert_says(
        complaint(**pair(hasty, receive)),
        "Core 0, reader: reads",
        "core 1's reader may still be writing",
        "core.noc_async_write(",
        "finish the write (noc_async_write_barrier) and only then signal",
    )


@pytest.mark.parametrize("delay", [0, 1_000_000])
def test_reading_without_waiting_for_the_signal_is_a_race_whoever_is_first(delay):
    def hasty(core, address, semaphore):
        core.spin(delay)
        core.noc_semaphore_wait_min(semaphore, 0)
        core.l1(address)[0]

    assert_says(complaint(**pair(send_then_signal, hasty)), "nothing orders the two")


@pytest.mark.parametrize(("delay", "stagger"), [(0, 0), (1_000_000, 5000)])
@pytest.mark.parametrize("slot", [0, 1])
def test_one_signal_of_two_senders_vouches_for_neither(delay, stagger, slot):
    def hopeful(core, address, semaphore):
        core.spin(delay)
        core.noc_semaphore_wait_min(semaphore, 1)
        core.l1(address + 16 * slot)[0]

    def uneven(core, address, semaphore):
        core.spin(stagger * core.me())
        send_then_signal(core, address, semaphore)

    assert_says(complaint(**pair(uneven, hopeful, cores=3)), "nothing orders the two")


@pytest.mark.parametrize("stagger", [0, 40, 700])
def test_a_barrier_on_a_growing_count_orders_every_core_after_every_other(stagger):
    def rounds(core, command):
        address, count, me = core.get_write_ptr(IN), core.get_semaphore(0), core.me()
        for turn in range(6):
            core.spin(stagger * ((me + turn) % 5))
            core.l1(address)[0] = turn
            slot = address + 16 * (1 + turn % 2)
            core.noc_async_write(address, core.core_noc((me + 1) % 5, slot), 16)
            core.noc_async_write_barrier()
            for other in range(5):
                core.noc_semaphore_inc(core.core_noc(other, count), 1)
            core.noc_semaphore_wait_min(count, 5 * (turn + 1))
            assert core.l1(slot)[0] == turn

    assert play(cores=5, reader=rounds, semaphores=[0])[1].trace.count("signals") == 150


def test_two_senders_into_one_place_race():
    def same_place(core, address, semaphore):
        send(core, address)
        core.noc_async_write_barrier()

    text = complaint(**pair(same_place, lambda *_: None, cores=3))
    assert_says(text, "on core 0", "a place of its own")


@pytest.mark.parametrize("delay", [0, 60, 100_000])
def test_a_reset_that_could_wipe_out_a_signal_is_refused_whoever_is_first(delay):
    def resets_late(core, address, semaphore):
        core.spin(delay)
        core.noc_semaphore_set(semaphore, 0)
        core.noc_semaphore_wait(semaphore, 1)

    assert_says(complaint(**pair(signal, resets_late)), "semaphore 0", "hangs", "noc_semaphore_set")


def test_a_wait_for_too_many_signals_says_who_has_sent_one():
    def expects_four(core, address, semaphore):
        core.noc_semaphore_wait(semaphore, 4)

    assert_says(
        complaint(km.CommandTimeout, **pair(signal, expects_four, cores=4)),
        "semaphore 0 holds 3, and the reader waits for exactly 4",
        "3 signals, from cores 1-3",
    )


@pytest.mark.parametrize("delay", [0, 100_000])
def test_an_exact_wait_for_a_value_that_the_count_can_skip_fails(delay):
    def expects_two(core, address, semaphore):
        core.spin(delay)
        core.noc_semaphore_wait(semaphore, 2)

    def uneven(core, address, semaphore):
        core.spin(5000 * core.me())
        signal(core, address, semaphore)

    assert_says(complaint(km.KernelFailed, **pair(uneven, expects_two, cores=4)), "past the value")


def test_polling_a_semaphore_needs_a_fence():
    def poll(fence):
        def body(core, address, semaphore):
            while core.l1(semaphore)[0] == 0:
                getattr(core, fence)()
            assert core.l1(address)[0] == WORD

        return body

    play(**pair(send_then_signal, poll("invalidate_l1_cache")))
    assert_says(complaint(**pair(send_then_signal, poll("me"))), "invalidate_l1_cache()")


def test_a_word_of_an_l1_tensor_serves_as_a_semaphore():
    def count_in(core, command):
        core.noc_semaphore_inc(core.core_noc(0, command.a0), core.me())
        if core.me() == 0:
            core.noc_semaphore_wait(command.a0, 6)

    with km.Session() as session:
        words = session.tensor(np.zeros((4, 1)), "uint32", shard_grid=(4, 1))
        session.load(program(writer=count_in)).submit("go", (0, 4), [words.address])
    assert words.read().ravel().tolist() == [6, 0, 0, 0]


def cast(first, last, dests, senders=(0,)):
    def body(core, command):
        if core.me() in senders:
            address = core.get_write_ptr(IN)
            core.l1(address)[0] = WORD
            there = core.get_noc_multicast_addr(*km.noc_xy(first), *km.noc_xy(last), address)
            core.noc_async_write_multicast(address, there + 16 * (core.me() + 1), 16, dests)
            core.noc_async_write_barrier()

    return body


@pytest.mark.parametrize(
    ("parts", "phrase"),
    [
        ({"reader": cast(0, 3, 4)}, "expects 4 receivers but reaches 3: cores 1-3"),
        ({"reader": cast(3, 1, 3)}, "wrong way round for NoC 0"),
        ({"writer": cast(1, 3, 3)}, "starts at the bottom right"),
        ({"reader": cast(1, 7, 10)}, "nothing that lies between the panels"),
        ({"reader": cast(2, 4, 3, senders=(0, 1))}, "two multicasts into one rectangle"),
    ],
)
def test_a_multicast_that_would_hang_the_noc_is_refused(parts, phrase):
    assert_says(complaint(cores=2, **parts), phrase)


def test_a_loopback_multicast_reaches_its_sender_too():
    heard = []

    def body(core, command):
        address, flag = core.get_write_ptr(IN), core.get_semaphore(0)
        if core.me() == 0:
            corners = (*km.noc_xy(0), *km.noc_xy(2))
            core.l1(address, count=4)[:] = WORD
            there = core.get_noc_multicast_addr(*corners, address + 16)
            core.noc_async_write_multicast_loopback_src(address, there, 16, 3)
            there = core.get_noc_multicast_addr(*corners, flag)
            core.noc_semaphore_set_multicast_loopback_src(core.get_semaphore(1), there, 3)
        core.noc_semaphore_wait(flag, 1)
        heard.append(core.l1(address + 16)[0])

    play(cores=3, reader=body, semaphores=[0, 1])
    assert heard == [WORD] * 3


def test_a_column_and_row_are_not_noc_coordinates():
    text = complaint(reader=lambda core, _: core.get_noc_addr(1, 0, core.get_write_ptr(IN)))
    assert_says(text, "no core at NoC coordinates (1, 0)", "km.noc_xy")


class Forgetful:
    """A mover that leaves out every call with this name and last argument."""

    def __init__(self, core, call, *ending):
        self.core, self.call, self.ending = core, call, ending

    def __getattr__(self, name):
        def call(*args):
            if (name, args[-1:]) != (self.call, self.ending):
                return getattr(self.core, name)(*args)
            return None

        return call

    __class__ = km.Reader


@pytest.mark.parametrize("delay", [0, 3000])
@pytest.mark.parametrize(
    "omitted",
    [
        ("noc_async_read_barrier",),
        ("noc_async_writes_flushed",),
        ("noc_semaphore_wait", 1),
        ("noc_semaphore_wait", 2),
        ("noc_semaphore_set", 0),
        ("noc_semaphore_set", 1),
        ("noc_semaphore_inc", 1),
        ("noc_semaphore_set_multicast", 2),
    ],
    ids=str,
)
def test_a_multicast_matmul_fails_without_any_one_step_of_its_handshake(
    monkeypatch, omitted, delay
):
    build = Feed.__init__
    monkeypatch.setattr(
        Feed, "__init__", lambda feed, core, *rest: build(feed, Forgetful(core, *omitted), *rest)
    )
    plan = Plan(columns=3, rows=3, depth=1, delay=delay)
    with pytest.raises(km.KernelFailed) as caught:
        multiply(plan, *operands(plan, np.ones))
    assert "On a card" in whole_text(caught.value)
