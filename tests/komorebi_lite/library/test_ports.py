import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite.cpp import CppKernel
from tests.komorebi_lite.card.rig import each_command
from tests.komorebi_lite.library.twins import KERNELS, in_both, pack, tiles, timeout_of

OWN, OUT, ARRIVAL = 1, 16, km.Arrival(0, 22, 2)
BUFFERS = [km.Buffer(n, "bfloat16", pages=pages) for n, pages in ((0, 22), (OWN, 2), (OUT, 2))]


def reader(core, command):
    group, source = km.group_of(command, core.me()), core.accessor(command.a0)
    core.reserve(OWN, 2)
    for tile in range(2):
        address = core.get_write_ptr(OWN) + 2048 * tile
        core.noc_async_read_page(2 * group.rank + tile, source, address)
    core.noc_async_read_barrier()
    core.cb_push_back(OWN, 2)
    km.reduce_arrive(core, ARRIVAL, group, command.a2)


def compute(core, command):
    def add(slot):
        for tile in range(2):
            core.copy_init(ARRIVAL.cb)
            core.copy_tile(ARRIVAL.cb, km.slot_page(ARRIVAL, slot) + tile, 2)
            core.add_binary_tile_init()
            core.add_binary_tile(tile, 2, tile)

    core.wait_front(OWN, 2)
    core.tile_regs_acquire()
    core.copy_init(OWN)
    for tile in range(2):
        core.copy_tile(OWN, tile, tile)
    core.cb_pop_front(OWN, 2)
    km.reduce(core, ARRIVAL, km.group_of(command, core.me()), command.a2, add)
    pack(core, OUT, 2)


def writer(core, command):
    group = km.group_of(command, core.me())
    if km.reduce_emit(core, ARRIVAL, group, command.a2, OUT, 2) and group.rank == 0:
        km.reduce_result(core, OUT, 2)
        for tile in range(2):
            address = core.get_read_ptr(OUT) + 2048 * tile
            core.noc_async_write_page(tile, core.accessor(command.a1), address)
        core.noc_async_write_barrier()
        core.cb_pop_front(OUT, 2)


compute.before = lambda core: core.compute_kernel_hw_startup(OWN, OUT)
BODIES = {"reader": reader, "compute": compute, "writer": writer}


@pytest.mark.parametrize("form", [km.REDUCE_OWNER, km.REDUCE_TREE])
@pytest.mark.parametrize("size", [1, 2, 7, 12])
def test_a_reduction_gives_the_sum_in_both_languages(form, size):
    source, commands = tiles(2 * size), [((5, size), [1 - form]), ((5, size), [form])]
    total = in_both("reduce", BODIES, source, 2, commands, buffers=BUFFERS)
    assert np.array_equal(total, source.reshape(size, 2, 32, 32).sum(axis=0))


SEND = b"""#include "komorebi/device/km_port.hpp"
void kernel_main() { km::Writer core; core.run([&](const km_command_t& cmd) {
    if (core.me() == 0) return core.wait_front(0, 2) && (core.result(
        km::l1(get_read_ptr(0))[0] * km::l1(get_read_ptr(0))[16]), cb_pop_front(0, 2), true);
    return km::emit(core, cmd, {0, 2}, 1, 1, 0, cmd.a0, core.me() - 1 + cmd.a1); }); }"""
RECEIVE = b"""#include "komorebi/device/km_port.hpp"
void kernel_main() { km::Reader core; core.run([&](const km_command_t& cmd) {
    if (core.me() == 0) return (void)km::arrive(core, cmd, {0, 2}, 3, 2);
    core.reserve(1, 1); km::l1(get_write_ptr(1))[0] = 5 + core.me(); cb_push_back(1, 1); }); }"""


def send(core, command):
    if core.me():
        km.emit(core, km.Arrival(0, 2), 1, 1, 0, command.a0, core.me() - 1 + command.a1)
    elif core.wait_front(0, 2):
        words = core.l1(core.get_read_ptr(0), count=17)
        core.result(int(words[0] * words[16]))
        core.cb_pop_front(0, 2)


def receive(core, command):
    if core.me() == 0:
        km.arrive(core, km.Arrival(0, 2), 3, 2)
    elif core.reserve(1, 1):
        core.l1(core.get_write_ptr(1))[0] = 5 + core.me()
        core.cb_push_back(1, 1)


@pytest.fixture(params=["Python", "C++"])
def gather(request):
    """Cores 1 and 2 each send a word to port `port` of core 0, which waits on port 3."""
    kernels = {"reader": each_command(receive), "writer": each_command(send)}
    if request.param == "C++":
        texts = {"reader": RECEIVE, "writer": SEND}
        kernels = {it: CppKernel(text, KERNELS / f"{it}.cpp") for it, text in texts.items()}
    buffers = [km.Buffer(0, "uint32", 64, 2), km.Buffer(1, "uint32", 64)]

    def run(port=3, shift=0, commands=1, exclusive=True):
        with km.Session() as session:
            loaded = session.load(km.Program("gather", kernels, buffers))
            words = [port, shift]
            handles = [loaded.submit(1, (0, 3), words, exclusive, True) for _ in range(commands)]
            return [event.result for event in loaded.wait(handles)]

    return run


def test_each_emit_lands_in_its_slot(gather):
    assert gather(commands=3) == [42] * 3


def test_a_wrong_port_times_out_in_the_cards_words(gather):
    line, why = timeout_of(lambda: gather(port=2))
    assert line.endswith("core 0 reader gave up (stop) in port writer gave up (stop) in data")
    assert "port 3 holds 0" in why


def test_a_slot_past_the_arrival_is_a_bad_item(gather):
    line, why = timeout_of(lambda: gather(shift=1))
    assert "core 2 reader gave up (stop) in next writer gave up (bad_item) in emit" in line
    assert "slot 2 starts at page 2" in why


def test_ports_without_exclusive_are_a_race(gather):
    with pytest.raises(km.KernelFault, match="nothing orders the two"):
        gather(commands=2, exclusive=False)
