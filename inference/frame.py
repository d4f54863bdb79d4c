"""What the filter needs from one observation."""

from typing import Protocol

import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.inference.diffusion import Scores

Valid = Bool[Array, " particle"]
PerParticle = Float[Array, " particle"]


class Frame(Protocol):
    """All chains' particles lie along the last axis.

    A proposal's density is given as a log ratio to the prior. A proposal may fail: it then flags the
    sample as not valid, and its density integrates to less than 1.
    """

    def log_likelihood(self, scores: Scores) -> PerParticle: ...

    def gradient(self, scores: Scores) -> Scores:
        """Of the log-likelihood. Only Hamiltonian moves ask for it, and they stay exact if it is rough."""

    def propose_root(self, key: Array, scores: Scores) -> tuple[Scores, Valid]:
        """Turn draws from the prior into draws from the root's proposal."""

    def root_log_ratio(self, scores: Scores) -> PerParticle: ...

    def propose_limbs(
        self, key: Array, scores: Scores, chosen: Bool[Array, "limb particle"]
    ) -> tuple[Scores, Valid]:
        """Replace the chosen limbs, whatever they were."""

    def limb_log_ratios(self, scores: Scores) -> Float[Array, "limb particle"]: ...

    def reflect(self, key: Array, scores: Scores) -> tuple[Scores, PerParticle]:
        """A jump that is its own inverse, and the log of the priors' ratio times its Jacobian."""

    def watched(self, scores: Scores) -> Float[np.ndarray, "quantity particle"]:
        """What the chains should agree on."""
