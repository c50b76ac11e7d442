import numpy as np

from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.compare import expect_elements
from course.kit.judges.cube import expect_both_cores, launched, operands
from course.kit.judges.sizes import different_sizes
from komorebi_lite import cube

BLOCK_BYTES, L1_BYTES = 16 * 16 * 2, 512 * 1024


def largest_width(m, k, operand_room, sum_room, copies=2, sum_size=4, multiple=16):
    def fits(n):
        return max(m, n) * k * 2 * copies <= operand_room and m * n * sum_size * copies <= sum_room

    return max(filter(fits, range(0, 2048, multiple)), default=0)


@exercise(
    "cube-widest",
    {
        "little room for sums": {"operand_kib": (96, 128), "sum_kib": (24, 60)},
        "little room for operands": {"operand_kib": (48, 64), "sum_kib": (600, 900)},
        "too little room for A": {"operand_kib": (8, 15), "sum_kib": (100, 200)},
    },
)
def widest(trial, answer, operand_kib, sum_kib):
    for _ in range(5):
        m, k = (16 * trial.rng.integers(4, 8, 2)).tolist()
        arguments = m, k, *(1024 * int(trial.rng.integers(*kib)) for kib in (operand_kib, sum_kib))
        expected = largest_width(*arguments)
        suspects = {
            "L0C holds two blocks, at 4 bytes a sum.": largest_width(*arguments, sum_size=2),
            "Each memory holds two blocks.": largest_width(*arguments, copies=1),
            "base_n must be a multiple of 16.": largest_width(*arguments, multiple=1),
        }
        got = answer(*arguments)
        if not expected:
            suspects = {"A's block does not fit in L0A, whatever base_n is.": got}
        expect_value(got, expected, f"widest{arguments}", suspects)


def multiply(core, a, b, c, tiling):
    matmul = core.matmul(tiling)
    matmul.set_tensor_a(a)
    matmul.set_tensor_b(b)
    matmul.iterate_all(c)
    matmul.end()


def counted_in_a_run(trial, down, deep, across, slots_a, slots_b):
    a, b, c = operands(trial, 16 * down, 16 * deep, 16 * across)
    sizes = {"single_core_m": len(a), "single_core_k": len(b), "single_core_n": b.shape[1]}
    tiling = cube.Tiling(**sizes, base_m=16, base_k=16, base_n=16, step_ka=slots_a, step_kb=slots_b)
    run = cube.launch(multiply, vector_cores=[0], a=a, b=b, c=c, tiling=tiling)
    return run.transfers("a"), run.transfers("b")


@exercise(
    "cube-transfers",
    {
        "slots to spare": {"spare_a": 3, "spare_b": 1},
        "just enough": {"spare_a": 0, "spare_b": 0},
        "one too few for A": {"spare_a": -1, "spare_b": 0},
        "one too few for B": {"spare_a": 0, "spare_b": -1},
        "too large to run": {"spare_a": 0, "spare_b": -1, "counts": (33, 50)},
    },
)
def transfers(trial, answer, spare_a, spare_b, counts=(2, 8)):
    down, deep, across = different_sizes(trial.rng, *counts)
    slots_a, slots_b = down * deep + spare_a, deep + spare_b
    every_use = down * deep * across
    if (slots_a + slots_b) * BLOCK_BYTES <= L1_BYTES:
        of_a, of_b = counted_in_a_run(trial, down, deep, across, slots_a, slots_b)
    else:
        of_a = down * deep if spare_a >= 0 else every_use
        of_b = deep * across if spare_b >= 0 else every_use
    suspects = {
        "A is reused only if all of it fits.": (down * deep, of_b),
        "B needs room for only one column of blocks, and exactly that will do.": (of_a, every_use),
    }
    arguments = down, deep, across, slots_a, slots_b
    expect_value(answer(*arguments), (of_a, of_b), f"transfers{arguments}", suspects)


@exercise(
    "cube-two-cores",
    {
        "48 × 80 × 128": {"sizes": (48, 80, 128)},
        "70 × 48 × 96": {"sizes": (70, 48, 96)},
        "another shape": {},
    },
)
def two_cores(trial, kernel, sizes=None):
    sizes = sizes or different_sizes(trial.rng, 1, 6, unit=32)
    m, k, n = sizes
    a, b, product = operands(trial, *sizes)
    c = np.full_like(product, np.nan)
    share = {"single_core_m": m, "single_core_k": k, "single_core_n": n // 2}
    tiling = cube.Tiling(**share, base_m=32, base_k=32, base_n=32)
    run = launched(trial, kernel, a=a, b_t=b.T, c=c, tiling=tiling)
    twice = np.tile(product[:, : n // 2], 2)
    expect_elements(c, product, {"Both cores used the first half of B.": twice})
    expect_both_cores(run)


@exercise("cube-tune", {"384 × 1,024 × 256": {}})
def tune(trial, settings):
    tiling = cube.Tiling(**settings)
    if (tiling.single_core_m, tiling.single_core_k, tiling.single_core_n) != (384, 1024, 256):
        raise Failure("Leave the single_core sizes at 384, 1024 and 256.")
    a, b, product = operands(trial, 384, 1024, 256)
    c = np.full_like(product, np.nan)
    run = launched(trial, multiply, vector_cores=[0], a=a, b=b, c=c, tiling=tiling)
    expect_elements(c, product)
    advice = f"A took {run.transfers('a')} transfers and B {run.transfers('b')}. Keep more in L1."
    trial.budget(run.input_bytes, "bytes", limit=2_400_000, advice=advice)
    advice = "Look in the timeline for pipes that take turns, or for one that is never idle."
    trial.budget(run.cycles, limit=29_000, advice=advice)
