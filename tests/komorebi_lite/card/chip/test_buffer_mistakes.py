"""Mistakes with circular buffers, and what the learner is told."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, OUT, assert_says, complaint, fetch, play, store


def start_copying(core, command):
    if command.sequence == 1:
        core.compute_kernel_hw_startup(IN, OUT)
        core.copy_init(IN)


def copy_front_tile(core, tile=0):
    core.tile_regs_acquire()
    core.copy_tile(IN, tile, 0)
    core.tile_regs_commit()
    core.cb_reserve_back(OUT, 1)
    core.tile_regs_wait()
    core.pack_tile(0, OUT)
    core.tile_regs_release()
    core.cb_push_back(OUT, 1)


def copy(core, command):
    start_copying(core, command)
    for _ in range(command.a2):
        core.cb_wait_front(IN, 1)
        copy_front_tile(core)
        core.cb_pop_front(IN, 1)


def store_out(core, command):
    store(core, command, OUT)


def never_pop(core, command):
    start_copying(core, command)
    for _ in range(command.a2):
        core.cb_wait_front(IN, 1)
        copy_front_tile(core)


def take(count, pop=True):
    def body(core, command):
        for _ in range(count):
            core.cb_wait_front(IN, 1)
            core.cb_pop_front(IN, pop)

    return body


def test_a_missing_pop_names_the_buffer_both_kernels_and_their_lines():
    text = complaint(km.CommandTimeout, cores=8, reader=fetch, compute=never_pop, writer=take(0))
    assert_says(text, "Deadlock on cores 0-7", "On a card this hangs")
    text = complaint(km.CommandTimeout, reader=fetch, compute=never_pop, writer=store_out)
    assert_says(
        text,
        "core 0 reader gave up (stop) in data writer gave up (stop) in cdone",
        'buffer "in" is full (2 of 2 pages)',
        'reader waits for room in buffer "in"',
        "core.cb_reserve_back(IN, 1)",
        "compute waited on it 4 times and never popped",
        "test_buffer_mistakes.py, line",
        "core.cb_wait_front(IN, 1)",
        "cb_pop_front",
    )


def test_a_missing_pop_may_show_only_commands_later():
    parts = {"tiles": 1, "reader": fetch, "compute": never_pop, "writer": store_out}
    assert_says(complaint(km.CommandTimeout, commands=3, **parts), "command 3 ", "never popped")
    with pytest.warns(km.KernelWarning, match='2 pages left in buffer "in" on core 0'):
        play(commands=2, **parts)


def test_the_writers_missing_pop_is_blamed_and_not_the_buffers_behind_it():
    def hoard(core, command):
        for _ in range(command.a2):
            core.cb_wait_front(OUT, 1)

    text = complaint(km.CommandTimeout, tiles=9, reader=fetch, compute=copy, writer=hoard)
    assert_says(text, 'Deadlock on core 0: buffer "out" is full', "writer waited on it 9 times")


def test_a_missing_push_names_the_page_that_is_still_reserved():
    text = complaint(
        km.CommandTimeout, reader=lambda core, _: core.cb_reserve_back(IN, 1), writer=store
    )
    assert_says(
        text,
        "reader gave up (stop) in next writer gave up (stop) in data",
        'buffer "in" is empty',
        "reserved 1 more that it has not pushed",
        "core.cb_reserve_back(IN, 1)",
        "cb_push_back",
    )


def test_a_second_pack_with_no_push_between_points_at_the_push():
    def never_push(core, command):
        start_copying(core, command)
        for _ in range(2):
            core.tile_regs_acquire()
            core.tile_regs_commit()
            core.cb_reserve_back(OUT, 1)
            core.tile_regs_wait()
            core.pack_tile(0, OUT)
            core.tile_regs_release()

    assert_says(complaint(compute=never_push), "packs tile 1 into", "cb_push_back missing?")


def test_a_consumer_that_expects_too_many_is_given_both_counts_and_the_commands_words():
    text = complaint(km.CommandTimeout, tiles=23, reader=fetch, writer=take(24))
    assert_says(text, "reader has finished", "reader pushed 23 pages", "writer popped 23", ", 23)")


def test_a_consumer_that_takes_too_few_is_given_both_counts():
    text = complaint(km.CommandTimeout, tiles=9, reader=fetch, writer=take(3))
    assert_says(
        text, "is full", "reader pushed 5 pages", "writer popped 3", "handles too few pages"
    )


def test_the_two_ends_on_different_buffers_are_both_shown():
    text = complaint(km.CommandTimeout, tiles=1, reader=fetch, writer=store_out)
    assert_says(
        text,
        'buffer "out": no kernel has reserved or pushed',
        'buffer "in": reader pushed 1 page; no kernel has waited on it',
    )


def test_a_cycle_of_waits_shows_both_buffers():
    def all_of_one_first(core, command):
        for buffer in (IN, IN, IN, OUT):
            core.cb_reserve_back(buffer, 1)
            core.cb_push_back(buffer, 1)

    text = complaint(km.CommandTimeout, reader=all_of_one_first, writer=store_out)
    assert_says(
        text, 'reader waits for room in buffer "in"', 'writer waits for 1 page of buffer "out"'
    )


@pytest.mark.parametrize("call", ["cb_reserve_back", "cb_wait_front"])
def test_asking_for_more_pages_than_exist_fails_at_once(call):
    text = complaint(reader=lambda core, _: getattr(core, call)(IN, 113))
    assert_says(text, '113 pages of buffer "in", which has 2', "can never succeed")


def test_a_block_that_does_not_divide_the_buffer_is_stopped_at_the_rings_end():
    def produce(core, command):
        for _ in range(11):
            core.cb_reserve_back(IN, 3)
            core.cb_push_back(IN, 3)

    def consume(core, command):
        for _ in range(11):
            core.cb_wait_front(IN, 3)
            core.cb_pop_front(IN, 3)

    ring = [km.Buffer(IN, "bfloat16", pages=32)]
    text = complaint(buffers=ring, reader=produce, writer=consume)
    assert_says(text, "3 pages from page 30 of 32 cross the end", "multiple of the block")


@pytest.mark.parametrize("neighbours", [[], [km.Buffer(OUT, "bfloat16")]])
def test_a_read_into_a_block_that_crosses_the_rings_end_is_named_as_that(neighbours):
    def produce(core, command):
        for _ in range(2):
            core.cb_reserve_back(IN, 3)
            for page in range(3):
                address = core.get_write_ptr(IN) + page * 2048
                core.noc_async_read_page(page, core.accessor(command.a0), address)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 3)

    ring = km.Buffer(IN, "bfloat16", pages=4)
    text = complaint(buffers=[ring, *neighbours], reader=produce, writer=store)
    assert_says(text, "3 pages from page 3 of 4 cross the end", "noc_async_read_page")


@pytest.mark.parametrize(("waited", "tile"), [(0, 0), (1, 1)])
def test_a_tile_that_was_not_waited_for_is_refused_even_when_it_has_arrived(waited, tile):
    def hasty(core, command):
        start_copying(core, command)
        core.spin(100_000)
        core.cb_wait_front(IN, waited)
        copy_front_tile(core, tile)

    text = complaint(reader=fetch, compute=hasty)
    assert_says(text, f'tile {tile} of buffer "in", which it has not waited for', "copy_tile(")


def test_a_tile_used_after_its_pop_is_refused():
    def early_pop(core, command):
        start_copying(core, command)
        take(1)(core, command)
        copy_front_tile(core)

    assert_says(complaint(reader=fetch, compute=early_pop), "from cb_wait_front until cb_pop_front")


@pytest.mark.parametrize("delay", [0, 100_000])
def test_sending_a_page_that_was_not_waited_for_is_refused(delay):
    def hasty(core, command):
        core.spin(delay)
        core.noc_async_write_page(0, core.accessor(command.a1), core.get_read_ptr(IN))

    assert_says(complaint(reader=fetch, writer=hasty), "which it has not waited for")


def test_a_pop_without_a_wait_is_refused():
    assert_says(complaint(reader=fetch, writer=take(1, pop=2)), "pops 2 pages", "waited for 1")


def test_reserving_twice_does_not_add_up():
    def twice(core, command):
        core.cb_reserve_back(IN, 1)
        core.cb_reserve_back(IN, 1)
        core.cb_push_back(IN, 2)

    assert_says(complaint(reader=twice), "pushes 2 pages", "has reserved 1", "same page twice")


def test_an_address_kept_past_its_push_is_refused():
    def hoisted(core, command):
        address = core.get_write_ptr(IN)
        for page in range(command.a2):
            core.cb_reserve_back(IN, 1)
            core.noc_async_read_page(page, core.accessor(command.a0), address)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, 1)

    assert_says(complaint(reader=hoisted, writer=store), "outside what it has reserved")


def test_two_consumers_of_one_buffer_are_both_named():
    text = complaint(reader=fetch, compute=copy, writer=store)
    assert_says(text, 'both consume buffer "in"', "compute", "writer", "its own buffer")
    assert text.count("core.cb_wait_front(") == 2


def test_two_producers_of_one_buffer_are_both_named():
    assert_says(complaint(reader=fetch, writer=fetch), "reader and writer both produce into")


def test_buffers_that_outgrow_l1_are_itemised():
    buffers = [km.Buffer(0, "float32", pages=300, name="big"), km.Buffer(1, "bfloat16", pages=128)]
    assert_says(
        complaint(km.L1BudgetError, buffers=buffers),
        "needs 1,490,944 bytes",
        "1,461,120: 29,824 too many",
        'buffer "big": 300 pages x 4,096 bytes = 1,228,800',
        "buffer 1: 128 pages x 2,048 bytes = 262,144",
    )


@pytest.mark.parametrize("pages", [1, 4])
def test_a_page_smaller_than_what_is_written_to_it_points_at_the_format(pages):
    text = complaint(buffers=[km.Buffer(IN, "bfp8_b", pages=pages)], reader=fetch, writer=store)
    assert_says(text, "2,048 bytes", "1,088", "format")


def test_a_buffer_of_another_format_than_its_tensor_is_refused():
    buffers = [km.Buffer(IN, "float32"), km.Buffer(OUT, "bfloat16")]
    text = complaint(buffers=buffers, reader=fetch, compute=copy, writer=store_out)
    assert_says(text, "declared as float32, but was filled with bfloat16")


def test_a_result_of_another_format_than_its_tensor_is_refused():
    buffers = [km.Buffer(IN, "bfloat16"), km.Buffer(OUT, "float32")]
    text = complaint(buffers=buffers, reader=fetch, compute=copy, writer=store_out)
    assert_says(text, 'writes a page of float32 into tensor "target", which holds bfloat16')


def test_a_page_pushed_without_a_pack_is_refused():
    def empty_handed(core, command):
        core.cb_reserve_back(OUT, 1)
        core.cb_push_back(OUT, 1)

    assert_says(complaint(compute=empty_handed, writer=store_out), "without packing a tile")


def test_an_undeclared_buffer_lists_the_declared_ones():
    text = complaint(reader=lambda core, _: core.cb_reserve_back(1, IN))
    assert_says(text, 'no buffer 1; the program has 0 ("in"), 16 ("out")')


def test_pages_may_stay_in_a_buffer_from_one_command_to_the_next():
    def first_only(core, command):
        if command.sequence == 1:
            fetch(core, command)

    def second_only(core, command):
        if command.sequence == 2:
            store(core, command)

    values, event = play(tiles=2, commands=2, reader=first_only, writer=second_only)
    assert np.count_nonzero(values) > 2000
    assert event.trace.notes == []
