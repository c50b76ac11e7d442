"""Against OpenCL: PoCL for values, and Oclgrind for verdicts. `.ci/run` installs both."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.komorebi_lite.workgroups.products import by_opencl, counting, emulated
from tests.places import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not on PATH"),
]

CUBE, OBLONG = (8, 8, 8), (8, 12, 4)
HARMLESS = ["none", "int_total", "reset", "swapped", "store_inside", "a_stride", "tile_count"]
COMPLAINTS = {"race": "data race", "divergent-barrier": "divergence", "bounds": "Invalid "}


@pytest.mark.parametrize(
    ("fault", "sizes"), [("none", CUBE), ("none", (8, 10, 8)), *((f, OBLONG) for f in HARMLESS)]
)
def test_values_agree_with_pocl(fault, sizes):
    ours, _ = emulated(fault, sizes, counting(*sizes, 0.25))
    assert np.array_equal(ours, by_opencl(fault, sizes, 0.25))


@pytest.mark.parametrize(
    ("fault", "sizes"),
    [
        *((fault, CUBE) for fault in ("none", "store_inside", "swapped", "divergent")),
        *((fault, CUBE) for fault in ("no_load_barrier", "no_sum_barrier", "global_id")),
        ("no_sum_barrier", (8, 4, 8)),
        ("b_stride", OBLONG),
        ("c_stride", OBLONG),
        ("c_stride", (4, 4, 8)),
    ],
)
def test_verdicts_agree_with_oclgrind(fault, sizes):
    script = [
        sys.executable,
        "-m",
        "tests.komorebi_lite.workgroups.products",
        fault,
        *map(str, sizes),
    ]
    command = ["oclgrind", "--data-races", "--uniform-writes", *script]
    theirs = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    out, launch = emulated(fault, sizes, stop_at_fault=False)
    verdicts = {rule for rule, words in COMPLAINTS.items() if words in theirs.stderr}
    assert set(launch.faults) - {"unwritten"} == verdicts
    assert launch.trace.count("bounds") == theirs.stderr.count("Invalid ")
    if not verdicts:
        assert out.tolist() == json.loads(theirs.stdout)
