"""The empty scene, from a static camera's own video.

A median keeps a ghost wherever people stand for half of the time. Where two pictures differ, though, the
one that holds the thing is the one with an edge along the difference's outline, however long it stays.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from bodyprior.cues.registration import Picture

LEAST_KEPT, MOST_KEPT, MOST_BYTES = 16, 96, 300e6
WORKING_SIDE = 320
CHANGE = 18  # grey levels, in some channel
GHOST_EDGES = 1.2  # how much stronger a ghost's outline must be than the scene's
LEAST_BLOB = 12  # working pixels, as are the lengths below
SURROUNDINGS = 41
MOST_CHANGED = 0.02  # of a pixel's surroundings, in a frame that shows them empty
LEAST_DETAIL = 2.0  # grey levels; below it a corner may be noise
LEAST_CORRELATION = 0.8  # of a corner that has stayed put; a shift of two pixels leaves less

Frames = UInt8[np.ndarray, "frame row column 3"]
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Background(NamedTuple):
    picture: Picture
    static: bool
    """Whether the camera stood still. If not, `picture` is only the first frame, and nothing is `known`."""
    known: Bool[np.ndarray, "height width"]
    """False around whatever kept moving and never left, such as a runner on a treadmill."""

    @property
    def usable(self) -> bool:
        """Whether `picture` can stand in for a photo of the empty scene."""
        return self.static and bool(self.known.all())


def estimate_background(frames: Iterable[Picture]) -> Background:
    """Reads the frames once. Somebody who never moves at all is taken for part of the scene."""
    kept = _spread_sample(frames)
    height, width = kept[0].shape[:2]
    zoom = min(1, WORKING_SIDE / max(height, width))
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    small = np.array([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in kept])
    if np.mean([_has_moved(small[len(small) // 2], frame) for frame in small]) > 0.1:
        return Background(kept[0], False, np.zeros((height, width), bool))

    median = np.median(small, axis=0).astype(np.uint8)
    gains = [np.median((median[::4, ::4] + 1.0) / (frame[::4, ::4] + 1.0), axis=(0, 1)) for frame in small]
    small = np.array([_exposed(frame, gain) for frame, gain in zip(small, gains, strict=True)])
    scene = _without_ghosts(np.median(small, axis=0).astype(np.uint8), small)

    # Averaging the frames that are empty all around a pixel also leaves out people's shadows.
    changed = np.array(
        [cv2.blur(_change(frame, scene).astype(np.float32), (SURROUNDINGS,) * 2) for frame in small]
    )
    weights = np.exp((changed.min(axis=0) - changed) / (MOST_CHANGED / 8))
    total = np.zeros((height, width, 3), np.float32)
    for frame, gain, weight in zip(kept, gains, weights / weights.sum(axis=0), strict=True):
        total += cv2.resize(weight, (width, height))[..., None] * _exposed(frame, gain)
    known = ((changed < MOST_CHANGED).sum(axis=0) >= 2).astype(np.uint8)
    return Background(np.rint(total).astype(np.uint8), True, cv2.resize(known, (width, height)) > 0)


def _spread_sample(frames: Iterable[Picture]) -> list[Picture]:
    """Evenly spaced frames, from a stream of unknown length."""
    kept: list[Picture] = []
    step = 1
    for index, frame in enumerate(frames):
        if index % step == 0:
            kept.append(frame.copy())
            if len(kept) > np.clip(MOST_BYTES / frame.nbytes, LEAST_KEPT, MOST_KEPT):
                kept, step = kept[::2], 2 * step
    if not kept:
        raise ValueError("a background needs at least one frame")
    return kept


def _has_moved(first: Picture, second: Picture) -> bool:
    """A moving camera disturbs nearly every corner, all over the picture; a person only their own."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32) for picture in (first, second)]
    corners = cv2.goodFeaturesToTrack(greys[0], 200, 0.002, max(first.shape) / 20)
    if corners is None:
        return False
    columns, rows = corners[:, 0].T.astype(int)
    before, after = (cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (7, 7)) for grey in greys)
    shared, own, other = (
        cv2.blur(each, (9, 9))[rows, columns] for each in (before * after, before**2, after**2)
    )
    clear = own > LEAST_DETAIL**2
    moved = clear & (shared < LEAST_CORRELATION * np.sqrt(np.abs(own * other)))  # whatever the exposure
    if moved.sum() <= 0.75 * clear.sum():
        return False
    return cv2.contourArea(cv2.convexHull(corners[moved])) > 0.35 * before.size


def _without_ghosts(scene: Picture, frames: Frames) -> Picture:
    """Paint over what `scene` has and a frame lacks, if another frame shows the same there."""
    for index in [*range(len(frames)), *reversed(range(len(frames)))]:
        frame = frames[index]
        change = cv2.morphologyEx(_change(frame, scene), cv2.MORPH_CLOSE, _NEIGHBOURS, iterations=2)
        count, labels, boxes, _ = cv2.connectedComponentsWithStats(change)
        outline = cv2.morphologyEx(change, cv2.MORPH_ERODE, _NEIGHBOURS) < change
        in_scene, in_frame = (
            np.bincount(labels[outline], _edges(own)[outline], count) for own in (scene, frame)
        )
        ghosts = (in_scene > GHOST_EDGES * in_frame) & (boxes[:, cv2.CC_STAT_AREA] >= LEAST_BLOB)
        for label in np.flatnonzero(ghosts):
            blob = cv2.dilate((labels == label).astype(np.uint8), _NEIGHBOURS) > 0
            differing = np.abs(frames[:, blob].astype(np.int16) - frame[blob]).max(axis=2) > CHANGE
            if np.sum(differing.mean(axis=1) < 0.05) >= 2:
                scene[blob] = frame[blob]
    return scene


def _change(first: Picture, second: Picture) -> UInt8[np.ndarray, "row column"]:
    return (np.maximum.reduce(cv2.split(cv2.absdiff(first, second))) > CHANGE).astype(np.uint8)


def _edges(picture: Picture) -> UInt8[np.ndarray, "row column"]:
    return np.maximum.reduce(cv2.split(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _NEIGHBOURS)))


def _exposed(picture: Picture, gain: Float[np.ndarray, " 3"]) -> Picture:
    return cv2.transform(picture, np.diag(gain))
