"""Mistakes in moving data between DRAM and one core, and what the learner is told."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import (
    IN,
    TILE_BYTES,
    assert_says,
    complaint,
    fetch,
    numbered_tiles,
    play,
    program,
    store,
)


def start_read(core, command, page=0, offset=0):
    core.cb_reserve_back(IN, 1)
    address = core.get_write_ptr(IN) + offset
    core.noc_async_read_page(page, core.accessor(command.a0), address)
    return address


def start_write(core, command):
    core.cb_wait_front(IN, 1)
    core.noc_async_write_page(0, core.accessor(command.a1), core.get_read_ptr(IN))


@pytest.mark.parametrize(
    "instead",
    [
        lambda core: None,
        lambda core: core.spin(1_000_000),
        lambda core: core.noc_async_write_barrier(),
    ],
)
def test_a_push_before_the_read_barrier_is_a_race_however_long_the_kernel_waits(instead):
    def hasty(core, command):
        start_read(core, command)
        instead(core)
        core.cb_push_back(IN, 1)

    assert_says(
        complaint(reader=hasty),
        'Core 0, reader: pushes page 0 of buffer "in" while its own read is still in flight',
        "core.cb_push_back(IN, 1)",
        "core.noc_async_read_page(page,",
        "noc_async_read_barrier()",
        "On a card",
    )


@pytest.mark.parametrize(
    "use",
    [
        lambda core, command, address: core.l1(address)[0],
        lambda core, command, address: core.l1(address).__setitem__(0, 1),
        lambda core, command, address: core.noc_async_write_page(
            0, core.accessor(command.a1), address
        ),
    ],
)
def test_any_use_of_a_page_before_the_read_barrier_is_a_race(use):
    text = complaint(reader=lambda core, command: use(core, command, start_read(core, command)))
    assert_says(text, "still in flight", "noc_async_read_barrier()")


def test_two_reads_into_one_page_are_a_race():
    text = complaint(reader=lambda core, command: [start_read(core, command, n) for n in (0, 1)])
    assert_says(text, "give each its own page")


def test_a_pop_before_the_write_has_left_is_a_race():
    def hasty(core, command):
        start_write(core, command)
        core.cb_pop_front(IN, 1)

    assert_says(
        complaint(reader=fetch, writer=hasty),
        'pops page 0 of buffer "in" while its own write is still reading it',
        "core.noc_async_write_page(0,",
        "noc_async_write_barrier()",
    )


def test_a_flush_frees_the_page_and_the_runtime_finishes_the_writers_last_write():
    def flushing(core, command):
        start_write(core, command)
        core.noc_async_writes_flushed()
        core.cb_pop_front(IN, 1)

    values, _ = play(tiles=1, commands=2, reader=fetch, writer=flushing)
    np.testing.assert_array_equal(values, numbered_tiles(1))


def test_reading_back_a_page_that_was_only_flushed_is_a_race():
    def read_back(core, command):
        address, target = start_read(core, command), core.accessor(command.a1)
        core.noc_async_read_barrier()
        core.noc_async_write_page(0, target, address)
        core.noc_async_writes_flushed()
        core.noc_async_read_page(0, target, address)

    assert_says(complaint(reader=read_back), 'page 0 of tensor "target"', "write_barrier")


def test_a_kernel_that_ends_with_transfers_in_flight_is_told_which():
    def forgetful(core, command):
        address = start_read(core, command)
        core.noc_async_read_barrier()
        for page in range(4):
            core.noc_async_write_page(page, core.accessor(command.a1), address)

    assert_says(complaint(reader=forgetful), "ended with 4 writes unfinished", "write_barrier()")
    assert_says(complaint(writer=start_read), "ended with 1 read unfinished", "read_barrier()")


def test_addresses_that_are_aligned_differently_are_both_given():
    text = complaint(reader=lambda core, command: start_read(core, command, offset=16))
    assert_says(text, "is 16 past a multiple of 64", "the DRAM address 0x100000 is 0 past")


def test_a_write_needs_only_16_byte_alignment():
    def write_from(offset):
        def body(core, command):
            address = start_read(core, command)
            core.noc_async_read_barrier()
            core.noc_async_write(address + offset, core.accessor(command.a1).get_noc_addr(0), 32)

        return body

    values, _ = play(writer=write_from(32))
    np.testing.assert_array_equal(values[0, :16], numbered_tiles(4)[1, :16])
    assert_says(complaint(writer=write_from(4)), "4 past a multiple of 16")


@pytest.mark.parametrize(
    ("page", "phrase"),
    [
        (4, 'page 4 is past the end of tensor "source", which has pages 0 to 3'),
        (-1, "below zero"),
        (2 / 2, "Divide with //"),
    ],
)
def test_a_page_that_the_tensor_lacks_is_refused(page, phrase):
    assert_says(complaint(reader=lambda core, command: start_read(core, command, page)), phrase)


def test_one_transfer_cannot_span_two_dram_pages():
    def greedy(core, command):
        core.cb_reserve_back(IN, 2)
        source = core.accessor(command.a0).get_noc_addr(0)
        core.noc_async_read(source, core.get_write_ptr(IN), 2 * TILE_BYTES)

    assert_says(complaint(reader=greedy), "run past the end of the page", "another bank")


def test_a_buffers_number_is_not_its_address():
    text = complaint(reader=lambda core, c: core.noc_async_read_page(0, core.accessor(c.a0), IN))
    assert_says(text, "is in no buffer", "get_write_ptr")


def test_words_taken_in_another_order_than_the_hosts_are_shown():
    text = complaint(reader=lambda core, command: core.accessor(command.a2))
    assert_says(text, "no tensor starts at address 4", "order of the arguments", ", 4)")


def test_unpacking_the_wrong_number_of_words_shows_what_the_host_gave():
    def expects_two(core, command):
        source, tiles = command.args
        core.spin(source + tiles)

    text = complaint(ValueError, reader=expects_two)
    assert_says(text, "kernel of core 0", "source, tiles = command.args", "this command 3 words")


def test_a_word_of_args_that_was_never_given_is_refused():
    assert_says(complaint(writer=lambda core, _: core.arg(3)), "word 3", "given 0 words")


def test_two_cores_that_write_different_data_to_one_page_race():
    def own_tile(core, command):
        start_read(core, command, core.me())
        core.noc_async_read_barrier()
        core.cb_push_back(IN, 1)

    text = complaint(tiles=2, cores=2, reader=own_tile, writer=start_write)
    assert_says(text, 'overwrites page 0 of tensor "target"', "where this core's share starts")


def chain(session, **second):
    """Two commands on overlapping groups: core 1 reads what core 0 writes."""

    def on_first_core(body):
        return lambda core, command: body(core, command) if core.me() == command.first else None

    a, b, c = (session.tensor(numbered_tiles(2) * (n == 0), "bfloat16", "tile") for n in range(3))
    run = session.load(program(reader=on_first_core(fetch), writer=on_first_core(store)))
    run.submit("go", (0, 2), (a.address, b.address, 2))
    run.submit("go", (1, 2), (b.address, c.address, 2), **second)
    run.stop()
    return c.read()


def test_overlapping_commands_are_ordered_only_by_exclusive():
    np.testing.assert_array_equal(chain(km.Session(), exclusive=True), numbered_tiles(2))
    with pytest.raises(km.KernelFault, match="exclusive=True"):
        chain(km.Session())


def test_session_read_before_the_wait_earns_a_warning():
    session = km.Session()
    a, b = (session.tensor(numbered_tiles(1) * n, "bfloat16", "tile") for n in (1, 0))
    run = session.load(program(reader=fetch, writer=store))
    handle = run.submit("go", (0, 1), (a.address, b.address, 1))
    assert not (session.read(b)[0].view("<u2") & 0x7FFF).any()
    with pytest.warns(km.KernelWarning, match="call run.wait first"):
        run.wait(handle)


def test_a_result_set_off_the_first_core_reads_zero_with_a_warning():
    run = km.Session().load(program(writer=lambda core, _: core.me() and core.result(7)))
    with pytest.warns(km.KernelWarning, match="set on cores 1-2"):
        assert run.wait(run.submit("go", (0, 3), result=True)).result == 0


@pytest.mark.parametrize("word", [-1, 2**32, 1.5])
def test_a_result_outside_32_bits_is_refused(word):
    assert_says(complaint(writer=lambda core, _: core.result(word)), "not a 32-bit unsigned word")


def test_a_float_result_points_at_the_division():
    assert_says(complaint(writer=lambda core, _: core.result(82 / 2)), "Divide with //")


def test_an_index_outside_a_view_of_l1_is_refused():
    text = complaint(reader=lambda core, _: core.l1(core.get_write_ptr(IN), "uint32", 4)[4])
    assert_says(text, "index 4 is outside a view of 4")


def test_a_call_of_another_role_or_a_misspelt_one_is_pointed_out():
    text = complaint(compute=lambda core, _: core.noc_async_read_barrier())
    assert_says(text, "belongs to the reader and the writer")
    assert_says(complaint(reader=lambda core, _: core.cb_pushback(IN, 1)), "mean cb_push_back?")
