"""Another detector's keypoints for an image or a video, from an array or a file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from bodyprior.cues.keypoint_scores import CONFIDENCE_THRESHOLD, is_confident
from bodyprior.errors import InputError
from bodyprior.files import pandas_hdf
from bodyprior.files.deeplabcut import read_deeplabcut, read_deeplabcut_hdf
from bodyprior.files.keypoint_conversion import (
    apply_layout,
    convert_to_pixels,
    validate_aspect_ratio,
    validate_bounds,
    validate_rows,
)
from bodyprior.files.keypoint_file import FilePath, ImageSize
from bodyprior.files.keypoint_file import KeypointFile as KeypointFile
from bodyprior.files.keypoint_json import read_json, read_json_directory
from bodyprior.files.keypoint_layouts import Points, Rows, as_numbers, parse_rows, validate_layout
from bodyprior.files.keypoint_matching import match_frames, match_image
from bodyprior.files.keypoint_people import Box, People, track_person
from bodyprior.files.keypoint_records import MAX_BYTE_COUNT, Record
from bodyprior.files.keypoint_text import decode_text, read_bytes
from bodyprior.models.shape.topology import POINTS

type KeypointSource = str | os.PathLike[str] | ArrayLike
MAX_FRAME_COUNT = 1_000_000
_ARRAY_LABEL = "the keypoints array"
_ARRAY_LAYOUT_HINT = "convert it with bodyprior.files.keypoints.as_points(array, image_size, layout=...)"
_FILE_LAYOUT_HINT = "choose one with KeypointFile(path, layout=...) or --keypoint-layout"


def read_still_keypoints(
    source: KeypointSource,
    *,
    image: FilePath | int | None = None,
    image_size: ImageSize | None = None,
    box: Box | None = None,
) -> Float[np.ndarray, "21 3"]:
    """One person's points as `as_points` returns them, or zeros if the file has nobody in this image.

    `image`, a path or an id, selects from a file with several images. `box` selects among a file's people.
    """
    if not isinstance(source, str | os.PathLike):
        return _get_single_person(_read_array(source, image_size))
    return track_person({0: read_still_people(source, image=image, image_size=image_size)}, 1, box)[0]


def read_video_keypoints(
    source: KeypointSource,
    *,
    frames: int | Sequence[FilePath] | None = None,
    image_size: ImageSize | None = None,
    box: Box | None = None,
) -> Float[np.ndarray, "frame 21 3"]:
    """One person's points in every frame, counted from 0, and zeros where that person was not detected.

    `frames` is the video's frame count, or its frames' paths to match by name. Without it the result
    ends at the file's last entry, which in COCO results is the last frame with a detection.
    """
    frame_count = len(frames) if isinstance(frames, Sequence) else frames
    if not isinstance(source, str | os.PathLike):
        points = _read_array(source, image_size).reshape(-1, len(POINTS), 3)
        if frame_count not in (None, len(points)):
            raise InputError(f"{_ARRAY_LABEL} holds {len(points)} frames, but the video has {frame_count}")
        return points
    people = read_video_people(source, frames=frames, image_size=image_size)
    return track_person(people, max(people, default=-1) + 1 if frame_count is None else frame_count, box)


def read_still_people(
    path: FilePath, *, image: FilePath | int | None = None, image_size: ImageSize | None = None
) -> People:
    """Every confident detection in one image of a file. The arguments are `read_still_keypoints`'."""
    record = match_image(_read_records(Path(path)), image, _format_label(path))
    return _convert_records([record], path, image_size)[0]


def read_video_people(
    path: FilePath, *, frames: int | Sequence[FilePath] | None = None, image_size: ImageSize | None = None
) -> dict[int, People]:
    """Every confident detection in a file, by frame index. The arguments are `read_video_keypoints`'."""
    label = _format_label(path)
    frame_paths, frame_count = (frames, len(frames)) if isinstance(frames, Sequence) else ((), frames)
    records = match_frames(_read_records(Path(path)), frame_paths, label)
    limit = MAX_FRAME_COUNT if frame_count is None else frame_count
    if (last_index := max(records, default=-1)) >= limit:
        raise InputError(f"{label} has a frame {last_index}, but frames count from 0 and end at {limit - 1}")
    return dict(zip(records, _convert_records(list(records.values()), path, image_size), strict=True))


def read_keypoint_stream(arrays: Iterable[ArrayLike], image_size: ImageSize) -> Iterator[Points]:
    """One person's points per array. Validation ends at the first detection, so an outlier ends no run."""
    has_detection = False
    for array in arrays:
        points = _get_single_person(_convert_array(array, image_size, None, validate=not has_detection))
        has_detection = has_detection or bool(points.any())
        yield points


def as_points(array: ArrayLike, image_size: ImageSize | None = None, *, layout: str | None = None) -> Points:
    """x, y, score of the 17 COCO keypoints, heels and toes. A point that was not detected is all zeros.

    `array` has the rows of a layout in `LAYOUTS`, with an optional frame axis in front. Normalised
    coordinates are scaled by `image_size`, a width and a height.
    """
    return _convert_array(array, image_size, None if layout is None else validate_layout(layout))


def count_images(path: FilePath) -> int:
    return len(_read_records(Path(path)))


def _convert_array(
    array: ArrayLike, image_size: ImageSize | None, layout: str | None, validate: bool = True
) -> Points:
    rows = parse_rows(as_numbers(array, _ARRAY_LABEL), _ARRAY_LABEL)
    points = apply_layout(rows, layout, _ARRAY_LABEL)
    if validate:
        validate_rows(rows if rows.ndim == 3 else rows[None], layout, _ARRAY_LABEL, _ARRAY_LAYOUT_HINT)
    return convert_to_pixels(points, image_size, None, _ARRAY_LABEL)


def _read_array(array: ArrayLike, image_size: ImageSize | None) -> Points:
    points = as_points(array, image_size)
    if image_size is not None:
        validate_bounds(points, image_size, _ARRAY_LABEL, is_array=True)
    return points


def _get_single_person(points: Points) -> Float[np.ndarray, "21 3"]:
    if points.ndim == 3 and len(points) != 1:
        raise InputError(f"{_ARRAY_LABEL} holds {len(points)} people or frames: pass one for an image")
    return points.reshape(len(POINTS), 3)


def _format_label(path: FilePath) -> str:
    return f"keypoints {os.fspath(path)}"


def _read_records(path: Path) -> list[Record]:
    if os.path.isdir(path):
        return read_json_directory(path)
    content = read_bytes(path, _format_label(path), MAX_BYTE_COUNT)
    if content.startswith(pandas_hdf.SIGNATURE):
        return read_deeplabcut_hdf(path, content)
    text, suffix = decode_text(content, _format_label(path)), path.suffix.lower()
    is_json = suffix == ".json" or (suffix != ".csv" and text.lstrip().startswith(("[", "{")))
    return read_json(path, text) if is_json else read_deeplabcut(path, text)


def _convert_records(records: list[Record], path: FilePath, image_size: ImageSize | None) -> list[People]:
    """Layout and coordinates are inferred from all of `records` together, as one person may be atypical."""
    options, label = path if isinstance(path, KeypointFile) else KeypointFile(path), _format_label(path)
    points = _stack_people([rows for record in records for rows in record.people], options.layout, label)
    scores = np.array([score for record in records for score in record.detection_scores], float)
    # Some converters fill in a constant score of 0.
    scores = np.nan_to_num(scores, nan=1) if (scores > 0).any() else np.ones(len(scores))
    is_kept = is_confident(points[..., 2]) & (scores >= CONFIDENCE_THRESHOLD)
    points[~is_kept] = 0
    source_size = options.image_size or _get_declared_size(records, image_size, label)
    points = convert_to_pixels(points, image_size, source_size, label)
    if image_size is not None and options.image_size is None:
        validate_bounds(points, image_size, label, is_array=False)
    people, start = [], 0
    for record in records:
        kept_indices = np.flatnonzero(is_kept[start : start + len(record.people)])
        identities = [record.identities[index] for index in kept_indices]
        people.append(People(points[start + kept_indices], scores[start + kept_indices], identities))
        start += len(record.people)
    return people


def _stack_people(people: list[Rows], layout: str | None, label: str) -> Points:
    indices_by_row_count = defaultdict(list)
    for index, rows in enumerate(people):
        indices_by_row_count[len(rows)].append(index)
    points = np.zeros((len(people), len(POINTS), 3), np.float32)
    for indices in indices_by_row_count.values():
        rows = np.array([people[index] for index in indices])
        points[indices] = apply_layout(rows, layout, label)
        validate_rows(rows, layout, label, _FILE_LAYOUT_HINT)
    return points


def _get_declared_size(records: list[Record], image_size: ImageSize | None, label: str) -> ImageSize | None:
    sizes = {record.image_size for record in records if record.image_size is not None}
    if image_size is None or not sizes:
        return None
    if len(sizes) > 1:
        raise InputError(f"{label} describes images of {len(sizes)} sizes: it must describe one video")
    (declared_size,) = sizes
    validate_aspect_ratio(declared_size, image_size, label)
    return declared_size
