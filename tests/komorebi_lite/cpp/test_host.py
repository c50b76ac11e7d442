"""What scripts written for a card rely on, tried with C++ kernels."""

import re

import numpy as np
import pytest

import komorebi_lite as km

COUNT = "for (volatile uint32_t turn = 0; turn < command.a0; turn = turn + 1) {}"


@pytest.mark.parametrize(
    ("given", "kind", "words"),
    [
        ({"handler": "x"}, KeyError, "test has no handler 'x'"),
        ({"group": (0, 500)}, ValueError, "group (0, 500) is not inside 120 cores"),
        ({"args": range(11)}, ValueError, "11 arguments; a command has 10"),
        ({"args": [-1]}, ValueError, "arguments are 32-bit unsigned words"),
        ({"args": [2**32]}, ValueError, "arguments are 32-bit unsigned words"),
        ({"handler": 240}, ValueError, "handler 240: not NOP and not in 1..KM_HANDLER_USER_MAX"),
    ],
)
def test_a_refused_command_has_upstreams_words_and_leaves_the_run_going(load, given, kind, words):
    run = load()
    with pytest.raises(kind) as refusal:
        run.submit(**{"handler": 1, **given})
    assert refusal.value.args == (words,)
    assert run.wait(run.submit(0, (0, 1))).handle == 1


def test_a_stopped_run_takes_no_command(load):
    run = load()
    run.stop()
    with pytest.raises(km.KomorebiError, match="^the run is stopped\n"):
        run.submit(1)


def test_an_event_has_a_result_only_if_asked_and_floats_are_cut_down(load):
    run = load(writer="core.result(command.a0);")
    handles = [run.submit(1, (0, 1), [2.9], result=asked) for asked in (True, False)]
    assert [(e.kind, e.result) for e in run.wait(handles[::-1])] == [("done", None), ("done", 2)]


def test_groups_work_side_by_side_and_a_command_waits_for_its_slowest_core(load):
    run = load(reader=f"if (core.me() % 2) {COUNT}")
    slow, quick = run.wait([run.submit(1, (0, 2), [10**6]), run.submit(1, (2, 2), [10**3])])
    assert quick.end < slow.end
    assert slow.cycles == pytest.approx(8e6, rel=0.05)


def test_time_behind_earlier_commands_counts_against_the_deadline(load):
    run = load(writer=COUNT)
    first, second = (run.submit(1, (0, 1), [100_000_000]) for _ in range(2))
    run.wait(first)
    with pytest.raises(km.CommandTimeout, match=re.escape("command 2 timed out: slot ")) as late:
        run.wait(second)
    assert (late.value.handle, late.value.sequence, late.value.group) == (2, 2, (0, 1))


def test_pages_wait_in_a_buffer_from_one_command_to_the_next(load):
    reader = "if (command.a0) { core.reserve(0, 1); *km::l1(get_write_ptr(0)) = command.a0;"
    writer = "if (!command.a0) { core.wait_front(0, 1); core.result(*km::l1(get_read_ptr(0)));"
    run = load(reader=f"{reader} cb_push_back(0, 1); }}", writer=f"{writer} cb_pop_front(0, 1); }}")
    handles = [run.submit(1, (0, 1), [word], result=True) for word in (5, 6, 0, 7, 0, 0)]
    assert [event.result for event in run.wait(handles)] == [0, 0, 5, 0, 6, 7]


def test_tensors_survive_a_timeout_and_the_next_load_copies_one(load):
    values = np.arange(-1024, 1024).reshape(32, 64)
    source, copy = (load.session.tensor(x, "int32", "tile") for x in (values, 0 * values))
    stuck = load(writer="core.wait_front(0, 1);")
    with pytest.raises(km.CommandTimeout):
        stuck.wait(stuck.submit(1, (0, 1)))
    options = {
        "buffers": [km.Buffer(index=0, format="int32", page_bytes=source.page_bytes, pages=1)],
        "compile_args": {"reader": source.accessor_args(), "writer": source.accessor_args()},
    }
    run = load(
        "constexpr auto kLayout = TensorAccessorArgs<0>();",
        options,
        reader="""if (!core.reserve(0, 1)) return;
            noc_async_read_page(core.me(), TensorAccessor(kLayout, command.a0), get_write_ptr(0));
            noc_async_read_barrier(); cb_push_back(0, 1);""",
        writer="""if (!core.wait_front(0, 1)) return false;
            noc_async_write_page(core.me(), TensorAccessor{kLayout, command.a1}, get_read_ptr(0));
            noc_async_write_barrier(); cb_pop_front(0, 1);""",
    )
    run.wait(run.submit(1, (0, 2), [source.address, copy.address]))
    np.testing.assert_array_equal(*load.session.read(source, copy))
    run.stop()
    np.testing.assert_array_equal(copy.read(), values)
