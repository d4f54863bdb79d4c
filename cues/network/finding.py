"""Finding people: scan the picture from coarse to fine, then look closely at the most prominent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from bodyprior.cues.network.looks import Look, look, next_square, scan, with_mirror
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.network.squares import GRID, SIZE, Box, Image, Square

_TILE_SIDES = (1, 0.57, 0.33)
"""As shares of the picture's longer side. The finest finds people about 1/25 of that tall."""
_LEAST_VOTE = 0.25
_SURE_VOTE = 0.7
_SURE_PRESENCE = 5.0
"""A well-framed person scores about 10 or more, and the likeliest object of a whole scene up to 4."""
_MOST_TRIED = 2
_MOST_LOOKS = 3
_MOST_LOOKS_FROM_BOX = 10  # a box may hold only the head
_FRAMING_TOLERANCE = 0.08


@dataclass(frozen=True, eq=False)
class Sighting:
    """One person. `box` is free; `look` is computed when first read, except for the first of a list."""

    box: Box
    _look: Callable[[], Look]

    @cached_property
    def look(self) -> Look:
        return self._look()


class _Candidate(NamedTuple):
    box: Box
    vote: float
    """Its surest patch's probability of being on somebody."""
    area: float


def find_people(
    image: Image,
    box: tuple[float, float, float, float] | None = None,
    backbone: Folder = None,
    mirror: bool = False,
) -> list[Sighting]:
    """The most prominent person first; empty if there is nobody. With a `box`, only the person in it.

    The search stops at the coarsest scale that shows somebody, so far smaller people are not listed.
    """

    def finish(framed: Look) -> Look:
        return with_mirror(framed, image, backbone) if mirror else framed

    def look_at(chosen: Box) -> Look:
        return finish(_frame(image, chosen.square(), backbone, most=_MOST_LOOKS_FROM_BOX))

    if box is not None:
        picked = look_at(Box(*box))
        return [Sighting(picked.box(), lambda: picked)] if picked.presence > 0 else []
    for tiles in _tilings(image):
        scans = [scan(image, tile, backbone) for tile in tiles]
        candidates = _candidates(image, scans)
        for rank, candidate in enumerate(candidates[:_MOST_TRIED]):
            framed = _frame(image, candidate.box.square(), backbone, scans[0][0])
            if framed.presence > _SURE_PRESENCE:
                first = framed.box()
                others = [
                    other.box
                    for other in candidates[rank + 1 :]
                    if other.vote > _SURE_VOTE and not _same_person(other.box, first)
                ]
                sighting = Sighting(first, partial(finish, framed))
                return [sighting, *(Sighting(other, partial(look_at, other)) for other in others)]
    return []


def _frame(
    image: Image, square: Square, backbone: Folder, earlier: Look | None = None, most: int = _MOST_LOOKS
) -> Look:
    """Look, and reframe until the square suits the person. An `earlier` look that suits saves a pass."""
    current = earlier if earlier and _alike(earlier.square, square) else look(image, square, backbone)
    for _ in range(most - 1):
        if _alike(current.square, square := next_square(current)):
            break
        current = look(image, square, backbone)
    return current


def _alike(one: Square, other: Square) -> bool:
    return np.abs(one.box().corners - other.box().corners).max() < _FRAMING_TOLERANCE * other.side


def _tilings(image: Image) -> Iterator[list[Square]]:
    """Overlapping squares that cover the picture, finer each time, while that shows more detail."""
    size = np.array(image.shape[1::-1])
    for share in _TILE_SIDES:
        side = share * size.max()
        if share < 1 and side < SIZE / 2:
            return
        counts = 1 + np.ceil(np.maximum(size - side, 0) / (0.85 * side)).astype(int)
        columns, rows = (
            np.linspace(0, spare, count) if count > 1 else [spare / 2]
            for spare, count in zip(size - side, counts, strict=True)
        )
        yield [Square(x - 0.5, y - 0.5, side) for y in rows for x in columns]


def _candidates(image: Image, scans: list[tuple[Look, np.ndarray]]) -> list[_Candidate]:
    """Patches that vote for the same box are one person. Large, central people come first."""
    votes = expit(np.concatenate([finder[:, 0] for _, finder in scans]))
    boxes = np.concatenate([_decode(seen.square, finder) for seen, finder in scans])
    votes, boxes = votes[votes > _LEAST_VOTE], boxes[votes > _LEAST_VOTE]
    size = np.array(image.shape[1::-1])
    found = []
    while len(votes):
        agree = _overlaps(boxes) > 0.4
        members = agree[(agree @ votes**2).argmax()]
        corners = np.average(boxes[members], axis=0, weights=votes[members] ** 2)
        box = Box.around(np.clip(corners, -0.5, size - 0.5))
        found.append(_Candidate(box, votes[members].max(), votes[members].sum()))
        votes, boxes = votes[~members], boxes[~members]

    def prominence(candidate: _Candidate) -> float:
        off_centre = candidate.box.corners.mean(0) / size - 0.5
        return candidate.area * candidate.vote * np.exp(-3 * off_centre @ off_centre)

    distinct: list[_Candidate] = []
    for candidate in sorted(found, key=prominence, reverse=True):
        if not any(_same_person(candidate.box, other.box) for other in distinct):
            distinct.append(candidate)
    return distinct


def _decode(square: Square, finder: Float[np.ndarray, "patch 5"]) -> Float[np.ndarray, "patch 2 2"]:
    """The corners of the box that each patch votes for."""
    centres = np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 2 * finder[:, 1:3]
    halves = np.exp(finder[:, 3:] + 2) / 2
    return square.to_pixels(np.stack([centres - halves, centres + halves], axis=1), GRID)


def _overlaps(boxes: Float[np.ndarray, "box 2 2"]) -> Float[np.ndarray, "box box"]:
    starts, stops = boxes[:, 0], boxes[:, 1]
    shared = np.maximum(np.minimum(stops, stops[:, None]) - np.maximum(starts, starts[:, None]), 0).prod(-1)
    areas = (stops - starts).prod(-1)
    return shared / (areas + areas[:, None] - shared)


def _same_person(lesser: Box, greater: Box) -> bool:
    return lesser.shared_area(greater) >= 0.6 * lesser.width * lesser.height
