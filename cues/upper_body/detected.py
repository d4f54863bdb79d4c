"""Another detector's keypoints, as the tracker uses them: a cue, and a face and hands to propose from."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues import keypoints as cue
from bodyprior.cues.upper_body.face_detector import Face
from bodyprior.cues.upper_body.skin_blobs import Blobs, pad_blobs
from bodyprior.models.shape.topology import POINTS
from bodyprior.models.upper_body.body import Body, keypoints
from bodyprior.models.upper_body.cue_errors import Spreads
from bodyprior.models.upper_body.rotations import length

Points = Float[np.ndarray, "point 2"]
MODELLED = POINTS.index("left_knee")
"""The upper body's points come first."""
SHOULDERS, ELBOWS, WRISTS = np.arange(5, 11).reshape(3, 2)
ARMS = slice(5, 11)
ERRING_POINTS = np.array([0, *SHOULDERS, *ELBOWS, *WRISTS])
_QUICK_SHARE = 0.25  # of a good detection's variance, that is new on each frame
_TORSO_RADII = 6.3
_SHOULDER_SPAN = 3.6
# Pairs of keypoints, and the most half faces that they usually lie apart.
_RULERS = [
    ((5, 6), _SHOULDER_SPAN),
    ((3, 4), 1.6),
    ((5, 11), 5.0),
    ((6, 12), 5.0),
    ((5, 7), 3.0),
    ((6, 8), 3.0),
]


def split_errors(detections: cue.Detections) -> tuple[cue.Detections, Spreads]:
    """The detections with only their quick errors, and their vagueness, which scales the slow ones."""
    variance = (np.exp(detections.log_quality) @ cue.LIMBS.T * detections.variance).sum(axis=0)
    vagueness = np.outer([_TORSO_RADII, 0], np.sqrt(variance[ERRING_POINTS]))
    quick = np.array(detections.variance)
    quick[0, ERRING_POINTS[1:]] *= _QUICK_SHARE
    return detections._replace(variance=quick), vagueness.astype(np.float32)


def cue_points(body: Body) -> tuple[Float[Array, "particle 2 21"], Float[Array, " particle"]]:
    """The points and the torso's diagonal, as the keypoint cue takes them."""
    points = jnp.pad(keypoints(body), [(0, 0), (0, len(POINTS) - 17), (0, 0)]).swapaxes(1, 2)
    return points, length(body.trunk.shoulders[:, 0] - body.trunk.hips[:, 1])


@jax.jit
def log_ratios(detections: cue.Detections, body: Body) -> dict[str, Float[Array, " particle"]]:
    points, torso = cue_points(body)
    counted = np.arange(len(POINTS)) < MODELLED
    return {"keypoints": jax.vmap(cue.log_ratio, (None, 0, 0, None))(detections, points, torso, counted)}


def rough_faces(points: Points, seen: Bool[np.ndarray, " point"]) -> list[Face]:
    """The head, turned each way that the shoulders' width allows; and one above them, for someone bowed.

    Empty if too little was detected to say where a head is and how large.
    """
    sizes = [np.linalg.norm(points[a] - points[b]) / span for (a, b), span in _RULERS if seen[a] and seen[b]]
    if not sizes or (half := float(np.quantile(sizes, 0.7))) < 1:
        return []
    across = np.subtract(*points[SHOULDERS, 0]) * seen[SHOULDERS].all()
    turn = np.degrees(np.arccos(np.clip(across / (0.9 * _SHOULDER_SPAN * half), -1, 1)))
    turns, faces = [(turn, 0.7), (-turn, 0.7), (180 - turn, 0.1), (turn - 180, 0.1)], []
    if seen[:5].any():
        square = np.r_[points[:5][seen[:5]].mean(axis=0), half]
        faces += [Face(square, chance, 1.5, (mean, 25.0)) for mean, chance in turns]
    if seen[SHOULDERS].any():
        square = np.r_[points[SHOULDERS][seen[SHOULDERS]].mean(axis=0) - (0, 2.2 * half), half]
        faces += [Face(square, chance / 2, 2.0, (mean, 25.0)) for mean, chance in turns[:2]]
    return faces


def moved(last: Float[np.ndarray, "21 3"], now: Float[np.ndarray, "21 3"]) -> float | None:
    """How far the face and shoulders moved between two frames' detections; None if they share none."""
    shared = np.flatnonzero((last[:, 2] * now[:, 2])[: ELBOWS[0]] > 0)
    return float(np.linalg.norm((now - last)[shared, :2], axis=1).mean()) if len(shared) else None


def hands_past(wrists: Points, elbows: Points) -> Points:
    return wrists + 0.28 * (wrists - elbows)


def hand_blobs(points: Points, seen: Bool[np.ndarray, " point"], half_face: float) -> Blobs:
    """Mostly on the side that the detector says."""
    hands = hands_past(points[WRISTS], np.where(seen[ELBOWS, None], points[ELBOWS], points[WRISTS]))
    return pad_blobs(hands.T, np.full(2, 0.35 * half_face), (np.eye(2) + 0.05) * seen[WRISTS])
