"""Every output of Tenstorrent's simulator in tests/data/tensix.npz, bit for bit."""

import re

import numpy as np
import pytest

from komorebi_lite.numerics import matrix_unit, shortcuts
from komorebi_lite.numerics.packing import pack, unpack
from komorebi_lite.numerics.tiles import tilize
from tests.komorebi_lite.numerics.reference import FIDELITY_NAMES, FORMATS, MODES, REFERENCE, floats

PACKS = [key for key in REFERENCE if re.match(r"pack_d.._(?!in)", key)]
UNPACKS = ["unpack_f32_d16", "unpack_f32_d32", "unpack_bfp8_out"]


def page_bytes(patterns):
    return (patterns if patterns.dtype == np.uint8 else tilize(patterns)).tobytes()


def test_the_tests_below_leave_no_output_out():
    inputs = {key for key in REFERENCE if key.endswith(("_a", "_b", "_in", "_names"))}
    assert {*MODES, *PACKS, *UNPACKS} == REFERENCE.keys() - inputs


@pytest.mark.parametrize("shortcut", [True, False], ids=["as run", "integers only"])
@pytest.mark.parametrize("mode", MODES)
def test_arithmetic_gives_the_simulators_bits(mode, shortcut, monkeypatch):
    if not shortcut:
        for name in ("whole_matmul", "matmul", "multiply", "add"):
            monkeypatch.setattr(shortcuts, name, lambda *args: None)
    kind, source, op, dest, out = mode.split("_")
    wide = dest == "d32"
    phases = matrix_unit.FIDELITIES[FIDELITY_NAMES.get(op.removeprefix("mul"), "LoFi")]
    inputs = REFERENCE[f"{kind}_{source}_a"], REFERENCE[f"{kind}_{source}_b"]
    for case, (*operands, expected) in enumerate(zip(*inputs, REFERENCE[mode], strict=True)):
        lefts, rights = (unpack(page_bytes(tiles), FORMATS[source], wide) for tiles in operands)
        tile = None
        if kind.startswith("mm"):
            tile = matrix_unit.matmul(lefts, rights, tile, phases, wide)
        else:
            for a, b in zip(lefts, rights, strict=True):
                tile = matrix_unit.elementwise(op[:3], a, b, tile, phases, wide)
        assert pack(tile, FORMATS[out], wide) == page_bytes(expected), f"case {case}"


@pytest.mark.parametrize("key", UNPACKS)
def test_unpacking_gives_the_simulators_bits(key):
    source = key.split("_")[1]
    tiles = unpack(page_bytes(REFERENCE[f"unpack_{source}_in"]), FORMATS[source], "d32" in key)
    assert tiles.tobytes() == floats(REFERENCE[key]).tobytes()


@pytest.mark.parametrize("key", PACKS)
def test_packing_gives_the_simulators_bits(key):
    _, dest, out = key.split("_")
    for tile, expected in zip(floats(REFERENCE[f"pack_{dest}_in"]), REFERENCE[key], strict=True):
        assert pack(tile, FORMATS[out], dest == "d32", "precise" in out) == page_bytes(expected)
