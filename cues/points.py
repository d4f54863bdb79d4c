"""Another detector's keypoints as evidence about a partly grown body."""

from typing import NamedTuple

from jax import Array
from jaxtyping import Float

from bodyprior.cues import keypoints
from bodyprior.cues.sight import Sight
from bodyprior.models.shape.topology import POINT_ANCHORS

TORSO = 0.32
"""From a shoulder to the opposite hip, as a fraction of a person's height."""


class DetectedPoints(NamedTuple):
    detections: keypoints.Detections

    def score(self, sight: Sight) -> Float[Array, ""]:
        body = sight.body
        return keypoints.log_ratio(
            self.detections, body.points, TORSO * body.sites["size"], sight.grown[POINT_ANCHORS]
        )
