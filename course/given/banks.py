"""A stopwatch for DRAM: cores that read the pages that they are told to, and do nothing else."""

from collections.abc import Sequence

import numpy as np

import komorebi_lite as km


def time_reads(pages: Sequence[int], cores: int = 8) -> km.Event:
    """Deal the pages of a bfloat16 tensor in tiles out to the cores, which all read at once."""
    most = -(-len(pages) // cores)

    def reader(core: km.Reader) -> None:
        for command in core.commands():
            core.cb_reserve_back(0, most)
            for slot, page in enumerate(pages[core.me() * most : (core.me() + 1) * most]):
                address = core.get_write_ptr(0) + slot * core.get_tile_size(0)
                core.noc_async_read_page(page, core.accessor(command.a0), address)
            core.noc_async_read_barrier()

    landing = km.Buffer(0, "bfloat16", pages=most, name="landing")
    with km.Session() as session:
        tensor = session.tensor(np.zeros((32 * (max(pages) + 1), 32)), "bfloat16", "tile")
        run = session.load(km.Program("reads", kernels={"reader": reader}, buffers=[landing]))
        return run.wait(run.submit(1, (0, cores), [tensor.address]))
