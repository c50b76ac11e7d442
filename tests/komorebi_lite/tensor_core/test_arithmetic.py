import os

import ml_dtypes
import numpy as np
import pytest

import komorebi_lite as km
from course.given import h200
from komorebi_lite.numerics.tensor_core import ADDERS, block_sums
from komorebi_lite.tensor_core import fma_loop, mma

FORMATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32}
PUBLISHED = os.environ.get("KOMOREBI_TENSOR_CORE_SAMPLES")
ONE, ZERO = np.ones((1, 1), np.float16), np.zeros((1, 1), np.float32)


@pytest.mark.parametrize("name", h200.recordings(), ids=str)
def test_both_products_have_the_bits_that_an_h200_gave(name):
    a, b, c, wmma, loop = h200.recording(*name)
    assert km.tensor_core.mma(a, b, c).tobytes() == wmma.tobytes()
    assert fma_loop(a, b, c).tobytes() == loop.tobytes()


@pytest.mark.skipif(not PUBLISHED, reason="KOMOREBI_TENSOR_CORE_SAMPLES names no file")
def test_every_published_sample_of_three_gpus_matches():
    samples = np.load(PUBLISHED)
    cases = [name.removesuffix(".a") for name in samples if name.endswith(".a")]
    assert {case.split(".")[0] for case in cases} == {"v100", "a100", "h100"}
    for case in cases:
        gpu, formats = case.split(".")
        operand, accumulator = (FORMATS[name] for name in formats.split("_"))
        a, b = (samples[f"{case}.{name}"].view(operand) for name in "ab")
        c = samples[f"{case}.c"].view(accumulator)
        got = block_sums(a[:, None, :], b[:, :, None], c[:, None, None], ADDERS[gpu])
        assert got.tobytes() == samples[f"{case}.d"].tobytes(), case


@pytest.mark.parametrize(("gpu", "kept"), [("v100", 0), ("a100", 2), ("h100", 3)])
def test_each_generation_keeps_one_more_bit_of_a_small_term(gpu, kept):
    a, b = np.full((1, 4), 2.0**-12, np.float16), np.full((4, 1), 3 * 2.0**-13, np.float16)
    assert mma(a, b, ZERO + 1, gpu).item() == 1 + kept * 2.0**-23


def test_the_loop_rounds_once_for_each_multiply_add():
    # The product is a hair under half a step, and a float64 sum would make a tie of it.
    a, b, c = np.float32([[[1 + 2.0**-23]], [[2.0**-24 - 2.0**-47]], [[1 + 2.0**-23]]])
    assert fma_loop(a, b, c) == c


@pytest.mark.parametrize("k", [0, 1, 17, 40])
def test_any_depth_of_whole_numbers_is_exact(k):
    rng = np.random.default_rng(k)
    a, b, c = (rng.integers(-9, 10, shape) for shape in ((3, k), (k, 5), (3, 5)))
    assert np.array_equal(mma(np.float16(a), np.float16(b), np.float32(c)), a @ b + c)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((ZERO, ZERO, ZERO), TypeError, "not float32 by float32"),
        ((ONE, ONE, np.zeros((1, 1))), TypeError, "not float64"),
        ((*[ONE.astype(ml_dtypes.bfloat16)] * 2, ZERO, "v100"), TypeError, "V100"),
        ((ONE, ONE, ZERO, "p100"), ValueError, "one of v100"),
        ((ONE, ONE, ZERO[0]), ValueError, "M x N"),
        ((ONE * np.inf, ONE, ZERO), km.Unsupported, "a holds infinity"),
        ((ONE * 300, ONE * 300, ONE), km.Unsupported, "The result holds infinity"),
    ],
)
def test_what_the_model_cannot_vouch_for_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        mma(*arguments)
