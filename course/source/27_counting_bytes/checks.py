from bisect import bisect_left
from collections import Counter
from functools import partial

import numpy as np

from autograder import exercise
from course.given import matmul, naive
from course.kit import expect_own, expect_value
from course.kit.judges.causes import followed_up
from course.kit.judges.fetching import ALONG_A, DOWN_B, slip_in_reader
from course.kit.judges.matmul import judge_product, random_shape
from course.kit.judges.probes import Probes
from komorebi_lite.numerics.formats import format_named

TRAFFIC_RULES = {
    "First each size becomes a count of tiles: 32 numbers are exactly 1 tile, so Mt, Kt and Nt are "
    "1. The reads cost 0 bytes here. The one output tile is written once, and `out_bytes` is the "
    "size of a whole tile.": (32, 32, 32, 0, 1000),
    "Mt, Kt and Nt are 1, so that is one product. It fetches two tiles, one of A and one of B, of "
    "`in_bytes` each. The write costs 0 bytes here.": (32, 32, 32, 1000, 0),
    "Kt is 3, and the output is Mt * Nt = 1 tile. It is written once, after all its K steps. The "
    "reads cost 0 bytes here.": (32, 96, 32, 0, 1000),
    "M and N are 2 and 5 tiles. The output has Mt * Nt = 10 tiles, and each is written once. The "
    "reads cost 0 bytes here.": (64, 32, 160, 0, 1000),
    "K is 3 tiles. Each K step is one product and fetches two tiles: 6 in all. The write costs 0 "
    "bytes here.": (32, 96, 32, 1000, 0),
    "The sizes are 2, 3 and 5 tiles. There are Mt * Kt * Nt = 30 products, and each fetches two "
    "tiles afresh. The writes cost 0 bytes here.": (64, 96, 160, 1000, 0),
    "Add the bytes that are read and the bytes that are written: 60 tiles of `in_bytes`, and 10 of "
    "`out_bytes`.": (64, 96, 160, 1000, 1),
    "A part-filled tile travels whole: round each size up by itself, to 2, 3 and 4 tiles, and "
    "then multiply. So 48 tiles are read, and 8 written.": (33, 70, 100, 1000, 1),
}


def moved_by(M, K, N, in_bytes, out_bytes):
    Mt, Kt, Nt = (-(-size // 32) for size in (M, K, N))
    return Mt * Nt * (2 * Kt * in_bytes + out_bytes)


@exercise(
    "bytes-traffic",
    {
        "bfloat16": {"inputs": "bfloat16", "out": "bfloat16"},
        "a float32 output": {"inputs": "bfloat16", "out": "float32"},
        "block-float inputs": {"inputs": "bfp8_b", "out": "bfloat16"},
        "too large to run": {"inputs": "bfp8_b", "out": "float32", "large": True},
    },
)
@Probes.of("traffic", moved_by, TRAFFIC_RULES)
def traffic(trial, predict, inputs, out, large=False):
    (M, K, N), (Mt, Kt, Nt) = random_shape(trial.rng, *((9000, 20_000) if large else (2, 6)))
    in_bytes, out_bytes = (format_named(name).tile_bytes for name in (inputs, out))
    written = Mt * Nt * out_bytes
    moved = moved_by(M, K, N, in_bytes, out_bytes)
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


def least_times(products, moved, cores):
    return {"arithmetic": 64 * products / cores, "memory": moved / min(61 * cores, 376)}


def diagnosis(products, moved, cores, cycles):
    limits = least_times(products, moved, cores)
    return "waiting" if cycles > 2 * max(limits.values()) else max(limits, key=limits.get)


LIMIT_RULES = {
    (1000, 1, 1): "A tile product takes 64 cycles on one core.",
    (1, 610_000, 1): "One core's link carries 61 bytes a cycle, and the banks cannot speed it up.",
    (1000, 1, 4): "The cores share the products, so divide the time by `cores`.",
    (1, 610_000, 4): "Each core has its own link, and the links carry 61 bytes a cycle each.",
    (1, 3_760_000, 50): "The banks' 376 bytes a cycle are for all cores together. The rate is the "
    "smaller of that and what the links carry.",
    (1000, 3_000_000, 1): "Arithmetic and traffic go on at once. Take the larger of the two times, "
    "not their sum or their mean.",
}
LONGEST = 10**12


def broken_limit(answer):
    """Finds the time at which the answer turns to "waiting", as each limit comes into play."""
    turns = {
        run: bisect_left(range(1, LONGEST), True, key=lambda t, r=run: answer(*r, t) == "waiting")
        for run in LIMIT_RULES
    }
    ratios = [turn / max(least_times(*run).values()) for run, turn in turns.items()]
    twice = 'Return "waiting" if the run took more than twice the larger of the two least times.'
    if all(answer(*run, LONGEST) != "waiting" for run in turns):
        return f'Even a very long run is not called "waiting". {twice} Test that first.'
    if max(ratios[:2]) < 0.01:
        return f'It says "waiting" as soon as the run is longer than the smaller time. {twice}'
    if np.allclose(ratios, ratios[0], 0.01) and not np.isclose(ratios[0], 2, 0.01):
        return f'It says "waiting" from {ratios[0]:.2g} times the least time. {twice}'
    for (run, rule), ratio in zip(LIMIT_RULES.items(), ratios, strict=True):
        if not np.isclose(ratio, 2, 0.01):
            arithmetic, memory = least_times(*run).values()
            return (
                f'With products, moved, cores = {run}, it says "waiting" after cycle {turns[run]:,}'
                f", and should after twice {max(arithmetic, memory):,.0f}. That is the larger of "
                f"two times in cycles: {arithmetic:,.0f} for the products, and {memory:,.0f} for "
                f"the bytes, at {min(61 * run[2], 376)} a cycle. {rule}"
            )
    return (
        'The test for "waiting" is right on simple runs. Otherwise name the limit that needs more '
        'time: "arithmetic" or "memory", spelt just so.'
    )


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
        cycles = int(max(arithmetic, moved / rate) * trial.rng.choice([1.1, 1.8, 2.3, 9]))
        run = (products, moved, cores, cycles)
        with followed_up(trial, lambda: broken_limit(answer)):
            expect_value(answer(*run), diagnosis(*run), f"diagnose{run}")


def slip_in_batches(reader, trace):
    """Compares the tiles that went into each buffer with the pages pushed, at its next reserve."""
    fetched, pushed = Counter(), Counter()
    for span in (it for it in trace.spans if it.actor == "reader"):
        if span.state == "transfer":
            fetched[span.subject[1][0].holder] += 1
        elif (span.state, span.call) == ("work", "cb_push_back"):
            pushed[span.subject] += span.amount
        elif span.call == "cb_reserve_back" and fetched[span.subject] > pushed[span.subject]:
            return (
                f"The reader fetched {fetched[span.subject]} tiles into buffer {span.subject}, and "
                f"pushed {pushed[span.subject]} before its next reserve. Reserve a whole batch "
                "once, and push as many pages as you reserved, after the barrier."
            )
    return slip_in_reader(reader, ALONG_A, DOWN_B)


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
    outcome = judge_product(trial, run, shape, examine=partial(slip_in_batches, reader))
    expect_own(outcome.trace, ["reader"])
    if drawn:
        return
    barriers = outcome.trace.calls("noc_async_read_barrier") // commands
    reads = outcome.trace.count("dram_reads") // commands
    advice = (
        f"The reader waited at {barriers} barriers for {reads} reads, and each barrier is a round "
        f"trip to DRAM. The buffers have room to ask for all {pages} tiles of one sum first, "
        "and then wait once, after the loop over K."
    )
    trial.budget(outcome.cycles, slack=0.5, advice=advice * (barriers * pages > reads))
