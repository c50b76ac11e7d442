"""The outputs of Tenstorrent's simulator. tests/data/tensix.md explains the names."""

import re

import numpy as np

from komorebi_lite.numerics.matrix_unit import FIDELITIES
from tests.places import DATA

REFERENCE = dict(np.load(DATA / "tensix.npz"))
FORMATS = {"bf16": "bfloat16", "f32": "float32", "bfp8": "bfp8_b", "bfp8precise": "bfp8_b"}
FIDELITY_NAMES = {name.lower(): name for name in FIDELITIES}
MODES = [key for key in REFERENCE if re.match(r"(mm|ew).*_d(16|32)_", key)]


def floats(patterns):
    return (patterns.astype(np.uint32) << 8 * (4 - patterns.itemsize)).view(np.float32)
