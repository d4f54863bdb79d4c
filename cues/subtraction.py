"""Background subtraction: the probability that each pixel is the person."""

import cv2
import numpy as np
from jaxtyping import Float

from bodyprior.cues import pixel_network
from bodyprior.cues.registration import Picture, align, match_exposure
from bodyprior.cues.skin_colour import opponent_colours

WEIGHTS_FILE = "subtraction.npz"
LEAST_NOISE = 1.0  # grey levels

_BRIGHTNESS = np.full((1, 3), 1 / 3, np.float32)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def foreground_probability(image: Picture, background: Picture) -> Float[np.ndarray, "height width"]:
    """From a photo and one of the empty scene. Margins that are black in both are padding, and get 0."""
    result = np.zeros(image.shape[:2], np.float32)
    if not np.array_equal(image, background):
        window = photo_window(image, background)
        features = difference_features(image[window], background[window])
        result[window] = pixel_network.probability(pixel_network.shipped_weights(WEIGHTS_FILE), features)
    return result


def photo_window(image: Picture, background: Picture) -> tuple[slice, slice]:
    """The rows and columns inside the padding, whose edge would otherwise pass for a still scene."""
    x, y, width, height = cv2.boundingRect((image | background).reshape(len(image), -1))
    return slice(y, y + height), slice(x // 3, (x + width + 2) // 3)


def difference_features(image: Picture, background: Picture) -> Float[np.ndarray, "feature height width"]:
    """How the pictures differ once registered, mostly in units of their noise. The network's input."""
    background, unseen = align(image, background)
    background = match_exposure(image, background)
    cv2.copyTo(image, unseen, background)
    seen, empty = _brightness(image), _brightness(background)
    change = seen - empty
    noise = max(1.5 * float(np.median(np.abs(change[::5, ::5]))), LEAST_NOISE)

    shading, red, yellow = cv2.split(opponent_colours(image) - opponent_colours(background))
    # Not cv2.magnitude, whose last bit varies from call to call: a seed would not give one result.
    tint = np.hypot(red, yellow) * (np.minimum(seen, empty) + 8)  # in grey levels; shadows have none
    tint_noise = max(float(np.median(tint[::5, ::5])), LEAST_NOISE)
    distance = _brightness(cv2.absdiff(image, background))
    lightest, darkest = cv2.dilate(background, _NEIGHBOURS), cv2.erode(background, _NEIGHBOURS)
    # Saturating subtraction: what no neighbouring background pixel explains.
    unexplained = _brightness(cv2.add(cv2.subtract(image, lightest), cv2.subtract(darkest, image)))
    new_texture = (shading - cv2.blur(shading, (5, 5))) * (np.minimum(seen, empty) + 8)

    features = [
        _squash(change / noise),
        _squash(distance / noise),
        _squash(unexplained / noise),
        _squash(tint / tint_noise),
        _squash(cv2.blur(np.abs(new_texture), (3, 3)) / noise),
        _squash(_contrast(seen) / noise),
        _squash(_contrast(empty) / noise),
        shading,
        2 * distance / (cv2.dilate(distance, _NEIGHBOURS) + 3 * noise),  # an outline is at half the step
        4 * _texture_agreement(seen, empty, noise),
        seen / 128 - 1,
        empty / 128 - 1,
        unseen,
    ]
    return np.stack(features, dtype=np.float32)


def _brightness(picture: Picture) -> np.ndarray:
    return cv2.transform(picture.astype(np.float32), _BRIGHTNESS)


def _squash(scores: np.ndarray) -> np.ndarray:
    return np.arcsinh(scores / 2) / 2


def _contrast(plane: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _NEIGHBOURS)


def _texture_agreement(seen: np.ndarray, empty: np.ndarray, noise: float) -> np.ndarray:
    """Up to 1/2 where the scene's texture shows through, as it does in a shadow."""
    first, second = (plane - cv2.blur(plane, (5, 5)) for plane in (seen, empty))
    return cv2.blur(first * second, (3, 3)) / (cv2.blur(first**2 + second**2, (3, 3)) + noise**2)
