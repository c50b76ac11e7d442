import numpy as np

from autograder import exercise
from course.kit import expect_value, whole_numbers
from course.kit.compare import expect_elements
from course.kit.judges.cube import expect_both_cores, launched, operands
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
            "D comes in and goes out once, not once for each part.": (
                4 * size * count,
                expected[1],
            ),
            "Every part sends a product as large as D.": (expected[0], size),
            "A float32 takes 4 bytes.": (expected[0] // 2, expected[1] // 2),
        }
        expect_value(answer(m, n, count), expected, f"output_bytes{m, n, count}", suspects)


@exercise("atomic-flags", {"three strips": {"rows": 48}, "more than UB holds": {"rows": None}})
def flags(trial, kernel, rows):
    rows = rows or 16 * int(trial.rng.integers(13, 20))
    c, d = whole_numbers(trial.rng, (2, rows, 256), 99)
    expected = c + d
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
    }
    expect_elements(d, expected, suspects)
    expect_both_cores(run)
    trial.budget(run.output_bytes, "output bytes", limit=2 * d.nbytes, advice=STRAIGHT)


@exercise("atomic-best", {"three products": {"count": 3}, "more products": {"count": None}})
def best_of(trial, kernel, count):
    count = count or int(trial.rng.integers(4, 10))
    a, b, product = operands(trial, 40 * count, 48, 80)
    products, best = product.reshape(count, 40, 80), whole_numbers(trial.rng, (40, 80), 500)
    suspects = {
        "The old values in `best` took part.": np.maximum(best, products.max(axis=0)),
        "Each product overwrote the one before.": products[-1],
        "The products were added up.": products.sum(axis=0),
    }
    run = launched(
        trial, kernel, vector_cores=[0], a=a, b=b, best=best, tiling=tiling_for(40, 48, 80)
    )
    expect_elements(best, products.max(axis=0), suspects)
    trial.budget(run.output_bytes, "output bytes", limit=product.nbytes, advice=STRAIGHT)
