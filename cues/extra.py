"""A user's own cue, as a pair of functions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jaxtyping import Float, UInt8

from bodyprior.cues.sight import Sight
from bodyprior.models.priors import PriorError


class ExtraCue(NamedTuple):
    prepare: Callable[[UInt8[np.ndarray, "height width 3"]], Any]
    """From a picture to arrays of fixed shapes, once per picture. Any Python will do."""
    log_ratio: Callable[[Any, Any], Array]
    """From those arrays and the model's body to one number, in pure JAX."""

    def of(self, image: UInt8[np.ndarray, "height width 3"]) -> Partial:
        """A function of the body, which compiled code can take as an argument."""
        return Partial(self.log_ratio, self.prepare(image))


ExtraCues = Mapping[str, tuple[Callable, Callable]]
"""By name, the two functions of an `ExtraCue`."""


class WholeBody(NamedTuple):
    """Waits for the last part: until then the others are still to be redrawn, and must not be looked at."""

    log_ratio: Partial
    """Of the body alone."""

    def score(self, sight: Sight) -> Float[Array, ""]:
        value = self.log_ratio(sight.body)
        if jnp.shape(value) != ():
            raise PriorError(
                f"a cue's log ratio must be one number, not an array of shape {jnp.shape(value)}"
            )
        return jnp.where(jnp.all(sight.grown), jnp.float32(value), 0)
