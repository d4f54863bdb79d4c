"""Converting a detector's rows to `POINTS` in the image's pixels, and rejecting what would be misread."""

import numpy as np

from bodyprior.errors import InputError
from bodyprior.files.keypoint_file import ImageSize
from bodyprior.files.keypoint_geometry import is_body_25b
from bodyprior.files.keypoint_layouts import (
    LAYOUTS,
    MEDIAPIPE_ROW_COUNT,
    Points,
    Rows,
    find_layouts,
    select_points,
)
from bodyprior.models.shape.topology import POINTS

MAX_NORMALIZED_COORDINATE = 8
"""Above 1, because MediaPipe extrapolates legs several image heights below the image."""
MAX_ASPECT_RATIO_ERROR = 0.01
MAX_WORLD_ORIGIN_OFFSET = 0.03
"""In metres, from the hips' midpoint."""
_FILE_SIZE_HINT = (
    "pass the size that the detector processed as KeypointFile(path, image_size=...) or --keypoint-image-size"
)
_ARRAY_SIZE_HINT = "scale it to this image, or set the scores of the outside points to 0"
_HIPS = [POINTS.index("left_hip"), POINTS.index("right_hip")]


def apply_layout(rows: Rows, layout: str | None, label: str) -> Points:
    """`layout` defaults to the first with the row count. It does not apply to rows already in `POINTS`."""
    row_count = rows.shape[-2]
    candidates = find_layouts(row_count)
    if layout is not None and row_count != len(POINTS):
        if layout not in candidates:
            raise InputError(
                f"{label} has {row_count} keypoints per person, "
                f"but layout {layout} has {len(LAYOUTS[layout])}"
            )
        candidates = [layout]
    if not candidates:
        row_counts = ", ".join(f"{len(names)} ({key})" for key, names in LAYOUTS.items())
        raise InputError(
            f"{label} has shape {rows.shape[-2:]} per person, but no layout has {row_count} unnamed "
            f"keypoints: expected {row_counts}"
        )
    return select_points(rows, LAYOUTS[candidates[0]], label)


def validate_rows(rows: Rows, layout: str | None, label: str, layout_hint: str) -> None:
    """`rows` has a person axis. `layout_hint` tells the user how to choose a layout."""
    row_count = rows.shape[-2]
    if layout is None and "body_25b" in find_layouts(row_count) and is_body_25b(rows):
        raise InputError(
            f"{label} has 25 keypoints per person, whose proportions fit the layout body_25b better than "
            f"the default, body_25: {layout_hint}"
        )
    if row_count == MEDIAPIPE_ROW_COUNT and not rows[..., 2].any() and (rows[..., :2] > 0).any():
        raise InputError(
            f"{label} has MediaPipe landmarks whose visibility is always 0: pass only x and y to use them, "
            "or zeros if nobody was detected"
        )


def convert_to_pixels(
    points: Points, image_size: ImageSize | None, source_size: ImageSize | None, label: str
) -> Points:
    """Scale from `source_size`, or from normalized coordinates, which are recognized over all of `points`."""
    if 0 < np.abs(points[..., :2]).max(initial=0) < MAX_NORMALIZED_COORDINATE:
        _reject_world_coordinates(points, label)
        if (image_size := image_size or source_size) is None:
            raise InputError(f"{label} looks normalised: multiply x by the image's width and y by its height")
        edge_coordinates = points[..., :2] * image_size
    elif image_size is None or source_size is None or source_size == image_size:
        return points
    else:
        edge_coordinates = (points[..., :2] + 0.5) * np.divide(image_size, source_size)
    # Scaling preserves the image's edge, which is half a pixel before the first pixel's centre.
    scaled = np.concatenate([edge_coordinates - 0.5, points[..., 2:]], axis=-1)
    return np.where(points[..., 2:] > 0, scaled, 0).astype(np.float32)


def _reject_world_coordinates(points: Points, label: str) -> None:
    hips = points.reshape(-1, len(POINTS), 3)[:, _HIPS]
    midpoints = hips[(hips[..., 2] > 0).all(axis=1), :, :2].mean(axis=1)
    if len(midpoints) and np.median(np.linalg.norm(midpoints, axis=1)) < MAX_WORLD_ORIGIN_OFFSET:
        raise InputError(
            f"{label} has its origin between the hips, as MediaPipe's world landmarks do: "
            "pass image coordinates (pose_landmarks, not pose_world_landmarks)"
        )


def validate_aspect_ratio(declared_size: ImageSize, image_size: ImageSize, label: str) -> None:
    """A size that a file declares is trusted only if the image could be a scaled copy."""
    scale_x, scale_y = np.divide(image_size, declared_size)
    if abs(scale_x / scale_y - 1) > MAX_ASPECT_RATIO_ERROR:
        raise InputError(
            f"{label} describes a {_format_size(declared_size)} image, but the image is "
            f"{_format_size(image_size)}: check for a rotation or a crop, or {_FILE_SIZE_HINT}"
        )


def validate_bounds(points: Points, image_size: ImageSize, label: str, *, is_array: bool) -> None:
    """Reject points that mostly miss the image, weighted by score: detectors extrapolate cropped limbs.

    No option overrides this check for an array, so an array may also be a close-up whose cropped limbs have
    full scores, or one false detection entirely outside the image, which is no evidence.
    """
    people = points.reshape(-1, len(POINTS), 3)
    # A person whose points all coincide is a constant fill, which says nothing about the coordinate system.
    positions = np.ma.array(people[..., :2], mask=np.repeat(people[..., 2:] <= 0, 2, axis=-1))
    people = people[(positions.max(axis=1) > positions.min(axis=1)).filled(False).any(axis=1)]
    detected = people[people[..., 2] > 0].astype(float)
    if not len(detected):
        return
    is_outside_on_axis = (detected[:, :2] < -0.5) | (detected[:, :2] > np.subtract(image_size, 0.5))
    is_outside = is_outside_on_axis.any(axis=1)
    if is_array and len(people) == 1 and is_outside.all():
        return
    is_miss = is_outside_on_axis[:, 0] if is_array else is_outside
    if is_outside.all() or np.average(is_miss, weights=detected[:, 2]) > 0.5:
        (left, top), (right, bottom) = detected[:, :2].min(axis=0), detected[:, :2].max(axis=0)
        hint = _ARRAY_SIZE_HINT if is_array else _FILE_SIZE_HINT
        raise InputError(
            f"{label} has {is_outside.mean():.0%} of its points outside the {_format_size(image_size)} image "
            f"(x from {left:.0f} to {right:.0f}, y from {top:.0f} to {bottom:.0f}), so it may be for "
            f"another resolution or coordinate system: {hint}"
        )


def _format_size(size: ImageSize) -> str:
    return f"{size[0]} x {size[1]}"
