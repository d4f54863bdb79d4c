"""From a frame, and what the user gave with it, to what the tracker's sampler sees."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jaxtyping import Float

from bodyprior.cues import keypoints
from bodyprior.cues.extra import ExtraCue, ExtraCues
from bodyprior.cues.network import Box, Sighting
from bodyprior.cues.network.pretrained import Folder
from bodyprior.cues.upper_body import (
    cuts,
    detected,
    face,
    face_follower,
    joint_maps,
    key_frames,
    paper,
    person_follower,
    stir,
)
from bodyprior.cues.upper_body.calibration import shipped_calibrations
from bodyprior.cues.upper_body.face_detector import Face, Image, face_colour, overlap
from bodyprior.errors import InputError
from bodyprior.inference.tracker.frames import Observation
from bodyprior.inference.tracker.motion import Stir
from bodyprior.inference.tracker.sampler import Seen
from bodyprior.models.upper_body.body import Body


class Observer:
    """Gives each frame's `Seen` in turn, or None where nobody is."""

    def __init__(self, cues: str | None, box: Box | None = None, backbone: Folder = None) -> None:
        self.cues, self.box, self.backbone = cues, box, backbone
        self.parameters = paper.shipped_parameters()
        self.face, self.person = face_follower.Following(), person_follower.Following()
        self.key: key_frames.KeyFrame | None = None
        self.last_detected: Face | None = None
        self.patch: stir.Patch | None = None
        self.points: np.ndarray | None = None
        self.trail: stir.Trail | None = None

    def __call__(
        self,
        image: Image,
        time: float,
        points: Float[np.ndarray, "21 3"] | None,
        extra: ExtraCues | None = None,
        people: list[Sighting] | None = None,
    ) -> Seen | None:
        """Where there are `points`, they say who the person is. `people` are as in `Shown`."""
        seen, patch, last_points = self._observe(image, time, points, people), self.patch, self.points
        last_trail, self.trail, self.patch, self.points = self.trail, None, None, points
        if seen is None:
            return None
        if extra:
            own = {name: ExtraCue(*pair).of(image) for name, pair in extra.items()}
            seen = seen._replace(observation=seen.observation._replace(extra=Partial(_for_each_body, own)))
        faces = seen.observation.faces
        if self.cues == "keypoints":
            moved = None if last_points is None or points is None else detected.moved(last_points, points)
        else:
            moved = patch and stir.moved_since(patch, image)
            if faces.odds[0] > 0:
                self.patch = stir.patch_around(image, np.r_[faces.centres[:, 0], faces.radii[0]])
        speeds = np.full(2, np.nan)
        if seen.arms is not None:
            self.trail, speeds = stir.arm_speeds(
                None if seen.sudden else last_trail, stir.Trail(time, seen.arms)
            )
        if seen.sudden or faces.odds[0] == 0:
            return seen
        moved, radius = np.nan if moved is None else moved, float(faces.radii[0])
        return seen._replace(
            stir=Stir(moved / radius, moved / np.sqrt(image[..., 0].size), tuple(speeds / radius))
        )

    def _observe(
        self,
        image: Image,
        time: float,
        points: Float[np.ndarray, "21 3"] | None,
        people: list[Sighting] | None,
    ) -> Seen | None:
        box, self.box = self.box, None
        if points is None:
            return (
                self._by_face(image, time, box)
                if self.cues == "paper"
                else self._by_network(image, time, box, people)
            )
        detections = keypoints.prepare(points, (image.shape[1], image.shape[0]))
        places, seen = detections.position.T, detections.seen > 0
        if not (faces := detected.rough_faces(places, seen)):
            self.last_detected = None
            return self._by_network(image, time, None) if self.cues is None else None
        last, self.last_detected = self.last_detected, faces[0]
        square = faces[0].square
        sudden = last is None or not overlap(last.square, square)
        quick, vagueness = detected.split_errors(detections)
        cues: list[Callable] = [Partial(detected.log_ratios, quick)]
        used = "keypoints"
        if self.cues == "paper":
            used = "paper+keypoints"
            sighting = paper.Sighting(square, face_colour(image, square), [], False)
            cues.append(self._paper_observation(image, sighting).cues)
        elif self.cues is None:
            around = Box.around(np.r_[places[seen], [square[:2] - square[2], square[:2] + square[2]]])
            framed = self.person.square and self.person.square.box().shared_area(around)
            astray = sudden or (framed or 0) < 0.5 * around.width * around.height
            if by_network := self._by_network(image, time, around if astray else None):
                used, vagueness = "learned+keypoints", by_network.observation.vagueness
                cues.append(by_network.observation.cues)
        proposals = _mixture(faces), detected.hand_blobs(places, seen, square[2])
        smooth, calibration = self.cues != "paper", shipped_calibrations()[used]
        observation = Observation(*proposals, Partial(_together, cues), smooth, calibration, vagueness)
        return Seen(observation, sudden, arms=_arms(places, seen))

    def _by_face(self, image: Image, time: float, box: Box | None) -> Seen | None:
        self.face, sighting = face_follower.follow(self.face, image, time, self.parameters.face_weights, box)
        return sighting and Seen(self._paper_observation(image, sighting), sighting.sudden)

    def _paper_observation(self, image: Image, sighting: paper.Sighting) -> Observation:
        evidence = paper.gather_evidence(image, sighting, self.parameters)
        cues = Partial(paper.log_ratios, evidence, self.parameters.ratios)
        return Observation(evidence.faces, evidence.blobs, cues, False, shipped_calibrations()["paper"])

    def _by_network(
        self, image: Image, time: float, box: Box | None, people: list[Sighting] | None = None
    ) -> Seen | None:
        if self.key and box is None and not cuts.is_cut(self.person.thumbnail, now := cuts.shrink(image)):
            self.key = key_frames.carry(self.key, image, time)
            if self.key:
                self.person = self.person._replace(thumbnail=now, seen_at=time)
                return _observe_reading(self.key.reading.shifted(self.key.shifts), sudden=False)
        self.key = None
        self.person, followed = person_follower.follow(self.person, image, time, self.backbone, box, people)
        if followed is None:
            return None
        reading = joint_maps.read(followed.look)
        self.key = key_frames.key_frame(reading, followed.look.square, image, time)
        return _observe_reading(reading, followed.sudden)


def _observe_reading(reading: joint_maps.Reading, sudden: bool) -> Seen | None:
    """None if too little of the upper body is in view to place it."""
    if not (faces := detected.rough_faces(reading.peaks, reading.inside)):
        return None
    observation = Observation(
        _mixture(faces),
        reading.hand_blobs(faces[0].square[2]),
        Partial(joint_maps.log_ratios, reading.maps),
        smooth=True,
        calibration=shipped_calibrations()["learned"],
        vagueness=reading.vagueness,
    )
    return Seen(observation, sudden, arms=_arms(reading.peaks, reading.inside))


def _arms(points: detected.Points, seen: np.ndarray) -> Float[np.ndarray, "joint side 2"]:
    return np.where(seen[:, None], points, np.nan)[[detected.ELBOWS, detected.WRISTS]]


def _mixture(faces: list[Face]) -> face.Faces:
    return face.mixture(faces, paper.shipped_parameters().radius_per_half_face)


def _together(cues: list[Callable], body: Body) -> dict[str, Array]:
    return {name: term for cue in cues for name, term in cue(body).items()}


@jax.jit
def _for_each_body(cues: dict[str, Partial], bodies: Body) -> dict[str, Array]:
    terms = {name: jax.vmap(log_ratio, -1)(bodies) for name, log_ratio in cues.items()}
    for name, term in terms.items():
        if term.ndim != 1:
            raise InputError(f"the cue {name!r} gives shape {term.shape[1:]} for a body: return one number")
    return terms
