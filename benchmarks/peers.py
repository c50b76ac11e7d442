"""Time this emulator beside tt-lang-sim, turn and turn about.

    python -m benchmarks.peers PEER_PYTHON

docs/performance.md says how to make the peer's environment.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import ml_dtypes
import numpy as np

from benchmarks import peers_workloads
from course.given import multicast
from komorebi_lite.native.loading import MODULES, built

RANDOM = np.random.default_rng(0)
# Title, workload, operands, the error allowed as a share of the largest result, and the target.
CASES = [
    ("512³ matmul, entries -1, 0, 1", "matmul", RANDOM.integers(-1, 2, (2, 512, 512)), 0, 0.5),
    ("512³ matmul, random bfloat16", "matmul", RANDOM.normal(size=(2, 512, 512)), 0.1, 0.8),
    ("1024 x 1024 add, whole numbers", "add", RANDOM.integers(1, 100, (2, 1024, 1024)), 0, 0.6),
    ("1024 x 1024 add, random bfloat16", "add", RANDOM.normal(size=(2, 1024, 1024)), 0.01, 0.6),
]


def best_matmul_seconds(side: int) -> float:
    """For as many tile products as a 512³ matmul has. The host's work counts too."""
    left, right = RANDOM.normal(size=(2, side, side)).astype(ml_dtypes.bfloat16).astype(np.float32)
    start = time.process_time()
    values = multicast.run(left, right).values
    seconds = time.process_time() - start
    np.testing.assert_allclose(values, left @ right, rtol=0, atol=0.01 * abs(values).max())
    return seconds * (512 / side) ** 3


def main() -> None:
    parser = argparse.ArgumentParser(description="Time this emulator beside tt-lang-sim.")
    parser.add_argument("peer_python", help="the Python of an environment that has tt-lang-sim")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if not built(MODULES):
        print("The emulator is not compiled. For the speed that students get: komorebi-lite warm")
    command = [options.peer_python, Path(__file__).with_name("peers_ttlang.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as peer, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "numbers.npy"
        print("| Workload | Ours | tt-lang-sim | Ratio | Target |\n|---|---|---|---|---|")
        peer_seconds = []
        for title, name, drawn, tolerance, target in CASES:
            left, right = operands = drawn.astype(ml_dtypes.bfloat16).astype(np.float32)
            expected = left + right if name == "add" else left @ right
            ours, theirs = [], []
            for _ in range(options.rounds):
                seconds, values, _ = getattr(peers_workloads, name)(left, right)
                ours.append(seconds)
                np.save(path, operands)
                print(name, path, file=peer.stdin, flush=True)
                theirs.append(float(peer.stdout.readline()))
                for result in (values, np.load(path)):
                    allowed = tolerance * abs(expected).max()
                    np.testing.assert_allclose(result, expected, rtol=0, atol=allowed)
            ratio = statistics.median(np.divide(ours, theirs))
            times = " | ".join(f"{statistics.median(side):.2f} s" for side in (ours, theirs))
            print(f"| {title} | {times} | {ratio:.2f} | at most {target} |")
            peer_seconds.append(statistics.median(theirs))
        # Against the peer's quicker matmul.
        best, peers = best_matmul_seconds(2048), min(peer_seconds[:2])
        title = "The course's best at 2048³, random bfloat16, for 4,096 products"
        print(f"| {title} | {best:.2f} s | {peers:.2f} s | {best / peers:.2f} | at most 0.4 |")


if __name__ == "__main__":
    main()
