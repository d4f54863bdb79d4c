"""Weights, resampling and Metropolis acceptance, for particles of any kind.

Particles are pytrees whose leaves have the particle axis first.
"""

from typing import TypeVar

import jax
import jax.numpy as jnp
from blackjax.smc.ess import ess
from blackjax.smc.resampling import systematic
from jax import Array
from jax.scipy.special import logsumexp
from jaxtyping import Bool, Float, Int

CHAINS = 4
"""How many independent runs make a result."""
Particles = TypeVar("Particles")
LogWeights = Float[Array, " particle"]


def normalise(log_weights: LogWeights) -> tuple[LogWeights, Float[Array, ""]]:
    """Normalised log weights and the log of their sum.

    NaN counts as no weight. If nothing has weight, the weights come back even and the sum is -inf.
    """
    log_weights = jnp.where(jnp.isnan(log_weights), -jnp.inf, log_weights)
    log_total = logsumexp(log_weights)
    even = -jnp.log(len(log_weights))
    return jnp.where(jnp.isfinite(log_total), log_weights - log_total, even), log_total


def effective_size(log_weights: LogWeights) -> Float[Array, ""]:
    return jnp.asarray(ess(normalise(log_weights)[0]))


def resample(key: Array, log_weights: LogWeights, count: int) -> Int[Array, " count"]:
    """Ancestors by systematic resampling, in ascending order."""
    weights = jnp.exp(normalise(log_weights)[0])
    ancestors = systematic(key, weights, count)
    # Rounding in the running sum can land on a particle with no weight.
    return jnp.where(weights[ancestors] > 0, ancestors, jnp.argmax(weights))


def resample_protecting(
    key: Array, log_weights: LogWeights, groups: Int[Array, " particle"], kinds: int, floor: Array, count: int
) -> tuple[Int[Array, " count"], Float[Array, " count"]]:
    """Resample as if each of the `kinds` groups that is still alive had at least the share `floor`.

    Returns the ancestors, and log weights that undo the favour. Their sum is 1 in expectation;
    leaving it unnormalised keeps the evidence unbiased.
    """
    log_weights, _ = normalise(log_weights)
    members = groups == jnp.arange(kinds)[:, None]
    log_share = logsumexp(jnp.where(members, log_weights, -jnp.inf), axis=1)
    favour = jnp.where(jnp.isfinite(log_share), jnp.maximum(jnp.log(floor) - log_share, 0), 0)[groups]
    log_chance, log_total = normalise(log_weights + favour)
    ancestors = resample(key, log_chance, count)
    return ancestors, log_total - favour[ancestors] - jnp.log(count)


def take[Particles](particles: Particles, indices: Int[Array, " count"]) -> Particles:
    return jax.tree.map(lambda leaf: leaf[indices], particles)


def metropolis[Particles](
    key: Array, log_ratio: LogWeights, proposed: Particles, current: Particles
) -> tuple[Particles, Bool[Array, " particle"]]:
    """Accept each proposal with probability min(1, exp(log_ratio)); a NaN ratio rejects."""
    accepted = jnp.log(jax.random.uniform(key, log_ratio.shape)) < log_ratio

    def choose(new: Array, old: Array) -> Array:
        return jnp.where(accepted.reshape(-1, *[1] * (new.ndim - 1)), new, old)

    return jax.tree.map(choose, proposed, current), accepted
