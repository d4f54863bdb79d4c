"""Another detector's keypoints as evidence: how its output scatters around the true points.

Each limb is found well or poorly as a whole, and on its own side or the other. Given that, each
of its points is a Student-t around the truth, in torso diagonals, or an outlier anywhere in the image.
"""

import functools
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float

from bodyprior.cues.keypoint_scores import is_confident, normalize_scores
from bodyprior.models.shape.topology import MIRRORED_POINTS, POINTS
from bodyprior.models.stored import load_arrays

PARAMETER_FILE = Path(__file__).with_name("keypoint_errors.npz")
JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
DEGREES_OF_FREEDOM = 4  # even, so that the density needs no logarithm or root
LEAST_VARIANCE = 0.25
"""In square pixels: keeps the density bounded as the torso shrinks."""

_NAMES = [point.rpartition("_")[2] for point in POINTS]
_IS_FOOT = np.isin(_NAMES, ("heel", "toe"))
_IS_FACE = np.isin(_NAMES, ("nose", "eye", "ear"))
# Nobody labelled faces or feet for us, so they borrow the errors of the nearest joint.
_JOINT_OF_POINT = np.array(
    [JOINTS.index(name) for name in np.where(_IS_FACE, "shoulder", np.where(_IS_FOOT, "ankle", _NAMES))]
)
_WIDENING = np.where(_IS_FOOT, 1.25, 1.0)
_LIMB_OF_POINT = np.where(_IS_FACE, 0, 1 + 2 * (_JOINT_OF_POINT // 3) + np.char.startswith(POINTS, "right"))
LIMBS = np.eye(5, dtype=np.float32)[_LIMB_OF_POINT]
"""(point, limb), for the head, left arm, right arm, left leg and right leg."""
_PAIR_OF_LIMB = np.array([0, 0, 0, 1, 1])

# A pair of limbs is labelled correctly (0), both follow one limb (1, 2), or they are swapped (3).
_MIRRORED, _ARMS, _LEGS = np.array(list(itertools.product(range(2), range(4), range(4)))).T
_CROSSED = _MIRRORED ^ np.array([0 * _ARMS, _ARMS // 2, _ARMS % 2, _LEGS // 2, _LEGS % 2])
SOURCES = np.concatenate([1 - _CROSSED, _CROSSED]).astype(np.float32)
"""(side and limb, labelling): 1 where the detected limb follows that side, its own or the other."""


class ErrorModel(NamedTuple):
    """Quality is good, then poor; pairs are arms, then legs; `doubt` is a slope on `read_scores`' doubt."""

    log_spread: Float[np.ndarray, "quality joint"]
    spread_doubt: Float[np.ndarray, " quality"]
    outlier_logit: Float[np.ndarray, " quality"]
    poor_logit: Float[np.ndarray, " pair"]
    poor_doubt: Float[np.ndarray, " pair"]
    mirrored_logit: Float[np.ndarray, ""]
    confusion_logit: Float[np.ndarray, "pair 2"]
    """Log odds, against correct sides, of both limbs following a given one, and of a swap."""


class Detections(NamedTuple):
    """One image's detections, with all of their density that does not depend on the pose."""

    position: Float[np.ndarray, "2 21"]
    seen: Float[np.ndarray, " 21"]
    """1 for a point that gives evidence, else 0."""
    variance: Float[np.ndarray, "quality 21"]
    peak: Float[np.ndarray, "quality 21"]
    outlier: Float[np.ndarray, "quality 21"]
    log_quality: Float[np.ndarray, "quality limb"]
    log_labelling: Float[np.ndarray, " labelling"]


LABEL_ERRORS = ErrorModel(
    log_spread=np.log([[0.03] * len(JOINTS), [0.08] * len(JOINTS)]),
    spread_doubt=np.zeros(2),
    outlier_logit=np.full(2, -9.0),
    poor_logit=np.full(2, -4.0),
    poor_doubt=np.zeros(2),
    mirrored_logit=np.array(-30.0),
    confusion_logit=np.full((2, 2), -30.0),
)
"""People's labels: set by reasoning, since no image here was labelled twice."""


@functools.cache
def learned_errors() -> ErrorModel:
    return ErrorModel(**load_arrays(PARAMETER_FILE))


def prepare(keypoints: Float[np.ndarray, "21 3"], image_size: tuple[int, int]) -> Detections:
    """From a detector's x, y, score and the image's width and height. Score 0 or NaN is not detected."""
    return weigh(learned_errors(), *read_scores(keypoints, image_size))


def exact(
    keypoints: Float[np.ndarray, "21 3"], image_size: tuple[int, int], legs_unordered: bool = False
) -> Detections:
    """From people's labels, x, y, visibility. Unordered legs are swapped with probability one half."""
    confusion = LABEL_ERRORS.confusion_logit.copy()
    if legs_unordered:
        confusion[1, 1] = 0
    return weigh(LABEL_ERRORS._replace(confusion_logit=confusion), *read_scores(keypoints, image_size))


def read_scores(
    keypoints: Float[np.ndarray, "21 3"], image_size: tuple[int, int]
) -> tuple[Float[np.ndarray, "2 21"], Bool[np.ndarray, " 21"], Float[np.ndarray, " 21"], float]:
    """Positions, the mask of points that are evidence, `doubt` (1 - confidence), and the image's area.

    No point is evidence unless the scores of those inside the image pass `is_confident`.
    """
    keypoints = np.asarray(keypoints, float)
    position, scores = keypoints[:, :2], keypoints[:, 2]
    is_inside = ((position >= -0.5) & (position <= np.subtract(image_size, 0.5))).all(axis=1)
    scores = np.where(is_inside & (scores > 0) & np.isfinite(scores), scores, 0)
    is_evidence = (scores > 0) & is_confident(scores)
    doubt = np.where(is_evidence, 1 - normalize_scores(scores), 0)
    area = float(image_size[0]) * float(image_size[1])
    return np.where(is_evidence, position.T, 0), is_evidence, doubt, area


def weigh(
    model: ErrorModel,
    position: Float[np.ndarray, "2 21"],
    seen: Bool[np.ndarray, " 21"],
    doubt: Float[np.ndarray, " 21"],
    area: float,
) -> Detections:
    """Apply an error model to `read_scores`' result: in NumPy, or in JAX if the model's arrays are."""
    arrays: Any = model.log_spread.__array_namespace__()
    spread = _WIDENING * arrays.exp(
        model.log_spread[:, _JOINT_OF_POINT] + model.spread_doubt[:, None] * doubt
    )
    outlier = arrays.broadcast_to(1 / (1 + arrays.exp(-model.outlier_logit[:, None])), spread.shape)
    limb_doubt = doubt @ LIMBS / arrays.maximum(seen @ LIMBS, 1)
    poor = model.poor_logit[_PAIR_OF_LIMB] + model.poor_doubt[_PAIR_OF_LIMB] * limb_doubt
    confusion = model.confusion_logit[:, [0, 0, 0, 1]] * np.array([0, 1, 1, 1])
    labelling = model.mirrored_logit * _MIRRORED + confusion[0, _ARMS] + confusion[1, _LEGS]
    fields = (
        position,
        seen,
        spread**2,
        (1 - outlier) * area / (2 * np.pi),
        outlier,
        -arrays.logaddexp(0, arrays.stack([poor, -poor])),
        labelling - arrays.log(arrays.exp(labelling).sum()),
    )
    return Detections(*(arrays.asarray(field, "float32") for field in fields))


def log_ratio(
    detections: Detections,
    points: Float[Array, "2 21"],
    torso: Float[ArrayLike, ""],
    counted: Bool[Array | np.ndarray, " 21"],
) -> Float[Array, ""]:
    """log p(detections | points) - log p(detections | nobody), where nobody's are uniform on the image.

    `torso` is the torso diagonal in pixels. Points that are not `counted` explain no detection.
    """
    # Zeroed first: a huge uncounted value would overflow, and its masked gradient would be NaN.
    points = jnp.where(counted, points, 0)
    offset = jnp.stack([points, points[:, MIRRORED_POINTS]], axis=1) - detections.position[:, None]
    explained = jnp.stack([counted, counted[MIRRORED_POINTS]]) * detections.seen
    precision = 1 / (detections.variance[:, None] * jnp.square(torso) + LEAST_VARIANCE)
    falloff = 1 / (1 + (offset[0] ** 2 + offset[1] ** 2) * precision / DEGREES_OF_FREEDOM)
    near = detections.peak[:, None] * precision * falloff ** (DEGREES_OF_FREEDOM // 2 + 1)
    good, poor = (explained * jnp.log(near + detections.outlier[:, None])) @ LIMBS
    limbs = jnp.logaddexp(good + detections.log_quality[0], poor + detections.log_quality[1])
    return jax.nn.logsumexp(limbs.ravel() @ SOURCES + detections.log_labelling)


def as_candidates(detections: Detections) -> Float[np.ndarray, "21 1 3"]:
    """x, y and 1 for each point that gives evidence, to aim proposals at."""
    return np.c_[np.transpose(detections.position), detections.seen][:, None]
