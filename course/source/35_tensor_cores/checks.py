import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.compare import expect_elements
from course.kit.judges.causes import explained
from course.kit.judges.probes import Probes
from course.kit.judges.sizes import different_sizes
from course.kit.judges.tensor_cores import slip_of_pieces, slip_of_verdict, slip_of_warps
from komorebi_lite import tensor_core
from komorebi_lite.numerics.tensor_core import Adder, block_sums

NAN = "Every comparison with NaN is false, so ask whether all errors are within the bound."
STEP_PROBES = {
    "The products are 3 and 4, so E is 2 and the unit is 2**(2 - 8). Both are "
    "multiples of it, and `c` is 0. Nothing needs cutting here: the result is the sum"
    " of the products.": (
        [1.5, 1.0],
        [2.0, 4.0],
        0.0,
        8,
    ),
    "`c` is added too, once.": ([1.5], [2.0], 1.0, 8),
    "Step 3 cuts each product to a multiple of 2**(E - bits). E is the largest "
    "exponent, here 0. The unit is 1/8, so 0.96875 becomes 0.875, and 1 is added to "
    "it.": (
        [1.0, 0.96875],
        [1.0, 1.0],
        0.0,
        3,
    ),
    "The unit, 2**(E - bits), follows both E and the argument `bits`. Here it is "
    "2**(2 - 4), so 0.96875 becomes 0.75.": (
        [4.0, 0.96875],
        [1.0, 1.0],
        0.0,
        4,
    ),
    "Cut each product before you add, not the sum after.": (
        [1.0, 0.1875, 0.1875],
        [1.0] * 3,
        0.0,
        3,
    ),
    "Multiply first, and cut the product, not its factors.": ([1.0, 0.0625], [1.0, 4.0], 0.0, 3),
    "A product's exponent is the sum of its factors' exponents.": (
        [1.5, 0.46875],
        [3.0, 1.0],
        0.0,
        3,
    ),
    "`c` counts when you look for E.": ([0.96875], [1.0], 4.0, 3),
    "`c` is cut like the products.": ([4.0], [1.0], 0.96875, 3),
    "Negative products are added too.": ([4.0, -1.0], [1.0, 1.0], 0.0, 3),
    "A negative term is cut toward zero, not down.": ([4.0, -0.96875], [1.0, 1.0], 0.0, 3),
    "A negative product counts toward E like any other.": ([-4.0, 0.96875], [1.0, 1.0], 0.0, 3),
    "A negative `c` counts toward E like any other.": ([0.96875], [1.0], -4.0, 3),
    "E may be below 0, and a `c` of zero does not count toward it.": ([0.21875], [0.25], 0.0, 2),
    "A product of zero does not count toward E.": (
        [0.21875, 0.0, 8.0],
        [0.25, 8.0, 0.0],
        0.03125,
        2,
    ),
    "Step 5 cuts the sum to a unit that is 23 bits below the sum's own exponent.": (
        [1.5, 1.5, 7 / 4096],
        [1.0, 1.0, 1 / 2048],
        0.0,
        26,
    ),
}


def uniform(rng, m, k, n, low=0.0, high=1.0):
    a, b = (rng.uniform(low, high, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    return a, b, np.zeros((m, n), np.float32)


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def cut_sum(terms, top, bits, rounding=np.trunc):
    unit = 2.0 ** (top - bits)
    return float(rounding(terms / unit).sum() * unit)


def step_of(a, b, c, bits):
    matrices = np.float16([a]), np.float16([b]).T, np.float32([[c]])
    return block_sums(*matrices, Adder(len(a), bits, ())).item()


@exercise(
    "tensor-one-step",
    {
        "a few bits": {"bits": (4, 12)},
        "both signs": {"bits": (4, 12), "signed": True},
        "small numbers and zeros": {"bits": (6, 14), "zeros": True},
        "negative products": {"bits": (4, 12), "negative": True},
        "as wide as a GPU's": {"bits": (23, 28), "signed": True},
    },
)
@Probes.of("one_step", step_of, STEP_PROBES)
def one_step(trial, answer, bits, signed=False, zeros=False, negative=False):
    rng = trial.rng
    for _ in range(12):
        kept, count = int(rng.integers(*bits)), int(rng.choice([3, 4] if bits[0] < 23 else [8, 16]))
        values = rng.uniform(1, 2, (3, count)) * 2.0 ** rng.integers(-3, 3, (3, count))
        values *= rng.choice([-1, 1], values.shape) if signed else 1
        if negative:
            values[0, 0] *= -64
        if zeros:
            values /= 64
            values[0, 1] = values[2] = 0
        a, b, c = np.float16(values[0]), np.float16(values[1]), np.float32(values[2, 0] * 8)
        arguments = a.tolist(), b.tolist(), float(c), kept

        terms = np.append(a.astype(float) * b, c)
        own = np.frexp(terms)[1] - 1
        summed = np.append(np.frexp(a)[1] + np.frexp(b)[1] - 2, own[-1])
        top = summed[terms != 0].max()
        total = cut_sum(terms, top, kept)
        suspects = {
            "That is the sum before step 5, which cuts it to fit float32.": total,
            "Step 5 cuts toward zero. Converting to float32 rounds.": float(np.float32(total)),
            "A product's exponent is the sum of its factors' exponents, not its own.": cut_sum(
                terms, own[terms != 0].max(), kept
            ),
            "Zeros do not count when you look for E.": cut_sum(terms, summed.max(), kept),
            "c is cut like the products, and counts toward E.": cut_sum(terms[:-1], top, kept)
            + float(c),
        }
        if kept < 23:
            suspects["25 bits were kept. Use the argument `bits`."] = step_of(*arguments[:3], 25)
        got = answer(*arguments)
        if isinstance(got, np.floating):
            got = float(got)
        expect_value(got, step_of(*arguments), f"one_step{arguments}", suspects)


@exercise(
    "tensor-warps",
    {
        "a square result": {"sizes": (32, 48, 32)},
        "wide": {"sizes": (32, 64, 48)},
        "tall": {"sizes": (64, 32, 16)},
        "another shape": {},
    },
)
def warps(trial, kernel, sizes=None):
    sizes = sizes or different_sizes(trial.rng, 1, 6, unit=16)
    m, k, n = sizes
    a, b, zeros = uniform(trial.rng, *sizes)
    out, count = zeros + np.nan, m * n // 256
    arrays = {"a": a.ravel(), "b": b.ravel("F"), "out": out.ravel()}
    trace = None

    def slip(error):
        moves = trace or getattr(error, "trace", None)
        is_placed = getattr(error, "rule", "") != "fragment"
        return slip_of_warps(moves, *sizes) if moves and is_placed else ""

    with explained(trial, slip):
        trace = tensor_core.launch(kernel, count, sizes=sizes, **arrays)
        expect_elements(out, tensor_core.mma(a, b, zeros))
    if trace.calls("mma_sync") != count * k // 16:
        raise Failure("Each warp should call mma_sync once for every 16 steps along K.")


@exercise(
    "tensor-verdict",
    {
        "0 to 1, K = 64": {"k": 64, "low": 0, "high": 1},
        "0 to 1, K = 1,024": {"k": 1024, "low": 0, "high": 1},
        "large numbers of both signs": {"k": 128, "low": -15, "high": 15},
        "small numbers": {"k": 32, "low": 0, "high": 0.01},
    },
)
def verdict(trial, answer, k, low, high):
    a, b, zeros = uniform(trial.rng, 12, k, 8, low, high)
    if low < 0:
        # One result whose products all but cancel, so that it is tiny beside its rounding errors.
        a[0, k // 2 :], b[k // 2 :, 0] = a[0, : k // 2], -b[: k // 2, 0]
    honest = {f"the {g.upper()}": tensor_core.mma(a, b, zeros, g) for g in ("h100", "a100", "v100")}
    honest["the loop"] = tensor_core.fma_loop(a, b, zeros)
    one_off, one_nan = honest["the H100"].copy(), honest["the H100"].copy()
    place = tuple(trial.rng.integers(8, size=2))
    one_off[place] -= 0.005 * exact(abs(a), abs(b))[place]
    one_high = 2 * honest["the H100"] - one_off
    one_nan[place] = np.nan
    broken = {
        "the last of the K products was left out": tensor_core.mma(a[:, :-1], b[:-1], zeros),
        "the sums were kept in float16": np.float32(tensor_core.mma(a, b, np.float16(zeros))),
        "one number is a little too low": one_off,
        "one number is a little too high": one_high,
        "one number is NaN": one_nan,
    }
    results = [*honest.items(), *broken.items()]
    for index in trial.rng.permutation(len(results)):
        name, result = results[index]
        said = answer(result.copy(), a.copy(), b.copy())
        if not isinstance(said, bool | np.bool_):
            raise Failure(f"is_rounding gave {type(said).__name__}, not True or False.")
        if said == (name in honest):
            continue
        with explained(trial, lambda _: slip_of_verdict(answer)):
            if said:
                raise Failure(f"You called a bug rounding: {name}.", NAN * ("NaN" in name))
            raise Failure(f"You called a correct result a bug. It came from {name}, with K = {k}.")


@exercise(
    "tensor-pieces",
    {
        "pieces of 128": {"k": 1024, "length": 128},
        "a short last piece": {"k": 400, "length": 96},
        "other sizes": {},
    },
)
def pieces(trial, answer, k=None, length=None):
    k, length = k or int(trial.rng.integers(200, 500)), length or 16 * int(trial.rng.integers(2, 9))
    rows, columns = trial.rng.integers(10, 20, 2)
    a, b, zeros = uniform(trial.rng, rows, k, columns)
    cuts = range(length, k, length)
    pairs = list(zip(np.hsplit(a, cuts), np.vsplit(b, cuts), strict=True))
    parts = [tensor_core.mma(left, right, zeros) for left, right in pairs]
    got, at_once = answer(a, b, length), tensor_core.mma(a, b, zeros)
    fed_back = zeros
    for left, right in pairs:
        fed_back = fed_back + tensor_core.mma(left, right, fed_back)
    suspects = {
        "`zeros` did not stay zero: `+=` changes it in place, so start from a copy.": fed_back,
        "The running total went through the tensor core, which cut it as before.": at_once,
        "The last piece is missing.": sum(parts[:-1]),
        "Only the last piece counts. Add each piece to the total.": parts[-1],
        "The pieces were added in float64, and a GPU would use float32.": sum(np.float64(parts)),
    }
    with explained(trial, lambda _: slip_of_pieces(answer, k, length) if np.ndim(got) == 2 else ""):
        expect_elements(got, sum(parts), suspects)
    errors = {"all at once": (at_once - exact(a, b)) * 1e6, "in pieces": (got - exact(a, b)) * 1e6}
    trial.show(lambda: km.views.histogram(errors, x="error, in millionths"))
