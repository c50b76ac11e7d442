"""Causes of wrong answers about tensor cores. Each is "" if the answer shows none."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite.engine.faults import folded
from komorebi_lite.engine.trace import Trace

Matrix = NDArray[Any]
Verdict = Callable[[Matrix, Matrix, Matrix], object]


def slip_of_warps(trace: Trace, m: int, k: int, n: int) -> str:
    """From the offsets and strides of the loads. B lies column after column."""
    loads: dict[tuple[str, str], list[Any]] = {}
    for span in trace.spans:
        if span.call == "load_matrix_sync":
            loads.setdefault((span.actor, span.subject.use), []).append(span.subject)
    owners: dict[tuple[int, int], str] = {}
    for (warp, use), moves in loads.items():
        if use != "matrix_b":
            continue
        if cause := _slip_with_b(warp, moves, k):
            return cause
        row = next((it.offset // k for it in loads.get((warp, "matrix_a"), [])), 0)
        column = moves[0].offset // k
        owner = owners.setdefault((row, column), warp) if (warp, "matrix_a") in loads else warp
        rule = (
            f"The result is {m} x {n}, so one row of pieces has n // 16 = {n // 16} warps. Divide "
            "the warp's index by that: the quotient counts pieces down, the remainder counts "
            "pieces across, and a piece is 16 x 16."
        )
        if row >= m or row % 16:
            return f"The piece of {warp} starts at row {row}. {rule}"
        if column >= n or column % 16:
            return f"The piece of {warp} starts at column {column}. {rule}"
        if owner != warp:
            return f"Both {owner} and {warp} make the piece at row {row}, column {column}. {rule}"
    return ""


def _slip_with_b(warp: str, moves: list[Any], k: int) -> str:
    first = moves[0]
    lies = f"B lies column after column, and a column is k = {k} numbers long."
    step = moves[1].offset - first.offset if len(moves) > 1 else 16
    if first.layout != "col_major":
        if (first.stride, step) != (k, 16):
            return "B was read row after row, but it lies column after column."
        return 'Each piece of B came in transposed: its fragment must be "col_major".'
    slips = []
    if first.stride != k:
        slips.append(f"Its stride is {first.stride}, and must go from one column to the next.")
    if step != 16:
        slips.append(
            f"Its offset moves by {step} for 16 steps along K, and must move by 16: the numbers "
            "of a column are neighbours."
        )
    if first.offset % k:
        slips.append(
            f"Its offset in {warp} starts at {first.offset}, and must skip all the whole columns "
            "before the piece."
        )
    return f"Look at the load of B. {lies} {' '.join(slips)}" if slips else ""


def slip_of_pieces(in_pieces: Callable[..., Any], k: int, length: int) -> str:
    """Uses matrices in whose product each step along K has a place of its own."""
    steps, rows, columns = np.arange(k), 29, 37
    a = np.float16(steps % rows == np.arange(rows)[:, None])
    b = np.float16(steps[:, None] // rows == np.arange(columns))
    try:
        times = np.asarray(in_pieces(a, b, length), float).T.reshape(rows * columns)[:k]
    except Exception:
        return ""
    if (times == 1).all():
        return (
            "Every product is added once, so only the rounding differs. Give `tensor_core.mma` "
            "exactly `length` columns and zeros each time, and add its results in float32."
        )
    rule = (
        f"The pieces start at 0, {length}, {2 * length} and so on, up to K = {k}, which is the "
        "number of columns of `a`. Each takes the same `length` steps from `a` and from `b`."
    )
    if (times > 1).any():
        return f"Some steps along K were added {times.max():g} times. {rule}"
    return f"Along K, nothing was added for {folded('step', steps[times != 1])[:40]}. {rule}"


def slip_of_verdict(is_rounding: Verdict) -> str:
    """Puts one rule at a time to the answer, and then measures the error that it allows."""
    a, b = np.ones((3, 16)), np.ones((16, 5))
    one = np.arange(15).reshape(3, 5) == 0

    def says(error: Any, a: Matrix = a, b: Matrix = b) -> bool:
        return bool(is_rounding(a @ b + error, a.astype(np.float16), b.astype(np.float16)))

    def allowed(a: Matrix, b: Matrix) -> float:
        """In the first result, as a multiple of S * 2**-23."""
        unit, low, high = (abs(a) @ abs(b))[0, 0] * 2.0**-23, -30.0, 40.0
        for _ in range(20):
            middle = (low + high) / 2
            low, high = (middle, high) if says(one * unit * 2**middle, a, b) else (low, middle)
        return float(2**low)

    if not says(0):
        return "It says False even for an exact product. True means that every error is small."
    if says(1e6) or says(-1e6):
        if says(1e6) and says(-1e6):
            return (
                "It says True even when each result is 16 and is wrong by a million. The error "
                "must be at most 2K x S x 2**-23, which is tiny."
            )
        way = "high" if says(1e6) else "low"
        return f"A result that is far too {way} passes. Compare the error's size: take `abs`."
    if says(one * 1e6):
        return "One huge error among right numbers passes. All errors must be within the bound."
    if not says(0, a * 683 / 512, b * 3.00390625):
        return (
            "It says False for an exact product that float16 cannot hold, so your own `a @ b` is "
            "worked out in float16. Convert `a` and `b` to float64 before you multiply."
        )
    plain, uneven, signed = allowed(a, b), a * [[1], [64], [64]], a * (-1) ** np.arange(16)
    others = {
        "The error that you allow does not grow in step with S. A fixed tolerance cannot work.": (
            a / 16,
            b,
        ),
        "The error that you allow in one result depends on other results. Each has its own S.": (
            uneven,
            b,
        ),
        "When products cancel, you allow too little. S adds up the products' magnitudes: take "
        "`abs` of both matrices before you multiply them, not after.": (signed, b),
        "When `b` is negative, you allow too little. S needs the magnitudes of both.": (a, -b),
        "Your S becomes infinite past 65,504. Work it out in float64, not float16.": (
            a * 128,
            b * 128,
        ),
    }
    for cause, matrices in others.items():
        if not 0.7 < allowed(*matrices) / plain < 1.4:
            return cause
    longer = allowed(np.ones((3, 64)), np.ones((64, 5)))
    if np.allclose([plain, longer], [32, 128], rtol=0.1):
        return ""
    return (
        f"You allow {plain:.3g} x S x 2**-23 when K is 16, and {longer:.3g} x when K is 64. "
        "The bound is 2K such losses of S x 2**-23, and K is the number of columns of `a`."
    )
