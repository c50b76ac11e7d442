"""A sample of each mode of the simulator's reference, through tensors, buffers and kernels."""

import zlib

import numpy as np
import pytest
from ml_dtypes import bfloat16

import komorebi_lite as km
from tests.komorebi_lite.card.compute_unit.bench import A, B, calculate
from tests.komorebi_lite.numerics.reference import FIDELITY_NAMES, FORMATS, MODES, REFERENCE, floats

STORED_AS = {"bf16": bfloat16, "f32": np.float32, "bfp8": np.uint8}


@pytest.mark.parametrize("mode", MODES)
def test_a_kernel_gives_the_simulators_bits(mode):
    kind, source, op, dest, out = mode.split("_")
    rng = np.random.default_rng(zlib.crc32(mode.encode()))
    for case in rng.choice(len(REFERENCE[mode]), 2):
        a, b = (REFERENCE[f"{kind}_{source}_{side}"][case] for side in "ab")
        name = "matmul" if kind.startswith("mm") else op[:3]
        calls = [(f"{name}_init", A, B, *([True] if op.endswith("acc") else []))]
        calls += [(f"{name}_tiles", A, B, k, k, 0) for k in range(len(a))]
        result = calculate(
            calls,
            *(tiles.view(STORED_AS[source]) for tiles in (a, b)),
            order=km.SrcOrder.Reverse if name == "matmul" else km.SrcOrder.Regular,
            formats=(FORMATS[source], FORMATS[source], FORMATS[out]),
            math_fidelity=FIDELITY_NAMES.get(op.removeprefix("mul"), "HiFi4"),
            fp32_dest_acc_en=dest == "d32",
        )
        assert result.tobytes() == floats(REFERENCE[mode][case]).tobytes(), f"case {case}"
