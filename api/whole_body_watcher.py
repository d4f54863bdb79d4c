"""Finding the same whole person in frame after frame, as `locating` does in one picture."""

from typing import NamedTuple

import numpy as np

from bodyprior.cues import keypoints
from bodyprior.cues.network import Box
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.upper_body import person_follower
from bodyprior.errors import InputError
from bodyprior.evidence import LEARNED_CUES, PAPER_CUES
from bodyprior.following import Shown
from bodyprior.footage import Footage
from bodyprior.locating import Inputs, Person, locate

_SAME_PERSON = 0.2  # of a box, shared with the last one
_SEARCHED = 0.3  # of a box's height, to each side of it


class Sighted(NamedTuple):
    inputs: Inputs
    person: Person
    sudden: bool
    """Whether this may be another shot or another person than in the last frame."""


class _State(NamedTuple):
    start: Box | None
    """The user's box, until it has been used."""
    last: Box | None = None
    seen_at: float = -np.inf
    network: person_follower.Following = person_follower.Following()


class Watcher:
    def __init__(self, footage: Footage, cues: str | None, backbone: Folder) -> None:
        own = {None: LEARNED_CUES, "paper": PAPER_CUES, "keypoints": ()}[cues]
        self.names = [*own, *["keypoints"] * (footage.first_frame.points is not None)]
        self.learned, self.backbone, self.state = cues is None, backbone, _State(footage.box)
        self.background = footage.empty_scene if cues == "paper" else None
        if cues == "paper" and self.background is None:
            raise InputError(
                "the paper's cues need the empty scene for a whole body, and this video does not show it: "
                "pass a background, or use the default cues"
            )

    @property
    def others(self) -> tuple[Box, ...]:
        return self.state.network.others

    def see(self, frame: Shown) -> Sighted | None:
        if frame.is_corrupt:
            return None
        inputs, box = Inputs(frame.pixels, self.background), self.state.start
        if frame.points is not None:
            inputs = inputs._replace(detections=keypoints.prepare(frame.points, inputs.size))
        last = self.state.last if frame.time - self.state.seen_at <= person_follower.WAIT_SECONDS else None
        pointed = locate(inputs._replace(background=None))
        sudden = False
        if self.learned:
            if pointed and not _alike(last, Box(*pointed.box)):
                box = Box(*pointed.box)
            network, followed = person_follower.follow(
                self.state.network, frame.pixels, frame.time, self.backbone, box, frame.people
            )
            self.state = self.state._replace(network=network, start=None)
            person = followed and Person(followed.look.box(), followed.look)
            sudden = bool(followed and followed.sudden)
        elif self.background is None:
            person = pointed
        else:
            person = locate(inputs._replace(box=None if pointed else _widened(last) if last else box))
        if person is None:
            return None
        found = Box(*map(float, person.box))
        self.state = self.state._replace(start=None, last=found, seen_at=frame.time)
        return Sighted(inputs, person, sudden or not _alike(last, found))


def _alike(last: Box | None, box: Box) -> bool:
    return last is not None and _widened(last).shared_area(box) > _SAME_PERSON * box.width * box.height


def _widened(box: Box) -> Box:
    return Box.around(box.corners + _SEARCHED * box.height * np.array([[-1, -0.3], [1, 0.3]]))
