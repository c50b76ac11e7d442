"""Tilize and untilize on the card, against NumPy's own slicing."""

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.compute_unit.bench import OUT, A, play, start


def wide(tiles):
    return np.random.default_rng(tiles).integers(-120, 120, (32, 32 * tiles))


def cut(rows):
    return np.stack(np.hsplit(rows, rows.shape[1] // 32))


def as_packed(stack):
    """The numbers of tiles in the order of their bytes: face after face."""
    return np.reshape(stack, (-1, 2, 16, 2, 16)).swapaxes(2, 3).ravel()


def tilize(core, block=3, init=3, then=lambda core: core.tilize_uninit(A, OUT)):
    start(core)
    core.tilize_init(A, init, OUT)
    core.cb_reserve_back(OUT, 3)
    core.tilize_block(A, block, OUT)
    core.cb_push_back(OUT, 3)
    then(core)


def untilize(core, block_ct=2, full_ct=2, init=None, column=0):
    start(core)
    core.pack_untilize_init(A, OUT, block_ct=init or block_ct, full_ct=full_ct)
    core.cb_reserve_back(OUT, full_ct)
    for each in range(full_ct // block_ct):
        core.pack_untilize_block(A, 1, OUT, column + each, block_ct=block_ct, full_ct=full_ct)
    core.cb_push_back(OUT, full_ct)


@pytest.mark.parametrize(
    ("rows", "tiles"), [("bfloat16", "bfloat16"), ("float32", "bfp8_b"), ("int32", "int32")]
)
def test_rows_become_tiles(rows, tiles):
    pages = wide(3).reshape(3, 32, 32)
    made = play(tilize, pages, results=3, layout="row", formats=(rows, rows, tiles))
    np.testing.assert_array_equal(made, cut(wide(3)))


@pytest.mark.parametrize(("block_ct", "full_ct"), [(1, 1), (8, 8), (2, 6)])
def test_tiles_become_rows_block_by_block(block_ct, full_ct):
    rows = wide(block_ct)
    made = play(lambda core: untilize(core, block_ct, full_ct), cut(rows), results=full_ct)
    np.testing.assert_array_equal(as_packed(made), np.tile(rows, full_ct // block_ct).ravel())


def test_registers_are_packed_as_rows():
    rows = wide(4).reshape(64, 64)

    def body(core):
        start(core)
        core.copy_init(A)
        core.pack_untilize_dest_init(OUT, block_ct=2)
        core.cb_reserve_back(OUT, 4)
        core.tile_regs_acquire()
        for i in range(4):
            core.copy_tile(A, i, i)
        core.tile_regs_commit()
        core.tile_regs_wait()
        core.pack_untilize_dest(OUT, 2, block_ct=2)
        core.tile_regs_release()
        core.cb_push_back(OUT, 4)

    made = play(body, [*cut(rows[:32]), *cut(rows[32:])], results=4)
    np.testing.assert_array_equal(as_packed(made), rows.ravel())


def test_each_tile_keeps_the_unpacker_and_the_packer_as_busy_as_a_copy_does():
    with km.recording() as loads:
        play(tilize, cut(wide(3)), results=3, layout="row")
    busy = [loads[0].trace.count("unit_cycles", subject=unit) for unit in ("unpack", "pack")]
    assert busy == [3 * (32 + 13), 3 * (32 + 1)]


def in_a_round(core):
    start(core)
    core.tilize_init(A, 3, OUT)
    core.tile_regs_acquire()
    core.tilize_block(A, 3, OUT)


def pack_after_untilize(core):
    untilize(core)
    core.tile_regs_acquire()
    core.tile_regs_commit()
    core.tile_regs_wait()
    core.pack_tile(0, OUT)


@pytest.mark.parametrize(
    ("body", "layout", "says"),
    [
        (tilize, "tile", "tiles already"),
        (lambda core: tilize(core, init=2), "row", "set up for rows of 2"),
        (lambda core: tilize(core, 96, 96), "row", "need a wait for 96 pages"),
        (lambda core: tilize(core, then=lambda it: it.copy_init(A)), "row", "tilize_uninit"),
        (in_a_round, "row", "makes its own rounds"),
        (untilize, "row", "compute needs tiles"),
        (lambda core: untilize(core, init=1), "tile", "set up for blocks of 1"),
        (lambda core: untilize(core, 2, 3), "tile", "must divide"),
        (lambda core: untilize(core, column=1), "tile", "counts blocks"),
        (pack_after_untilize, "tile", "pack_untilize_uninit"),
    ],
)
def test_a_classic_mistake_is_explained(body, layout, says):
    with pytest.raises(km.KernelFault, match=says):
        play(body, cut(wide(3)), results=3, layout=layout)
