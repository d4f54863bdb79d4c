"""The region potential φʳ: a part's colours are like each other and unlike its surroundings."""

from typing import NamedTuple

import cv2
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt8
from scipy.special import softmax

from bodyprior.cues.maps import look_up
from bodyprior.cues.sight import Sight, of_next_side
from bodyprior.cues.tables import Readings, Table, total_log_ratio
from bodyprior.models.shape.topology import LANDMARKS

COLOURS = 8
BLUR = 1.5
_LAB_WEIGHTS = np.array([0.4, 1, 1], np.float32)  # shading changes lightness within one garment


class Regions(NamedTuple):
    """Local colour histograms over a palette chosen for this image, compared by Bhattacharyya's distance.

    The first half of the places compare each interior patch with the part's next; the second half
    compare it with the patch beyond its side.
    """

    roots: Float[np.ndarray, "side side colour"]
    """Square roots of the histograms, whose dot product is the coefficient ρ."""
    table: Table

    @classmethod
    def prepare(
        cls, crop: UInt8[np.ndarray, "side side 3"], person: Float[np.ndarray, "side side"], table: Table
    ) -> "Regions":
        colours = cv2.cvtColor(crop, cv2.COLOR_RGB2LAB) * _LAB_WEIGHTS
        near = cv2.dilate(person, np.ones((7, 7)))[::3, ::3]
        palette, spread = _palette(colours[::3, ::3][near >= near.max() / 2])
        closeness = 2 * palette @ colours.reshape(-1, 3).T - np.sum(palette**2, axis=1, keepdims=True)
        shares = softmax(closeness / np.float32(2 * spread), axis=0).reshape(COLOURS, *crop.shape[:2])
        return cls(cv2.merge([np.sqrt(cv2.GaussianBlur(share, (0, 0), BLUR)) for share in shares]), table)

    def read(self, sight: Sight) -> Readings:
        inner, _ = look_up(self.roots, *sight.interior)
        outer, _ = look_up(self.roots, *sight.beside(1))
        seen = sight.interior_seen
        following = jnp.roll(inner.reshape(-1, LANDMARKS, COLOURS), -1, axis=1).reshape(inner.shape)
        coefficient = jnp.concatenate([inner * following, inner * outer]) @ np.ones(COLOURS, np.float32)
        counted = jnp.concatenate([seen & (of_next_side(seen) > 0), seen & sight.side_seen])
        return Readings(
            2 * jnp.sqrt(jnp.maximum(1 - coefficient, 0)) - 1, counted, jnp.tile(sight.exposed, 2)
        )

    def score(self, sight: Sight) -> Float[Array, ""]:
        return total_log_ratio(self.table, sight, self.read(sight))


def _palette(samples: Float[np.ndarray, "sample 3"]) -> tuple[np.ndarray, float]:
    """k-means from a fixed start, since OpenCV's own draws on a global random state."""
    by_lightness = samples[np.argsort(samples[:, 0], kind="stable")]
    centres = by_lightness[((np.arange(COLOURS) + 0.5) / COLOURS * len(samples)).astype(int)]
    for _ in range(8):
        distances = np.sum((samples[:, None] - centres) ** 2, axis=-1)
        member = np.eye(COLOURS, dtype=np.float32)[distances.argmin(axis=1)]
        centres = (member.T @ samples + 1e-3 * centres) / (member.sum(axis=0) + 1e-3)[:, None]
    return centres, float(distances.min(axis=1).mean()) + 4.0
