"""What tt-metal's own kernels do, and the silent mistakes that lie close to it."""

import itertools

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card import rig
from tests.komorebi_lite.card.compute_unit.bench import A, B, calculate, play, start, whole_tiles
from tests.komorebi_lite.card.rig import IN, OUT, assert_says, fetch, numbered_tiles

pytestmark = pytest.mark.filterwarnings("error")

OWN = 24
TILES = whole_tiles(2)
ONES = np.ones((1, 32, 32))


def reduced(pool, dim, tiles, scaler):
    how = {"pool": km.PoolType[pool], "dim": km.ReduceDim[f"REDUCE_{dim}"]}
    calls = [("reduce_init", A, B, OUT, how), ("reduce_tile", A, B, 0, 0, 0, how)]
    return calculate(calls, tiles, scaler)[0]


def test_a_whole_tile_is_scaled_twice_and_a_maximum_by_a_power_of_two():
    assert reduced("AVG", "SCALAR", ONES, ONES / 32)[0, 0] == 1
    assert reduced("MAX", "COL", ONES, ONES * 3)[0, 0] == 2


def test_zeros_in_the_scaler_leave_out_a_ragged_edge():
    columns, rows = ONES.copy(), ONES.copy()
    columns[:, :, 20:] = 0
    rows[:, 16, 4:16] = rows[:, 16, 20:] = 0
    assert (reduced("SUM", "ROW", TILES, columns)[:, 0] == TILES[0, :, :20].sum(1)).all()
    assert (reduced("SUM", "COL", TILES, rows)[0] == TILES[0, :20].sum(0)).all()


def test_the_calls_of_math_and_of_the_packer_may_be_interleaved_in_any_way():
    math = [("tile_regs_acquire",), ("copy_tile", A, 0, 0), ("tile_regs_commit",)]
    math += [math[0], ("copy_tile", A, 1, 0), math[2]]
    pack = [("tile_regs_wait",), ("pack_tile", 0, OUT), ("tile_regs_release",)] * 2
    pack += [("cb_push_back", OUT, 2)]
    for places in list(itertools.combinations(range(13), 6))[::49]:

        def body(core, places=places):
            start(core)
            core.copy_init(A)
            core.cb_reserve_back(OUT, 2)
            lanes = iter(pack), iter(math)
            for line in range(13):
                name, *args = next(lanes[line in places])
                getattr(core, name)(*args)

        assert (play(body, TILES, results=2) == TILES).all()


def copy(core, source, tile, target, *index, **how):
    core.copy_init(source)
    core.tile_regs_acquire()
    core.copy_tile(source, tile, 0)
    core.tile_regs_commit()
    core.tile_regs_wait()
    core.pack_tile(0, target, *index, **how)
    core.tile_regs_release()


def move(core, source, target):
    core.cb_wait_front(source, 1)
    core.cb_reserve_back(target, 1)
    copy(core, source, 0, target)
    core.cb_push_back(target, 1)
    core.cb_pop_front(source, 1)


def run(body, tiles=1, pages=1, own=None, reader=fetch, writer=None):
    def compute(core, command):
        body(core)

    compute.before = lambda core: core.compute_kernel_hw_startup(IN, OUT)
    buffers = [km.Buffer(IN, "bfloat16", pages=2), km.Buffer(OUT, "bfloat16", pages=pages)]
    buffers.append(own or km.Buffer(OWN, "bfloat16"))
    writer = writer or (lambda core, command: rig.store(core, command, OUT))
    return rig.play(tiles, buffers=buffers, reader=reader, compute=compute, writer=writer)[0]


def complaint(body, **options):
    with pytest.raises(km.KernelFault) as caught:
        run(body, **options)
    return rig.whole_text(caught.value)


@pytest.mark.parametrize(
    "lines",
    ["pack pop reserve push", "reserve pack pop push", "pack pop reserve wait push"],
)
def test_a_kernel_updates_its_own_full_buffer(lines):
    def body(core):
        def double():
            core.add_init(OWN, OWN)
            core.tile_regs_acquire()
            core.add_tiles(OWN, OWN, 0, 0, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_tile(0, OWN)
            core.tile_regs_release()

        calls = {"pop": core.cb_pop_front, "reserve": core.cb_reserve_back}
        calls |= {"push": core.cb_push_back, "wait": core.cb_wait_front}
        move(core, IN, OWN)
        core.cb_wait_front(OWN, 1)
        for line in lines.split():
            double() if line == "pack" else calls[line](OWN, 1)
        move(core, OWN, OUT)

    assert (run(body) == 2 * numbered_tiles(1)).all()


def test_an_update_in_place_must_be_pushed_before_it_is_read():
    def body(core):
        move(core, IN, OWN)
        core.cb_wait_front(OWN, 1)
        copy(core, OWN, 0, OWN)
        move(core, OWN, OUT)

    assert_says(complaint(body), "packed into and not pushed")


@pytest.mark.parametrize("spare_first", [False, True])
def test_padding_is_a_fault_only_if_it_is_the_tile_that_is_stored(spare_first):
    def pad(core, command):
        core.cb_reserve_back(IN, 1)
        core.cb_push_back(IN, 1)

    def reader(core, command):
        for step in (pad, fetch) if spare_first else (fetch, pad):
            step(core, command)

    def writer(core, command):
        rig.store(core, command, OUT)
        core.cb_wait_front(OUT, 1)
        core.cb_pop_front(OUT, 1)

    def body(core):
        move(core, IN, OUT)
        move(core, IN, OUT)

    if spare_first:
        text = complaint(body, reader=reader, writer=writer)
        assert_says(text, "nothing has been written", "core.copy_tile", 'page 0 of tensor "target"')
    else:
        assert (run(body, reader=reader, writer=writer) == numbered_tiles(1)).all()


@pytest.mark.parametrize("page", [0, 1])
def test_a_transfer_of_a_padded_block_spoils_only_the_padding(page):
    def reader(core, command):
        core.cb_reserve_back(IN, 2)
        core.cb_reserve_back(OUT, 2)
        block = core.get_write_ptr(IN)
        core.noc_async_read_page(0, core.accessor(command.a0), block)
        core.noc_async_read_barrier()
        core.noc_async_write(block, core.core_noc(0, core.get_write_ptr(OUT)), 4096)
        core.noc_async_write_barrier()
        core.noc_async_write_page(
            0, core.accessor(command.a1), core.get_write_ptr(OUT) + page * 2048
        )
        core.noc_async_write_barrier()

    if page:
        assert_says(rig.complaint(tiles=1, reader=reader), "nothing has been written")
    else:
        assert (rig.play(1, reader=reader)[0] == numbered_tiles(1)).all()


def test_adding_into_a_page_that_has_been_sent_is_warned():
    def body(core):
        move(core, IN, OUT)
        core.pack_reconfig_l1_acc(1)
        move(core, IN, OUT)

    with pytest.warns(km.KernelWarning, match="already been sent.*pack_reconfig_l1_acc"):
        run(body, tiles=2)


@pytest.mark.parametrize(
    "packs, phrase",
    [
        ([(1, False), (0, False)], "only with out_of_order_output"),
        ([(0, True), (0, True), (1, True)], "nothing has read"),
    ],
)
def test_an_ignored_index_and_a_lost_tile_are_warned(packs, phrase):
    def body(core):
        core.cb_wait_front(IN, 2)
        core.cb_reserve_back(OUT, 2)
        for index, counts in packs:
            copy(core, IN, 0, OUT, index, out_of_order_output=counts)
        core.cb_push_back(OUT, 2)
        core.cb_pop_front(IN, 2)

    with pytest.warns(km.KernelWarning, match=phrase):
        run(body, tiles=2, pages=2)


@pytest.mark.parametrize("format, pages", [("bfloat16", 1), ("float32", 1), ("float32", 2)])
@pytest.mark.parametrize("careful", [True, False])
def test_partial_sums_share_the_outputs_memory_once_it_is_reserved(format, pages, careful):
    def body(core):
        for _ in range(4):
            if careful:
                core.cb_reserve_back(OUT, 2)
            for source, target in ((IN, OWN), (OWN, OUT)):
                core.reconfig_data_format_srca(source)
                core.pack_reconfig_data_format(target)
                core.cb_wait_front(source, 1)
                core.cb_reserve_back(target, 1)
                copy(core, source, 0, target)
                core.cb_pop_front(source, 1)
                core.cb_push_back(target, 1)

    options = {"tiles": 4, "pages": 2, "own": km.Buffer(OWN, format, pages=pages, shares=OUT)}
    if careful:
        assert (run(body, **options) == numbered_tiles(4)).all()
    else:
        assert_says(complaint(body, **options), "race", "One memory holds")


def test_buffers_on_one_memory_take_the_bytes_of_the_larger():
    buffers = [km.Buffer(1, "float32", shares=0), km.Buffer(0, "bfloat16"), km.Buffer(2, "uint8")]
    program = km.Program("shared", {}, buffers)
    places = program.buffer_addresses()
    assert (program.l1_bytes, places[1], places[2]) == (5120, places[0], places[0] + 4096)
    with pytest.raises(km.ProgramError, match="shares=0"):
        km.Program("alone", {}, buffers[:1])


@pytest.mark.parametrize(
    "mode, exact",
    [
        (["UnpackToDestFp32", "Default"], True),
        ({A: "UnpackToDestFp32"}, True),
        (True, True),
        (["Default", "UnpackToDestFp32"], False),
    ],
)
def test_a_marked_float32_buffer_is_reloaded_with_every_bit(mode, exact):
    tiles = np.random.default_rng(0).random((1, 32, 32), np.float32)
    options = {"formats": ["float32"] * 3, "fp32_dest_acc_en": True, "unpack_to_dest_mode": mode}
    got = calculate([("copy_init", A), ("copy_tile", A, 0, 0)], tiles, **options)
    assert (got == tiles).all() == exact


def test_a_last_block_may_be_narrower_than_its_init():
    calls = [("matmul_block_init", A, B, 0, 2, 1, 1), ("matmul_block", A, B, 0, 0, 0, 0, 1, 1, 1)]
    assert (calculate(calls, TILES, order=km.SrcOrder.Reverse) == TILES[0] @ TILES[0]).all()


def test_the_inits_kt_matters_only_to_a_block_with_more_rows_than_columns():
    def block(ct, rt):
        init = ("matmul_block_init", A, B, 0, ct, rt, 3)
        calls = [init, ("matmul_block", A, B, 0, 0, 0, 0, ct, rt, 1)]
        return calculate(calls, TILES, TILES, ct * rt, order=km.SrcOrder.Reverse)

    assert (block(2, 2) == [left @ right for left in TILES for right in TILES]).all()
    with pytest.raises(km.KernelFailed, match="given kt = 1, but the unit was set up with kt = 3"):
        block(1, 2)


def test_a_kernel_may_turn_to_a_matmul_by_setting_its_sources():
    calls = [("reconfig_data_format", B, A), ("matmul_init", A, B), ("matmul_tiles", A, B, 0, 1, 0)]
    assert (calculate(calls, TILES) == TILES[0] @ TILES[1]).all()


def test_args_that_give_none_are_named():
    program = km.Program("idle", {"reader": lambda core: core.arg(0)}, args={}.get)
    with pytest.raises(km.ProgramError, match="args gave None for core 0"), km.Session() as session:
        live = session.load(program)
        live.wait(live.submit(1, (0, 1)))
