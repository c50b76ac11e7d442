"""The order of calls in tt-metal's own matmul, whose partial sums lie in the output's memory."""

import numpy as np
import pytest

import komorebi_lite as km

LEFT, RIGHT, OUT, PARTIAL = 0, 1, 16, 24
BLOCKS, WIDTH, SLICES = 3, 2, 4


def reader(core):
    for command in core.commands():
        for block, k in np.ndindex(BLOCKS, SLICES):
            wanted = [(LEFT, block * SLICES + k), *((RIGHT, k * WIDTH + n) for n in range(WIDTH))]
            for buffer, page in wanted:
                core.cb_reserve_back(buffer, 1)
                tensor = core.accessor(command.args[buffer])
                core.noc_async_read_page(page, tensor, core.get_write_ptr(buffer))
                core.noc_async_read_barrier()
                core.cb_push_back(buffer, 1)


def writer(core):
    for command in core.commands():
        for page in range(BLOCKS * WIDTH):
            core.cb_wait_front(OUT, 1)
            core.noc_async_write_page(page, core.accessor(command.a2), core.get_read_ptr(OUT))
            core.noc_async_write_barrier()
            core.cb_pop_front(OUT, 1)


def one_tile(core, n, target, reloads, adds):
    core.tile_regs_acquire()
    if reloads:
        core.reconfig_data_format_srca(PARTIAL)
        core.copy_init(PARTIAL)
        core.cb_wait_front(PARTIAL, 1)
        core.copy_tile(PARTIAL, 0, 0)
        core.cb_pop_front(PARTIAL, 1)
        core.reconfig_data_format_srca(RIGHT)
    core.matmul_block_init(LEFT, RIGHT)
    core.matmul_block(LEFT, RIGHT, 0, n, 0, 0, 1, 1, 1)
    core.tile_regs_commit()
    core.cb_reserve_back(target, 1)
    core.tile_regs_wait()
    core.pack_reconfig_data_format(target)
    core.pack_reconfig_l1_acc(adds)
    core.pack_tile(0, target)
    core.tile_regs_release()
    core.cb_push_back(target, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("out_format", ["float32", "bfloat16"])
@pytest.mark.parametrize("in_l1", [False, True])
def test_sums_of_more_than_eleven_bits_survive_being_spilled(in_l1, out_format):
    def compute(core):
        core.compute_kernel_hw_startup(LEFT, RIGHT, PARTIAL, order=km.SrcOrder.Reverse)
        for _ in core.commands():
            for _block, k in np.ndindex(BLOCKS, SLICES):
                is_last = k == SLICES - 1
                core.cb_wait_front(LEFT, 1)
                core.cb_wait_front(RIGHT, WIDTH)
                if k == 0:
                    core.cb_reserve_back(OUT, WIDTH)
                for n in range(WIDTH):
                    reloads, adds = is_last if in_l1 else k > 0, in_l1 and k and not is_last
                    one_tile(core, n, OUT if is_last else PARTIAL, reloads, adds)
                if in_l1 and k < SLICES - 2:
                    core.cb_wait_front(PARTIAL, WIDTH)
                    core.cb_pop_front(PARTIAL, WIDTH)
                core.cb_pop_front(LEFT, 1)
                core.cb_pop_front(RIGHT, WIDTH)

    random = np.random.default_rng(0)
    a, b = (
        random.integers(0, 31, (32 * m, 32 * n)) for m, n in ((BLOCKS, SLICES), (SLICES, WIDTH))
    )
    buffers = [km.Buffer(index, "bfloat16", pages=WIDTH) for index in (LEFT, RIGHT)]
    buffers.append(km.Buffer(OUT, out_format, pages=WIDTH))
    buffers.append(km.Buffer(PARTIAL, "float32", pages=WIDTH, shares=OUT))
    settings = {"fp32_dest_acc_en": True, "unpack_to_dest_mode": {PARTIAL: "UnpackToDestFp32"}}
    kernels = {"reader": reader, "compute": compute, "writer": writer}
    with km.Session() as session:
        tensors = [session.tensor(it, "bfloat16", "tile") for it in (a, b)]
        tensors.append(session.tensor(0 * a @ b, out_format, "tile"))
        run = session.load(km.Program("matmul", kernels, buffers, compute=settings))
        run.wait(run.submit(1, (0, 1), [it.address for it in tensors]))
        run.stop()
    np.testing.assert_allclose(tensors[2].read(), a @ b, 0 if out_format == "float32" else 2**-8)
