"""Guides from whatever locates the person: a box, a silhouette or guessed points."""

import numpy as np
from jaxtyping import Float

from bodyprior.cues.canvas import PERSON, SIDE, Box, Canvas
from bodyprior.inference.grower.guide import AIMS, Guide
from bodyprior.models.shape.topology import MIRRORED_POINTS, PART_NAMES, POINTS

# Rough fractions of a person's height. They only aim proposals.
_NECK_DROP, _AREA = 0.18, 0.22
_LEAN, _KNOWN_LEAN = 14.0, 6.0  # degrees
_SPANS = [
    ("shoulder", "hip", 0.29),
    ("hip", "knee", 0.24),
    ("knee", "ankle", 0.24),
    ("shoulder", "elbow", 0.17),
    ("elbow", "wrist", 0.15),
    ("ear", "shoulder", 0.13),
]
_ENDS = {"thigh": "knee", "shank": "ankle", "foot": "toe", "upper_arm": "elbow", "forearm": "wrist"}
SHOULDERS = [POINTS.index("left_shoulder"), POINTS.index("right_shoulder")]
HIPS = [POINTS.index("left_hip"), POINTS.index("right_hip")]


def _guide(neck: np.ndarray, size: float, spread: tuple[float, float, float]) -> Guide:
    """Upright, unless `from_points` knows better."""
    spreads = np.multiply(spread, (size, size, 1))
    return Guide(np.asarray([*neck, np.log(size), 0], np.float32), np.asarray([*spreads, _LEAN], np.float32))


def from_box(box: Box) -> Guide:
    left, top, width, height = box
    return _guide(
        np.array([left + width / 2, top + _NECK_DROP * height]), max(width, height), (0.08, 0.06, 0.12)
    )


def from_silhouette(probability: Float[np.ndarray, "side side"], canvas: Canvas, box: Box) -> Guide:
    """The neck is near the top of the blob; a crouching person is taller than their blob."""
    left, top = (box[:2] - canvas.origin) * canvas.zoom
    width, height = np.multiply(box[2:], canvas.zoom)
    rows, columns = np.ogrid[:SIDE, :SIDE]
    blob = probability * (np.abs(columns - left - width / 2) <= width / 2 + 1)
    shoulders = blob * (np.abs(rows - top - _NECK_DROP * height) < 0.08 * PERSON) + 1e-9
    neck = np.array([np.sum(shoulders * columns) / shoulders.sum(), top + _NECK_DROP * height])
    size = max(height, np.sqrt(blob.sum() / _AREA))
    return _guide(neck / canvas.zoom + canvas.origin, size / float(canvas.zoom), (0.05, 0.04, 0.07))


def from_points(points: Float[np.ndarray, "point 3"], fallback_size: float) -> Guide:
    """From x, y and score, where score 0 is unknown. At least one point must be known."""
    position, known = points[:, :2], points[:, 2] > 0
    spans = [
        (f"{side}_{one}", f"{side}_{other}", span)
        for one, other, span in _SPANS
        for side in ("left", "right")
    ]
    sizes = [
        np.linalg.norm(position[POINTS.index(one)] - position[POINTS.index(other)]) / span
        for one, other, span in [*spans, ("left_shoulder", "right_shoulder", 0.21)]
        if known[POINTS.index(one)] and known[POINTS.index(other)]
    ]
    size = (
        max(float(np.quantile(sizes, 0.7)), 10.0) if sizes else fallback_size
    )  # most spans are foreshortened
    size_spread = 0.12 if len(sizes) > 3 else 0.5
    if known[SHOULDERS].any():
        neck, spread = (
            position[SHOULDERS][known[SHOULDERS]].mean(axis=0),
            0.03 if known[SHOULDERS].all() else 0.1,
        )
    elif known[HIPS].any():
        neck, spread = position[HIPS][known[HIPS]].mean(axis=0) - (0, 0.29 * size), 0.08
    else:
        neck, spread = position[known].mean(axis=0), 0.3
    guide = _guide(neck, size, (spread, spread, size_spread))
    if known[SHOULDERS].any() and known[HIPS].any():
        trunk = position[HIPS][known[HIPS]].mean(axis=0) - neck
        guide.centre[3] = np.degrees(np.arctan2(*trunk))
        guide.spread[3] = _KNOWN_LEAN * 0.29 * size / max(float(np.linalg.norm(trunk)), 0.05 * size)
    return guide


def aimed_at(guide: Guide, candidates: Float[np.ndarray, "point candidate 3"]) -> Guide:
    """Aim the bones at candidate x, y and weight for their ends, and less often at the other side's."""
    size = np.exp(guide.centre[2])
    aims, share = np.zeros_like(guide.aims), np.zeros_like(guide.aim_share)
    for part, name in enumerate(PART_NAMES):
        side, _, bone = name.partition("_")
        if bone in _ENDS:
            point = POINTS.index(f"{side}_{_ENDS[bone]}")
            both = np.r_[
                candidates[point], candidates[MIRRORED_POINTS[point]] * (1, 1, 0.3), np.zeros((AIMS, 3))
            ]
            best = np.nan_to_num(both[np.argsort(-both[:, 2], kind="stable")[:AIMS]])
            aims[part], share[part] = best[:, :2], 0.7 * best[:, 2] / max(best[:, 2].sum(), 1)
    pelvis, hips = PART_NAMES.index("pelvis"), candidates[HIPS, candidates[HIPS, :, 2].argmax(axis=1)]
    aims[pelvis, 0], share[pelvis, 0] = hips[:, :2].mean(axis=0), 0.6 * min(hips[:, 2].min(), 1)
    return guide._replace(aims=aims, aim_share=share, aim_spread=np.full_like(share, 0.02 * size))


def box_around(points: Float[np.ndarray, "point 3"], fallback_size: float) -> Box:
    """The known points, with room for the head, hands and feet."""
    known, margin = points[points[:, 2] > 0, :2], 0.1 * np.exp(from_points(points, fallback_size).centre[2])
    left, top = known.min(axis=0) - margin
    width, height = np.ptp(known, axis=0) + 2 * margin
    return left, top, width, height


def box_of_body(points: Float[np.ndarray, "point 3"], fallback_size: float) -> Box:
    """Where a standing person with these few points would be."""
    x, y, log_size, _ = from_points(points, fallback_size).centre
    size = np.exp(log_size)
    return x - 0.4 * size, y - 0.4 * size, 0.8 * size, 1.4 * size
