"""Tiles and their faces, and how the host cuts an array into pages."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from komorebi_lite.numerics import block_floats
from komorebi_lite.numerics.formats import converted, format_named, widened

TILE = 32
FACE = 16


def padded_shape(shape: tuple[int, ...], layout: str) -> tuple[int, ...]:
    """The shape on the card. In tiles, the last two dimensions grow to multiples of 32."""
    if layout == "row":
        return tuple(shape) or (1,)
    if layout != "tile":
        raise ValueError(f'a layout is "row" or "tile", not {layout!r}')
    *leading, rows, columns = (1,) * (2 - len(shape)) + tuple(shape)
    return (*leading, -(-rows // TILE) * TILE, -(-columns // TILE) * TILE)


def tilize(data: ArrayLike) -> NDArray[Any]:
    """One row of 1,024 numbers for each tile: face after face, padded with zeros."""
    values = np.atleast_2d(data)
    shape = padded_shape(values.shape, "tile")
    if shape != values.shape:
        values, unpadded = np.zeros(shape, values.dtype), values
        values[..., : unpadded.shape[-2], : unpadded.shape[-1]] = unpadded
    faces = values.reshape(-1, 2, FACE, shape[-1] // TILE, 2, FACE)
    return faces.transpose(0, 3, 1, 4, 2, 5).reshape(-1, TILE * TILE)


def untilize(tiles: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """The padded array of this shape whose tiles these are."""
    shape = padded_shape(shape, "tile")
    faces = np.asarray(tiles).reshape(-1, shape[-1] // TILE, 2, 2, FACE, FACE)
    return faces.transpose(0, 2, 4, 1, 3, 5).reshape(shape)


def to_pages(data: ArrayLike, format: str, layout: str) -> NDArray[np.uint8]:
    """The bytes of a tensor, one row a page. Floats round to nearest, ties to even."""
    values = converted(data, format)
    shape = padded_shape(values.shape, layout)
    if not values.size:
        raise ValueError(f"a tensor needs at least one number, and the shape is {values.shape}")
    pages = np.ascontiguousarray(
        tilize(values) if layout == "tile" else values.reshape(-1, shape[-1])
    )
    if format_named(format).dtype is not None:
        return pages.view(np.uint8)
    if layout == "row":
        raise ValueError(f'{format} exists only in tiles: give layout="tile"')
    return block_floats.encode(
        pages.view(np.uint32), format_named(format).item_bits, ties_to_even=True
    )


def from_pages(
    pages: NDArray[np.uint8], shape: tuple[int, ...], format: str, layout: str
) -> NDArray[Any]:
    """The padded array that these pages hold. Floats of every format come as float32."""
    if (dtype := format_named(format).dtype) is None:
        values = block_floats.decode(pages, format_named(format).item_bits).view(np.float32)
    else:
        values = widened(np.ascontiguousarray(pages).view(dtype))
    shape = padded_shape(shape, layout)
    return untilize(values, shape) if layout == "tile" else values.reshape(shape)
