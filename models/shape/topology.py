"""The parts, joints and landmarks that every viewpoint shares (the shape paper's figure 1)."""

from typing import NamedTuple

import numpy as np

from bodyprior.models.keypoints import KEYPOINTS, SIDES, mirror_order


class Part(NamedTuple):
    """A bone, the outline around it, and the joint that attaches it to its parent."""

    name: str
    joint: str
    parent: str | None
    at_parent_end: bool
    rest: float
    """Degrees from the parent's bone to this one when the joint's angle is zero."""
    flexion: int
    """1 if flexion swings the bone as a leg kicks forward, else -1."""
    typical: float
    """Measured angles are unwrapped to within 180 degrees of this."""
    follows: tuple[str, ...] = ()
    """The earlier joints whose angles predict this one. A mirrored body must have the same links."""


def _limbs(side: str, other: str) -> list[Part]:
    hip, knee, ankle, shoulder, elbow, wrist = (
        f"{side}_{joint}" for joint in ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
    )
    return [
        Part(f"{side}_thigh", hip, "pelvis", True, 0, 1, 20, ("trunk", "waist")),
        Part(f"{side}_shank", knee, f"{side}_thigh", True, 0, -1, 20, (hip,)),
        Part(f"{side}_foot", ankle, f"{side}_shank", True, 90, 1, -30, (knee, hip)),
        Part(f"{side}_upper_arm", shoulder, "chest", False, 0, 1, 30, (hip, f"{other}_hip", "trunk")),
        Part(f"{side}_forearm", elbow, f"{side}_upper_arm", True, 0, 1, 0, (shoulder,)),
        Part(f"{side}_hand", wrist, f"{side}_forearm", True, 0, 1, 0, (elbow,)),
    ]


PARTS = (
    Part("chest", "trunk", None, False, 0, -1, 0),
    Part("head", "neck", "chest", False, 180, -1, 0, ("trunk",)),
    Part("pelvis", "waist", "chest", True, 0, 1, 0, ("trunk",)),
    *(part for pair in zip(_limbs(*SIDES), _limbs(*SIDES[::-1]), strict=True) for part in pair),
)
PART_NAMES = tuple(part.name for part in PARTS)
MIRRORED_PARTS = mirror_order(PART_NAMES)
IS_LIMB = np.arange(len(PARTS)) != MIRRORED_PARTS
"""These are also the parts whose joint is a keypoint."""
TRUNK_PARTS = int(np.sum(~IS_LIMB))
"""They come before the limbs."""
MOST_PREDICTORS = max(len(part.follows) for part in PARTS)
PARENTS = np.array([PART_NAMES.index(part.parent or part.name) for part in PARTS])
"""Each part's parent; the chest stands in for its own."""
IS_ROOT = np.array([part.parent is None for part in PARTS])
LINEAGE = np.eye(len(PARTS), dtype=bool)
"""[i, j] is True if part j is part i or one of its ancestors."""
for _part, _parent in enumerate(PARENTS):
    LINEAGE[_part] |= LINEAGE[_parent]

SECTIONS = 4
LANDMARKS = 2 * SECTIONS
"""Per part, in order around its outline: down one side and back up the other, so k faces 7 - k."""
RESIDUALS = LANDMARKS + 1
"""A part's free residuals: each landmark across the bone and both ends along it, less the width."""

FEET = ("left_heel", "right_heel", "left_toe", "right_toe")
POINTS = (*KEYPOINTS, *FEET)
MIRRORED_POINTS = mirror_order(POINTS)


def _owner(point: str) -> int:
    joints = [part.joint for part in PARTS]
    if point in joints:
        return joints.index(point)
    return PART_NAMES.index(f"{point.partition('_')[0]}_foot" if point in FEET else "head")


POINT_OWNERS = np.array([_owner(point) for point in POINTS])
"""The part that carries each keypoint, heel and toe."""
POINT_ANCHORS = np.where(np.isin(POINTS, [part.joint for part in PARTS]), PARENTS[POINT_OWNERS], POINT_OWNERS)
"""The part whose growth fixes each point: a knee is known once the thigh is."""
FAR_POINTS = np.array(
    [
        np.append(part == POINT_ANCHORS, part == POINT_OWNERS).argmax() % len(POINTS)
        for part in range(len(PARTS))
    ]
)
"""For each part, a point at its far end; for a hand, the wrist."""


def children(index: int) -> list[int]:
    return [child for child, part in enumerate(PARTS) if part.parent == PART_NAMES[index]]


def viewpoint_degrees(count: int) -> np.ndarray:
    """0 faces the camera and 90 faces image-right."""
    return np.arange(count) * 360 / count


def handedness(count: int) -> np.ndarray:
    """(viewpoint, part): 1 where "forward" is image-right, -1 where it is image-left.

    From straight in front or behind, a limb's forward is away from the body's midline.
    """
    azimuth = np.radians(viewpoint_degrees(count))[:, None]
    side = np.array([name.startswith("left") - name.startswith("right") for name in PART_NAMES])
    outward = np.where(side == 0, 1, side * np.sign(np.cos(azimuth)))
    return np.where(np.abs(np.sin(azimuth)) < 1e-9, outward, np.sign(np.sin(azimuth))).astype(np.float32)
