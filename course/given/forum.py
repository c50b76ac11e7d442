"""A tiled product on flat arrays, with a switch for each bug of a public SYCL forum thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from komorebi_lite import workgroups as wg

TS = 4

BUGS = {
    "global_id": "global id used as group id",
    "int_total": "the total is an integer",
    "reset": "the total restarts for each tile",
    "swapped": "row and column swapped in loads",
    "a_stride": "A's stride is M",
    "b_stride": "B's stride is K",
    "c_stride": "the result's stride is M",
    "tile_count": "N / TS tiles",
    "no_load_barrier": "no barrier after loading",
    "no_sum_barrier": "no barrier after summing",
}
"""The last two are our own. The switches `store_inside` and `divergent` are not listed here."""


def _tiled(
    item: wg.NdItem,
    a: wg.Accessor,
    b: wg.Accessor,
    out: wg.Accessor,
    a_tile: wg.Accessor,
    b_tile: wg.Accessor,
    sizes: tuple[int, int, int],
    bug: str,
) -> None:
    m, k, n = sizes
    r, c = item.get_local_id(0), item.get_local_id(1)
    group = item.get_global_id if bug == "global_id" else item.get_group
    i, j = TS * group(0) + r, TS * group(1) + c
    across, down = (r, c) if bug == "swapped" else (c, r)
    total = np.zeros(1, np.int32 if bug == "int_total" else np.float32)
    if bug == "divergent" and r == TS - 1:
        return
    for t in range((n if bug == "tile_count" else k) // TS):
        a_tile[r, c] = a[i * (m if bug == "a_stride" else k) + t * TS + across]
        b_tile[r, c] = b[(t * TS + down) * (k if bug == "b_stride" else n) + j]
        if bug != "no_load_barrier":
            item.barrier()
        if bug == "reset":
            total[0] = 0
        for s in range(TS):
            total[0] += a_tile[r, s] * b_tile[s, c]
        if bug != "no_sum_barrier":
            item.barrier()
        if bug == "store_inside":
            out[i * n + j] = total[0]
    if bug != "store_inside":
        out[i * (m if bug == "c_stride" else n) + j] = total[0]


def run(
    kernel: Callable[..., None], a: NDArray[Any], b: NDArray[Any], stop_at_fault: bool = True
) -> tuple[NDArray[np.float32], wg.Launch]:
    """Launch a kernel on flattened matrices, with the grid rounded up to whole groups."""
    (m, k), n = a.shape, b.shape[1]
    out, tile = np.full((m, n), np.nan, np.float32), wg.local_accessor((TS, TS))
    launch = wg.parallel_for(
        wg.nd_range((m + -m % TS, n + -n % TS), (TS, TS)),
        kernel,
        stop_at_fault=stop_at_fault,
        a=a.astype(np.float32).ravel(),
        b=b.astype(np.float32).ravel(),
        out=out.ravel(),
        a_tile=tile,
        b_tile=tile,
        sizes=(m, k, n),
    )
    return out, launch


def multiply(
    a: NDArray[Any], b: NDArray[Any], bug: str = "none", stop_at_fault: bool = True
) -> tuple[NDArray[np.float32], wg.Launch]:
    """The thread's kernel, right or with one bug. Like the original it needs multiples of TS."""
    if bug not in (known := ["none", "store_inside", "divergent", *BUGS]):
        raise ValueError(f"bug is one of {', '.join(known)}, not {bug!r}")
    return run(partial(_tiled, bug=bug), a, b, stop_at_fault)
