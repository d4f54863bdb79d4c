"""Likelihood-ratio tables, learned per viewpoint and per place on the body."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.sight import Sight
from bodyprior.models.stored import load_arrays

SHIPPED = Path(__file__).with_name("tables.npz")
Table = Float[np.ndarray, "view state power place"]
"""For each place, a polynomial in its reading."""


class Readings(NamedTuple):
    """A cue's feature at each place on the body."""

    value: Float[Array, " place"]
    """From -1 to 1."""
    counted: Bool[Array, " place"]
    """False where the place is hidden: there the ratio is 1."""
    state: Bool[Array, " place"]
    """Which of a place's two polynomials applies."""


def total_log_ratio(table: Table, sight: Sight, readings: Readings) -> Float[Array, ""]:
    """The sum over places.

    Readings come from single pixels, so they have no gradient worth its cost.
    """
    value, counted, state = jax.lax.stop_gradient(readings)
    own = jnp.asarray(table)[sight.nearest_view(len(table))]
    total = jnp.zeros_like(value)
    for power in reversed(range(table.shape[2])):
        total = total * value + jnp.where(state, own[1, power], own[0, power])
    return jnp.sum(jnp.where(counted, total, 0))


@cache
def shipped_tables() -> dict[str, np.ndarray]:
    return load_arrays(SHIPPED)
