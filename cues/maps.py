"""Reading evidence maps at points."""

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, UInt8

materialise = jax.lax.optimization_barrier
"""Keeps XLA from fusing an array's computation into its users, which would repeat it for each."""


def rows_of(values: Array, axis: int = 0) -> tuple[Array, ...]:
    """As separate arrays. A slice's gradient is a padding, and what is fused with one is not vectorised."""
    return materialise(tuple(jnp.unstack(values, axis=axis)))


def read_at(values: Array, places: Int[Array, "*point"]) -> Array:
    """`values[places]` for valid places. Arithmetic that is fused with a gather is not vectorised."""
    return materialise(
        values.at[materialise(places)].get(mode="promise_in_bounds", wrap_negative_indices=False)
    )


def look_up(
    values: Array | np.ndarray, x: Float[Array, "*point"], y: Float[Array, "*point"]
) -> tuple[Array, Bool[Array, "*point"]]:
    """The nearest pixel of a (height, width, ...) map, and whether the point is on the map at all.

    JAX clamps indices silently, so points off the map must be masked by the caller.
    """
    height, width = values.shape[:2]
    column, row = jnp.round(x).astype(int), jnp.round(y).astype(int)
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    flat = jnp.where(inside, row * width + column, 0)
    return read_at(jnp.asarray(values).reshape(-1, *values.shape[2:]), flat), inside


def interpolate(
    maps: Float[np.ndarray, "*map side side"], which: np.ndarray | int, *place: Float[Array, " point"]
) -> Array:
    """Square maps at x and y, bilinearly. `which` numbers the map for each point. Borders go on for ever."""
    side = maps.shape[-1]
    x, y = (
        jnp.where(own > 0, jnp.where(own < side - 1.001, own, side - 1.001), 0) for own in place
    )  # or NaN
    column, row = x.astype(int), y.astype(int)
    across, down = x - column, y - row
    first = (which * side + row) * side + column
    near = read_at(jnp.ravel(maps), jnp.stack([first + step for step in (0, 1, side, side + 1)]))
    upper, lower = near[0] + across * (near[1] - near[0]), near[2] + across * (near[3] - near[2])
    return upper + down * (lower - upper)


def gradient_tensor(
    image: UInt8[np.ndarray, "height width 3"], blur: float
) -> Float[np.ndarray, "height width 3"]:
    """Mean over colour channels of (gx², gx·gy, gy²), in grey levels per pixel.

    The squared gradient along a unit normal n is nx²·t0 + 2·nx·ny·t1 + ny²·t2.
    """
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur)
    across = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, scale=1 / 8)
    down = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, scale=1 / 8)
    mean = np.full((1, 3), 1 / 3, np.float32)
    return np.stack([cv2.transform(term, mean) for term in (across**2, across * down, down**2)], axis=-1)
