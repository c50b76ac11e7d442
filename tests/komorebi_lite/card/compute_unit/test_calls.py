"""Every compute call against NumPy, through real kernels."""

import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite.numerics.formats import FORMATS, rounded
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

REVERSE = km.SrcOrder.Reverse
OPS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
LEFT, RIGHT = whole_tiles(6, 1), whole_tiles(6, 2)
REAL = rounded(np.random.default_rng(3).normal(size=(2, 32, 32)), "bfloat16")
COPY_BOTH = [("copy_init", A), ("copy_tile", A, 0, 0), ("copy_tile", A, 1, 1)]
equal = np.testing.assert_array_equal


@pytest.mark.parametrize("op", OPS)
def test_an_elementwise_call_takes_the_tiles_that_it_names(op):
    out = calculate([(f"{op}_init", A, B), (f"{op}_tiles", A, B, 2, 4, 0)], LEFT, RIGHT)
    equal(out[0], OPS[op](LEFT[2], RIGHT[4]))


@pytest.mark.parametrize(
    "op, init, keeps", [("add", (), 0), ("add", (True,), 1), ("sub", (True,), 1), ("mul", (), 1)]
)
def test_only_mul_and_acc_to_dest_keep_what_the_register_held(op, init, keeps):
    calls = [(f"{op}_init", A, B, *init), *((f"{op}_tiles", A, B, n, n, 0) for n in (0, 1))]
    first, second = OPS[op](LEFT[:2], RIGHT[:2])
    equal(calculate(calls, LEFT, RIGHT)[0], keeps * first + second)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(
    "word, kind, part",
    [
        ("rows", "ROW", np.s_[:1]),
        ("cols", "COL", np.s_[:, :1]),
        ("scalar", "SCALAR", np.s_[:1, :1]),
    ],
)
def test_a_broadcast_repeats_part_of_the_second_tile(op, word, kind, part):
    calls = [
        (f"{op}_bcast_{word}_init", A, B),
        (f"{op}_tiles_bcast_{word}", A, B, 0, 1, 0),
        (f"{op}_tiles_bcast", A, B, 0, 1, 1, {"broadcast": km.BroadcastType[kind]}),
    ]
    equal(calculate(calls, LEFT, RIGHT + 3, 2), [OPS[op](LEFT[0], RIGHT[1][part] + 3)] * 2)


@pytest.mark.parametrize("transpose", [0, 1])
def test_matmul_tiles_adds_to_its_register(transpose):
    calls = [("matmul_init", A, B, transpose), *(("matmul_tiles", A, B, k, k, 0) for k in range(3))]
    rights = RIGHT.swapaxes(1, 2) if transpose else RIGHT
    equal(calculate(calls, LEFT, RIGHT, order=REVERSE)[0], (LEFT @ rights)[:3].sum(axis=0))


def test_more_products_than_one_batch_holds_are_all_added():
    sparse = LEFT * (whole_tiles(6, 4) == 0) // 2
    calls = [("matmul_init", A, B), *(("matmul_tiles", A, B, k % 6, k % 5, 0) for k in range(70))]
    out = calculate(calls, sparse, RIGHT, order=REVERSE)
    equal(out[0], sum(sparse[k % 6] @ RIGHT[k % 5] for k in range(70)))


@pytest.mark.parametrize("rows, columns, depth", [(2, 3, 2), (3, 2, 2), (1, 2, 3), (2, 1, 3)])
def test_matmul_block_makes_one_step_of_k_for_a_block(rows, columns, depth):
    shape = (0, columns, rows, depth)
    steps = [("matmul_block", A, B, k, k * columns, 0, *shape) for k in range(depth)]
    out = calculate(
        [("matmul_block_init", A, B, *shape), *steps], LEFT, RIGHT, rows * columns, REVERSE
    )
    left = LEFT[: rows * depth].reshape(rows, depth, 32, 32)
    right = RIGHT[: depth * columns].reshape(depth, columns, 32, 32)
    equal(out, np.einsum("rkij,kcjl->rcil", left, right).reshape(out.shape))


def test_a_product_adds_to_a_copied_tile_and_a_copy_replaces_a_product():
    product = [
        ("matmul_init", A, B),
        ("matmul_tiles", A, B, 0, 0, 0),
        ("matmul_tiles", A, B, 0, 0, 1),
    ]
    calls = [
        ("copy_init", B),
        ("copy_tile", B, 3, 0),
        *product,
        ("copy_init", B),
        ("copy_tile", B, 4, 1),
    ]
    equal(calculate(calls, LEFT, RIGHT, 2, REVERSE), [RIGHT[3] + LEFT[0] @ RIGHT[0], RIGHT[4]])


@pytest.mark.parametrize("out", ["bfloat16", "float32"])
@pytest.mark.parametrize(
    "then, expected",
    [
        ([], lambda total: total),
        (
            [("matmul_init", A, B), ("matmul_tiles", A, B, 1, 2, 0)],
            lambda total: total + LEFT[1] @ RIGHT[2],
        ),
        ([("relu_tile_init",), ("relu_tile", 0)], lambda total: np.maximum(total, 0)),
        ([("copy_init", B), ("copy_tile", B, 3, 0)], lambda total: RIGHT[3]),
    ],
    ids=["packed", "added to", "changed", "replaced"],
)
def test_a_sum_is_in_its_register_for_whatever_comes_next(then, expected, out):
    calls = [("matmul_init", A, B), ("matmul_tiles", A, B, 5, 5, 0)]
    calls += [("add_init", A, B), ("add_tiles", A, B, 0, 0, 0), *then]
    result = calculate(calls, LEFT, RIGHT, 1, REVERSE, formats=("bfloat16", "bfloat16", out))
    equal(result[0], expected(LEFT[0] + RIGHT[0]))


def test_transpose_tile_exchanges_rows_and_columns():
    equal(calculate([("transpose_init", A), ("transpose_tile", A, 1, 0)], REAL)[0], REAL[1].T)


@pytest.mark.parametrize(
    "pool, function, scale", [("SUM", np.sum, 1), ("AVG", np.sum, 1 / 32), ("MAX", np.max, 1)]
)
@pytest.mark.parametrize("dim, axes", [("ROW", (0, 2)), ("COL", (0, 1)), ("SCALAR", (0, 1, 2))])
def test_reductions_combine_in_one_row_or_column_and_pack_zeros_elsewhere(
    pool, function, scale, dim, axes
):
    how = {"pool": km.PoolType[pool], "dim": km.ReduceDim[f"REDUCE_{dim}"]}
    tiles = LEFT[:2] - (3 if pool == "MAX" else 0)
    calls = [
        ("reduce_init", A, B, OUT, how),
        *(("reduce_tile", A, B, n, 0, 0, how) for n in (0, 1)),
    ]
    pooled = scale ** (1 + (dim == "SCALAR")) * function(tiles, axis=axes, keepdims=True)[0]
    expected = np.zeros((32, 32))
    expected[: pooled.shape[0], : pooled.shape[1]] = pooled
    equal(calculate(calls, tiles, np.full((1, 32, 32), scale))[0], expected)


def test_whole_tiles_are_packed_again_after_reduce_uninit():
    how = {"pool": km.PoolType.SUM, "dim": km.ReduceDim.REDUCE_ROW}
    calls = [("reduce_init", A, B, OUT, how), ("reduce_uninit",), *COPY_BOTH]
    equal(calculate(calls, REAL, results=2), REAL)


UNARY = {
    "exp": np.exp,
    "recip": lambda x: 1 / x,
    "relu": lambda x: x * (x > 0),
    "gelu": lambda x: x * normal_probability(x),
    "sqrt": lambda x: x**0.5,
    "rsqrt": lambda x: x**-0.5,
    "negative": lambda x: -x,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
    "log": np.log,
    "square": lambda x: x * x,
    "abs": abs,
}


def normal_probability(x):
    steps = np.linspace(0, 1, 4001)
    heights = np.exp(-((x[..., np.newaxis] * steps) ** 2) / 2) / np.sqrt(2 * np.pi)
    return 0.5 + x * np.trapezoid(heights, steps)


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize("out, tolerance", [("bfloat16", 2**-8), ("float32", 1e-6)])
def test_a_vector_function_is_as_close_as_its_register_allows(name, out, tolerance):
    tiles = abs(REAL) if name in ("sqrt", "rsqrt", "log") else REAL
    calls = [*COPY_BOTH[:2], (f"{name}_tile_init",), (f"{name}_tile", 0)]
    formats = ("bfloat16", "bfloat16", out)
    result = calculate(calls, tiles, formats=formats, fp32_dest_acc_en=out == "float32")
    np.testing.assert_allclose(result[0], UNARY[name](tiles[0].astype(float)), tolerance, 1e-7)


def cut_short(values):
    return (values.view(np.uint32) >> 16 << 16).view(np.float32)


def to_nearest(values):
    return rounded(values, "bfloat16")


BINARY = {
    "add": lambda x, y: cut_short(x + y),
    "sub": lambda x, y: cut_short(x - y),
    "mul": lambda x, y: to_nearest(x * y),
    "div": lambda x, y: to_nearest(x / y),
}


@pytest.mark.parametrize("op", BINARY)
def test_the_vector_unit_cuts_sums_short_and_rounds_products(op):
    calls = [*COPY_BOTH, (f"{op}_binary_tile_init",), (f"{op}_binary_tile", 0, 1, 1)]
    calls += [("binop_with_scalar_tile_init",), (f"{op}_unary_tile", 0, km.float_bits(0.3))]
    equal(calculate(calls, REAL, results=2), [BINARY[op](REAL[0], 0.3), BINARY[op](*REAL)])


def test_a_maximum_with_a_filled_register_clips():
    calls = [*COPY_BOTH[:2], ("fill_tile_init",), ("fill_tile", 1, 0.3)]
    calls += [("binary_max_tile_init",), ("binary_max_tile", 0, 1, 0)]
    equal(calculate(calls, REAL)[0], np.maximum(REAL[0], to_nearest(0.3)))


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"float32"}))
def test_a_copy_keeps_every_bit(format):
    tiles = np.random.default_rng(5).uniform(0, 200 if format == "uint8" else 60_000, (2, 32, 32))
    equal(calculate(COPY_BOTH, tiles, results=2, formats=[format] * 3), rounded(tiles, format))


@pytest.mark.parametrize("wide, kept", [(False, 1), (True, 1 + 2**-10)])
def test_unpacking_float32_keeps_8_or_11_bits(wide, kept):
    tiles = np.full((2, 32, 32), 1 + 2**-10 + 2**-11)
    equal(calculate(COPY_BOTH, tiles, formats=["float32"] * 3, fp32_dest_acc_en=wide), kept)


def test_float16_arithmetic_keeps_more_digits_than_bfloat16():
    calls = [("add_init", A, B), ("add_tiles", A, B, 0, 0, 0)]
    equal(
        calculate(calls, LEFT + 1500, RIGHT, formats=["float16"] * 3)[0], LEFT[0] + 1500 + RIGHT[0]
    )


def test_a_matmul_takes_inputs_of_two_formats():
    calls = [("matmul_init", A, B), ("matmul_tiles", A, B, 0, 0, 0)]
    out = calculate(calls, LEFT, RIGHT, order=REVERSE, formats=("bfloat16", "bfp8_b", "float32"))
    equal(out[0], LEFT[0] @ RIGHT[0])


@pytest.mark.parametrize(
    "reconfigure",
    [
        [("reconfig_data_format", B, A)],
        [("reconfig_data_format_srca", B), ("reconfig_data_format_srcb", A)],
    ],
)
def test_reconfiguring_lets_the_sources_change_places(reconfigure):
    calls = [*reconfigure, ("sub_init", B, A), ("sub_tiles", B, A, 0, 0, 0)]
    out = calculate(calls, LEFT, RIGHT, formats=("bfloat16", "bfp8_b", "bfloat16"))
    equal(out[0], RIGHT[0] - LEFT[0])


def test_the_packer_can_be_set_for_another_format():
    def body(core):
        core.compute_kernel_hw_startup(A, A)
        core.pack_reconfig_data_format(OUT)
        core.copy_init(A)
        core.tile_regs_acquire()
        core.copy_tile(A, 0, 0)
        send(core, 0)

    equal(play(body, REAL, formats=("bfloat16", "bfloat16", "float32"))[0], REAL[0])


@pytest.mark.parametrize("out", ["bfloat16", "float32"])
def test_with_l1_accumulation_a_pack_adds_to_the_page(out):
    def body(core):
        start(core)
        core.copy_init(A)
        core.cb_reserve_back(OUT, 2)
        for tile in range(6):
            core.tile_regs_acquire()
            core.copy_tile(A, tile, 0)
            core.tile_regs_commit()
            core.tile_regs_wait()
            core.pack_reconfig_l1_acc(tile >= 2)
            core.pack_tile(0, OUT, 1 - tile % 2, out_of_order_output=True)
            core.tile_regs_release()
        core.cb_push_back(OUT, 2)

    result = play(body, LEFT, results=2, formats=("bfloat16", "bfloat16", out))
    equal(result, [LEFT[1::2].sum(axis=0), LEFT[0::2].sum(axis=0)])


def test_a_release_clears_the_registers():
    def body(core):
        start(core)
        core.mul_init(A, B)
        for tile in range(3):
            core.tile_regs_acquire()
            core.mul_tiles(A, B, tile, tile, 0)
            send(core, 0)

    equal(play(body, LEFT, RIGHT, 3), (LEFT * RIGHT)[:3])
