"""The real people that the shape prior is refitted to, from the train splits less their kept-back fifth."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from pycocotools import mask as run_lengths

from bodyprior.cues import keypoints
from bodyprior.files.images import read_image
from bodyprior.locating import Inputs
from bodyprior.models.keypoints import MIRRORED_KEYPOINTS
from bodyprior.training.refitting import Labelled
from experiments.labelled import Example, kept_back, read_split

COUNTS = {"tud": 229, "ccp": 220, "lsp": 500, "coco": 250}
_LEAST_SCORE = 0.6


def spread_over(items: list, count: int) -> list:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).astype(int))]


def training_examples(data: Path, name: str) -> list[Example]:
    examples = [example for example in read_split(data / name / "train.json") if not kept_back(example)]
    return spread_over(examples, COUNTS[name])


def read_people(data: Path) -> list[Labelled]:
    """Those of `tud`, `ccp` and `lsp` in the order of `training_examples`, then those of `coco`."""
    pictured = [example for name in ("tud", "ccp", "lsp") for example in training_examples(data, name)]
    return [Labelled(partial(_pictured, example), example.viewpoint) for example in pictured] + _coco(data)


def _pictured(example: Example) -> Inputs:
    """Points that nobody labelled are model-labelled where the model agrees on the rest."""
    inputs = Inputs(read_image(example.image), mask=example.mask())
    labels, detected = example.keypoints.copy(), example.detections
    labelled = labels[:, 2] > 0
    if detected is not None and (not labelled.any() or _agrees(example)):
        labels[~labelled] = (detected * np.c_[np.ones((17, 2)), detected[:, 2] > _LEAST_SCORE])[~labelled]
    labels[:, 2] = labels[:, 2] > 0
    return inputs._replace(
        detections=keypoints.exact(_with_feet(labels), inputs.size, example.legs_unordered)
    )


def _agrees(example: Example) -> bool:
    labelled, gaps = example.keypoints[:, 2] > 0, []
    for order in (np.arange(17), MIRRORED_KEYPOINTS)[: 1 + example.legs_unordered]:
        gaps.append(
            np.linalg.norm(example.keypoints[:, :2] - example.detections[order, :2], axis=1)[labelled]
        )
    return np.median(np.min(gaps, axis=0)) < 0.12 * example.scale


def _coco(data: Path) -> list[Labelled]:
    """People with every joint labelled, and large enough to have a usable outline."""
    split = json.loads((data / "coco" / "train.json").read_text())
    shapes = {image["id"]: (image["height"], image["width"]) for image in split["images"]}
    whole = [
        label
        for label in split["annotations"]
        if min(label["keypoints"][17::3]) > 0 and max(label["bbox"][2:]) > 100 and not label["iscrowd"]
    ]
    chosen = spread_over(whole, COUNTS["coco"])
    return [Labelled(partial(_unpictured, label, shapes[label["image_id"]])) for label in chosen]


def _unpictured(label: dict, shape: tuple[int, int]) -> Inputs:
    """A polygon leaves out whatever is hidden, so it is used only where every joint is visible."""
    labels, mask = np.reshape(label["keypoints"], (17, 3)).astype(float), None
    if (labels[5:, 2] == 2).all():
        mask = run_lengths.decode(run_lengths.frPyObjects(label["segmentation"], *shape)).any(axis=-1)
    labels[:, 2] = labels[:, 2] > 0
    detections = keypoints.exact(_with_feet(labels), shape[::-1])
    return Inputs(np.zeros((*shape, 3), np.uint8), mask=mask, detections=detections)


def _with_feet(points: np.ndarray) -> np.ndarray:
    return np.pad(points, ((0, 4), (0, 0)))
