"""A mask's boundary as evidence: the body reaches it everywhere, and does not go beyond it.

It stands in for the silhouette's pixel counts where the mask is good. Those jump from pixel to pixel,
whereas distances are smooth, so a Hamiltonian move can take the whole body at once.
"""

from typing import Any, NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from bodyprior.cues.canvas import Canvas
from bodyprior.cues.maps import interpolate, materialise, read_at, rows_of
from bodyprior.cues.sight import Sight, at_corners, of_next_side, per_side
from bodyprior.models.keypoints import KEYPOINTS, SIDES
from bodyprior.models.shape.topology import FAR_POINTS, IS_LIMB, LANDMARKS, PARTS

POINTS = 96
SLACK, MARGIN, FAR = 3.0, 1.0, 20.0
"""In canvas pixels: where a miss starts to count, how far the body may stick out, and as far as nobody."""
HIDDEN, HIDDEN_LIMB, HIDDEN_GUESS = 25.0, 15.0, 1.0
"""The cost at which a part beyond the mask is taken to be behind something; less if its joint is a guess."""
_GUESSED_REACH, _GUESSED_WORTH = 20.0, 0.2  # of the boundary around a guessed wrist
_WRISTS = [KEYPOINTS.index(f"{side}_wrist") for side in SIDES]
_SHORTEST_LOOP = 24
_NUMBER_BITS = 7


class Outline(NamedTuple):
    boundary: Float[np.ndarray, "2 point"]
    length: Float[np.ndarray, " point"]
    """Of the boundary that each point stands for."""
    slack: Float[np.ndarray, " point"]
    """Wider where the mask is unsure of its edge."""
    beyond: Float[np.ndarray, "side side"]
    """The cost of each pixel of a body's outline that lies here."""
    hidden: Float[np.ndarray, " part"]

    @classmethod
    def prepare(cls, probability: Float[np.ndarray, "side side"], canvas: Canvas) -> "Outline":
        smooth, shown = cv2.GaussianBlur(probability, (0, 0), 0.8), canvas.shown().astype(np.uint8)
        # Where the picture cuts the person off, the mask's edge is not theirs.
        within = cv2.erode(shown, np.ones((7, 7)), borderValue=0)
        loops = cv2.findContours((smooth > 0.5) * shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        pixels = np.concatenate(
            [np.zeros((1, 2), int), *(own[:, 0] for own in loops if len(own) > _SHORTEST_LOOP)]
        )
        pixels = np.r_[pixels[within[pixels[:, 1], pixels[:, 0]] > 0], pixels[:1]]
        column, row = pixels[((np.arange(POINTS) + 0.5) / POINTS * (len(pixels) - 1)).astype(int)].T
        gradient = np.stack(np.gradient(smooth)[::-1])[:, row, column]
        steepness = np.hypot(*gradient) + 0.01
        boundary = np.stack([column, row]) + (0.5 - smooth[row, column]) * gradient / steepness**2
        distance = cv2.distanceTransform((smooth < 0.2).view(np.uint8), cv2.DIST_L2, 5)
        beyond = cv2.GaussianBlur(
            np.log1p((np.clip(distance - MARGIN, 0, FAR) / SLACK) ** 2) * within, (0, 0), 0.8
        )
        fields = (
            boundary,
            np.full(POINTS, (len(pixels) - 1) / POINTS),
            np.hypot(SLACK, 0.6 / steepness),
            beyond,
            np.full(len(PARTS), HIDDEN),
        )
        return cls(*(np.asarray(field, np.float32) for field in fields))

    def guessed_at(self, points: Float[np.ndarray, "2 point"], vagueness: np.ndarray) -> "Outline":
        """For the network's mask, which around a joint that it guesses is a guess too."""
        hidden = HIDDEN_LIMB * (HIDDEN_GUESS / HIDDEN_LIMB) ** vagueness[FAR_POINTS]
        gaps = np.sum((self.boundary[..., None] - points[:, None, _WRISTS]) ** 2, axis=0)
        guessed = np.max(vagueness[_WRISTS] * np.exp(-gaps / (2 * _GUESSED_REACH**2)), axis=1)
        return self._replace(
            length=np.asarray(self.length * (1 - (1 - _GUESSED_WORTH) * guessed), np.float32),
            hidden=np.asarray(np.where(IS_LIMB, hidden, HIDDEN), np.float32),
        )

    def score(self, sight: Sight) -> Float[Array, ""]:
        x, y = rows_of(sight.outline)
        across, down = materialise((of_next_side(x) - x, of_next_side(y) - y))
        cost = interpolate(self.beyond, 0, x, y) * at_corners(jnp.sqrt(across**2 + down**2 + 1e-6))
        sticking_out = jnp.where(sight.grown, materialise(cost).reshape(-1, LANDMARKS).sum(axis=1), 0)

        sides = jnp.where(per_side(sight.grown), x, 1e3), y, across, down
        nearest = _nearest_side(jax.lax.stop_gradient(sides), self.boundary)
        own = rows_of(read_at(jnp.stack(materialise(sides), axis=1), nearest), axis=1)
        squared = _squared_distance(self.boundary, *own, _inverse_square(*own[2:]))
        reached = jnp.log1p((FAR / self.slack) ** 2) - jnp.log1p(squared / self.slack**2)
        return jnp.sum(self.length * reached) + jnp.sum(self.hidden * jnp.expm1(-sticking_out / self.hidden))


def _inverse_square(across: Array, down: Array) -> Array:
    return 1 / (across**2 + down**2 + 1e-3)


def _squared_distance(points: np.ndarray, *side: Array) -> Float[Array, " point"]:
    """To a segment, given as its start, its vector and `_inverse_square` of that."""
    x, y, across, down, inverse_square = side
    gap_x, gap_y = points[0] - x, points[1] - y
    along = (gap_x * across + gap_y * down) * inverse_square
    along = jax.lax.stop_gradient(jnp.where(along > 0, jnp.where(along < 1, along, 1), 0))  # at a minimum
    return (gap_x - along * across) ** 2 + (gap_y - along * down) ** 2


def _nearest_side(sides: tuple[Float[Array, " side"], ...], points: np.ndarray) -> Int[Array, " point"]:
    """A side's number rides in the low bits of its distance: XLA vectorises a minimum, not an argmin."""

    def nearer(best: Array, part: tuple[Any, list[Array]]) -> tuple[Array, None]:
        for number in range(LANDMARKS):
            squared = _squared_distance(points, *(own[number] for own in part[1]))
            bits = jax.lax.bitcast_convert_type(squared, jnp.int32)
            best = jnp.minimum(best, bits >> _NUMBER_BITS << _NUMBER_BITS | part[0] + number)
        return best, None

    by_part = [own.reshape(-1, LANDMARKS) for own in (*sides, _inverse_square(*sides[2:]))]
    parts = LANDMARKS * np.arange(len(PARTS), dtype=np.int32), by_part
    start = jnp.full(POINTS, 2**31 - 2**_NUMBER_BITS, jnp.int32)
    return jax.lax.scan(nearer, start, parts)[0] % 2**_NUMBER_BITS
