"""A wait changes no count, so several kernels may look at pages that nobody has popped."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import IN, OUT, assert_says, complaint, play


def settings(core, command):
    core.spin(2000)
    core.cb_reserve_back(IN, 1)
    core.l1(core.get_write_ptr(IN))[0] = 7
    core.cb_push_back(IN, 1)


def look(core, command):
    core.cb_wait_front(IN, 1)
    if isinstance(core, km.Writer):
        assert core.l1(core.get_read_ptr(IN))[0] == 7


def test_two_kernels_may_wait_for_a_page_that_neither_pops():
    with pytest.warns(km.KernelWarning, match='"in"'):
        play(reader=settings, compute=look, writer=look)


def test_one_may_pop_once_the_other_has_said_that_it_is_through():
    def computes(core, command):
        core.compute_kernel_hw_startup(IN, IN, OUT)
        core.copy_init(IN)
        core.cb_wait_front(IN, 1)
        core.spin(5000)
        core.tile_regs_acquire()
        core.copy_tile(IN, 0, 0)
        core.tile_regs_commit()
        core.tile_regs_wait()
        core.cb_reserve_back(OUT, 1)
        core.pack_tile(0, OUT)
        core.cb_push_back(OUT, 1)
        core.tile_regs_release()

    def fetches(core, command):
        core.cb_reserve_back(IN, 1)
        core.noc_async_read_page(0, core.accessor(command.a0), core.get_write_ptr(IN))
        core.noc_async_read_barrier()
        core.cb_push_back(IN, 1)

    def stores_both(core, command):
        for page, buffer in enumerate((IN, OUT)):
            core.cb_wait_front(buffer, 1)
            core.noc_async_write_page(page, core.accessor(command.a1), core.get_read_ptr(buffer))
        core.noc_async_write_barrier()
        core.cb_pop_front(IN, 1)
        core.cb_pop_front(OUT, 1)

    values, _ = play(tiles=2, reader=fetches, compute=computes, writer=stores_both)
    assert values.any()
    np.testing.assert_array_equal(values[:32], values[32:])


@pytest.mark.parametrize("delay", [0, 50_000])
def test_a_pop_that_can_come_before_the_others_wait_is_refused_whoever_is_first(delay):
    def pops(core, command):
        core.spin(delay)
        look(core, command)
        core.cb_pop_front(IN, 1)

    assert_says(complaint(reader=settings, compute=look, writer=pops), "both consume")
