"""Sparing the network: between key frames, each point's map is carried along by optical flow.

Flow errs by about a third of the distance that a hand goes, so a point grows vaguer as it travels. The
network looks again as soon as a shoulder, elbow or wrist has gone far or has changed its looks.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from bodyprior.cues.network import Square
from bodyprior.cues.upper_body.detected import ARMS
from bodyprior.cues.upper_body.face_detector import Image, cut_out
from bodyprior.cues.upper_body.joint_maps import Reading

_SIZE, _PATCH = 112, (9, 9)
_MOST_SECONDS = 0.29
_LONGEST_INTERVAL = 0.1  # over which flow can be trusted
_MOST_TRAVEL = 0.045  # of the square's side
_MOST_CHANGE, _LEAST_CONTRAST = 0.7, 8.0  # of a patch's contrast, which is in grey levels
Grey = UInt8[np.ndarray, "size size"]


class KeyFrame(NamedTuple):
    reading: Reading
    square: Square
    time: float
    grey: Grey
    last_time: float
    last_grey: Grey
    shifts: Float[np.ndarray, "point 2"]
    """From the key frame to the last one, in the picture's pixels."""


def key_frame(reading: Reading, square: Square, image: Image, time: float) -> KeyFrame:
    grey = _grey(image, square)
    return KeyFrame(reading, square, time, grey, time, grey, np.zeros_like(reading.peaks))


def carry(key: KeyFrame, image: Image, time: float) -> KeyFrame | None:
    """None if the network must look at this frame."""
    if time - key.time > _MOST_SECONDS or time - key.last_time > _LONGEST_INTERVAL:
        return None
    grey, step = _grey(image, key.square), key.square.side / _SIZE
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(0)
    flow = finder.calc(key.last_grey, grey, None)  # type: ignore[call-overload]
    start = (key.reading.peaks - key.square[:2]) / step - 0.5
    places = (start + key.shifts / step).astype(np.float32)[None]
    places += cv2.remap(flow, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    for before, now in zip(start[ARMS], places[0, ARMS], strict=True):
        old, new = _patch(key.grey, before), _patch(grey, now)
        changed = np.abs(new - old).mean() > _MOST_CHANGE * (old.std() + _LEAST_CONTRAST)
        if changed or np.linalg.norm(now - before) > _MOST_TRAVEL * _SIZE:
            return None
    return key._replace(last_time=time, last_grey=grey, shifts=(places[0] - start) * step)


def _grey(image: Image, square: Square) -> Grey:
    centre = np.add(square[:2], square.side / 2)
    return cut_out(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), centre, square.side / _SIZE, _SIZE)


def _patch(grey: Grey, place: np.ndarray) -> np.ndarray:
    return cv2.getRectSubPix(grey, _PATCH, np.clip(place, 0, _SIZE - 1).tolist(), patchType=cv2.CV_32F)
