"""Finding faces with OpenCV's Viola-Jones cascades, and saying how likely each is to be real.

One frontal cascade misses a fifth of ordinary faces, so tilted and profile views vote too.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8
from scipy.special import expit

from bodyprior.cues.skin_colour import SkinColour, learn_skin_colour, opponent_colours, skin_distance

Image = UInt8[np.ndarray, "height width 3"]
Square = Float[np.ndarray, " 3"]
"""Centre x, y and half the width, in pixels: the paper's c_f and r_f."""


class _View(NamedTuple):
    cascade: str
    tilt: float = 0.0
    mirrored: bool = False


_VIEWS = (
    _View("frontalface_alt2"),
    _View("profileface"),
    _View("profileface", mirrored=True),
    _View("frontalface_alt2", tilt=25),
    _View("frontalface_alt2", tilt=-25),
    _View("frontalface_default"),
)
_SCAN_PIXELS = 270_000
_PATCH, _PATCH_HALF_FACE = 52, 14
_MOST_CANDIDATES = 12
_DISTANCE = np.hypot(*(np.mgrid[:_PATCH, :_PATCH] - (_PATCH - 1) / 2)) / _PATCH_HALF_FACE
_MIDDLE, _AROUND = _DISTANCE < 0.65, _DISTANCE > 1.4


class Search(NamedTuple):
    zoom: float
    views: int


QUICK, THOROUGH, FINE = Search(0.48, 1), Search(1.0, 5), Search(1.4, 6)
"""A quick search sees only large frontal faces."""


class Face(NamedTuple):
    square: Square
    probability: float
    looseness: float = 1.0
    """How many times less exact the square is than a detection's."""
    turn: tuple[float, float] = (0.0, 15.0)
    """The mean and spread of the head's turn, in degrees. The cascades mostly see faces from the front."""


class Examined(NamedTuple):
    """A candidate after a close look: its corrected square, and what the classifier reads."""

    square: Square
    features: Float[np.ndarray, " feature"]


def find_faces(image: Image, weights: np.ndarray, search: Search) -> list[Face]:
    """The faces of a whole picture, likeliest first."""
    faces = [classify(examined, weights) for examined in candidates(image, search)]
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.probability):
        if not any(overlap(face.square, other.square) for other in kept):
            kept.append(face)
    return kept


def classify(examined: Examined, weights: np.ndarray) -> Face:
    return Face(examined.square, float(expit(examined.features @ weights)))


def candidates(image: Image, search: Search) -> list[Examined]:
    zoom = search.zoom * min(1.5, np.sqrt(_SCAN_PIXELS / (image.shape[0] * image.shape[1])))
    if zoom * min(image.shape[:2]) < 20:
        return []
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    hits = np.concatenate([_detect(small, view, 1.2) for view in _VIEWS[: search.views]])
    hits = (hits + np.array([0.5, 0.5, 0])) / zoom - np.array([0.5, 0.5, 0])
    found: list[Examined] = []
    while len(hits) and len(found) < _MOST_CANDIDATES:
        neighbours = overlap(hits[:, None], hits)
        group = neighbours[neighbours.sum(axis=1).argmax()]
        if examined := examine(image, hits[group].mean(axis=0)):
            found.append(examined)
        hits = hits[~group]
    return found


def examine(image: Image, square: Square) -> Examined | None:
    """Let every view vote at about this place and size. None if none sees a face."""
    patch = face_patch(image, square)
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
    votes = [_detect(grey, view, 1.15, smallest=22, largest=38) for view in _VIEWS]
    centre = (_PATCH - 1) / 2
    votes = [hits[np.abs(hits[:, :2] - centre).max(axis=1) < 0.7 * _PATCH_HALF_FACE] for hits in votes]
    counts = np.array([len(hits) for hits in votes])
    if not counts.any():
        return None
    x, y, half = np.concatenate(votes).mean(axis=0)
    square = np.r_[square[:2], 0] + np.array([x - centre, y - centre, half]) * square[2] / _PATCH_HALF_FACE
    colours = opponent_colours(patch)
    skin = learn_skin_colour(colours[_MIDDLE])
    alike = skin_distance(colours, skin) < 9
    features = [
        1,
        *np.log1p([counts[0], counts[1:3].max(), counts[3:5].max(), counts[5], counts.sum()]),
        alike[_MIDDLE].mean(),
        alike[_AROUND].mean(),
        np.clip(skin.mean[1], 0, 0.15) / 0.15,  # skin of every tone is redder than it is green
        np.clip(np.log(square[2] / np.sqrt(image.shape[0] * image.shape[1]) / 0.05), -0.5, 0),
        square[1] / image.shape[0],
    ]
    return Examined(square, np.array(features))


def face_patch(image: Image, square: Square) -> Image:
    """A face with some of its surroundings, at a fixed size."""
    return cut_out(image, square[:2], square[2] / _PATCH_HALF_FACE, _PATCH)


def face_colour(image: Image, square: Square) -> SkinColour:
    return learn_skin_colour(opponent_colours(face_patch(image, square))[_MIDDLE])


def skin_share(image: Image, square: Square, skin: SkinColour) -> tuple[float, float]:
    """How much of the square's middle, and of its surroundings, has this skin's colour."""
    alike = skin_distance(opponent_colours(face_patch(image, square)), skin) < 9
    return float(alike[_MIDDLE].mean()), float(alike[_AROUND].mean())


def cut_out(image: Image, centre: Float[np.ndarray, " 2"], step: float, size: int) -> Image:
    """`size` by `size` pixels, `step` apart in the image, which is extended by its border."""
    finer = int(np.clip(np.ceil(step - 0.25), 1, 4))  # sampled finer and averaged, against aliasing
    pitch = step / finer
    corner = centre - pitch * (size * finer - 1) / 2
    sampled = cv2.warpAffine(
        image,
        np.c_[pitch * np.eye(2), corner],
        (size * finer, size * finer),
        flags=(cv2.INTER_NEAREST if finer > 2 else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(sampled, (size, size), interpolation=cv2.INTER_AREA)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether squares, along the last axis, are about the same place and size."""
    near = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1) < (first[..., 2] + second[..., 2]) / 2.5
    return near & (np.abs(np.log(first[..., 2] / second[..., 2])) < 0.7)


@cache
def _cascade(name: str) -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data" / f"haarcascade_{name}.xml"))


def _detect(
    grey: np.ndarray, view: _View, growth: float, smallest: int = 0, largest: int = 0
) -> Float[np.ndarray, "hit 3"]:
    height, width = grey.shape
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), view.tilt, 1)
    if view.mirrored:
        turn = np.array([[-1.0, 0, width - 1], [0, 1, 0]])
    turned = cv2.warpAffine(grey, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
    hits = _cascade(view.cascade).detectMultiScale(
        turned, growth, minNeighbors=0, minSize=(smallest, smallest), maxSize=(largest, largest)
    )
    # OpenCV's threads return hits in any order, and the same seed must give the same track.
    boxes = np.unique(np.reshape(hits, (-1, 4)), axis=0)
    centres = np.c_[boxes[:, :2] + (boxes[:, 2:] - 1) / 2, np.ones(len(boxes))]
    return np.c_[centres @ cv2.invertAffineTransform(turn).T, boxes[:, 2] / 2]
