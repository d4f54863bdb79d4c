"""One person's skin colour, learned from a sample of their own pixels and never from a fixed tone."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_LEAST_SPREAD = np.array([0.3, 0.03, 0.04])  # hands are lit differently from the face


class SkinColour(NamedTuple):
    """A Gaussian over `opponent_colours`."""

    mean: Float[np.ndarray, " 3"]
    covariance: Float[np.ndarray, "3 3"]


def opponent_colours(image: UInt8[np.ndarray, "height width 3"]) -> Float[np.ndarray, "height width 3"]:
    """Log brightness, red against green, and yellow against blue. Shading moves only the first."""
    return cv2.transform(cv2.LUT(image, _LOG_LEVELS), _OPPONENT)


def learn_skin_colour(samples: Float[np.ndarray, "pixel 3"]) -> SkinColour:
    """From `opponent_colours` of pixels that are mostly skin; eyes, hair and glasses are trimmed away."""
    floor = np.diag(_LEAST_SPREAD**2)
    colour = SkinColour(np.median(samples, axis=0), floor)
    for _ in range(2):
        distance = skin_distance(samples[None], colour)[0]
        kept = samples[distance <= np.quantile(distance, 0.75)]
        colour = SkinColour(kept.mean(axis=0), np.cov(kept.T, bias=True) + floor)
    return colour


def skin_distance(
    colours: Float[np.ndarray, "height width 3"], skin: SkinColour
) -> Float[np.ndarray, "height width"]:
    """Squared Mahalanobis distance of each pixel's `opponent_colours` from this person's skin."""
    whiten = np.linalg.inv(np.linalg.cholesky(skin.covariance))
    scores = cv2.transform(colours, np.c_[whiten, -whiten @ skin.mean])
    return cv2.transform(scores * scores, np.ones((1, 3)))
