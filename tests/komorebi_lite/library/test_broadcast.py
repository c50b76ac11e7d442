import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite.library.broadcast import OUTSIDE
from tests.komorebi_lite.library.twins import LANGUAGES, in_both, pack, run, tiles, timeout_of

GROUP, NOCS = km.layout.Group(0, 36), km.Session().nocs()
FIELDS = km.abi.struct_fields(km.abi.headers().device[-1], "BroadcastArgs")


def reader(core, command):
    line = km.Broadcast(core, command)
    if not (line.ok() and line.included()):
        return
    for block in range(command.a2):
        if not line.sender():
            line.arrive(block)
            continue
        address, source = line.reserve(block), core.accessor(command.a0)
        for tile in range(2):
            core.noc_async_read_page(2 * block + tile, source, address + 2048 * tile)
        line.cast(block)
    line.finish()


def compute(core, command, pops=True, ends=True):
    if core.arg(0):
        core.tile_regs_acquire()
        for _ in range(command.a2):
            km.broadcast_receive(core, 0, 2)
            core.add_tiles(0, 0, 0, 1, 0)
            if pops or core.me() == 0:
                km.broadcast_done(core, 0, 2)
        if ends:
            km.broadcast_end(core, 0, 2, command.a3, command.a2)
        pack(core, 16, 1)


def start(core):
    core.compute_kernel_hw_startup(0, 0, 16)
    core.add_init(0, 0, True)


def writer(core, command):
    if core.arg(0) and core.wait_front(16, 1):
        core.noc_async_write_page(core.me(), core.accessor(command.a1), core.get_read_ptr(16))
        core.noc_async_write_barrier()
        core.cb_pop_front(16, 1)


def words(rect, along, window=4, noc=0, group=GROUP):
    where = (NOCS.grid, NOCS.panels, group, rect, along, noc, NOCS.noc0, NOCS.noc_xy)
    return km.layout.broadcast_args(*where, (1, 0, window, 2))


def program(named, blocks, window, pages=None, commands=2, **slips):
    def args(core):
        inside = [named[core]["rank"] != OUTSIDE]
        return [named[core][field] for field in FIELDS], inside, inside

    def body(core, command):
        compute(core, command, **slips)

    body.before = start
    bodies = {"reader": reader, "compute": body, "writer": writer}
    buffers = [km.Buffer(0, "bfloat16", pages=pages or 2 * window), km.Buffer(16, "bfloat16")]
    arguments = ("broadcast", bodies, tiles(2 * blocks), 36, [(GROUP, [blocks, window])] * commands)
    return arguments, {"buffers": buffers, "args": args}


@pytest.mark.parametrize(
    ("rect", "along", "blocks", "window"),
    [((3, 0, 4, 2), "row", 9, 4), ((1, 0, 2, 3), "column", 5, 1), ((0, 1, 12, 1), "row", 3, 8)],
)
def test_every_core_of_the_rectangle_gets_every_block(rect, along, blocks, window):
    arguments, settings = program(words(rect, along, window), blocks, window)
    sums = in_both(*arguments, **settings).reshape(3, 12, 32, 32)
    expected, (x, y, columns, rows) = np.zeros_like(sums), rect
    expected[y : y + rows, x : x + columns] = tiles(2 * blocks).sum(axis=0)
    assert np.array_equal(sums, expected)


def test_the_words_follow_the_nocs_direction_and_the_panels():
    assert " ".join(FIELDS) == (
        "broadcast group rank receivers sender mc_start mc_end noc cb window pages"
    )
    forward, back = (words((4, 1, 5, 1), "row", noc=noc) for noc in (0, 1))
    assert list(forward[0]) == FIELDS
    assert [forward[core]["rank"] for core in range(15, 22)] == [OUTSIDE, 0, 1, 0, 1, 2, OUTSIDE]
    assert [back[core]["sender"] for core in range(16, 21)] == [17, 17, 20, 20, 20]
    assert (back[20]["mc_start"], back[20]["mc_end"]) == (11 + (3 << 16), 10 + (3 << 16))
    assert back[0]["group"] == 36 << 16


@pytest.mark.parametrize(
    ("rect", "window", "says"),
    [((8, 0, 5, 1), 4, "the grid"), ((0, 2, 2, 2), 4, "the group"), ((0, 0, 2, 1), 9, "1 to 8")],
)
def test_impossible_words_are_refused(rect, window, says):
    with pytest.raises(ValueError, match=says):
        words(rect, "row", window)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("options", "pages", "says"),
    [({"group": (0, 48)}, 8, "made for the group"), ({"noc": 1}, 8, "NoC 1"), ({}, 6, "4 x 2")],
)
def test_words_that_do_not_fit_are_a_bad_broadcast(language, options, pages, says):
    arguments, settings = program(words((0, 0, 3, 1), "row", **options), 2, 4, pages)
    line, why = timeout_of(lambda: run(language, *arguments, **settings))
    assert "core 0 reader gave up (bad_broadcast)" in line
    assert says in why


@pytest.mark.parametrize(("blocks", "where"), [(9, "broadcastfree"), (2, "broadcastdone")])
def test_a_receiver_that_never_pops_stops_the_sender(blocks, where):
    arguments, settings = program(words((0, 0, 2, 1), "row"), blocks, 4, pops=False, ends=False)
    line, why = timeout_of(lambda: run("Python", *arguments, **settings))
    assert f"core 0 reader gave up (stop) in {where}" in line
    assert "never popped" in why
