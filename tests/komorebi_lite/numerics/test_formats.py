"""Tiles, pages and the host's conversions."""

import numpy as np
import pytest

from komorebi_lite.numerics.formats import FORMATS, format_named, rounded
from komorebi_lite.numerics.tiles import from_pages, padded_shape, tilize, to_pages, untilize

SHAPES = [(), (5,), (32, 32), (33, 70), (3, 40, 17)]


def test_a_tile_is_four_faces_and_tiles_go_row_by_row():
    values = np.arange(64 * 96).reshape(64, 96)
    row, column = np.indices(values.shape)
    r, c = row % 32, column % 32
    place = (r // 16 * 2 + c // 16) * 256 + r % 16 * 16 + c % 16
    assert (tilize(values)[row // 32 * 3 + column // 32, place] == values).all()
    assert (untilize(tilize(values), values.shape) == values).all()


def test_a_tile_has_the_cards_size_in_each_format():
    sizes = {name: to_pages(np.ones((32, 32)), name, "tile").shape[1] for name in FORMATS}
    assert sizes == {name: format.tile_bytes for name, format in FORMATS.items()}
    assert list(sizes.values()) == [4096, 2048, 2048, 1088, 576, 320, 4096, 4096, 2048, 1024]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("format", FORMATS)
def test_pages_give_back_the_rounded_values_padded_with_zeros(format, shape):
    values = np.random.default_rng(0).uniform(1, 200, shape)
    kept = np.atleast_2d(rounded(values, format))
    padded = from_pages(
        to_pages(values, format, "tile"), padded_shape(shape, "tile"), format, "tile"
    )
    assert (padded[..., : kept.shape[-2], : kept.shape[-1]] == kept).all()
    assert np.count_nonzero(padded) == np.count_nonzero(kept)


def test_in_row_layout_a_page_is_a_row_however_the_array_is_stored():
    values = np.arange(12, dtype=">u4").reshape(3, 4).T
    assert to_pages(values, "uint32", "row")[1].tobytes() == bytes(
        [1, 0, 0, 0, 5, 0, 0, 0, 9, 0, 0, 0]
    )


def test_the_host_rounds_ties_to_even():
    assert rounded([257, 259, -257], "bfloat16").tolist() == [256, 260, -256]
    assert rounded([64, 0.5, 1.5, 2.5, -2.5], "bfp8_b").tolist() == [64, 0, 2, 2, -2]


@pytest.mark.parametrize("format, step", [("bfp8_b", 2**-6), ("bfp4_b", 2**-2), ("bfp2_b", 1)])
def test_a_block_floats_error_is_set_by_the_largest_of_16_neighbours(format, step):
    rng = np.random.default_rng(1)
    blocks = rng.normal(size=(128, 16)) * 2.0 ** rng.integers(-20, 20, (128, 1))
    error = rounded(blocks.reshape(32, 64), format).reshape(blocks.shape) - blocks
    power = 2 ** np.floor(np.log2(abs(blocks).max(axis=1, keepdims=True)))
    assert 0.45 * step < abs(error / power).max() <= step


@pytest.mark.parametrize(
    "args, message",
    [
        (([1], "bf16", "row"), "no format is named 'bf16'.*bfloat16"),
        (([1], "float32", "tiles"), 'a layout is "row" or "tile"'),
        (([1], "bfp8_b", "row"), "only in tiles"),
        (([], "float32", "row"), "at least one number"),
        ((["1"], "float32", "row"), "real numbers"),
        (([1j], "float32", "row"), "real numbers"),
    ],
)
def test_what_cannot_be_a_tensor_is_refused_with_the_cause(args, message):
    with pytest.raises(ValueError, match=message):
        to_pages(*args)


def test_a_dtype_is_not_a_formats_name():
    with pytest.raises(ValueError, match="no format"):
        format_named(np.float32)
