import numpy as np

from autograder import exercise
from course.kit import expect_value
from course.kit.compare import expect_elements
from course.kit.judges.cube import expect_both_cores, launched, operands
from course.kit.judges.sizes import different_sizes
from komorebi_lite import cube


@exercise(
    "share-bytes",
    {
        "by rows": {"split": "rows"},
        "by columns": {"split": "columns"},
        "too large to run": {"split": "rows", "most": 900},
    },
)
def fetched(trial, answer, split, most=9):
    for cores in trial.rng.integers(2, 9, 5).tolist():
        m, k, n = different_sizes(trial.rng, 1, most, unit=16 * cores)
        a, b = 2 * m * k, 2 * k * n
        apart = {"rows": a + cores * b, "columns": cores * a + b}
        expected = apart.pop(split), a + b
        suspects = {
            "Split by rows, B is common; split by columns, A is.": (*apart.values(), a + b),
            "A float16 takes 2 bytes.": (expected[0] // 2, expected[1] // 2),
            "Each core fetches only its own part of the split operand.": (cores * (a + b), a + b),
        }
        arguments = m, k, n, cores, split
        expect_value(answer(*arguments), expected, f"fetched{arguments}", suspects)


def judge(trial, kernel, sizes, times_a=1, **arguments):
    a, b, product = operands(trial, *sizes)
    c = np.full_like(product, np.nan)
    run = launched(trial, kernel, a=a, b=b, c=c, **arguments)
    expect_elements(c, product)
    for name, matrix, times in (("b", b, 1), ("a", a, times_a)):
        spent, letter = run.trace.count("GM to L1", subject=name), name.upper()
        advice = (
            f"{letter} was fetched {spent / matrix.nbytes:g} times. A block comes again for each "
            "core that does not share it, and whenever it has lost its slot since its last use."
        )
        trial.budget(spent, f"bytes of {letter}", limit=times * matrix.nbytes, advice=advice)
    if len(a) > 32:
        expect_both_cores(run)


share_a = exercise("share-a", {"128 × 256 × 64": {"sizes": (128, 256, 64)}})(judge)

STRIP = cube.Tiling(
    single_core_m=32, single_core_k=96, single_core_n=80, base_m=32, base_k=32, base_n=80, step_kb=3
)


@exercise(
    "share-strips",
    {
        "an even number of strips": {"counts": (4, 6, 8)},
        "an odd number of strips": {"counts": (3, 5, 7, 9)},
        "one strip": {"counts": (1,)},
    },
)
def strips(trial, kernel, counts):
    judge(trial, kernel, (32 * int(trial.rng.choice(counts)), 96, 80), tiling=STRIP)


wide = exercise(
    "share-wide", {f"{n} columns": {"sizes": (64, 1024, n), "times_a": 6} for n in (384, 768)}
)(judge)
