"""The labelled splits, in COCO keypoint format, and the fifth of each train split that is kept back."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from pycocotools import mask as run_lengths

KEPT_BACK_SEED = 366  # the first that keeps near a fifth of every split, though some have few groups


@dataclass(frozen=True, eq=False)
class Example:
    """One person in one image. Keypoints are x, y, visibility; detections are MediaPipe's x, y, score."""

    id: int
    image: Path
    background: Path | None
    keypoints: Float[np.ndarray, "17 3"]
    detections: Float[np.ndarray, "17 3"] | None
    viewpoint: float | None
    scale: float | None
    group: str | None
    legs_unordered: bool
    extra_points: dict[str, Float[np.ndarray, " 2"]]
    encoded_mask: dict[str, Any] | None
    encoded_skin: dict[str, Any] | None

    def mask(self) -> Bool[np.ndarray, "height width"] | None:
        return _decode(self.encoded_mask)

    def skin(self) -> Bool[np.ndarray, "height width"] | None:
        return _decode(self.encoded_skin)


def read_split(path: Path) -> list[Example]:
    """Every annotation of a split such as `tud/train.json`."""
    split = json.loads(path.read_text())
    images = {image["id"]: image for image in split["images"]}
    peer = path.with_name(f"{path.stem}-mediapipe.json")
    results = json.loads(peer.read_text()) if peer.exists() else []
    detections = {result["image_id"]: np.reshape(result["keypoints"], (17, 3)) for result in results}
    return [
        _example(label, images[label["image_id"]], path.parent, detections.get(label["image_id"]))
        for label in split["annotations"]
    ]


def kept_back(example: Example) -> bool:
    """Whether this example is for choosing settings and never for training. A group is never split."""
    name = example.image.name if example.group is None else example.group
    return zlib.crc32(name.encode(), KEPT_BACK_SEED) % 5 == 0


def _example(
    label: dict[str, Any], image: dict[str, Any], folder: Path, detections: np.ndarray | None
) -> Example:
    return Example(
        id=image["id"],
        image=folder / image["file_name"],
        background=folder / image["background"] if image.get("background") else None,
        keypoints=np.array(label["keypoints"], float).reshape(17, 3),
        detections=detections,
        viewpoint=label.get("viewpoint"),
        scale=label.get("scale"),
        group=str(label["group"]) if "group" in label else None,
        legs_unordered=label.get("legs_unordered", False),
        extra_points={name: np.array(point, float) for name, point in label.get("extra_points", {}).items()},
        encoded_mask=label.get("segmentation"),
        encoded_skin=label.get("skin"),
    )


def _decode(encoded: dict[str, Any] | None) -> np.ndarray | None:
    return np.ascontiguousarray(run_lengths.decode(encoded), bool) if encoded else None
