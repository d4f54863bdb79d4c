"""What can be seen of a partly grown body: the self-occlusion that every contour cue shares.

A cue scores whatever is visible of all the parts grown so far. So when a nearer part grows over an
earlier one, the earlier terms change, and that change is the paper's correction ψ (eq. 9).
"""

from functools import cached_property
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from bodyprior.cues import raster
from bodyprior.cues.canvas import Canvas
from bodyprior.cues.maps import materialise
from bodyprior.models.shape.geometry import Body
from bodyprior.models.shape.topology import LANDMARKS, PARTS

BESIDE = 3.0
"""How far inside and outside the outline its two sides are sampled, in canvas pixels."""
Points = Float[Array, "2 side"]
SIDE_OWNERS = np.repeat(np.arange(len(PARTS)), LANDMARKS)
"""Sides are numbered part by part. Side k of a part runs from its landmark k to the next."""

_NEXT = np.roll(np.eye(LANDMARKS, dtype=np.float32), 1, axis=0)
_MIDDLE = (np.eye(LANDMARKS) + _NEXT) / 2
_OPPOSITE = (LANDMARKS - 2 - np.arange(LANDMARKS)) % LANDMARKS  # the two ends face themselves
_INTERIOR = np.where(
    np.arange(LANDMARKS) == _OPPOSITE,
    (_MIDDLE + 1 / LANDMARKS) / 2,
    0.7 * _MIDDLE + 0.3 * _MIDDLE[:, _OPPOSITE],
)


def per_side(values: Array) -> Array:
    """Each part's value, for each of its sides."""
    return jnp.repeat(values, LANDMARKS, axis=-1)


def of_next_side(values: Array) -> Array:
    return _mix(values, _NEXT)


def at_corners(values: Array) -> Array:
    """The mean over the two sides that meet at each landmark."""
    return _mix(values, _MIDDLE.T)


def _mix(values: Array, weights: np.ndarray) -> Array:
    """Weighted sums within each part, along the last axis."""
    mixed = jnp.matmul(values.reshape(-1, LANDMARKS), weights.astype(np.float32), precision="highest")
    return mixed.reshape(values.shape)


class Sight:
    """A body on the canvas. Properties are traced on first use, so a cue pays only for what it reads."""

    def __init__(self, body: Body, grown: Bool[Array, " part"], canvas: Canvas, viewpoints: int) -> None:
        self.body, self.grown, self.canvas, self.viewpoints = body, grown, canvas, viewpoints
        self.outline = materialise(canvas.from_image(body.outline.reshape(2, -1)))
        self.following = of_next_side(self.outline)
        self.side = self.following - self.outline
        self.length = jnp.sqrt(self.side[0] ** 2 + self.side[1] ** 2 + 1e-6)
        self.normal = materialise(jnp.stack([-self.side[1], self.side[0]]) / self.length)
        """Of unit length, pointing out of the part."""

    def nearest_view(self, views: int) -> Int[Array, ""]:
        """The body's viewpoint among a cue's own, which may be more or fewer than the model's."""
        return jnp.round(self.body.viewpoint * views / self.viewpoints).astype(int) % views

    def along(self, fraction: float) -> Points:
        return self.outline + fraction * self.side

    def beside(self, direction: int) -> Points:
        """Just outside (1) or inside (-1) the middle of each side."""
        return self.along(0.5) + direction * BESIDE * self.normal

    @cached_property
    def interior(self) -> Points:
        """A point of the part for each side: part of the way across its quadrangle, or in from its end."""
        return _mix(self.outline, _INTERIOR)

    @cached_property
    def area_share(self) -> Float[Array, " side"]:
        """The area of each side's part, shared evenly among its sides."""
        return jnp.abs(_mix(self.along(0.5)[0] * self.side[1], np.full_like(_NEXT, 1 / LANDMARKS)))

    @cached_property
    def _masks(self) -> tuple[Array, raster.Mask]:
        sides = raster.describe_sides(
            self.canvas.in_cells(self.outline), self.canvas.in_cells(self.following)
        )
        sides = jnp.where(per_side(self.grown), jax.lax.stop_gradient(sides), 0).reshape(
            -1, len(PARTS), LANDMARKS
        )
        parts = jnp.arange(len(PARTS))
        nearest_first = jnp.sum((self.body.depth_rank == parts[:, None]) * parts, axis=1)
        return raster.stack_up(sides[:, nearest_first])

    @property
    def union(self) -> raster.Mask:
        """The cells that any grown part covers, each counted once."""
        return self._masks[1]

    def sees(self, points: Points) -> Bool[Array, " side"]:
        """Whether each side's point is grown, in the picture, and behind no nearer part."""
        hidden = raster.covers(self._masks[0], per_side(self.body.depth_rank), self.canvas.in_cells(points))
        return materialise(per_side(self.grown) & self.canvas.shows(points, margin=BESIDE + 1) & ~hidden)

    @cached_property
    def interior_seen(self) -> Bool[Array, " side"]:
        return self.sees(self.interior)

    @cached_property
    def side_seen(self) -> Bool[Array, " side"]:
        """Tested just inside the side, so that two parts on one image edge do not both claim it."""
        return self.sees(self.beside(-1))

    @cached_property
    def exposed(self) -> Bool[Array, " side"]:
        """Whether a side lies against the background and not against another part."""
        return materialise(~raster.covers(self.union, 0, self.canvas.in_cells(self.beside(1))))


class Cue(Protocol):
    """A pytree of arrays made once per image, which scores a body against an image of nobody."""

    def measure(self, sight: Sight) -> Any:
        """The few numbers that the log ratio depends on. The sampler keeps them with each particle."""

    def log_ratio(self, measured: Any, sharpness: Array) -> Float[Array, ""]:
        """The weighted log-likelihood ratio, annealed: `sharpness` is ξ, rising to 1.

        At ξ = 0 it must be 0, unless the cue is `Steady`: then it may not have been measured.
        """


class Tempered(NamedTuple):
    """A cue from a pytree whose `score(sight)` is a log ratio, annealed by an exponent (section 3.1)."""

    evidence: Any
    weight: Float[np.ndarray, ""] | np.float32

    def measure(self, sight: Sight) -> Float[Array, ""]:
        return self.evidence.score(sight)

    def log_ratio(self, measured: Float[Array, ""], sharpness: Array) -> Float[Array, ""]:
        return jnp.where(sharpness > 0, self.weight * sharpness * measured, 0)  # 0 times -inf is NaN


class Steady(Tempered):
    """A cheap cue about points, which is never annealed: under a soft one a rare pose would die out.

    With one of these, the body grows by it alone, and the other cues come in once it is whole.
    """

    def log_ratio(self, measured: Float[Array, ""], sharpness: Array) -> Float[Array, ""]:
        return self.weight * measured
