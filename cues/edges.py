"""The edge potential φᵉ: gradient strength across each visible side of the outline."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt8

from bodyprior.cues.maps import gradient_tensor, look_up
from bodyprior.cues.sight import Sight
from bodyprior.cues.tables import Readings, Table, total_log_ratio

BLUR = 1.0
MIDDLING = 4.0  # grey levels per pixel


class Edges(NamedTuple):
    """Sides against the background and sides against another part have tables of their own."""

    tensor: Float[np.ndarray, "side side 3"]
    table: Table

    @classmethod
    def prepare(cls, crop: UInt8[np.ndarray, "side side 3"], table: Table) -> "Edges":
        return cls(gradient_tensor(crop, BLUR), table)

    def read(self, sight: Sight) -> Readings:
        x, y = sight.normal
        tensor = (
            look_up(self.tensor, *sight.along(0.25))[0] + look_up(self.tensor, *sight.along(0.75))[0]
        ) / 2
        squared = x * x * tensor[..., 0] + 2 * x * y * tensor[..., 1] + y * y * tensor[..., 2]
        strength = jnp.sqrt(jnp.maximum(squared, 0))
        return Readings((strength - MIDDLING) / (strength + MIDDLING), sight.side_seen, sight.exposed)

    def score(self, sight: Sight) -> Float[Array, ""]:
        return total_log_ratio(self.table, sight, self.read(sight))
