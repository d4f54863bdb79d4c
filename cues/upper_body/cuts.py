"""Noticing that the picture has changed, from a thumbnail."""

import cv2
import numpy as np
from jaxtyping import Float

from bodyprior.cues.upper_body.face_detector import Image

Thumbnail = Float[np.ndarray, "12 16 3"]
_CUT_CHANGE = 10.0  # the mean change, in grey levels
_NOTICED_CHANGE = 6.0  # in any one cell


def shrink(image: Image) -> Thumbnail:
    stride = max(1, min(image.shape[:2]) // 96)
    return cv2.resize(image[::stride, ::stride], (16, 12), interpolation=cv2.INTER_AREA).astype(float)


def is_cut(last: Thumbnail | None, now: Thumbnail) -> bool:
    return last is None or bool(np.abs(now - last).mean() > _CUT_CHANGE)


def has_changed(last: Thumbnail | None, now: Thumbnail) -> bool:
    return last is None or bool(np.abs(now - last).max() > _NOTICED_CHANGE)
