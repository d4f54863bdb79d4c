"""The probability that each keypoint is in the frame, and that it can be seen."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import expit

FACE_POINTS = 5
SLOPES = np.array([2.85, -2.98, -1.8])
"""On `features`, from `python -m experiments.shape.train_visibility`."""


def features(
    keypoints: Float[np.ndarray, "draw 17 2"], covered: Bool[np.ndarray, "draw 17"]
) -> Float[np.ndarray, "12 3"]:
    """For each limb joint: 1, how often the body itself covers it, and its log spread over the usual one.

    The models know nothing of other things in the way, but a joint that no cue can see is loosely held.
    """
    joints = keypoints[:, FACE_POINTS:]
    spread = np.log(np.median(np.linalg.norm(joints - np.median(joints, axis=0), axis=-1), axis=0) + 1e-6)
    usual = np.quantile(spread[np.isfinite(spread)], 0.25)
    return np.c_[np.ones(len(spread)), covered[:, FACE_POINTS:].mean(axis=0), np.maximum(spread - usual, 0)]


def in_frame_and_visible(
    keypoints: Float[np.ndarray, "draw 17 2"],
    covered: Bool[np.ndarray, "draw 17"],
    image_size: tuple[int, int],
) -> tuple[Float[np.ndarray, " 17"], Float[np.ndarray, " 17"]]:
    """`covered` says where a draw hides its own keypoint, or turns it away. NaN keypoints stay NaN."""
    inside = ((keypoints >= -0.5) & (keypoints <= np.subtract(image_size, 0.5))).all(axis=-1)
    in_frame = np.where(np.isnan(keypoints[0, :, 0]), np.nan, inside.mean(axis=0))
    clear = np.r_[1 - covered[:, :FACE_POINTS].mean(axis=0), expit(features(keypoints, covered) @ SLOPES)]
    return in_frame, in_frame * clear
