import numpy as np

import komorebi_lite as km
from autograder import Failure, exercise
from course.kit import expect_value
from course.kit.compare import expect_elements
from course.kit.judges.sizes import different_sizes
from komorebi_lite import tensor_core
from komorebi_lite.numerics.tensor_core import Adder, block_sums

NAN = "Every comparison with NaN is false, so ask whether all errors are within the bound."
WIDE = (
    "Each result needs a bound of its own, from its own S. Work that out in float64 too: "
    "in float16, anything past 65,504 becomes infinite."
)


def uniform(rng, m, k, n, low=0.0, high=1.0):
    a, b = (rng.uniform(low, high, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    return a, b, np.zeros((m, n), np.float32)


def exact(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def cut_sum(terms, top, bits, rounding=np.trunc):
    unit = 2.0 ** (top - bits)
    return float(rounding(terms / unit).sum() * unit)


@exercise(
    "tensor-one-step",
    {
        "a few bits": {"bits": (4, 12)},
        "both signs": {"bits": (4, 12), "signed": True},
        "small numbers and zeros": {"bits": (6, 14), "zeros": True},
        "as wide as a GPU's": {"bits": (23, 28), "signed": True},
    },
)
def one_step(trial, answer, bits, signed=False, zeros=False):
    rng = trial.rng
    for _ in range(12):
        kept, count = int(rng.integers(*bits)), int(rng.choice([3, 4] if bits[0] < 23 else [8, 16]))
        values = rng.uniform(1, 2, (3, count)) * 2.0 ** rng.integers(-3, 3, (3, count))
        values *= rng.choice([-1, 1], values.shape) if signed else 1
        if zeros:
            values /= 64
            values[0, 1] = values[2] = 0
        a, b, c = np.float16(values[0]), np.float16(values[1]), np.float32(values[2, 0] * 8)
        adder = Adder(count, kept, ())
        expected = block_sums(a[None], b[:, None], c.reshape(1, 1), adder).item()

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
        arguments = a.tolist(), b.tolist(), float(c), kept
        got = answer(*arguments)
        if isinstance(got, np.floating):
            got = float(got)
        expect_value(got, expected, f"one_step{arguments}", suspects)


@exercise(
    "tensor-warps",
    {
        "square": {"sizes": (32, 48, 32)},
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
    trace = tensor_core.launch(kernel, count, sizes=sizes, **arrays)
    turned = b.reshape(k // 16, 16, n // 16, 16).transpose(0, 3, 2, 1).reshape(k, n)
    suspects = {
        "B was read row after row, but it lies column after column.": b.ravel("F").reshape(k, n),
        'Each piece of B came in transposed: its fragment must be "col_major".': turned,
    }
    products = {cause: tensor_core.mma(a, each, zeros) for cause, each in suspects.items()}
    expect_elements(out, tensor_core.mma(a, b, zeros), products)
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
    one_nan[place] = np.nan
    broken = {
        "the last of the K products was left out": tensor_core.mma(a[:, :-1], b[:-1], zeros),
        "the sums were kept in float16": np.float32(tensor_core.mma(a, b, np.float16(zeros))),
        "one number is a little too low": one_off,
        "one number is NaN": one_nan,
    }
    results = [*honest.items(), *broken.items()]
    for index in trial.rng.permutation(len(results)):
        name, result = results[index]
        said = answer(result.copy(), a.copy(), b.copy())
        if not isinstance(said, bool | np.bool_):
            raise Failure(f"is_rounding gave {type(said).__name__}, not True or False.")
        if name in honest and not said:
            error = np.max(abs(result - exact(a, b)) / exact(abs(a), abs(b))) * 2**23
            raise Failure(
                f"You called a correct result a bug. It came from {name}, with K = {k}. Compared "
                f"with a product in float64, its largest error is {error:.2g} times S * 2**-23."
            )
        if name in broken and said:
            cause = NAN if "NaN" in name else ""
            raise Failure(f"You called a bug rounding: {name}. {'' if cause else WIDE}", cause)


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
        "The pieces were added in float64, and a GPU would use float32.": sum(np.float64(parts)),
    }
    expect_elements(got, sum(parts), suspects)
    errors = {"all at once": (at_once - exact(a, b)) * 1e6, "in pieces": (got - exact(a, b)) * 1e6}
    trial.show(lambda: km.views.histogram(errors, x="error, in millionths"))
