"""The emulator's import time, its time against the number of tiles, and its memory.

python -m benchmarks.scaling
"""

import resource
import statistics
import subprocess
import sys

import numpy as np

from benchmarks.peers_workloads import add, matmul

ROUNDS = 3


def import_ratio() -> float:
    """The CPU time of importing the emulator, NumPy included, over that of NumPy alone."""
    script = (
        "from time import process_time as now; start = now(); import numpy; middle = now(); "
        "import komorebi_lite; print((now() - start) / (middle - start))"
    )
    return float(subprocess.check_output([sys.executable, "-c", script]))


def add_seconds(tiles: int) -> float:
    left, right = np.random.default_rng(0).integers(1, 100, (2, 32 * tiles, 32), np.uint8)
    return add(left, right).seconds


def matmul_seconds(rows: int) -> float:
    random = np.random.default_rng(0)
    return matmul(random.normal(size=(rows, 512)), random.normal(size=(512, 512))).seconds


def main() -> None:
    # First, while the peak is still this run's own.
    left, right = np.random.default_rng(0).normal(size=(2, 1024, 1024)).astype(np.float32)
    seconds, _, trace = matmul(left, right, cores=120)
    spans = len(trace.spans)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    print(
        f"1024³ matmul on 120 cores: {seconds:.1f} s, peak {peak_bytes / 1e6:.0f} MB; "
        f"{spans:,} spans kept, {trace.dropped:,} dropped; "
        f"{trace.count('tile_products'):,} tile products counted"
    )
    del trace
    ratios = [import_ratio() for _ in range(3 * ROUNDS)]
    print(f"import komorebi_lite: {statistics.median(ratios):.2f} times import numpy")
    ratios = [add_seconds(10_240) / add_seconds(1_024) for _ in range(ROUNDS)]
    print(f"an add of 10,240 tiles: {statistics.median(ratios):.1f} times one of 1,024")
    ratios = [matmul_seconds(5_120) / matmul_seconds(512) for _ in range(ROUNDS)]
    print(f"a matmul of 40,960 tile products: {statistics.median(ratios):.1f} times one of 4,096")


if __name__ == "__main__":
    main()
