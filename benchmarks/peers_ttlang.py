"""tt-lang-sim's side of `benchmarks.peers`, which starts it in the peer's own environment.

Each line of input names a workload and a file of its two operands. The reply is the CPU seconds of
one launch, and the result goes in the file's place.
"""

import sys
import time

import numpy as np
import torch
from ttl.sim import ttl, ttnn

TILE = 32
SIDE = 8


@ttl.operation(grid=(SIDE, SIDE))
def add(left, right, total):
    columns = left.shape[1] // TILE
    tiles = left.shape[0] // TILE * columns
    lefts = ttl.make_dataflow_buffer_like(left, shape=(1, 1), block_count=2)
    rights = ttl.make_dataflow_buffer_like(right, shape=(1, 1), block_count=2)
    totals = ttl.make_dataflow_buffer_like(total, shape=(1, 1), block_count=2)

    @ttl.datamovement()
    def reader():
        for tile in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            row, column = divmod(tile, columns)
            with lefts.reserve() as x, rights.reserve() as y:
                first = ttl.copy(left[row, column], x)
                second = ttl.copy(right[row, column], y)
                first.wait()
                second.wait()

    @ttl.compute()
    def compute():
        for _ in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            with lefts.wait() as x, rights.wait() as y, totals.reserve() as z:
                z.store(x + y)

    @ttl.datamovement()
    def writer():
        for tile in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            row, column = divmod(tile, columns)
            with totals.wait() as z:
                ttl.copy(z, total[row, column]).wait()


@ttl.operation(grid=(SIDE, SIDE))
def matmul(left, right, product):
    depth = left.shape[1] // TILE
    columns = right.shape[1] // TILE
    tiles = left.shape[0] // TILE * columns
    lefts = ttl.make_dataflow_buffer_like(left, shape=(1, 1), block_count=2)
    rights = ttl.make_dataflow_buffer_like(right, shape=(1, 1), block_count=2)
    products = ttl.make_dataflow_buffer_like(product, shape=(1, 1), block_count=2)

    @ttl.datamovement()
    def reader():
        for tile in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            row, column = divmod(tile, columns)
            for k in range(depth):
                with lefts.reserve() as x, rights.reserve() as y:
                    first = ttl.copy(left[row, k], x)
                    second = ttl.copy(right[k, column], y)
                    first.wait()
                    second.wait()

    @ttl.compute()
    def compute():
        for _ in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            with products.reserve() as z:
                running = None
                for k in range(depth):
                    with lefts.wait() as x, rights.wait() as y:
                        running = x @ y if k == 0 else running + x @ y
                z.store(running)

    @ttl.datamovement()
    def writer():
        for tile in range(ttl.node(dims=1), tiles, SIDE * SIDE):
            row, column = divmod(tile, columns)
            with products.wait() as z:
                ttl.copy(z, product[row, column]).wait()


def main():
    # A pool of threads only slows work on 32 x 32 numbers.
    torch.set_num_threads(1)
    for line in sys.stdin:
        name, path = line.rstrip().split(maxsplit=1)
        left, right = torch.from_numpy(np.load(path))
        tensors = [
            ttnn.from_torch(values, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT)
            for values in (left, right, torch.zeros_like(left))
        ]
        start = time.process_time()
        {"add": add, "matmul": matmul}[name](*tensors)
        seconds = time.process_time() - start
        np.save(path, ttnn.to_torch(tensors[2]).float().numpy())
        print(seconds, flush=True)


if __name__ == "__main__":
    main()
