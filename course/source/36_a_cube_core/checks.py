import numpy as np

from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.compare import expect_elements
from course.kit.judges.causes import explained
from course.kit.judges.cube import (
    expect_both_cores,
    expect_product,
    launched,
    operands,
    short_of_slots,
)
from course.kit.judges.probes import Probes
from course.kit.judges.sizes import different_sizes
from komorebi_lite import cube

BLOCK_BYTES, L1_BYTES = 16 * 16 * 2, 512 * 1024


def largest_width(m, k, operand_room, sum_room, copies=2, sum_size=4, multiple=16):
    def fits(n):
        return max(m, n) * k * 2 * copies <= operand_room and m * n * sum_size * copies <= sum_room

    return max(filter(fits, range(0, 2048, multiple)), default=0)


WIDTH_PROBES = {
    "Here L0C is the limit. It holds two blocks of base_m x base_n sums, of 4 bytes "
    "each. A column takes 2 × 32 × 4 = 256 bytes, so 64 columns fit, which is a "
    "multiple of 16. L0A and L0B have room for that, and the smallest limit counts.": (
        32,
        16,
        65536,
        16400,
    ),
    "Here L0B is the limit. It holds two blocks of base_k x base_n numbers, of 2 "
    "bytes each, and has all of `operand_bytes` to itself. A column takes 2 × 64 × 2 "
    "= 256 bytes, so 64 columns fit, and L0C has room for more.": (16, 64, 16400, 262144),
    "Round base_n down to a multiple of 16.": (32, 16, 65536, 20000),
    "Blocks that fill L0C exactly do fit.": (32, 16, 65536, 16384),
    "Blocks that fill L0B exactly do fit.": (16, 64, 16384, 262144),
    "A's two blocks fit in L0A here: each is base_m x base_k numbers of 2 bytes.": (
        64,
        32,
        8200,
        262144,
    ),
    "Blocks that fill L0A exactly do fit.": (64, 32, 8192, 262144),
    "L0A must hold two blocks of base_m x base_k numbers, of 2 bytes each.": (64, 32, 8000, 262144),
    "If not even 16 columns fit, the answer is 0.": (64, 16, 65536, 4096),
    "base_n has no limit but the room in L0B and L0C.": (16, 16, 100_000, 200_000),
}


@exercise(
    "cube-widest",
    {
        "little room for sums": {"operand_kib": (96, 128), "sum_kib": (24, 60)},
        "little room for operands": {"operand_kib": (48, 64), "sum_kib": (600, 900)},
        "too little room for A": {"operand_kib": (8, 15), "sum_kib": (100, 200)},
        "an exact fit": {"operand_kib": None, "sum_kib": (600, 900)},
    },
)
@Probes.of("widest", largest_width, WIDTH_PROBES)
def widest(trial, answer, operand_kib, sum_kib):
    for _ in range(5):
        m, k = (16 * trial.rng.integers(4, 8, 2)).tolist()
        room = 1024 * int(trial.rng.integers(*operand_kib)) if operand_kib else m * k * 2 * 2
        arguments = m, k, room, 1024 * int(trial.rng.integers(*sum_kib))
        expected = largest_width(*arguments)
        suspects = {
            "L0C holds two blocks, at 4 bytes a sum.": largest_width(*arguments, sum_size=2),
            "Each memory holds two blocks.": largest_width(*arguments, copies=1),
            "base_n must be a multiple of 16.": largest_width(*arguments, multiple=1),
            "That is the number of 16s in base_n. Multiply by 16 again.": expected // 16,
        }
        got = answer(*arguments)
        if not expected:
            suspects = {"A's two blocks do not fit in L0A, whatever base_n is.": got}
        expect_value(got, expected, f"widest{arguments}", suspects if got else {})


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
    arguments = down, deep, across, slots_a, slots_b
    got = answer(*arguments)
    with explained(trial, lambda _: miscount(answer, arguments, got, (of_a, of_b))):
        expect_value(got, (of_a, of_b), f"transfers{arguments}")


def miscount(answer, arguments, got, expected):
    if not isinstance(got, tuple | list) or len(got) != 2 or tuple(got) == expected[::-1]:
        return ""
    down, deep, across, *_ = arguments
    every_use, at = down * deep * across, int(got[0] == expected[0])
    name, once, blocks, rule = (
        ("A", down * deep, "down x deep", "A is reused only if all of it fits"),
        ("B", deep * across, "deep x across", "B is reused if one column of its blocks fits"),
    )[at]
    need = (down * deep, deep)[at]
    if got[at] not in (once, every_use):
        if expected[at] == once:
            return f"Here each block of {name} comes once, and {name} has {blocks} blocks."
        return f"Here {name} is never reused: each of the down x across results fetches `deep`."
    if arguments[3 + at] > need and answer(down, deep, across, down * deep, deep)[at] == once:
        return f"It is right for exactly {need} slots. More slots than that keep {name} too."
    return f"{rule}. That takes {need} slots here, and exactly {need} are enough."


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
    expect_product(run, c, product)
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
    trial.budget(run.input_bytes, "bytes", limit=2_400_000, advice=too_many_bytes(tiling, run))
    trial.budget(run.cycles, limit=29_000, advice=too_slow(tiling, run))


def too_many_bytes(tiling, run):
    kept, other = ("ba", "ab")[tiling.iterate_order]
    told = f"A took {run.transfers('a')} transfers and B {run.transfers('b')}."
    if short := short_of_slots(tiling, kept):
        wasted = (
            f" {other.upper()}'s slots save nothing in this order: all of it would have to fit."
        )
        return f"{told} {short}{wasted * (tiling.side(other).depth > 2)}"
    side = tiling.side(kept)
    return (
        f"{told} {kept.upper()} comes only once. But all of {other.upper()} comes "
        f"{-(-side.single // side.base)} times, once for each block along {side.axis.upper()}. "
        f"A larger base_{side.axis} makes that fewer."
    )


def too_slow(tiling, run):
    causes = []
    if (busy := run.busy("MTE1")) > 27_000:
        causes.append(
            f"MTE1 alone works for {busy:,} cycles. An output block of {tiling.base_m} x "
            f"{tiling.base_n} makes too little use of each number that it moves: make base_m and "
            "base_n larger, and alike."
        )
    if single := [it for it in ("db_l0a", "db_l0b", "db_l0c") if getattr(tiling, it) == 1]:
        causes.append(
            f"Not double-buffered: {', '.join(single)}. With room for one block, the pipe that "
            "fills a memory and the pipe that empties it take turns."
        )
    for name in "ab":
        if tiling.side(name).depth == 1:
            causes.append(f"depth_{name}1 is 1, so MTE2 and MTE1 take turns on that one slot.")
    return " ".join(causes) or (
        f"MTE2 works for {run.busy('MTE2'):,} cycles, in {run.transfers()} transfers. Each has a "
        "fixed cost, and larger blocks need fewer. Look in the timeline for when the cube waits."
    )
