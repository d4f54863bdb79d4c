"""The 17 COCO keypoints, named by the person's own left and right."""

import numpy as np

SIDES = ("left", "right")
_PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
KEYPOINTS = ("nose", *(f"{side}_{name}" for name in _PAIRED for side in SIDES))


def other_side(name: str) -> str:
    """`left_knee` for `right_knee`; a name with no side stays as it is."""
    side, _, rest = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{rest}" if side in SIDES else name


def mirror_order(names: tuple[str, ...]) -> np.ndarray:
    """The indices that exchange left and right along an axis labelled by `names`."""
    return np.array([names.index(other_side(name)) for name in names])


MIRRORED_KEYPOINTS = mirror_order(KEYPOINTS)
