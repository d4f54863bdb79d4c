"""Part outlines as pixels."""

import cv2
import numpy as np
from jaxtyping import Bool, Float

_WORKING_SIDE = 512  # OpenCV's fill adds half a pixel all round, so it is given small pixels
_FRACTION_BITS = 3


def fill_outlines(
    outlines: Float[np.ndarray, "*body part landmark 2"], image_size: tuple[int, int]
) -> Bool[np.ndarray, "height width"]:
    """The pixels that one body covers, or that most of several do.

    Filling their mean outlines instead would leave out whatever different parts cover in different bodies.
    """
    bodies = np.reshape(outlines, (-1, *outlines.shape[-3:]))
    low, high = np.clip([bodies.min(axis=(0, 1, 2)) - 1, bodies.max(axis=(0, 1, 2)) + 1], -1, image_size)
    zoom = _WORKING_SIDE / max((high - low).max(), 1)
    votes = np.zeros(np.ceil((high - low) * zoom + 1).astype(int)[::-1], np.float32)
    for body in np.round(np.clip((bodies - low) * zoom, -3e4, 3e4) * 2**_FRACTION_BITS).astype(np.int32):
        covered = np.zeros(votes.shape, np.uint8)
        for outline in body:  # together, overlaps would cancel
            cv2.fillPoly(covered, [outline], (1,), shift=_FRACTION_BITS)
        votes += covered
    shares = np.round(255 * votes / len(bodies)).astype(np.uint8)
    return cv2.warpAffine(shares, np.c_[np.eye(2) / zoom, low], image_size) > 127
