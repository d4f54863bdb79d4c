"""Labelled stills as the paper's cues meet them: a fitted pose, and a face square like the detector's."""

from typing import NamedTuple

import numpy as np

from bodyprior.cues.upper_body.window import HALF_FACE
from bodyprior.models.upper_body.body import build_trunk, face_centre
from bodyprior.models.upper_body.learned_prior import shipped_coefficients
from experiments.upper_body.fits import fit_stills
from experiments.upper_body.stills import Still, their_face

MOST_TURN, MOST_TILT = 50, 30
DETECTED = 200


class Framed(NamedTuple):
    still: Still
    square: np.ndarray
    pose: dict[str, np.ndarray]


def framed_stills(stills: list[Still], random: np.random.Generator) -> tuple[list[Framed], float]:
    """Those who face the camera; and the head's radius over half the width of a detected face.

    The detector is slow and misses many, so it runs on a few stills, and its errors there are lent to all.
    """
    pose, good = fit_stills(stills, shipped_coefficients(), seed=0)
    radii, centres = pose["head_radius"], np.asarray(face_centre(build_trunk(pose))).T
    good &= (
        (abs(pose["head_turn"]) < MOST_TURN)
        & (abs(pose["head_tilt"]) < MOST_TILT)
        & (radii > 0.8 * HALF_FACE)
    )
    training = np.flatnonzero(good & ~np.array([still.kept_back for still in stills]))
    errors = np.array(
        [
            np.r_[square[:2] - centres[index], square[2]] / radii[index]
            for index in training[:: max(1, len(training) // DETECTED)]
            if (square := their_face(stills[index])) is not None
        ]
    )
    print(f"{good.sum()} stills; squares at {errors.mean(0).round(2)} ± {errors.std(0).round(2)} radii")
    framed = [
        Framed(
            stills[index],
            np.r_[centres[index], 0] + radii[index] * random.choice(errors),
            {name: values[index] for name, values in pose.items()},
        )
        for index in np.flatnonzero(good)
    ]
    return framed, float(1 / np.median(errors[:, 2]))
