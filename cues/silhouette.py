"""The silhouette potential φᶠ (eqs. 11 and 12): foreground and background pixels under the body."""

from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt32

from bodyprior.cues import raster
from bodyprior.cues.canvas import Canvas
from bodyprior.cues.maps import look_up
from bodyprior.cues.sight import Sight, per_side

BITS = 3
BLUR = 1.5
"""In canvas pixels. It makes cells on the outline count for little, so that the count varies smoothly."""
_LEVELS = 2**BITS - 1


@jax.custom_jvp
def _with_slope_of(value: Array, other: Array) -> Array:
    """Counts have no derivative, so they borrow that of the areas that they estimate."""
    return value


_with_slope_of.defjvp(lambda values, slopes: (values[0], slopes[1]))


class Silhouette(NamedTuple):
    """A pixel may be partly foreground, where the mask is unsure; at one half it is no evidence."""

    planes: UInt32[np.ndarray, "plane word row"]
    """The grid's cells that are in the picture, then each bit of their foreground probability."""
    smooth: Float[np.ndarray, "side side"]
    rates: Float[np.ndarray, " 2"]
    """p₁₁ and p₀₁: how often a pixel is labelled foreground on the body, and off it."""
    weight: Float[np.ndarray, ""]
    """Per canvas pixel. Neighbouring pixels are far from independent, so it is well below 1."""

    @classmethod
    def prepare(
        cls,
        probability: Float[np.ndarray, "side side"],
        canvas: Canvas,
        rates: np.ndarray,
        weight: np.ndarray,
    ) -> "Silhouette":
        smooth = cv2.GaussianBlur(probability, (0, 0), BLUR)
        shown = canvas.to_grid(canvas.shown().astype(np.float32)) > 0.99
        level = np.rint(canvas.to_grid(smooth) * _LEVELS).astype(int) * shown
        planes = raster.pack(np.stack([shown, *((level >> bit) % 2 == 1 for bit in range(BITS))]))
        return cls(planes, smooth, rates, weight)

    def measure(self, sight: Sight) -> Float[Array, " 2"]:
        """N₁₁ and N₁₀, in canvas pixels."""
        canvas = sight.canvas
        counts = raster.count(sight.union & self.planes) * canvas.cell[0] * canvas.cell[1]
        foreground = jnp.sum(counts[1:] * 2.0 ** np.arange(BITS)) / _LEVELS
        # The grid holds the whole mask, so whatever sticks out of it lies on background.
        shown = per_side(sight.grown) & canvas.shows(sight.interior)
        spilt = shown & ~raster.on_grid(canvas.in_cells(sight.interior))
        spill = jax.lax.stop_gradient(jnp.sum(jnp.where(spilt, sight.area_share, 0)))
        exact = jnp.stack([foreground, counts[0] - foreground + spill])
        return _with_slope_of(exact, self._flux(sight))

    def _flux(self, sight: Sight) -> Float[Array, " 2"]:
        """Moving an exposed side outward gains the pixels that lie along it."""
        gained = jnp.zeros((2, len(sight.length)))
        for fraction in (0.25, 0.75):
            points = sight.along(fraction)
            share, _ = look_up(self.smooth, *points)
            moving = per_side(sight.grown) & sight.exposed & sight.canvas.shows(points)
            outward = jax.lax.stop_gradient(sight.normal * jnp.where(moving, sight.length / 2, 0))
            gained += (outward[0] * points[0] + outward[1] * points[1]) * jnp.stack([share, 1 - share])
        return gained.sum(axis=1)

    def log_ratio(self, measured: Float[Array, " 2"], sharpness: Array) -> Float[Array, ""]:
        """While the body is partial, much foreground lies off it, so p₀₁ starts near p₁₁ (section 3.1)."""
        on, off = self.rates
        off = on + sharpness * (off - on)
        return self.weight * (measured[0] * jnp.log(on / off) + measured[1] * jnp.log((1 - on) / (1 - off)))
