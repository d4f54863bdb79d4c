"""Running the grower for a user: what a still and each frame of a whole-body track share."""

from collections.abc import Sequence

import numpy as np
from jax import Array

from bodyprior.errors import InputError
from bodyprior.evidence import Evidence
from bodyprior.inference.grower.link import Link
from bodyprior.inference.grower.sampler import Growth, grow_chains
from bodyprior.inference.grower.schedule import Schedule
from bodyprior.inference.grower.target import Scene, ShapeModel
from bodyprior.inference.smc import CHAINS
from bodyprior.models.priors import Priors, as_argument
from bodyprior.models.shape.parameters import ShapeParameters
from bodyprior.models.sites import check_priors
from bodyprior.prior_errors import as_input_errors


class Grow:
    """One model, with its priors checked, for pictures of one size."""

    def __init__(
        self,
        model: ShapeModel,
        priors: Priors | None,
        parameters: ShapeParameters,
        size: tuple[int, int],
        particles: int,
    ) -> None:
        with as_input_errors():
            check_priors(priors or {})
            self.given = np.asarray(size, np.float32), as_argument(priors), parameters
        self.model, self.particles = model, particles

    def __call__(
        self, seed: int | Array, evidence: Evidence, schedule: Schedule, links: Sequence[Link] = ()
    ) -> Growth:
        with as_input_errors():
            runs = grow_chains(
                seed, CHAINS, Scene(*self.given, *evidence), schedule, self.model, self.particles, links
            )
        if not np.isfinite(runs.held_evidence).all():
            raise InputError("the priors rule out every body that was tried: widen them, or raise samples")
        return runs
