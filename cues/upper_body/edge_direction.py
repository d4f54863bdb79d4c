"""The tracker's edge cue: does the gradient cross each visible contour at a right angle?

The tracking paper's eq. 21 averages exp(cos 2(α - α₀)) along a contour, which spans only 1/e to e and
ignores how strong an edge is. Here cos 2(α - α₀) is weighted by strength and averaged along several lines
beside the segment, since sleeves vary in width. A learned ratio reads that profile.
"""

import cv2
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.maps import gradient_tensor
from bodyprior.cues.upper_body.face_detector import Image
from bodyprior.cues.upper_body.window import HALF_FACE, Window, between, heading, read, strip
from bodyprior.models.upper_body.body import Body
from bodyprior.models.upper_body.rotations import length
from bodyprior.models.upper_body.support import Visible

_BRIGHTEN = np.rint(255 * (np.arange(256) / 255) ** 0.6).astype(np.uint8)  # dark clothes have faint edges
_USUAL_STRENGTH = 0.35  # subtracted, so that 0 can stand for "not seen"
_OFFSETS = np.linspace(-1.05, 1.05, 7, dtype=np.float32)  # in head radii
_STATIONS = (0.2, 0.45, 0.7, 0.95)


def edge_maps(pixels: Image, inside: Bool[np.ndarray, "size size"]) -> Float[np.ndarray, "3 size size"]:
    """Strength from 0 to 1 times cos 2α and sin 2α, and strength itself."""
    xx, xy, yy = cv2.split(gradient_tensor(cv2.LUT(pixels, _BRIGHTEN), 0.6))
    energy = xx + yy
    nearby = cv2.blur(energy, (int(1.5 * HALF_FACE) | 1,) * 2)
    scaled = cv2.merge([xx - yy, 2 * xy, energy]) / (energy + 0.5 * nearby + 2)[..., None]
    maps = np.moveaxis(cv2.GaussianBlur(scaled, (0, 0), 0.8), -1, 0)
    return np.stack([maps[0], maps[1], maps[2] - _USUAL_STRENGTH]) * inside


def features(window: Window, maps: np.ndarray, body: Body, visible: Visible) -> dict[str, Array]:
    """What each learned ratio reads, as (feature, side, particle)."""
    trunk = body.trunk
    offsets = trunk.radius * _OFFSETS[:, None]

    def profile(start: Array, end: Array, share: Array) -> Array:
        direction = heading(start, end)
        points = strip(between(start, end, _STATIONS), direction, offsets)
        cosine, sine, strength = (read(window, values, points) for values in maps)
        x, y = direction
        crossing = cosine * (y**2 - x**2) - sine * 2 * x * y
        halves = crossing[0] + crossing[1], crossing[2] + crossing[3], sum(strength)
        # A foreshortened segment has less contour to show.
        return jnp.concatenate(halves) * share * jnp.minimum(length((end - start)[:2]) / trunk.radius / 2, 1)

    above = 0.6 * trunk.radius * trunk.torso_frame[:, 1, None]
    collar = (2 * trunk.neck[:, None] + trunk.shoulders) / 3 - 1.5 * above
    armpits = trunk.shoulders + (trunk.hips - trunk.shoulders) / 3
    return {
        "shoulder": profile(collar, trunk.shoulders - above, visible.shoulder),
        "flank": profile(armpits, trunk.hips + (trunk.shoulders - trunk.neck[:, None]) / 4, visible.flank),
        "upper_arm": profile(trunk.shoulders, body.elbows, visible.upper_arm),
        "forearm": profile(body.elbows, body.wrists, visible.forearm),
    }
