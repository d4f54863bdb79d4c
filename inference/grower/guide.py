"""Proposals from the image. They are divided out again, so they change the effort and not the posterior."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Float

from bodyprior.inference.grower.noise import choose
from bodyprior.models.shape.topology import PARTS

AIMS = 4
_TAIL = 4.0  # degrees of freedom


def _turn(handedness: Array) -> Array:
    """The sign between the trunk's angle and the chest's heading."""
    return handedness[0] * PARTS[0].flexion


class Guide(NamedTuple):
    """Where the neck, the size and the trunk are likely to be, and where each bone is likely to end."""

    centre: Float[np.ndarray, " 4"]
    """`position_x`, `position_y`, the logarithm of `size`, and the chest's heading in degrees."""
    spread: Float[np.ndarray, " 4"]
    aims: Float[np.ndarray, "part aim 2"] = np.zeros((len(PARTS), AIMS, 2), np.float32)
    aim_spread: Float[np.ndarray, "part aim"] = np.ones((len(PARTS), AIMS), np.float32)
    aim_share: Float[np.ndarray, "part aim"] = np.zeros((len(PARTS), AIMS), np.float32)
    """The chance of each aim. What is left of 1 goes to the prior."""

    def draw_root(self, level: Float[Array, " 4"], handedness: Array) -> Float[Array, " 4"]:
        """From uniform levels: a Student t with four degrees of freedom has a closed-form quantile."""
        root = jnp.sqrt(4 * level * (1 - level))
        excess = jnp.maximum(jnp.cos(jnp.arccos(jnp.minimum(root, 1)) / 3) / root - 1, 0)
        drawn = self.centre + self.spread * 2 * jnp.sign(level - 0.5) * jnp.sqrt(excess)
        return jnp.stack([drawn[0], drawn[1], jnp.exp(drawn[2]), _turn(handedness) * drawn[3]])

    def root_log_density(self, root: Float[Array, " 4"], handedness: Array) -> Float[Array, ""]:
        log_size = jnp.log(root[2])
        score = (
            jnp.stack([root[0], root[1], log_size, _turn(handedness) * root[3]]) - self.centre
        ) / self.spread
        return jnp.sum(jnp.log(3 / 8 / self.spread) - 2.5 * jnp.log1p(score**2 / _TAIL)) - log_size

    def draw_end(
        self, level: Array, normal: Float[Array, " 2"], part: Array
    ) -> tuple[Float[Array, " 2"], Array]:
        """A bone's end, and whether to use it and not the prior's."""
        aims, spread, share = self._of(part)
        choice = choose(share, level)
        aim = jnp.minimum(choice, AIMS - 1)
        return aims[aim] + spread[aim] * normal, choice < AIMS

    def end_log_density(self, end: Float[Array, " 2"], part: Array) -> tuple[Array, Array]:
        """The aims' joint log density, shares included, and the log of the prior's share."""
        aims, spread, share = self._of(part)
        each = (
            jnp.log(share / (2 * jnp.pi * spread**2)) - 0.5 * jnp.sum((end - aims) ** 2, axis=1) / spread**2
        )
        return logsumexp(each), jnp.log1p(-jnp.sum(share))

    def _of(self, part: Array) -> tuple[Array, ...]:
        return tuple(jnp.asarray(table)[part] for table in (self.aims, self.aim_spread, self.aim_share))
