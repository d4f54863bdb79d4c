"""The random numbers of one proposal, drawn in one go for a population: each draw is costly to compile."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from bodyprior.models.shape.topology import PARTS


class Noise(NamedTuple):
    normal: Float[Array, "*particle coordinate"]
    uniform: Float[Array, "*particle 4"]
    per_part: Float[Array, "*particle part"]

    @classmethod
    def draw(cls, key: Array, particles: int, coordinates: int) -> "Noise":
        tiny = 1e-7
        levels = jax.random.uniform(
            key, (particles, coordinates + 4 + len(PARTS)), minval=tiny, maxval=1 - tiny
        )
        normal, *uniform = jnp.split(levels, [coordinates, coordinates + 4], axis=1)
        return cls(jnp.sqrt(2) * jax.lax.erf_inv(2 * normal - 1), *uniform)


def choose(chances: Float[Array, " option"], level: Array) -> Array:
    """The option at this uniform `level`, or one past the last if the chances sum to less."""
    return jnp.sum(jnp.tri(len(chances)) @ chances <= level)
