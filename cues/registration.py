"""Matching a photo of the empty scene to the photo with the person: position, exposure and white balance."""

import cv2
import numpy as np
from jaxtyping import Float, UInt8

Picture = UInt8[np.ndarray, "height width 3"]

MOST_MOTION = 0.08  # of the longer side, at any corner
LEAST_MATCHES = 8
COLOUR_SAMPLES = 3000
CLIPPED = 250


def align(image: Picture, background: Picture) -> tuple[Picture, UInt8[np.ndarray, "height width"]]:
    """The background shifted, turned and zoomed onto the image, and 1 where it has nothing to show.

    It is left as it is unless the motion found makes the two agree better.
    """
    unseen = np.zeros(image.shape[:2], np.uint8)
    grey, empty = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (image, background))
    empty = cv2.convertScaleAbs(empty, alpha=float(np.median((_sample(grey) + 1) / (_sample(empty) + 1))))
    motion = _find_motion(grey, empty)
    if motion is None:
        return background, unseen
    size = grey.shape[::-1]
    moved = cv2.warpAffine(background, motion, size, borderMode=cv2.BORDER_REPLICATE)
    if _disagreement(image, moved) >= _disagreement(image, background):
        return background, unseen
    return moved, cv2.warpAffine(unseen, motion, size, flags=cv2.INTER_NEAREST, borderValue=(1,))


def match_exposure(image: Picture, background: Picture) -> Picture:
    """The background through the tone curves and slowly varying gain that most of the scene agrees on."""
    toned = cv2.LUT(background, _tone_curves(_sample(image), _sample(background)))
    gain = cv2.resize(_uneven_gain(image, toned), image.shape[1::-1])
    matched = cv2.multiply(toned, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
    # A clipped highlight only says that the scene is at least this bright.
    return np.maximum(matched, image * (background >= CLIPPED))


def _uneven_gain(image: Picture, background: Picture) -> Float[np.ndarray, "32 32"]:
    """Changes of a few percent across the frame, as from a passing cloud or a phone's local tone mapping."""
    seen, empty = (
        cv2.resize(cv2.blur(each, (5, 5)), (32, 32)) + np.float32(8) for each in (image, background)
    )
    ratios = np.log(seen / empty)
    shading, field = ratios.mean(axis=2), np.zeros((32, 32), np.float32)
    for tolerance in (0.08, 0.05, 0.03):
        trust = 1 / (1 + ((ratios - field[..., None]) ** 2).mean(axis=2) / tolerance**2) ** 3
        field = cv2.GaussianBlur(trust * shading, (0, 0), 3.5) / (
            cv2.GaussianBlur(trust, (0, 0), 3.5) + 0.005
        )
    return np.exp(field)


def _sample(picture: np.ndarray) -> np.ndarray:
    """Means of 2 x 2 pixels on a regular grid, as rows."""
    step = max(1, round((picture.shape[0] * picture.shape[1] / COLOUR_SAMPLES) ** 0.5))
    return cv2.blur(picture, (2, 2))[::step, ::step].reshape(-1, *picture.shape[2:]).astype(np.float32)


def _tone_curves(
    seen: Float[np.ndarray, "sample 3"], empty: Float[np.ndarray, "sample 3"]
) -> UInt8[np.ndarray, "256 1 3"]:
    """Robust quadratics, shrunk towards a plain gain so that a flat scene still determines them."""
    seen, empty = np.ascontiguousarray(seen.T) / 255, np.ascontiguousarray(empty.T) / 255
    unclipped = (np.maximum(seen, empty) < CLIPPED / 255) + np.float32(0.01)
    powers = np.stack([np.ones_like(empty), empty, empty**2], axis=1)
    curves = np.zeros((3, 1, 3), np.float32)
    curves[:, 0, 1] = np.median((seen + 0.004) / (empty + 0.004), axis=1)
    shrinkage = np.diag(np.array([0.2, 1e-4, 0.1], np.float32))
    for _ in range(4):
        error = (((curves @ powers)[:, 0].clip(0, 1) - seen) ** 2).sum(axis=0)
        trust = 1 / (1 + error / (8 * np.quantile(error, 0.4) + 1e-4)) ** 2
        weighted = powers * (trust * unclipped)[:, None]
        curves = np.linalg.solve(weighted @ powers.mT + shrinkage, weighted @ seen[..., None]).mT
    levels = np.vander(np.linspace(0, 1, 256), 3, increasing=True)
    return np.rint(255 * (levels @ curves[:, 0].T).clip(0, 1)).astype(np.uint8)[:, None]


def _disagreement(image: Picture, background: Picture) -> float:
    """Capped, so that the person hardly counts."""
    seen, empty = _sample(image), _sample(background)
    gain = np.median((seen + 1) / (empty + 1), axis=0)
    return float(np.minimum(np.abs(seen - gain * empty), 16).mean())


def _find_motion(grey: np.ndarray, empty: np.ndarray) -> Float[np.ndarray, "2 3"] | None:
    height, width = grey.shape
    if min(height, width) < 32:
        return None
    corners = cv2.goodFeaturesToTrack(cv2.pyrDown(empty), 120, 0.005, max(height, width) / 40)
    if corners is None:
        return None
    starts = 2 * corners
    ends, status, _ = cv2.calcOpticalFlowPyrLK(empty, grey, starts, starts.copy(), winSize=(16, 16))
    found = status[:, 0] > 0
    if found.sum() < LEAST_MATCHES:
        return None
    motion, agreeing = cv2.estimateAffinePartial2D(starts[found], ends[found], ransacReprojThreshold=1)
    if motion is None or agreeing.sum() < LEAST_MATCHES:
        return None
    frame = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    return motion if np.abs(motion @ frame - frame[:2]).max() < MOST_MOTION * max(height, width) else None
