"""What a signal vouches for, linked and loopback multicasts, and the advice when they go wrong."""

import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.chip.test_between_cores import (
    WORD,
    pair,
    send,
    send_then_signal,
    signal,
)
from tests.komorebi_lite.card.rig import IN, assert_says, complaint, play

pytestmark = pytest.mark.filterwarnings("error::komorebi_lite.KernelWarning")


def span(core, first, last, address):
    return core.get_noc_multicast_addr(*km.noc_xy(first), *km.noc_xy(last), address)


def on_core_0(steps):
    def body(core, command):
        core.cb_reserve_back(IN, 1)
        if core.me() == 0:
            core.l1(core.get_write_ptr(IN), count=16)[:] = WORD
            steps(core, core.get_write_ptr(IN), core.get_semaphore(0))

    return {"reader": body, "cores": 3, "semaphores": [0]}


def test_a_multicast_crosses_between_the_panels_and_counts_only_cores():
    def body(core, command):
        address, flag = core.get_write_ptr(IN), core.get_semaphore(0)
        if core.me() == 0:
            core.l1(address, count=4)[:] = WORD
            core.noc_async_write_multicast(address, span(core, 0, 23, address), 16, 23)
            core.noc_semaphore_set(flag, 1)
            core.noc_semaphore_set_multicast(flag, span(core, 0, 23, flag), 23)
            core.noc_async_write_barrier()
        core.noc_semaphore_wait(flag, 1)
        heard.append(core.l1(address)[0])

    heard = []
    play(cores=24, reader=body, semaphores=[0])
    assert heard == [WORD] * 24


@pytest.mark.parametrize("wait", ["noc_semaphore_wait", "noc_semaphore_wait_min"])
def test_a_flag_that_is_sent_cleared_is_traced_to_the_senders_lines(wait):
    def clears(core, address, flag):
        core.noc_semaphore_set(flag, 0)
        core.noc_semaphore_set_multicast(flag, span(core, 0, 0, flag), 1)
        core.noc_async_write_barrier()

    assert_says(
        complaint(
            km.CommandTimeout, **pair(clears, lambda core, _, flag: getattr(core, wait)(flag, 1))
        ),
        "core.noc_semaphore_set(flag, 0)",
        "core.noc_semaphore_set_multicast(",
        "the sender's own semaphore, which held 0",
    )


def test_a_sender_that_waits_for_its_own_multicast_is_told_of_loopback():
    def steps(core, address, flag):
        core.noc_semaphore_set_multicast(address, span(core, 0, 2, flag), 2)
        core.noc_semaphore_wait(flag, WORD)

    assert_says(complaint(km.CommandTimeout, **on_core_0(steps)), "own multicast", "_loopback_src")


@pytest.mark.parametrize("way", ["read", "write"])
def test_a_signal_before_a_dram_transfer_is_over_is_told_its_barrier(way):
    def body(core, command):
        core.cb_reserve_back(IN, 1)
        page = (0, core.accessor(command.a1), core.get_write_ptr(IN))
        core.l1(page[2], count=512)[:] = core.me()
        if core.me():
            getattr(core, f"noc_async_{way}_page")(*page)
            core.noc_async_writes_flushed()
            signal(core, None, core.get_semaphore(0))
            getattr(core, f"noc_async_{way}_barrier")()
        else:
            core.noc_semaphore_wait(core.get_semaphore(0), 1)
            core.noc_async_write_page(*page)

    text = complaint(cores=2, reader=body, semaphores=[0])
    assert_says(text, f"noc_async_{way}_barrier) and only then signal")
    assert "exclusive" not in text


@pytest.mark.parametrize(
    ("then", "phrase"),
    [
        (lambda core, at: None, "ends its command"),
        (lambda core, at: core.noc_async_write_barrier(), "waits at a write barrier"),
        (lambda core, at: core.noc_async_read(core.core_noc(1, at), at + 64, 16), "starts a read"),
        (lambda core, at: core.noc_async_write(at, core.core_noc(5, at), 16), "starts a write"),
        (lambda core, at: signal(core, at, core.get_semaphore(0)), "starts an increment"),
        (
            lambda core, at: core.noc_async_write_multicast(at, span(core, 3, 4, at), 16, 2),
            "multicasts to cores 3-4",
        ),
    ],
)
def test_only_a_multicast_on_the_same_path_may_follow_a_linked_one(then, phrase):
    def steps(core, address, flag):
        core.noc_async_write_multicast(address, span(core, 1, 2, address), 16, 2, linked=True)
        then(core, address)

    assert_says(complaint(**on_core_0(steps)), phrase, "path to cores 1-2", "linked=True)")


@pytest.mark.parametrize(
    ("first", "last", "dests", "offset", "phrase"),
    [
        (0, 0, 1, 64, "no core but its sender"),
        (0, 2, 2, 64, "the sender too"),
        (1, 2, 3, 64, "outside the rectangle"),
        (0, 2, 3, 16, "lands on the bytes that it sends"),
        (0, 2, 3, 64, "its own multicast is still in flight"),
    ],
)
def test_a_misused_loopback_is_refused(first, last, dests, offset, phrase):
    def steps(core, address, flag):
        there = span(core, first, last, address + offset)
        core.noc_async_write_multicast_loopback_src(address, there, 32, dests)
        core.noc_async_writes_flushed()
        core.l1(address + offset)[0]

    assert_says(complaint(**on_core_0(steps)), phrase)


def test_a_loopback_from_outside_its_rectangle_is_warned_of():
    def steps(core, address, flag):
        core.noc_async_write_multicast_loopback_src(address, span(core, 1, 2, address), 16, 2)
        core.noc_async_write_barrier()

    with pytest.warns(km.KernelWarning, match="no copy itself"):
        play(**on_core_0(steps))


def late(sender):
    def body(core, address, semaphore):
        core.spin(100_000 * (core.me() - 1))
        sender(core, address, semaphore)

    return body


def send_then_set(core, address, semaphore):
    send(core, address, 16 * (core.me() - 1))
    core.noc_semaphore_set(semaphore, 1)
    core.noc_async_write(semaphore, core.core_noc(0, semaphore), 4)
    core.noc_async_write_barrier()


def waits(core, semaphore):
    core.noc_semaphore_wait_min(semaphore, 1)


def polls(core, semaphore):
    while not core.l1(semaphore)[0]:
        core.invalidate_l1_cache()


@pytest.mark.parametrize("wait", [waits, polls])
@pytest.mark.parametrize("sender", [send_then_signal, send_then_set])
@pytest.mark.parametrize("pause", [0, 500_000])
def test_a_rival_signal_sent_long_after_the_wait_is_a_race_all_the_same(sender, wait, pause):
    def hopeful(core, address, semaphore):
        wait(core, semaphore)
        core.spin(pause)
        assert core.l1(address)[0] == WORD

    play(**pair(late(sender), hopeful))
    text = complaint(**pair(late(sender), hopeful, cores=3))
    assert_says(text, "write by core 1's reader", "from core 2's reader can end that wait")


def test_a_wait_for_one_of_two_senders_is_no_fault_until_data_is_taken_on_it():
    def patient(core, address, semaphore):
        core.noc_semaphore_wait_min(semaphore, 1)
        core.noc_semaphore_wait_min(semaphore, 2)
        assert list(core.l1(address, count=8)[::4]) == [WORD, WORD]

    play(**pair(late(send_then_signal), patient, cores=3))


@pytest.mark.parametrize("delay", [0, 100_000])
@pytest.mark.parametrize("minus_one", [-1, 2**32 - 1])
def test_a_count_may_be_taken_down_one_signal_at_a_time(delay, minus_one):
    def sends(core, address, semaphore):
        core.l1(address, count=4)[:] = WORD
        for slot in range(3):
            core.noc_async_write(address, core.core_noc(0, address + 16 * slot), 16)
            core.noc_async_write_barrier()
            signal(core, address, semaphore)

    def takes(core, address, semaphore):
        core.spin(delay)
        for slot in range(3):
            core.noc_semaphore_wait_min(semaphore, 1)
            core.noc_semaphore_inc(core.core_noc(0, semaphore), minus_one)
            core.noc_async_atomic_barrier()
            assert core.l1(address + 16 * slot)[0] == WORD

    play(**pair(sends, takes))


def test_a_flag_may_not_be_cleared_before_its_own_loopback_has_landed():
    def steps(core, address, flag):
        core.noc_semaphore_set(flag, 1)
        core.noc_semaphore_set_multicast_loopback_src(flag, span(core, 0, 2, flag), 3)
        core.noc_async_writes_flushed()
        core.spin(100_000)
        core.noc_semaphore_set(flag, 0)

    assert_says(complaint(**on_core_0(steps)), "its own signal to it may still be on the way")
