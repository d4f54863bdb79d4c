"""COCO keypoint results: a list with one entry a frame."""

import json
from pathlib import PurePath
from typing import Any, TextIO

import numpy as np
from jaxtyping import Float

from bodyprior.exports.scored_points import scored_points
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.time_blocks import AnyResult, is_still


def write(file: TextIO, result: AnyResult, source: str) -> None:
    """`image_id` is the frame's number, or that of a still named as COCO's are, like 000000000139.jpg."""
    stem = PurePath(source).stem
    first = int(stem) if is_still(result) and stem.isdecimal() else 0
    separator = "["
    for block in scored_points(result):
        for frame, points in zip(block["frame"].values, block.sel(point=list(KEYPOINTS)).values, strict=True):
            file.write(f"{separator}\n{json.dumps(_entry(first + int(frame), points), allow_nan=False)}")
            separator = ","
    file.write("\n]\n")


def _entry(image_id: int, points: Float[np.ndarray, "17 3"]) -> dict[str, Any]:
    """With a box, since without one pycocotools takes missing points to be at the origin."""
    points = points.astype(float)
    seen = points[np.isfinite(points).all(axis=1)]
    seen = seen if len(seen) else np.zeros((1, 3))
    return {
        "image_id": image_id,
        "category_id": 1,
        "keypoints": np.nan_to_num(points).round(3).ravel().tolist(),
        "bbox": np.r_[seen[:, :2].min(axis=0), np.ptp(seen[:, :2], axis=0)].round(3).tolist(),
        "score": round(float(seen[:, 2].mean()), 3),
    }
