"""How a whole body moves between frames: the tracker's transition, as one more term for the grower.

Each particle has the last frame's particles as its prior, mixed as in the tracking paper's eq. 19. What is
linked is the root, the viewpoint, and each bone's angle and length as a vector in the image, which unlike the
model's own angles keeps its meaning when the viewpoint changes. Outlines and shifts are fitted
afresh in every frame: linked too, they would leave each chain with one ancestor.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Float

from bodyprior.cues.sight import Sight
from bodyprior.inference.diffusion import Diffusion, Transition, pairwise_log_ratio
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.geometry import Bones
from bodyprior.models.shape.topology import FAR_POINTS, IS_LIMB, LINEAGE, PART_NAMES, PARTS, POINTS

LINK = "link"
_BONE_UNIT = 0.12  # of the size: about the spread of a bone's end
_ROOT = 5  # coordinates: x, y, log size, and the viewpoint as a point on a circle
_OWNERS = np.r_[np.zeros(_ROOT, int), np.tile(np.arange(len(PART_NAMES)), 2)]
_IS_ROOT = np.arange(len(_OWNERS)) < _ROOT
_LIMBS = [
    LINEAGE[:, PART_NAMES.index(f"{side}_{name}")]
    for name in ("thigh", "upper_arm")
    for side in ("left", "right")
]
_BLOCKS = np.stack([~IS_LIMB[_OWNERS], *(limb[_OWNERS] for limb in _LIMBS)])
_STARTS = np.array(KEYPOINTS)[:, None] == [part.joint for part in PARTS]
_IS_MARKED = np.array([name.endswith(("arm", "thigh", "shank")) for name in PART_NAMES])
_SPANS = np.asarray(np.eye(len(KEYPOINTS), len(POINTS))[:, FAR_POINTS] - _STARTS, np.float32)
# Usually and at a stretch, per root second: fractions of the size, its logarithm, and radians.
_PLACE, _SIZE, _TURN = (0.15, 0.5), (0.08, 0.2), (1.5, 2.0)
_TRUNK, _LIMB = (0.07, 0.14), (0.2, 0.45)
_SPEED_SHARES = [(0.8, 0.2)] + [(0.7, 0.3)] * len(_LIMBS)
_RESTARTS_PER_SECOND = [0.0] + [0.3] * len(_LIMBS)
_CUTS_PER_SECOND = 0.03


def linked(
    bones: Bones, points: Array, size: Array, turn: Array, image_size: np.ndarray
) -> Float[Array, " coordinate"]:
    """Of about unit spread. Limbs run between their keypoints. `turn` is the viewpoint, in turns."""
    reach = jnp.max(image_size)
    place = (bones.start[:, 0] - image_size / 2) / reach
    facing = jnp.stack([jnp.cos(2 * np.pi * turn), jnp.sin(2 * np.pi * turn)])
    vectors = jnp.where(_IS_MARKED, points[:, : len(_SPANS)] @ _SPANS, bones.end - bones.start) / (
        size * _BONE_UNIT
    )
    return jnp.concatenate([place, jnp.log(size / reach)[None], facing, vectors.ravel()])


def body_diffusion(size: float, image_size: np.ndarray) -> Diffusion:
    """For somebody of about this size. Its blocks are the trunk and the four limbs."""
    bones = np.where(np.tile(IS_LIMB, 2)[:, None], _LIMB, _TRUNK) / _BONE_UNIT
    place = np.multiply(_PLACE, size / image_size.max())
    spreads = np.r_[[place, place, _SIZE, _TURN, _TURN], bones].T
    arrays = _BLOCKS, spreads, _SPEED_SHARES, _RESTARTS_PER_SECOND, _CUTS_PER_SECOND, spreads[0]
    return Diffusion(*(np.asarray(array, np.float32) for array in arrays))  # type: ignore[arg-type]


class Link(NamedTuple):
    ancestors: Float[np.ndarray, "coordinate particle"]
    transition: Transition
    image_size: Float[np.ndarray, " 2"]

    @property
    def holds(self) -> bool:
        """Whether the last frame is all but sure to say where the body is."""
        return bool(self.transition.cut < 0.1)

    def score(self, sight: Sight) -> Float[Array, ""]:
        body = sight.body
        own = linked(
            body.bones, body.points, body.sites["size"], body.viewpoint / sight.viewpoints, self.image_size
        )
        known = self.transition._replace(blocks=self.transition.blocks * (sight.grown[_OWNERS] | _IS_ROOT))
        ratios = pairwise_log_ratio(known, own[:, None], jnp.asarray(self.ancestors))
        return logsumexp(ratios) - np.log(ratios.size)
