import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import cube
from tests.komorebi_lite.cube.rig import by_rows, exact, matrices, study

TILING = study(single_core_m=64, single_core_k=256, base_m=64, step_ka=4, step_kb=4)
D = np.random.default_rng(1).normal(0, 100, (64, 256)).astype(np.float32)
BIAS = np.arange(256, dtype=np.float32)


def separately(core, a, b, c, bias, d, events=("MTE2_V", "V_MTE3")):
    def order(event):
        if event in events:
            core.set_flag(event)
            core.wait_flag(event)

    by_rows(core, a, b, c, TILING, bias=bias, template="mdl")
    product, total = (core.alloc_tensor(name, d.shape) for name in ("product", "total"))
    core.data_copy(product, c)
    core.data_copy(total, d)
    order("MTE2_V")
    core.add(total, total, product)
    order("V_MTE3")
    core.data_copy(d, total)


def test_the_published_atomic_add_case_gives_the_same_d_with_a_quarter_of_the_bytes():
    arrays, d = matrices(64, 256, 256) | {"bias": BIAS, "vector_cores": [0]}, D.copy()
    before = cube.launch(separately, d=d, **arrays)
    arrays["c"] = D.copy()
    after = cube.launch(by_rows, tiling=TILING, atomic="add", template="mdl", **arrays)
    assert d.tobytes() == arrays["c"].tobytes() == (D + (exact(arrays) + BIAS)).tobytes()
    figures = [(r.input_bytes, r.output_bytes, r.trace.count("ub_bytes")) for r in (before, after)]
    assert figures == [(164_864, 262_144, 131_072), (164_864, 65_536, 0)]
    assert after.busy("Cube") == 1024


@pytest.mark.parametrize(("kept", "missing"), [("MTE2_V", "V_MTE3"), ("V_MTE3", "MTE2_V")])
def test_a_missing_flag_is_a_race_that_names_the_flag(kept, missing):
    arrays = matrices(64, 256, 256) | {"bias": BIAS, "d": D.copy()}
    with pytest.raises(km.KernelFault, match=f'set_flag\\("{missing}"\\)'):
        cube.launch(separately, vector_cores=[0], events=[kept], **arrays)
    assert not arrays["c"].any()


def split_k(core, a, b, c, atomics):
    half = slice(256 * core.index, 256 * core.index + 256)
    matmul = core.matmul(TILING)
    matmul.set_tensor_a(a[:, half])
    matmul.set_tensor_b(b[half])
    matmul.iterate_all(c, atomics[core.index])
    matmul.end()


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
@pytest.mark.parametrize(("atomic", "rule"), [("add", np.add), ("max", np.fmax), ("min", np.fmin)])
def test_atomics_combine_in_the_order_of_arrival(atomic, rule, order):
    arrays = matrices(64, 512, 256) | {"c": D.copy()}
    cube.launch(split_k, vector_cores=order, atomics=[atomic] * 2, **arrays)
    halves = zip(np.hsplit(arrays["a"], 2), np.vsplit(arrays["b"], 2), strict=True)
    parts = [exact({"a": a, "b": b}) for a, b in halves]
    assert np.array_equal(arrays["c"], rule(rule(D, parts[order[0]]), parts[order[1]]))


@pytest.mark.parametrize("atomics", [(None, None), (None, "add"), ("max", "add")])
def test_two_cores_on_one_output_race_unless_both_use_the_same_atomic(atomics):
    with pytest.raises(km.KernelFault, match="Race: vector core 1 .* while vector core 0"):
        cube.launch(split_k, atomics=atomics, **matrices(64, 512, 256))
