"""The stills that the tracking paper's experiments look at: labelled ones, or bodies drawn from the prior."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import jax
import numpy as np

from bodyprior.cues.network import Box
from bodyprior.cues.upper_body.calibration import ONE_HEAD_RADIUS
from bodyprior.files.images import read_image
from bodyprior.inference.tracker.frames import pose_body
from bodyprior.models.upper_body.body import HEAD_ANGLES, NECK_ANGLES, keypoints, keypoints_in_space
from bodyprior.models.upper_body.support import FOREARMS, HANDS, HEAD, TORSO, segments
from experiments.labelled import Example
from experiments.shape.scenes import scored_examples
from experiments.upper_body.sampling import BATCH, sampler_for

SIZE = 640, 480
SKINS = np.array([(226, 176, 150), (190, 135, 100), (120, 78, 56)])
SHIRTS = np.array([(40, 70, 150), (50, 120, 90), (60, 60, 70), (150, 170, 200)])


class Pictured(NamedTuple):
    labels: Example
    image: np.ndarray
    box: Box | None = None
    """Around a head that no detector need find."""


def stills(split: Path | None, count: int) -> Iterator[Pictured]:
    """Of a train split, only from the fifth that was kept back. Without a split they are simulated."""
    if split is None:
        return simulated(count)
    return (Pictured(each, read_image(each.image)) for each in scored_examples(split, False, count))


def simulated(count: int, clutter: int = 0) -> Iterator[Pictured]:
    """People who face the camera, before a wall with `clutter` sticks on it, some of the colour of skin."""
    model = sampler_for(SIZE).model
    scores = np.random.default_rng(0).normal(size=(model.size, BATCH)).astype(np.float32)
    scores[model.mask((*HEAD_ANGLES, *NECK_ANGLES, "head_x", "head_y", "head_radius"))] *= 0.15
    scores[model.mask(("head_y",))] -= 0.35
    bodies = pose_body(model, ONE_HEAD_RADIUS, scores).body
    parts, points, in_space = jax.device_get(
        jax.jit(lambda body: (segments(body), keypoints(body), keypoints_in_space(body)))(bodies)
    )
    whole = ((points[:, 5:11] > 30) & (points[:, 5:11] < np.subtract(SIZE, 30))).all(axis=(1, 2))
    for number in np.flatnonzero(whole)[:count].tolist():
        random = np.random.default_rng(number)
        skin, shirt, bare = random.choice(SKINS), random.choice(SHIRTS), random.random() < 0.5
        picture = _wall(random, clutter, skin)
        start, end, radii = (own[..., number] for own in parts)
        for part in np.argsort(-(start[2] + end[2]) - radii * (np.arange(len(radii)) == TORSO)):
            colour = skin if part in (HEAD, *HANDS) or (bare and part in FOREARMS) else shirt
            for shade, share in ((0.7, 2), (0.88, 1.8), (1, 1.3)):
                _stroke(picture, start[:2, part], end[:2, part], shade * colour, share * radii[part])
            for eye in in_space[:2, 1:3, number].T if part == HEAD else ():
                _stroke(picture, eye - (2, 0), eye + np.array([2, 0]), 0.3 * skin, radii[part] / 4)
        image = np.clip(picture + random.normal(0, 2, picture.shape), 0, 255).astype(np.uint8)
        labelled = np.c_[np.nan_to_num(points[number]), np.isin(np.arange(17), range(5, 11))]
        torso = float(np.linalg.norm(points[number, 5] - points[number, 12]))
        labels = Example(number, Path(), None, labelled, None, None, torso, None, False, {}, None, None)
        head = (start[:2, HEAD] + end[:2, HEAD]) / 2 + radii[HEAD] * np.outer([-1, 1], [1.1, 1.3])
        yield Pictured(labels, image, Box.around(head))


def _wall(random: np.random.Generator, clutter: int, skin: np.ndarray) -> np.ndarray:
    wall = np.full((*SIZE[::-1], 3), (186, 194, 198), np.uint8)
    for _ in range(clutter):
        start = random.uniform(0, SIZE)
        colour = skin * random.uniform(0.8, 1.1) if random.random() < 0.2 else random.uniform(30, 220, 3)
        _stroke(wall, start, start + random.normal(0, 60, 2), colour, random.uniform(8, 32))
    return wall


def _stroke(
    picture: np.ndarray, start: np.ndarray, end: np.ndarray, colour: np.ndarray, width: float
) -> None:
    ends = np.rint([start, end]).astype(int).tolist()
    cv2.line(picture, *ends, colour.tolist(), max(round(width), 1), cv2.LINE_AA)
