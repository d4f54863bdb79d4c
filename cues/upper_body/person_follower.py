"""Deciding with the network, frame by frame, whether the person is in view, and keeping it looking at them.

A whole picture is searched only when nobody is where the person was. Nothing here is a pose.
"""

from typing import NamedTuple

import numpy as np

from bodyprior.cues.network import Box, Look, Sighting, Square, find_people, look, next_square
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.upper_body import cuts
from bodyprior.cues.upper_body.face_detector import Image

WAIT_SECONDS = 1.0  # for a hidden person to reappear, before another may take their place
_SEARCH_SECONDS = 0.25  # between searches that find nobody
_SETTLED, _MISFRAMED = 0.06, 0.25  # how far the square may be from the best one, in sides


class Following(NamedTuple):
    """What one frame hands to the next."""

    square: Square | None = None
    seen_at: float = -np.inf
    thumbnail: cuts.Thumbnail | None = None
    searched_at: float = -np.inf
    searched: cuts.Thumbnail | None = None
    """The last picture in which a search found nobody."""
    others: tuple[Box, ...] = ()
    """Who else was there when the track began."""


class Followed(NamedTuple):
    look: Look
    sudden: bool
    """Whether this may be another shot or another person than in the last frame."""


def follow(
    state: Following,
    image: Image,
    time: float,
    backbone: Folder,
    box: Box | None = None,
    people: list[Sighting] | None = None,
) -> tuple[Following, Followed | None]:
    """`box` names the person to look at. `people` spares a search, if `search` has been given the same."""
    thumbnail = cuts.shrink(image)
    cut, last = cuts.is_cut(state.thumbnail, thumbnail), state.square
    state = state._replace(thumbnail=thumbnail)
    waiting = time - state.seen_at <= WAIT_SECONDS
    seen = None
    if box is not None:
        people = search(image, box, backbone) if people is None else people
        # With nobody in the box yet, wait there.
        seen, state = people[0].look if people else None, state._replace(square=box.square(), seen_at=time)
    else:
        if last is not None and waiting:
            seen = _look_again(image, last, backbone)
        due = time - state.searched_at >= _SEARCH_SECONDS and cuts.has_changed(state.searched, thumbnail)
        if seen is None and (cut or due):
            people = search(image, None, backbone) if people is None else people
            seen = _choose(people, last if waiting and not cut else None)
            if last is None:
                state = state._replace(others=tuple(person.box for person in people[1:]))
            nobody = seen is None and not waiting
            state = state._replace(searched_at=time, searched=thumbnail if nobody else None)
    if seen is None:
        return state, None
    best = next_square(seen)
    # A square that crept on every frame would make the maps flicker.
    square = seen.square if _gap(seen.square, best) < _SETTLED else best
    sudden = cut or last is None or not waiting or _gap(last, seen.square) > _MISFRAMED
    return state._replace(square=square, seen_at=time, searched=None), Followed(seen, sudden)


def search(image: Image, box: Box | None, backbone: Folder) -> list[Sighting]:
    return find_people(image, box, backbone, mirror=True)


def _look_again(image: Image, square: Square, backbone: Folder) -> Look | None:
    seen = look(image, square, backbone)
    if _gap(square, best := next_square(seen)) > _MISFRAMED:
        seen = look(image, best, backbone)
    return seen if seen.presence > 0 else None


def _choose(people: list[Sighting], near: Square | None) -> Look | None:
    """The most prominent person; or with `near`, only one of about that place and size."""
    if near is not None:
        people = sorted(
            (each for each in people if _gap(near, each.box.square()) < 0.5),
            key=lambda each: _gap(near, each.box.square()),
        )
    return people[0].look if people and people[0].look.presence > 0 else None


def _gap(one: Square, other: Square) -> float:
    return float(np.abs(one.box().corners - other.box().corners).max() / one.side)
