"""People drawn from the whole-body prior, written out as a user's files."""

import json
from pathlib import Path

import numpy as np
import numpyro.distributions as dist
import xarray as xr
from PIL import Image
from pycocotools import mask as run_lengths

from bodyprior.analysis import draw_prior
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.priors import Priors
from bodyprior.models.shape.fill import fill_outlines
from bodyprior.priors import between, child, seen_from

SIZE, HEIGHT = (400, 400), 260.0
DETECTOR_ERROR = 0.012 * HEIGHT
KNEE_MEANS, KNEE_SPREAD = {"controls": 15.0, "patients": 35.0}, 8.0
UPRIGHT = {
    "position_x": dist.Normal(200.0, 5.0),
    "position_y": dist.Normal(120.0, 5.0),
    "size": dist.Normal(HEIGHT, 5.0),
    "trunk_angle": between(-15, 15),
}


def people(priors: Priors, count: int, seed: int) -> list[xr.Dataset]:
    drawn = draw_prior(priors=UPRIGHT | dict(priors), seed=seed).isel(chain=0)
    return [drawn.isel(draw=number) for number in range(count)]


def detected(person: xr.Dataset, random: np.random.Generator) -> np.ndarray:
    return np.c_[random.normal(person["keypoints"].values, DETECTOR_ERROR), np.ones(len(KEYPOINTS))]


def write_groups(folder: Path, count: int = 20, seed: int = 0) -> dict[str, np.ndarray]:
    """Each subject's silhouette and keypoints, under photos/GROUP/. Returns their true left knees."""
    random, knees = np.random.default_rng(seed), {}
    for number, (group, mean) in enumerate(KNEE_MEANS.items()):
        priors = seen_from("side") | {"left_knee_angle": dist.Normal(mean, KNEE_SPREAD)}
        subjects = people(priors, count, 2 * seed + number)
        knees[group] = np.array([person["left_knee_angle"] for person in subjects])
        (own := folder / "photos" / group).mkdir(parents=True)
        for name, person in enumerate(subjects):
            Image.fromarray(fill_outlines(person["contours"].values, SIZE)).save(own / f"{name}.png")
            points = {"keypoints": detected(person, random).ravel().tolist()}
            (own / f"{name}.json").write_text(json.dumps(points))
    return knees


def write_labels(folder: Path, count: int = 12) -> None:
    """labels.json and its pictures, of two-year-olds. The left wrist in 3.png is misplaced."""
    images, annotations = [], []
    for number, person in enumerate(people(child(2), count, 0)):
        mask = fill_outlines(person["contours"].values, SIZE)
        Image.fromarray(np.uint8(150 - 80 * mask)).save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": SIZE[0], "height": SIZE[1]})
        points = np.c_[person["keypoints"].values, np.full(len(KEYPOINTS), 2)]
        if number == 3:
            points[KEYPOINTS.index("left_wrist"), :2] = 320, 330
        encoded = run_lengths.encode(np.asfortranarray(mask, np.uint8))
        encoded["counts"] = encoded["counts"].decode()
        annotations.append(
            {"image_id": number, "keypoints": points.ravel().tolist(), "segmentation": encoded}
        )
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
