import inspect

import numpy as np

from autograder import Failure, exercise
from course.given import layers
from course.given.layers import BIAS, OUT, W, X
from course.given.measuring import measure
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers
from course.kit.judges.builds import DRAM_BYTES, judge_program
from course.kit.judges.causes import explained, followed_up
from course.kit.judges.layers import Layer, names_of, slip_in_layers
from course.kit.judges.matmul import classic_mistakes, operands, random_shape
from course.kit.judges.probes import Probes
from course.kit.judges.strips import tiles_made, unbalanced_step

ROUND_TRIP = (
    "A result that is not finished goes to DRAM. Add the bias and apply ReLU while the tile is in "
    "its register, before the last pack."
)
FIRST_LAYER = Layer("the first layer", "x", "w", "bias", relu=True, result="h")
SECOND_LAYER = Layer("the second layer", FIRST_LAYER, "w", "bias", relu=False, result="y")


def relu(values):
    return np.maximum(values, 0)


def drawn(rng, Mt, Kt, Nt):
    """x, w and a bias. Most weights are zero, so that even two layers' sums stay exact."""
    w = whole_numbers(rng, (32 * Kt, 32 * Nt), 1)
    w *= rng.random(w.shape) < 0.25
    return whole_numbers(rng, (32 * Mt, 32 * Kt), 1), w, whole_numbers(rng, (32 * Nt,), 4)


def expect_layer(outcome, expected, suspects):
    expect_tiles(outcome.values, expected, suspects)
    expect_clean(outcome.trace)
    expect_through(outcome.trace, outcome.tensors["out"], "matmul", "vector")


SAVING_RULES = {
    "32 numbers are exactly 1 tile, so the result is 1 x 1 tiles, of `tile_bytes` each. The one "
    "map reads it and writes it, and fusing saves just those two trips.": (32, 32, 1, 1000),
    "The result is one tile. Each of the 5 maps saves one read and one write.": (32, 32, 5, 1000),
    "The result is 3 tiles down and 5 across. Finish each side's division, in its own brackets, "
    "and then multiply: 15 tiles. The map reads and writes each.": (96, 160, 1, 1000),
    "Each of the 5 maps reads and writes all 3 * 5 tiles of the result.": (96, 160, 5, 1000),
    "A part-filled tile travels whole. Round the rows and the columns up to whole tiles, each by "
    "itself, and then multiply: 2 * 3 tiles, read and written.": (33, 70, 1, 1000),
}


def saving(rows, columns, maps, tile_bytes):
    return 2 * maps * -(-rows // 32) * -(-columns // 32) * tile_bytes


@exercise(
    "fusing-bytes-saved",
    {
        "whole tiles": {"ragged": False},
        "ragged edges": {"ragged": True},
        "too large to run": {"ragged": True, "most": 90_000},
    },
)
@Probes.of("bytes_saved", saving, SAVING_RULES)
def bytes_saved(trial, answer, ragged, most=9):
    for tile_bytes in (2048, 1088, 4096):
        down, across, maps, short = trial.rng.integers(2, (most, most, 9, 32)).tolist()
        short *= ragged
        rows, columns = 32 * down - short, 32 * across - short
        result_bytes = down * across * tile_bytes
        suspects = {
            "Each map both reads the result and writes it.": maps * result_bytes,
            "The fused program must still write the result once.": (2 * maps + 1) * result_bytes,
            "A part-filled tile travels whole: round the sides up.": (
                2 * maps * (rows // 32) * (columns // 32) * tile_bytes
            ),
            "The padding travels too. Count the tiles down and across, and then multiply.": (
                2 * maps * (rows * columns // 1024) * tile_bytes
            ),
            "A side that is a multiple of 32 needs no extra tile.": saving(
                rows + 1, columns + 1, maps, tile_bytes
            ),
        }
        given = (rows, columns, maps, tile_bytes)
        expect_value(answer(*given), saving(*given), f"bytes_saved{given}", suspects)


FORMULAS = {
    "add_binary_tile": "({} + {})",
    "mul_binary_tile": "({} × {})",
    "binary_max_tile": "max({}, {})",
    "fill_tile": "the filled number",
    "matmul_tiles": "v",
}


def formula(made):
    usual = f"{made.call.removesuffix('_tile')}({', '.join(['{}'] * len(made.inputs))})"
    return FORMULAS.get(made.call, usual).format(*map(formula, made.inputs))


def slip_in_leak(outcome, before, slope):
    made = tiles_made(outcome)
    found = f"Your calls leave {formula(made[0])} in register 0. " if made else ""
    for side, chosen, factor, rule in (
        ("positive", before > 0, 1, "stay as it is"),
        ("negative", before < 0, slope, f"be multiplied by `slope`, which is {slope:g} here"),
    ):
        factors = outcome.values[chosen] / before[chosen]
        if (factors != factor).any():
            is_steady = np.allclose(factors, factors[0], 0.02)
            became = f" becomes {factors[0] + 0:.3g} × v, and" * is_steady
            return f"Call the tile v. {found}A {side} v{became} should {rule}."
    return ""


def slip_with_round(error):
    if getattr(error, "rule", "") != "register-order":
        return ""
    return (
        "The caller has begun the round, and it ends it too. So `leaky` only changes registers: it "
        "does not acquire, commit, pack or `send`."
    )


@exercise("fusing-leaky", {"a slope of 1/4": {"slope": 0.25}, "a smaller slope": {"slope": None}})
def leaky(trial, activate, slope):
    slope = slope or 0.5 ** int(trial.rng.integers(3, 8))

    def strip(core, Kt, Nt):
        for n in range(Nt):
            core.tile_regs_acquire()
            core.copy_init(BIAS)
            core.copy_tile(BIAS, n, 0)
            core.matmul_init(X, W)
            for k in range(Kt):
                core.matmul_tiles(X, W, k, k * Nt + n, 0)
            activate(core, slope)
            layers.send(core, OUT)

    x, w, bias = drawn(trial.rng, 2, 1, 3)
    before = x @ w + bias
    suspects = {
        "Register 0 is unchanged. The last call must put its result there.": before,
        "That is plain ReLU: the negative numbers should shrink, not vanish.": relu(before),
        "The positive numbers were multiplied too. Keep v in a register.": slope * before,
        "The product replaced v, which is still needed. Put slope × v in another register.": (
            np.maximum(slope * before, slope)
        ),
        "That is the larger of v and the slope itself, not of v and slope × v.": (
            np.maximum(before, slope)
        ),
    }
    with explained(trial, slip_with_round):
        outcome = layers.run(layers.each_strip(strip), x, w, bias)
    with followed_up(trial, lambda: slip_in_leak(outcome, before, slope)):
        expect_layer(outcome, np.maximum(before, slope * before), suspects)


@exercise(
    "fusing-two-layers",
    {"one strip": {"tiles": (1, 2)}, "five strips": {"tiles": (5, 3)}, "another shape": {}},
)
def two_layers(trial, strip, tiles=None):
    Mt, Nt = tiles or trial.rng.integers((2, 1), (7, 5)).tolist()
    x, w, bias = drawn(trial.rng, Mt, Nt, Nt)
    first = x @ w + bias
    y = relu(first) @ w + bias
    suspects = {
        "That is h, the result of the first layer alone.": relu(first),
        "The second layer multiplied x again. Its left tiles are in SPARE.": first,
        "ReLU was applied to the second layer too, which must not have it.": relu(y),
        "The first layer's ReLU is missing.": first @ w + bias,
        "The second layer's bias is missing.": y - bias,
    }
    with explained(trial, lambda error: unbalanced_step(error, Nt, (X, W, BIAS))):
        outcome = layers.run(layers.each_strip(strip), x, w, bias, commands=2)
    inputs = {"x": x, "w": w, "bias": bias}
    with followed_up(trial, lambda: slip_in_layers([outcome.trace], inputs, SECOND_LAYER)):
        expect_layer(outcome, y, suspects)


def bytes_read_back(run):
    written = {trace.tensors[address] for trace in run.traces for address, _ in trace.origins}
    return sum(
        trace.count("dram_read_bytes", subject=address)
        for trace in run.traces
        for address, tensor in trace.tensors.items()
        if tensor in written
    )


def past_the_bias(error, inputs):
    traces = [error.trace] if getattr(error, "rule", "") == "past-the-end" else []
    for tensor, name in names_of(traces, inputs).items():
        if name == "the bias" and f"past the end of {tensor.label}" in str(error):
            return "The bias is one row of tiles. Its page is just the output tile's column."
    return ""


def slips_in_a_layer(a, b, bias, finish):
    product, Kt = a @ b, -(-len(b) // 32)
    first_row = np.zeros_like(product)
    first_row[::32] = bias
    stepwise = bias
    for k in range(0, len(b), 32):
        stepwise = finish(stepwise + a[:, k : k + 32] @ b[k : k + 32])
    padded = np.pad(bias, (0, -len(bias) % 32)).reshape(-1, 32)
    down, across = np.indices(product.shape)
    rows, columns = product.shape
    return {
        "ReLU was not applied, although `relu` is true. The flag reaches compute as a word: the "
        "number 1 or 0, and never True. On a 1, call relu_tile on the sum's register.": (
            product + bias
        ),
        "ReLU was applied, although `relu` is false. The host must send the flag as a word, and "
        "compute must test that same word, and call relu_tile only if it is not 0.": (
            relu(product + bias)
        ),
        "The bias is missing from the sum. Copy it into the register of the products.": finish(
            product
        ),
        "Only the first row of each tile has the bias. Store it as 32 equal rows.": finish(
            product + first_row
        ),
        "The bias replaced the product. copy_tile overwrites its register, so copy first.": finish(
            0 * product + bias
        ),
        "The bias was added at every K step. Add it once.": finish(product + Kt * bias),
        "The bias was added after ReLU, and belongs before it.": finish(product) + bias,
        "ReLU was applied to partial sums. It belongs after the last K step.": stepwise,
        "Every tile got page 0 of the bias. Its page is the tile's column.": finish(
            product + padded[0, across % 32]
        ),
        "The bias's page was chosen by the tile's row, and not by its column.": finish(
            product + padded[down // 32 % len(padded), across % 32]
        ),
        **{why: finish(it[:rows, :columns] + bias) for why, it in classic_mistakes(a, b).items()},
    }


@exercise(
    "build-fused",
    {
        "one tile, no ReLU": {"shape": (32, 32, 32), "with_relu": False},
        "70 x 100 x 130": {"shape": (70, 100, 130), "with_relu": True},
        "another shape": {"shape": None, "with_relu": True},
        "another shape, no ReLU": {"shape": None, "with_relu": False},
    },
)
def fused(trial, matmul, shape, with_relu):
    a, b = operands(trial.rng, shape or random_shape(trial.rng, 2, 5)[0])
    bias = whole_numbers(trial.rng, (b.shape[1],), 4)
    try:
        inspect.signature(matmul).bind(a, b, bias, with_relu)
    except TypeError:
        raise Failure(
            "Your function cannot be called as matmul(a, b, bias, relu).",
            cause="The first missing piece is in the host: give it the two new arguments.",
        ) from None
    finish = relu if with_relu else np.asarray
    expected, results = finish(a @ b + bias), []

    def shown_by_the_whole_result():
        slips = slips_in_a_layer(a, b, bias, finish)
        return {why: made for why, made in slips.items() if np.array_equal(made, results[0])}

    def layer(*inputs):
        named = dict(zip(("A", "B", "the bias"), inputs, strict=True))
        with explained(trial, lambda error: past_the_bias(error, named)):
            run = measure(matmul, *inputs, with_relu)
        if np.array_equal(run.values, expected) and (size := bytes_read_back(run)):
            message = f"The result is right, but {size:,} bytes came from a tensor that you wrote."
            raise Failure(message, cause=ROUND_TRIP)
        results.append(run.values)
        is_whole = np.shape(run.values) == expected.shape
        if trial.explains and is_whole and not np.array_equal(run.values, expected):
            one = Layer("your layer", "A", "B", "the bias", with_relu, "the output")
            if not shown_by_the_whole_result() and (slip := slip_in_layers(run.traces, named, one)):
                expect_tiles(run.values, expected, {slip: run.values})
        return run.values

    inputs = {"A": a, "B": b, "the bias": bias}
    products = int(np.prod([-(-size // 32) for size in (*a.shape, b.shape[1])]))
    built = judge_program(
        trial,
        layer,
        inputs,
        expected,
        products,
        0,
        shown_by_the_whole_result,
    )
    run, out = built.run, built.tensors["out"]
    trial.report(run.dram_bytes, DRAM_BYTES)
    of_inputs = sum(
        run.count("dram_read_bytes", subject=built.tensors[it].address) for it in inputs
    )
    once = out.pages * out.page_bytes
    trial.budget(run.dram_bytes - of_inputs, "bytes besides the inputs", limit=once)
