"""The distinct bodies among the grower's draws."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import softmax

from bodyprior.inference.grower.sampler import Growth
from bodyprior.inference.modes import find_modes
from bodyprior.models.keypoints import KEYPOINTS

RADIUS, APART = 0.12, 2.0
"""A mode's radius as a fraction of the person's size, and how many radii lie between two."""
_GROUPS = [
    [number for number, name in enumerate(KEYPOINTS) if name.endswith(joints)]
    for joints in (("nose", "shoulder", "hip"), ("knee", "ankle"), ("elbow", "wrist"))
]


class Mode(NamedTuple):
    """One explanation of the picture. Its pose is the mean of the draws near its densest place."""

    probability: float
    keypoints: Float[np.ndarray, "17 2"]
    feet: Float[np.ndarray, "4 2"]
    contours: Float[np.ndarray, "part landmark 2"]
    viewpoint: Float[np.ndarray, " view"]
    """The viewpoints' probabilities within this mode."""
    members: Bool[np.ndarray, "chain draw"]


def run_weights(runs: Growth) -> Float[np.ndarray, " run"]:
    """Even if the runs agree. If not, one that missed a limb has far less evidence, and counts for less.

    Noisy estimates of evidence would keep one run alone, so their logarithms are divided by their spread.
    """
    log_evidence = runs.held_evidence * (not runs.agreement.reached)
    return softmax(log_evidence / max(1, log_evidence.std()))


def body_modes(
    bodies: Mapping[str, np.ndarray], viewpoints: int, runs: np.ndarray | None = None
) -> list[Mode]:
    """The likeliest first. `bodies` are the model's variables by chain and draw; `runs` weighs the chains."""
    draws = [np.concatenate(bodies[name]) for name in ("keypoints", "feet", "contours")]
    radius, views = RADIUS * float(np.median(bodies["size"])), bodies["viewpoint"]
    weights = np.repeat(np.ones(len(views)) if runs is None else runs, views.shape[1])
    modes = []
    for members, core in find_modes([draws[0][:, group] for group in _GROUPS], radius, weights, APART):
        keypoints, feet, contours = (np.average(own, axis=0, weights=core) for own in draws)
        shares = np.bincount(views.ravel(), weights * members, viewpoints) / weights.sum()
        modes.append(
            Mode(
                float(shares.sum()),
                keypoints,
                feet,
                contours,
                shares / shares.sum(),
                members.reshape(views.shape),
            )
        )
    return modes
