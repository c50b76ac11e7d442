"""Record ttnn's matmuls on the course's running problem, for lesson 41.

python -m benchmarks.production.record
"""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

import komorebi_lite as km
from benchmarks.production import multicast, simple, wheel
from course.given import bridge, ladder

HOSTS: dict[str, Any] = {
    "tile by tile": simple.tile_by_tile,
    "blocks": simple.in_blocks,
    "multicast": multicast.matmul,
}
SENDER_AND_RECEIVER = (8, 116)
"""The two ends of the column that finishes last."""


def measured() -> dict[str, Any]:
    events = {}
    for name, host in HOSTS.items():
        values, events[name] = host(ladder.A, ladder.B)
        np.testing.assert_array_equal(values, ladder.A @ ladder.B)
    fastest = events["multicast"]
    cores = len(fastest.trace.cores)
    title = f"Tenstorrent's multicast matmul: {fastest.cycles:,} cycles on {cores} cores"
    return {
        "ttnn": wheel.VERSION,
        "cycles": {name: event.cycles for name, event in events.items()},
        "timeline": asdict(km.views.timeline(fastest, SENDER_AND_RECEIVER, title)),
    }


if __name__ == "__main__":
    bridge.RECORDED.write_text(json.dumps(measured(), indent=1) + "\n", encoding="utf-8")
