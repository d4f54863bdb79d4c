"""Bringing a new person's likelihood in by steps, each as long as the weights can bear.

Every chain chooses its own steps, so that the chains stay independent.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bodyprior.inference import smc
from bodyprior.inference.compiling import light_jit
from bodyprior.inference.walks import Walkers

_KEPT_SHARE = 0.6  # of the effective size, at each step
_SHARES = np.geomspace(1, 0.01, 32, dtype=np.float32)
PerChain = Float[Array, " chain"]


def first_heat(log_weights: smc.LogWeights, log_likelihood: smc.LogWeights) -> Array:
    """The likelihood's power that suits the proposal best. `log_weights` are for a power of 1."""
    sizes = jax.vmap(smc.effective_size)(log_weights + (_SHARES[:, None] - 1) * log_likelihood)
    return jnp.asarray(_SHARES)[sizes.argmax()]


@light_jit
def warm(key: Array, walkers: Walkers, log_evidence: PerChain, last: bool) -> tuple[Walkers, PerChain]:
    """Raise the heat, all the way if this is the `last` chance, and resample. No walker has an ancestor."""

    def chain(key: Array, heat: Array, log_likelihood: Array) -> tuple[Array, Array, Array]:
        rises, count = (1 - heat) * _SHARES, len(log_likelihood)
        sizes = jax.vmap(smc.effective_size)(rises[:, None] * log_likelihood)
        chosen = ((sizes >= _KEPT_SHARE * count) | last).at[-1].set(True).argmax()
        log_weights, log_total = smc.normalise(rises[chosen] * log_likelihood)
        raised = jnp.where(chosen == 0, 1, heat + rises[chosen])
        return raised, smc.resample(key, log_weights, count), log_total - jnp.log(count)

    chains = len(log_evidence)
    log_likelihood = walkers.log_likelihood.reshape(chains, -1)
    count = log_likelihood.shape[1]
    heat, kept, gain = jax.vmap(chain)(jax.random.split(key, chains), walkers.heat[::count], log_likelihood)
    kept = (kept + count * jnp.arange(chains)[:, None]).ravel()
    resampled = jax.tree.map(lambda leaf: leaf[..., kept], walkers)
    return resampled._replace(heat=jnp.repeat(heat, count)), log_evidence + gain
