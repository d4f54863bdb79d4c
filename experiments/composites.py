"""Pairs of photos, with and without a pasted person, that differ as two real shots do."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from bodyprior.files.images import read_image
from experiments.labelled import Example
from experiments.pixel_training import CROP, crop_around


class Pair(NamedTuple):
    """`cover` is the share of each pixel that is the person."""

    image: np.ndarray
    background: np.ndarray
    cover: np.ndarray


def composite(person: Example | None, photo: np.ndarray, random: Generator) -> Pair:
    """Paste the person, if any, over part of the photo, and shoot the scene twice."""
    scene = _scene(photo, random)
    image, cover = scene, np.zeros((CROP, CROP), np.float32)
    if person is not None:
        colours, cover = _cut_out(person, scene, random)
        for _ in range(random.choice(3, p=[0.25, 0.5, 0.25])):
            image = image * _shadow(cover, random)
        image = cv2.blendLinear(colours, image, cover, 1 - cover)
    if random.random() < 0.4:
        image = (
            image * (1 + random.uniform(0, 0.08) * _smooth_noise(random.integers(2, 5), random))[..., None]
        )
    background = _expose(_move(scene, random), random)
    if random.random() < 0.5:
        image = _expose(image, random)
    noise, quality = np.exp(random.uniform(-1, 2.3)) * (random.random() < 0.9), random.integers(35, 120)
    zoom = random.uniform(1, 3.5) if random.random() < 0.3 else 1  # as in the crop of a distant person
    shots = [record(each, noise, quality, zoom, random) for each in (image, background)]
    if random.random() < 0.1:
        shots = [cv2.cvtColor(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) for each in shots]
    return Pair(*shots, cover)


def record(light: np.ndarray, noise: float, quality: int, zoom: float, random: Generator) -> np.ndarray:
    """A square crop through a sensor `zoom` times coarser, with noise, and JPEG below quality 100."""
    side = round(CROP / zoom)
    light = cv2.resize(light, (side, side), interpolation=cv2.INTER_AREA)
    light = light + np.float32(noise) * random.standard_normal(light.shape, np.float32)
    picture = (light + 0.5).clip(0, 255).astype(np.uint8)
    if quality < 100:
        encoded = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
        picture = cv2.cvtColor(cv2.imdecode(encoded, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    return cv2.resize(picture, (CROP, CROP))


def _scene(photo: np.ndarray, random: Generator) -> np.ndarray:
    side = int(min(photo.shape[:2]) * random.uniform(0.4, 1))
    top, left = random.integers(np.array(photo.shape[:2]) - side + 1)
    part = photo[top : top + side, left : left + side, random.permutation(3)]
    scene = cv2.resize(part, (CROP, CROP), interpolation=cv2.INTER_AREA).astype(np.float32)
    if random.random() < 0.25:  # a bare wall
        wall = (random.uniform(40, 230) + random.normal(0, 12, 3)).astype(np.float32)
        scene = wall + max(random.uniform(-0.1, 0.3), 0) * (scene - wall)
    return scene


def _cut_out(person: Example, scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    mask = person.mask()
    length = random.choice([random.uniform(170, 240), random.uniform(28, 170), random.uniform(240, 460)],
                           p=[0.55, 0.3, 0.15])  # fmt: skip
    angle = random.uniform(-180, 180) if random.random() < 0.12 else random.normal(0, 4)
    crops = crop_around(mask, [read_image(person.image), mask], length, angle)
    colours, cover = (each[:, :: -1 if person.id % 2 else 1].astype(np.float32) for each in crops)
    if random.random() < 0.3:
        colours = colours[..., random.permutation(3)]
    behind, own = (
        np.array(cv2.mean(each, (cover > 0.3).astype("u1"))[:3], "f4") for each in (scene, colours)
    )
    style = random.random()
    if style < 0.15:  # camouflage, or the colour of a shadow
        colours = behind * random.uniform(0.6, 1.15) + (colours - own) * random.uniform(0.2, 0.8)
    elif style < 0.25:  # plain clothes in flat light
        plain = random.uniform(0, 255, random.choice([1, 3])).astype(np.float32)
        colours = plain + (colours - own) * max(random.uniform(-0.2, 0.3), 0)
    elif style < 0.45:  # patches of clothing in the colour of what is behind them
        match = (4 * _smooth_noise(random.integers(6, 16), random) - 2).clip(0, 1)
        colours = cv2.blendLinear(cv2.blur(scene, (13, 13)), colours, match, 1 - match)
    cover = cv2.GaussianBlur(cover, (0, 0), random.uniform(0.2, 0.7)).clip(0, 1)
    return np.ascontiguousarray(colours.clip(0, 255)), cover


def _shadow(cover: np.ndarray, random: Generator) -> np.ndarray:
    """The share of light left by the silhouette's shadow on the ground or on a wall behind."""
    _, top, _, height = cv2.boundingRect((cover > 0.3).astype(np.uint8))
    feet = top + height * random.uniform(0.95, 1)
    if random.random() < 0.7:
        lean, rise = random.normal(0, 0.7), random.choice([-1, 1]) * random.uniform(0.05, 0.5)
        motion = np.array([[1, lean, -lean * feet], [0, rise, (1 - rise) * feet]])
    else:
        motion = np.c_[np.eye(2), random.normal(0, [0.12, 0.04]) * height]
    shade = cv2.GaussianBlur(
        cv2.warpAffine(cover, motion, (CROP, CROP)), (0, 0), np.exp(random.uniform(-0.3, 2))
    )
    depth = random.uniform(0.1, 0.62) * (1 + random.normal(0.03, 0.05) * np.array([1, 0, -1]))
    return 1 - cv2.merge([shade * float(each) for each in depth])


def _smooth_noise(cells: int, random: Generator) -> np.ndarray:
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (CROP, CROP), interpolation=cv2.INTER_CUBIC)


def _move(scene: np.ndarray, random: Generator) -> np.ndarray:
    """A hand-held camera, with parallax or wind that no global motion explains, and a change of focus."""
    if random.random() < 0.25:
        return scene
    size = random.uniform(0, 1)
    turn, zoom = size * random.normal(0, 0.8), 1 + size * random.normal(0, 0.012)
    motion = cv2.getRotationMatrix2D((CROP / 2, CROP / 2), turn, zoom)
    motion[:, 2] += size * random.normal(0, 4, 2)
    rows, columns = np.indices((CROP, CROP), np.float32)
    wobble, cells = random.exponential(0.4), random.choice([2, 3, 5, 16])
    maps = [a * columns + b * rows + c + wobble * _smooth_noise(cells, random) for a, b, c in motion.tolist()]
    moved = cv2.remap(scene, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.GaussianBlur(moved, (0, 0), random.uniform(0.3, 1.1)) if random.random() < 0.25 else moved


def _expose(light: np.ndarray, random: Generator) -> np.ndarray:
    size = random.uniform(0, 1)
    gain = np.exp(size * (random.normal(0, 0.2) + random.normal(0, 0.06, 3)))
    curved = cv2.pow(light.clip(0.01) / 255, np.exp(size * random.normal(0, 0.08)))
    return cv2.transform(curved, np.diag(255 * gain))
