"""Where this person's skin is, and the blobs in it that may be hands (the tracking paper's figure 4).

A pixel is judged by how like the face it is, and by how rare its colour is in the scene and on the chest.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from bodyprior.cues.skin_colour import SkinColour, opponent_colours, skin_distance
from bodyprior.cues.upper_body.face_detector import Image
from bodyprior.cues.upper_body.learned_ratio import Network
from bodyprior.cues.upper_body.window import ACROSS, DOWN, HALF_FACE, Window

Map = Float[np.ndarray, "size size"]
BLOB_COUNT = 12
FACE_AND_NECK = (ACROSS / 0.95) ** 2 + ((DOWN - 0.3) / 1.55) ** 2 < 1
_CHEST = (np.abs(ACROSS) < 1.4) & (DOWN > 2.2) & (DOWN < 6)
_BINS, _SPANS = [8, 21, 21], np.array([2.0, 0.6, 0.6], np.float32)


class Blobs(NamedTuple):
    """A mixture of round Gaussians over the middle of a hand, in image pixels. Padding has no weight."""

    centres: Float[np.ndarray, "2 blob"]
    spreads: Float[np.ndarray, " blob"]
    weights: Float[np.ndarray, "side blob"]


def pixel_features(
    pixels: Image, inside: Bool[np.ndarray, "size size"], skin: SkinColour
) -> Float[np.ndarray, "feature size size"]:
    colours = opponent_colours(pixels)
    offsets = cv2.transform(colours, np.c_[np.diag(1 / _SPANS), -skin.mean / _SPANS]).clip(-0.999, 0.999)

    brightness, red, yellow = cv2.split(offsets)
    cells = [
        ((plane + 1) * (count / 2)).astype(np.int32)
        for plane, count in zip((brightness, red, yellow), _BINS, strict=True)
    ]
    bins = (cells[0] * _BINS[1] + cells[1]) * _BINS[2] + cells[2]

    def frequency(where: np.ndarray) -> Map:
        counts = np.bincount(bins[where], minlength=np.prod(_BINS))
        return (np.log1p(counts * (500 / max(counts.sum(), 200)), dtype=np.float32) / 3).take(bins)

    features = [
        np.ones_like(red),
        2 * brightness,
        4 * red,
        4 * yellow,
        np.log1p(skin_distance(colours, skin)) / 2 - 1,
        frequency(inside & ~FACE_AND_NECK) - 0.7,
        frequency(inside & _CHEST) - 0.5,
    ]
    return np.stack(features, dtype=np.float32)


def skin_map(features: Float[np.ndarray, "feature size size"], network: Network) -> Map:
    """The chance that each pixel is skin, were skin and the rest equally common, slightly blurred."""
    # In strips: on the whole map, BLAS starts threads that spin on the sampler's core.
    logits = np.concatenate([network(strip) for strip in np.array_split(features, 10, axis=1)])
    return cv2.GaussianBlur(0.5 + 0.5 * np.tanh(logits / 2), (0, 0), 0.12 * HALF_FACE)


def clothes_map(features: Float[np.ndarray, "feature size size"]) -> Map:
    """From -1 to 1: whether a pixel's colour is commoner on the chest than in the scene."""
    in_scene, on_chest = features[-2:]
    return cv2.GaussianBlur(np.tanh(3 * (on_chest - in_scene) - 0.6), (0, 0), 0.12 * HALF_FACE)


def find_blobs(skin: Map, window: Window) -> Blobs:
    """The hand-sized peaks of the skin map.

    The paper keeps whole connected components, and drops the large ones and those that touch the face.
    That loses bare forearms and hands near the face, which here give a row of peaks.
    """
    near, around = (cv2.GaussianBlur(skin, (0, 0), blur * HALF_FACE) for blur in (0.3, 0.9))
    strength = near - 0.6 * around
    peaks = (strength == cv2.dilate(strength, np.ones((7, 7)))) & (strength > 0.03)
    rows, columns = np.nonzero(peaks)
    best = np.argsort(-strength[peaks], kind="stable")[:BLOB_COUNT]
    centres = window.corner[:, None] + window.step * np.stack([columns[best], rows[best]])
    return pad_blobs(centres, np.full(len(best), 0.5 * HALF_FACE * window.step), strength[peaks][best] ** 2)


def pad_blobs(centres: np.ndarray, spreads: np.ndarray, weights: np.ndarray) -> Blobs:
    """One row of `weights` serves both sides."""
    padding = (0, BLOB_COUNT - len(spreads))
    padded = (
        np.pad(centres, ((0, 0), padding)),
        np.pad(spreads, padding, constant_values=1),
        np.pad(np.broadcast_to(weights, (2, len(spreads))), ((0, 0), padding)),
    )
    return Blobs(*(array.astype(np.float32) for array in padded))
