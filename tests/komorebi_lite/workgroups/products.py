"""The course's tiled product with a switch for each fault, and its twin in OpenCL C.

Run as a script with a fault's name and M, K and N, it prints what OpenCL computes.
"""

import json
import sys

import numpy as np

from course.given.forum import TS, multiply

SOURCE = """
#define IS(name) (FAULT == name)
enum {none, global_id, int_total, reset, swapped, store_inside, no_load_barrier, no_sum_barrier,
      a_stride, b_stride, c_stride, tile_count, divergent};
__kernel void tiled(__global const float *a, __global const float *b, __global float *out) {
    __local float a_tile[TS][TS], b_tile[TS][TS];
    int r = get_local_id(0), c = get_local_id(1);
    int i = TS * (IS(global_id) ? get_global_id(0) : get_group_id(0)) + r;
    int j = TS * (IS(global_id) ? get_global_id(1) : get_group_id(1)) + c;
    float total = 0;
    if (IS(divergent) && r == TS - 1) return;
    for (int t = 0; t < (IS(tile_count) ? N : K) / TS; t++) {
        a_tile[r][c] = a[i * (IS(a_stride) ? M : K) + t * TS + (IS(swapped) ? r : c)];
        b_tile[r][c] = b[(t * TS + (IS(swapped) ? c : r)) * (IS(b_stride) ? K : N) + j];
        if (!IS(no_load_barrier)) barrier(CLK_LOCAL_MEM_FENCE);
        if (IS(reset)) total = 0;
        for (int s = 0; s < TS; s++) {
            total += a_tile[r][s] * b_tile[s][c];
            if (IS(int_total)) total = (int)total;
        }
        if (!IS(no_sum_barrier)) barrier(CLK_LOCAL_MEM_FENCE);
        if (IS(store_inside)) out[i * N + j] = total;
    }
    if (!IS(store_inside)) out[i * (IS(c_stride) ? M : N) + j] = total;
}
"""


def counting(m, k, n, scale=1.0):
    return [np.arange(1, size + 1, dtype=np.float32) * scale for size in (m * k, k * n)]


def emulated(fault, sizes=(8, 8, 8), inputs=None, stop_at_fault=True):
    m, k, n = sizes
    a, b = inputs or counting(*sizes)
    out, launch = multiply(a.reshape(m, k), b.reshape(k, n), fault, stop_at_fault=stop_at_fault)
    return out.ravel(), launch


def by_opencl(fault, sizes, scale=1.0):
    import pyopencl as cl

    m, k, n = sizes
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    macros = {"FAULT": fault, "TS": TS, "M": m, "K": k, "N": n}
    program = cl.Program(context, SOURCE).build([f"-D{n}={v}" for n, v in macros.items()])
    out = np.zeros(m * n, np.float32)
    arrays = [*counting(*sizes, scale), out]
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) for each in arrays]
    program.tiled(queue, (m, n), (TS, TS), *buffers)
    cl.enqueue_copy(queue, out, buffers[-1])
    return out


if __name__ == "__main__":
    print(json.dumps(by_opencl(sys.argv[1], tuple(map(int, sys.argv[2:]))).tolist()))
