"""How far independent runs of the grower agree about a body."""

from typing import NamedTuple

import numpy as np

from bodyprior.inference.agreement import MOST_R_HAT, r_hat, unwrapped
from bodyprior.inference.grower.kernel import Bodies
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.topology import FAR_POINTS, LINEAGE, PARTS

MOST_VIEW_GAP = 0.1
ANGLES = [f"{part.joint}_angle" for part in PARTS]
CHECKED = [*KEYPOINTS[5:], *ANGLES]
_ENDS_CHECKED = (FAR_POINTS >= 5) & (len(KEYPOINTS) > FAR_POINTS)


class Agreement(NamedTuple):
    r_hat: np.ndarray
    """For each of `CHECKED`; of a keypoint, the worse of x and y."""
    view_gap: float
    """The mean total variation between one run's viewpoint probabilities and those of all."""

    @classmethod
    def of(cls, bodies: Bodies, viewpoints: int) -> "Agreement":
        sites = bodies.variables()
        joints = r_hat(bodies.deterministic["keypoints"][:, :, 5:]).max(axis=-1)
        angles = r_hat(unwrapped(np.stack([sites[name] for name in ANGLES], axis=-1)))
        shares = np.eye(viewpoints)[bodies.viewpoint].mean(axis=1)
        return cls(np.r_[joints, angles], float(np.abs(shares - shares.mean(axis=0)).sum(axis=1).mean() / 2))

    @property
    def doubt(self) -> np.ndarray:
        """For each part, from 0 to 1, how far the runs are from agreeing on it or on what hangs from it."""
        own = np.maximum(
            self.r_hat[-len(PARTS) :], self.r_hat[np.clip(FAR_POINTS - 5, 0, 11)] * _ENDS_CHECKED
        )
        return np.clip((np.max(LINEAGE * own[:, None], axis=0) - 1.05) / 0.15, 0, 1)

    @property
    def reached(self) -> bool:
        return bool(self.r_hat.max() <= MOST_R_HAT and self.view_gap <= MOST_VIEW_GAP)
