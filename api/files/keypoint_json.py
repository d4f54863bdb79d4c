"""The JSON of COCO (results and annotations), OpenPose, MMPose and Ultralytics, in a file or a directory."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bodyprior.errors import InputError
from bodyprior.files.coco_annotations import (
    JsonObject,
    find_skeleton_categories,
    format_id,
    get_category,
    get_keypoint_names,
    index_by_id,
    is_crowd,
    is_person_category,
)
from bodyprior.files.image_sequences import sort_numerically
from bodyprior.files.keypoint_file import ImageSize
from bodyprior.files.keypoint_layouts import (
    LAYOUTS,
    MEDIAPIPE_ROW_COUNT,
    Rows,
    as_numbers,
    parse_rows,
    select_points,
)
from bodyprior.files.keypoint_records import MAX_BYTE_COUNT, Record
from bodyprior.files.keypoint_text import decode_text, parse_json, read_bytes, validate_objects
from bodyprior.files.names import parse_integer, parse_sequence_numbers

_FILE_SUFFIX = re.compile(r"(_keypoints)?\.json$", re.IGNORECASE)
_OPENPOSE_FRAME_INDEX = re.compile(r"_(\d{12})$")
_POSE2SIM_FRAME_INDEX = re.compile(r"_(\d{6})$")
_IMAGE_ID_KEYS = ("image_id", "frame_id", "frame")
_DETECTION_SCORE_KEYS = ("score", "bbox_score", "confidence")
_IDENTITY_KEYS = ("track_id", "person_id")


def read_json(path: Path, text: str) -> list[Record]:
    label = f"keypoints {path}"
    match parse_json(text, label):
        case {"annotations": annotations} as content:
            return _parse_coco(annotations, content.get("images", []), content.get("categories", []), path)
        case {"instance_info": list() as items} as content:
            return _parse_mmpose_demo(items, content.get("meta_info"), label)
        case {"keypoints": _} as detection:
            return _parse_coco([detection], [], [], path)
        case {"people": _} | {"instances": _} as frame:
            return _parse_frames([frame], [], label)
        case [[*_] | {"people": _} | {"instances": _}, *_] as frames:
            return _parse_frames(frames, [], label)
        case [{"keypoint_scores": _} | {"box": _} | {"keypoints": {}} as first, *_] as detections if (
            _get_first_value(first, _IMAGE_ID_KEYS) is None
        ):
            return _parse_frames([detections], [], label)
        case list() as results:
            return _parse_coco(results, [], [], path)
    raise InputError(f"{label} is not the JSON of COCO, OpenPose, MMPose or Ultralytics")


def read_json_directory(directory: Path) -> list[Record]:
    """One file per image or frame."""
    paths = sort_numerically(path for path in directory.glob("[!.]*") if path.suffix.lower() == ".json")
    if not paths:
        raise InputError(f"keypoints directory {directory} holds no JSON files")
    names = [_FILE_SUFFIX.sub("", path.name) for path in paths]
    records = []
    for path, name, frame_index in zip(paths, names, _number_files(names), strict=True):
        label = f"keypoints {path}"
        text = decode_text(read_bytes(path, label, MAX_BYTE_COUNT), label)
        record, *other_records = read_json(path, text) or [Record()]
        if other_records:
            raise InputError(f"{label} holds several images: pass this file instead of its directory")
        record.name, record.image_id, record.frame_index = name, None, frame_index
        records.append(record)
    return records


def _number_files(names: list[str]) -> Sequence[int]:
    """The frame indices in the names, so that a missing file shifts no later frame; else the names' order."""
    matches = [_OPENPOSE_FRAME_INDEX.search(name) for name in names]
    if any(matches):
        return [int(match[1]) if match else index for index, match in enumerate(matches)]
    numbers = parse_sequence_numbers(names)
    if numbers and numbers[0] != 1 and _POSE2SIM_FRAME_INDEX.search(names[0]):
        return numbers
    if numbers and numbers[0] <= 1 and (np.diff(numbers) == 1).sum() * 2 >= len(numbers) - 1:
        return [number - numbers[0] for number in numbers]
    return range(len(names))


def _parse_coco(annotations: Any, images: Any, categories: Any, path: Path) -> list[Record]:
    label = f"keypoints {path}"
    annotations = validate_objects(annotations, "results", label)
    categories = index_by_id(validate_objects(categories, "'categories'", label))
    records = {
        image_id: _create_record(image_id, image)
        for image_id, image in index_by_id(validate_objects(images, "'images'", label)).items()
    }
    skeleton_ids = find_skeleton_categories(annotations, categories)
    if annotations and not any("keypoints" in annotation for annotation in annotations):
        raise InputError(f"{label} has no 'keypoints' in any result: export keypoints, not boxes or masks")
    for number, annotation in enumerate(annotations, 1):
        result_label = f"{label}, result {number},"
        if (value := _get_first_value(annotation, _IMAGE_ID_KEYS)) is None and len(annotations) > 1:
            raise InputError(f"{result_label} has no 'image_id'")
        image_id = format_id(value or 0)
        if image_id not in records:
            records[image_id] = _create_record(image_id, annotation)
        if format_id(annotation.get("category_id")) in skeleton_ids and not is_crowd(annotation, path):
            names = get_keypoint_names(get_category(annotation, categories))
            _add_detection(records[image_id], annotation, names, result_label)
    return list(records.values())


def _create_record(image_id: str, image: JsonObject) -> Record:
    # Only an entry of 'images' has an image's width and height; in a result they could be a box's.
    image_size = None if "keypoints" in image else _parse_image_size(image.get("width"), image.get("height"))
    return Record(str(image.get("file_name") or image_id), parse_integer(image_id), image_size=image_size)


def _parse_mmpose_demo(items: list[Any], metadata: Any, label: str) -> list[Record]:
    """The output of MMPose's demo scripts, which list every frame and count them from 1."""
    names_by_index = metadata.get("keypoint_id2name") if isinstance(metadata, dict) else None
    names = []
    if isinstance(names_by_index, dict):
        ordered_names = [names_by_index.get(str(index)) for index in range(len(names_by_index))]
        names = get_keypoint_names({"keypoints": ordered_names})
    is_video = any(isinstance(item, dict) and "instances" in item for item in items)
    records = _parse_frames(items if is_video else [items], names, label)
    if is_video and all(record.frame_index for record in records):
        for record in records:
            record.frame_index = record.frame_index and record.frame_index - 1
    return records


def _parse_frames(frames: list[Any], names: list[str], label: str) -> list[Record]:
    """Each frame is a list of detections, or an object that holds one."""
    records = []
    for index, frame in enumerate(frames):
        frame_label = f"{label}, entry {index + 1}," if len(frames) > 1 else f"{label},"
        record, detections = Record(frame_index=index), frame
        if isinstance(frame, dict):
            detections = _get_first_value(frame, ("people", "instances"))
            record.image_size = _parse_image_size(frame.get("canvas_width"), frame.get("canvas_height"))
            if (frame_id := _get_first_value(frame, _IMAGE_ID_KEYS)) is not None:
                record.name, record.frame_index = format_id(frame_id), parse_integer(format_id(frame_id))
        detections = validate_objects(detections, "people", frame_label)
        # Ultralytics stores each detection's class in 'name'.
        people = [item for item in detections if is_person_category(item)] or detections
        for number, detection in enumerate(people, 1):
            person_label = f"{frame_label} person {number},"
            if detection and _get_keypoint_values(detection) is None:
                raise InputError(f"{person_label} has no keypoints: use a pose model, not a box detector")
            _add_detection(record, detection, names, person_label)
        records.append(record)
    return records


def _add_detection(record: Record, detection: JsonObject, names: list[str], label: str) -> None:
    if not (values := _get_keypoint_values(detection)):
        return
    rows = _parse_keypoints(values, label)
    if (scores := detection.get("keypoint_scores")) is not None:
        rows = _attach_scores(rows, values, scores, label)
    if "keypoints" not in detection:
        _reject_centred_coordinates(rows, label)
    if detection.get("foot_kpts") and len(rows) == len(LAYOUTS["coco"]):
        # COCO-WholeBody's annotations store the feet separately.
        rows = np.concatenate([rows, _parse_keypoints(detection["foot_kpts"], label)])
        names = [*(names or LAYOUTS["coco"]), *LAYOUTS["coco_23"][len(LAYOUTS["coco"]) :]]
    record.add_person(
        select_points(rows, names, label) if names else rows,
        _parse_number(_get_first_value(detection, _DETECTION_SCORE_KEYS)),
        _parse_identity(detection),
    )


def _get_keypoint_values(detection: JsonObject) -> Any:
    return _get_first_value(detection, ("keypoints", "pose_keypoints_2d", "pose_keypoints"))


def _parse_keypoints(values: Any, label: str) -> Rows:
    """From a flat list, a list of rows, or Ultralytics' object with a list for each column."""
    if isinstance(values, dict) and {"x", "y"} <= values.keys():
        columns = [values[key] for key in ("x", "y", "visible") if key in values]
        array = as_numbers(columns, label).T
    elif isinstance(values, list):
        array = as_numbers(values, label)
    else:
        raise InputError(f"{label} has no list of keypoints")
    column_count = 4 if array.size == 4 * MEDIAPIPE_ROW_COUNT else 3
    if array.ndim != 2:
        array = array.reshape(-1 if array.size % column_count else (-1, column_count))
    return parse_rows(array, label)


def _attach_scores(rows: Rows, values: Any, scores: Any, label: str) -> Rows:
    """MMPose stores the scores separately, so a third column of its keypoints is depth."""
    scores = as_numbers(scores, f"{label} 'keypoint_scores',").ravel()
    if np.shape(values)[-1:] == (3,):
        raise InputError(f"{label} has 3D keypoints (x, y, z): pass the 2D keypoints of one camera")
    if len(scores) != len(rows):
        raise InputError(f"{label} has {len(rows)} keypoints, but {len(scores)} 'keypoint_scores'")
    return np.c_[rows[:, :2], scores]


def _reject_centred_coordinates(rows: Rows, label: str) -> None:
    """With --keypoint_scale 4, OpenPose maps the image to [-1, 1] and an undetected point to (-1, -1)."""
    position = rows[:, :2]
    if (np.abs(position) <= 1).all() and (position < -0.05).any() and rows[:, 2].any():
        raise InputError(
            f"{label} has coordinates from -1 to 1, as OpenPose writes with --keypoint_scale 4: "
            "run it with --keypoint_scale 0 or 3"
        )


def _parse_identity(detection: JsonObject) -> str | None:
    """OpenPose wraps it in a list, and writes -1 without tracking. CVAT stores it among the attributes."""
    attributes = detection.get("attributes")
    value = _get_first_value((attributes if isinstance(attributes, dict) else {}) | detection, _IDENTITY_KEYS)
    if isinstance(value, list):
        value = value[0] if value else None
    return None if value in (None, -1) else format_id(value)


def _parse_image_size(width: Any, height: Any) -> ImageSize | None:
    width, height = int(_parse_number(width) or 0), int(_parse_number(height) or 0)
    return (width, height) if min(width, height) > 0 else None


def _parse_number(value: Any) -> float | None:
    """None for anything but a finite number."""
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _get_first_value(item: JsonObject, keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)
