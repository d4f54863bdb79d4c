"""The face cue: a mixture over detections (the tracking paper's eq. 20), any of which may be false."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import norm
from jaxtyping import Float

from bodyprior.cues.upper_body.face_detector import Face
from bodyprior.models.upper_body.body import Trunk, face_centre
from bodyprior.models.upper_body.model import TURN_SPREAD

FACE_COUNT = 6
CENTRE_SPREAD = np.sqrt(0.05)  # in half faces, as in eq. 20
SIZE_SPREAD = 0.15  # of the log radius
_MISSED = 0.05
_CLUTTER_VOLUME = 800.0  # over which a false detection could fall: square half faces times log size


class Faces(NamedTuple):
    """Detections, in image pixels. Padding has no odds."""

    centres: Float[np.ndarray, "2 face"]
    radii: Float[np.ndarray, " face"]
    """The head radius that each implies."""
    odds: Float[np.ndarray, " face"]
    looseness: Float[np.ndarray, " face"]
    """1 for a detection, and more for a rougher guess."""
    turns: Float[np.ndarray, "2 face"]


def mixture(faces: list[Face], radius_per_half_face: float) -> Faces:
    table = np.tile([0, 0, 1, 0, 1, 0, 1], (FACE_COUNT, 1)).astype(np.float32)
    for row, face in zip(table, faces, strict=False):
        row[:] = *face.square, face.probability / (1.01 - face.probability), face.looseness, *face.turn
    columns = table.T
    return Faces(
        columns[:2], columns[2] * np.float32(radius_per_half_face), columns[3], columns[4], columns[5:]
    )


def log_ratio(faces: Faces, trunk: Trunk) -> Float[Array, " particle"]:
    each = (faces.odds * faces.radii**2)[:, None] * _CLUTTER_VOLUME * densities(faces, trunk)
    facing = turn_densities(faces, trunk.turn) / norm.pdf(trunk.turn, 0, TURN_SPREAD)
    return jnp.log(_MISSED + (each * facing).sum(axis=0))


def turn_densities(faces: Faces, turn: Float[Array, " particle"]) -> Float[Array, "face particle"]:
    return norm.pdf(turn, *faces.turns[..., None])


def densities(faces: Faces, trunk: Trunk) -> Float[Array, "face particle"]:
    """Each detection's Gaussian over the face's centre and the log of the head's radius."""
    centre_spread, size_spread = (spread[:, None] for spread in _spreads(faces))
    x, y = (face_centre(trunk)[:, None] - faces.centres[..., None]) / centre_spread
    size = (jnp.log(trunk.radius) - jnp.log(faces.radii)[:, None]) / size_spread
    return jnp.exp(-(x**2 + y**2 + size**2) / 2) / ((2 * jnp.pi) ** 1.5 * centre_spread**2 * size_spread)


def draw(faces: Faces, chosen: Array, noise: Float[Array, "4 particle"]) -> tuple[Array, Array, Array]:
    """Face centres, head radii and turns from the `chosen` components, given standard-normal noise."""
    centre_spread, size_spread = (spread[chosen] for spread in _spreads(faces))
    centres, radii, turns = (
        jnp.asarray(each)[..., chosen] for each in (faces.centres, faces.radii, faces.turns)
    )
    return (
        centres + centre_spread * noise[:2],
        radii * jnp.exp(size_spread * noise[2]),
        turns[0] + turns[1] * noise[3],
    )


def _spreads(faces: Faces) -> tuple[Array, Array]:
    looseness = jnp.asarray(faces.looseness)
    return CENTRE_SPREAD * faces.radii * looseness, SIZE_SPREAD * looseness
