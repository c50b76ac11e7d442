"""What a learner reads after each kind of mistake in a compute kernel."""

import itertools

import numpy as np
import pytest

import komorebi_lite as km
from tests.komorebi_lite.card.compute_unit.bench import (
    OUT,
    A,
    B,
    calculate,
    play,
    send,
    start,
    whole_tiles,
)
from tests.komorebi_lite.card.rig import assert_says, whole_text

TILES = whole_tiles(2)
REVERSE = km.SrcOrder.Reverse
ROW_SUM = {"pool": km.PoolType.SUM, "dim": km.ReduceDim.REDUCE_ROW}
COLUMN_MAX = {"pool": km.PoolType.MAX, "dim": km.ReduceDim.REDUCE_COL}
COPY = [("copy_init", A), ("copy_tile", A, 0, 0)]
MIXED = ("bfloat16", "bfp8_b", "bfloat16")
OPERATIONS = {
    "add": [("add_init", A, B), ("add_tiles", A, B, 0, 0, 0)],
    "mul": [("mul_init", A, B), ("mul_tiles", A, B, 0, 0, 0)],
    "broadcast": [("add_bcast_rows_init", A, B), ("add_tiles_bcast_rows", A, B, 0, 0, 0)],
    "matmul": [("matmul_init", A, B), ("matmul_tiles", A, B, 0, 0, 0)],
    "copy": COPY,
    "transpose": [("transpose_init", A), ("transpose_tile", A, 0, 0)],
}


def complaint(kernel, kind=km.KernelFault, **options):
    """`kernel` is a body, or the calls of one round."""
    with pytest.raises(kind) as caught:
        (play if callable(kernel) else calculate)(kernel, TILES, **options)
    return whole_text(caught.value)


@pytest.mark.parametrize(
    "wide, full_sync, count",
    [(False, False, 8), (True, False, 4), (False, True, 16), (True, True, 8)],
)
def test_the_last_register_works_and_the_next_does_not_exist(wide, full_sync, count):
    settings = {"fp32_dest_acc_en": wide, "dst_full_sync_en": full_sync}
    calls = [("copy_init", A), *(("copy_tile", A, 1, register) for register in range(count + 1))]
    assert (calculate(calls[:-1], TILES, results=count, **settings) == TILES[1]).all()
    text = complaint(calls, **settings)
    assert_says(text, f"register {count} does not exist", f"there are {count}", "Core 0, compute")
    assert ("with fp32_dest_acc_en" in text) == wide


def test_a_block_that_runs_past_the_last_register_is_refused():
    calls = [("matmul_block_init", A, B, 0, 2, 2, 1), ("matmul_block", A, B, 0, 0, 6, 0, 2, 2, 1)]
    assert_says(complaint(calls, order=REVERSE), "register 8 does not exist")


@pytest.mark.parametrize(
    "calls, wrong, expected",
    [
        ("commit", "commit", "acquire"),
        ("wait", "wait", "acquire"),
        ("release", "release", "acquire"),
        ("acquire acquire", "acquire", "commit"),
        ("acquire wait release", "wait", "commit"),
        ("acquire release", "release", "commit"),
        ("acquire commit commit", "commit", "wait, or a new tile_regs_acquire,"),
        ("acquire commit release", "release", "wait"),
        ("acquire commit wait acquire commit wait", "wait", "release"),
    ],
)
def test_a_register_call_out_of_turn_names_the_one_expected(calls, wrong, expected):
    def body(core):
        start(core)
        for call in calls.split():
            getattr(core, f"tile_regs_{call}")()

    assert_says(complaint(body), f"{wrong} is out of turn", f"expect tile_regs_{expected} next")


def test_an_acquire_outside_the_loop_shows_both_lines():
    def body(core):
        start(core)
        core.copy_init(A)
        core.tile_regs_acquire()
        for tile in range(2):
            core.copy_tile(A, tile, 0)
            send(core, 0)

    phrases = "expect tile_regs_acquire", "core.copy_tile(A, tile, 0)", "core.tile_regs_release()"
    assert_says(complaint(body, results=2), *phrases)


def test_a_pack_before_the_wait_is_out_of_turn():
    text = complaint([*COPY, ("tile_regs_commit",), ("pack_tile", 0, OUT)])
    assert_says(text, "pack_tile is out of turn", "expect tile_regs_wait next")


def test_a_kernel_that_ends_holding_the_registers_is_warned():
    def body(core):
        start(core)
        core.tile_regs_acquire()
        send(core, 0)
        core.tile_regs_acquire()

    with pytest.warns(km.KernelWarning, match="ended without tile_regs_release"):
        play(body, TILES)


def test_packing_an_empty_register_instead_of_the_result_names_both():
    text = complaint([("copy_init", A), ("copy_tile", A, 0, 3)])
    assert_says(text, "takes register 0, which holds nothing", "result in register 3")


@pytest.mark.parametrize("first, second", list(itertools.permutations(OPERATIONS, 2)))
def test_each_change_of_operation_needs_its_init(first, second):
    (init, call), old_init = OPERATIONS[second], OPERATIONS[first][0]
    text = complaint([init, *OPERATIONS[first], call], order=REVERSE)
    assert_says(text, f"{call[0]} is called", f"last set up by {old_init[0]}", f"Call {init[0]}")


@pytest.mark.parametrize(
    "calls, phrase",
    [
        ([("add_tiles", A, B, 0, 0, 0)], "matrix unit is not set up for anything"),
        ([*COPY, ("exp_tile", 0)], "vector unit is not set up for anything"),
        ([*COPY, ("exp_tile_init",), ("recip_tile", 0)], "last set up by exp_tile_init"),
        (
            [("reduce_init", A, B, OUT, ROW_SUM), ("reduce_tile", A, B, 0, 0, 0, COLUMN_MAX)],
            "pool=SUM",
        ),
        ([("reduce_init", A, B, OUT, ROW_SUM), *COPY], "not ended with reduce_uninit"),
        ([("matmul_init", A, B)], "did not ask for SrcOrder.Reverse"),
        ([("compute_kernel_hw_startup", A, B, OUT)], "a second time"),
        ([*COPY, ("binop_with_scalar_tile_init",), ("mul_unary_tile", 0, 2)], "km.float_bits(2)"),
        (
            [*COPY, ("binop_with_scalar_tile_init",), ("mul_unary_tile", 0, 0.5)],
            "km.float_bits(0.5)",
        ),
        (
            [("copy_init", A), ("copy_tile", A, 2, 0)],
            'reads tile 2 of buffer "a", which it has not waited for',
        ),
        ([("copy_init", A), ("copy_tile", A, 0, 1 / 2)], "must be a whole number"),
        ([("copy_init", A), ("copy_tile", A, -1, 0)], "below zero"),
        ([("copy_init", 5)], "there is no buffer 5"),
        (
            [*COPY, ("tile_regs_commit",), ("tile_regs_wait",), ("pack_tile", 0, OUT)],
            "outside what it has reserved",
        ),
        ([("fill_tile_init",), ("fill_tile", 0, None)], "fill_tile takes a number"),
    ],
)
def test_a_misused_call_says_what_is_wrong(calls, phrase):
    assert_says(complaint(calls), phrase, "Core 0, compute")


def test_an_init_before_the_start_up_call_is_refused():
    assert_says(complaint(lambda core: core.add_init(A, B)), "before compute_kernel_hw_startup")


@pytest.mark.parametrize("init", [(0, 1, 2, 1), (1, 2, 1, 1)])
def test_a_block_must_have_the_shape_that_was_set_up(init):
    calls = [("matmul_block_init", A, B, *init), ("matmul_block", A, B, 0, 0, 0, 0, 2, 1, 1)]
    assert_says(complaint(calls, order=REVERSE), "a block of 1 x 2 tiles", "was set up for")


def test_a_blocks_size_must_be_whole():
    calls = [("matmul_block_init", A, B, 0, 2 / 1, 1, 1)]
    assert_says(complaint(calls, order=REVERSE), "must be a whole number", "Divide with //")


def test_a_change_of_input_format_needs_a_reconfiguration():
    text = complaint([("copy_init", B), ("copy_tile", B, 0, 0)], formats=MIXED)
    assert_says(text, '"b" holds bfp8_b', "still set for bfloat16", "reconfig_data_format_srca(1)")


def test_a_matmuls_sources_are_reconfigured_the_other_way_round():
    calls = [("reconfig_data_format", A, B), *OPERATIONS["matmul"]]
    assert_says(complaint(calls, order=REVERSE, formats=MIXED), "except in a matmul")


def test_a_change_of_output_format_needs_a_reconfiguration():
    text = complaint([*COPY, ("pack_reconfig_data_format", B)], formats=MIXED)
    assert_says(text, "the packer is still set for bfp8_b", "pack_reconfig_data_format(16)")


def test_rows_are_no_tiles_to_a_matmul_but_will_do_for_an_add():
    text = complaint(OPERATIONS["matmul"], order=REVERSE, layout="row")
    assert_says(text, "filled with rows of a tensor", 'layout="tile"')
    assert calculate(OPERATIONS["add"], np.ones((1, 32, 32)), layout="row").min() == 2


def test_accumulating_into_a_page_that_was_never_packed_is_refused():
    assert_says(
        complaint([*COPY, ("pack_reconfig_l1_acc", 1)]),
        "adds to page 0",
        "nothing has been written",
        "pack_reconfig_l1_acc(0)",
    )


@pytest.mark.parametrize(
    "calls, formats",
    [
        (OPERATIONS["add"], ["int32"] * 3),
        ([*COPY, ("abs_tile_init",), ("abs_tile", 0)], ["int32"] * 3),
        (COPY, ["int32", "int32", "bfloat16"]),
        (
            [
                *COPY,
                ("reconfig_data_format", B, B),
                ("mul_init", B, B),
                ("mul_tiles", B, B, 0, 0, 0),
            ],
            ["uint8", "bfloat16", "bfloat16"],
        ),
    ],
)
def test_integer_arithmetic_is_the_emulators_gap_and_not_the_learners_fault(calls, formats):
    assert_says(complaint(calls, km.Unsupported, formats=formats), "the emulator")


def test_a_buffer_that_unpacks_straight_to_a_register_is_no_operand():
    options = {"formats": ["float32"] * 3, "unpack_to_dest_mode": ["UnpackToDestFp32"]}
    assert_says(complaint(OPERATIONS["add"], fp32_dest_acc_en=True, **options), "shares=0")


def test_a_scaler_of_many_numbers_is_warned():
    calls = [("reduce_init", A, B, OUT, ROW_SUM), ("reduce_tile", A, B, 0, 0, 0, ROW_SUM)]
    with pytest.warns(km.KernelWarning, match="scaler tile does not hold one number"):
        calculate(calls, TILES)


def test_a_row_sum_takes_its_scaler_as_source_a():
    ones, formats = np.ones((1, 32, 32)), ("float32", "bfloat16", "bfloat16")
    calls = [("reduce_init", A, B, OUT, ROW_SUM), ("reduce_tile", A, B, 0, 0, 0, ROW_SUM)]
    assert calculate([("reconfig_data_format", B, A), *calls], ones, formats=formats).max() == 32
    assert_says(complaint(calls, formats=formats), "where it is the scaler")


def test_a_vector_call_on_an_empty_register_is_refused_once_it_reaches_a_result():
    calls = [*COPY, ("add_binary_tile_init",)]
    text = complaint([*calls, ("add_binary_tile", 0, 1, 0)])
    assert_says(text, "takes register 1, which holds nothing", "reaches page 0 of")
