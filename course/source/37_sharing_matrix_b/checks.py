import numpy as np

from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.judges.cube import (
    expect_both_cores,
    expect_product,
    launched,
    operands,
    products_of,
    short_of_slots,
)
from course.kit.judges.probes import Probes
from course.kit.judges.sizes import different_sizes
from komorebi_lite import cube
from komorebi_lite.engine.faults import L1BudgetError

BYTE_PROBES = {
    "A has M x K numbers and B has K x N, of 2 bytes each. Split by rows, A comes "
    "once in all, and B once for each core. Shared, both come once. Here A is 12 "
    "bytes and B is 30: 12 + 2 × 30 without sharing, and 12 + 30 with it.": (2, 3, 5, 2, "rows"),
    'The split is "columns" here. Split by columns, B comes once in all, and A once '
    "for each core. Shared, both come once. That is 2 × 30 + 12, and 30 + 12.": (
        5,
        3,
        2,
        2,
        "columns",
    ),
    "It is right for 2 cores. Without sharing, B comes once for each of `cores`.": (
        4,
        3,
        5,
        4,
        "rows",
    ),
    "It is right for 2 cores. Without sharing, A comes once for each of `cores`.": (
        5,
        3,
        4,
        4,
        "columns",
    ),
}


def bytes_fetched(m, k, n, cores, split):
    a, b = 2 * m * k, 2 * k * n
    return (a + cores * b if split == "rows" else cores * a + b), a + b


@exercise(
    "share-bytes",
    {
        "by rows": {"split": "rows"},
        "by columns": {"split": "columns"},
        "too large to run": {"split": "rows", "most": 900},
    },
)
@Probes.of("fetched", bytes_fetched, BYTE_PROBES)
def fetched(trial, answer, split, most=9):
    for cores in trial.rng.integers(2, 9, 5).tolist():
        m, k, n = different_sizes(trial.rng, 1, most, unit=16 * cores)
        arguments, other = (m, k, n, cores, split), "columns" if split == "rows" else "rows"
        got, expected = answer(*arguments), bytes_fetched(*arguments)
        mixed_up = "Split by rows, B is common; split by columns, A is."
        if np.array_equal(got, answer(m, k, n, cores, other)):
            mixed_up = (
                "It gives the same for both splits, so its test of `split` is missing or never "
                'changes. The two words are exactly "rows" and "columns".'
            )
        suspects = {
            mixed_up: bytes_fetched(m, k, n, cores, other),
            "A float16 takes 2 bytes.": (expected[0] // 2, expected[1] // 2),
            "A float16 takes 2 bytes, not 4.": (expected[0] * 2, expected[1] * 2),
            "Each core fetches only its own part of the split operand.": (
                cores * expected[1],
                expected[1],
            ),
            "The count without sharing comes first.": expected[::-1],
        }
        expect_value(got, expected, f"fetched{arguments}", suspects)


def why_again(products, name, spent, times):
    """Why an operand came from GM more often than it may."""
    letter, matmul = name.upper(), products[0][1].matmul
    parts = [(core, getattr(product, name).tensor) for core, product in products]
    if name in matmul.share:
        if len({product.matmul for _, product in products}) > 2:
            return "`end` gives up the shared copy. Make one Matmul, before the loop."
        return (
            f"A shared part stays only until another is bound. Finish with each part of {letter}."
        )
    if spent > sum(part.nbytes for _, part in parts):
        return short_of_slots(matmul.tiling, name)
    first, second = ({part.window for core, part in parts if core == it} for it in (0, 1))
    if times == 1 and first & second:
        return f'Both cores use the same {letter}, but the Matmul was made without share="{name}".'
    requests = sum(core == 0 for core, _ in parts)
    return (
        f"{letter} is not shared, so it comes again for each request, and a core makes "
        f"{requests}. Make fewer requests, each for a larger part of the result."
    )


def judge(trial, kernel, sizes, times_a=1, **arguments):
    a, b, product = operands(trial, *sizes)
    c = np.full_like(product, np.nan)
    run = launched(trial, kernel, a=a, b=b, c=c, **arguments)
    expect_product(run, c, product)
    for name, matrix, times in (("b", b, 1), ("a", a, times_a)):
        spent, letter = run.trace.count("GM to L1", subject=name), name.upper()
        why = why_again(products_of(run), name, spent, times)
        advice = f"{letter} was fetched {spent / matrix.nbytes:g} times. {why}"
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


@exercise("share-wide", {f"{n} columns": {"sizes": (64, 1024, n)} for n in (384, 768)})
def wide(trial, kernel, sizes):
    try:
        judge(trial, kernel, sizes, times_a=6)
    except L1BudgetError as error:
        cause = (
            "Without `share`, each vector core has "
            "slots for a copy of its own. If B is shared already, make its slots smaller."
        )
        raise Failure.of(error, cause) from None
