import numpy as np
import pytest

import komorebi_lite as km
from komorebi_lite import cube
from tests.komorebi_lite.cube.rig import STUDY, by_rows, exact, matrices, study


@pytest.mark.parametrize(
    ("share", "transfers", "size"), [(None, [12, 12], 442_368), ("b", [12, 6], 245_760)]
)
def test_the_published_ibshare_case_has_the_published_transfers(share, transfers, size):
    arrays = matrices(64, 384, 256)
    run = cube.launch(by_rows, tiling=STUDY, share=share, **arrays)
    assert [run.transfers(vector_core=index) for index in (0, 1)] == transfers
    assert (run.input_bytes, run.busy("Cube")) == (size, 1536)
    assert np.array_equal(arrays["c"], exact(arrays))


def test_sharing_a_serves_cores_that_split_the_columns():
    def kernel(core, a, b, c):
        columns = slice(64 * core.index, 64 * core.index + 64)
        matmul = core.matmul(study(single_core_n=64, base_n=32, step_kb=1), share="a")
        matmul.set_tensor_a(a)
        matmul.set_tensor_b(b[:, columns])
        while matmul.iterate():
            matmul.get_tensor_c(c[:, columns])
        matmul.end()

    arrays = matrices(32, 384, 128)
    run = cube.launch(kernel, **arrays)
    assert (run.transfers("a"), run.transfers("b")) == (6, 24)
    assert np.array_equal(arrays["c"], exact(arrays))


def whole(core, a, b, c, tiling, share="ab"):
    matmul = core.matmul(tiling, share)
    matmul.set_tensor_a(a)
    matmul.set_tensor_b(b)
    matmul.iterate_all(c, "add")
    core.data_copy(core.alloc_tensor("row", (1, 256)), c[0:1])
    matmul.end()


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_sharing_both_makes_one_product_that_both_cores_may_read(order):
    arrays = matrices(128, 384, 256)
    tiling = study(single_core_m=128, base_m=128)
    run = cube.launch(whole, vector_cores=order, tiling=tiling, **arrays)
    assert (run.input_bytes, run.transfers(vector_core=1)) == (294_912, 0)
    assert np.array_equal(arrays["c"], exact(arrays))


def jobs(core, a, b, c, work, tiling=STUDY, share=("b", "b")):
    matmul = core.matmul(tiling, share[core.index])
    for job in work[core.index]:
        if job == "fake":
            matmul.iterate_all(fake=True)
        elif job == "iterate":
            matmul.iterate()
        elif job == "rewrite":
            spare = core.alloc_tensor("spare", (1, 256), np.float16)
            core.data_copy(spare, a[0:1, :256])
            core.set_flag("MTE2_MTE3")
            core.wait_flag("MTE2_MTE3")
            core.data_copy(b[0:1, :256], spare)
            core.set_flag("MTE3_S")
            core.wait_flag("MTE3_S")
        else:
            rows, (first, last) = slice(32 * core.index, 32 * core.index + 32), job
            matmul.set_tensor_a(a[rows])
            matmul.set_tensor_b(b[:, first:last])
            matmul.iterate_all(c[rows, first:last])
    matmul.end()


LEFT, RIGHT, SHORT = (0, 256), (256, 512), (0, 200)


@pytest.mark.parametrize(
    ("work", "loads"),
    [
        ([[LEFT, LEFT], [LEFT, LEFT]], 6),
        ([[LEFT, RIGHT, LEFT], [LEFT, RIGHT, LEFT]], 18),
        ([[LEFT, LEFT], [LEFT, "fake"]], 6),
        ([[SHORT], [SHORT]], 12),
    ],
)
def test_the_shared_copy_lasts_until_the_address_changes_and_holds_no_short_block(work, loads):
    assert cube.launch(jobs, work=work, **matrices(64, 384, 512)).transfers("b") == loads


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"work": [[LEFT], [RIGHT]]}, r"(?s)same B.*gave b\[0:384, 256:512\]"),
        ({"work": [[LEFT, LEFT], [LEFT]]}, "Vector core 0 waits for ever"),
        ({"work": [[LEFT, "rewrite", LEFT], ["fake", "fake"]]}, "has changed in GM"),
        ({"share": ("b", None)}, "waits for ever"),
        ({"share": ("b", "a")}, "same share flag"),
        ({"share": ("ab", "b")}, "all of them must"),
        ({"share": ("ab", "ab")}, "same A"),
        ({"share": ("ab", "ab"), "work": [["iterate"]] * 2}, "only by iterate_all"),
        ({"share": (None, None), "work": [["fake"]] * 2}, "A fake call"),
        ({"tiling": study(step_kb=3)}, "64 x 3 is 192, not 384"),
        ({"tiling": study(base_n=128)}, "128 x 1 is 128, not 256"),
        ({"vector_cores": [0]}, "two vector cores"),
    ],
)
def test_each_condition_of_sharing_is_enforced(changes, words):
    with pytest.raises(km.KomorebiError, match=words):
        cube.launch(jobs, **{"work": [[LEFT], [LEFT]]} | changes, **matrices(64, 384, 512))


def test_a_shared_operand_takes_room_in_l1_once():
    arguments = {"tiling": study(single_core_n=512, step_n=2), **matrices(64, 384, 512)}
    assert cube.launch(by_rows, share="b", **arguments).trace.count("l1_bytes") == 442_368
    with pytest.raises(km.L1BudgetError, match="between them"):
        cube.launch(by_rows, **arguments)
