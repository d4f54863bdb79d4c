"""Deciding who is to be fitted, and where they are, from whatever the user gave."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy.special import expit

from bodyprior.cues import keypoints, network
from bodyprior.cues.blobs import find_person
from bodyprior.cues.canvas import SIDE, Box, Canvas
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.subtraction import foreground_probability
from bodyprior.inference.grower import guesses
from bodyprior.models.shape.topology import POINTS

SEARCH_SIDE, FINE_SEARCH_SIDE = 480, 1024


class Inputs(NamedTuple):
    """Checked, and all of one size."""

    image: UInt8[np.ndarray, "height width 3"]
    background: UInt8[np.ndarray, "height width 3"] | None = None
    mask: Bool[np.ndarray, "height width"] | None = None
    detections: keypoints.Detections | None = None
    box: Box | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    @property
    def has_silhouette(self) -> bool:
        return self.background is not None or self.mask is not None


class Person(NamedTuple):
    box: Box
    look: network.Look | None = None
    others: tuple[Box, ...] = ()
    """The other people that the network saw."""


def locate(inputs: Inputs, use_network: bool = False, backbone: Folder = None) -> Person | None:
    """The person whom the inputs point to, or else the most prominent; None if nobody is there."""
    box = within = inputs.box
    if box is None and inputs.detections is not None and inputs.detections.seen.any():
        points = keypoints.as_candidates(inputs.detections)[:, 0]
        box = guesses.box_around(points, max(inputs.size))
        seen = {name.rpartition("_")[2] for name in np.array(POINTS)[points[:, 2] > 0]}
        # Around only some of the points, the search would cut the person short.
        within = box if {"shoulder", "ankle"} <= seen else guesses.box_of_body(points, max(inputs.size))
    if inputs.has_silhouette and (box := _find_blob(inputs, within)) is None:
        return None
    if not use_network:
        return None if box is None else Person(box)
    people = network.find_people(inputs.image, box, backbone, mirror=True)
    if not people and inputs.box is None and inputs.mask is None and box is not None:
        people = network.find_people(inputs.image, None, backbone, mirror=True)  # the blob was something else
    if not people:
        return None
    first, *others = people
    return Person(
        box if box and inputs.mask is not None else first.box, first.look, tuple(o.box for o in others)
    )


def foreground_on(
    canvas: Canvas, inputs: Inputs, look: network.Look | None = None
) -> Float[np.ndarray, "side side"] | None:
    """The probability that each canvas pixel is the person's, from the best source that there is."""
    if inputs.mask is not None:
        return canvas.crop(inputs.mask * np.uint8(255)).astype(np.float32) / 255
    sources = []
    if inputs.background is not None:
        sources.append(foreground_probability(canvas.crop(inputs.image), canvas.crop(inputs.background)))
    if look is not None:
        to_cells = look.square.to_cells(len(look.mask))
        matrix = np.c_[to_cells[:, :2] / canvas.zoom, to_cells @ [*canvas.origin, 1]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sources.append(cv2.warpAffine(expit(look.mask, dtype=np.float32), matrix, (SIDE, SIDE), flags=flags))
    return np.mean(sources, axis=0) * canvas.shown() if sources else None


def _find_blob(inputs: Inputs, within: Box | None, side: int = SEARCH_SIDE) -> Box | None:
    """Searches a small copy of the picture, or of the part of it around `within`."""
    low, high = np.zeros(2, int), np.array(inputs.size)
    if within is None and inputs.mask is not None:
        within = tuple(cv2.boundingRect(inputs.mask.view(np.uint8)))  # type: ignore[assignment]
    if within is not None:
        margin = 0.1 * max(within[2:])
        low = np.clip(np.subtract(within[:2], margin), 0, high - 1).astype(int)
        high = np.clip(np.add(within[:2], within[2:]) + margin + 1, low + 1, high).astype(int)
    extent = high - low
    small = np.maximum(np.round(extent * min(1, side / extent.max())), 1).astype(int)

    def shrink(pixels: np.ndarray) -> np.ndarray:
        return cv2.resize(
            pixels[low[1] : high[1], low[0] : high[0]], tuple(small), interpolation=cv2.INTER_AREA
        )

    if inputs.mask is not None:
        found = find_person(shrink(inputs.mask * np.uint8(255)).astype(np.float32) / 255)
    else:
        assert inputs.background is not None
        found = find_person(foreground_probability(shrink(inputs.image), shrink(inputs.background)))
    if found is None:  # a small person in a large picture needs a closer look
        return (
            _find_blob(inputs, within, FINE_SEARCH_SIDE)
            if side < min(extent.max(), FINE_SEARCH_SIDE)
            else None
        )
    first, last = np.reshape(found, (2, 2))
    left, top = low + first * extent / small - 0.5
    width, height = (last - first + 1) * extent / small
    return left, top, width, height
