"""The cycles of ttnn's three matmuls.

python -m benchmarks.production [M K N]
"""

import sys

import numpy as np

from benchmarks.production import multicast, simple

m, k, n = map(int, sys.argv[1:] or (640, 384, 576))
draw = np.random.default_rng(0).standard_normal
a, b = draw((m, k)), draw((k, n))
for host in (simple.tile_by_tile, simple.in_blocks, multicast.matmul):
    values, event = host(a, b)
    error = np.linalg.norm(values - a @ b) / np.linalg.norm(a @ b)
    print(f"{host.__name__:14}{event.cycles:10,} cycles, relative error {error:.4f}")
