"""Which keypoints a body hides from the camera by itself."""

import numpy as np
from jaxtyping import Bool, Float, Int

from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.shape.topology import PARTS, POINT_ANCHORS, POINT_OWNERS, viewpoint_degrees

_OWNERS, _ANCHORS = POINT_OWNERS[: len(KEYPOINTS)], POINT_ANCHORS[: len(KEYPOINTS)]
_IS_OTHER = (np.arange(len(PARTS)) != _OWNERS[:, None]) & (np.arange(len(PARTS)) != _ANCHORS[:, None])
_FACE_AZIMUTHS = np.array([0, 30, -30, 90, -90])  # of the nose, eyes and ears, from straight ahead
_IN_SIGHT = 100  # degrees from the camera


def covered(
    parameters: ShapeParameters,
    viewpoint: Int[np.ndarray, " body"],
    keypoints: Float[np.ndarray, "body 17 2"],
    contours: Float[np.ndarray, "body part landmark 2"],
) -> Bool[np.ndarray, "body 17"]:
    """A joint is behind a nearer part; a point of the face is turned away."""
    x, y = np.moveaxis(contours[:, None] - keypoints[:, :, None, None], -1, 0)
    next_x, next_y = np.roll(x, -1, axis=-1), np.roll(y, -1, axis=-1)
    crossed = ((y > 0) != (next_y > 0)) & ((x * next_y - y * next_x > 0) == (next_y > y))
    rank = np.asarray(parameters.depth_rank)[viewpoint]
    nearer = rank[:, None] < rank[:, _OWNERS, None]
    hidden = (crossed.sum(axis=-1) % 2 == 1) & nearer & _IS_OTHER
    azimuth = viewpoint_degrees(parameters.viewpoints)[viewpoint, None] + _FACE_AZIMUTHS
    turned = np.cos(np.radians(azimuth)) < np.cos(np.radians(_IN_SIGHT))
    return np.c_[turned, hidden.any(axis=-1)[:, len(_FACE_AZIMUTHS) :]]
