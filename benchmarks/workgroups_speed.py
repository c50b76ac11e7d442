"""A 64-cubed tiled product here, with race detection, beside numba's CUDA simulator.

    python -m benchmarks.workgroups_speed

Needs numba, and no GPU. Each side's figure is the least CPU time of three launches.
"""

import os
import time

import numpy as np

from komorebi_lite import workgroups as wg

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

from numba import cuda, float32

SIZE, TS = 64, 16


def ours(item, a, b, out, a_tile, b_tile):
    r, c = item.get_local_id(0), item.get_local_id(1)
    i, j = item.get_global_id(0), item.get_global_id(1)
    total = 0.0
    for start in range(0, SIZE, TS):
        a_tile[r, c] = a[i, start + c]
        b_tile[r, c] = b[start + r, j]
        item.barrier()
        for k in range(TS):
            total += a_tile[r, k] * b_tile[k, c]
        item.barrier()
    out[i, j] = total


@cuda.jit
def theirs(a, b, out):
    a_tile = cuda.shared.array((TS, TS), float32)
    b_tile = cuda.shared.array((TS, TS), float32)
    r, c = cuda.threadIdx.y, cuda.threadIdx.x
    i, j = cuda.blockIdx.y * TS + r, cuda.blockIdx.x * TS + c
    total = 0.0
    for start in range(0, SIZE, TS):
        a_tile[r, c] = a[i, start + c]
        b_tile[r, c] = b[start + r, j]
        cuda.syncthreads()
        for k in range(TS):
            total += a_tile[r, k] * b_tile[k, c]
        cuda.syncthreads()
    out[i, j] = total


def launch_ours(a, b, out):
    shape, tile = wg.nd_range((SIZE, SIZE), (TS, TS)), wg.local_accessor((TS, TS))
    wg.parallel_for(shape, ours, a=a, b=b, out=out, a_tile=tile, b_tile=tile)


def seconds(launch):
    a, b = np.random.default_rng(0).integers(-4, 5, (2, SIZE, SIZE)).astype(np.float32)
    out = np.zeros_like(a)
    start = time.process_time()
    launch(a, b, out)
    spent = time.process_time() - start
    if not np.array_equal(out, a @ b):
        raise SystemExit("wrong product")
    return spent


if __name__ == "__main__":
    launches = launch_ours, theirs[(SIZE // TS, SIZE // TS), (TS, TS)]
    here, there = np.min([[seconds(launch) for launch in launches] for _ in range(3)], axis=0)
    print(f"work-groups {here:.2f} s, numba's simulator {there:.2f} s: {there / here:.1f} times")
