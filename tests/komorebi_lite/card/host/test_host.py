"""Sessions, tensors, programs, runs and events, as the host's script sees them."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import (
    IN,
    each_command,
    fetch,
    idle,
    numbered_tiles,
    play,
    program,
    store,
)


@pytest.fixture
def session():
    with km.Session() as session:
        yield session


def spin(core, command):
    core.spin(command.a0)
    core.result(core.me() + command.a1)


@pytest.fixture
def run(session):
    return session.load(program(writer=spin))


def test_a_session_describes_the_card(session):
    nocs = session.nocs()
    assert session.grid == nocs.grid == (12, 10)
    assert session.l1() == (70_656, 1_461_120)
    assert nocs.panels == [(0, 5), (6, 11)]
    assert len(set(nocs.noc0.values())) == 120
    assert nocs.noc_xy[7, 2] == km.noc_xy(2 * 12 + 7)


@pytest.mark.parametrize(
    ("dtype", "page_bytes"),
    [
        *((dtype, 4096) for dtype in ("float32", "int32", "uint32")),
        *((dtype, 2048) for dtype in ("bfloat16", "float16", "uint16")),
        ("uint8", 1024),
        ("bfp8_b", 1088),
    ],
)
def test_a_tiled_tensor_is_padded_with_zeros_and_has_a_page_for_each_tile(
    session, dtype, page_bytes
):
    values = np.arange(40 * 70).reshape(40, 70) % 64
    tensor = session.tensor(values, dtype, "tile")
    assert (tensor.shape, tensor.pages, tensor.page_bytes) == ((64, 96), 6, page_bytes)
    np.testing.assert_array_equal(tensor.read(), np.pad(values, ((0, 24), (0, 26))))


def test_a_row_is_a_page_whose_size_is_rounded_up_to_64(session):
    tensor = session.tensor(np.zeros((3, 25)), "uint32")
    assert (tensor.pages, tensor.page_bytes, tensor.aligned_page_bytes) == (3, 100, 128)
    assert tensor.accessor_args() == tensor.tensor_args() == [2, 128]


def test_raw_pages_hold_a_tile_as_four_faces(session):
    (raw,) = session.read(session.tensor(np.arange(1024).reshape(32, 32), "uint32", "tile"))
    assert (raw.shape, raw.dtype) == ((1, 4096), np.uint8)
    assert raw.view("<u4")[0, [0, 15, 16, 256, 512, 1023]].tolist() == [0, 15, 32, 16, 512, 1023]


def test_bfloat16_rounds_to_nearest_even_and_reads_back_as_float32(session):
    values = session.tensor([[257.0, 259.0]], "bfloat16").read()
    assert (values.dtype, values.tolist()) == (np.float32, [[256, 260]])


@pytest.mark.parametrize(
    ("data", "dtype", "layout"),
    [([[1]], "float64", "row"), ([[1]], "uint32", "column"), ([[1]], "bfp8_b", "row")],
)
def test_a_bad_dtype_or_layout_is_refused(session, data, dtype, layout):
    with pytest.raises(ValueError, match=f"{dtype}|{layout}"):
        session.tensor(data, dtype, layout)


def test_a_write_must_have_the_tensors_padded_shape(session):
    tensor = session.tensor(np.zeros((40, 40)), "float32", "tile")
    tensor.write(np.ones((33, 64)))
    assert tensor.read().sum() == 33 * 64
    with pytest.raises(ValueError, match=r"\(32, 64\) for a tensor of shape \(64, 64\)"):
        tensor.write(np.ones((32, 64)))


def test_only_session_read_reaches_a_tensor_during_a_run(session):
    tensor = session.tensor([[7]], "uint8")
    run = session.load(program())
    for access in (tensor.read, lambda: tensor.write([[1]])):
        with pytest.raises(km.KomorebiError, match=r"call run\.stop\(\) first"):
            access()
    assert session.read(tensor)[0].tolist() == [[7]]
    run.stop()
    assert tensor.read().tolist() == [[7]]


def test_tensors_survive_from_one_load_to_the_next(session):
    data = numbered_tiles(3)
    tensors = [session.tensor(data * (n == 0), "bfloat16", "tile") for n in range(3)]
    for source, target in zip(tensors, tensors[1:], strict=False):
        run = session.load(program(reader=fetch, writer=store))
        run.submit("go", (0, 1), (source.address, target.address, 3))
    session.close()
    np.testing.assert_array_equal(tensors[2].read(), data)


def test_a_copy_through_a_ring_keeps_its_order_from_one_command_to_the_next():
    values, _ = play(tiles=5, commands=3, reader=fetch, writer=store)
    np.testing.assert_array_equal(values, numbered_tiles(5))


def test_handles_count_from_one_and_events_come_in_the_order_asked(run):
    handles = [run.submit("go", (5 + n, 3), (0, 100), result=n > 0) for n in range(3)]
    events = run.wait(handles[::-1])
    assert handles == [1, 2, 3]
    assert [(e.handle, e.kind, e.result) for e in events] == [
        (3, "done", 107),
        (2, "done", 106),
        (1, "done", None),
    ]


def test_a_handle_is_forgotten_once_awaited(run):
    run.wait(run.submit("go"))
    with pytest.raises(KeyError, match="awaited once"):
        run.wait(1)


def test_an_events_time_follows_the_work_in_steps_of_20_nanoseconds(run):
    short, long = (run.wait(run.submit("go", (0, 1), [cycles])) for cycles in (0, 135_000))
    assert long.cycles - short.cycles == 135_000
    assert long.microseconds == long.us == pytest.approx(long.ticks * 0.02)
    assert long.microseconds - short.microseconds == pytest.approx(100, abs=0.021)


def test_a_command_carries_its_handler_group_and_truncated_words(session):
    seen = []
    run = session.load(program(reader=lambda core, command: seen.append(command)))
    run.wait([run.submit(handler, (4, 1), [2.9, np.uint32(7)]) for handler in ("go", 0, 239)])
    assert [command.handler for command in seen] == [1, 0, 239]
    assert (seen[0].first, seen[0].count, seen[0].args, seen[0].a9) == (4, 1, (2, 7), 0)


def test_a_command_reaches_only_its_group_and_by_default_every_core(session):
    seen = []
    run = session.load(program(compute=lambda core, command: seen.append(core.me())))
    run.wait(run.submit("go", (10, 4)))
    assert sorted(seen) == [10, 11, 12, 13]
    run.wait(run.submit("go"))
    assert sorted(seen[4:]) == list(range(120))


@pytest.mark.parametrize(
    ("request_", "kind", "text"),
    [
        ({"handler": "x"}, KeyError, "test has no handler 'x'"),
        ({"group": (0, 500)}, ValueError, "group (0, 500) is not inside 120 cores"),
        ({"group": (-1, 2)}, ValueError, "group (-1, 2) is not inside 120 cores"),
        ({"group": 4}, ValueError, "group 4: a group is (first core, count)"),
        ({"args": range(11)}, ValueError, "11 arguments; a command has 10"),
        ({"args": [-1]}, ValueError, "arguments are 32-bit unsigned words"),
        ({"args": [2**32]}, ValueError, "arguments are 32-bit unsigned words"),
        ({"args": [float("nan")]}, ValueError, "arguments are 32-bit unsigned words"),
        ({"args": 5}, ValueError, "args is a list of words, as in args=[5]"),
        ({"handler": 240}, ValueError, "handler 240: not NOP and not in 1..KM_HANDLER_USER_MAX"),
    ],
)
def test_a_bad_command_is_refused_in_the_frameworks_words(run, request_, kind, text):
    with pytest.raises(kind) as caught:
        run.submit(**{"handler": "go", **request_})
    assert caught.value.args == (text,)
    assert run.submit("go") == 1


def test_a_tensor_in_place_of_its_address_is_named_as_the_cause(session, run):
    with pytest.raises(ValueError, match=r"pass tensor\.address"):
        run.submit("go", args=[session.tensor([[1]], "uint32")])


def test_stop_drains_the_commands_and_then_refuses_more(run):
    for _ in range(9):
        run.submit("go", (0, 2))
    assert run.stop().commands == run.stop().commands == 9
    with pytest.raises(km.KomorebiError, match="^the run is stopped\n"):
        run.submit("go")


def test_after_a_wait_timeout_the_command_goes_on(run):
    handle = run.submit("go", (0, 1), [400_000_000])
    with pytest.raises(km.WaitTimeout) as caught:
        run.wait(handle, timeout=0.05)
    assert caught.value.pending == [handle]
    assert run.wait(handle).microseconds == pytest.approx(400e6 / 1350, rel=1e-3)


def test_a_missed_deadline_ends_the_run_in_the_cards_words_and_allows_another(session, run):
    with pytest.raises(km.CommandTimeout) as caught:
        run.wait(run.submit("go", (3, 1), [3_200_000_000]))
    error = caught.value
    assert str(error) == (
        "command 1 timed out: slot 0, sequence 1, group first 3 count 1; not reported: core 3 "
        "reader gave up (stop) in next writer gave up (stop) in complete"
    )
    assert (error.handle, error.slot, error.sequence) == (1, 0, 1)
    assert (error.group, error.cores, run.stopped) == ((3, 1), [3], True)
    again = session.load(program(writer=spin), deadline=5.0)
    assert again.wait(again.submit("go", (3, 1), [3_200_000_000])).kind == "done"


def test_time_behind_earlier_commands_counts_against_the_deadline(run):
    handles = [run.submit("go", (0, 1), [800_000_000]) for _ in range(2)]
    with pytest.raises(km.CommandTimeout, match="command 2 timed out"):
        run.wait(handles)


def test_a_timed_wait_gives_up_at_the_runs_limit(session):
    def late(core, command):
        core.spin(2_000_000)
        core.cb_reserve_back(IN, 1)
        core.cb_push_back(IN, 1)

    waiting = program(reader=late, writer=lambda core, command: core.wait_front(IN, 1))
    run = session.load(waiting, wait=0.001)
    with pytest.raises(km.CommandTimeout, match=r"writer gave up \(limit\) in data"):
        run.wait(run.submit("go", (0, 1)))


def test_commands_on_different_cores_overlap_unless_exclusive_holds_them_back(run):
    work = [1_000_000]
    first, beside = run.wait([run.submit("go", (n, 1), work) for n in (0, 1)])
    assert beside.start < first.end
    handles = [
        run.submit("go", (0, 2), work),
        run.submit("go", (1, 2), work, exclusive=True),
        run.submit("go", (9, 1), work),
    ]
    first, exclusive, behind = run.wait(handles)
    assert first.end <= exclusive.start <= behind.start


def test_depth_limits_the_commands_in_flight(session):
    run = session.load(km.Program("deep", {"writer": each_command(spin)}, depth=2))
    events = run.wait([run.submit(1, (n, 1), [1_000_000]) for n in range(3)])
    assert events[1].start < events[0].end <= events[2].start


def test_each_kernel_gets_its_own_words_from_args_and_compile_args(session):
    seen = {}

    def kernel(core):
        seen[repr(core)] = (core.arg(0), core.get_compile_time_arg_val(0))
        each_command(idle)(core)

    wordy = km.Program(
        "words",
        dict.fromkeys(("reader", "compute", "writer"), kernel),
        args=lambda core: ([core], [core + 100], [core + 200]),
        compile_args={"movement": [1], "compute": [2]},
    )
    run = session.load(wordy)
    run.wait(run.submit(1, (7, 1)))
    assert seen == {
        "<the reader of core 7>": (7, 1),
        "<the writer of core 7>": (107, 1),
        "<the compute of core 7>": (207, 2),
    }


def test_a_sharded_tensor_has_one_row_in_each_cores_l1(session):
    def double(core, command):
        row = core.l1(command.a0, "int32", 4)
        for index, value in enumerate(row):
            row[index] = 2 * value

    data = np.arange(-12, 12).reshape(6, 4)
    tensor = session.tensor(data, "int32", shard_grid=(3, 2))
    run = session.load(program(reader=double))
    run.submit("go", (12, 3), [tensor.address])
    run.stop()
    np.testing.assert_array_equal(tensor.read(), data * ([[1]] * 3 + [[2]] * 3))


def test_scalar_work_in_l1_costs_time_by_the_element_and_wraps_like_cpp(session):
    def fill(core, command):
        words = core.l1(core.get_write_ptr(IN), "uint32", command.a0)
        words[:] = -1
        core.result(words[0])

    run = session.load(program(writer=fill))
    events = [run.wait(run.submit("go", (0, 1), [n], result=True)) for n in (1, 101, 201)]
    assert events[0].result == 2**32 - 1
    assert events[2].cycles - events[1].cycles == events[1].cycles - events[0].cycles > 100


@pytest.mark.parametrize(
    ("settings", "kind", "text"),
    [
        ({"handlers": {"go": 240}}, ValueError, "not in 1..239"),
        ({"handlers": {"go": 0}}, ValueError, "not in 1..239"),
        ({"compile_args": {"mover": []}}, ValueError, "compile_args for 'mover'"),
        ({"compute": {"fidelity": "LoFi"}}, km.ProgramError, "no compute setting 'fidelity'"),
        ({"depth": 65}, ValueError, "1 to 64"),
        ({"kernels": {"movement": idle, "reader": idle}}, km.ProgramError, "replaces both"),
        ({"kernels": {"reader": None}}, km.ProgramError, "without calling it"),
        ({"buffers": [km.Buffer(1, "uint32")] * 2}, km.ProgramError, "two buffers"),
    ],
)
def test_a_bad_program_is_refused_when_it_is_made(settings, kind, text):
    with pytest.raises(kind, match=text):
        km.Program("bad", **{"kernels": {}, **settings})


def test_handlers_are_read_from_a_header(tmp_path):
    header = tmp_path / "handlers.hpp"
    header.write_text(
        "constexpr uint32_t kHandlerOnlyOne = 0x10u;\n// constexpr uint32_t kHandlerOld = 3;\n"
        "constexpr uint32_t kHandlerAdd = 2;\n",
        encoding="utf-8",
    )
    assert km.Program("named", {}, handlers=header).handlers == {"only_one": 16, "add": 2}


def test_the_errors_have_the_frameworks_ancestry():
    assert km.CommandTimeout.__mro__[1:4] == (km.KernelFailed, km.KomorebiError, RuntimeError)
    assert km.L1BudgetError.__mro__[1:3] == (km.ProgramError, km.KomorebiError)
    assert issubclass(km.KernelFault, km.KernelFailed)
    assert not issubclass(km.WaitTimeout, km.KernelFailed)


def test_partition_gives_contiguous_shares_with_the_extras_first():
    assert [km.partition(10, rank, 4) for rank in range(4)] == [(0, 3), (3, 3), (6, 2), (8, 2)]
