"""A standing person in a 320 x 240 image, and writers for other detectors' formats."""

import json

import numpy as np

from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.topology import POINTS

SIZE = (320, 240)
_MIDLINE_HEIGHTS = {"nose": 40, "neck": 70, "upper_neck": 58, "head": 22, "hip": 130}
_LEFT_OFFSETS_AND_HEIGHTS = {
    "eye": (4, 36),
    "ear": (9, 39),
    "shoulder": (20, 70),
    "elbow": (26, 100),
    "wrist": (30, 128),
    "hip": (12, 130),
    "knee": (13, 172),
    "ankle": (14, 214),
    "heel": (12, 222),
    "toe": (20, 228),
    "small_toe": (25, 226),
}
POSITIONS = {name: (160, y) for name, y in _MIDLINE_HEIGHTS.items()} | {
    f"{side}_{name}": (160 + sign * offset, y)
    for name, (offset, y) in _LEFT_OFFSETS_AND_HEIGHTS.items()
    for side, sign in (("left", 1), ("right", -1))
}
_COCO = " ".join(KEYPOINTS)
_OPENPOSE_ARMS = "nose neck R_shoulder R_elbow R_wrist L_shoulder L_elbow L_wrist"
_OPENPOSE_REST = "R_hip R_knee R_ankle L_hip L_knee L_ankle R_eye L_eye R_ear L_ear"
_FEET = "L_toe L_small_toe L_heel R_toe R_small_toe R_heel"
_HALPE = f"{_COCO} head neck hip L_toe R_toe L_small_toe R_small_toe L_heel R_heel"
# As each tool publishes it, with `-` for a row that the library does not use.
ROW_NAMES = {
    layout: names.replace("L_", "left_").replace("R_", "right_").split()
    for layout, names in {
        "coco": _COCO,
        "coco_feet": " ".join(POINTS),
        "coco_23": f"{_COCO} {_FEET}",
        "openpose_18": f"{_OPENPOSE_ARMS} {_OPENPOSE_REST}",
        "body_25": f"{_OPENPOSE_ARMS} hip {_OPENPOSE_REST} {_FEET}",
        "body_25b": f"{_COCO} upper_neck head {_FEET}",
        "body_135": f"{_COCO} upper_neck head {_FEET}" + " -" * 110,
        "halpe_26": _HALPE,
        "halpe_136": _HALPE + " -" * 110,
        "coco_wholebody": f"{_COCO} {_FEET}" + " -" * 110,
        "mediapipe": "nose - L_eye - - R_eye - L_ear R_ear - - L_shoulder R_shoulder L_elbow R_elbow "
        "L_wrist R_wrist - - - - - - L_hip R_hip L_knee R_knee L_ankle R_ankle L_heel R_heel L_toe R_toe",
    }.items()
}


def make_rows(layout="coco", nose_x=160, scale=1.0, score=1.0):
    positions = np.array([POSITIONS.get(name, (155, 45)) for name in ROW_NAMES[layout]], float)
    positions = (positions - POSITIONS["nose"]) * scale + (nose_x, 40)
    return np.c_[positions, np.full(len(positions), score)]


def make_expected_points(layout="coco", **options):
    return make_rows("coco_feet", **options) * np.isin(POINTS, ROW_NAMES[layout])[:, None]


def make_result(rows, image_id=0, **fields):
    return {"image_id": image_id, "keypoints": rows.ravel().tolist(), **fields}


def make_results(*frames):
    return [make_result(rows, index) for index, people in enumerate(frames) for rows in people]


def make_annotations(file_names, ids=None, **image_fields):
    """One person per image, whose nose is at x = 100, 101, ..."""
    ids = range(len(file_names)) if ids is None else ids
    return {
        "images": [
            {"id": key, "file_name": name, **image_fields} for key, name in zip(ids, file_names, strict=True)
        ],
        "annotations": [make_result(make_rows(nose_x=100 + index), key) for index, key in enumerate(ids)],
    }


def make_openpose(*people):
    return {"people": [{"person_id": [-1], "pose_keypoints_2d": rows.ravel().tolist()} for rows in people]}


def write_file(directory, content, name="detections"):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    (directory / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return directory / name
