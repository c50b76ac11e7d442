import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.rig import idle
from tests.komorebi_lite.library.twins import LANGUAGES, in_both, run, tiles, timeout_of


def copy(core, command, pairs=((0, 1), (0, 1))):
    ways = zip((km.MOVE_READ, km.MOVE_WRITE), command.args, pairs, strict=False)
    shape, pattern = (0, command.a2, command.a3, 1), km.Pattern.of(command.a4)
    km.Movement(core).move(
        *(km.Stream(way, core.accessor(at), *shape, pair, pattern) for way, at, pair in ways)
    )


def program(count, block, letters, bodies=None):
    commands = [((3, 1), [count, block, km.Pattern(letters).word])] * 2
    return "movement", bodies or {"movement": copy, "compute": idle}, tiles(count), count, commands


@pytest.mark.parametrize(
    ("count", "block", "letters"), [(16, 4, "AB"), (23, 2, "AAAB"), (5, 4, "B"), (3, 4, "BA")]
)
def test_both_movers_copy_a_tensor(count, block, letters):
    pair = km.BufferPair(0, 1, "bfloat16", 2048, (2 * block, block))
    assert np.array_equal(in_both(*program(count, block, letters), buffers=[pair]), tiles(count))


def test_a_mover_waits_for_whichever_stream_is_ready_first():
    def compute(core, command):
        for block in range(command.a2):
            half = km.Pattern.of(command.a4).mover(block)
            core.spin(3000)
            core.cb_wait_front(half, 1)
            core.tile_regs_acquire()
            core.copy_tile(half, 0, 0)
            core.tile_regs_commit()
            core.cb_pop_front(half, 1)
            core.cb_reserve_back(2 + half, 1)
            core.tile_regs_wait()
            core.pack_tile(0, 2 + half)
            core.tile_regs_release()
            core.cb_push_back(2 + half, 1)

    compute.before = lambda core: (core.compute_kernel_hw_startup(0, 2), core.copy_init(0))
    pairs = [km.BufferPair(n, n + 1, "bfloat16") for n in (0, 2)]
    bodies = {"movement": lambda core, command: copy(core, command, pairs), "compute": compute}
    values, _ = run("Python", *program(11, 1, "ABB", bodies), buffers=pairs)
    assert np.array_equal(values, tiles(11))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_half_of_part_blocks_is_a_bad_item(language):
    buffers = [km.BufferPair(0, 1, "bfloat16", pages=(4, 6))]
    line, why = timeout_of(lambda: run(language, *program(16, 4, "AB"), buffers=buffers))
    assert "writer gave up (bad_item)" in line
    assert "buffer 1 has 6 pages" in why


def test_a_patterns_word_is_its_length_and_its_mask():
    assert km.Pattern("AAAB").word == 0x804
    assert km.Pattern.of(0x804).letters == "AAAB"
    for letters in ("", "AC", "A" * 25):
        with pytest.raises(ValueError, match="1 to 24 letters"):
            km.Pattern(letters)
