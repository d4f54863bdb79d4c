"""A fixed-size crop around the person, so that every image gives arrays of one shape and scale."""

from typing import NamedTuple

import cv2
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.raster import COLUMNS, ROWS

SIDE = 256
PERSON = 200
"""The longer side of the person's box, in canvas pixels."""
GRID_MARGIN = 14
Box = tuple[float, float, float, float]
"""Left, top, width and height, in image pixels."""


class Canvas(NamedTuple):
    """Maps image pixels to canvas pixels, and those to the cells of the silhouette's grid."""

    origin: Float[np.ndarray, " 2"]
    zoom: Float[np.ndarray, ""]
    picture: Float[np.ndarray, "2 2"]
    """The picture's lowest and highest x and y on the canvas. Nothing beyond them is evidence."""
    corner: Float[np.ndarray, " 2"]
    """The centre of the grid's first cell."""
    cell: Float[np.ndarray, " 2"]

    @classmethod
    def around(cls, box: Box, image_size: tuple[int, int]) -> "Canvas":
        extent = np.array(box[2:], float)
        zoom = PERSON / extent.max()
        origin = box[:2] + extent / 2 - (SIDE - 1) / 2 / zoom
        picture = np.clip((np.array([[0, 0], image_size]) - 0.5 - origin) * zoom, -0.5, SIDE - 0.5)
        window = extent * zoom + 2 * GRID_MARGIN
        cell = window / (COLUMNS, ROWS)
        corner = (SIDE - 1 - window + cell) / 2
        return cls(*(np.asarray(field, np.float32) for field in (origin, zoom, picture, corner, cell)))

    def cut_at(self, y: float) -> "Canvas":
        """As if the picture ended at this row of the image."""
        picture = self.picture.copy()
        picture[1, 1] = min(picture[1, 1], (y - self.origin[1]) * self.zoom)
        return self._replace(picture=picture)

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        """The canvas's view of an image-sized array; zero beyond the picture."""
        low = np.clip(np.floor(self.origin) - 1, 0, np.array(pixels.shape[1::-1]) - 1).astype(int)
        high = np.maximum(np.ceil(self.origin + SIDE / self.zoom).astype(int) + 1, low + 1)
        piece = pixels[low[1] : high[1], low[0] : high[0]]
        extent = np.array(piece.shape[1::-1])
        shrunk = np.maximum(np.round(extent * min(float(self.zoom), 1)), 1).astype(int)
        piece = cv2.resize(piece, tuple(shrunk), interpolation=cv2.INTER_AREA)  # warping alone would alias
        step = shrunk / extent
        matrix = np.c_[np.diag(step / self.zoom), (self.origin - low + 0.5) * step - 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cropped = cv2.warpAffine(piece, matrix, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        cropped[~self.shown()] = 0
        return cropped

    def shown(self) -> Bool[np.ndarray, "side side"]:
        """Which canvas pixels the picture covers."""
        steps = np.arange(SIDE)[:, None]
        across, down = ((steps >= self.picture[0]) & (steps <= self.picture[1])).T
        return down[:, None] & across

    def to_grid(self, values: Float[np.ndarray, "side side"]) -> Float[np.ndarray, "row column"]:
        """A canvas map at the centres of the grid's cells."""
        matrix = np.c_[np.diag(self.cell), self.corner]
        return cv2.warpAffine(values, matrix, (COLUMNS, ROWS), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def from_image(self, points: Float[Array, "2 *point"]) -> Float[Array, "2 *point"]:
        return (points - _per_axis(self.origin, points)) * self.zoom

    def in_cells(self, points: Float[Array, "2 *point"]) -> Float[Array, "2 *point"]:
        return (points - _per_axis(self.corner, points)) / _per_axis(self.cell, points)

    def shows(self, points: Float[Array, "2 *point"], margin: float = 0.0) -> Bool[Array, "*point"]:
        (left, top), (right, bottom) = self.picture[0] + margin, self.picture[1] - margin
        return (points[0] > left) & (points[0] < right) & (points[1] > top) & (points[1] < bottom)


def _per_axis(pair: np.ndarray, points: Array) -> Array:
    return jnp.reshape(pair, (2,) + (1,) * (points.ndim - 1))
