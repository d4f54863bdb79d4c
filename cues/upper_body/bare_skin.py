"""The tracker's skin cue: the pattern of skin, and of the chest's colours, on and around the body.

A learned ratio reads the pattern, so that sleeves, bare arms and the end of a hand all count as they should.
Skin that something nearer covers gives no evidence, so no pixel speaks for two segments.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from bodyprior.cues.upper_body.skin_blobs import FACE_AND_NECK, Map
from bodyprior.cues.upper_body.window import Window, between, heading, read, strip
from bodyprior.models.upper_body.body import Body, face_centre
from bodyprior.models.upper_body.rotations import dot
from bodyprior.models.upper_body.support import Visible

_USUAL = 0.25  # subtracted, so that 0 can stand for "not seen"
_ACROSS = np.array([-1.0, -0.45, 0, 0.45, 1.0], np.float32)  # in head radii, as are the next two
_PAST_WRIST = np.array([0, 0.5, 1.0, 1.6, 2.3], np.float32)
_ON_FACE = np.array([0.35, 0.8, 1.3], np.float32)


class SkinMaps(NamedTuple):
    head: Map
    arms: Map
    """Without the head's own skin."""
    clothes: Map


def skin_maps(skin: Map, clothes: Map, inside: Bool[np.ndarray, "size size"]) -> SkinMaps:
    whole = (skin - _USUAL) * inside
    return SkinMaps(whole, whole * ~FACE_AND_NECK, clothes * inside)


def features(window: Window, maps: SkinMaps, body: Body, visible: Visible) -> dict[str, Array]:
    """What each learned ratio reads, as (feature, side, particle)."""
    trunk = body.trunk
    across = trunk.radius * _ACROSS[:, None]

    def along(values: Map, stations: Array, direction: Array, offsets: Array, share: Array) -> Array:
        return read(window, values, strip(stations, direction, offsets)).reshape(-1, *share.shape) * share

    upper, lower = heading(trunk.shoulders, body.elbows), heading(body.elbows, body.wrists)
    # Hands are about as thick as they are long, so they shorten less than the forearm does.
    hand_unit = 0.6 * (body.hands - body.wrists)[:2] + 0.5 * trunk.radius * lower
    on_hand = body.wrists[:2, None] + _PAST_WRIST[:, None, None] * hand_unit[:, None]
    on_upper = between(trunk.shoulders, body.elbows, (0.5, 0.9))
    on_lower = between(body.elbows, body.wrists, (0.3, 0.7))
    below_chin = (body.hands[:2] - face_centre(trunk)[:, None]) / trunk.radius - jnp.array([0, 2.1])[
        :, None, None
    ]
    arm = [
        along(maps.arms, on_upper, upper, across[::2], visible.upper_arm),
        along(maps.arms, on_lower, lower, across, visible.forearm),
        along(maps.arms, on_hand, lower, across, visible.hand),
        along(maps.clothes, on_upper, upper, across[::2], visible.upper_arm),
        along(maps.clothes, on_lower, lower, across[::2], visible.forearm),
        along(maps.clothes, on_hand[:, ::2], lower, across[2:3], visible.hand),
        jnp.exp(-dot(below_chin, below_chin) / 2)[None],  # skin at the neckline is seldom a hand
    ]
    side = between(
        trunk.shoulders, trunk.hips + (trunk.shoulders - trunk.neck[:, None]) / 2, (-0.15, 0.05, 0.6)
    )
    torso = along(
        maps.clothes, side, heading(trunk.shoulders, trunk.hips), across[::2], jnp.ones_like(upper[0])
    )
    down = jnp.repeat(trunk.head_frame[:2, 1, None], 2, axis=1)
    on_face = (
        face_centre(trunk)[:, None, None]
        + jnp.array([-0.3, 0.5, 1.3])[:, None, None] * (trunk.radius * down)[:, None]
    )
    face = along(maps.head, on_face, down, trunk.radius * _ON_FACE[:, None], jnp.ones_like(visible.hand))
    return {"arm": jnp.concatenate(arm), "head": face, "torso": torso}
