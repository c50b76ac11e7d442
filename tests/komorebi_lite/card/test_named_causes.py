"""A fault whose run shows why it happened says why, and gives no advice that does not apply."""

import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, OUT, assert_says, complaint, fetch, idle, play, store


def fetching_pairs(step, pushed=2):
    def reader(core, command):
        source = core.accessor(command.a0)
        for page in range(0, command.a2, 2):
            core.cb_reserve_back(IN, 2)
            for at in range(2):
                core.noc_async_read_page(page + at, source, core.get_write_ptr(IN) + at * step)
            core.noc_async_read_barrier()
            core.cb_push_back(IN, pushed)

    return reader


@pytest.mark.parametrize("step", [1, 64, 1024, 2112])
def test_a_wrong_step_between_pages_is_told_the_size_of_a_page(step):
    text = complaint(reader=fetching_pairs(step), writer=store)
    assert_says(text, "2,048 bytes apart", "step")


def test_a_step_that_leaves_the_buffer_is_not_told_where_addresses_come_from():
    text = complaint(
        reader=fetching_pairs(4096), writer=store, buffers=[km.Buffer(IN, "bfloat16", pages=2)]
    )
    assert_says(text, "just past the end of buffer 0")


def test_a_block_that_crosses_the_end_is_traced_to_the_short_push():
    text = complaint(reader=fetching_pairs(2048, pushed=1), writer=store)
    assert_says(text, "took 2 pages, and then did a push of only 1", "cb_push_back(IN, pushed)")


def test_two_waits_for_one_page_do_not_allow_a_pop_of_two():
    def writer(core, command):
        core.cb_wait_front(IN, 1)
        core.cb_wait_front(IN, 1)
        core.cb_pop_front(IN, 2)

    assert_says(complaint(reader=fetch, writer=writer), "all for the same front page")


def test_an_address_that_is_kept_past_its_pop_is_traced_to_the_pop():
    def writer(core, command):
        core.cb_wait_front(IN, 1)
        address = core.get_read_ptr(IN)
        core.cb_pop_front(IN, 1)
        core.noc_async_write_page(0, core.accessor(command.a1), address)

    assert_says(
        complaint(reader=fetch, writer=writer), "already popped", "core.cb_pop_front(IN, 1)"
    )


def test_a_block_product_lists_the_tiles_that_it_takes():
    def compute(core, command):
        core.compute_kernel_hw_startup(IN, IN, OUT, order=km.SrcOrder.Reverse)
        core.matmul_block_init(IN, IN, 0, 1, 2, 5)
        core.cb_wait_front(IN, 2)
        core.tile_regs_acquire()
        core.matmul_block(IN, IN, 0, 0, 0, 0, 1, 2, 5)

    assert_says(complaint(reader=fetch, compute=compute), "tiles 0, 5", "kt = 5 apart")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda core: core.matmul_init(IN, IN, order=0), "belongs to compute_kernel_hw_startup"),
        (lambda core: core.reduce_init(IN, IN, OUT, {}), "write `**` before it"),
    ],
)
def test_a_call_with_the_wrong_arguments_is_told_its_own(call, words):
    assert_says(complaint(TypeError, compute=lambda core, command: call(core)), words)


def test_a_kernel_that_is_left_out_of_the_program_is_named():
    def writer(core, command):
        store(core, command, OUT)

    text = complaint(km.CommandTimeout, tiles=1, reader=fetch, writer=writer)
    assert_says(text, "The program has no compute kernel")


def test_signals_from_too_many_cores_are_not_blamed_on_a_missing_reset():
    def reader(core, command):
        word = core.get_semaphore(0)
        if core.me():
            core.noc_semaphore_inc(core.core_noc(0, word), 1)
        else:
            core.spin(5000)
            core.noc_semaphore_wait(word, 1)

    text = complaint(km.CommandTimeout, cores=4, semaphores=[0], reader=reader, writer=idle)
    assert "cores 1-3 each signalled this core once" in text and "reset" not in text


@pytest.mark.parametrize(("word", "words"), [(-9, "subtraction"), (2**40, "needs 41 bits")])
def test_a_result_that_is_no_word_is_told_why(word, words):
    assert_says(complaint(writer=lambda core, command: core.result(word)), words)


def test_only_a_kernels_own_pops_move_its_read_pointer():
    """tt-metal's dataflow_api.h keeps both pointers in each CPU's own local interface."""
    seen = []

    def reader(core, command):
        for _ in range(command.a2):
            core.cb_reserve_back(IN, 2)  # So every earlier page has been popped.
            seen.append(core.get_read_ptr(IN))
            core.cb_push_back(IN, 1)

    def writer(core, command):
        for _ in range(command.a2):
            core.cb_wait_front(IN, 1)
            core.cb_pop_front(IN, 1)

    play(reader=reader, writer=writer)
    assert len(seen) == 4 and len(set(seen)) == 1


def test_a_tile_that_lands_across_two_pages_is_not_computed_with():
    def compute(core, command):
        core.compute_kernel_hw_startup(IN, IN, OUT)
        core.copy_init(IN)
        core.cb_wait_front(IN, 4)
        core.tile_regs_acquire()
        core.copy_tile(IN, 1, 0)

    def reader(core, command):
        core.cb_reserve_back(IN, 4)
        core.noc_async_read_page(0, core.accessor(command.a0), core.get_write_ptr(IN) + 3072)
        core.noc_async_read_barrier()
        core.cb_push_back(IN, 4)

    buffers = [km.Buffer(it, "bfloat16", pages=4) for it in (IN, OUT)]
    text = complaint(buffers=buffers, reader=reader, compute=compute)
    assert_says(text, "only a part of a tile", "1,024 bytes into page 1")
