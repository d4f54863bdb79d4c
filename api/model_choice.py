"""Which body model suits a video: the whole body if the legs are in view, else the upper body in 3D."""

from itertools import islice

import numpy as np

from bodyprior.cues import keypoints
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.upper_body import face_follower, paper, person_follower
from bodyprior.evidence import ANKLES
from bodyprior.following import Shown
from bodyprior.footage import Footage

_EVERY_SECONDS, _MOST_LOOKS = 1.0, 120
_FACES_TALL = 13.0  # half faces from its middle down to a child's ankles; an adult has about 17
_SURE = 0.2


def legs_in_view(footage: Footage, cues: str | None, backbone: Folder) -> bool:
    """Of the first person to appear. The papers' cues can see legs only against an empty scene."""
    return _has_legs(footage, cues, backbone) and (cues != "paper" or footage.empty_scene is not None)


def _has_legs(footage: Footage, cues: str | None, backbone: Folder) -> bool:
    for frame in islice(footage.preview(_EVERY_SECONDS), _MOST_LOOKS):
        if frame.points is not None:
            if (seen := keypoints.prepare(frame.points, footage.size).seen > 0).any():
                return bool((seen & (frame.points[:, 2] > 0.5 * np.nanmax(frame.points[:, 2])))[ANKLES].any())
        elif cues == "paper":
            return _room_for_legs(frame, footage)
        else:
            people = person_follower.search(frame.pixels, footage.box, backbone)
            if frame is footage.first_frame:
                footage.first_frame = frame._replace(people=people)
            if people:
                look = people[0].look
                return bool(((look.inside > 0) & (look.peaks()[1] > _SURE))[ANKLES].any())
    return False


def _room_for_legs(frame: Shown, footage: Footage) -> bool:
    """All that the papers' cues can tell: that no face is too near to have its legs in the picture."""
    weights = paper.shipped_parameters().face_weights
    _, face = face_follower.follow(face_follower.Following(), frame.pixels, frame.time, weights, footage.box)
    return face is None or bool(face.square[1] + _FACES_TALL * face.square[2] < len(frame.pixels))
