"""Polygons as bit masks on a small grid: 32 cells to a word, so unions and counts are exact and cheap."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, UInt32

from bodyprior.cues.maps import read_at

ROWS, WORDS = 96, 2
COLUMNS = 32 * WORDS
Mask = UInt32[Array, "word row"]


def pack(cells: Bool[np.ndarray, "*mask row column"]) -> UInt32[np.ndarray, "*mask word row"]:
    words = np.packbits(np.ascontiguousarray(cells), axis=-1, bitorder="little").view("<u4")
    return np.ascontiguousarray(np.swapaxes(words, -1, -2))


def count(mask: UInt32[Array, "*mask word row"]) -> Float[Array, "*mask"]:
    return jax.lax.population_count(mask).sum(axis=(-2, -1)).astype(jnp.float32)


def describe_sides(start: Float[Array, "2 side"], end: Float[Array, "2 side"]) -> Float[Array, "4 side"]:
    """Each side's top, bottom, intercept and slope. All zeros describe a side that crosses no row."""
    (x, y), (next_x, next_y) = start, end
    slope = (next_x - x) / jnp.where(next_y == y, 1, next_y - y)
    return jnp.stack([jnp.minimum(y, next_y), jnp.maximum(y, next_y), x - slope * y, slope])


def stack_up(sides: Float[Array, "4 polygon side"]) -> tuple[UInt32[Array, "polygon word row"], Mask]:
    """For each polygon the union of those before it, and the union of all."""

    def add(union: Mask, polygon: Array) -> tuple[Mask, Mask]:
        return union | _fill(polygon), union

    union, before = jax.lax.scan(add, jnp.zeros((WORDS, ROWS), jnp.uint32), sides.swapaxes(0, 1))
    return before, union


def _fill(sides: Float[Array, "4 side"]) -> Mask:
    """Even-odd rule: each side flips the cells to the right of where it crosses a row."""
    row = jnp.arange(ROWS, dtype=jnp.float32)
    first_column = 32.0 * jnp.arange(WORDS)[:, None]
    mask = jnp.zeros((WORDS, ROWS), jnp.uint32)
    for top, bottom, intercept, slope in sides.T:
        crossing = intercept + slope * row - first_column + 0.5
        crossing = jnp.where(crossing > 0, crossing, 0)
        shift = jnp.where((row >= top) & (row < bottom) & (crossing < 32), crossing, 32)
        # Adding 2**23 leaves the rounded value in a float's low bits, several times quicker than astype.
        mask ^= jnp.uint32(0xFFFFFFFF) << (jax.lax.bitcast_convert_type(shift + 2.0**23, jnp.uint32) % 64)
    return mask


def on_grid(cells: Float[Array, "2 *point"]) -> Bool[Array, "*point"]:
    return (cells[0] > -0.5) & (cells[0] < COLUMNS - 0.5) & (cells[1] > -0.5) & (cells[1] < ROWS - 0.5)


def covers(
    masks: UInt32[Array, "*mask word row"], which: Int[Array, "*point"] | int, cells: Float[Array, "2 *point"]
) -> Bool[Array, "*point"]:
    """Whether mask number `which` holds the cell nearest each point. Off the grid, none does."""
    inside = on_grid(cells)
    column, row = (jnp.where(inside, axis + 0.5, 0).astype(jnp.int32) for axis in cells)
    word = read_at(masks.ravel(), (which * WORDS + (column >> 5)) * ROWS + row)
    return inside & ((word >> (column & 31).astype(jnp.uint32)) & 1 == 1)
