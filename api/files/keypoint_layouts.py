"""The table of keypoint layouts, and the conversion of a detector's rows to `POINTS`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from bodyprior.errors import InputError
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.topology import POINTS

type Rows = Float[np.ndarray, "*person row 3"]
"""x, y and score, in the order of the source."""
type Points = Float[np.ndarray, "*person 21 3"]
"""x, y and score, in the order of `POINTS`. A point that was not detected is all zeros."""


def _expand_names(names: str) -> tuple[str, ...]:
    return tuple(names.replace("L.", "left_").replace("R.", "right_").split())


_OPENPOSE_ARMS = _expand_names("nose neck R.shoulder R.elbow R.wrist L.shoulder L.elbow L.wrist")
_OPENPOSE_LEGS_AND_FACE = _expand_names("R.hip R.knee R.ankle L.hip L.knee L.ankle R.eye L.eye R.ear L.ear")
_FEET = _expand_names("L.big_toe L.small_toe L.heel R.big_toe R.small_toe R.heel")
_BODY_25B = (*KEYPOINTS, "upper_neck", "head_top", *_FEET)
_HALPE_26 = (
    *KEYPOINTS,
    *_expand_names("head neck hip L.big_toe R.big_toe L.small_toe R.small_toe L.heel R.heel"),
)
LAYOUTS: dict[str, tuple[str, ...]] = {
    "coco": KEYPOINTS,
    "openpose_18": (*_OPENPOSE_ARMS, *_OPENPOSE_LEGS_AND_FACE),
    "coco_feet": POINTS,
    "coco_23": (*KEYPOINTS, *_FEET),
    "body_25": (*_OPENPOSE_ARMS, "mid_hip", *_OPENPOSE_LEGS_AND_FACE, *_FEET),
    "body_25b": _BODY_25B,
    "halpe_26": _HALPE_26,
    "mediapipe": _expand_names(
        "nose L.eye_inner L.eye L.eye_outer R.eye_inner R.eye R.eye_outer L.ear R.ear L.mouth R.mouth "
        "L.shoulder R.shoulder L.elbow R.elbow L.wrist R.wrist L.pinky R.pinky L.index R.index "
        "L.thumb R.thumb L.hip R.hip L.knee R.knee L.ankle R.ankle L.heel R.heel L.foot_index R.foot_index"
    ),
    "coco_wholebody": (*KEYPOINTS, *_FEET, *["face"] * 68, *["hand"] * 42),
    "body_135": (*_BODY_25B, *["hand"] * 40, *["face"] * 70),
    "halpe_136": (*_HALPE_26, *["face"] * 68, *["hand"] * 42),
}
"""The name of each row. Of layouts with the same row count, the first is the default."""
MEDIAPIPE_ROW_COUNT = len(LAYOUTS["mediapipe"])
_SYNONYMS = {
    "shoulder": ("sho",),
    "elbow": ("elb",),
    "wrist": ("wri",),
    "knee": ("kne",),
    "ankle": ("ank",),
    "toe": ("toes", "bigtoe", "footindex"),
}


def _generate_spellings(point: str) -> Iterator[str]:
    side, _, joint = point.rpartition("_")
    for word in (joint, *_SYNONYMS.get(joint, ())):
        for side_marker in (side, side[:1]):
            yield from (side_marker + word, word + side_marker)


_POINT_INDICES = {
    spelling: index for index, point in enumerate(POINTS) for spelling in _generate_spellings(point)
}


def normalize_word(word: str) -> str:
    """Lower case, without separators: `Left Knee` becomes `leftknee`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word).casefold())


@lru_cache(maxsize=1024)
def find_point_index(name: str) -> int | None:
    """The index in `POINTS` of a name such as `left_wrist`, `WristL` or `L big toe`."""
    return _POINT_INDICES.get(normalize_word(name))


def has_point_names(names: Sequence[str]) -> bool:
    """Whether any name identifies a point with a side. `nose` alone also occurs in other schemes."""
    return any(find_point_index(name) not in (None, POINTS.index("nose")) for name in names)


def find_layouts(row_count: int) -> list[str]:
    """The layouts with `row_count` rows, the default first."""
    return [layout for layout, names in LAYOUTS.items() if len(names) == row_count]


def validate_layout(layout: object) -> str:
    """The key of `LAYOUTS` that `layout` spells, ignoring case and separators."""
    for key in LAYOUTS:
        if isinstance(layout, str) and normalize_word(layout) == normalize_word(key):
            return key
    raise InputError(f"keypoint layout {layout!r} is unknown: choose from {', '.join(LAYOUTS)}")


def as_numbers(values: ArrayLike, label: str) -> np.ndarray:
    """A float array in which None is NaN. `label` names the input in error messages, here and elsewhere."""
    try:
        return np.asarray(values, float)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{label} is not a rectangular array of numbers") from None


def parse_rows(array: np.ndarray, label: str) -> Rows:
    """From rows of x, y; of x, y, score; or of MediaPipe's x, y, z, visibility. A missing score is 1."""
    row_count, column_count = array.shape[-2:] if array.ndim in (2, 3) else (0, 0)
    is_mediapipe = row_count == MEDIAPIPE_ROW_COUNT
    if column_count not in ((2, 3, 4) if is_mediapipe else (2, 3)):
        raise InputError(f"{label} has shape {array.shape}: expected rows of x, y, score")
    if is_mediapipe and column_count == 3 and (array[..., 2] < 0).any():
        raise InputError(f"{label} has negative scores, which look like MediaPipe's z: pass x, y, visibility")
    scores = array[..., -1:] if column_count > 2 else (array > 0).any(axis=-1, keepdims=True)
    return np.concatenate([array[..., :2], scores], axis=-1)


def select_points(rows: Rows, names: Sequence[str], label: str) -> Points:
    """Reorder `rows`, which `names` describes, to `POINTS`. Rows with other names are dropped."""
    if len(names) != rows.shape[-2]:
        raise InputError(f"{label} has {rows.shape[-2]} keypoints per person, but {len(names)} names")
    row_indices: dict[int, int] = {}
    for row_index, name in enumerate(names):
        point_index = find_point_index(name)
        if point_index is not None and row_indices.setdefault(point_index, row_index) != row_index:
            raise InputError(f"{label} has two keypoints named {POINTS[point_index]}")
    points = np.zeros((*rows.shape[:-2], len(POINTS), 3), np.float32)
    with np.errstate(over="ignore"):
        points[..., list(row_indices), :] = rows[..., list(row_indices.values()), :]
    # Ultralytics moves an undetected point to the origin and leaves its score positive.
    points[~(np.isfinite(points).all(axis=-1) & (points[..., 2] > 0) & points[..., :2].any(axis=-1))] = 0
    return points
