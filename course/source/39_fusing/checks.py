import numpy as np

from autograder import exercise
from course.given import layers
from course.given.layers import BIAS, OUT, W, X
from course.kit import expect_clean, expect_through, expect_tiles, expect_value, whole_numbers
from course.kit.judges.matmul import tiles_read

SQUARE_CASES = {"one strip": {"Mt": 1, "Nt": 2}, "five strips": {"Mt": 5, "Nt": 3}}
READ_AGAIN = {
    "w": "The weights are the same for every strip: fetch them once, and pop them at the end.",
    "bias": "The bias is the same for every strip: fetch it once, and pop it at the end.",
    "x": "The tiles to add back are still at the front of X. Copy them from there.",
}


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


@exercise("fusing-bytes-saved", {"whole tiles": {"short": 0}, "ragged edges": {"short": 19}})
def bytes_saved(trial, answer, short):
    for tile_bytes in (2048, 1088, 4096):
        down, across, maps = map(int, trial.rng.integers(2, 9, 3))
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
        }
        given = (rows, columns, maps, tile_bytes)
        expect_value(answer(*given), 2 * maps * result_bytes, f"bytes_saved{given}", suspects)


@exercise("fusing-leaky", {"a slope of 1/4": {"slope": 0.25}, "a slope of 1/16": {"slope": 0.0625}})
def leaky(trial, activate, slope):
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
    outcome = layers.run(layers.each_strip(strip), x, w, bias)
    expect_layer(outcome, np.maximum(before, slope * before), suspects)


@exercise("fusing-two-layers", SQUARE_CASES)
def two_layers(trial, strip, Mt, Nt):
    x, w, bias = drawn(trial.rng, Mt, Nt, Nt)
    first = x @ w + bias
    y = relu(first) @ w + bias
    suspects = {
        "That is h, the result of the first layer alone.": relu(first),
        "The second layer multiplied x again. Its left tiles are in SPARE.": first,
        "The second layer has no ReLU.": relu(y),
        "The first layer's ReLU is missing.": first @ w + bias,
        "The second layer's bias is missing.": y - bias,
    }
    outcome = layers.run(layers.each_strip(strip), x, w, bias, commands=2)
    expect_layer(outcome, y, suspects)


@exercise(
    "fusing-byte-budget", {"four strips": {"Mt": 4, "Nt": 2}, "five wider": {"Mt": 5, "Nt": 3}}
)
def byte_budget(trial, reader, compute, Mt, Nt):
    x, w, bias = drawn(trial.rng, Mt, Nt, Nt)
    outcome = layers.run(compute, x, w, bias, reader, commands=2)
    layer = x @ w + bias
    suspects = {
        "x was never added back.": relu(layer),
        "x was added before the ReLU, and belongs after it.": relu(x + layer),
    }
    expect_layer(outcome, x + relu(layer), suspects)
    tensors = outcome.tensors
    wasted = [
        why for name, why in READ_AGAIN.items() if tiles_read(outcome, name) > tensors[name].pages
    ]
    least = sum(tensor.pages * tensor.page_bytes for tensor in tensors.values())
    spent = outcome.trace.dram_bytes / len(outcome.events)
    trial.budget(spent, "bytes", limit=least, advice=" ".join(wasted[:1]))
