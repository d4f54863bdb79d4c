"""A depth-buffered triangle rasteriser. Pixel centres are integers."""

import numba
import numpy as np


@numba.njit(cache=True)
def rasterise(
    points: np.ndarray, faces: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per pixel: the nearest face (-1 for none), its barycentric weights, and its depth."""
    nearest = np.full((height, width), -1, np.int32)
    weights = np.zeros((height, width, 3), np.float32)
    depth = np.full((height, width), np.inf, np.float32)
    for face in range(len(faces)):
        x0, y0, z0 = points[faces[face, 0]]
        x1, y1, z1 = points[faces[face, 1]]
        x2, y2, z2 = points[faces[face, 2]]
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if area == 0:
            continue
        left, right = int(np.ceil(min(x0, x1, x2))), int(np.floor(max(x0, x1, x2)))
        top, bottom = int(np.ceil(min(y0, y1, y2))), int(np.floor(max(y0, y1, y2)))
        for y in range(max(top, 0), min(bottom + 1, height)):
            for x in range(max(left, 0), min(right + 1, width)):
                second = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) / area
                third = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) / area
                first = 1 - second - third
                z = first * z0 + second * z1 + third * z2
                if min(first, second, third) >= -1e-9 and z < depth[y, x]:
                    nearest[y, x], depth[y, x] = face, z
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = first, second, third
    return nearest, weights, depth


@numba.njit(cache=True)
def interpolate(values: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Blend per-vertex `values` at pixels with these face corners; one row per channel."""
    blended = np.zeros((values.shape[1], len(corners)), np.float32)
    for pixel in range(len(corners)):
        for channel in range(values.shape[1]):
            for corner in range(3):
                value = values[corners[pixel, corner], channel]
                blended[channel, pixel] += weights[pixel, corner] * value
    return blended
