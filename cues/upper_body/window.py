"""The square around one face in which the tracker's evidence maps are made.

It holds everything that the person can reach, at a fixed size and scale. So the cost of a frame does not
depend on the video's size, and a new size does not recompile.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.maps import look_up, materialise
from bodyprior.cues.upper_body.face_detector import Image, Square, cut_out
from bodyprior.models.upper_body.body import side_signs
from bodyprior.models.upper_body.rotations import length

SIZE = 160
HALF_FACE = 8.5
"""Half a face's width, in the window's pixels."""
_DROP = 2.3  # from the face down to the window's centre, in half faces
DOWN, ACROSS = (np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2) / HALF_FACE + np.array([_DROP, 0])[:, None, None]
"""Each pixel's place relative to the face, in half faces."""


class Window(NamedTuple):
    corner: Float[np.ndarray, " 2"]
    """Where the first pixel lies in the image."""
    step: Float[np.ndarray, ""]
    """Image pixels per window pixel."""


def cut_window(image: Image, face: Square) -> tuple[Window, Image, Bool[np.ndarray, "size size"]]:
    """The window, its pixels, and which of them are in the image."""
    step, centre = face[2] / HALF_FACE, face[:2] + np.array([0, _DROP * face[2]])
    corner = centre - step * (SIZE - 1) / 2
    x, y = corner[:, None] + step * np.arange(SIZE)
    inside = np.outer((y >= 0) & (y <= image.shape[0] - 1), (x >= 0) & (x <= image.shape[1] - 1))
    window = Window(corner.astype(np.float32), np.asarray(step, np.float32))
    return window, cut_out(image, centre, step, SIZE), inside


def read(window: Window, values: np.ndarray, points: Float[Array, "2 *point"]) -> Float[Array, "*point"]:
    """A map at points of the image. Maps hold 0 where there is no evidence, and so does their outside."""
    x, y = (materialise((points[i] - window.corner[i]) * (1 / window.step)) for i in range(2))
    found, inside = look_up(jnp.asarray(values), x, y)
    return jnp.where(inside, found, 0)


def heading(start: Array, end: Array) -> Float[Array, "2 side particle"]:
    """The unit vector along a segment's projection."""
    return materialise((end - start)[:2] / length((end - start)[:2]))


def strip(
    stations: Float[Array, "2 along side particle"],
    direction: Float[Array, "2 side particle"],
    offsets: Float[Array, "across particle"],
) -> Float[Array, "2 along across side particle"]:
    """A grid of points on and beside a contour. The right side's is the mirror image of the left's."""
    normal = jnp.stack([direction[1], -direction[0]]) * side_signs(offsets[0])
    stations, normal = materialise((stations, normal))
    return stations[:, :, None] + normal[:, None, None] * offsets[:, None]


def between(start: Array, end: Array, shares: tuple[float, ...]) -> Float[Array, "2 along side particle"]:
    return start[:2, None] + jnp.array(shares)[:, None, None] * (end - start)[:2, None]
