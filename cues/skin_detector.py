"""The probability that each pixel of a person is bare skin."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from bodyprior.cues import pixel_network
from bodyprior.cues.skin_colour import opponent_colours

WEIGHTS_FILE = "skin_detector.npz"
BASE_RATE = 0.12  # the share of a clothed person that is skin
FULL_COLOUR = 0.02  # below this spread of tints a picture counts as partly grey

_MIDDLE = np.array([4.6, 0.1, 0.1], np.float32)[:, None, None]
_SPREAD = np.array([0.7, 0.2, 0.2], np.float32)[:, None, None]


def skin_probability(
    image: UInt8[np.ndarray, "height width 3"], person: Float[np.ndarray, "height width"]
) -> Float[np.ndarray, "height width"]:
    """For a crop with the person about 200 pixels tall.

    `person` is the probability of being the person, or all ones when that is unknown.
    A grey picture gets `BASE_RATE` times that.
    """
    person = np.asarray(person, np.float32)
    features = skin_features(image, person)
    skin = pixel_network.probability(pixel_network.shipped_weights(WEIGHTS_FILE), features)
    tints = features[1:3, ::4, ::4] * _SPREAD[1:]
    trust = min(float(tints.std(axis=(1, 2)).max()) / FULL_COLOUR, 1)
    return trust * skin + (1 - trust) * BASE_RATE * person


def skin_features(
    image: UInt8[np.ndarray, "height width 3"], person: Float[np.ndarray, "height width"]
) -> Float[np.ndarray, "feature height width"]:
    """Colour as it is and against the picture's own light, fine texture, and where the person is."""
    colours = (np.stack(cv2.split(opponent_colours(image))) - _MIDDLE) / _SPREAD
    sample = colours[:, ::6, ::6][:, image[::6, ::6].any(axis=2)]  # black is padding
    light = np.median(sample, axis=1) if sample.size else np.zeros(3, np.float32)
    detail = 4 * (colours[0] - cv2.blur(colours[0], (3, 3)))
    known = float(person.min() < 0.5)
    planes = [*colours, *(colours - light[:, None, None]), detail, np.abs(detail), known * (2 * person - 1)]
    return np.stack(planes, dtype=np.float32)
