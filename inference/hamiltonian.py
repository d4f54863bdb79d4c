"""A Hamiltonian proposal whose step sizes are learned from the population's gradients."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.integrators import IntegratorState, velocity_verlet
from jax import Array
from jaxtyping import Float

Vector = Float[Array, " coordinate"]
TARGET_ACCEPTANCE = 0.4
LONGEST_STEP, LEAST_SHARE = 0.4, 0.1


class StepSizes(NamedTuple):
    """Cues are rough at the scale of a pixel, and the roughness of all coordinates adds up in the
    acceptance ratio however short the step. So a timid move is mainly one of fewer coordinates."""

    log_boldness: Float[Array, ""]
    log_scale: Vector

    @property
    def step(self) -> Array:
        return LONGEST_STEP * jnp.exp(self.log_boldness / 3)

    @property
    def share(self) -> Array:
        """The chance that each block of coordinates takes part."""
        return jnp.maximum(jnp.exp(self.log_boldness), LEAST_SHARE)

    def adapted(self, gradients: Float[Array, "particle coordinate"], acceptance: Array) -> "StepSizes":
        """For a Gaussian, the root mean square of the gradient is one over the spread."""
        mean_square = jnp.mean(jnp.where(jnp.isfinite(gradients), gradients, 0) ** 2, axis=0)
        log_scale = jnp.where(mean_square > 0, -0.5 * jnp.log(mean_square), self.log_scale)
        log_boldness = jnp.minimum(self.log_boldness + 1.5 * (acceptance - TARGET_ACCEPTANCE), 0)
        return StepSizes(log_boldness, (self.log_scale + log_scale) / 2)


def trajectory(
    log_density: Callable[[Vector], Array],
    start: Vector,
    normal: Vector,
    step: Array,
    scale: Vector,
    steps: Array | np.ndarray,
) -> tuple[Vector, Float[Array, ""], Vector]:
    """The end point, the kinetic part of its log acceptance ratio, and the gradient at the start.

    `normal` is standard-normal noise. A coordinate whose `scale` is 0 stays put.
    Only the gradient of `log_density` is used. It may be
    approximate: the move stays exact as long as the caller accepts by the true density.
    """

    def kinetic(momentum: Vector) -> Array:
        return 0.5 * jnp.sum((momentum * scale) ** 2)

    leapfrog = velocity_verlet(log_density, kinetic)

    def advance(number: Array, carried: tuple[IntegratorState, Vector]) -> tuple[IntegratorState, Vector]:
        # A first step of length zero fills in the gradient, so that it is compiled once and not twice.
        state = leapfrog(carried[0], jnp.where(number > 0, step, 0))
        state = state._replace(logdensity=0.0)  # lets the compiler drop the value
        return state, jnp.where(number > 0, carried[1], state.logdensity_grad)

    flat, momentum = jnp.zeros_like(start), normal / jnp.where(scale > 0, scale, 1)
    end, gradient = jax.lax.fori_loop(
        0, steps + 1, advance, (IntegratorState(start, momentum, 0.0, flat), flat)
    )
    return end.position, kinetic(momentum) - kinetic(end.momentum), gradient
