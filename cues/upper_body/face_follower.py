"""Deciding, frame by frame, whether the person is in view and where their face is.

A whole picture is searched only when the face is not where it was. A face that the detector misses is
followed by its own last appearance or, for a moment, by its colour alone. Nothing here is a pose: the
result places the window of evidence, and its detections are the face cue's mixture.
"""

from typing import NamedTuple

import cv2
import numpy as np

from bodyprior.cues.network import Box
from bodyprior.cues.skin_colour import SkinColour
from bodyprior.cues.upper_body import cuts
from bodyprior.cues.upper_body import face_detector as detector
from bodyprior.cues.upper_body.face_detector import Face, Image, Square
from bodyprior.cues.upper_body.head_in_box import guess_head, is_in_box
from bodyprior.cues.upper_body.paper import Sighting

LEAST_PROBABILITY = 0.15
_SURE = 0.9
_LEAST_LIKENESS, _CLOSE_LIKENESS = 0.7, 0.88
_DETECT_SECONDS = 0.12  # for which a close match stands in for the detector, which is slow
_COLOUR_ALONE_SECONDS = 1.0
_WAIT_SECONDS = 1.0  # for a hidden person to reappear, before another may take their place
_SEARCH_SECONDS = 0.3  # between thorough searches that find nobody
_ANY_TURN = (0.0, 60.0)


class Person(NamedTuple):
    square: Square
    skin: SkinColour
    template: Image
    probability: float
    turn: tuple[float, float]
    detected_at: float
    recognised_at: float
    seen_at: float


class Following(NamedTuple):
    """What one frame hands to the next."""

    person: Person | None = None
    thumbnail: cuts.Thumbnail | None = None
    time: float = -np.inf
    searched_at: float = -np.inf


def follow(
    state: Following, image: Image, time: float, weights: np.ndarray, box: Box | None = None
) -> tuple[Following, Sighting | None]:
    """`box` names the person to start on. The sighting is None where nobody is seen."""
    thumbnail = cuts.shrink(image)
    cut = cuts.is_cut(state.thumbnail, thumbnail)
    person, searched_at = state.person, state.searched_at

    faces = _in_box(image, weights, box) if box is not None else []
    if person and not faces:
        faces = _near(image, person, weights, time)
    doubtful = not faces or (cut and faces[0].looseness > 1) or (person and person.probability < _SURE)
    if box is None and doubtful:
        thorough = cut or time - searched_at > _SEARCH_SECONDS * (10 if faces else 1)
        if thorough or not faces:
            found = _search(image, weights, thorough, cut)
            faces = _choose(faces, found, None if cut else person, time)
        searched_at = time if thorough else searched_at

    sighting = None
    if faces:
        same = person is not None and bool(detector.overlap(faces[0].square, person.square))
        sudden = cut or not same or person is None or person.seen_at != state.time
        person = _updated(person if same and not cut else None, image, faces[0], time)
        # The chosen face is known to be there, whatever the detector thinks of it.
        faces = [faces[0]._replace(probability=max(faces[0].probability, _SURE)), *faces[1:]]
        sighting = Sighting(person.square, person.skin, faces, sudden)
    elif person and not cut and _still_there(image, person, time, state.time):
        person = person._replace(seen_at=time)
        sighting = Sighting(person.square, person.skin, [], False)
    return Following(person, thumbnail, time, searched_at), sighting


def _search(image: Image, weights: np.ndarray, thorough: bool, cut: bool) -> list[Face]:
    """The finest search is too slow for every frame in which nobody is."""
    stages = [
        (detector.QUICK, _SURE),
        (detector.THOROUGH, LEAST_PROBABILITY),
        (detector.FINE, LEAST_PROBABILITY),
    ]
    for search, least in stages[: 1 + thorough + cut]:
        if faces := [
            face for face in detector.find_faces(image, weights, search) if face.probability > least
        ]:
            return faces
    return []


def _choose(near: list[Face], found: list[Face], person: Person | None, time: float) -> list[Face]:
    """Stay with the person, unless they are gone or were probably never there."""
    if person is None:
        return found or near
    own = [face for face in found if _could_be(face, person, time)]
    if near or own:
        mistaken = found and not own and found[0].probability > _SURE and person.probability < 0.5
        return found if mistaken else own or near
    return found if time - person.seen_at > _WAIT_SECONDS or person.probability < 0.5 else []


def _could_be(face: Face, person: Person, time: float) -> bool:
    half_faces = np.linalg.norm(face.square[:2] - person.square[:2]) / person.square[2]
    similar = abs(np.log(face.square[2] / person.square[2])) < 0.4
    return bool(similar and half_faces < 3 + 5 * min(time - person.seen_at, _WAIT_SECONDS))


def _in_box(image: Image, weights: np.ndarray, box: Box) -> list[Face]:
    faces = [
        face for face in detector.find_faces(image, weights, detector.THOROUGH) if is_in_box(face.square, box)
    ]
    likely = [face for face in faces if face.probability > LEAST_PROBABILITY]
    return likely[:1] or [Face(guess_head(image, box), _SURE, 2.0, _ANY_TURN)]


def _near(image: Image, person: Person, weights: np.ndarray, time: float) -> list[Face]:
    """The face where the last one's appearance fits best: a detection if there is one, else that match."""
    square, likeness = _match(image, person)
    recognised = likeness > _LEAST_LIKENESS
    just_detected = likeness > _CLOSE_LIKENESS and time - person.detected_at < _DETECT_SECONDS
    examined = None if just_detected else detector.examine(image, square if recognised else person.square)
    if examined and (face := detector.classify(examined, weights)).probability > LEAST_PROBABILITY:
        return [face]
    return [Face(square, person.probability, 1.5, person.turn)] if recognised else []


def _match(image: Image, person: Person) -> tuple[Square, float]:
    step = person.square[2] / 10
    area = detector.cut_out(image, person.square[:2], step, 56)
    _, likeness, _, corner = cv2.minMaxLoc(cv2.matchTemplate(area, person.template, cv2.TM_CCOEFF_NORMED))
    shift = (np.array(corner) - (len(area) - len(person.template)) / 2) * step
    # OpenCV calls a featureless template a perfect match for anything.
    return person.square + np.r_[shift, 0], likeness if person.template.std(axis=(0, 1)).max() > 2 else 0.0


def _updated(person: Person | None, image: Image, face: Face, time: float) -> Person:
    if person and face.looseness > 1:  # a template renewed from its own matches would drift off the face
        return person._replace(square=face.square, recognised_at=time, seen_at=time)
    square, skin, probability = face.square, detector.face_colour(image, face.square), face.probability
    if person:
        square = np.r_[square[:2], 0.7 * person.square[2] + 0.3 * square[2]]
        skin = SkinColour(*(0.8 * old + 0.2 * new for old, new in zip(person.skin, skin, strict=True)))
        probability = max(probability, person.probability)
    template = detector.cut_out(image, square[:2], square[2] / 10, 24)
    return Person(square, skin, template, probability, face.turn, time, time, time)


def _still_there(image: Image, person: Person, time: float, last_time: float) -> bool:
    """Whether the place where the face was still has its colour, as when a hand passes before it."""
    middle, around = detector.skin_share(image, person.square, person.skin)
    recent = person.seen_at == last_time and time - person.recognised_at < _COLOUR_ALONE_SECONDS
    return recent and middle > max(0.4, around + 0.2)
