"""SMC through a sequence of targets over a mixture, for particles of any kind.

The target at a stage is the prior times that stage's potential. Each stage redraws the coordinates
that no earlier potential has looked at, reweights, resamples and moves.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Bool, Float, Int

from bodyprior.inference import smc

KEPT_SHARE = 0.8
"""Of the effective sample size, by each step of tempering."""
_TRIED_STEPS = 24


class Problem(Protocol):
    """Every method takes a whole population. `stage` is one row of the schedule."""

    components: int

    def component(self, particles: Any) -> Int[Array, " particle"]:
        """Which component of the mixture each particle is in."""

    def extend(self, key: Array, particles: Any, stage: Any) -> tuple[Any, Float[Array, " particle"]]:
        """Redraw the coordinates that are not yet grown. Also returns log(prior / proposal) for them."""

    def log_potential(self, particles: Any, stage: Any) -> Float[Array, " particle"]: ...

    def move(self, key: Array, particles: Any, tuning: Any, stage: Any) -> tuple[Any, Any, Any]:
        """Leave the stage's target invariant. Returns the particles, new tuning and statistics."""


class Population(NamedTuple):
    particles: Any
    log_weights: Float[Array, " particle"]
    """Their sum estimates the current target's normalising constant."""
    log_potential: Float[Array, " particle"]
    founder: Int[Array, " particle"]
    """Which of the first particles each descends from."""
    tuning: Any

    @classmethod
    def start(cls, particles: Any, count: int, tuning: Any) -> "Population":
        """Placeholders, which the first stage must redraw in full."""
        return cls(
            particles,
            jnp.full(count, -np.log(count), jnp.float32),
            jnp.zeros(count),
            jnp.arange(count),
            tuning,
        )


class StageInfo(NamedTuple):
    effective_size: Float[Array, ""]
    shares: Float[Array, " component"]
    """The share of the particles, not of the weight, in each component after resampling."""
    moves: Any


def advance(
    problem: Problem, key: Array, population: Population, stage: Any, floor: Array, tries: int
) -> tuple[Population, StageInfo]:
    """One stage. Each particle is extended `tries` times, and no component gets less than about `floor`."""
    extend_key, resample_key, move_key = jax.random.split(key, 3)
    count = len(population.log_weights)
    parents = jnp.repeat(jnp.arange(count), tries)
    candidates, log_correction = problem.extend(extend_key, smc.take(population.particles, parents), stage)
    # One difference holds the new terms, the occlusion correction and the annealing correction.
    change = problem.log_potential(candidates, stage) - population.log_potential[parents] + log_correction
    log_weights, log_total = smc.normalise(population.log_weights[parents] + change - jnp.log(tries))

    components = problem.component(candidates)
    chosen, undo = smc.resample_protecting(
        resample_key, log_weights, components, problem.components, floor, count
    )
    particles, tuning, moves = problem.move(move_key, smc.take(candidates, chosen), population.tuning, stage)
    shares = jnp.mean(components[chosen] == jnp.arange(problem.components)[:, None], axis=1)
    potential = problem.log_potential(particles, stage)
    following = Population(
        particles, log_total + undo, potential, population.founder[parents[chosen]], tuning
    )
    return following, StageInfo(smc.effective_size(log_weights), shares, moves)


def approach(
    problem: Problem, population: Population, current: Any, goal: Any, least: Array
) -> tuple[Any, Bool[Array, ""]]:
    """The next stage on the way to `goal`, and whether it is the goal: adaptive tempering.

    The stages' floats are interpolated, by the largest fraction down to `least` that keeps `KEPT_SHARE` of
    the conditional effective sample size. BlackJAX's solver would need potentials linear in them.
    """

    def between(fraction: Array) -> Any:
        def mix(start: Array, end: Array) -> Array:
            return (
                end + (1 - fraction) * (start - end)
                if jnp.issubdtype(jnp.result_type(end), jnp.floating)
                else end
            )

        return jax.tree.map(mix, current, goal)

    def kept(fraction: Array) -> Array:
        change = problem.log_potential(population.particles, between(fraction)) - population.log_potential
        log_weights = smc.normalise(population.log_weights)[0]
        return jnp.exp(2 * logsumexp(log_weights + change) - logsumexp(log_weights + 2 * change))

    fractions = least ** np.linspace(0, 1, _TRIED_STEPS, dtype=np.float32)
    fraction = jnp.max(jnp.where(jax.vmap(kept)(fractions) >= KEPT_SHARE, fractions, least))
    return between(fraction), fraction >= 1
