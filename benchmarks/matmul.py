"""The course's best matmul on large squares, against the times published for a tuned one on a card.

    python -m benchmarks.matmul [SIDE:FIDELITY ...]

Inputs are bfloat16 and sums float32. A side of 4096 takes minutes.
"""

import resource
import sys
import time

import numpy as np

from course.given import multicast
from course.given.matmul import Precision
from komorebi_lite.card.grid import CORES, CYCLES_PER_MICROSECOND

CARD_MICROSECONDS = {"1024:HiFi2": 43.8, "4096:HiFi2": 655.0}
RUNS = ["1024:HiFi2", "4096:HiFi2", "4096:HiFi4"]


def measure(name: str) -> str:
    side, fidelity = name.split(":")
    a, b = np.random.default_rng(0).integers(-1, 2, (2, int(side), int(side)), np.int8)
    start = time.process_time()
    outcome = multicast.run(a, b, precision=Precision(fidelity, wide=True, out="float32"))
    seconds = time.process_time() - start
    if not np.array_equal(outcome.values, a.astype(np.float32) @ b.astype(np.float32)):
        sys.exit(f"{name}: the product is wrong")
    microseconds = outcome.cycles / CYCLES_PER_MICROSECOND
    card = CARD_MICROSECONDS.get(name)
    against = f" ({microseconds / card:.2f} times the card's {card:g})" if card else ""
    busy = outcome.trace.count("unit_cycles", subject="matrix") / (CORES * outcome.cycles)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return (
        f"{name}: {microseconds:.1f} µs{against}, the 120 matrix units {busy:.0%} busy; "
        f"{seconds:.0f} s of CPU, {peak:.2f} GB at most so far"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        print(measure(name), flush=True)
