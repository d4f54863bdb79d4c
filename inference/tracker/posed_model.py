"""The upper-body program, run for many particles at once from their standard-normal scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from bodyprior.cues.maps import materialise
from bodyprior.inference.diffusion import Scores
from bodyprior.models.scores import to_score
from bodyprior.models.sites import Model, Run, Site, list_sites, run_at_named_scores, run_at_sites

Densities = Float[Array, "site particle"]
"""Some sites' log densities, each given all earlier ones. They are -inf outside the support."""


@partial(jax.tree_util.register_dataclass, data_fields=["model"], meta_fields=["layout"])
@dataclass(frozen=True)
class PosedModel:
    """Particles lie along the last axis of everything.

    `model` is a `jax.tree_util.Partial`, so that new numbers in it do not recompile.
    """

    model: Model
    layout: tuple[Site, ...]

    @property
    def sites(self) -> dict[str, Site]:
        return {site.name: site for site in self.layout}

    @property
    def size(self) -> int:
        return max((site.stop for site in self.layout), default=0)

    def mask(self, names: tuple[str, ...]) -> Bool[np.ndarray, " coordinate"]:
        """Which coordinates belong to these sites. A site that a `Delta` prior fixes has none."""
        owned = [site.name in names for site in self.layout]
        return np.repeat(owned, [site.stop - site.start for site in self.layout])

    def are_free(self, names: tuple[str, ...]) -> bool:
        return all(name in self.sites for name in names)

    def pose(self, scores: Scores) -> tuple[dict[str, Array], Float[Array, " particle"]]:
        """Every site's value, and the sum of the `factor` sites."""
        return self._run(scores, lambda run: run.log_factor)

    def pose_and_densities(
        self, scores: Scores, names: tuple[str, ...]
    ) -> tuple[dict[str, Array], Densities]:
        return self._run(scores, lambda run: _densities(run, names))

    def _run(self, scores: Scores, read: Callable[[Run], Array]) -> tuple[dict[str, Array], Array]:
        def one(named: dict[str, Array]) -> tuple[dict[str, Array], Array]:
            run = run_at_named_scores(self.model, named)
            return run.values, read(run)

        # Split, not sliced: the gradient of slices is a sum of padded arrays, which is far slower.
        rows = jnp.split(scores, [site.stop for site in self.layout[:-1]])
        named = {site.name: own.reshape(*site.shape, -1) for site, own in zip(self.layout, rows, strict=True)}
        return jax.tree.map(materialise, jax.vmap(one, in_axes=-1, out_axes=-1)(named))

    def scores(self, pose: Mapping[str, Array], names: tuple[str, ...]) -> tuple[Scores, Densities]:
        """The scores of these sites, with 0 for the other coordinates; and their densities."""

        def one(pose: Mapping[str, Array]) -> tuple[Array, Array]:
            run = run_at_sites(self.model, pose)
            scores = [
                to_score(run.priors[name], pose[name]) if name in names else jnp.zeros(site.shape)
                for name, site in self.sites.items()
            ]
            return jnp.hstack([*map(jnp.ravel, scores)]), _densities(run, names)

        return materialise(jax.vmap(one, in_axes=-1, out_axes=-1)(pose))


def _densities(run: Run, names: tuple[str, ...]) -> Array:
    return jnp.stack([materialise(run.log_density(name)) for name in names])


@jax.jit
def posed_model(model: Model) -> PosedModel:
    """Compiled only so that the layout is found once for each kind of model."""
    return PosedModel(model, list_sites(model))
