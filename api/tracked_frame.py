"""One frame of an upper body's track, summarised from its draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from bodyprior.inference.agreement import MOST_R_HAT, r_hat, unwrapped
from bodyprior.inference.modes import best_mode, find_modes
from bodyprior.models.keypoints import KEYPOINTS, SIDES
from bodyprior.models.upper_body.body import ANGLES, JOINTS
from bodyprior.posterior import Variable
from bodyprior.visibility import in_frame_and_visible

Draws = dict[str, np.ndarray]
"""One frame's sites, `joints`, `keypoints` and `covered`, each with (chain, draw) as its first axes."""

AXES = {"joints": ["joint", "space3d"], "keypoints": ["keypoint", "space"], "covered": ["keypoint"]}
_MODE_WIDTH, _DEPTH_MODE_WIDTH = 1.0, 0.8  # in head radii
_ARMS = [[JOINTS.index(f"{side}_{joint}") for joint in ("shoulder", "elbow", "wrist")] for side in SIDES]


class Mode(NamedTuple):
    """One explanation of a frame. Its pose is a single draw, so its bones have their lengths."""

    probability: float
    keypoints: Float[np.ndarray, "17 2"]
    joints: Float[np.ndarray, "joint 3"]


@dataclass(frozen=True)
class TrackedFrame:
    """One frame. Where nobody is `found`, the arrays are NaN and `draws` is empty."""

    time: float
    found: bool
    keypoints: Float[np.ndarray, "17 2"]
    """The mean of the best mode."""
    joints: Float[np.ndarray, "joint 3"]
    """The draw nearest to that mean. Depth is ambiguous, and a mean would fall between its modes."""
    in_frame: Float[np.ndarray, " 17"]
    """The probability that each keypoint lies within the picture."""
    visible: Float[np.ndarray, " 17"]
    """The probability that it does and that nothing hides it."""
    draws: Draws

    @classmethod
    def from_draws(cls, time: float, draws: Draws | None, size: tuple[int, int] | None = None) -> Self:
        """Without the picture's width and height, `in_frame` and `visible` are NaN."""
        chances = (np.full(len(KEYPOINTS), np.nan),) * 2
        if not draws:
            nowhere = np.full((len(KEYPOINTS), 2), np.nan), np.full((len(JOINTS), 3), np.nan)
            return cls(time, False, *nowhere, *chances, {})
        keypoints, joints = (np.concatenate(draws[name]) for name in ("keypoints", "joints"))
        best = _best_mode(keypoints, _MODE_WIDTH * float(np.median(draws["head_radius"])))
        nearest = joints[np.nansum((keypoints - best) ** 2, axis=(1, 2)).argmin()]
        if size:
            chances = in_frame_and_visible(keypoints, np.concatenate(draws["covered"]), size)
        return cls(time, True, best, nearest, *chances, draws)

    @cached_property
    def r_hat(self) -> float:
        """Across the chains: the worst of the angles, and of the shoulders', elbows' and wrists' places."""
        if not self.found:
            return np.nan
        angles = np.stack(
            [unwrapped(self.draws["head_turn"]), *map(self.draws.__getitem__, ANGLES[1:])], axis=-1
        )
        places = self.draws["keypoints"][:, :, 5:11].reshape(*angles.shape[:2], -1)
        return float(r_hat(np.concatenate([angles, places], axis=-1)).max())

    @property
    def converged(self) -> bool:
        return self.r_hat <= MOST_R_HAT

    @cached_property
    def modes(self) -> list[Mode]:
        """The distinct explanations in 3D, likeliest first: arms toward the camera or away, sides swapped."""
        if not self.found:
            return []
        keypoints, joints = (np.concatenate(self.draws[name]) for name in ("keypoints", "joints"))
        # Depths count from each shoulder, so that a slight turn of the trunk does not split a mode.
        arms = [joints[:, arm] - joints[:, arm[:1]] * (0, 0, 1) for arm in _ARMS]
        both, modes = np.concatenate(arms, axis=1), []
        for members, core in find_modes(
            arms, _DEPTH_MODE_WIDTH * float(np.median(self.draws["head_radius"]))
        ):
            typical = np.sum((both - np.average(both, axis=0, weights=core)) ** 2, axis=(1, 2)).argmin()
            modes.append(Mode(float(members.mean()), keypoints[typical], joints[typical]))
        return modes

    def estimates(self) -> dict[str, Variable]:
        """This frame's row of the result's `estimate` group."""
        axes: dict[str, list[str]] = {name: [] for name in ("found", "converged", "r_hat")}
        axes |= {name: AXES[name] for name in ("joints", "keypoints")}
        axes |= {name: ["keypoint"] for name in ("in_frame", "visible")}
        return {name: (own, np.asarray(getattr(self, name))) for name, own in axes.items()}


def _best_mode(draws: Float[np.ndarray, "draw 17 2"], width: float) -> Float[np.ndarray, "17 2"]:
    """The mean of the densest cluster: first by the trunk, then within it for each arm on its own.

    Given the trunk the arms are nearly independent, so joint clusters would split the draws needlessly.
    """
    trunk = best_mode([draws[:, [0, 5, 6]]], 3 * width, np.ones(len(draws)))
    best = np.average(draws, axis=0, weights=trunk)
    for arm in ([7, 9], [8, 10]):
        best[arm] = np.average(draws[:, arm], axis=0, weights=best_mode([draws[:, arm]], width, trunk))
    return best
