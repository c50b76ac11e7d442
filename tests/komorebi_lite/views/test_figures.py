"""The numbers that pictures state, against the emulator and against NumPy."""

import base64
import re
import struct
import zlib

import numpy as np
import pytest

from course.given import planning, sliced
from komorebi_lite import views
from komorebi_lite.numerics.matrix_unit import FIDELITIES, matmul
from komorebi_lite.numerics.tiles import to_pages
from komorebi_lite.views import colours
from komorebi_lite.views.hardware import in_bytes


def stated(pattern, picture):
    return float(re.search(pattern, picture.alt)[1].replace(",", ""))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "bfp8_b", "bfp4_b", "uint8"])
@pytest.mark.parametrize("mark", [(0, 0), (3, 20), (19, 5), (31, 31)])
def test_an_elements_offset_is_where_its_bytes_are(dtype, mark):
    values = np.zeros((32, 32))
    values[mark] = 3
    last_byte = np.flatnonzero(to_pages(values, dtype, "tile"))[-1]
    offset = stated(r"= ([\d,]+)\.$", views.tile(mark=mark, dtype=dtype))
    assert offset == last_byte - {"bfloat16": 1, "float32": 3}.get(dtype, 0)


@pytest.mark.parametrize("value", [0.1, -2.5, 1e-7, 65504.0, float("inf"), -0.0])
def test_the_bits_are_ieee_754s(value):
    for name, code in (("float32", ">f"), ("float16", ">e")):
        bits = "".join(f"{byte:08b}" for byte in struct.pack(code, value))
        assert f"{name}:{bits}," in views.number(value, name).alt.replace(" ", "")


@pytest.mark.parametrize("seed", range(5))
def test_each_fidelitys_sum_is_the_matrix_units(seed):
    tiles = np.zeros((2, 1, 32, 32), np.float32)
    left, right = tiles[:, 0, 0, 0] = np.random.default_rng(seed).normal(size=2).astype("float16")
    picture = views.fidelity(left, right, "float16")
    for name, phases in FIDELITIES.items():
        on_the_card = matmul(*tiles, None, phases, True)[0, 0]
        assert stated(rf"{name} gives (-?[\d.]+\d)", picture) == pytest.approx(on_the_card, 1e-7)


def test_tiling_predicts_the_reads_and_the_l1_of_a_real_run(runs):
    picture, trace = views.tiling(256, 256, 256).at(height=4, width=4), runs.blocked.trace
    assert stated(r"DRAM: ([\d,]+)", picture) == trace.count("dram_reads")
    assert stated(r"([\d,]+) of [\d,]+ bytes", picture) == trace.program.l1_bytes


def test_a_run_lies_under_its_roof_at_its_own_intensity(runs):
    for run, cores in ((runs.naive, 1), (runs.blocked, 1), (runs.whole_card, 120)):
        picture, flops = (
            views.roofline({"it": run}, cores),
            65_536 * run.trace.count("tile_products"),
        )
        assert stated(r"it: ([\d.]+)", picture) == pytest.approx(flops / run.trace.dram_bytes, 0.01)
        assert 0 < stated(r"(\d+)% of the roof", picture) <= 100


def test_runs_that_cover_each_other_on_the_roofline_are_named_beside_the_top_one():
    cycles = {"a": 9000, "far": 90_000, "b": 9010, "c": 9020}
    picture = views.roofline({it: views.Workload(100, 50_000, cycles[it]) for it in cycles})
    assert re.findall(r">also ([^<]*)<", picture.svg) == ["1, 3"]


def test_traffic_adds_up_to_the_traces_counters(runs):
    trace, card = runs.multicast.trace, views.card(runs.multicast, show="traffic")
    by_bank = ", ".join(in_bytes(trace.count("bank_bytes", subject=bank)) for bank in range(8))
    assert f"{in_bytes(trace.dram_bytes)} in all" in card.alt
    assert f"get {in_bytes(trace.count('l1_received_bytes'))} from each other" in card.alt
    assert by_bank in views.banks(runs.multicast).alt


def test_one_bad_number_in_a_million_still_shows():
    values = np.ones((1000, 1000))
    values[501, 333] = np.nan
    png = base64.b64decode(re.search('base64,([^"]+)', views.matrices({"a": values}).svg)[1])
    pixels = zlib.decompress(png[png.index(b"IDAT") + 4 :])
    assert pixels.count(bytes(colours.channels(colours.PINK))) == 1


def test_padding_and_a_products_element_are_stated():
    assert "2 × 3 = 6 tiles, padded to 64 × 96: 50%" in views.tiles(np.ones((47, 65))).alt
    assert "3 × 6 + 4 × (-8) = -14." in views.product([[1, 2], [3, 4]], [[5, 6], [7, -8]], 1, 1).alt


@pytest.mark.parametrize(("unit", "title"), [("µs", "µs"), ("ms", "ms"), ("cycles", "Cycles")])
def test_a_title_does_not_change_its_unit(unit, title):
    assert views.bars({"a": 1}, unit).alt.startswith(f"{title}.")


def test_slices_shows_an_l1_bill_that_does_not_grow_with_k():
    for k in (256, 8192):
        picture = views.slices(256, k, 256, height=3, width=5).at(length=2, slice=1)
        plan = sliced.Plan(height=3, width=5, length=2, down=1, across=1)
        pages = sum(buffer.pages for buffer in planning.buffers(plan, sliced.FLOAT32_SUMS))
        assert stated(r"([\d,]+) of [\d,]+ bytes", picture) == 2048 * pages
        assert stated(r"sums of (\d+) of", picture) == 4
