"""The support maps M_i of the tracking paper's eq. 1: which of the eight segments is seen at a point.

Each segment is a cylinder with round ends. The maps are evaluated only where a cue looks.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier
from jaxtyping import Bool, Float

from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.upper_body.body import Body, keypoints_in_space
from bodyprior.models.upper_body.rotations import dot, length

HEAD, TORSO, UPPER_ARMS, FOREARMS, HANDS = 0, 1, (2, 3), (4, 5), (6, 7)
_LIMB_RADII = np.repeat([0.5, 0.4, 0.4], 2)  # in head radii
_RIM = 0.25  # in head radii: how far behind the head's centre a point on it still shows
_STATIONS = np.array([0.2, 0.5, 0.8])


class Segments(NamedTuple):
    start: Float[Array, "3 segment particle"]
    end: Float[Array, "3 segment particle"]
    radius: Float[Array, "segment particle"]


class Visible(NamedTuple):
    """The share of each contour that no nearer segment covers, as (side, particle)."""

    shoulder: Array
    flank: Array
    upper_arm: Array
    forearm: Array
    hand: Array


def segments(body: Body) -> Segments:
    trunk = body.trunk
    half_width = length(trunk.shoulders[:, 0] - trunk.neck)
    turned = trunk.torso_frame[2, 0] ** 2
    torso_radius = 0.85 * jnp.sqrt(half_width**2 * (1 - turned) + (trunk.depth / 2) ** 2 * turned)
    crown = 0.3 * trunk.radius * trunk.head_frame[:, 1]
    chest = trunk.neck + 0.7 * torso_radius * trunk.torso_frame[:, 1]
    waist = (trunk.hips[:, 0] + trunk.hips[:, 1]) / 2
    starts = [(trunk.head - crown)[:, None], chest[:, None], trunk.shoulders, body.elbows]
    ends = [(trunk.head + crown)[:, None], waist[:, None], body.elbows, body.wrists]
    spread = (body.hands - body.wrists) / 2
    radii = [0.9 * trunk.radius[None], torso_radius[None], _LIMB_RADII[:, None] * trunk.radius]
    parts = Segments(
        jnp.concatenate([*starts, body.hands - spread], axis=1),
        jnp.concatenate([*ends, body.hands + spread], axis=1),
        jnp.concatenate(radii),
    )
    return optimization_barrier(parts)


def covered(
    parts: Segments, points: Float[Array, "3 *point particle"], by: Bool[np.ndarray, "segment *point"]
) -> Bool[Array, "*point particle"]:
    """Whether one of the segments that `by` allows lies in front of each point."""
    hidden, axes = jnp.zeros(points.shape[1:]), parts.end - parts.start
    axes, inverses = optimization_barrier((axes, 1 / (dot(axes[:2], axes[:2]) + 1e-6)))
    for index, allowed in enumerate(by):
        offset, axis = [points[i] - parts.start[i, index] for i in range(3)], axes[:, index]
        along = jnp.clip((offset[0] * axis[0] + offset[1] * axis[1]) * inverses[index], 0, 1)
        x, y, behind = (offset[i] - along * axis[i] for i in range(3))
        covers = (x**2 + y**2 < parts.radius[index] ** 2) & (behind > 0)
        # One segment at a time: XLA does not vectorise a loop over them all.
        hidden = optimization_barrier(hidden + jnp.where(covers, allowed[..., None].astype("f4"), 0))
    return hidden > 0


def visible_shares(body: Body) -> Visible:
    trunk, parts = body.trunk, segments(body)
    collar = jnp.broadcast_to(trunk.neck[:, None], trunk.shoulders.shape)
    armpits = (2 * trunk.shoulders + trunk.hips) / 3
    start = jnp.concatenate([collar, armpits, parts.start[:, 2:]], axis=1)
    end = jnp.concatenate([trunk.shoulders, trunk.hips, parts.end[:, 2:]], axis=1)
    points = optimization_barrier(start[:, None] + _STATIONS[:, None, None] * (end - start)[:, None])
    seen = 1 - covered(parts, points, _OCCLUDERS[:, None]).astype(float)
    shares = optimization_barrier(sum(seen[1:], start=seen[0]) / len(_STATIONS))
    return Visible(*shares.reshape(len(Visible._fields), 2, -1))


def covered_keypoints(body: Body) -> Bool[Array, "particle 17"]:
    """Whether the body hides each of its own keypoints, or turns it away."""
    points = keypoints_in_space(body)
    by = np.ones((8, points.shape[1]), bool)
    by[HEAD, :5] = by[TORSO, 11:] = False
    for side in range(2):
        upper, forearm, hand = UPPER_ARMS[side], FOREARMS[side], HANDS[side]
        by[upper, 5 + side] = by[[upper, forearm], 7 + side] = by[[forearm, hand], 9 + side] = False
    away = (points[2] > _RIM * body.trunk.radius) & ~by[HEAD, :, None]
    return jnp.pad(covered(segments(body), points, by) | away, [(0, len(KEYPOINTS) - len(away)), (0, 0)]).T


def _occluders() -> Bool[np.ndarray, "segment contour"]:
    """A segment hides neither itself nor the one that it is joined to, where they always overlap."""
    table = np.ones((8, len(Visible._fields), 2), bool)
    for side in range(2):
        upper, forearm, hand = UPPER_ARMS[side], FOREARMS[side], HANDS[side]
        own = [HEAD, TORSO, upper], [TORSO], [upper, forearm], [upper, forearm, hand], [forearm, hand]
        for contour, joined in enumerate(own):
            table[joined, contour, side] = False
    return table.reshape(8, -1)


_OCCLUDERS = _occluders()
