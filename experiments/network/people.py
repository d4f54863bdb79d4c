"""The labelled sets as training people, with MediaPipe's model-labelled joints where people labelled none."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from bodyprior.cues.network.squares import Box, Image
from bodyprior.files.images import read_image
from bodyprior.models.shape.topology import POINTS, viewpoint_degrees
from experiments.labelled import Example, kept_back, read_split

VIEWPOINTS = viewpoint_degrees(8)
MAYBE, LIKELY, SURE = 64, 160, 255
"""Levels of a silhouette sketched from joints. A labelled mask is 0 or SURE."""
_FACE, _SHOULDERS, _HIPS, _ANKLES = slice(0, 5), slice(5, 7), slice(11, 13), slice(15, 17)
_LIMB_PAIRS = (np.arange(5, 11).reshape(3, 2), np.arange(11, 17).reshape(3, 2))
_MODEL_TRUST = 0.4


@dataclass(frozen=True, eq=False)
class Person:
    image: Image
    points: Float[np.ndarray, "21 2"]
    trust: Float[np.ndarray, " 21"]
    """The weight of each point's label; 0 where there is only a guess."""
    slack: Float[np.ndarray, " 21"]
    """If positive, all that is known is that the point lies within this many pixels."""
    silhouette: UInt8[np.ndarray, "height width"]
    has_mask: bool
    viewpoints: Bool[np.ndarray, " 8"]
    """Those that the labels allow."""

    @property
    def box(self) -> Box:
        return silhouette_box(self.silhouette)


def silhouette_box(silhouette: UInt8[np.ndarray, "height width"]) -> Box:
    x, y, width, height = cv2.boundingRect((silhouette >= 128).view(np.uint8))
    return Box(x - 0.5, y - 0.5, width, height)


def training_examples(split: Path) -> list[Example]:
    return [example for example in read_split(split) if not kept_back(example)]


def read_people(split: Path) -> list[Person]:
    """A split's people. Heels and toes are read from the `feet` array of an npz beside it, if any."""
    examples = read_split(split)
    arrays = split.with_suffix(".npz")
    feet = np.load(arrays)["feet"] if arrays.exists() else [None] * len(examples)
    people = (_person(*pair) for pair in zip(examples, feet, strict=True) if not kept_back(pair[0]))
    return [person for person in people if person.box.height > 0]


def _person(example: Example, feet: Float[np.ndarray, "4 2"] | None) -> Person:
    image, mask = read_image(example.image), example.mask()
    points, trust = _keypoints(example)
    slack = np.zeros(len(POINTS))
    if feet is None:
        slack[17:] = 0.3 * _torso_length(points)
        points, trust = np.r_[points, points[_ANKLES], points[_ANKLES]], np.r_[trust, [*trust[_ANKLES]] * 2]
    else:
        points, trust = np.r_[points, feet], np.r_[trust, np.ones(4)]
    if mask is not None:
        silhouette = mask.astype(np.uint8) * SURE
    elif trust[_SHOULDERS].all():
        silhouette = _sketch(example, points, trust, image.shape[:2])
    else:
        silhouette = np.full(image.shape[:2], LIKELY, np.uint8)
    return Person(image, points, trust, slack, silhouette, mask is not None, _viewpoints(example, points))


def _keypoints(example: Example) -> tuple[Float[np.ndarray, "17 2"], Float[np.ndarray, " 17"]]:
    labels = example.keypoints.copy()
    if example.detections is None:
        return labels[:, :2], (labels[:, 2] > 0) * 1.0
    guesses, scores = example.detections[:, :2], example.detections[:, 2]
    if example.legs_unordered:
        for pairs in _LIMB_PAIRS:
            orders = (labels[pairs], labels[pairs[:, ::-1]])
            gaps = [(np.linalg.norm(o[..., :2] - guesses[pairs], axis=-1) * o[..., 2]).sum() for o in orders]
            labels[pairs] = orders[np.argmin(gaps)]
    labelled = labels[:, 2] > 0
    points = np.where(labelled[:, None], labels[:, :2], guesses)
    confident = (scores > 0.8) & _detector_agrees(example, points)
    return points, np.where(labelled, 1, _MODEL_TRUST * confident)


def _detector_agrees(example: Example, points: Float[np.ndarray, "17 2"]) -> bool:
    """Whether MediaPipe has the same person as the labels, facing the same way."""
    guesses = example.detections[:, :2]
    if np.linalg.norm(guesses - points, axis=1)[_SHOULDERS].max() > 0.25 * _torso_length(points):
        return False
    if example.viewpoint is None:
        return True
    azimuth = np.radians(example.viewpoint)
    if abs(np.cos(azimuth)) > 0.5:
        return (guesses[5, 0] - guesses[6, 0]) * np.cos(azimuth) > 0
    return (guesses[0, 0] - guesses[3:5, 0].mean()) * np.sin(azimuth) > 0


def _torso_length(points: Float[np.ndarray, "point 2"]) -> float:
    return float(np.linalg.norm(points[_SHOULDERS] - points[_HIPS][::-1], axis=1).mean())


def _viewpoints(example: Example, points: Float[np.ndarray, "21 2"]) -> Bool[np.ndarray, " 8"]:
    """Without a label, broad shoulders still tell the front from the back."""
    if example.viewpoint is not None:
        return np.arange(8) == round(example.viewpoint / 45) % 8
    across, down = points[5] - points[6], points[_HIPS].mean(0) - points[_SHOULDERS].mean(0)
    breadth = (across[0] * down[1] - across[1] * down[0]) / max(down @ down, 1)
    if abs(breadth) < 0.45 or not points[_HIPS].any():
        return np.ones(8, bool)
    return np.cos(np.radians(VIEWPOINTS)) * np.sign(breadth) > 0.5


def _sketch(example: Example, points: np.ndarray, trust: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Bones drawn at three thicknesses: what may be, probably is and surely is the person."""
    unit = example.scale or _torso_length(points)
    neck = points[_SHOULDERS].mean(0)
    if "head_top" in example.extra_points:
        head = 0.7 * example.extra_points["head_top"] + 0.3 * example.extra_points["neck"]
    else:
        head = example.extra_points.get("face_centre", points[_FACE].mean(0)) - [0, 0.08 * unit]
    bones = [(neck, head, 1.4, True)]
    for start, end in [(5, 6), (5, 12), (6, 11), (5, 11), (6, 12), (5, 7), (6, 8), (11, 13), (12, 14)]:
        bones.append((points[start], points[end], 1, trust[start] * trust[end] > 0))
    for start, end, reach in [(7, 9, 0.4), (8, 10, 0.4), (13, 15, 0.15), (14, 16, 0.15)]:
        bones.append((points[start], points[end], 0.8, trust[start] * trust[end] > 0))
        bones.append((points[end], points[end] + reach * (points[end] - points[start]), 0.7, False))
    silhouette = np.zeros(shape, np.uint8)
    for level, thickness in ((MAYBE, 0.85), (LIKELY, 0.25), (SURE, 0.06)):
        for start, end, girth, known in bones:
            if (known or level != SURE) and start.any() and end.any():
                ends = np.round([start, end]).astype(int).tolist()
                cv2.line(silhouette, *ends, level, max(1, round(thickness * girth * unit)))
    return silhouette


def split_scenes(data: Path) -> tuple[list[Path], list[Path]]:
    """The photos of nobody that are for training, and those left unseen to count false finds."""
    scenes = sorted((data / "scenes").glob("*.jpg"))
    return scenes[: len(scenes) // 2], scenes[len(scenes) // 2 :]


def read_empty_scenes(data: Path, people: dict[str, list[Person]]) -> list[list[Image]]:
    """Three kinds of picture with nobody in them."""
    streets = sorted({e.background for e in training_examples(data / "tud/train.json") if e.background})
    return [
        [read_image(path) for path in split_scenes(data)[0]],
        [read_image(path) for path in streets],
        _beside(people["youtube"][::5]),
    ]


def _beside(people: list[Person]) -> list[Image]:
    """The strips of their pictures to either side of them."""
    strips = []
    for person in people:
        columns = np.flatnonzero(person.silhouette.any(0))
        strips += [person.image[:, : columns[0]], person.image[:, columns[-1] :]]
    return [strip for strip in strips if strip.shape[1] > 70]


def with_backgrounds(people: list[Person], empty_scenes: list[list[Image]]) -> list[Person]:
    """Rendered people come in front of scenes that must stay unseen; this puts them in front of others."""
    random, moved = np.random.default_rng(0), []
    for person in people:
        scenes = empty_scenes[random.integers(len(empty_scenes))]
        scene = scenes[random.integers(len(scenes))]
        start = random.integers(np.array(scene.shape[:2]) // 2)
        behind = cv2.resize(scene[start[0] :, start[1] :], person.image.shape[1::-1])
        opacity = cv2.GaussianBlur(person.silhouette / np.float32(SURE), (0, 0), 0.5)
        moved.append(replace(person, image=blend(behind, person.image, opacity)))
    return moved


def blend(below: Image, above: Image, opacity: np.ndarray) -> Image:
    opacity = opacity.astype(np.float32)
    return cv2.blendLinear(below, above, 1 - opacity, opacity)
