"""The sizes and speeds of an Ascend 910B's AI core. docs/other-machines.md gives their sources."""

import math
from typing import NamedTuple

from komorebi_lite.engine.scheduler import Engine, Task
from komorebi_lite.engine.sites import caller

CYCLES_PER_MICROSECOND = 1800
FRACTAL = 16
"""The cube multiplies two squares of float16 of this side in one cycle."""

CAPACITY = {
    "L1": 512 * 1024,
    "L0A": 64 * 1024,
    "L0B": 64 * 1024,
    "L0C": 128 * 1024,
    "bias table": 1024,
    "UB": 192 * 1024,
}


class Route(NamedTuple):
    bytes_per_cycle: int
    latency: int = 0


# Reads of GM run at the rate of a hit in the L2 cache, which holds any matrix that we can emulate.
# No latency is published for most routes, and none is invented.
ROUTES = {
    "GM to L1": Route(118),
    "L1 to L0A": Route(256, 28),
    "L1 to L0B": Route(128, 28),
    "L0C to GM": Route(60),
    "GM to UB": Route(118),
    "UB to UB": Route(256),
    "UB to GM": Route(64),
}


class Pipe:
    """A unit that does its jobs in order, each once its inputs are ready, beside the others."""

    def __init__(self, engine: Engine, name: str) -> None:
        # A pipe has a clock and no program: the vector cores hand it its jobs.
        self.clock = Task(engine, 0, name, lambda: None)

    def work(self, cycles: int, call: str, ready: int, subject: str = "", amount: int = 0) -> int:
        """Queue a job, and give the time at which it ends."""
        self.clock.site = caller()
        self.clock.now = max(self.clock.now, ready)
        self.clock.work(int(cycles), call, subject, int(amount))
        return self.clock.now

    def move(self, route: str, size_bytes: int, ready: int, subject: str, asker: int) -> int:
        """Queue a transfer for a vector core, and give the time at which it ends."""
        counters = self.clock.engine.trace.counters
        counters[route, asker, subject] += size_bytes
        counters[f"transfers {route}", asker, subject] += 1
        rate, latency = ROUTES[route]
        return self.work(latency + math.ceil(size_bytes / rate), route, ready, subject, size_bytes)
