"""The form of the tracker's learned ratios: a linear term plus one small hidden layer."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float


class Network(NamedTuple):
    linear: Float[np.ndarray, " feature"]
    hidden: Float[np.ndarray, "unit feature"]
    bias: Float[np.ndarray, " unit"]
    output: Float[np.ndarray, " unit"]

    def __call__(self, features: Any) -> Any:
        """Features lie along the first axis, in NumPy or JAX. All zeros, meaning nothing seen, give 0."""
        flat = features.reshape(len(features), -1)
        maximum = features.__array_namespace__().maximum
        units = self.output @ maximum(self.hidden @ flat, -self.bias[:, None]) - self.output @ maximum(
            -self.bias, 0
        )
        return (self.linear @ flat + units).reshape(features.shape[1:])
