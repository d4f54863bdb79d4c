"""Squares of a picture, and the fixed-size crops that the network sees of them."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

PATCH = 14
GRID = 18
SIZE = PATCH * GRID
MARGIN = 1.15
"""The heads expect a square this many times the longer side of the person's box."""
PADDING = (124, 116, 104)
_SPREAD = np.array([58.4, 57.1, 57.4], np.float32)

Image = UInt8[np.ndarray, "height width 3"]


class Square(NamedTuple):
    """From x0 to x0 + side, where pixel centres are integers: a whole picture starts at -0.5."""

    x0: float
    y0: float
    side: float

    def to_pixels(self, cells: Float[np.ndarray, "... 2"], count: int) -> Float[np.ndarray, "... 2"]:
        """The picture's x, y at (column, row) of a map with `count` cells a side."""
        return np.array([self.x0, self.y0]) + (cells + 0.5) * self.side / count

    def to_cells(self, count: int) -> Float[np.ndarray, "2 3"]:
        """The affine map that undoes `to_pixels`."""
        scale = count / self.side
        return np.array([[scale, 0, -self.x0 * scale - 0.5], [0, scale, -self.y0 * scale - 0.5]])

    def box(self) -> "Box":
        """The largest box that this square frames."""
        inner = self.side / MARGIN
        return Box(self.x0 + (self.side - inner) / 2, self.y0 + (self.side - inner) / 2, inner, inner)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, points: Float[np.ndarray, "point 2"]) -> "Box":
        return cls(*points.min(0).tolist(), *np.ptp(points, axis=0).tolist())

    @property
    def corners(self) -> Float[np.ndarray, "2 2"]:
        return np.array([[self.x, self.y], [self.x + self.width, self.y + self.height]])

    def shared_area(self, other: "Box") -> float:
        start = np.maximum(self.corners[0], other.corners[0])
        return float(np.maximum(np.minimum(self.corners[1], other.corners[1]) - start, 0).prod())

    def square(self) -> Square:
        """The framing that the heads were trained for."""
        side = MARGIN * max(self.width, self.height, 1)
        return Square(self.x + (self.width - side) / 2, self.y + (self.height - side) / 2, side)


def transform(points: Float[np.ndarray, "... 2"], affine: Float[np.ndarray, "2 3"]) -> np.ndarray:
    return points @ affine[:, :2].T + affine[:, 2]


def crop(image: Image, affine: Float[np.ndarray, "2 3"]) -> tuple[Image, Bool[np.ndarray, "size size"]]:
    """The crop that `affine` maps the picture to, without aliasing, and where it is not padding."""
    corners = np.array([[0, 0], [0, SIZE], [SIZE, 0], [SIZE, SIZE]]) - 0.5
    reach = transform(corners, cv2.invertAffineTransform(affine))
    start, stop = np.clip([reach.min(0) - 2, reach.max(0) + 3], 0, image.shape[1::-1]).astype(int)
    region = image[start[1] : stop[1], start[0] : stop[0]]
    if region.size == 0:
        return np.full((SIZE, SIZE, 3), PADDING, np.uint8), np.zeros((SIZE, SIZE), bool)
    scale = np.sqrt(abs(np.linalg.det(affine[:, :2])))
    if scale < 0.8:
        size = np.ceil((stop - start) * scale).astype(int).tolist()
        region = cv2.resize(region, size, interpolation=cv2.INTER_AREA)
    step = (stop - start) / region.shape[1::-1]
    affine = np.c_[affine[:, :2] * step, transform(start + (step - 1) / 2, affine)]
    pixels = cv2.warpAffine(region, affine, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    ones = np.ones(region.shape[:2], np.uint8)
    in_picture = cv2.warpAffine(ones, affine, (SIZE, SIZE), flags=cv2.INTER_NEAREST) > 0
    pixels[~in_picture] = PADDING
    return pixels, in_picture


def standardise(pixels: UInt8[np.ndarray, "... 3"]) -> Float[np.ndarray, "... 3"]:
    """The backbone's colour scale, on which padding is zero."""
    return (pixels - np.array(PADDING, np.float32)) / _SPREAD


def patches_seen(in_picture: Bool[np.ndarray, "size size"]) -> Bool[np.ndarray, " patch"]:
    """The patches that the backbone attends to: all that hold some of the picture."""
    return in_picture.reshape(GRID, PATCH, GRID, PATCH).any((1, 3)).reshape(-1)
