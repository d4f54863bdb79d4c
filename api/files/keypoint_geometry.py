"""Distinguishing BODY_25B from BODY_25 by body proportions: both have 25 unnamed rows."""

import numpy as np
from jaxtyping import Float

from bodyprior.files.keypoint_layouts import LAYOUTS, Rows, select_points
from bodyprior.models.keypoints import SIDES
from bodyprior.models.shape.topology import POINTS

# Approximate lengths, in units of the distance from shoulder to hip.
_SAME_SIDE_LENGTHS = {
    ("eye", "ear"): 0.2,
    ("ear", "shoulder"): 0.45,
    ("shoulder", "elbow"): 0.55,
    ("elbow", "wrist"): 0.45,
    ("shoulder", "hip"): 1.0,
    ("hip", "knee"): 0.75,
    ("knee", "ankle"): 0.7,
    ("ankle", "heel"): 0.15,
    ("ankle", "toe"): 0.3,
}
_LENGTHS_FROM_NOSE = {"eye": 0.1, "shoulder": 0.55}
_LEFT_TO_RIGHT_LENGTHS = {"eye": 0.12, "ear": 0.25, "shoulder": 0.55, "hip": 0.35}
_SEGMENT_LENGTHS = {
    **{
        (f"{side}_{start}", f"{side}_{end}"): length
        for (start, end), length in _SAME_SIDE_LENGTHS.items()
        for side in SIDES
    },
    **{("nose", f"{side}_{end}"): length for end, length in _LENGTHS_FROM_NOSE.items() for side in SIDES},
    **{(f"left_{end}", f"right_{end}"): length for end, length in _LEFT_TO_RIGHT_LENGTHS.items()},
}
_STARTS, _ENDS = np.array([list(map(POINTS.index, segment)) for segment in _SEGMENT_LENGTHS]).T
_NECK_ROWS = [LAYOUTS["body_25"].index(name) for name in ("neck", "left_shoulder", "right_shoulder")]

SAMPLE_SIZE = 1000
MIN_SEGMENT_COUNT = 5
MAX_PLAUSIBLE_COST = 0.35
"""A person has a cost of about 0.15 in the correct layout, and 0.3 to 0.9 in the other."""
MIN_COST_MARGIN, NECK_COST_MARGIN = 0.04, 0.3
MAX_NECK_OFFSET = 0.3
"""From the shoulders' midpoint, as a fraction of their distance. BODY_25B's rows give about 0.5."""


def is_body_25b(rows: Rows) -> bool:
    """Whether most of the people in `rows`, which has a person axis, are plausible only as BODY_25B."""
    rows = rows[:: max(1, len(rows) // SAMPLE_SIZE)]
    cost_25, cost_25b = (_compute_proportion_cost(rows, layout) for layout in ("body_25", "body_25b"))
    # BODY_25 defines its neck as the shoulders' midpoint, so a neck that is there favours it.
    margin = np.where(_compute_neck_offset(rows) < MAX_NECK_OFFSET, NECK_COST_MARGIN, MIN_COST_MARGIN)
    votes = (cost_25b < MAX_PLAUSIBLE_COST) & (cost_25b + margin < cost_25)
    return bool(votes.sum() > np.isfinite(np.minimum(cost_25, cost_25b)).sum() / 2)


def _compute_proportion_cost(rows: Rows, layout: str) -> Float[np.ndarray, " person"]:
    """Mean deviation of log segment lengths from a scaled body's; infinite if too few were detected."""
    points = select_points(rows, LAYOUTS[layout], layout).astype(float)
    lengths = np.linalg.norm(points[:, _STARTS, :2] - points[:, _ENDS, :2], axis=-1)
    is_measured = (points[:, _STARTS, 2] > 0) & (points[:, _ENDS, 2] > 0) & (lengths > 0)
    log_ratios = np.ma.log(np.ma.array(lengths / list(_SEGMENT_LENGTHS.values()), mask=~is_measured))
    deviations = log_ratios - np.ma.median(log_ratios, axis=1, keepdims=True)
    # Projection can shorten a segment but not lengthen it, so a short one has a lower, bounded cost.
    costs = np.ma.maximum(deviations, np.ma.minimum(-deviations, 1.5) / 2).mean(axis=1)
    return np.where(is_measured.sum(axis=1) >= MIN_SEGMENT_COUNT, costs.filled(np.inf), np.inf)


def _compute_neck_offset(rows: Rows) -> Float[np.ndarray, " person"]:
    """NaN unless BODY_25's neck and both shoulders were detected."""
    neck, left, right = np.where(rows[..., 2:] > 0, rows[..., :2], np.nan).swapaxes(0, 1)[_NECK_ROWS]
    with np.errstate(all="ignore"):
        return np.linalg.norm(neck - (left + right) / 2, axis=1) / np.linalg.norm(left - right, axis=1)
