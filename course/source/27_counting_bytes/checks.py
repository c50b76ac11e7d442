from functools import partial

import numpy as np

from autograder import exercise
from course.given import matmul, naive
from course.kit import expect_value
from course.kit.judges.matmul import judge_product, random_shape


@exercise(
    "bytes-traffic",
    {
        "bfloat16": {"inputs": "bfloat16", "out": "bfloat16"},
        "a float32 output": {"inputs": "bfloat16", "out": "float32"},
        "block-float inputs": {"inputs": "bfp8_b", "out": "bfloat16"},
    },
)
def traffic(trial, predict, inputs, out):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, 2, 6)
    precision = matmul.Precision(inputs=inputs, out=out)
    outcome = naive.run(np.ones((M, K)), np.ones((K, N)), precision=precision)
    in_bytes, out_bytes = (outcome.tensors[name].page_bytes for name in ("A", "out"))
    written = Mt * Nt * out_bytes
    m, k, n = M // 32, K // 32, N // 32
    suspects = {
        "The output's writes are traffic too.": outcome.trace.count("dram_read_bytes"),
        "That is each tile once. This reader fetches two tiles for every product.": (
            Kt * (Mt + Nt) * in_bytes + written
        ),
        "A part-filled tile travels whole: round up.": 2 * m * k * n * in_bytes + m * n * out_bytes,
    }
    question = f"traffic{M, K, N, in_bytes, out_bytes}"
    expect_value(
        predict(M, K, N, in_bytes, out_bytes), outcome.trace.dram_bytes, question, suspects
    )


def diagnosis(cycles, **limits):
    return "waiting" if cycles > 2 * max(limits.values()) else max(limits, key=limits.get)


@exercise(
    "bytes-diagnose",
    {"one core": {"most": 1}, "a few cores": {"most": 5}, "much of the card": {"most": 120}},
)
def diagnose(trial, answer, most):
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
        expect_value(answer(products, moved, cores, cycles), verdict(), question, suspects)


@exercise(
    "bytes-fewer-barriers",
    {
        "70 x 280 x 150": {"shape": (70, 280, 150), "commands": 1},
        "100 x 200 x 90, two commands": {"shape": (100, 200, 90), "commands": 2},
    },
)
def fewer_barriers(trial, reader, shape, commands):
    pages = 2 * -(-shape[1] // 32)
    run = partial(naive.run, reader=reader, pages=(pages, pages, 2), commands=commands)
    outcome = judge_product(trial, run, shape)
    barriers = outcome.trace.calls("noc_async_read_barrier") // commands
    advice = f"The reader waited at {barriers} barriers, each a round trip to DRAM."
    trial.budget(outcome.cycles, slack=0.5, advice=advice)
