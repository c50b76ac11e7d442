from dataclasses import replace

import numpy as np

from komorebi_lite import cube

STUDY = cube.Tiling(
    single_core_m=32,
    single_core_k=384,
    single_core_n=256,
    base_m=32,
    base_k=64,
    base_n=256,
    step_ka=6,
    step_kb=6,
)


def study(**changes):
    return replace(STUDY, **changes)


def matrices(m, k, n):
    rng = np.random.default_rng([m, k, n])
    a, b = (rng.integers(-4, 5, shape).astype(np.float16) for shape in ((m, k), (k, n)))
    return {"a": a, "b": b, "c": np.zeros((m, n), np.float32)}


def exact(arrays):
    return arrays["a"].astype(np.float32) @ arrays["b"].astype(np.float32)


def by_rows(core, a, b, c, tiling, atomic=None, bias=None, **options):
    rows = slice(core.index * tiling.single_core_m, (core.index + 1) * tiling.single_core_m)
    matmul = core.matmul(tiling, **options)
    matmul.set_tensor_a(a[rows])
    matmul.set_tensor_b(b)
    if bias is not None:
        matmul.set_bias(bias)
    matmul.iterate_all(c[rows], atomic)
    matmul.end()
