"""The handshake of tt-metal's multicast matmul, on both movers at once, raises no alarm."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import OUT, TILE_BYTES, numbered_tiles, play

pytestmark = pytest.mark.filterwarnings("error::komorebi_lite.KernelWarning")

INVALID, VALID, SKIP = range(3)
ROWS, COLUMNS, ROUNDS = 2, 8, 4


class Line:
    """A row on NoC 0 or a column on NoC 1. The row's rectangle also covers idle cores."""

    def __init__(self, core):
        self.core, self.buffer = core, int(isinstance(core, km.Writer))
        y, x = divmod(core.me(), 12)
        if self.buffer:
            self.sender, self.corners = x, (x + 12 * (ROWS - 1), x + 12)
            self.ready_count = self.dests = ROWS - 1
        else:
            self.sender, self.corners = 12 * y, (12 * y + 1, 12 * y + 11)
            self.ready_count, self.dests = COLUMNS - 1, 11
        self.ready, self.flag = (core.get_semaphore(2 * self.buffer + n) for n in range(2))
        self.sends = core.me() == self.sender

    def on_all(self, address):
        start, end = map(km.noc_xy, self.corners)
        return self.core.get_noc_multicast_addr(*start, *end, address)

    def gather(self):
        self.core.noc_semaphore_wait(self.ready, self.ready_count)
        self.core.noc_semaphore_set(self.ready, 0)

    def ask(self):
        self.core.noc_semaphore_set(self.flag, INVALID)
        self.core.noc_semaphore_inc(self.core.core_noc(self.sender, self.ready), 1)

    def raise_flag(self):
        self.core.noc_semaphore_set_multicast(self.flag, self.on_all(self.flag), self.dests)

    def announce(self, word):
        """The flag alone carries a word, as for a batch that is to be skipped."""
        core = self.core
        if self.sends:
            self.gather()
            core.noc_semaphore_set(self.flag, word)
            self.raise_flag()
            core.noc_async_writes_flushed()
            core.noc_semaphore_set(self.flag, VALID)
        else:
            self.ask()
            core.noc_semaphore_wait_min(self.flag, VALID)
            assert core.l1(self.flag)[0] == word

    def share(self, source, page):
        """A block of two pages, of which the second is padding."""
        core = self.core
        core.cb_reserve_back(self.buffer, 2)
        if self.sends:
            at = core.get_write_ptr(self.buffer)
            core.noc_async_read_page(page, source, at)
            core.noc_async_read_barrier()
            self.gather()
            core.noc_async_write_multicast(at, self.on_all(at), 2 * TILE_BYTES, self.dests, True)
            core.noc_async_writes_flushed()
            self.raise_flag()
        else:
            self.ask()
            core.noc_semaphore_wait(self.flag, VALID)
        core.cb_push_back(self.buffer, 2)


def works(core):
    return core.me() % 12 < COLUMNS


def compute(core, command):
    for _ in range(ROUNDS * works(core)):
        core.cb_wait_front(0, 2)
        core.cb_wait_front(1, 2)
        core.cb_reserve_back(OUT, 1)
        core.tile_regs_acquire()
        core.add_tiles(0, 1, 0, 0, 0)
        core.tile_regs_commit()
        core.tile_regs_wait()
        core.pack_tile(0, OUT)
        core.tile_regs_release()
        core.cb_push_back(OUT, 1)
        core.cb_pop_front(0, 2)
        core.cb_pop_front(1, 2)


compute.before = lambda core: (core.compute_kernel_hw_startup(0, 1, OUT), core.add_init(0, 1))


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("delay", [0, 3000])
def test_the_two_dimensional_multicast_runs_clean(depth, delay):
    def mover(core, command):
        if not works(core):
            return
        line = Line(core)
        if line.sends:
            core.noc_semaphore_set(line.flag, VALID)
        for turn in range(ROUNDS):
            core.spin(delay * ((core.me() + turn) % 3))
            line.announce(SKIP if turn % 2 else VALID)
            line.share(core.accessor(command.a0), turn + ROUNDS * line.buffer)
            if line.buffer:
                core.cb_wait_front(OUT, 1)
                if turn == ROUNDS - 1:
                    target = core.accessor(command.a1)
                    core.noc_async_write_page(core.me(), target, core.get_read_ptr(OUT))
                    core.noc_async_write_barrier()
                core.cb_pop_front(OUT, 1)
        core.noc_async_atomic_barrier()
        core.noc_async_write_barrier()

    buffers = [km.Buffer(index, "bfloat16", pages=2 * depth) for index in (0, 1, OUT)]
    kernels = {"reader": mover, "compute": compute, "writer": mover}
    values, _ = play(24, 24, commands=2, buffers=buffers, semaphores=[0] * 4, **kernels)
    tiles = numbered_tiles(24).reshape(24, 32, 32)
    results = values.reshape(ROWS, 12, 32, 32)[:, :COLUMNS]
    assert np.all(results == tiles[ROUNDS - 1] + tiles[2 * ROUNDS - 1])
