"""The card time of plain loops, and what comes of running out of it."""

import pytest

import komorebi_lite as km
from komorebi_lite.cpp import execution

COUNTER = """
    volatile uint32_t counter = 0;
    for (uint32_t turn = 0; turn < command.a0; ++turn) counter = counter + 1;
    core.result(counter);
"""
VOLATILE_INDEX = "for (volatile uint32_t turn = 0; turn < command.a0; ++turn) {}"


@pytest.mark.parametrize("loop", [COUNTER, VOLATILE_INDEX])
@pytest.mark.parametrize(("turns", "measured_ms"), [(3_000_000, 17.8), (11_000_000, 65.2)])
def test_a_counter_takes_as_long_as_on_a_card(once, loop, turns, measured_ms):
    assert once(turns, writer=loop).microseconds / 1000 == pytest.approx(measured_ms, rel=0.02)


def test_longer_loops_take_longer(load):
    run = load(writer=COUNTER)
    times = [run.wait(run.submit(1, (0, 1), [10**power])).microseconds for power in range(1, 8)]
    assert times == sorted(set(times))


def test_fifty_million_turns_outlast_a_short_wait_and_meet_the_deadline(load):
    run = load(writer=COUNTER)
    handle = run.submit(1, args=[50_000_000], result=True)
    with pytest.raises(km.WaitTimeout) as waited:
        run.wait(handle, timeout=0.05)
    assert waited.value.pending == [handle]
    assert run.wait(handle).result == 50_000_000


def test_four_hundred_million_turns_miss_the_deadline(once):
    with pytest.raises(km.CommandTimeout) as late:
        once(400_000_000, writer=COUNTER)
    assert str(late.value) == (
        "command 1 timed out: slot 0, sequence 1, group first 0 count 1; not reported: "
        "core 0 reader gave up (stop) in next writer gave up (stop) in complete"
    )


@pytest.mark.parametrize(
    "loop",
    [
        "while (true) {}",
        "while (*km::l1(get_write_ptr(0)) == 0) {}",
        "for (auto* word = km::l1(get_write_ptr(0)); !*word;) invalidate_l1_cache();",
    ],
)
def test_an_endless_loop_times_out_at_its_own_line(once, loop):
    with pytest.raises(km.CommandTimeout) as late:
        once(reader=loop)
    assert f"reader.cpp, line 6:  {loop}" in late.value.__notes__[0]


def test_an_endless_loop_of_calls_that_take_no_time_is_stopped(once, monkeypatch):
    monkeypatch.setattr(execution, "_MOST_FREE_CALLS", 500)
    with pytest.raises(km.KernelFault, match="500 calls in a row"):
        once(reader="while (get_write_ptr(0)) {}")


@pytest.mark.parametrize(
    "loop",
    [
        "for (uint32_t i = 0; i < command.a0; ++i) total = total + i;",
        "for (uint32_t i = command.a0; i; --i) total = total - 0x1234567;",
        "for (volatile int32_t i = -int32_t(command.a0); i <= 17; i = i + 3) total = total + 1;",
        "for (volatile uint32_t i = -command.a0; i != 1000; i = i + 1) total = total + 2;",
        "for (volatile int32_t i = 0x7FFFFFFF - command.a0; i > 0; i = i + 1u) total = total + 1;",
        "for (uint32_t i = 0; i < command.a0; ++i) if (total < 90000) total = total + 5;",
        "for (volatile uint32_t i = 0; total < 1000 * command.a0; i = i + 1) total = total + i;",
        "for (uint32_t i = 0; i < command.a0; ++i) total = total * 3 + 1;",
        "for (uint32_t i = 0; i < command.a0; ++i) total = total + total + 1;",
        "for (uint32_t i = 0; i < command.a0; ++i) total = total ^ (total << 5) ^ i;",
    ],
)
@pytest.mark.slow
def test_skipping_turns_changes_neither_the_result_nor_the_time(once, monkeypatch, loop):
    body = f"volatile uint32_t total = 0; {loop} core.result(total);"
    skipped = once(100_003, writer=body)
    monkeypatch.setattr(execution, "skip_turns", lambda processor, most: 0)
    emulated = once(100_003, writer=body)
    assert skipped.result == emulated.result
    assert skipped.cycles == pytest.approx(emulated.cycles, rel=0.07)
