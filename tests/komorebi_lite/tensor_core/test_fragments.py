import numpy as np
import pytest

import komorebi_lite as km
from course.given import h200
from komorebi_lite.tensor_core import launch


def product(warp, a, b, out, k, layout="row_major", fill=True, shift=0):
    row, column = (16 * place for place in divmod(warp.index, 2))
    left, right = warp.fragment("matrix_a"), warp.fragment("matrix_b", layout)
    total = warp.fragment("accumulator")
    if fill:
        warp.fill_fragment(total, 0)
    for start in range(0, k, 16):
        warp.load_matrix_sync(left, a, row * k + start + shift, k)
        where = (start * 32 + column, 32) if layout == "row_major" else (column * k + start, k)
        warp.load_matrix_sync(right, b, *where)
        warp.mma_sync(total, left, right, total)
    warp.store_matrix_sync(out, row * 32 + column, total, 32)


def run(order="C", **changes):
    recorded = h200.recording(64)
    out = np.zeros(1024, np.float32)
    arguments = {"a": recorded.a.ravel(), "b": recorded.b.ravel(order), "out": out, "k": 64}
    return launch(product, 4, **arguments | changes), out


@pytest.mark.parametrize(("order", "layout"), [("C", "row_major"), ("F", "col_major")])
def test_four_warps_give_the_recorded_product_from_either_layout(order, layout):
    trace, out = run(order, layout=layout)
    assert out.tobytes() == h200.recording(64).wmma.tobytes()
    assert trace.calls("mma_sync") == 16


@pytest.mark.parametrize(
    ("changes", "rule", "line"),
    [
        ({"fill": False}, "unwritten", "mma_sync"),
        ({"shift": 8}, "alignment", "load_matrix_sync"),
        ({"shift": 16}, "bounds", "load_matrix_sync"),
        ({"out": np.zeros(1024)}, "fragment", "store_matrix_sync"),
        ({"layout": "by rows"}, "fragment", "warp.fragment"),
    ],
)
def test_a_misused_fragment_is_a_fault_that_quotes_its_line(changes, rule, line):
    with pytest.raises(km.KernelFault, match=line) as caught:
        run(**changes)
    assert caught.value.rule == rule
