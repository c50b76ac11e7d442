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
    bugs: tuple[str, ...],
) -> None:
    m, k, n = sizes
    r, c = item.get_local_id(0), item.get_local_id(1)
    group = item.get_global_id if "global_id" in bugs else item.get_group
    i, j = TS * group(0) + r, TS * group(1) + c
    across, down = (r, c) if "swapped" in bugs else (c, r)
    total = np.zeros(1, np.int32 if "int_total" in bugs else np.float32)
    if "divergent" in bugs and r == TS - 1:
        return
    for t in range((n if "tile_count" in bugs else k) // TS):
        a_tile[r, c] = a[i * (m if "a_stride" in bugs else k) + t * TS + across]
        b_tile[r, c] = b[(t * TS + down) * (k if "b_stride" in bugs else n) + j]
        if "no_load_barrier" not in bugs:
            item.barrier()
        if "reset" in bugs:
            total[0] = 0
        for s in range(TS):
            total[0] += a_tile[r, s] * b_tile[s, c]
        if "no_sum_barrier" not in bugs:
            item.barrier()
        if "store_inside" in bugs:
            out[i * n + j] = total[0]
    if "store_inside" not in bugs:
        out[i * (m if "c_stride" in bugs else n) + j] = total[0]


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
    a: NDArray[Any], b: NDArray[Any], *bugs: str, stop_at_fault: bool = True
) -> tuple[NDArray[np.float32], wg.Launch]:
    """The thread's kernel, with those bugs. Like the original it needs multiples of TS."""
    if unknown := set(bugs) - set(known := ["none", "store_inside", "divergent", *BUGS]):
        raise ValueError(f"the switches are {', '.join(known)}, not {unknown}")
    return run(partial(_tiled, bugs=bugs), a, b, stop_at_fault)
