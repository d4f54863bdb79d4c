"""Splitting a chain of the filter into families of samples.

In so many dimensions one sample takes nearly all of a frame's weight, and a cloud would soon be one
trajectory. So a chain is split into families, each a filter of its own that counts equally. A family gives
the others' samples just enough weight as ancestors to be rescued when it is lost. Any such mixture stands for
the same posterior, so the filter stays exact as the families grow.
"""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.inference import smc

Members = Bool[Array | np.ndarray, "family particle"]


@cache
def members(families: int, size: int) -> Members:
    return np.arange(size) // (size // families) == np.arange(families)[:, None]


def as_ancestors(log_weights: Float[Array, " particle"], own: Members, log_others: float) -> Array:
    """Each family's normalised log weights on a whole chain, with the other families' scaled down."""
    others = log_others - np.log(max(len(own) - 1, 1))
    return jax.nn.log_softmax(log_weights + jnp.where(own, 0, others), axis=1)


def for_each_member(rows: Float[Array, "family particle"]) -> Float[Array, "particle particle"]:
    return jnp.repeat(rows, rows.shape[1] // len(rows), axis=0)


def draw_for_families(key: Array, log_weights: Float[Array, "chain family option"], size: int) -> Array:
    """`size` options for each chain, family after family."""
    chains, families, _ = log_weights.shape
    rows = log_weights.reshape(chains * families, -1)
    chosen = jax.vmap(smc.resample, (0, 0, None))(jax.random.split(key, len(rows)), rows, size // families)
    return chosen.reshape(chains, size)
