"""How much the person is moving: the head and shoulders by optical flow, the arms by a cue's points.

It says nothing of where they are. It sets how far the body diffuses, so that someone who stands still is
drawn still and someone who walks is kept up with.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from bodyprior.cues.upper_body.face_detector import Image, Square

_HALF_FACE = 8  # in the patch's pixels
_PLACES = np.array([[0, 0], [-1.5, 2.3], [1.5, 2.3]])  # the face and shoulders, in half faces
_CORNERS = np.array([[-4, -3], [4, 5]])
_TRAIL_SECONDS = 0.1


class Patch(NamedTuple):
    corners: np.ndarray
    zoom: float
    pixels: UInt8[np.ndarray, "height width"]
    places: Float[np.ndarray, "place 2"]


def patch_around(image: Image, face: Square) -> Patch | None:
    """None if hardly any of it is in the picture."""
    corners = np.clip(face[:2] + face[2] * _CORNERS, 0, image.shape[1::-1]).astype(int)
    zoom = 1 / max(1, round(face[2] / _HALF_FACE))
    if (corners[1] - corners[0]).min() * zoom < _HALF_FACE:
        return None
    places = (face[:2] + face[2] * _PLACES - corners[0]) * zoom
    return Patch(corners, zoom, _grey(image, corners, zoom), places.astype(np.float32))


def moved_since(last: Patch, image: Image) -> float | None:
    """In the picture's pixels. None where there is no texture to tell by."""
    now = _grey(image, last.corners, last.zoom)
    places, found, _ = cv2.calcOpticalFlowPyrLK(
        last.pixels, now, last.places, last.places.copy(), winSize=(13, 13), maxLevel=2
    )
    distances = np.linalg.norm(places - last.places, axis=1)[found[:, 0] > 0]
    return float(distances.mean() / last.zoom) if len(distances) else None


class Trail(NamedTuple):
    """A lagging mean of the elbows and wrists. A frame's jitter would swamp its motion at a high rate."""

    time: float
    points: Float[np.ndarray, "joint side 2"]


def arm_speeds(last: Trail | None, now: Trail) -> tuple[Trail, Float[np.ndarray, " side"]]:
    """The next trail, and each arm's pixels a second: NaN where one of its points is or was."""
    if last is None:
        return now, np.full(2, np.nan)
    seconds = max(now.time - last.time, 1e-3)
    step = (now.points - last.points) * -np.expm1(-seconds / _TRAIL_SECONDS)
    trail = Trail(now.time, np.where(np.isnan(step), now.points, last.points + step))
    return trail, np.linalg.norm(step, axis=2).max(axis=0) / seconds


def _grey(image: Image, corners: np.ndarray, zoom: float) -> UInt8[np.ndarray, "height width"]:
    (left, top), (right, bottom) = corners
    grey = cv2.cvtColor(image[top:bottom, left:right], cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
