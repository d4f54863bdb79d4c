"""The interface between `track`'s loop and a body model's tracker."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, UInt8

from bodyprior.cues.network import Sighting
from bodyprior.posterior import Groups
from bodyprior.saved_state import Arrays


class Shown(NamedTuple):
    """One input frame of a tracker."""

    number: int
    """The frame's index in the source."""
    time: float
    pixels: UInt8[np.ndarray, "height width 3"]
    points: Float[np.ndarray, "21 3"] | None
    """Another detector's keypoints."""
    people: list[Sighting] | None = None
    """The network's detections, if it has already run on this frame."""
    is_corrupt: bool = False
    """If true, the frame is no evidence: a tracker uses neither `pixels` nor `points`, and gives no row."""


class Row(NamedTuple):
    """One finished frame. Its variables have no time axis; draws start with (chain, draw)."""

    number: int
    groups: Groups


class Follower(Protocol):
    """Follows one person under one body model. A frame for which it gives no row is `blank`."""

    model: str
    labels: Mapping[str, Any]
    """The labels of its own axes."""

    def blank(self) -> Groups:
        """Every variable of a row, as it is where nobody is seen. `estimate` must have `found`."""

    def add(self, frame: Shown) -> Iterable[Row]:
        """The frames that this one lets it finish, in order. They may be much earlier ones."""

    def finish(self) -> Iterable[Row]:
        """The rest."""

    def overall(self) -> Groups:
        """What belongs to the whole track, asked for at the end. `estimate` must have `others`."""

    def state(self) -> Arrays:
        """All that a new follower with the same arguments needs to go on: see `saved_state.pack`."""

    def restore(self, state: Arrays) -> None: ...
