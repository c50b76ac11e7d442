from functools import partial

import numpy as np

from autograder import exercise
from course.given import matmul, naive
from course.kit import expect_own, expect_value
from course.kit.compare import expect_choices
from course.kit.judges.matmul import judge_product, random_shape
from komorebi_lite.numerics.formats import format_named


@exercise(
    "bytes-traffic",
    {
        "bfloat16": {"inputs": "bfloat16", "out": "bfloat16"},
        "a float32 output": {"inputs": "bfloat16", "out": "float32"},
        "block-float inputs": {"inputs": "bfp8_b", "out": "bfloat16"},
        "too large to run": {"inputs": "bfp8_b", "out": "float32", "large": True},
    },
)
def traffic(trial, predict, inputs, out, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (2, 6)))
    in_bytes, out_bytes = (format_named(name).tile_bytes for name in (inputs, out))
    written = Mt * Nt * out_bytes
    moved = 2 * Mt * Kt * Nt * in_bytes + written
    if not large:
        precision = matmul.Precision(inputs=inputs, out=out)
        moved = naive.run(np.ones((M, K)), np.ones((K, N)), precision=precision).trace.dram_bytes
    m, k, n = M // 32, K // 32, N // 32
    suspects = {
        "The output's writes are traffic too.": moved - written,
        "That is each tile once. This reader fetches two tiles for every product.": (
            Kt * (Mt + Nt) * in_bytes + written
        ),
        "A part-filled tile travels whole: round up.": 2 * m * k * n * in_bytes + m * n * out_bytes,
    }
    question = f"traffic{M, K, N, in_bytes, out_bytes}"
    expect_value(predict(M, K, N, in_bytes, out_bytes), moved, question, suspects)


def diagnosis(cycles, **limits):
    return "waiting" if cycles > 2 * max(limits.values()) else max(limits, key=limits.get)


@exercise(
    "bytes-diagnose",
    {"one core": {"most": 1}, "a few cores": {"most": 5}, "much of the card": {"most": 120}},
)
def diagnose(trial, answer, most):
    asked = []
    for _ in range(30):
        cores = int(trial.rng.integers(most // 3, most)) + 1
        products = int(trial.rng.integers(1000, 9000))
        arithmetic, rate = 64 * products / cores, min(61 * cores, 376)
        moved = int(arithmetic * rate * trial.rng.choice([0.2, 0.6, 1.5, 4]))
        memory = moved / rate
        cycles = int(max(arithmetic, memory) * trial.rng.choice([1.1, 1.8, 2.3, 9]))
        verdict = partial(diagnosis, cycles, arithmetic=arithmetic, memory=memory)
        suspects = {
            "Do the banks' 376 bytes a cycle limit these cores?": verdict(
                memory=moved / 61 / cores
            ),
            "Can these cores' links carry all that the banks give?": verdict(memory=moved / 376),
            "The cores share the products.": verdict(arithmetic=64 * products),
        }
        question = f"diagnose{products, moved, cores, cycles}"
        asked.append((answer(products, moved, cores, cycles), verdict(), question, suspects))
    expect_choices(asked)


@exercise(
    "bytes-fewer-barriers",
    {
        "70 x 280 x 150": {"shape": (70, 280, 150), "commands": 1},
        "100 x 200 x 90, two commands": {"shape": (100, 200, 90), "commands": 2},
        "another shape": {"shape": None, "commands": 1},
    },
)
def fewer_barriers(trial, reader, shape, commands):
    drawn, shape = shape is None, shape or random_shape(trial.rng, 2, 6)[0]
    pages = 2 * -(-shape[1] // 32)
    run = partial(naive.run, reader=reader, pages=(pages, pages, 2), commands=commands)
    outcome = judge_product(trial, run, shape)
    expect_own(outcome.trace, ["reader"])
    if drawn:
        return
    barriers = outcome.trace.calls("noc_async_read_barrier") // commands
    advice = f"The reader waited at {barriers} barriers, each a round trip to DRAM."
    trial.budget(outcome.cycles, slack=0.5, advice=advice)
