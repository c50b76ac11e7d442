import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import cube
from tests.komorebi_lite.cube.rig import STUDY, by_rows, exact, matrices, study


def alone(tiling, **options):
    arrays = matrices(tiling.single_core_m, tiling.single_core_k, tiling.single_core_n)
    run = cube.launch(by_rows, vector_cores=[0], tiling=tiling, **options, **arrays)
    assert np.array_equal(arrays["c"], exact(arrays))
    return run


def test_an_operand_is_loaded_once_if_what_is_reused_fits_and_else_for_every_use():
    rng = np.random.default_rng(0)
    for _ in range(150):
        m, k, n = rng.integers(1, 70, 3)
        down, deep, across = (-(-size // 16) for size in (m, k, n))
        steps = dict(
            zip(("step_m", "step_ka", "step_kb", "step_n"), rng.integers(1, 6, 4), strict=True)
        )
        tiling = cube.Tiling(
            single_core_m=m,
            single_core_k=k,
            single_core_n=n,
            base_m=16,
            base_k=16,
            base_n=16,
            iterate_order=rng.integers(2),
            **steps,
        )
        run = alone(tiling)
        for name, own, order in (("a", down, 1), ("b", across, 0)):
            reused = deep if tiling.iterate_order == order else own * deep
            fits = tiling.side(name).depth >= reused
            assert run.transfers(name) == (own if fits else down * across) * deep


@pytest.mark.parametrize(("step_ka", "step_kb", "transfers"), [(6, 6, 2), (3, 1, 8), (2, 2, 6)])
def test_mdl_fetches_a_step_group_at_once(step_ka, step_kb, transfers):
    run = alone(study(step_ka=step_ka, step_kb=step_kb), template="mdl")
    assert (run.transfers(), run.input_bytes) == (transfers, 221_184)


def test_pipes_overlap_only_as_far_as_their_buffers_allow():
    single = study(step_ka=1, step_kb=1)
    double = study(step_ka=1, step_kb=1, depth_a1=2, depth_b1=2, db_l0a=2, db_l0b=2)
    slow, fast = alone(single), alone(double)
    busy = [fast.busy(pipe) for pipe in ("MTE2", "MTE1", "Cube", "FixPipe")]
    assert max(busy) < fast.cycles < slow.cycles <= sum(busy)


def test_operands_may_lie_transposed_and_blocks_may_go_to_ub():
    def kernel(core, a, b, c):
        matmul, block = core.matmul(STUDY), core.alloc_tensor("block", (32, 256))
        matmul.set_tensor_a(a, transpose=True)
        matmul.set_tensor_b(b, transpose=True)
        while matmul.iterate():
            matmul.get_tensor_c(block)
        core.data_copy(c, block)
        matmul.end()

    arrays = matrices(32, 384, 256)
    run = cube.launch(kernel, vector_cores=[0], a=arrays["a"].T, b=arrays["b"].T, c=arrays["c"])
    assert np.array_equal(arrays["c"], exact(arrays))
    assert run.output_bytes == 3 * arrays["c"].nbytes


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"base_m": 24}, "multiple of 16"),
        ({"base_m": 32.0}, "whole number"),
        ({"step_n": 0}, "at least 1"),
        ({"db_l0c": 3}, "1 or 2"),
        ({"iterate_order": 2}, "0 or 1"),
        ({"depth_a1": 7}, "= 6, or twice"),
        ({"base_m": 1024, "base_n": 16}, "L0A holds"),
        ({"base_k": 128, "db_l0b": 2}, "L0B holds"),
        ({"base_m": 144}, "L0C holds"),
        ({"step_n": 3}, "L1 holds"),
    ],
)
def test_an_invalid_tiling_cannot_be_made(changes, words):
    with pytest.raises(km.ProgramError, match=words):
        study(**changes)


def test_a_tiling_may_fill_l0_exactly():
    assert alone(study(single_core_m=128, base_m=128, db_l0a=2, db_l0b=2)).busy("Cube") == 3072


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"template": "mdl", "tiling": study(step_ka=3, step_m=2)}, "needs step_m = 1"),
        ({"template": "mdl", "tiling": study(step_ka=3, step_kb=2)}, "divide the other"),
        ({"template": "mdl", "share": "b"}, "template of its own"),
        ({"share": "c"}, 'share is "a"'),
        ({"tiling": study(single_core_k=192)}, "single_core_k = 192"),
        ({"tiling": study(single_core_m=64)}, "is empty"),
        ({"tiling": study(base_n=512, step_kb=1), "bias": np.ones(256, "f4")}, "bias table"),
        ({"bias": np.ones(255, "f4")}, "N is 256"),
        ({"a": np.ones((64, 384), "f4")}, "multiplies float16"),
        ({"a": np.ones((64, 384))}, "not float64"),
        ({"c": np.ones((64, 128), "f4")}, "The product is"),
        ({"atomic": 1}, 'atomic is "add"'),
        ({"vector_cores": 2}, "vector_cores is"),
    ],
)
def test_a_bad_request_is_refused(changes, words):
    with pytest.raises(km.KomorebiError, match=words):
        cube.launch(by_rows, **{"tiling": STUDY} | matrices(64, 384, 256) | changes)


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda core: core.matmul(STUDY), "before the kernel returns"),
        (lambda core: [core.matmul(STUDY), core.matmul(STUDY)], "before making another"),
        (lambda core: core.matmul(STUDY).iterate(), "call set_tensor_a first"),
        (lambda core: core.matmul(STUDY).get_tensor_c(None), "L0C holds no block"),
        (lambda core: core.alloc_tensor("big", (256, 256)), "UB holds"),
        (lambda core: core.wait_flag("MTE2_V"), "would hang"),
        (lambda core: core.set_flag("MTE2"), "An event joins"),
        (lambda core: core.add(*[core.alloc_tensor("new", (1, 8))] * 3), "before anything"),
    ],
)
def test_calls_out_of_order_are_faults(kernel, words):
    with pytest.raises(km.KernelFault, match=words):
        cube.launch(kernel)


def test_pictures_show_the_runs_own_pipes_and_bytes():
    run = alone(STUDY)
    assert all(f">{pipe}<" in km.views.timeline(run).svg for pipe in ("MTE2", "Cube", "FixPipe"))
    assert ">MTE2: 221,184<" in km.views.cube_routes(run).svg
