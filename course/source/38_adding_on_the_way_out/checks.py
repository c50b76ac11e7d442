from collections import Counter

import numpy as np

from autograder import exercise
from course.kit import expect_value, whole_numbers
from course.kit.compare import expect_elements
from course.kit.judges.causes import explained
from course.kit.judges.cube import (
    expect_both_cores,
    expect_product,
    launched,
    operands,
    products_of,
)
from course.kit.judges.sizes import different_sizes
from komorebi_lite import cube

STRAIGHT = "Send each product straight to its place in GM, and leave UB out of it."


def tiling_for(m, k, n):
    share = {"single_core_m": m, "single_core_k": k, "single_core_n": n}
    return cube.Tiling(**share, base_m=32, base_k=32, base_n=64)


@exercise(
    "atomic-bytes",
    {
        "a few parts": {"parts": (2, 5)},
        "many parts": {"parts": (5, 40)},
        "too large to run": {"parts": (900, 9000)},
    },
)
def output_bytes(trial, answer, parts):
    for count in trial.rng.integers(*parts, 4).tolist():
        m, n = (16 * trial.rng.integers(1, 20, 2)).tolist()
        size = 4 * m * n
        expected = 2 * size * (count + 1), size * count
        suspects = {
            "A float32 takes 4 bytes.": (expected[0] // 2, expected[1] // 2),
            "That counts numbers, and a float32 takes 4 bytes.": (
                expected[0] // 4,
                expected[1] // 4,
            ),
            "The long way comes first.": expected[::-1],
        }
        with explained(trial, lambda _: miscounted_trips(answer)):
            expect_value(answer(m, n, count), expected, f"output_bytes{m, n, count}", suspects)


def miscounted_trips(answer):
    """Measures how many trips the answer counts for each part, and how many besides."""
    try:
        one, two = (np.array(answer(16, 32, parts), float) / (16 * 32 * 4) for parts in (1, 2))
        (long, short), (besides, extra) = two - one, 2 * one - two
    except Exception:
        return ""
    if (short, extra) != (1, 0):
        return (
            "Look at the short way. Every part sends one product as large as D, which is M x N "
            "numbers of 4 bytes. Nothing else travels."
        )
    told = (
        f"In the long way you count {long:g} x D's size for each part, and {besides:g} x besides."
    )
    parts = " Each partial product travels twice: out to GM, and back in." * int(long != 2)
    d = " D comes in once and goes out once, not once for each part." * int(besides != 2)
    return told + parts + d if parts or d else ""


def wrong_flag(error):
    """What is wrong with a flag that was added, if the next turn's copies still race."""
    if "Race: vector core 0's MTE2 pipe writes" not in str(error):
        return ""
    flags = Counter({it: n for (name, _, it), n in error.trace.counters.items() if name == "flags"})
    added = list(flags - Counter(["MTE2_V", "V_MTE3"]))
    if not added:
        return ""
    finishes, waits = added[-1].split("_")
    told = f'Your "{added[-1]}" makes {waits} wait until {finishes} has finished.'
    if waits not in ("MTE2", "S"):
        turned = " It is the wrong way round." * (finishes == "MTE2")
        return (
            f"{told}{turned} The next turn's copies into UB come too soon, so their pipe is the "
            "one that must wait: the second in the name."
        )
    if finishes != "MTE3":
        return f"{told} But the copy out still reads `total` after that: MTE3 must finish."
    return f"{told} It covers only what was queued before it, so it must come after the copy out."


@exercise("atomic-flags", {"three strips": {"rows": 48}, "more than UB holds": {"rows": None}})
def flags(trial, kernel, rows):
    rows = rows or 16 * int(trial.rng.integers(13, 20))
    c, d = whole_numbers(trial.rng, (2, rows, 256), 99)
    expected = c + d
    with explained(trial, wrong_flag):
        launched(trial, kernel, vector_cores=[0], c=c, d=d)
    expect_elements(d, expected)


@exercise(
    "atomic-layer",
    {
        "64 × 256 × 256": {"sizes": (64, 256, 256)},
        "40 × 160 × 72": {"sizes": (40, 160, 72)},
        "another shape": {},
    },
)
def layer(trial, kernel, sizes=None):
    sizes = sizes or different_sizes(trial.rng, 1, 7, unit=32)
    m, k, n = sizes
    a, b, product = operands(trial, *sizes)
    bias, d = whole_numbers(trial.rng, (n,), 50), whole_numbers(trial.rng, (m, n), 50)
    expected = d + product + bias
    run = launched(trial, kernel, a=a, b=b, bias=bias, d=d, tiling=tiling_for(m, k // 2, n))
    suspects = {
        "The bias was added twice, once by each core.": expected + bias,
        "The bias is missing.": expected - bias,
        "The old values of D were lost. Each core must add its product to D.": product + bias,
    }
    if others := {it.atomic for _, it in products_of(run)} - {"add", None}:
        suspects[f'The parts of K must be added, and atomic="{others.pop()}" does not add.'] = d
    expect_product(run, d, expected, suspects)
    expect_both_cores(run)
    trial.budget(run.output_bytes, "output bytes", limit=2 * d.nbytes, advice=STRAIGHT)


def wrong_products(run, count):
    asked = [product for _, product in products_of(run)]
    tops, wanted = [it.a.ranges[0].start for it in asked], list(range(0, 40 * count, 40))
    if sorted(set(tops)) != wanted:
        return (
            f"The parts of `a` that were multiplied start at rows {tops[:12]}. It holds {count} "
            f"matrices, each with as many rows as `best`, so they start at rows {wanted}."
        )
    if [it.atomic for it in asked] == [None] + ["max"] * (count - 1):
        return (
            f"The rows of `a` and the atomics are right. The first product is {asked[0].a.tensor} "
            f"by {asked[0].b.tensor}. Each must take all of `b`, untransposed, and fill `best`."
        )
    return (
        f"The products were stored with atomic = {[it.atomic for it in asked]}. The first must "
        "overwrite `best`, and each later one must keep the larger value."
    )


@exercise("atomic-best", {"three products": {"count": 3}, "more products": {"count": None}})
def best_of(trial, kernel, count):
    count = count or int(trial.rng.integers(4, 10))
    a, b, product = operands(trial, 40 * count, 48, 80)
    products, best = product.reshape(count, 40, 80), whole_numbers(trial.rng, (40, 80), 500)
    suspects = {
        "The old values in `best` took part. The first product must overwrite them.": np.maximum(
            best, products.max(axis=0)
        ),
        "Each product overwrote the one before. Only the first may do that.": products[-1],
        "The products were added up, and the largest value is wanted.": products.sum(axis=0),
    }
    run = launched(
        trial, kernel, vector_cores=[0], a=a, b=b, best=best, tiling=tiling_for(40, 48, 80)
    )
    with explained(trial, lambda _: wrong_products(run, count)):
        expect_elements(best, products.max(axis=0), suspects)
    trial.budget(run.output_bytes, "output bytes", limit=product.nbytes, advice=STRAIGHT)
