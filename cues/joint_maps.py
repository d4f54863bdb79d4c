"""The network's maps of the keypoints, and its opinion of the viewpoint, as evidence about a whole body."""

from typing import NamedTuple

import cv2
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import log_sigmoid
from jaxtyping import Float
from scipy.special import expit

from bodyprior.cues.maps import interpolate, rows_of
from bodyprior.cues.network import Look
from bodyprior.cues.sight import Sight
from bodyprior.models.shape.topology import MIRRORED_POINTS, POINT_ANCHORS, POINTS

STRAY, STRAY_BLUR = 0.12, 3.0
"""The chance that a point is only near where its map says, and how near, in cells."""
DOUBT = 0.01
"""The chance that a map says nothing at all about its point."""
# The network learned faces and feet from model-labelled and rendered points, and five points share one head.
_TRUST = np.asarray(
    [0.15 if name.endswith(("nose", "eye", "ear", "heel", "toe")) else 1 for name in POINTS], np.float32
)
_IN_ARM = np.array([name.endswith(("elbow", "wrist")) for name in POINTS])
_PAIRS = np.array(
    [
        [name.endswith(own) for name in POINTS]
        for own in (("shoulder", "hip"), ("elbow", "wrist"), ("knee", "ankle", "heel", "toe"))
    ],
    np.float32,
)
"""The points whose sides the network gets right or wrong together."""
SIDE_POWERS = np.array([0.2, 0.2, 0.25], np.float32)
"""On their odds, by maximum likelihood on kept-back labels, given the cue's weight."""
LEAST_MIRRORED, MOST_MIRRORED = 0.01, 0.1
"""The chance that all are wrong at once, as the network is more or less sure of front and back."""
VAGUE_ENTROPY, VAGUE_POWER = 4.45, 0.55
"""Where a map counts as a guess at something hidden, in nats, and the power that is left on such a map."""
LEAST_FACING = 0.03


class JointMaps(NamedTuple):
    """Each point's density over an even one, in a border that holds its chance of being out of view."""

    log_ratios: Float[np.ndarray, "point cell cell"]
    corner: Float[np.ndarray, " 2"]
    """The centre of the first cell, in the image."""
    cell: Float[np.ndarray, ""]
    mirrored: Float[np.ndarray, ""] | float = LEAST_MIRRORED

    @classmethod
    def prepare(cls, look: Look) -> "JointMaps":
        cells = look.joints.shape[-1]
        inside = expit(look.inside)[:, None, None]
        chances = np.exp(look.joints)
        chances += STRAY * (
            np.stack([cv2.GaussianBlur(own, (0, 0), STRAY_BLUR) for own in chances]) - chances
        )
        shown = (
            cv2.resize(np.asarray(look.in_picture, np.float32), (cells, cells), interpolation=cv2.INTER_AREA)
            > 0.5
        )
        ratio = np.where(
            np.pad(shown, 1),
            np.pad(inside * chances * cells**2, ((0, 0), (1, 1), (1, 1))),
            1 - inside,
        )
        corner = look.square.to_pixels(np.full(2, -1.0), cells)
        # A guess at a hidden point is mostly the network's own prior, which must not count twice.
        log_ratios = (
            np.log(DOUBT + (1 - DOUBT) * ratio) * (1 - (1 - VAGUE_POWER) * vagueness(look))[:, None, None]
        )
        # Taking front for back and taking left for right are one mistake, which `Facing` already counts.
        front, back = np.exp(look.viewpoint)[[[7, 0, 1], [3, 4, 5]]].sum(axis=1)
        mirrored = np.clip(3 * min(front, back), LEAST_MIRRORED, MOST_MIRRORED)
        fields = (log_ratios, corner, look.square.side / cells, mirrored)
        return cls(*(np.asarray(field, np.float32) for field in fields))

    def read(self, points: Float[Array, "2 point"]) -> Float[Array, "2 point"]:
        """At each point, its own map and the other side's."""
        which = np.stack([np.arange(len(POINTS)), MIRRORED_POINTS])
        return interpolate(self.log_ratios, which, *rows_of((points - self.corner[:, None]) / self.cell))

    def score(self, sight: Sight) -> Float[Array, ""]:
        """Where the limbs are, whichever is which, times the chance that these are their sides.

        A plain product would count one mistake about sides once for every point.
        """
        terms = jnp.where(sight.grown[POINT_ANCHORS], _TRUST * self.read(sight.body.points), 0)
        own, other = terms @ _PAIRS.T
        odds = SIDE_POWERS * (own - other)
        sides = jnp.logaddexp(
            jnp.log1p(-self.mirrored) + jnp.sum(log_sigmoid(odds)),
            jnp.log(self.mirrored) + jnp.sum(log_sigmoid(-odds)),
        )
        return terms[0] @ (1 - _PAIRS.sum(axis=0)) + jnp.sum(jnp.logaddexp(own, other)) + sides


class Facing(NamedTuple):
    log_probabilities: Float[np.ndarray, " view"]

    @classmethod
    def prepare(cls, look: Look) -> "Facing":
        return cls(np.asarray(np.logaddexp(look.viewpoint, np.log(LEAST_FACING)), np.float32))

    def score(self, sight: Sight) -> Float[Array, ""]:
        views = len(self.log_probabilities)
        return jnp.asarray(self.log_probabilities)[sight.nearest_view(views)] + np.log(views)


def vagueness(look: Look) -> Float[np.ndarray, " point"]:
    """From 0 for an elbow or wrist that the network sees to 1 for one that it guesses.

    A guess has a wide map, or a wider copy of the other side's. A hip's or knee's is often so in plain view.
    """
    chances = np.exp(look.joints)
    entropy = -np.sum(chances * look.joints, axis=(1, 2))
    copied = np.sqrt(chances * chances[MIRRORED_POINTS]).sum(axis=(1, 2)) * (
        entropy > entropy[MIRRORED_POINTS]
    )
    return _IN_ARM * expit(4 * (entropy + copied - VAGUE_ENTROPY))


def candidates(look: Look, count: int = 2) -> Float[np.ndarray, "point candidate 3"]:
    """Each map's highest peaks as x, y and the probability near them."""
    cells = look.joints.shape[-1]
    found = np.zeros((len(POINTS), count, 3))
    for point, chances in enumerate(np.exp(look.joints) * expit(look.inside)[:, None, None]):
        near = cv2.blur(cv2.GaussianBlur(chances, (0, 0), 1), (5, 5)) * 25
        for peak in found[point]:
            _, mass, _, place = cv2.minMaxLoc(near)
            peak[:] = *look.square.to_pixels(np.array(place), cells), mass
            cv2.circle(near, place, 5, (0,), cv2.FILLED)
    return found
