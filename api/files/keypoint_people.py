"""Selecting one of a detector's people, and associating that person across frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from bodyprior.files.keypoint_layouts import Points
from bodyprior.models.shape.topology import POINTS

type Box = Sequence[float]
MAX_PERSON_COUNT = 50
"""Per frame. Assignment is cubic in this, so less prominent people are ignored."""
GATE_RADIUS, GATE_RADIUS_PER_FRAME = 0.5, 0.05
"""The maximum displacement since a person's last detection, in diagonals of their bounding box."""


class People(NamedTuple):
    """The confident detections in one image or frame, in the file's order."""

    points: Float[np.ndarray, "person 21 3"]
    detection_scores: Float[np.ndarray, " person"]
    """1 if the file has none."""
    identities: list[str | None]
    """The file's track ids or individuals' names."""


def track_person(
    people_by_frame: dict[int, People], frame_count: int, box: Box | None
) -> Float[np.ndarray, "frame 21 3"]:
    """The most prominent person of the first frame with anyone, or the first in `box`; zeros where absent."""
    track = np.zeros((frame_count, len(POINTS), 3), np.float32)
    candidates_by_frame = {
        index: _sort_by_prominence(people_by_frame[index])
        for index in sorted(people_by_frame)
        if len(people_by_frame[index].points)
    }
    # A single-person detector has already selected its person, who must be kept across cuts.
    is_single_person = all(len(candidates) == 1 for candidates in candidates_by_frame.values())
    last_index, others = None, np.zeros((0, len(POINTS), 3))
    for index, candidates in candidates_by_frame.items():
        if last_index is None:
            selected = 0 if box is None else _find_person_in_box(candidates, box)
        elif is_single_person:
            selected = 0
        else:
            selected = _associate_person(track[last_index], others, candidates, index - last_index)
        others = candidates
        if selected is not None:
            track[index], last_index = candidates[selected], index
            others = np.delete(candidates, selected, axis=0)
    return track


def _compute_corners(people: Points) -> tuple[Float[np.ndarray, "person 2"], Float[np.ndarray, "person 2"]]:
    position = np.where(people[..., 2:] > 0, people[..., :2].astype(float), np.nan)
    return np.nanmin(position, axis=1), np.nanmax(position, axis=1)


def _compute_diagonals(people: Points) -> Float[np.ndarray, " person"]:
    top_left, bottom_right = _compute_corners(people)
    return np.linalg.norm(bottom_right - top_left, axis=1)


def _sort_by_prominence(people: People) -> Points:
    points = people.points
    if len(points) == 1:
        return points
    prominence = (
        _compute_diagonals(points) * points[..., 2].sum(axis=1, dtype=float) * people.detection_scores
    )
    return points[np.argsort(-prominence, kind="stable")[:MAX_PERSON_COUNT]]


def _find_person_in_box(people: Points, box: Box) -> int | None:
    """Of the people with at least half of their score inside `box`, the one whose extent is closest to it."""
    start, end = np.array(box[:2]), np.add(box[:2], box[2:])
    is_inside = ((people[..., :2] >= start) & (people[..., :2] <= end)).all(axis=2)
    is_eligible = np.average(is_inside, axis=1, weights=people[..., 2].astype(float)) >= 0.5
    top_left, bottom_right = _compute_corners(people)
    mismatch = (np.abs(top_left - start) + np.abs(bottom_right - end)).sum(axis=1)
    return int(np.argmin(np.where(is_eligible, mismatch, np.inf))) if is_eligible.any() else None


def _associate_person(person: Points, others: Points, candidates: Points, frame_gap: int) -> int | None:
    """`others` take part in the assignment, so that a neighbour does not replace an occluded `person`."""
    distances = _compute_distances(np.concatenate([person[None], others]), candidates)
    gate = _compute_diagonals(person[None])[0] * (GATE_RADIUS + GATE_RADIUS_PER_FRAME * frame_gap)
    # Without the cap, a person who has left would displace the matches of those who remain.
    rows, columns = linear_sum_assignment(np.minimum(distances, gate))
    return int(columns[0]) if rows[0] == 0 and distances[0, columns[0]] <= gate else None


def _compute_distances(previous: Points, current: Points) -> Float[np.ndarray, "previous current"]:
    """Mean over the points detected in both; infinite if there are none."""
    is_shared = (previous[:, None, :, 2] > 0) & (current[..., 2] > 0)
    distances = np.linalg.norm(previous[:, None, :, :2].astype(float) - current[..., :2], axis=-1)
    shared_count = is_shared.sum(axis=-1)
    means = (distances * is_shared).sum(axis=-1) / np.maximum(shared_count, 1)
    return np.where(shared_count > 0, means, np.inf)
